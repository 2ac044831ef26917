// Finds the 8-bit values behind a wider integer tensor, as in `x.astype(int32) - zero_point`.
#ifndef COMPILER_OPS_NARROW_H
#define COMPILER_OPS_NARROW_H

#include "compiler/ops/array.h"

// Stands for tensor - zero. The tensor is int8 or uint8, and the zero point is within its range.
typedef struct {
  int tensor;
  int32_t zero;
} narrow_operand;

// False if the values cannot be shown to fit.
bool narrow_to_8_bits(builder *b, int t, narrow_operand *narrow);

#endif
