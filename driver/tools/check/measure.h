// Runs a program once on seeded inputs, for the tuner and for sweeps.
#ifndef DRIVER_TOOLS_CHECK_MEASURE_H
#define DRIVER_TOOLS_CHECK_MEASURE_H

#include "compiler/tune/tuner.h"
#include "weft_model.h"

// A graph's seeded inputs and what the interpreter makes of them.
typedef struct {
  const graph *graph;
  const void **inputs;
  const void *const *values;  // by tensor; NULL if outputs are not to be checked

  // A caller may set these two to watch the run. Cycles count from the start of the sample.
  weft_observer *observer;
  bool (*progress)(void *context, uint32_t retired, uint32_t count);
  void *context;
} measure_data;

WEFT_CHECKED weft_status measure_prepare(const graph *g, bool check, pool *memory, measure_data *data);

// Opens a device like `device` for the program's configuration. A wrong output is WEFT_MISMATCH.
WEFT_CHECKED weft_status measure_program(const measure_data *data, const program *p, const weft_device_options *device,
                                         uint64_t cycle_limit, weft_report *report);

// The context of measure_trial.
typedef struct {
  weft_device_options device;
  uint64_t cycle_limit;
  bool can_skip_data;  // the back end has `timing_only`
  tune_target target;
  const char *reproducer_folder;
} measure_bench;

// A tune_measure. After a wrong output or a fault it leaves the graph, the program, the inputs, the expected outputs
// and a denylist entry in the reproducer folder, and its message says so.
WEFT_CHECKED weft_status measure_trial(void *context, const tune_trial *trial, int64_t *cycles);

#endif
