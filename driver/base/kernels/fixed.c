// TFLite's fixed-point arithmetic on more than 8 bits, from which its recurrent and int16 operators are built.
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/recipe_math.h"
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
  OP_REQUIRE(op_is_8bit(y->dtype) || y->dtype == WEFT_INT16 || y->dtype == WEFT_INT32, "cannot rescale to %s",
             weft_dtype_name(y->dtype));
  return op_check_clamp(node, y);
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

static int write_rescale(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  (void)y;
  if (x->type.dtype != WEFT_INT32) return RECIPE_NONE;
  int steps = recipe_input(r, x, 0), multiplier = recipe_input(r, x, 1), shift = recipe_input(r, x, 2);
  int left = WITH_INT(INT_MINIMUM, WITH_INT(INT_MAXIMUM, shift, 0), 31);
  int right = OF(INT_SUBTRACT, recipe_int(r, 0), WITH_INT(INT_MINIMUM, shift, 0));
  uint32_t bits;
  if (!recipe_is_constant(r, left, &bits) || bits) steps = OF(SHIFT_LEFT, steps, left);
  steps = OF(SHIFT_ROUND, OF(FIXED_PRODUCT, steps, multiplier), right);
  return recipe_narrow(r, steps, graph_zero(&node->output_quant, 0), node->low, node->high);
}

// inputs: x int32 or int64; int32 multipliers and shifts, each a scalar or one for each index of the last axis. The
// output, of 8, 16 or 32 bits, is x x multiplier x 2^(shift - 31) as TFLite rounds it for x's type, plus the zero
// point, clamped.
OPERATOR(rescale, OP_BY_ELEMENT(3, 3), infer_rescale, run_rescale, CLAMP, QUANT_OUT);
RECIPE(rescale, write_rescale);

// From here on "Qn" is an int16 with n integer bits and 15 - n fraction bits. Constants are Q0 unless marked.
enum { GATE_MOST_INTEGER_BITS = 6, ONE = INT16_MAX, Q2_ONE = 1 << 13 };

// a x b / 2^15, rounded.
static int product(recipe *r, int a, int b) { return OF(FIXED_PRODUCT, a, WITH_INT(SHIFT_LEFT, b, 16)); }
static int times(recipe *r, int a, int32_t b) { return product(r, a, recipe_int(r, b)); }
static int less(recipe *r, int32_t a, int b) { return OF(INT_SUBTRACT, recipe_int(r, a), b); }

// For -1/4 <= a < 0: a Taylor series of degree 4 around -1/8.
static int exp_of_fraction(recipe *r, int a) {
  enum { EIGHTH = 1 << 12, THIRD = 10923, CENTRE = 28918 };
  int x = WITH_INT(INT_ADD, a, EIGHTH), x2 = product(r, x, x), x3 = product(r, x2, x), x4 = product(r, x2, x2);
  int highest_terms = times(r, OF(INT_ADD, WITH_INT(SHIFT_ROUND, x4, 2), x3), THIRD);
  int terms = OF(INT_ADD, x, WITH_INT(SHIFT_ROUND, OF(INT_ADD, highest_terms, x2), 1));
  return WITH_INT(INT_MINIMUM, WITH_INT(INT_ADD, times(r, terms, CENTRE), CENTRE), ONE);
}

// Qbits to Q0, for a < 0. Each bit of the whole quarters in a contributes a factor: exp(-1/4), exp(-1/2) and so on.
static int exp_of_negative(recipe *r, int a, int bits) {
  static const int16_t factors[] = {25520, 19875, 12055, 4435, 600, 11, 0, 0, 0};
  int32_t quarter = 1 << (13 - bits);
  int fraction = WITH_INT(OR, a, -quarter), quarters = OF(INT_SUBTRACT, fraction, a);
  int result = exp_of_fraction(r, WITH_INT(SHIFT_LEFT, fraction, bits));
  for (int bit = 0; bit < bits + 2; bit++) {
    int applies = WITH_INT(AND, quarters, quarter << bit);
    result = recipe_select(r, applies, times(r, result, factors[bit]), result);
  }
  return result;
}

// 2 / (1 + a), Q0 to Q2: three Newton steps on half the divisor.
static int two_over_one_plus(recipe *r, int a) {
  enum { Q2_START = 23130, Q2_SLOPE = -15420 };
  int half = WITH_INT(SHIFT_RIGHT, WITH_INT(INT_ADD, a, ONE + 1), 1);
  int x = WITH_INT(INT_ADD, times(r, half, Q2_SLOPE), Q2_START);
  for (int step = 0; step < 3; step++)
    x = OF(INT_ADD, x, WITH_INT(SHIFT_LEFT, product(r, x, less(r, Q2_ONE, product(r, x, half))), 2));
  return x;
}

static int write_gate(recipe *r, const graph_node *node, const weft_tensor *input, const weft_type *y) {
  (void)y;
  bool is_tanh = node->gate.tanh;
  int x = WITH_INT(INT_MAXIMUM, WITH_INT(INT_MINIMUM, recipe_input(r, input, 0), INT16_MAX), INT16_MIN);
  int below = OF(INT_MINIMUM, x, less(r, 0, x));
  int ratio = two_over_one_plus(r, exp_of_negative(r, below, (int)node->gate.integer_bits + is_tanh));
  if (is_tanh) ratio = WITH_INT(INT_SUBTRACT, ratio, Q2_ONE);
  int rising = WITH_INT(INT_MINIMUM, WITH_INT(SHIFT_LEFT, ratio, 1 + is_tanh), ONE);
  int falling = less(r, is_tanh ? 0 : ONE, rising), is_negative = WITH_INT(INT_LESS, x, 0);
  return recipe_select(r, x, recipe_select(r, is_negative, falling, rising), recipe_int(r, is_tanh ? 0 : 1 << 14));
}

static weft_status infer_gate(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(node->gate.integer_bits >= 0 && node->gate.integer_bits <= GATE_MOST_INTEGER_BITS,
             "expected 0 to %d integer bits", GATE_MOST_INTEGER_BITS);
  *y = x->type;
  return op_check_dtype(&x->type, WEFT_INT32, "input");
}

static weft_status run_gate(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return recipe_run(write_gate, node, x, y);
}

// inputs: x int32, which is saturated to 16 bits, with so many integer bits after the sign. The output is its logistic
// function or its tanh with 15 fraction bits, as the gates of TFLite's integer LSTM work it out.
OPERATOR(gate, OP_BY_ELEMENT(1, 1), infer_gate, run_gate, INT(integer_bits), FLAG(tanh));
RECIPE(gate, write_gate);
