// Operators that work along some axes of a lazy value. Axes are the model's, and have been checked.
#ifndef COMPILER_OPS_LAZY_ROWS_H
#define COMPILER_OPS_LAZY_ROWS_H

#include "compiler/ops/lazy/map.h"

// Reduces the axes in `set` to extent 1, in the order in which the elements lie.
lazy lazy_reduce(builder *b, array_binary function, lazy x, unsigned set);

// Applies a node that works along its input's last axis and keeps the type, such as a softmax, along `axis`.
lazy lazy_along(builder *b, graph_node node, lazy x, int axis);

// Applies a layer or RMS normalisation to the axes from `axis` on. The gain and the offset, which may be NULL,
// broadcast to x.
lazy lazy_normalize(builder *b, graph_node node, lazy x, int axis, lazy gain, const lazy *offset);

#endif
