// Picks the Verilated core for a device.
#ifndef SIM_RTL_LOADER_H
#define SIM_RTL_LOADER_H

#include "sim/rtl/core.h"

// By `options->core` or $WEFT_CORE, and `options->config`. A shared object that is loaded stays loaded.
WEFT_CHECKED weft_status core_choose(const weft_device_options *options, const core_interface **chosen);

#endif
