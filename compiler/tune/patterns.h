// Whether a pattern of a tuning file or a denylist can match any fingerprint at all.
#ifndef COMPILER_TUNE_PATTERNS_H
#define COMPILER_TUNE_PATTERNS_H

#include <stdbool.h>

#include "weft_status.h"

// Refuses a pattern that can match no operator. `*usable` says whether `algorithm`, or with 0 any, is for one that it
// can.
WEFT_CHECKED weft_status tune_pattern_check(const char *pattern, int algorithm, bool *usable);

#endif
