// Random programs for corners that those of random_program.h seldom reach.
#ifndef DRIVER_TOOLS_FUZZ_SPECIAL_PROGRAMS_H
#define DRIVER_TOOLS_FUZZ_SPECIAL_PROGRAMS_H

#include "driver/tools/fuzz/trial.h"

// The vector unit's functions on operands at the edges of int32 and float32. The core must have that unit.
void special_arithmetic(trial *t, const weft_config *config, uint64_t seed);

// Drains by each rule, of sums of any size that land near a tie.
void special_rescales(trial *t, const weft_config *config, uint64_t seed);

// One queue gives another about as many tokens as it may, and that one takes about as many. It may fault, and its
// values are undefined.
void special_tokens(trial *t, const weft_config *config, uint64_t seed);

#endif
