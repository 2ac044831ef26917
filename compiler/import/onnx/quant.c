#include "compiler/import/onnx/quant.h"

#include <math.h>
#include <string.h>

#include "compiler/ops/dynamic.h"

static weft_status read_parameter(builder *b, const onnx_node *node, size_t at, weft_tensor *constant) {
  WEFT_TRY(onnx_constant_input(b, node, at, constant));
  const weft_type *type = &constant->type;
  OP_REQUIRE(weft_type_elements(type) > 0, "'%s' is empty", node->inputs[at]->text);
  OP_SUPPORTS(op_volume(type, 0, type->rank - 1) == 1 && weft_type_elements(type) <= GRAPH_MAX_ITEMS,
              "scales and zero points must be scalars or vectors");
  return WEFT_OK;
}

// One of the two may be a scalar where the other is a vector.
static weft_status join(pool *memory, const weft_tensor *scales, const weft_tensor *zeros, graph_quant *values) {
  int64_t scale_count = weft_type_elements(&scales->type), zero_count = weft_type_elements(&zeros->type);
  int count = (int)(scale_count > zero_count ? scale_count : zero_count);
  OP_REQUIRE(scale_count == zero_count || scale_count == 1 || zero_count == 1, "%lld scales but %lld zero points",
             (long long)scale_count, (long long)zero_count);
  OP_SUPPORTS(scales->type.dtype == WEFT_FLOAT32, "scales must be float32");
  weft_dtype dtype = zeros->type.dtype;
  OP_REQUIRE(op_is_8bit(dtype) || op_is_16bit(dtype) || dtype == WEFT_INT32, "%s is not a quantised type",
             weft_dtype_name(dtype));
  float *all_scales = pool_alloc(memory, count, sizeof *all_scales);
  int32_t *all_zeros = pool_alloc(memory, count, sizeof *all_zeros);
  if (!all_scales || !all_zeros) return WEFT_NO_MEMORY;
  for (int i = 0; i < count; i++) {
    all_scales[i] = ((const float *)scales->data)[i % scale_count];
    all_zeros[i] = (int32_t)array_load(dtype, zeros->data, i % zero_count).whole;
  }
  *values = (graph_quant){count, all_scales, all_zeros};
  return op_check_quant(values, dtype, count, "quantisation");
}

// The axis of a product's weights that holds the output channels, or -1 for the last.
static int channel_axis(const onnx_node *node) {
  return strstr(node->op->name, "Conv") || onnx_int(node, "transB", 0) ? 0 : -1;
}

weft_status onnx_read_quant(builder *b, const onnx_node *node, size_t scale_at, size_t zero_at, weft_dtype dtype,
                            lazy_quant *quant) {
  if (node->merged) {
    *quant = *node->merged;
    return WEFT_OK;
  }
  bool quantizes = onnx_is(node, "QuantizeLinear");
  OP_SUPPORTS(onnx_int(node, "block_size", 0) == 0, "blocked quantisation is not supported");
  if (quantizes && onnx_int(node, "output_dtype", 0)) WEFT_TRY(onnx_dtype(onnx_int(node, "output_dtype", 0), &dtype));
  weft_tensor scales = {{.dtype = WEFT_FLOAT32}, &(float){1}}, zeros = {{.dtype = dtype}, &(int64_t){0}};
  if (scale_at != ONNX_NO_INPUT) WEFT_TRY(read_parameter(b, node, scale_at, &scales));
  if (onnx_input(node, zero_at)) WEFT_TRY(read_parameter(b, node, zero_at, &zeros));
  int64_t axis = quantizes || onnx_is(node, "DequantizeLinear") ? onnx_int(node, "axis", 1) : channel_axis(node);
  quant->axis = axis < -WEFT_MAX_RANK || axis > WEFT_MAX_RANK ? WEFT_MAX_RANK : (int)axis;
  quant->dtype = zeros.type.dtype;
  return join(&node->context->memory, &scales, &zeros, &quant->values);
}

static weft_status read_operand(builder *b, const onnx_node *node, size_t at, bool dequantized, lazy *operand) {
  lazy_quant quant;
  *operand = onnx_input(node, at) ? *onnx_input(node, at) : (lazy){.tensor = GRAPH_NONE};
  if (!dequantized) return WEFT_OK;
  OP_REQUIRE(onnx_input(node, at), "input %zu is missing", at);
  WEFT_TRY(onnx_read_quant(b, node, at + 1, at + 2, operand->type.dtype, &quant));
  *operand = lazy_dequantize(b, *operand, quant);
  return b->status;
}

// Without a zero point, a result has the stored type of the first operand that was quantised.
static weft_status read_result(builder *b, onnx_node *node) {
  size_t at = __builtin_ctz(node->op->result);
  weft_dtype dtype = WEFT_UINT8;
  if (onnx_is(node, "QGemm") && !onnx_input(node, at)) return WEFT_OK;
  for (int i = node->operand_count - 1; i >= 0 && node->op->dequantized; i--)
    if (node->operands[i].dequantize.values.count) dtype = node->operands[i].dequantize.dtype;
  WEFT_TRY(onnx_read_quant(b, node, at, at + 1, dtype, &node->result));
  OP_REQUIRE(!node->op->dequantized || (node->result.values.count == 1 && op_is_8bit(node->result.dtype)),
             "the output needs one scale and an 8-bit type");
  return WEFT_OK;
}

weft_status onnx_read_operands(builder *b, onnx_node *node) {
  const onnx_operator *op = node->op;
  OP_SUPPORTS(node->proto->n_input <= GRAPH_MAX_ITEMS, "more than %d inputs", GRAPH_MAX_ITEMS);
  node->operands = pool_alloc(&node->context->memory, node->proto->n_input + 1, sizeof *node->operands);
  if (!node->operands) return WEFT_NO_MEMORY;
  for (size_t at = 0; at < node->proto->n_input; at++) {
    if (onnx_input_in(node, op->dequantized * 6U | op->result * 3U, at)) continue;
    WEFT_TRY(
        read_operand(b, node, at, onnx_input_in(node, op->dequantized, at), &node->operands[node->operand_count++]));
  }
  for (int i = 0; i < op->required; i++) OP_REQUIRE(onnx_operand(node, i), "input %d is missing", i);
  return op->result ? read_result(b, node) : WEFT_OK;
}

// The runtime's quantiser gives that scale to a tensor that held an infinity. What comes out is NaN, which a constant
// such as T5's table of distances may hold in places that are never picked.
static bool folds_by_infinite_scale(const builder *b, const onnx_node *node) {
  double scale;
  return lazy_is_constant(b, onnx_input(node, 0)) && builder_is_scalar(b, onnx_input(node, 1)->tensor, &scale) &&
         scale == INFINITY;
}

bool onnx_has_late_quant(const builder *b, const onnx_node *node) {
  if (!onnx_is(node, "QuantizeLinear") && !onnx_is(node, "DequantizeLinear")) return false;
  return onnx_input(node, 0) && onnx_input(node, 1) && !onnx_int(node, "block_size", 0) &&
         (node->inputs[1]->varies || folds_by_infinite_scale(b, node) ||
          (onnx_input(node, 2) && node->inputs[2]->varies));
}

// A quantisation, or with float32 a dequantisation, whose parameters are operands. `zero` may be NULL.
static lazy convert_late(builder *b, lazy x, lazy scale, const lazy *zero, int64_t model_axis, weft_dtype dtype) {
  bool several = weft_type_elements(&scale.type) > 1;
  x = lazy_evaluate(b, several ? lazy_settle(b, x) : x);
  int axis = several ? lazy_stored_axis(&x, onnx_axis(b, model_axis, x.type.rank)) : 0;
  int inputs[] = {x.tensor, lazy_dense(b, scale), GRAPH_NONE};
  if (zero) inputs[2] = lazy_dense(b, *zero);
  graph_node convert = dtype == WEFT_FLOAT32 ? (graph_node){.op = GRAPH_DEQUANTIZE, .dequantize = {axis}}
                                             : (graph_node){.op = GRAPH_QUANTIZE, .quantize = {axis}};
  convert.inputs = inputs, convert.input_count = 3;
  return lazy_with(b, x, builder_infer(b, convert, dtype));
}

lazy onnx_late_quant(builder *b, const onnx_node *node) {
  const lazy *zero = onnx_input(node, 2);
  weft_dtype dtype = !node->op->result ? WEFT_FLOAT32 : zero ? zero->type.dtype : WEFT_UINT8;
  if (onnx_int(node, "output_dtype", 0)) LAZY_TRY(b, onnx_dtype(onnx_int(node, "output_dtype", 0), &dtype));
  return convert_late(b, *onnx_input(node, 0), *onnx_input(node, 1), zero, onnx_int(node, "axis", 1), dtype);
}

lazy onnx_dequantize_columns(builder *b, const onnx_node *node, lazy x, lazy scales, lazy zeros) {
  weft_tensor given[2];
  for (int i = 0; i < 2; i++) {
    int tensor = lazy_dense(b, i ? zeros : scales);
    given[i] = (weft_tensor){builder_type(b, tensor), (void *)builder_data(b, tensor)};
    LAZY_SUPPORTS(b, given[i].data && builder_elements(b, tensor) > 0 && builder_elements(b, tensor) <= GRAPH_MAX_ITEMS,
                  "its weights need constant scales and zero points");
  }
  lazy_quant quant = {.dtype = zeros.type.dtype, .axis = -1};
  LAZY_TRY(b, join(&node->context->memory, &given[0], &given[1], &quant.values));
  return lazy_dequantize(b, x, quant);
}

lazy onnx_dequantize_by(builder *b, const onnx_node *node, lazy x, size_t scale_at, size_t zero_at) {
  const lazy *scale = onnx_input(node, scale_at), *zero = onnx_input(node, zero_at);
  LAZY_REQUIRE(b, scale, "input %zu is missing", scale_at);
  if (!lazy_is_constant(b, scale) || (zero && !lazy_is_constant(b, zero)))
    return convert_late(b, x, *scale, zero, -1, WEFT_FLOAT32);
  return onnx_dequantize_columns(b, node, x, *scale, zero ? *zero : lazy_scalar(b, x.type.dtype, 0));
}

lazy onnx_through_bytes(builder *b, lazy x) {
  x = lazy_evaluate(b, x);
  dynamic_tensors made = builder_dynamic_quantize(b, x.tensor);
  lazy zero = lazy_of(b, made.zero);
  return convert_late(b, lazy_with(b, x, made.bytes), lazy_of(b, made.scale), &zero, 0, WEFT_FLOAT32);
}
