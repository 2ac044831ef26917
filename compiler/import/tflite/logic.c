// Comparisons, choices, and divisions that round down.
#include <math.h>

#include "compiler/import/tflite/integers.h"

enum { COMPARED_FRACTION_BITS = 8 };

// The kernel compares quantised values as real ones in fixed point.
static int comparable(builder *b, const tflite_value *x) {
  if (x->type.dtype == WEFT_INT16)
    return tflite_rescale(b, builder_binary_with(b, ARRAY_SHIFT_LEFT, tflite_steps(b, x), COMPARED_FRACTION_BITS),
                          x->quant.scales[0], tflite_to_32_bits);
  int32_t reals[256];
  numerics_scale scale = numerics_fixed_scale(x->quant.scales[0]);
  for (int32_t stored = op_lowest(x->type.dtype); stored <= op_highest(x->type.dtype); stored++)
    reals[(uint8_t)stored] = numerics_rescale((stored - x->quant.zeros[0]) * (1 << COMPARED_FRACTION_BITS), scale);
  return builder_gather(b, builder_constant(b, (weft_type){WEFT_INT32, 1, {256}}, reals), 0, x->index);
}

weft_status tflite_compare(const tflite_op *op) {
  const tflite_value *x = op->inputs;
  OP_REQUIRE(x[0].type.dtype == x[1].type.dtype, "its inputs differ in type");
  bool scales_differ = graph_scale(&x[0].quant, 0) != graph_scale(&x[1].quant, 0);
  if (op->is_int16 ? !scales_differ : !op_is_8bit(x->type.dtype) || x[0].quant.count + x[1].quant.count == 0) {
    WEFT_TRY(tflite_need_same_quant(&x[0], &x[1]));
    return tflite_result(op, builder_compare(op->b, op->function, x[0].index, x[1].index));
  }
  for (int i = 0; i < 2; i++) WEFT_TRY(tflite_need_quantized(op, &x[i]));
  OP_REQUIRE(fmaxf(x[0].quant.scales[0], x[1].quant.scales[0]) < (op->is_int16 ? 0x1p7F : 0x1p15F),
             "a scale is too large to compare");
  int left = comparable(op->b, &x[0]);
  return tflite_result(op, builder_compare(op->b, op->function, left, comparable(op->b, &x[1])));
}

// A condition of SELECT with one axis chooses whole rows. SELECT_V2 broadcasts.
weft_status tflite_select(const tflite_op *op) {
  const tflite_value *x = op->inputs;
  weft_type shape = x[0].type;
  bool by_row = op->code == TFLITE_SELECT && shape.rank == 1;
  while (by_row && shape.rank < x[1].type.rank) shape.shape[shape.rank++] = 1;
  return tflite_result(op, builder_select(op->b, builder_reshape(op->b, x[0].index, shape), x[1].index, x[2].index));
}

weft_status tflite_one_hot(const tflite_op *op) {
  enum { INDICES, DEPTH, ON, OFF, AXIS_OPTION = 0 };
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  int axis, rank = x->type.rank + 1;
  int64_t depth;
  WEFT_TRY(tflite_exact_integers(op, DEPTH, 1, &depth));
  WEFT_TRY(op_axis(tflite_int_option(op, AXIS_OPTION, 0), rank, &axis));
  OP_REQUIRE(array_is_signed(x->type.dtype) && rank <= WEFT_MAX_RANK, "expected integer indices of a rank under %d",
             WEFT_MAX_RANK);
  weft_type along = builder_without_axes((weft_type){x->type.dtype, rank, {0}}, ~0U, true);
  along.shape[axis] = depth;
  int places = builder_node(b, (graph_node){.op = GRAPH_IOTA, .iota = {axis}}, along);
  int is_hot = builder_compare(b, ARRAY_EQUAL, builder_insert_axis(b, x->index, axis), places);
  return tflite_result(op, builder_select(b, is_hot, x[ON].index, x[OFF].index));
}

static weft_status need_unscaled(const tflite_op *op) {
  OP_SUPPORTS(op->inputs[0].type.dtype == WEFT_FLOAT32 || op->inputs[0].quant.count + op->inputs[1].quant.count == 0,
              "has no kernel for quantised %s", weft_dtype_name(op->inputs[0].type.dtype));
  OP_REQUIRE(op->inputs[0].type.dtype == op->inputs[1].type.dtype, "its inputs differ in type");
  return WEFT_OK;
}

// The kernel divides in float64.
weft_status tflite_floor_div(const tflite_op *op) {
  builder *b = op->b;
  weft_dtype dtype = op->inputs[0].type.dtype;
  WEFT_TRY(need_unscaled(op));
  OP_SUPPORTS(weft_dtype_bytes(dtype) < sizeof(int64_t), "TFLite has no kernel for %s", weft_dtype_name(dtype));
  int divisor = builder_convert(b, tflite_guard(b, ARRAY_DIVISOR, op->inputs[1].index, 0), WEFT_FLOAT64);
  int quotient = builder_binary(b, ARRAY_DIVIDE, builder_convert(b, op->inputs[0].index, WEFT_FLOAT64), divisor);
  return tflite_result(op, builder_convert(b, builder_unary(b, ARRAY_FLOOR, quotient), dtype));
}

// The remainder with the divisor's sign.
weft_status tflite_floor_mod(const tflite_op *op) {
  builder *b = op->b;
  weft_dtype dtype = op->inputs[0].type.dtype;
  WEFT_TRY(need_unscaled(op));
  int divisor = array_is_float(dtype) ? op->inputs[1].index : tflite_guard(b, ARRAY_DIVISOR, op->inputs[1].index, 0);
  int rest = builder_binary(b, ARRAY_REMAINDER, op->inputs[0].index, divisor), zero = builder_scalar(b, dtype, 0);
  int signed_rest =
      builder_binary(b, ARRAY_MULTIPLY, builder_unary(b, ARRAY_SIGN, divisor), builder_unary(b, ARRAY_SIGN, rest));
  int is_opposite = builder_compare(b, ARRAY_LESS, signed_rest, zero);
  return tflite_result(op, builder_select(b, is_opposite, builder_binary(b, ARRAY_ADD, rest, divisor), rest));
}
