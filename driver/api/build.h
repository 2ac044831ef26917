// From graphs to programs, for the ways in that make their own graphs. Not exported from libweft.
#ifndef DRIVER_API_BUILD_H
#define DRIVER_API_BUILD_H

#include "compiler/compile.h"
#include "weft_program.h"

// Compiles with the pins, tuning file and denylist of `options` and of the environment applied. `options` may be NULL.
// So may `extra`; of it, all but `config`, `memory_latency` and `choose` is passed on to the compiler.
WEFT_CHECKED weft_status build_program(const graph *g, const weft_compile_options *options,
                                       const compile_options *extra, program **built);

#endif
