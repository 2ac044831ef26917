// Constants, shapes, and the operators that change a shape and nothing else.
#include <math.h>
#include <stdlib.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/value.h"
#include "driver/base/kernels/cell.h"

static weft_status tensor_attribute(onnx_importer *im, const Onnx__AttributeProto *attribute, onnx_value *value) {
  OP_REQUIRE(attribute->t, "its value is not a tensor");
  weft_dtype dtype;
  weft_tensor tensor;
  WEFT_TRY(onnx_dtype(attribute->t->data_type, &dtype));
  WEFT_TRY(onnx_read_tensor(attribute->t, im->options->path, &tensor));
  onnx_earn_fold_budget(im, &tensor.type);
  weft_status status = onnx_constant(im, &tensor.type, tensor.data, value);
  free(tensor.data);
  return status;
}

static weft_status constant_value(onnx_importer *im, onnx_value *value) {
  const Onnx__AttributeProto *found = onnx_attribute(im->node, "value");
  if (found) return tensor_attribute(im, found, value);
  found = onnx_attribute(im->node, "value_float");
  if (found) return onnx_constant(im, &(weft_type){.dtype = WEFT_FLOAT32}, &found->f, value);
  found = onnx_attribute(im->node, "value_int");
  if (found) return onnx_constant(im, &(weft_type){.dtype = WEFT_INT64}, &found->i, value);
  found = onnx_attribute(im->node, "value_floats");
  if (found) return onnx_constant(im, &(weft_type){WEFT_FLOAT32, 1, {(int64_t)found->n_floats}}, found->floats, value);
  found = onnx_attribute(im->node, "value_ints");
  OP_SUPPORTS(found, "strings and sparse tensors are not supported");
  return onnx_constant(im, &(weft_type){WEFT_INT64, 1, {(int64_t)found->n_ints}}, found->ints, value);
}

weft_status onnx_import_constant(onnx_importer *im) {
  onnx_value value;
  WEFT_TRY(constant_value(im, &value));
  return onnx_define(im, 0, value);
}

static weft_status read_shape(onnx_importer *im, size_t input, weft_type *type) {
  onnx_list shape;
  WEFT_TRY(onnx_ints(im, "shape", input, &shape));
  OP_SUPPORTS(shape.count <= WEFT_MAX_RANK, "more than %d axes", WEFT_MAX_RANK);
  *type = (weft_type){.rank = (int)shape.count};
  for (int i = 0; i < type->rank; i++) type->shape[i] = shape.items[i];
  return WEFT_OK;
}

static weft_status define_broadcast(onnx_importer *im, onnx_value value, size_t shape_at) {
  weft_type type;
  int tensor;
  WEFT_TRY(read_shape(im, shape_at, &type));
  WEFT_TRY(op_broadcast(&value.type, &type, &type));
  WEFT_TRY(onnx_dense(im, value, &tensor));
  WEFT_TRY(onnx_emit(im, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(tensor)}, &type, &tensor));
  return onnx_define(im, 0, onnx_plain(im, tensor));
}

weft_status onnx_import_expand(onnx_importer *im) { return define_broadcast(im, *onnx_input(im->node, 0), 1); }

weft_status onnx_import_constant_of_shape(onnx_importer *im) {
  const Onnx__AttributeProto *fill = onnx_attribute(im->node, "value");
  onnx_value value;
  WEFT_TRY(fill ? tensor_attribute(im, fill, &value) : onnx_scalar(im, WEFT_FLOAT32, 0, &value));
  WEFT_TRY(onnx_reshape(im, &value, (weft_type){0}));
  return define_broadcast(im, value, 0);
}

weft_status onnx_import_range(onnx_importer *im) {
  enum { START, LIMIT, STEP, BOUNDS };
  weft_dtype dtype = onnx_input(im->node, START)->type.dtype;
  array_cell cells[BOUNDS];
  double reals[BOUNDS];
  for (size_t i = 0; i < BOUNDS; i++) {
    weft_tensor bound;
    WEFT_TRY(onnx_constant_input(im, im->node, i, &bound));
    OP_REQUIRE(bound.type.dtype == dtype && weft_type_elements(&bound.type) == 1, "expected three scalars of one type");
    cells[i] = array_load(dtype, bound.data, 0);
    reals[i] = array_convert(dtype, WEFT_FLOAT64, cells[i]).real;
  }
  OP_REQUIRE(reals[STEP] != 0, "the step is 0");
  double count = fmax(ceil((reals[LIMIT] - reals[START]) / reals[STEP]), 0);
  OP_SUPPORTS(count * (double)weft_dtype_bytes(dtype) <= (double)im->fold_budget, "the range is too long");
  weft_type type = {dtype, 1, {(int64_t)count}};
  im->fold_budget -= (int64_t)weft_type_bytes(&type);
  void *values = pool_alloc(&im->memory, weft_type_bytes(&type), 1);
  if (!values) return WEFT_NO_MEMORY;
  for (int64_t at = 0; at < type.shape[0]; at++) {
    array_store(dtype, values, at, cells[START]);
    cells[START] = array_combine(ARRAY_ADD, dtype, cells[START], cells[STEP]);
  }
  onnx_value value;
  WEFT_TRY(onnx_constant(im, &type, values, &value));
  return onnx_define(im, 0, value);
}

static int64_t clamp_axis(int64_t axis, int rank) {
  if (axis < 0) axis += rank;
  return axis < 0 ? 0 : axis > rank ? rank : axis;
}

weft_status onnx_import_shape(onnx_importer *im) {
  const weft_type *type = &onnx_input(im->node, 0)->type;
  int64_t start = clamp_axis(onnx_int(im->node, "start", 0), type->rank);
  int64_t end = clamp_axis(onnx_int(im->node, "end", type->rank), type->rank);
  onnx_value value;
  WEFT_TRY(
      onnx_constant(im, &(weft_type){WEFT_INT64, 1, {end > start ? end - start : 0}}, type->shape + start, &value));
  return onnx_define(im, 0, value);
}

weft_status onnx_import_identity(onnx_importer *im) {
  weft_tensor training = {.data = &(bool){false}};
  if (onnx_input(im->node, 2)) WEFT_TRY(onnx_constant_input(im, im->node, 2, &training));
  OP_SUPPORTS(weft_type_elements(&training.type) == 1 && !*(const char *)training.data,
              "training mode is not supported");
  return onnx_define(im, 0, *onnx_input(im->node, 0));
}

static weft_status define_reshaped(onnx_importer *im, weft_type type) {
  onnx_value x = *onnx_input(im->node, 0);
  if (!(im->node->op->traits & ONNX_PROPAGATES)) WEFT_TRY(onnx_hide_dequantize(im, &x));
  WEFT_TRY(onnx_reshape(im, &x, type));
  return onnx_define(im, 0, x);
}

weft_status onnx_import_reshape(onnx_importer *im) {
  const weft_type *from = &onnx_input(im->node, 0)->type;
  weft_type type;
  int inferred = -1;
  WEFT_TRY(read_shape(im, 1, &type));
  for (int i = 0; i < type.rank; i++) {
    if (type.shape[i] == 0 && i < from->rank && !onnx_int(im->node, "allowzero", 0)) type.shape[i] = from->shape[i];
    if (type.shape[i] != -1 || inferred >= 0) continue;
    inferred = i;
    type.shape[i] = 1;
  }
  WEFT_TRY(weft_type_check(&type));
  int64_t known = weft_type_elements(&type);
  if (inferred >= 0 && known > 0) type.shape[inferred] = weft_type_elements(from) / known;
  return define_reshaped(im, type);
}

weft_status onnx_import_flatten(onnx_importer *im) {
  const weft_type *from = &onnx_input(im->node, 0)->type;
  int axis = from->rank;
  if (onnx_int(im->node, "axis", 1) != axis) WEFT_TRY(op_axis(onnx_int(im->node, "axis", 1), from->rank, &axis));
  return define_reshaped(im, (weft_type){.rank = 2, {op_volume(from, 0, axis), op_volume(from, axis, from->rank)}});
}

weft_status onnx_import_squeeze(onnx_importer *im) {
  const weft_type *from = &onnx_input(im->node, 0)->type;
  onnx_list axes;
  unsigned set;
  WEFT_TRY(onnx_ints(im, "axes", 1, &axes));
  WEFT_TRY(onnx_axis_set(&axes, from->rank, &set));
  weft_type type = {0};
  for (int i = 0; i < from->rank; i++)
    if (set ? !(set >> i & 1) : from->shape[i] != 1) type.shape[type.rank++] = from->shape[i];
  return define_reshaped(im, type);
}

weft_status onnx_import_unsqueeze(onnx_importer *im) {
  const weft_type *from = &onnx_input(im->node, 0)->type;
  onnx_list axes;
  unsigned set;
  WEFT_TRY(onnx_ints(im, "axes", 1, &axes));
  OP_SUPPORTS(from->rank + axes.count <= WEFT_MAX_RANK, "more than %d axes", WEFT_MAX_RANK);
  weft_type type = {.rank = from->rank + (int)axes.count};
  WEFT_TRY(onnx_axis_set(&axes, type.rank, &set));
  for (int i = 0, old = 0; i < type.rank; i++) type.shape[i] = set >> i & 1 ? 1 : from->shape[old++];
  return define_reshaped(im, type);
}

weft_status onnx_import_transpose(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  onnx_list given;
  unsigned set;
  int order[WEFT_MAX_RANK], rank = x.type.rank;
  WEFT_TRY(onnx_ints(im, "perm", SIZE_MAX, &given));
  WEFT_TRY(onnx_axis_set(&given, rank, &set));
  OP_REQUIRE(!given.given || given.count == (size_t)rank, "perm has %zu axes for rank %d", given.count, rank);
  for (int i = 0; i < rank; i++) WEFT_TRY(op_axis(given.given ? given.items[i] : rank - 1 - i, rank, &order[i]));
  WEFT_TRY(onnx_transpose(im, &x, order));
  return onnx_define(im, 0, x);
}

// Splits an image's axes as `parts` says, puts those in another order, and joins them into `result`.
static weft_status define_shuffled(onnx_importer *im, weft_type parts, const int *order, weft_type result) {
  onnx_value x;
  WEFT_TRY(onnx_settled_input(im, &x));
  WEFT_TRY(onnx_reshape(im, &x, parts));
  WEFT_TRY(onnx_transpose(im, &x, order));
  WEFT_TRY(onnx_reshape(im, &x, result));
  return onnx_define(im, 0, x);
}

static weft_status read_block_size(onnx_importer *im, int64_t *size) {
  *size = onnx_int(im->node, "blocksize", 0);
  OP_REQUIRE(onnx_input(im->node, 0)->type.rank == 4 && *size > 0 && *size <= UINT16_MAX,
             "it needs an input of rank 4 and a block size from 1 to %d", UINT16_MAX);
  return WEFT_OK;
}

weft_status onnx_import_depth_to_space(onnx_importer *im) {
  int64_t b;
  WEFT_TRY(read_block_size(im, &b));
  const int64_t *x = onnx_input(im->node, 0)->type.shape, c = x[1] / (b * b);
  weft_type result = {.rank = 4, {x[0], c, x[2] * b, x[3] * b}};
  if (onnx_string_is(im->node, "mode", "DCR", "CRD"))
    return define_shuffled(im, (weft_type){.rank = 6, {x[0], c, b, b, x[2], x[3]}}, (int[]){0, 1, 4, 2, 5, 3}, result);
  return define_shuffled(im, (weft_type){.rank = 6, {x[0], b, b, c, x[2], x[3]}}, (int[]){0, 3, 4, 1, 5, 2}, result);
}

weft_status onnx_import_space_to_depth(onnx_importer *im) {
  int64_t b;
  WEFT_TRY(read_block_size(im, &b));
  const int64_t *x = onnx_input(im->node, 0)->type.shape;
  return define_shuffled(im, (weft_type){.rank = 6, {x[0], x[1], x[2] / b, b, x[3] / b, b}}, (int[]){0, 3, 5, 1, 2, 4},
                         (weft_type){.rank = 4, {x[0], x[1] * b * b, x[2] / b, x[3] / b}});
}
