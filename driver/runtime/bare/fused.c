#include "driver/runtime/bare/fused.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef union {
  double real;
  uint64_t bits;
} double_bits;

// A double holds the product exactly. Rounding the sum twice is wrong only if the first lands on a tie of the second,
// and then a step towards what was lost breaks the tie.
float weft_fused_float(float a, float b, float c) {
  enum { BELOW_A_TIE = (1 << 28) - 1 };
  double product = (double)a * b;
  double_bits sum = {product + c};
  if (sum.bits & BELOW_A_TIE || !isfinite(sum.real)) return (float)sum.real;
  double kept_of_c = sum.real - product, lost = (product - (sum.real - kept_of_c)) + (c - kept_of_c);
  if (lost != 0) sum.bits += (lost > 0) == (sum.real > 0) ? 1 : -1;
  return (float)sum.real;
}

// ---- Doubles are rare, so theirs is plain and slow: an exact sum in two's complement, whose bit i is 2^(i - 2148).

enum { FRACTION_BITS = 52, LEAST_EXPONENT = -1074, HALF_BITS = 27, SUM_BYTES = 528 };

typedef struct {
  int64_t high, low;  // of the significand, with the sign
  int bit;            // that `low` starts at, counted from 2^LEAST_EXPONENT
} parts;

static parts split(double x) {
  uint64_t bits = (double_bits){fabs(x)}.bits;
  int field = (int)(bits >> FRACTION_BITS), bit = field ? field - 1 : 0, sign = x < 0 ? -1 : 1;
  int64_t significand = (int64_t)(bits - ((uint64_t)bit << FRACTION_BITS));
  return (parts){sign * (significand >> HALF_BITS), sign * (significand & ((1 << HALF_BITS) - 1)), bit};
}

static void add_at(uint8_t sum[SUM_BYTES], int64_t value, int bit) {
  value *= 1 << bit % 8;
  for (int i = bit / 8; value && i < SUM_BYTES; i++, value >>= 8) sum[i] = (uint8_t)(value += sum[i]);
}

// Returns whether the sum is negative.
static bool sum_exactly(uint8_t sum[SUM_BYTES], parts a, parts b, parts c) {
  memset(sum, 0, SUM_BYTES);
  add_at(sum, a.low * b.low, a.bit + b.bit);
  add_at(sum, a.low * b.high + a.high * b.low, a.bit + b.bit + HALF_BITS);
  add_at(sum, a.high * b.high, a.bit + b.bit + 2 * HALF_BITS);
  add_at(sum, c.high * (1 << HALF_BITS) + c.low, c.bit - LEAST_EXPONENT);
  return sum[SUM_BYTES - 1] >> 7;
}

static bool bit_at(const uint8_t *sum, int bit) { return sum[bit / 8] >> bit % 8 & 1; }

static double round_to_even(const uint8_t sum[SUM_BYTES]) {
  uint64_t kept = 0;
  int last = 8 * SUM_BYTES;
  while (last > -LEAST_EXPONENT && !(kept >> FRACTION_BITS)) kept = 2 * kept + bit_at(sum, --last);
  bool rounds_tie_up = kept & 1;
  for (int bit = last - 2; bit >= 0 && !rounds_tie_up; bit--) rounds_tie_up = bit_at(sum, bit);
  return ldexp((double)(kept + (bit_at(sum, last - 1) && rounds_tie_up)), last + 2 * LEAST_EXPONENT);
}

double weft_fused_double(double a, double b, double c) {
  if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) return a * b + c;
  if (!isfinite(c)) return c;
  uint8_t sum[SUM_BYTES];
  if (!sum_exactly(sum, split(a), split(b), split(c))) return round_to_even(sum);
  sum_exactly(sum, split(-a), split(b), split(-c));
  return -round_to_even(sum);
}
