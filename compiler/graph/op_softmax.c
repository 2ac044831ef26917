// Softmax in float32, and in the fixed point of TFLite's reference kernel.
// "Qn" is an int32 with n integer bits and 31 - n fraction bits.
#include <math.h>

#include "compiler/graph/numerics.h"
#include "compiler/graph/operator.h"

enum { DIFFERENCE_BITS = 5, SUM_BITS = 12 };

static int32_t to_fixed(double real, int integer_bits) { return (int32_t)llround(ldexp(real, 31 - integer_bits)); }

// Q0 to Q0, for -1/4 <= a < 0: a Taylor series of degree 4 around -1/8.
static int32_t exp_of_fraction(int32_t a) {
  int32_t x = a + to_fixed(0.125, 0), x2 = numerics_fixed_product(x, x), x3 = numerics_fixed_product(x2, x),
          x4 = numerics_fixed_product(x2, x2);
  int32_t higher_terms =
      numerics_shift_right(numerics_fixed_product(numerics_shift_right(x4, 2) + x3, to_fixed(1.0 / 3, 0)) + x2, 1);
  int32_t centre = to_fixed(exp(-0.125), 0);
  return numerics_clamp((int64_t)centre + numerics_fixed_product(centre, x + higher_terms), 0, INT32_MAX);
}

// Q5 to Q0, for a <= 0. Each bit of the whole quarters in a contributes a constant factor.
static int32_t exp_of_negative(int32_t a) {
  if (a == 0) return INT32_MAX;
  int32_t quarter = to_fixed(0.25, DIFFERENCE_BITS), fraction = (a & (quarter - 1)) - quarter;
  int32_t result = exp_of_fraction(numerics_shift_left(fraction, DIFFERENCE_BITS));
  int64_t quarters = ((int64_t)fraction - a) / quarter;
  for (int bit = 0; bit < DIFFERENCE_BITS + 2; bit++) {
    if (quarters >> bit & 1) result = numerics_fixed_product(result, to_fixed(exp(-ldexp(0.25, bit)), 0));
  }
  return result;
}

// 1 / (1 + a), Q0 to Q0: three Newton steps in Q2 on half the divisor.
static int32_t reciprocal_of_one_plus(int32_t a) {
  int32_t half = (int32_t)(((int64_t)a + INT32_MAX + 1) / 2);
  int32_t x = to_fixed(48.0 / 17, 2) + numerics_fixed_product(half, to_fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; step++)
    x += numerics_shift_left(numerics_fixed_product(x, to_fixed(1, 2) - numerics_fixed_product(half, x)), 2);
  return numerics_shift_left(x, 1);
}

static double beta_of(const graph_node *node) { return node->real_count ? node->reals[0] : 1; }

// powers[d] is exp(-d x beta x scale) in Q0, and 0 once the exponent is outside Q5.
static void fill_powers(const graph_node *node, int32_t powers[256]) {
  double step = ldexp(beta_of(node) * graph_scale(&node->input_quant[0], 0), 31 - DIFFERENCE_BITS);
  numerics_scale scale = numerics_fixed_scale(fmin(step, INT32_MAX));
  double radius = floor(ldexp((1 << DIFFERENCE_BITS) - 1, 31 - DIFFERENCE_BITS - scale.shift));
  for (int d = 0; d < 256; d++) powers[d] = d <= radius ? exp_of_negative(numerics_rescale(-d, scale)) : 0;
}

static void softmax_fixed(const graph *g, const graph_node *node, const int32_t powers[256], const void *row,
                          int64_t length, uint8_t *output) {
  weft_dtype dtype = op_input(g, node, 0)->dtype;
  int32_t greatest = op_lowest(dtype);
  for (int64_t i = 0; i < length; i++) greatest = numerics_clamp(op_load8(dtype, row, i), greatest, INT32_MAX);
  int64_t sum = 0;
  for (int64_t i = 0; i < length; i++)
    sum += numerics_shift_right(powers[greatest - op_load8(dtype, row, i)], SUM_BITS);
  // sum = (1 + fraction) x 2^whole_bits
  int zeros = __builtin_clzll((uint64_t)sum), whole_bits = SUM_BITS + 32 - zeros;
  int32_t reciprocal = reciprocal_of_one_plus((int32_t)((uint64_t)sum << zeros >> 32 & INT32_MAX));
  for (int64_t i = 0; i < length; i++) {
    int32_t share = numerics_fixed_product(reciprocal, powers[greatest - op_load8(dtype, row, i)]);
    output[i] = (uint8_t)(numerics_clamp(numerics_shift_right(share, whole_bits + 31 - 8), 0, UINT8_MAX) +
                          op_lowest(op_output(g, node)->dtype));
  }
}

static void softmax_float(float beta, const float *row, int64_t length, float *output) {
  float greatest = -INFINITY, sum = 0;
  for (int64_t i = 0; i < length; i++) greatest = fmaxf(greatest, row[i]);
  for (int64_t i = 0; i < length; i++) {
    output[i] = expf((row[i] - greatest) * beta);
    sum += output[i];
  }
  for (int64_t i = 0; i < length; i++) output[i] /= sum;
}

weft_status op_check_softmax(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  weft_type expected = *op_input(g, node, 0);
  OP_REQUIRE(expected.rank > 0, "a scalar has no axis to normalise");
  if (expected.dtype != WEFT_FLOAT32) {
    OP_REQUIRE(beta_of(node) > 0 && isfinite(beta_of(node)), "beta must be a positive number");
    WEFT_TRY(op_check_quantized_input(g, node, 0));
    WEFT_TRY(op_check_8bit(op_output(g, node), "output"));
    expected.dtype = op_output(g, node)->dtype;
  }
  return op_check_output(g, node, &expected);
}

weft_status op_run_softmax(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  int64_t length = x->shape[x->rank - 1], elements = weft_type_elements(x);
  int32_t powers[256];
  if (x->dtype != WEFT_FLOAT32) fill_powers(node, powers);
  for (int64_t at = 0; at < elements; at += length) {
    if (x->dtype == WEFT_FLOAT32) {
      softmax_float((float)beta_of(node), (const float *)inputs[0] + at, length, (float *)output + at);
    } else {
      softmax_fixed(g, node, powers, (const uint8_t *)inputs[0] + at, length, (uint8_t *)output + at);
    }
  }
  return WEFT_OK;
}
