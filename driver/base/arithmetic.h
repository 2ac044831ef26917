// Small integer helpers.
#ifndef DRIVER_BASE_ARITHMETIC_H
#define DRIVER_BASE_ARITHMETIC_H

#include <stdint.h>

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
static inline int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

static inline int64_t common_divisor(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

#endif
