// Convolutions and matrix products, in their QDQ, QLinear and Integer forms.
#include "compiler/import/onnx/product.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quant.h"
#include "compiler/import/onnx/window.h"
#include "compiler/ops/lazy/convolve.h"
#include "compiler/ops/lazy/move.h"
#include "compiler/ops/lazy/multiply.h"
#include "driver/base/kernels/numerics.h"

typedef struct {
  const onnx_node *node;
  onnx_product kind;
  lazy x, weights;    // both still to be dequantised
  int bias;           // an int32 tensor, or GRAPH_NONE
  lazy_quant result;  // without a count, the result is the int32 sums
} product;

static product product_of(const onnx_node *node, lazy x, lazy weights) {
  return (product){node, node->op->variant, x, weights, GRAPH_NONE, node->result};
}

static bool is_conv(const product *p) { return p->kind == ONNX_CONV || p->kind == ONNX_CONV_TRANSPOSE; }

static int channel_axis(const product *p) {
  if (p->kind == ONNX_CONV_TRANSPOSE) return 1;
  bool first = p->kind == ONNX_CONV || (p->kind == ONNX_GEMM && onnx_int(p->node, "transB", 0));
  return first || p->weights.type.rank == 0 ? 0 : p->weights.type.rank - 1;
}

// How many output channels share each place on that axis.
static int64_t repeats(const product *p) {
  return p->kind == ONNX_CONV_TRANSPOSE ? (int32_t)onnx_int(p->node, "group", 1) : 1;
}

static lazy convolve(builder *b, const product *p, graph_node node, lazy x, lazy weights, weft_dtype dtype) {
  const weft_type *filter = &weights.type;
  LAZY_REQUIRE(b, filter->rank == x.type.rank, "the input has rank %d but the weights %d", x.type.rank, filter->rank);
  int64_t groups = onnx_int(p->node, "group", 1);
  LAZY_REQUIRE(b, groups > 0 && groups <= INT32_MAX, "%lld is not a number of groups", (long long)groups);
  node.groups = (int32_t)groups;
  graph_window depth = {0};
  LAZY_TRY(b, onnx_read_window(p->node, &x.type, &filter->shape[2], &node.window, &depth));
  if (x.type.rank == 5)
    return (p->kind == ONNX_CONV ? lazy_conv_3d : lazy_transposed_conv_3d)(b, node, depth, x, weights, p->bias, dtype);
  return (p->kind == ONNX_CONV ? lazy_conv : lazy_transposed_conv)(b, node, x, weights, p->bias, dtype);
}

// Of floats, or else of the bytes that `node` describes.
static lazy multiply(builder *b, const product *p, graph_node node, lazy x, lazy weights, weft_dtype dtype) {
  if (is_conv(p)) return convolve(b, p, node, x, weights, dtype);
  if (p->kind == ONNX_GEMM) {
    LAZY_REQUIRE(b, x.type.rank == 2 && weights.type.rank == 2, "both operands must have rank 2");
    if (onnx_int(p->node, "transA", 0)) x = lazy_move_axis(b, x, 0, 1);
    if (onnx_int(p->node, "transB", 0)) weights = lazy_move_axis(b, weights, 0, 1);
  }
  return lazy_matmul(b, node, x, weights, p->bias, dtype);
}

static bool scales_leave_sums(const product *p) {
  const lazy_quant *weights = &p->weights.dequantize;
  return p->x.dequantize.values.count == 1 &&
         (weights->values.count == 1 ||
          (weights->values.count > 1 && weights->axis == channel_axis(p) && repeats(p) == 1));
}

// The bytes of the result, or else its int32 sums.
static lazy multiply_bytes(builder *b, const void *context, lazy x, lazy weights) {
  const product *p = context;
  LAZY_SUPPORTS(b, scales_leave_sums(p),
                "the input must have one scale and zero point, and the weights one, or one for each output channel");
  graph_node node = {.input_quant = {x.dequantize.values, weights.dequantize.values}, .output_quant = p->result.values};
  return multiply(b, p, node, lazy_stored(b, x), lazy_stored(b, weights),
                  p->result.values.count ? p->result.dtype : WEFT_INT32);
}

static lazy compute(builder *b, const product *p) { return multiply_bytes(b, p, p->x, p->weights); }

// DynamicQuantizeLinear gives a zero point that is known only as the model runs. The sums are then taken without it,
// and it is multiplied by those of an input of ones, which are constant.
static lazy subtract_zero_point(builder *b, product p, lazy sums, lazy zero) {
  LAZY_SUPPORTS(b, weft_type_elements(&zero.type) == 1, "the input must have one zero point");
  weft_type type = lazy_stored(b, p.x).type;
  // Every row of a matrix, and every image of a batch, has the same sums.
  int first = p.kind == ONNX_GEMM && onnx_int(p.node, "transA", 0);
  for (int i = first; i < (is_conv(&p) ? 1 : first + type.rank - 1); i++) type.shape[i] = 1;
  lazy ones;
  void *bytes = lazy_blank(b, type, &ones);
  if (bytes) memset(bytes, 1, weft_type_bytes(&type));
  p.x = lazy_dequantize(b, ones, p.x.dequantize);
  lazy totals = compute(b, &p);
  zero = lazy_convert(b, lazy_reshape(b, zero, (weft_type){0}), WEFT_INT32);
  return lazy_binary(b, ARRAY_SUBTRACT, sums, lazy_binary(b, ARRAY_MULTIPLY, totals, zero));
}

// What one unit of each channel's int32 sum stands for.
static weft_status sum_units(const product *p, graph_quant *units) {
  const graph_quant *weights = &p->weights.dequantize.values;
  pool *memory = &p->node->context->memory;
  float *scales = pool_alloc(memory, weights->count, sizeof *scales);
  *units = (graph_quant){weights->count, scales, pool_alloc(memory, weights->count, sizeof(int32_t))};
  if (!scales || !units->zeros) return WEFT_NO_MEMORY;
  for (int i = 0; i < weights->count; i++) scales[i] = weights->scales[i] * p->x.dequantize.values.scales[0];
  return WEFT_OK;
}

// Lays a vector with an element for each output channel along the channels of the result.
static lazy along_channels(builder *b, const product *p, lazy vector) {
  int64_t count = weft_type_elements(&vector.type);
  return lazy_reshape(b, vector, (weft_type){.rank = is_conv(p) ? p->x.type.rank - 1 : count > 1, {count, 1, 1, 1}});
}

static lazy unit_vector(builder *b, const product *p) {
  graph_quant units;
  LAZY_TRY(b, sum_units(p, &units));
  return along_channels(b, p, lazy_constant(b, (weft_type){WEFT_FLOAT32, 1, {units.count}}, units.scales));
}

static bool is_narrow(const lazy *x) {
  return x->dequantize.values.count && (op_is_8bit(x->dequantize.dtype) || op_is_16bit(x->dequantize.dtype));
}

// The DequantizeLinear that made x from bytes, if its one scale is known only as the model runs.
static const graph_node *late_dequantize(const builder *b, const lazy *x) {
  const graph_node *node = builder_made_by(b, x->tensor, GRAPH_DEQUANTIZE);
  bool late = node && op_has_input(node, 1) && builder_elements(b, node->inputs[1]) == 1;
  return late && op_is_8bit(builder_dtype(b, node->inputs[0])) ? node : NULL;
}

static lazy compute_late(builder *b, product p, graph_node dequantize) {
  lazy bytes = lazy_with(b, p.x, dequantize.inputs[0]);
  lazy_quant unit = {{1, (const float[]){1}, (const int32_t[]){0}}, bytes.type.dtype, 0};
  p.x = lazy_dequantize(b, bytes, unit);
  lazy sums = compute(b, &p);
  if (op_has_input(&dequantize, 2)) sums = subtract_zero_point(b, p, sums, lazy_of(b, dequantize.inputs[2]));
  lazy scale = lazy_reshape(b, lazy_of(b, dequantize.inputs[1]), (weft_type){0});
  scale = lazy_binary(b, ARRAY_MULTIPLY, unit_vector(b, &p), scale);
  return lazy_binary(b, ARRAY_MULTIPLY, lazy_convert(b, sums, WEFT_FLOAT32), scale);
}

// The array takes the exact sums wherever the scales can be applied afterwards.
static lazy compute_real(builder *b, const product *p) {
  const graph_node *late = late_dequantize(b, &p->x);
  if (late && is_narrow(&p->weights) && op_is_8bit(p->weights.dequantize.dtype)) return compute_late(b, *p, *late);
  if (!is_narrow(&p->x) || !is_narrow(&p->weights) || !scales_leave_sums(p))
    return multiply(b, p, (graph_node){0}, p->x, p->weights, WEFT_FLOAT32);
  lazy sums = lazy_wide_sums(b, p->x, p->weights, WEFT_FLOAT32, multiply_bytes, p);
  return lazy_binary(b, ARRAY_MULTIPLY, sums, unit_vector(b, p));
}

lazy onnx_matmul(builder *b, const onnx_node *node, lazy x, lazy weights, const lazy *bias) {
  LAZY_STOP_IF_FAILED(b);
  lazy y = compute_real(b, &(product){node, ONNX_MATMUL, x, weights, .bias = GRAPH_NONE});
  return bias ? lazy_binary(b, ARRAY_ADD, y, *bias) : y;
}

static bool is_row(const lazy *bias) { return op_volume(&bias->type, 0, bias->type.rank - 1) == 1; }

// The integer kernel, with a bias that may be NULL. Gemm's alpha joins the input's scale, so it scales the bias too.
static lazy fused(builder *b, product p, const lazy *bias) {
  float scale = onnx_float(p.node, "alpha", 1) * p.x.dequantize.values.scales[0];
  LAZY_SUPPORTS(b, scale >= 0, "alpha must be positive");
  LAZY_SUPPORTS(b, !bias || is_row(bias), "the bias must be the same for every row");
  p.x.dequantize.values.scales = &scale;
  if (bias) {
    lazy row = lazy_reshape(b, lazy_stored(b, *bias), (weft_type){.rank = 1, {weft_type_elements(&bias->type)}});
    p.bias =
        lazy_broadcast(b, row, (weft_type){.rank = 1, {p.weights.type.shape[channel_axis(&p)] * repeats(&p)}}).tensor;
  }
  return p.result.values.count
             ? lazy_dequantize(b, compute(b, &p), p.result)
             : lazy_binary(b, ARRAY_MULTIPLY, lazy_convert(b, compute(b, &p), WEFT_FLOAT32), unit_vector(b, &p));
}

// Where no integer kernel gives the standard's result, the product is made in float and the rest follows it.
static lazy unfused(builder *b, product p, const lazy *bias) {
  float alpha = onnx_float(p.node, "alpha", 1), beta = onnx_float(p.node, "beta", 1);
  p.result = (lazy_quant){0};
  lazy y = compute_real(b, &p);
  if (alpha != 1) y = lazy_binary_with(b, ARRAY_MULTIPLY, y, alpha);
  if (!bias) return y;
  lazy term = is_conv(&p) ? along_channels(b, &p, *bias) : *bias;
  return lazy_binary(b, ARRAY_ADD, y, beta == 1 ? term : lazy_binary_with(b, ARRAY_MULTIPLY, term, beta));
}

// The runtime rounds a float bias to units of the sums. One that is too large for that is left alone here.
static lazy round_bias(builder *b, lazy bias, const graph_quant *units) {
  const float *values = builder_data(b, bias.tensor);
  int64_t count = bias.type.shape[0];
  if (!values || builder_dtype(b, bias.tensor) != WEFT_FLOAT32 || bias.type.rank != 1) return bias;
  if (units->count > 1 && units->count != count) return bias;
  lazy stored;
  int32_t *rounded = lazy_blank(b, (weft_type){WEFT_INT32, 1, {count}}, &stored);
  for (int64_t i = 0; rounded && i < count; i++) {
    float exact = values[i] / graph_scale(units, i);
    if (!(fabsf(exact) < 0x1p31F)) return bias;
    rounded[i] = (int32_t)nearbyintf(exact);
  }
  return lazy_dequantize(b, stored, (lazy_quant){*units, WEFT_INT32, 0});
}

// The integer kernel adds the stored bias to the sums, whatever its scale. The runtime lets that scale be off by 1%,
// which is taken for rounding here only while it moves the result by less than half a step.
static bool is_in_units(const builder *b, const product *p, const lazy *bias, const graph_quant *units) {
  const graph_quant *own = &bias->dequantize.values;
  const int32_t *stored = builder_data(b, bias->tensor);
  int64_t count = weft_type_elements(&bias->type);
  if (!own->count || bias->dequantize.dtype != WEFT_INT32 || !count || !is_row(bias)) return false;
  float half_step = p->result.values.count ? p->result.values.scales[0] / 2 : 0;
  for (int64_t i = 0; i < count || i < units->count; i++) {
    float unit = units->scales[i % units->count], off = fabsf(own->scales[i % own->count] - unit);
    bool harmless = stored && off <= unit / 100 && off * fabsf((float)stored[i % count]) < half_step;
    if (own->zeros[i % own->count] || !(harmless || off <= 4 * FLT_EPSILON * unit)) return false;
  }
  return true;
}

// Whether the constant floats are all values of that quantisation.
static bool lies_on_steps(builder *b, int table, lazy_quant quant) {
  int back = lazy_dense(b, lazy_dequantize(b, lazy_quantize(b, lazy_of(b, table), quant), quant));
  const float *given = builder_data(b, table), *rounded = builder_data(b, back);
  bool equal = b->status == WEFT_OK && given && rounded;
  for (int64_t i = 0; equal && i < builder_elements(b, table); i++) equal = given[i] == rounded[i];
  return equal;
}

// Training may leave a Relu between a DequantizeLinear and a product. Its results are still whole steps, so bytes.
static lazy regain_bytes(builder *b, lazy x) {
  enum { MOST_MOVES = 8 };  // such as pools, since the DequantizeLinear
  if (x.table == GRAPH_NONE || x.type.dtype != WEFT_FLOAT32) return x;
  int source = x.tensor;
  for (int i = 0; i < MOST_MOVES && !b->g->tensors[source].quant.count && builder_producer(b, source); i++) {
    if (builder_producer(b, source)->input_count) source = builder_producer(b, source)->inputs[0];
  }
  lazy_quant quant = {b->g->tensors[source].quant, builder_dtype(b, source), 0};
  if (quant.values.count != 1 || !op_is_8bit(quant.dtype) || !lies_on_steps(b, x.table, quant)) return x;
  return lazy_as_float(lazy_dequantize(b, lazy_quantize(b, x, quant), quant));
}

// The runtime spreads int8 over the range of float weights that lie between a DequantizeLinear and a QuantizeLinear.
static lazy weights_of(builder *b, const onnx_node *node, const lazy *x) {
  lazy weights = node->operands[1];
  const lazy *bias = onnx_operand(node, 2);
  const float *values =
      weights.type.dtype == WEFT_FLOAT32 && !weights.dequantize.values.count && weights.table == GRAPH_NONE
          ? builder_data(b, weights.tensor)
          : NULL;
  if (!values || node->op->variant == ONNX_MATMUL || !lazy_is_dequantized(x, &node->result)) return weights;
  if (bias && (bias->type.rank != 1 || bias->dequantize.values.count || !lazy_is_constant(b, bias))) return weights;
  float low = 0, high = 0;
  for (int64_t i = 0; i < builder_elements(b, weights.tensor); i++)
    low = fminf(low, values[i]), high = fmaxf(high, values[i]);
  float scale = high > low ? (high - low) / UINT8_MAX : 1;
  if (!isnormal(scale)) return weights;
  int32_t zero = numerics_clamp((int64_t)nearbyintf(INT8_MIN - low / scale), INT8_MIN, INT8_MAX);
  lazy_quant quant = {.dtype = WEFT_INT8};
  LAZY_TRY(b, graph_copy_quant(b->g, &(graph_quant){1, &scale, &zero}, &quant.values));
  return lazy_dequantize(b, lazy_quantize(b, weights, quant), quant);
}

lazy onnx_import_product(builder *b, const onnx_node *node, lazy x) {
  x = regain_bytes(b, x);
  product p = product_of(node, x, weights_of(b, node, &x));
  const lazy_quant *input = &x.dequantize, *weights = &p.weights.dequantize;
  if (!is_narrow(&x) || !is_narrow(&p.weights) || !scales_leave_sums(&p)) return unfused(b, p, onnx_operand(node, 2));
  float alpha = onnx_float(node, "alpha", 1);
  bool fuses = lazy_is_dequantized(&x, input) && op_is_8bit(weights->dtype) && !p.weights.as_float &&
               (input->dtype == WEFT_UINT8 || weights->dtype == WEFT_INT8) && alpha > 0 &&
               (p.result.values.count ? p.result.dtype == input->dtype : !is_conv(&p));
  if (!onnx_operand(node, 2)) return (fuses ? fused : unfused)(b, p, NULL);
  graph_quant units;
  LAZY_TRY(b, sum_units(&p, &units));
  lazy bias = p.result.values.count ? round_bias(b, node->operands[2], &units) : node->operands[2];
  fuses = fuses && alpha == 1 && onnx_float(node, "beta", 1) == 1 && is_in_units(b, &p, &bias, &units);
  return (fuses ? fused : unfused)(b, p, &bias);
}

lazy onnx_import_qlinear_product(builder *b, const onnx_node *node, lazy x) {
  LAZY_SUPPORTS(b, !onnx_int(node, "channels_last", 0), "channels_last is not supported");
  return fused(b, product_of(node, x, node->operands[1]), onnx_operand(node, 2));
}

static lazy with_zeros(builder *b, const onnx_node *node, lazy x, size_t at) {
  lazy_quant quant;
  LAZY_TRY(b, onnx_read_quant(b, node, ONNX_NO_INPUT, at, x.type.dtype, &quant));
  return lazy_dequantize(b, x, quant);
}

lazy onnx_import_integer_product(builder *b, const onnx_node *node, lazy x) {
  const lazy *zero = onnx_operand(node, 2);
  bool late = zero && !lazy_is_constant(b, zero);
  product p = {node, node->op->variant, with_zeros(b, node, x, late ? ONNX_NO_INPUT : 2), .bias = GRAPH_NONE};
  p.weights = with_zeros(b, node, node->operands[1], 3);
  lazy sums = compute(b, &p);
  return late ? subtract_zero_point(b, p, sums, *zero) : sums;
}
