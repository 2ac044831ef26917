// Max and average pools, and the normalisation that sums a window of channels.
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
  int64_t stride = most(w->stride[axis], 1), span = (w->kernel[axis] - 1) * w->dilation[axis] + 1;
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

static weft_status read_pool(const onnx_node *node, const weft_type *x, graph_window *window, graph_window *depth) {
  OP_REQUIRE(node->op->variant == ONNX_GLOBAL || onnx_attribute(node, "kernel_shape"), "kernel_shape is missing");
  WEFT_TRY(onnx_read_window(node, x, &x->shape[2], window, depth));
  OP_SUPPORTS(!onnx_pads_itself(node) || !(is_dilated(window) || is_dilated(depth)),
              "ONNX Runtime departs from the standard for auto_pad with dilations; give explicit pads");
  return WEFT_OK;
}

static weft_status start_average(builder *b, const onnx_node *node, lazy x, int32_t zero, pooling *p) {
  WEFT_TRY(read_pool(node, &x.type, &p->window, &(graph_window){0}));
  OP_SUPPORTS(!is_dilated(&p->window), "dilations are not supported");
  p->image = lazy_image(b, x);
  p->counts_padding = onnx_int(node, "count_include_pad", 0);
  if (onnx_int(node, "ceil_mode", 0)) add_overhang(b, p, zero);
  return b->status;
}

static void set_window_axis(graph_node *node, int place, const graph_window *w, int axis) {
  node->reduce_window.size[place] = w->kernel[axis], node->reduce_window.stride[place] = w->stride[axis];
  node->reduce_window.before[place] = w->pad_before[axis], node->reduce_window.after[place] = w->pad_after[axis];
  node->reduce_window.dilation[place] = w->dilation[axis];
}

// A `reduce_window` of one cell.
static graph_node single_cells(array_binary function, int rank) {
  graph_node node = {.op = GRAPH_REDUCE_WINDOW, .reduce_window = {.function = function}};
  for (int i = 0; i < rank; i++)
    node.reduce_window.size[i] = node.reduce_window.stride[i] = node.reduce_window.dilation[i] = 1;
  return node;
}

static int reduce_from(builder *b, graph_node node, int x, double start) {
  node.inputs = (int[]){x, builder_scalar(b, builder_dtype(b, x), start)}, node.input_count = 2;
  return builder_infer(b, node, builder_dtype(b, x));
}

static int reduce_windows(builder *b, const pooling *p, array_binary function, double start) {
  graph_node node = single_cells(function, 4);
  for (int axis = 0; axis < 2; axis++) set_window_axis(&node, 1 + axis, &p->window, axis);
  return reduce_from(b, node, p->image, start);
}

static int take_maxima(builder *b, const onnx_node *node, int image, graph_window window) {
  pooling p = {image, window, false};
  weft_dtype dtype = builder_dtype(b, image);
  if (onnx_int(node, "ceil_mode", 0)) add_overhang(b, &p, 0);
  if (!op_is_8bit(dtype)) return reduce_windows(b, &p, ARRAY_MAXIMUM, -INFINITY);
  return lazy_node(b, (graph_node){.op = GRAPH_MAX_POOL, GRAPH_INPUTS(image), .window = p.window}, dtype);
}

// Each plane is pooled, and then the planes are.
static lazy max_pool_3d(builder *b, const onnx_node *node, lazy x, graph_window window, graph_window depth) {
  lazy volume = lazy_arrange(b, lazy_move_axis(b, x, 1, 4), NULL);
  const int64_t *s = volume.type.shape;
  int planes =
      take_maxima(b, node, builder_reshape(b, volume.tensor, BUILDER_SHAPE(s[0] * s[1], s[2], s[3], s[4])), window);
  weft_type pooled = builder_type(b, planes);
  int all = take_maxima(
      b, node, builder_reshape(b, planes, BUILDER_SHAPE(s[0], s[1], pooled.shape[1] * pooled.shape[2], s[4])), depth);
  all = builder_reshape(b, all,
                        BUILDER_SHAPE(s[0], builder_type(b, all).shape[1], pooled.shape[1], pooled.shape[2], s[4]));
  return lazy_move_axis(b, lazy_with(b, volume, all), 4, 1);
}

lazy onnx_import_max_pool(builder *b, const onnx_node *node, lazy x) {
  graph_window window = {0}, depth = {0};
  if (!lazy_rises_with_bytes(b, &x)) x = lazy_evaluate(b, x);
  if (node->op->variant == ONNX_GLOBAL) x = lazy_as_float(x);
  LAZY_TRY(b, read_pool(node, &x.type, &window, &depth));
  if (x.type.rank == 5) return max_pool_3d(b, node, x, window, depth);
  return lazy_from_image(b, x, take_maxima(b, node, lazy_image(b, x), window));
}

// The runtime has another kernel for a window that is the whole image.
static lazy average_bytes(builder *b, const onnx_node *node, lazy x) {
  pooling p = {0};
  LAZY_TRY(b, start_average(b, node, x, x.dequantize.values.zeros[0], &p));
  weft_type image = builder_type(b, p.image);
  graph_node pool = {.op = GRAPH_MEAN,
                     GRAPH_INPUTS(p.image),
                     .input_quant = {x.dequantize.values},
                     .output_quant = node->result.values};
  if (p.window.kernel[0] != image.shape[1] || p.window.kernel[1] != image.shape[2] || is_padded(&p.window))
    pool.op = GRAPH_AVERAGE_POOL, pool.window = p.window, pool.average_pool.counts_padding = p.counts_padding;
  return lazy_dequantize(b, lazy_from_image(b, lazy_stored(b, x), lazy_node(b, pool, image.dtype)), node->result);
}

// The cells of a window along one axis that count towards its average. An overhang never does.
static int64_t cells_counted(const graph_window *w, bool counts_padding, int64_t size, int axis, int64_t at) {
  int64_t start = at * w->stride[axis] - w->pad_before[axis], end = start + w->kernel[axis];
  return counts_padding ? least(end, size + w->pad_after[axis]) - start : least(end, size) - most(start, 0);
}

static lazy average_floats(builder *b, const onnx_node *node, lazy x) {
  pooling p = {0};
  LAZY_TRY(b, start_average(b, node, x, 0, &p));
  lazy sums = lazy_of(b, reduce_windows(b, &p, ARRAY_ADD, 0)), divisors;
  weft_type image = builder_type(b, p.image), grid = {WEFT_FLOAT32, 3, {sums.type.shape[1], sums.type.shape[2], 1}};
  float *counts = lazy_blank(b, grid, &divisors);
  for (int64_t i = 0; counts && i < grid.shape[0] * grid.shape[1]; i++)
    counts[i] = (float)(cells_counted(&p.window, p.counts_padding, image.shape[1], 0, i / grid.shape[1]) *
                        cells_counted(&p.window, p.counts_padding, image.shape[2], 1, i % grid.shape[1]));
  return lazy_from_image(b, x, lazy_dense(b, lazy_binary(b, ARRAY_DIVIDE, sums, divisors)));
}

static lazy average(builder *b, const onnx_node *node, lazy x) {
  return lazy_is_dequantized(&x, &node->result) ? average_bytes(b, node, x)
                                                : average_floats(b, node, lazy_evaluate(b, x));
}

// Those of each window, to broadcast along axis `place` of a tensor [N, D, H, W, C].
static lazy count_cells(builder *b, const graph_window *w, int axis, int64_t size, int place, const onnx_node *node,
                        int64_t windows) {
  lazy counts;
  float *each = lazy_blank(b, (weft_type){WEFT_FLOAT32, 5 - place, {windows, 1, 1, 1}}, &counts);
  bool padded = onnx_int(node, "count_include_pad", 0);
  for (int64_t at = 0; each && at < windows; at++) each[at] = (float)cells_counted(w, padded, size, axis, at);
  return counts;
}

// In float, as the runtime does it for bytes too. Their kernel adds the zero point before it rounds.
static lazy average_boxes(builder *b, const onnx_node *node, lazy x) {
  graph_window windows[2] = {0};
  LAZY_TRY(b, read_pool(node, &x.type, &windows[1], &windows[0]));
  LAZY_SUPPORTS(b, !is_dilated(&windows[0]) && !is_dilated(&windows[1]), "dilations are not supported");
  graph_node sum = single_cells(ARRAY_ADD, 5);
  for (int i = 1; i <= 3; i++) {
    set_window_axis(&sum, i, &windows[i > 1], i == 3);
    if (onnx_int(node, "ceil_mode", 0))
      sum.reduce_window.after[i] += overhang(&windows[i > 1], i == 3, x.type.shape[1 + i]);
  }
  lazy y = lazy_of(b, reduce_from(b, sum, lazy_dense(b, lazy_move_axis(b, x, 1, 4)), 0)),
       cells = lazy_scalar(b, WEFT_FLOAT32, 1);
  for (int i = 1; i <= 3; i++)
    cells = lazy_binary(b, ARRAY_MULTIPLY, cells,
                        count_cells(b, &windows[i > 1], i == 3, x.type.shape[1 + i], i, node, y.type.shape[i]));
  y = lazy_move_axis(b, lazy_binary(b, ARRAY_DIVIDE, y, cells), 4, 1);
  if (!lazy_is_dequantized(&x, &node->result)) return y;
  y = lazy_binary_with(b, ARRAY_DIVIDE, y, node->result.values.scales[0]);
  y = lazy_unary(b, ARRAY_ROUND_EVEN, lazy_binary_with(b, ARRAY_ADD, y, node->result.values.zeros[0]));
  return lazy_dequantize(b, lazy_convert(b, y, node->result.dtype), node->result);
}

static lazy average_volume(builder *b, const onnx_node *node, lazy x) {
  const int64_t *s = x.type.shape;
  lazy image = lazy_reshape(b, lazy_move_axis(b, x, 1, 4), BUILDER_SHAPE(s[0], s[2] * s[3], s[4], s[1]));
  return lazy_reshape(b, average(b, node, lazy_move_axis(b, image, 3, 1)), BUILDER_SHAPE(s[0], s[1], 1, 1, 1));
}

lazy onnx_import_average_pool(builder *b, const onnx_node *node, lazy x) {
  int channels = onnx_int(node, "channels_last", 0) && x.type.rank >= 3 ? x.type.rank - 1 : 1;
  x = lazy_move_axis(b, x, channels, 1);
  x = (x.type.rank != 5 ? average : node->op->variant == ONNX_GLOBAL ? average_volume : average_boxes)(b, node, x);
  return lazy_move_axis(b, x, 1, channels);
}

lazy onnx_import_response_norm(builder *b, const onnx_node *node, lazy x) {
  int64_t size = onnx_int(node, "size", 0);
  LAZY_REQUIRE(b, size > 0 && x.type.rank >= 2, "it needs a size, and an input with channels");
  lazy squares = lazy_evaluate(b, lazy_settle(b, lazy_binary(b, ARRAY_MULTIPLY, x, x)));
  int axis = lazy_stored_axis(&squares, 1);
  graph_node sum = single_cells(ARRAY_ADD, x.type.rank);
  sum.reduce_window.size[axis] = size, sum.reduce_window.before[axis] = (size - 1) / 2,
  sum.reduce_window.after[axis] = size / 2;
  lazy energy = lazy_with(b, squares, reduce_from(b, sum, squares.tensor, 0));
  energy = lazy_binary_with(b, ARRAY_MULTIPLY, energy, onnx_float(node, "alpha", 1e-4F) / (float)size);
  energy = lazy_binary_with(b, ARRAY_ADD, energy, onnx_float(node, "bias", 1));
  return lazy_binary(b, ARRAY_MULTIPLY, lazy_binary_with(b, ARRAY_POWER, energy, -onnx_float(node, "beta", 0.75F)), x);
}
