// Element-wise operators.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"
#include "compiler/import/onnx/runtime_layout.h"

static weft_status define_result(onnx_importer *im, onnx_value value) {
  onnx_quant quant;
  WEFT_TRY(onnx_find_quantizer(im, &quant));
  return onnx_define_real(im, value, &quant);
}

weft_status onnx_import_unary(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  WEFT_TRY(onnx_unary(im, &x, im->node->op->variant));
  return define_result(im, x);
}

weft_status onnx_import_binary(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  if (x.type.dtype == WEFT_FLOAT32 && onnx_is_dropped(im, im->node)) return onnx_define(im, 0, x);
  for (size_t i = 1; onnx_input(im->node, i); i++)
    WEFT_TRY(onnx_binary(im, &x, im->node->op->variant, *onnx_input(im->node, i)));
  return define_result(im, x);
}

// Without `fmod` the result has the divisor's sign, so a remainder with the other sign moves by one divisor.
weft_status onnx_import_modulo(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0), divisor = *onnx_input(im->node, 1);
  WEFT_TRY(onnx_binary(im, &x, ARRAY_REMAINDER, divisor));
  if (onnx_int(im->node, "fmod", 0)) return define_result(im, x);
  onnx_value moved = x, signs = x;
  WEFT_TRY(onnx_binary(im, &moved, ARRAY_ADD, divisor));
  WEFT_TRY(onnx_unary(im, &signs, ARRAY_SIGN));
  WEFT_TRY(onnx_unary(im, &divisor, ARRAY_SIGN));
  WEFT_TRY(onnx_binary(im, &signs, ARRAY_MULTIPLY, divisor));
  WEFT_TRY(onnx_choose(im, &signs, ARRAY_LESS, 0, moved, x));
  return onnx_define(im, 0, signs);
}

weft_status onnx_import_power(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0), exponent = *onnx_input(im->node, 1);
  OP_SUPPORTS(x.type.dtype == WEFT_FLOAT32, "the base must be float32");
  WEFT_TRY(onnx_convert(im, &exponent, WEFT_FLOAT32));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_POWER, exponent));
  return define_result(im, x);
}

static weft_status invert(onnx_importer *im, onnx_value *x) {
  onnx_value divisor = *x;
  WEFT_TRY(onnx_scalar(im, divisor.type.dtype, 1, x));
  return onnx_binary(im, x, ARRAY_DIVIDE, divisor);
}

weft_status onnx_import_reciprocal(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  WEFT_TRY(invert(im, &x));
  return define_result(im, x);
}

// ONNX Runtime swaps the operands of an add when the first is constant along the innermost run of elements, and that
// moves a rounding. Which run is innermost depends on the runtime's layout.
static bool swaps_operands(const onnx_node *node, const onnx_value *a, const onnx_value *b) {
  int rank = a->type.rank > b->type.rank ? a->type.rank : b->type.rank;
  weft_type sum;
  if (op_broadcast(&a->type, &b->type, &sum) != WEFT_OK) return false;
  const onnx_value *image = !onnx_runs_channels_last(node, &sum) ? NULL : onnx_is_channels_last(a) ? a : b;
  if (image && image->type.rank != rank) image = NULL;
  int common = image ? rank : a->type.rank + b->type.rank - rank;
  for (int i = rank - 1; i >= 0 && (i >= rank - common || i == rank - 1); i--) {
    int back = rank - (image ? image->axes[i] : i);
    if (back <= a->type.rank && a->type.shape[a->type.rank - back] > 1) return false;
    if (back <= b->type.rank && b->type.shape[b->type.rank - back] > 1) return true;
  }
  return true;
}

weft_status onnx_import_fusable_binary(onnx_importer *im) {
  onnx_value pair[2] = {*onnx_input(im->node, 0), *onnx_input(im->node, 1)}, result;
  onnx_quant quant;
  WEFT_TRY(onnx_result_quant(im, 6, pair[0].type.dtype, &quant));
  for (size_t i = 0; i < 2 && onnx_is_qlinear(im); i++) WEFT_TRY(onnx_quantized_input(im, 3 * i, 0, &pair[i]));
  if (!quant.values.count || !onnx_is_dequantized(&pair[0], quant.dtype) ||
      !onnx_is_dequantized(&pair[1], quant.dtype)) {
    OP_REQUIRE(!onnx_is_qlinear(im), "the operands and the result must have one 8-bit type, and one scale each");
    return onnx_import_binary(im);
  }
  bool add = im->node->op->variant == ARRAY_ADD, swap = add && swaps_operands(im->node, &pair[0], &pair[1]);
  graph_node node = {.op = add ? GRAPH_ADD : GRAPH_MULTIPLY,
                     .input_quant = {pair[swap].dequantize.values, pair[!swap].dequantize.values},
                     .output_quant = quant.values};
  onnx_value bytes[] = {onnx_stored(im, pair[swap]), onnx_stored(im, pair[!swap])};
  WEFT_TRY(onnx_map(im, node, quant.dtype, bytes, 2, &result));
  return onnx_define_quantized(im, result, &quant);
}

weft_status onnx_import_compare(onnx_importer *im) {
  onnx_value pair[] = {*onnx_input(im->node, 0), *onnx_input(im->node, 1)}, result;
  WEFT_TRY(
      onnx_map(im, (graph_node){.op = GRAPH_COMPARE, .compare = {im->node->op->variant}}, WEFT_BOOL, pair, 2, &result));
  return onnx_define(im, 0, result);
}

weft_status onnx_import_where(onnx_importer *im) {
  onnx_value operands[] = {*onnx_input(im->node, 0), *onnx_input(im->node, 1), *onnx_input(im->node, 2)}, result;
  onnx_quant quant;
  WEFT_TRY(onnx_result_quant(im, 7, operands[1].type.dtype, &quant));
  for (size_t i = 1; i < 3 && onnx_is_qlinear(im); i++) WEFT_TRY(onnx_quantized_input(im, 3 * i - 2, 0, &operands[i]));
  WEFT_TRY(onnx_map(im, (graph_node){.op = GRAPH_SELECT}, operands[1].type.dtype, operands, 3, &result));
  return onnx_define_real(im, result, &quant);
}

weft_status onnx_import_cast(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  weft_dtype dtype;
  WEFT_TRY(onnx_dtype(onnx_int(im->node, "to", 0), &dtype));
  // x86 converts to a narrow integer through int32, and so wraps where GRAPH_CONVERT would saturate.
  bool narrow = dtype != WEFT_BOOL && weft_dtype_bytes(dtype) < 4;
  if (narrow && (x.type.dtype == WEFT_FLOAT32 || x.type.dtype == WEFT_FLOAT64))
    WEFT_TRY(onnx_convert(im, &x, WEFT_INT32));
  WEFT_TRY(onnx_convert(im, &x, dtype));
  return onnx_define(im, 0, x);
}

weft_status onnx_import_batch_normalization(onnx_importer *im) {
  enum { GAIN, OFFSET, MEAN, VARIANCE, PARAMETERS };
  OP_SUPPORTS(!onnx_int(im->node, "training_mode", 0), "training mode is not supported");
  onnx_value x = *onnx_input(im->node, 0), p[PARAMETERS];
  OP_REQUIRE(x.type.rank >= 2, "the input has no channels");
  for (size_t i = 0; i < PARAMETERS; i++) {
    p[i] = *onnx_input(im->node, i + 1);
    WEFT_TRY(onnx_reshape(im, &p[i], (weft_type){.rank = x.type.rank - 1, {x.type.shape[1], 1, 1, 1, 1, 1, 1}}));
  }
  WEFT_TRY(onnx_binary_with(im, &p[VARIANCE], ARRAY_ADD, onnx_float(im->node, "epsilon", 1e-5F)));
  WEFT_TRY(onnx_unary(im, &p[VARIANCE], ARRAY_SQRT));
  onnx_value factor = p[VARIANCE];
  WEFT_TRY(invert(im, &factor));
  WEFT_TRY(onnx_binary(im, &factor, ARRAY_MULTIPLY, p[GAIN]));
  WEFT_TRY(onnx_binary(im, &p[MEAN], ARRAY_MULTIPLY, factor));
  WEFT_TRY(onnx_binary(im, &p[OFFSET], ARRAY_SUBTRACT, p[MEAN]));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_MULTIPLY, factor));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_ADD, p[OFFSET]));
  return define_result(im, x);
}
