#include "compiler/verify/sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH_BITS_LIMIT = 24, WEIGHT_BITS_LIMIT = 28 };

static uint64_t field_reduce(unsigned __int128 value) {
  uint64_t folded = ((uint64_t)value & FIELD_PRIME) + (uint64_t)(value >> 61);
  folded = (folded & FIELD_PRIME) + (folded >> 61);
  return folded >= FIELD_PRIME ? folded - FIELD_PRIME : folded;
}

static uint64_t field_of(int64_t value) { return value < 0 ? FIELD_PRIME + value : (uint64_t)value; }

// The inverse of 2 is 2^60, and multiplying by it rotates 61 bits.
static uint64_t field_of_halves(double value) {
  uint64_t twice = field_of((int64_t)(2 * value));
  return twice >> 1 | (twice & 1) << 60;
}

sum sum_multiply(sum a, sum b) {
  unsigned __int128 field = (unsigned __int128)a.field * (b.field + field_of_halves(b.centre)) +
                            (unsigned __int128)b.field * field_of_halves(a.centre);
  return (sum){field_reduce(field), a.centre * b.centre,
               a.radius * (b.radius + fabs(b.centre)) + b.radius * fabs(a.centre)};
}

// A sum as the low and high halves of its field element, its centre and its radius. A half times a constant weight
// has at most 39 bits, so a double adds SLAB of them exactly, and one multiply-add serves all four.
typedef double lanes __attribute__((vector_size(32), aligned(8)));
typedef int64_t lane_bits __attribute__((vector_size(32), aligned(8)));
enum { HALF_BITS = 31, SLAB = 8192, CHUNK = 64 };

weft_status product_create(product *p, size_t channels, size_t depth) {
  *p = (product){.channels = channels, .depth = depth};
  if (depth > 1 << DEPTH_BITS_LIMIT || channels * depth > 1 << WEIGHT_BITS_LIMIT) {
    return WEFT_FAIL(WEFT_UNSUPPORTED,
                     "a product of depth %zu and %zu channels is past the limits of 2^%d and 2^%d in all", depth,
                     channels, DEPTH_BITS_LIMIT, WEIGHT_BITS_LIMIT);
  }
  p->rows = calloc(PRODUCT_BATCH * depth + 1, sizeof *p->rows);
  p->results = calloc(PRODUCT_BATCH * channels, sizeof *p->results);
  p->weights = calloc(channels * depth + 1, sizeof *p->weights);
  p->partials = calloc(PRODUCT_BATCH * channels, sizeof(lanes));
  return p->rows && p->results && p->weights && p->partials ? WEFT_OK : WEFT_OUT_OF_MEMORY();
}

void product_destroy(product *p) {
  free(p->rows);
  free(p->results);
  free(p->weights);
  free(p->unknown_weights);
  free(p->partials);
}

weft_status product_set_weight(product *p, size_t channel, size_t k, sum weight) {
  if (weight.radius != 0 && !p->unknown_weights) {
    p->unknown_weights = calloc(p->channels * p->depth, sizeof *p->unknown_weights);
    if (!p->unknown_weights) return WEFT_OUT_OF_MEMORY();
    for (size_t i = 0; i < p->channels * p->depth; i++) p->unknown_weights[i] = sum_constant(p->weights[i]);
  }
  if (p->unknown_weights) {
    p->unknown_weights[channel * p->depth + k] = weight;
  } else {
    p->weights[channel * p->depth + k] = (int16_t)weight.centre;
  }
  return WEFT_OK;
}

static void add_chunk(const product *p, size_t first, size_t count) {
  _Alignas(32) lanes chunk[CHUNK][PRODUCT_BATCH];
  for (int row = 0; row < PRODUCT_BATCH; row++) {
    for (size_t k = 0; k < count; k++) {
      sum s = p->rows[row * p->depth + first + k];
      chunk[k][row] = (lanes){(int32_t)(s.field & INT32_MAX), (int32_t)(s.field >> HALF_BITS), s.centre, s.radius};
    }
  }
  const lane_bits radius_unsigned = {-1, -1, -1, INT64_MAX};
  for (size_t channel = 0; channel < p->channels; channel++) {
    const int16_t *weights = &p->weights[channel * p->depth + first];
    lanes *partials = (lanes *)p->partials + channel * PRODUCT_BATCH, totals[PRODUCT_BATCH];
#pragma GCC unroll 8
    for (int row = 0; row < PRODUCT_BATCH; row++) totals[row] = partials[row];
    for (size_t k = 0; k < count; k++) {
      double w = weights[k];
      lanes weight = (lanes)((lane_bits)(lanes){w, w, w, w} & radius_unsigned);
#pragma GCC unroll 8
      for (int row = 0; row < PRODUCT_BATCH; row++) totals[row] += chunk[k][row] * weight;
    }
#pragma GCC unroll 8
    for (int row = 0; row < PRODUCT_BATCH; row++) partials[row] = totals[row];
  }
}

static void add_slab(product *p, int rows, size_t first, size_t end) {
  const lanes *partials = memset(p->partials, 0, PRODUCT_BATCH * p->channels * sizeof(lanes));
  for (; first < end; first += CHUNK) add_chunk(p, first, end - first < CHUNK ? end - first : CHUNK);
  for (size_t channel = 0; channel < p->channels; channel++) {
    for (int row = 0; row < rows; row++) {
      lanes total = partials[channel * PRODUCT_BATCH + row];
      unsigned __int128 high = field_of((int64_t)total[1]);
      sum part = {field_reduce((high << HALF_BITS) + field_of((int64_t)total[0])), total[2], total[3]};
      p->results[row * p->channels + channel] = sum_add(p->results[row * p->channels + channel], part);
    }
  }
}

static void run_unknown(product *p, int rows) {
  for (size_t channel = 0; channel < p->channels; channel++) {
    const sum *weights = &p->unknown_weights[channel * p->depth];
    for (int row = 0; row < rows; row++) {
      sum total = {0};
      for (size_t k = 0; k < p->depth; k++)
        total = sum_add(total, sum_multiply(p->rows[row * p->depth + k], weights[k]));
      p->results[row * p->channels + channel] = total;
    }
  }
}

void product_run(product *p, int rows) {
  if (p->unknown_weights) {
    run_unknown(p, rows);
    return;
  }
  memset(p->results, 0, rows * p->channels * sizeof *p->results);
  for (size_t first = 0; first < p->depth; first += SLAB) {
    add_slab(p, rows, first, p->depth - first < SLAB ? p->depth : first + SLAB);
  }
}
