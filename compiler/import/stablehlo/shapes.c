// The operators that move elements.
#include <math.h>
#include <string.h>

#include "compiler/import/stablehlo/translate.h"

static int rank_of(const operation *o, int i) { return builder_type(o->b, operand(o, i)).rank; }

static int bad_axis(const operation *o) { return BUILDER_FAIL(o->b, WEFT_BAD_INPUT, "an axis is out of range"); }

static bool has_axis(const vhlo_ints *axes, int64_t axis) {
  for (int i = 0; i < axes->count; i++)
    if (axes->at[i] == axis) return true;
  return false;
}

static int reshape(const operation *o) { return builder_reshape(o->b, operand(o, 0), o->type); }

static int bitcast_convert(const operation *o) {
  return builder_node(o->b, (graph_node){GRAPH_REINTERPRET, GRAPH_INPUTS(operand(o, 0))}, o->type);
}

static int transpose(const operation *o) {
  return builder_transpose(o->b, operand(o, 0), attribute_list(o, 0, rank_of(o, 0)).at);
}

static int broadcast_in_dim(const operation *o) {
  vhlo_ints places = attribute_list(o, 0, rank_of(o, 0));
  int source = builder_unbroadcast(o->b, operand(o, 0)), found = 0;
  weft_type from = builder_type(o->b, source), aligned = o->type;
  int64_t order[WEFT_MAX_RANK] = {0};
  for (int axis = 0; axis < aligned.rank; axis++) {
    int i = 0;
    while (i < places.count && places.at[i] != axis) i++;
    aligned.shape[axis] = i < places.count ? from.shape[i] : 1;
    if (i < places.count) order[found++] = i;
  }
  if (found != from.rank) return bad_axis(o);
  return builder_broadcast(o->b, builder_reshape(o->b, builder_transpose(o->b, source, order), aligned), o->type);
}

static int iota_along(builder *b, weft_type type, int64_t axis) {
  for (int other = 0; other < type.rank; other++)
    if (other != axis) type.shape[other] = 1;
  return builder_node(b, (graph_node){GRAPH_IOTA, .int_count = 1, .ints = &axis}, type);
}

static int iota(const operation *o) {
  return builder_broadcast(o->b, iota_along(o->b, o->type, attribute_int(o, 0)), o->type);
}

static int slice_by(const operation *o, const int64_t *starts, const int64_t *steps) {
  int rank = rank_of(o, 0);
  int64_t ints[2 * WEFT_MAX_RANK];
  memcpy(ints, starts, rank * sizeof *ints);
  memcpy(ints + rank, steps, rank * sizeof *ints);
  return builder_node(o->b, (graph_node){GRAPH_SLICE, GRAPH_INPUTS(operand(o, 0)), .int_count = 2 * rank, .ints = ints},
                      o->type);
}

static int slice(const operation *o) {
  enum { LIMITS, STARTS, STRIDES };
  return slice_by(o, attribute_list(o, STARTS, rank_of(o, 0)).at, attribute_list(o, STRIDES, rank_of(o, 0)).at);
}

static int reverse(const operation *o) {
  vhlo_ints axes = attribute_list(o, 0, -1);
  int64_t starts[WEFT_MAX_RANK] = {0}, steps[WEFT_MAX_RANK] = {0};
  for (int axis = 0; axis < o->type.rank; axis++) {
    starts[axis] = has_axis(&axes, axis) ? o->type.shape[axis] - 1 : 0;
    steps[axis] = has_axis(&axes, axis) ? -1 : 1;
  }
  return slice_by(o, starts, steps);
}

static int pad(const operation *o) {
  enum { AFTER, BEFORE, BETWEEN };
  const int positions[] = {BEFORE, AFTER, BETWEEN}, rank = rank_of(o, 0);
  int64_t ints[3 * WEFT_MAX_RANK];
  for (int i = 0; i < 3; i++) memcpy(ints + i * rank, attribute_list(o, positions[i], rank).at, rank * sizeof *ints);
  graph_node node = {GRAPH_SPREAD, GRAPH_INPUTS(operand(o, 0), operand(o, 1)), .int_count = 3 * rank, .ints = ints};
  return builder_node(o->b, node, o->type);
}

static int join(builder *b, int *parts, int count, int64_t axis, weft_type type) {
  return builder_node(
      b, (graph_node){GRAPH_CONCAT, .input_count = count, .inputs = parts, .int_count = 1, .ints = &axis}, type);
}

static int concatenate(const operation *o) {
  int *parts = pool_alloc(&o->module->memory, o->op->operand_count, sizeof *parts);
  if (!parts) return BUILDER_FAIL(o->b, WEFT_NO_MEMORY, "out of host memory for its operands");
  for (int i = 0; i < o->op->operand_count; i++) parts[i] = operand(o, i);
  return join(o->b, parts, o->op->operand_count, attribute_int(o, 0), o->type);
}

// `starts` is [count, axes->count]. The result is [count, elements of a slice].
static int gather_slices(const operation *o, int starts, const vhlo_ints *axes, weft_type slice) {
  int64_t ints[2 * WEFT_MAX_RANK];
  if (o->b->status != WEFT_OK || !builder_try(o->b, weft_type_check(&slice))) return BUILDER_FAILED;
  memcpy(ints, axes->at, axes->count * sizeof *ints);
  memcpy(ints + axes->count, slice.shape, slice.rank * sizeof *ints);
  graph_node node = {GRAPH_GATHER_SLICES, GRAPH_INPUTS(operand(o, 0), starts), .int_count = axes->count + slice.rank,
                     .ints = ints};
  return builder_node(o->b, node,
                      (weft_type){slice.dtype, 2, {builder_type(o->b, starts).shape[0], weft_type_elements(&slice)}});
}

static int dynamic_slice(const operation *o) {
  vhlo_ints axes = {.count = rank_of(o, 0)};
  if (o->op->operand_count != 1 + axes.count || o->type.rank != axes.count) return bad_axis(o);
  if (axes.count == 0) return operand(o, 0);
  int parts[WEFT_MAX_RANK] = {0};
  for (int axis = 0; axis < axes.count; axis++) {
    axes.at[axis] = axis;
    parts[axis] = builder_reshape(o->b, operand(o, 1 + axis), (weft_type){.rank = 2, .shape = {1, 1}});
  }
  int starts = join(o->b, parts, axes.count, 1, (weft_type){builder_dtype(o->b, parts[0]), 2, {1, axes.count}});
  return builder_reshape(o->b, gather_slices(o, starts, &axes, o->type), o->type);
}

// Moves the update into place along each axis, and chooses between it and the operand by a mask moved likewise.
static int dynamic_update_slice(const operation *o) {
  builder *b = o->b;
  if (o->op->operand_count != 2 + o->type.rank || rank_of(o, 1) != o->type.rank) return bad_axis(o);
  int update = operand(o, 1), mask = builder_broadcast(b, builder_scalar(b, WEFT_BOOL, 1), builder_type(b, update));
  for (int axis = 0; axis < o->type.rank && b->status == WEFT_OK; axis++) {
    double start = 0;
    int64_t room = o->type.shape[axis] - builder_type(b, update).shape[axis];
    if (room > 0 && !builder_is_scalar(b, operand(o, 2 + axis), &start))
      return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "Weft updates only at fixed places; use jnp.where with a mask");
    int64_t before = (int64_t)fmin(fmax(start, 0), (double)room);
    update = builder_spread_axis(b, update, builder_scalar(b, o->type.dtype, 0), axis, before, room - before, 0);
    mask = builder_spread_axis(b, mask, builder_scalar(b, WEFT_BOOL, 0), axis, before, room - before, 0);
  }
  return builder_map(b, GRAPH_SELECT, 0, o->type.dtype, 3, (int[]){mask, update, operand(o, 0)});
}

// The indices as [count, components], from a tensor that has the components on one axis, or on none past its last.
static int index_rows(const operation *o, int64_t vector_axis, int components) {
  int rank = rank_of(o, 1), placed = 0;
  if (vector_axis < 0 || vector_axis > rank || components == 0) return bad_axis(o);
  int64_t order[WEFT_MAX_RANK + 1] = {0};
  for (int axis = 0; axis < rank; axis++)
    if (axis != vector_axis) order[placed++] = axis;
  order[placed] = vector_axis;
  return builder_reshape(
      o->b, builder_transpose(o->b, operand(o, 1), order),
      (weft_type){.rank = 2, .shape = {builder_elements(o->b, operand(o, 1)) / components, components}});
}

static int gather(const operation *o) {
  enum { COLLAPSED, VECTOR_AXIS, SORTED, OFFSET_AXES, SLICE_SIZES, START_AXES };
  vhlo_ints offsets = attribute_list(o, OFFSET_AXES, -1), axes = attribute_list(o, START_AXES, -1);
  weft_type slice = builder_type(o->b, operand(o, 0)), grouped = {.rank = 0};
  memcpy(slice.shape, attribute_list(o, SLICE_SIZES, slice.rank).at, sizeof slice.shape);
  int slices = gather_slices(o, index_rows(o, attribute_int(o, VECTOR_AXIS), axes.count), &axes, slice);
  // The slices have the batch axes first and the offset axes last, where the result may mix them.
  int64_t order[WEFT_MAX_RANK] = {0};
  for (int is_offset = 0; is_offset < 2; is_offset++)
    for (int axis = 0; axis < o->type.rank; axis++)
      if (has_axis(&offsets, axis) == is_offset)
        order[axis] = grouped.rank, grouped.shape[grouped.rank++] = o->type.shape[axis];
  return builder_transpose(o->b, builder_reshape(o->b, slices, grouped), order);
}

const translation shape_translations[] = {
    {"reshape", 1, 1, reshape, 0},
    {"bitcast_convert", 1, 1, bitcast_convert, 0},
    {"transpose", 1, 1, transpose, 0},
    {"broadcast_in_dim", 1, 1, broadcast_in_dim, 0},
    {"iota", 1, 0, iota, 0},
    {"slice", 1, 1, slice, 0},
    {"reverse", 1, 1, reverse, 0},
    {"pad", 1, 2, pad, 0},
    {"concatenate", 1, ANY_OPERANDS, concatenate, 0},
    {"dynamic_slice", 1, ANY_OPERANDS, dynamic_slice, 0},
    {"dynamic_update_slice", 1, ANY_OPERANDS, dynamic_update_slice, 0},
    {"gather", 1, 2, gather, 0},
    {0},
};
