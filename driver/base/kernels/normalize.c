// Operators that bring rows to a standard size.
#include <math.h>

#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "driver/base/kernels/shapes.h"

enum { UNIT = 128, MAX_LENGTH = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

static weft_status infer_l2_normalize(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_check_quantized_input(node, x, 0));
  *y = x->type;
  OP_REQUIRE(y->rank > 0 && y->shape[y->rank - 1] <= MAX_LENGTH, "expected rows of at most %d elements", MAX_LENGTH);
  return WEFT_OK;
}

static weft_status run_l2_normalize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_dtype dtype = x->type.dtype;
  int64_t length = x->type.shape[x->type.rank - 1], elements = weft_type_elements(&x->type);
  int32_t zero = graph_zero(&node->input_quant[0], 0), low = op_lowest(dtype), high = op_highest(dtype);
  for (int64_t row = 0; row < elements; row += length) {
    int32_t squares = 0;
    for (int64_t at = row; at < row + length; at++) {
      int32_t steps = op_load8(dtype, x->data, at) - zero;
      squares += steps * steps;
    }
    numerics_scale scale = numerics_reciprocal_root(squares);
    // The int8 kernel has the unit in its shift, which spares it a rounding.
    int32_t unit = dtype == WEFT_INT8 ? 1 : UNIT;
    scale.shift += __builtin_ctz(UNIT / unit);
    for (int64_t at = row; at < row + length; at++) {
      int32_t steps = op_load8(dtype, x->data, at) - zero;
      ((uint8_t *)y->data)[at] = (uint8_t)numerics_requantize(steps * unit, scale, low + UNIT, low, high);
    }
  }
  return WEFT_OK;
}

// inputs: x 8-bit. Each row of the last axis over its length, in steps of 1/128 from the middle of the type's range, in
// the fixed point of TFLite's L2_NORMALIZATION.
OPERATOR(l2_normalize, OP_INPUTS(1, 1), infer_l2_normalize, run_l2_normalize, QUANT_A);

static weft_status infer_norm(const graph_node *node, const weft_tensor *x, weft_type *y) {
  *y = x->type;
  OP_REQUIRE(y->dtype == WEFT_FLOAT32 && y->rank > 0, "the input is not float32 of rank 1 or more");
  OP_SUPPORTS(node->op == GRAPH_LAYER_NORM || node->rms_norm.form != NORM_ONNX, "that form is only for layer_norm");
  weft_type row = {WEFT_FLOAT32, 1, {y->shape[y->rank - 1]}};
  for (int i = 1; op_has_input(node, i); i++)
    OP_REQUIRE(weft_type_equal(&x[i].type, &row), "input %d is not float32 of a row's length", i);
  return WEFT_OK;
}

static float normalized(norm_form form, float x, float mean, float deviation, float gain, float offset) {
  if (form == NORM_FOLDED) return x * (1 / deviation * gain) + (offset - mean * (1 / deviation * gain));
  return (form == NORM_MULTIPLIED ? (x - mean) * (1 / deviation) : (x - mean) / deviation) * gain + offset;
}

static void normalize_row(const graph_node *node, const float *x, int64_t length, const float *gain,
                          const float *offset, float *y) {
  bool centres = node->op == GRAPH_LAYER_NORM;
  norm_form form = centres ? node->layer_norm.form : node->rms_norm.form;
  float epsilon = (float)(centres ? node->layer_norm.epsilon : node->rms_norm.epsilon), sum = 0, squares = 0;
  if (form == NORM_ONNX) {
    onnx_layer_norm(x, length, gain, offset, epsilon, y);
    return;
  }
  for (int64_t i = 0; i < length && centres; i++) sum += x[i];
  float mean = sum / (float)length;
  for (int64_t i = 0; i < length; i++) squares += (x[i] - mean) * (x[i] - mean);
  float deviation = sqrtf(squares / (float)length + epsilon);
  // Adding -0 changes nothing, not even the sign of a zero.
  for (int64_t i = 0; i < length; i++)
    y[i] = normalized(form, x[i], mean, deviation, gain[i], offset ? offset[i] : -0.0F);
}

static weft_status run_norm(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const float *offset = op_has_input(node, 2) ? x[2].data : NULL;
  int64_t length = y->type.shape[y->type.rank - 1];
  for (int64_t row = 0, end = weft_type_elements(&y->type); row < end; row += length)
    normalize_row(node, (const float *)x->data + row, length, x[1].data, offset, (float *)y->data + row);
  return WEFT_OK;
}

// inputs: x float32 [..., length]; gain [length]; optional offset [length]. Along the last axis.
OPERATOR(layer_norm, OP_INPUTS(2, 3), infer_norm, run_norm, REAL(epsilon, 0), CHOICE(form, norm_form));
// As layer_norm, with the mean taken as 0.
OPERATOR(rms_norm, OP_INPUTS(2, 3), infer_norm, run_norm, REAL(epsilon, 0), CHOICE(form, norm_form));
