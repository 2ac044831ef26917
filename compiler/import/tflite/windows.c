// Convolutions, matrix products and pools.
#include "compiler/import/tflite/convert.h"

// Fields of the options.
enum { CONV_FUSED = 3, DEPTHWISE_FUSED = 4, DILATION_W_AFTER_FUSED = 1, DILATION_H_AFTER_FUSED = 2 };
enum { POOL_WIDTH = 3, POOL_HEIGHT, POOL_FUSED };
enum { DENSE_FUSED, DENSE_WEIGHTS_FORMAT, DENSE_KEEP_RANK };
enum { MATMUL_TRANSPOSE_A, MATMUL_TRANSPOSE_B };

// Completes a window that has its kernel and dilation, and gives the type that it makes of the first input.
static weft_status place_window(const tflite_op *op, graph_window *window, weft_type *result) {
  const weft_type *x = &op->inputs[0].type;
  int padding = tflite_byte_option(op, WINDOW_PADDING);
  OP_REQUIRE(padding == PADDING_SAME || padding == PADDING_VALID, "unknown padding %d", padding);
  window->stride[0] = tflite_int_option(op, WINDOW_STRIDE_H, 0);
  window->stride[1] = tflite_int_option(op, WINDOW_STRIDE_W, 0);
  for (int i = 0; i < 2 && padding == PADDING_SAME && x->rank == 4 && window->stride[i] > 0; i++) {
    int64_t extent = x->shape[1 + i], last_start = (extent - 1) / window->stride[i] * window->stride[i];
    int64_t total = last_start + (window->kernel[i] - INT64_C(1)) * window->dilation[i] + 1 - extent;
    OP_REQUIRE(total <= INT32_MAX, "the window is too large");
    if (total <= 0) continue;
    window->pad_before[i] = (int32_t)(total / 2);
    window->pad_after[i] = (int32_t)(total - total / 2);
  }
  return op_window_output(window, x, result);
}

// TFLite has two families of kernels. The per-channel ones work out the scale in float64, and take the weights' zero
// point to be 0. The per-tensor ones round the product of the operands' scales to float32 first, so that product stands
// as the input's scale and the weights get scale 1.
static weft_status weigh(const tflite_op *op, bool per_channel, int channel_axis, pool *memory, graph_node *node) {
  const tflite_value *weights = &op->inputs[1];
  int count = weights->quant.count;
  if (weights->type.dtype == WEFT_FLOAT32) op->session->is_float = true;
  OP_SUPPORTS(op_is_8bit(weights->type.dtype) && count > 0, "its weights are not quantised to int8 or uint8");
  OP_SUPPORTS(count == 1 || weights->quant_axis == channel_axis, "its weights' scales are not by output channel");
  if (op->code != TFLITE_BATCH_MATMUL) WEFT_TRY(tflite_check_weights(op, per_channel || count > 1));
  node->input_quant[1] = weights->quant;
  if (per_channel || count > 1) {
    node->input_quant[1].zeros = pool_alloc(memory, count, sizeof(int32_t));
    return node->input_quant[1].zeros ? WEFT_OK : WEFT_NO_MEMORY;
  }
  static const float one = 1;
  float product = node->input_quant[0].scales[0] * weights->quant.scales[0];
  node->input_quant[1].scales = &one;
  node->input_quant[0].scales = pool_copy(memory, &product, sizeof product);
  return node->input_quant[0].scales ? WEFT_OK : WEFT_NO_MEMORY;
}

weft_status tflite_emit_product(const tflite_op *op, graph_node node, const tflite_value *x,
                                const tflite_value *weights, weft_type type, tflite_value *result) {
  tflite_value bias = op->inputs[2];
  if (bias.index != GRAPH_NONE && weft_type_elements(&bias.type) == 0) bias.index = GRAPH_NONE;
  if (bias.index != GRAPH_NONE) {
    OP_SUPPORTS(bias.type.dtype == WEFT_INT32, "its bias is %s, not int32", weft_dtype_name(bias.type.dtype));
    WEFT_TRY(tflite_reshape(op, &bias, (weft_type){.rank = 1, .shape = {weft_type_elements(&bias.type)}}));
  }
  int inputs[] = {x->index, weights->index, bias.index};
  node.inputs = inputs;
  node.input_count = bias.index == GRAPH_NONE ? 2 : 3;
  type.dtype = op->declared->type.dtype;
  bool per_channel = (node.op == GRAPH_CONV && x->type.dtype == WEFT_INT8) || type.dtype == WEFT_INT32;
  pool memory = {0};
  weft_status status = weigh(op, per_channel, node.channels_last ? weights->type.rank - 1 : 0, &memory, &node);
  if (status == WEFT_OK) status = tflite_emit(op, node, type, result);
  pool_free(&memory);
  return status;
}

weft_status tflite_conv(const tflite_op *op) {
  bool depthwise = op->code == TFLITE_DEPTHWISE_CONV_2D;
  int fused = depthwise ? DEPTHWISE_FUSED : CONV_FUSED;
  graph_node node = {.op = GRAPH_CONV, .channels_last = depthwise};
  WEFT_TRY(tflite_quantize_node(op, fused, &node));
  tflite_value weights = op->inputs[1];
  const weft_type filter = weights.type;
  OP_REQUIRE(filter.rank == 4 && filter.shape[3] > 0, "expected weights of rank 4 with at least one channel");
  node.window = (graph_window){.kernel = {(int32_t)filter.shape[1], (int32_t)filter.shape[2]},
                               .dilation = {tflite_int_option(op, fused + DILATION_H_AFTER_FUSED, 1),
                                            tflite_int_option(op, fused + DILATION_W_AFTER_FUSED, 1)}};
  weft_type type;
  WEFT_TRY(place_window(op, &node.window, &type));
  node.groups = (int32_t)(depthwise ? type.shape[3] : type.shape[3] / filter.shape[3]);
  type.shape[3] = filter.shape[depthwise ? 3 : 0];
  if (depthwise) {
    WEFT_TRY(tflite_reshape(op, &weights,
                            (weft_type){.rank = 4, .shape = {filter.shape[1], filter.shape[2], 1, filter.shape[3]}}));
  }
  return tflite_emit_product(op, node, &op->inputs[0], &weights, type, op->outputs);
}

weft_status tflite_fully_connected(const tflite_op *op) {
  graph_node node = {.op = GRAPH_MATMUL};
  WEFT_TRY(tflite_quantize_node(op, DENSE_FUSED, &node));
  OP_SUPPORTS(!tflite_byte_option(op, DENSE_WEIGHTS_FORMAT), "its weights are shuffled");
  tflite_value x = op->inputs[0];
  const weft_type *weights = &op->inputs[1].type;
  OP_REQUIRE(weights->rank == 2 && weights->shape[1] > 0, "expected weights of rank 2 with at least one column");
  if (!tflite_byte_option(op, DENSE_KEEP_RANK) || x.type.rank < 2) {
    int64_t depth = weights->shape[1];
    WEFT_TRY(tflite_reshape(op, &x, (weft_type){.rank = 2, .shape = {weft_type_elements(&x.type) / depth, depth}}));
  }
  weft_type type = x.type;
  type.shape[type.rank - 1] = weights->shape[0];
  WEFT_TRY(tflite_emit_product(op, node, &x, &op->inputs[1], type, &x));
  if (tflite_byte_option(op, DENSE_KEEP_RANK) && op->inputs[0].type.rank == 1) {
    type = (weft_type){.rank = 1, .shape = {weights->shape[0]}};
  }
  return tflite_finish(op, x, type);
}

weft_status tflite_batch_matmul(const tflite_op *op) {
  graph_node node = {.op = GRAPH_MATMUL, .channels_last = !tflite_byte_option(op, MATMUL_TRANSPOSE_B)};
  tflite_value a = op->inputs[0], b = op->inputs[1];
  WEFT_TRY(tflite_need_quantized(op, &a));
  WEFT_TRY(tflite_need_quantized(op, &b));
  if (op->declared->type.dtype == WEFT_INT32) {
    static const int32_t no_zero = 0;  // this kernel multiplies the stored values
    node.input_quant[0] = (graph_quant){1, a.quant.scales, &no_zero};
  } else {
    WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &node));
  }
  int rank = a.type.rank;
  OP_REQUIRE(rank >= 2 && b.type.rank >= 2, "both operands need rank 2 or more");
  if (tflite_byte_option(op, MATMUL_TRANSPOSE_A)) {
    int64_t axes[WEFT_MAX_RANK];
    for (int i = 0; i < rank; i++) axes[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    WEFT_TRY(tflite_transpose(op, &a, axes));
  }
  // Rows [..., M, 1] and columns [..., 1, N] broadcast to the output's shape.
  weft_type rows = a.type, columns = b.type, type;
  rows.shape[rank - 1] = 1;
  columns.shape[columns.rank - 1] = b.type.shape[columns.rank - (node.channels_last ? 1 : 2)];
  columns.shape[columns.rank - 2] = 1;
  WEFT_TRY(op_broadcast(&rows, &columns, &type));
  return tflite_emit_product(op, node, &a, &b, type, op->outputs);
}

weft_status tflite_pool(const tflite_op *op) {
  graph_node node = {.op = op->code == TFLITE_MAX_POOL_2D ? GRAPH_MAX_POOL : GRAPH_AVERAGE_POOL,
                     GRAPH_INPUTS(op->inputs[0].index),
                     .window = {.kernel = {tflite_int_option(op, POOL_HEIGHT, 0), tflite_int_option(op, POOL_WIDTH, 0)},
                                .dilation = {1, 1}}};
  WEFT_TRY(tflite_quantize_node(op, POOL_FUSED, &node));
  weft_type type;
  WEFT_TRY(place_window(op, &node.window, &type));
  return tflite_emit(op, node, type, op->outputs);
}
