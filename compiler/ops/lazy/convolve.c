#include "compiler/ops/lazy/convolve.h"

#include "compiler/ops/lazy/move.h"
#include "compiler/ops/transposed.h"

enum { MAX_DEPTH_TAPS = 256 };

// The node with its operator, its inputs and its clamp.
static graph_node completed(graph_node node, int *inputs, weft_dtype dtype) {
  bool floats = dtype == WEFT_FLOAT32;
  node.op = floats ? GRAPH_FLOAT_CONV : GRAPH_CONV, node.inputs = inputs;
  node.input_count = floats ? 2 : 3;
  if (op_is_8bit(dtype)) node.low = op_lowest(dtype), node.high = op_highest(dtype);
  return node;
}

static int padding_of(builder *b, const graph_node *node, int x) {
  return builder_scalar(b, builder_dtype(b, x), graph_zero(&node->input_quant[0], 0));
}

lazy lazy_conv(builder *b, graph_node node, lazy x, lazy weights, int bias, weft_dtype dtype) {
  x = lazy_evaluate(b, x), weights = lazy_evaluate(b, weights);
  int inputs[] = {lazy_image(b, x), GRAPH_NONE, bias};
  inputs[1] = lazy_image(b, weights);
  return lazy_from_image(b, x, builder_infer(b, completed(node, inputs, dtype), dtype));
}

// From [N, D, H, W, C] to [N x D', H, W, groups x taps x C/groups]: the planes under each window lie side by side.
static int planes_as_channels(builder *b, const graph_node *node, const graph_window *depth, int x) {
  int64_t cells[10] = {0, 0, depth->pad_before[0], depth->pad_after[0]};
  if (cells[2] || cells[3]) x = builder_pad(b, x, padding_of(b, node, x), cells);
  weft_type type = builder_type(b, x);
  const int64_t *s = type.shape, slack = s[1] - (depth->kernel[0] - 1) * (int64_t)depth->dilation[0] - 1;
  if (slack < 0) return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the kernel is deeper than the input");
  int64_t count = slack / depth->stride[0] + 1;
  int taps[MAX_DEPTH_TAPS];
  for (int k = 0; k < depth->kernel[0]; k++) {
    int planes = builder_slice_axis(b, x, 1, (int64_t)k * depth->dilation[0], depth->stride[0], count);
    taps[k] = builder_reshape(b, planes, BUILDER_SHAPE(s[0] * count, s[2], s[3] * node->groups, s[4] / node->groups));
  }
  x = depth->kernel[0] == 1 ? taps[0] : builder_concat(b, taps, depth->kernel[0], 3);
  return builder_reshape(b, x, BUILDER_SHAPE(s[0] * count, s[2], s[3], s[4] * depth->kernel[0]));
}

static weft_status check_depth(const graph_window *depth, const lazy *x, const lazy *weights) {
  OP_SUPPORTS(depth->kernel[0] <= MAX_DEPTH_TAPS, "the kernel is more than %d deep", MAX_DEPTH_TAPS);
  OP_REQUIRE(depth->kernel[0] > 0 && depth->kernel[0] == weights->type.shape[2] && x->type.shape[0] > 0,
             "the weights are not of the kernel's depth, or the batch is empty");
  return WEFT_OK;
}

// From [N x D, H, W, C] to [N, C, D, H, W].
static lazy volume_of(builder *b, lazy planes, int64_t batch) {
  const int64_t *s = planes.type.shape;
  return lazy_move_axis(b, lazy_reshape(b, planes, BUILDER_SHAPE(batch, s[0] / batch, s[1], s[2], s[3])), 4, 1);
}

lazy lazy_conv_3d(builder *b, graph_node node, graph_window depth, lazy x, lazy weights, int bias, weft_dtype dtype) {
  const int64_t *w = weights.type.shape;
  LAZY_TRY(b, check_depth(&depth, &x, &weights));
  int inputs[] = {planes_as_channels(b, &node, &depth, lazy_dense(b, lazy_move_axis(b, x, 1, 4))), GRAPH_NONE, bias};
  int filters = lazy_dense(b, lazy_transpose(b, weights, (const int[]){0, 3, 4, 2, 1}));
  inputs[1] = builder_reshape(b, filters, BUILDER_SHAPE(w[0], w[3], w[4], w[2] * w[1]));
  return volume_of(b, lazy_of(b, builder_infer(b, completed(node, inputs, dtype), dtype)), x.type.shape[0]);
}

// From [C, O/groups, ...] to [O, KH, KW, C/groups].
static int transposed_filters(builder *b, lazy weights, int64_t groups) {
  weft_type shape = weights.type;
  int64_t inputs = shape.shape[0] / groups, outputs = shape.shape[1];
  weights = lazy_reshape(b, weights, BUILDER_SHAPE(groups, inputs, outputs, op_volume(&shape, 2, shape.rank)));
  shape.shape[0] = groups * outputs, shape.shape[1] = inputs;
  return lazy_image(b, lazy_reshape(b, lazy_move_axis(b, weights, 1, 2), shape));
}

static bool can_skip_zeros(const graph_node *node) {
  const graph_window *w = &node->window;
  for (int i = 0; i < 2; i++)
    if (w->dilation[i] > 1 || w->pad_before[i] < 0 || w->pad_before[i] >= w->kernel[i]) return false;
  for (int c = 0; c < node->input_quant[1].count && node->input_quant[1].count > 1; c++)
    if (node->input_quant[1].zeros[c]) return false;
  return node->groups == 1;
}

// The textbook form, which puts zeros between the pixels.
static int convolve_spread(builder *b, graph_node node, weft_dtype dtype) {
  graph_window *w = &node.window;
  int fill = padding_of(b, &node, node.inputs[0]);
  graph_node spread = {.op = GRAPH_SPREAD, GRAPH_INPUTS(node.inputs[0], fill)};
  for (int i = 0; i < 2; i++) {
    int64_t reach = (int64_t)(w->kernel[i] - 1) * w->dilation[i];
    spread.spread.before[1 + i] = reach - w->pad_before[i], spread.spread.after[1 + i] = reach - w->pad_after[i];
    spread.spread.between[1 + i] = w->stride[i] - 1;
    w->stride[i] = 1, w->pad_before[i] = w->pad_after[i] = 0;
  }
  node.inputs[0] = builder_infer(b, spread, builder_dtype(b, fill));
  node.inputs[1] = builder_flip(b, node.inputs[1], 1 << 1 | 1 << 2);
  return builder_infer(b, node, dtype);
}

lazy lazy_transposed_conv(builder *b, graph_node node, lazy x, lazy weights, int bias, weft_dtype dtype) {
  x = lazy_evaluate(b, x), weights = lazy_evaluate(b, weights);
  int inputs[] = {lazy_image(b, x), GRAPH_NONE, bias};
  inputs[1] = transposed_filters(b, weights, node.groups);
  const graph_window *w = &node.window;
  weft_type result = builder_type(b, inputs[0]), filters = builder_type(b, inputs[1]);
  LAZY_REQUIRE(b, filters.shape[1] == w->kernel[0] && filters.shape[2] == w->kernel[1],
               "the weights are not of the kernel's size");
  result.dtype = dtype, result.shape[3] = filters.shape[0];
  for (int i = 0; i < 2; i++)
    result.shape[1 + i] = (result.shape[1 + i] - 1) * w->stride[i] + (int64_t)(w->kernel[i] - 1) * w->dilation[i] + 1 -
                          w->pad_before[i] - w->pad_after[i];
  node = completed(node, inputs, dtype);
  if (bias == GRAPH_NONE) node.input_count = 2;
  return lazy_from_image(
      b, x, can_skip_zeros(&node) ? builder_transposed_conv(b, node, result) : convolve_spread(b, node, dtype));
}

// Along the depth it is the textbook form, a plain convolution of the spread planes with the taps in reverse.
lazy lazy_transposed_conv_3d(builder *b, graph_node node, graph_window depth, lazy x, lazy weights, int bias,
                             weft_dtype dtype) {
  const int64_t *w = weights.type.shape, reach = (int64_t)(depth.kernel[0] - 1) * depth.dilation[0];
  LAZY_TRY(b, check_depth(&depth, &x, &weights));
  int planes = lazy_dense(b, lazy_move_axis(b, x, 1, 4));
  planes = builder_spread_axis(b, planes, padding_of(b, &node, planes), 1, reach - depth.pad_before[0],
                               reach - depth.pad_after[0], depth.stride[0] - 1);
  depth.stride[0] = 1, depth.pad_before[0] = depth.pad_after[0] = 0;
  lazy images = lazy_move_axis(b, lazy_of(b, planes_as_channels(b, &node, &depth, planes)), 3, 1);
  lazy filters = lazy_of(b, builder_flip(b, lazy_dense(b, weights), 1 << 2));
  filters = lazy_move_axis(
      b, lazy_reshape(b, filters, BUILDER_SHAPE(node.groups, w[0] / node.groups, w[1], w[2], w[3], w[4])), 3, 1);
  filters = lazy_reshape(b, filters, BUILDER_SHAPE(w[2] * w[0], w[1], w[3], w[4]));
  LAZY_STOP_IF_FAILED(b);
  lazy y = lazy_transposed_conv(b, node, images, filters, bias, dtype);
  LAZY_STOP_IF_FAILED(b);
  return volume_of(b, lazy_move_axis(b, y, 1, 3), x.type.shape[0]);
}
