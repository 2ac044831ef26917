// Quantised element-wise arithmetic on two 8-bit tensors, which broadcast as in NumPy.
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "driver/base/kernels/recipe_math.h"
#include "driver/base/kernels/shapes.h"

static weft_status infer_pair(const graph_node *node, const weft_tensor *x, weft_type *y) {
  for (int i = 0; i < 2; i++) WEFT_TRY(op_check_quantized_input(node, x, i));
  WEFT_TRY(op_check_quantized_output(node, y));
  op_take_shape(y, &x->type);
  return op_broadcast(y, &x[1].type, y);
}

// The operand of output element `at`, of `elements`.
static int32_t load_operand(const weft_tensor *x, const weft_tensor *y, int64_t at, int64_t elements) {
  if (weft_type_elements(&x->type) != elements) at = op_broadcast_index(&x->type, &y->type, at);
  return op_load8(x->type.dtype, x->data, at);
}

static weft_status infer_add(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(infer_pair(node, x, y));
  OP_REQUIRE(node->op == GRAPH_ADD || node->rule != GRAPH_RULE_ONNX, "ONNX Runtime has no quantised subtraction");
  OP_REQUIRE(graph_scale(&node->output_quant, 0) > 0 &&
                 (node->rule == GRAPH_RULE_ONNX || numerics_tflite_add_scale(node).shift <= NUMERICS_MAX_SHIFT),
             "the output's scale is too small");
  return WEFT_OK;
}

static void add_tflite(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  int32_t terms[2][256], zero = graph_zero(&node->output_quant, 0);
  for (int i = 0; i < 2; i++) {
    int32_t lowest = op_lowest(x[i].type.dtype);
    for (int32_t v = lowest; v < lowest + 256; v++) terms[i][(uint8_t)v] = numerics_tflite_add_term(node, i, v);
  }
  numerics_scale scale = numerics_tflite_add_scale(node);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++) {
    int32_t sum = 0;
    for (int i = 0; i < 2; i++) sum += terms[i][(uint8_t)load_operand(&x[i], y, at, end)];
    if (node->op == GRAPH_SQUARED_DIFFERENCE) sum *= sum;
    ((uint8_t *)y->data)[at] = (uint8_t)numerics_requantize(sum, scale, zero, node->low, node->high);
  }
}

static void add_onnx(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const graph_quant *a = &node->input_quant[0], *b = &node->input_quant[1], *out = &node->output_quant;
  onnx_add_terms terms = onnx_add_prepare(graph_scale(a, 0), graph_zero(a, 0), graph_scale(b, 0), graph_zero(b, 0),
                                          graph_scale(out, 0), graph_zero(out, 0));
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++) {
    int32_t sum = onnx_add(&terms, load_operand(&x[0], y, at, end), load_operand(&x[1], y, at, end));
    ((uint8_t *)y->data)[at] = (uint8_t)numerics_clamp(sum, node->low, node->high);
  }
}

static weft_status run_add(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  (node->rule == GRAPH_RULE_ONNX ? add_onnx : add_tflite)(node, x, y);
  return WEFT_OK;
}

// inputs: two 8-bit tensors, which broadcast as in NumPy.
OPERATOR(add, OP_BY_ELEMENT(2, 2), infer_add, run_add, RULE, CLAMP, QUANT_A, QUANT_B, QUANT_OUT);
// As `add`, under TFLite's rule only.
OPERATOR(subtract, OP_BY_ELEMENT(2, 2), infer_add, run_add, RULE, CLAMP, QUANT_A, QUANT_B, QUANT_OUT);
// As `subtract`, squared.
OPERATOR(squared_difference, OP_BY_ELEMENT(2, 2), infer_add, run_add, RULE, CLAMP, QUANT_A, QUANT_B, QUANT_OUT);

static int write_squared_difference(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  (void)y;
  int terms[2];
  for (int i = 0; i < 2; i++) {
    int steps = WITH_INT(INT_SUBTRACT, recipe_input(r, x, i), graph_zero(&node->input_quant[i], 0));
    terms[i] = recipe_rescale(r, WITH_INT(SHIFT_LEFT, steps, numerics_tflite_headroom(node)),
                              numerics_tflite_term_scale(node, i));
  }
  int difference = OF(INT_SUBTRACT, terms[0], terms[1]);
  int square = recipe_rescale(r, OF(INT_MULTIPLY, difference, difference), numerics_tflite_add_scale(node));
  return recipe_narrow(r, square, graph_zero(&node->output_quant, 0), node->low, node->high);
}

RECIPE(squared_difference, write_squared_difference);

static weft_status infer_multiply(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(infer_pair(node, x, y));
  OP_REQUIRE(numerics_fixed_scale(numerics_multiply_scale(node)).shift <= NUMERICS_MAX_SHIFT,
             "the output's scale is too small");
  return WEFT_OK;
}

static weft_status run_multiply(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  float scale = (float)numerics_multiply_scale(node);
  numerics_scale fixed = numerics_fixed_scale(numerics_multiply_scale(node));
  int32_t zero = graph_zero(&node->output_quant, 0);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++) {
    int32_t product = 1;
    for (int i = 0; i < 2; i++) product *= load_operand(&x[i], y, at, end) - graph_zero(&node->input_quant[i], 0);
    ((uint8_t *)y->data)[at] = node->rule == GRAPH_RULE_ONNX
                                   ? numerics_clamp(onnx_multiply(product, scale, zero), node->low, node->high)
                                   : numerics_requantize(product, fixed, zero, node->low, node->high);
  }
  return WEFT_OK;
}

// As `add`.
OPERATOR(multiply, OP_BY_ELEMENT(2, 2), infer_multiply, run_multiply, RULE, CLAMP, QUANT_A, QUANT_B, QUANT_OUT);
