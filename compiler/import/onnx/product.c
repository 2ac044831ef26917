// Convolutions and matrix products, in their QDQ, QLinear and Integer forms.
#include <float.h>
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"

typedef struct {
  onnx_value x, weights;  // both still to be dequantised
  int bias;               // an int32 tensor, or GRAPH_NONE
  onnx_quant result;      // without a count, the result is the int32 sums
} product;

static graph_node product_node(const product *p, graph_op op) {
  return (graph_node){.op = op,
                      .input_quant = {p->x.dequantize.values, p->weights.dequantize.values},
                      .output_quant = p->result.values};
}

static weft_dtype result_dtype(const product *p) { return p->result.values.count ? p->result.dtype : WEFT_INT32; }

// The axis of the weights that holds the output channels.
static int channel_axis(const onnx_importer *im, const onnx_value *weights) {
  int variant = im->node->op->variant;
  if (variant == ONNX_CONV || (variant == ONNX_GEMM && onnx_int(im->node, "transB", 0))) return 0;
  return weights->type.rank - 1;
}

static weft_status convolve(onnx_importer *im, const product *p, onnx_value *result) {
  const weft_type *filter = &p->weights.type;
  OP_REQUIRE(filter->rank == p->x.type.rank, "the input has rank %d but the weights %d", p->x.type.rank, filter->rank);
  int inputs[] = {0, 0, p->bias}, image;
  *result = onnx_stored(im, p->x);
  WEFT_TRY(onnx_to_image(im, *result, &inputs[0]));
  WEFT_TRY(onnx_to_image(im, onnx_stored(im, p->weights), &inputs[1]));
  graph_node node = product_node(p, GRAPH_CONV);
  node.inputs = inputs;
  node.input_count = 3;
  int64_t groups = onnx_int(im->node, "group", 1);
  OP_REQUIRE(groups > 0 && groups <= INT32_MAX, "%lld is not a number of groups", (long long)groups);
  node.groups = (int32_t)groups;
  weft_type type;
  WEFT_TRY(onnx_read_window(im, &p->x.type, &filter->shape[2], &node.window));
  WEFT_TRY(op_window_output(&node.window, op_input(im->g, &node, 0), &type));
  type.dtype = result->type.dtype = result_dtype(p);
  type.shape[3] = filter->shape[0];
  WEFT_TRY(onnx_emit(im, node, &type, &image));
  return onnx_from_image(im, image, result);
}

static weft_status swap_last_axes(onnx_importer *im, onnx_value *value) {
  int order[WEFT_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, last = value->type.rank - 1;
  order[last] = last - 1;
  order[last - 1] = last;
  return onnx_transpose(im, value, order);
}

// A flattened image still lies in NHWC order. Rather than transpose it on each run, this puts the rows of the constant
// b [K, N] in that order. It leaves both alone unless the image's last axes are exactly K.
static weft_status absorb_flatten(onnx_importer *im, onnx_value *a, onnx_value *b) {
  weft_type stored = onnx_tensor_type(im, a->tensor), matrix = b->type;
  int kept = 0;
  while (kept < stored.rank && a->axes[kept] == kept && op_volume(&stored, kept, stored.rank) > matrix.shape[0]) kept++;
  weft_type split = {.rank = stored.rank - kept + 1};
  if (op_volume(&stored, kept, stored.rank) != matrix.shape[0] || split.rank > WEFT_MAX_RANK) return WEFT_OK;
  int order[WEFT_MAX_RANK];
  for (int i = kept; i < stored.rank; i++) {
    order[i - kept] = a->axes[i] - kept;
    split.shape[a->axes[i] - kept] = stored.shape[i];
  }
  order[split.rank - 1] = split.rank - 1;
  split.shape[split.rank - 1] = matrix.shape[1];
  WEFT_TRY(onnx_reshape(im, b, split));
  WEFT_TRY(onnx_transpose(im, b, order));
  WEFT_TRY(onnx_reshape(im, b, matrix));
  weft_type flat = a->type;
  *a = onnx_plain(im, a->tensor);
  return onnx_reshape(im, a, flat);
}

static weft_status multiply_matrices(onnx_importer *im, const product *p, onnx_value a, onnx_value b,
                                     onnx_value *result) {
  int64_t rows = a.type.shape[a.type.rank - 2], columns = b.type.shape[b.type.rank - 1];
  char a_text[WEFT_TYPE_TEXT_BYTES], b_text[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(a.type.shape[a.type.rank - 1] == b.type.shape[b.type.rank - 2], "%s and %s differ in depth",
             weft_type_text(&a.type, a_text), weft_type_text(&b.type, b_text));
  if (a.reshaped && b.type.rank == 2 && onnx_is_constant(im, &b)) WEFT_TRY(absorb_flatten(im, &a, &b));
  graph_node node = product_node(p, GRAPH_MATMUL);
  WEFT_TRY(onnx_settle(im, &b));
  node.channels_last = !onnx_is_constant(im, &b) && b.axes[b.type.rank - 1] != b.type.rank - 2;
  if (!node.channels_last) WEFT_TRY(swap_last_axes(im, &b));
  int inputs[] = {0, 0, p->bias}, tensor;
  WEFT_TRY(onnx_dense(im, a, &inputs[0]));
  WEFT_TRY(onnx_dense(im, b, &inputs[1]));
  node.inputs = inputs;
  node.input_count = 3;
  weft_type type;
  a.type.rank -= 2;
  b.type.rank -= 2;
  WEFT_TRY(op_broadcast(&a.type, &b.type, &type));
  type.dtype = result_dtype(p);
  type.shape[type.rank++] = rows;
  type.shape[type.rank++] = columns;
  WEFT_TRY(onnx_emit(im, node, &type, &tensor));
  *result = onnx_plain(im, tensor);
  return WEFT_OK;
}

// As in NumPy, a vector is a matrix of one row on the left or one column on the right, and the result drops that axis.
static weft_status multiply(onnx_importer *im, const product *p, onnx_value *result) {
  onnx_value a = onnx_stored(im, p->x), b = onnx_stored(im, p->weights);
  OP_REQUIRE(a.type.rank > 0 && b.type.rank > 0, "an operand is a scalar");
  if (im->node->op->variant == ONNX_GEMM) {
    OP_REQUIRE(a.type.rank == 2 && b.type.rank == 2, "both operands must have rank 2");
    if (onnx_int(im->node, "transA", 0)) WEFT_TRY(swap_last_axes(im, &a));
    if (onnx_int(im->node, "transB", 0)) WEFT_TRY(swap_last_axes(im, &b));
  }
  bool row = a.type.rank == 1, column = b.type.rank == 1;
  if (row) WEFT_TRY(onnx_reshape(im, &a, (weft_type){.rank = 2, {1, a.type.shape[0]}}));
  if (column) WEFT_TRY(onnx_reshape(im, &b, (weft_type){.rank = 2, {b.type.shape[0], 1}}));
  WEFT_TRY(multiply_matrices(im, p, a, b, result));
  weft_type type = result->type;
  if (row) type.shape[type.rank - 2] = type.shape[type.rank - 1];
  type.rank -= row + column;
  return onnx_reshape(im, result, type);
}

static weft_status compute(onnx_importer *im, const product *p, onnx_value *result) {
  const onnx_quant *weights = &p->weights.dequantize;
  OP_SUPPORTS(p->x.dequantize.values.count == 1, "the input must have one scale and zero point");
  OP_SUPPORTS(weights->values.count == 1 || weights->axis == channel_axis(im, &p->weights),
              "the weights' scales must lie along the output channels");
  return im->node->op->variant == ONNX_CONV ? convolve(im, p, result) : multiply(im, p, result);
}

// What one unit of each channel's int32 sum stands for.
static weft_status sum_scales(onnx_importer *im, const product *p, graph_quant *units) {
  const graph_quant *weights = &p->weights.dequantize.values;
  float *scales = pool_alloc(&im->memory, weights->count, sizeof *scales);
  *units = (graph_quant){weights->count, scales, pool_alloc(&im->memory, weights->count, sizeof(int32_t))};
  if (!scales || !units->zeros) return WEFT_NO_MEMORY;
  for (int i = 0; i < weights->count; i++) scales[i] = weights->scales[i] * p->x.dequantize.values.scales[0];
  return WEFT_OK;
}

// Lays a vector with an element for each output channel along the channels of the result.
static weft_status along_channels(onnx_importer *im, const onnx_value *result, onnx_value *vector) {
  int64_t count = weft_type_elements(&vector->type);
  int rank = im->node->op->variant == ONNX_CONV ? result->type.rank - 1 : count > 1;
  return onnx_reshape(im, vector, (weft_type){.rank = rank, {count, 1, 1}});
}

static weft_status compute_real(onnx_importer *im, const product *p, onnx_value *result) {
  graph_quant units;
  onnx_value scales;
  WEFT_TRY(compute(im, p, result));
  WEFT_TRY(sum_scales(im, p, &units));
  WEFT_TRY(onnx_constant(im, &(weft_type){WEFT_FLOAT32, 1, {units.count}}, units.scales, &scales));
  WEFT_TRY(along_channels(im, result, &scales));
  WEFT_TRY(onnx_convert(im, result, WEFT_FLOAT32));
  return onnx_binary(im, result, ARRAY_MULTIPLY, scales);
}

static weft_status set_bias(onnx_importer *im, product *p, onnx_value bias) {
  OP_REQUIRE(p->weights.type.rank > 0, "the weights are a scalar");
  weft_type row = {bias.type.dtype, 1, {p->weights.type.shape[channel_axis(im, &p->weights)]}};
  OP_SUPPORTS(op_volume(&bias.type, 0, bias.type.rank - 1) == 1, "the bias must be the same for every row");
  WEFT_TRY(onnx_reshape(im, &bias, (weft_type){.rank = 1, {weft_type_elements(&bias.type)}}));
  WEFT_TRY(onnx_dense(im, bias, &p->bias));
  if (weft_type_equal(&bias.type, &row)) return WEFT_OK;
  return onnx_emit(im, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(p->bias)}, &row, &p->bias);
}

// The integer kernel. Gemm's alpha joins the input's scale, so it scales the bias too.
static weft_status import_fused(onnx_importer *im, product p) {
  float scale = onnx_float(im->node, "alpha", 1) * p.x.dequantize.values.scales[0];
  OP_SUPPORTS(scale >= 0, "alpha must be positive");
  p.x.dequantize.values.scales = &scale;
  onnx_value result;
  WEFT_TRY((p.result.values.count ? compute : compute_real)(im, &p, &result));
  return p.result.values.count ? onnx_define_quantized(im, result, &p.result) : onnx_define(im, 0, result);
}

// Where no integer kernel gives the standard's result, the device takes the exact sums and the host does the rest.
static weft_status import_unfused(onnx_importer *im, product p, const onnx_value *bias) {
  float alpha = onnx_float(im->node, "alpha", 1), beta = onnx_float(im->node, "beta", 1);
  onnx_value result;
  p.result = (onnx_quant){0};
  WEFT_TRY(compute_real(im, &p, &result));
  if (alpha != 1) WEFT_TRY(onnx_binary_with(im, &result, ARRAY_MULTIPLY, alpha));
  if (!bias) return onnx_define(im, 0, result);
  onnx_value term = *bias;
  if (im->node->op->variant == ONNX_CONV) WEFT_TRY(along_channels(im, &result, &term));
  if (beta != 1) WEFT_TRY(onnx_binary_with(im, &term, ARRAY_MULTIPLY, beta));
  WEFT_TRY(onnx_binary(im, &result, ARRAY_ADD, term));
  return onnx_define(im, 0, result);
}

// The runtime rounds a float bias to units of the sums. One that is too large for that is left alone here.
static weft_status round_bias(onnx_importer *im, const graph_quant *units, onnx_value *bias) {
  const float *values = im->g->tensors[bias->tensor].data;
  int64_t count = bias->type.shape[0];
  if (!values || onnx_tensor_type(im, bias->tensor).dtype != WEFT_FLOAT32 || bias->type.rank != 1) return WEFT_OK;
  if (units->count > 1 && units->count != count) return WEFT_OK;
  int32_t *rounded = pool_alloc(&im->memory, count, sizeof *rounded);
  if (!rounded) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) {
    float exact = values[i] / graph_scale(units, i);
    if (!(fabsf(exact) < 0x1p31F)) return WEFT_OK;
    rounded[i] = (int32_t)nearbyintf(exact);
  }
  WEFT_TRY(onnx_constant(im, &(weft_type){WEFT_INT32, 1, {count}}, rounded, bias));
  return onnx_dequantize(im, bias, &(onnx_quant){*units, WEFT_INT32, 0});
}

// The integer kernel adds the stored bias to the sums, whatever its scale. The runtime lets that scale be off by 1%,
// which is taken for rounding here only while it moves the result by less than half a step.
static bool is_in_units(const onnx_importer *im, const product *p, const graph_quant *units, const onnx_value *bias) {
  const graph_quant *own = &bias->dequantize.values;
  const int32_t *stored = im->g->tensors[bias->tensor].data;
  int64_t count = weft_type_elements(&bias->type);
  if (!own->count || bias->dequantize.dtype != WEFT_INT32 || !count) return false;
  if (op_volume(&bias->type, 0, bias->type.rank - 1) != 1) return false;
  float half_step = p->result.values.count ? p->result.values.scales[0] / 2 : 0;
  for (int64_t i = 0; i < count || i < units->count; i++) {
    float unit = units->scales[i % units->count], off = fabsf(own->scales[i % own->count] - unit);
    bool harmless = stored && off <= unit / 100 && off * fabsf((float)stored[i % count]) < half_step;
    if (own->zeros[i % own->count] || !(harmless || off <= 4 * FLT_EPSILON * unit)) return false;
  }
  return true;
}

weft_status onnx_import_float_product(onnx_importer *im) {
  product p = {*onnx_input(im->node, 0), *onnx_input(im->node, 1), .bias = GRAPH_NONE};
  const onnx_quant *x = &p.x.dequantize, *weights = &p.weights.dequantize;
  OP_SUPPORTS(onnx_is_dequantized(&p.x, x->dtype) && weights->values.count && op_is_8bit(weights->dtype),
              "it is not quantised: its input and weights must come from DequantizeLinear of 8-bit data, as "
              "quantize_static writes them");
  WEFT_TRY(onnx_find_quantizer(im, &p.result));
  float alpha = onnx_float(im->node, "alpha", 1);
  bool fused = (x->dtype == WEFT_UINT8 || weights->dtype == WEFT_INT8) && alpha > 0 &&
               (p.result.values.count ? p.result.dtype == x->dtype : im->node->op->variant != ONNX_CONV);
  if (!onnx_input(im->node, 2)) return fused ? import_fused(im, p) : import_unfused(im, p, NULL);
  onnx_value bias = *onnx_input(im->node, 2);
  graph_quant units;
  WEFT_TRY(sum_scales(im, &p, &units));
  if (p.result.values.count) WEFT_TRY(round_bias(im, &units, &bias));
  if (!fused || alpha != 1 || onnx_float(im->node, "beta", 1) != 1 || !is_in_units(im, &p, &units, &bias))
    return import_unfused(im, p, &bias);
  WEFT_TRY(set_bias(im, &p, onnx_stored(im, bias)));
  return import_fused(im, p);
}

static weft_status import_qlinear(onnx_importer *im, size_t bias_at, size_t scale_at) {
  product p = {.bias = GRAPH_NONE};
  WEFT_TRY(onnx_quantized_input(im, 0, -1, &p.x));
  WEFT_TRY(onnx_quantized_input(im, 3, channel_axis(im, onnx_input(im->node, 3)), &p.weights));
  if (onnx_input(im->node, scale_at)) WEFT_TRY(onnx_result_quant(im, scale_at, p.x.dequantize.dtype, &p.result));
  if (onnx_input(im->node, bias_at)) WEFT_TRY(set_bias(im, &p, *onnx_input(im->node, bias_at)));
  return import_fused(im, p);
}

weft_status onnx_import_qlinear_product(onnx_importer *im) {
  OP_SUPPORTS(!onnx_int(im->node, "channels_last", 0), "channels_last is not supported");
  return import_qlinear(im, 8, 6);
}

weft_status onnx_import_qgemm(onnx_importer *im) { return import_qlinear(im, 6, 7); }

// DynamicQuantizeLinear gives a zero point that is known only as the model runs. The sums are then taken without it,
// and it is multiplied by those of an input of ones, which are constant.
static weft_status subtract_zero_point(onnx_importer *im, product p, onnx_value zero, onnx_value *sums) {
  OP_SUPPORTS(weft_type_elements(&zero.type) == 1, "the input must have one zero point");
  onnx_value one, weight_sums;
  weft_type type = onnx_stored(im, p.x).type;
  // Every row of a matrix, and every image of a batch, has the same sums.
  int shared = im->node->op->variant == ONNX_CONV ? 1 : type.rank - 1;
  for (int i = 0; i < shared; i++) type.shape[i] = 1;
  WEFT_TRY(onnx_scalar(im, type.dtype, 1, &one));
  WEFT_TRY(onnx_emit(im, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(one.tensor)}, &type, &one.tensor));
  onnx_quant unit = p.x.dequantize;
  p.x = onnx_plain(im, one.tensor);
  WEFT_TRY(onnx_dequantize(im, &p.x, &unit));
  WEFT_TRY(compute(im, &p, &weight_sums));
  WEFT_TRY(onnx_reshape(im, &zero, (weft_type){0}));
  WEFT_TRY(onnx_convert(im, &zero, WEFT_INT32));
  WEFT_TRY(onnx_binary(im, &weight_sums, ARRAY_MULTIPLY, zero));
  return onnx_binary(im, sums, ARRAY_SUBTRACT, weight_sums);
}

static weft_status attach_zeros(onnx_importer *im, size_t at, int axis, onnx_value *value) {
  onnx_quant quant;
  WEFT_TRY(onnx_read_zeros(im, at, value->type.dtype, &quant));
  quant.axis = axis;
  return onnx_dequantize(im, value, &quant);
}

weft_status onnx_import_integer_product(onnx_importer *im) {
  product p = {*onnx_input(im->node, 0), *onnx_input(im->node, 1), .bias = GRAPH_NONE};
  const onnx_value *zero = onnx_input(im->node, 2);
  bool late = zero && !onnx_is_constant(im, zero);
  WEFT_TRY(attach_zeros(im, late ? SIZE_MAX : 2, 0, &p.x));
  WEFT_TRY(attach_zeros(im, 3, channel_axis(im, &p.weights), &p.weights));
  onnx_value sums;
  WEFT_TRY(compute(im, &p, &sums));
  if (late) WEFT_TRY(subtract_zero_point(im, p, *zero, &sums));
  return onnx_define(im, 0, sums);
}
