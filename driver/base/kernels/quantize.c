// Conversion between real and quantised values.
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/recipe_math.h"
#include "driver/base/kernels/shapes.h"

// Steps that saturate any 16-bit type, whatever its zero point.
enum { FAR_OUTSIDE = 1 << 20 };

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
  OP_REQUIRE(y->dtype != WEFT_INT32 || node->low < node->high, "an int32 output needs a clamp");
  OP_REQUIRE(op_is_8bit(y->dtype) || op_is_16bit(y->dtype) || y->dtype == WEFT_INT32, "cannot quantise to %s",
             weft_dtype_name(y->dtype));
  op_take_shape(y, &x->type);
  return check_scaling(scaling_of(node, x), y);
}

static void stored_range(const graph_node *node, weft_dtype dtype, int32_t *low, int32_t *high) {
  *low = dtype == WEFT_INT32 ? node->low : op_lowest(dtype);
  *high = dtype == WEFT_INT32 ? node->high : op_highest(dtype);
}

// A recipe's scales lie along the last axis, if there are several.
static bool take_scaling(recipe *r, scaling s, const weft_tensor *x, int *scale, int *zero) {
  if (s.count > 1 &&
      (s.axis != x->type.rank - 1 || (s.scales && s.scales->type.rank != 1) || (s.zeros && s.zeros->type.rank != 1)))
    return false;
  if (s.scales && s.scales->type.rank > x->type.rank) return false;
  bool one_zero = true;
  for (int c = 1; c < s.quant->count; c++) one_zero &= s.quant->zeros[c] == s.quant->zeros[0];
  *scale = s.scales      ? recipe_input(r, x, 1)
           : s.count > 1 ? recipe_columns(r, s.quant->scales)
                         : recipe_float(r, graph_scale(s.quant, 0));
  *zero = s.zeros    ? recipe_input(r, x, 2)
          : one_zero ? recipe_int(r, graph_zero(s.quant, 0))
                     : recipe_columns(r, s.quant->zeros);
  return true;
}

static int write_quantize(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  int scale, zero;
  int32_t low, high;
  uint32_t known = 0;
  if (!take_scaling(r, scaling_of(node, x), x, &scale, &zero)) return RECIPE_NONE;
  stored_range(node, y->dtype, &low, &high);
  bool zero_is_known = recipe_is_constant(r, zero, &known);
  int64_t floor = (int64_t)low - (int32_t)known, ceiling = (int64_t)high - (int32_t)known;
  // No drain narrows an int32, so the limit that the quotient needs anyway serves as the upper bound.
  bool limit_clamps = zero_is_known && y->dtype == WEFT_INT32 && floor > -FAR_OUTSIDE && ceiling < FAR_OUTSIDE;
  int64_t limit = limit_clamps ? ceiling : zero_is_known ? INT64_C(1) << 32 : FAR_OUTSIDE;
  int steps = recipe_steps(r, recipe_input(r, x, 0), scale, limit);
  steps = node->rule != GRAPH_RULE_ONNX ? recipe_round_away(r, steps) : recipe_unary(r, WEFT_FUNCTION_TO_INT, steps);
  if (limit_clamps) steps = WITH_INT(INT_MAXIMUM, steps, (int32_t)floor);
  if (limit_clamps) return known ? OF(INT_ADD, steps, zero) : steps;
  if (zero_is_known) return recipe_narrow(r, steps, (int32_t)known, low, high);
  if (y->dtype == WEFT_INT32) return RECIPE_NONE;
  // Only a negative zero point could make the sum wrap.
  if (low < 0) steps = WITH_INT(INT_MAXIMUM, steps, -FAR_OUTSIDE);
  return recipe_narrow(r, OF(INT_ADD, steps, zero), 0, low, high);
}

static void quantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y, int64_t first, int64_t end,
                     float scale, int32_t zero) {
  weft_dtype dtype = y->type.dtype;
  int32_t low, high;
  stored_range(node, dtype, &low, &high);
  for (int64_t at = first; at < end; at++) {
    array_cell stored = {numerics_quantize(node->rule, ((const float *)x->data)[at], scale, zero, low, high)};
    array_store(dtype, y->data, at, stored);
  }
}

static weft_status run_quantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return convert_runs(quantize, node, x, y);
}

// inputs: x float32; in place of quant_out, float32 scales and optional zero points of the output's dtype. There is one
// scale, or one for each index of the axis. The output is 8- or 16-bit, saturated; or int32, within the clamp.
OPERATOR(quantize, OP_BY_ELEMENT(1, 3), infer_quantize, run_quantize, RULE, CLAMP, INT(axis), QUANT_OUT);
RECIPE(quantize, write_quantize);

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
  for (int64_t at = first; at < end; at++) {
    float real = (float)(int32_t)(uint32_t)(array_load(x->type.dtype, x->data, at).whole - zero) * scale;
    array_store(WEFT_FLOAT32, y->data, at, (array_cell){.real = real});
  }
}

static int write_dequantize(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  (void)y;
  int scale, zero, steps = recipe_input(r, x, 0);
  uint32_t known = 1;
  if (!take_scaling(r, scaling_of(node, x), x, &scale, &zero)) return RECIPE_NONE;
  bool centred = recipe_is_constant(r, zero, &known) && known == 0;

  return OF(MULTIPLY, recipe_unary(r, WEFT_FUNCTION_TO_FLOAT, centred ? steps : OF(INT_SUBTRACT, steps, zero)), scale);
}

static weft_status run_dequantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return convert_runs(dequantize, node, x, y);
}

// inputs: x 8-bit, 16-bit or int32; scales and zero points as for `quantize`, in place of quant_a. The output is
// float32. x less its zero point wraps at 32 bits.
OPERATOR(dequantize, OP_BY_ELEMENT(1, 3), infer_dequantize, run_dequantize, INT(axis), QUANT_A);
RECIPE(dequantize, write_dequantize);

static weft_status infer_dynamic_quantize(const graph_node *node, const weft_tensor *x, weft_type *y) {
  for (int i = 0; i < 2; i++) WEFT_TRY(op_check_dtype(&x[i].type, WEFT_FLOAT32, "input"));
  *y = (weft_type){.dtype = node->dynamic_quantize.result == DYNAMIC_SCALE ? WEFT_FLOAT32 : WEFT_UINT8};
  WEFT_TRY(op_broadcast(y, &x[0].type, y));
  return op_broadcast(y, &x[1].type, y);
}

static int write_dynamic_quantize(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  (void)y;
  int least = WITH_FLOAT(MINIMUM, recipe_input(r, x, 0), 0);
  int range = recipe_subtract(r, WITH_FLOAT(MAXIMUM, recipe_input(r, x, 1), 0), least);
  int scale = recipe_select(r, WITH_FLOAT(EQUAL, range, 0), recipe_float(r, 1),
                            recipe_divide(r, range, recipe_float(r, UINT8_MAX)));
  if (node->dynamic_quantize.result == DYNAMIC_SCALE) return scale;
  int steps = recipe_steps(r, recipe_abs(r, least), scale, FAR_OUTSIDE);
  return recipe_narrow(r, recipe_unary(r, WEFT_FUNCTION_TO_INT, steps), 0, 0, UINT8_MAX);
}

static weft_status run_dynamic_quantize(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return recipe_run(write_dynamic_quantize, node, x, y);
}

// inputs: the least and the greatest of some float32 values. The scale or the zero point by which ONNX's
// DynamicQuantizeLinear spreads uint8 over them and 0.
OPERATOR(dynamic_quantize, OP_BY_ELEMENT(2, 2), infer_dynamic_quantize, run_dynamic_quantize,
         CHOICE(result, dynamic_result));
RECIPE(dynamic_quantize, write_dynamic_quantize);
