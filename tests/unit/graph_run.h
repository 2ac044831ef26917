// Compiles a graph, verifies the program, runs it, and compares every output with the interpreter's.
#ifndef TESTS_UNIT_GRAPH_RUN_H
#define TESTS_UNIT_GRAPH_RUN_H

#include "compiler/compile.h"
#include "weft_model.h"

typedef struct {
  weft_device_options device;  // with no `config`, the compiler's
  compile_options compile;     // with no `config`, that of the Verilated core
  const void *const *inputs;   // NULL for random ones
  void *first_output;          // if not NULL, receives it
} graph_trial;

typedef struct {
  weft_cost cost;
  int steps, host_nodes;
} graph_outcome;

// A difference ends the test.
graph_outcome graph_run(const graph *g, graph_trial trial);

// An `explain` for compile_options, whose context is a text_buffer.
void collect_line(void *buffer, const char *line);

// The back ends that are quick enough for whole layers, from 0 until NULL.
const char *graph_backend(int index);

#endif
