// Operators that rearrange or pad a tensor.
#include <math.h>

#include "compiler/import/tflite/integers.h"

enum { RESHAPE_SHAPE = 0, SQUEEZE_AXES = 0, BLOCK_SIZE = 0 };

// Old converters put the shape in the options, new ones in a second input.
static weft_status requested_shape(const tflite_op *op, weft_type *shape) {
  const tflite_value *given = &op->inputs[1];
  if (given->index != GRAPH_NONE && given->type.rank == 1)
    return tflite_integers(op, 1, WEFT_MAX_RANK, shape->shape, &shape->rank);
  flat_vector extents = flat_list(op->options, RESHAPE_SHAPE, sizeof(int32_t));
  OP_SUPPORTS(extents.count <= WEFT_MAX_RANK, "the rank is past the limit of %d", WEFT_MAX_RANK);
  for (int i = 0; i < extents.count; i++) shape->shape[i] = flat_integer_at(extents, i);
  // They also wrote a scalar's shape as (0).
  shape->rank = extents.count == 1 && shape->shape[0] == 0 ? 0 : extents.count;
  return WEFT_OK;
}

weft_status tflite_reshape(const tflite_op *op) {
  weft_type shape = op->inputs[0].type;
  WEFT_TRY(requested_shape(op, &shape));
  for (int i = 0; i < shape.rank; i++) {
    if (shape.shape[i] != -1) continue;
    shape.shape[i] = 1;
    WEFT_TRY(weft_type_check(&shape));
    int64_t rest = weft_type_elements(&shape);
    shape.shape[i] = rest ? weft_type_elements(&op->inputs[0].type) / rest : 0;
  }
  return tflite_result(op, builder_reshape(op->b, op->inputs[0].index, shape));
}

weft_status tflite_squeeze(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  flat_vector given = flat_list(op->options, SQUEEZE_AXES, sizeof(int32_t));
  OP_REQUIRE(given.count <= WEFT_MAX_RANK, "has more than %d axes", WEFT_MAX_RANK);
  unsigned axes = 0;
  for (int i = 0; i < x->type.rank && !given.count; i++) axes |= (unsigned)(x->type.shape[i] == 1) << i;
  for (int i = 0, axis; i < given.count; i++) {
    WEFT_TRY(op_axis(flat_integer_at(given, i), x->type.rank, &axis));
    OP_REQUIRE(x->type.shape[axis] == 1, "axis %d has more than one element", axis);
    axes |= 1U << axis;
  }
  return tflite_result(op, builder_reshape(op->b, x->index, builder_without_axes(x->type, axes, false)));
}

weft_status tflite_expand_dims(const tflite_op *op) {
  int64_t place;
  WEFT_TRY(tflite_exact_integers(op, 1, 1, &place));
  return tflite_result(op, builder_insert_axis(op->b, op->inputs[0].index, place));
}

weft_status tflite_shape(const tflite_op *op) {
  const weft_type *x = &op->inputs[0].type;
  WEFT_TRY(tflite_need_index_type(op));
  int extents = builder_constant(op->b, (weft_type){WEFT_INT64, 1, {x->rank}}, x->shape);
  return tflite_result(op, builder_convert(op->b, extents, op->declared->type.dtype));
}

weft_status tflite_rank(const tflite_op *op) {
  return tflite_result(op, builder_scalar(op->b, WEFT_INT32, op->inputs->type.rank));
}

// The kernel adds the step again and again, which shows in floats.
weft_status tflite_range_of(const tflite_op *op) {
  builder *b = op->b;
  double given[3];  // start, limit and step
  for (int i = 0; i < 3; i++)
    OP_SUPPORTS(builder_is_scalar(b, op->inputs[i].index, &given[i]), "input %d must be a constant", i);
  double span = given[1] - given[0],
         count = op->inputs->type.dtype == WEFT_FLOAT32 ? (float)span / (float)given[2] : span / given[2];
  OP_REQUIRE(count >= 0 && count <= INT32_MAX, "its step does not lead to its limit");
  int64_t length = (int64_t)ceil(count);
  int parts[] = {builder_reshape(b, op->inputs[0].index, BUILDER_SHAPE(1)),
                 builder_broadcast(b, op->inputs[2].index, BUILDER_SHAPE(length))};
  graph_node sums = {.op = GRAPH_CUMULATIVE_SUM, GRAPH_INPUTS(builder_concat(b, parts, 2, 0))};
  return tflite_result(op, builder_slice_axis(b, builder_infer(b, sums, op->inputs->type.dtype), 0, 0, 1, length));
}

weft_status tflite_transpose(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  int64_t order[WEFT_MAX_RANK];
  WEFT_TRY(tflite_exact_integers(op, 1, x->type.rank, order));
  for (int i = 0; i < x->type.rank; i++) order[i] += order[i] < 0 ? x->type.rank : 0;
  return tflite_result(op, builder_transpose(op->b, x->index, order));
}

// FILL takes the shape first, and BROADCAST_TO second.
weft_status tflite_broadcast(const tflite_op *op) {
  int shape_input = op->code == TFLITE_FILL ? 0 : 1;
  const tflite_value *x = &op->inputs[1 - shape_input];
  weft_type type = x->type;
  OP_REQUIRE(op->code != TFLITE_FILL || type.rank == 0, "the value must be a scalar");
  WEFT_TRY(tflite_integers(op, shape_input, WEFT_MAX_RANK, type.shape, &type.rank));
  return tflite_result(op, builder_node(op->b, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(x->index)}, type));
}

weft_status tflite_broadcast_args(const tflite_op *op) {
  weft_type shapes[2] = {0};
  for (int i = 0; i < 2; i++) WEFT_TRY(tflite_integers(op, i, WEFT_MAX_RANK, shapes[i].shape, &shapes[i].rank));
  WEFT_TRY(op_broadcast(&shapes[0], &shapes[1], &shapes[0]));
  int extents = builder_constant(op->b, (weft_type){WEFT_INT64, 1, {shapes[0].rank}}, shapes[0].shape);
  return tflite_result(op, builder_convert(op->b, extents, op->inputs[0].type.dtype));
}

// The stored value that stands for 0 in the output.
static int zero_fill(const tflite_op *op) {
  weft_dtype dtype = op->inputs[0].type.dtype;
  int32_t zero = op_is_8bit(dtype) || dtype == WEFT_INT16 ? graph_zero(&op->declared->quant, 0) : 0;
  if (array_convert(WEFT_INT32, dtype, (array_cell){zero}).whole == zero) return builder_scalar(op->b, dtype, zero);
  return BUILDER_FAIL(op->b, WEFT_BAD_INPUT, "zero point %d is outside %s", zero, weft_dtype_name(dtype));
}

weft_status tflite_zeros_like(const tflite_op *op) {
  graph_node node = {.op = GRAPH_BROADCAST, GRAPH_INPUTS(zero_fill(op))};
  return tflite_result(op, builder_node(op->b, node, op->inputs[0].type));
}

// int16 is padded in int32, which the core can move.
static int pad_with_zeros(const tflite_op *op, const int64_t *cells) {
  builder *b = op->b;
  weft_dtype dtype = op->inputs->type.dtype, moved = dtype == WEFT_INT16 ? WEFT_INT32 : dtype;
  int y = builder_pad(b, builder_convert(b, op->inputs->index, moved), builder_convert(b, zero_fill(op), moved), cells);
  return moved == dtype ? y : tflite_store_int16(b, y, INT16_MIN, INT16_MAX);
}

weft_status tflite_pad(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0], *fill = &op->inputs[2];
  int64_t cells[2 * WEFT_MAX_RANK];
  WEFT_TRY(tflite_integer_pairs(op, 1, x->type.rank, cells));
  if (fill->index == GRAPH_NONE) return tflite_result(op, pad_with_zeros(op, cells));
  OP_SUPPORTS(fill->data, "the pad value must be a constant");
  WEFT_TRY(tflite_need_same_quant(fill, op->declared));
  return tflite_result(op, builder_pad(op->b, x->index, fill->index, cells));
}

// `edges` are the cells before and after each axis of the image.
static int crop(builder *b, int image, const int64_t edges[8]) {
  weft_type type = builder_type(b, image);
  for (int i = 0; i < 8; i++) type.shape[i / 2] -= edges[i];
  return builder_slice(b, image, (int64_t[]){0, edges[2], edges[4], 0}, NULL, type);
}

// The converter wraps some dilated convolutions, 1-D ones above all, in SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND. Both
// take one or two spatial axes; a missing second one gets block 1 and no edges.
weft_status tflite_batch_blocks(const tflite_op *op) {
  builder *b = op->b;
  int y = op->inputs[0].index, spatial = op->inputs[0].type.rank - 2;
  int64_t block[2] = {1, 1}, edges[8] = {0};
  OP_SUPPORTS(spatial == 1 || spatial == 2, "needs an input of rank 3 or 4");
  WEFT_TRY(tflite_exact_integers(op, 1, spatial, block));
  WEFT_TRY(tflite_integer_pairs(op, 2, spatial, &edges[2]));
  OP_REQUIRE(block[0] > 0 && block[1] > 0, "the block size must be positive");
  if (spatial == 1) y = builder_insert_axis(b, y, 2);
  y = op->code == TFLITE_SPACE_TO_BATCH_ND ? builder_space_to_batch(b, builder_pad(b, y, zero_fill(op), edges), block)
                                           : crop(b, builder_batch_to_space(b, y, block), edges);
  return tflite_result(
      op, builder_reshape(b, y, builder_without_axes(builder_type(b, y), spatial == 1 ? 1 << 2 : 0, false)));
}

weft_status tflite_depth_blocks(const tflite_op *op) {
  int64_t size = tflite_int_option(op, BLOCK_SIZE, 0), block[2] = {size, size};
  OP_REQUIRE(op->inputs[0].type.rank == 4 && size > 0, "needs an input of rank 4 and a positive block size");
  bool unfolds = op->code == TFLITE_DEPTH_TO_SPACE;
  return tflite_result(op,
                       (unfolds ? builder_depth_to_space : builder_space_to_depth)(op->b, op->inputs[0].index, block));
}
