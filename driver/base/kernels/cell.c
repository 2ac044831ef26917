#include "driver/base/kernels/cell.h"

#include <math.h>

#include "driver/base/kernels/numerics_onnx.h"

array_cell array_load(weft_dtype dtype, const void *data, int64_t at) {
  switch (dtype) {
    case WEFT_INT8: return (array_cell){((const int8_t *)data)[at]};
    case WEFT_UINT8: return (array_cell){((const uint8_t *)data)[at]};
    case WEFT_INT16: return (array_cell){((const int16_t *)data)[at]};
    case WEFT_UINT16: return (array_cell){((const uint16_t *)data)[at]};
    case WEFT_INT32: return (array_cell){((const int32_t *)data)[at]};
    case WEFT_UINT32: return (array_cell){((const uint32_t *)data)[at]};
    case WEFT_FLOAT32: return (array_cell){.real = ((const float *)data)[at]};
    case WEFT_FLOAT64: return (array_cell){.real = ((const double *)data)[at]};
    case WEFT_BOOL: return (array_cell){((const uint8_t *)data)[at] != 0};
    default: return (array_cell){((const int64_t *)data)[at]};
  }
}

void array_store(weft_dtype dtype, void *data, int64_t at, array_cell value) {
  switch (dtype) {
    case WEFT_INT16:
    case WEFT_UINT16: ((uint16_t *)data)[at] = (uint16_t)value.whole; break;
    case WEFT_INT32:
    case WEFT_UINT32: ((uint32_t *)data)[at] = (uint32_t)value.whole; break;
    case WEFT_INT64:
    case WEFT_UINT64: ((int64_t *)data)[at] = value.whole; break;
    case WEFT_FLOAT32: ((float *)data)[at] = isnan(value.real) ? NAN : (float)value.real; break;
    case WEFT_FLOAT64: ((double *)data)[at] = isnan(value.real) ? (double)NAN : value.real; break;
    default: ((uint8_t *)data)[at] = (uint8_t)value.whole;
  }
}

static array_cell wrapped(weft_dtype dtype, uint64_t bits) {
  switch (dtype) {
    case WEFT_INT8: return (array_cell){(int8_t)bits};
    case WEFT_UINT8: return (array_cell){(uint8_t)bits};
    case WEFT_INT16: return (array_cell){(int16_t)bits};
    case WEFT_UINT16: return (array_cell){(uint16_t)bits};
    case WEFT_INT32: return (array_cell){(int32_t)bits};
    case WEFT_UINT32: return (array_cell){(uint32_t)bits};
    case WEFT_BOOL: return (array_cell){bits != 0};
    default: return (array_cell){(int64_t)bits};
  }
}

// A double has more than twice a float's digits, so + - x / and sqrt through it round as they would directly.
static array_cell rounded(weft_dtype dtype, double real) {
  return (array_cell){.real = dtype == WEFT_FLOAT32 ? (float)real : real};
}

static array_cell saturated(weft_dtype dtype, double real) {
  if (isnan(real)) return (array_cell){0};
  bool is_signed = array_is_signed(dtype);
  uint64_t highest = UINT64_MAX >> (64 - 8 * weft_dtype_bytes(dtype) + is_signed);
  if (real >= (double)highest) return wrapped(dtype, highest);
  if (!is_signed) return wrapped(dtype, real > 0 ? (uint64_t)real : 0);
  return wrapped(dtype, real <= -(double)highest - 1 ? ~highest : (uint64_t)(int64_t)real);
}

array_cell array_convert(weft_dtype from, weft_dtype to, array_cell x) {
  if (array_is_float(from)) {
    if (to == WEFT_BOOL) return (array_cell){x.real != 0};
    return array_is_float(to) ? rounded(to, x.real) : saturated(to, x.real);
  }
  if (!array_is_float(to)) return wrapped(to, x.whole);
  // Going through a double would round a 64-bit integer twice.
  if (to == WEFT_FLOAT32) return rounded(to, from == WEFT_UINT64 ? (float)(uint64_t)x.whole : (float)x.whole);
  return rounded(to, from == WEFT_UINT64 ? (double)(uint64_t)x.whole : (double)x.whole);
}

#define POLYNOMIAL(x, ...) polynomial(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

// From the highest power, with the multiply-adds that XLA's code generator fuses.
static float polynomial(float x, const float *terms, size_t count) {
  float sum = terms[0];
  for (size_t i = 1; i < count; i++) sum = fmaf(sum, x, terms[i]);
  return sum;
}

// Eigen's rational approximation.
static float xla_tanh(float x) {
  if (!(fabsf(x) >= 0.0004F)) return x;
  if (fabsf(x) >= 20) return copysignf(1, x);
  x = copysignf(fminf(fabsf(x), 7.99881172F), x);
  return x * POLYNOMIAL(x * x, XLA_TANH_ODD_TERMS) / POLYNOMIAL(x * x, XLA_TANH_EVEN_TERMS);
}

// Cephes' approximation. Subnormal results become 0.
static float xla_exp(float x) {
  if (isnan(x)) return x;
  x = fminf(fmaxf(x, -87.8F), 88.8F);
  float twos = fminf(floorf(fmaf(x, 1.44269504F, 0.5F)), 127);
  float rest = fmaf(twos, 2.12194440e-4F, fmaf(twos, -0.693359375F, x));
  float series = POLYNOMIAL(rest, XLA_EXP_TERMS);
  float result = ldexpf(fmaf(series, rest * rest, rest) + 1, (int)twos);
  return fpclassify(result) == FP_SUBNORMAL ? 0 : result;
}

static double apply_real(array_unary function, weft_dtype dtype, double x) {
  switch (function) {
    case ARRAY_NEGATE: return -x;
    case ARRAY_ABS: return fabs(x);
    case ARRAY_SIGN: return x > 0 ? 1 : x < 0 ? -1 : x;
    case ARRAY_FLOOR: return floor(x);
    case ARRAY_CEIL: return ceil(x);
    case ARRAY_ROUND_EVEN: return nearbyint(x);
    case ARRAY_ROUND_AWAY: return round(x);
    case ARRAY_SQRT: return sqrt(x);
    case ARRAY_RSQRT: return 1 / sqrt(x);
    case ARRAY_EXPM1: return expm1(x);
    case ARRAY_LOG: return log(x);
    case ARRAY_LOG1P: return log1p(x);
    case ARRAY_TANH: return tanh(x);
    case ARRAY_LOGISTIC: return 1 / (1 + exp(-x));
    case ARRAY_SIN: return sin(x);
    case ARRAY_COS: return cos(x);
    case ARRAY_ERF: return erf(x);
    case ARRAY_TANH_XLA: return dtype == WEFT_FLOAT32 ? xla_tanh((float)x) : tanh(x);
    case ARRAY_EXP_XLA: return dtype == WEFT_FLOAT32 ? xla_exp((float)x) : exp(x);
    case ARRAY_LOGISTIC_ONNX: return dtype == WEFT_FLOAT32 ? onnx_sigmoid((float)x) : 1 / (1 + exp(-x));
    case ARRAY_TANH_ONNX: return dtype == WEFT_FLOAT32 ? onnx_tanh((float)x) : tanh(x);
    case ARRAY_EXP: return exp(x);
    case ARRAY_NOT: break;
  }
  return NAN;
}

array_cell array_apply(array_unary function, weft_dtype dtype, array_cell x) {
  if (array_is_float(dtype)) return rounded(dtype, apply_real(function, dtype, x.real));
  bool negative = array_is_signed(dtype) && x.whole < 0;
  uint64_t bits = x.whole;
  switch (function) {
    case ARRAY_NEGATE: return wrapped(dtype, -bits);
    case ARRAY_ABS: return wrapped(dtype, negative ? -bits : bits);
    case ARRAY_SIGN: return (array_cell){negative ? -1 : bits != 0};
    default: return wrapped(dtype, dtype == WEFT_BOOL ? !bits : ~bits);
  }
}

static double combine_reals(array_binary function, double a, double b) {
  switch (function) {
    case ARRAY_ADD: return a + b;
    case ARRAY_MULTIPLY: return a * b;
    case ARRAY_MAXIMUM: return isnan(a) || a > b || (a == b && !signbit(a)) ? a : b;
    case ARRAY_MINIMUM: return isnan(a) || a < b || (a == b && signbit(a)) ? a : b;
    case ARRAY_SUBTRACT: return a - b;
    case ARRAY_DIVIDE: return a / b;
    case ARRAY_REMAINDER: return fmod(a, b);
    case ARRAY_POWER: return pow(a, b);
    case ARRAY_AND:
    case ARRAY_OR:
    case ARRAY_XOR:
    case ARRAY_SHIFT_LEFT:
    case ARRAY_SHIFT_RIGHT_ARITHMETIC:
    case ARRAY_SHIFT_RIGHT_LOGICAL: break;
  }
  return NAN;
}

static uint64_t whole_power(bool is_signed, int64_t base, int64_t exponent) {
  if (is_signed && exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1, square = base;
  for (uint64_t bits = exponent; bits; bits >>= 1, square *= square)
    if (bits & 1) result *= square;
  return result;
}

static uint64_t whole_shift(array_binary function, weft_dtype dtype, uint64_t bits, uint64_t count) {
  unsigned width = 8 * weft_dtype_bytes(dtype), spare = 64 - width;
  if (function == ARRAY_SHIFT_RIGHT_ARITHMETIC)
    return (int64_t)(bits << spare) >> (spare + (count < width ? count : width - 1));
  if (count >= width) return 0;
  return function == ARRAY_SHIFT_LEFT ? bits << count : bits << spare >> (spare + count);
}

static uint64_t combine_wholes(array_binary function, weft_dtype dtype, int64_t a, int64_t b) {
  bool is_signed = array_is_signed(dtype);
  uint64_t x = a, y = b;
  switch (function) {
    case ARRAY_ADD: return x + y;
    case ARRAY_MULTIPLY: return x * y;
    case ARRAY_MAXIMUM: return (is_signed ? a > b : x > y) ? x : y;
    case ARRAY_MINIMUM: return (is_signed ? a < b : x < y) ? x : y;
    case ARRAY_AND: return x & y;
    case ARRAY_OR: return x | y;
    case ARRAY_XOR: return x ^ y;
    case ARRAY_SUBTRACT: return x - y;
    case ARRAY_DIVIDE: return y == 0 ? UINT64_MAX : !is_signed ? x / y : b == -1 ? -x : (uint64_t)(a / b);
    case ARRAY_REMAINDER: return y == 0 ? x : !is_signed ? x % y : b == -1 ? 0 : (uint64_t)(a % b);
    case ARRAY_POWER: return whole_power(is_signed, a, b);
    case ARRAY_SHIFT_LEFT:
    case ARRAY_SHIFT_RIGHT_ARITHMETIC:
    case ARRAY_SHIFT_RIGHT_LOGICAL: break;
  }
  return whole_shift(function, dtype, x, y);
}

array_cell array_combine(array_binary function, weft_dtype dtype, array_cell a, array_cell b) {
  if (array_is_float(dtype)) return rounded(dtype, combine_reals(function, a.real, b.real));
  return wrapped(dtype, combine_wholes(function, dtype, a.whole, b.whole));
}

static bool is_less(weft_dtype dtype, array_cell a, array_cell b) {
  if (array_is_float(dtype)) return a.real < b.real;
  return dtype == WEFT_UINT64 ? (uint64_t)a.whole < (uint64_t)b.whole : a.whole < b.whole;
}

bool array_compare(array_comparison comparison, weft_dtype dtype, array_cell a, array_cell b) {
  bool equal = array_is_float(dtype) ? a.real == b.real : a.whole == b.whole;
  bool less = is_less(dtype, a, b), greater = is_less(dtype, b, a);
  switch (comparison) {
    case ARRAY_EQUAL: return equal;
    case ARRAY_NOT_EQUAL: return !equal;
    case ARRAY_GREATER_EQUAL: return greater || equal;
    case ARRAY_GREATER: return greater;
    case ARRAY_LESS_EQUAL: return less || equal;
    case ARRAY_LESS: break;
  }
  return less;
}

bool array_unary_takes(array_unary function, weft_dtype dtype) {
  return array_is_float(dtype) ? function != ARRAY_NOT : function <= ARRAY_NOT;
}

bool array_binary_takes(array_binary function, weft_dtype dtype) {
  bool on_bits = (function >= ARRAY_AND && function <= ARRAY_XOR) || function >= ARRAY_SHIFT_LEFT;
  return !(on_bits && array_is_float(dtype));
}
