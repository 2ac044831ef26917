// Moves a PAD into the windows that read it, where it costs nothing.
#include "compiler/graph/graph.h"
#include "compiler/passes/passes.h"

static bool can_fold(const graph *g, const graph_node *pad, const graph_node *reader) {
  if (reader->op != GRAPH_CONV && reader->op != GRAPH_MAX_POOL) return false;
  const int64_t *before = pad->pad.before, *after = pad->pad.after;
  if (before[0] || after[0] || before[3] || after[3] || weft_type_elements(op_input(g, pad, 0)) == 0) return false;
  int32_t value = op_load8(op_input(g, pad, 0)->dtype, g->tensors[pad->inputs[1]].data, 0);
  // A maximum ignores its padding, which comes to the same if the clamp hides the value.
  return reader->op == GRAPH_CONV ? value == graph_zero(&reader->input_quant[0], 0) : value <= reader->low;
}

static void fold(const graph_node *pad, graph_node *reader) {
  reader->inputs[0] = pad->inputs[0];
  for (int axis = 0; axis < 2; axis++) {
    reader->window.pad_before[axis] += (int32_t)pad->pad.before[1 + axis];
    reader->window.pad_after[axis] += (int32_t)pad->pad.after[1 + axis];
  }
}

// `pads` has the pad, if any, that makes each tensor.
static void fold_all(graph *g, pass_context *context, const graph_node **pads) {
  for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    if (node->op == GRAPH_PAD) pads[node->output] = node;
    while (op_has_input(node, 0) && pads[node->inputs[0]] && can_fold(g, pads[node->inputs[0]], node)) {
      context->keeping_changed |= context->keep_layers;
      if (context->keep_layers) break;
      g->layers[pads[node->inputs[0]]->layer].merged_into = node->layer;
      fold(pads[node->inputs[0]], node);
    }
  }
}

weft_status pass_fold_pads(graph *g, pass_context *context) {
  pool memory = {0};
  const graph_node **pads = pool_alloc(&memory, g->tensor_count, sizeof(graph_node *));
  if (!pads) return WEFT_NO_MEMORY;
  fold_all(g, context, pads);
  pool_free(&memory);
  return pass_drop_unread(g, context, GRAPH_PAD);
}
