// The rules of types, shapes and windows that operators share.
#ifndef DRIVER_BASE_KERNELS_SHAPES_H
#define DRIVER_BASE_KERNELS_SHAPES_H

#include "driver/base/kernels/operator.h"

static inline bool op_is_8bit(weft_dtype dtype) { return dtype == WEFT_INT8 || dtype == WEFT_UINT8; }
static inline bool op_is_16bit(weft_dtype dtype) { return dtype == WEFT_INT16 || dtype == WEFT_UINT16; }

// The range of an integer type of 8 or 16 bits, or of int32.
static inline int32_t op_lowest(weft_dtype dtype) {
  return dtype == WEFT_INT8 ? INT8_MIN : dtype == WEFT_INT16 ? INT16_MIN : dtype == WEFT_INT32 ? INT32_MIN : 0;
}
static inline int32_t op_highest(weft_dtype dtype) {
  return dtype == WEFT_INT32 ? INT32_MAX : op_lowest(dtype) + (op_is_16bit(dtype) ? UINT16_MAX : UINT8_MAX);
}

// Element `at` of an 8-bit type.
static inline int32_t op_load8(weft_dtype dtype, const void *data, int64_t at) {
  return dtype == WEFT_INT8 ? ((const int8_t *)data)[at] : ((const uint8_t *)data)[at];
}

// The product of the extents from axis `first` up to, but not including, `end`.
int64_t op_volume(const weft_type *type, int first, int end);

// Counts a negative axis from the end.
WEFT_CHECKED weft_status op_axis(int64_t given, int rank, int *axis);

// Refuses an axis that is negative too.
WEFT_CHECKED weft_status op_check_axis(int64_t axis, int rank);

WEFT_CHECKED weft_status op_check_dtype(const weft_type *type, weft_dtype dtype, const char *what);
WEFT_CHECKED weft_status op_check_8bit(const weft_type *type, const char *what);

// There are 0, 1 or `channels` entries, the scales are finite and not negative, and 8-bit zero points are in range.
WEFT_CHECKED weft_status op_check_quant(const graph_quant *quant, weft_dtype dtype, int64_t channels, const char *what);

// Input i, or the output with its clamp, is 8-bit and has at most one scale and zero point.
WEFT_CHECKED weft_status op_check_quantized_input(const graph_node *node, const weft_tensor *x, int i);
WEFT_CHECKED weft_status op_check_quantized_output(const graph_node *node, const weft_type *y);

// low <= high, within the output's range.
WEFT_CHECKED weft_status op_check_clamp(const graph_node *node, const weft_type *y);

// Gives y the shape of x, and leaves its dtype.
void op_take_shape(weft_type *y, const weft_type *x);

// The NumPy broadcast of two shapes, with a's dtype.
WEFT_CHECKED weft_status op_broadcast(const weft_type *a, const weft_type *b, weft_type *result);

// The element of `source` that broadcasting puts at element `at` of `result`.
int64_t op_broadcast_index(const weft_type *source, const weft_type *result, int64_t at);

// Checks the window, and gives the type [N, H', W', C] that sliding it over x [N, H, W, C] yields:
// H' = (H + pad_before + pad_after - (kernel - 1) x dilation - 1) / stride + 1, rounded down.
WEFT_CHECKED weft_status op_window_output(const graph_window *window, const weft_type *x, weft_type *result);

// These give y the shape of a convolution or a matrix product of x[0] and x[1], and leave its dtype.
WEFT_CHECKED weft_status op_conv_shape(const graph_node *node, const weft_tensor *x, weft_type *y);
WEFT_CHECKED weft_status op_matmul_shape(const graph_node *node, const weft_tensor *x, weft_type *y);

// The type without its last two axes.
weft_type op_batch_axes(const weft_type *type);

// Where in the input the window of one output pixel starts. Pixels count through the N, H and W of the output y.
typedef struct {
  int64_t image, top, left;
} op_corner;

static inline op_corner op_window_corner(const graph_window *window, const weft_type *y, int64_t pixel) {
  int64_t line = pixel / y->shape[2];
  return (op_corner){line / y->shape[1], line % y->shape[1] * window->stride[0] - window->pad_before[0],
                     pixel % y->shape[2] * window->stride[1] - window->pad_before[1]};
}

// The pixel of x under one tap of that window, or -1 in the padding.
static inline int64_t op_window_cell(const graph_window *window, const weft_type *x, op_corner corner, int64_t ky,
                                     int64_t kx) {
  int64_t row = corner.top + ky * window->dilation[0], column = corner.left + kx * window->dilation[1];
  if (row < 0 || row >= x->shape[1] || column < 0 || column >= x->shape[2]) return -1;
  return (corner.image * x->shape[1] + row) * x->shape[2] + column;
}

#endif
