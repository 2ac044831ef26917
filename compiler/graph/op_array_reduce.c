// The array operators that make one element of many.
#include <math.h>

#include "compiler/graph/array_cell.h"
#include "compiler/graph/array_walk.h"
#include "compiler/graph/operator.h"

// Outputs x window, which a few bytes of a file could otherwise make endless.
#define MOST_WINDOW_STEPS 0x1p34

static weft_status check_reducer(const graph *g, const graph_node *node) {
  weft_dtype dtype = op_input(g, node, 0)->dtype;
  OP_REQUIRE(node->int_count > 0 && node->ints[0] <= ARRAY_XOR && array_binary_takes(node->ints[0], dtype),
             "the function cannot reduce %s", weft_dtype_name(dtype));
  if (!op_has_input(node, 1)) return WEFT_OK;
  const weft_type *start = op_input(g, node, 1);
  OP_REQUIRE(start->dtype == dtype && weft_type_elements(start) == 1, "the start is not a scalar of the input's dtype");
  return WEFT_OK;
}

static weft_status axes_mask(const int64_t *axes, int count, int rank, unsigned *mask) {
  *mask = 0;
  for (int i = 0; i < count; i++) {
    OP_REQUIRE(axes[i] >= 0 && axes[i] < rank, "axis %lld is outside a tensor of rank %d", (long long)axes[i], rank);
    *mask |= 1U << axes[i];
  }
  return WEFT_OK;
}

static weft_status check_reduced(const graph *g, const graph_node *node, unsigned mask, weft_dtype dtype) {
  const weft_type *x = op_input(g, node, 0);
  weft_type expected = {.dtype = dtype};
  for (int axis = 0; axis < x->rank; axis++) {
    if (!(mask >> axis & 1))
      expected.shape[expected.rank++] = x->shape[axis];
    else if (op_output(g, node)->rank == x->rank)
      expected.shape[expected.rank++] = 1;
  }
  return op_check_output(g, node, &expected);
}

// One walk of x over the axes that stay and one over those in `mask`. Returns the length of the second.
static int64_t split_walk(const weft_type *x, unsigned mask, array_walk *kept, array_walk *reduced) {
  int64_t strides[WEFT_MAX_RANK], length = weft_type_elements(x) > 0;
  array_strides(x, strides);
  *kept = *reduced = (array_walk){0};
  for (int axis = 0; axis < x->rank; axis++) {
    array_walk *walk = mask >> axis & 1 ? reduced : kept;
    walk->shape[walk->rank] = x->shape[axis];
    walk->step[0][walk->rank++] = strides[axis];
    if (walk == reduced) length *= x->shape[axis];
  }
  return length;
}

static array_cell identity(array_binary function, weft_dtype dtype) {
  if (function == ARRAY_AND) return array_convert(WEFT_INT64, dtype, (array_cell){-1});
  if (function == ARRAY_MAXIMUM && dtype == WEFT_BOOL) return (array_cell){0};
  double real = function == ARRAY_MAXIMUM ? -INFINITY : function == ARRAY_MINIMUM ? INFINITY : 0;
  return array_convert(WEFT_FLOAT64, dtype, (array_cell){.real = function == ARRAY_MULTIPLY ? 1 : real});
}

weft_status op_check_reduce(const graph *g, const graph_node *node) {
  unsigned mask;
  WEFT_TRY(op_check_inputs(node, 1, 1));
  WEFT_TRY(check_reducer(g, node));
  WEFT_TRY(axes_mask(node->ints + 1, node->int_count - 1, op_input(g, node, 0)->rank, &mask));
  return check_reduced(g, node, mask, op_input(g, node, 0)->dtype);
}

weft_status op_run_reduce(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  unsigned mask;
  WEFT_TRY(axes_mask(node->ints + 1, node->int_count - 1, x->rank, &mask));
  array_walk kept, reduced;
  int64_t length = split_walk(x, mask, &kept, &reduced);
  array_cell start = op_has_input(node, 1) ? array_load(x->dtype, inputs[1], 0) : identity(node->ints[0], x->dtype);
  for (int64_t at = 0, end = weft_type_elements(op_output(g, node)); at < end; at++, array_walk_next(&kept)) {
    array_cell total = start;
    for (int64_t i = 0; i < length; i++, array_walk_next(&reduced))
      total =
          array_combine(node->ints[0], x->dtype, total, array_load(x->dtype, inputs[0], kept.at[0] + reduced.at[0]));
    array_store(x->dtype, output, at, total);
  }
  return WEFT_OK;
}

weft_status op_check_argmax(const graph *g, const graph_node *node) {
  unsigned mask;
  WEFT_TRY(op_check_inputs(node, 1, 0));
  OP_REQUIRE(node->int_count == 3, "it needs an axis and two flags");
  WEFT_TRY(axes_mask(node->ints, 1, op_input(g, node, 0)->rank, &mask));
  OP_REQUIRE(op_input(g, node, 0)->shape[node->ints[0]] > 0, "the axis is empty");
  OP_REQUIRE(array_is_integer(op_output(g, node)->dtype), "the output is not an integer");
  return check_reduced(g, node, mask, op_output(g, node)->dtype);
}

static bool beats(const graph_node *node, weft_dtype dtype, array_cell x, array_cell best) {
  bool least = node->ints[1], last = node->ints[2];
  if (array_is_float(dtype) && isnan(x.real)) return last || !isnan(best.real);
  return array_compare(last ? ARRAY_GREATER_EQUAL : ARRAY_GREATER, dtype, least ? best : x, least ? x : best);
}

weft_status op_run_argmax(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  array_walk kept, reduced;
  int64_t length = split_walk(x, 1U << node->ints[0], &kept, &reduced);
  for (int64_t at = 0, end = weft_type_elements(y); at < end; at++, array_walk_next(&kept)) {
    array_cell best = array_load(x->dtype, inputs[0], kept.at[0]), place = {0};
    for (int64_t i = 1; i < length; i++) {
      array_cell next = array_load(x->dtype, inputs[0], kept.at[0] + i * reduced.step[0][0]);
      if (beats(node, x->dtype, next, best)) best = next, place.whole = i;
    }
    array_store(y->dtype, output, at, place);
  }
  return WEFT_OK;
}

typedef struct {
  int64_t size, stride, dilation, before, after;
} axis_window;
enum { WINDOW_INTS = 5 };

static axis_window window_of(const graph_node *node, int axis) {
  const int64_t *ints = node->ints + 1 + WINDOW_INTS * axis;
  return (axis_window){ints[0], ints[1], ints[2], ints[3], ints[4]};
}

weft_status op_check_reduce_window(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  WEFT_TRY(check_reducer(g, node));
  weft_type expected = *op_input(g, node, 0);
  OP_REQUIRE(node->int_count == 1 + WINDOW_INTS * expected.rank, "it needs a window on each of %d axes", expected.rank);
  for (int i = 1; i < node->int_count; i++)
    OP_REQUIRE(node->ints[i] >= -INT32_MAX && node->ints[i] <= INT32_MAX, "the window is out of range");
  double steps = 1;
  for (int axis = 0; axis < expected.rank; axis++) {
    axis_window w = window_of(node, axis);
    OP_REQUIRE(w.size > 0 && w.stride > 0 && w.dilation > 0 && expected.shape[axis] <= INT32_MAX,
               "the window of axis %d is out of range", axis);
    int64_t room = expected.shape[axis] + w.before + w.after - (w.size - 1) * w.dilation - 1;
    expected.shape[axis] = room < 0 ? 0 : room / w.stride + 1;
    steps *= (double)expected.shape[axis] * (double)w.size;
  }
  if (steps > MOST_WINDOW_STEPS) return WEFT_FAIL(WEFT_UNSUPPORTED, "outputs x window is past the limit of 2^34");
  return op_check_output(g, node, &expected);
}

// The element of x under one tap of one output's window, or -1 in the padding.
static int64_t tap_place(const graph_node *node, const weft_type *x, const array_walk *out, const array_walk *tap) {
  int64_t place = 0;
  for (int axis = 0; axis < x->rank; axis++) {
    axis_window w = window_of(node, axis);
    int64_t index = out->index[axis] * w.stride + tap->index[axis] * w.dilation - w.before;
    if (index < 0 || index >= x->shape[axis]) return -1;
    place = place * x->shape[axis] + index;
  }
  return place;
}

weft_status op_run_reduce_window(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  int64_t end = weft_type_elements(y), taps = 1;
  array_walk out = array_walk_over(y), tap = {.rank = x->rank};
  for (int axis = 0; axis < x->rank; axis++) taps *= tap.shape[axis] = window_of(node, axis).size;
  array_cell start = array_load(x->dtype, inputs[1], 0);
  for (int64_t at = 0; at < end; at++, array_walk_next(&out)) {
    array_cell total = start;
    for (int64_t i = 0; i < taps; i++, array_walk_next(&tap)) {
      int64_t place = tap_place(node, x, &out, &tap);
      total = array_combine(node->ints[0], x->dtype, total, place < 0 ? start : array_load(x->dtype, inputs[0], place));
    }
    array_store(x->dtype, output, at, total);
  }
  return WEFT_OK;
}
