// Conversion between real and quantised values.
#include "compiler/graph/array_cell.h"
#include "compiler/graph/numerics.h"
#include "compiler/graph/operator.h"

static weft_status check_conversion(const graph_node *node, const graph_quant *quant, const weft_type *stored,
                                    const weft_type *real) {
  weft_type expected = *stored;
  expected.dtype = WEFT_FLOAT32;
  char want[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(weft_type_equal(real, &expected), "expected %s, got %s", weft_type_text(&expected, want),
             weft_type_text(real, got));
  OP_REQUIRE(quant->count <= 1 || (node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < stored->rank),
             "the axis of the scales is out of range");
  return op_check_quant(quant, stored->dtype, quant->count > 1 ? stored->shape[node->ints[0]] : 1, "quantisation");
}

// How many elements in a row share a scale.
static int64_t run_length(const graph_node *node, const graph_quant *quant, const weft_type *type) {
  return op_volume(type, quant->count > 1 ? (int)node->ints[0] + 1 : 0, type->rank);
}

static int64_t channel_of(const graph_quant *quant, int64_t at, int64_t run) {
  return quant->count > 1 ? at / run % quant->count : 0;
}

weft_status op_check_quantize(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  weft_dtype dtype = op_output(g, node)->dtype;
  OP_REQUIRE(op_is_8bit(dtype) || op_is_16bit(dtype), "cannot quantise to %s", weft_dtype_name(dtype));
  return check_conversion(node, &node->output_quant, op_output(g, node), op_input(g, node, 0));
}

weft_status op_run_quantize(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *y = op_output(g, node);
  const graph_quant *quant = &node->output_quant;
  bool wide = op_is_16bit(y->dtype);
  int32_t low = y->dtype == WEFT_INT16 ? INT16_MIN : op_lowest(y->dtype), high = low + (wide ? UINT16_MAX : UINT8_MAX);
  int64_t elements = weft_type_elements(y), run = run_length(node, quant, y);
  for (int64_t at = 0; at < elements; at++) {
    int64_t c = channel_of(quant, at, run);
    int32_t value = numerics_quantize(node->rule, ((const float *)inputs[0])[at], graph_scale(quant, c),
                                      graph_zero(quant, c), low, high);
    if (wide) {
      ((uint16_t *)output)[at] = (uint16_t)value;
    } else {
      ((uint8_t *)output)[at] = (uint8_t)value;
    }
  }
  return WEFT_OK;
}

weft_status op_check_dequantize(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  weft_dtype dtype = op_input(g, node, 0)->dtype;
  OP_REQUIRE(op_is_8bit(dtype) || op_is_16bit(dtype) || dtype == WEFT_INT32, "cannot dequantise %s",
             weft_dtype_name(dtype));
  return check_conversion(node, &node->input_quant[0], op_input(g, node, 0), op_output(g, node));
}

weft_status op_run_dequantize(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  const graph_quant *quant = &node->input_quant[0];
  int64_t elements = weft_type_elements(x), run = run_length(node, quant, x);
  for (int64_t at = 0; at < elements; at++) {
    int64_t c = channel_of(quant, at, run);
    ((float *)output)[at] =
        (float)(array_load(x->dtype, inputs[0], at).whole - graph_zero(quant, c)) * graph_scale(quant, c);
  }
  return WEFT_OK;
}
