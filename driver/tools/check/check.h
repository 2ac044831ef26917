// Holds each pass, and then the program on a device, to the graph as it was imported.
#ifndef DRIVER_TOOLS_CHECK_CHECK_H
#define DRIVER_TOOLS_CHECK_CHECK_H

#include "compiler/compile.h"
#include "weft_device.h"

typedef struct {
  // `extra` has the check's own callback and `keep_layers`; the configuration and the rest are the caller's choice.
  weft_status (*compile)(const graph *g, const compile_options *extra, program **compiled);
  weft_status (*open_device)(const weft_config *config, weft_device **device);
  void (*passed)(const char *line);  // told of each stage that agrees; may be NULL
  uint64_t seed;                     // of the memory timings
  uint64_t cycle_limit;              // for each sample, or 0
  bool timing_only;                  // the device moves no data, so the program only has to finish
} check_setup;

// inputs[s x input_count + i] is input i of sample s. Samples after the first run with random memory timing.
// WEFT_MISMATCH names the first wrong pass or the device, with the layer and the element. If the passes agree,
// `*compiled` is the program, for the caller to verify and destroy even if the device does not; else it is NULL.
WEFT_CHECKED weft_status check_graph(const graph *source, const void *const *inputs, int samples,
                                     const check_setup *setup, program **compiled);

// The last stage alone, for a program that comes compiled: it is held to its own graph.
WEFT_CHECKED weft_status check_program(const program *p, const void *const *inputs, int samples,
                                       const check_setup *setup);

// Whether a status shows a fault in the compiler or the core, as opposed to one in what they were given.
static inline bool check_found_fault(weft_status status) {
  return status == WEFT_MISMATCH || status == WEFT_FAULT || status == WEFT_TIMEOUT || status == WEFT_INTERNAL;
}

#endif
