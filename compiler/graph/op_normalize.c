// Rows scaled to unit length, in the fixed point of TFLite's reference kernel.
#include "compiler/graph/numerics.h"
#include "compiler/graph/operator.h"

enum { UNIT = 128, MAX_LENGTH = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

weft_status op_check_l2_normalize(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  WEFT_TRY(op_check_quantized_input(g, node, 0));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(x->rank > 0 && x->shape[x->rank - 1] <= MAX_LENGTH, "expected rows of at most %d elements", MAX_LENGTH);
  return op_check_output(g, node, x);
}

weft_status op_run_l2_normalize(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  int64_t length = x->shape[x->rank - 1], elements = weft_type_elements(x);
  int32_t zero = graph_zero(&node->input_quant[0], 0), low = op_lowest(x->dtype), high = op_highest(x->dtype);
  for (int64_t row = 0; row < elements; row += length) {
    int32_t squares = 0;
    for (int64_t at = row; at < row + length; at++) {
      int32_t steps = op_load8(x->dtype, inputs[0], at) - zero;
      squares += steps * steps;
    }
    numerics_scale scale = numerics_reciprocal_root(squares);
    // The int8 kernel has the unit in its shift, which spares it a rounding.
    int32_t unit = x->dtype == WEFT_INT8 ? 1 : UNIT;
    scale.shift += __builtin_ctz(UNIT / unit);
    for (int64_t at = row; at < row + length; at++) {
      int32_t steps = op_load8(x->dtype, inputs[0], at) - zero;
      ((uint8_t *)output)[at] = (uint8_t)numerics_requantize(steps * unit, scale, low + UNIT, low, high);
    }
  }
  return WEFT_OK;
}
