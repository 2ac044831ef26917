// What TFLite's kernels demand of a file. One that breaks a rule has no right result, so it is refused. Where a kernel
// only lacks a rank, or a type of plain data, the result is not in doubt and Weft gives it.
#include <math.h>

#include "compiler/import/tflite/convert.h"

enum { COUNT_OPTION = 0, INDEX_TYPE_OPTION = 0 };

// The kernels read 0 from a tensor that has no scale, or several.
static float sole_scale(const tflite_value *x) { return x->quant.count == 1 ? x->quant.scales[0] : 0; }
static int32_t sole_zero(const tflite_value *x) { return x->quant.count == 1 ? x->quant.zeros[0] : 0; }

weft_status tflite_need_same_quant(const tflite_value *x, const tflite_value *y) {
  if (!op_is_8bit(x->type.dtype) && x->type.dtype != WEFT_INT16) return WEFT_OK;
  OP_REQUIRE(sole_scale(x) == sole_scale(y) && sole_zero(x) == sole_zero(y),
             "'%s' has scale %.9g and zero point %d, and must have those of '%s', %.9g and %d", x->name, sole_scale(x),
             sole_zero(x), y->name, sole_scale(y), sole_zero(y));
  OP_REQUIRE(x->type.dtype != WEFT_INT16 || sole_zero(x) == 0, "the zero point of int16 must be 0");
  return WEFT_OK;
}

static weft_status check_operand(const tflite_value *x, const tflite_value *y, tflite_rule rule) {
  weft_dtype dtype = x->type.dtype;
  OP_SUPPORTS(rule != TFLITE_LACKS_UINT8 || dtype != WEFT_UINT8, "TFLite has no kernel for uint8");
  OP_REQUIRE(rule == TFLITE_MIXES_TYPES || !op_is_8bit(dtype) || !op_is_8bit(y->type.dtype) || dtype == y->type.dtype,
             "'%s' is %s, but the output is %s", x->name, weft_dtype_name(dtype), weft_dtype_name(y->type.dtype));
  return rule == TFLITE_KEEPS_SCALE ? tflite_need_same_quant(x, y) : WEFT_OK;
}

weft_status tflite_check_rule(const tflite_op *op, tflite_rule rule) {
  for (int i = 0; i < op->input_count; i++) {
    if (op->inputs[i].index != GRAPH_NONE) WEFT_TRY(check_operand(&op->inputs[i], op->declared, rule));
  }
  for (int i = 1; i < op->output_count; i++) WEFT_TRY(check_operand(&op->inputs[0], &op->declared[i], rule));
  return WEFT_OK;
}

weft_status tflite_need_output_quant(const tflite_op *op, float scale, float slack, int32_t zero) {
  const tflite_value *y = op->declared;
  OP_REQUIRE(fabsf(sole_scale(y) - scale) <= scale * slack && sole_zero(y) == zero,
             "the output has scale %.9g and zero point %d, and must have 1/%g and %d", sole_scale(y), sole_zero(y),
             1 / scale, zero);
  return WEFT_OK;
}

weft_status tflite_need_count(const tflite_op *op, int count) {
  int32_t said = tflite_int_option(op, COUNT_OPTION, 0);
  OP_REQUIRE(said == count, "has %d parts, but its options say %d", count, said);
  return WEFT_OK;
}

weft_status tflite_need_index_type(const tflite_op *op) {
  int said = tflite_byte_option(op, INDEX_TYPE_OPTION);
  weft_dtype dtype = op->declared->type.dtype;
  OP_REQUIRE((said == TYPE_INT32 && dtype == WEFT_INT32) || (said == TYPE_INT64 && dtype == WEFT_INT64),
             "its output and its options must both say int32, or both int64");
  return WEFT_OK;
}

weft_status tflite_need_no_zero_point(const tflite_value *x) {
  for (int i = 0; i < x->quant.count; i++) {
    OP_REQUIRE(x->quant.zeros[i] == 0, "'%s' has zero point %d, and must have 0", x->name, x->quant.zeros[i]);
  }
  return WEFT_OK;
}

weft_status tflite_check_weights(const tflite_op *op, bool per_channel) {
  const tflite_value *x = &op->inputs[0], *weights = &op->inputs[1], *bias = &op->inputs[2];
  OP_REQUIRE(weights->quant.count == 1 || x->type.dtype != WEFT_UINT8, "only int8 weights may have several scales");
  if (per_channel) WEFT_TRY(tflite_need_no_zero_point(weights));
  if (bias->index == GRAPH_NONE) return WEFT_OK;
  double product = (double)sole_scale(x) * sole_scale(weights);
  OP_REQUIRE(per_channel || fabs(product - sole_scale(bias)) / sole_scale(op->declared) <= 0.02,
             "the bias has scale %.9g, and must have the input's times the weights', %.9g", sole_scale(bias), product);
  return tflite_need_no_zero_point(bias);
}

int tflite_guard(builder *b, array_role role, int x, int32_t zero) {
  graph_node node = {.op = GRAPH_GUARD, GRAPH_INPUTS(x), .guard = {role}};
  node.input_quant[0] = (graph_quant){zero != 0, (float[]){1}, &zero};
  return builder_infer(b, node, builder_dtype(b, x));
}
