// Activations and changes of quantisation. On 8-bit tensors each becomes a table of what TFLite's kernel gives.
#include <math.h>

#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/numerics.h"

enum { LEAKY_ALPHA = 0, GELU_APPROXIMATE = 0, SOFTMAX_BETA = 0, L2_FUSED = 0 };

static void relu_range(tflite_code code, float *low, float *high) {
  *low = code == TFLITE_RELU_N1_TO_1 ? -1 : 0;
  *high = code == TFLITE_RELU ? INFINITY : code == TFLITE_RELU6 ? 6 : 1;
}

static bool is_relu(tflite_code code) {
  return code == TFLITE_RELU || code == TFLITE_RELU6 || code == TFLITE_RELU_N1_TO_1 || code == TFLITE_RELU_0_TO_1;
}

static float gelu(const tflite_op *op, float x) {
  if (!tflite_byte_option(op, GELU_APPROXIMATE)) return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
  return 0.5F * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x)));
}

static float real_function(const tflite_op *op, float x) {
  switch (op->code) {
    case TFLITE_LOGISTIC: return 1 / (1 + expf(-x));
    case TFLITE_TANH: return tanhf(x);
    case TFLITE_ELU: return x < 0 ? expm1f(x) : x;
    case TFLITE_EXP: return expf(x);
    default: return gelu(op, x);
  }
}

static int32_t saturate16(int64_t value) { return numerics_clamp(value, INT16_MIN, INT16_MAX); }

// The product of a 16-bit value and a scale's multiplier, which is first rounded to 16 bits.
static int32_t multiply16(int32_t value, numerics_scale scale) {
  return saturate16((value * saturate16(((int64_t)scale.multiplier + (1 << 15)) >> 16) + (1 << 14)) >> 15);
}

// x times a gate that rises from 0 to 1 as x goes from -3 to 3, all in 16-bit fixed point.
static int32_t hard_swish(int32_t steps, float input_scale, float output_scale) {
  int32_t fine = steps * 128;
  float fine_scale = input_scale / 128;
  numerics_scale to_output = numerics_fixed_scale(fine_scale / output_scale);
  numerics_scale to_gate = numerics_fixed_scale(fine_scale / (3.0F / 32768));
  int32_t gate;
  if (to_gate.shift > 0) {
    gate = saturate16(fine * (INT64_C(1) << numerics_clamp(to_gate.shift - 1, 0, 16)));
    gate = saturate16(multiply16(gate, to_gate) * INT64_C(2));
  } else {
    gate = numerics_shift_right(multiply16(fine, to_gate), -to_gate.shift);
  }
  int32_t product = ((gate + (1 << 15)) >> 1) * multiply16(fine, to_output) / (1 << 15);
  return numerics_shift_right(product, -to_output.shift);
}

// The kernel takes 0 to the greatest output.
static int32_t rsqrt(int32_t steps, float input_scale, float output_scale) {
  if (steps <= 0) return UINT8_MAX;
  numerics_scale root = numerics_reciprocal_root(steps);
  root.shift += 20;
  return numerics_rescale(numerics_rescale(1, root),
                          numerics_fixed_scale(0x1p-20 / (sqrtf(input_scale) * output_scale)));
}

// The output for an input `steps` above its zero point, as steps above the output's.
static int32_t output_steps(const tflite_op *op, int32_t steps) {
  float from = op->inputs[0].quant.scales[0], to = op->declared->quant.scales[0];
  switch (op->code) {
    case TFLITE_QUANTIZE: return numerics_rescale(steps, numerics_fixed_scale((double)from / to));
    case TFLITE_HARD_SWISH: return hard_swish(steps, from, to);
    case TFLITE_RSQRT: return rsqrt(steps, from, to);
    case TFLITE_LEAKY_RELU:
      if (steps < 0) from *= flat_float(op->options, LEAKY_ALPHA);
      break;
    case TFLITE_ABS: steps = steps < 0 ? -steps : steps; break;
    case TFLITE_PRELU: break;
    default:
      if (is_relu(op->code)) break;
      return numerics_quantize(GRAPH_RULE_TFLITE, real_function(op, from * (float)steps) * (1 / to), 1, 0, INT16_MIN,
                               INT16_MAX);
  }
  return numerics_rescale(steps, numerics_fixed_scale(from / to));
}

static weft_status tabulate(const tflite_op *op, tflite_value *result) {
  const tflite_value *x = &op->inputs[0], *y = op->declared;
  WEFT_TRY(tflite_need_quantized(op, x));
  WEFT_TRY(tflite_need_quantized(op, y));
  OP_REQUIRE(op->code != TFLITE_HARD_SWISH || x->quant.scales[0] / 128 / y->quant.scales[0] < 1,
             "the output's scale is too small");
  if (op->code == TFLITE_LOGISTIC) WEFT_TRY(tflite_need_output_quant(op, 1.0F / 256, 0, y->quant.zeros[0]));
  float low = -INFINITY, high = INFINITY;
  if (is_relu(op->code)) relu_range(op->code, &low, &high);
  int32_t least = tflite_stored_bound(op, low), greatest = tflite_stored_bound(op, high);
  uint8_t table[256];
  for (int32_t stored = op_lowest(x->type.dtype); stored <= op_highest(x->type.dtype); stored++) {
    int64_t steps = output_steps(op, stored - x->quant.zeros[0]);
    table[(uint8_t)stored] = (uint8_t)numerics_clamp(steps + y->quant.zeros[0], least, greatest);
  }
  *result = *x;
  if (op->code == TFLITE_RSQRT && x->quant.zeros[0] > op_lowest(x->type.dtype))
    WEFT_TRY(tflite_guard(op, ARRAY_RADICAND, result));
  return tflite_look_up(op, result, table);
}

weft_status tflite_activation(const tflite_op *op) {
  tflite_value x = op->inputs[0];
  if (op_is_8bit(x.type.dtype)) return tabulate(op, op->outputs);
  if (!is_relu(op->code)) return tflite_unary(op);
  float low, high;
  relu_range(op->code, &low, &high);
  WEFT_TRY(tflite_clamp_float(op, &x, low, high));
  return tflite_finish(op, x, x.type);
}

// The slope may differ by channel, so this picks between a table and a product.
static weft_status convert_prelu(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0], *slope = &op->inputs[1];
  graph_node product = {.op = GRAPH_MULTIPLY, GRAPH_INPUTS(x->index, slope->index), .input_quant[1] = slope->quant};
  WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &product));
  WEFT_TRY(tflite_need_quantized(op, slope));
  weft_type type, mask = x->type;
  mask.dtype = WEFT_BOOL;
  WEFT_TRY(op_broadcast(&x->type, &slope->type, &type));
  tflite_value rising, falling, zero, negative;
  WEFT_TRY(tabulate(op, &rising));
  WEFT_TRY(tflite_emit(op, product, type, &falling));
  WEFT_TRY(tflite_constant(op, (weft_type){.dtype = type.dtype}, &(uint8_t){(uint8_t)x->quant.zeros[0]}, &zero));
  graph_node compare = {.op = GRAPH_COMPARE, GRAPH_INPUTS(x->index, zero.index), .compare = {ARRAY_LESS}};
  WEFT_TRY(tflite_emit(op, compare, mask, &negative));
  graph_node select = {.op = GRAPH_SELECT, GRAPH_INPUTS(negative.index, falling.index, rising.index)};
  return tflite_emit(op, select, type, op->outputs);
}

weft_status tflite_prelu(const tflite_op *op) {
  WEFT_TRY(tflite_prefer_table(op, convert_prelu));
  OP_REQUIRE(weft_type_equal(&op->outputs->type, &op->inputs[0].type), "the slope changes the input's shape or type");
  return WEFT_OK;
}

static weft_status convert_real(const tflite_op *op, graph_op direction, const tflite_value *stored) {
  OP_REQUIRE(stored->quant.count > 0, "'%s' has no scale", stored->name);
  int64_t axis = stored->quant_axis;
  graph_node node = {
      .op = direction,
      GRAPH_INPUTS(op->inputs[0].index),
  };
  *(direction == GRAPH_QUANTIZE ? &node.quantize.axis : &node.dequantize.axis) = stored->quant.count > 1 ? axis : 0;
  *(direction == GRAPH_QUANTIZE ? &node.output_quant : &node.input_quant[0]) = stored->quant;
  weft_type type = op->inputs[0].type;
  type.dtype = op->declared->type.dtype;
  return tflite_emit(op, node, type, op->outputs);
}

weft_status tflite_quantize(const tflite_op *op) {
  if (op->inputs[0].type.dtype != WEFT_FLOAT32) return tabulate(op, op->outputs);
  return convert_real(op, GRAPH_QUANTIZE, op->declared);
}

weft_status tflite_dequantize(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  OP_SUPPORTS(op_is_8bit(x->type.dtype) || x->type.dtype == WEFT_INT16, "TFLite has no kernel for %s",
              weft_dtype_name(x->type.dtype));
  WEFT_TRY(tflite_need_same_quant(x, x));
  return convert_real(op, GRAPH_DEQUANTIZE, x);
}

weft_status tflite_softmax(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  double beta = flat_float(op->options, SOFTMAX_BETA);
  graph_node node = {.op = GRAPH_SOFTMAX, GRAPH_INPUTS(x->index), .softmax = {beta}};
  weft_type type = x->type;
  if (type.dtype != WEFT_FLOAT32) {
    WEFT_TRY(tflite_need_quantized(op, x));
    WEFT_TRY(tflite_need_quantized(op, op->declared));
    if (op->declared->type.dtype == WEFT_INT8) WEFT_TRY(tflite_need_output_quant(op, 1.0F / 256, 0.001F, INT8_MIN));
    OP_REQUIRE(beta * x->quant.scales[0] > 0x1p-26, "beta times the input's scale must be over 2^-26");
    node.input_quant[0] = x->quant;
    type.dtype = op->declared->type.dtype;
  }
  return tflite_emit(op, node, type, op->outputs);
}

weft_status tflite_l2_normalization(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  WEFT_TRY(tflite_need_quantized(op, x));
  WEFT_TRY(tflite_need_output_quant(op, 1.0F / 128, 0, op_lowest(x->type.dtype) + 128));
  OP_REQUIRE(!tflite_byte_option(op, L2_FUSED), "has a fused activation");
  graph_node node = {.op = GRAPH_L2_NORMALIZE, GRAPH_INPUTS(x->index), .input_quant = {x->quant}};
  return tflite_emit(op, node, x->type, op->outputs);
}
