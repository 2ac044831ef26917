// Conversion between real and quantised values.
#include <math.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/shapes.h"

typedef struct {
  const graph_quant *quant;
  const weft_tensor *scales, *zeros;  // NULL unless they are inputs
  int64_t axis, count;
} scaling;

static scaling scaling_of(const graph_node *node, const weft_tensor *x) {
  scaling s = {.scales = op_has_input(node, 1) ? &x[1] : NULL, .zeros = op_has_input(node, 2) ? &x[2] : NULL};
  s.quant = node->op == GRAPH_QUANTIZE ? &node->output_quant : &node->input_quant[0];
  s.axis = node->op == GRAPH_QUANTIZE ? node->quantize.axis : node->dequantize.axis;
  s.count = s.scales ? weft_type_elements(&s.scales->type) : s.quant->count;
  return s;
}

static weft_status check_scaling(scaling s, const weft_type *stored) {
  if (s.count > 1) WEFT_TRY(op_check_axis(s.axis, stored->rank));
  int64_t channels = s.count > 1 ? stored->shape[s.axis] : 1;
  OP_REQUIRE(s.scales ? !s.quant->count : !s.zeros,
             "the scales and zero points must be both inputs or both attributes");
  if (!s.scales) return op_check_quant(s.quant, stored->dtype, channels, "quantisation");
  WEFT_TRY(op_check_dtype(&s.scales->type, WEFT_FLOAT32, "scales"));
  OP_REQUIRE(s.count == channels && (!s.zeros || weft_type_elements(&s.zeros->type) == channels),
             "expected %lld scales and zero points", (long long)channels);
  return s.zeros ? op_check_dtype(&s.zeros->type, stored->dtype, "zero points") : WEFT_OK;
}

// Converts elements from `first` to `end`, which share a scale.
typedef void converter(const graph_node *node, const weft_tensor *x, const weft_tensor *y, int64_t first, int64_t end,
                       float scale, int32_t zero);

static weft_status convert_runs(converter *convert, const graph_node *node, const weft_tensor *x,
                                const weft_tensor *y) {
  scaling s = scaling_of(node, x);
  int64_t run = op_volume(&y->type, s.count > 1 ? (int)s.axis + 1 : 0, y->type.rank);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at += run) {
    int64_t c = s.count > 1 ? at / run % s.count : 0;
    convert(node, x, y, at, at + run, s.scales ? ((const float *)s.scales->data)[c] : graph_scale(s.quant, c),
            s.zeros ? (int32_t)array_load(s.zeros->type.dtype, s.zeros->data, c).whole : graph_zero(s.quant, c));
  }
  return WEFT_OK;
}

static weft_status infer_quantize(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_check_dtype(&x->type, WEFT_FLOAT32, "input"));
  OP_REQUIRE(op_is_8bit(y->dtype) || op_is_16bit(y->dtype), "cannot quantise to %s", weft_dtype_name(y->dtype));
  op_take_shape(y, &x->type);
  return check_scaling(scaling_of(node, x), y);
}

static void quantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y, int64_t first, int64_t end,
                     float scale, int32_t zero) {
  weft_dtype dtype = y->type.dtype;
  int32_t low = dtype == WEFT_INT16 ? INT16_MIN : op_lowest(dtype);
  int32_t high = low + (op_is_16bit(dtype) ? UINT16_MAX : UINT8_MAX);
  for (int64_t at = first; at < end; at++) {
    array_cell stored = {numerics_quantize(node->rule, ((const float *)x->data)[at], scale, zero, low, high)};
    array_store(dtype, y->data, at, stored);
  }
}

static weft_status run_quantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return convert_runs(quantize, node, x, y);
}

// inputs: x float32; in place of quant_out, float32 scales and optional zero points of the output's dtype. There is one
// scale, or one for each index of the axis. The output is 8- or 16-bit, saturated.
OPERATOR(quantize, OP_BY_ELEMENT(1, 3), infer_quantize, run_quantize, RULE, INT(axis), QUANT_OUT);

static weft_status infer_dequantize(const graph_node *node, const weft_tensor *x, weft_type *y) {
  weft_dtype dtype = x->type.dtype;
  OP_REQUIRE(op_is_8bit(dtype) || op_is_16bit(dtype) || dtype == WEFT_INT32, "cannot dequantise %s",
             weft_dtype_name(dtype));
  *y = x->type;
  y->dtype = WEFT_FLOAT32;
  return check_scaling(scaling_of(node, x), &x->type);
}

static void dequantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y, int64_t first, int64_t end,
                       float scale, int32_t zero) {
  (void)node;
  for (int64_t at = first; at < end; at++)
    ((float *)y->data)[at] = (float)(array_load(x->type.dtype, x->data, at).whole - zero) * scale;
}

static weft_status run_dequantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return convert_runs(dequantize, node, x, y);
}

// inputs: x 8-bit, 16-bit or int32; scales and zero points as for `quantize`, in place of quant_a. The output is
// float32.
OPERATOR(dequantize, OP_BY_ELEMENT(1, 3), infer_dequantize, run_dequantize, INT(axis), QUANT_A);

static weft_status infer_dynamic_quantize(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_check_dtype(&x->type, WEFT_FLOAT32, "input"));
  *y = node->dynamic_quantize.result == DYNAMIC_VALUES ? x->type : (weft_type){0};
  y->dtype = node->dynamic_quantize.result == DYNAMIC_SCALE ? WEFT_FLOAT32 : WEFT_UINT8;
  return WEFT_OK;
}

static weft_status run_dynamic_quantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const float *reals = x->data;
  int64_t count = weft_type_elements(&x->type);
  float least = 0, greatest = 0;
  for (int64_t at = 0; at < count; at++) least = fminf(least, reals[at]), greatest = fmaxf(greatest, reals[at]);
  float scale = greatest == least ? 1 : (greatest - least) / UINT8_MAX;
  int32_t zero = numerics_quantize(GRAPH_RULE_ONNX, -least, scale, 0, 0, UINT8_MAX);
  switch (node->dynamic_quantize.result) {
    case DYNAMIC_SCALE: *(float *)y->data = scale; break;
    case DYNAMIC_ZERO: *(uint8_t *)y->data = (uint8_t)zero; break;
    case DYNAMIC_VALUES: quantize(&(graph_node){.rule = GRAPH_RULE_ONNX}, x, y, 0, count, scale, zero);
  }
  return WEFT_OK;
}

// inputs: x float32. One result of ONNX's DynamicQuantizeLinear, which spreads uint8 over the range of x and 0.
OPERATOR(dynamic_quantize, OP_INPUTS(1, 1), infer_dynamic_quantize, run_dynamic_quantize,
         CHOICE(result, dynamic_result));
