// Element-wise arithmetic and reductions.
#include <math.h>

#include "compiler/import/tflite/integers.h"
#include "compiler/ops/pick.h"

enum { CUMSUM_EXCLUSIVE, CUMSUM_BACKWARDS };

static weft_status need_plain(const tflite_value *x) {
  bool quantized = op_is_8bit(x->type.dtype) || (x->type.dtype == WEFT_INT16 && x->quant.count);
  OP_SUPPORTS(!quantized, "has no kernel for quantised %s", weft_dtype_name(x->type.dtype));
  return WEFT_OK;
}

// Only these commute with quantisation, and so work on stored values.
static bool only_compares(const tflite_op *op) {
  return op->function == ARRAY_MAXIMUM || op->function == ARRAY_MINIMUM;
}

static weft_status quantized_binary(const tflite_op *op, graph_op kind) {
  const tflite_value *x = op->inputs;
  graph_node node = {.op = kind, .input_quant[1] = x[1].quant};
  WEFT_TRY(tflite_quantize_node(op, BINARY_FUSED, &node));
  WEFT_TRY(tflite_need_quantized(op, &x[1]));
  OP_REQUIRE(kind == GRAPH_MULTIPLY || numerics_tflite_add_scale(&node).shift <= 0, "the output's scale is too small");
  int y = lazy_dense(op->b, tflite_map(op, node));
  // A table that changes nothing has been left out. The layer keeps one, and so its place on the device.
  uint8_t same[256];
  for (int i = 0; i < 256; i++) same[i] = (uint8_t)i;
  bool is_input = y == x[0].index || y == x[1].index;
  return tflite_result(op, is_input ? builder_table(op->b, y, op->declared->type.dtype, same) : y);
}

weft_status tflite_binary(const tflite_op *op) {
  builder *b = op->b;
  if (op_is_8bit(op->inputs[0].type.dtype)) {
    if (op->code == TFLITE_ADD) return quantized_binary(op, GRAPH_ADD);
    if (op->code == TFLITE_SUB) return quantized_binary(op, GRAPH_SUBTRACT);
    if (op->code == TFLITE_MUL) return quantized_binary(op, GRAPH_MULTIPLY);
    if (op->code == TFLITE_SQUARED_DIFFERENCE) return quantized_binary(op, GRAPH_SQUARED_DIFFERENCE);
    if (only_compares(op))
      return tflite_result(op,
                           lazy_dense(b, tflite_map(op, (graph_node){.op = GRAPH_BINARY, .binary = {op->function}})));
  }
  tflite_range range;
  if (!only_compares(op)) WEFT_TRY(need_plain(&op->inputs[0]));
  WEFT_TRY(tflite_fused_range(op, BINARY_FUSED, &range));
  int y = op->inputs[1].index;
  if (array_is_integer(builder_dtype(b, y)) && (op->function == ARRAY_DIVIDE || op->function == ARRAY_POWER))
    y = tflite_guard(b, op->function == ARRAY_DIVIDE ? ARRAY_DIVISOR : ARRAY_EXPONENT, y, 0);
  y = builder_binary(b, op->function, op->inputs[0].index, y);
  if (op->code == TFLITE_SQUARED_DIFFERENCE) y = builder_binary(b, ARRAY_MULTIPLY, y, y);
  return tflite_result(op, tflite_clamp_to_range(b, y, range));
}

weft_status tflite_divide(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  tflite_target target;
  if (!op->is_int16 && !op_is_8bit(x->type.dtype)) return tflite_binary(op);
  WEFT_TRY(tflite_output_target(op, BINARY_FUSED, &target));
  WEFT_TRY(tflite_need_quantized(op, &x[1]));
  float above = x[0].quant.scales[0], below = x[1].quant.scales[0], step = op->declared->quant.scales[0];
  double scale = op->session->is_litert ? above / ((double)below * step) : above / (below * step);
  OP_REQUIRE(isfinite(scale), "the output's scale is too small");
  graph_node node = {
      .op = GRAPH_QUOTIENT, GRAPH_INPUTS(tflite_steps(b, &x[0]), tflite_steps(b, &x[1])), .quotient = {scale}};
  return tflite_result(op, tflite_shift_right(b, builder_infer(b, node, WEFT_INT32), 0, target));
}

// Only tflite-micro has ADD_N and CUMSUM of int8. They add up steps, and rescale the sum as ADD does.
static int addend(builder *b, const tflite_value *x) {
  return x->type.dtype == WEFT_INT8 ? tflite_steps(b, x) : x->index;
}

// The headroom is less than the kernel's where a sum of so many terms could wrap.
static weft_status finish_sum(const tflite_op *op, int sum, int64_t terms) {
  if (op->inputs->type.dtype != WEFT_INT8) {
    WEFT_TRY(need_plain(op->inputs));
    return tflite_result(op, sum);
  }
  tflite_target target;
  int headroom = 19;
  while (headroom > 0 && terms * UINT8_MAX << headroom > INT32_MAX) headroom--;
  WEFT_TRY(tflite_output_target(op, GRAPH_NONE, &target));
  double scale = ldexp((double)op->inputs->quant.scales[0] / op->declared->quant.scales[0], -headroom);
  return tflite_result(
      op, tflite_rescale(op->b, builder_binary_with(op->b, ARRAY_SHIFT_LEFT, sum, headroom), scale, target));
}

weft_status tflite_add_n(const tflite_op *op) {
  int sum = addend(op->b, op->inputs);
  for (int i = 1; i < op->input_count; i++) {
    WEFT_TRY(op_check_dtype(&op->inputs[i].type, op->inputs->type.dtype, "input"));
    WEFT_TRY(tflite_need_same_quant(&op->inputs[i], op->inputs));
    sum = tflite_plus(op->b, sum, addend(op->b, &op->inputs[i]));
  }
  return finish_sum(op, sum, op->input_count);
}

weft_status tflite_unary(const tflite_op *op) {
  builder *b = op->b;
  int x = op->inputs[0].index;
  WEFT_TRY(need_plain(&op->inputs[0]));
  if (op->code == TFLITE_SQUARE) return tflite_result(op, builder_binary(b, ARRAY_MULTIPLY, x, x));
  int y = builder_unary(b, op->function, x);
  // The kernel rounds the root to float32 before it divides.
  if (op->code == TFLITE_RSQRT) y = builder_binary(b, ARRAY_DIVIDE, builder_scalar(b, WEFT_FLOAT32, 1), y);
  return tflite_result(op, y);
}

weft_status tflite_cast(const tflite_op *op) {
  return tflite_result(
      op, builder_convert(op->b, builder_narrow_indices(op->b, op->inputs[0].index), op->declared->type.dtype));
}

static weft_status reduce_as_pool(const tflite_op *op, unsigned axes, weft_type result) {
  graph_node node = {.op = GRAPH_MEAN, GRAPH_INPUTS(0), .mean = {.sum = op->code == TFLITE_SUM}};
  WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &node));
  node.inputs[0] = builder_as_image(op->b, op->inputs[0].index, axes);
  if (op->code != TFLITE_REDUCE_MAX) return tflite_result(op, builder_node(op->b, node, result));
  weft_type image = builder_type(op->b, node.inputs[0]);
  node.op = GRAPH_MAX_POOL;
  node.window = (graph_window){{(int32_t)image.shape[1], (int32_t)image.shape[2]}, {1, 1}, .dilation = {1, 1}};
  return tflite_result(op, builder_reshape(op->b, builder_infer(op->b, node, result.dtype), result));
}

static weft_status reduce_on_host(const tflite_op *op, unsigned axes, weft_type result) {
  const tflite_value *x = &op->inputs[0];
  bool is_mean = op->code == TFLITE_MEAN;
  if (!only_compares(op)) WEFT_TRY(need_plain(x));
  OP_SUPPORTS(!is_mean || result.dtype == WEFT_FLOAT32, "has no kernel for %s", weft_dtype_name(result.dtype));
  int y = builder_reduce(op->b, op->function, x->index, axes, tflite_byte_option(op, REDUCE_KEEP_AXES));
  weft_type cells = builder_without_axes(x->type, ~axes, false);
  if (is_mean) y = builder_binary_with(op->b, ARRAY_DIVIDE, y, (double)weft_type_elements(&cells));
  return tflite_result(op, y);
}

weft_status tflite_reduce(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  unsigned axes;
  WEFT_TRY(tflite_axis_set(op, &axes));
  weft_type result = builder_without_axes(x->type, axes, tflite_byte_option(op, REDUCE_KEEP_AXES));
  bool pools = op->function == ARRAY_ADD || op->function == ARRAY_MAXIMUM;
  return (pools && op_is_8bit(x->type.dtype) && x->quant.count ? reduce_as_pool : reduce_on_host)(op, axes, result);
}

// The one axis of input 0 that input 1 names.
static weft_status read_axis(const tflite_op *op, int *axis) {
  int64_t given;
  WEFT_TRY(tflite_exact_integers(op, 1, 1, &given));
  return op_axis(given, op->inputs[0].type.rank, axis);
}

weft_status tflite_cumsum(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  int axis;
  WEFT_TRY(read_axis(op, &axis));
  graph_node node = {
      .op = GRAPH_CUMULATIVE_SUM,
      GRAPH_INPUTS(addend(op->b, x)),
      .cumulative_sum = {axis, tflite_byte_option(op, CUMSUM_EXCLUSIVE), tflite_byte_option(op, CUMSUM_BACKWARDS)}};
  return finish_sum(op, builder_infer(op->b, node, x->type.dtype), x->type.shape[axis]);
}

weft_status tflite_arg_max(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  int axis;
  WEFT_TRY(tflite_need_index_type(op));
  WEFT_TRY(read_axis(op, &axis));
  weft_type type = builder_without_axes(x->type, 1U << axis, false);
  type.dtype = op->declared->type.dtype;
  graph_node node = {.op = GRAPH_ARGMAX, GRAPH_INPUTS(x->index), .argmax = {axis, .least = op->code == TFLITE_ARG_MIN}};
  return tflite_result(op, builder_argmax(op->b, node, type));
}
