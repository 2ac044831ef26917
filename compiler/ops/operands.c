#include "compiler/ops/operands.h"

#include <math.h>

static const char *advice(const builder *b, int t) {
  if (array_is_float(builder_dtype(b, t))) return "Quantise both operands to int8";
  if (b->notes[t].producer == GRAPH_NONE && !builder_data(b, t))
    return "Pass both operands in 8 bits, widen them only inside jax.jit";
  return "Keep both operands in 8 bits, less at most a zero point that is the same for all terms of a sum";
}

static bool narrow_both(builder *b, const int wide[2], narrow_operand narrow[2]) {
  for (int i = 0; i < 2; i++) {
    weft_dtype dtype = builder_dtype(b, wide[i]);
    if (narrow_to_8_bits(b, wide[i], &narrow[i])) continue;
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED,
                        "the %s operand is %s, and the array multiplies only int8 and uint8. %s, and ask for "
                        "preferred_element_type=int32; or run this product on the CPU",
                        i ? "right" : "left", weft_dtype_name(dtype), advice(b, wide[i]));
  }
  return b->status == WEFT_OK;
}

// Narrower integers wrap as int32 does. Other types are the same only while no partial sum can outgrow them.
static bool check_exact(builder *b, const narrow_operand operands[2], int64_t depth, weft_dtype dtype) {
  double largest = (double)depth;
  for (int i = 0; i < 2; i++) {
    weft_dtype stored = builder_dtype(b, operands[i].tensor);
    largest *= fmax(op_highest(stored) - operands[i].zero, operands[i].zero - op_lowest(stored));
  }
  bool wraps = array_is_integer(dtype) && weft_dtype_bytes(dtype) <= sizeof(int32_t);
  if (wraps || largest <= (dtype == WEFT_FLOAT32 ? 0x1p24 : INT32_MAX)) return true;
  return BUILDER_FAIL(b, WEFT_UNSUPPORTED,
                      "the array sums in int32, which over %lld terms may differ from a sum in %s. Ask for "
                      "preferred_element_type=int32 and convert the result",
                      (long long)depth, weft_dtype_name(dtype));
}

bool operands_narrow(builder *b, const int wide[2], int64_t depth, weft_dtype dtype, narrow_operand narrow[2]) {
  return narrow_both(b, wide, narrow) && check_exact(b, narrow, depth, dtype);
}

bool operands_split_zero(builder *b, int t, int *values, int *zero) {
  const graph_node *transpose = builder_made_by(b, t, GRAPH_TRANSPOSE);
  const int64_t *order = transpose ? transpose->transpose.order : NULL;
  if (transpose) t = transpose->inputs[0];
  const graph_node *difference = builder_made_by_binary(b, t, ARRAY_SUBTRACT);
  narrow_operand narrow;
  if (!difference || builder_dtype(b, t) != WEFT_INT32 || narrow_to_8_bits(b, t, &narrow)) return false;
  *values = difference->inputs[0], *zero = difference->inputs[1];
  weft_type whole = builder_type(b, t), kept = builder_type(b, *values);
  if (!weft_type_equal(&whole, &kept) || builder_type(b, *zero).rank != whole.rank ||
      !narrow_to_8_bits(b, *values, &narrow))
    return false;
  if (order) *values = builder_transpose(b, *values, order), *zero = builder_transpose(b, *zero, order);
  return b->status == WEFT_OK;
}

int operands_correct(builder *b, int sums, int zero, int totals) {
  return builder_binary(b, ARRAY_SUBTRACT, sums, builder_binary(b, ARRAY_MULTIPLY, zero, totals));
}

int operands_ones(builder *b, weft_type shape) { return builder_broadcast(b, builder_scalar(b, WEFT_INT8, 1), shape); }

int operands_multiply(builder *b, graph_node node, const narrow_operand operands[2], weft_type type) {
  static const float one = 1;
  int inputs[] = {operands[0].tensor, operands[1].tensor};
  node.input_count = 2, node.inputs = inputs, node.rule = GRAPH_RULE_ONNX;
  for (int i = 0; i < 2; i++) node.input_quant[i] = (graph_quant){1, &one, &operands[i].zero};
  type.dtype = WEFT_INT32;
  return builder_node(b, node, type);
}
