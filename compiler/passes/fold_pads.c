// Moves a PAD into the nodes that read it, where it costs nothing.
#include "compiler/lower/lower.h"
#include "compiler/passes/passes.h"

// How far a node is moved up at most, which keeps the pass linear.
enum { MAX_HOIST = 16 };

static bool can_fold(const graph *g, const graph_node *pad, const graph_node *reader) {
  if (reader->op != GRAPH_CONV && reader->op != GRAPH_MAX_POOL) return false;
  const int64_t *before = pad->pad.before, *after = pad->pad.after;
  if (before[0] || after[0] || weft_type_elements(op_input(g, pad, 0)) == 0) return false;
  bool can_drop_weights = reader->op == GRAPH_CONV && reader->groups == 1 && g->tensors[reader->inputs[1]].data;
  if ((before[3] || after[3]) && !can_drop_weights) return false;
  int32_t value = op_load8(op_input(g, pad, 0)->dtype, g->tensors[pad->inputs[1]].data, 0);
  // A maximum ignores its padding, which comes to the same if the clamp hides the value.
  return reader->op == GRAPH_CONV ? value == graph_zero(&reader->input_quant[0], 0) : value <= reader->low;
}

// Padded channels add nothing to a sum, so their weights go.
static weft_status drop_weights(graph *g, const graph_node *pad, graph_node *conv) {
  graph_tensor weights = g->tensors[conv->inputs[1]];
  int axis = conv->channels_last ? 2 : 3;
  int64_t inner = op_volume(&weights.type, axis + 1, 4), old_run = weights.type.shape[axis] * inner;
  weights.type.shape[axis] = op_input(g, pad, 0)->shape[3];
  int64_t run = weights.type.shape[axis] * inner;
  text_buffer kept = {0};
  for (int64_t i = 0; i < op_volume(&weights.type, 0, axis); i++) {
    text_append(&kept, (const char *)weights.data + i * old_run + pad->pad.before[3] * inner, run);
  }
  weft_status status = text_status(&kept);
  if (status == WEFT_OK)
    status = graph_add_tensor(g, weights.name, &weights.type, text_string(&kept), &conv->inputs[1]);
  text_free(&kept);
  return status;
}

static weft_status fold(graph *g, const graph_node *pad, graph_node *reader) {
  reader->inputs[0] = pad->inputs[0];
  for (int axis = 0; axis < 2; axis++) {
    reader->window.pad_before[axis] += (int32_t)pad->pad.before[1 + axis];
    reader->window.pad_after[axis] += (int32_t)pad->pad.after[1 + axis];
  }
  return pad->pad.before[3] || pad->pad.after[3] ? drop_weights(g, pad, reader) : WEFT_OK;
}

// `pads` has the pad, if any, that makes each tensor.
static weft_status fold_all(graph *g, pass_context *context, const graph_node **pads) {
  for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    if (node->op == GRAPH_PAD) pads[node->output] = node;
    while (op_has_input(node, 0) && pads[node->inputs[0]] && can_fold(g, pads[node->inputs[0]], node)) {
      context->keeping_changed |= context->keep_layers;
      if (context->keep_layers) break;
      g->layers[pads[node->inputs[0]]->layer].merged_into = node->layer;
      WEFT_TRY(fold(g, pads[node->inputs[0]], node));
    }
  }
  return WEFT_OK;
}

static bool reads(const graph_node *node, int tensor) {
  for (int i = 0; i < node->input_count; i++) {
    if (node->inputs[i] == tensor) return true;
  }
  return false;
}

// Moves a node up to the last one that it reads, and returns its new index.
static int hoist(graph *g, int n) {
  graph_node node = g->nodes[n];
  for (int moves = 0; moves < MAX_HOIST && n > 0 && !reads(&node, g->nodes[n - 1].output); moves++, n--)
    g->nodes[n] = g->nodes[n - 1];
  g->nodes[n] = node;
  return n;
}

// The scheduler folds a pad of channels into an add, if it comes before the product in whose drains that add runs. On
// a shortcut there may be a pool before the pad.
static void hoist_shortcuts(graph *g) {
  for (int n = 0; n < g->node_count; n++) {
    if (!lower_pads_channels(g, &g->nodes[n])) continue;
    int at = hoist(g, n);
    if (at == 0 || (g->nodes[at - 1].op != GRAPH_MAX_POOL && g->nodes[at - 1].op != GRAPH_AVERAGE_POOL)) continue;
    hoist(g, at - 1);
    hoist(g, at);
  }
}

weft_status pass_fold_pads(graph *g, pass_context *context) {
  pool memory = {0};
  const graph_node **pads = pool_alloc(&memory, g->tensor_count, sizeof(graph_node *));
  if (!pads) return WEFT_NO_MEMORY;
  weft_status status = fold_all(g, context, pads);
  pool_free(&memory);
  WEFT_TRY(status);
  WEFT_TRY(pass_drop_unread(g, context, GRAPH_PAD));
  hoist_shortcuts(g);
  return WEFT_OK;
}
