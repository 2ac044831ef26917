// Reads a StableHLO portable artifact (MLIR bytecode in the VHLO dialect, for StableHLO 1.0.0) into a graph.
// docs/reference/jax-operators.md lists the operators and the limits.
#ifndef COMPILER_IMPORT_STABLEHLO_STABLEHLO_H
#define COMPILER_IMPORT_STABLEHLO_STABLEHLO_H

#include "compiler/import/stablehlo/blocks.h"

// The graph is that of the function `main`, has passed graph_check and points at nothing of the caller's.
WEFT_CHECKED weft_status import_stablehlo(const void *bytes, size_t size, graph **imported);

// The same with control flow that depends on data. `blocks` starts with only its pool; free it whether or not this
// succeeds.
WEFT_CHECKED weft_status import_stablehlo_blocks(const void *bytes, size_t size, block_list *blocks);

// The module's name, cut to fit.
WEFT_CHECKED weft_status stablehlo_name(const void *bytes, size_t size, char *name, size_t capacity);

#endif
