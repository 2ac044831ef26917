// The vector unit moves bytes and words only. A 16-bit activation is therefore held in int32, with the same values,
// wherever its maker and all its readers can work so.
#include "compiler/passes/rewrites.h"

static bool only_moves(const graph_node *node) {
  return node->op == GRAPH_RESHAPE || node->op == GRAPH_TRANSPOSE || node->op == GRAPH_SLICE ||
         node->op == GRAPH_CONCAT;
}

static bool has_constant_scales(const graph_node *node, graph_op op) {
  return node->op == op && !op_has_input(node, 1);
}

// Clears the tensors that this node needs in 16 bits. Returns whether there were any.
static bool keep_narrow(const builder *b, const graph_node *node, bool *widens) {
  bool changed = false, passes_on = only_moves(node) && widens[node->output];
  for (int i = 0; passes_on && i < node->input_count; i++)
    if (!widens[builder_resolve(b, node->inputs[i])]) widens[node->output] = false, changed = true;
  if (passes_on || node->op == GRAPH_CONVERT || has_constant_scales(node, GRAPH_DEQUANTIZE)) return changed;
  for (int i = 0; i < node->input_count; i++) {
    if (!op_has_input(node, i)) continue;
    bool *input = &widens[builder_resolve(b, node->inputs[i])];
    changed |= *input;
    *input = false;
  }
  return changed;
}

static bool is_current(const builder *b, const graph_node *node) {
  return builder_resolve(b, node->output) == node->output;
}

void widen_halves(builder *b) {
  graph *g = b->g;
  bool *widens = b->status == WEFT_OK ? pool_alloc(&g->memory, g->tensor_count, sizeof *widens) : NULL;
  if (!builder_try(b, widens ? WEFT_OK : WEFT_NO_MEMORY) || !widens) return;
  for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++)
    widens[node->output] = is_current(b, node) && op_is_16bit(builder_dtype(b, node->output)) &&
                           (only_moves(node) || node->op == GRAPH_RESCALE || has_constant_scales(node, GRAPH_QUANTIZE));
  for (int i = 0; i < g->output_count; i++) widens[builder_resolve(b, g->outputs[i])] = false;
  for (bool changed = true; changed;) {
    changed = false;
    for (int n = 0; n < g->node_count; n++)
      changed |= is_current(b, &g->nodes[n]) && keep_narrow(b, &g->nodes[n], widens);
    for (int n = g->node_count - 1; n >= 0; n--)
      changed |= is_current(b, &g->nodes[n]) && keep_narrow(b, &g->nodes[n], widens);
  }
  for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    if (!widens[node->output]) continue;
    weft_type *type = &g->tensors[node->output].type;
    if (node->op == GRAPH_QUANTIZE) node->low = op_lowest(type->dtype), node->high = op_highest(type->dtype);
    type->dtype = WEFT_INT32;
  }
}
