#include "compiler/import/tflite/integers.h"

#include <stdlib.h>

const tflite_target tflite_to_32_bits = {WEFT_INT32, 0, INT32_MIN, INT32_MAX};
const tflite_target tflite_to_16_bits = {WEFT_INT32, 0, INT16_MIN, INT16_MAX};

weft_status tflite_output_target(const tflite_op *op, int fused_field, tflite_target *target) {
  graph_node node = {0};
  WEFT_TRY(tflite_quantize_node(op, fused_field, &node));
  *target = (tflite_target){op->declared->type.dtype, graph_zero(&node.output_quant, 0), node.low, node.high};
  return WEFT_OK;
}

int tflite_rescale_channels(builder *b, int x, const numerics_scale *scales, int count, tflite_target target) {
  int32_t *words = malloc(2 * sizeof *words * count);
  if (!words) return builder_try(b, WEFT_OUT_OF_MEMORY()), BUILDER_FAILED;
  for (int i = 0; i < count; i++) {
    if (scales[i].shift > NUMERICS_MAX_SHIFT) (void)BUILDER_FAIL(b, WEFT_BAD_INPUT, "the output's scale is too small");
    words[i] = scales[i].multiplier, words[count + i] = scales[i].shift;
  }
  weft_type type = {WEFT_INT32, count > 1, {count > 1 ? count : 0}};
  int multipliers = builder_constant(b, type, words), shifts = builder_constant(b, type, words + count);
  free(words);
  graph_node node = {.op = GRAPH_RESCALE, GRAPH_INPUTS(x, multipliers, shifts), .low = target.low, .high = target.high};
  node.output_quant = (graph_quant){target.zero != 0, (float[]){1}, &target.zero};
  return builder_infer(b, node, target.dtype);
}

int tflite_rescale(builder *b, int x, double scale, tflite_target target) {
  return tflite_rescale_channels(b, x, (numerics_scale[]){numerics_fixed_scale(scale)}, 1, target);
}

// The greatest multiplier changes no such number.
int tflite_shift_right(builder *b, int x, int bits, tflite_target target) {
  return tflite_rescale_channels(b, x, &(numerics_scale){GRAPH_RULE_TFLITE, INT32_MAX, -bits}, 1, target);
}

int tflite_store_int16(builder *b, int x, int32_t low, int32_t high) {
  return tflite_shift_right(b, x, 0, (tflite_target){WEFT_INT16, 0, low, high});
}

int tflite_steps(builder *b, const tflite_value *x) {
  int stored = builder_convert(b, x->index, WEFT_INT32);
  return graph_zero(&x->quant, 0) ? builder_binary_with(b, ARRAY_SUBTRACT, stored, graph_zero(&x->quant, 0)) : stored;
}

int tflite_integer_matmul(builder *b, int x, int32_t zero, int weights, int bias) {
  graph_node node = {.op = GRAPH_MATMUL, GRAPH_INPUTS(x, weights, bias), .input_quant = {{1, (float[]){1}, &zero}}};
  node.input_count -= bias == GRAPH_NONE;
  return builder_infer(b, node, WEFT_INT32);
}

int tflite_add_and_shift(builder *b, int x, int32_t addend, int bits) {
  return builder_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, builder_binary_with(b, ARRAY_ADD, x, addend), bits);
}
