// Pooling and the spatial mean.
#include "compiler/graph/numerics.h"
#include "compiler/graph/numerics_onnx.h"
#include "compiler/graph/operator.h"

// A sum of this many 9-bit values still fits in int32.
enum { MAX_CELLS = 1 << 23 };

weft_status op_check_max_pool(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  WEFT_TRY(op_check_8bit(op_input(g, node, 0), "input"));
  weft_type expected;
  WEFT_TRY(op_window_output(&node->window, op_input(g, node, 0), &expected));
  OP_REQUIRE((int64_t)node->window.kernel[0] * node->window.kernel[1] <= MAX_CELLS,
             "the window is past the limit of %d cells", MAX_CELLS);
  WEFT_TRY(op_check_output(g, node, &expected));
  return op_check_clamp(g, node);
}

weft_status op_check_average_pool(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_max_pool(g, node));
  WEFT_TRY(op_check_quantized_input(g, node, 0));
  return op_check_quantized_output(g, node);
}

// What the pools need to know of the cells of one window that lie inside the image.
typedef struct {
  int64_t count, sum;
  int32_t greatest;
  float real_sum;
} window_totals;

static window_totals total_window(const graph_node *node, const weft_type *x, const void *input, op_corner corner,
                                  int64_t channel) {
  const graph_quant *quant = &node->input_quant[0];
  bool in_float = node->op == GRAPH_AVERAGE_POOL && node->rule == GRAPH_RULE_ONNX;
  window_totals totals = {.greatest = op_lowest(x->dtype)};
  for (int ky = 0; ky < node->window.kernel[0]; ky++) {
    for (int kx = 0; kx < node->window.kernel[1]; kx++) {
      int64_t cell = op_window_cell(&node->window, x, corner, ky, kx);
      if (cell < 0) continue;
      int32_t value = op_load8(x->dtype, input, cell * x->shape[3] + channel);
      totals.count++;
      totals.sum += value;
      if (value > totals.greatest) totals.greatest = value;
      if (in_float)
        totals.real_sum = onnx_average_add(totals.real_sum, value, graph_scale(quant, 0), graph_zero(quant, 0));
    }
  }
  return totals;
}

static int32_t average(const graph_node *node, window_totals totals) {
  int64_t count = totals.count;
  if (node->int_count && node->ints[0]) count = (int64_t)node->window.kernel[0] * node->window.kernel[1];
  if (count == 0) return graph_zero(&node->output_quant, 0);
  if (node->rule == GRAPH_RULE_ONNX) {
    return onnx_average(totals.real_sum, count, graph_scale(&node->output_quant, 0),
                        graph_zero(&node->output_quant, 0));
  }
  return numerics_tflite_average(totals.sum + (count - totals.count) * graph_zero(&node->input_quant[0], 0), count);
}

static weft_status run_pool(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  int64_t pixels = op_volume(y, 0, 3);
  uint8_t *next = output;
  for (int64_t pixel = 0; pixel < pixels; pixel++) {
    op_corner corner = op_window_corner(&node->window, y, pixel);
    for (int64_t c = 0; c < y->shape[3]; c++) {
      window_totals totals = total_window(node, x, inputs[0], corner, c);
      int32_t value = node->op == GRAPH_MAX_POOL ? totals.greatest : average(node, totals);
      *next++ = (uint8_t)numerics_clamp(value, node->low, node->high);
    }
  }
  return WEFT_OK;
}

weft_status op_run_average_pool(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  return run_pool(g, node, inputs, output);
}

weft_status op_run_max_pool(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  return run_pool(g, node, inputs, output);
}

weft_status op_check_mean(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  WEFT_TRY(op_check_quantized_input(g, node, 0));
  WEFT_TRY(op_check_quantized_output(g, node));
  const weft_type *x = op_input(g, node, 0);
  OP_REQUIRE(x->rank == 4, "expected an input of rank 4, got rank %d", x->rank);
  int64_t cells = op_volume(x, 1, 3);
  OP_REQUIRE(cells > 0 && cells <= MAX_CELLS, "expected a mean of 1 to %d cells, got %lld", MAX_CELLS,
             (long long)cells);
  OP_REQUIRE(weft_type_elements(op_output(g, node)) == x->shape[0] * x->shape[3],
             "the output needs one element for each image and channel");
  OP_REQUIRE(graph_scale(&node->output_quant, 0) > 0 && numerics_mean_scale(node, cells).shift <= NUMERICS_MAX_SHIFT,
             "the output's scale is too small");
  return WEFT_OK;
}

weft_status op_run_mean(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0);
  int64_t cells = op_volume(x, 1, 3), channels = x->shape[3];
  numerics_scale scale = numerics_mean_scale(node, cells);
  for (int64_t at = 0; at < x->shape[0] * channels; at++) {
    int64_t first = at / channels * cells * channels + at % channels;
    int32_t sum = 0;
    for (int64_t cell = 0; cell < cells; cell++) {
      sum += op_load8(x->dtype, inputs[0], first + cell * channels) - graph_zero(&node->input_quant[0], 0);
    }
    ((uint8_t *)output)[at] =
        (uint8_t)numerics_requantize(sum, scale, graph_zero(&node->output_quant, 0), node->low, node->high);
  }
  return WEFT_OK;
}
