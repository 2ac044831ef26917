#include "compiler/ops/lazy/multiply.h"

// A flattened image still lies in NHWC order. Rather than transpose it on each run, this puts the rows of the constant
// [K, N] in that order. It leaves both alone unless the image's last axes are exactly K.
static void absorb_flatten(builder *b, lazy *flat, lazy *constant) {
  weft_type stored = builder_type(b, flat->tensor), matrix = constant->type;
  int kept = 0, order[WEFT_MAX_RANK];
  while (kept < stored.rank && flat->axes[kept] == kept && op_volume(&stored, kept, stored.rank) > matrix.shape[0])
    kept++;
  weft_type split = {.rank = stored.rank - kept + 1};
  if (op_volume(&stored, kept, stored.rank) != matrix.shape[0] || split.rank > WEFT_MAX_RANK) return;
  for (int i = kept; i < stored.rank; i++) {
    order[i - kept] = flat->axes[i] - kept;
    split.shape[flat->axes[i] - kept] = stored.shape[i];
  }
  order[split.rank - 1] = split.rank - 1;
  split.shape[split.rank - 1] = matrix.shape[1];
  *constant = lazy_reshape(b, lazy_transpose(b, lazy_reshape(b, *constant, split), order), matrix);
  *flat = lazy_reshape(b, lazy_of(b, flat->tensor), flat->type);
}

static lazy multiply_matrices(builder *b, graph_node node, lazy left, lazy right, int bias, weft_dtype dtype) {
  int last = right.type.rank - 1;
  char left_text[WEFT_TYPE_TEXT_BYTES], right_text[WEFT_TYPE_TEXT_BYTES];
  LAZY_REQUIRE(b, left.type.shape[left.type.rank - 1] == right.type.shape[last - 1], "%s and %s differ in depth",
               weft_type_text(&left.type, left_text), weft_type_text(&right.type, right_text));
  if (left.reshaped && last == 1 && lazy_is_constant(b, &right)) absorb_flatten(b, &left, &right);
  right = lazy_settle(b, right);
  node.channels_last = !lazy_is_constant(b, &right) && right.axes[last] != last - 1;
  if (!node.channels_last) right = lazy_move_axis(b, right, last, last - 1);
  int inputs[] = {lazy_dense(b, left), GRAPH_NONE, bias};
  inputs[1] = lazy_dense(b, right);
  bool floats = dtype == WEFT_FLOAT32;
  node.op = floats ? GRAPH_FLOAT_MATMUL : GRAPH_MATMUL, node.inputs = inputs, node.input_count = floats ? 2 : 3;
  return lazy_of(b, lazy_node(b, node, dtype));
}

lazy lazy_matmul(builder *b, graph_node node, lazy left, lazy right, int bias, weft_dtype dtype) {
  LAZY_REQUIRE(b, left.type.rank > 0 && right.type.rank > 0, "an operand is a scalar");
  left = lazy_evaluate(b, left), right = lazy_evaluate(b, right);
  LAZY_STOP_IF_FAILED(b);
  bool row = left.type.rank == 1, column = right.type.rank == 1;
  if (row) left = lazy_reshape(b, left, (weft_type){.rank = 2, {1, left.type.shape[0]}});
  if (column) right = lazy_reshape(b, right, (weft_type){.rank = 2, {right.type.shape[0], 1}});
  lazy result = multiply_matrices(b, node, left, right, bias, dtype);
  LAZY_STOP_IF_FAILED(b);
  weft_type shape = result.type;
  if (row) shape.shape[shape.rank - 2] = shape.shape[shape.rank - 1];
  shape.rank -= row + column;
  return lazy_reshape(b, result, shape);
}

lazy lazy_plane(builder *b, lazy x, bool high) {
  lazy_quant quant = x.dequantize;
  int32_t *zeros = pool_alloc(&b->g->memory, quant.values.count, sizeof *zeros);
  LAZY_TRY(b, zeros ? WEFT_OK : WEFT_NO_MEMORY);
  int32_t raise = quant.dtype == WEFT_INT16 ? -INT16_MIN : 0;
  for (int i = 0; i < quant.values.count; i++) zeros[i] = (quant.values.zeros[i] + raise) >> (high ? 8 : 0) & UINT8_MAX;
  quant.values.zeros = zeros, quant.dtype = WEFT_UINT8;
  lazy part = lazy_convert(b, lazy_stored(b, x), WEFT_INT32);
  if (raise) part = lazy_binary_with(b, ARRAY_ADD, part, raise);
  if (high) part = lazy_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, part, 8);
  return lazy_dequantize(b, lazy_convert(b, part, WEFT_UINT8), quant);
}

lazy lazy_wide_sums(builder *b, lazy x, lazy weights, weft_dtype dtype, lazy_product *multiply, const void *context) {
  bool splits_x = op_is_16bit(x.dequantize.dtype);
  if (!splits_x && !op_is_16bit(weights.dequantize.dtype))
    return lazy_convert(b, multiply(b, context, x, weights), dtype);
  lazy sums[2];
  for (int low = 0; low < 2; low++) {
    lazy part = lazy_plane(b, splits_x ? x : weights, !low);
    sums[low] = lazy_wide_sums(b, splits_x ? part : x, splits_x ? weights : part, dtype, multiply, context);
  }
  if (dtype != WEFT_FLOAT32)
    return lazy_binary(b, ARRAY_ADD, lazy_binary_with(b, ARRAY_MULTIPLY, sums[0], 256), sums[1]);
  return lazy_map(b, (graph_node){.op = GRAPH_FMA}, dtype, (lazy[]){sums[0], lazy_scalar(b, dtype, 256), sums[1]}, 3);
}
