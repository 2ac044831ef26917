// Stops a run on the values that would stop the source's own kernel.
#include "compiler/graph/array_cell.h"
#include "compiler/graph/operator.h"

weft_status op_check_guard(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(array_is_integer(x->dtype), "expected integers, got %s", weft_dtype_name(x->dtype));
  OP_REQUIRE(node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < ARRAY_ROLE_COUNT, "the role is unknown");
  return op_check_output(g, node, x);
}

weft_status op_run_guard(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  static const char *const faults[] = {[ARRAY_DIVISOR] = "the divisor is 0",
                                       [ARRAY_INDEX] = "the index is negative",
                                       [ARRAY_EXPONENT] = "the integer exponent is negative",
                                       [ARRAY_RADICAND] = "the number under the root is negative"};
  const weft_type *x = op_input(g, node, 0);
  int64_t role = node->ints[0], zero = graph_zero(&node->input_quant[0], 0);
  for (int64_t at = 0, end = weft_type_elements(x); at < end; at++) {
    int64_t value = array_load(x->dtype, inputs[0], at).whole;
    OP_REQUIRE(role == ARRAY_DIVISOR ? value != zero : value >= zero, "%s at element %lld", faults[role],
               (long long)at);
  }
  return op_run_reshape(g, node, inputs, output);
}
