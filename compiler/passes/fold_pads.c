// Moves a PAD into the windows that read it, where it costs nothing.
#include "compiler/graph/operator.h"
#include "compiler/passes/passes.h"

typedef struct {
  const graph_node *pad;  // that produces the tensor
  bool folded, needed;
} tensor_use;

static bool can_fold(const graph *g, const graph_node *pad, const graph_node *reader) {
  if (reader->op != GRAPH_CONV && reader->op != GRAPH_MAX_POOL) return false;
  const int64_t *cells = pad->ints;
  if (cells[0] || cells[1] || cells[6] || cells[7] || weft_type_elements(op_input(g, pad, 0)) == 0) return false;
  int32_t value = op_load8(op_input(g, pad, 0)->dtype, g->tensors[pad->inputs[1]].data, 0);
  // A maximum ignores its padding, which comes to the same if the clamp hides the value.
  return reader->op == GRAPH_CONV ? value == graph_zero(&reader->input_quant[0], 0) : value <= reader->low;
}

static void fold(const graph_node *pad, graph_node *reader) {
  reader->inputs[0] = pad->inputs[0];
  for (int axis = 0; axis < 2; axis++) {
    reader->window.pad_before[axis] += (int32_t)pad->ints[2 + 2 * axis];
    reader->window.pad_after[axis] += (int32_t)pad->ints[3 + 2 * axis];
  }
}

static void fold_all(graph *g, pass_context *context, tensor_use *uses) {
  for (int n = 0; n < g->node_count; n++) {
    graph_node *node = &g->nodes[n];
    if (node->op == GRAPH_PAD) uses[node->output].pad = node;
    while (op_has_input(node, 0) && uses[node->inputs[0]].pad && can_fold(g, uses[node->inputs[0]].pad, node)) {
      context->keeping_changed |= context->keep_layers;
      if (context->keep_layers) break;
      uses[node->inputs[0]].folded = true;
      g->layers[uses[node->inputs[0]].pad->layer].merged_into = node->layer;
      fold(uses[node->inputs[0]].pad, node);
    }
  }
}

static bool vanishes(const tensor_use *use) { return use->folded && !use->needed; }

static void remove_folded(graph *g, tensor_use *uses) {
  for (int i = 0; i < g->output_count; i++) uses[g->outputs[i]].needed = true;
  for (int n = g->node_count - 1; n >= 0; n--) {
    const graph_node *node = &g->nodes[n];
    for (int i = 0; i < node->input_count && !vanishes(&uses[node->output]); i++) {
      if (op_has_input(node, i)) uses[node->inputs[i]].needed = true;
    }
  }
  int kept = 0;
  for (int n = 0; n < g->node_count; n++) {
    if (!vanishes(&uses[g->nodes[n].output])) g->nodes[kept++] = g->nodes[n];
  }
  g->node_count = kept;
  for (int i = 0; i < g->layer_count; i++) {
    if (g->layers[i].output != GRAPH_NONE && vanishes(&uses[g->layers[i].output])) g->layers[i].output = GRAPH_NONE;
    int *into = &g->layers[i].merged_into;
    if (*into != GRAPH_NONE && g->layers[*into].merged_into != GRAPH_NONE) *into = g->layers[*into].merged_into;
  }
}

weft_status pass_fold_pads(graph *g, pass_context *context) {
  pool memory = {0};
  tensor_use *uses = pool_alloc(&memory, g->tensor_count, sizeof *uses);
  if (!uses) return WEFT_NO_MEMORY;
  fold_all(g, context, uses);
  remove_folded(g, uses);
  pool_free(&memory);
  return WEFT_OK;
}
