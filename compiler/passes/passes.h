// Rewrites of the graph. Each keeps the graph's outputs bit for bit, and the indices of its tensors and layers.
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/graph/graph.h"
#include "weft_isa.h"

typedef struct {
  bool keep_layers;      // no layer's output may vanish
  bool keeping_changed;  // set by a pass that held back for that reason
} pass_context;

WEFT_CHECKED weft_status pass_fold_pads(graph *g, pass_context *context);
WEFT_CHECKED weft_status pass_tabulate_adds(graph *g, pass_context *context);
WEFT_CHECKED weft_status pass_drop_tables(graph *g, pass_context *context);

// Runs last. For the tensor that each node makes, `reasons` gets why the node is on the host, or NULL.
WEFT_CHECKED weft_status pass_place(graph *g, const weft_config *config, bool regroup, const char **reasons);

// Removes the nodes of one operator whose results nothing needs.
WEFT_CHECKED weft_status pass_drop_unread(graph *g, pass_context *context, graph_op op);

#endif
