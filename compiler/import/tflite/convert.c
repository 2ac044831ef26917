#include "compiler/import/tflite/convert.h"

#include <math.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "driver/base/kernels/numerics.h"

enum { RECENT_NODES = 8, MAX_FOLDED_BYTES = 16 << 20 };

weft_status tflite_spend(tflite_session *session, int64_t bytes) {
  session->budget -= bytes;
  OP_SUPPORTS(session->budget >= 0, "the model unpacks to more than 64 MiB plus 16 times its file's size");
  return WEFT_OK;
}

static weft_status add_tensor(const tflite_op *op, const weft_type *type, const void *data, tflite_value *result) {
  graph *g = op->session->g;
  WEFT_TRY(weft_type_check(type));
  WEFT_TRY(tflite_spend(op->session, (int64_t)(sizeof(graph_tensor) + (data ? weft_type_bytes(type) : 0))));
  WEFT_TRY(graph_add_tensor(g, "", type, data, &result->index));
  graph_tensor *tensor = &g->tensors[result->index];
  tensor->name = pool_format(&g->memory, "%.200s/%d", g->layers[op->layer].name, result->index);
  result->name = tensor->name;
  result->type = tensor->type;
  result->data = tensor->data;
  return tensor->name ? WEFT_OK : WEFT_NO_MEMORY;
}

weft_status tflite_constant(const tflite_op *op, weft_type type, const void *data, tflite_value *result) {
  *result = (tflite_value){0};
  return add_tensor(op, &type, data, result);
}

// Work that the device can do is left to it, even on constants.
static bool is_worth_folding(const graph *g, const graph_node *node) {
  bool heavy = node->window.kernel[0] || node->op == GRAPH_MATMUL;
  return !heavy && interpret_can_fold(g, node) &&
         (node->op == GRAPH_RESHAPE || weft_type_bytes(op_output(g, node)) <= MAX_FOLDED_BYTES);
}

weft_status tflite_emit(const tflite_op *op, graph_node node, weft_type type, tflite_value *result) {
  graph *g = op->session->g;
  WEFT_TRY(add_tensor(op, &type, NULL, result));
  node.layer = op->layer;
  node.output = result->index;
  node.rule = GRAPH_RULE_TFLITE;
  WEFT_TRY(tflite_spend(op->session, (int64_t)sizeof node + node.input_quant[1].count * INT64_C(8)));
  if (!is_worth_folding(g, &node)) {
    WEFT_TRY(graph_check_node(g, &node));
    return graph_add_node(g, &node);
  }
  size_t read = weft_type_bytes(op_input(g, &node, 0)), written = weft_type_bytes(&type);
  WEFT_TRY(tflite_spend(
      op->session, (int64_t)(node.op == GRAPH_SLICE || node.op == GRAPH_GATHER || written > read ? written : read)));
  WEFT_TRY(interpret_fold(g, &node));
  result->data = g->tensors[result->index].data;
  return WEFT_OK;
}

weft_status tflite_reshape(const tflite_op *op, tflite_value *x, weft_type shape) {
  shape.dtype = x->type.dtype;
  if (weft_type_equal(&x->type, &shape)) return WEFT_OK;
  return tflite_emit(op, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(x->index)}, shape, x);
}

weft_status tflite_finish(const tflite_op *op, tflite_value x, weft_type shape) {
  WEFT_TRY(tflite_reshape(op, &x, shape));
  op->outputs[0] = x;
  for (int i = 0; i < op->input_count; i++) {
    if (op->inputs[i].index != x.index) continue;
    return tflite_emit(op, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(x.index)}, x.type, op->outputs);
  }
  return WEFT_OK;
}

weft_status tflite_transpose(const tflite_op *op, tflite_value *x, const int64_t *axes) {
  weft_type type = x->type;
  for (int i = 0; i < type.rank; i++) type.shape[i] = x->type.shape[axes[i]];
  graph_node node = {.op = GRAPH_TRANSPOSE, GRAPH_INPUTS(x->index)};
  memcpy(node.transpose.order, axes, type.rank * sizeof *axes);
  return tflite_emit(op, node, type, x);
}

weft_status tflite_combine(const tflite_op *op, array_binary function, tflite_value *x, const tflite_value *other) {
  weft_type type;
  WEFT_TRY(op_broadcast(&x->type, &other->type, &type));
  return tflite_emit(op, (graph_node){.op = GRAPH_BINARY, GRAPH_INPUTS(x->index, other->index), .binary = {function}},
                     type, x);
}

weft_status tflite_convert(const tflite_op *op, tflite_value *x, weft_dtype dtype) {
  weft_type type = x->type;
  type.dtype = dtype;
  return tflite_emit(op, (graph_node){.op = GRAPH_CONVERT, GRAPH_INPUTS(x->index)}, type, x);
}

weft_status tflite_look_up(const tflite_op *op, tflite_value *x, const uint8_t table[256]) {
  weft_type type = x->type;
  type.dtype = op->declared->type.dtype;
  WEFT_TRY(op_check_8bit(&type, "output"));
  tflite_value entries;
  WEFT_TRY(tflite_constant(op, (weft_type){type.dtype, 1, {256}}, table, &entries));
  return tflite_emit(op, (graph_node){.op = GRAPH_TABLE, GRAPH_INPUTS(x->index, entries.index)}, type, x);
}

static bool is_single_constant(const tflite_value *value) {
  return value->data && weft_type_elements(&value->type) == 1;
}

// Follows a tensor back through recent tables. Returns the tensor that they start from, and what each of its bytes
// becomes.
static int trace_tables(graph *g, int tensor, int heir, uint8_t entries[256]) {
  for (int i = 0; i < 256; i++) entries[i] = (uint8_t)i;
  for (int n = g->node_count - 1; n >= 0 && n >= g->node_count - RECENT_NODES; n--) {
    const graph_node *node = &g->nodes[n];
    if (node->op != GRAPH_TABLE || node->output != tensor) continue;
    const uint8_t *table = g->tensors[node->inputs[1]].data;
    uint8_t later[256];
    memcpy(later, entries, sizeof later);
    for (int i = 0; i < 256; i++) entries[i] = later[table[i]];
    if (heir != GRAPH_NONE) g->layers[node->layer].merged_into = heir;
    tensor = node->inputs[0];
  }
  return tensor;
}

weft_status tflite_prefer_table(const tflite_op *op, tflite_converter *convert) {
  graph *g = op->session->g;
  tflite_value inputs[TFLITE_INPUT_SLOTS] = {op->inputs[0], op->inputs[1]}, table;
  bool single[2] = {is_single_constant(&inputs[0]), is_single_constant(&inputs[1])};
  tflite_value x = inputs[single[0]];
  if (!op_is_8bit(x.type.dtype) || x.data) return convert(op);
  uint8_t entries[2][256];
  if (single[0] || single[1]) {
    for (int i = 0; i < 256; i++) entries[single[0]][i] = (uint8_t)i;
  } else {
    x.index = trace_tables(g, inputs[0].index, GRAPH_NONE, entries[0]);
    if (x.index != trace_tables(g, inputs[1].index, GRAPH_NONE, entries[1])) return convert(op);
    for (int i = 0; i < 2; i++) trace_tables(g, inputs[i].index, op->layer, entries[i]);
  }
  // On constants that hold an operand's value for every byte, the converter's nodes fold into the table.
  for (int i = 0; i < 2; i++) {
    if (!single[i]) WEFT_TRY(add_tensor(op, &(weft_type){inputs[i].type.dtype, 1, {256}}, entries[i], &inputs[i]));
  }
  tflite_op trial = *op;
  trial.inputs = inputs;
  trial.input_count = 2;
  trial.outputs = &table;
  WEFT_TRY(convert(&trial));
  weft_type shape;
  WEFT_TRY(op_broadcast(&op->inputs[0].type, &op->inputs[1].type, &shape));
  WEFT_TRY(tflite_look_up(op, &x, table.data));
  return tflite_finish(op, x, shape);
}

weft_status tflite_clamp_float(const tflite_op *op, tflite_value *x, float low, float high) {
  if (isinf(low) && isinf(high)) return WEFT_OK;
  OP_SUPPORTS(x->type.dtype == WEFT_FLOAT32, "an activation on %s", weft_dtype_name(x->type.dtype));
  tflite_value least, greatest;
  WEFT_TRY(tflite_constant(op, (weft_type){.dtype = WEFT_FLOAT32}, &low, &least));
  WEFT_TRY(tflite_constant(op, (weft_type){.dtype = WEFT_FLOAT32}, &high, &greatest));
  return tflite_emit(op, (graph_node){.op = GRAPH_CLAMP, GRAPH_INPUTS(x->index, least.index, greatest.index)}, x->type,
                     x);
}

weft_status tflite_integers(const tflite_op *op, int i, int most, int64_t *values, int *count) {
  const tflite_value *list = &op->inputs[i];
  OP_REQUIRE(list->type.dtype == WEFT_INT32 || list->type.dtype == WEFT_INT64, "input %d: expected integers, got %s", i,
             weft_dtype_name(list->type.dtype));
  int64_t elements = weft_type_elements(&list->type);
  OP_SUPPORTS(list->data || elements == 0, "input %d must be a constant", i);
  OP_SUPPORTS(elements <= most, "input %d has more than %d values", i, most);
  for (int k = 0; k < elements; k++) {
    int64_t value =
        list->type.dtype == WEFT_INT32 ? ((const int32_t *)list->data)[k] : ((const int64_t *)list->data)[k];
    values[k] = numerics_clamp(value, INT32_MIN, INT32_MAX);
  }
  *count = (int)elements;
  return WEFT_OK;
}

weft_status tflite_exact_integers(const tflite_op *op, int i, int count, int64_t *values) {
  int64_t elements = weft_type_elements(&op->inputs[i].type);
  OP_REQUIRE(elements == count, "input %d: expected %d values, got %lld", i, count, (long long)elements);
  return tflite_integers(op, i, count, values, &count);
}

weft_status tflite_integer_pairs(const tflite_op *op, int i, int count, int64_t *values) {
  const weft_type *type = &op->inputs[i].type;
  OP_REQUIRE(type->rank == 2 && type->shape[1] == 2, "input %d: expected shape (%d, 2)", i, count);
  return tflite_exact_integers(op, i, 2 * count, values);
}

weft_status tflite_axis_set(const tflite_op *op, unsigned *axes) {
  int64_t given[2 * WEFT_MAX_RANK];
  int count, axis, rank = op->inputs[0].type.rank;
  WEFT_TRY(tflite_integers(op, 1, 2 * WEFT_MAX_RANK, given, &count));
  *axes = 0;
  for (int i = 0; i < count && rank > 0; i++) {
    WEFT_TRY(op_axis(given[i], rank, &axis));
    *axes |= 1U << axis;
  }
  return WEFT_OK;
}

weft_status tflite_need_quantized(const tflite_op *op, const tflite_value *value) {
  weft_dtype dtype = value->type.dtype;
  if (dtype == WEFT_FLOAT32) op->session->is_float = true;
  OP_SUPPORTS(op_is_8bit(dtype), "works on %s, not int8 or uint8", weft_dtype_name(dtype));
  OP_SUPPORTS(value->quant.count == 1, "needs one scale for each activation tensor");
  OP_REQUIRE(value->quant.scales[0] > 0, "the scale of '%s' is %g", value->name, value->quant.scales[0]);
  return op_check_quant(&value->quant, dtype, 1, value->name);
}

weft_status tflite_fused_range(const tflite_op *op, int field, float *low, float *high) {
  static const float ranges[][2] = {[FUSED_NONE] = {-INFINITY, INFINITY},
                                    [FUSED_RELU] = {0, INFINITY},
                                    [FUSED_RELU_N1_TO_1] = {-1, 1},
                                    [FUSED_RELU6] = {0, 6}};
  int fused = field == GRAPH_NONE ? FUSED_NONE : tflite_byte_option(op, field);
  OP_SUPPORTS(fused >= FUSED_NONE && fused <= FUSED_RELU6, "has fused activation %d, which is not a ReLU", fused);
  *low = ranges[fused][0];
  *high = ranges[fused][1];
  return WEFT_OK;
}

int32_t tflite_stored_bound(const tflite_op *op, float bound) {
  const tflite_value *y = op->declared;
  return numerics_quantize(GRAPH_RULE_TFLITE, bound, graph_scale(&y->quant, 0), graph_zero(&y->quant, 0),
                           op_lowest(y->type.dtype), op_highest(y->type.dtype));
}

weft_status tflite_quantize_node(const tflite_op *op, int fused_field, graph_node *node) {
  WEFT_TRY(tflite_need_quantized(op, &op->inputs[0]));
  WEFT_TRY(tflite_need_quantized(op, op->declared));
  float low, high;
  WEFT_TRY(tflite_fused_range(op, fused_field, &low, &high));
  OP_REQUIRE(isinf(high) || high / op->declared->quant.scales[0] <= 0x1p31F,
             "the output's scale is too small for its activation");
  node->input_quant[0] = op->inputs[0].quant;
  node->output_quant = op->declared->quant;
  node->low = tflite_stored_bound(op, low);
  node->high = tflite_stored_bound(op, high);
  return WEFT_OK;
}
