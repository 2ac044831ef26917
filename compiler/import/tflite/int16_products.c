// Products of int16 activations. The core multiplies bytes, so they take the high and the low ones in turn.
#include "compiler/import/tflite/integers.h"
#include "compiler/ops/lazy/multiply.h"
#include "compiler/ops/rescale.h"

typedef struct {
  graph_node node;
  tflite_multiplier *multiply;
  weft_type result;
} plane_product;

static lazy multiply_planes(builder *b, const void *context, lazy x, lazy weights) {
  plane_product p = *(const plane_product *)context;
  p.node.inputs = (int[]){lazy_dense(b, lazy_stored(b, x)), lazy_dense(b, lazy_stored(b, weights))};
  p.node.input_count = 2, p.node.low = p.node.high = 0;
  p.node.input_quant[0] = x.dequantize.values, p.node.input_quant[1] = weights.dequantize.values;
  p.node.output_quant = (graph_quant){0};
  p.result.dtype = WEFT_INT32;
  return lazy_of(b, p.multiply(b, p.node, p.result));
}

static lazy as_steps(builder *b, int x) {
  static const float one = 1;
  static const int32_t zero = 0;
  return lazy_dequantize(b, lazy_of(b, x), (lazy_quant){{1, &one, &zero}, builder_dtype(b, x), 0});
}

// The kernel multiplies an int64 sum by a multiplier of this many bits. The vector unit does so limb by limb.
enum { LIMB_BITS = 15, LIMB_MASK = (1 << LIMB_BITS) - 1 };

// Constants with a value for each channel. The rescale is a rounded shift by LIMB_BITS + `shifts`, or by a limb more.
enum { MULTIPLIERS, SHIFTS, IS_FINE, BIAS_HIGH, BIAS_LOW, LIMB_CONSTANTS };

// Fails for a bias that is no constant or has over 45 bits, and for a scale of a half or more.
static bool split_constants(const tflite_op *op, const graph_node *node, int64_t channels,
                            int constants[LIMB_CONSTANTS]) {
  builder *b = op->b;
  const int64_t *biases = op_has_input(node, 2) ? builder_data(b, node->inputs[2]) : NULL;
  if (op_has_input(node, 2) && (!biases || builder_elements(b, node->inputs[2]) != channels)) return false;
  if (node->input_quant[1].count > 1 && node->input_quant[1].count != channels) return false;
  int32_t *words = pool_alloc(op->memory, LIMB_CONSTANTS * channels, sizeof *words);
  for (int64_t c = 0; words && c < channels; c++) {
    numerics_scale scale = numerics_product_scale(node, c);
    int64_t bias = biases ? biases[c] : 0, shift = scale.multiplier ? -scale.shift : 1;
    if (shift < 1 || bias >> 44 != bias >> 63) return false;
    words[MULTIPLIERS * channels + c] = numerics_clamp((scale.multiplier + (INT64_C(1) << 15)) >> 16, 0, INT16_MAX);
    words[IS_FINE * channels + c] = shift > LIMB_BITS;
    words[SHIFTS * channels + c] = (int32_t)(shift > LIMB_BITS ? shift - LIMB_BITS : shift);
    words[BIAS_HIGH * channels + c] = (int32_t)(bias >> LIMB_BITS);
    words[BIAS_LOW * channels + c] = (int32_t)(bias & LIMB_MASK);
  }
  for (int i = 0; words && i < LIMB_CONSTANTS; i++)
    constants[i] = builder_constant(b, (weft_type){WEFT_INT32, 1, {channels}}, words + i * channels);
  return words != NULL;
}

static int above(builder *b, int x, int bits) { return builder_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, x, bits); }
static int lowest_limb(builder *b, int x) { return builder_binary_with(b, ARRAY_AND, x, LIMB_MASK); }

// limb x multiplier, plus the carry from the product of the limbs below it.
static int multiply_limb(builder *b, int limb, int multipliers, int below) {
  return tflite_plus(b, tflite_times(b, limb, multipliers), above(b, below, LIMB_BITS));
}

static bool has_any(const builder *b, int flags) {
  const int32_t *words = builder_data(b, flags);
  for (int64_t i = 0; b->status == WEFT_OK && i < builder_elements(b, flags); i++)
    if (words[i]) return true;
  return false;
}

// Rescales 256 x high + low + bias. Unless the scale is fine, an upper part of over 17 bits saturates any output.
static int rescale_limbs(builder *b, int high, int low, const int constants[LIMB_CONSTANTS]) {
  int multipliers = constants[MULTIPLIERS];
  int lower = tflite_plus(b, lowest_limb(b, builder_binary_with(b, ARRAY_SHIFT_LEFT, high, 8)), lowest_limb(b, low));
  lower = tflite_plus(b, lower, constants[BIAS_LOW]);
  int upper = tflite_plus(b, above(b, high, LIMB_BITS - 8), above(b, low, LIMB_BITS));
  upper = tflite_plus(b, tflite_plus(b, upper, constants[BIAS_HIGH]), above(b, lower, LIMB_BITS));
  int first = tflite_times(b, lowest_limb(b, lower), multipliers);
  int product = multiply_limb(b, builder_clamp(b, upper, -UINT16_MAX - 1, UINT16_MAX), multipliers, first);
  if (has_any(b, constants[IS_FINE])) {
    int second = multiply_limb(b, lowest_limb(b, upper), multipliers, first);
    int is_fine = builder_convert(b, constants[IS_FINE], WEFT_BOOL);
    product = builder_select(b, is_fine, multiply_limb(b, above(b, upper, LIMB_BITS), multipliers, second), product);
  }
  int halves = builder_binary(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, product,
                              builder_binary_with(b, ARRAY_SUBTRACT, constants[SHIFTS], 1));
  return tflite_add_and_shift(b, halves, 1, 1);
}

// Returns GRAPH_NONE where only the host's int64 will do.
static int product_in_limbs(const tflite_op *op, const plane_product *p) {
  builder *b = op->b;
  const graph_node *node = &p->node;
  weft_type weights = builder_type(b, node->inputs[1]);
  int constants[LIMB_CONSTANTS], sums[2];
  if (weights.dtype != WEFT_INT8 || weights.rank < 2 || numerics_in_float64(node) || b->status != WEFT_OK)
    return GRAPH_NONE;
  int channel_axis = node->channels_last ? weights.rank - 1 : node->op == GRAPH_MATMUL ? weights.rank - 2 : 0;
  if (!split_constants(op, node, weights.shape[channel_axis], constants)) return GRAPH_NONE;
  lazy x = lazy_with(b, as_steps(b, node->inputs[0]), builder_convert(b, node->inputs[0], WEFT_INT32));
  for (int i = 0; i < 2; i++)
    sums[i] = lazy_dense(b, multiply_planes(b, p, lazy_plane(b, x, !i), as_steps(b, node->inputs[1])));
  return tflite_store_int16(b, rescale_limbs(b, sums[0], sums[1], constants), node->low, node->high);
}

int tflite_int16_product(const tflite_op *op, graph_node node, tflite_multiplier *multiply, weft_type result,
                         weft_dtype sum_dtype) {
  builder *b = op->b;
  plane_product p = {node, multiply, result};
  int count = node.input_quant[1].count, y = sum_dtype == WEFT_INT64 ? product_in_limbs(op, &p) : GRAPH_NONE;
  if (y != GRAPH_NONE) return y;
  numerics_scale *scales = pool_alloc(op->memory, count, sizeof *scales);
  if (!builder_try(b, scales ? WEFT_OK : WEFT_NO_MEMORY) || !scales) return BUILDER_FAILED;
  for (int c = 0; c < count; c++) scales[c] = numerics_product_scale(&node, c);
  int sums = lazy_dense(
      b, lazy_wide_sums(b, as_steps(b, node.inputs[0]), as_steps(b, node.inputs[1]), sum_dtype, multiply_planes, &p));
  sums = tflite_add_bias(b, sums, node.input_count > 2 ? node.inputs[2] : GRAPH_NONE);
  if (numerics_in_float64(&node)) return builder_litert_rescale(b, sums, node, WEFT_INT16);
  return tflite_rescale_channels(b, sums, scales, count, (tflite_target){WEFT_INT16, 0, node.low, node.high});
}
