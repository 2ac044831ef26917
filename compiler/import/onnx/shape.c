// Operators that change a shape or the order of axes. After those that ONNX Runtime does not fuse across, a
// dequantised value counts as float.
#include "compiler/import/onnx/operators.h"
#include "compiler/ops/lazy/move.h"

lazy onnx_import_identity(builder *b, const onnx_node *node, lazy x) {
  (void)b, (void)node;
  return x;
}

lazy onnx_import_dropout(builder *b, const onnx_node *node, lazy x) {
  weft_tensor training = {.data = &(bool){false}};
  if (onnx_input(node, 2)) LAZY_TRY(b, onnx_constant_input(b, node, 2, &training));
  LAZY_SUPPORTS(b, weft_type_elements(&training.type) == 1 && !*(const char *)training.data,
                "training mode is not supported");
  return x;
}

// The last of the node's required inputs.
static weft_type read_shape(builder *b, const onnx_node *node) {
  onnx_list extents = onnx_ints(b, node, "shape", node->op->required - 1);
  weft_type shape = {0};
  if (extents.count > WEFT_MAX_RANK) (void)BUILDER_FAIL(b, WEFT_UNSUPPORTED, "more than %d axes", WEFT_MAX_RANK);
  for (size_t i = 0; i < extents.count && b->status == WEFT_OK; i++) shape.shape[shape.rank++] = extents.items[i];
  return shape;
}

lazy onnx_import_expand(builder *b, const onnx_node *node, lazy x) { return lazy_broadcast(b, x, read_shape(b, node)); }

lazy onnx_import_reshape(builder *b, const onnx_node *node, lazy x) {
  weft_type shape = read_shape(b, node);
  int inferred = -1;
  for (int i = 0; i < shape.rank; i++) {
    if (shape.shape[i] == 0 && i < x.type.rank && !onnx_int(node, "allowzero", 0)) shape.shape[i] = x.type.shape[i];
    if (shape.shape[i] == -1 && inferred < 0) shape.shape[inferred = i] = 1;
  }
  LAZY_TRY(b, weft_type_check(&shape));
  int64_t known = weft_type_elements(&shape);
  if (inferred >= 0 && known > 0) shape.shape[inferred] = weft_type_elements(&x.type) / known;
  return lazy_reshape(b, x, shape);
}

lazy onnx_import_flatten(builder *b, const onnx_node *node, lazy x) {
  int rank = x.type.rank,
      axis = onnx_int(node, "axis", 1) == rank ? rank : onnx_axis(b, onnx_int(node, "axis", 1), rank);
  weft_type shape = {.rank = 2, {op_volume(&x.type, 0, axis), op_volume(&x.type, axis, rank)}};
  return lazy_reshape(b, lazy_as_float(x), shape);
}

lazy onnx_import_squeeze(builder *b, const onnx_node *node, lazy x) {
  unsigned set = onnx_axis_set(b, onnx_ints(b, node, "axes", 1), x.type.rank);
  weft_type shape = {0};
  for (int i = 0; i < x.type.rank; i++)
    if (set ? !(set >> i & 1) : x.type.shape[i] != 1) shape.shape[shape.rank++] = x.type.shape[i];
  return lazy_reshape(b, x, shape);
}

lazy onnx_import_unsqueeze(builder *b, const onnx_node *node, lazy x) {
  onnx_list axes = onnx_ints(b, node, "axes", 1);
  LAZY_SUPPORTS(b, x.type.rank + axes.count <= WEFT_MAX_RANK, "more than %d axes", WEFT_MAX_RANK);
  weft_type shape = {.rank = x.type.rank + (int)axes.count};
  unsigned set = onnx_axis_set(b, axes, shape.rank);
  for (int i = 0, old = 0; i < shape.rank; i++) shape.shape[i] = set >> i & 1 ? 1 : x.type.shape[old++];
  return lazy_reshape(b, x, shape);
}

lazy onnx_import_transpose(builder *b, const onnx_node *node, lazy x) {
  onnx_list perm = onnx_ints(b, node, "perm", ONNX_NO_INPUT);
  int order[WEFT_MAX_RANK], rank = x.type.rank;
  onnx_axis_set(b, perm, rank);
  LAZY_REQUIRE(b, !perm.given || perm.count == (size_t)rank, "perm has %zu axes for rank %d", perm.count, rank);
  for (int i = 0; i < rank; i++) order[i] = perm.given ? onnx_axis(b, perm.items[i], rank) : rank - 1 - i;
  return lazy_transpose(b, x, order);
}

// Splits an image's axes as `parts` says, puts those in another order, and joins them into `result`.
static lazy shuffle(builder *b, lazy x, weft_type parts, const int *order, weft_type result) {
  return lazy_reshape(b, lazy_transpose(b, lazy_reshape(b, lazy_settle(b, lazy_as_float(x)), parts), order), result);
}

static int64_t block_size(builder *b, const onnx_node *node) {
  int64_t size = onnx_int(node, "blocksize", 0);
  if (node->operands->type.rank == 4 && size > 0 && size <= UINT16_MAX) return size;
  return 1 + BUILDER_FAIL(b, WEFT_BAD_INPUT, "it needs an input of rank 4 and a block size from 1 to %d", UINT16_MAX);
}

lazy onnx_import_depth_to_space(builder *b, const onnx_node *node, lazy x) {
  const int64_t k = block_size(b, node), *s = x.type.shape, c = s[1] / (k * k);
  weft_type result = {.rank = 4, {s[0], c, s[2] * k, s[3] * k}};
  int mode = ONNX_CHOICE(node, "mode", "DCR", "CRD");
  LAZY_REQUIRE(b, mode >= 0, "unknown mode");
  if (mode == 1)
    return shuffle(b, x, (weft_type){.rank = 6, {s[0], c, k, k, s[2], s[3]}}, (int[]){0, 1, 4, 2, 5, 3}, result);
  return shuffle(b, x, (weft_type){.rank = 6, {s[0], k, k, c, s[2], s[3]}}, (int[]){0, 3, 4, 1, 5, 2}, result);
}

lazy onnx_import_space_to_depth(builder *b, const onnx_node *node, lazy x) {
  const int64_t k = block_size(b, node), *s = x.type.shape;
  return shuffle(b, x, (weft_type){.rank = 6, {s[0], s[1], s[2] / k, k, s[3] / k, k}}, (int[]){0, 3, 5, 1, 2, 4},
                 (weft_type){.rank = 4, {s[0], s[1] * k * k, s[2] / k, s[3] / k}});
}
