// Elements of any dtype, and their arithmetic.
#ifndef DRIVER_BASE_KERNELS_CELL_H
#define DRIVER_BASE_KERNELS_CELL_H

#include "driver/base/kernels/choices.h"
#include "weft_tensor.h"

// Floats are in `real`. Integers and bool are in `whole`, extended by their own signedness.
typedef union {
  int64_t whole;
  double real;
} array_cell;

static inline bool array_is_float(weft_dtype dtype) { return dtype == WEFT_FLOAT32 || dtype == WEFT_FLOAT64; }
static inline bool array_is_signed(weft_dtype dtype) {
  return dtype == WEFT_INT8 || dtype == WEFT_INT16 || dtype == WEFT_INT32 || dtype == WEFT_INT64;
}
static inline bool array_is_integer(weft_dtype dtype) { return !array_is_float(dtype) && dtype != WEFT_BOOL; }

array_cell array_load(weft_dtype dtype, const void *data, int64_t at);
// Every float32 NaN is stored as the one that the vector unit makes.
void array_store(weft_dtype dtype, void *data, int64_t at, array_cell value);

// Each result is wrapped or rounded to its dtype.
array_cell array_convert(weft_dtype from, weft_dtype to, array_cell x);
array_cell array_apply(array_unary function, weft_dtype dtype, array_cell x);
array_cell array_combine(array_binary function, weft_dtype dtype, array_cell a, array_cell b);
bool array_compare(array_comparison comparison, weft_dtype dtype, array_cell a, array_cell b);

// The polynomials of XLA's approximations, from the highest power down.
#define XLA_EXP_TERMS 1.9875691500e-4F, 1.3981999507e-3F, 8.3334519073e-3F, 4.1665795894e-2F, 1.6666665459e-1F, 0.5F
#define XLA_TANH_ODD_TERMS \
  -2.76076837e-16F, 2.00018794e-13F, -8.60467184e-11F, 5.12229725e-08F, 1.48572235e-05F, 0.000637261954F, 0.00489352457F
#define XLA_TANH_EVEN_TERMS 1.19825836e-06F, 0.000118534706F, 0.00226843474F, 0.00489352504F

bool array_unary_takes(array_unary function, weft_dtype dtype);
bool array_binary_takes(array_binary function, weft_dtype dtype);

#endif
