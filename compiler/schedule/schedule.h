// Turns a graph into steps, instructions and constants.
#ifndef COMPILER_SCHEDULE_SCHEDULE_H
#define COMPILER_SCHEDULE_SCHEDULE_H

#include "compiler/compile.h"

typedef struct {
  const compile_options *compile;
  bool fuse, keep_on_chip;
} schedule_options;

// Fills in a program that has only its configuration and its graph. Sets *keeping_changed if keep_layers cost a fusion
// or a write to memory.
WEFT_CHECKED weft_status schedule(program *p, const schedule_options *options, bool *keeping_changed);

// Whether the device has the node's operator at the node's types. A few such nodes still end up on the host.
bool schedule_has_operator(const graph *g, const graph_node *node);

// Whether the node is worth no device step of its own, but joins one that is beside it: a reshape, or most slices.
bool schedule_goes_with_neighbours(const graph *g, const graph_node *node);

#endif
