#include "compiler/import/tflite/hybrid.h"

#include <string.h>

#include "compiler/import/tflite/integers.h"

// The last axis first, which the vector unit can take whatever the sample's size.
static int extreme(builder *b, array_binary function, int x, int first_axis) {
  weft_type type = builder_type(b, x), rows = type;
  if (!type.rank) return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the input is a scalar");
  x = builder_reduce(b, function, x, 1U << (type.rank - 1), true);
  rows.rank = first_axis + 1, rows.shape[first_axis] = op_volume(&type, first_axis, type.rank - 1);
  if (rows.shape[first_axis] > 1) x = builder_reduce(b, function, builder_reshape(b, x, rows), 1U << first_axis, true);
  return builder_reshape(b, x, builder_without_axes(type, ~0U << first_axis, true));
}

static int number(builder *b, double value) { return builder_scalar(b, WEFT_FLOAT32, value); }

// A sample of zeros has no range, and any scale serves it.
static int unless_zero(builder *b, int range) {
  return builder_select(b, builder_compare(b, ARRAY_GREATER, range, number(b, 0)), range, number(b, 1));
}

static int round_to_bytes(builder *b, int x) {
  graph_node node = {.op = GRAPH_QUANTIZE, GRAPH_INPUTS(x), .output_quant = {1, (float[]){1}, (int32_t[]){0}}};
  return builder_infer(b, node, WEFT_INT8);
}

static tflite_samples quantize_symmetric(builder *b, int x, int first_axis) {
  int range = unless_zero(b, extreme(b, ARRAY_MAXIMUM, builder_unary(b, ARRAY_ABS, x), first_axis));
  int steps = tflite_times(b, x, builder_binary(b, ARRAY_DIVIDE, number(b, INT8_MAX), range));
  return (tflite_samples){round_to_bytes(b, steps), builder_binary_with(b, ARRAY_DIVIDE, range, INT8_MAX), GRAPH_NONE};
}

static tflite_samples quantize_asymmetric(builder *b, int x, int first_axis) {
  int low = builder_binary_with(b, ARRAY_MINIMUM, extreme(b, ARRAY_MINIMUM, x, first_axis), 0);
  int high = builder_binary_with(b, ARRAY_MAXIMUM, extreme(b, ARRAY_MAXIMUM, x, first_axis), 0);
  int scales =
      builder_binary_with(b, ARRAY_DIVIDE, unless_zero(b, builder_binary(b, ARRAY_SUBTRACT, high, low)), UINT8_MAX);
  int below = builder_binary(b, ARRAY_DIVIDE, low, scales);
  int zeros = round_to_bytes(b, builder_binary(b, ARRAY_SUBTRACT, number(b, INT8_MIN), below));
  int steps = tflite_times(b, x, builder_binary(b, ARRAY_DIVIDE, number(b, 1), scales));
  return (tflite_samples){round_to_bytes(b, tflite_plus(b, steps, builder_convert(b, zeros, WEFT_FLOAT32))), scales,
                          zeros};
}

tflite_samples tflite_take_samples(builder *b, int x, int first_axis, const tflite_value *weights, bool asymmetric) {
  if (weights->type.dtype == WEFT_FLOAT32) return (tflite_samples){x, GRAPH_NONE, GRAPH_NONE};
  return (asymmetric ? quantize_asymmetric : quantize_symmetric)(b, x, first_axis);
}

// Not a broadcast, which would wait for the run.
static int ones(builder *b, weft_type type) {
  lazy constant;
  type.dtype = WEFT_INT8;
  void *bytes = lazy_blank(b, type, &constant);
  if (bytes) memset(bytes, 1, weft_type_bytes(&type));
  return constant.tensor;
}

int tflite_real_product(builder *b, tflite_samples x, graph_node node, tflite_multiplier *multiply, weft_type result,
                        weft_type window) {
  graph_quant weights = node.input_quant[1];
  int inputs[] = {x.values, node.inputs[1]};
  node.inputs = inputs, node.input_count = 2, node.input_quant[1] = (graph_quant){0};
  result.dtype = x.scales == GRAPH_NONE ? WEFT_FLOAT32 : WEFT_INT32;
  if (x.scales == GRAPH_NONE) node.op = node.op == GRAPH_CONV ? GRAPH_FLOAT_CONV : GRAPH_FLOAT_MATMUL;
  int sums = multiply(b, node, result);
  if (x.scales == GRAPH_NONE) return sums;
  if (x.zeros != GRAPH_NONE) {
    inputs[0] = ones(b, window), result.shape[0] = 1;
    int excess = tflite_times(b, builder_convert(b, x.zeros, WEFT_INT32), multiply(b, node, result));
    sums = builder_binary(b, ARRAY_SUBTRACT, sums, excess);
  }
  int scales = builder_constant(b, (weft_type){WEFT_FLOAT32, 1, {weights.count}}, weights.scales);
  return tflite_times(b, builder_convert(b, sums, WEFT_FLOAT32), tflite_times(b, x.scales, scales));
}

int tflite_real_matmul(builder *b, tflite_samples x, const tflite_value *weights) {
  graph_node node = {.op = GRAPH_MATMUL, GRAPH_INPUTS(x.values, weights->index), .input_quant[1] = weights->quant};
  return tflite_real_product(b, x, node, tflite_infer, (weft_type){0}, BUILDER_SHAPE(1, weights->type.shape[1]));
}
