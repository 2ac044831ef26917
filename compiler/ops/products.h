// XLA's general matrix product and convolution, in terms of the two that the array runs.
// Operands are integers whose values fit 8 bits (see narrow.h). Results are converted from int32 to `dtype`.
#ifndef COMPILER_OPS_PRODUCTS_H
#define COMPILER_OPS_PRODUCTS_H

#include "compiler/ops/array.h"

// Index 0 is the left operand and index 1 the right.
typedef struct {
  int batch_count, contracting_count;
  int64_t batch[2][WEFT_MAX_RANK], contracting[2][WEFT_MAX_RANK];
} product_axes;

// Checks the axes against the operands. The result is int32.
WEFT_CHECKED weft_status product_dot_type(const product_axes *axes, const weft_type *left, const weft_type *right,
                                          weft_type *result);
int product_dot(builder *b, const product_axes *axes, int left, int right, weft_dtype dtype);
// Of float32 operands, for the vector unit.
int product_float_dot(builder *b, const product_axes *axes, int left, int right);

typedef struct {
  int64_t stride, before, after, input_dilation, kernel_dilation;
  bool reversed;
} product_window;

enum { PRODUCT_MAX_SPATIAL = WEFT_MAX_RANK - 3 };

// Each order gives where a tensor has its batch (for the kernel, its outputs), each spatial axis, and its features.
typedef struct {
  int spatial_count;
  int64_t input_order[WEFT_MAX_RANK], kernel_order[WEFT_MAX_RANK], result_order[WEFT_MAX_RANK];
  product_window windows[PRODUCT_MAX_SPATIAL];
  int64_t feature_groups, batch_groups;
} product_convolution;

WEFT_CHECKED weft_status product_conv_type(const product_convolution *conv, const weft_type *input,
                                           const weft_type *kernel, weft_type *result);
int product_conv(builder *b, const product_convolution *conv, int input, int kernel, weft_dtype dtype);

#endif
