// What the vector unit's tasks share: windows of the accumulators, and bodies for them.
#ifndef COMPILER_SCHEDULE_VECTOR_TILE_H
#define COMPILER_SCHEDULE_VECTOR_TILE_H

#include "compiler/lower/lower.h"
#include "compiler/schedule/emit.h"

// Some rows and columns of a matrix in memory. Strides are in elements.
typedef struct {
  location at;
  weft_dtype dtype;
  int64_t rows, columns, row_stride, column_stride;
} matrix;

// Brings it to the accumulators as words, from row `acc`, with each of its rows starting one of theirs.
void vector_load(emitter *e, const matrix *m, int64_t acc);

// Takes such words out again. `fields` has the output pipeline's part.
void vector_drain(emitter *e, const matrix *m, int64_t acc, weft_drain_fields fields);

// One `vector` instruction, its body, and what that body reads and writes.
typedef struct {
  weft_vector_fields fields;  // all but `body`
  weft_step_fields steps[WEFT_BODY_STEPS];
  footprint touches;
} vector_call;

// Adds the body to the constants unless it is there, loads it unless it is loaded, and runs it.
void vector_run(emitter *e, lower_context *constants, vector_call *call);

// The cycles of one step on this many rows, which the unit takes WEFT_VECTOR_ROWS at a time.
int64_t vector_step_cycles(const weft_config *config, int64_t rows);

// One job of each of a group's products. Their sums start at `first_row` of the vector job.
typedef struct {
  int count;
  int inputs, matrices;  // how many different ones the jobs walk, and have as weights
  job jobs[VECTOR_MAX_PRODUCTS];
  int64_t first_row;
  algorithm_set allowed;
} vector_products;

// The operands of these jobs have been given their homes in memory.
void vector_job_emit(emitter *e, lower_context *constants, const vector_job *j);
WEFT_CHECKED weft_status vector_epilogue_emit(emitter *e, lower_context *constants, const vector_job *j,
                                              const vector_products *products, int *algorithm);
void float_product_emit(emitter *e, lower_context *constants, const float_product *p);

#endif
