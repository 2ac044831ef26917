// Reductions, and the position of an extreme.
#include <float.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/lazy/rows.h"
#include "compiler/ops/pick.h"
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"

enum { MAX_POOLED_CELLS = 1 << 20 };

// A settled value as an image [N, H, W, C] whose H and W are the axes to reduce. False unless they lie side by side.
static bool as_image(const builder *b, const lazy *x, unsigned set, weft_type *image) {
  weft_type stored = builder_type(b, x->tensor), result = builder_without_axes(x->type, set, true);
  int first = stored.rank, last = -1;
  for (int i = 0; i < stored.rank; i++) {
    if (!(set >> x->axes[i] & 1) || stored.shape[i] == 1) continue;
    if (last < 0) first = i;
    last = i;
  }
  if (last < 0 || weft_type_elements(&stored) == 0) return false;
  int64_t outer = op_volume(&stored, 0, first), inner = op_volume(&stored, last + 1, stored.rank);
  *image = (weft_type){stored.dtype, 4, {outer, op_volume(&stored, first, last), stored.shape[last], inner}};
  return weft_type_elements(&result) == outer * inner;
}

// Reduces a settled value by one node, which sees it in that shape.
static lazy reduce_as(builder *b, graph_node node, lazy x, unsigned set, weft_type shape) {
  weft_type stored = builder_type(b, x.tensor);
  node.inputs = (int[]){builder_reshape(b, x.tensor, shape)}, node.input_count = 1;
  for (int i = 0; i < stored.rank; i++)
    if (set >> x.axes[i] & 1) stored.shape[i] = 1;
  return lazy_with(b, x, builder_reshape(b, lazy_node(b, node, stored.dtype), stored));
}

// The runtime averages dequantised floats and quantises the result. A MEAN can stand for that only if every sum of
// the bytes gives its result, however the floats were rounded on the way.
static bool mean_is_exact(builder *b, const graph_node *mean, weft_dtype dtype, int64_t cells) {
  if (cells * UINT8_MAX > b->fold_bytes) return false;
  float scale = graph_scale(&mean->input_quant[0], 0), output = graph_scale(&mean->output_quant, 0);
  int32_t zero = graph_zero(&mean->output_quant, 0), low = op_lowest(dtype), high = op_highest(dtype);
  int32_t below = graph_zero(&mean->input_quant[0], 0) - low, above = UINT8_MAX - below;
  numerics_scale rescale = numerics_mean_scale(mean, cells);
  if (!(scale > 0x1p-90F && scale < 0x1p90F) || rescale.shift > NUMERICS_MAX_SHIFT) return false;
  double drift = onnx_sum_drift(scale, below > above ? below : above, cells);
  for (int64_t sum = -below * cells; sum <= above * cells; sum++, b->fold_bytes--) {
    for (int side = -1; side <= 1; side += 2) {
      float real = (float)(((double)sum + side * drift) * scale) / (float)cells;
      if (numerics_quantize(GRAPH_RULE_ONNX, real, output, zero, low, high) !=
          numerics_requantize((int32_t)sum, rescale, zero, low, high))
        return false;
    }
  }
  return true;
}

// Leaves x alone, and returns false, unless a pool on its bytes gives exactly the runtime's result.
static bool pool_bytes(builder *b, const onnx_node *node, lazy *x, unsigned set) {
  weft_type image;
  if (!as_image(b, x, set, &image) || !op_is_8bit(image.dtype) || op_volume(&image, 1, 3) > MAX_POOLED_CELLS)
    return false;
  if (onnx_is(node, "ReduceMax") && (op_is_8bit(x->type.dtype) || lazy_rises_with_bytes(b, x))) {
    graph_window whole = {{(int32_t)image.shape[1], (int32_t)image.shape[2]}, .stride = {1, 1}, .dilation = {1, 1}};
    *x = reduce_as(b, (graph_node){.op = GRAPH_MAX_POOL, .window = whole}, lazy_as_float(*x), set, image);
    return true;
  }
  if (!onnx_is(node, "ReduceMean") || !lazy_is_dequantized(x, &node->result)) return false;
  graph_node mean = {
      .op = GRAPH_MEAN, .rule = b->rule, .input_quant = {x->dequantize.values}, .output_quant = node->result.values};
  if (!mean_is_exact(b, &mean, image.dtype, op_volume(&image, 1, 3))) return false;
  *x = lazy_dequantize(b, reduce_as(b, mean, lazy_stored(b, *x), set, image), node->result);
  return true;
}

// The order of a float sum follows the runtime's layout, which is NHWC between two convolutions and else the model's.
static lazy sum_floats(builder *b, const onnx_node *node, lazy x, unsigned set) {
  const onnx_name *result = node->outputs[0];
  bool between = node->inputs[0]->channels_last && onnx_int(node, "keepdims", 1) && result && result->meets_transpose;
  weft_type image;
  x = lazy_evaluate(b, between ? x : lazy_arrange(b, x, NULL));
  if (!as_image(b, &x, set, &image) || (image.shape[0] == 1 && image.shape[3] > 1))
    return lazy_reduce(b, ARRAY_ADD, x, set);
  bool rows = image.shape[3] == 1;
  weft_type shape = {.rank = rows ? 2 : 3, {image.shape[0], op_volume(&image, 1, 3), image.shape[3]}};
  return reduce_as(b, (graph_node){.op = rows ? GRAPH_ONNX_ROW_SUM : GRAPH_ONNX_COLUMN_SUM}, x, set, shape);
}

static lazy reduce(builder *b, const onnx_node *node, lazy x, unsigned set) {
  if (onnx_is(node, "ReduceL2")) {
    x = lazy_arrange(b, x, NULL);
    return lazy_unary(b, ARRAY_SQRT, lazy_reduce(b, ARRAY_ADD, lazy_binary(b, ARRAY_MULTIPLY, x, x), set));
  }
  if (pool_bytes(b, node, &x, set)) return x;
  bool sums_floats = node->op->variant == ARRAY_ADD && x.type.dtype == WEFT_FLOAT32;
  lazy result = sums_floats ? sum_floats(b, node, x, set) : lazy_reduce(b, node->op->variant, x, set);
  double count = 1;
  for (int i = 0; i < x.type.rank; i++) count *= set >> i & 1 ? (double)x.type.shape[i] : 1;
  return onnx_is(node, "ReduceMean") ? lazy_binary_with(b, ARRAY_DIVIDE, result, count) : result;
}

static lazy drop_unless_kept(builder *b, const onnx_node *node, lazy x, unsigned set) {
  return lazy_reshape(b, x, builder_without_axes(x.type, set, onnx_int(node, "keepdims", 1)));
}

lazy onnx_import_reduce(builder *b, const onnx_node *node, lazy x) {
  unsigned set = onnx_axis_set(b, onnx_ints(b, node, "axes", 1), x.type.rank);
  if (!set && !onnx_int(node, "noop_with_empty_axes", 0)) set = (1U << x.type.rank) - 1;
  if (set == 1U << x.type.rank >> 1) x = onnx_rows(b, node, x);
  return drop_unless_kept(b, node, reduce(b, node, lazy_settle(b, x), set), set);
}

// Whether different bytes give different values, in the same order.
static bool keeps_order(const lazy *x) {
  float scale = graph_scale(&x->dequantize.values, 0);
  return x->table == GRAPH_NONE && op_is_8bit(x->dequantize.dtype) && scale >= FLT_MIN && scale < FLT_MAX / 256;
}

lazy onnx_import_argmax(builder *b, const onnx_node *node, lazy x) {
  int axis = onnx_axis(b, onnx_int(node, "axis", 0), x.type.rank);
  x = lazy_settle(b, x);
  x = keeps_order(&x) ? lazy_stored(b, x) : lazy_evaluate(b, x);
  LAZY_STOP_IF_FAILED(b);
  graph_node argmax = {
      .op = GRAPH_ARGMAX,
      GRAPH_INPUTS(x.tensor),
      .argmax = {lazy_stored_axis(&x, axis), onnx_is(node, "ArgMin"), onnx_int(node, "select_last_index", 0)}};
  weft_type result = builder_without_axes(builder_type(b, x.tensor), 1U << argmax.argmax.axis, true);
  result.dtype = WEFT_INT64;
  return drop_unless_kept(b, node, lazy_with(b, x, builder_argmax(b, argmax, result)), 1U << axis);
}
