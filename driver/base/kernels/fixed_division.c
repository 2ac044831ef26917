// The steps of TFLite's fixed-point operators that divide by a value which the model computes.
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/shapes.h"

static int32_t load_half(const weft_tensor *x, int64_t at) {
  return numerics_clamp(((const int32_t *)x->data)[at], INT16_MIN, INT16_MAX);
}

static weft_status infer_quotient(const graph_node *node, const weft_tensor *x, weft_type *y) {
  for (int i = 0; i < 2; i++) WEFT_TRY(op_check_dtype(&x[i].type, WEFT_INT32, "input"));
  OP_REQUIRE(node->quotient.scale >= 0, "the scale is negative");
  *y = x->type;
  return op_broadcast(y, &x[1].type, y);
}

// Both operands are first shifted up as far as they go.
static int32_t divide(int32_t dividend, int32_t divisor, numerics_scale scale) {
  if (divisor < 0) dividend = -dividend, divisor = -divisor;
  int spare = __builtin_clz(divisor), headroom = __builtin_clrsb(dividend);
  int32_t reciprocal = numerics_reciprocal_of_one_plus((int32_t)((uint32_t)divisor << spare & INT32_MAX));
  int32_t ratio = numerics_fixed_product(numerics_shift_left(dividend, headroom), reciprocal);
  int shift = numerics_clamp(scale.shift - (31 - spare) - headroom, -62, 31);
  int32_t product = numerics_fixed_product(ratio, scale.multiplier);
  return shift > 0 ? numerics_shift_left(product, shift) : numerics_shift_right(product, -shift);
}

static weft_status run_quotient(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  numerics_scale scale = numerics_fixed_scale(node->quotient.scale);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++) {
    int32_t divisor = load_half(&x[1], op_broadcast_index(&x[1].type, &y->type, at));
    OP_REQUIRE(divisor != 0, "division by zero");
    ((int32_t *)y->data)[at] = divide(load_half(x, op_broadcast_index(&x->type, &y->type, at)), divisor, scale);
  }
  return WEFT_OK;
}

// inputs: two int32 tensors, which broadcast and are saturated to 16 bits. Their quotient times the scale, as TFLite's
// quantised DIV rounds it. A divisor of 0 stops the run.
OPERATOR(quotient, OP_BY_ELEMENT(2, 2), infer_quotient, run_quotient, REAL(scale, 1));

enum { FRACTION = 1 << 10, SQUARED_FRACTION = 1 << 20 };

static weft_status infer_gate_norm(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(x->type.rank > 0 && x->type.shape[x->type.rank - 1] <= SQUARED_FRACTION, "expected rows of at most 2^20");
  OP_REQUIRE(node->gate_norm.least_variance > 0 && node->gate_norm.least_variance <= INT32_MAX,
             "the least variance must be a positive int32");
  weft_type row = {WEFT_INT32, 1, {x->type.shape[x->type.rank - 1]}};
  OP_REQUIRE(weft_type_equal(&x[1].type, &row) && weft_type_equal(&x[2].type, &row),
             "expected an int32 gain and offset for each index of the last axis");
  *y = x->type;
  return op_check_dtype(&x->type, WEFT_INT32, "input");
}

static void normalize_row(const graph_node *node, const weft_tensor *x, int64_t first, int64_t length, int32_t *y) {
  int64_t sum = 0, squares = 0;
  for (int64_t at = first; at < first + length; at++)
    sum += load_half(x, at), squares += (int64_t)load_half(x, at) * load_half(x, at);
  int64_t mean = sum * FRACTION / length;
  int32_t variance = (int32_t)((squares * (SQUARED_FRACTION / length) - mean * mean) / SQUARED_FRACTION);
  numerics_scale root = numerics_reciprocal_root(variance < 1 ? (int32_t)node->gate_norm.least_variance : variance);
  for (int64_t i = 0; i < length; i++) {
    int64_t deviations = numerics_rescale_fixed((int32_t)((int64_t)load_half(x, first + i) * FRACTION - mean), root);
    int64_t fine = deviations * load_half(&x[1], i) + ((const int32_t *)x[2].data)[i];
    y[first + i] = (int32_t)((fine > 0 ? fine + FRACTION / 2 : fine - FRACTION / 2) / FRACTION);
  }
}

static weft_status run_gate_norm(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  int64_t length = x[1].type.shape[0];
  for (int64_t first = 0, end = weft_type_elements(&y->type); first < end; first += length)
    normalize_row(node, x, first, length, y->data);
  return WEFT_OK;
}

// inputs: x int32 [..., length] and gain int32 [length], both saturated to 16 bits; offset int32 [length], in 1,024ths.
// The layer normalisation of TFLite's integer LSTM. `least_variance` stands in for a variance under 1.
OPERATOR(gate_norm, OP_INPUTS(3, 3), infer_gate_norm, run_gate_norm, INT(least_variance));
