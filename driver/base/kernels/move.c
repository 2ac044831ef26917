// Operators that move elements of any type by strides, without looking at them.
#include <string.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/shapes.h"
#include "driver/base/kernels/walk.h"

enum { FROM, TO };

#define COPY_ROW(type)                 \
  for (int64_t i = 0; i < length; i++) \
  ((type *)to)[walk.at[TO] + i * to_step] = ((const type *)from)[walk.at[FROM] + i * from_step]

// Copies each element of the walk from one view to the other, a row at a time.
static void copy_walk(array_walk walk, weft_dtype dtype, const void *from, void *to) {
  int64_t length = 1, from_step = 0, to_step = 0, rows = 1;
  for (int axis = 0; axis < walk.rank; axis++)
    if (walk.shape[axis] == 0) return;
  if (walk.rank > 0) {
    walk.rank--;
    length = walk.shape[walk.rank], from_step = walk.step[FROM][walk.rank], to_step = walk.step[TO][walk.rank];
  }
  for (int axis = 0; axis < walk.rank; axis++) rows *= walk.shape[axis];
  for (size_t bytes = weft_dtype_bytes(dtype); rows > 0; rows--, array_walk_next(&walk)) {
    switch (bytes) {
      case 1: COPY_ROW(uint8_t); break;
      case 2: COPY_ROW(uint16_t); break;
      case 4: COPY_ROW(uint32_t); break;
      default: COPY_ROW(uint64_t);
    }
  }
}

static array_walk walk_to_fill(const weft_type *output) {
  array_walk walk = array_walk_over(output);
  array_strides(output, walk.step[TO]);
  return walk;
}

static bool is_small(int64_t value) { return value >= -INT32_MAX && value <= INT32_MAX; }

static weft_status check_axes(const int64_t *axes, int count, int rank) {
  unsigned seen = 0;
  for (int i = 0; i < count; i++) {
    WEFT_TRY(op_check_axis(axes[i], rank));
    OP_REQUIRE(!(seen >> axes[i] & 1), "axis %lld is named twice", (long long)axes[i]);
    seen |= 1U << axes[i];
  }
  return WEFT_OK;
}

static weft_status infer_transpose(const graph_node *node, const weft_tensor *x, weft_type *y) {
  *y = x->type;
  WEFT_TRY(check_axes(node->transpose.order, y->rank, y->rank));
  for (int axis = 0; axis < y->rank; axis++) y->shape[axis] = x->type.shape[node->transpose.order[axis]];
  return WEFT_OK;
}

static weft_status run_transpose(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  array_walk walk = walk_to_fill(&y->type);
  int64_t strides[WEFT_MAX_RANK];
  array_strides(&x->type, strides);
  for (int axis = 0; axis < walk.rank; axis++) walk.step[FROM][axis] = strides[node->transpose.order[axis]];
  copy_walk(walk, y->type.dtype, x->data, y->data);
  return WEFT_OK;
}

// inputs: x. order[i] is the axis of x that becomes axis i.
OPERATOR(transpose, OP_INPUTS(1, 1), infer_transpose, run_transpose, AXES(order));

static weft_status infer_slice(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(x->type.dtype == y->dtype && x->type.rank == y->rank, "the output's dtype or rank is not the input's");
  if (weft_type_elements(y) == 0) return WEFT_OK;
  for (int axis = 0; axis < y->rank; axis++) {
    int64_t first = node->slice.first[axis], step = y->shape[axis] > 1 ? node->slice.step[axis] : 0;
    OP_REQUIRE(first >= 0 && first < x->type.shape[axis] && is_small(step), "axis %d starts outside the input", axis);
    int64_t last = first + (y->shape[axis] - 1) * step;
    OP_REQUIRE(last >= 0 && last < x->type.shape[axis], "axis %d ends outside the input", axis);
  }
  return WEFT_OK;
}

static weft_status run_slice(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  array_walk walk = walk_to_fill(&y->type);
  array_strides(&x->type, walk.step[FROM]);
  for (int axis = 0; axis < walk.rank; axis++) {
    walk.at[FROM] += walk.step[FROM][axis] * node->slice.first[axis];
    walk.step[FROM][axis] *= walk.shape[axis] > 1 ? node->slice.step[axis] : 0;
  }
  copy_walk(walk, y->type.dtype, x->data, y->data);
  return WEFT_OK;
}

// inputs: x. The output's shape gives the counts. A negative step walks backwards, so this also reverses.
OPERATOR(slice, OP_INPUTS(1, 1), infer_slice, run_slice, AXES(first), AXES(step));

static int64_t broadcast_axis(const graph_node *node, const weft_type *x, const weft_type *y, int axis) {
  return node->broadcast.placed ? node->broadcast.places[axis] : y->rank - x->rank + axis;
}

static weft_status infer_broadcast(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type *from = &x->type;
  OP_REQUIRE(from->dtype == y->dtype && from->rank <= y->rank, "the output has another dtype, or fewer axes");
  if (node->broadcast.placed) WEFT_TRY(check_axes(node->broadcast.places, from->rank, y->rank));
  for (int axis = 0; axis < from->rank; axis++) {
    int64_t extent = y->shape[broadcast_axis(node, from, y, axis)];
    OP_REQUIRE(from->shape[axis] == 1 || from->shape[axis] == extent, "axis %d cannot go from %lld to %lld elements",
               axis, (long long)from->shape[axis], (long long)extent);
  }
  return WEFT_OK;
}

static weft_status run_broadcast(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  array_walk walk = walk_to_fill(&y->type);
  int64_t strides[WEFT_MAX_RANK];
  array_strides(&x->type, strides);
  for (int axis = 0; axis < x->type.rank; axis++)
    if (x->type.shape[axis] != 1) walk.step[FROM][broadcast_axis(node, &x->type, &y->type, axis)] = strides[axis];
  copy_walk(walk, y->type.dtype, x->data, y->data);
  return WEFT_OK;
}

// inputs: x. As in NumPy, to the output's shape; or if `placed`, axis i of x becomes axis places[i].
OPERATOR(broadcast, OP_INPUTS(1, 1), infer_broadcast, run_broadcast, FLAG(placed), AXES(places));

// The cells of fill on each axis.
typedef struct {
  const int64_t *before, *after, *between;
} padding;

static padding padding_of(const graph_node *node) {
  static const int64_t none[WEFT_MAX_RANK];
  if (node->op == GRAPH_PAD) return (padding){node->pad.before, node->pad.after, none};
  return (padding){node->spread.before, node->spread.after, node->spread.between};
}

static weft_status infer_spread(const graph_node *node, const weft_tensor *x, weft_type *y) {
  *y = x->type;
  OP_REQUIRE(x[1].type.dtype == y->dtype && weft_type_elements(&x[1].type) == 1,
             "the fill is not a scalar of the input's dtype");
  padding p = padding_of(node);
  for (int axis = 0; axis < y->rank; axis++) {
    OP_REQUIRE(is_small(p.before[axis]) && is_small(p.after[axis]) && is_small(p.between[axis]) && p.between[axis] >= 0,
               "the padding of axis %d is out of range", axis);
    y->shape[axis] += p.before[axis] + p.after[axis] + (y->shape[axis] ? (y->shape[axis] - 1) * p.between[axis] : 0);
  }
  return WEFT_OK;
}

static weft_status run_spread(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const int64_t *from = x->type.shape, *to = y->type.shape;
  padding p = padding_of(node);
  array_walk walk = walk_to_fill(&y->type);
  copy_walk(walk, y->type.dtype, x[1].data, y->data);
  array_strides(&x->type, walk.step[FROM]);
  for (int axis = 0; axis < walk.rank; axis++) {
    int64_t before = p.before[axis], pitch = p.between[axis] + 1;
    int64_t cut = before < 0 ? (pitch - 1 - before) / pitch : 0, first = before + cut * pitch;
    if (cut >= from[axis] || first >= to[axis]) return WEFT_OK;
    int64_t room = (to[axis] - 1 - first) / pitch + 1;
    walk.shape[axis] = room < from[axis] - cut ? room : from[axis] - cut;
    walk.at[FROM] += cut * walk.step[FROM][axis];
    walk.at[TO] += first * walk.step[TO][axis];
    walk.step[TO][axis] *= pitch;
  }
  copy_walk(walk, y->type.dtype, x->data, y->data);
  return WEFT_OK;
}

// inputs: x; a scalar of the same dtype, which fills the cells before, after and between each axis's elements.
// Negative cells before or after cut x.
OPERATOR(spread, OP_INPUTS(2, 2), infer_spread, run_spread, AXES(before), AXES(after), AXES(between));

static weft_status infer_pad(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(x[1].data, "the pad value must be one constant %s", weft_dtype_name(x->type.dtype));
  for (int axis = 0; axis < x->type.rank; axis++)
    OP_REQUIRE(node->pad.before[axis] >= 0 && node->pad.after[axis] >= 0, "the padding of axis %d is negative", axis);
  return infer_spread(node, x, y);
}

// The spread that fuses into windows: its fill is a constant, and it neither cuts nor parts x.
OPERATOR(pad, OP_INPUTS(2, 2), infer_pad, run_spread, AXES(before), AXES(after));

static weft_type slice_type(const int64_t *shape, const weft_tensor *x) {
  weft_type slice = x->type;
  memcpy(slice.shape, shape, sizeof slice.shape);
  return slice;
}

// x[1] has the starts.
static weft_status check_slices(const int64_t *axes, const weft_type *slice, const weft_tensor *x) {
  const weft_type *starts = &x[1].type;
  OP_REQUIRE(starts->rank == 2 && array_is_integer(starts->dtype), "the starts are not a matrix of integers");
  OP_REQUIRE(starts->shape[1] <= slice->rank, "a slice has more starts than axes");
  for (int axis = 0; axis < slice->rank; axis++)
    OP_REQUIRE(slice->shape[axis] >= 0 && slice->shape[axis] <= x->type.shape[axis], "the slice does not fit axis %d",
               axis);
  return check_axes(axes, (int)starts->shape[1], slice->rank);
}

static weft_status infer_gather_slices(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type *starts = &x[1].type, slice = slice_type(node->gather_slices.shape, x);
  WEFT_TRY(check_slices(node->gather_slices.axes, &slice, x));
  *y = (weft_type){slice.dtype, 2, {starts->shape[0], weft_type_elements(&slice)}};
  return WEFT_OK;
}

static weft_status run_gather_slices(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const weft_type *starts = &x[1].type, slice = slice_type(node->gather_slices.shape, x);
  array_walk walk = walk_to_fill(&slice);
  array_strides(&x->type, walk.step[FROM]);
  for (int64_t row = 0; row < starts->shape[0]; row++) {
    walk.at[FROM] = 0, walk.at[TO] = row * y->type.shape[1];
    for (int64_t i = 0; i < starts->shape[1]; i++) {
      int64_t axis = node->gather_slices.axes[i], last = x->type.shape[axis] - slice.shape[axis];
      int64_t start = array_load(starts->dtype, x[1].data, row * starts->shape[1] + i).whole;
      if (start < 0) start = starts->dtype == WEFT_UINT64 ? last : 0;
      walk.at[FROM] += (start < last ? start : last) * walk.step[FROM][axis];
    }
    copy_walk(walk, slice.dtype, x->data, y->data);
  }
  return WEFT_OK;
}

// inputs: x; integer starts [count, k] on the first k `axes`; other axes start at 0. The output is [count, elements of
// a slice of that shape]. Starts are clamped to keep the slice inside x.
OPERATOR(gather_slices, OP_INPUTS(2, 2), infer_gather_slices, run_gather_slices, AXES(axes), AXES(shape));

static weft_status infer_scatter_slices(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type slice = slice_type(node->scatter_slices.shape, x);
  WEFT_TRY(check_slices(node->scatter_slices.axes, &slice, x));
  OP_REQUIRE(
      weft_type_equal(&x[2].type, &(weft_type){slice.dtype, 2, {x[1].type.shape[0], weft_type_elements(&slice)}}),
      "the updates are not one slice for each row of the starts");
  OP_REQUIRE(node->scatter_slices.replaces || array_binary_takes(node->scatter_slices.function, slice.dtype),
             "the function does not take %s", weft_dtype_name(slice.dtype));
  *y = x->type;
  return WEFT_OK;
}

// Moves the walk to where this row's slice goes. Returns false if that is not wholly inside.
static bool place_slice(const graph_node *node, const weft_tensor *x, int64_t row, array_walk *walk) {
  walk->at[TO] = 0, walk->at[FROM] = row * x[2].type.shape[1];
  for (int64_t i = 0, count = x[1].type.shape[1]; i < count; i++) {
    int64_t axis = node->scatter_slices.axes[i], start = array_load(x[1].type.dtype, x[1].data, row * count + i).whole;
    if (start < 0 || start > x->type.shape[axis] - walk->shape[axis]) return false;
    walk->at[TO] += start * walk->step[TO][axis];
  }
  return true;
}

static void combine_walk(array_walk walk, array_binary function, const weft_tensor *from, const weft_tensor *to) {
  weft_dtype dtype = to->type.dtype;
  for (int64_t left = from->type.shape[1]; left > 0; left--, array_walk_next(&walk)) {
    array_cell old = array_load(dtype, to->data, walk.at[TO]), update = array_load(dtype, from->data, walk.at[FROM]);
    array_store(dtype, to->data, walk.at[TO], array_combine(function, dtype, old, update));
  }
}

static weft_status run_scatter_slices(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const weft_type slice = slice_type(node->scatter_slices.shape, x);
  array_walk walk = array_walk_over(&slice);
  array_strides(&slice, walk.step[FROM]);
  array_strides(&y->type, walk.step[TO]);
  memcpy(y->data, x->data, weft_type_bytes(&y->type));
  for (int64_t row = 0; row < x[1].type.shape[0]; row++) {
    if (!place_slice(node, x, row, &walk)) continue;
    if (node->scatter_slices.replaces) {
      copy_walk(walk, slice.dtype, x[2].data, y->data);
    } else {
      combine_walk(walk, node->scatter_slices.function, &x[2], y);
    }
  }
  return WEFT_OK;
}

// inputs: x; starts as for `gather_slices`; updates, of the shape that it would give. The output is x after each slice
// in turn has replaced its part, or has been combined with it by the function. One that is not wholly inside is
// skipped.
OPERATOR(scatter_slices, OP_INPUTS(3, 3), infer_scatter_slices, run_scatter_slices, AXES(axes), AXES(shape),
         FLAG(replaces), CHOICE(function, array_binary));
