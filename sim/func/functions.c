#include "sim/func/functions.h"

#include <math.h>
#include <string.h>

#include "driver/base/arithmetic.h"

enum { WIDTH = WEFT_VECTOR_WIDTH, QUIET_NAN = 0x7fc00000 };

static inline uint32_t bits_of(float real) { return isnan(real) ? QUIET_NAN : (func_word){.real = real}.bits; }

// Of two equal floats, only zeros differ, and then in their signs.
static inline uint32_t extreme(func_word a, func_word b, bool greatest) {
  if (isnan(a.real) || isnan(b.real)) return QUIET_NAN;
  if (a.real == b.real) return greatest ? a.bits & b.bits : a.bits | b.bits;
  return (a.real > b.real) == greatest ? a.bits : b.bits;
}

static inline int32_t saturate(float whole, int32_t for_nan) {
  if (isnan(whole)) return for_nan;
  return whole >= 0x1p31f ? INT32_MAX : whole < -0x1p31f ? INT32_MIN : (int32_t)whole;
}

static inline int64_t shift_round(int64_t a, uint32_t count) {
  if (count > 31) return 0;
  int64_t magnitude = ((a < 0 ? -a : a) + (INT64_C(1) << count >> 1)) >> count;
  return a < 0 ? -magnitude : magnitude;
}

static inline uint32_t entry(const uint8_t *table, uint32_t index) {
  uint32_t bits;
  memcpy(&bits, table + 4 * (size_t)(index % (WEFT_TABLE_BYTES / 4)), sizeof bits);
  return bits;
}

func_value func_function(const weft_step_fields *f, const func_value *x, const func_value *y, const func_value *z,
                         const uint8_t *table) {
  func_value v;
  // The switch stands outside the loops so that they are vectorised.
#define EACH_LANE(result)                                           \
  for (int i = 0; i < WIDTH; i++) {                                 \
    const func_word a = x->lane[i], b = y->lane[i], c = z->lane[i]; \
    (void)a, (void)b, (void)c, v.lane[i].bits = (uint32_t)(result); \
  }                                                                 \
  break
  switch ((weft_function_code)f->function) {
    case WEFT_FUNCTION_FMA: EACH_LANE(bits_of(fmaf(a.real, b.real, c.real)));
    case WEFT_FUNCTION_ADD: EACH_LANE(bits_of(a.real + c.real));
    case WEFT_FUNCTION_MULTIPLY: EACH_LANE(bits_of(a.real * b.real));
    case WEFT_FUNCTION_MAXIMUM: EACH_LANE(extreme(a, b, true));
    case WEFT_FUNCTION_MINIMUM: EACH_LANE(extreme(a, b, false));
    case WEFT_FUNCTION_LESS: EACH_LANE(a.real < b.real);
    case WEFT_FUNCTION_LESS_EQUAL: EACH_LANE(a.real <= b.real);
    case WEFT_FUNCTION_EQUAL: EACH_LANE(a.real == b.real);
    case WEFT_FUNCTION_TO_INT: EACH_LANE(saturate(rintf(a.real), INT32_MIN));
    case WEFT_FUNCTION_TRUNCATE: EACH_LANE(saturate(a.real, 0));
    case WEFT_FUNCTION_TO_FLOAT: EACH_LANE(bits_of((float)a.integer));
    case WEFT_FUNCTION_INT_ADD: EACH_LANE(a.bits + b.bits);
    case WEFT_FUNCTION_INT_SUBTRACT: EACH_LANE(a.bits - b.bits);
    case WEFT_FUNCTION_INT_MULTIPLY: EACH_LANE(a.bits * b.bits);
    case WEFT_FUNCTION_INT_MAXIMUM: EACH_LANE(most(a.integer, b.integer));
    case WEFT_FUNCTION_INT_MINIMUM: EACH_LANE(least(a.integer, b.integer));
    case WEFT_FUNCTION_INT_LESS: EACH_LANE(a.integer < b.integer);
    case WEFT_FUNCTION_INT_EQUAL: EACH_LANE(a.bits == b.bits);
    case WEFT_FUNCTION_FIXED_PRODUCT: EACH_LANE(least(((int64_t)a.integer * b.integer + (1 << 30)) >> 31, INT32_MAX));
    case WEFT_FUNCTION_AND: EACH_LANE(a.bits & b.bits);
    case WEFT_FUNCTION_OR: EACH_LANE(a.bits | b.bits);
    case WEFT_FUNCTION_XOR: EACH_LANE(a.bits ^ b.bits);
    case WEFT_FUNCTION_SHIFT_LEFT: EACH_LANE(b.bits > 31 ? 0 : a.bits << b.bits);
    case WEFT_FUNCTION_SHIFT_RIGHT: EACH_LANE(a.integer >> (b.bits > 31 ? 31 : b.bits));
    case WEFT_FUNCTION_SHIFT_LOGICAL: EACH_LANE(b.bits > 31 ? 0 : a.bits >> b.bits);
    case WEFT_FUNCTION_SHIFT_ROUND: EACH_LANE(shift_round(a.integer, b.bits));
    case WEFT_FUNCTION_LEADING_ZEROS: EACH_LANE(a.bits ? __builtin_clz(a.bits) : 32);
    case WEFT_FUNCTION_SELECT: EACH_LANE(a.bits ? b.bits : c.bits);
    case WEFT_FUNCTION_COPY: EACH_LANE(a.bits);
    case WEFT_FUNCTION_SWAP: EACH_LANE(x->lane[i ^ (f->constant % WIDTH)].bits);
    case WEFT_FUNCTION_LOOKUP: EACH_LANE(entry(table, a.bits));
  }
#undef EACH_LANE
  return v;
}
