// Constructors that cut, join, pad, rearrange and reduce plain arrays. `axes` has a bit for each axis.
#ifndef COMPILER_OPS_MOVE_H
#define COMPILER_OPS_MOVE_H

#include "compiler/ops/array.h"

#define BUILDER_SHAPE(...) \
  ((weft_type){.rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .shape = {__VA_ARGS__}})

// The type with those axes dropped or, with `keep`, of length 1; and the reduction that has that type.
weft_type builder_without_axes(weft_type type, unsigned axes, bool keep);
int builder_reduce(builder *b, array_binary function, int x, unsigned axes, bool keep);

// Adds an axis of one element. A negative place counts from the result's end.
int builder_insert_axis(builder *b, int x, int64_t place);

// As GRAPH_SLICE, with the counts in `shape`. Without `step`, each is 1.
int builder_slice(builder *b, int x, const int64_t *first, const int64_t *step, weft_type shape);
int builder_flip(builder *b, int x, unsigned axes);
int builder_concat(builder *b, int *parts, int count, int64_t axis);
int builder_gather(builder *b, int x, int64_t axis, int indices);

// `cells` are those before and after each axis in turn. `fill` is a constant.
int builder_pad(builder *b, int x, int fill, const int64_t *cells);

// Brings x to [N, H, W, C], where H and W hold those axes.
int builder_as_image(builder *b, int x, unsigned axes);

// Each moves blocks of this height and width between the pixels of [N, H, W, C] and its channels or its batch.
// A block's pixels are the outer part of those.
int builder_depth_to_space(builder *b, int x, const int64_t block[2]);
int builder_space_to_depth(builder *b, int x, const int64_t block[2]);
int builder_batch_to_space(builder *b, int x, const int64_t block[2]);
int builder_space_to_batch(builder *b, int x, const int64_t block[2]);

#endif
