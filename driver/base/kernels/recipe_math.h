// Arithmetic that the vector unit builds from its functions. Values are float32 unless a comment says otherwise.
#ifndef DRIVER_BASE_KERNELS_RECIPE_MATH_H
#define DRIVER_BASE_KERNELS_RECIPE_MATH_H

#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/recipe.h"

// From the highest power down, in fused multiply-adds.
int recipe_polynomial(recipe *r, int x, const float *terms, size_t count);
#define POLYNOMIAL_OF(x, ...) \
  recipe_polynomial(r, x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

int recipe_abs(recipe *r, int x);
int recipe_clamp(recipe *r, int x, float low, float high);

// IEEE's results, for every operand.
int recipe_divide(recipe *r, int x, int y);
int recipe_sqrt(recipe *r, int x);

// IEEE's result for a positive x from 2^-125 to 2^125, in far fewer steps.
int recipe_reciprocal(recipe *r, int x);

// IEEE's x / y, from that reciprocal of y, unless the quotient is infinite or under 2^-100.
int recipe_quotient(recipe *r, int x, int y, int reciprocal);

// What rounds and saturates to the same integer as the lesser of IEEE's x / scale and `limit` does, with NaN as the
// least. `limit` is a power of two up to 2^32. Few of the steps depend on x.
int recipe_steps(recipe *r, int x, int scale, int64_t limit);

// The saturated int32 nearest to x, ties away from zero. NaN gives the least, as the unit's `to_int` does.
int recipe_round_away(recipe *r, int x);

// 1 / sqrt(x) within an ulp, for an x that is not negative. A subnormal counts as the least normal number.
int recipe_reciprocal_root(recipe *r, int x);

// 2^x as `fraction` x `whole`, for x from -127.5 to 127.5. `whole` is a power of two, or 0 under -126.5.
typedef struct {
  int fraction, whole;
} recipe_power;
recipe_power recipe_exp2(recipe *r, int x);

// Within an ulp of e^x for x up to 88, and 0 where that is subnormal.
int recipe_exp(recipe *r, int x);

// numerics_rescale of an int32, for a scale of TFLite's.
int recipe_rescale(recipe *r, int x, numerics_scale scale);

#endif
