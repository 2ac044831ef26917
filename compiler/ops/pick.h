// Constructors that read or write elements at places that the model computes.
#ifndef COMPILER_OPS_PICK_H
#define COMPILER_OPS_PICK_H

#include "compiler/ops/move.h"

// As builder_gather, where x and the indices share their first `batch_axes`. The indices are not negative.
int builder_gather_batched(builder *b, int x, int axis, int indices, int batch_axes);

// Each row of the indices, which are not negative, has a place on the first axes of x.
int builder_gather_rows(builder *b, int x, int indices);

// As GRAPH_TOP_K, with int32 indices.
int builder_top_k(builder *b, int x, int64_t count, bool least);

// As GRAPH_GATHER_SLICES. `starts` is [n, count], and the result [n, elements of a slice].
int builder_gather_slices(builder *b, int x, int starts, const int64_t *axes, int count, weft_type slice);

// x with the update, of the same rank, at these scalar starts, which are clamped to keep it inside.
int builder_update_slice(builder *b, int x, int update, const int *starts);

// An `argmax` node, in a form that the device can run. `result` has as many elements as it gives, and its dtype.
int builder_argmax(builder *b, graph_node node, weft_type result);

// The same values in int32 if x is such a result in int64, and else x.
int builder_narrow_indices(builder *b, int x);

#endif
