#include "compiler/graph/interpret.h"

#include <stdlib.h>

// `values` may be NULL if all inputs are constants.
static weft_status run(const graph *g, const graph_node *node, void *const *values, void *output) {
  if (weft_type_elements(op_output(g, node)) == 0) return WEFT_OK;
  weft_tensor *x = graph_operands(g, node);
  if (!x) return WEFT_OUT_OF_MEMORY();
  for (int i = 0; i < node->input_count && values; i++)
    if (op_has_input(node, i) && !x[i].data) x[i].data = values[node->inputs[i]];
  weft_status status = op_find_kernel(node, x)->run(node, x, &(weft_tensor){*op_output(g, node), output});
  free(x);
  return status;
}

weft_status interpret_node(const graph *g, const graph_node *node, void *const *values) {
  weft_status status = run(g, node, values, values[node->output]);
  return status == WEFT_OK ? status : graph_error_at_node(status, g, node);
}

weft_status interpret_graph(const graph *g, const void *const *inputs, pool *memory, const void *const **values) {
  void **buffers = pool_alloc(memory, g->tensor_count, sizeof *buffers);
  if (!buffers) return WEFT_NO_MEMORY;
  for (int t = 0; t < g->tensor_count; t++) buffers[t] = (void *)g->tensors[t].data;
  for (int i = 0; i < g->input_count; i++) buffers[g->inputs[i]] = (void *)inputs[i];
  for (int i = 0; i < g->node_count; i++) {
    const graph_node *node = &g->nodes[i];
    buffers[node->output] = pool_alloc(memory, weft_type_bytes(op_output(g, node)), 1);
    if (!buffers[node->output]) return WEFT_NO_MEMORY;
    WEFT_TRY(interpret_node(g, node, buffers));
  }
  *values = (const void *const *)buffers;
  return WEFT_OK;
}

bool interpret_can_fold(const graph *g, const graph_node *node) {
  for (int i = 0; i < node->input_count; i++) {
    if (op_has_input(node, i) && !g->tensors[node->inputs[i]].data) return false;
  }
  return true;
}

weft_status interpret_fold(graph *g, const graph_node *node) {
  WEFT_TRY(graph_check_node(g, node));
  void *data = pool_alloc(&g->memory, weft_type_bytes(op_output(g, node)), 1);
  if (!data) return WEFT_NO_MEMORY;
  WEFT_TRY(run(g, node, NULL, data));
  g->tensors[node->output].data = data;
  return WEFT_OK;
}
