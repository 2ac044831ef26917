#include "compiler/import/array/builder.h"

#include <string.h>

#include "compiler/graph/array_walk.h"
#include "compiler/graph/interpret.h"
#include "compiler/graph/operator.h"

// Folding may allocate this much, and this many times the constants that it was given.
enum { FOLD_BYTES = 64 << 20, FOLD_FACTOR = 16, FOLD_SMALL_ELEMENTS = 1 << 16 };

bool builder_try(builder *b, weft_status status) {
  if (b->status == WEFT_OK) b->status = status;
  return b->status == WEFT_OK;
}

static int add_tensor(builder *b, const char *name, const weft_type *type, const void *data) {
  if (b->status != WEFT_OK || !builder_try(b, weft_type_check(type))) return BUILDER_FAILED;
  int t = b->g->tensor_count;
  if (t == BUILDER_MAX_TENSORS)
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "the program has more than %d values with its calls and loops unrolled",
                        BUILDER_MAX_TENSORS);
  builder_note *notes = pool_grow(&b->g->memory, b->notes, t, sizeof *notes);
  if (!notes) return BUILDER_FAIL(b, WEFT_NO_MEMORY, "out of host memory for the graph");
  b->notes = notes;
  notes[t] = (builder_note){GRAPH_NONE, GRAPH_NONE, b->source};
  return builder_try(b, graph_add_tensor(b->g, name, type, data, &t)) ? t : BUILDER_FAILED;
}

weft_status builder_start(builder *b) {
  *b = (builder){.source = "", .fold_bytes = FOLD_BYTES};
  WEFT_TRY(graph_create(&b->g));
  builder_scalar(b, WEFT_INT32, 0);  // BUILDER_FAILED
  if (b->status != WEFT_OK) graph_destroy(b->g);
  return b->status;
}

const graph_node *builder_made_by(const builder *b, int t, graph_op op) {
  int producer = b->notes[t].producer;
  return producer != GRAPH_NONE && b->g->nodes[producer].op == op ? &b->g->nodes[producer] : NULL;
}

const graph_node *builder_made_by_binary(const builder *b, int t, array_binary function) {
  const graph_node *node = builder_made_by(b, t, GRAPH_BINARY);
  return node && node->ints[0] == function ? node : NULL;
}

int builder_unbroadcast(const builder *b, int t) {
  const graph_node *node = builder_made_by(b, t, GRAPH_BROADCAST);
  return node ? node->inputs[0] : t;
}

bool builder_is_scalar(const builder *b, int t, double *value) {
  t = builder_unbroadcast(b, t);
  if (!builder_data(b, t) || builder_elements(b, t) != 1) return false;
  *value =
      array_convert(builder_dtype(b, t), WEFT_FLOAT64, array_load(builder_dtype(b, t), builder_data(b, t), 0)).real;
  return true;
}

int builder_input(builder *b, const char *name, weft_type type) {
  int t = add_tensor(b, name, &type, NULL);
  if (b->status == WEFT_OK) builder_try(b, graph_add_input(b->g, t));
  return t;
}

void builder_output(builder *b, int t) {
  if (b->status == WEFT_OK) builder_try(b, graph_add_output(b->g, t));
}

int builder_constant(builder *b, weft_type type, const void *data) {
  int t = add_tensor(b, NULL, &type, data);
  if (b->status == WEFT_OK) b->fold_bytes += FOLD_FACTOR * (int64_t)weft_type_bytes(&type);
  return t;
}

int builder_scalar(builder *b, weft_dtype dtype, double value) {
  union {
    int64_t whole;
    double real;
  } stored;
  array_store(dtype, &stored, 0, array_convert(WEFT_FLOAT64, dtype, (array_cell){.real = value}));
  return builder_constant(b, (weft_type){.dtype = dtype}, &stored);
}

// Products are the array's work, and a result much larger than its inputs is better made when it is needed.
static bool worth_folding(const builder *b, const graph_node *node) {
  if (node->op == GRAPH_CONV || node->op == GRAPH_MATMUL || node->op == GRAPH_BROADCAST ||
      node->op == GRAPH_REDUCE_WINDOW || !interpret_can_fold(b->g, node))
    return false;
  int64_t allowed = FOLD_SMALL_ELEMENTS;
  for (int i = 0; i < node->input_count; i++) allowed += builder_elements(b, node->inputs[i]);
  return builder_elements(b, node->output) <= allowed && allowed <= b->fold_bytes / (int64_t)sizeof(int64_t);
}

int builder_node(builder *b, graph_node node, weft_type type) {
  node.output = add_tensor(b, NULL, &type, NULL);
  if (b->status != WEFT_OK || !builder_try(b, graph_check_node(b->g, &node))) return BUILDER_FAILED;
  if (weft_type_elements(&type) == 0) return builder_constant(b, type, "");
  if (worth_folding(b, &node)) {
    b->fold_bytes -= (int64_t)weft_type_bytes(&type);
    for (int i = 0; i < node.input_count; i++) b->fold_bytes -= builder_elements(b, node.inputs[i]);
    return builder_try(b, interpret_fold(b->g, &node)) ? node.output : BUILDER_FAILED;
  }
  if (!builder_try(b, graph_add_node(b->g, &node))) return BUILDER_FAILED;
  b->notes[node.output].producer = b->g->node_count - 1;
  return node.output;
}

static bool has_type(const builder *b, int t, const weft_type *type) {
  return weft_type_equal(&b->g->tensors[t].type, type);
}

int builder_reshape(builder *b, int x, weft_type shape) {
  shape.dtype = builder_dtype(b, x);
  if (b->status != WEFT_OK || !builder_try(b, weft_type_check(&shape))) return BUILDER_FAILED;
  const graph_node *before = builder_made_by(b, x, GRAPH_RESHAPE);
  if (has_type(b, x, &shape)) return x;
  if (before) return builder_reshape(b, before->inputs[0], shape);
  int source = builder_unbroadcast(b, x);
  if (source != x && builder_elements(b, source) == 1 && weft_type_elements(&shape) == builder_elements(b, x))
    return builder_broadcast(b, builder_reshape(b, source, (weft_type){0}), shape);
  return builder_node(b, (graph_node){GRAPH_RESHAPE, GRAPH_INPUTS(x)}, shape);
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
  x = raise_rank(b, builder_unbroadcast(b, x), shape.rank);
  return has_type(b, x, &shape) ? x : builder_node(b, (graph_node){GRAPH_BROADCAST, GRAPH_INPUTS(x)}, shape);
}

// Looks through a transpose that made x: returns its input, with the two orders merged.
static int merge_transposes(const builder *b, int x, const int64_t *order, int64_t merged[WEFT_MAX_RANK]) {
  const graph_node *before = builder_made_by(b, x, GRAPH_TRANSPOSE);
  for (int axis = 0; axis < builder_type(b, x).rank; axis++)
    merged[axis] = before ? before->ints[order[axis]] : order[axis];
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
  if (builder_unbroadcast(b, x) != x)
    return builder_broadcast(b, builder_transpose(b, builder_unbroadcast(b, x), order), result);
  int64_t merged[WEFT_MAX_RANK];
  int source = merge_transposes(b, x, order, merged);
  if (builder_transpose_is_free(b, x, order)) return builder_reshape(b, source, result);
  return builder_node(b, (graph_node){GRAPH_TRANSPOSE, GRAPH_INPUTS(source), .int_count = type.rank, .ints = merged},
                      result);
}

int builder_slice_axis(builder *b, int x, int axis, int64_t first, int64_t step, int64_t count) {
  weft_type type = builder_type(b, x);
  if (first == 0 && step == 1 && count == type.shape[axis]) return x;
  int64_t ints[2 * WEFT_MAX_RANK] = {0};
  for (int i = 0; i < type.rank; i++) ints[type.rank + i] = i == axis ? step : 1;
  ints[axis] = first;
  type.shape[axis] = count;
  return builder_node(b, (graph_node){GRAPH_SLICE, GRAPH_INPUTS(x), .int_count = 2 * type.rank, .ints = ints}, type);
}

int builder_spread_axis(builder *b, int x, int fill, int axis, int64_t before, int64_t after, int64_t between) {
  if (before == 0 && after == 0 && between == 0) return x;
  weft_type type = builder_type(b, x);
  int64_t ints[3 * WEFT_MAX_RANK] = {0};
  ints[axis] = before, ints[type.rank + axis] = after, ints[2 * type.rank + axis] = between;
  type.shape[axis] += before + after + (type.shape[axis] ? (type.shape[axis] - 1) * between : 0);
  return builder_node(b, (graph_node){GRAPH_SPREAD, GRAPH_INPUTS(x, fill), .int_count = 3 * type.rank, .ints = ints},
                      type);
}

int builder_map(builder *b, graph_op op, int64_t function, weft_dtype dtype, int count, const int *inputs) {
  int sources[ARRAY_WALK_VIEWS];
  weft_type whole = {.dtype = dtype}, needed = whole;
  for (int i = 0; i < count && b->status == WEFT_OK; i++) {
    sources[i] = builder_unbroadcast(b, inputs[i]);
    weft_type whole_so_far = whole, needed_so_far = needed;
    if (builder_try(b, op_broadcast(&whole_so_far, &b->g->tensors[inputs[i]].type, &whole)))
      builder_try(b, op_broadcast(&needed_so_far, &b->g->tensors[sources[i]].type, &needed));
  }
  graph_node node = {op, .input_count = count, .inputs = sources, .ints = &function};
  node.int_count = op == GRAPH_UNARY || op == GRAPH_BINARY || op == GRAPH_COMPARE;
  return builder_broadcast(b, builder_node(b, node, needed), whole);
}

int builder_convert(builder *b, int x, weft_dtype dtype) {
  return builder_dtype(b, x) == dtype ? x : builder_map(b, GRAPH_CONVERT, 0, dtype, 1, &x);
}

int builder_unary(builder *b, array_unary function, int x) {
  return builder_map(b, GRAPH_UNARY, function, builder_dtype(b, x), 1, &x);
}

int builder_binary(builder *b, array_binary function, int x, int y) {
  return builder_map(b, GRAPH_BINARY, function, builder_dtype(b, x), 2, (int[]){x, y});
}
