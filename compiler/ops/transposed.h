// A transposed convolution of stride s is a plain one that gives each input pixel a block of s x s outputs, as more
// channels. So the array never multiplies the zeros that the textbook form puts between the pixels.
#ifndef COMPILER_OPS_TRANSPOSED_H
#define COMPILER_OPS_TRANSPOSED_H

#include "compiler/graph/builder.h"

// `node` is as a convolution with weights [O, KH, KW, I], of whose window only the strides and `pad_before` are read.
// Output o takes tap k from input i where o + pad_before = i x stride + k. With several scales, the weights' zero
// points must be 0.
int builder_transposed_conv(builder *b, graph_node node, weft_type result);

#endif
