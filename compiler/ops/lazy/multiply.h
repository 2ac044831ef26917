// Matrix products of lazy values. `node` brings the quantisation. `bias` is an int32 tensor or GRAPH_NONE, and `dtype`
// that of the result. That is float32 for float32 operands, which take no bias; any others are 8-bit.
#ifndef COMPILER_OPS_LAZY_MULTIPLY_H
#define COMPILER_OPS_LAZY_MULTIPLY_H

#include "compiler/ops/lazy/map.h"

// As in NumPy: batches broadcast, and a vector is one row on the left or one column on the right.
lazy lazy_matmul(builder *b, graph_node node, lazy left, lazy right, int bias, weft_dtype dtype);

// The high or the low byte of 16-bit data that is still to be dequantised, raised to be unsigned. x - zero is 256 times
// the first's difference plus the second's.
lazy lazy_plane(builder *b, lazy x, bool high);

// The sums of (x - zero) x (weight - zero), for operands of 8 or 16 bits that are still to be dequantised. A 16-bit one
// is taken as two planes of bytes, and `multiply` gives the int32 sums for each pair of planes. The result is exact as
// int64, and rounded at each step as float32.
typedef lazy lazy_product(builder *b, const void *context, lazy x, lazy weights);
lazy lazy_wide_sums(builder *b, lazy x, lazy weights, weft_dtype dtype, lazy_product *multiply, const void *context);

#endif
