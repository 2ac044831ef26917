// Softmax and the normalisations, with their roundings in the runtime's order.
#include "compiler/import/onnx/operators.h"
#include "compiler/ops/lazy/rows.h"
#include "compiler/ops/move.h"

// Over one axis, or before opset 13 over that axis and all after it.
static lazy softmax_along(builder *b, const onnx_node *node, graph_node softmax, lazy x) {
  bool one_axis = (node->op->result ? onnx_int(node, "opset", 1) : node->context->opset) >= 13;
  int axis = onnx_axis(b, onnx_int(node, "axis", one_axis ? -1 : 1), x.type.rank);
  if (one_axis) return lazy_along(b, softmax, x, axis);
  weft_type rows = {.rank = 2, {op_volume(&x.type, 0, axis), op_volume(&x.type, axis, x.type.rank)}};
  return lazy_reshape(b, lazy_along(b, softmax, lazy_reshape(b, x, rows), 1), x.type);
}

lazy onnx_import_softmax(builder *b, const onnx_node *node, lazy x) {
  graph_node softmax = graph_blank_node(node->op->variant);
  if (softmax.op == GRAPH_LOG_SOFTMAX || !lazy_is_dequantized(&x, &node->result))
    return softmax_along(b, node, softmax, x);
  softmax.input_quant[0] = x.dequantize.values;
  softmax.output_quant = node->result.values;
  return lazy_dequantize(b, softmax_along(b, node, softmax, lazy_stored(b, x)), node->result);
}

static float epsilon(const onnx_node *node) { return onnx_float(node, "epsilon", 1e-5F); }

lazy onnx_import_layer_norm(builder *b, const onnx_node *node, lazy x) {
  int axis = onnx_axis(b, onnx_int(node, "axis", -1), x.type.rank);
  graph_node norm = {.op = GRAPH_LAYER_NORM, .layer_norm = {.epsilon = epsilon(node)}};
  return lazy_normalize(b, norm, onnx_rows(b, node, x), axis, node->operands[1], onnx_operand(node, 2));
}

enum { GAIN, OFFSET, MEAN, VARIANCE, STATISTICS };

// x f + (offset - mean f), where f is the gain over the deviation.
static lazy standardize(builder *b, const onnx_node *node, lazy x, const lazy s[STATISTICS]) {
  lazy deviation = lazy_unary(b, ARRAY_SQRT, lazy_binary_with(b, ARRAY_ADD, s[VARIANCE], epsilon(node)));
  lazy factor = lazy_binary(b, ARRAY_MULTIPLY, onnx_import_reciprocal(b, node, deviation), s[GAIN]);
  lazy offset = lazy_binary(b, ARRAY_SUBTRACT, s[OFFSET], lazy_binary(b, ARRAY_MULTIPLY, s[MEAN], factor));
  return lazy_binary(b, ARRAY_ADD, lazy_binary(b, ARRAY_MULTIPLY, x, factor), offset);
}

static lazy by_channel(builder *b, lazy vector, const weft_type *x) {
  return lazy_reshape(b, vector, (weft_type){.rank = x->rank - 1, {x->shape[1], 1, 1, 1, 1, 1, 1}});
}

lazy onnx_import_batch_norm(builder *b, const onnx_node *node, lazy x) {
  LAZY_SUPPORTS(b, !onnx_int(node, "training_mode", 0), "training mode is not supported");
  LAZY_REQUIRE(b, x.type.rank >= 2, "the input has no channels");
  lazy s[STATISTICS];
  for (int i = 0; i < STATISTICS; i++) s[i] = by_channel(b, node->operands[i + 1], &x.type);
  return standardize(b, node, x, s);
}

// Of x [N, C, length]. `apart` says that the runtime does not store the rows that it sums.
static lazy row_means(builder *b, lazy x, bool apart) {
  const int64_t *shape = x.type.shape;
  int rows = lazy_dense(b, lazy_reshape(b, x, (weft_type){.rank = 2, {shape[0] * shape[1], shape[2]}}));
  graph_node sum = {.op = GRAPH_ONNX_ROW_SUM, GRAPH_INPUTS(rows), .onnx_row_sum = {apart}};
  lazy sums =
      lazy_reshape(b, lazy_of(b, builder_infer(b, sum, WEFT_FLOAT32)), (weft_type){.rank = 3, {shape[0], shape[1], 1}});
  return lazy_binary_with(b, ARRAY_DIVIDE, sums, (double)shape[2]);
}

// Of the channels in so many groups, for x [N, C, ...].
static lazy standardize_groups(builder *b, const onnx_node *node, lazy x, int64_t groups, lazy gain, lazy offset) {
  weft_type shape = BUILDER_SHAPE(x.type.shape[0], groups, op_volume(&x.type, 1, x.type.rank) / groups);
  lazy rows = lazy_of(b, lazy_dense(b, lazy_reshape(b, x, shape))), s[STATISTICS] = {gain, offset};
  s[MEAN] = row_means(b, rows, false);
  lazy away = lazy_binary(b, ARRAY_SUBTRACT, rows, s[MEAN]);
  s[VARIANCE] = row_means(b, lazy_binary(b, ARRAY_MULTIPLY, away, away), true);
  return lazy_reshape(b, standardize(b, node, rows, s), x.type);
}

lazy onnx_import_instance_norm(builder *b, const onnx_node *node, lazy x) {
  LAZY_REQUIRE(b, x.type.rank >= 3 && x.type.dtype == WEFT_FLOAT32 && x.type.shape[1] > 0,
               "expected float32 of rank 3 or more, with channels");
  weft_type column = BUILDER_SHAPE(x.type.shape[1], 1);
  lazy gain = lazy_reshape(b, node->operands[1], column);
  return standardize_groups(b, node, x, x.type.shape[1], gain, lazy_reshape(b, node->operands[2], column));
}

// Before opset 21 the gain and the offset are those of the groups, and since then those of the channels.
lazy onnx_import_group_norm(builder *b, const onnx_node *node, lazy x) {
  int64_t groups = onnx_int(node, "num_groups", 0);
  LAZY_REQUIRE(b, x.type.rank >= 2 && x.type.dtype == WEFT_FLOAT32 && groups > 0 && x.type.shape[1] % groups == 0,
               "expected float32, with channels that num_groups divides");
  lazy y = standardize_groups(b, node, x, groups, lazy_scalar(b, WEFT_FLOAT32, 1), lazy_scalar(b, WEFT_FLOAT32, 0));
  int64_t parts = node->context->opset < 21 ? groups : x.type.shape[1];
  LAZY_REQUIRE(b, parts > 0, "the input has no channels");
  y = lazy_reshape(b, y, BUILDER_SHAPE(x.type.shape[0], parts, op_volume(&x.type, 1, x.type.rank) / parts));
  y = lazy_binary(b, ARRAY_MULTIPLY, y, by_channel(b, node->operands[1], &y.type));
  return lazy_reshape(b, lazy_binary(b, ARRAY_ADD, y, by_channel(b, node->operands[2], &y.type)), x.type);
}
