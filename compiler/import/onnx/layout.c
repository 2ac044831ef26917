// Transposes and reshapes, which are put off until an operator needs its axes in a certain order.
#include <string.h>

#include "compiler/import/onnx/value.h"

static const int model_order[WEFT_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};

static weft_type permute(const weft_type *type, const int *axes, weft_dtype dtype) {
  weft_type result = {.dtype = dtype, .rank = type->rank};
  for (int i = 0; i < type->rank; i++) result.shape[i] = type->shape[axes[i]];
  return result;
}

// Axes of extent 1 can move without moving an element.
static bool moves_elements(const weft_type *type, const int *axes) {
  for (int i = 0, previous = -1; i < type->rank; i++) {
    if (type->shape[axes[i]] == 1) continue;
    if (axes[i] < previous) return true;
    previous = axes[i];
  }
  return false;
}

bool onnx_is_permuted(const onnx_value *value) { return value->reshaped || moves_elements(&value->type, value->axes); }

bool onnx_is_channels_last(const onnx_value *value) {
  int last = value->type.rank - 1;
  if (value->reshaped || last < 2 || value->axes[0] != 0) return false;
  for (int i = 1; i < last; i++)
    if (value->axes[i] != i + 1) return false;
  return true;
}

int onnx_stored_axis(const onnx_value *value, int axis) {
  int stored = 0;
  while (stored < WEFT_MAX_RANK - 1 && value->axes[stored] != axis) stored++;
  return stored;
}

static weft_status reshape_tensor(onnx_importer *im, int *tensor, weft_type type) {
  weft_type now = onnx_tensor_type(im, *tensor);
  type.dtype = now.dtype;
  if (weft_type_equal(&now, &type)) return WEFT_OK;
  return onnx_emit(im, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(*tensor)}, &type, tensor);
}

static weft_status reorder(onnx_importer *im, onnx_value *value, const int *axes) {
  weft_type now = onnx_tensor_type(im, value->tensor);
  int order[WEFT_MAX_RANK] = {0};
  graph_node node = {.op = GRAPH_TRANSPOSE, GRAPH_INPUTS(value->tensor)};
  for (int i = 0; i < now.rank; i++) node.transpose.order[i] = order[i] = onnx_stored_axis(value, axes[i]);
  weft_type type = permute(&now, order, now.dtype);
  memmove(value->axes, axes, now.rank * sizeof *axes);
  if (!moves_elements(&now, order)) return reshape_tensor(im, &value->tensor, type);

  return onnx_emit(im, node, &type, &value->tensor);
}

weft_status onnx_settle(onnx_importer *im, onnx_value *value) {
  if (value->dequantize.values.count > 1) WEFT_TRY(onnx_evaluate(im, value));
  if (!value->reshaped) return WEFT_OK;
  WEFT_TRY(reorder(im, value, model_order));
  value->reshaped = false;
  return reshape_tensor(im, &value->tensor, value->type);
}

weft_status onnx_settled_input(onnx_importer *im, onnx_value *x) {
  *x = *onnx_input(im->node, 0);
  if (!(im->node->op->traits & ONNX_PROPAGATES)) WEFT_TRY(onnx_hide_dequantize(im, x));
  return onnx_settle(im, x);
}

weft_status onnx_arrange(onnx_importer *im, onnx_value *value, const int *axes) {
  WEFT_TRY(onnx_settle(im, value));
  return reorder(im, value, axes ? axes : model_order);
}

weft_status onnx_transpose(onnx_importer *im, onnx_value *value, const int *order) {
  if (value->reshaped) WEFT_TRY(onnx_settle(im, value));
  onnx_value before = *value;
  value->type = permute(&before.type, order, before.type.dtype);
  for (int i = 0; i < before.type.rank; i++) {
    value->axes[onnx_stored_axis(&before, order[i])] = i;
    if (order[i] == before.dequantize.axis) value->dequantize.axis = i;
  }
  return WEFT_OK;
}

// If the reshape only adds or drops axes of extent 1, gives an order of the new axes that moves no element.
static bool carry_axes(const onnx_value *value, const weft_type *type, int *axes) {
  int becomes[WEFT_MAX_RANK] = {0}, count = 0, old = 0;
  for (int axis = 0; axis < type->rank; axis++) {
    if (type->shape[axis] == 1) {
      axes[count++] = axis;
      continue;
    }
    while (old < value->type.rank && value->type.shape[old] == 1) old++;
    if (old == value->type.rank || value->type.shape[old] != type->shape[axis]) return false;
    becomes[old++] = axis;
  }
  for (int i = 0; i < value->type.rank; i++)
    if (value->type.shape[value->axes[i]] != 1 && value->axes[i] < old) axes[count++] = becomes[value->axes[i]];
  return true;
}

weft_status onnx_reshape(onnx_importer *im, onnx_value *value, weft_type type) {
  type.dtype = value->type.dtype;
  if (weft_type_equal(&type, &value->type)) return WEFT_OK;
  char from[WEFT_TYPE_TEXT_BYTES], to[WEFT_TYPE_TEXT_BYTES];
  WEFT_TRY(weft_type_check(&type));
  OP_REQUIRE(weft_type_elements(&type) == weft_type_elements(&value->type), "%s cannot become %s",
             weft_type_text(&value->type, from), weft_type_text(&type, to));
  if (value->dequantize.values.count > 1) WEFT_TRY(onnx_evaluate(im, value));
  int axes[WEFT_MAX_RANK];
  memcpy(axes, model_order, sizeof axes);
  if (onnx_is_permuted(value) && weft_type_elements(&type) > 0)
    value->reshaped = value->reshaped || !carry_axes(value, &type, axes);
  value->type = type;
  if (value->reshaped) return WEFT_OK;
  memcpy(value->axes, axes, sizeof axes);
  return reshape_tensor(im, &value->tensor, permute(&type, axes, type.dtype));
}

static weft_status widen_rank(onnx_importer *im, onnx_value *value, int rank) {
  weft_type type = {.rank = rank};
  int added = rank - value->type.rank;
  for (int i = 0; i < rank; i++) type.shape[i] = i < added ? 1 : value->type.shape[i - added];
  return onnx_reshape(im, value, type);
}

weft_status onnx_align(onnx_importer *im, onnx_value *values, size_t count) {
  int rank = 0, best = -1;
  for (size_t i = 0; i < count; i++) rank = values[i].type.rank > rank ? values[i].type.rank : rank;
  int axes[WEFT_MAX_RANK];
  for (size_t i = 0; i < count; i++) {
    WEFT_TRY(onnx_settle(im, &values[i]));
    WEFT_TRY(widen_rank(im, &values[i], rank));
    int merit = onnx_is_constant(im, &values[i]) ? 0 : onnx_is_channels_last(&values[i]) ? 2 : 1;
    if (merit > best) memcpy(axes, values[i].axes, sizeof axes);
    if (merit > best) best = merit;
  }
  for (size_t i = 0; i < count; i++) WEFT_TRY(onnx_arrange(im, &values[i], axes));
  return WEFT_OK;
}

weft_status onnx_move(onnx_importer *im, graph_node node, weft_type type, onnx_value *value) {
  weft_type stored = permute(&type, value->axes, onnx_tensor_type(im, value->tensor).dtype);
  type.dtype = value->type.dtype;
  WEFT_TRY(weft_type_check(&type));
  value->type = type;
  return onnx_emit(im, node, &stored, &value->tensor);
}

weft_status onnx_dense(onnx_importer *im, onnx_value value, int *tensor) {
  WEFT_TRY(onnx_arrange(im, &value, NULL));
  WEFT_TRY(onnx_evaluate(im, &value));
  *tensor = value.tensor;
  return WEFT_OK;
}

static const int *image_axes(int rank) {
  static const int line[WEFT_MAX_RANK] = {0, 2, 1, 3, 4, 5, 6, 7}, plane[WEFT_MAX_RANK] = {0, 2, 3, 1, 4, 5, 6, 7};
  return rank == 3 ? line : plane;
}

weft_status onnx_to_image(onnx_importer *im, onnx_value value, int *tensor) {
  const int64_t *shape = value.type.shape;
  int rank = value.type.rank;
  OP_SUPPORTS(rank == 3 || rank == 4, "only 1 or 2 spatial axes are supported, not %d", rank - 2);
  WEFT_TRY(onnx_arrange(im, &value, image_axes(rank)));
  *tensor = value.tensor;
  return rank == 4 ? WEFT_OK : reshape_tensor(im, tensor, (weft_type){.rank = 4, {shape[0], 1, shape[2], shape[1]}});
}

weft_status onnx_from_image(onnx_importer *im, int tensor, onnx_value *like) {
  weft_type image = onnx_tensor_type(im, tensor);
  int rank = like->type.rank;
  like->type.shape[0] = image.shape[0];
  like->type.shape[1] = image.shape[3];
  like->type.shape[2] = image.shape[1];
  like->type.shape[rank - 1] = image.shape[2];
  like->tensor = tensor;
  like->reshaped = false;
  memcpy(like->axes, image_axes(rank), sizeof like->axes);
  return reshape_tensor(im, &like->tensor, permute(&like->type, like->axes, image.dtype));
}
