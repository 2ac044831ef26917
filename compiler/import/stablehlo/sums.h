// The order of float sums, which shows in their last bits.
#ifndef COMPILER_IMPORT_STABLEHLO_SUMS_H
#define COMPILER_IMPORT_STABLEHLO_SUMS_H

#include "compiler/graph/builder.h"

// A reduction that normalises a tensor goes to the vector unit, and takes its order. Any other sum takes the order of
// XLA's CPU compiler, which only the host can follow.
void order_sums(builder *b);

#endif
