// Operators that pick and copy elements. They commute with dequantising, so they work on the bytes.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"

enum { MAX_INDICES = 1 << 24 };

static weft_status settled_input(onnx_importer *im, onnx_value *x) {
  *x = *onnx_input(im->node, 0);
  if (!(im->node->op->traits & ONNX_PROPAGATES)) WEFT_TRY(onnx_hide_dequantize(im, x));
  return onnx_settle(im, x);
}

static weft_status concatenate(onnx_importer *im, onnx_value *parts, size_t count) {
  int axis, *inputs = pool_alloc(&im->memory, count, sizeof *inputs);
  if (!inputs) return WEFT_NO_MEMORY;
  weft_type type = parts[0].type;
  OP_REQUIRE(onnx_attribute(im->node, "axis"), "the axis is missing");
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), type.rank, &axis));
  for (size_t i = 1; i < count; i++) {
    OP_REQUIRE(parts[i].type.rank == type.rank, "the inputs differ in rank");
    type.shape[axis] += parts[i].type.shape[axis];
  }
  WEFT_TRY(onnx_align(im, parts, count));
  for (size_t i = 0; i < count; i++) {
    WEFT_TRY(onnx_evaluate(im, &parts[i]));
    inputs[i] = parts[i].tensor;
  }
  graph_node node = {
      .op = GRAPH_CONCAT, .inputs = inputs, .input_count = (int)count, GRAPH_INTS(onnx_stored_axis(parts, axis))};
  return onnx_move(im, node, type, parts);
}

// Where the result is quantised, each part is quantised first, which for 8-bit parts is a table or nothing.
weft_status onnx_import_concat(onnx_importer *im) {
  size_t given = im->node->proto->n_input, count = onnx_is_qlinear(im) ? given / 3 : given;
  OP_SUPPORTS(count <= GRAPH_MAX_ITEMS, "more than %d inputs", GRAPH_MAX_ITEMS);
  onnx_value *parts = pool_alloc(&im->memory, count, sizeof *parts);
  if (!parts) return WEFT_NO_MEMORY;
  onnx_quant quant;
  WEFT_TRY(onnx_result_quant(im, 0, WEFT_UINT8, &quant));
  for (size_t i = 0; i < count; i++) {
    OP_REQUIRE(onnx_input(im->node, i), "input %zu is missing", i);
    parts[i] = *onnx_input(im->node, i);
    if (onnx_is_qlinear(im)) WEFT_TRY(onnx_quantized_input(im, 2 + 3 * i, 1, &parts[i]));
    if (quant.values.count) WEFT_TRY(onnx_quantize(im, &parts[i], &quant));
  }
  WEFT_TRY(concatenate(im, parts, count));
  return quant.values.count ? onnx_define_quantized(im, parts[0], &quant) : onnx_define(im, 0, parts[0]);
}

// What is taken of each of the model's axes.
typedef struct {
  weft_type type;
  int64_t first[WEFT_MAX_RANK], step[WEFT_MAX_RANK];
} range;

static range whole(const onnx_value *x) { return (range){.type = x->type, .step = {1, 1, 1, 1, 1, 1, 1, 1}}; }

static weft_status take_range(onnx_importer *im, onnx_value *x, const range *taken) {
  int rank = x->type.rank;
  int64_t ints[2 * WEFT_MAX_RANK];
  for (int i = 0; i < rank; i++) {
    ints[i] = taken->first[x->axes[i]];
    ints[rank + i] = taken->step[x->axes[i]];
  }
  graph_node node = {.op = GRAPH_SLICE, GRAPH_INPUTS(x->tensor), .ints = ints, .int_count = 2 * rank};
  return onnx_move(im, node, taken->type, x);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
  return value > most ? most : value < least ? least : value;
}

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

weft_status onnx_import_slice(onnx_importer *im) {
  onnx_value x;
  onnx_list starts, ends, axes, steps;
  unsigned set;
  WEFT_TRY(settled_input(im, &x));
  WEFT_TRY(onnx_ints(im, "starts", 1, &starts));
  WEFT_TRY(onnx_ints(im, "ends", 2, &ends));
  WEFT_TRY(onnx_ints(im, "axes", 3, &axes));
  WEFT_TRY(onnx_ints(im, "steps", 4, &steps));
  WEFT_TRY(onnx_axis_set(&axes, x.type.rank, &set));
  OP_REQUIRE(ends.count == starts.count && (!axes.given || axes.count == starts.count) &&
                 (!steps.given || steps.count == starts.count),
             "starts, ends, axes and steps differ in length");
  range taken = whole(&x);
  for (size_t i = 0; i < starts.count; i++) {
    int axis;
    WEFT_TRY(op_axis(axes.given ? axes.items[i] : (int64_t)i, x.type.rank, &axis));
    OP_REQUIRE(!steps.given || steps.items[i] != 0, "a step is 0");
    narrow_axis(&taken, axis, starts.items[i], ends.items[i], steps.given ? steps.items[i] : 1);
  }
  WEFT_TRY(take_range(im, &x, &taken));
  return onnx_define(im, 0, x);
}

weft_status onnx_import_split(onnx_importer *im) {
  onnx_value x;
  onnx_list sizes;
  int axis;
  size_t count = im->node->proto->n_output;
  WEFT_TRY(settled_input(im, &x));
  WEFT_TRY(onnx_ints(im, "split", 1, &sizes));
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), x.type.rank, &axis));
  OP_REQUIRE(count > 0 && (!sizes.count || sizes.count == count), "%zu sizes for %zu outputs", sizes.count, count);
  int64_t size = x.type.shape[axis], even = (size + (int64_t)count - 1) / (int64_t)count;
  range taken = whole(&x);
  for (size_t i = 0; i < count; i++) {
    int64_t left = size - taken.first[axis], own = sizes.count ? sizes.items[i] : even < left ? even : left;
    OP_REQUIRE(own >= 0 && own <= left && (i + 1 < count || own == left), "the sizes do not add up to %lld",
               (long long)size);
    onnx_value part = x;
    taken.type.shape[axis] = own;
    WEFT_TRY(take_range(im, &part, &taken));
    WEFT_TRY(onnx_define(im, i, part));
    taken.first[axis] += own;
  }
  return WEFT_OK;
}

weft_status onnx_import_gather(onnx_importer *im) {
  onnx_value x;
  int axis, indices;
  WEFT_TRY(settled_input(im, &x));
  WEFT_TRY(onnx_arrange(im, &x, NULL));
  WEFT_TRY(onnx_dense(im, *onnx_input(im->node, 1), &indices));
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), x.type.rank, &axis));
  weft_type picks = onnx_tensor_type(im, indices), type = x.type;
  OP_SUPPORTS(type.rank - 1 + picks.rank <= WEFT_MAX_RANK, "more than %d axes", WEFT_MAX_RANK);
  type.rank = axis;
  for (int i = 0; i < picks.rank; i++) type.shape[type.rank++] = picks.shape[i];
  for (int i = axis + 1; i < x.type.rank; i++) type.shape[type.rank++] = x.type.shape[i];
  WEFT_TRY(
      onnx_move(im, (graph_node){.op = GRAPH_GATHER, GRAPH_INPUTS(x.tensor, indices), GRAPH_INTS(axis)}, type, &x));
  return onnx_define(im, 0, x);
}

// Where position `at` of a padded or resized axis comes from. `detail` is the cells before, or the scale.
typedef int64_t source_function(const onnx_node *node, int64_t at, int64_t size, int64_t new_size, double detail);

static weft_status resample(onnx_importer *im, onnx_value *x, int axis, int64_t new_size, source_function *source,
                            double detail) {
  int64_t size = x->type.shape[axis];
  OP_REQUIRE(size > 0 && new_size > 0, "axis %d is empty", axis);
  OP_SUPPORTS(new_size <= MAX_INDICES && new_size * 8 <= im->fold_budget, "axis %d becomes too long", axis);
  im->fold_budget -= new_size * 8;
  int32_t *picks = pool_alloc(&im->memory, new_size, sizeof *picks);
  if (!picks) return WEFT_NO_MEMORY;
  bool same = size == new_size;
  for (int64_t i = 0; i < new_size; i++) {
    picks[i] = (int32_t)clamp(source(im->node, i, size, new_size, detail), 0, size - 1);
    same = same && picks[i] == i;
  }
  if (same) return WEFT_OK;
  onnx_value indices;
  WEFT_TRY(onnx_constant(im, &(weft_type){WEFT_INT32, 1, {new_size}}, picks, &indices));
  weft_type type = x->type;
  type.shape[axis] = new_size;
  graph_node node = {
      .op = GRAPH_GATHER, GRAPH_INPUTS(x->tensor, indices.tensor), GRAPH_INTS(onnx_stored_axis(x, axis))};
  return onnx_move(im, node, type, x);
}

static int64_t padded_source(const onnx_node *node, int64_t at, int64_t size, int64_t new_size, double before) {
  (void)new_size;
  at -= (int64_t)before;
  int64_t period = onnx_string_is(node, "mode", "", "wrap") ? size : 2 * (size - 1);
  if (onnx_string_is(node, "mode", "", "edge") || period == 0) return at;
  at = (at % period + period) % period;
  return at < size ? at : period - at;
}

// Pads the bytes if one of them stands for the filler, as the zero point does for 0. Otherwise pads the values.
static weft_status store_filler(onnx_importer *im, onnx_value *x, onnx_value *filler) {
  int lookup;
  WEFT_TRY(onnx_lookup(im, x, &lookup));
  const float *values = lookup == GRAPH_NONE ? NULL : im->g->tensors[lookup].data;
  const float *wanted = im->g->tensors[filler->tensor].data;
  bool floats = x->type.dtype == WEFT_FLOAT32 && filler->type.dtype == WEFT_FLOAT32;
  for (int i = 0; floats && values && wanted && i <= UINT8_MAX; i++) {
    if (values[i] != *wanted) continue;
    // The runtime folds zero padding into a convolution or pool that follows, which can then still be fused.
    if (*wanted != 0) WEFT_TRY(onnx_hide_dequantize(im, x));
    return onnx_constant(im, &(weft_type){.dtype = onnx_tensor_type(im, x->tensor).dtype}, &(uint8_t){i}, filler);
  }
  return onnx_evaluate(im, x);
}

static weft_status pad_constant(onnx_importer *im, onnx_value *x, const int64_t *cells) {
  onnx_value filler;
  WEFT_TRY(onnx_scalar(im, x->type.dtype, onnx_float(im->node, "value", 0), &filler));
  if (onnx_input(im->node, 2)) filler = *onnx_input(im->node, 2);
  WEFT_TRY(onnx_reshape(im, &filler, (weft_type){0}));
  WEFT_TRY(onnx_evaluate(im, &filler));
  WEFT_TRY(store_filler(im, x, &filler));
  int rank = x->type.rank;
  int64_t ints[3 * WEFT_MAX_RANK] = {0};
  weft_type type = x->type;
  bool simple = onnx_is_constant(im, &filler);
  for (int i = 0; i < 2 * rank; i++) simple = simple && cells[i] >= 0;
  for (int i = 0; i < rank; i++) {
    int axis = x->axes[i];
    ints[simple ? 2 * i : i] = cells[axis];
    ints[simple ? 2 * i + 1 : rank + i] = cells[rank + axis];
    type.shape[axis] += cells[axis] + cells[rank + axis];
  }
  graph_node node = {.op = simple ? GRAPH_PAD : GRAPH_SPREAD,
                     GRAPH_INPUTS(x->tensor, filler.tensor),
                     .ints = ints,
                     .int_count = (simple ? 2 : 3) * rank};
  return onnx_move(im, node, type, x);
}

// The cells before each axis, then those after each.
static weft_status read_pads(onnx_importer *im, int rank, int64_t *cells) {
  onnx_list pads, axes;
  WEFT_TRY(onnx_ints(im, "pads", 1, &pads));
  WEFT_TRY(onnx_ints(im, "axes", 3, &axes));
  size_t count = axes.given ? axes.count : (size_t)rank;
  OP_REQUIRE(pads.count == 2 * count, "expected %zu pads, got %zu", 2 * count, pads.count);
  for (size_t i = 0; i < pads.count; i++)
    OP_REQUIRE(pads.items[i] > INT32_MIN && pads.items[i] < INT32_MAX, "a pad is out of range");
  for (size_t i = 0; i < count; i++) {
    int axis;
    WEFT_TRY(op_axis(axes.given ? axes.items[i] : (int64_t)i, rank, &axis));
    cells[axis] = pads.items[i];
    cells[rank + axis] = pads.items[count + i];
  }
  return WEFT_OK;
}

static bool mode_is(const onnx_node *node, const char *mode) { return onnx_string_is(node, "mode", "constant", mode); }

weft_status onnx_import_pad(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  int64_t cells[2 * WEFT_MAX_RANK] = {0};
  int rank = x.type.rank;
  WEFT_TRY(onnx_settle(im, &x));
  WEFT_TRY(read_pads(im, rank, cells));
  if (mode_is(im->node, "constant")) {
    WEFT_TRY(pad_constant(im, &x, cells));
    return onnx_define(im, 0, x);
  }
  OP_REQUIRE(mode_is(im->node, "edge") || mode_is(im->node, "reflect") || mode_is(im->node, "wrap"), "unknown mode");
  WEFT_TRY(onnx_hide_dequantize(im, &x));
  for (int i = 0; i < rank; i++) {
    OP_SUPPORTS(cells[i] >= 0 && cells[rank + i] >= 0, "negative pads need the mode \"constant\"");
    WEFT_TRY(resample(im, &x, i, x.type.shape[i] + cells[i] + cells[rank + i], padded_source, (double)cells[i]));
  }
  return onnx_define(im, 0, x);
}

static bool coordinates_are(const onnx_node *node, const char *mode) {
  return onnx_string_is(node, "coordinate_transformation_mode", "half_pixel", mode);
}

static bool rounding_is(const onnx_node *node, const char *mode) {
  return onnx_string_is(node, "nearest_mode", "round_prefer_floor", mode);
}

static int64_t nearest_source(const onnx_node *node, int64_t at, int64_t size, int64_t new_size, double scale) {
  if (scale == 1) return at;
  float place = ((float)at + 0.5F) / (float)scale - 0.5F;
  if (coordinates_are(node, "asymmetric")) place = (float)at / (float)scale;
  if (coordinates_are(node, "pytorch_half_pixel") && new_size == 1) place = 0;
  if (coordinates_are(node, "align_corners"))
    place = new_size == 1 ? 0 : (float)at * (float)(size - 1) / (float)(new_size - 1);
  if (rounding_is(node, "floor")) return (int64_t)floorf(place);
  if (rounding_is(node, "ceil")) return (int64_t)ceilf(place);
  bool down = !rounding_is(node, "round_prefer_ceil") && place == floorf(place) + 0.5F;
  return (int64_t)(down ? floorf(place) : roundf(place));
}

weft_status onnx_import_resize(onnx_importer *im) {
  const onnx_node *node = im->node;
  OP_SUPPORTS(im->opset >= 11 && onnx_string_is(node, "mode", "nearest", "nearest") && !onnx_attribute(node, "axes") &&
                  onnx_string_is(node, "keep_aspect_ratio_policy", "stretch", "stretch") &&
                  (coordinates_are(node, "half_pixel") || coordinates_are(node, "pytorch_half_pixel") ||
                   coordinates_are(node, "asymmetric") || coordinates_are(node, "align_corners")),
              "only nearest-neighbour resizing of whole axes is supported, from opset 11");
  onnx_value x;
  onnx_list sizes;
  weft_tensor scales = {0};
  WEFT_TRY(settled_input(im, &x));
  WEFT_TRY(onnx_ints(im, "sizes", 3, &sizes));
  if (!sizes.count) WEFT_TRY(onnx_constant_input(im, node, 2, &scales));
  OP_REQUIRE(sizes.count ? sizes.count == (size_t)x.type.rank
                         : weft_type_equal(&scales.type, &(weft_type){WEFT_FLOAT32, 1, {x.type.rank}}),
             "expected a size or a scale for each of %d axes", x.type.rank);
  for (int i = 0; i < x.type.rank; i++) {
    float size = (float)x.type.shape[i];
    float scale = sizes.count ? (float)sizes.items[i] / size : ((const float *)scales.data)[i];
    OP_REQUIRE(scale > 0 && scale * size < 0x1p31F, "the scale of axis %d is out of range", i);
    WEFT_TRY(resample(im, &x, i, sizes.count ? sizes.items[i] : (int64_t)(scale * size), nearest_source, scale));
  }
  return onnx_define(im, 0, x);
}
