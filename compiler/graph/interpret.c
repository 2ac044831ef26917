#include "compiler/graph/interpret.h"

#include <stdlib.h>

#include "compiler/graph/operator.h"

typedef weft_status run_function(const graph *g, const graph_node *node, const void *const *inputs, void *output);

static run_function *const runners[] = {
#define OP(id, name, stem) op_run_##stem,
#include "compiler/graph/ops.def"
#undef OP
};

// `values` may be NULL if all inputs are constants.
static weft_status run(const graph *g, const graph_node *node, const void *const *values, void *output) {
  if (weft_type_elements(op_output(g, node)) == 0) return WEFT_OK;
  const void **inputs = calloc(node->input_count + 1, sizeof *inputs);
  if (!inputs) return WEFT_OUT_OF_MEMORY();
  for (int i = 0; i < node->input_count; i++) {
    int tensor = node->inputs[i];
    if (tensor != GRAPH_NONE) inputs[i] = g->tensors[tensor].data || !values ? g->tensors[tensor].data : values[tensor];
  }
  weft_status status = runners[node->op](g, node, inputs, output);
  free(inputs);
  return status;
}

weft_status interpret_node(const graph *g, const graph_node *node, void *const *values) {
  weft_status status = run(g, node, (const void *const *)values, values[node->output]);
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
