// The functions that the table of operators names, and the helpers that they share.
#ifndef COMPILER_LOWER_LOWERING_H
#define COMPILER_LOWER_LOWERING_H

#include "compiler/graph/graph.h"
#include "compiler/lower/fit.h"
#include "compiler/lower/lower.h"
#include "driver/base/arithmetic.h"

struct lowering {
  const graph *graph;
  const graph_node *node;
  const weft_config *config;
  // The rest is set only while jobs are made.
  lower_context *context;
  task *task;
  job base;  // the start of every job: a copy of the task's input through its tail
  pool temporary;
};

lower_jobs lower_conv, lower_matmul, lower_max_pool, lower_average_pool, lower_mean;
lower_jobs lower_vector, lower_float_product;
lower_check vector_obstacle, float_product_obstacle;
lower_jobs lower_bytes, lower_add, lower_multiply, lower_concat, lower_slice, lower_pad, lower_transpose;
lower_jobs lower_gather, lower_spread, lower_broadcast;
lower_check max_pool_obstacle, average_pool_obstacle, add_obstacle, multiply_obstacle, slice_obstacle, pad_obstacle;
lower_check transpose_obstacle, gather_obstacle, spread_obstacle, broadcast_obstacle;
lower_tail table_tail, add_tail;
algorithm_set product_algorithms(const lowering *l);

// A matrix product's operand or result, in bytes, on the axis that is `back` from the end, behind any transpose.
int64_t product_stride(const lowering *l, int tensor, int back);

// If not, the batches of a matrix product are just more rows.
bool product_has_batches(const lowering *l);

// A constant tensor joins the constant region when it is first asked for.
location lower_tensor(lowering *l, int tensor);
location lower_constant(lowering *l, const void *bytes, size_t size);

// The elements from one index to the next on the axis that is `back` from the end; 0 if it is missing or single.
int64_t lower_stride(const weft_type *type, int back);

// Of two broadcast operands, the one that varies on the outermost axis where they differ.
int lower_outer_input(const graph *g, const graph_node *node, int tie);

// Gives the job weights of 1 along an axis of at most LOWER_MAX_ONES.
enum { LOWER_MAX_ONES = 1 << 16 };
WEFT_CHECKED weft_status lower_set_ones(lowering *l, job *j, int axis);

// Sets the walk over image 0 of the node's input and output, both NHWC.
void lower_set_window(const lowering *l, job *j);
int64_t lower_rule(graph_rule rule);
void lower_set_rescale(job *j, numerics_scale scale, int32_t zero, int32_t low, int32_t high);

WEFT_CHECKED weft_status lower_append(lowering *l, const job_series *series);

// Appends the job for each image of the node's batch, and all that for each turn of `outer`, unless it is NULL.
WEFT_CHECKED weft_status lower_append_images(lowering *l, const job *j, const job_loop *outer);

#endif
