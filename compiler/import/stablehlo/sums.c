#include "compiler/import/stablehlo/sums.h"

#include "compiler/import/stablehlo/cpu_rounding.h"

// Marks the tensors that are spread over a larger one, as a softmax's sums are, and those that such are made of.
static void mark_spread(const builder *b, bool *spread) {
  for (int n = b->g->node_count - 1; n >= 0; n--) {
    const graph_node *node = &b->g->nodes[n];
    bool by_element = op_descriptors[node->op]->by_element || node->op == GRAPH_RESHAPE || node->op == GRAPH_BROADCAST;
    for (int i = 0; i < node->input_count && by_element; i++)
      if (op_has_input(node, i))
        spread[node->inputs[i]] |=
            spread[node->output] || builder_elements(b, node->inputs[i]) < builder_elements(b, node->output);
  }
}

// The same reduction along the last axis, where the vector unit can do it.
static int along_rows(builder *b, graph_node node) {
  weft_type x = builder_type(b, node.inputs[0]), result = builder_type(b, node.output), rows = {0};
  int64_t order[WEFT_MAX_RANK], length = 1;
  for (int reduced = 0, placed = 0; reduced < 2; reduced++) {
    for (int axis = 0; axis < x.rank; axis++) {
      if ((int)(node.reduce.axes >> axis & 1) != reduced) continue;
      order[placed++] = axis;
      *(reduced ? &length : &rows.shape[rows.rank++]) = x.shape[axis] * (reduced ? length : 1);
    }
  }
  rows.shape[rows.rank++] = length;
  int input = builder_reshape(b, builder_transpose(b, node.inputs[0], order), rows);
  node.inputs = &input, node.input_count = 1, node.reduce.axes = 1U << (rows.rank - 1);
  node.reduce.any_order = node.reduce.function == ARRAY_ADD;
  return builder_reshape(b, builder_infer(b, node, x.dtype), result);
}

static int in_cpu_order(builder *b, graph_node node) {
  int input = cpu_partial_sums(b, node.inputs[0], node.reduce.axes);
  if (input == node.inputs[0]) return node.output;
  node.inputs = &input, node.input_count = 1;
  return builder_node(b, node, builder_type(b, node.output));
}

void order_sums(builder *b) {
  bool *spread = b->status == WEFT_OK ? pool_alloc(&b->g->memory, b->g->tensor_count, sizeof *spread) : NULL;
  builder_try(b, spread ? WEFT_OK : WEFT_NO_MEMORY);
  if (!spread) return;
  mark_spread(b, spread);
  b->source = "reduce";
  for (int n = 0, end = b->g->node_count; n < end && b->status == WEFT_OK; n++) {
    graph_node node = b->g->nodes[n];
    weft_dtype dtype = builder_dtype(b, node.output);
    if (node.op != GRAPH_REDUCE || op_has_input(&node, 1) || !node.reduce.axes || !array_is_float(dtype)) continue;
    int better = spread[node.output] && dtype == WEFT_FLOAT32 ? along_rows(b, node)
                 : node.reduce.function == ARRAY_ADD          ? in_cpu_order(b, node)
                                                              : node.output;
    if (better != node.output) builder_replace(b, node.output, better);
  }
}
