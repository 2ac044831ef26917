#include "compiler/import/array/operands.h"

#include <math.h>

#include "compiler/graph/operator.h"

static bool narrow_both(builder *b, const int wide[2], narrow_operand narrow[2]) {
  for (int i = 0; i < 2; i++) {
    weft_dtype dtype = builder_dtype(b, wide[i]);
    if (narrow_to_8_bits(b, wide[i], &narrow[i])) continue;
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED,
                        "the %s operand is %s, and the array multiplies only int8 and uint8. %s, and ask for "
                        "preferred_element_type=int32; or run this product on the CPU",
                        i ? "right" : "left", weft_dtype_name(dtype),
                        array_is_float(dtype) ? "Quantise both operands to int8"
                                              : "Keep both operands in 8 bits, less at most a constant zero point");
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

int operands_multiply(builder *b, graph_node node, const narrow_operand operands[2], weft_type type) {
  static const float one = 1;
  int inputs[] = {operands[0].tensor, operands[1].tensor};
  node.input_count = 2, node.inputs = inputs, node.rule = GRAPH_RULE_ONNX;
  for (int i = 0; i < 2; i++) node.input_quant[i] = (graph_quant){1, &one, &operands[i].zero};
  type.dtype = WEFT_INT32;
  return builder_node(b, node, type);
}
