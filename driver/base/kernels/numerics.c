#include "driver/base/kernels/numerics.h"

#include <math.h>
#include <string.h>

enum { ADD_HEADROOM_BITS = 20, SQUARE_HEADROOM_BITS = 7, SATURATING_SCALE = 256 };

// This is llround(ldexp(frexp(scale, &shift), 31)) on the bits, which spares firmware 4 KB of floating-point library.
numerics_scale numerics_fixed_scale(double scale) {
  enum { FRACTION_BITS = 52, EXPONENT_MASK = 0x7ff, BIAS_OF_A_HALF = 1022, DROPPED_BITS = FRACTION_BITS + 1 - 31 };
  uint64_t bits, one = UINT64_C(1) << FRACTION_BITS;
  memcpy(&bits, &scale, sizeof bits);
  int exponent = (int)(bits >> FRACTION_BITS & EXPONENT_MASK), shift = exponent - BIAS_OF_A_HALF;
  if (exponent == EXPONENT_MASK) return (numerics_scale){GRAPH_RULE_TFLITE, 0, NUMERICS_MAX_SHIFT + 1};
  int64_t multiplier = (int64_t)((one + bits % one + (UINT64_C(1) << (DROPPED_BITS - 1))) >> DROPPED_BITS);
  if (bits >> 63) multiplier = -multiplier;
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    shift++;
  }
  if (shift < -31) return (numerics_scale){GRAPH_RULE_TFLITE, 0, 0};
  return (numerics_scale){GRAPH_RULE_TFLITE, (int32_t)multiplier, shift};
}

numerics_scale numerics_float_scale(float scale) {
  if (!isfinite(scale)) return (numerics_scale){GRAPH_RULE_ONNX, 0, NUMERICS_MAX_SHIFT + 1};
  int shift;
  int32_t multiplier = (int32_t)ldexpf(frexpf(scale, &shift), 31);
  // Under 2^-32 even the largest sum comes to less than a half.
  if (shift < -31) return (numerics_scale){GRAPH_RULE_ONNX, 0, 0};
  return (numerics_scale){GRAPH_RULE_ONNX, multiplier, shift};
}

// A scale past the device's saturates a byte for every sum but 0, and so does SATURATING_SCALE.
static numerics_scale within_reach(const graph_node *node, numerics_scale scale) {
  bool saturates = scale.shift > NUMERICS_MAX_SHIFT && (int64_t)node->high - node->low <= UINT8_MAX &&
                   graph_scale(&node->output_quant, 0) > 0;
  return saturates ? (numerics_scale){scale.rule, 1 << 30, __builtin_ctz(SATURATING_SCALE) + 1} : scale;
}

double numerics_product_ratio(const graph_node *node, int64_t channel) {
  return (double)graph_scale(&node->input_quant[0], 0) * graph_scale(&node->input_quant[1], channel) /
         graph_scale(&node->output_quant, 0);
}

numerics_scale numerics_product_scale(const graph_node *node, int64_t channel) {
  if (node->rule != GRAPH_RULE_ONNX)
    return within_reach(node, numerics_fixed_scale(numerics_product_ratio(node, channel)));
  float input = graph_scale(&node->input_quant[0], 0), weight = graph_scale(&node->input_quant[1], channel);
  return within_reach(node, numerics_float_scale(input * weight / graph_scale(&node->output_quant, 0)));
}

int32_t numerics_litert_requantize(int32_t sum, double ratio, int32_t zero, int32_t low, int32_t high) {
  return numerics_clamp(llround(sum * (ratio < SATURATING_SCALE ? ratio : SATURATING_SCALE)) + zero, low, high);
}

int32_t numerics_shift_right(int32_t value, int bits) {
  int64_t half = (INT64_C(1) << bits) >> 1;
  return (int32_t)(value < 0 ? -((half - value) >> bits) : (value + half) >> bits);
}

int32_t numerics_shift_left(int32_t value, int bits) {
  return numerics_clamp(value * (INT64_C(1) << bits), INT32_MIN, INT32_MAX);
}

int32_t numerics_fixed_product(int32_t a, int32_t b) {
  return numerics_clamp(((int64_t)a * b + (INT64_C(1) << 30)) >> 31, INT32_MIN, INT32_MAX);
}

// Three Newton steps with 29 fraction bits on half the divisor, from 48/17 less 32/17 of it.
int32_t numerics_reciprocal_of_one_plus(int32_t a) {
  enum { START = 1515870810, SLOPE = -1010580540, ONE = 1 << 29 };
  int32_t half = (int32_t)(((int64_t)a + INT32_MAX + 1) / 2), x = START + numerics_fixed_product(half, SLOPE);
  for (int step = 0; step < 3; step++)
    x += numerics_shift_left(numerics_fixed_product(x, ONE - numerics_fixed_product(half, x)), 2);
  return numerics_shift_left(x, 1);
}

// Five Newton steps with 28 fraction bits, on the value scaled to [1/4, 1).
numerics_scale numerics_reciprocal_root(int32_t value) {
  if (value < 2) return (numerics_scale){GRAPH_RULE_TFLITE, INT32_MAX, 0};
  int pairs = (__builtin_clz(value) - 1) / 2 - 1;
  int32_t half = (pairs < 0 ? value >> 2 : value << 2 * pairs) >> 2, x = 1 << 28;
  for (int step = 0; step < 5; step++) {
    int32_t cube = numerics_shift_left(numerics_fixed_product(numerics_fixed_product(x, x), x), 6);
    x = numerics_shift_left(numerics_fixed_product(3 << 27, x) - numerics_fixed_product(half, cube), 3);
  }
  int32_t root = numerics_fixed_product(x, (int32_t)lround(ldexp(M_SQRT1_2, 31)));
  if (pairs > 11) return (numerics_scale){GRAPH_RULE_TFLITE, root << (pairs - 11), 0};
  return (numerics_scale){GRAPH_RULE_TFLITE, root, pairs - 11};
}

int32_t numerics_rescale_fixed(int32_t value, numerics_scale scale) {
  int left = numerics_clamp(scale.shift, 0, 31), right = numerics_clamp(-(int64_t)scale.shift, 0, 32);
  return numerics_shift_right(numerics_fixed_product((int32_t)((uint32_t)value << left), scale.multiplier), right);
}

// NaN goes to the lowest value, as it does through x86's conversion.
static int32_t saturate(float whole) {
  if (whole >= 0x1p31F) return INT32_MAX;
  return whole > -0x1p31F ? (int32_t)whole : INT32_MIN;
}

int32_t numerics_rescale(int32_t value, numerics_scale scale) {
  if (scale.rule == GRAPH_RULE_TFLITE) return numerics_rescale_fixed(value, scale);
  return saturate(nearbyintf((float)value * ldexpf((float)scale.multiplier, scale.shift - 31)));
}

int32_t numerics_requantize(int32_t value, numerics_scale scale, int32_t zero, int32_t low, int32_t high) {
  return numerics_clamp((int64_t)numerics_rescale(value, scale) + zero, low, high);
}

int32_t numerics_quantize(graph_rule rule, float real, float scale, int32_t zero, int32_t low, int32_t high) {
  float steps = real / scale;
  return numerics_clamp((int64_t)saturate(rule == GRAPH_RULE_ONNX ? nearbyintf(steps) : roundf(steps)) + zero, low,
                        high);
}

static double add_common_scale(const graph_node *node) {
  return 2.0 * fmaxf(graph_scale(&node->input_quant[0], 0), graph_scale(&node->input_quant[1], 0));
}

numerics_scale numerics_tflite_term_scale(const graph_node *node, int operand) {
  return numerics_fixed_scale(graph_scale(&node->input_quant[operand], 0) / add_common_scale(node));
}

int numerics_tflite_headroom(const graph_node *node) {
  return node->op == GRAPH_SQUARED_DIFFERENCE ? SQUARE_HEADROOM_BITS : ADD_HEADROOM_BITS;
}

int32_t numerics_tflite_add_term(const graph_node *node, int operand, int32_t value) {
  int32_t steps = value - graph_zero(&node->input_quant[operand], 0);
  int32_t term =
      numerics_rescale(steps * (1 << numerics_tflite_headroom(node)), numerics_tflite_term_scale(node, operand));
  return operand == 1 && node->op != GRAPH_ADD ? -term : term;
}

numerics_scale numerics_tflite_add_scale(const graph_node *node) {
  double common = add_common_scale(node), output = graph_scale(&node->output_quant, 0);
  if (node->op != GRAPH_SQUARED_DIFFERENCE) return numerics_fixed_scale(common / ldexp(output, ADD_HEADROOM_BITS));
  return numerics_fixed_scale(common * common / ldexp(output, 2 * SQUARE_HEADROOM_BITS));
}

int32_t numerics_tflite_average(int64_t sum, int64_t count) {
  return (int32_t)((sum > 0 ? sum + count / 2 : sum - count / 2) / count);
}

numerics_scale numerics_mean_scale(const graph_node *node, int64_t count) {
  float input = graph_scale(&node->input_quant[0], 0), output = graph_scale(&node->output_quant, 0);
  if (node->mean.sum) count = 1;
  if (node->rule == GRAPH_RULE_ONNX) return within_reach(node, numerics_float_scale(input / (output * (float)count)));
  numerics_scale scale = numerics_fixed_scale((double)input / output);
  // The count's power of two goes into the shift, as far as that can fall, and the rest into the multiplier.
  int bits = numerics_clamp(63 - __builtin_clzll((uint64_t)count), 0, 31 + (scale.shift < 1 ? scale.shift : 1));
  scale.multiplier = (int32_t)(((int64_t)scale.multiplier << bits) / count);
  scale.shift -= bits;
  return within_reach(node, scale);
}

double numerics_multiply_scale(const graph_node *node) {
  float output = graph_scale(&node->output_quant, 0);
  float scale = graph_scale(&node->input_quant[0], 0) * graph_scale(&node->input_quant[1], 0) / output;
  if (scale >= 1 << NUMERICS_MAX_SHIFT && output > 0) return SATURATING_SCALE;
  return node->rule == GRAPH_RULE_LITERT ? numerics_product_ratio(node, 0) : scale;
}
