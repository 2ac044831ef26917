// What the implementation of an operator provides, and the helpers that they share.
//
// A line OP(ID, "name", stem) in a .def file declares two functions, which any file of this folder may define:
//
// op_check_<stem> checks the operator's contract, including the output's type. It may assume that the output and every
//   input other than GRAPH_NONE are valid tensors, that the counts are not negative and that `rule` is valid. It starts
//   with op_check_inputs. The caller adds the node's name to the message.
// op_run_<stem> fills `output` for a node that passed. inputs[i] is the data of node->inputs[i], or NULL if that is
//   absent. Buffers are aligned for their dtype. The output overlaps no input, and unlike an input is never empty.
#ifndef COMPILER_GRAPH_OPERATOR_H
#define COMPILER_GRAPH_OPERATOR_H

#include "compiler/graph/graph.h"

#define OP(id, name, stem)                                                                                  \
  WEFT_CHECKED weft_status op_check_##stem(const graph *g, const graph_node *node);                         \
  WEFT_CHECKED weft_status op_run_##stem(const graph *g, const graph_node *node, const void *const *inputs, \
                                         void *output);
#include "compiler/graph/ops.def"
#undef OP

#define OP_REQUIRE(condition, ...)                                   \
  do {                                                               \
    if (!(condition)) return WEFT_FAIL(WEFT_BAD_INPUT, __VA_ARGS__); \
  } while (0)

#define OP_SUPPORTS(condition, ...)                                    \
  do {                                                                 \
    if (!(condition)) return WEFT_FAIL(WEFT_UNSUPPORTED, __VA_ARGS__); \
  } while (0)

static inline bool op_has_input(const graph_node *node, int i) {
  return i < node->input_count && node->inputs[i] != GRAPH_NONE;
}

static inline const weft_type *op_input(const graph *g, const graph_node *node, int i) {
  return &g->tensors[node->inputs[i]].type;
}

static inline const weft_type *op_output(const graph *g, const graph_node *node) {
  return &g->tensors[node->output].type;
}

static inline bool op_is_8bit(weft_dtype dtype) { return dtype == WEFT_INT8 || dtype == WEFT_UINT8; }
static inline bool op_is_16bit(weft_dtype dtype) { return dtype == WEFT_INT16 || dtype == WEFT_UINT16; }

// The range, and element `at`, of an 8-bit type.
static inline int32_t op_lowest(weft_dtype dtype) { return dtype == WEFT_INT8 ? INT8_MIN : 0; }
static inline int32_t op_highest(weft_dtype dtype) { return dtype == WEFT_INT8 ? INT8_MAX : UINT8_MAX; }
static inline int32_t op_load8(weft_dtype dtype, const void *data, int64_t at) {
  return dtype == WEFT_INT8 ? ((const int8_t *)data)[at] : ((const uint8_t *)data)[at];
}

// The product of the extents from axis `first` up to, but not including, `end`.
int64_t op_volume(const weft_type *type, int first, int end);

// Counts a negative axis from the end.
WEFT_CHECKED weft_status op_axis(int64_t given, int rank, int *axis);

// The first `required` inputs are present, and at most `optional` follow.
WEFT_CHECKED weft_status op_check_inputs(const graph_node *node, int required, int optional);
WEFT_CHECKED weft_status op_check_output(const graph *g, const graph_node *node, const weft_type *expected);
WEFT_CHECKED weft_status op_check_8bit(const weft_type *type, const char *what);

// There are 0, 1 or `channels` entries, the scales are finite and not negative, and 8-bit zero points are in range.
WEFT_CHECKED weft_status op_check_quant(const graph_quant *quant, weft_dtype dtype, int64_t channels, const char *what);

// Input i, or the output with its clamp, is 8-bit and has at most one scale and zero point.
WEFT_CHECKED weft_status op_check_quantized_input(const graph *g, const graph_node *node, int i);
WEFT_CHECKED weft_status op_check_quantized_output(const graph *g, const graph_node *node);

// low <= high, within the 8-bit output's range.
WEFT_CHECKED weft_status op_check_clamp(const graph *g, const graph_node *node);

// The NumPy broadcast of two shapes, with a's dtype.
WEFT_CHECKED weft_status op_broadcast(const weft_type *a, const weft_type *b, weft_type *result);

// The element of `source` that broadcasting puts at element `at` of `result`.
int64_t op_broadcast_index(const weft_type *source, const weft_type *result, int64_t at);

// Checks the window, and gives the type [N, H', W', C] that sliding it over x [N, H, W, C] yields:
// H' = (H + pad_before + pad_after - (kernel - 1) x dilation - 1) / stride + 1, rounded down.
WEFT_CHECKED weft_status op_window_output(const graph_window *window, const weft_type *x, weft_type *result);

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
