// Constructors for plain arrays. They merge chains of reshapes and transposes, and postpone broadcasts, so that what is
// left is easy to match.
#ifndef COMPILER_OPS_ARRAY_H
#define COMPILER_OPS_ARRAY_H

#include "compiler/graph/builder.h"

// These ignore the dtype of `shape`.
int builder_reshape(builder *b, int x, weft_type shape);
int builder_broadcast(builder *b, int x, weft_type shape);  // as in NumPy

// order[i] is the axis of x that becomes axis i.
int builder_transpose(builder *b, int x, const int64_t *order);
bool builder_transpose_is_free(const builder *b, int x, const int64_t *order);

// As GRAPH_SLICE and GRAPH_SPREAD, on one axis.
int builder_slice_axis(builder *b, int x, int axis, int64_t first, int64_t step, int64_t count);
int builder_spread_axis(builder *b, int x, int fill, int axis, int64_t before, int64_t after, int64_t between);

// An element-wise node, computed before its operands are broadcast. A number takes the dtype of x.
int builder_map(builder *b, graph_node node, weft_dtype dtype);
int builder_convert(builder *b, int x, weft_dtype dtype);
int builder_unary(builder *b, array_unary function, int x);
int builder_binary(builder *b, array_binary function, int x, int y);
int builder_binary_with(builder *b, array_binary function, int x, double number);
int builder_compare(builder *b, array_comparison function, int x, int y);
int builder_select(builder *b, int condition, int where_true, int where_false);
int builder_clamp(builder *b, int x, double low, double high);

// `entries` has a value of `dtype` for each byte of x, read as unsigned.
int builder_table(builder *b, int x, weft_dtype dtype, const uint8_t entries[256]);

#endif
