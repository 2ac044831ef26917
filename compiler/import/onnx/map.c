// Element-wise work. On a function of one 8-bit tensor it is done to the 256 possible values instead, at import.
#include <string.h>

#include "compiler/import/onnx/value.h"

enum { MAX_OPERANDS = 3, BYTE_VALUES = 256 };

static bool is_of_bytes(const onnx_importer *im, const onnx_value *value) {
  return op_is_8bit(onnx_tensor_type(im, value->tensor).dtype) && value->dequantize.values.count <= 1;
}

static weft_status dequantize_tensor(onnx_importer *im, const onnx_value *value, int *tensor) {
  const onnx_quant *quant = &value->dequantize;
  int64_t axis = onnx_stored_axis(value, quant->axis);
  weft_type type = onnx_tensor_type(im, *tensor);
  type.dtype = WEFT_FLOAT32;
  graph_node node = {.op = GRAPH_DEQUANTIZE,
                     GRAPH_INPUTS(*tensor),
                     .input_quant = {quant->values},
                     .dequantize = {quant->values.count > 1 ? axis : 0}};
  return onnx_emit(im, node, &type, tensor);
}

static weft_status look_up(onnx_importer *im, int lookup, int *tensor) {
  weft_type type = onnx_tensor_type(im, *tensor);
  const graph_tensor *table = &im->g->tensors[lookup];
  bool identity = table->type.dtype == type.dtype && table->data;
  for (int i = 0; identity && i < BYTE_VALUES; i++) identity = ((const uint8_t *)table->data)[i] == i;
  if (identity) return WEFT_OK;
  type.dtype = table->type.dtype;
  if (op_is_8bit(type.dtype))
    return onnx_emit(im, (graph_node){.op = GRAPH_TABLE, GRAPH_INPUTS(*tensor, lookup)}, &type, tensor);
  return onnx_emit(im, (graph_node){.op = GRAPH_GATHER, GRAPH_INPUTS(lookup, *tensor), .gather = {0}}, &type, tensor);
}

weft_status onnx_lookup(onnx_importer *im, const onnx_value *value, int *lookup) {
  *lookup = value->lookup;
  if (*lookup != GRAPH_NONE || !is_of_bytes(im, value)) return WEFT_OK;
  uint8_t bytes[BYTE_VALUES];
  for (int i = 0; i < BYTE_VALUES; i++) bytes[i] = (uint8_t)i;
  onnx_value all;
  WEFT_TRY(onnx_constant(im, &(weft_type){onnx_tensor_type(im, value->tensor).dtype, 1, {BYTE_VALUES}}, bytes, &all));
  *lookup = all.tensor;
  return value->dequantize.values.count ? dequantize_tensor(im, value, lookup) : WEFT_OK;
}

weft_status onnx_evaluate(onnx_importer *im, onnx_value *value) {
  if (value->dequantize.values.count) WEFT_TRY(dequantize_tensor(im, value, &value->tensor));
  if (value->lookup != GRAPH_NONE) WEFT_TRY(look_up(im, value->lookup, &value->tensor));
  *value = onnx_stored(im, *value);
  return WEFT_OK;
}

weft_status onnx_hide_dequantize(onnx_importer *im, onnx_value *value) {
  if (!is_of_bytes(im, value)) return onnx_evaluate(im, value);
  if (value->dequantize.values.count) WEFT_TRY(onnx_lookup(im, value, &value->lookup));
  value->dequantize = (onnx_quant){0};
  return WEFT_OK;
}

static bool is_scalar(const onnx_importer *im, const onnx_value *value, int rank) {
  return onnx_is_constant(im, value) && weft_type_elements(&value->type) == 1 && value->type.rank <= rank;
}

static weft_status scalar_tensor(onnx_importer *im, onnx_value value, int *tensor) {
  WEFT_TRY(onnx_reshape(im, &value, (weft_type){0}));
  return onnx_dense(im, value, tensor);
}

static bool same_layout(const onnx_importer *im, const onnx_value *a, const onnx_value *b) {
  weft_type left = onnx_tensor_type(im, a->tensor), right = onnx_tensor_type(im, b->tensor), model = b->type;
  right.dtype = left.dtype;
  model.dtype = a->type.dtype;
  return weft_type_equal(&left, &right) && weft_type_equal(&a->type, &model) && a->reshaped == b->reshaped &&
         memcmp(a->axes, b->axes, left.rank * sizeof *a->axes) == 0;
}

// The table that made `tensor` from `source`, or GRAPH_NONE. Seeing through it keeps x * sigmoid(x) on the device.
static int table_between(const onnx_importer *im, int source, int tensor) {
  const graph_node *producer = tensor == source ? NULL : onnx_recent_producer(im, tensor);
  return producer && producer->op == GRAPH_TABLE && producer->inputs[0] == source ? producer->inputs[1] : GRAPH_NONE;
}

// The operand that the result can take its layout from, because every other is a scalar or has that layout too.
// With `of_bytes`, they must also all be functions of its bytes.
static const onnx_value *find_lead(const onnx_importer *im, const onnx_value *operands, size_t count, bool of_bytes) {
  for (const onnx_value *lead = operands; lead < operands + count; lead++) {
    bool leads = !of_bytes || !onnx_is_constant(im, lead);
    for (const onnx_value *other = operands; leads && other < operands + count; other++) {
      if (is_scalar(im, other, lead->type.rank)) continue;
      leads = same_layout(im, lead, other) && other->dequantize.values.count <= 1;
      if (leads && of_bytes)
        leads = is_of_bytes(im, other) &&
                (other->tensor == lead->tensor || table_between(im, lead->tensor, other->tensor) != GRAPH_NONE);
    }
    if (leads) return lead;
  }
  return NULL;
}

static weft_status map_lookups(onnx_importer *im, graph_node node, weft_dtype dtype, const onnx_value *operands,
                               onnx_value *lead) {
  for (int i = 0; i < node.input_count; i++) {
    if (is_scalar(im, &operands[i], lead->type.rank)) {
      WEFT_TRY(scalar_tensor(im, operands[i], &node.inputs[i]));
      continue;
    }
    WEFT_TRY(onnx_lookup(im, &operands[i], &node.inputs[i]));
    int table = table_between(im, lead->tensor, operands[i].tensor);
    if (table == GRAPH_NONE) continue;
    im->g->layers[onnx_recent_producer(im, operands[i].tensor)->layer].merged_into = im->node->layer;
    WEFT_TRY(look_up(im, node.inputs[i], &table));
    node.inputs[i] = table;
  }
  *lead = onnx_stored(im, *lead);
  lead->type.dtype = dtype;
  WEFT_TRY(onnx_emit(im, node, &(weft_type){dtype, 1, {BYTE_VALUES}}, &lead->lookup));
  return op_is_8bit(dtype) ? onnx_evaluate(im, lead) : WEFT_OK;
}

static weft_status map_alike(onnx_importer *im, graph_node node, weft_dtype dtype, const onnx_value *operands,
                             onnx_value *lead) {
  weft_type type = onnx_tensor_type(im, lead->tensor);
  bool single = weft_type_elements(&type) == 1;
  for (int i = 0; i < node.input_count; i++) {
    onnx_value operand = operands[i];
    if (!(single && same_layout(im, lead, &operand)) && is_scalar(im, &operand, lead->type.rank)) {
      WEFT_TRY(scalar_tensor(im, operand, &node.inputs[i]));
    } else {
      WEFT_TRY(onnx_evaluate(im, &operand));
      node.inputs[i] = operand.tensor;
    }
  }
  type.dtype = dtype;
  WEFT_TRY(onnx_emit(im, node, &type, &lead->tensor));
  *lead = onnx_stored(im, *lead);
  return WEFT_OK;
}

static weft_status map_broadcast(onnx_importer *im, graph_node node, weft_dtype dtype, onnx_value *operands,
                                 onnx_value *result) {
  weft_type type = {.dtype = dtype}, stored = type;
  for (int i = 0; i < node.input_count; i++) WEFT_TRY(op_broadcast(&type, &operands[i].type, &type));
  WEFT_TRY(onnx_align(im, operands, node.input_count));
  for (int i = 0; i < node.input_count; i++) {
    WEFT_TRY(onnx_evaluate(im, &operands[i]));
    node.inputs[i] = operands[i].tensor;
    WEFT_TRY(op_broadcast(&stored, op_input(im->g, &node, i), &stored));
  }
  *result = operands[0];
  result->type = type;
  return onnx_emit(im, node, &stored, &result->tensor);
}

weft_status onnx_map(onnx_importer *im, graph_node node, weft_dtype dtype, const onnx_value *operands, size_t count,
                     onnx_value *result) {
  int inputs[MAX_OPERANDS];
  onnx_value copies[MAX_OPERANDS];
  memcpy(copies, operands, count * sizeof *copies);
  node.inputs = inputs;
  node.input_count = (int)count;
  for (size_t i = 0; i < count; i++)
    if (copies[i].dequantize.values.count > 1) WEFT_TRY(onnx_evaluate(im, &copies[i]));
  const onnx_value *of_bytes = find_lead(im, copies, count, true);
  const onnx_value *lead = of_bytes ? of_bytes : find_lead(im, copies, count, false);
  if (!lead) return map_broadcast(im, node, dtype, copies, result);
  *result = *lead;
  return (of_bytes ? map_lookups : map_alike)(im, node, dtype, copies, result);
}

weft_status onnx_convert(onnx_importer *im, onnx_value *value, weft_dtype dtype) {
  if (value->type.dtype == dtype) return WEFT_OK;
  return onnx_map(im, (graph_node){.op = GRAPH_CONVERT}, dtype, value, 1, value);
}

weft_status onnx_unary(onnx_importer *im, onnx_value *value, array_unary function) {
  return onnx_map(im, (graph_node){.op = GRAPH_UNARY, .unary = {function}}, value->type.dtype, value, 1, value);
}

weft_status onnx_binary(onnx_importer *im, onnx_value *value, array_binary function, onnx_value other) {
  graph_node node = {.op = GRAPH_BINARY, .binary = {function}};
  return onnx_map(im, node, value->type.dtype, (onnx_value[]){*value, other}, 2, value);
}

weft_status onnx_binary_with(onnx_importer *im, onnx_value *value, array_binary function, double number) {
  onnx_value other;
  WEFT_TRY(onnx_scalar(im, value->type.dtype, number, &other));
  return onnx_binary(im, value, function, other);
}

weft_status onnx_choose(onnx_importer *im, onnx_value *value, array_comparison comparison, double number,
                        onnx_value where_true, onnx_value where_false) {
  onnx_value bound, holds;
  WEFT_TRY(onnx_scalar(im, value->type.dtype, number, &bound));
  graph_node compare = {.op = GRAPH_COMPARE, .compare = {comparison}};
  WEFT_TRY(onnx_map(im, compare, WEFT_BOOL, (onnx_value[]){*value, bound}, 2, &holds));
  return onnx_map(im, (graph_node){.op = GRAPH_SELECT}, where_true.type.dtype,
                  (onnx_value[]){holds, where_true, where_false}, 3, value);
}
