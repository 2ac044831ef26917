// Operators that join tensors or take parts of them.
#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/numerics.h"

enum { CONCAT_AXIS, CONCAT_FUSED };
enum { PACK_AXIS = 1 };  // of UNPACK too
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

// Only the uint8 kernel takes parts with their own quantisation, and it converts them in float32.
static weft_status match_output(const tflite_op *op, const tflite_value *x, int *part) {
  const graph_quant *from = &x->quant, *to = &op->declared->quant;
  *part = x->index;
  if (x->type.dtype != WEFT_UINT8) return tflite_need_same_quant(x, op->declared);
  if (graph_scale(from, 0) == graph_scale(to, 0) && graph_zero(from, 0) == graph_zero(to, 0)) return WEFT_OK;
  WEFT_TRY(tflite_need_quantized(op, x));
  WEFT_TRY(tflite_need_quantized(op, op->declared));
  float scale = from->scales[0] * (1 / to->scales[0]), offset = (float)-from->zeros[0] * scale;
  uint8_t table[256];
  for (int i = 0; i < 256; i++)
    table[i] = (uint8_t)numerics_quantize(GRAPH_RULE_TFLITE, (float)i * scale + offset, 1, to->zeros[0], 0, UINT8_MAX);
  *part = builder_table(op->b, x->index, WEFT_UINT8, table);
  return op->b->status;
}

weft_status tflite_concat(const tflite_op *op) {
  int parts[TFLITE_MAX_PARTS], axis;
  OP_SUPPORTS(!tflite_byte_option(op, CONCAT_FUSED), "has a fused activation");
  WEFT_TRY(op_axis(tflite_int_option(op, CONCAT_AXIS, 0), op->inputs[0].type.rank, &axis));
  for (int i = 0; i < op->input_count; i++) WEFT_TRY(match_output(op, &op->inputs[i], &parts[i]));
  return tflite_result(op, builder_concat(op->b, parts, op->input_count, axis));
}

weft_status tflite_pack(const tflite_op *op) {
  int parts[TFLITE_MAX_PARTS], axis;
  WEFT_TRY(tflite_need_count(op, op->input_count));
  WEFT_TRY(op_axis(tflite_int_option(op, PACK_AXIS, 0), op->inputs[0].type.rank + 1, &axis));
  for (int i = 0; i < op->input_count; i++) parts[i] = builder_insert_axis(op->b, op->inputs[i].index, axis);
  return tflite_result(op, builder_concat(op->b, parts, op->input_count, axis));
}

// The size of each output along the axis. In SPLIT_V one of them may be -1, for the rest.
static weft_status split_sizes(const tflite_op *op, int64_t extent, int64_t *sizes) {
  for (int i = 0; i < op->output_count; i++) sizes[i] = extent / op->output_count;
  if (op->code == TFLITE_SPLIT_V) WEFT_TRY(tflite_exact_integers(op, 1, op->output_count, sizes));
  int64_t left = extent;
  for (int i = 0; i < op->output_count; i++) left -= sizes[i] == -1 ? 0 : sizes[i];
  for (int i = 0, open = 0; i < op->output_count; i++) {
    if (sizes[i] != -1) continue;
    OP_REQUIRE(++open == 1, "more than one size is -1");
    sizes[i] = left;
    left = 0;
  }
  OP_REQUIRE(left == 0, "%d parts do not make up an axis of %lld", op->output_count, (long long)extent);
  return WEFT_OK;
}

// SPLIT, SPLIT_V and UNPACK.
weft_status tflite_split(const tflite_op *op) {
  const tflite_value *x = &op->inputs[op->code == TFLITE_SPLIT];
  bool unpacks = op->code == TFLITE_UNPACK;
  int64_t given = unpacks ? tflite_int_option(op, PACK_AXIS, 0) : 0, sizes[TFLITE_MAX_PARTS], first = 0;
  int axis;
  OP_SUPPORTS(op->output_count <= TFLITE_MAX_PARTS, "has more than %d outputs", TFLITE_MAX_PARTS);
  WEFT_TRY(tflite_need_count(op, op->output_count));
  if (!unpacks) WEFT_TRY(tflite_exact_integers(op, op->code == TFLITE_SPLIT ? 0 : 2, 1, &given));
  WEFT_TRY(op_axis(given, x->type.rank, &axis));
  WEFT_TRY(split_sizes(op, x->type.shape[axis], sizes));
  for (int i = 0; i < op->output_count; first += sizes[i++]) {
    int part = builder_slice_axis(op->b, x->index, axis, first, 1, sizes[i]);
    op->outputs[i] = unpacks ? builder_reshape(op->b, part, builder_without_axes(x->type, 1U << axis, false)) : part;
  }
  return op->b->status;
}

weft_status tflite_slice(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  weft_type part = x->type;
  int64_t first[WEFT_MAX_RANK] = {0};
  WEFT_TRY(tflite_exact_integers(op, 1, part.rank, first));
  WEFT_TRY(tflite_exact_integers(op, 2, part.rank, part.shape));
  for (int i = 0; i < part.rank; i++) {
    if (part.shape[i] == -1) part.shape[i] = x->type.shape[i] - first[i];
  }
  return tflite_result(op, builder_slice(op->b, x->index, first, NULL, part));
}

typedef struct {
  weft_type type;
  int64_t first[WEFT_MAX_RANK], step[WEFT_MAX_RANK];
} selection;

static bool is_masked(const tflite_op *op, int mask, int entry) { return tflite_int_option(op, mask, 0) >> entry & 1; }

// One entry of a strided slice, with Python's rules.
static weft_status select_range(const tflite_op *op, int entry, const int64_t range[3], int axis, selection *part) {
  int64_t extent = part->type.shape[axis], step = is_masked(op, SHRINK_MASK, entry) ? 1 : range[2], ends[2];
  OP_REQUIRE(range[2] != 0, "a stride is 0");
  int32_t before = step < 0 ? -1 : 0, after = (int32_t)extent + before;
  for (int i = 0; i < 2; i++) {
    int64_t given = range[i] + (i && tflite_byte_option(op, END_IS_OFFSET) ? ends[0] : 0);
    ends[i] = numerics_clamp(given < 0 ? given + extent : given, before, after);
    if (is_masked(op, i ? END_MASK : BEGIN_MASK, entry)) ends[i] = (step < 0) == i ? before : after;
  }
  int64_t count = (ends[1] - ends[0] + step - (step < 0 ? -1 : 1)) / step;
  part->first[axis] = ends[0];
  part->step[axis] = step;
  part->type.shape[axis] = is_masked(op, SHRINK_MASK, entry) ? 1 : count > 0 ? count : 0;
  return WEFT_OK;
}

static weft_status append_extent(weft_type *type, int64_t extent) {
  OP_SUPPORTS(type->rank < WEFT_MAX_RANK, "the rank is past the limit of %d", WEFT_MAX_RANK);
  type->shape[type->rank++] = extent;
  return WEFT_OK;
}

weft_status tflite_strided_slice(const tflite_op *op) {
  const weft_type *x = &op->inputs[0].type;
  int64_t begins[WEFT_MAX_RANK], ends[WEFT_MAX_RANK], steps[WEFT_MAX_RANK];
  int entries, axis = 0;
  WEFT_TRY(tflite_integers(op, 1, WEFT_MAX_RANK, begins, &entries));
  WEFT_TRY(tflite_exact_integers(op, 2, entries, ends));
  WEFT_TRY(tflite_exact_integers(op, 3, entries, steps));
  selection part = {*x, {0}, {1, 1, 1, 1, 1, 1, 1, 1}};
  weft_type result = {0};
  for (int i = 0; i < entries; i++) {
    if (is_masked(op, ELLIPSIS_MASK, i)) {
      int later = 0;
      for (int k = i + 1; k < entries; k++) later += !is_masked(op, NEW_AXIS_MASK, k);
      while (axis < x->rank - later) WEFT_TRY(append_extent(&result, x->shape[axis++]));
    } else if (is_masked(op, NEW_AXIS_MASK, i)) {
      WEFT_TRY(append_extent(&result, 1));
    } else {
      OP_REQUIRE(axis < x->rank, "has more ranges than the input has axes");
      WEFT_TRY(select_range(op, i, (int64_t[]){begins[i], ends[i], steps[i]}, axis, &part));
      if (!is_masked(op, SHRINK_MASK, i)) WEFT_TRY(append_extent(&result, part.type.shape[axis]));
      axis++;
    }
  }
  while (axis < x->rank) WEFT_TRY(append_extent(&result, x->shape[axis++]));
  int y = builder_slice(op->b, op->inputs[0].index, part.first, part.step, part.type);
  return tflite_result(op, builder_reshape(op->b, y, result));
}

weft_status tflite_reverse(const tflite_op *op) {
  unsigned axes;
  WEFT_TRY(tflite_axis_set(op, &axes));
  OP_REQUIRE(__builtin_popcount(axes) == weft_type_elements(&op->inputs[1].type), "an axis is named twice");
  return tflite_result(op, builder_flip(op->b, op->inputs[0].index, axes));
}
