// Removes nodes whose readers have taken over their work.
#include "compiler/graph/graph.h"
#include "compiler/passes/passes.h"

enum { MAX_HOPS = 16 };  // a graph from a file may hold a ring of merged layers

typedef struct {
  bool shown, needed, dropped;
} tensor_use;

static void mark_dropped(const graph *g, pass_context *context, graph_op op, tensor_use *uses) {
  for (int i = 0; i < g->output_count; i++) uses[g->outputs[i]].needed = true;
  for (int i = 0; i < g->layer_count && context->keep_layers; i++) {
    if (g->layers[i].output != GRAPH_NONE) uses[g->layers[i].output].shown = true;
  }
  for (int n = g->node_count - 1; n >= 0; n--) {
    const graph_node *node = &g->nodes[n];
    tensor_use *result = &uses[node->output];
    bool unread = node->op == op && !result->needed;
    context->keeping_changed |= unread && result->shown;
    result->dropped = unread && !result->shown;
    for (int i = 0; i < node->input_count && !result->dropped; i++) {
      if (op_has_input(node, i)) uses[node->inputs[i]].needed = true;
    }
  }
}

// A layer that was merged into one which has now lost its nodes follows that one's work.
static void update_layers(graph *g, const tensor_use *uses, bool *has_nodes) {
  for (int n = 0; n < g->node_count; n++) has_nodes[g->nodes[n].layer] = true;
  for (int i = g->layer_count - 1; i >= 0; i--) {
    graph_layer *layer = &g->layers[i];
    if (layer->output != GRAPH_NONE && uses[layer->output].dropped) layer->output = GRAPH_NONE;
    for (int hops = 0; hops < MAX_HOPS && layer->merged_into != GRAPH_NONE && !has_nodes[layer->merged_into]; hops++) {
      layer->merged_into = g->layers[layer->merged_into].merged_into;
    }
  }
}

weft_status pass_drop_unread(graph *g, pass_context *context, graph_op op) {
  pool memory = {0};
  tensor_use *uses = pool_alloc(&memory, g->tensor_count, sizeof *uses);
  bool *has_nodes = uses ? pool_alloc(&memory, g->layer_count, sizeof *has_nodes) : NULL;
  if (has_nodes) {
    mark_dropped(g, context, op, uses);
    int kept = 0;
    for (int n = 0; n < g->node_count; n++) {
      if (!uses[g->nodes[n].output].dropped) g->nodes[kept++] = g->nodes[n];
    }
    g->node_count = kept;
    update_layers(g, uses, has_nodes);
  }
  pool_free(&memory);
  return has_nodes ? WEFT_OK : WEFT_NO_MEMORY;
}

// Reshapes go too, since work that was moved in front of one leaves it unread.
weft_status pass_drop_tables(graph *g, pass_context *context) {
  WEFT_TRY(pass_drop_unread(g, context, GRAPH_RESHAPE));
  return pass_drop_unread(g, context, GRAPH_TABLE);
}
