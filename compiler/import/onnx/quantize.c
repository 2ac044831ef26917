#include "compiler/import/onnx/quantize.h"

#include "compiler/import/onnx/operators.h"
#include "driver/base/kernels/cell.h"

static weft_status read_parameter(onnx_importer *im, const onnx_node *node, size_t at, weft_tensor *constant) {
  WEFT_TRY(onnx_constant_input(im, node, at, constant));
  const weft_type *type = &constant->type;
  OP_REQUIRE(weft_type_elements(type) > 0, "'%s' is empty", node->inputs[at]->text);
  OP_SUPPORTS(op_volume(type, 0, type->rank - 1) == 1 && weft_type_elements(type) <= GRAPH_MAX_ITEMS,
              "scales and zero points must be scalars or vectors");
  return WEFT_OK;
}

// One of the two may be a scalar where the other is a vector.
static weft_status join(onnx_importer *im, const weft_tensor *scales, const weft_tensor *zeros, onnx_quant *quant) {
  int64_t scale_count = weft_type_elements(&scales->type), zero_count = weft_type_elements(&zeros->type);
  int count = (int)(scale_count > zero_count ? scale_count : zero_count);
  OP_REQUIRE(scale_count == zero_count || scale_count == 1 || zero_count == 1, "%lld scales but %lld zero points",
             (long long)scale_count, (long long)zero_count);
  OP_SUPPORTS(scales->type.dtype == WEFT_FLOAT32, "scales must be float32");
  weft_dtype dtype = zeros->type.dtype;
  OP_REQUIRE(op_is_8bit(dtype) || op_is_16bit(dtype) || dtype == WEFT_INT32, "%s is not a quantised type",
             weft_dtype_name(dtype));
  float *all_scales = pool_alloc(&im->memory, count, sizeof *all_scales);
  int32_t *all_zeros = pool_alloc(&im->memory, count, sizeof *all_zeros);
  if (!all_scales || !all_zeros) return WEFT_NO_MEMORY;
  for (int i = 0; i < count; i++) {
    all_scales[i] = ((const float *)scales->data)[i % scale_count];
    all_zeros[i] = (int32_t)array_load(dtype, zeros->data, i % zero_count).whole;
  }
  *quant = (onnx_quant){.values = {count, all_scales, all_zeros}, .dtype = dtype};
  return op_check_quant(&quant->values, dtype, count, "quantisation");
}

weft_status onnx_read_quant(onnx_importer *im, const onnx_node *node, size_t scale_at, weft_dtype dtype,
                            onnx_quant *quant) {
  if (node->merged) {
    *quant = *node->merged;
    return WEFT_OK;
  }
  OP_SUPPORTS(onnx_int(node, "block_size", 0) == 0, "blocked quantisation is not supported");
  if (onnx_is(node, "QuantizeLinear") && onnx_int(node, "output_dtype", 0))
    WEFT_TRY(onnx_dtype(onnx_int(node, "output_dtype", 0), &dtype));
  weft_tensor scales, zeros = {{.dtype = dtype}, &(int64_t){0}};
  WEFT_TRY(read_parameter(im, node, scale_at, &scales));
  if (onnx_input(node, scale_at + 1)) WEFT_TRY(read_parameter(im, node, scale_at + 1, &zeros));
  return join(im, &scales, &zeros, quant);
}

weft_status onnx_read_zeros(onnx_importer *im, size_t at, weft_dtype dtype, onnx_quant *quant) {
  weft_tensor scale = {{.dtype = WEFT_FLOAT32}, &(float){1}}, zeros = {{.dtype = dtype}, &(int64_t){0}};
  if (onnx_input(im->node, at)) WEFT_TRY(read_parameter(im, im->node, at, &zeros));
  return join(im, &scale, &zeros, quant);
}

static weft_status place_axis(onnx_quant *quant, const weft_type *type) {
  if (quant->values.count == 1) return WEFT_OK;
  WEFT_TRY(op_axis(quant->axis, type->rank, &quant->axis));
  OP_REQUIRE(type->shape[quant->axis] == quant->values.count, "%d scales for an axis of %lld", quant->values.count,
             (long long)type->shape[quant->axis]);
  return WEFT_OK;
}

weft_status onnx_dequantize(onnx_importer *im, onnx_value *value, const onnx_quant *quant) {
  OP_REQUIRE(value->type.dtype == quant->dtype, "the data is %s but its zero point is %s",
             weft_dtype_name(value->type.dtype), weft_dtype_name(quant->dtype));
  WEFT_TRY(onnx_evaluate(im, value));
  if (quant->values.count > 1) WEFT_TRY(onnx_settle(im, value));
  value->dequantize = *quant;
  value->type.dtype = WEFT_FLOAT32;
  graph_tensor *tensor = &im->g->tensors[value->tensor];
  if (!tensor->data && !tensor->quant.count && quant->values.count == 1)
    WEFT_TRY(graph_copy_quant(im->g, &quant->values, &tensor->quant));
  return place_axis(&value->dequantize, &value->type);
}

weft_status onnx_quantize(onnx_importer *im, onnx_value *value, const onnx_quant *quant) {
  OP_SUPPORTS(value->type.dtype == WEFT_FLOAT32 && quant->dtype != WEFT_INT32, "it quantises %s to %s",
              weft_dtype_name(value->type.dtype), weft_dtype_name(quant->dtype));
  graph_node node = {.op = GRAPH_QUANTIZE, .output_quant = quant->values};
  if (quant->values.count == 1) return onnx_map(im, node, quant->dtype, value, 1, value);
  onnx_quant placed = *quant;
  int tensor;
  WEFT_TRY(place_axis(&placed, &value->type));
  WEFT_TRY(onnx_dense(im, *value, &tensor));
  weft_type type = value->type;
  type.dtype = quant->dtype;
  node = (graph_node){
      .op = GRAPH_QUANTIZE, GRAPH_INPUTS(tensor), .quantize = {placed.axis}, .output_quant = quant->values};
  WEFT_TRY(onnx_emit(im, node, &type, &tensor));
  *value = onnx_plain(im, tensor);
  return WEFT_OK;
}

bool onnx_is_dequantized(const onnx_value *value, weft_dtype dtype) {
  return value->dequantize.values.count == 1 && value->dequantize.dtype == dtype && op_is_8bit(dtype);
}

weft_status onnx_quantized_input(onnx_importer *im, size_t at, int axis, onnx_value *value) {
  OP_REQUIRE(onnx_input(im->node, at), "input %zu is missing", at);
  *value = *onnx_input(im->node, at);
  onnx_quant quant;
  WEFT_TRY(onnx_read_quant(im, im->node, at + 1, value->type.dtype, &quant));
  quant.axis = axis;
  return onnx_dequantize(im, value, &quant);
}

weft_status onnx_result_quant(onnx_importer *im, size_t scale_at, weft_dtype dtype, onnx_quant *quant) {
  if (!onnx_is_qlinear(im)) return onnx_find_quantizer(im, quant);
  WEFT_TRY(onnx_read_quant(im, im->node, scale_at, dtype, quant));
  OP_REQUIRE(quant->values.count == 1 && op_is_8bit(quant->dtype), "the output needs one scale and an 8-bit type");
  return WEFT_OK;
}

weft_status onnx_define_quantized(onnx_importer *im, onnx_value bytes, const onnx_quant *quant) {
  if (!onnx_is_qlinear(im)) WEFT_TRY(onnx_dequantize(im, &bytes, quant));
  return onnx_define(im, 0, bytes);
}

weft_status onnx_define_real(onnx_importer *im, onnx_value value, const onnx_quant *quant) {
  bool by_table = value.lookup != GRAPH_NONE && value.type.dtype == WEFT_FLOAT32 && quant->values.count;
  if (!by_table && !onnx_is_qlinear(im)) return onnx_define(im, 0, value);
  WEFT_TRY(onnx_quantize(im, &value, quant));
  return onnx_define_quantized(im, value, quant);
}

static int axis_attribute(const onnx_node *node) {
  int64_t axis = onnx_int(node, "axis", 1);
  return axis < -WEFT_MAX_RANK || axis > WEFT_MAX_RANK ? WEFT_MAX_RANK : (int)axis;
}

weft_status onnx_import_quantize(onnx_importer *im) {
  onnx_value value = *onnx_input(im->node, 0);
  onnx_quant quant;
  WEFT_TRY(onnx_read_quant(im, im->node, 1, WEFT_UINT8, &quant));
  quant.axis = axis_attribute(im->node);
  WEFT_TRY(onnx_quantize(im, &value, &quant));
  return onnx_define(im, 0, value);
}

weft_status onnx_import_dequantize(onnx_importer *im) {
  int64_t result = onnx_int(im->node, "output_dtype", 0);
  OP_SUPPORTS(result == 0 || result == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, "the output must be float32");
  onnx_value value;
  WEFT_TRY(onnx_quantized_input(im, 0, axis_attribute(im->node), &value));
  return onnx_define(im, 0, value);
}

// The least or greatest of 0 and all elements.
static weft_status extreme(onnx_importer *im, onnx_value *value, array_binary function) {
  WEFT_TRY(onnx_reduce(im, value, function, (1U << value->type.rank) - 1));
  WEFT_TRY(onnx_reshape(im, value, (weft_type){0}));
  return onnx_binary_with(im, value, function, 0);
}

weft_status onnx_import_dynamic_quantize(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0), one;
  WEFT_TRY(onnx_evaluate(im, &x));
  onnx_value zero = x, range = x;
  WEFT_TRY(extreme(im, &zero, ARRAY_MINIMUM));
  WEFT_TRY(extreme(im, &range, ARRAY_MAXIMUM));
  WEFT_TRY(onnx_binary(im, &range, ARRAY_SUBTRACT, zero));
  onnx_value scale = range, step = range;
  WEFT_TRY(onnx_binary_with(im, &step, ARRAY_DIVIDE, UINT8_MAX));
  WEFT_TRY(onnx_scalar(im, WEFT_FLOAT32, 1, &one));
  WEFT_TRY(onnx_choose(im, &scale, ARRAY_EQUAL, 0, one, step));
  WEFT_TRY(onnx_binary(im, &zero, ARRAY_DIVIDE, scale));
  WEFT_TRY(onnx_unary(im, &zero, ARRAY_NEGATE));
  WEFT_TRY(onnx_unary(im, &zero, ARRAY_ROUND_EVEN));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_DIVIDE, scale));
  WEFT_TRY(onnx_unary(im, &x, ARRAY_ROUND_EVEN));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_ADD, zero));
  WEFT_TRY(onnx_convert(im, &x, WEFT_UINT8));
  WEFT_TRY(onnx_convert(im, &zero, WEFT_UINT8));
  WEFT_TRY(onnx_define(im, 0, x));
  WEFT_TRY(onnx_define(im, 1, scale));
  return onnx_define(im, 2, zero);
}

weft_status onnx_unary_operand(onnx_importer *im, onnx_value *x, onnx_quant *result) {
  *x = *onnx_input(im->node, 0);
  WEFT_TRY(onnx_result_quant(im, 3, x->type.dtype, result));
  return onnx_is_qlinear(im) ? onnx_quantized_input(im, 0, 1, x) : WEFT_OK;
}
