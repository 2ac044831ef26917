#include "compiler/ops/move.h"

weft_type builder_without_axes(weft_type type, unsigned axes, bool keep) {
  int rank = 0;
  for (int i = 0; i < type.rank; i++) {
    bool chosen = axes >> i & 1;
    if (keep || !chosen) type.shape[rank++] = chosen ? 1 : type.shape[i];
  }
  type.rank = rank;
  return type;
}

int builder_reduce(builder *b, array_binary function, int x, unsigned axes, bool keep) {
  graph_node node = {.op = GRAPH_REDUCE, GRAPH_INPUTS(x), .reduce = {function, axes}};
  return builder_node(b, node, builder_without_axes(builder_type(b, x), axes, keep));
}

int builder_insert_axis(builder *b, int x, int64_t place) {
  weft_type type = builder_type(b, x);
  int axis;
  if (type.rank == WEFT_MAX_RANK)
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "the rank is past the limit of %d", WEFT_MAX_RANK);
  if (b->status != WEFT_OK || !builder_try(b, op_axis(place, type.rank + 1, &axis))) return BUILDER_FAILED;
  for (int i = type.rank++; i > axis; i--) type.shape[i] = type.shape[i - 1];
  type.shape[axis] = 1;
  return builder_reshape(b, x, type);
}

int builder_slice(builder *b, int x, const int64_t *first, const int64_t *step, weft_type shape) {
  graph_node node = {.op = GRAPH_SLICE, GRAPH_INPUTS(x)};
  for (int i = 0; i < shape.rank; i++) node.slice.first[i] = first[i], node.slice.step[i] = step ? step[i] : 1;
  shape.dtype = builder_dtype(b, x);
  return builder_node(b, node, shape);
}

int builder_flip(builder *b, int x, unsigned axes) {
  weft_type type = builder_type(b, x);
  int64_t first[WEFT_MAX_RANK] = {0}, step[WEFT_MAX_RANK] = {0};
  for (int i = 0; i < type.rank; i++) {
    first[i] = axes >> i & 1 ? type.shape[i] - 1 : 0;
    step[i] = axes >> i & 1 ? -1 : 1;
  }
  return builder_slice(b, x, first, step, type);
}

int builder_concat(builder *b, int *parts, int count, int64_t axis) {
  return builder_infer(b, (graph_node){.op = GRAPH_CONCAT, .input_count = count, .inputs = parts, .concat = {axis}}, 0);
}

int builder_gather(builder *b, int x, int64_t axis, int indices) {
  return builder_infer(b, (graph_node){.op = GRAPH_GATHER, GRAPH_INPUTS(x, indices), .gather = {axis}}, 0);
}

int builder_pad(builder *b, int x, int fill, const int64_t *cells) {
  graph_node node = {.op = GRAPH_PAD, GRAPH_INPUTS(x, fill)};
  for (int i = 0; i < builder_type(b, x).rank; i++)
    node.pad.before[i] = cells[2 * i], node.pad.after[i] = cells[2 * i + 1];
  return builder_infer(b, node, 0);
}

int builder_as_image(builder *b, int x, unsigned axes) {
  int count = __builtin_popcount(axes), first = axes ? __builtin_ctz(axes) : 0;
  if (axes >> first != (1U << count) - 1) {
    int64_t order[WEFT_MAX_RANK] = {0};
    for (int i = 0, chosen = 0, rest = count; i < builder_type(b, x).rank; i++)
      order[axes >> i & 1 ? chosen++ : rest++] = i;
    x = builder_transpose(b, x, order);
    first = 0;
  }
  weft_type type = builder_type(b, x);
  int end = first + count, last = count ? end - 1 : end;
  return builder_reshape(b, x,
                         BUILDER_SHAPE(op_volume(&type, 0, first), op_volume(&type, first, last),
                                       op_volume(&type, last, end), op_volume(&type, end, type.rank)));
}

// Splits an image into six axes, puts those in order, and joins them again. Joined axis i ends before axis ends[i].
static int regroup(builder *b, int x, weft_type split, const int64_t order[6], const int ends[4]) {
  x = builder_transpose(b, builder_reshape(b, x, split), order);
  weft_type moved = builder_type(b, x), joined = {.rank = 4};
  for (int i = 0; i < 4; i++) joined.shape[i] = op_volume(&moved, i ? ends[i - 1] : 0, ends[i]);
  return builder_reshape(b, x, joined);
}

int builder_depth_to_space(builder *b, int x, const int64_t block[2]) {
  weft_type type = builder_type(b, x);
  const int64_t *s = type.shape;
  return regroup(b, x, BUILDER_SHAPE(s[0], s[1], s[2], block[0], block[1], s[3] / block[0] / block[1]),
                 (int64_t[]){0, 1, 3, 2, 4, 5}, (int[]){1, 3, 5, 6});
}

int builder_batch_to_space(builder *b, int x, const int64_t block[2]) {
  weft_type type = builder_type(b, x);
  const int64_t *s = type.shape;
  return regroup(b, x, BUILDER_SHAPE(block[0], block[1], s[0] / block[0] / block[1], s[1], s[2], s[3]),
                 (int64_t[]){2, 3, 0, 4, 1, 5}, (int[]){1, 3, 5, 6});
}

static weft_type in_blocks(weft_type image, const int64_t block[2]) {
  const int64_t *s = image.shape;
  return BUILDER_SHAPE(s[0], s[1] / block[0], block[0], s[2] / block[1], block[1], s[3]);
}

int builder_space_to_depth(builder *b, int x, const int64_t block[2]) {
  return regroup(b, x, in_blocks(builder_type(b, x), block), (int64_t[]){0, 1, 3, 2, 4, 5}, (int[]){1, 2, 3, 6});
}

int builder_space_to_batch(builder *b, int x, const int64_t block[2]) {
  return regroup(b, x, in_blocks(builder_type(b, x), block), (int64_t[]){2, 4, 0, 1, 3, 5}, (int[]){3, 4, 5, 6});
}
