// Float arithmetic that rounds where XLA's CPU compiler does. It regroups products, divides by multiplying, fuses
// multiply-adds and sums in a tree, and one last bit can move a requantised value by a whole step.
#ifndef COMPILER_IMPORT_STABLEHLO_CPU_ROUNDING_H
#define COMPILER_IMPORT_STABLEHLO_CPU_ROUNDING_H

#include "compiler/ops/array.h"

// As builder_binary, for operands of one type.
int cpu_binary(builder *b, array_binary function, int x, int y);

// Replaces long axes, of those in `axes`, by their partial sums, until the rest can be added in order.
int cpu_partial_sums(builder *b, int x, unsigned axes);

#endif
