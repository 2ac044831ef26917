// Softmax along the last axis: in float32, in the fixed point of TFLite's reference kernel, and as ONNX Runtime does it
// on bytes. "Qn" is an int32 with n integer bits and 31 - n fraction bits.
#include <float.h>
#include <math.h>

#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "driver/base/kernels/recipe_math.h"
#include "driver/base/kernels/shapes.h"

enum { DIFFERENCE_BITS = 5, SUM_BITS = 12, LOG_FRACTION_BITS = 4, UNKNOWN_POWER = -1, MOST_EXACT_STEPS = 1 << 20 };

// A macro, so that firmware gets the constant and not the arithmetic. For a positive number.
#define FIXED(real, integer_bits) ((int32_t)((real) * (double)(1U << (31 - (integer_bits))) + 0.5))
#define FOURTH_ROOT_2 1.18920711500272107

static int64_t row_length(const weft_tensor *x) { return x->type.shape[x->type.rank - 1]; }

static int32_t greatest_byte(const weft_tensor *x, int64_t row) {
  int32_t greatest = INT32_MIN;
  for (int64_t i = row; i < row + row_length(x); i++)
    greatest = numerics_clamp(op_load8(x->type.dtype, x->data, i), greatest, INT32_MAX);
  return greatest;
}

// Q0 to Q0, for -1/4 <= a < 0: a Taylor series of degree 4 around -1/8.
static int32_t exp_of_fraction(int32_t a) {
  const int32_t centre = 1895147668;  // exp(-1/8)
  int32_t x = a + FIXED(0.125, 0), x2 = numerics_fixed_product(x, x), x3 = numerics_fixed_product(x2, x),
          x4 = numerics_fixed_product(x2, x2);
  int32_t higher_terms =
      numerics_shift_right(numerics_fixed_product(numerics_shift_right(x4, 2) + x3, FIXED(1.0 / 3, 0)) + x2, 1);
  return numerics_clamp((int64_t)centre + numerics_fixed_product(centre, x + higher_terms), 0, INT32_MAX);
}

// Q5 to Q0, for a <= 0. Each bit of the whole quarters in a contributes a factor: exp(-1/4), exp(-1/2) and so on.
static int32_t exp_of_negative(int32_t a) {
  static const int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  if (a == 0) return INT32_MAX;
  const int32_t quarter = FIXED(0.25, DIFFERENCE_BITS), fraction = (a & (quarter - 1)) - quarter;
  int32_t result = exp_of_fraction(numerics_shift_left(fraction, DIFFERENCE_BITS));
  int64_t quarters = ((int64_t)fraction - a) / quarter;
  for (int bit = 0; bit < DIFFERENCE_BITS + 2; bit++)
    if (quarters >> bit & 1) result = numerics_fixed_product(result, factors[bit]);
  return result;
}

// The natural logarithm in Q5 of a Q12 number that is at least 1. Powers of 2 bring the number near 2^(-1/4), where a
// rational function serves.
static int32_t logarithm(int64_t number) {
  enum { TWOS_BITS = DIFFERENCE_BITS + 1 };
  const int32_t one = FIXED(1, TWOS_BITS), root_half = FIXED(0.70710678118654752, 0);
  const int32_t centre = FIXED(0.84089641525371454, 0);
  int bits = SUM_BITS;
  for (; number > INT32_MAX; bits++) number >>= 1;
  int32_t z = (int32_t)number;
  int spare = __builtin_clz(z) - 1, spare_below = __builtin_clz(numerics_fixed_product(z, root_half)) - 1;
  int32_t r = numerics_clamp(numerics_shift_left(numerics_fixed_product(z << spare, root_half), 1), 0,
                             numerics_shift_left(z, spare_below));
  int32_t twos = numerics_clamp((bits - spare - 1) * one + one / 4, (bits - spare_below) * one - one / 4, INT32_MAX);
  int32_t mean = (int32_t)(((int64_t)r + centre + 1) / 2), gap = 2 * (r - centre);
  int32_t square = numerics_fixed_product(gap, gap), cube = numerics_fixed_product(gap, square);
  int32_t above = numerics_fixed_product(gap, r) + numerics_fixed_product(cube, FIXED(11.0 / 240 * FOURTH_ROOT_2, 0));
  int32_t factor =
      FIXED(2 / FOURTH_ROOT_2 - FOURTH_ROOT_2, 0) + gap + numerics_fixed_product(FIXED(FOURTH_ROOT_2 / 20, 0), square);
  int32_t below = numerics_fixed_product(mean, factor) + numerics_fixed_product(FIXED(FOURTH_ROOT_2 / 4, 0), gap);
  int32_t rest = numerics_fixed_product(numerics_shift_right(above, TWOS_BITS), numerics_reciprocal_of_one_plus(below));
  return numerics_shift_left(numerics_fixed_product(twos, FIXED(0.69314718055994531, 0)) + rest, 1);
}

// known[d] is exp(-d x beta x scale) in Q0, worked out when it is first needed: a classifier's one row needs few.
typedef struct {
  numerics_scale scale;
  int32_t known[256];
} powers;

// Whether the exponent for so many steps below a row's greatest is sure to fit Q5.
static bool is_in_reach(const powers *p, int32_t below) {
  int64_t reach = ((INT64_C(1) << DIFFERENCE_BITS) - 1) << (31 - DIFFERENCE_BITS);
  return below <= reach >> numerics_clamp(p->scale.shift, 0, 31);
}

static int32_t power(powers *p, int32_t below) {
  if (p->known[below] == UNKNOWN_POWER)
    p->known[below] = is_in_reach(p, below) ? exp_of_negative(numerics_rescale_fixed(-below, p->scale)) : 0;
  return p->known[below];
}

// In Q12.
static int64_t sum_powers(powers *p, const weft_tensor *x, int64_t row, int32_t greatest) {
  int64_t sum = 0;
  for (int64_t i = row; i < row + row_length(x); i++)
    sum += numerics_shift_right(power(p, greatest - op_load8(x->type.dtype, x->data, i)), SUM_BITS);
  return sum;
}

typedef void fixed_row(powers *p, const weft_tensor *x, const weft_tensor *y, int64_t row);

static void shares_of_row(powers *p, const weft_tensor *x, const weft_tensor *y, int64_t row) {
  int32_t greatest = greatest_byte(x, row);
  int64_t sum = sum_powers(p, x, row, greatest);
  int bits = y->type.dtype == WEFT_INT16 ? 16 : 8;
  // sum = (1 + fraction) x 2^whole_bits
  int zeros = __builtin_clzll((uint64_t)sum), whole_bits = SUM_BITS + 32 - zeros;
  int32_t reciprocal = numerics_reciprocal_of_one_plus((int32_t)((uint64_t)sum << zeros >> 32 & INT32_MAX));
  for (int64_t i = row; i < row + row_length(x); i++) {
    int32_t share = numerics_fixed_product(reciprocal, power(p, greatest - op_load8(x->type.dtype, x->data, i)));
    int32_t steps = numerics_clamp(numerics_shift_right(share, whole_bits + 31 - bits), 0, (1 << bits) - 1);
    if (bits == 8) ((uint8_t *)y->data)[i] = (uint8_t)(steps + op_lowest(y->type.dtype));
    if (bits == 16) ((int16_t *)y->data)[i] = (int16_t)(steps + INT16_MIN);
  }
}

static void logarithms_of_row(powers *p, const weft_tensor *x, const weft_tensor *y, int64_t row) {
  int32_t greatest = greatest_byte(x, row), total = logarithm(sum_powers(p, x, row, greatest));
  for (int64_t i = row; i < row + row_length(x); i++) {
    int32_t below = greatest - op_load8(x->type.dtype, x->data, i);
    int64_t value = is_in_reach(p, below) ? (int64_t)numerics_rescale_fixed(-below, p->scale) - total : INT32_MIN;
    int32_t steps = numerics_shift_right(numerics_clamp(value, INT32_MIN, 0), 31 - DIFFERENCE_BITS - LOG_FRACTION_BITS);
    ((uint8_t *)y->data)[i] = (uint8_t)(numerics_clamp(steps, -UINT8_MAX, 0) + op_highest(y->type.dtype));
  }
}

static void start_powers(powers *p, double scale) {
  double step = scale * (1 << (31 - DIFFERENCE_BITS));
  p->scale = numerics_fixed_scale(step < INT32_MAX ? step : INT32_MAX);
  for (int d = 0; d < 256; d++) p->known[d] = UNKNOWN_POWER;
}

static weft_status run_rows(fixed_row *run_row, double scale, const weft_tensor *x, const weft_tensor *y) {
  powers p;
  start_powers(&p, scale);
  for (int64_t row = 0, end = weft_type_elements(&x->type); row < end; row += row_length(x)) run_row(&p, x, y, row);
  return WEFT_OK;
}

static weft_status run_fixed(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return run_rows(shares_of_row, node->softmax.beta * graph_scale(&node->input_quant[0], 0), x, y);
}

static weft_status run_log_fixed(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return run_rows(logarithms_of_row, graph_scale(&node->input_quant[0], 0), x, y);
}

// The runtime keeps its exponentials near the top of float32's range, and that shift takes part in their rounding.
static void fill_exponentials(float scale, int64_t length, float below_greatest[256]) {
  double shift = fmax(0, (double)(float)log((double)(FLT_MAX / (float)length)) - 5) / scale;
  for (int i = 0; i < 256; i++) below_greatest[i] = (float)exp((shift - i) * scale);
}

static weft_status run_onnx_bytes(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_dtype dtype = x->type.dtype;
  int64_t length = row_length(x);
  float below[256], steps = floorf(1 / graph_scale(&node->output_quant, 0));
  fill_exponentials(graph_scale(&node->input_quant[0], 0), length, below);
  for (int64_t row = 0, end = weft_type_elements(&x->type); row < end; row += length) {
    int32_t greatest = greatest_byte(x, row);
    float sum = 0;
    for (int64_t i = row; i < row + length; i++) sum += below[greatest - op_load8(dtype, x->data, i)];
    for (int64_t i = row; i < row + length; i++) {
      double share = nearbyint((double)below[greatest - op_load8(dtype, x->data, i)] * steps / sum);
      ((uint8_t *)y->data)[i] = (uint8_t)(int32_t)fmin(share + graph_zero(&node->output_quant, 0), op_highest(dtype));
    }
  }
  return WEFT_OK;
}

// The sum is at least 1, and at most the row's length.
static int write_floats(recipe *r, const graph_node *node, int x) {
  int below = recipe_subtract(r, x, recipe_reduce(r, WEFT_FUNCTION_MAXIMUM, x));
  if (node->softmax.beta != 1) below = WITH_FLOAT(MINIMUM, WITH_FLOAT(MULTIPLY, below, (float)node->softmax.beta), 88);
  int exponential = recipe_exp(r, below);
  return OF(MULTIPLY, exponential, recipe_reciprocal(r, recipe_reduce(r, WEFT_FUNCTION_ADD, exponential)));
}

// As numerics_reciprocal_of_one_plus, from 1 + a with its leading bit at the top.
static int write_reciprocal(recipe *r, int normal) {
  int half = WITH_INT(SHIFT_LOGICAL, normal, 1);
  int x = WITH_INT(INT_ADD, WITH_INT(FIXED_PRODUCT, half, -FIXED(32.0 / 17, 2)), FIXED(48.0 / 17, 2));
  for (int step = 0; step < 3; step++) {
    int error = OF(INT_SUBTRACT, recipe_int(r, FIXED(1, 2)), OF(FIXED_PRODUCT, half, x));
    x = OF(INT_ADD, x, WITH_INT(SHIFT_LEFT, OF(FIXED_PRODUCT, x, error), 2));
  }
  // Twice x, saturated.
  return OF(INT_ADD, WITH_INT(INT_MINIMUM, x, FIXED(2, 2)), WITH_INT(INT_MINIMUM, x, FIXED(2, 2) - 1));
}

// The table's entry for how far the byte is below its row's greatest.
static int look_up_distance(recipe *r, int x) {
  r->has_table = true;
  return recipe_unary(r, WEFT_FUNCTION_LOOKUP, OF(INT_SUBTRACT, recipe_reduce(r, WEFT_FUNCTION_INT_MAXIMUM, x), x));
}

static int write_fixed(recipe *r, const graph_node *node, int x, weft_dtype dtype) {
  powers p;
  start_powers(&p, node->softmax.beta * graph_scale(&node->input_quant[0], 0));
  for (int below = 0; below < RECIPE_TABLE_ENTRIES; below++) r->table[below] = power(&p, below);
  int exponential = look_up_distance(r, x);
  int sum = recipe_reduce(r, WEFT_FUNCTION_INT_ADD, WITH_INT(SHIFT_ROUND, exponential, SUM_BITS));
  int zeros = recipe_unary(r, WEFT_FUNCTION_LEADING_ZEROS, sum);
  int share = OF(FIXED_PRODUCT, write_reciprocal(r, OF(SHIFT_LEFT, sum, zeros)), exponential);
  int steps = OF(SHIFT_ROUND, share, OF(INT_SUBTRACT, recipe_int(r, SUM_BITS + 31 - 8), zeros));
  return recipe_narrow(r, steps, op_lowest(dtype), op_lowest(dtype), op_highest(dtype));
}

// The integer nearest to exponential x steps / sum, as float64 gives it. An estimate finds the nearest tie, and an
// exact difference says on which side of that the quotient lies. That is 0 or far over 1, since the sum is so large.
static int write_exact_share(recipe *r, int exponential, float steps, int sum) {
  const float room = 0x1p-40F;
  int below = WITH_FLOAT(MULTIPLY, sum, room), factor = recipe_float(r, steps * room);
  int estimate = OF(MULTIPLY, exponential, OF(MULTIPLY, recipe_reciprocal(r, below), factor));
  int tie =
      WITH_FLOAT(ADD, recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, recipe_unary(r, WEFT_FUNCTION_TRUNCATE, estimate)), 0.5F);
  int product = OF(MULTIPLY, tie, below), lost = recipe_fma(r, tie, below, product, RECIPE_NEGATE_ADDEND);
  int past = recipe_subtract(r, recipe_fma(r, exponential, factor, product, RECIPE_NEGATE_ADDEND), lost);
  return recipe_unary(r, WEFT_FUNCTION_TO_INT, OF(ADD, tie, recipe_clamp(r, past, -0.25F, 0.25F)));
}

static int write_onnx_bytes(recipe *r, const graph_node *node, const weft_tensor *x) {
  float below[RECIPE_TABLE_ENTRIES], steps = floorf(1 / graph_scale(&node->output_quant, 0));
  if (steps > MOST_EXACT_STEPS) return RECIPE_NONE;
  fill_exponentials(graph_scale(&node->input_quant[0], 0), row_length(x), below);
  for (int i = 0; i < RECIPE_TABLE_ENTRIES; i++) r->table[i] = (int32_t)recipe_bits(below[i]);
  int exponential = look_up_distance(r, recipe_input(r, x, 0));
  return recipe_narrow(r, write_exact_share(r, exponential, steps, recipe_sum_in_order(r, exponential)),
                       graph_zero(&node->output_quant, 0), op_lowest(x->type.dtype), op_highest(x->type.dtype));
}

static int write_softmax(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  if (x->type.dtype == WEFT_FLOAT32) return write_floats(r, node, recipe_input(r, x, 0));
  if (node->rule == GRAPH_RULE_ONNX) return write_onnx_bytes(r, node, x);
  bool fits = y->dtype != WEFT_INT16 && row_length(x) < 1 << SUM_BITS;
  return fits ? write_fixed(r, node, recipe_input(r, x, 0), y->dtype) : RECIPE_NONE;
}

static weft_status run_floats(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  WEFT_TRY(op_check_dtype(&x->type, WEFT_FLOAT32, "input"));
  return recipe_run(write_softmax, node, x, y);
}

static void tflite_log_row(const float *row, int64_t length, float *output) {
  float greatest = -INFINITY, sum = 0;
  for (int64_t i = 0; i < length; i++) greatest = fmaxf(greatest, row[i]);
  for (int64_t i = 0; i < length; i++) sum += (float)exp((double)(row[i] - greatest));
  for (int64_t i = 0; i < length; i++) output[i] = row[i] - greatest - (float)log((double)sum);
}

static weft_status run_log_floats(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  WEFT_TRY(op_check_dtype(&x->type, WEFT_FLOAT32, "input"));
  for (int64_t row = 0, length = row_length(x), end = weft_type_elements(&x->type); row < end; row += length)
    (node->rule == GRAPH_RULE_ONNX ? onnx_log_softmax : tflite_log_row)((const float *)x->data + row, length,
                                                                        (float *)y->data + row);
  return WEFT_OK;
}

static weft_status infer_softmax(const graph_node *node, const weft_tensor *x, weft_type *y) {
  bool is_onnx = node->rule == GRAPH_RULE_ONNX;
  OP_REQUIRE(x->type.rank > 0, "a scalar has no axis to normalise");
  OP_REQUIRE(!is_onnx || node->softmax.beta == 1, "beta must be 1 under ONNX's rule");
  op_take_shape(y, &x->type);
  if (is_onnx || x->type.dtype == WEFT_FLOAT32) y->dtype = x->type.dtype;
  if (x->type.dtype == WEFT_FLOAT32) return WEFT_OK;
  OP_REQUIRE(node->softmax.beta > 0 && node->softmax.beta <= DBL_MAX, "beta must be a positive number");
  WEFT_TRY(op_check_quantized_input(node, x, 0));
  if (y->dtype != WEFT_INT16) WEFT_TRY(op_check_8bit(y, "output"));
  return op_check_quant(&node->output_quant, y->dtype, 1, "output");
}

static bool is_fixed(const graph_node *node, const weft_tensor *x) {
  return op_is_8bit(x->type.dtype) && node->rule != GRAPH_RULE_ONNX;
}

static bool is_onnx_bytes(const graph_node *node, const weft_tensor *x) {
  return op_is_8bit(x->type.dtype) && node->rule == GRAPH_RULE_ONNX;
}

// inputs: x, float32 or 8-bit. The softmax of x times beta. Under TFLite's rule an 8-bit output is in steps of 1/256 up
// from its type's lowest value, and an int16 one in steps of 1/65536; under ONNX's it has x's dtype, and quant_out.
OPERATOR(softmax, OP_INPUTS(1, 1), infer_softmax, run_floats, RULE, REAL(beta, 1), QUANT_A, QUANT_OUT);
RECIPE(softmax, write_softmax);
KERNEL(softmax_fixed, softmax, is_fixed, run_fixed);
KERNEL(softmax_onnx_bytes, softmax, is_onnx_bytes, run_onnx_bytes);

static weft_status infer_log_softmax(const graph_node *node, const weft_tensor *x, weft_type *y) {
  *y = x->type;
  OP_REQUIRE(y->rank > 0, "a scalar has no axis to normalise");
  return is_fixed(node, x) ? op_check_quantized_input(node, x, 0) : op_check_dtype(y, WEFT_FLOAT32, "input");
}

// inputs: x, float32 or, under TFLite's rule, 8-bit. The logarithm of its softmax. An 8-bit output is in steps of 1/16
// down from its type's highest value.
OPERATOR(log_softmax, OP_INPUTS(1, 1), infer_log_softmax, run_log_floats, RULE, QUANT_A);
KERNEL(log_softmax_fixed, log_softmax, is_fixed, run_log_fixed);
