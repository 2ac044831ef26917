// A transposed convolution of stride s is a plain one that gives each input pixel a block of s x s outputs, as more
// channels. So the array never multiplies the zeros that the textbook form puts between the pixels.
#include "compiler/import/tflite/convert.h"

enum { OUTPUT_SHAPE, WEIGHTS, INPUT, BIAS };
enum { TRANSPOSED_FUSED = 3 };

typedef struct {
  int64_t stride[2], taps[2];
  int64_t skipped[2];  // outputs of the first block that lie in the padding
} blocks;

// Output o takes tap k from input i where o + padding = i x stride + k.
static weft_status place_blocks(const tflite_op *op, const int64_t output[4], blocks *b, graph_window *window) {
  for (int i = 0; i < 2; i++) {
    int64_t stride = b->stride[i] = tflite_int_option(op, i ? WINDOW_STRIDE_W : WINDOW_STRIDE_H, 0);
    int64_t kernel = op->inputs[WEIGHTS].type.shape[1 + i], size = output[1 + i];
    OP_REQUIRE(stride > 0 && kernel > 0 && size > 0, "the stride, kernel size and output size must be positive");
    int64_t excess = (size - 1) / stride * stride + kernel - size;
    int64_t padding = tflite_byte_option(op, WINDOW_PADDING) == PADDING_SAME && excess > 0 ? excess / 2 : 0;
    int64_t beyond = (padding + size - 1) / stride + 1 - op->inputs[INPUT].type.shape[1 + i];
    OP_REQUIRE(beyond <= INT32_MAX, "the window is too large");
    b->taps[i] = (kernel + stride - 1) / stride;
    b->skipped[i] = padding % stride;
    window->kernel[i] = (int32_t)b->taps[i];
    window->stride[i] = window->dilation[i] = 1;
    window->pad_before[i] = (int32_t)(b->taps[i] - 1 - padding / stride);
    window->pad_after[i] = beyond > 0 ? (int32_t)beyond : 0;
  }
  return WEFT_OK;
}

// From [O, KH, KW, I] to [block's pixels x O, taps, taps, I].
static weft_status sort_taps(const tflite_op *op, const blocks *b, tflite_value *weights) {
  const weft_type given = weights->type;
  int64_t outputs = given.shape[0], depth = given.shape[3], cells[8] = {0};
  for (int i = 0; i < 2; i++) cells[3 + 2 * i] = b->taps[i] * b->stride[i] - given.shape[1 + i];
  WEFT_TRY(tflite_pad_with(op, weights, cells, given.dtype == WEFT_UINT8 ? graph_zero(&weights->quant, 0) : 0));
  weft_type split = {.rank = 6, .shape = {outputs, b->taps[0], b->stride[0], b->taps[1], b->stride[1], depth}};
  WEFT_TRY(tflite_reshape(op, weights, split));
  WEFT_TRY(tflite_transpose(op, weights, (int64_t[]){2, 4, 0, 1, 3, 5}));
  outputs *= b->stride[0] * b->stride[1];
  WEFT_TRY(tflite_reshape(op, weights, (weft_type){.rank = 4, .shape = {outputs, b->taps[0], b->taps[1], depth}}));
  return tflite_flip(op, weights, 1 << 1 | 1 << 2);
}

static weft_status repeat_scales(const tflite_op *op, graph_quant *quant, int64_t times) {
  if (quant->count <= 1) return WEFT_OK;
  int64_t count = quant->count * times;
  WEFT_TRY(tflite_spend(op->session, count * 8));
  float *scales = pool_alloc(&op->session->g->memory, count, sizeof *scales);
  int32_t *zeros = pool_alloc(&op->session->g->memory, count, sizeof *zeros);
  if (!scales || !zeros) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) {
    scales[i] = quant->scales[i % quant->count];
    zeros[i] = quant->zeros[i % quant->count];
  }
  *quant = (graph_quant){(int)count, scales, zeros};
  return WEFT_OK;
}

// The operands of the plain convolution, in its order.
static weft_status make_operands(const tflite_op *op, const blocks *b, tflite_value operands[TFLITE_INPUT_SLOTS]) {
  tflite_value *weights = &operands[1], *bias = &operands[2];
  operands[0] = op->inputs[INPUT];
  *weights = op->inputs[WEIGHTS];
  *bias = op->inputs[BIAS];
  OP_REQUIRE(weights->quant.count <= 1 || weights->quant.count == weights->type.shape[0],
             "its weights' scales are not by output channel");
  WEFT_TRY(sort_taps(op, b, weights));
  WEFT_TRY(repeat_scales(op, &weights->quant, b->stride[0] * b->stride[1]));
  return bias->type.rank == 1 ? tflite_repeat(op, bias, 0, b->stride[0] * b->stride[1]) : WEFT_OK;
}

weft_status tflite_transposed_conv(const tflite_op *op) {
  OP_REQUIRE(op->inputs[WEIGHTS].type.rank == 4 && op->inputs[INPUT].type.rank == 4,
             "expected an input and weights of rank 4");
  weft_type result = {op->declared->type.dtype, 4, {0}}, type;
  graph_node node = {.op = GRAPH_CONV, .groups = 1};
  blocks b;
  tflite_value operands[TFLITE_INPUT_SLOTS] = {0}, y;
  WEFT_TRY(tflite_exact_integers(op, OUTPUT_SHAPE, 4, result.shape));
  OP_REQUIRE(result.shape[0] == op->inputs[INPUT].type.shape[0] && result.shape[3] == op->inputs[WEIGHTS].type.shape[0],
             "the output's shape must have the input's batch and the weights' channels");
  WEFT_TRY(place_blocks(op, result.shape, &b, &node.window));
  WEFT_TRY(make_operands(op, &b, operands));
  tflite_op plain = *op;
  plain.inputs = operands;
  WEFT_TRY(tflite_quantize_node(&plain, TRANSPOSED_FUSED, &node));
  WEFT_TRY(op_window_output(&node.window, &operands[0].type, &type));
  type.shape[3] = operands[1].type.shape[0];
  WEFT_TRY(tflite_emit_product(&plain, node, &operands[0], &operands[1], type, &y));
  WEFT_TRY(tflite_unfold_channels(op, &y, b.stride));
  if (weft_type_equal(&y.type, &result)) return tflite_finish(op, y, result);
  graph_node crop = {
      .op = GRAPH_SLICE, GRAPH_INPUTS(y.index), .slice = {{0, b.skipped[0], b.skipped[1], 0}, {1, 1, 1, 1}}};
  return tflite_emit(op, crop, result, op->outputs);
}
