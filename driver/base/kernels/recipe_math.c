#include "driver/base/kernels/recipe_math.h"

#include <float.h>
#include <math.h>

enum { FRACTION_BITS = 23, FRACTION = (1 << FRACTION_BITS) - 1, BIAS = 127, ONE = BIAS << FRACTION_BITS };
enum { INFINITE = 0x7f800000, QUIET_NAN = 0x7fc00000 };
// These, less the bits of x or less half of them, are within 13% of 1 / x and within 4% of 1 / sqrt(x).
enum { RECIPROCAL_GUESS = 0x7ef311c7, ROOT_GUESS = 0x5f375a86 };

// Adding this rounds to an integer, and leaves that plus the exponent's bias in the low bits.
#define ROUNDER (0x1.8p23F + BIAS)

static int fma_of(recipe *r, int a, int b, int c) { return recipe_fma(r, a, b, c, 0); }

// c - a x b
static int residual(recipe *r, int a, int b, int c) { return recipe_fma(r, a, b, c, RECIPE_NEGATE_PRODUCT); }

int recipe_polynomial(recipe *r, int x, const float *terms, size_t count) {
  int sum = recipe_float(r, terms[0]);
  for (size_t i = 1; i < count; i++) sum = fma_of(r, sum, x, recipe_float(r, terms[i]));
  return sum;
}

int recipe_abs(recipe *r, int x) { return WITH_INT(AND, x, INT32_MAX); }

int recipe_clamp(recipe *r, int x, float low, float high) {
  return WITH_FLOAT(MINIMUM, WITH_FLOAT(MAXIMUM, x, low), high);
}

// Newton's steps from a guess made of the bits. They end one ulp short only for a significand of all ones.
int recipe_reciprocal(recipe *r, int x) {
  int y = OF(INT_SUBTRACT, recipe_int(r, RECIPROCAL_GUESS), x);
  for (int step = 0; step < 4; step++) y = fma_of(r, y, residual(r, x, y, recipe_float(r, 1)), y);
  return OF(OR, y, WITH_INT(INT_EQUAL, WITH_INT(AND, x, FRACTION), FRACTION));
}

// Markstein's correction: the remainder is exact, so the last rounding sees the true quotient's side of any tie.
int recipe_quotient(recipe *r, int x, int y, int reciprocal) {
  int guess = OF(MULTIPLY, x, reciprocal);
  return fma_of(r, residual(r, guess, y, x), reciprocal, guess);
}

// |x| = significand x 2^(exponent - BIAS), with the significand from 1 to 2, for an x that is finite and not 0.
typedef struct {
  int significand, exponent;
} unpacked;

static unpacked unpack(recipe *r, int x) {
  int size = recipe_abs(r, x),
      shift = WITH_INT(INT_MAXIMUM, WITH_INT(INT_SUBTRACT, recipe_unary(r, WEFT_FUNCTION_LEADING_ZEROS, size), 8), 0);
  int normal = OF(SHIFT_LEFT, size, shift);
  return (unpacked){WITH_INT(OR, WITH_INT(AND, normal, FRACTION), ONE),
                    OF(INT_SUBTRACT, WITH_INT(SHIFT_LOGICAL, normal, FRACTION_BITS), shift)};
}

// The bits of q x 2^scale, rounded once. q is a rounded quotient, and `remainder` says which way the true one lies.
static int pack(recipe *r, int q, int remainder, int scale) {
  int exponent = OF(INT_ADD, WITH_INT(SHIFT_LOGICAL, q, FRACTION_BITS), scale);
  int side =
      recipe_narrow(r, recipe_unary(r, WEFT_FUNCTION_TO_INT, WITH_FLOAT(MULTIPLY, remainder, 0x1p60F)), 0, -1, 1);
  int significand = WITH_INT(OR, WITH_INT(AND, q, FRACTION), 1 << FRACTION_BITS);
  int fine = OF(INT_ADD, WITH_INT(SHIFT_LEFT, significand, 2), side);
  int lost = WITH_INT(INT_MAXIMUM, OF(INT_SUBTRACT, recipe_int(r, 3), exponent), 2);
  // One less under an even result turns ties away from zero into ties to even.
  int odd = WITH_INT(AND, OF(SHIFT_LOGICAL, fine, lost), 1);
  int rounded = OF(SHIFT_ROUND, OF(INT_ADD, WITH_INT(INT_SUBTRACT, fine, 1), odd), lost);
  int field = WITH_INT(SHIFT_LEFT, recipe_narrow(r, exponent, -1, 0, 254), FRACTION_BITS);
  return WITH_INT(INT_MINIMUM, OF(INT_ADD, field, rounded), INFINITE);
}

// 1 for a finite x that is not 0. 0, infinity and NaN stay, or with `inverted` the first two change places.
static int class_of(recipe *r, int x, bool inverted) {
  int size = recipe_abs(r, x), ends = OF(OR, WITH_INT(INT_EQUAL, size, 0), WITH_INT(INT_EQUAL, size, INFINITE));
  int other = recipe_select(r, WITH_INT(INT_LESS, size, INFINITE), recipe_float(r, 1), size);
  return recipe_select(r, ends, inverted ? WITH_INT(XOR, size, INFINITE) : size, other);
}

int recipe_divide(recipe *r, int x, int y) {
  uint32_t bits;
  bool is_power = recipe_is_constant(r, y, &bits) && !(bits & FRACTION) && isnormal(recipe_real(bits));
  if (is_power) return WITH_FLOAT(MULTIPLY, x, 1 / recipe_real(bits));
  unpacked a = unpack(r, x), b = unpack(r, y);
  int q = recipe_quotient(r, a.significand, b.significand, recipe_reciprocal(r, b.significand));
  int size = pack(r, q, residual(r, q, b.significand, a.significand), OF(INT_SUBTRACT, a.exponent, b.exponent));
  int kind = OF(MULTIPLY, class_of(r, x, false), class_of(r, y, true));
  size = recipe_select(r, WITH_INT(INT_EQUAL, kind, ONE), size, kind);
  // The product leaves a NaN without a sign.
  return OF(MULTIPLY, size, WITH_INT(OR, WITH_INT(AND, OF(XOR, x, y), INT32_MIN), ONE));
}

// The short quotient needs a scale near 1, so any other goes there by a power of two, and x with it. For 0, infinity
// and NaN that factor is the reciprocal itself.
int recipe_steps(recipe *r, int x, int scale, int64_t limit) {
  uint32_t bits;
  if (!recipe_is_constant(r, scale, &bits) || !(recipe_real(bits) > 0x1p-30F && recipe_real(bits) < 0x1p30F)) {
    int kind = class_of(r, scale, true), plain = WITH_INT(INT_EQUAL, kind, ONE), sign = WITH_INT(AND, scale, INT32_MIN);
    int power = OF(INT_SUBTRACT, recipe_int(r, 2 * ONE),
                   WITH_INT(INT_MINIMUM, WITH_INT(AND, scale, INFINITE), 2 * ONE - (1 << FRACTION_BITS)));
    int factor = OF(OR, recipe_select(r, plain, power, kind), sign);
    x = OF(MULTIPLY, x, factor);
    scale = recipe_select(r, plain, OF(MULTIPLY, scale, factor), recipe_float(r, 1));
  }
  return recipe_quotient(r, OF(MINIMUM, x, WITH_FLOAT(MULTIPLY, scale, (float)limit)), scale,
                         recipe_reciprocal(r, scale));
}

// The float just under a half moves a tie past the next integer, and nothing less than a tie.
int recipe_round_away(recipe *r, int x) {
  int moved = OF(ADD, x, WITH_INT(OR, WITH_INT(AND, x, INT32_MIN), (int32_t)recipe_bits(0x1.fffffep-2F)));
  return recipe_unary(r, WEFT_FUNCTION_TRUNCATE, recipe_select(r, OF(EQUAL, x, x), moved, recipe_float(r, -INFINITY)));
}

// Goldschmidt's steps take g to the root and h to half its reciprocal, and the exact remainder rounds the last.
int recipe_sqrt(recipe *r, int x) {
  int small = WITH_FLOAT(LESS, x, 0x1p-64F);
  int v = OF(MULTIPLY, x, recipe_select(r, small, recipe_float(r, 0x1p100F), recipe_float(r, 1)));
  int guess = OF(INT_SUBTRACT, recipe_int(r, ROOT_GUESS), WITH_INT(SHIFT_LOGICAL, v, 1));
  int g = OF(MULTIPLY, v, guess), h = WITH_FLOAT(MULTIPLY, guess, 0.5F);
  for (int step = 0; step < 3; step++) {
    int error = residual(r, g, h, recipe_float(r, 0.5F));
    g = fma_of(r, g, error, g), h = fma_of(r, h, error, h);
  }
  for (int step = 0; step < 2; step++) g = fma_of(r, residual(r, g, g, v), h, g);
  int root = OF(MULTIPLY, g, recipe_select(r, small, recipe_float(r, 0x1p-50F), recipe_float(r, 1)));
  int own = OF(OR, WITH_FLOAT(EQUAL, x, 0), WITH_INT(INT_EQUAL, x, INFINITE));
  return recipe_select(r, own, x, recipe_select(r, OF(LESS, recipe_float(r, 0), x), root, recipe_int(r, QUIET_NAN)));
}

int recipe_reciprocal_root(recipe *r, int x) {
  int v = recipe_clamp(r, x, FLT_MIN, FLT_MAX);
  int y = OF(INT_SUBTRACT, recipe_int(r, ROOT_GUESS), WITH_INT(SHIFT_LOGICAL, v, 1));
  for (int step = 0; step < 3; step++)
    y = fma_of(r, y, residual(r, OF(MULTIPLY, v, y), WITH_FLOAT(MULTIPLY, y, 0.5F), recipe_float(r, 0.5F)), y);
  return y;
}

// `rounded` is an integer plus ROUNDER, and `rest` is from -1/2 to 1/2. The polynomial is a minimax fit, within 2e-9.
static recipe_power power_of(recipe *r, int rounded, int rest) {
  return (recipe_power){POLYNOMIAL_OF(rest, 0.000153533721F, 0.00133988773F, 0.00961843692F, 0.0555033237F,
                                      0.240226477F, 0.693147182F, 1),
                        WITH_INT(SHIFT_LEFT, rounded, FRACTION_BITS)};
}

recipe_power recipe_exp2(recipe *r, int x) {
  int rounded = WITH_FLOAT(ADD, x, ROUNDER);
  return power_of(r, rounded, recipe_subtract(r, x, WITH_FLOAT(ADD, rounded, -ROUNDER)));
}

int recipe_exp(recipe *r, int x) {
  x = WITH_FLOAT(MAXIMUM, x, -88);
  int log2e = recipe_float(r, (float)M_LOG2E), rounded = fma_of(r, x, log2e, recipe_float(r, ROUNDER));
  int rest = recipe_fma(r, x, log2e, WITH_FLOAT(ADD, rounded, -ROUNDER), RECIPE_NEGATE_ADDEND);
  recipe_power p = power_of(r, rounded, fma_of(r, x, recipe_float(r, (float)(M_LOG2E - (float)M_LOG2E)), rest));
  return OF(MULTIPLY, p.fraction, p.whole);
}

int recipe_rescale(recipe *r, int x, numerics_scale scale) {
  if (scale.shift > 0) x = WITH_INT(SHIFT_LEFT, x, scale.shift);
  x = WITH_INT(FIXED_PRODUCT, x, scale.multiplier);
  return scale.shift < 0 ? WITH_INT(SHIFT_ROUND, x, -scale.shift) : x;
}
