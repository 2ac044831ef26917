// The float32 forms of operators that are more than one function of the graph's, in the order of the kernels'
// roundings.
#include <math.h>

#include "compiler/import/tflite/convert.h"

enum { MOST_SLICED_TAPS = 25 };
enum { BELOW_INT16 = -0x7f7f7f80 };  // its four bytes are equal, so the core can pad with it

static int where_negative(builder *b, int x, int instead) {
  return builder_select(b, builder_compare(b, ARRAY_LESS, x, builder_scalar(b, WEFT_FLOAT32, 0)), instead, x);
}

static int hard_swish(builder *b, int x) {
  int gate = tflite_clamp_to_range(b, builder_binary_with(b, ARRAY_ADD, x, 3), tflite_ranges[FUSED_RELU6]);
  return builder_binary_with(b, ARRAY_DIVIDE, builder_binary(b, ARRAY_MULTIPLY, x, gate), 6);
}

static int l2_normalize(builder *b, int x) {
  weft_type type = builder_type(b, x);
  unsigned last = type.rank ? 1U << (type.rank - 1) : 0;
  int sum = builder_reduce(b, ARRAY_ADD, builder_binary(b, ARRAY_MULTIPLY, x, x), last, true);
  int length = builder_unary(b, ARRAY_SQRT, sum);
  return builder_binary(b, ARRAY_DIVIDE, x, builder_binary_with(b, ARRAY_MAXIMUM, length, 1e-6));
}

weft_status tflite_float_activation(const tflite_op *op) {
  builder *b = op->b;
  int x = op->inputs[0].index;
  switch (op->code) {
    case TFLITE_LEAKY_RELU:
      return tflite_result(
          op, where_negative(b, x, builder_binary_with(b, ARRAY_MULTIPLY, x, flat_float(op->options, LEAKY_ALPHA))));
    case TFLITE_PRELU:
      return tflite_result(op, where_negative(b, x, builder_binary(b, ARRAY_MULTIPLY, x, op->inputs[1].index)));
    case TFLITE_ELU: return tflite_result(op, where_negative(b, x, builder_unary(b, ARRAY_EXPM1, x)));
    case TFLITE_HARD_SWISH: return tflite_result(op, hard_swish(b, x));
    case TFLITE_L2_NORMALIZATION: return tflite_result(op, l2_normalize(b, x));
    case TFLITE_GELU: {
      graph_node gelu = {.op = GRAPH_GELU, GRAPH_INPUTS(x), .gelu = {tflite_byte_option(op, GELU_APPROXIMATE) != 0}};
      return tflite_result(op, builder_infer(b, gelu, WEFT_FLOAT32));
    }
    default: return tflite_unary(op);
  }
}

// A slice for each cell of the window, which keeps the work on the device.
static int combine_taps(builder *b, int x, int start, array_binary function, const graph_window *w) {
  weft_type image = builder_type(b, x), result = image;
  if (!builder_try(b, op_window_output(w, &image, &result))) return BUILDER_FAILED;
  int64_t cells[8] = {0, 0, w->pad_before[0], w->pad_after[0], w->pad_before[1], w->pad_after[1]};
  if (cells[3] || cells[5]) x = builder_pad(b, x, start, cells);
  int y = GRAPH_NONE;
  for (int tap = 0; tap < w->kernel[0] * w->kernel[1]; tap++) {
    int64_t first[4] = {0, tap / w->kernel[1], tap % w->kernel[1]};
    int part = builder_slice(b, x, first, (int64_t[]){1, w->stride[0], w->stride[1], 1}, result);
    y = tap ? builder_binary(b, function, y, part) : part;
  }
  return y;
}

int tflite_slide(builder *b, int x, array_binary function, const graph_window *window) {
  weft_dtype dtype = builder_dtype(b, x);
  int start = builder_scalar(b, dtype, function == ARRAY_ADD ? 0 : dtype == WEFT_FLOAT32 ? -INFINITY : BELOW_INT16);
  if (dtype == WEFT_INT32 && (int64_t)window->kernel[0] * window->kernel[1] <= MOST_SLICED_TAPS)
    return combine_taps(b, x, start, function, window);
  graph_node node = {.op = GRAPH_REDUCE_WINDOW,
                     GRAPH_INPUTS(x, start),
                     .reduce_window = {function, .size = {1, window->kernel[0], window->kernel[1], 1},
                                       .stride = {1, window->stride[0], window->stride[1], 1}, .dilation = {1, 1, 1, 1},
                                       .before = {0, window->pad_before[0], window->pad_before[1]},
                                       .after = {0, window->pad_after[0], window->pad_after[1]}}};
  return builder_infer(b, node, dtype);
}

int tflite_count_cells(builder *b, int x, const graph_window *window) {
  weft_type image = builder_without_axes(builder_type(b, x), 1 << 0 | 1 << 3, true);
  return tflite_slide(b, builder_broadcast(b, builder_scalar(b, image.dtype, 1), image), ARRAY_ADD, window);
}

int tflite_float_pool(const tflite_op *op, const graph_window *window) {
  builder *b = op->b;
  int x = op->inputs[0].index;
  if (op->code == TFLITE_MAX_POOL_2D) return tflite_slide(b, x, ARRAY_MAXIMUM, window);
  if (op->code == TFLITE_L2_POOL_2D) x = builder_binary(b, ARRAY_MULTIPLY, x, x);
  int sums = tflite_slide(b, x, ARRAY_ADD, window);
  int mean = builder_binary(b, ARRAY_DIVIDE, sums, tflite_count_cells(b, x, window));
  return op->code == TFLITE_L2_POOL_2D ? builder_unary(b, ARRAY_SQRT, mean) : mean;
}
