// Takes instructions out of a trial.
#ifndef DRIVER_TOOLS_FUZZ_REMOVAL_H
#define DRIVER_TOOLS_FUZZ_REMOVAL_H

#include "driver/tools/fuzz/trial.h"

// The rest get new tokens that keep every order among them, so no race arises. A take that had no give still has none.
void removal_cut(trial *t, uint32_t first, uint32_t count);

#endif
