// Arithmetic on int16 activations.
#include <math.h>

#include "compiler/import/tflite/integers.h"

enum { BINARY_POWERS_OF_2 = BINARY_FUSED + 1, ADD_HEADROOM_BITS = 15 };

static float scale_of(const tflite_value *x) { return x->quant.scales[0]; }

// The kernels have a form of their own for scales that are all powers of 2, in which one operand is only shifted.
static bool find_shifts(const tflite_op *op, int bits[2]) {
  int output;
  if (!flat_integer(op->options, BINARY_POWERS_OF_2, 1, op->options.at != 0)) return false;
  if (!tflite_is_power_of_2(scale_of(op->declared), &output)) return false;
  for (int i = 0; i < 2; i++) {
    if (!tflite_is_power_of_2(scale_of(&op->inputs[i]), &bits[i])) return false;
    bits[i] = output - bits[i];
  }
  return true;
}

static weft_status add_shifted(const tflite_op *op, const int bits[2], tflite_target target) {
  builder *b = op->b;
  int terms[2];
  OP_REQUIRE(bits[0] >= 0 && bits[1] >= 0 && bits[0] * bits[1] == 0 && bits[0] + bits[1] < 16,
             "with scales that are powers of 2, one input must have the output's, and the other a finer one");
  for (int i = 0; i < 2; i++)
    terms[i] = tflite_shift_right(b, tflite_steps(b, &op->inputs[i]), bits[i], tflite_to_32_bits);
  return tflite_result(op, tflite_shift_right(b, builder_binary(b, op->function, terms[0], terms[1]), 0, target));
}

static double common_scale(const tflite_op *op) {
  return 2.0 * fmaxf(scale_of(&op->inputs[0]), scale_of(&op->inputs[1]));
}

// The sum or the difference, in the common scale over 2^headroom.
static int combine(const tflite_op *op, int headroom) {
  builder *b = op->b;
  int terms[2];
  for (int i = 0; i < 2; i++) {
    int raised = builder_binary_with(b, ARRAY_SHIFT_LEFT, tflite_steps(b, &op->inputs[i]), headroom);
    terms[i] = tflite_rescale(b, raised, scale_of(&op->inputs[i]) / common_scale(op), tflite_to_32_bits);
  }
  return builder_binary(b, op->function, terms[0], terms[1]);
}

static weft_status add_rescaled(const tflite_op *op, tflite_target target) {
  double scale = common_scale(op) / ldexp(scale_of(op->declared), ADD_HEADROOM_BITS);
  OP_REQUIRE(scale < 1, "the output's scale is too small");
  return tflite_result(op, tflite_rescale(op->b, combine(op, ADD_HEADROOM_BITS), scale, target));
}

static weft_status square_difference(const tflite_op *op, tflite_target target) {
  int difference = combine(op, 0);
  double scale = common_scale(op) * common_scale(op) / scale_of(op->declared);
  return tflite_result(op, tflite_rescale(op->b, tflite_times(op->b, difference, difference), scale, target));
}

weft_status tflite_int16_binary(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  tflite_target target;
  int bits[2];
  WEFT_TRY(tflite_output_target(op, BINARY_FUSED, &target));
  WEFT_TRY(tflite_need_quantized(op, &x[1]));
  for (int i = 0; i < 2; i++) WEFT_TRY(op_check_dtype(&x[i].type, WEFT_INT16, "input"));
  if (op->code == TFLITE_MUL) {
    int product = builder_binary(b, ARRAY_MULTIPLY, tflite_steps(b, &x[0]), tflite_steps(b, &x[1]));
    return tflite_result(
        op,
        tflite_rescale(b, product, tflite_ratio(op, scale_of(&x[0]), scale_of(&x[1]), scale_of(op->declared)), target));
  }
  WEFT_TRY(op_check_dtype(&op->declared->type, WEFT_INT16, "output"));
  if (op->code == TFLITE_SQUARED_DIFFERENCE) return square_difference(op, target);
  return find_shifts(op, bits) ? add_shifted(op, bits, target) : add_rescaled(op, target);
}

weft_status tflite_int16_mean(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  graph_node node = {.op = GRAPH_MEAN, .mean = {.sum = op->code == TFLITE_SUM}};
  unsigned axes;
  WEFT_TRY(tflite_axis_set(op, &axes));
  WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &node));
  WEFT_TRY(op_check_dtype(&x->type, WEFT_INT16, "input"));
  weft_type cells = builder_without_axes(x->type, ~axes, false);
  OP_SUPPORTS(weft_type_elements(&cells) > 0, "has nothing to add up");
  numerics_scale scale = numerics_mean_scale(&node, weft_type_elements(&cells));
  int y = tflite_rescale_channels(b, builder_reduce(b, ARRAY_ADD, tflite_steps(b, x), axes, true), &scale, 1,
                                  (tflite_target){WEFT_INT16, 0, node.low, node.high});
  return tflite_result(
      op, builder_reshape(b, y, builder_without_axes(x->type, axes, tflite_byte_option(op, REDUCE_KEEP_AXES))));
}

// An average rounds its ties away from zero.
int tflite_int16_pool(const tflite_op *op, const graph_node *node) {
  builder *b = op->b;
  int x = tflite_steps(b, op->inputs), y;
  if (node->op == GRAPH_MAX_POOL) {
    y = tflite_slide(b, x, ARRAY_MAXIMUM, &node->window);
  } else {
    int sums = tflite_slide(b, x, ARRAY_ADD, &node->window), counts = tflite_count_cells(b, x, &node->window);
    int half = builder_binary_with(b, ARRAY_DIVIDE, counts, 2);
    int away = builder_binary(b, ARRAY_MULTIPLY, builder_unary(b, ARRAY_SIGN, sums), half);
    y = builder_binary(b, ARRAY_DIVIDE, builder_binary(b, ARRAY_ADD, sums, away), counts);
  }
  return tflite_store_int16(b, y, node->low, node->high);
}
