#include "compiler/ops/pick.h"

#include <string.h>

// The shape with `more`'s axes from `first` up to `end` after its own.
static weft_type extended(builder *b, weft_type shape, const weft_type *more, int first, int end) {
  if (shape.rank + end - first > WEFT_MAX_RANK)
    (void)BUILDER_FAIL(b, WEFT_UNSUPPORTED, "the rank is past the limit of %d", WEFT_MAX_RANK);
  while (first < end && shape.rank < WEFT_MAX_RANK) shape.shape[shape.rank++] = more->shape[first++];
  return shape;
}

int builder_gather_batched(builder *b, int x, int axis, int indices, int batch_axes) {
  if (batch_axes == 0) return builder_gather(b, x, axis, indices);
  weft_type from = builder_type(b, x), picks = builder_type(b, indices);
  if (batch_axes < 0 || batch_axes > axis || axis >= from.rank || batch_axes > picks.rank ||
      memcmp(from.shape, picks.shape, batch_axes * sizeof *from.shape) != 0)
    return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the data and the indices do not share %d axes before the one to pick on",
                        batch_axes);
  int64_t batch = op_volume(&from, 0, batch_axes), outer = op_volume(&from, batch_axes, axis), size = from.shape[axis];
  int64_t inner = op_volume(&from, axis + 1, from.rank), swapped[] = {1, 0, 2, 3};
  // The batch joins the axis, and each index moves on to its own part of that.
  x = builder_transpose(b, builder_reshape(b, x, BUILDER_SHAPE(batch, outer, size, inner)), swapped);
  x = builder_reshape(b, x, BUILDER_SHAPE(outer, batch * size, inner));
  int parts = builder_node(b, (graph_node){.op = GRAPH_IOTA}, (weft_type){WEFT_INT64, 2, {batch, 1}});
  parts = builder_binary_with(b, ARRAY_MULTIPLY, parts, (double)size);
  indices = builder_reshape(b, indices, BUILDER_SHAPE(batch, op_volume(&picks, batch_axes, picks.rank)));
  x = builder_gather(b, x, 1, builder_binary(b, ARRAY_ADD, builder_convert(b, indices, WEFT_INT64), parts));
  weft_type result = extended(b, extended(b, (weft_type){0}, &from, 0, axis), &picks, batch_axes, picks.rank);
  return builder_reshape(b, builder_transpose(b, x, swapped), extended(b, result, &from, axis + 1, from.rank));
}

int builder_gather_rows(builder *b, int x, int indices) {
  weft_type from = builder_type(b, x), picks = builder_type(b, indices);
  if (picks.rank == 0 || picks.shape[picks.rank - 1] > from.rank)
    return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the indices need a last axis of at most %d", from.rank);
  int depth = (int)picks.shape[picks.rank - 1];
  int64_t strides[WEFT_MAX_RANK] = {0};
  for (int i = 0; i < depth; i++) strides[i] = op_volume(&from, i + 1, depth);
  int terms = builder_binary(b, ARRAY_MULTIPLY, builder_convert(b, indices, WEFT_INT64),
                             builder_constant(b, (weft_type){WEFT_INT64, 1, {depth}}, strides));
  x = builder_reshape(b, x, extended(b, BUILDER_SHAPE(op_volume(&from, 0, depth)), &from, depth, from.rank));
  return builder_gather(b, x, 0, builder_reduce(b, ARRAY_ADD, terms, 1U << (picks.rank - 1), false));
}

// Each index becomes its word and a word of 0. The vector unit stores nothing wider, but the device can pad.
static int widen_indices(builder *b, int x) {
  int64_t count = builder_elements(b, x);
  int words = builder_pad(b, builder_reshape(b, x, BUILDER_SHAPE(count, 1)), builder_scalar(b, WEFT_INT32, 0),
                          (int64_t[]){0, 0, 0, 1});
  return builder_node(b, (graph_node){.op = GRAPH_REINTERPRET, GRAPH_INPUTS(words)},
                      (weft_type){WEFT_INT64, 1, {count}});
}

int builder_argmax(builder *b, graph_node node, weft_type result) {
  weft_type x = builder_type(b, node.inputs[0]);
  int axis = (int)node.argmax.axis;
  int64_t outer = op_volume(&x, 0, axis), inner = op_volume(&x, axis + 1, x.rank);
  int rows = node.inputs[0];
  if (axis < x.rank - 1)
    rows = builder_transpose(b, builder_reshape(b, rows, BUILDER_SHAPE(outer, x.shape[axis], inner)),
                             (int64_t[]){0, 2, 1});
  node.inputs = &rows, node.argmax.axis = builder_type(b, rows).rank - 1;
  int places = builder_infer(b, node, result.dtype == WEFT_INT64 ? WEFT_INT32 : result.dtype);
  return builder_reshape(b, result.dtype == WEFT_INT64 ? widen_indices(b, places) : places, result);
}

// What the tensor is a reshape of, and then what `op` made that from; or GRAPH_NONE.
static int made_from(const builder *b, int x, graph_op op) {
  while (x != GRAPH_NONE && builder_made_by(b, x, GRAPH_RESHAPE)) x = builder_producer(b, x)->inputs[0];
  return x != GRAPH_NONE && builder_made_by(b, x, op) ? builder_producer(b, x)->inputs[0] : GRAPH_NONE;
}

int builder_narrow_indices(builder *b, int x) {
  int column = made_from(b, made_from(b, x, GRAPH_REINTERPRET), GRAPH_PAD);
  return made_from(b, column, GRAPH_ARGMAX) == GRAPH_NONE ? x : builder_reshape(b, column, builder_type(b, x));
}

int builder_top_k(builder *b, int x, int64_t count, bool least) {
  return builder_infer(b, (graph_node){.op = GRAPH_TOP_K, GRAPH_INPUTS(x), .top_k = {count, least}}, WEFT_INT32);
}

int builder_gather_slices(builder *b, int x, int starts, const int64_t *axes, int count, weft_type slice) {
  if (b->status != WEFT_OK || !builder_try(b, weft_type_check(&slice))) return BUILDER_FAILED;
  if (count > WEFT_MAX_RANK) return BUILDER_FAIL(b, WEFT_BAD_INPUT, "a slice has more starts than axes");
  graph_node node = {.op = GRAPH_GATHER_SLICES, GRAPH_INPUTS(x, starts)};
  memcpy(node.gather_slices.axes, axes, count * sizeof *axes);
  memcpy(node.gather_slices.shape, slice.shape, slice.rank * sizeof *slice.shape);
  return builder_infer(b, node, slice.dtype);
}

// In float64, which orders every kind of index, and holds those in range exactly.
static int clamp_start(builder *b, int start, int64_t room) {
  int clamped = builder_clamp(b, builder_convert(b, start, WEFT_FLOAT64), 0, (double)room);
  return builder_reshape(b, builder_convert(b, clamped, WEFT_INT32), BUILDER_SHAPE(1, 1));
}

int builder_update_slice(builder *b, int x, int update, const int *starts) {
  weft_type whole = builder_type(b, x), part = builder_type(b, update);
  if (whole.rank == 0) return update;
  graph_node node = {.op = GRAPH_SCATTER_SLICES, .scatter_slices.replaces = true};
  int places[WEFT_MAX_RANK];
  for (int axis = 0; axis < whole.rank; axis++) {
    if (part.shape[axis] > whole.shape[axis])
      return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the update is larger than the operand");
    places[axis] = clamp_start(b, starts[axis], whole.shape[axis] - part.shape[axis]);
    node.scatter_slices.axes[axis] = axis, node.scatter_slices.shape[axis] = part.shape[axis];
  }
  int inputs[] = {x, builder_concat(b, places, whole.rank, 1),
                  builder_reshape(b, update, BUILDER_SHAPE(1, weft_type_elements(&part)))};
  node.inputs = inputs, node.input_count = 3;
  return builder_node(b, node, whole);
}
