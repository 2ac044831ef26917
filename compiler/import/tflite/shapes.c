// Operators that rearrange or pad a tensor.
#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/cell.h"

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

weft_status tflite_reshape_to(const tflite_op *op) {
  weft_type shape = op->inputs[0].type;
  WEFT_TRY(requested_shape(op, &shape));
  for (int i = 0; i < shape.rank; i++) {
    if (shape.shape[i] != -1) continue;
    shape.shape[i] = 1;
    WEFT_TRY(weft_type_check(&shape));
    int64_t rest = weft_type_elements(&shape);
    shape.shape[i] = rest ? weft_type_elements(&op->inputs[0].type) / rest : 0;
  }
  return tflite_finish(op, op->inputs[0], shape);
}

weft_status tflite_squeeze(const tflite_op *op) {
  const weft_type *x = &op->inputs[0].type;
  flat_vector given = flat_list(op->options, SQUEEZE_AXES, sizeof(int32_t));
  OP_REQUIRE(given.count <= WEFT_MAX_RANK, "has more than %d axes", WEFT_MAX_RANK);
  unsigned axes = given.count ? 0 : ~0U;
  for (int i = 0, axis; i < given.count; i++) {
    WEFT_TRY(op_axis(flat_integer_at(given, i), x->rank, &axis));
    OP_REQUIRE(x->shape[axis] == 1, "axis %d has more than one element", axis);
    axes |= 1U << axis;
  }
  weft_type shape = {0};
  for (int i = 0; i < x->rank; i++) {
    if (x->shape[i] != 1 || !(axes >> i & 1)) shape.shape[shape.rank++] = x->shape[i];
  }
  return tflite_finish(op, op->inputs[0], shape);
}

weft_status tflite_insert_axis(int64_t given, weft_type *type, int *axis) {
  OP_SUPPORTS(type->rank < WEFT_MAX_RANK, "the rank is past the limit of %d", WEFT_MAX_RANK);
  WEFT_TRY(op_axis(given, type->rank + 1, axis));
  for (int i = type->rank++; i > *axis; i--) type->shape[i] = type->shape[i - 1];
  type->shape[*axis] = 1;
  return WEFT_OK;
}

weft_status tflite_expand_dims(const tflite_op *op) {
  weft_type shape = op->inputs[0].type;
  int64_t given;
  int axis;
  WEFT_TRY(tflite_exact_integers(op, 1, 1, &given));
  WEFT_TRY(tflite_insert_axis(given, &shape, &axis));
  return tflite_finish(op, op->inputs[0], shape);
}

weft_status tflite_shape(const tflite_op *op) {
  const weft_type *x = &op->inputs[0].type;
  WEFT_TRY(tflite_need_index_type(op));
  if (op->declared->type.dtype == WEFT_INT64)
    return tflite_constant(op, (weft_type){WEFT_INT64, 1, {x->rank}}, x->shape, op->outputs);
  int32_t extents[WEFT_MAX_RANK] = {0};
  for (int i = 0; i < x->rank; i++) extents[i] = (int32_t)x->shape[i];
  return tflite_constant(op, (weft_type){WEFT_INT32, 1, {x->rank}}, extents, op->outputs);
}

weft_status tflite_permute(const tflite_op *op) {
  tflite_value x = op->inputs[0];
  int64_t axes[WEFT_MAX_RANK];
  WEFT_TRY(tflite_exact_integers(op, 1, x.type.rank, axes));
  for (int i = 0, axis; i < x.type.rank; i++) {
    WEFT_TRY(op_axis(axes[i], x.type.rank, &axis));
    axes[i] = axis;
  }
  WEFT_TRY(tflite_transpose(op, &x, axes));
  return tflite_finish(op, x, x.type);
}

// FILL takes the shape first, and BROADCAST_TO second.
weft_status tflite_broadcast(const tflite_op *op) {
  int shape_input = op->code == TFLITE_FILL ? 0 : 1;
  const tflite_value *x = &op->inputs[1 - shape_input];
  weft_type type = x->type;
  OP_REQUIRE(op->code != TFLITE_FILL || type.rank == 0, "the value must be a scalar");
  WEFT_TRY(tflite_integers(op, shape_input, WEFT_MAX_RANK, type.shape, &type.rank));
  return tflite_emit(op, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(x->index)}, type, op->outputs);
}

static weft_status emit_pad(const tflite_op *op, tflite_value *x, const int64_t *cells, const tflite_value *fill) {
  weft_type type = x->type;
  for (int i = 0; i < 2 * type.rank; i++) type.shape[i / 2] += cells[i];
  graph_node node = {.op = GRAPH_PAD, GRAPH_INPUTS(x->index, fill->index)};
  for (int i = 0; i < type.rank; i++) node.pad.before[i] = cells[2 * i], node.pad.after[i] = cells[2 * i + 1];
  return tflite_emit(op, node, type, x);
}

weft_status tflite_pad_with(const tflite_op *op, tflite_value *x, const int64_t *cells, int32_t fill) {
  weft_dtype dtype = x->type.dtype;
  uint64_t bytes = 0;
  if (op_is_8bit(dtype) || dtype == WEFT_INT16) {
    array_store(dtype, &bytes, 0, (array_cell){fill});
    OP_REQUIRE(array_load(dtype, &bytes, 0).whole == fill, "zero point %d is outside %s", fill, weft_dtype_name(dtype));
  }
  tflite_value value;
  WEFT_TRY(tflite_constant(op, (weft_type){.dtype = dtype}, &bytes, &value));
  return emit_pad(op, x, cells, &value);
}

weft_status tflite_pad(const tflite_op *op) {
  tflite_value x = op->outputs[0] = op->inputs[0], fill = op->inputs[2];
  int64_t cells[2 * WEFT_MAX_RANK];
  WEFT_TRY(tflite_integer_pairs(op, 1, x.type.rank, cells));
  if (fill.index == GRAPH_NONE) return tflite_pad_with(op, op->outputs, cells, graph_zero(&op->declared->quant, 0));
  OP_SUPPORTS(fill.data, "the pad value must be a constant");
  WEFT_TRY(tflite_need_same_quant(&fill, op->declared));
  WEFT_TRY(tflite_reshape(op, &fill, (weft_type){0}));
  return emit_pad(op, op->outputs, cells, &fill);
}

// The converter wraps some dilated convolutions, 1-D ones above all, in the next two operators. Both take one or two
// spatial axes; a missing second one gets block 1 and no edges.
static weft_status read_blocks(const tflite_op *op, int64_t block[2], int64_t edges[4], tflite_value *image) {
  *image = op->inputs[0];
  weft_type shape = image->type;
  OP_SUPPORTS(shape.rank == 3 || shape.rank == 4, "needs an input of rank 3 or 4");
  block[1] = 1;
  edges[2] = edges[3] = 0;
  WEFT_TRY(tflite_exact_integers(op, 1, shape.rank - 2, block));
  WEFT_TRY(tflite_integer_pairs(op, 2, shape.rank - 2, edges));
  OP_REQUIRE(block[0] > 0 && block[1] > 0 && block[0] * block[1] <= INT32_MAX, "the block size is out of range");
  int axis;
  if (shape.rank == 3) WEFT_TRY(tflite_insert_axis(2, &shape, &axis));
  return tflite_reshape(op, image, shape);
}

static weft_status finish_image(const tflite_op *op, tflite_value x, const int64_t image[4]) {
  if (op->inputs[0].type.rank == 3)
    return tflite_finish(op, x, (weft_type){.rank = 3, .shape = {image[0], image[1], image[3]}});
  return tflite_finish(op, x, (weft_type){.rank = 4, .shape = {image[0], image[1], image[2], image[3]}});
}

weft_status tflite_space_to_batch(const tflite_op *op) {
  int64_t block[2], cells[8] = {0};
  tflite_value x;
  WEFT_TRY(read_blocks(op, block, &cells[2], &x));
  WEFT_TRY(tflite_pad_with(op, &x, cells, graph_zero(&op->declared->quant, 0)));
  int64_t n = x.type.shape[0], h = x.type.shape[1] / block[0], w = x.type.shape[2] / block[1], c = x.type.shape[3];
  WEFT_TRY(tflite_reshape(op, &x, (weft_type){.rank = 6, .shape = {n, h, block[0], w, block[1], c}}));
  WEFT_TRY(tflite_transpose(op, &x, (int64_t[]){2, 4, 0, 1, 3, 5}));
  return finish_image(op, x, (int64_t[]){block[0] * block[1] * n, h, w, c});
}

weft_status tflite_batch_to_space(const tflite_op *op) {
  int64_t block[2], crops[4];
  tflite_value x;
  WEFT_TRY(read_blocks(op, block, crops, &x));
  int64_t n = x.type.shape[0] / (block[0] * block[1]), h = x.type.shape[1], w = x.type.shape[2], c = x.type.shape[3];
  WEFT_TRY(tflite_reshape(op, &x, (weft_type){.rank = 6, .shape = {block[0], block[1], n, h, w, c}}));
  WEFT_TRY(tflite_transpose(op, &x, (int64_t[]){2, 3, 0, 4, 1, 5}));
  weft_type type = {x.type.dtype, 4, {n, h * block[0], w * block[1], c}};
  WEFT_TRY(tflite_reshape(op, &x, type));
  for (int i = 0; i < 4; i++) type.shape[1 + i / 2] -= crops[i];
  graph_node crop = {.op = GRAPH_SLICE, GRAPH_INPUTS(x.index), .slice = {{0, crops[0], crops[2], 0}, {1, 1, 1, 1}}};
  WEFT_TRY(tflite_emit(op, crop, type, &x));
  return finish_image(op, x, type.shape);
}

weft_status tflite_unfold_channels(const tflite_op *op, tflite_value *x, const int64_t block[2]) {
  int64_t n = x->type.shape[0], h = x->type.shape[1], w = x->type.shape[2], c = x->type.shape[3] / block[0] / block[1];
  WEFT_TRY(tflite_reshape(op, x, (weft_type){.rank = 6, .shape = {n, h, w, block[0], block[1], c}}));
  WEFT_TRY(tflite_transpose(op, x, (int64_t[]){0, 1, 3, 2, 4, 5}));
  return tflite_reshape(op, x, (weft_type){.rank = 4, .shape = {n, h * block[0], w * block[1], c}});
}

static weft_status read_block_size(const tflite_op *op, int64_t *size) {
  *size = tflite_int_option(op, BLOCK_SIZE, 0);
  OP_REQUIRE(op->inputs[0].type.rank == 4 && *size > 0, "needs an input of rank 4 and a positive block size");
  return WEFT_OK;
}

weft_status tflite_depth_to_space(const tflite_op *op) {
  int64_t size;
  WEFT_TRY(read_block_size(op, &size));
  op->outputs[0] = op->inputs[0];
  return tflite_unfold_channels(op, op->outputs, (int64_t[]){size, size});
}

weft_status tflite_space_to_depth(const tflite_op *op) {
  int64_t size;
  WEFT_TRY(read_block_size(op, &size));
  tflite_value x = op->inputs[0];
  int64_t n = x.type.shape[0], h = x.type.shape[1] / size, w = x.type.shape[2] / size, c = x.type.shape[3];
  WEFT_TRY(tflite_reshape(op, &x, (weft_type){.rank = 6, .shape = {n, h, size, w, size, c}}));
  WEFT_TRY(tflite_transpose(op, &x, (int64_t[]){0, 1, 3, 2, 4, 5}));
  return tflite_finish(op, x, (weft_type){.rank = 4, .shape = {n, h, w, size * size * c}});
}
