// A graph with one value for each of its inputs: a test that stands alone.
#ifndef DRIVER_TOOLS_CHECK_CASE_H
#define DRIVER_TOOLS_CHECK_CASE_H

#include "compiler/graph/graph.h"
#include "weft_model.h"

typedef struct {
  graph *graph;
  const void **inputs;  // in the graph's order, and in its pool
} graph_case;

// The nodes for which keep[n] is set, with the values that they read when `g` runs on `inputs`. Its outputs are what
// the rest of `g` or its caller read, and what nothing reads. The caller destroys the part's graph.
WEFT_CHECKED weft_status case_cut(const graph *g, const void *const *inputs, const bool *keep, graph_case *part);

// The nodes that come from one layer.
WEFT_CHECKED weft_status case_of_layer(const graph *g, const void *const *inputs, int layer, graph_case *part);

// Writes model.graph, the inputs and the interpreter's outputs: input.npy and expected.npy, or for several .npz.
WEFT_CHECKED weft_status case_write(const graph_case *c, const char *folder);

// Sets `*fails` to whether the fault under study shows in this case. A failure ends the search.
typedef weft_status case_test(void *context, const graph_case *c, bool *fails);

// Replaces a failing case by the smallest that it finds, by dropping nodes and then cutting down shapes.
WEFT_CHECKED weft_status case_shrink(graph_case *c, case_test *test, void *context);

// Sets those of the inputs of `g` that are state to their first values.
void case_first_state(const graph *g, const void **inputs);

// Seeded values for the inputs of `g`, in `memory`. Seeds that are 1 modulo 3 give 8-bit inputs only extreme values.
WEFT_CHECKED weft_status case_random_inputs(const graph *g, uint64_t seed, pool *memory, const void **inputs);

// The arguments of weft_model_run for these inputs, and then for the outputs, which get room in `memory`.
WEFT_CHECKED weft_status case_arguments(const graph *g, const void *const *inputs, pool *memory,
                                        weft_argument **arguments);

#endif
