// The two operands of a matrix product or convolution, as the array takes them.
#ifndef COMPILER_IMPORT_ARRAY_OPERANDS_H
#define COMPILER_IMPORT_ARRAY_OPERANDS_H

#include "compiler/import/array/narrow.h"

// Fails in the builder unless both fit 8 bits, and int32 sums of `depth` products stand for sums in `dtype`.
bool operands_narrow(builder *b, const int wide[2], int64_t depth, weft_dtype dtype, narrow_operand narrow[2]);

// Adds `node` with these inputs and their zero points. Its result is int32, of the shape of `type`.
int operands_multiply(builder *b, graph_node node, const narrow_operand operands[2], weft_type type);

#endif
