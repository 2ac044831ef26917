// Narrows the compiler's choice of algorithms: the denylist goes first, then pins, then the tuning file.
#ifndef COMPILER_TUNE_SELECTION_H
#define COMPILER_TUNE_SELECTION_H

#include "compiler/compile.h"
#include "compiler/tune/entries.h"

enum { TUNE_EVERY_LAYER = -1 };

typedef struct {
  int layer, algorithm;
} tune_pin;

typedef struct {
  tune_target target;
  tune_entries denied, tuned;
  int pin_count;
  const tune_pin *pins;  // one for every layer holds only where its algorithm can be used
  int preferred;         // as a pin for every layer, but no error if no layer can use it; or 0
} tune_selection;

// Compiles for the selection's target. `extra` may be NULL; its `config`, `memory_latency` and `choose` are not read.
WEFT_CHECKED weft_status tune_compile(const graph *g, const tune_selection *selection, const compile_options *extra,
                                      program **compiled);

// The algorithms that can schedule a node and are not barred. Returns how many.
int tune_allowed(const tune_selection *selection, const graph *g, int node, int ids[COMPILE_MAX_ALGORITHMS]);

// Refuses a finished program that uses a barred algorithm.
WEFT_CHECKED weft_status tune_check_allowed(const tune_selection *selection, const program *p);

// The layer of a program that uses what the entry names, or GRAPH_NONE.
int tune_layer_named(const tune_entry *entry, const program *p);

#endif
