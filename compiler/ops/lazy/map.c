#include "compiler/ops/lazy/map.h"

#include <string.h>

enum { MAX_OPERANDS = 3, MAX_TABLES_IN_A_ROW = 16 };

static bool is_scalar(const builder *b, const lazy *x, int rank) {
  return lazy_is_constant(b, x) && weft_type_elements(&x->type) == 1 && x->type.rank <= rank;
}

static int scalar_tensor(builder *b, lazy x) { return lazy_dense(b, lazy_reshape(b, x, (weft_type){0})); }

static bool same_shape(weft_type a, weft_type b) {
  a.dtype = b.dtype;
  return weft_type_equal(&a, &b);
}

static bool same_layout(const builder *b, const lazy *x, const lazy *y) {
  weft_type stored = builder_type(b, x->tensor);
  return same_shape(stored, builder_type(b, y->tensor)) && same_shape(x->type, y->type) && x->reshaped == y->reshaped &&
         memcmp(x->axes, y->axes, stored.rank * sizeof *x->axes) == 0;
}

// The operand that the result can take its layout from, because every other is a scalar or has that layout too.
static const lazy *find_lead(const builder *b, const lazy *operands, int count) {
  for (const lazy *lead = operands; lead < operands + count; lead++) {
    bool leads = true;
    for (int i = 0; leads && i < count; i++)
      leads = is_scalar(b, &operands[i], lead->type.rank) || same_layout(b, lead, &operands[i]);
    if (leads && !is_scalar(b, lead, WEFT_MAX_RANK)) return lead;
  }
  return NULL;
}

// What a table looks up to make the tensor, or GRAPH_NONE.
static int looked_up(const builder *b, int tensor) {
  const graph_node *node = builder_made_by(b, tensor, GRAPH_TABLE);
  return node ? node->inputs[0] : GRAPH_NONE;
}

static bool comes_from(const builder *b, int tensor, int source) {
  for (int i = 0; i < MAX_TABLES_IN_A_ROW && tensor != source && tensor != GRAPH_NONE; i++)
    tensor = looked_up(b, tensor);
  return tensor == source;
}

// The nearest 8-bit tensor that every operand but the scalars is a function of, or GRAPH_NONE. Seeing through tables
// makes x * sigmoid(x) one table.
static int find_source(const builder *b, const lazy *operands, int count, const lazy *lead) {
  int source = lazy_is_constant(b, lead) ? GRAPH_NONE : lead->tensor;
  for (int depth = 0; depth < MAX_TABLES_IN_A_ROW && source != GRAPH_NONE; depth++, source = looked_up(b, source)) {
    bool common = true;
    for (const lazy *x = operands; common && x < operands + count; x++)
      common = is_scalar(b, x, lead->type.rank) || (lazy_is_of_bytes(b, x) && comes_from(b, x->tensor, source));
    if (common) return source;
  }
  return GRAPH_NONE;
}

// The value of x for each byte of `source`.
static int table_over(builder *b, int source, lazy x) {
  int table = lazy_table(b, &x);
  for (int tensor = x.tensor; tensor != source; tensor = looked_up(b, tensor)) {
    const graph_node *between = builder_producer(b, tensor);
    if (between->layer != GRAPH_NONE && between->layer != b->layer) b->g->layers[between->layer].merged_into = b->layer;
    lazy entries = lazy_of(b, between->inputs[1]);
    entries.table = table;
    table = lazy_evaluate(b, entries).tensor;
  }
  return table;
}

static lazy map_tables(builder *b, graph_node node, weft_dtype dtype, const lazy *operands, lazy result) {
  for (int i = 0; i < node.input_count; i++)
    node.inputs[i] = is_scalar(b, &operands[i], result.type.rank) ? scalar_tensor(b, operands[i])
                                                                  : table_over(b, result.tensor, operands[i]);
  result.table = lazy_node(b, node, dtype);
  result.type.dtype = builder_dtype(b, result.table);
  LAZY_STOP_IF_FAILED(b);
  return op_is_8bit(result.type.dtype) ? lazy_evaluate(b, result) : result;
}

static lazy map_alike(builder *b, graph_node node, weft_dtype dtype, const lazy *operands, const lazy *lead) {
  for (int i = 0; i < node.input_count; i++)
    node.inputs[i] =
        same_layout(b, lead, &operands[i]) ? lazy_evaluate(b, operands[i]).tensor : scalar_tensor(b, operands[i]);
  return lazy_with(b, lazy_stored(b, *lead), lazy_node(b, node, dtype));
}

static bool is_in_order(const lazy *x) {
  for (int i = 0; i < x->type.rank; i++)
    if (x->axes[i] != i) return false;
  return !x->reshaped;
}

static lazy map_broadcast(builder *b, graph_node node, weft_dtype dtype, lazy *operands) {
  // Checked first, so that a message has the model's shapes.
  weft_type whole = {.dtype = dtype};
  for (int i = 0; i < node.input_count; i++) LAZY_TRY(b, op_broadcast(&whole, &operands[i].type, &whole));
  // The device's operators want operands of one rank.
  bool aligns = op_is_8bit(dtype);
  for (int i = 0; i < node.input_count; i++) aligns |= !is_in_order(&operands[i]);
  if (aligns) lazy_align(b, operands, node.input_count);
  for (int i = 0; i < node.input_count; i++) node.inputs[i] = lazy_evaluate(b, operands[i]).tensor;
  int result = lazy_node(b, node, dtype);
  return aligns ? lazy_with(b, lazy_stored(b, operands[0]), result) : lazy_of(b, result);
}

lazy lazy_map(builder *b, graph_node node, weft_dtype dtype, const lazy *operands, int count) {
  int inputs[MAX_OPERANDS];
  lazy own[MAX_OPERANDS] = {0};
  node.inputs = inputs;
  node.input_count = count;
  for (int i = 0; i < count; i++)
    own[i] = operands[i].dequantize.values.count > 1 ? lazy_evaluate(b, operands[i]) : operands[i];
  LAZY_STOP_IF_FAILED(b);
  const lazy *lead = find_lead(b, own, count);
  if (!lead) return map_broadcast(b, node, dtype, own);
  bool worth_a_table = op_is_8bit(dtype) || dtype == WEFT_FLOAT32 || weft_type_elements(&lead->type) > 1;
  int source = worth_a_table ? find_source(b, own, count, lead) : GRAPH_NONE;
  if (source == GRAPH_NONE) return map_alike(b, node, dtype, own, lead);
  return map_tables(b, node, dtype, own, lazy_with(b, lazy_stored(b, *lead), source));
}

lazy lazy_convert(builder *b, lazy x, weft_dtype dtype) {
  return x.type.dtype == dtype ? x : lazy_map(b, (graph_node){.op = GRAPH_CONVERT}, dtype, &x, 1);
}

lazy lazy_unary(builder *b, array_unary function, lazy x) {
  return lazy_map(b, (graph_node){.op = GRAPH_UNARY, .unary = {function}}, x.type.dtype, &x, 1);
}

lazy lazy_binary(builder *b, array_binary function, lazy x, lazy y) {
  return lazy_map(b, (graph_node){.op = GRAPH_BINARY, .binary = {function}}, x.type.dtype, (lazy[]){x, y}, 2);
}

lazy lazy_binary_with(builder *b, array_binary function, lazy x, double number) {
  return lazy_binary(b, function, x, lazy_scalar(b, x.type.dtype, number));
}

lazy lazy_compare(builder *b, array_comparison function, lazy x, lazy y) {
  return lazy_map(b, (graph_node){.op = GRAPH_COMPARE, .compare = {function}}, WEFT_BOOL, (lazy[]){x, y}, 2);
}

lazy lazy_select(builder *b, lazy condition, lazy where_true, lazy where_false) {
  lazy operands[] = {condition, where_true, where_false};
  return lazy_map(b, (graph_node){.op = GRAPH_SELECT}, where_true.type.dtype, operands, 3);
}

static weft_status place_axis(lazy_quant *quant, const weft_type *type) {
  if (quant->values.count == 1) return WEFT_OK;
  WEFT_TRY(op_axis(quant->axis, type->rank, &quant->axis));
  OP_REQUIRE(type->shape[quant->axis] == quant->values.count, "%d scales for an axis of %lld", quant->values.count,
             (long long)type->shape[quant->axis]);
  return WEFT_OK;
}

lazy lazy_dequantize(builder *b, lazy x, lazy_quant quant) {
  LAZY_REQUIRE(b, x.type.dtype == quant.dtype, "the data is %s but its zero point is %s", weft_dtype_name(x.type.dtype),
               weft_dtype_name(quant.dtype));
  x = lazy_evaluate(b, x);
  if (quant.values.count > 1) x = lazy_settle(b, x);
  LAZY_TRY(b, place_axis(&quant, &x.type));
  graph_tensor *tensor = &b->g->tensors[x.tensor];
  if (!tensor->data && !tensor->quant.count && quant.values.count == 1)
    LAZY_TRY(b, graph_copy_quant(b->g, &quant.values, &tensor->quant));
  x.dequantize = quant;
  x.type.dtype = WEFT_FLOAT32;
  return x;
}

bool lazy_same_quant(const lazy_quant *a, const lazy_quant *b) {
  return a->values.count == 1 && b->values.count == 1 && a->dtype == b->dtype &&
         a->values.scales[0] == b->values.scales[0] && a->values.zeros[0] == b->values.zeros[0];
}

lazy lazy_quantize(builder *b, lazy x, lazy_quant quant) {
  LAZY_SUPPORTS(b, x.type.dtype == WEFT_FLOAT32 && quant.dtype != WEFT_INT32, "it quantises %s to %s",
                weft_dtype_name(x.type.dtype), weft_dtype_name(quant.dtype));
  if (lazy_same_quant(&x.dequantize, &quant)) return lazy_stored(b, x);
  graph_node node = {.op = GRAPH_QUANTIZE, .output_quant = quant.values};
  if (quant.values.count == 1) return lazy_map(b, node, quant.dtype, &x, 1);
  LAZY_TRY(b, place_axis(&quant, &x.type));
  node.inputs = (int[]){lazy_dense(b, x)}, node.input_count = 1, node.quantize.axis = quant.axis;
  return lazy_of(b, builder_infer(b, node, quant.dtype));
}
