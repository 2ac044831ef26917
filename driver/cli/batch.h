// Runs a stack of samples through a program, as `run` and `gemm` do, and writes the table and the reports.
#ifndef DRIVER_CLI_BATCH_H
#define DRIVER_CLI_BATCH_H

#include "compiler/program/program.h"
#include "driver/cli/inputs.h"

// --report, --timeline, --html, --operator-log and --quiet. Needs the groups of groups.h beside it.
extern const cli_option batch_options[];

typedef struct {
  const char *title;
  const program *program;
  int64_t samples;
  int jobs;
  const stack *inputs;
  bool keep_layers;
  bool stream;  // each sample starts from the state that the one before left

  stack *outputs;  // set by the run
  stack *layers;   // set with keep_layers, by layer; `data` is NULL where the program never leaves the layer's output
} batch;

WEFT_CHECKED weft_status batch_run(batch *b);

// Whether keep_layers gets this layer's output from the program.
bool batch_leaves_layer(const program *p, int layer);

#endif
