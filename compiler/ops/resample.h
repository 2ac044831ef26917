// Constructors that take each position along an axis from another one.
#ifndef COMPILER_OPS_RESAMPLE_H
#define COMPILER_OPS_RESAMPLE_H

#include "compiler/ops/move.h"

typedef struct {
  int axis;
  int64_t size, new_size;
  int64_t before;       // cells of padding
  int side;             // of two neighbours: 0 for the lower, 1 for the upper
  const void *context;  // the caller's
} resampling;

typedef double position_function(const resampling *r, int64_t at);

// A constant with the function's value for each new position.
int builder_positions(builder *b, const resampling *r, position_function *function, weft_dtype dtype);

// `source` gives the old position for each new one, and is clamped to the axis.
int builder_resample(builder *b, int x, const resampling *r, position_function *source);

int builder_tile(builder *b, int x, int axis, int64_t times);

// Pads an axis with its mirror image, which has the edge again if `symmetric`.
int builder_mirror(builder *b, int x, int axis, int64_t before, int64_t after, bool symmetric);

#endif
