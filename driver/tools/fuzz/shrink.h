// Makes a failing trial as small and plain as it can be while it still fails.
#ifndef DRIVER_TOOLS_FUZZ_SHRINK_H
#define DRIVER_TOOLS_FUZZ_SHRINK_H

#include <stdatomic.h>

#include "driver/tools/fuzz/attempt.h"

// `*best` fails, and is the smallest so far whenever this returns: also at `*stop`, or after some seconds of CPU time.
// A program that has one result keeps having one, so the failure stays the core's. `d` is for the attempts.
void shrink_trial(trial *best, differential *d, const weft_device_options *options, const atomic_bool *stop);

#endif
