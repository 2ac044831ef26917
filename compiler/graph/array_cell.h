// Elements of any dtype, their arithmetic, and strided walks over them: what the array operators share.
#ifndef COMPILER_GRAPH_ARRAY_CELL_H
#define COMPILER_GRAPH_ARRAY_CELL_H

#include "compiler/graph/array_ops.h"
#include "weft_tensor.h"

// Floats are in `real`. Integers and bool are in `whole`, extended by their own signedness.
typedef union {
  int64_t whole;
  double real;
} array_cell;

static inline bool array_is_float(weft_dtype dtype) { return dtype == WEFT_FLOAT32 || dtype == WEFT_FLOAT64; }
static inline bool array_is_signed(weft_dtype dtype) {
  return dtype == WEFT_INT8 || dtype == WEFT_INT16 || dtype == WEFT_INT32 || dtype == WEFT_INT64;
}
static inline bool array_is_integer(weft_dtype dtype) { return !array_is_float(dtype) && dtype != WEFT_BOOL; }

array_cell array_load(weft_dtype dtype, const void *data, int64_t at);
void array_store(weft_dtype dtype, void *data, int64_t at, array_cell value);

// Each result is wrapped or rounded to its dtype.
array_cell array_convert(weft_dtype from, weft_dtype to, array_cell x);
array_cell array_apply(array_unary function, weft_dtype dtype, array_cell x);
array_cell array_combine(array_binary function, weft_dtype dtype, array_cell a, array_cell b);
bool array_compare(array_comparison comparison, weft_dtype dtype, array_cell a, array_cell b);

bool array_unary_takes(int64_t function, weft_dtype dtype);
bool array_binary_takes(int64_t function, weft_dtype dtype);

enum { ARRAY_WALK_VIEWS = 3 };

// Visits a shape in row-major order, and keeps the place of the current element in each of several views.
// After the last element it is back at the first.
typedef struct {
  int rank;
  int64_t shape[WEFT_MAX_RANK], index[WEFT_MAX_RANK];
  int64_t step[ARRAY_WALK_VIEWS][WEFT_MAX_RANK], at[ARRAY_WALK_VIEWS];
} array_walk;

array_walk array_walk_over(const weft_type *type);

// Elements from one index to the next on each axis. All are 0 if the tensor is empty.
void array_strides(const weft_type *type, int64_t strides[WEFT_MAX_RANK]);

// Makes a view follow `source` as it is broadcast to the walk's shape.
void array_walk_broadcast(array_walk *walk, int view, const weft_type *source);

static inline void array_walk_next(array_walk *walk) {
  for (int axis = walk->rank - 1; axis >= 0; axis--) {
    bool carries = ++walk->index[axis] == walk->shape[axis];
    int64_t moves = carries ? 1 - walk->shape[axis] : 1;
    for (int view = 0; view < ARRAY_WALK_VIEWS; view++) walk->at[view] += moves * walk->step[view][axis];
    if (!carries) return;
    walk->index[axis] = 0;
  }
}

#endif
