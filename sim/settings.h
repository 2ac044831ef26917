// Refuses the options and environment variables that would have no effect on the chosen back end.
#ifndef SIM_SETTINGS_H
#define SIM_SETTINGS_H

#include "weft_sim.h"

WEFT_CHECKED weft_status settings_check_options(const char *backend, const weft_device_options *options);
WEFT_CHECKED weft_status settings_check_environment(const char *backend);

// For a program that sets back ends side by side: from now on, a variable holds for those that can take it.
void settings_share_environment(void);

#endif
