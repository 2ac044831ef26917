// The operators of ops_onnx.def.
#include <float.h>
#include <math.h>
#include <string.h>

#include "compiler/graph/numerics.h"
#include "compiler/graph/numerics_onnx.h"
#include "compiler/graph/operator.h"

weft_status op_check_onnx_gather(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  const weft_type *x = op_input(g, node, 0), *indices = op_input(g, node, 1);
  OP_REQUIRE(node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < x->rank, "expected one axis of the input");
  OP_REQUIRE(op_is_8bit(indices->dtype) || indices->dtype == WEFT_INT32 || indices->dtype == WEFT_INT64,
             "indices cannot be %s", weft_dtype_name(indices->dtype));
  OP_REQUIRE(x->rank - 1 + indices->rank <= WEFT_MAX_RANK, "the output has more than %d axes", WEFT_MAX_RANK);
  weft_type expected = *x;
  expected.rank = (int)node->ints[0];
  for (int i = 0; i < indices->rank; i++) expected.shape[expected.rank++] = indices->shape[i];
  for (int i = (int)node->ints[0] + 1; i < x->rank; i++) expected.shape[expected.rank++] = x->shape[i];
  return op_check_output(g, node, &expected);
}

static int64_t load_index(weft_dtype dtype, const void *indices, int64_t at) {
  if (dtype == WEFT_INT64) return ((const int64_t *)indices)[at];
  return dtype == WEFT_INT32 ? ((const int32_t *)indices)[at] : op_load8(dtype, indices, at);
}

weft_status op_run_onnx_gather(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *indices = op_input(g, node, 1);
  int axis = (int)node->ints[0];
  int64_t blocks = op_volume(x, 0, axis), size = x->shape[axis], count = weft_type_elements(indices);
  size_t run = op_volume(x, axis + 1, x->rank) * weft_dtype_bytes(x->dtype);
  char *to = output;
  for (int64_t block = 0; block < blocks; block++) {
    for (int64_t i = 0; i < count; i++, to += run) {
      int64_t index = load_index(indices->dtype, inputs[1], i);
      OP_REQUIRE(index >= -size && index < size, "index %lld is outside an axis of %lld", (long long)index,
                 (long long)size);
      memcpy(to, (const char *)inputs[0] + (block * size + (index < 0 ? index + size : index)) * run, run);
    }
  }
  return WEFT_OK;
}

// Every input has the output's 8-bit type, and they and the output have one scale each.
static weft_status check_quantized(const graph *g, const graph_node *node, int count) {
  WEFT_TRY(op_check_inputs(node, count, 0));
  weft_dtype dtype = op_output(g, node)->dtype;
  WEFT_TRY(op_check_8bit(op_output(g, node), "output"));
  for (int i = 0; i < count; i++) {
    OP_REQUIRE(op_input(g, node, i)->dtype == dtype, "input %d is not %s", i, weft_dtype_name(dtype));
    WEFT_TRY(op_check_quant(&node->input_quant[i], dtype, 1, "input"));
  }
  return op_check_quant(&node->output_quant, dtype, 1, "output");
}

weft_status op_check_onnx_multiply(const graph *g, const graph_node *node) {
  WEFT_TRY(check_quantized(g, node, 2));
  weft_type expected;
  WEFT_TRY(op_broadcast(op_input(g, node, 0), op_input(g, node, 1), &expected));
  WEFT_TRY(op_check_output(g, node, &expected));
  return op_check_clamp(g, node);
}

weft_status op_run_onnx_multiply(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *y = op_output(g, node);
  const graph_quant *quants = node->input_quant;
  for (int64_t i = 0, count = weft_type_elements(y); i < count; i++) {
    int32_t product = 1;
    for (int k = 0; k < 2; k++)
      product *=
          op_load8(y->dtype, inputs[k], op_broadcast_index(op_input(g, node, k), y, i)) - graph_zero(&quants[k], 0);
    int32_t result = onnx_multiply(product, graph_scale(&quants[0], 0), graph_scale(&quants[1], 0),
                                   graph_scale(&node->output_quant, 0), graph_zero(&node->output_quant, 0));
    ((uint8_t *)output)[i] = (uint8_t)numerics_clamp(result, node->low, node->high);
  }
  return WEFT_OK;
}

weft_status op_check_onnx_softmax(const graph *g, const graph_node *node) {
  WEFT_TRY(check_quantized(g, node, 1));
  OP_REQUIRE(op_input(g, node, 0)->rank > 0, "the input is a scalar");
  return op_check_output(g, node, op_input(g, node, 0));
}

// The runtime keeps its exponentials near the top of float32's range, and that shift takes part in their rounding.
static void fill_exponentials(float scale, int64_t length, float below_greatest[256]) {
  double shift = fmax(0, log((double)(FLT_MAX / (float)length)) - 5) / scale;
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
      float share = powers[greatest - op_load8(x->dtype, inputs[0], i)] * steps / sum;
      ((uint8_t *)output)[i] = onnx_softmax_byte(share, graph_zero(&node->output_quant, 0), x->dtype == WEFT_INT8);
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
    onnx_softmax((const float *)inputs[0] + row, length, (float *)output + row);
  return WEFT_OK;
}
