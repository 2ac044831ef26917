// Max and average pools.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/window.h"
#include "compiler/ops/lazy/move.h"
#include "driver/base/arithmetic.h"

typedef struct {
  int image;
  graph_window window;
  bool counts_padding;
} pooling;

static bool is_padded(const graph_window *w) {
  return w->pad_before[0] || w->pad_before[1] || w->pad_after[0] || w->pad_after[1];
}

static bool is_dilated(const graph_window *w) { return w->dilation[0] > 1 || w->dilation[1] > 1; }

// The cells that ceil_mode adds after an axis: one more window is taken if cells are left over, unless it would start
// in the padding after the image.
static int32_t overhang(const graph_window *w, int axis, int64_t size) {
  int64_t stride = w->stride[axis], span = (w->kernel[axis] - 1) * w->dilation[axis] + 1;
  int64_t slack = size + w->pad_before[axis] + w->pad_after[axis] - span, last = (slack + stride - 1) / stride * stride;
  return last < size + w->pad_before[axis] && last > slack ? (int32_t)(last - slack) : 0;
}

// An overhang never counts towards an average. Padding that does count is therefore made part of the image, as `zero`.
static void add_overhang(builder *b, pooling *p, int32_t zero) {
  graph_window *w = &p->window;
  lazy image = lazy_of(b, p->image);
  int32_t extra[] = {overhang(w, 0, image.type.shape[1]), overhang(w, 1, image.type.shape[2])};
  if (p->counts_padding && (extra[0] || extra[1])) {
    int64_t before[4] = {0, w->pad_before[0], w->pad_before[1]}, after[4] = {0, w->pad_after[0], w->pad_after[1]};
    if (is_padded(w)) p->image = lazy_pad(b, image, before, after, lazy_scalar(b, image.type.dtype, zero)).tensor;
    for (int axis = 0; axis < 2; axis++) w->pad_before[axis] = w->pad_after[axis] = 0;
    p->counts_padding = false;
  }
  for (int axis = 0; axis < 2; axis++) w->pad_after[axis] += extra[axis];
}

static weft_status start_pool(builder *b, const onnx_node *node, lazy x, int32_t zero, pooling *p) {
  OP_REQUIRE(node->op->variant == ONNX_GLOBAL || onnx_attribute(node, "kernel_shape"), "kernel_shape is missing");
  WEFT_TRY(onnx_read_window(node, &x.type, &x.type.shape[2], &p->window));
  OP_SUPPORTS(!onnx_pads_itself(node) || !is_dilated(&p->window),
              "ONNX Runtime departs from the standard for auto_pad with dilations; give explicit pads");
  OP_SUPPORTS(node->op->import == onnx_import_max_pool || !is_dilated(&p->window), "dilations are not supported");
  p->image = lazy_image(b, x);
  p->counts_padding = onnx_int(node, "count_include_pad", 0);
  if (onnx_int(node, "ceil_mode", 0)) add_overhang(b, p, zero);
  return b->status;
}

static int reduce_windows(builder *b, const pooling *p, array_binary function, double start) {
  const graph_window *w = &p->window;
  weft_dtype dtype = builder_dtype(b, p->image);
  int first = builder_scalar(b, dtype, start);
  graph_node node = {.op = GRAPH_REDUCE_WINDOW,
                     GRAPH_INPUTS(p->image, first),
                     .reduce_window = {.function = function,
                                       .size = {1, w->kernel[0], w->kernel[1], 1},
                                       .stride = {1, w->stride[0], w->stride[1], 1},
                                       .dilation = {1, w->dilation[0], w->dilation[1], 1},
                                       .before = {0, w->pad_before[0], w->pad_before[1]},
                                       .after = {0, w->pad_after[0], w->pad_after[1]}}};
  return builder_infer(b, node, dtype);
}

lazy onnx_import_max_pool(builder *b, const onnx_node *node, lazy x) {
  pooling p = {0};
  if (!lazy_rises_with_bytes(b, &x)) x = lazy_evaluate(b, x);
  if (node->op->variant == ONNX_GLOBAL) x = lazy_as_float(x);
  LAZY_TRY(b, start_pool(b, node, x, 0, &p));
  weft_dtype dtype = builder_dtype(b, p.image);
  graph_node pool = {.op = GRAPH_MAX_POOL, GRAPH_INPUTS(p.image), .window = p.window};
  return lazy_from_image(
      b, x, op_is_8bit(dtype) ? lazy_node(b, pool, dtype) : reduce_windows(b, &p, ARRAY_MAXIMUM, -INFINITY));
}

// The runtime has another kernel for a window that is the whole image.
static lazy average_bytes(builder *b, const onnx_node *node, lazy x) {
  pooling p = {0};
  LAZY_TRY(b, start_pool(b, node, x, x.dequantize.values.zeros[0], &p));
  weft_type image = builder_type(b, p.image);
  graph_node pool = {.op = GRAPH_MEAN,
                     GRAPH_INPUTS(p.image),
                     .input_quant = {x.dequantize.values},
                     .output_quant = node->result.values};
  if (p.window.kernel[0] != image.shape[1] || p.window.kernel[1] != image.shape[2] || is_padded(&p.window))
    pool.op = GRAPH_AVERAGE_POOL, pool.window = p.window, pool.average_pool.counts_padding = p.counts_padding;
  return lazy_dequantize(b, lazy_from_image(b, lazy_stored(b, x), lazy_node(b, pool, image.dtype)), node->result);
}

// The cells of each window along one axis that count towards its average.
static int64_t cells_counted(const pooling *p, int64_t size, int axis, int64_t at) {
  int64_t start = at * p->window.stride[axis] - p->window.pad_before[axis], end = start + p->window.kernel[axis];
  return p->counts_padding ? end - start : least(end, size) - most(start, 0);
}

static lazy average_floats(builder *b, const onnx_node *node, lazy x) {
  pooling p = {0};
  LAZY_TRY(b, start_pool(b, node, x, 0, &p));
  lazy sums = lazy_of(b, reduce_windows(b, &p, ARRAY_ADD, 0)), divisors;
  weft_type image = builder_type(b, p.image), grid = {WEFT_FLOAT32, 3, {sums.type.shape[1], sums.type.shape[2], 1}};
  float *counts = lazy_blank(b, grid, &divisors);
  for (int64_t i = 0; counts && i < grid.shape[0] * grid.shape[1]; i++)
    counts[i] = (float)(cells_counted(&p, image.shape[1], 0, i / grid.shape[1]) *
                        cells_counted(&p, image.shape[2], 1, i % grid.shape[1]));
  return lazy_from_image(b, x, lazy_dense(b, lazy_binary(b, ARRAY_DIVIDE, sums, divisors)));
}

lazy onnx_import_average_pool(builder *b, const onnx_node *node, lazy x) {
  int channels = onnx_int(node, "channels_last", 0) && x.type.rank >= 3 ? x.type.rank - 1 : 1;
  x = lazy_move_axis(b, x, channels, 1);
  x = lazy_is_dequantized(&x, &node->result) ? average_bytes(b, node, x) : average_floats(b, node, lazy_evaluate(b, x));
  return lazy_move_axis(b, x, 1, channels);
}
