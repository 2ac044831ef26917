// Finds constants with which the output pipeline gives exactly an oracle's result, for every input.
#ifndef COMPILER_LOWER_FIT_H
#define COMPILER_LOWER_FIT_H

#include "compiler/graph/graph.h"
#include "driver/base/kernels/numerics.h"

typedef struct {
  numerics_scale scale;
  int32_t zero;
} fit_rescale;

// The node's result is the rescaled sum of one term for each operand, which its byte indexes.
typedef struct {
  int32_t terms[2][256];
  fit_rescale rescale;
} fit_add;

// These return false if they find none.
bool fit_add_tables(const graph *g, const graph_node *node, fit_add *fit);

// For one channel of a CONV or MATMUL with an 8-bit output. Only LiteRT's rule can fail.
bool fit_product(const graph *g, const graph_node *node, int64_t channel, numerics_scale *scale);

// For the product of a MULTIPLY's operands, each less its zero point.
bool fit_multiply(const graph_node *node, fit_rescale *fit);

// For the windows of an AVERAGE_POOL with this divisor. The sum is of the stored values minus fit_average_zero.
bool fit_average(const graph *g, const graph_node *node, int64_t divisor, fit_rescale *fit);
int32_t fit_average_zero(const graph_node *node);

// The least value from `low` to `high` at which a function that never falls reaches `level`; else `high` + 1.
int64_t fit_threshold(int32_t (*function)(const void *context, int64_t value), const void *context, int64_t low,
                      int64_t high, int32_t level);

#endif
