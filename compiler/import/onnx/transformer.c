// What the runtime's optimisers make of a transformer's products, normalisations and activations.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/product.h"
#include "compiler/import/onnx/quant.h"
#include "compiler/ops/lazy/move.h"
#include "compiler/ops/lazy/rows.h"

static lazy plus(builder *b, lazy x, const lazy *term) { return term ? lazy_binary(b, ARRAY_ADD, x, *term) : x; }

lazy onnx_import_dynamic_matmul(builder *b, const onnx_node *node, lazy x) {
  lazy weights = onnx_dequantize_by(b, node, node->operands[1], 2, 3);
  return onnx_matmul(b, node, onnx_through_bytes(b, x), weights, onnx_operand(node, 4));
}

lazy onnx_import_matmul_to_float(builder *b, const onnx_node *node, lazy x) {
  lazy weights = onnx_dequantize_by(b, node, node->operands[1], 3, 5);
  return onnx_matmul(b, node, onnx_dequantize_by(b, node, x, 2, 4), weights, onnx_operand(node, 6));
}

static lazy turned(builder *b, const onnx_node *node, lazy x, const char *batch, const char *matrix) {
  int last = x.type.rank - 1;
  if (last > 1 && onnx_int(node, batch, 0)) x = lazy_move_axis(b, x, 0, last - 1);
  return last > 0 && onnx_int(node, matrix, 0) ? lazy_move_axis(b, x, last, last - 1) : x;
}

lazy onnx_import_fused_matmul(builder *b, const onnx_node *node, lazy x) {
  lazy left = turned(b, node, x, "transBatchA", "transA"),
       right = turned(b, node, node->operands[1], "transBatchB", "transB");
  lazy y = onnx_matmul(b, node, left, right, NULL);
  return onnx_float(node, "alpha", 1) == 1 ? y : lazy_binary_with(b, ARRAY_MULTIPLY, y, onnx_float(node, "alpha", 1));
}

lazy onnx_import_bias_gelu(builder *b, const onnx_node *node, lazy x) {
  x = plus(b, x, onnx_operand(node, 1));
  return lazy_map(b, (graph_node){.op = GRAPH_GELU, .gelu = {.by_tanh = onnx_is(node, "FastGelu")}}, x.type.dtype, &x,
                  1);
}

// The gain is this operand. An offset follows it, unless the mean is taken as 0.
static lazy normalize(builder *b, const onnx_node *node, lazy x, int gain, float epsilon) {
  int axis = onnx_axis(b, onnx_int(node, "axis", -1), x.type.rank);
  epsilon = onnx_float(node, "epsilon", epsilon);
  LAZY_REQUIRE(b, onnx_operand(node, gain), "input %d is missing", gain);
  if (node->op->variant == GRAPH_RMS_NORM)
    return lazy_normalize(b, (graph_node){.op = GRAPH_RMS_NORM, .rms_norm = {.epsilon = epsilon}}, x, axis,
                          node->operands[gain], NULL);
  graph_node norm = {.op = GRAPH_LAYER_NORM, .layer_norm = {.epsilon = epsilon}};
  return lazy_normalize(b, norm, x, axis, node->operands[gain], onnx_operand(node, gain + 1));
}

lazy onnx_import_rms_norm(builder *b, const onnx_node *node, lazy x) { return normalize(b, node, x, 1, 1e-5F); }

lazy onnx_import_skip_norm(builder *b, const onnx_node *node, lazy x) {
  x = plus(b, plus(b, x, onnx_operand(node, 1)), onnx_operand(node, node->op->variant == GRAPH_RMS_NORM ? 3 : 4));
  onnx_define(node, 3, x);
  return normalize(b, node, x, 2, 1e-12F);
}

enum { SEGMENT_IDS = 1, WORDS, POSITIONS, SEGMENTS, GAIN, MASK = GAIN + 2, POSITION_IDS };

lazy onnx_import_embed_norm(builder *b, const onnx_node *node, lazy x) {
  const lazy *in = node->operands, *mask = onnx_operand(node, MASK);
  LAZY_REQUIRE(b, x.type.rank == 2 && onnx_operand(node, WORDS) && onnx_operand(node, POSITIONS),
               "it needs a matrix of tokens, and their embeddings");
  lazy sum = lazy_gather(b, in[WORDS], 0, x);
  sum = lazy_binary(b, ARRAY_ADD, sum,
                    onnx_operand(node, POSITION_IDS) ? lazy_gather(b, in[POSITIONS], 0, in[POSITION_IDS])
                                                     : lazy_slice_axis(b, in[POSITIONS], 0, 0, x.type.shape[1]));
  if (onnx_operand(node, SEGMENT_IDS) && onnx_operand(node, SEGMENTS))
    sum = lazy_binary(b, ARRAY_ADD, sum, lazy_gather(b, in[SEGMENTS], 0, in[SEGMENT_IDS]));
  weft_type batch = BUILDER_SHAPE(x.type.shape[0]);
  onnx_define(node, 1,
              mask ? lazy_reshape(b, lazy_reduce(b, ARRAY_ADD, *mask, 1 << 1), batch)
                   : lazy_broadcast(b, lazy_scalar(b, WEFT_INT32, 0), batch));
  onnx_define(node, 2, sum);
  return normalize(b, node, sum, GAIN, 1e-12F);
}

// After the mask come a scale for each of the five constants, and then a zero point for each.
lazy onnx_import_quantized_embed_norm(builder *b, const onnx_node *node, lazy x) {
  enum { SCALES = MASK + 1 - WORDS, ZEROS = SCALES + MASK - WORDS };
  LAZY_REQUIRE(b, node->operand_count > MASK, "its scales are missing");
  onnx_node plain = *node;
  plain.operand_count = MASK + 1;
  for (int i = WORDS; i < MASK; i++)
    if (onnx_operand(node, i))
      plain.operands[i] = onnx_dequantize_by(b, node, node->operands[i], SCALES + i, ZEROS + i);
  return onnx_import_embed_norm(b, &plain, x);
}
