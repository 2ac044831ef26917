#include "driver/base/kernels/recipe_cell.h"

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "driver/base/kernels/recipe_math.h"

static int refuse(recipe *r) {
  r->failed = true;
  return RECIPE_NONE;
}

static int bits_of(weft_dtype dtype) { return 8 * (int)weft_dtype_bytes(dtype); }
static int32_t highest(weft_dtype dtype) {
  return (int32_t)(UINT32_MAX >> (32 - bits_of(dtype) + array_is_signed(dtype)));
}
static int32_t lowest(weft_dtype dtype) { return array_is_signed(dtype) ? -highest(dtype) - 1 : 0; }
static bool fits_word(weft_dtype dtype) { return bits_of(dtype) <= 32 && dtype != WEFT_UINT32; }

int cell_input(recipe *r, const weft_tensor *x, int i) {
  int word = recipe_input(r, x, i);
  return x[i].type.dtype == WEFT_BOOL ? WITH_INT(INT_MINIMUM, word, 1) : word;
}

static int is_true(recipe *r, int x) { return WITH_INT(XOR, WITH_INT(INT_EQUAL, x, 0), 1); }

int cell_result(recipe *r, weft_dtype dtype, int x) {
  if (!fits_word(dtype)) return refuse(r);
  if (bits_of(dtype) == 32) return x;
  if (dtype == WEFT_BOOL) return recipe_narrow(r, is_true(r, x), 0, 0, 1);
  int spare = 32 - bits_of(dtype);
  x = array_is_signed(dtype) ? WITH_INT(SHIFT_RIGHT, WITH_INT(SHIFT_LEFT, x, spare), spare)
                             : WITH_INT(AND, x, highest(dtype));
  return recipe_narrow(r, x, 0, lowest(dtype), highest(dtype));
}

// A float passes through a product, which leaves the one NaN.
int cell_convert(recipe *r, weft_dtype from, weft_dtype to, int x) {
  if (!fits_word(to)) return refuse(r);
  if (from != WEFT_FLOAT32) return to == WEFT_FLOAT32 ? recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, x) : x;
  if (to == WEFT_FLOAT32) return WITH_FLOAT(MULTIPLY, x, 1);
  if (to == WEFT_BOOL) return recipe_abs(r, x);
  x = recipe_unary(r, WEFT_FUNCTION_TRUNCATE, x);
  return to == WEFT_INT32 ? x : recipe_narrow(r, x, 0, lowest(to), highest(to));
}

// `whole` is |x| or x made an integer, which takes x's sign. Floats from 2^23 up are integers already.
static int keep_sign(recipe *r, int x, int whole) {
  int signed_whole = OF(OR, recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, whole), WITH_INT(AND, x, INT32_MIN));
  return WITH_FLOAT(MULTIPLY, recipe_select(r, WITH_FLOAT(LESS, recipe_abs(r, x), 0x1p23F), signed_whole, x), 1);
}

static int round_towards(recipe *r, int x, bool up) {
  int nearest = recipe_unary(r, WEFT_FUNCTION_TO_INT, x), real = recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, nearest);
  return keep_sign(r, x, up ? OF(INT_ADD, nearest, OF(LESS, real, x)) : OF(INT_SUBTRACT, nearest, OF(LESS, x, real)));
}

// The two polynomials of one of ONNX Runtime's rational approximations.
static void write_ratio(recipe *r, const onnx_ratio *ratio, int x, int *above, int *below) {
  x = recipe_clamp(r, x, -ratio->bound, ratio->bound);
  int square = OF(MULTIPLY, x, x);
  *above = OF(MULTIPLY, recipe_polynomial(r, square, ratio->odd, ratio->odd_count), x);
  *below = recipe_polynomial(r, square, ratio->even, ratio->even_count);
}

// This and the next are cell.c's, step for step.
static int write_xla_tanh(recipe *r, int x) {
  int near = recipe_clamp(r, x, -7.99881172F, 7.99881172F), square = OF(MULTIPLY, near, near), size = recipe_abs(r, x);
  int ratio = recipe_divide(r, OF(MULTIPLY, near, POLYNOMIAL_OF(square, XLA_TANH_ODD_TERMS)),
                            POLYNOMIAL_OF(square, XLA_TANH_EVEN_TERMS));
  int one = WITH_FLOAT(OR, WITH_INT(AND, x, INT32_MIN), 1), far = OF(LESS_EQUAL, recipe_float(r, 20), size);
  return recipe_select(r, WITH_FLOAT(LESS, size, 0.0004F), x, recipe_select(r, far, one, ratio));
}

static int write_xla_exp(recipe *r, int x) {
  x = recipe_clamp(r, x, -87.8F, 88.8F);
  int scaled = POLYNOMIAL_OF(x, 1.44269504F, 0.5F), nearest = recipe_unary(r, WEFT_FUNCTION_TO_INT, scaled);
  int floor = OF(INT_SUBTRACT, nearest, OF(LESS, scaled, recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, nearest)));
  int exponent = WITH_INT(INT_MINIMUM, floor, 127), twos = recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, exponent);
  int rest = recipe_fma(r, twos, recipe_float(r, -0.693359375F), x, 0);
  rest = recipe_fma(r, twos, recipe_float(r, 2.12194440e-4F), rest, 0);
  int series = recipe_fma(r, POLYNOMIAL_OF(rest, XLA_EXP_TERMS), OF(MULTIPLY, rest, rest), rest, 0);
  int result = OF(MULTIPLY, WITH_FLOAT(ADD, series, 1), WITH_INT(SHIFT_LEFT, WITH_INT(INT_ADD, exponent, 127), 23));
  return recipe_select(r, WITH_FLOAT(LESS, result, 0x1p-126F), recipe_float(r, 0), result);
}

// The others are the C library's, in float64.
static int apply_real(recipe *r, array_unary function, int x) {
  int above, below;
  if (function == ARRAY_NEGATE) return WITH_FLOAT(MULTIPLY, x, -1);
  if (function == ARRAY_ABS) return WITH_FLOAT(MULTIPLY, recipe_abs(r, x), 1);
  if (function == ARRAY_FLOOR || function == ARRAY_CEIL) return round_towards(r, x, function == ARRAY_CEIL);
  if (function == ARRAY_ROUND_EVEN) return keep_sign(r, x, recipe_unary(r, WEFT_FUNCTION_TO_INT, x));
  if (function == ARRAY_ROUND_AWAY) return keep_sign(r, x, recipe_round_away(r, x));
  if (function == ARRAY_SQRT) return recipe_sqrt(r, x);
  if (function == ARRAY_EXP_XLA) return write_xla_exp(r, x);
  if (function == ARRAY_TANH_XLA) return write_xla_tanh(r, x);
  if (function != ARRAY_LOGISTIC_ONNX && function != ARRAY_TANH_ONNX) return refuse(r);
  write_ratio(r, function == ARRAY_TANH_ONNX ? &onnx_tanh_ratio : &onnx_sigmoid_ratio, x, &above, &below);
  if (function == ARRAY_TANH_ONNX) return recipe_divide(r, above, below);
  // The half hides any quotient that is too small for the short way.
  return WITH_FLOAT(MAXIMUM, WITH_FLOAT(ADD, recipe_quotient(r, above, below, recipe_reciprocal(r, below)), 0.5F), 0);
}

int cell_apply(recipe *r, array_unary function, weft_dtype dtype, int x) {
  if (dtype == WEFT_FLOAT32) return apply_real(r, function, x);
  if (function == ARRAY_NOT) return WITH_INT(XOR, x, dtype == WEFT_BOOL ? 1 : -1);
  if (function == ARRAY_SIGN) return recipe_narrow(r, x, 0, -1, 1);
  int negated = OF(INT_SUBTRACT, recipe_int(r, 0), x);
  return function == ARRAY_ABS ? OF(INT_MAXIMUM, x, negated) : negated;
}

weft_function_code cell_simple_function(array_binary function, weft_dtype dtype) {
  static const weft_function_code functions[][2] = {
      [ARRAY_ADD] = {WEFT_FUNCTION_INT_ADD, WEFT_FUNCTION_ADD},
      [ARRAY_MULTIPLY] = {WEFT_FUNCTION_INT_MULTIPLY, WEFT_FUNCTION_MULTIPLY},
      [ARRAY_MAXIMUM] = {WEFT_FUNCTION_INT_MAXIMUM, WEFT_FUNCTION_MAXIMUM},
      [ARRAY_MINIMUM] = {WEFT_FUNCTION_INT_MINIMUM, WEFT_FUNCTION_MINIMUM},
      [ARRAY_AND] = {WEFT_FUNCTION_AND},
      [ARRAY_OR] = {WEFT_FUNCTION_OR},
      [ARRAY_XOR] = {WEFT_FUNCTION_XOR}};
  return functions[function][dtype == WEFT_FLOAT32];
}

// Only by a constant power of two. The quotient is rounded towards zero.
static int divide_integer(recipe *r, int x, int y) {
  uint32_t divisor;
  if (!recipe_is_constant(r, y, &divisor) || (int32_t)divisor <= 0 || divisor & (divisor - 1)) return refuse(r);
  int lift = WITH_INT(AND, WITH_INT(SHIFT_RIGHT, x, 31), (int32_t)divisor - 1);
  return WITH_INT(SHIFT_RIGHT, OF(INT_ADD, x, lift), __builtin_ctz(divisor));
}

int cell_combine(recipe *r, array_binary function, weft_dtype dtype, int x, int y) {
  if (function <= ARRAY_XOR) return recipe_binary(r, cell_simple_function(function, dtype), x, y);
  if (function == ARRAY_SUBTRACT) return dtype == WEFT_FLOAT32 ? recipe_subtract(r, x, y) : OF(INT_SUBTRACT, x, y);
  if (dtype == WEFT_FLOAT32) return function == ARRAY_DIVIDE ? recipe_divide(r, x, y) : refuse(r);
  if (function == ARRAY_DIVIDE) return divide_integer(r, x, y);
  if (dtype != WEFT_INT32 || function < ARRAY_SHIFT_LEFT) return refuse(r);
  if (function == ARRAY_SHIFT_LEFT) return OF(SHIFT_LEFT, x, y);
  return function == ARRAY_SHIFT_RIGHT_LOGICAL ? OF(SHIFT_LOGICAL, x, y) : OF(SHIFT_RIGHT, x, y);
}

int cell_compare(recipe *r, array_comparison comparison, weft_dtype dtype, int x, int y) {
  bool real = dtype == WEFT_FLOAT32;
  switch (comparison) {
    case ARRAY_EQUAL: return real ? OF(EQUAL, x, y) : OF(INT_EQUAL, x, y);
    case ARRAY_NOT_EQUAL: return WITH_INT(XOR, cell_compare(r, ARRAY_EQUAL, dtype, x, y), 1);
    case ARRAY_GREATER_EQUAL: return cell_compare(r, ARRAY_LESS_EQUAL, dtype, y, x);
    case ARRAY_GREATER: return cell_compare(r, ARRAY_LESS, dtype, y, x);
    case ARRAY_LESS_EQUAL: return real ? OF(LESS_EQUAL, x, y) : WITH_INT(XOR, OF(INT_LESS, y, x), 1);
    case ARRAY_LESS: break;
  }
  return real ? OF(LESS, x, y) : OF(INT_LESS, x, y);
}
