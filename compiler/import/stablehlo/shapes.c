// The operators that move elements.
#include <string.h>

#include "compiler/import/stablehlo/translate.h"
#include "compiler/ops/pick.h"

static int rank_of(const operation *o, int i) { return builder_type(o->b, operand(o, i)).rank; }

static int bad_axis(const operation *o) { return BUILDER_FAIL(o->b, WEFT_BAD_INPUT, "an axis is out of range"); }

static int reshape(const operation *o) { return builder_reshape(o->b, operand(o, 0), o->type); }

static int bitcast_convert(const operation *o) {
  return builder_node(o->b, (graph_node){.op = GRAPH_REINTERPRET, GRAPH_INPUTS(operand(o, 0))}, o->type);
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
  return builder_node(b, (graph_node){.op = GRAPH_IOTA, .iota = {axis}}, type);
}

static int iota(const operation *o) {
  return builder_broadcast(o->b, iota_along(o->b, o->type, attribute_int(o, 0)), o->type);
}

static int slice(const operation *o) {
  enum { LIMITS, STARTS, STRIDES };
  vhlo_ints starts = attribute_list(o, STARTS, rank_of(o, 0)), strides = attribute_list(o, STRIDES, rank_of(o, 0));
  return builder_slice(o->b, operand(o, 0), starts.at, strides.at, o->type);
}

static int reverse(const operation *o) { return builder_flip(o->b, operand(o, 0), attribute_axes(o, 0)); }

static int pad(const operation *o) {
  enum { AFTER, BEFORE, BETWEEN };
  int rank = rank_of(o, 0);
  graph_node node = {.op = GRAPH_SPREAD, GRAPH_INPUTS(operand(o, 0), operand(o, 1))};
  int64_t *cells[] = {[BEFORE] = node.spread.before, [AFTER] = node.spread.after, [BETWEEN] = node.spread.between};
  for (int i = 0; i < 3; i++) memcpy(cells[i], attribute_list(o, i, rank).at, rank * sizeof *cells[i]);
  return builder_node(o->b, node, o->type);
}

static int concatenate(const operation *o) {
  int *parts = pool_alloc(&o->module->memory, o->op->operand_count, sizeof *parts);
  if (!parts) return BUILDER_FAIL(o->b, WEFT_NO_MEMORY, "out of host memory for its operands");
  for (int i = 0; i < o->op->operand_count; i++) parts[i] = operand(o, i);
  return builder_concat(o->b, parts, o->op->operand_count, attribute_int(o, 0));
}

static int dynamic_slice(const operation *o) {
  vhlo_ints axes = {.count = rank_of(o, 0)};
  if (o->op->operand_count != 1 + axes.count || o->type.rank != axes.count) return bad_axis(o);
  if (axes.count == 0) return operand(o, 0);
  int parts[WEFT_MAX_RANK] = {0};
  for (int axis = 0; axis < axes.count; axis++) {
    axes.at[axis] = axis;
    parts[axis] = builder_reshape(o->b, operand(o, 1 + axis), BUILDER_SHAPE(1, 1));
  }
  int starts = builder_concat(o->b, parts, axes.count, 1);
  return builder_reshape(o->b, builder_gather_slices(o->b, operand(o, 0), starts, axes.at, axes.count, o->type),
                         o->type);
}

static int dynamic_update_slice(const operation *o) {
  if (o->op->operand_count != 2 + o->type.rank || rank_of(o, 0) != o->type.rank || rank_of(o, 1) != o->type.rank)
    return bad_axis(o);
  int starts[WEFT_MAX_RANK] = {0};
  for (int axis = 0; axis < o->type.rank; axis++) starts[axis] = operand(o, 2 + axis);
  return builder_update_slice(o->b, operand(o, 0), operand(o, 1), starts);
}

static bool body_replaces(const mlir_op *op) {
  const mlir_region *body = op->regions;
  return op->region_count == 1 && body->argument_count == 2 && body->op_count == 1 && body->ops[0].operand_count == 1 &&
         body->ops[0].operands[0] == body->first_argument + 1;
}

// The indices as [count, components], from a tensor that has the components on one axis, or on none past its last.
static int index_rows(const operation *o, int64_t vector_axis, int components) {
  int rank = rank_of(o, 1), placed = 0;
  if (vector_axis < 0 || vector_axis > rank || components == 0) return bad_axis(o);
  int64_t order[WEFT_MAX_RANK + 1] = {0};
  for (int axis = 0; axis < rank; axis++)
    if (axis != vector_axis) order[placed++] = axis;
  order[placed] = vector_axis;
  return builder_reshape(o->b, builder_transpose(o->b, operand(o, 1), order),
                         BUILDER_SHAPE(builder_elements(o->b, operand(o, 1)) / components, components));
}

// The updates as [count, elements of a window].
static int update_rows(const operation *o, unsigned window_axes, int64_t *window_shape, unsigned inserted) {
  weft_type updates = builder_type(o->b, operand(o, 2)), rows = {.rank = 2, .shape = {1, 1}};
  int64_t order[WEFT_MAX_RANK] = {0};
  for (int in_window = 0, placed = 0; in_window < 2; in_window++)
    for (int axis = 0; axis < updates.rank; axis++)
      if ((int)(window_axes >> axis & 1) == in_window)
        order[placed++] = axis, rows.shape[in_window] *= updates.shape[axis];
  for (int axis = o->type.rank - 1, last = updates.rank; axis >= 0; axis--)
    window_shape[axis] = inserted >> axis & 1 || last == 0 ? 1 : updates.shape[order[--last]];
  return builder_reshape(o->b, builder_transpose(o->b, operand(o, 2), order), rows);
}

static int scatter(const operation *o) {
  enum { VECTOR_AXIS, SORTED, INSERTED_AXES, START_AXES, UNIQUE, WINDOW_AXES };
  int function = body_binary(o->op);
  if (o->op->operand_count != 3 || (function < 0 && !body_replaces(o->op)))
    return BUILDER_FAIL(o->b, WEFT_UNSUPPORTED,
                        "Weft scatters into one array, by set or by one operator such as add or max. Use those, or "
                        "run this step on the CPU");
  if (builder_elements(o->b, operand(o, 2)) == 0) return operand(o, 0);
  graph_node node = {.op = GRAPH_SCATTER_SLICES, .scatter_slices = {.replaces = function < 0}};
  if (function >= 0) node.scatter_slices.function = function;
  vhlo_ints axes = attribute_list(o, START_AXES, -1);
  memcpy(node.scatter_slices.axes, axes.at, sizeof node.scatter_slices.axes);
  int updates =
      update_rows(o, attribute_axes(o, WINDOW_AXES), node.scatter_slices.shape, attribute_axes(o, INSERTED_AXES));
  weft_type no_starts = {WEFT_INT32, 2, {builder_type(o->b, updates).shape[0], 0}};
  int starts =
      axes.count ? index_rows(o, attribute_int(o, VECTOR_AXIS), axes.count) : builder_constant(o->b, no_starts, "");
  node.inputs = (int[]){operand(o, 0), starts, updates}, node.input_count = 3;
  return builder_node(o->b, node, o->type);
}

static int gather(const operation *o) {
  enum { COLLAPSED, VECTOR_AXIS, SORTED, OFFSET_AXES, SLICE_SIZES, START_AXES };
  unsigned offsets = attribute_axes(o, OFFSET_AXES);
  vhlo_ints axes = attribute_list(o, START_AXES, -1);
  weft_type slice = builder_type(o->b, operand(o, 0)), grouped = {.rank = 0};
  memcpy(slice.shape, attribute_list(o, SLICE_SIZES, slice.rank).at, sizeof slice.shape);
  int starts = index_rows(o, attribute_int(o, VECTOR_AXIS), axes.count);
  int slices = builder_gather_slices(o->b, operand(o, 0), starts, axes.at, axes.count, slice);
  // The slices have the batch axes first and the offset axes last, where the result may mix them.
  int64_t order[WEFT_MAX_RANK] = {0};
  for (int is_offset = 0; is_offset < 2; is_offset++)
    for (int axis = 0; axis < o->type.rank; axis++)
      if ((int)(offsets >> axis & 1) == is_offset)
        order[axis] = grouped.rank, grouped.shape[grouped.rank++] = o->type.shape[axis];
  return builder_transpose(o->b, builder_reshape(o->b, slices, grouped), order);
}

const translation shape_translations[] = {
    {"reshape", 1, reshape, 0},
    {"bitcast_convert", 1, bitcast_convert, 0},
    {"transpose", 1, transpose, 0},
    {"broadcast_in_dim", 1, broadcast_in_dim, 0},
    {"iota", 0, iota, 0},
    {"slice", 1, slice, 0},
    {"reverse", 1, reverse, 0},
    {"pad", 2, pad, 0},
    {"concatenate", ANY_OPERANDS, concatenate, 0},
    {"dynamic_slice", ANY_OPERANDS, dynamic_slice, 0},
    {"dynamic_update_slice", ANY_OPERANDS, dynamic_update_slice, 0},
    {"gather", 2, gather, 0},
    {"scatter", ANY_OPERANDS, scatter, 0},
    {0},
};
