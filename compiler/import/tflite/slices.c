// Operators that join tensors or take parts of them.
#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/numerics.h"

enum { CONCAT_AXIS, CONCAT_FUSED };
enum { PACK_AXIS = 1 };  // of UNPACK too
enum { GATHER_AXIS, GATHER_BATCH_AXES };
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

static weft_status join(const tflite_op *op, int *parts, int count, int axis, tflite_value *result) {
  const graph_tensor *tensors = op->session->g->tensors;
  weft_type type = tensors[parts[0]].type;
  for (int i = 1; i < count; i++) type.shape[axis] += tensors[parts[i]].type.shape[axis];
  return tflite_emit(op, (graph_node){.op = GRAPH_CONCAT, .inputs = parts, .input_count = count, .concat = {axis}},
                     type, result);
}

// Only the uint8 kernel takes parts with their own quantisation, and it converts them in float32.
static weft_status match_output(const tflite_op *op, tflite_value *x) {
  const graph_quant *from = &x->quant, *to = &op->declared->quant;
  if (x->type.dtype != WEFT_UINT8) return tflite_need_same_quant(x, op->declared);
  if (graph_scale(from, 0) == graph_scale(to, 0) && graph_zero(from, 0) == graph_zero(to, 0)) return WEFT_OK;
  WEFT_TRY(tflite_need_quantized(op, x));
  WEFT_TRY(tflite_need_quantized(op, op->declared));
  float scale = from->scales[0] * (1 / to->scales[0]), offset = (float)-from->zeros[0] * scale;
  uint8_t table[256];
  for (int i = 0; i < 256; i++) {
    table[i] = (uint8_t)numerics_quantize(GRAPH_RULE_TFLITE, (float)i * scale + offset, 1, to->zeros[0], 0, UINT8_MAX);
  }
  return tflite_look_up(op, x, table);
}

// PACK joins along a new axis.
weft_status tflite_concat(const tflite_op *op) {
  OP_SUPPORTS(op->code == TFLITE_PACK || !tflite_byte_option(op, CONCAT_FUSED), "has a fused activation");
  OP_REQUIRE(op->input_count > 0, "has no input");
  if (op->code == TFLITE_PACK) WEFT_TRY(tflite_need_count(op, op->input_count));
  int parts[TFLITE_MAX_PARTS], axis = 0;
  for (int i = 0; i < op->input_count; i++) {
    tflite_value part = op->inputs[i];
    OP_REQUIRE(part.index != GRAPH_NONE, "input %d is missing", i);
    if (op->code == TFLITE_PACK) {
      weft_type shape = part.type;
      WEFT_TRY(tflite_insert_axis(tflite_int_option(op, PACK_AXIS, 0), &shape, &axis));
      WEFT_TRY(tflite_reshape(op, &part, shape));
    } else {
      WEFT_TRY(op_axis(tflite_int_option(op, CONCAT_AXIS, 0), part.type.rank, &axis));
      WEFT_TRY(match_output(op, &part));
    }
    parts[i] = part.index;
  }
  return join(op, parts, op->input_count, axis, op->outputs);
}

// A selection from x, which starts as the whole of it.
typedef struct {
  weft_type type;
  int64_t first[WEFT_MAX_RANK], step[WEFT_MAX_RANK];
} selection;

static selection select_all(const tflite_value *x) { return (selection){x->type, {0}, {1, 1, 1, 1, 1, 1, 1, 1}}; }

static weft_status take(const tflite_op *op, const tflite_value *x, const selection *part, tflite_value *result) {
  int rank = part->type.rank;
  graph_node node = {.op = GRAPH_SLICE, GRAPH_INPUTS(x->index)};
  for (int i = 0; i < rank; i++) {
    node.slice.first[i] = part->type.shape[i] ? part->first[i] : 0;
    node.slice.step[i] = part->step[i];
  }

  return tflite_emit(op, node, part->type, result);
}

static weft_type drop_axis(weft_type type, int axis) {
  for (int i = axis + 1; i < type.rank; i++) type.shape[i - 1] = type.shape[i];
  type.rank--;
  return type;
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
  OP_SUPPORTS(op->output_count <= TFLITE_MAX_PARTS, "has more than %d outputs", TFLITE_MAX_PARTS);
  WEFT_TRY(tflite_need_count(op, op->output_count));
  const tflite_value *x = &op->inputs[op->code == TFLITE_SPLIT];
  int64_t given, sizes[TFLITE_MAX_PARTS];
  if (op->code == TFLITE_UNPACK) {
    given = tflite_int_option(op, PACK_AXIS, 0);
  } else {
    WEFT_TRY(tflite_exact_integers(op, op->code == TFLITE_SPLIT ? 0 : 2, 1, &given));
  }
  int axis;
  WEFT_TRY(op_axis(given, x->type.rank, &axis));
  WEFT_TRY(split_sizes(op, x->type.shape[axis], sizes));
  selection part = select_all(x);
  for (int i = 0; i < op->output_count; i++) {
    part.type.shape[axis] = sizes[i];
    WEFT_TRY(take(op, x, &part, &op->outputs[i]));
    if (op->code == TFLITE_UNPACK) WEFT_TRY(tflite_reshape(op, &op->outputs[i], drop_axis(part.type, axis)));
    part.first[axis] += sizes[i];
  }
  return WEFT_OK;
}

weft_status tflite_slice(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  selection part = select_all(x);
  WEFT_TRY(tflite_exact_integers(op, 1, x->type.rank, part.first));
  WEFT_TRY(tflite_exact_integers(op, 2, x->type.rank, part.type.shape));
  for (int i = 0; i < x->type.rank; i++) {
    if (part.type.shape[i] == -1) part.type.shape[i] = x->type.shape[i] - part.first[i];
  }
  return take(op, x, &part, op->outputs);
}

static bool is_masked(const tflite_op *op, int mask, int entry) { return tflite_int_option(op, mask, 0) >> entry & 1; }

// One entry of a strided slice, with Python's rules.
static weft_status select_range(const tflite_op *op, int entry, const int64_t range[3], int axis, selection *part) {
  int64_t extent = part->type.shape[axis], step = is_masked(op, SHRINK_MASK, entry) ? 1 : range[2], ends[2];
  OP_REQUIRE(range[2] != 0, "a stride is 0");
  int32_t before = step < 0 ? -1 : 0, after = (int32_t)extent + before;
  for (int i = 0; i < 2; i++) {
    ends[i] = numerics_clamp(range[i] < 0 ? range[i] + extent : range[i], before, after);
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
  OP_SUPPORTS(!tflite_byte_option(op, END_IS_OFFSET), "its ends are offsets");
  tflite_value x = op->inputs[0];
  int64_t begins[WEFT_MAX_RANK], ends[WEFT_MAX_RANK], steps[WEFT_MAX_RANK];
  int entries, axis = 0, rank = x.type.rank;
  WEFT_TRY(tflite_integers(op, 1, WEFT_MAX_RANK, begins, &entries));
  WEFT_TRY(tflite_exact_integers(op, 2, entries, ends));
  WEFT_TRY(tflite_exact_integers(op, 3, entries, steps));
  selection part = select_all(&x);
  weft_type result = {0};
  for (int i = 0; i < entries; i++) {
    if (is_masked(op, ELLIPSIS_MASK, i)) {
      int later = 0;
      for (int k = i + 1; k < entries; k++) later += !is_masked(op, NEW_AXIS_MASK, k);
      while (axis < rank - later) WEFT_TRY(append_extent(&result, x.type.shape[axis++]));
    } else if (is_masked(op, NEW_AXIS_MASK, i)) {
      WEFT_TRY(append_extent(&result, 1));
    } else {
      OP_REQUIRE(axis < rank, "has more ranges than the input has axes");
      WEFT_TRY(select_range(op, i, (int64_t[]){begins[i], ends[i], steps[i]}, axis, &part));
      if (!is_masked(op, SHRINK_MASK, i)) WEFT_TRY(append_extent(&result, part.type.shape[axis]));
      axis++;
    }
  }
  while (axis < rank) WEFT_TRY(append_extent(&result, x.type.shape[axis++]));
  WEFT_TRY(take(op, &op->inputs[0], &part, &x));
  return tflite_finish(op, x, result);
}

weft_status tflite_flip(const tflite_op *op, tflite_value *x, unsigned axes) {
  selection part = select_all(x);
  for (int i = 0; i < x->type.rank; i++) {
    if (!(axes >> i & 1)) continue;
    part.first[i] = x->type.shape[i] - 1;
    part.step[i] = -1;
  }
  return take(op, x, &part, x);
}

weft_status tflite_reverse(const tflite_op *op) {
  unsigned axes;
  op->outputs[0] = op->inputs[0];
  WEFT_TRY(tflite_axis_set(op, &axes));
  OP_REQUIRE(__builtin_popcount(axes) == weft_type_elements(&op->inputs[1].type), "an axis is named twice");
  return tflite_flip(op, op->outputs, axes);
}

weft_status tflite_pick(const tflite_op *op, tflite_value *x, int axis, const tflite_value *indices) {
  weft_type type = x->type;
  type.rank = axis;
  for (int i = 0; i < indices->type.rank; i++) WEFT_TRY(append_extent(&type, indices->type.shape[i]));
  for (int i = axis + 1; i < x->type.rank; i++) WEFT_TRY(append_extent(&type, x->type.shape[i]));
  return tflite_emit(op, (graph_node){.op = GRAPH_GATHER, GRAPH_INPUTS(x->index, indices->index), .gather = {axis}},
                     type, x);
}

weft_status tflite_gather(const tflite_op *op) {
  OP_SUPPORTS(!tflite_int_option(op, GATHER_BATCH_AXES, 0), "has batch axes");
  int axis;
  op->outputs[0] = op->inputs[0];
  WEFT_TRY(op_axis(tflite_int_option(op, GATHER_AXIS, 0), op->inputs[0].type.rank, &axis));
  tflite_value indices = op->inputs[1];
  OP_REQUIRE(!op_is_8bit(indices.type.dtype), "indices cannot be %s", weft_dtype_name(indices.type.dtype));
  if (indices.type.dtype == WEFT_INT16) WEFT_TRY(tflite_convert(op, &indices, WEFT_INT32));
  WEFT_TRY(tflite_guard(op, ARRAY_INDEX, &indices));
  return tflite_pick(op, op->outputs, axis, &indices);
}
