// Convolutions of lazy values x [N, C, ...]. `node` brings the window and the groups; all else is as for lazy_matmul.
#ifndef COMPILER_OPS_LAZY_CONVOLVE_H
#define COMPILER_OPS_LAZY_CONVOLVE_H

#include "compiler/ops/lazy/layout.h"

// The weights are [O, C/groups, ...], with one or two spatial axes.
lazy lazy_conv(builder *b, graph_node node, lazy x, lazy weights, int bias, weft_dtype dtype);

// With three. Index 0 of `depth` is the window on the first of them.
lazy lazy_conv_3d(builder *b, graph_node node, graph_window depth, lazy x, lazy weights, int bias, weft_dtype dtype);

// The weights are [C, O/groups, ...]. The window's padding is cut from the result, and if negative is added to it.
lazy lazy_transposed_conv(builder *b, graph_node node, lazy x, lazy weights, int bias, weft_dtype dtype);
lazy lazy_transposed_conv_3d(builder *b, graph_node node, graph_window depth, lazy x, lazy weights, int bias,
                             weft_dtype dtype);

#endif
