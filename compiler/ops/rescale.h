// Rescaling that is written out in float64.
#ifndef COMPILER_OPS_RESCALE_H
#define COMPILER_OPS_RESCALE_H

#include "compiler/graph/builder.h"

// What a product with LiteRT's rule makes of its int32 or int64 sums, the bias included.
int builder_litert_rescale(builder *b, int sums, graph_node product, weft_dtype dtype);

#endif
