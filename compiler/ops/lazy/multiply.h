// Convolutions and matrix products of lazy 8-bit values. `node` brings the quantisation, and the window and groups of a
// convolution. `bias` is an int32 tensor or GRAPH_NONE, and `dtype` that of the result.
#ifndef COMPILER_OPS_LAZY_MULTIPLY_H
#define COMPILER_OPS_LAZY_MULTIPLY_H

#include "compiler/ops/lazy/layout.h"

// x is [N, C, ...] and the weights are [O, C/groups, ...].
lazy lazy_conv(builder *b, graph_node node, lazy x, lazy weights, int bias, weft_dtype dtype);

// As in NumPy: batches broadcast, and a vector is one row on the left or one column on the right.
lazy lazy_matmul(builder *b, graph_node node, lazy left, lazy right, int bias, weft_dtype dtype);

#endif
