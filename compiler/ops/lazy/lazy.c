#include "compiler/ops/lazy/lazy.h"

#include <stdlib.h>

enum { BYTE_VALUES = 256 };

lazy lazy_of(const builder *b, int tensor) {
  return (lazy){builder_type(b, tensor), tensor, {0, 1, 2, 3, 4, 5, 6, 7}, .table = GRAPH_NONE};
}

lazy lazy_constant(builder *b, weft_type type, const void *data) {
  return lazy_of(b, builder_constant(b, type, data ? data : ""));
}

lazy lazy_scalar(builder *b, weft_dtype dtype, double number) { return lazy_of(b, builder_scalar(b, dtype, number)); }

void *lazy_blank(builder *b, weft_type type, lazy *constant) {
  *constant = lazy_of(b, BUILDER_FAILED);
  if (b->status != WEFT_OK || !builder_try(b, weft_type_check(&type))) return NULL;
  int64_t left = b->fold_bytes - 2 * (int64_t)weft_type_bytes(&type);
  void *zeros = left < 0 ? NULL : calloc(weft_type_bytes(&type) + 1, 1);
  if (left < 0) builder_try(b, WEFT_FAIL(WEFT_UNSUPPORTED, "a constant that it needs becomes too long"));
  if (left >= 0 && !zeros) builder_try(b, WEFT_OUT_OF_MEMORY());
  *constant = lazy_constant(b, type, zeros);
  free(zeros);
  if (b->status != WEFT_OK) return NULL;
  b->fold_bytes = left;
  return (void *)builder_data(b, constant->tensor);
}

lazy lazy_stored(const builder *b, lazy x) {
  x.type.dtype = builder_dtype(b, x.tensor);
  x.dequantize = (lazy_quant){0};
  x.as_float = false;
  x.table = GRAPH_NONE;
  return x;
}

lazy lazy_with(const builder *b, lazy x, int tensor) {
  if (b->status != WEFT_OK) return lazy_of(b, BUILDER_FAILED);
  weft_type stored = builder_type(b, x.tensor = tensor);
  for (int i = 0; i < stored.rank && !x.reshaped; i++) x.type.shape[x.axes[i]] = stored.shape[i];
  return x.dequantize.values.count || x.table != GRAPH_NONE ? x : lazy_stored(b, x);
}

int lazy_node(builder *b, graph_node node, weft_dtype dtype) {
  if (op_is_8bit(dtype) && !node.low && !node.high) node.low = op_lowest(dtype), node.high = op_highest(dtype);
  return builder_infer(b, node, dtype);
}

int lazy_stored_axis(const lazy *x, int axis) {
  int stored = 0;
  while (stored < WEFT_MAX_RANK - 1 && x->axes[stored] != axis) stored++;
  return stored;
}

bool lazy_is_dequantized(const lazy *x, const lazy_quant *like) {
  return like->values.count && !x->as_float && x->dequantize.values.count == 1 && x->dequantize.dtype == like->dtype &&
         op_is_8bit(like->dtype);
}

bool lazy_is_of_bytes(const builder *b, const lazy *x) {
  return op_is_8bit(builder_dtype(b, x->tensor)) && x->dequantize.values.count <= 1;
}

static int dequantize(builder *b, const lazy *x, int tensor) {
  graph_node node = {.op = GRAPH_DEQUANTIZE, GRAPH_INPUTS(tensor), .input_quant = {x->dequantize.values}};
  if (x->dequantize.values.count > 1) node.dequantize.axis = lazy_stored_axis(x, x->dequantize.axis);
  return builder_infer(b, node, WEFT_FLOAT32);
}

int lazy_table(builder *b, const lazy *x) {
  if (x->table != GRAPH_NONE || !lazy_is_of_bytes(b, x)) return x->table;
  uint8_t bytes[BYTE_VALUES];
  for (int i = 0; i < BYTE_VALUES; i++) bytes[i] = (uint8_t)i;
  int all = builder_constant(b, (weft_type){builder_dtype(b, x->tensor), 1, {BYTE_VALUES}}, bytes);
  return x->dequantize.values.count ? dequantize(b, x, all) : all;
}

bool lazy_rises_with_bytes(builder *b, const lazy *x) {
  int table = x->type.dtype == WEFT_FLOAT32 ? lazy_table(b, x) : GRAPH_NONE;
  const float *values = table != GRAPH_NONE && b->status == WEFT_OK ? builder_data(b, table) : NULL;
  weft_dtype bytes = builder_dtype(b, x->tensor);
  for (int i = op_lowest(bytes); values && i < op_highest(bytes); i++)
    if (!(values[(uint8_t)i] <= values[(uint8_t)(i + 1)])) return false;
  return values != NULL;
}

static int look_up(builder *b, int table, int tensor) {
  weft_dtype dtype = builder_dtype(b, table);
  const uint8_t *entries = builder_data(b, table);
  bool identity = b->status == WEFT_OK && entries && dtype == builder_dtype(b, tensor);
  for (int i = 0; identity && i < BYTE_VALUES; i++) identity = entries[i] == i;
  if (identity) return tensor;
  graph_op op = op_is_8bit(dtype) ? GRAPH_TABLE : GRAPH_LOOKUP;
  return builder_infer(b, (graph_node){.op = op, GRAPH_INPUTS(tensor, table)}, dtype);
}

lazy lazy_evaluate(builder *b, lazy x) {
  int tensor = x.dequantize.values.count ? dequantize(b, &x, x.tensor) : x.tensor;
  return lazy_with(b, lazy_stored(b, x), x.table == GRAPH_NONE ? tensor : look_up(b, x.table, tensor));
}
