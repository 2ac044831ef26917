// The two operands of a matrix product or convolution, as the array takes them.
#ifndef COMPILER_OPS_OPERANDS_H
#define COMPILER_OPS_OPERANDS_H

#include "compiler/ops/narrow.h"

// Fails in the builder unless both fit 8 bits, and int32 sums of `depth` products stand for sums in `dtype`.
bool operands_narrow(builder *b, const int wide[2], int64_t depth, weft_dtype dtype, narrow_operand narrow[2]);

// Whether the int32 operand t is `values - zero` for 8-bit values and a zero point that the array cannot subtract: an
// argument, or one for each channel. `zero` has t's rank. Since products are linear, even as they wrap, the caller
// multiplies the values and then corrects the sums.
bool operands_split_zero(builder *b, int t, int *values, int *zero);

// sums - zero * totals, where `totals` is the same product with ones in place of the values.
int operands_correct(builder *b, int sums, int zero, int totals);

int operands_ones(builder *b, weft_type shape);

// Adds `node` with these inputs and their zero points. Its result is int32, of the shape of `type`.
int operands_multiply(builder *b, graph_node node, const narrow_operand operands[2], weft_type type);

#endif
