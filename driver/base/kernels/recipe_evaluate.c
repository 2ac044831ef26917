// The vector unit's functions, for the host. `func` and the Verilog state them again, on purpose.
#include <math.h>

#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/recipe.h"

enum { QUIET_NAN = 0x7fc00000 };
#define SIGN 0x80000000U

static uint32_t canonical(float value) { return isnan(value) ? QUIET_NAN : recipe_bits(value); }

// Of equal values the greater has no sign bit unless both have.
static uint32_t extreme(bool greatest, uint32_t a, uint32_t b) {
  float x = recipe_real(a), y = recipe_real(b);
  if (isnan(x) || isnan(y)) return QUIET_NAN;
  return x == y ? (greatest ? a & b : a | b) : (x > y) == greatest ? a : b;
}

static uint32_t saturated(float whole, int32_t for_nan) {
  if (isnan(whole)) return (uint32_t)for_nan;
  return (uint32_t)(whole >= 0x1p31F ? INT32_MAX : whole <= -0x1p31F ? INT32_MIN : (int32_t)whole);
}

// A loop for each function, so that the choice is made once.
#define EACH(value)                                                             \
  for (int i = 0; i < count; i++) {                                             \
    uint32_t a = operands[0][i] ^ flip_a, b = second[i], c = third[i] ^ flip_c; \
    float fa = recipe_real(a), fb = recipe_real(b), fc = recipe_real(c);        \
    int32_t sa = (int32_t)a, sb = (int32_t)b;                                   \
    (void)fa, (void)fb, (void)fc, (void)sa, (void)sb;                           \
    y[i] = (uint32_t)(value);                                                   \
  }                                                                             \
  return

void recipe_evaluate(const recipe *r, const recipe_step *step, const uint32_t *const operands[3], uint32_t *y,
                     int count) {
  const uint32_t *second = operands[step->operands[1] != RECIPE_NONE];
  const uint32_t *third = operands[step->operands[2] != RECIPE_NONE ? 2 : 0];
  uint32_t flip_a = step->negations & RECIPE_NEGATE_PRODUCT ? SIGN : 0;
  uint32_t flip_c = step->negations & RECIPE_NEGATE_ADDEND ? SIGN : 0;
  if (step->kind == RECIPE_NARROW) {
    EACH(numerics_clamp((int64_t)sa + (int32_t)step->bits, sb, (int32_t)c));
  }
  switch ((weft_function_code)step->function) {
    case WEFT_FUNCTION_FMA: EACH(canonical(fmaf(fa, fb, fc)));
    case WEFT_FUNCTION_ADD: EACH(canonical(fa + fc));
    case WEFT_FUNCTION_MULTIPLY: EACH(canonical(fa * fb));
    case WEFT_FUNCTION_MAXIMUM: EACH(extreme(true, a, b));
    case WEFT_FUNCTION_MINIMUM: EACH(extreme(false, a, b));
    case WEFT_FUNCTION_LESS: EACH(fa < fb);
    case WEFT_FUNCTION_LESS_EQUAL: EACH(fa <= fb);
    case WEFT_FUNCTION_EQUAL: EACH(fa == fb);
    case WEFT_FUNCTION_TO_FLOAT: EACH(recipe_bits((float)sa));
    case WEFT_FUNCTION_TO_INT: EACH(saturated(nearbyintf(fa), INT32_MIN));
    case WEFT_FUNCTION_TRUNCATE: EACH(saturated(fa, 0));
    case WEFT_FUNCTION_INT_ADD: EACH(a + b);
    case WEFT_FUNCTION_INT_SUBTRACT: EACH(a - b);
    case WEFT_FUNCTION_INT_MULTIPLY: EACH(a * b);
    case WEFT_FUNCTION_INT_MAXIMUM: EACH(sa > sb ? a : b);
    case WEFT_FUNCTION_INT_MINIMUM: EACH(sa < sb ? a : b);
    case WEFT_FUNCTION_INT_LESS: EACH(sa < sb);
    case WEFT_FUNCTION_INT_EQUAL: EACH(a == b);
    case WEFT_FUNCTION_FIXED_PRODUCT: EACH(numerics_fixed_product(sa, sb));
    case WEFT_FUNCTION_AND: EACH(a & b);
    case WEFT_FUNCTION_OR: EACH(a | b);
    case WEFT_FUNCTION_XOR: EACH(a ^ b);
    case WEFT_FUNCTION_SHIFT_LEFT: EACH(b < 32 ? a << b : 0);
    case WEFT_FUNCTION_SHIFT_RIGHT: EACH(sa >> (b < 32 ? b : 31));
    case WEFT_FUNCTION_SHIFT_LOGICAL: EACH(b < 32 ? a >> b : 0);
    case WEFT_FUNCTION_SHIFT_ROUND: EACH(b < 32 ? numerics_shift_right(sa, sb) : 0);
    case WEFT_FUNCTION_LEADING_ZEROS: EACH(a ? __builtin_clz(a) : 32);
    case WEFT_FUNCTION_SELECT: EACH(a ? b : c);
    case WEFT_FUNCTION_LOOKUP: EACH(r->table[a % RECIPE_TABLE_ENTRIES]);
    // Only a body moves values between registers and lanes.
    case WEFT_FUNCTION_SWAP:
    case WEFT_FUNCTION_COPY: EACH(a);
  }
}
