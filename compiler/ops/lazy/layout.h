// Transposes and reshapes, which are put off until an operator needs its axes in a certain order.
#ifndef COMPILER_OPS_LAZY_LAYOUT_H
#define COMPILER_OPS_LAZY_LAYOUT_H

#include "compiler/ops/lazy/lazy.h"

// Whether the elements lie in another order than the model's; and whether [N, C, ...] lies as [N, ..., C].
bool lazy_is_permuted(const lazy *x);
bool lazy_is_channels_last(const lazy *x);

// These move no data. order[i] is the axis of x that becomes axis i, and the dtype of `shape` is ignored.
lazy lazy_transpose(builder *b, lazy x, const int *order);
lazy lazy_move_axis(builder *b, lazy x, int from, int to);
lazy lazy_reshape(builder *b, lazy x, weft_type shape);

// Leaves the tensor with the model's axes in some order, and any dequantisation the same for all elements.
lazy lazy_settle(builder *b, lazy x);

// Settles, then stores the axes in the given order, or with NULL in the model's.
lazy lazy_arrange(builder *b, lazy x, const int *axes);

// Gives the values the rank of the highest, and one order of axes: that of an image among them, if there is one.
void lazy_align(builder *b, lazy *values, int count);

// The tensor that is x as the model sees it, with nothing put off.
int lazy_dense(builder *b, lazy x);

// What x [N, C, H, W] or [N, C, W] stores, as a tensor [N, H, W, C]; and such a tensor with the rank of `like` and what
// that puts off.
int lazy_image(builder *b, lazy x);
lazy lazy_from_image(builder *b, lazy like, int image);

#endif
