// Turns a graph into steps, instructions and constants.
#ifndef COMPILER_SCHEDULE_SCHEDULE_H
#define COMPILER_SCHEDULE_SCHEDULE_H

#include "compiler/compile.h"

typedef struct {
  const compile_options *compile;
  const char **host_reasons;  // by the tensor that a node makes; NULL on the device
  bool fuse, keep_on_chip, chain;
  bool *keeping_changed;  // set if keep_layers cost a fusion or a write to memory
} schedule_options;

// Fills in a program that has only its configuration and its graph.
WEFT_CHECKED weft_status schedule(program *p, const schedule_options *options);

#endif
