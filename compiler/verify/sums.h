// Integer sums of unknown bytes, evaluated at one random point of the field of 2^61 - 1 elements.
#ifndef COMPILER_VERIFY_SUMS_H
#define COMPILER_VERIFY_SUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_status.h"

#define FIELD_PRIME ((UINT64_C(1) << 61) - 1)

// The integer `centre` + P, where P is a polynomial with no constant term. Its variables are the unknown bytes'
// distances from the middle of their range. `field` is P at the random point, and |P| <= `radius` for real bytes.
// So two sums with one `field` differ by the difference of their centres, for every input. Centres and radii are
// multiples of a quarter, which doubles hold exactly up to SUM_EXACT_LIMIT.
typedef struct {
  uint64_t field;
  double centre, radius;
} sum;

#define SUM_EXACT_LIMIT 0x1p50

static inline sum sum_constant(int64_t value) { return (sum){0, (double)value, 0}; }
static inline bool sum_fits_int32(sum s) {
  return s.centre - s.radius >= INT32_MIN && s.centre + s.radius <= INT32_MAX;
}

static inline sum sum_add(sum a, sum b) {
  uint64_t field = a.field + b.field;
  return (sum){field >= FIELD_PRIME ? field - FIELD_PRIME : field, a.centre + b.centre, a.radius + b.radius};
}

// Both factors are operands: within 9 signed bits, and with a centre that is a multiple of a half.
sum sum_multiply(sum a, sum b);

// Multiplies batches of rows of operands by a matrix of weights.
enum { PRODUCT_BATCH = 8 };
typedef struct {
  size_t channels, depth;
  sum *rows;             // [PRODUCT_BATCH][depth], which the caller fills
  sum *results;          // [PRODUCT_BATCH][channels]
  int16_t *weights;      // [channels][depth], as long as all are constants
  sum *unknown_weights;  // the same once one is not
  void *partials;
} product;

// Destroy it whatever the status. The weights start as 0.
WEFT_CHECKED weft_status product_create(product *p, size_t channels, size_t depth);
void product_destroy(product *p);
WEFT_CHECKED weft_status product_set_weight(product *p, size_t channel, size_t k, sum weight);

// Fills the first `rows` rows of the results.
void product_run(product *p, int rows);

#endif
