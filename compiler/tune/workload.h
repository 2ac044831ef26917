// Graphs that come from sizes alone.
#ifndef COMPILER_TUNE_WORKLOAD_H
#define COMPILER_TUNE_WORKLOAD_H

#include "compiler/graph/graph.h"

// Inputs int8 a(m, k), int8 b(n, k) and, if `biased`, int32 bias(n). The output is int32 y(m, n).
WEFT_CHECKED weft_status workload_gemm(int64_t m, int64_t n, int64_t k, bool biased, graph **built);

#endif
