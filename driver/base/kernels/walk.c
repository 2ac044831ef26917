#include "driver/base/kernels/walk.h"

#include <string.h>

array_walk array_walk_over(const weft_type *type) {
  array_walk walk = {.rank = type->rank};
  memcpy(walk.shape, type->shape, type->rank * sizeof *walk.shape);
  return walk;
}

void array_strides(const weft_type *type, int64_t strides[WEFT_MAX_RANK]) {
  int64_t stride = weft_type_elements(type) > 0;
  memset(strides, 0, WEFT_MAX_RANK * sizeof *strides);
  for (int axis = type->rank - 1; axis >= 0; stride *= type->shape[axis--]) strides[axis] = stride;
}

void array_walk_broadcast(array_walk *walk, int view, const weft_type *source) {
  int64_t strides[WEFT_MAX_RANK];
  array_strides(source, strides);
  for (int axis = 0; axis < source->rank; axis++)
    walk->step[view][walk->rank - source->rank + axis] = source->shape[axis] == 1 ? 0 : strides[axis];
}
