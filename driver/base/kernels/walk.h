// Strided walks over the elements of tensors.
#ifndef DRIVER_BASE_KERNELS_WALK_H
#define DRIVER_BASE_KERNELS_WALK_H

#include "weft_tensor.h"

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
