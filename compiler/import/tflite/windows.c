// Convolutions, matrix products and pools.
#include "compiler/import/tflite/hybrid.h"
#include "compiler/ops/transposed.h"

// Fields of the options.
enum { CONV_FUSED = 3, DEPTHWISE_FUSED = 4, DILATION_W_AFTER_FUSED = 1, DILATION_H_AFTER_FUSED = 2 };
enum { CONV_BIAS_TYPE = 6, TRANSPOSED_BIAS_TYPE = 4, DENSE_BIAS_TYPE = 4 };
enum { POOL_WIDTH = 3, POOL_HEIGHT, POOL_FUSED };
enum { DENSE_FUSED, DENSE_WEIGHTS_FORMAT, DENSE_KEEP_RANK, DENSE_ASYMMETRIC };
enum { MATMUL_TRANSPOSE_A, MATMUL_TRANSPOSE_B, MATMUL_ASYMMETRIC };

// Completes a window that has its kernel and dilation, and slides over this image.
static weft_status place_window(const tflite_op *op, const weft_type *image, graph_window *window) {
  int padding = tflite_byte_option(op, WINDOW_PADDING);
  OP_REQUIRE(padding == PADDING_SAME || padding == PADDING_VALID, "unknown padding %d", padding);
  window->stride[0] = tflite_int_option(op, WINDOW_STRIDE_H, 0);
  window->stride[1] = tflite_int_option(op, WINDOW_STRIDE_W, 0);
  for (int i = 0; i < 2 && padding == PADDING_SAME && image->rank == 4 && window->stride[i] > 0; i++) {
    int64_t extent = image->shape[1 + i], last_start = (extent - 1) / window->stride[i] * window->stride[i];
    int64_t total = last_start + (window->kernel[i] - INT64_C(1)) * window->dilation[i] + 1 - extent;
    OP_REQUIRE(total <= INT32_MAX, "the window is too large");
    if (total <= 0) continue;
    window->pad_before[i] = (int32_t)(total / 2);
    window->pad_after[i] = (int32_t)(total - total / 2);
  }
  return WEFT_OK;
}

static weft_status check_int16_types(const tflite_op *op) {
  bool is_wide = op->code == TFLITE_BATCH_MATMUL && op->inputs[1].type.dtype == WEFT_INT16;
  weft_dtype weights = is_wide ? WEFT_INT16 : WEFT_INT8;
  OP_SUPPORTS(op->inputs[0].type.dtype == op->declared->type.dtype && op->inputs[1].type.dtype == weights,
              "with int16, it needs an int16 input and output, and %s weights", weft_dtype_name(weights));
  return tflite_need_no_zero_point(&op->inputs[1]);
}

// That of the bias too. With int16 activations it decides how the sum is rounded. Where the options do not
// say, tflite-micro goes by the bias.
static weft_dtype sum_dtype(const tflite_op *op) {
  if (!op->is_int16) return op->inputs[0].type.dtype == WEFT_FLOAT32 ? WEFT_FLOAT32 : WEFT_INT32;
  int field = op->code == TFLITE_CONV_2D          ? CONV_BIAS_TYPE
              : op->code == TFLITE_TRANSPOSE_CONV ? TRANSPOSED_BIAS_TYPE
                                                  : DENSE_BIAS_TYPE;
  bool may_choose = op->code != TFLITE_DEPTHWISE_CONV_2D && op->code != TFLITE_BATCH_MATMUL;
  int said = tflite_byte_option(op, field);
  bool is_int32 =
      said ? said == TYPE_INT32 : op->inputs[2].type.dtype == WEFT_INT32 && op->code != TFLITE_TRANSPOSE_CONV;
  return may_choose && is_int32 ? WEFT_INT32 : WEFT_INT64;
}

static int fused_field(const tflite_op *op) {
  switch (op->code) {
    case TFLITE_DEPTHWISE_CONV_2D: return DEPTHWISE_FUSED;
    case TFLITE_FULLY_CONNECTED: return DENSE_FUSED;
    case TFLITE_BATCH_MATMUL: return GRAPH_NONE;
    default: return CONV_FUSED;
  }
}

static bool is_float(const tflite_op *op) { return op->inputs[0].type.dtype == WEFT_FLOAT32; }

// Whether the hybrid kernel gives its input a zero point.
static bool is_asymmetric(const tflite_op *op) {
  const graph_quant *weights = &op->inputs[1].quant;
  if (op->code == TFLITE_FULLY_CONNECTED) return tflite_byte_option(op, DENSE_ASYMMETRIC);
  if (op->code == TFLITE_BATCH_MATMUL) return tflite_byte_option(op, MATMUL_ASYMMETRIC);
  bool differ = op->code != TFLITE_CONV_2D;
  for (int c = 1; c < weights->count; c++) differ |= weights->scales[c] != weights->scales[0];
  return differ;
}

// Padding stands for each sample's own zero point, so it is added in float. Returns the shape that one window covers.
static weft_type take_out_padding(builder *b, int *x, graph_window *w) {
  weft_type covered = BUILDER_SHAPE(1, 0, 0, builder_type(b, *x).shape[3]);
  int64_t cells[8] = {0};
  for (int i = 0; i < 2; i++) {
    covered.shape[1 + i] = (w->kernel[i] - INT64_C(1)) * w->dilation[i] + 1;
    cells[2 + 2 * i] = w->pad_before[i], cells[3 + 2 * i] = w->pad_after[i];
    w->pad_before[i] = w->pad_after[i] = 0;
  }
  if (cells[3] || cells[5]) *x = builder_pad(b, *x, builder_scalar(b, WEFT_FLOAT32, 0), cells);
  return covered;
}

static int float_product(const tflite_op *op, graph_node node, tflite_multiplier *multiply, weft_type result) {
  builder *b = op->b;
  tflite_range range = tflite_ranges[FUSED_NONE];
  int x = node.inputs[0], bias = node.input_count > 2 ? node.inputs[2] : GRAPH_NONE, rank = builder_type(b, x).rank;
  if (rank < 2 || (node.op == GRAPH_CONV && rank != 4))
    return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the input has rank %d", rank);
  int first_axis = node.op == GRAPH_CONV ? 1 : rank - 1;
  weft_type window = builder_without_axes(builder_type(b, x), (1U << first_axis) - 1, true);
  bool slides = op->code == TFLITE_CONV_2D || op->code == TFLITE_DEPTHWISE_CONV_2D;
  if (slides && node.input_quant[1].count && is_asymmetric(op)) window = take_out_padding(b, &x, &node.window);
  builder_try(b, tflite_fused_range(op, fused_field(op), &range));
  tflite_samples samples = tflite_take_samples(b, x, first_axis, &op->inputs[1], is_asymmetric(op));
  return tflite_clamp_to_range(
      b, tflite_add_bias(b, tflite_real_product(b, samples, node, multiply, result, window), bias), range);
}

static int finish_product(const tflite_op *op, graph_node node, tflite_multiplier *multiply, weft_type result) {
  if (is_float(op)) return float_product(op, node, multiply, result);
  return op->is_int16 ? tflite_int16_product(op, node, multiply, result, sum_dtype(op)) : multiply(op->b, node, result);
}

static bool sums_stored_values(const tflite_op *op) {
  return op->code == TFLITE_BATCH_MATMUL && !is_float(op) && op->declared->type.dtype == WEFT_INT32;
}

// TFLite has two families of kernels. The per-channel ones work out the scale in float64, and take the weights' zero
// point to be 0. The per-tensor ones round the product of the operands' scales to float32 first, so that product stands
// as the input's scale and the weights get scale 1. LiteRT's kernels round neither.
static weft_status weigh(const tflite_op *op, graph_node *node) {
  const tflite_value *weights = &op->inputs[1];
  int count = weights->quant.count, channel_axis = node->channels_last ? weights->type.rank - 1 : 0;
  bool per_channel =
      count > 1 || (node->op == GRAPH_CONV && op->inputs[0].type.dtype != WEFT_UINT8) || sums_stored_values(op);
  if (op->is_int16) WEFT_TRY(check_int16_types(op));
  OP_SUPPORTS((op->is_int16 || op_is_8bit(weights->type.dtype)) && count > 0,
              "its weights are %s%s, not quantised to int8 or uint8", weft_dtype_name(weights->type.dtype),
              count ? "" : " without a scale");
  OP_SUPPORTS(count == 1 || weights->quant_axis == channel_axis, "its weights' scales are not by output channel");
  if (op->code != TFLITE_BATCH_MATMUL && !is_float(op)) WEFT_TRY(tflite_check_weights(op, per_channel));
  WEFT_TRY(tflite_spend(op->session, count * INT64_C(8)));
  node->input_quant[1] = weights->quant;
  if (is_float(op)) {
    OP_SUPPORTS(weights->type.dtype == WEFT_INT8, "with a float input, its weights must be float32 or int8");
    return tflite_need_no_zero_point(weights);
  }
  if (per_channel) {
    node->input_quant[1].zeros = pool_alloc(op->memory, count, sizeof(int32_t));
    return node->input_quant[1].zeros ? WEFT_OK : WEFT_NO_MEMORY;
  }
  if (op->session->is_litert) return WEFT_OK;
  static const float one = 1;
  float product = node->input_quant[0].scales[0] * weights->quant.scales[0];
  node->input_quant[1].scales = &one;
  node->input_quant[0].scales = pool_copy(op->memory, &product, sizeof product);
  return node->input_quant[0].scales ? WEFT_OK : WEFT_NO_MEMORY;
}

// Gives a product its operands, which are the operator's first three inputs, and their scales. Room for the list must
// be in the node.
static weft_status start_product(const tflite_op *op, graph_node *node) {
  const tflite_value *bias = &op->inputs[2];
  int64_t biases = bias->index == GRAPH_NONE ? 0 : weft_type_elements(&bias->type);
  if (!is_float(op) && !sums_stored_values(op)) WEFT_TRY(tflite_quantize_node(op, fused_field(op), node));
  if (!is_float(op) || op->inputs[1].type.dtype != WEFT_FLOAT32) WEFT_TRY(weigh(op, node));
  bool widens = op->is_int16 && op->code == TFLITE_TRANSPOSE_CONV && bias->type.dtype == WEFT_INT16;  // in tflite-micro
  OP_SUPPORTS(!biases || widens || bias->type.dtype == sum_dtype(op), "its bias is %s, not %s",
              weft_dtype_name(bias->type.dtype), weft_dtype_name(sum_dtype(op)));
  for (int i = 0; i < 2; i++) node->inputs[i] = op->inputs[i].index;
  if (biases)
    node->inputs[2] = builder_reshape(op->b, builder_convert(op->b, bias->index, sum_dtype(op)), BUILDER_SHAPE(biases));
  node->input_count = biases ? 3 : 2;
  return op->b->status;
}

weft_status tflite_conv(const tflite_op *op) {
  bool depthwise = op->code == TFLITE_DEPTHWISE_CONV_2D;
  int fused = fused_field(op);
  const weft_type *x = &op->inputs[0].type;
  const int64_t *filter = op->inputs[1].type.shape;
  graph_node node = {.op = GRAPH_CONV, GRAPH_INPUTS(0, 0, 0), .channels_last = depthwise};
  OP_REQUIRE(op->inputs[1].type.rank == 4 && filter[3] > 0, "expected weights of rank 4 with at least one channel");
  node.groups = (int32_t)(depthwise ? x->shape[3] : x->shape[3] / filter[3]);
  node.window = (graph_window){.kernel = {(int32_t)filter[1], (int32_t)filter[2]},
                               .dilation = {tflite_int_option(op, fused + DILATION_H_AFTER_FUSED, 1),
                                            tflite_int_option(op, fused + DILATION_W_AFTER_FUSED, 1)}};
  WEFT_TRY(place_window(op, x, &node.window));
  WEFT_TRY(start_product(op, &node));
  if (depthwise)
    node.inputs[1] = builder_reshape(op->b, node.inputs[1], BUILDER_SHAPE(filter[1], filter[2], 1, filter[3]));
  return tflite_result(op, finish_product(op, node, tflite_infer, op->declared->type));
}

weft_status tflite_transposed_conv(const tflite_op *op) {
  enum { OUTPUT_SHAPE, WEIGHTS, INPUT, BIAS };
  const int64_t *filter = op->inputs[WEIGHTS].type.shape;
  graph_node node = {.op = GRAPH_CONV, GRAPH_INPUTS(0, 0, 0), .groups = 1};
  node.window = (graph_window){.kernel = {(int32_t)filter[1], (int32_t)filter[2]}, .dilation = {1, 1}};
  weft_type result = {op->declared->type.dtype, 4, {0}};
  tflite_op plain = *op;
  plain.inputs = (tflite_value[]){op->inputs[INPUT], op->inputs[WEIGHTS], op->inputs[BIAS]};
  WEFT_TRY(tflite_exact_integers(op, OUTPUT_SHAPE, 4, result.shape));
  WEFT_TRY(place_window(op, &result, &node.window));
  WEFT_TRY(start_product(&plain, &node));
  return tflite_result(op, finish_product(&plain, node, builder_transposed_conv, result));
}

weft_status tflite_fully_connected(const tflite_op *op) {
  const weft_type *x = &op->inputs[0].type, *weights = &op->inputs[1].type;
  bool keeps_rank = tflite_byte_option(op, DENSE_KEEP_RANK);
  graph_node node = {.op = GRAPH_MATMUL, GRAPH_INPUTS(0, 0, 0)};
  if (op->session->is_litert && !is_float(op)) node.rule = GRAPH_RULE_LITERT;
  OP_SUPPORTS(!tflite_byte_option(op, DENSE_WEIGHTS_FORMAT), "its weights are shuffled");
  OP_REQUIRE(weights->rank == 2 && weights->shape[1] > 0, "expected weights of rank 2 with at least one column");
  WEFT_TRY(start_product(op, &node));
  weft_type rows = BUILDER_SHAPE(weft_type_elements(x) / weights->shape[1], weights->shape[1]);
  if (!keeps_rank || x->rank < 2) node.inputs[0] = builder_reshape(op->b, node.inputs[0], rows);
  int y = finish_product(op, node, tflite_infer, op->declared->type);
  return tflite_result(op,
                       keeps_rank && x->rank == 1 ? builder_reshape(op->b, y, BUILDER_SHAPE(weights->shape[0])) : y);
}

weft_status tflite_batch_matmul(const tflite_op *op) {
  static const int32_t no_zero = 0;
  const tflite_value *a = &op->inputs[0];
  graph_node node = {.op = GRAPH_MATMUL, GRAPH_INPUTS(0, 0, 0)};
  node.channels_last = !tflite_byte_option(op, MATMUL_TRANSPOSE_B);
  for (int i = 0; i < 2 && !is_float(op); i++) WEFT_TRY(tflite_need_quantized(op, &op->inputs[i]));
  // With an int32 output, the kernel multiplies the stored values.
  if (sums_stored_values(op)) node.input_quant[0] = (graph_quant){1, a->quant.scales, &no_zero};
  WEFT_TRY(start_product(op, &node));
  int64_t rank = a->type.rank, order[WEFT_MAX_RANK] = {0};
  for (int i = 0; i < rank; i++) order[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
  if (rank >= 2 && tflite_byte_option(op, MATMUL_TRANSPOSE_A))
    node.inputs[0] = builder_transpose(op->b, a->index, order);
  return tflite_result(op, finish_product(op, node, tflite_infer, op->declared->type));
}

weft_status tflite_pool(const tflite_op *op) {
  graph_node node = {.op = op->code == TFLITE_MAX_POOL_2D ? GRAPH_MAX_POOL : GRAPH_AVERAGE_POOL,
                     GRAPH_INPUTS(op->inputs[0].index),
                     .window = {.kernel = {tflite_int_option(op, POOL_HEIGHT, 0), tflite_int_option(op, POOL_WIDTH, 0)},
                                .dilation = {1, 1}}};
  weft_type type = op->inputs[0].type;
  tflite_range range;
  WEFT_TRY(place_window(op, &type, &node.window));
  WEFT_TRY(op_window_output(&node.window, &op->inputs[0].type, &type));
  WEFT_TRY(tflite_fused_range(op, POOL_FUSED, &range));
  if (type.dtype == WEFT_FLOAT32)
    return tflite_result(op, tflite_clamp_to_range(op->b, tflite_float_pool(op, &node.window), range));
  OP_SUPPORTS(op->code != TFLITE_L2_POOL_2D, "TFLite has no kernel for %s", weft_dtype_name(type.dtype));
  WEFT_TRY(tflite_quantize_node(op, POOL_FUSED, &node));
  return tflite_result(op, type.dtype == WEFT_INT16 ? tflite_int16_pool(op, &node) : builder_node(op->b, node, type));
}
