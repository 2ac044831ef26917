// Operators on plain arrays that make one element of many.
#include <math.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "driver/base/kernels/recipe_cell.h"
#include "driver/base/kernels/shapes.h"
#include "driver/base/kernels/walk.h"

// Outputs x window, which a few bytes of a file could otherwise make endless.
#define MOST_WINDOW_STEPS 0x1p34

static weft_status check_reducer(array_binary function, const graph_node *node, const weft_tensor *x) {
  weft_dtype dtype = x->type.dtype;
  OP_REQUIRE(function <= ARRAY_XOR && array_binary_takes(function, dtype), "the function cannot reduce %s",
             weft_dtype_name(dtype));
  OP_REQUIRE(!op_has_input(node, 1) || (x[1].type.dtype == dtype && weft_type_elements(&x[1].type) == 1),
             "the start is not a scalar of the input's dtype");
  return WEFT_OK;
}

// The axes in `mask` stay, with one element, if y has x's rank.
static void take_reduced_shape(const weft_type *x, unsigned mask, weft_type *y) {
  bool keeps = y->rank == x->rank;
  y->rank = 0;
  for (int axis = 0; axis < x->rank; axis++)
    if (keeps || !(mask >> axis & 1)) y->shape[y->rank++] = mask >> axis & 1 ? 1 : x->shape[axis];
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

static bool is_along_rows(const graph_node *node, const weft_tensor *x) {
  return node->reduce.axes << 1 == 1U << x->type.rank;
}

static weft_status infer_reduce(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(check_reducer(node->reduce.function, node, x));
  if (node->reduce.axes) WEFT_TRY(op_check_axis(31 - __builtin_clz(node->reduce.axes), x->type.rank));
  OP_REQUIRE(!node->reduce.any_order || (x->type.dtype == WEFT_FLOAT32 && is_along_rows(node, x)),
             "any_order is for float32 along the last axis");
  take_reduced_shape(&x->type, node->reduce.axes, y);
  y->dtype = x->type.dtype;
  return WEFT_OK;
}

static weft_status run_reduce(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_dtype dtype = x->type.dtype;
  array_binary function = node->reduce.function;
  OP_SUPPORTS(!node->reduce.any_order, "any_order has a kernel of its own");
  array_walk kept, reduced;
  int64_t length = split_walk(&x->type, node->reduce.axes, &kept, &reduced);
  array_cell start = op_has_input(node, 1) ? array_load(dtype, x[1].data, 0) : identity(function, dtype);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++, array_walk_next(&kept)) {
    array_cell total = start;
    for (int64_t i = 0; i < length; i++, array_walk_next(&reduced))
      total = array_combine(function, dtype, total, array_load(dtype, x->data, kept.at[0] + reduced.at[0]));
    array_store(dtype, y->data, at, total);
  }
  return WEFT_OK;
}

// Along rows, and only where the order is free or cannot show: the kernel's is not the unit's.
static int write_reduce(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  array_binary function = node->reduce.function;
  bool rounds = y->dtype == WEFT_FLOAT32 && (function == ARRAY_ADD || function == ARRAY_MULTIPLY);
  if ((rounds && !node->reduce.any_order) || !is_along_rows(node, x)) return RECIPE_NONE;
  int total = recipe_reduce(r, cell_simple_function(function, y->dtype), cell_input(r, x, 0));
  return cell_result(r, y->dtype,
                     op_has_input(node, 1) ? cell_combine(r, function, y->dtype, total, cell_input(r, x, 1)) : total);
}

static bool is_in_any_order(const graph_node *node, const weft_tensor *x) {
  (void)x;
  return node->reduce.any_order;
}

static weft_status run_in_any_order(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return recipe_run(write_reduce, node, x, y);
}

// inputs: x; an optional scalar to start from. The function is add, multiply, maximum, minimum, and, or or xor, applied
// in row-major order; with `any_order`, which is for float32 along the last axis, in the vector unit's. The output may
// keep or drop the reduced axes.
OPERATOR(reduce, OP_INPUTS(1, 2), infer_reduce, run_reduce, CHOICE(function, array_binary), SET(axes), FLAG(any_order));
RECIPE(reduce, write_reduce);
KERNEL(reduce_in_any_order, reduce, is_in_any_order, run_in_any_order);

static weft_status infer_cumulative_sum(const graph_node *node, const weft_tensor *x, weft_type *y) {
  *y = x->type;
  return op_check_axis(node->cumulative_sum.axis, y->rank);
}

static weft_status run_cumulative_sum(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_dtype dtype = x->type.dtype;
  array_walk kept, along;
  int64_t length = split_walk(&x->type, 1U << node->cumulative_sum.axis, &kept, &along);
  for (int64_t lines = weft_type_elements(&x->type) / length; lines > 0; lines--, array_walk_next(&kept)) {
    array_cell before = identity(ARRAY_ADD, dtype);
    for (int64_t i = 0; i < length; i++) {
      int64_t at = kept.at[0] + (node->cumulative_sum.backwards ? length - 1 - i : i) * along.step[0][0];
      array_cell after = array_combine(ARRAY_ADD, dtype, before, array_load(dtype, x->data, at));
      array_store(dtype, y->data, at, node->cumulative_sum.exclusive ? before : after);
      before = after;
    }
  }
  return WEFT_OK;
}

// inputs: x. The running sum along the axis, which leaves out each element itself if `exclusive`.
OPERATOR(cumulative_sum, OP_INPUTS(1, 1), infer_cumulative_sum, run_cumulative_sum, INT(axis), FLAG(exclusive),
         FLAG(backwards));

static weft_status infer_row_sum(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  OP_REQUIRE(x->type.dtype == WEFT_FLOAT32 && x->type.rank == 2, "the input is not a matrix of float32");
  *y = (weft_type){WEFT_FLOAT32, 1, {x->type.shape[0]}};
  return WEFT_OK;
}

static weft_status run_row_sum(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const int64_t *shape = x->type.shape;
  for (int64_t row = 0; row < shape[0]; row++) {
    int64_t first = node->onnx_row_sum.apart ? 0 : row * shape[1];
    ((float *)y->data)[row] = onnx_row_sum((const float *)x->data + row * shape[1] - first, first, shape[1]);
  }
  return WEFT_OK;
}

// inputs: x float32 [rows, length]. The sum of each row, in the order of ONNX Runtime's vector code. That order depends
// on where a row starts, unless the runtime has each row `apart`.
OPERATOR(onnx_row_sum, OP_INPUTS(1, 1), infer_row_sum, run_row_sum, FLAG(apart));

static weft_status infer_column_sum(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  OP_REQUIRE(x->type.dtype == WEFT_FLOAT32 && x->type.rank == 3, "the input is not float32 of rank 3");
  *y = (weft_type){WEFT_FLOAT32, 2, {x->type.shape[0], x->type.shape[2]}};
  return WEFT_OK;
}

static weft_status run_column_sum(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  (void)node;
  const int64_t *shape = x->type.shape;
  for (int64_t i = 0; i < shape[0] * shape[2]; i++) {
    const float *column = (const float *)x->data + i / shape[2] * shape[1] * shape[2] + i % shape[2];
    ((float *)y->data)[i] = onnx_column_sum(column, shape[1], shape[2]);
  }
  return WEFT_OK;
}

// inputs: x float32 [outer, length, inner]. The output [outer, inner] has ONNX Runtime's sums over the middle axis.
OPERATOR(onnx_column_sum, OP_INPUTS(1, 1), infer_column_sum, run_column_sum);

static weft_status infer_argmax(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_check_axis(node->argmax.axis, x->type.rank));
  OP_REQUIRE(x->type.shape[node->argmax.axis] > 0, "the axis is empty");
  OP_REQUIRE(array_is_integer(y->dtype), "the output is not an integer");
  take_reduced_shape(&x->type, 1U << node->argmax.axis, y);
  return WEFT_OK;
}

static bool beats(const graph_node *node, weft_dtype dtype, array_cell x, array_cell best) {
  bool least = node->argmax.least, last = node->argmax.last_of_equals;
  if (array_is_float(dtype) && isnan(x.real)) return last || !isnan(best.real);
  return array_compare(last ? ARRAY_GREATER_EQUAL : ARRAY_GREATER, dtype, least ? best : x, least ? x : best);
}

static weft_status run_argmax(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_dtype dtype = x->type.dtype;
  array_walk kept, reduced;
  int64_t length = split_walk(&x->type, 1U << node->argmax.axis, &kept, &reduced);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++, array_walk_next(&kept)) {
    array_cell best = array_load(dtype, x->data, kept.at[0]), place = {0};
    for (int64_t i = 1; i < length; i++) {
      array_cell next = array_load(dtype, x->data, kept.at[0] + i * reduced.step[0][0]);
      if (beats(node, dtype, next, best)) best = next, place.whole = i;
    }
    array_store(y->type.dtype, y->data, at, place);
  }
  return WEFT_OK;
}

// A byte leaves room for its column in one word, so one reduction finds both.
static int place_of_byte(recipe *r, weft_function_code extreme, bool last, int x, int column) {
  bool adds = last == (extreme == WEFT_FUNCTION_INT_MAXIMUM);
  int key =
      recipe_binary(r, adds ? WEFT_FUNCTION_INT_ADD : WEFT_FUNCTION_INT_SUBTRACT, WITH_INT(SHIFT_LEFT, x, 16), column);
  int best = recipe_reduce(r, extreme, key);
  return WITH_INT(AND, adds ? best : OF(INT_SUBTRACT, recipe_int(r, 0), best), UINT16_MAX);
}

static int write_argmax(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  weft_dtype dtype = x->type.dtype;
  if (node->argmax.axis != x->type.rank - 1 || x->type.shape[node->argmax.axis] > UINT16_MAX) return RECIPE_NONE;
  weft_function_code extreme = cell_simple_function(node->argmax.least ? ARRAY_MINIMUM : ARRAY_MAXIMUM, dtype);
  bool last = node->argmax.last_of_equals;
  int value = cell_input(r, x, 0), column = recipe_columns(r, NULL);
  if (weft_dtype_bytes(dtype) == 1) return cell_result(r, y->dtype, place_of_byte(r, extreme, last, value, column));
  int wins = cell_compare(r, ARRAY_EQUAL, dtype, value, recipe_reduce(r, extreme, value));
  if (dtype == WEFT_FLOAT32) wins = OF(OR, wins, cell_compare(r, ARRAY_NOT_EQUAL, dtype, value, value));
  int place = recipe_select(r, wins, column, recipe_int(r, last ? 0 : INT32_MAX));
  return cell_result(r, y->dtype,
                     recipe_reduce(r, last ? WEFT_FUNCTION_INT_MAXIMUM : WEFT_FUNCTION_INT_MINIMUM, place));
}

// inputs: x. The index of the greatest element on the axis, or of the least. NaN wins. The output has any integer type,
// and may keep or drop the axis.
OPERATOR(argmax, OP_INPUTS(1, 1), infer_argmax, run_argmax, INT(axis), FLAG(least), FLAG(last_of_equals));
RECIPE(argmax, write_argmax);

static bool is_within(int64_t value, int64_t least) { return value >= least && value <= INT32_MAX; }

static weft_status infer_reduce_window(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(check_reducer(node->reduce_window.function, node, x));
  *y = x->type;
  double steps = 1;
  for (int axis = 0; axis < y->rank; axis++) {
    int64_t size = node->reduce_window.size[axis], stride = node->reduce_window.stride[axis];
    int64_t before = node->reduce_window.before[axis], after = node->reduce_window.after[axis];
    int64_t dilation = node->reduce_window.dilation[axis];
    OP_REQUIRE(is_within(size, 1) && is_within(stride, 1) && is_within(dilation, 1) && is_within(before, -INT32_MAX) &&
                   is_within(after, -INT32_MAX),
               "the window of axis %d is out of range", axis);
    int64_t room = y->shape[axis] + before + after - (size - 1) * dilation - 1;
    y->shape[axis] = room < 0 ? 0 : room / stride + 1;
    steps *= (double)y->shape[axis] * (double)size;
  }
  OP_SUPPORTS(steps <= MOST_WINDOW_STEPS, "outputs x window is past the limit of 2^34");
  return WEFT_OK;
}

// The element of x under one tap of one output's window, or -1 in the padding.
static int64_t tap_place(const graph_node *node, const weft_type *x, const array_walk *out, const array_walk *tap) {
  int64_t place = 0;
  for (int axis = 0; axis < x->rank; axis++) {
    int64_t index = out->index[axis] * node->reduce_window.stride[axis] +
                    tap->index[axis] * node->reduce_window.dilation[axis] - node->reduce_window.before[axis];
    if (index < 0 || index >= x->shape[axis]) return -1;
    place = place * x->shape[axis] + index;
  }
  return place;
}

static weft_status run_reduce_window(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_dtype dtype = x->type.dtype;
  int64_t end = weft_type_elements(&y->type), taps = 1;
  array_walk out = array_walk_over(&y->type), tap = {.rank = x->type.rank};
  for (int axis = 0; axis < tap.rank; axis++) taps *= tap.shape[axis] = node->reduce_window.size[axis];
  array_cell start = array_load(dtype, x[1].data, 0);
  for (int64_t at = 0; at < end; at++, array_walk_next(&out)) {
    array_cell total = start;
    for (int64_t i = 0; i < taps; i++, array_walk_next(&tap)) {
      int64_t place = tap_place(node, &x->type, &out, &tap);
      total = array_combine(node->reduce_window.function, dtype, total,
                            place < 0 ? start : array_load(dtype, x->data, place));
    }
    array_store(dtype, y->data, at, total);
  }
  return WEFT_OK;
}

// inputs: x; a scalar to start from, which also fills the padding. The function is as for `reduce`.
OPERATOR(reduce_window, OP_INPUTS(2, 2), infer_reduce_window, run_reduce_window, CHOICE(function, array_binary),
         AXES(size), AXES(stride), AXES(dilation), AXES(before), AXES(after));
