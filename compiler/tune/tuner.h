// Finds the fastest algorithm for each convolution and matrix product of a graph, by measuring.
#ifndef COMPILER_TUNE_TUNER_H
#define COMPILER_TUNE_TUNER_H

#include "compiler/tune/selection.h"

// One program to run. `algorithm` is 0 when it is the whole graph and no single candidate is on trial.
typedef struct {
  const graph *graph;
  const program *program;
  const char *fingerprint;
  int algorithm;
  bool check;  // its outputs must be compared with the graph's, and a difference is WEFT_MISMATCH
} tune_trial;

// A failure ends the tuning.
typedef weft_status tune_measure(void *context, const tune_trial *trial, int64_t *cycles);

// All the nodes that have one fingerprint.
typedef struct {
  char fingerprint[COMPILE_FINGERPRINT_BYTES];
  int layer_count;
  int untuned;  // the compiler's own choice, or 0 if it differs from layer to layer
  int winner;   // or TUNE_AUTO
  int candidate_count, candidates[COMPILE_MAX_ALGORITHMS];
  int64_t cycles_alone[COMPILE_MAX_ALGORITHMS];  // of the operator as a program of its own
} tune_operator;

typedef struct {
  int count;
  tune_operator *operators;
  int64_t untuned_cycles, tuned_cycles;  // of the whole graph; the second is never the greater
} tune_result;

// Of `selection` it ignores the tuning file. `extra` is as for tune_compile. The result lives in `memory`.
WEFT_CHECKED weft_status tune_graph(const graph *g, const tune_selection *selection, const compile_options *extra,
                                    tune_measure *measure, void *context, pool *memory, tune_result *result);

// The same for an operator whose model is not at hand. There it ran with the algorithm `logged`, or 0 if that is not
// known. The result's cycles are the operator's alone, and `untuned` is `logged` if that is a candidate.
WEFT_CHECKED weft_status tune_logged(const graph *g, int logged, const tune_selection *selection,
                                     const compile_options *extra, tune_measure *measure, void *context, pool *memory,
                                     tune_result *result);

#endif
