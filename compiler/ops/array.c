#include "compiler/ops/array.h"

#include "driver/base/kernels/walk.h"

// Chains merge only inside a layer, since each layer's result must be made anyway.
static const graph_node *made_here_by(const builder *b, int t, graph_op op) {
  const graph_node *node = builder_made_by(b, t, op);
  return node && node->layer == b->layer ? node : NULL;
}

static int unbroadcast_here(const builder *b, int t) {
  return made_here_by(b, t, GRAPH_BROADCAST) ? builder_unbroadcast(b, t) : t;
}

static bool has_type(const builder *b, int t, const weft_type *type) {
  return weft_type_equal(&b->g->tensors[t].type, type);
}

int builder_reshape(builder *b, int x, weft_type shape) {
  shape.dtype = builder_dtype(b, x);
  if (b->status != WEFT_OK || !builder_try(b, weft_type_check(&shape))) return BUILDER_FAILED;
  const graph_node *before = made_here_by(b, x, GRAPH_RESHAPE);
  if (has_type(b, x, &shape)) return x;
  if (before) return builder_reshape(b, before->inputs[0], shape);
  int source = unbroadcast_here(b, x);
  if (source != x && builder_elements(b, source) == 1 && weft_type_elements(&shape) == builder_elements(b, x))
    return builder_broadcast(b, builder_reshape(b, source, (weft_type){0}), shape);
  return builder_node(b, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(x)}, shape);
}

// The same elements at a higher rank, with axes of length 1 in front.
static int raise_rank(builder *b, int x, int rank) {
  weft_type type = builder_type(b, x), raised = {.rank = rank};
  for (int axis = 0, extra = rank - type.rank; axis < rank; axis++)
    raised.shape[axis] = axis < extra ? 1 : type.shape[axis - extra];
  return builder_reshape(b, x, raised);
}

int builder_broadcast(builder *b, int x, weft_type shape) {
  shape.dtype = builder_dtype(b, x);
  if (builder_type(b, x).rank > shape.rank) return BUILDER_FAIL(b, WEFT_BAD_INPUT, "a broadcast cannot drop axes");
  if (has_type(b, x, &shape)) return x;
  x = raise_rank(b, unbroadcast_here(b, x), shape.rank);
  return has_type(b, x, &shape) ? x : builder_keep(b, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(x)}, shape);
}

// Looks through a transpose that made x: returns its input, with the two orders merged.
static int merge_transposes(const builder *b, int x, const int64_t *order, int64_t merged[WEFT_MAX_RANK]) {
  const graph_node *before = made_here_by(b, x, GRAPH_TRANSPOSE);
  for (int axis = 0; axis < builder_type(b, x).rank; axis++)
    merged[axis] = before ? before->transpose.order[order[axis]] : order[axis];
  return before ? before->inputs[0] : x;
}

bool builder_transpose_is_free(const builder *b, int x, const int64_t *order) {
  int64_t merged[WEFT_MAX_RANK] = {0}, last = -1;
  weft_type type = builder_type(b, merge_transposes(b, x, order, merged));
  for (int axis = 0; axis < type.rank; axis++) {
    if (type.shape[merged[axis]] == 1) continue;
    if (merged[axis] < last) return false;
    last = merged[axis];
  }
  return true;
}

int builder_transpose(builder *b, int x, const int64_t *order) {
  if (b->status != WEFT_OK) return BUILDER_FAILED;
  weft_type type = builder_type(b, x), result = type;
  for (int axis = 0, seen = 0; axis < type.rank; seen |= 1 << order[axis++]) {
    if (order[axis] < 0 || order[axis] >= type.rank || seen >> order[axis] & 1)
      return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the axes do not name each of an operand's %d axes once", type.rank);
    result.shape[axis] = type.shape[order[axis]];
  }
  if (unbroadcast_here(b, x) != x)
    return builder_broadcast(b, builder_transpose(b, unbroadcast_here(b, x), order), result);
  graph_node node = {.op = GRAPH_TRANSPOSE, GRAPH_INPUTS(x)};
  int source = node.inputs[0] = merge_transposes(b, x, order, node.transpose.order);
  if (builder_transpose_is_free(b, x, order)) return builder_reshape(b, source, result);
  return builder_node(b, node, result);
}

int builder_slice_axis(builder *b, int x, int axis, int64_t first, int64_t step, int64_t count) {
  weft_type type = builder_type(b, x);
  if (first == 0 && step == 1 && count == type.shape[axis]) return x;
  graph_node node = {.op = GRAPH_SLICE, GRAPH_INPUTS(x)};
  for (int i = 0; i < type.rank; i++) node.slice.step[i] = i == axis ? step : 1;
  node.slice.first[axis] = first;
  type.shape[axis] = count;
  return builder_node(b, node, type);
}

int builder_spread_axis(builder *b, int x, int fill, int axis, int64_t before, int64_t after, int64_t between) {
  if (before == 0 && after == 0 && between == 0) return x;
  graph_node node = {.op = GRAPH_SPREAD, GRAPH_INPUTS(x, fill)};
  node.spread.before[axis] = before, node.spread.after[axis] = after, node.spread.between[axis] = between;
  return builder_infer(b, node, builder_dtype(b, x));
}

int builder_map(builder *b, graph_node node, weft_dtype dtype) {
  int sources[ARRAY_WALK_VIEWS];
  weft_type whole = {.dtype = dtype};
  for (int i = 0; i < node.input_count && b->status == WEFT_OK; i++) {
    sources[i] = unbroadcast_here(b, node.inputs[i]);
    builder_try(b, op_broadcast(&whole, op_input(b->g, &node, i), &whole));
  }
  node.inputs = sources;
  return builder_broadcast(b, builder_infer(b, node, dtype), whole);
}

int builder_convert(builder *b, int x, weft_dtype dtype) {
  return builder_dtype(b, x) == dtype ? x : builder_map(b, (graph_node){.op = GRAPH_CONVERT, GRAPH_INPUTS(x)}, dtype);
}

int builder_unary(builder *b, array_unary function, int x) {
  return builder_map(b, (graph_node){.op = GRAPH_UNARY, GRAPH_INPUTS(x), .unary = {function}}, builder_dtype(b, x));
}

int builder_binary(builder *b, array_binary function, int x, int y) {
  graph_node node = {.op = GRAPH_BINARY, GRAPH_INPUTS(x, y), .binary = {function}};
  return builder_map(b, node, builder_dtype(b, x));
}

int builder_binary_with(builder *b, array_binary function, int x, double number) {
  return builder_binary(b, function, x, builder_scalar(b, builder_dtype(b, x), number));
}

int builder_compare(builder *b, array_comparison function, int x, int y) {
  return builder_map(b, (graph_node){.op = GRAPH_COMPARE, GRAPH_INPUTS(x, y), .compare = {function}}, WEFT_BOOL);
}

int builder_select(builder *b, int condition, int where_true, int where_false) {
  graph_node node = {.op = GRAPH_SELECT, GRAPH_INPUTS(condition, where_true, where_false)};
  return builder_map(b, node, builder_dtype(b, where_true));
}

int builder_clamp(builder *b, int x, double low, double high) {
  weft_dtype dtype = builder_dtype(b, x);
  int least = builder_scalar(b, dtype, low), most = builder_scalar(b, dtype, high);
  return builder_map(b, (graph_node){.op = GRAPH_CLAMP, GRAPH_INPUTS(x, least, most)}, dtype);
}

int builder_table(builder *b, int x, weft_dtype dtype, const uint8_t entries[256]) {
  int table = builder_constant(b, (weft_type){dtype, 1, {256}}, entries);
  return builder_infer(b, (graph_node){.op = GRAPH_TABLE, GRAPH_INPUTS(x, table)}, dtype);
}
