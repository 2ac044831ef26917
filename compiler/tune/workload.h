// Graphs that come from sizes alone.
#ifndef COMPILER_TUNE_WORKLOAD_H
#define COMPILER_TUNE_WORKLOAD_H

#include "compiler/graph/graph.h"

enum { WORKLOAD_DATA, WORKLOAD_WEIGHTS, WORKLOAD_BIAS, WORKLOAD_OPERANDS };

// A convolution or matrix product without its values: all that its fingerprint names.
typedef struct {
  graph_op op;
  int operand_count;
  weft_type operands[WORKLOAD_OPERANDS], result;
  bool constant[WORKLOAD_OPERANDS];
  graph_window window;
  int groups;
  bool channels_last, per_channel;
  graph_rule rule;
} workload;

// Inputs int8 a(m, k), int8 b(n, k) and, if `biased`, int32 bias(n). The output is int32 y(m, n).
workload workload_gemm(int64_t m, int64_t n, int64_t k, bool biased);

workload workload_of_node(const graph *g, const graph_node *node);

// A graph of that one operator. Constants are random, and scales are such that few results saturate.
WEFT_CHECKED weft_status workload_build(const workload *w, const char *name, graph **built);

#endif
