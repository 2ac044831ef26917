#include "compiler/ops/lazy/layout.h"

#include <string.h>

#include "compiler/ops/array.h"

// How far back to look for a transpose. Branches of a network fork within this, and a huge file stays linear.
enum { RECENT_NODES = 256 };

static const int model_order[WEFT_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};

static weft_type permute(const weft_type *type, const int *axes) {
  weft_type result = *type;
  for (int i = 0; i < type->rank; i++) result.shape[i] = type->shape[axes[i]];
  return result;
}

// Axes of extent 1 can move without moving an element.
bool lazy_is_permuted(const lazy *x) {
  for (int i = 0, previous = -1; i < x->type.rank && !x->reshaped; i++) {
    if (x->type.shape[x->axes[i]] == 1) continue;
    if (x->axes[i] < previous) return true;
    previous = x->axes[i];
  }
  return x->reshaped;
}

bool lazy_is_channels_last(const lazy *x) {
  int last = x->type.rank - 1;
  if (x->reshaped || last < 2 || x->axes[0] != 0) return false;
  for (int i = 1; i < last; i++)
    if (x->axes[i] != i + 1) return false;
  return true;
}

// Each reader asks for the layout that it needs, so the same transpose may be asked for again.
static int transpose_once(builder *b, int tensor, const int64_t order[WEFT_MAX_RANK]) {
  for (int i = b->g->node_count - 1; i >= 0 && i >= b->g->node_count - RECENT_NODES; i--) {
    const graph_node *node = &b->g->nodes[i];
    if (node->op == GRAPH_TRANSPOSE && node->inputs[0] == tensor &&
        memcmp(node->transpose.order, order, sizeof node->transpose.order) == 0)
      return node->output;
  }
  // The one transpose of an input to NHWC is charged to its quantiser, which is on the host too.
  const graph_node *quantizer = builder_made_by(b, tensor, GRAPH_QUANTIZE);
  int layer = b->layer;
  if (quantizer && !builder_transpose_is_free(b, tensor, order)) b->layer = quantizer->layer;
  tensor = builder_transpose(b, tensor, order);
  b->layer = layer;
  return tensor;
}

static lazy reorder(builder *b, lazy x, const int *axes) {
  LAZY_STOP_IF_FAILED(b);
  int rank = builder_type(b, x.tensor).rank;
  int64_t order[WEFT_MAX_RANK] = {0};
  if (memcmp(x.axes, axes, rank * sizeof *axes) == 0) return x;
  for (int i = 0; i < rank; i++) order[i] = lazy_stored_axis(&x, axes[i]);
  memcpy(x.axes, axes, rank * sizeof *axes);
  return lazy_with(b, x, transpose_once(b, x.tensor, order));
}

// Stores x as its type and axes say. Its elements lie in that order already.
static lazy restate(builder *b, lazy x) {
  x.reshaped = false;
  return lazy_with(b, x, builder_reshape(b, x.tensor, permute(&x.type, x.axes)));
}

lazy lazy_settle(builder *b, lazy x) {
  if (x.dequantize.values.count > 1) x = lazy_evaluate(b, x);
  return x.reshaped ? restate(b, reorder(b, x, model_order)) : x;
}

lazy lazy_arrange(builder *b, lazy x, const int *axes) {
  return reorder(b, lazy_settle(b, x), axes ? axes : model_order);
}

lazy lazy_transpose(builder *b, lazy x, const int *order) {
  lazy before = x.reshaped ? lazy_settle(b, x) : x, result = before;
  LAZY_STOP_IF_FAILED(b);
  result.type = permute(&before.type, order);
  for (int i = 0; i < before.type.rank; i++) {
    result.axes[lazy_stored_axis(&before, order[i])] = i;
    if (order[i] == before.dequantize.axis) result.dequantize.axis = i;
  }
  return result;
}

lazy lazy_move_axis(builder *b, lazy x, int from, int to) {
  int order[WEFT_MAX_RANK];
  for (int i = 0, next = 0; i < WEFT_MAX_RANK; i++) {
    if (i != to && next == from) next++;
    order[i] = i == to ? from : next++;
  }
  return lazy_transpose(b, x, order);
}

// If the reshape only adds or drops axes of extent 1, gives an order of the new axes that moves no element.
static bool carry_axes(const lazy *x, const weft_type *type, int *axes) {
  int becomes[WEFT_MAX_RANK] = {0}, count = 0, old = 0;
  for (int axis = 0; axis < type->rank; axis++) {
    if (type->shape[axis] == 1) {
      axes[count++] = axis;
      continue;
    }
    while (old < x->type.rank && x->type.shape[old] == 1) old++;
    if (old == x->type.rank || x->type.shape[old] != type->shape[axis]) return false;
    becomes[old++] = axis;
  }
  for (int i = 0; i < x->type.rank; i++)
    if (x->type.shape[x->axes[i]] != 1 && x->axes[i] < old) axes[count++] = becomes[x->axes[i]];
  return true;
}

lazy lazy_reshape(builder *b, lazy x, weft_type shape) {
  char from[WEFT_TYPE_TEXT_BYTES], to[WEFT_TYPE_TEXT_BYTES];
  shape.dtype = x.type.dtype;
  LAZY_TRY(b, weft_type_check(&shape));
  if (weft_type_equal(&shape, &x.type)) return x;
  LAZY_REQUIRE(b, weft_type_elements(&shape) == weft_type_elements(&x.type), "%s cannot become %s",
               weft_type_text(&x.type, from), weft_type_text(&shape, to));
  if (x.dequantize.values.count > 1) x = lazy_evaluate(b, x);
  LAZY_STOP_IF_FAILED(b);
  int axes[WEFT_MAX_RANK];
  memcpy(axes, model_order, sizeof axes);
  x.reshaped = lazy_is_permuted(&x) && weft_type_elements(&shape) > 0 && (x.reshaped || !carry_axes(&x, &shape, axes));
  x.type = shape;
  if (x.reshaped) return x;
  memcpy(x.axes, axes, sizeof axes);
  return restate(b, x);
}

static lazy raise_rank(builder *b, lazy x, int rank) {
  weft_type shape = {.rank = rank};
  for (int i = 0, added = rank - x.type.rank; i < rank; i++) shape.shape[i] = i < added ? 1 : x.type.shape[i - added];
  return lazy_reshape(b, x, shape);
}

void lazy_align(builder *b, lazy *values, int count) {
  int rank = 0, best = -1, axes[WEFT_MAX_RANK];
  for (int i = 0; i < count; i++) rank = values[i].type.rank > rank ? values[i].type.rank : rank;
  for (int i = 0; i < count; i++) {
    values[i] = raise_rank(b, lazy_settle(b, values[i]), rank);
    int merit = lazy_is_constant(b, &values[i]) ? 0 : lazy_is_channels_last(&values[i]) ? 2 : 1;
    if (merit > best) memcpy(axes, values[i].axes, sizeof axes), best = merit;
  }
  for (int i = 0; i < count; i++) values[i] = lazy_arrange(b, values[i], axes);
}

int lazy_dense(builder *b, lazy x) { return lazy_evaluate(b, lazy_arrange(b, x, NULL)).tensor; }

static const int *image_axes(int rank) {
  static const int line[WEFT_MAX_RANK] = {0, 2, 1, 3, 4, 5, 6, 7}, plane[WEFT_MAX_RANK] = {0, 2, 3, 1, 4, 5, 6, 7};
  return rank == 3 ? line : plane;
}

int lazy_image(builder *b, lazy x) {
  const int64_t *shape = x.type.shape;
  int rank = x.type.rank;
  if (rank != 3 && rank != 4)
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "only 1 or 2 spatial axes are supported, not %d", rank - 2);
  int tensor = lazy_arrange(b, x, image_axes(rank)).tensor;
  return rank == 4 ? tensor : builder_reshape(b, tensor, (weft_type){.rank = 4, {shape[0], 1, shape[2], shape[1]}});
}

lazy lazy_from_image(builder *b, lazy like, int image) {
  weft_type type = builder_type(b, image);
  if (like.type.rank == 3)
    image = builder_reshape(b, image, (weft_type){.rank = 3, {type.shape[0], type.shape[2], type.shape[3]}});
  like.reshaped = false;
  memcpy(like.axes, image_axes(like.type.rank), sizeof like.axes);
  return lazy_with(b, like, image);
}
