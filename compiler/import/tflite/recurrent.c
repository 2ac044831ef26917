#include "compiler/import/tflite/recurrent.h"

weft_status tflite_need_input(const tflite_op *op, int i, weft_dtype dtype, weft_type shape) {
  const tflite_value *x = &op->inputs[i];
  char wanted[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  shape.dtype = dtype;
  OP_REQUIRE(tflite_has(op, i), "input %d is missing", i);
  OP_SUPPORTS(x->type.dtype == dtype, "input %d is %s, not %s", i, weft_dtype_name(x->type.dtype),
              weft_dtype_name(dtype));
  OP_REQUIRE(weft_type_equal(&x->type, &shape), "input %d: expected %s, got %s", i, weft_type_text(&shape, wanted),
             weft_type_text(&x->type, got));
  OP_REQUIRE(weft_dtype_bytes(dtype) > sizeof(int16_t) || (x->quant.count == 1 && x->quant.scales[0] > 0),
             "input %d needs one scale", i);
  return WEFT_OK;
}

weft_status tflite_need_state(const tflite_op *op, int i, weft_dtype dtype, weft_type shape) {
  WEFT_TRY(tflite_need_input(op, i, dtype, shape));
  OP_REQUIRE(op->inputs[i].variable, "input %d must be a variable", i);
  return WEFT_OK;
}

weft_status tflite_need_signed_ends(const tflite_op *op) {
  weft_dtype dtype = op->inputs->type.dtype;
  WEFT_TRY(op_check_dtype(&op->declared->type, dtype, "output"));
  if (dtype == WEFT_FLOAT32) return WEFT_OK;
  OP_SUPPORTS(dtype != WEFT_UINT8, "TFLite has no kernel for uint8");
  WEFT_TRY(tflite_need_quantized(op, op->inputs));
  return tflite_need_quantized(op, op->declared);
}

int tflite_real_input(const tflite_op *op, int i) {
  int x = builder_convert(op->b, op->inputs[i].index, WEFT_FLOAT32);
  if (op->inputs[i].type.dtype == WEFT_FLOAT32) return x;
  return tflite_times(op->b, x, builder_scalar(op->b, WEFT_FLOAT32, tflite_input_scale(op, i)));
}

int tflite_activate(const tflite_op *op, int field, int x) {
  tflite_range range = tflite_ranges[FUSED_NONE];
  if (tflite_byte_option(op, field) == FUSED_TANH) return builder_unary(op->b, ARRAY_TANH, x);
  builder_try(op->b, tflite_fused_range(op, field, &range));
  return tflite_clamp_to_range(op->b, x, range);
}
