// Exports a program and its inputs as a bench that needs only a Verilog simulator.
#ifndef DRIVER_TOOLS_CHECK_VECTORS_H
#define DRIVER_TOOLS_CHECK_VECTORS_H

#include "compiler/program/program.h"

// inputs[s x input_count + i] is input i of sample s. Each device step of each sample is one run of the bench, and
// the interpreter supplies what host steps would. Nothing is written unless the program runs and agrees with its graph.
WEFT_CHECKED weft_status vectors_export(const program *p, const void *const *inputs, int samples, const char *folder);

// The Verilog of the core and of the bench, in the order that tools must read it, ended by a NULL name.
typedef struct {
  const char *name, *text;
} vectors_source;
extern const vectors_source vectors_sources[];

#endif
