// Operators that pick and copy elements of lazy values. They commute with what is put off, so they work on the bytes,
// in whatever order those lie. Axes are the model's, and have been checked.
#ifndef COMPILER_OPS_LAZY_MOVE_H
#define COMPILER_OPS_LAZY_MOVE_H

#include "compiler/ops/lazy/layout.h"
#include "compiler/ops/resample.h"

// As GRAPH_SLICE. The dtype of `shape` is ignored.
lazy lazy_slice(builder *b, lazy x, const int64_t *first, const int64_t *step, weft_type shape);
lazy lazy_slice_axis(builder *b, lazy x, int axis, int64_t first, int64_t count);
lazy lazy_gather(builder *b, lazy x, int axis, lazy indices);

// These two carry out what is put off. The first changes `parts`, and the second broadcasts as in NumPy.
lazy lazy_concat(builder *b, lazy *parts, int count, int axis);
lazy lazy_broadcast(builder *b, lazy x, weft_type shape);

// `fill` is a scalar of the type that x stores. Negative cells cut x.
lazy lazy_pad(builder *b, lazy x, const int64_t *before, const int64_t *after, lazy fill);

// As builder_resample.
lazy lazy_resample(builder *b, lazy x, resampling r, position_function *source);

// Pads an axis with its own elements.
typedef enum { LAZY_EDGE, LAZY_REFLECT, LAZY_WRAP } lazy_extension;
lazy lazy_extend(builder *b, lazy x, int axis, int64_t before, int64_t after, lazy_extension extension);

#endif
