// From graphs to programs, for the ways in that make their own graphs. Not exported from libweft.
#ifndef DRIVER_API_BUILD_H
#define DRIVER_API_BUILD_H

#include "compiler/import/import.h"
#include "compiler/tune/selection.h"
#include "weft_program.h"

// Compiles with the pins, tuning file and denylist of `options` and of the environment applied. `options` may be NULL.
// So may `extra`; of it, all but `config`, `memory_latency` and `choose` is passed on to the compiler.
WEFT_CHECKED weft_status build_program(const graph *g, const weft_compile_options *options,
                                       const compile_options *extra, program **built);

// What those options and the environment select. It points into `memory`.
WEFT_CHECKED weft_status build_selection(const weft_compile_options *options, pool *memory, tune_selection *selection);

// Sets `*g` for a model, or `*p` for a .weft file or assembly text, and the other to NULL.
WEFT_CHECKED weft_status build_read(const char *path, const weft_compile_options *options, graph **g, program **p);

// The same for the bytes of a file at `path`, or of none if that is NULL.
WEFT_CHECKED weft_status build_parse(const char *path, const void *bytes, size_t size,
                                     const weft_compile_options *options, graph **g, program **p);

// Imports a part of a framework's model. `options` is whole.
WEFT_CHECKED weft_status build_import(const void *bytes, size_t size, const weft_compile_options *options,
                                      const import_part *part, graph **g);

// Destroys and refuses a finished program that uses an algorithm which the denylist bars.
WEFT_CHECKED weft_status build_admit(const weft_compile_options *options, program **p);

#endif
