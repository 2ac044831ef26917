// Work for the vector unit: some nodes, fused into one body that runs over their common domain.
#ifndef COMPILER_LOWER_VECTOR_JOB_H
#define COMPILER_LOWER_VECTOR_JOB_H

#include "compiler/graph/graph.h"
#include "compiler/lower/body.h"
#include "compiler/lower/job.h"

enum { VECTOR_MAX_NODES = 32, VECTOR_MAX_PRODUCTS = 4, VECTOR_RANK = WEFT_MAX_RANK + 1 };

// Nodes that share a body.
typedef struct {
  int count, product_count, output_count;
  const graph_node *nodes[VECTOR_MAX_NODES];  // in the graph's order
  // Of one shape. The nodes read their sums where the array leaves them.
  const graph_node *products[VECTOR_MAX_PRODUCTS];
  int outputs[BODY_MAX_RESULTS];  // the nodes' tensors that are kept
} vector_group;

// Axis 0 is the columns, axis 1 the rows, and the others count outwards.
typedef struct {
  int tensor;         // or GRAPH_NONE for `words`
  const void *words;  // one for each column, as in a recipe's arrays
  weft_dtype dtype;
  int64_t stride[VECTOR_RANK];  // in elements
  location at;
  bool is_sums;             // of one of the products, so it needs no load
  int32_t zero, low, high;  // for the drains of an 8-bit output
} vector_operand;

typedef struct {
  int rank;
  int64_t shape[VECTOR_RANK];
  int input_count, output_count;
  vector_operand operands[BODY_MAX_INPUTS + BODY_MAX_RESULTS];  // the inputs, and then the outputs
  int sums[VECTOR_MAX_PRODUCTS];                                // the input that each product makes
  bool whole_rows;                                              // the body reduces them
  body body;
  bool has_table;
  int32_t table[RECIPE_TABLE_ENTRIES];
  location table_at;
} vector_job;

static inline int vector_operand_count(const vector_job *j) { return j->input_count + j->output_count; }

enum { FLOAT_A, FLOAT_B, FLOAT_RESULT, FLOAT_OPERANDS };

// Matrices of float32: for each batch, a [rows, depth] times b [depth, columns].
typedef struct {
  int64_t rows, depth, columns;
  weft_type batches;
  struct {
    location at;
    int64_t stride[WEFT_MAX_RANK];  // in elements: of its columns, its rows, and the batches from the last
  } operands[FLOAT_OPERANDS];
} float_product;

vector_group vector_group_of(const graph_node *node);

// Returns why the group makes no job, to follow "because", or NULL.
const char *vector_job_make(const graph *g, const vector_group *group, const weft_config *config, vector_job *j);

// The accumulator words of one array, for a tile of this size.
int64_t vector_array_words(const weft_config *config, body_spread spread, int64_t rows, int64_t columns);

// The most rows of this many columns that fit so many banks.
int64_t vector_most_rows(const weft_config *config, const vector_job *j, int64_t columns, int banks);

// The words of a bank that a body can reach.
int64_t vector_bank_words(const weft_config *config);

#endif
