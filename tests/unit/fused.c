// The firmware's fused multiply-adds give the bits of the build machine's.
#include <math.h>

#include "tests/unit/test.h"

static float (*const true_float)(float, float, float) = fmaf;
static double (*const true_double)(double, double, double) = fma;

// NOLINTNEXTLINE(bugprone-suspicious-include): the hosted library does not hold this file.
#include "driver/runtime/bare/fused.c"

// Significands with few bits set, or few clear, make ties.
static double draw(int digits, int64_t exponent) {
  static const double corners[] = {0, -0.0, INFINITY, -INFINITY, NAN, 1};
  if (test_between(0, 30) == 0) return corners[test_between(0, 5)];
  double x = 1, sign = test_between(0, 1) ? 1 : -1;
  for (int64_t n = test_between(0, 2); n > 0; n--) x += ldexp(sign, (int)-test_between(1, digits - 1));
  if (test_between(0, 3) == 0) x += ldexp((double)(test_random() >> 12), -52);
  return ldexp(test_between(0, 1) ? x : -x, (int)exponent);
}

static bool same(double a, double b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }

static void draw_operands(int digits, int range, double x[3]) {
  int64_t product = test_between(-range - 2 * digits, range + 2), share = test_between(-range, range) / 2;
  x[0] = draw(digits, product / 2 + share);
  x[1] = draw(digits, product / 2 - share);
  x[2] = test_between(0, 7) ? draw(digits, product + test_between(-3 * digits, 2 * digits)) : -x[0] * x[1];
}

TEST(floats_round_once) {
  int twice_is_wrong = 0;
  FOR_SEEDS(1) for (int i = 0; i < 1000000; i++) {
    double x[3];
    draw_operands(24, 127, x);
    float a = (float)x[0], b = (float)x[1], c = (float)x[2], expected = true_float(a, b, c);
    twice_is_wrong += !same((float)((double)a * b + c), expected);
    if (!same(weft_fused_float(a, b, c), expected)) CHECK_THAT(false, "%a x %a + %a", a, b, c);
  }
  CHECK(twice_is_wrong > 10);
}

TEST(doubles_round_once) {
  int twice_is_wrong = 0;
  FOR_SEEDS(1) for (int i = 0; i < 30000; i++) {
    double x[3];
    draw_operands(53, 1023, x);
    double expected = true_double(x[0], x[1], x[2]);
    twice_is_wrong += !same(x[0] * x[1] + x[2], expected);
    if (!same(weft_fused_double(x[0], x[1], x[2]), expected)) CHECK_THAT(false, "%a x %a + %a", x[0], x[1], x[2]);
  }
  CHECK(twice_is_wrong > 1000);
}
