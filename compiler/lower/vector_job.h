// Work for the vector unit: some nodes, fused into one body that runs over their common domain.
#ifndef COMPILER_LOWER_VECTOR_JOB_H
#define COMPILER_LOWER_VECTOR_JOB_H

#include "compiler/graph/graph.h"
#include "compiler/lower/body.h"
#include "compiler/lower/job.h"

enum {
  VECTOR_MAX_NODES = 24,
  VECTOR_RANK = WEFT_MAX_RANK + 1,
  VECTOR_MAX_WORDS = 1 << 16,
  VECTOR_MAX_STEP = (1 << 14) - 1
};

// Axis 0 is the columns, axis 1 the rows, and the others count outwards.
typedef struct {
  int tensor;         // or GRAPH_NONE for `words`
  const void *words;  // one for each column
  weft_dtype dtype;
  int64_t stride[VECTOR_RANK];  // in elements
  location at;
} vector_operand;

typedef struct {
  int rank;
  int64_t shape[VECTOR_RANK];
  int input_count;
  vector_operand inputs[BODY_MAX_INPUTS], output;
  int sums;         // the input that a product leaves in the accumulators, or GRAPH_NONE
  bool whole_rows;  // the body reduces them
  body body;
  int32_t zero, low, high;  // for the drains of an 8-bit output
  bool has_table;
  int32_t table[RECIPE_TABLE_ENTRIES];
  location table_at;
} vector_job;

enum { FLOAT_A, FLOAT_B, FLOAT_RESULT, FLOAT_OPERANDS };

// Matrices of float32: for each batch, a [rows, depth] times b.
typedef struct {
  int64_t rows, depth, columns;
  bool by_row;  // b is [depth, columns], not the other way round
  weft_type batches[FLOAT_OPERANDS];
  location at[FLOAT_OPERANDS];
} float_product;

// `nodes` are in the graph's order, and only the last one's output is kept. `product` is a tensor that they read, whose
// shape the domain must keep, or GRAPH_NONE. Returns why they make no job, to follow "because", or NULL.
const char *vector_job_make(const graph *g, const graph_node *const *nodes, int count, int product,
                            const weft_config *config, vector_job *j);

// The accumulator words of one array, and of all, for a tile of this size.
int64_t vector_array_words(const weft_config *config, body_spread spread, int64_t rows, int64_t columns);
int64_t vector_window_words(const weft_config *config, const vector_job *j, int64_t rows, int64_t columns);

// The most rows of this many columns that fit so many banks.
int64_t vector_most_rows(const weft_config *config, const vector_job *j, int64_t columns, int banks);

// The words of a bank that a body can reach.
int64_t vector_bank_words(const weft_config *config);

#endif
