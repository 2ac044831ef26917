// Operators that bring rows to a standard size.

#include "driver/base/kernels/numerics.h"

#include "driver/base/kernels/recipe_math.h"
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

  weft_type row = {WEFT_FLOAT32, 1, {y->shape[y->rank - 1]}};
  for (int i = 1; op_has_input(node, i); i++)
    OP_REQUIRE(weft_type_equal(&x[i].type, &row), "input %d is not float32 of a row's length", i);
  return WEFT_OK;
}

// What the mean lost to rounding is the mean of the centred values, which is taken off too.
static int write_norm(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  bool centres = node->op == GRAPH_LAYER_NORM;
  int share = recipe_float(r, 1 / (float)y->shape[y->rank - 1]), v = recipe_input(r, x, 0), rest = RECIPE_NONE;
  if (centres) {
    v = recipe_subtract(r, v, OF(MULTIPLY, recipe_reduce(r, WEFT_FUNCTION_ADD, v), share));
    rest = OF(MULTIPLY, recipe_reduce(r, WEFT_FUNCTION_ADD, v), share);
  }
  int variance = OF(MULTIPLY, recipe_reduce(r, WEFT_FUNCTION_ADD, OF(MULTIPLY, v, v)), share);
  if (centres) variance = WITH_FLOAT(MAXIMUM, recipe_fma(r, rest, rest, variance, RECIPE_NEGATE_PRODUCT), 0);
  float epsilon = (float)(centres ? node->layer_norm.epsilon : node->rms_norm.epsilon);
  int factor = recipe_reciprocal_root(r, WITH_FLOAT(ADD, variance, epsilon));
  int unit =
      centres ? recipe_fma(r, v, factor, OF(MULTIPLY, rest, factor), RECIPE_NEGATE_ADDEND) : OF(MULTIPLY, v, factor);
  int gain = recipe_input(r, x, 1);
  return op_has_input(node, 2) ? recipe_fma(r, unit, gain, recipe_input(r, x, 2), 0) : OF(MULTIPLY, unit, gain);
}

static weft_status run_norm(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return recipe_run(write_norm, node, x, y);
}

// inputs: x float32 [..., length]; gain [length]; optional offset [length]. Along the last axis.
OPERATOR(layer_norm, OP_INPUTS(2, 3), infer_norm, run_norm, REAL(epsilon, 0));
// As layer_norm, with the mean taken as 0.
OPERATOR(rms_norm, OP_INPUTS(2, 3), infer_norm, run_norm, REAL(epsilon, 0));
RECIPE(layer_norm, write_norm);
RECIPE(rms_norm, write_norm);
