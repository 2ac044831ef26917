// Operators that pick and copy elements. After those that ONNX Runtime does not fuse across, a
// dequantised value counts as float.
#include "compiler/import/onnx/operators.h"
#include "compiler/ops/lazy/move.h"
#include "driver/base/arithmetic.h"

// Where the result is quantised, each part is quantised first, which for 8-bit parts is a table or nothing.
lazy onnx_import_concat(builder *b, const onnx_node *node, lazy x) {
  LAZY_REQUIRE(b, onnx_attribute(node, "axis"), "the axis is missing");
  int axis = onnx_axis(b, onnx_int(node, "axis", 0), x.type.rank);
  for (int i = 0; i < node->operand_count; i++) {
    LAZY_REQUIRE(b, onnx_operand(node, i), "input %d is missing", i);
    if (node->result.values.count) node->operands[i] = lazy_quantize(b, node->operands[i], node->result);
  }
  lazy joined = lazy_concat(b, node->operands, node->operand_count, axis);
  return node->result.values.count ? lazy_dequantize(b, joined, node->result) : joined;
}

// What is taken of each axis.
typedef struct {
  weft_type type;
  int64_t first[WEFT_MAX_RANK], step[WEFT_MAX_RANK];
} range;

static range whole(const lazy *x) { return (range){.type = x->type, .step = {1, 1, 1, 1, 1, 1, 1, 1}}; }

static int64_t clamp(int64_t value, int64_t low, int64_t high) { return least(most(value, low), high); }

static void narrow_axis(range *taken, int axis, int64_t start, int64_t end, int64_t step) {
  int64_t size = taken->type.shape[axis];
  bool back = step < 0;
  if (size == 0) return;
  step = clamp(step, -size, size);
  start = clamp(start < 0 ? start + size : start, 0, size - back);
  end = clamp(end < 0 ? end + size : end, -back, size - back);
  int64_t count = (end - start + step + (back ? 1 : -1)) / step;
  taken->type.shape[axis] = count > 0 ? count : 0;
  taken->first[axis] = count > 0 ? start : 0;
  taken->step[axis] = step;
}

lazy onnx_import_slice(builder *b, const onnx_node *node, lazy x) {
  onnx_list starts = onnx_ints(b, node, "starts", 1), ends = onnx_ints(b, node, "ends", 2);
  onnx_list axes = onnx_ints(b, node, "axes", 3), steps = onnx_ints(b, node, "steps", 4);
  onnx_axis_set(b, axes, x.type.rank);
  LAZY_REQUIRE(b,
               ends.count == starts.count && (!axes.given || axes.count == starts.count) &&
                   (!steps.given || steps.count == starts.count),
               "starts, ends, axes and steps differ in length");
  range taken = whole(&x);
  for (size_t i = 0; i < starts.count; i++) {
    int axis = onnx_axis(b, axes.given ? axes.items[i] : (int64_t)i, x.type.rank);
    LAZY_REQUIRE(b, !steps.given || steps.items[i] != 0, "a step is 0");
    narrow_axis(&taken, axis, starts.items[i], ends.items[i], steps.given ? steps.items[i] : 1);
  }
  return lazy_slice(b, x, taken.first, taken.step, taken.type);
}

lazy onnx_import_split(builder *b, const onnx_node *node, lazy x) {
  size_t count = node->proto->n_output;
  onnx_list sizes = onnx_ints(b, node, "split", 1);
  int axis = onnx_axis(b, onnx_int(node, "axis", 0), x.type.rank);
  lazy source = lazy_settle(b, lazy_as_float(x));
  LAZY_REQUIRE(b, count > 0 && (!sizes.count || sizes.count == count), "%zu sizes for %zu outputs", sizes.count, count);
  int64_t size = x.type.shape[axis], even = divide_up(size, (int64_t)count);
  range taken = whole(&x);
  for (size_t i = 0; i < count; taken.first[axis] += taken.type.shape[axis], i++) {
    int64_t left = size - taken.first[axis], own = sizes.count ? sizes.items[i] : least(even, left);
    LAZY_REQUIRE(b, own >= 0 && own <= left && (i + 1 < count || own == left), "the sizes do not add up to %lld",
                 (long long)size);
    taken.type.shape[axis] = own;
    lazy part = lazy_slice(b, source, taken.first, taken.step, taken.type);
    if (i == 0) x = part;
    onnx_define(node, i, part);
  }
  return x;
}

lazy onnx_import_gather(builder *b, const onnx_node *node, lazy x) {
  int axis = onnx_axis(b, onnx_int(node, "axis", 0), x.type.rank);
  return lazy_gather(b, lazy_as_float(x), axis, node->operands[1]);
}

lazy onnx_import_tile(builder *b, const onnx_node *node, lazy x) {
  onnx_list times = onnx_ints(b, node, "repeats", 1);
  LAZY_REQUIRE(b, times.count == (size_t)x.type.rank, "expected a count for each of %d axes", x.type.rank);
  x = lazy_as_float(x);
  for (int i = 0; i < x.type.rank; i++)
    x = lazy_extend(b, x, i, 0, x.type.shape[i] * (clamp(times.items[i], 0, INT32_MAX) - 1), LAZY_WRAP);
  return x;
}

// Pads the bytes if one of them stands for the fill, as the zero point does for 0. Otherwise pads the values.
static lazy pad_constant(builder *b, const onnx_node *node, lazy x, const int64_t *before, const int64_t *after) {
  lazy fill = onnx_operand(node, 2) ? node->operands[2] : lazy_scalar(b, x.type.dtype, onnx_float(node, "value", 0));
  fill = lazy_evaluate(b, lazy_reshape(b, fill, (weft_type){0}));
  int table = x.type.dtype == WEFT_FLOAT32 && fill.type.dtype == WEFT_FLOAT32 ? lazy_table(b, &x) : GRAPH_NONE;
  LAZY_STOP_IF_FAILED(b);
  const float *values = table == GRAPH_NONE ? NULL : builder_data(b, table), *wanted = builder_data(b, fill.tensor);
  for (int i = 0; values && wanted && i <= UINT8_MAX; i++) {
    if (values[i] != *wanted) continue;
    fill = lazy_constant(b, (weft_type){.dtype = builder_dtype(b, x.tensor)}, &(uint8_t){i});
    // The runtime folds zero padding into a convolution or pool that follows, which can then still be fused.
    return lazy_pad(b, *wanted == 0 ? x : lazy_as_float(x), before, after, fill);
  }
  return lazy_pad(b, lazy_evaluate(b, x), before, after, fill);
}

static weft_status read_pads(builder *b, const onnx_node *node, int rank, int64_t cells[2][WEFT_MAX_RANK]) {
  onnx_list pads = onnx_ints(b, node, "pads", 1), axes = onnx_ints(b, node, "axes", 3);
  size_t count = axes.given ? axes.count : (size_t)rank;
  WEFT_TRY(b->status);
  OP_REQUIRE(pads.count == 2 * count, "expected %zu pads, got %zu", 2 * count, pads.count);
  for (size_t i = 0; i < pads.count && b->status == WEFT_OK; i++) {
    OP_REQUIRE(pads.items[i] > INT32_MIN && pads.items[i] < INT32_MAX, "a pad is out of range");
    cells[i / count][onnx_axis(b, axes.given ? axes.items[i % count] : (int64_t)(i % count), rank)] = pads.items[i];
  }
  return b->status;
}

lazy onnx_import_pad(builder *b, const onnx_node *node, lazy x) {
  static const lazy_extension extensions[] = {LAZY_EDGE, LAZY_REFLECT, LAZY_WRAP};
  int64_t cells[2][WEFT_MAX_RANK] = {0};
  int mode = ONNX_CHOICE(node, "mode", "constant", "edge", "reflect", "wrap");
  LAZY_TRY(b, read_pads(b, node, x.type.rank, cells));
  LAZY_REQUIRE(b, mode >= 0, "unknown mode");
  if (mode == 0) return pad_constant(b, node, lazy_settle(b, x), cells[0], cells[1]);
  x = lazy_as_float(x);
  for (int i = 0; i < x.type.rank; i++) {
    LAZY_SUPPORTS(b, cells[0][i] >= 0 && cells[1][i] >= 0, "negative pads need the mode \"constant\"");
    x = lazy_extend(b, x, i, cells[0][i], cells[1][i], extensions[mode - 1]);
  }
  return x;
}
