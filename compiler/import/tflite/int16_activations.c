// Activations of int16. Curves are tables that the kernels interpolate.
#include <math.h>

#include "compiler/import/tflite/integers.h"

static float scale_of(const tflite_value *x) { return x->quant.scales[0]; }

static weft_status start(const tflite_op *op, tflite_target *target) {
  WEFT_TRY(op_check_dtype(&op->inputs->type, WEFT_INT16, "input"));
  WEFT_TRY(op_check_dtype(&op->declared->type, WEFT_INT16, "output"));
  return tflite_output_target(op, GRAPH_NONE, target);
}

static int is_negative(builder *b, int x) {
  return builder_compare(b, ARRAY_LESS, x, builder_scalar(b, WEFT_INT32, 0));
}

weft_status tflite_int16_relu(const tflite_op *op) {
  builder *b = op->b;
  tflite_target target;
  WEFT_TRY(start(op, &target));
  float from = scale_of(op->inputs), to = scale_of(op->declared);
  int x = tflite_steps(b, op->inputs);
  target.low = tflite_stored_bound(op, tflite_ranges[op->code == TFLITE_ABS ? FUSED_NONE : op->function].low);
  target.high = tflite_stored_bound(op, tflite_ranges[op->code == TFLITE_ABS ? FUSED_NONE : op->function].high);
  if (op->code == TFLITE_LEAKY_RELU) target = tflite_to_16_bits;
  int y = tflite_rescale(b, op->code == TFLITE_ABS ? builder_unary(b, ARRAY_ABS, x) : x, tflite_ratio(op, from, 1, to),
                         target);
  if (op->code != TFLITE_LEAKY_RELU) return tflite_result(op, y);
  int falling = tflite_rescale(b, x, tflite_ratio(op, from, flat_float(op->options, LEAKY_ALPHA), to), target);
  return tflite_result(op,
                       tflite_store_int16(b, builder_select(b, is_negative(b, x), falling, y), INT16_MIN, INT16_MAX));
}

// ---- Tables

enum { SEGMENTS = 512, SEGMENT_BITS = 7, SIGMOID_SEGMENTS = 256 };

// 2^bits times the line through the entries, at x / 2^bits. x is not negative, and there is an entry after the last
// segment.
static int interpolate(builder *b, const int32_t *entries, int segments, int x, int bits) {
  int table = builder_constant(b, (weft_type){WEFT_INT32, 1, {segments + 1}}, entries);
  int starts = builder_slice_axis(b, table, 0, 0, 1, segments);
  int rises = builder_binary(b, ARRAY_SUBTRACT, builder_slice_axis(b, table, 0, 1, 1, segments), starts);
  int segment = builder_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, x, bits),
      along = builder_binary_with(b, ARRAY_AND, x, (1 << bits) - 1);
  return builder_binary(b, ARRAY_ADD,
                        builder_gather(b, builder_binary_with(b, ARRAY_SHIFT_LEFT, starts, bits), 0, segment),
                        builder_binary(b, ARRAY_MULTIPLY, builder_gather(b, rises, 0, segment), along));
}

// The logistic function of i / 24, with 16 fraction bits. TFLite's entries are the nearest, but for these.
static void fill_sigmoid(int32_t entries[SIGMOID_SEGMENTS + 1]) {
  static const uint8_t one_higher[] = {4,  8,  12, 14, 15, 16, 17, 19, 20,  21,  22,  25,  27,  28, 29,
                                       30, 31, 33, 34, 35, 37, 39, 40, 41,  43,  44,  45,  46,  49, 50,
                                       54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255};
  for (int i = 0; i <= SIGMOID_SEGMENTS; i++) entries[i] = (int32_t)lround(65536 / (1 + exp(-i / 24.0)));
  for (size_t i = 0; i < sizeof one_higher; i++) entries[one_higher[i]]++;
}

// The input in steps of 1 / (24 x 512).
static int sigmoid_steps(const tflite_op *op) {
  builder *b = op->b;
  int x = tflite_steps(b, op->inputs), power, bits = 0;
  if (tflite_is_power_of_2(scale_of(op->inputs), &power) && (power == -12 || (power == -11 && op->code == TFLITE_TANH)))
    return builder_binary_with(b, ARRAY_MULTIPLY, x, 3 << (power + 12));
  double multiplier = scale_of(op->inputs) * 24.0 * 512;
  if (multiplier > UINT16_MAX) return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the input's scale is too large");
  for (; multiplier <= INT16_MAX / 2.0 && bits <= 30; bits++) multiplier *= 2;
  return tflite_add_and_shift(b, builder_binary_with(b, ARRAY_MULTIPLY, x, (int32_t)multiplier),
                              (int32_t)(1U << bits >> 1), bits);
}

// tanh(x) is 2 logistic(2x) - 1, so it takes the same table at twice the pace.
int tflite_int16_squash(builder *b, int x, bool is_tanh) {
  int32_t entries[SIGMOID_SEGMENTS + 1], bits = is_tanh ? 8 : 9, last = (SIGMOID_SEGMENTS - 1) << bits;
  fill_sigmoid(entries);
  int size = builder_binary_with(b, ARRAY_MINIMUM, builder_unary(b, ARRAY_ABS, x), last);
  int level = builder_select(b, builder_compare(b, ARRAY_LESS, size, builder_scalar(b, WEFT_INT32, last)),
                             interpolate(b, entries, SIGMOID_SEGMENTS, size, bits),
                             builder_scalar(b, WEFT_INT32, is_tanh ? UINT16_MAX << 8 : INT16_MAX << 10));
  int mirrored = builder_binary(b, ARRAY_SUBTRACT, builder_scalar(b, WEFT_INT32, (1 << (16 + bits)) - 1), level);
  int y = builder_select(b, is_negative(b, x), mirrored, level);
  return is_tanh ? tflite_add_and_shift(b, y, (1 << 7) - (1 << 23), 8) : tflite_add_and_shift(b, y, 1 << 9, 10);
}

weft_status tflite_int16_sigmoid(const tflite_op *op) {
  bool is_tanh = op->code == TFLITE_TANH;
  WEFT_TRY(start(op, &(tflite_target){0}));
  WEFT_TRY(tflite_need_output_quant(op, 0x1p-15F, is_tanh ? 0.0006F : 0, 0));
  return tflite_result(
      op, tflite_store_int16(op->b, tflite_int16_squash(op->b, sigmoid_steps(op), is_tanh), INT16_MIN, INT16_MAX));
}

// A function from `least` to `most`, to be tabulated with outputs in steps of `scale`. Softmax works in float64, and
// the others in float32.
typedef struct {
  tflite_code code;
  double least, most, scale;
  const tflite_op *op;  // of a GELU
} curve;

static double narrow(const curve *c, double value) {
  return c->code == TFLITE_SOFTMAX || c->code == TFLITE_DIV ? value : (float)value;
}

static double height(const curve *c, double x) {
  switch (c->code) {
    case TFLITE_SOFTMAX: return exp(x);
    case TFLITE_DIV: return 1 / (1 + x);
    case TFLITE_GELU: return tflite_gelu(c->op, (float)x);
    case TFLITE_EXP: return expf((float)x);
    case TFLITE_LOG: return x > 0 ? logf((float)x) : narrow(c, c->scale * INT16_MIN);
    default: return x > 0 ? 1 / sqrtf((float)x) : narrow(c, c->scale * INT16_MAX);
  }
}

static int32_t saturate(double value) { return (int32_t)fmin(fmax(value, INT16_MIN), INT16_MAX); }

// Each entry is moved by half the error that its segment has in the middle.
static void fill_curve(const curve *c, int32_t entries[SEGMENTS + 1]) {
  double step = narrow(c, c->most - c->least) / SEGMENTS;
  double gain = narrow(c, 65536 / narrow(c, narrow(c, c->scale * INT16_MAX) - narrow(c, c->scale * INT16_MIN)));
  for (int i = 0; i < SEGMENTS; i++) {
    double x = narrow(c, c->least + narrow(c, i * step)), next = narrow(c, c->least + narrow(c, (i + 1) * step));
    double first = round(narrow(c, height(c, x) * gain)),
           middle = round(narrow(c, height(c, narrow(c, x + step / 2)) * gain));
    double chord = round(narrow(c, narrow(c, height(c, next) * gain) + first) / 2);
    entries[i] = saturate(narrow(c, first - round(narrow(c, chord - middle) / 2)));
  }
  entries[SEGMENTS] = saturate(round(narrow(c, height(c, c->most) * gain)));
}

// x is within 16 bits.
static int follow(builder *b, curve c, int x) {
  int32_t entries[SEGMENTS + 1];
  fill_curve(&c, entries);
  int fine = interpolate(b, entries, SEGMENTS, builder_binary_with(b, ARRAY_SUBTRACT, x, INT16_MIN), SEGMENT_BITS);
  return tflite_add_and_shift(b, fine, 1 << (SEGMENT_BITS - 1), SEGMENT_BITS);
}

weft_status tflite_int16_curve(const tflite_op *op) {
  builder *b = op->b;
  tflite_value x = *op->inputs;
  WEFT_TRY(start(op, &(tflite_target){0}));
  if (op->code == TFLITE_RSQRT) x.index = tflite_guard(b, ARRAY_RADICAND, x.index, 0);
  curve c = {op->code, scale_of(&x) * INT16_MIN, scale_of(&x) * INT16_MAX, scale_of(op->declared), op};
  return tflite_result(op, tflite_store_int16(b, follow(b, c, tflite_steps(b, &x)), INT16_MIN, INT16_MAX));
}

// The bits that each of the positive numbers takes, where the last axis has a length of 1.
static int count_bits(builder *b, int x, unsigned last_axis) {
  int32_t powers[31];
  for (int i = 0; i < 31; i++) powers[i] = 1 << i;
  int reached =
      builder_compare(b, ARRAY_GREATER_EQUAL, x, builder_constant(b, (weft_type){WEFT_INT32, 1, {31}}, powers));
  return builder_reduce(b, ARRAY_ADD, builder_convert(b, reached, WEFT_INT32), last_axis, true);
}

// The sum is brought between 1 and 2, where a table has its reciprocal.
static int share_out(builder *b, int powers, unsigned last_axis) {
  int sum = builder_reduce(b, ARRAY_ADD, powers, last_axis, true), bits = count_bits(b, sum, last_axis);
  int full = builder_binary(b, ARRAY_SHIFT_LEFT, sum,
                            builder_binary(b, ARRAY_SUBTRACT, builder_scalar(b, WEFT_INT32, 31), bits));
  int fraction =
      tflite_add_and_shift(b, builder_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, full, 13), 1 - (3 << 16), 1);
  int reciprocal =
      follow(b, (curve){TFLITE_DIV, 0, 1, 2.0 / UINT16_MAX, NULL}, builder_clamp(b, fraction, INT16_MIN, INT16_MAX));
  int doubled = builder_binary(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, builder_binary(b, ARRAY_MULTIPLY, powers, reciprocal),
                               builder_binary_with(b, ARRAY_SUBTRACT, bits, 2));
  return tflite_store_int16(b, tflite_add_and_shift(b, doubled, 1, 1), 0, INT16_MAX);
}

// The powers come from a table of exp from -10 to 0.
weft_status tflite_int16_softmax(const tflite_op *op) {
  builder *b = op->b;
  int rank = op->inputs->type.rank;
  if (op->inputs->type.dtype == WEFT_INT8) return tflite_softmax(op);
  WEFT_TRY(start(op, &(tflite_target){0}));
  WEFT_TRY(tflite_need_output_quant(op, 0x1p-15F, 0.001F, 0));
  OP_REQUIRE(rank > 0, "the input is a scalar");
  unsigned last_axis = 1U << (rank - 1);
  int x = tflite_steps(b, op->inputs);
  int below = builder_binary(b, ARRAY_SUBTRACT, x, builder_reduce(b, ARRAY_MAXIMUM, x, last_axis, true));
  double scale = tflite_ratio(op, scale_of(op->inputs), flat_float(op->options, SOFTMAX_BETA), 1) / (10.0 / UINT16_MAX);
  int exponents = tflite_rescale(b, below, scale, (tflite_target){WEFT_INT32, INT16_MAX, INT16_MIN, INT16_MAX});
  return tflite_result(
      op, share_out(b, follow(b, (curve){TFLITE_SOFTMAX, -10, 0, 2.0 / UINT16_MAX, NULL}, exponents), last_axis));
}
