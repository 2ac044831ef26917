// The array operators that move elements without looking at them.
#include <string.h>

#include "compiler/graph/array_cell.h"
#include "compiler/graph/array_walk.h"
#include "compiler/graph/operator.h"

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
    OP_REQUIRE(axes[i] >= 0 && axes[i] < rank, "axis %lld is outside a tensor of rank %d", (long long)axes[i], rank);
    OP_REQUIRE(!(seen >> axes[i] & 1), "axis %lld is named twice", (long long)axes[i]);
    seen |= 1U << axes[i];
  }
  return WEFT_OK;
}

weft_status op_check_transpose(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(node->int_count == x->rank, "the permutation has %d axes, the input %d", node->int_count, x->rank);
  WEFT_TRY(check_axes(node->ints, x->rank, x->rank));
  weft_type expected = *x;
  for (int axis = 0; axis < x->rank; axis++) expected.shape[axis] = x->shape[node->ints[axis]];
  return op_check_output(g, node, &expected);
}

weft_status op_run_transpose(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  array_walk walk = walk_to_fill(op_output(g, node));
  int64_t strides[WEFT_MAX_RANK];
  array_strides(op_input(g, node, 0), strides);
  for (int axis = 0; axis < walk.rank; axis++) walk.step[FROM][axis] = strides[node->ints[axis]];
  copy_walk(walk, op_output(g, node)->dtype, inputs[0], output);
  return WEFT_OK;
}

weft_status op_check_slice(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  OP_REQUIRE(x->dtype == y->dtype && x->rank == y->rank, "the output's dtype or rank is not the input's");
  OP_REQUIRE(node->int_count == 2 * x->rank, "it needs a start and a step for each of %d axes", x->rank);
  if (weft_type_elements(y) == 0) return WEFT_OK;
  for (int axis = 0; axis < x->rank; axis++) {
    int64_t first = node->ints[axis], step = y->shape[axis] > 1 ? node->ints[x->rank + axis] : 0;
    OP_REQUIRE(first >= 0 && first < x->shape[axis] && is_small(step), "axis %d starts outside the input", axis);
    int64_t last = first + (y->shape[axis] - 1) * step;
    OP_REQUIRE(last >= 0 && last < x->shape[axis], "axis %d ends outside the input", axis);
  }
  return WEFT_OK;
}

weft_status op_run_slice(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  array_walk walk = walk_to_fill(op_output(g, node));
  array_strides(op_input(g, node, 0), walk.step[FROM]);
  for (int axis = 0; axis < walk.rank; axis++) {
    walk.at[FROM] += walk.step[FROM][axis] * node->ints[axis];
    walk.step[FROM][axis] *= walk.shape[axis] > 1 ? node->ints[walk.rank + axis] : 0;
  }
  copy_walk(walk, op_output(g, node)->dtype, inputs[0], output);
  return WEFT_OK;
}

static int64_t broadcast_axis(const graph *g, const graph_node *node, int axis) {
  return node->int_count ? node->ints[axis] : op_output(g, node)->rank - op_input(g, node, 0)->rank + axis;
}

weft_status op_check_broadcast(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  OP_REQUIRE(x->dtype == y->dtype && x->rank <= y->rank, "the output has another dtype, or fewer axes");
  OP_REQUIRE(node->int_count == 0 || node->int_count == x->rank, "it needs a place for each of %d axes", x->rank);
  WEFT_TRY(check_axes(node->ints, node->int_count, y->rank));
  for (int axis = 0; axis < x->rank; axis++) {
    int64_t extent = y->shape[broadcast_axis(g, node, axis)];
    OP_REQUIRE(x->shape[axis] == 1 || x->shape[axis] == extent, "axis %d cannot go from %lld to %lld elements", axis,
               (long long)x->shape[axis], (long long)extent);
  }
  return WEFT_OK;
}

weft_status op_run_broadcast(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  array_walk walk = walk_to_fill(op_output(g, node));
  int64_t strides[WEFT_MAX_RANK];
  array_strides(x, strides);
  for (int axis = 0; axis < x->rank; axis++)
    if (x->shape[axis] != 1) walk.step[FROM][broadcast_axis(g, node, axis)] = strides[axis];
  copy_walk(walk, x->dtype, inputs[0], output);
  return WEFT_OK;
}

weft_status op_check_spread(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  const weft_type *x = op_input(g, node, 0), *fill = op_input(g, node, 1);
  OP_REQUIRE(fill->dtype == x->dtype && weft_type_elements(fill) == 1, "the fill is not a scalar of the input's dtype");
  OP_REQUIRE(node->int_count == 3 * x->rank, "it needs three counts for each of %d axes", x->rank);
  weft_type expected = *x;
  for (int axis = 0; axis < x->rank; axis++) {
    int64_t before = node->ints[axis], after = node->ints[x->rank + axis], between = node->ints[2 * x->rank + axis];
    OP_REQUIRE(is_small(before) && is_small(after) && is_small(between) && between >= 0 && is_small(x->shape[axis]),
               "the padding of axis %d is out of range", axis);
    expected.shape[axis] += before + after + (x->shape[axis] ? (x->shape[axis] - 1) * between : 0);
  }
  return op_check_output(g, node, &expected);
}

weft_status op_run_spread(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  array_walk walk = walk_to_fill(y);
  copy_walk(walk, x->dtype, inputs[1], output);
  array_strides(x, walk.step[FROM]);
  for (int axis = 0; axis < x->rank; axis++) {
    int64_t before = node->ints[axis], pitch = node->ints[2 * x->rank + axis] + 1;
    int64_t cut = before < 0 ? (pitch - 1 - before) / pitch : 0, first = before + cut * pitch;
    if (cut >= x->shape[axis] || first >= y->shape[axis]) return WEFT_OK;
    int64_t room = (y->shape[axis] - 1 - first) / pitch + 1;
    walk.shape[axis] = room < x->shape[axis] - cut ? room : x->shape[axis] - cut;
    walk.at[FROM] += cut * walk.step[FROM][axis];
    walk.at[TO] += first * walk.step[TO][axis];
    walk.step[TO][axis] *= pitch;
  }
  copy_walk(walk, x->dtype, inputs[0], output);
  return WEFT_OK;
}

weft_status op_check_gather(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  const weft_type *x = op_input(g, node, 0), *indices = op_input(g, node, 1);
  OP_REQUIRE(node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < x->rank, "expected one axis of the input");
  OP_REQUIRE(op_is_8bit(indices->dtype) || indices->dtype == WEFT_INT32 || indices->dtype == WEFT_INT64,
             "indices cannot be %s", weft_dtype_name(indices->dtype));
  OP_REQUIRE(x->rank - 1 + indices->rank <= WEFT_MAX_RANK, "the output has more than %d axes", WEFT_MAX_RANK);
  weft_type expected = *x;
  expected.rank = (int)node->ints[0];
  for (int i = 0; i < indices->rank; i++) expected.shape[expected.rank++] = indices->shape[i];
  for (int i = (int)node->ints[0] + 1; i < x->rank; i++) expected.shape[expected.rank++] = x->shape[i];
  return op_check_output(g, node, &expected);
}

weft_status op_run_gather(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *indices = op_input(g, node, 1);
  int axis = (int)node->ints[0];
  int64_t blocks = op_volume(x, 0, axis), size = x->shape[axis], count = weft_type_elements(indices);
  size_t run = op_volume(x, axis + 1, x->rank) * weft_dtype_bytes(x->dtype);
  char *to = output;
  for (int64_t block = 0; block < blocks; block++) {
    for (int64_t i = 0; i < count; i++, to += run) {
      int64_t index = array_load(indices->dtype, inputs[1], i).whole;
      OP_REQUIRE(index >= -size && index < size, "index %lld is outside an axis of %lld", (long long)index,
                 (long long)size);
      memcpy(to, (const char *)inputs[0] + (block * size + (index < 0 ? index + size : index)) * run, run);
    }
  }
  return WEFT_OK;
}

static weft_type slice_type(const graph *g, const graph_node *node) {
  weft_type slice = *op_input(g, node, 0);
  for (int axis = 0; axis < slice.rank; axis++) slice.shape[axis] = node->ints[node->int_count - slice.rank + axis];
  return slice;
}

weft_status op_check_gather_slices(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  const weft_type *x = op_input(g, node, 0), *starts = op_input(g, node, 1);
  OP_REQUIRE(starts->rank == 2 && array_is_integer(starts->dtype), "the starts are not a matrix of integers");
  OP_REQUIRE(node->int_count - x->rank == starts->shape[1], "it needs an axis for each start, and the slice's shape");
  WEFT_TRY(check_axes(node->ints, node->int_count - x->rank, x->rank));
  weft_type slice = slice_type(g, node);
  for (int axis = 0; axis < x->rank; axis++)
    OP_REQUIRE(slice.shape[axis] >= 0 && slice.shape[axis] <= x->shape[axis], "the slice does not fit axis %d", axis);
  return op_check_output(g, node, &(weft_type){x->dtype, 2, {starts->shape[0], weft_type_elements(&slice)}});
}

weft_status op_run_gather_slices(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *starts = op_input(g, node, 1), slice = slice_type(g, node);
  array_walk walk = walk_to_fill(&slice);
  array_strides(x, walk.step[FROM]);
  int64_t elements = weft_type_elements(&slice);
  for (int64_t row = 0; row < starts->shape[0]; row++) {
    walk.at[FROM] = 0, walk.at[TO] = row * elements;
    for (int64_t i = 0; i < starts->shape[1]; i++) {
      int64_t axis = node->ints[i], last = x->shape[axis] - slice.shape[axis];
      int64_t start = array_load(starts->dtype, inputs[1], row * starts->shape[1] + i).whole;
      if (start < 0) start = starts->dtype == WEFT_UINT64 ? last : 0;
      walk.at[FROM] += (start < last ? start : last) * walk.step[FROM][axis];
    }
    copy_walk(walk, x->dtype, inputs[0], output);
  }
  return WEFT_OK;
}

weft_status op_check_reinterpret(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  OP_REQUIRE(x->dtype != WEFT_BOOL && y->dtype != WEFT_BOOL, "the bytes of bool cannot be reinterpreted");
  OP_REQUIRE(weft_type_bytes(x) == weft_type_bytes(y), "the input has %zu bytes and the output %zu", weft_type_bytes(x),
             weft_type_bytes(y));
  return WEFT_OK;
}

weft_status op_run_reinterpret(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  return op_run_reshape(g, node, inputs, output);
}
