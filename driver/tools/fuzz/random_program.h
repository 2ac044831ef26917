// Constrained-random programs that no compiler would write. The same seed and configuration give the same program.
#ifndef DRIVER_TOOLS_FUZZ_RANDOM_PROGRAM_H
#define DRIVER_TOOLS_FUZZ_RANDOM_PROGRAM_H

#include "driver/tools/fuzz/trial.h"

enum { RANDOM_PROGRAM_LENGTH_LIMIT = 400 };

// A legal program of `length` random instructions, between loads that fill the parts of the SRAMs that it uses and
// drains that bring its results out. It has no race, reads nothing that is undefined, and has few more tokens than it
// needs.
void random_program(trial *t, const weft_config *config, uint64_t seed, int length);

// Puts the image anywhere in a memory of 4 GiB. With `far_offsets` the regions may start long before it.
void random_placement(trial *t, uint64_t seed, bool far_offsets);

// Changes one field or bit of one instruction, or one bit of a body, or injects a bus error. The result may fault,
// race, or still be legal. Returns whether a fault, if there is one, must be the one that `func` reports.
bool random_damage(trial *t, uint64_t seed);

#endif
