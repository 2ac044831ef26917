// The operators of ops_onnx.def.
#include <float.h>
#include <math.h>

#include "compiler/graph/numerics_onnx.h"
#include "compiler/graph/operator.h"

weft_status op_check_onnx_softmax(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  WEFT_TRY(op_check_quantized_input(g, node, 0));
  WEFT_TRY(op_check_quant(&node->output_quant, op_input(g, node, 0)->dtype, 1, "output"));
  OP_REQUIRE(op_input(g, node, 0)->rank > 0, "the input is a scalar");
  return op_check_output(g, node, op_input(g, node, 0));
}

// The runtime keeps its exponentials near the top of float32's range, and that shift takes part in their rounding.
static void fill_exponentials(float scale, int64_t length, float below_greatest[256]) {
  double shift = fmax(0, (double)logf(FLT_MAX / (float)length) - 5) / scale;
  for (int i = 0; i < 256; i++) below_greatest[i] = (float)exp((shift - i) * scale);
}

weft_status op_run_onnx_softmax(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  int64_t length = x->shape[x->rank - 1], count = weft_type_elements(x);
  float powers[256], steps = floorf(1 / graph_scale(&node->output_quant, 0));
  fill_exponentials(graph_scale(&node->input_quant[0], 0), length, powers);
  for (int64_t row = 0; row < count; row += length) {
    int32_t greatest = INT32_MIN;
    float sum = 0;
    for (int64_t i = row; i < row + length; i++)
      if (op_load8(x->dtype, inputs[0], i) > greatest) greatest = op_load8(x->dtype, inputs[0], i);
    for (int64_t i = row; i < row + length; i++) sum += powers[greatest - op_load8(x->dtype, inputs[0], i)];
    for (int64_t i = row; i < row + length; i++) {
      double share = nearbyint((double)powers[greatest - op_load8(x->dtype, inputs[0], i)] * steps / sum);
      ((uint8_t *)output)[i] = (uint8_t)(int32_t)fmin(share + graph_zero(&node->output_quant, 0), op_highest(x->dtype));
    }
  }
  return WEFT_OK;
}

weft_status op_check_onnx_activation(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  OP_REQUIRE(op_input(g, node, 0)->dtype == WEFT_FLOAT32, "expected float32, got %s",
             weft_dtype_name(op_input(g, node, 0)->dtype));
  return op_check_output(g, node, op_input(g, node, 0));
}

weft_status op_run_onnx_activation(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  float (*function)(float) = node->op == GRAPH_ONNX_SIGMOID ? onnx_sigmoid : onnx_tanh;
  for (int64_t i = 0, count = weft_type_elements(op_output(g, node)); i < count; i++)
    ((float *)output)[i] = function(((const float *)inputs[0])[i]);
  return WEFT_OK;
}

weft_status op_check_onnx_float_softmax(const graph *g, const graph_node *node) {
  OP_REQUIRE(op_output(g, node)->rank > 0, "the output is a scalar");
  return op_check_onnx_activation(g, node);
}

weft_status op_run_onnx_float_softmax(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  int64_t length = x->shape[x->rank - 1], count = weft_type_elements(x);
  for (int64_t row = 0; row < count; row += length)
    onnx_softmax((const float *)inputs[0] + row, length, node->op == GRAPH_ONNX_LOG_SOFTMAX, (float *)output + row);
  return WEFT_OK;
}

weft_status op_check_onnx_row_sum(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(x->dtype == WEFT_FLOAT32 && x->rank == 2, "the input is not a matrix of float32");
  return op_check_output(g, node, &(weft_type){WEFT_FLOAT32, 1, {x->shape[0]}});
}

weft_status op_run_onnx_row_sum(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const int64_t *shape = op_input(g, node, 0)->shape;
  bool apart = node->int_count && node->ints[0];
  for (int64_t row = 0; row < shape[0]; row++) {
    int64_t first = apart ? 0 : row * shape[1];
    ((float *)output)[row] = onnx_row_sum((const float *)inputs[0] + row * shape[1] - first, first, shape[1]);
  }
  return WEFT_OK;
}

weft_status op_check_onnx_column_sum(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(x->dtype == WEFT_FLOAT32 && x->rank == 3, "the input is not float32 of rank 3");
  return op_check_output(g, node, &(weft_type){WEFT_FLOAT32, 2, {x->shape[0], x->shape[2]}});
}

weft_status op_run_onnx_column_sum(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const int64_t *shape = op_input(g, node, 0)->shape;
  for (int64_t i = 0; i < shape[0] * shape[2]; i++) {
    const float *column = (const float *)inputs[0] + i / shape[2] * shape[1] * shape[2] + i % shape[2];
    ((float *)output)[i] = onnx_column_sum(column, shape[1], shape[2]);
  }
  return WEFT_OK;
}

weft_status op_check_layer_norm(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 1));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(x->dtype == WEFT_FLOAT32 && x->rank > 0, "the input is not float32 of rank 1 or more");
  OP_REQUIRE(node->real_count == 1, "epsilon is missing");
  weft_type row = {WEFT_FLOAT32, 1, {x->shape[x->rank - 1]}};
  for (int i = 1; op_has_input(node, i); i++)
    OP_REQUIRE(weft_type_equal(op_input(g, node, i), &row), "input %d is not float32 of a row's length", i);
  return op_check_output(g, node, x);
}

weft_status op_run_layer_norm(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  int64_t length = x->shape[x->rank - 1], count = weft_type_elements(x);
  for (int64_t row = 0; row < count; row += length)
    onnx_layer_norm((const float *)inputs[0] + row, length, inputs[1], op_has_input(node, 2) ? inputs[2] : NULL,
                    (float)node->reals[0], (float *)output + row);
  return WEFT_OK;
}
