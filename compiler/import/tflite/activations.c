// Activations and changes of quantisation. On 8-bit tensors each becomes a table of what TFLite's kernel gives.
#include <math.h>

#include "compiler/import/tflite/integers.h"

enum { L2_FUSED = 0 };

float tflite_gelu(const tflite_op *op, float x) {
  if (!tflite_byte_option(op, GELU_APPROXIMATE)) return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
  return 0.5F * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x)));
}

static float real_function(const tflite_op *op, float x) {
  switch (op->code) {
    case TFLITE_LOGISTIC: return 1 / (1 + expf(-x));
    case TFLITE_TANH: return tanhf(x);
    case TFLITE_ELU: return x < 0 ? expm1f(x) : x;
    case TFLITE_EXP: return expf(x);
    case TFLITE_LOG: return x > 0 ? logf(x) : -INFINITY;
    default: return tflite_gelu(op, x);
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

// Each of these gives the output for an input `steps` above its zero point, as steps above the output's.
typedef int32_t step_function(const tflite_op *op, int32_t steps, float from, float to);

static int32_t times_ratio(int32_t steps, double ratio) {
  // The kernel's shift is undefined past this.
  if (fabs(ratio) >= 1 << NUMERICS_MAX_SHIFT) ratio = copysign(UINT8_MAX, ratio);
  return numerics_rescale(steps, numerics_fixed_scale(ratio));
}

static int32_t rescaled(const tflite_op *op, int32_t steps, float from, float to) {
  return times_ratio(steps, op->code == TFLITE_QUANTIZE ? (double)from / to : tflite_ratio(op, from, 1, to));
}

static int32_t activated(const tflite_op *op, int32_t steps, float from, float to) {
  switch (op->code) {
    case TFLITE_HARD_SWISH: return hard_swish(steps, from, to);
    case TFLITE_RSQRT: return rsqrt(steps, from, to);
    case TFLITE_LEAKY_RELU:
      return times_ratio(steps, tflite_ratio(op, from, steps < 0 ? flat_float(op->options, LEAKY_ALPHA) : 1, to));
    case TFLITE_ABS: return rescaled(op, steps < 0 ? -steps : steps, from, to);
    default:
      return numerics_quantize(GRAPH_RULE_TFLITE, real_function(op, from * (float)steps) * (1 / to), 1, 0, INT16_MIN,
                               INT16_MAX);
  }
}

// Looks x up, which has the first input's scale.
static weft_status look_up(const tflite_op *op, int x, step_function *function, tflite_fused clamp) {
  const tflite_value *from = &op->inputs[0], *to = op->declared;
  WEFT_TRY(op->b->status);
  WEFT_TRY(tflite_need_quantized(op, from));
  WEFT_TRY(tflite_need_quantized(op, to));
  int32_t least = tflite_stored_bound(op, tflite_ranges[clamp].low);
  int32_t greatest = tflite_stored_bound(op, tflite_ranges[clamp].high);
  uint8_t table[256];
  for (int32_t stored = op_lowest(from->type.dtype); stored <= op_highest(from->type.dtype); stored++) {
    int64_t steps = function(op, stored - from->quant.zeros[0], from->quant.scales[0], to->quant.scales[0]);
    table[(uint8_t)stored] = (uint8_t)numerics_clamp(steps + to->quant.zeros[0], least, greatest);
  }
  return tflite_result(op, builder_table(op->b, x, to->type.dtype, table));
}

weft_status tflite_activation(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0], *y = op->declared;
  if (x->type.dtype == WEFT_FLOAT32) return tflite_float_activation(op);
  if (!op_is_8bit(x->type.dtype) && op->code == TFLITE_ABS) return tflite_unary(op);
  int32_t zero = graph_zero(&x->quant, 0);
  if (op->code == TFLITE_LOGISTIC) WEFT_TRY(tflite_need_output_quant(op, 1.0F / 256, 0, graph_zero(&y->quant, 0)));
  OP_REQUIRE(op->code != TFLITE_HARD_SWISH || graph_scale(&x->quant, 0) / 128 / graph_scale(&y->quant, 0) < 1,
             "the output's scale is too small");
  bool may_fail = op->code == TFLITE_RSQRT && zero > op_lowest(x->type.dtype);
  return look_up(op, may_fail ? tflite_guard(op->b, ARRAY_RADICAND, x->index, zero) : x->index, activated, FUSED_NONE);
}

// Only LiteRT has the quantised kernel, which rounds towards zero.
weft_status tflite_square_root(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs, *y = op->declared;
  if (!op->is_int16 && !op_is_8bit(x->type.dtype)) return tflite_unary(op);
  static const float whole_step = 1;
  WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &(graph_node){0}));
  int32_t zero = x->quant.zeros[0];
  lazy stored =
      lazy_of(b, zero > op_lowest(x->type.dtype) ? tflite_guard(b, ARRAY_RADICAND, x->index, zero) : x->index);
  lazy real = lazy_dequantize(b, stored, (lazy_quant){x->quant, x->type.dtype, 0});
  lazy root = lazy_unary(b, ARRAY_SQRT, lazy_binary_with(b, ARRAY_MAXIMUM, real, 0));
  lazy steps = lazy_unary(b, ARRAY_FLOOR, lazy_binary_with(b, ARRAY_DIVIDE, root, y->quant.scales[0]));
  lazy_quant whole = {{1, &whole_step, y->quant.zeros}, y->type.dtype, 0};
  return tflite_result(op, lazy_dense(b, lazy_quantize(b, steps, whole)));
}

weft_status tflite_relu(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  if (op_is_8bit(x->type.dtype)) return look_up(op, x->index, rescaled, op->function);
  return tflite_result(op, tflite_clamp_to_range(op->b, x->index, tflite_ranges[op->function]));
}

// TensorFlow has no such kernel, and the others work the two scales out in float64.
static weft_status int16_prelu(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *slope = &op->inputs[1];
  double from = op->inputs->quant.scales[0], to = op->declared->quant.scales[0];
  int x = tflite_steps(b, op->inputs), rising = tflite_rescale(b, x, from / to, tflite_to_16_bits);
  int falling = tflite_rescale(b, tflite_times(b, x, tflite_steps(b, slope)), from * slope->quant.scales[0] / to,
                               tflite_to_16_bits);
  int y = builder_select(b, builder_compare(b, ARRAY_LESS, x, builder_scalar(b, WEFT_INT32, 0)), falling, rising);
  return tflite_result(op, tflite_store_int16(b, y, INT16_MIN, INT16_MAX));
}

// The slope may differ by channel, so this picks between a table and a product.
weft_status tflite_prelu(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = &op->inputs[0], *slope = &op->inputs[1];
  graph_node product = {.op = GRAPH_MULTIPLY, .input_quant[1] = slope->quant};
  weft_type type;
  WEFT_TRY(op_broadcast(&x->type, &slope->type, &type));
  OP_REQUIRE(weft_type_equal(&type, &x->type), "the slope changes the input's shape");
  if (type.dtype == WEFT_FLOAT32) return tflite_float_activation(op);
  WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &product));
  WEFT_TRY(tflite_need_quantized(op, slope));
  if (op->is_int16) return int16_prelu(op);
  WEFT_TRY(look_up(op, x->index, rescaled, FUSED_NONE));
  lazy falling = tflite_map(op, product);
  lazy negative = lazy_compare(b, ARRAY_LESS, lazy_of(b, x->index), lazy_scalar(b, type.dtype, x->quant.zeros[0]));
  return tflite_result(op, lazy_dense(b, lazy_select(b, negative, falling, lazy_of(b, op->outputs[0]))));
}

static bool is_stored(weft_dtype dtype) { return op_is_8bit(dtype) || dtype == WEFT_INT16 || dtype == WEFT_INT32; }

// int16 may have a zero point here, unless both sides are that.
static weft_status requantize_wide(const tflite_op *op) {
  const tflite_value *x = op->inputs, *y = op->declared;
  float from = graph_scale(&x->quant, 0), to = graph_scale(&y->quant, 0);
  OP_REQUIRE(x->quant.count == 1 && y->quant.count == 1 && from > 0 && to > 0, "needs one scale each side");
  OP_SUPPORTS(is_stored(x->type.dtype) && is_stored(y->type.dtype), "TFLite has no kernel for these types");
  if (x->type.dtype == y->type.dtype) WEFT_TRY(tflite_output_target(op, GRAPH_NONE, &(tflite_target){0}));
  tflite_target target = {y->type.dtype, y->quant.zeros[0], op_lowest(y->type.dtype), op_highest(y->type.dtype)};
  return tflite_result(op, tflite_rescale(op->b, tflite_steps(op->b, x), (double)from / to, target));
}

weft_status tflite_quantize(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0], *y = op->declared;
  if (op_is_8bit(x->type.dtype) && op_is_8bit(y->type.dtype)) return look_up(op, x->index, rescaled, FUSED_NONE);
  if (x->type.dtype != WEFT_FLOAT32) return requantize_wide(op);
  OP_REQUIRE(y->quant.count > 0, "'%s' has no scale", y->name);
  graph_node node = {.op = GRAPH_QUANTIZE, GRAPH_INPUTS(x->index), .output_quant = y->quant};
  if (y->quant.count > 1) node.quantize.axis = y->quant_axis;
  return tflite_result(op, builder_infer(op->b, node, y->type.dtype));
}

weft_status tflite_dequantize(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  if (x->type.dtype == WEFT_FLOAT32 && x->data) return tflite_result(op, x->index);  // it was float16
  OP_SUPPORTS(op_is_8bit(x->type.dtype) || x->type.dtype == WEFT_INT16, "TFLite has no kernel for %s",
              weft_dtype_name(x->type.dtype));
  OP_REQUIRE(x->quant.count > 0, "'%s' has no scale", x->name);
  WEFT_TRY(tflite_need_same_quant(x, x));
  WEFT_TRY(tflite_spend(op->session, x->quant.count * INT64_C(8)));
  graph_node node = {.op = GRAPH_DEQUANTIZE, GRAPH_INPUTS(x->index), .input_quant = {x->quant}};
  if (x->quant.count > 1) node.dequantize.axis = x->quant_axis;
  return tflite_result(op, builder_infer(op->b, node, WEFT_FLOAT32));
}

weft_status tflite_softmax(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  graph_node node = {.op = GRAPH_SOFTMAX, GRAPH_INPUTS(x->index), .softmax = {flat_float(op->options, SOFTMAX_BETA)}};
  if (x->type.dtype != WEFT_FLOAT32) {
    WEFT_TRY(tflite_need_quantized(op, x));
    if (!op->is_int16) WEFT_TRY(tflite_need_quantized(op, op->declared));
    if (op->declared->type.dtype == WEFT_INT8) WEFT_TRY(tflite_need_output_quant(op, 1.0F / 256, 0.001F, INT8_MIN));
    OP_REQUIRE(node.softmax.beta * x->quant.scales[0] > 0x1p-26, "beta times the input's scale must be over 2^-26");
    node.input_quant[0] = x->quant;
  }
  return tflite_result(op, builder_infer(op->b, node, op->declared->type.dtype));
}

weft_status tflite_log_softmax(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  graph_node node = {.op = GRAPH_LOG_SOFTMAX, GRAPH_INPUTS(x->index)};
  if (x->type.dtype != WEFT_FLOAT32) {
    WEFT_TRY(tflite_need_quantized(op, x));
    WEFT_TRY(tflite_need_output_quant(op, 1.0F / 16, 0, op_highest(x->type.dtype)));
    OP_REQUIRE(x->quant.scales[0] > 0x1p-26, "the input's scale must be over 2^-26");
    node.input_quant[0] = x->quant;
  }
  return tflite_result(op, builder_infer(op->b, node, x->type.dtype));
}

weft_status tflite_l2_normalization(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  OP_REQUIRE(!tflite_byte_option(op, L2_FUSED), "has a fused activation");
  if (x->type.dtype == WEFT_FLOAT32) return tflite_float_activation(op);
  WEFT_TRY(tflite_need_quantized(op, x));
  WEFT_TRY(tflite_need_output_quant(op, 1.0F / 128, 0, op_lowest(x->type.dtype) + 128));
  graph_node node = {.op = GRAPH_L2_NORMALIZE, GRAPH_INPUTS(x->index), .input_quant = {x->quant}};
  return tflite_result(op, builder_infer(op->b, node, x->type.dtype));
}
