// Migrates the nodes of version 1 of the graph's text.
#ifndef COMPILER_GRAPH_TEXT_VERSION1_H
#define COMPILER_GRAPH_TEXT_VERSION1_H

#include "driver/base/kernels/operator.h"

typedef struct {
  const char *name;
  graph_op op;
  // The attributes that `ints` held, in order. Those for each axis lay one after another, or axis by axis.
  const char *ints[6];
  bool by_axis, ints_optional;
  array_unary function;  // of an operator that is now a `unary`
} version1_operator;

extern const version1_operator version1_operators[];  // ended by a NULL name

// Sets the node's own attributes. `rank` is its first input's, and `real` the first of its reals or NULL.
WEFT_CHECKED weft_status version1_migrate(const version1_operator *op, int rank, const int64_t *ints, int count,
                                          const double *real, graph_node *node);

#endif
