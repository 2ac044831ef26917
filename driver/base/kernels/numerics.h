// The oracles' arithmetic as pure functions, for the interpreter and for fitting the device's constants to it.
// Values are stored values, with their zero points, unless a comment says otherwise.
#ifndef DRIVER_BASE_KERNELS_NUMERICS_H
#define DRIVER_BASE_KERNELS_NUMERICS_H

#include "driver/base/kernels/node.h"

// multiplier x 2^(shift - 31), as a drain takes it: TFLite's rule is the device's `fixed`, ONNX's is `float`, and
// LiteRT's, which only fit_product gives, is `single`.
typedef struct {
  graph_rule rule;
  int32_t multiplier;
  int shift;
} numerics_scale;

// The scale of a node's 8-bit output is cut to one that saturates alike. graph_check refuses any other larger shift.
enum { NUMERICS_MAX_SHIFT = 30 };

// A scale too small to move any int32 gives multiplier 0 and shift 0. One that is not finite gets a shift past the
// limit.
numerics_scale numerics_fixed_scale(double scale);
numerics_scale numerics_float_scale(float scale);

// What turns the sums of one output channel of a CONV or MATMUL into its 8-bit output, under the node's rule.
numerics_scale numerics_product_scale(const graph_node *node, int64_t channel);

// LiteRT's dense layers round the float64 product of a sum and this ratio, with ties away from zero.
static inline bool numerics_in_float64(const graph_node *node) {
  return node->op == GRAPH_MATMUL && node->rule == GRAPH_RULE_LITERT;
}
double numerics_product_ratio(const graph_node *node, int64_t channel);
int32_t numerics_litert_requantize(int32_t sum, double ratio, int32_t zero, int32_t low, int32_t high);

// value / 2^bits, with ties away from zero, for `bits` from 0 to 62.
int32_t numerics_shift_right(int32_t value, int bits);

// value x 2^bits, saturated, for `bits` from 0 to 31.
int32_t numerics_shift_left(int32_t value, int bits);

// a x b / 2^31, rounded: the product of two of TFLite's fixed-point numbers.
int32_t numerics_fixed_product(int32_t a, int32_t b);

// 1 / (1 + a), where both have 31 fraction bits and a is not negative.
int32_t numerics_reciprocal_of_one_plus(int32_t a);

// 1 / sqrt(value) as TFLite works it out, or nearly 1 for a value under 2.
numerics_scale numerics_reciprocal_root(int32_t value);

// value x scale, rounded by TFLite's or ONNX's rule and saturated to int32.
int32_t numerics_rescale(int32_t value, numerics_scale scale);
int32_t numerics_rescale_fixed(int32_t value, numerics_scale scale);  // for a scale that is known to be TFLite's

// min(max(numerics_rescale(value, scale) + zero, low), high)
int32_t numerics_requantize(int32_t value, numerics_scale scale, int32_t zero, int32_t low, int32_t high);

static inline int32_t numerics_clamp(int64_t value, int32_t low, int32_t high) {
  return value < low ? low : value > high ? high : (int32_t)value;
}

// real / scale in float32, rounded (ties away from zero for TFLite, to even for ONNX), plus the zero point, clamped.
int32_t numerics_quantize(graph_rule rule, float real, float scale, int32_t zero, int32_t low, int32_t high);

// TFLite's ADD or SUBTRACT of a and b is
//   numerics_requantize(term(node, 0, a) + term(node, 1, b), scale(node), output zero, low, high).
// The second term of a SUBTRACT is already negated. A SQUARED_DIFFERENCE is a SUBTRACT that squares the terms' sum.
int32_t numerics_tflite_add_term(const graph_node *node, int operand, int32_t value);
numerics_scale numerics_tflite_add_scale(const graph_node *node);
// A term is the operand less its zero point, shifted up by the headroom and rescaled by this.
numerics_scale numerics_tflite_term_scale(const graph_node *node, int operand);
int numerics_tflite_headroom(const graph_node *node);

// TFLite's AVERAGE_POOL before the clamp, from the sum of `count` stored values. It ignores the quants.
int32_t numerics_tflite_average(int64_t sum, int64_t count);

// A MEAN over `count` cells is
//   numerics_requantize(sum of (x - input zero), this scale, output zero, low, high).
// TFLite's multiplier may be under 2^30.
numerics_scale numerics_mean_scale(const graph_node *node, int64_t count);

// A MULTIPLY works on the product of (a - zero) and (b - zero). TFLite requantises that by this scale, and ONNX Runtime
// hands both to onnx_multiply. It is a float32, but under LiteRT's rule.
double numerics_multiply_scale(const graph_node *node);

#endif
