// Picks the Verilated core for a device.
#ifndef SIM_RTL_LOADER_H
#define SIM_RTL_LOADER_H

#include "sim/rtl/core.h"

// `options->core`, or else $WEFT_CORE, or else "".
const char *core_list(const weft_device_options *options);
// Whether the list lets the Verilog inside the library run.
bool core_list_has_own(const char *paths);

// By core_list and `options->config`. A shared object that is loaded stays loaded.
WEFT_CHECKED weft_status core_choose(const weft_device_options *options, const core_interface **chosen);

#endif
