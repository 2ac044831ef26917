#include "compiler/ops/transposed.h"

#include "compiler/ops/resample.h"

static weft_status check_operands(const builder *b, const graph_node *node, const weft_type *result) {
  const weft_type *x = op_input(b->g, node, 0), *weights = op_input(b->g, node, 1);
  WEFT_TRY(weft_type_check(result));
  OP_REQUIRE(x->rank == 4 && weights->rank == 4, "expected an input and weights of rank 4");
  OP_REQUIRE(result->shape[0] == x->shape[0] && result->shape[3] == weights->shape[0],
             "the output's shape must have the input's batch and the weights' channels");
  for (int i = 0; i < 2; i++) {
    OP_REQUIRE(node->window.stride[i] > 0 && weights->shape[1 + i] > 0 && result->shape[1 + i] > 0,
               "the stride, kernel size and output size must be positive");
  }
  return op_check_quant(&node->input_quant[1], weights->dtype, weights->shape[0], "weights");
}

static graph_window plain_window(const builder *b, const graph_node *node, const weft_type *result) {
  graph_window plain = {.stride = {1, 1}, .dilation = {1, 1}};
  for (int i = 0; i < 2; i++) {
    int64_t stride = node->window.stride[i], padding = node->window.pad_before[i];
    int64_t beyond = (padding + result->shape[1 + i] - 1) / stride + 1 - op_input(b->g, node, 0)->shape[1 + i];
    plain.kernel[i] = (int32_t)((op_input(b->g, node, 1)->shape[1 + i] + stride - 1) / stride);
    plain.pad_before[i] = (int32_t)(plain.kernel[i] - 1 - padding / stride);
    plain.pad_after[i] = beyond < 0 ? 0 : beyond < INT32_MAX ? (int32_t)beyond : INT32_MAX;
  }
  return plain;
}

// From [O, KH, KW, I] to [block's pixels x O, taps, taps, I].
static int sort_taps(builder *b, int weights, int32_t zero, const int32_t taps[2], const int64_t block[2]) {
  int64_t cells[8] = {0};
  for (int i = 0; i < 2; i++) cells[3 + 2 * i] = taps[i] * block[i] - builder_type(b, weights).shape[1 + i];
  weights = builder_pad(b, weights, builder_scalar(b, builder_dtype(b, weights), zero), cells);
  return builder_flip(b, builder_space_to_batch(b, weights, block), 1 << 1 | 1 << 2);
}

static graph_quant repeat_scales(builder *b, graph_quant quant, int64_t count) {
  if (quant.count <= 1 || b->status != WEFT_OK) return quant;
  if ((b->fold_bytes -= 16 * count) < 0) (void)BUILDER_FAIL(b, WEFT_UNSUPPORTED, "it has too many channels");
  float *scales = b->status == WEFT_OK ? pool_alloc(&b->g->memory, count, sizeof *scales) : NULL;
  int32_t *zeros = scales ? pool_alloc(&b->g->memory, count, sizeof *zeros) : NULL;
  if (!builder_try(b, zeros ? WEFT_OK : WEFT_NO_MEMORY) || !scales) return quant;
  for (int64_t i = 0; i < count; i++) scales[i] = quant.scales[i % quant.count];
  return (graph_quant){(int)count, scales, zeros};
}

int builder_transposed_conv(builder *b, graph_node node, weft_type result) {
  if (b->status != WEFT_OK || !builder_try(b, check_operands(b, &node, &result))) return BUILDER_FAILED;
  int64_t block[2] = {node.window.stride[0], node.window.stride[1]};
  int64_t first[4] = {0, node.window.pad_before[0] % block[0], node.window.pad_before[1] % block[1]};
  node.window = plain_window(b, &node, &result);
  int inputs[3] = {node.inputs[0],
                   sort_taps(b, node.inputs[1], graph_zero(&node.input_quant[1], 0), node.window.kernel, block)};
  if (node.input_count > 2) inputs[2] = builder_tile(b, node.inputs[2], 0, block[0] * block[1]);
  node.input_quant[1] = repeat_scales(b, node.input_quant[1], builder_type(b, inputs[1]).shape[0]);
  node.inputs = inputs;
  int y = builder_depth_to_space(b, builder_infer(b, node, result.dtype), block);
  return weft_type_equal(&b->g->tensors[y].type, &result) ? y : builder_slice(b, y, first, NULL, result);
}
