// Quantised element-wise arithmetic.
#include "compiler/graph/numerics.h"
#include "compiler/graph/numerics_onnx.h"
#include "compiler/graph/operator.h"

static weft_status check_binary(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  for (int i = 0; i < 2; i++) WEFT_TRY(op_check_quantized_input(g, node, i));
  WEFT_TRY(op_check_quantized_output(g, node));
  weft_type expected;
  WEFT_TRY(op_broadcast(op_input(g, node, 0), op_input(g, node, 1), &expected));
  expected.dtype = op_output(g, node)->dtype;
  return op_check_output(g, node, &expected);
}

// Operand i of output element `at`, of `elements`.
static int32_t load_operand(const graph *g, const graph_node *node, const void *const *inputs, int i, int64_t at,
                            int64_t elements) {
  const weft_type *type = op_input(g, node, i);
  if (weft_type_elements(type) != elements) at = op_broadcast_index(type, op_output(g, node), at);
  return op_load8(type->dtype, inputs[i], at);
}

weft_status op_check_add(const graph *g, const graph_node *node) {
  WEFT_TRY(check_binary(g, node));
  OP_REQUIRE(node->op == GRAPH_ADD || node->rule == GRAPH_RULE_TFLITE, "ONNX Runtime has no quantised subtraction");
  OP_REQUIRE(graph_scale(&node->output_quant, 0) > 0 &&
                 (node->rule == GRAPH_RULE_ONNX || numerics_tflite_add_scale(node).shift <= NUMERICS_MAX_SHIFT),
             "the output's scale is too small");
  return WEFT_OK;
}

static void add_tflite(const graph *g, const graph_node *node, const void *const *inputs, uint8_t *output) {
  int32_t terms[2][256];
  for (int i = 0; i < 2; i++) {
    int32_t lowest = op_lowest(op_input(g, node, i)->dtype);
    for (int32_t x = lowest; x < lowest + 256; x++) terms[i][(uint8_t)x] = numerics_tflite_add_term(node, i, x);
  }
  numerics_scale scale = numerics_tflite_add_scale(node);
  int64_t elements = weft_type_elements(op_output(g, node));
  for (int64_t at = 0; at < elements; at++) {
    int32_t sum = 0;
    for (int i = 0; i < 2; i++) sum += terms[i][(uint8_t)load_operand(g, node, inputs, i, at, elements)];
    if (node->op == GRAPH_SQUARED_DIFFERENCE) sum *= sum;
    output[at] = (uint8_t)numerics_requantize(sum, scale, graph_zero(&node->output_quant, 0), node->low, node->high);
  }
}

static void add_onnx(const graph *g, const graph_node *node, const void *const *inputs, uint8_t *output) {
  const graph_quant *a = &node->input_quant[0], *b = &node->input_quant[1], *y = &node->output_quant;
  onnx_add_terms terms = onnx_add_prepare(graph_scale(a, 0), graph_zero(a, 0), graph_scale(b, 0), graph_zero(b, 0),
                                          graph_scale(y, 0), graph_zero(y, 0));
  int64_t elements = weft_type_elements(op_output(g, node));
  for (int64_t at = 0; at < elements; at++) {
    int32_t sum = onnx_add(&terms, load_operand(g, node, inputs, 0, at, elements),
                           load_operand(g, node, inputs, 1, at, elements));
    output[at] = (uint8_t)numerics_clamp(sum, node->low, node->high);
  }
}

weft_status op_run_add(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  (node->rule == GRAPH_RULE_ONNX ? add_onnx : add_tflite)(g, node, inputs, output);
  return WEFT_OK;
}

weft_status op_check_multiply(const graph *g, const graph_node *node) {
  WEFT_TRY(check_binary(g, node));
  OP_REQUIRE(numerics_fixed_scale(numerics_multiply_scale(node)).shift <= NUMERICS_MAX_SHIFT,
             "the output's scale is too small");
  return WEFT_OK;
}

weft_status op_run_multiply(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  float scale = numerics_multiply_scale(node);
  numerics_scale fixed = numerics_fixed_scale(scale);
  int32_t zero = graph_zero(&node->output_quant, 0);
  int64_t elements = weft_type_elements(op_output(g, node));
  for (int64_t at = 0; at < elements; at++) {
    int32_t product = 1;
    for (int i = 0; i < 2; i++) {
      product *= load_operand(g, node, inputs, i, at, elements) - graph_zero(&node->input_quant[i], 0);
    }
    ((uint8_t *)output)[at] = node->rule == GRAPH_RULE_ONNX
                                  ? numerics_clamp(onnx_multiply(product, scale, zero), node->low, node->high)
                                  : numerics_requantize(product, fixed, zero, node->low, node->high);
  }
  return WEFT_OK;
}
