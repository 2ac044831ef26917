#ifndef SIM_WAVES_OPTIONS_H
#define SIM_WAVES_OPTIONS_H

#include "weft_sim.h"

// Checks a caller's options, and fills in the defaults.
WEFT_CHECKED weft_status waves_complete_options(weft_waves_options *options);

#endif
