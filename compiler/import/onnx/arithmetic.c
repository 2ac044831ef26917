// Element-wise operators.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/runtime_layout.h"
#include "compiler/ops/dynamic.h"
#include "compiler/ops/pick.h"

lazy onnx_import_unary(builder *b, const onnx_node *node, lazy x) { return lazy_unary(b, node->op->variant, x); }

lazy onnx_import_binary(builder *b, const onnx_node *node, lazy x) {
  for (int i = 1; i < node->operand_count; i++) {
    LAZY_REQUIRE(b, onnx_operand(node, i), "input %d is missing", i);
    x = lazy_binary(b, node->op->variant, x, node->operands[i]);
  }
  return x;
}

lazy onnx_import_fusable_binary(builder *b, const onnx_node *node, lazy x) {
  const lazy *pair = node->operands;
  if (!lazy_is_dequantized(&pair[0], &node->result) || !lazy_is_dequantized(&pair[1], &node->result)) {
    LAZY_REQUIRE(b, !node->op->result, "the operands and the result must have one 8-bit type, and one scale each");
    return onnx_import_binary(b, node, x);
  }
  bool add = node->op->variant == ARRAY_ADD, swap = add && onnx_swaps_addends(node);
  graph_node fused = {.op = add ? GRAPH_ADD : GRAPH_MULTIPLY,
                      .input_quant = {pair[swap].dequantize.values, pair[!swap].dequantize.values},
                      .output_quant = node->result.values};
  lazy bytes[] = {lazy_stored(b, pair[swap]), lazy_stored(b, pair[!swap])};
  return lazy_dequantize(b, lazy_map(b, fused, node->result.dtype, bytes, 2), node->result);
}

// Without `fmod` the result has the divisor's sign, so a remainder with the other sign moves by one divisor.
lazy onnx_import_modulo(builder *b, const onnx_node *node, lazy x) {
  lazy divisor = node->operands[1], rest = lazy_binary(b, ARRAY_REMAINDER, x, divisor);
  if (onnx_int(node, "fmod", 0)) return rest;
  lazy moved = lazy_binary(b, ARRAY_ADD, rest, divisor), sign = lazy_unary(b, ARRAY_SIGN, rest);
  sign = lazy_binary(b, ARRAY_MULTIPLY, sign, lazy_unary(b, ARRAY_SIGN, divisor));
  return lazy_select(b, lazy_compare(b, ARRAY_LESS, sign, lazy_scalar(b, x.type.dtype, 0)), moved, rest);
}

lazy onnx_import_power(builder *b, const onnx_node *node, lazy x) {
  LAZY_SUPPORTS(b, x.type.dtype == WEFT_FLOAT32, "the base must be float32");
  return lazy_binary(b, ARRAY_POWER, x, lazy_convert(b, node->operands[1], WEFT_FLOAT32));
}

lazy onnx_import_reciprocal(builder *b, const onnx_node *node, lazy x) {
  (void)node;
  return lazy_binary(b, ARRAY_DIVIDE, lazy_scalar(b, x.type.dtype, 1), x);
}

lazy onnx_import_compare(builder *b, const onnx_node *node, lazy x) {
  return lazy_compare(b, node->op->variant, x, node->operands[1]);
}

lazy onnx_import_where(builder *b, const onnx_node *node, lazy x) {
  return lazy_select(b, x, node->operands[1], node->operands[2]);
}

lazy onnx_import_cast(builder *b, const onnx_node *node, lazy x) {
  weft_dtype dtype;
  LAZY_TRY(b, onnx_dtype(onnx_int(node, "to", 0), &dtype));
  x = lazy_with(b, x, builder_narrow_indices(b, x.tensor));
  // x86 converts to a narrow integer through int32, and so wraps where GRAPH_CONVERT would saturate.
  bool narrow = dtype != WEFT_BOOL && weft_dtype_bytes(dtype) < 4;
  return lazy_convert(b, narrow && array_is_float(x.type.dtype) ? lazy_convert(b, x, WEFT_INT32) : x, dtype);
}

lazy onnx_import_dequantize(builder *b, const onnx_node *node, lazy x) {
  int64_t result = onnx_int(node, "output_dtype", 0);
  LAZY_SUPPORTS(b, result == 0 || result == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, "the output must be float32");
  return x;
}

lazy onnx_import_dynamic_quantize(builder *b, const onnx_node *node, lazy x) {
  x = lazy_evaluate(b, x);
  dynamic_tensors made = builder_dynamic_quantize(b, x.tensor);
  onnx_define(node, 1, lazy_of(b, made.scale));
  onnx_define(node, 2, lazy_of(b, made.zero));
  return lazy_with(b, x, made.bytes);
}
