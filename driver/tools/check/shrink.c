// Makes a failing case small. Each candidate is a change that may not even be a valid graph; graph_check decides.
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/graph.h"
#include "driver/tools/check/case.h"

typedef struct {
  graph_case *best;
  case_test *test;
  void *context;
  bool improved;  // since it was last cleared
} search;

// Takes over the candidate, and keeps it if it still fails.
static weft_status offer(search *s, graph_case candidate, bool *kept) {
  *kept = false;
  weft_status status = graph_check(candidate.graph) == WEFT_OK ? s->test(s->context, &candidate, kept) : WEFT_OK;
  *kept &= status == WEFT_OK;
  graph_destroy(*kept ? s->best->graph : candidate.graph);
  if (*kept) *s->best = candidate;
  s->improved |= *kept;
  return status;
}

// ---- Fewer nodes

static weft_status try_without(search *s, int first, int count, bool *kept) {
  const graph *g = s->best->graph;
  bool *keep = malloc(g->node_count);
  if (!keep) return WEFT_OUT_OF_MEMORY();
  for (int n = 0; n < g->node_count; n++) keep[n] = n < first || n >= first + count;
  graph_case part;
  weft_status status = case_cut(g, s->best->inputs, keep, &part);
  free(keep);
  return status == WEFT_OK ? offer(s, part, kept) : status;
}

static weft_status drop_nodes(search *s) {
  for (int count = s->best->graph->node_count / 2; count > 0; count /= 2) {
    for (int end = s->best->graph->node_count; end >= count && count < s->best->graph->node_count; end -= count) {
      bool kept;
      WEFT_TRY(try_without(s, end - count, count, &kept));
    }
  }
  return WEFT_OK;
}

// ---- Smaller shapes

// Keeps the elements at the start of an axis. They only move down, so that works in place.
static void crop(weft_type *type, const void *data, int axis, int64_t extent) {
  if (extent >= type->shape[axis]) return;
  size_t inner = op_volume(type, axis + 1, type->rank) * weft_dtype_bytes(type->dtype);
  for (int64_t row = 0, rows = op_volume(type, 0, axis); row < rows; row++) {
    memmove((char *)data + row * extent * inner, (const char *)data + row * type->shape[axis] * inner, extent * inner);
  }
  type->shape[axis] = extent;
}

// Crops a node's operand if it is a constant or an input. Negative axes count from the end.
static void crop_operand(graph_case *c, const graph_node *node, int operand, int axis, int64_t extent) {
  if (!op_has_input(node, operand)) return;
  graph_tensor *tensor = &c->graph->tensors[node->inputs[operand]];
  const void *data = tensor->data;
  for (int i = 0; i < c->graph->input_count; i++) {
    if (c->graph->inputs[i] == node->inputs[operand]) data = c->inputs[i];
  }
  if (axis < 0) axis += tensor->type.rank;
  if (!data || axis < 0 || extent >= tensor->type.shape[axis]) return;
  crop(&tensor->type, data, axis, extent);
  if (tensor->quant.count > 1) tensor->quant.count = 0;
}

static int channel_axis(const graph_node *node) { return node->channels_last ? -1 : node->op == GRAPH_CONV ? 0 : -2; }

static void fit_product(graph_case *c, graph_node *node, const weft_type *y) {
  const weft_type *x = op_input(c->graph, node, 0), *weights = op_input(c->graph, node, 1);
  int64_t depth = x->shape[x->rank - 1], channels = y->shape[y->rank - 1];
  int depth_axis = node->channels_last ? -2 : -1;
  if (node->op == GRAPH_CONV) {
    int64_t group_width = weights->shape[4 + depth_axis];
    if (node->groups > 1 && depth >= group_width && group_width) {
      channels = channels / node->groups * (depth / group_width);
      node->groups = (int32_t)(depth / group_width);
    }
    depth /= node->groups;
  }

  crop_operand(c, node, 1, depth_axis, depth);
  crop_operand(c, node, 1, channel_axis(node), channels);
  crop_operand(c, node, 2, 0, channels);
  if (node->input_quant[1].count > channels) node->input_quant[1].count = (int)channels;
}

static void fit_pair(graph_case *c, const graph_node *node) {
  for (int i = 0; i < 2; i++) {
    const weft_type *other = op_input(c->graph, node, 1 - i);
    for (int axis = -other->rank; axis < 0; axis++) {
      int64_t extent = other->shape[other->rank + axis];
      if (extent > 1) crop_operand(c, node, i, axis, extent);
    }
  }
}

// Makes a node's constants and output follow its first input. If they cannot, the trial's check says so.
static void fit_node(graph_case *c, graph_node *node) {
  weft_type *y = &c->graph->tensors[node->output].type, fitted = *y;
  if (node->op == GRAPH_CONV || node->op == GRAPH_MATMUL) fit_product(c, node, y);
  if (op_descriptors[node->op]->by_element && node->input_count == 2 && op_has_input(node, 1)) fit_pair(c, node);
  if (graph_infer(c->graph, node, &fitted) == WEFT_OK) *y = fitted;
}

static weft_status clone_case(const graph_case *c, graph_case *copy) {
  WEFT_TRY(graph_clone(c->graph, &copy->graph));
  graph *g = copy->graph;
  g->state_count = 0;  // a case gives the state as inputs
  bool complete = (copy->inputs = pool_alloc(&g->memory, g->input_count, sizeof *copy->inputs));
  for (int i = 0; complete && i < g->input_count; i++) {
    complete = (copy->inputs[i] = pool_copy(&g->memory, c->inputs[i], weft_type_bytes(&g->tensors[g->inputs[i]].type)));
  }
  if (!complete) graph_destroy(g);
  return complete ? WEFT_OK : WEFT_NO_MEMORY;
}

// `input` is the tensor's place among the inputs, or -1 for the output of a product.
static weft_status try_extent(search *s, int tensor, int input, int axis, int64_t extent, bool *kept) {
  graph_case c;
  WEFT_TRY(clone_case(s->best, &c));
  weft_type *type = &c.graph->tensors[tensor].type;
  if (input >= 0) crop(type, c.inputs[input], axis, extent);
  type->shape[axis] = extent;
  for (int n = 0; n < c.graph->node_count; n++) fit_node(&c, &c.graph->nodes[n]);
  if (type->shape[axis] <= extent) return offer(s, c, kept);
  graph_destroy(c.graph);
  *kept = false;
  return WEFT_OK;
}

static weft_status shorten_axis(search *s, int tensor, int input, int axis) {
  for (int64_t step = s->best->graph->tensors[tensor].type.shape[axis] - 1; step > 0;) {
    int64_t extent = s->best->graph->tensors[tensor].type.shape[axis] - step;
    bool kept = false;
    if (extent > 0) WEFT_TRY(try_extent(s, tensor, input, axis, extent, &kept));
    if (!kept) step /= 2;
  }
  return WEFT_OK;
}

static weft_status shorten_axes(search *s) {
  for (int i = 0; i < s->best->graph->input_count; i++) {
    int tensor = s->best->graph->inputs[i], rank = s->best->graph->tensors[tensor].type.rank;
    for (int axis = 0; axis < rank; axis++) WEFT_TRY(shorten_axis(s, tensor, i, axis));
  }
  for (int n = 0; n < s->best->graph->node_count; n++) {
    const graph_node *node = &s->best->graph->nodes[n];
    if (node->op != GRAPH_CONV && node->op != GRAPH_MATMUL) continue;
    WEFT_TRY(shorten_axis(s, node->output, -1, op_output(s->best->graph, node)->rank - 1));
  }
  return WEFT_OK;
}

weft_status case_shrink(graph_case *c, case_test *test, void *context) {
  search s = {c, test, context, true};
  while (s.improved) {
    s.improved = false;
    WEFT_TRY(drop_nodes(&s));
    WEFT_TRY(shorten_axes(&s));
  }
  return WEFT_OK;
}
