// TFLite's fixed-point arithmetic on more than 8 bits, from which its recurrent and int16 operators are built.
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/shapes.h"

static weft_status check_channels(const weft_type *given, const weft_type *x, const char *what) {
  WEFT_TRY(op_check_dtype(given, WEFT_INT32, what));
  OP_REQUIRE(given->rank == 0 || (given->rank == 1 && x->rank > 0 && given->shape[0] == x->shape[x->rank - 1]),
             "%s: expected a scalar, or one for each index of the last axis", what);
  return WEFT_OK;
}

static weft_status infer_rescale(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(x->type.dtype == WEFT_INT32 || x->type.dtype == WEFT_INT64, "the input must be int32 or int64");
  WEFT_TRY(check_channels(&x[1].type, &x->type, "multipliers"));
  WEFT_TRY(check_channels(&x[2].type, &x->type, "shifts"));
  op_take_shape(y, &x->type);
  if (op_is_8bit(y->dtype)) return op_check_clamp(node, y);
  int32_t most = y->dtype == WEFT_INT16 ? INT16_MAX : INT32_MAX;
  OP_REQUIRE(y->dtype == WEFT_INT16 || y->dtype == WEFT_INT32, "cannot rescale to %s", weft_dtype_name(y->dtype));
  OP_REQUIRE(-most - 1 <= node->low && node->low <= node->high && node->high <= most, "the clamp does not fit");
  return WEFT_OK;
}

// The multiplier is first rounded to 16 bits, so that its product with 48 bits fits.
static int32_t rescale_long(int64_t value, numerics_scale scale) {
  int64_t multiplier = numerics_clamp(((int64_t)scale.multiplier + (1 << 15)) >> 16, INT16_MIN, INT16_MAX);
  int bits = numerics_clamp(15 - (int64_t)scale.shift, 1, 62);
  return (int32_t)((int64_t)((uint64_t)value * (uint64_t)multiplier + (UINT64_C(1) << (bits - 1))) >> bits);
}

static int32_t of_channel(const weft_tensor *list, int64_t at) {
  return ((const int32_t *)list->data)[list->type.rank ? at % list->type.shape[0] : 0];
}

static weft_status run_rescale(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  int32_t zero = graph_zero(&node->output_quant, 0);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++) {
    numerics_scale scale = {GRAPH_RULE_TFLITE, of_channel(&x[1], at), of_channel(&x[2], at)};
    int64_t steps = x->type.dtype == WEFT_INT64 ? rescale_long(((const int64_t *)x->data)[at], scale)
                                                : numerics_rescale_fixed(((const int32_t *)x->data)[at], scale);
    array_store(y->type.dtype, y->data, at, (array_cell){numerics_clamp(steps + zero, node->low, node->high)});
  }
  return WEFT_OK;
}

// inputs: x int32 or int64; int32 multipliers and shifts, each a scalar or one for each index of the last axis. The
// output, of 8, 16 or 32 bits, is x x multiplier x 2^(shift - 31) as TFLite rounds it for x's type, plus the zero
// point, clamped.
OPERATOR(rescale, OP_BY_ELEMENT(3, 3), infer_rescale, run_rescale, CLAMP, QUANT_OUT);

// From here on "Qn" is an int16 with n integer bits and 15 - n fraction bits. Constants are Q0 unless marked.
enum { GATE_MOST_INTEGER_BITS = 6, ONE = INT16_MAX };

static int32_t saturate(int32_t value) { return numerics_clamp(value, INT16_MIN, INT16_MAX); }
static int32_t product(int32_t a, int32_t b) { return saturate((a * b + (1 << 14)) >> 15); }

// For -1/4 <= a < 0: a Taylor series of degree 4 around -1/8.
static int32_t exp_of_fraction(int32_t a) {
  enum { EIGHTH = 1 << 12, THIRD = 10923, CENTRE = 28918 };
  int32_t x = a + EIGHTH, x2 = product(x, x), x3 = product(x2, x), x4 = product(x2, x2);
  int32_t higher_terms = numerics_shift_right(product(numerics_shift_right(x4, 2) + x3, THIRD) + x2, 1);
  return saturate(CENTRE + product(CENTRE, x + higher_terms));
}

// Qbits to Q0, for a < 0. Each bit of the whole quarters in a contributes a factor: exp(-1/4), exp(-1/2) and so on.
static int32_t exp_of_negative(int32_t a, int bits) {
  static const int16_t factors[] = {25520, 19875, 12055, 4435, 600, 11, 0, 0, 0};
  int32_t quarter = 1 << (13 - bits), fraction = (a & (quarter - 1)) - quarter;
  int32_t result = exp_of_fraction(fraction * (1 << bits)), quarters = (fraction - a) / quarter;
  for (int bit = 0; bit < bits + 2; bit++)
    if (quarters >> bit & 1) result = product(result, factors[bit]);
  return result;
}

// 2 / (1 + a), Q0 to Q2: three Newton steps on half the divisor.
static int32_t two_over_one_plus(int32_t a) {
  enum { Q2_ONE = 1 << 13, Q2_START = 23130, Q2_SLOPE = -15420 };
  int32_t half = (a + ONE + 1) / 2, x = Q2_START + product(half, Q2_SLOPE);
  for (int step = 0; step < 3; step++) x += saturate(4 * product(x, Q2_ONE - product(half, x)));
  return x;
}

static int32_t gate(int32_t x, int bits, bool is_tanh) {
  if (x == 0) return is_tanh ? 0 : 1 << 14;
  int32_t ratio = two_over_one_plus(exp_of_negative(x < 0 ? x : -x, bits + is_tanh));
  int32_t of_magnitude = saturate(is_tanh ? 4 * (ratio - (1 << 13)) : 2 * ratio);
  return x > 0 ? of_magnitude : is_tanh ? -of_magnitude : ONE - of_magnitude;
}

static weft_status infer_gate(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(node->gate.integer_bits >= 0 && node->gate.integer_bits <= GATE_MOST_INTEGER_BITS,
             "expected 0 to %d integer bits", GATE_MOST_INTEGER_BITS);
  *y = x->type;
  return op_check_dtype(&x->type, WEFT_INT32, "input");
}

static weft_status run_gate(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++)
    ((int32_t *)y->data)[at] =
        gate(saturate(((const int32_t *)x->data)[at]), (int)node->gate.integer_bits, node->gate.tanh);
  return WEFT_OK;
}

// inputs: x int32, which is saturated to 16 bits, with so many integer bits after the sign. The output is its logistic
// function or its tanh with 15 fraction bits, as the gates of TFLite's integer LSTM work it out.
OPERATOR(gate, OP_BY_ELEMENT(1, 1), infer_gate, run_gate, INT(integer_bits), FLAG(tanh));
