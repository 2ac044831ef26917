// Resizing by weighted sums of neighbours, as gathers with constant indices and element-wise work, which the device
// has.
#ifndef COMPILER_OPS_INTERPOLATE_H
#define COMPILER_OPS_INTERPOLATE_H

#include "compiler/ops/resample.h"

enum { INTERPOLATE_MAX_AXES = 3, INTERPOLATE_MAX_CORNERS = 8 };

// How the neighbours x and their weights u and v on two axes are summed.
typedef enum {
  INTERPOLATE_EXACT,   // in any order, since nothing rounds
  INTERPOLATE_TFLITE,  // the terms (x u) v, with the first axis's side changing fastest
  INTERPOLATE_ONNX,    // the terms x (u v), with the last axis's side changing fastest
} interpolation_order;

typedef struct interpolation interpolation;
typedef int interpolation_step(builder *b, const interpolation *how, int x);

struct interpolation {
  int count, sides;  // the axes, and the neighbours on each
  resampling axes[INTERPOLATE_MAX_AXES];
  position_function *neighbour, *weight;
  interpolation_order order;
  weft_dtype dtype;  // of the weights and sums
  // Element-wise work that takes the neighbours to that dtype, and the sums to the result's.
  interpolation_step *widen, *finish;
  const void *context;  // the caller's
};

int builder_interpolate(builder *b, int x, const interpolation *how);

#endif
