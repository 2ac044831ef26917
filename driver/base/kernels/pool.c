// Pooling and the spatial mean, of 8-bit images [N, H, W, C].
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "driver/base/kernels/shapes.h"

// A sum of this many 9-bit values still fits in int32.
enum { MAX_CELLS = 1 << 23 };

static weft_status infer_max_pool(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_check_8bit(&x->type, "input"));
  WEFT_TRY(op_window_output(&node->window, &x->type, y));
  OP_REQUIRE((int64_t)node->window.kernel[0] * node->window.kernel[1] <= MAX_CELLS,
             "the window is past the limit of %d cells", MAX_CELLS);
  return op_check_clamp(node, y);
}

static weft_status infer_average_pool(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(infer_max_pool(node, x, y));
  WEFT_TRY(op_check_quantized_input(node, x, 0));
  return op_check_quantized_output(node, y);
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
  if (node->average_pool.counts_padding) count = (int64_t)node->window.kernel[0] * node->window.kernel[1];
  if (count == 0) return graph_zero(&node->output_quant, 0);
  if (node->rule == GRAPH_RULE_ONNX) {
    return onnx_average(totals.real_sum, count, graph_scale(&node->output_quant, 0),
                        graph_zero(&node->output_quant, 0));
  }
  return numerics_tflite_average(totals.sum + (count - totals.count) * graph_zero(&node->input_quant[0], 0), count);
}

static weft_status run_pool(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  uint8_t *next = y->data;
  for (int64_t pixel = 0, end = op_volume(&y->type, 0, 3); pixel < end; pixel++) {
    op_corner corner = op_window_corner(&node->window, &y->type, pixel);
    for (int64_t c = 0; c < y->type.shape[3]; c++) {
      window_totals totals = total_window(node, &x->type, x->data, corner, c);
      int32_t value = node->op == GRAPH_MAX_POOL ? totals.greatest : average(node, totals);
      *next++ = (uint8_t)numerics_clamp(value, node->low, node->high);
    }
  }
  return WEFT_OK;
}

// inputs: x 8-bit [N, H, W, C]. Padding is ignored.
OPERATOR(max_pool, OP_INPUTS(1, 1), infer_max_pool, run_pool, CLAMP, WINDOW);
// As `max_pool`, unless padding counts towards the divisor.
OPERATOR(average_pool, OP_INPUTS(1, 1), infer_average_pool, run_pool, RULE, CLAMP, WINDOW, FLAG(counts_padding),
         QUANT_A, QUANT_OUT);

static weft_status infer_mean(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type *image = &x->type;
  WEFT_TRY(op_check_quantized_input(node, x, 0));
  WEFT_TRY(op_check_quantized_output(node, y));
  OP_REQUIRE(image->rank == 4, "expected an input of rank 4, got rank %d", image->rank);
  int64_t cells = op_volume(image, 1, 3);
  OP_REQUIRE(cells > 0 && cells <= MAX_CELLS, "expected a mean of 1 to %d cells, got %lld", MAX_CELLS,
             (long long)cells);
  OP_REQUIRE(graph_scale(&node->output_quant, 0) > 0 && numerics_mean_scale(node, cells).shift <= NUMERICS_MAX_SHIFT,
             "the output's scale is too small");
  weft_type kept = {y->dtype, 4, {image->shape[0], 1, 1, image->shape[3]}};
  if (weft_type_elements(y) != weft_type_elements(&kept)) *y = kept;
  return WEFT_OK;
}

static weft_status run_mean(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  int64_t cells = op_volume(&x->type, 1, 3), channels = x->type.shape[3];
  numerics_scale scale = numerics_mean_scale(node, cells);
  for (int64_t at = 0; at < x->type.shape[0] * channels; at++) {
    int64_t first = at / channels * cells * channels + at % channels;
    int32_t sum = 0;
    for (int64_t cell = 0; cell < cells; cell++)
      sum += op_load8(x->type.dtype, x->data, first + cell * channels) - graph_zero(&node->input_quant[0], 0);
    ((uint8_t *)y->data)[at] =
        (uint8_t)numerics_requantize(sum, scale, graph_zero(&node->output_quant, 0), node->low, node->high);
  }
  return WEFT_OK;
}

// inputs: x 8-bit [N, H, W, C]. The mean or the sum over H and W, as TFLite's MEAN or ONNX Runtime's
// QLinearGlobalAveragePool. The output has N x C elements, in any shape.
OPERATOR(mean, OP_INPUTS(1, 1), infer_mean, run_mean, RULE, CLAMP, FLAG(sum), QUANT_A, QUANT_OUT);
