// Operators that take each position along an axis from another one, or from two.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/value.h"
#include "driver/base/kernels/numerics.h"

enum { MAX_POSITIONS = 1 << 24 };

// Room for an index or a weight for each new position.
static weft_status allocate_positions(onnx_importer *im, const onnx_resampling *r, void **values) {
  OP_REQUIRE(r->size > 0 && r->new_size > 0, "axis %d is empty", r->axis);
  OP_SUPPORTS(r->new_size <= MAX_POSITIONS && r->new_size * 8 <= im->fold_budget, "axis %d becomes too long", r->axis);
  im->fold_budget -= r->new_size * 8;
  *values = pool_alloc(&im->memory, r->new_size, sizeof(int32_t));
  return *values ? WEFT_OK : WEFT_NO_MEMORY;
}

weft_status onnx_resample(onnx_importer *im, onnx_value *x, const onnx_resampling *r, onnx_source *source) {
  void *room;
  WEFT_TRY(allocate_positions(im, r, &room));
  int32_t *picks = room;
  bool same = r->size == r->new_size;
  for (int64_t i = 0; i < r->new_size; i++) {
    picks[i] = numerics_clamp(source(r, i), 0, (int32_t)r->size - 1);
    same = same && picks[i] == i;
  }
  if (same) return WEFT_OK;
  onnx_value indices;
  WEFT_TRY(onnx_constant(im, &(weft_type){WEFT_INT32, 1, {r->new_size}}, picks, &indices));
  weft_type type = x->type;
  type.shape[r->axis] = r->new_size;
  graph_node node = {
      .op = GRAPH_GATHER, GRAPH_INPUTS(x->tensor, indices.tensor), .gather = {onnx_stored_axis(x, r->axis)}};
  return onnx_move(im, node, type, x);
}

static int64_t repeated_source(const onnx_resampling *r, int64_t at) { return at % r->size; }

weft_status onnx_import_tile(onnx_importer *im) {
  onnx_value x;
  onnx_list times;
  WEFT_TRY(onnx_settled_input(im, &x));
  WEFT_TRY(onnx_ints(im, "repeats", 1, &times));
  OP_REQUIRE(times.count == (size_t)x.type.rank, "expected a count for each of %d axes", x.type.rank);
  for (int i = 0; i < x.type.rank; i++) {
    int64_t size = x.type.shape[i];
    onnx_resampling r = {im->node, i, size, .new_size = size * numerics_clamp(times.items[i], 0, INT32_MAX)};
    WEFT_TRY(onnx_resample(im, &x, &r, repeated_source));
  }
  return onnx_define(im, 0, x);
}

static bool coordinates_are(const onnx_node *node, const char *mode) {
  return onnx_string_is(node, "coordinate_transformation_mode", "half_pixel", mode);
}

static bool rounding_is(const onnx_node *node, const char *mode) {
  return onnx_string_is(node, "nearest_mode", "round_prefer_floor", mode);
}

static float old_place(const onnx_resampling *r, int64_t at) {
  if (r->scale == 1) return (float)at;
  if (coordinates_are(r->node, "asymmetric")) return (float)at / r->scale;
  if (r->new_size == 1 && !coordinates_are(r->node, "half_pixel")) return 0;
  if (coordinates_are(r->node, "align_corners")) return (float)at * (float)(r->size - 1) / (float)(r->new_size - 1);
  return ((float)at + 0.5F) / r->scale - 0.5F;
}

static int64_t nearest_source(const onnx_resampling *r, int64_t at) {
  float place = old_place(r, at);
  if (rounding_is(r->node, "floor")) return (int64_t)floorf(place);
  if (rounding_is(r->node, "ceil")) return (int64_t)ceilf(place);
  bool down = !rounding_is(r->node, "round_prefer_ceil") && place == floorf(place) + 0.5F;
  return (int64_t)(down ? floorf(place) : roundf(place));
}

static float place_inside(const onnx_resampling *r, int64_t at) {
  return fmaxf(fminf(old_place(r, at), (float)(r->size - 1)), 0);
}

static int64_t linear_source(const onnx_resampling *r, int64_t at) { return (int64_t)place_inside(r, at) + r->side; }

// Shaped to broadcast along the axis. At the last cell both neighbours are that cell, and each gets a half.
static weft_status linear_weights(onnx_importer *im, const onnx_resampling *r, int rank, onnx_value *weights) {
  void *room;
  WEFT_TRY(allocate_positions(im, r, &room));
  for (int64_t at = 0; at < r->new_size; at++) {
    float place = place_inside(r, at), lower = floorf(place);
    ((float *)room)[at] = lower >= (float)(r->size - 1) ? 0.5F : r->side ? place - lower : lower + 1 - place;
  }
  return onnx_constant(im, &(weft_type){WEFT_FLOAT32, rank - r->axis, {r->new_size, 1, 1}}, room, weights);
}

// One of the four neighbours, times the product of its two weights.
static weft_status weigh_neighbour(onnx_importer *im, const onnx_resampling axes[2], onnx_value *x) {
  onnx_value weights[2];
  for (int i = 0; i < 2; i++) {
    WEFT_TRY(onnx_resample(im, x, &axes[i], linear_source));
    WEFT_TRY(linear_weights(im, &axes[i], x->type.rank, &weights[i]));
  }
  WEFT_TRY(onnx_binary(im, &weights[0], ARRAY_MULTIPLY, weights[1]));
  return onnx_binary(im, x, ARRAY_MULTIPLY, weights[0]);
}

static weft_status resize_linear(onnx_importer *im, onnx_value x, onnx_resampling *axes) {
  int first = x.type.rank == 4 && axes[1].scale != 1 ? 1 : 2;
  OP_SUPPORTS(x.type.dtype == WEFT_FLOAT32 && x.type.rank == 4 && axes[0].scale == 1 &&
                  axes[first == 1 ? 3 : 1].scale == 1 && !onnx_int(im->node, "antialias", 0),
              "linear resizing is supported only for the height and width of a float image, without antialiasing");
  onnx_value sum = x;
  for (int corner = 0; corner < 4; corner++) {
    onnx_value term = x;
    axes[first].side = corner / 2;
    axes[first + 1].side = corner % 2;
    WEFT_TRY(weigh_neighbour(im, &axes[first], &term));
    if (corner == 0) sum = term;
    if (corner > 0) WEFT_TRY(onnx_binary(im, &sum, ARRAY_ADD, term));
  }
  return onnx_define(im, 0, sum);
}

static weft_status read_sizes(onnx_importer *im, const weft_type *x, onnx_resampling *axes) {
  onnx_list sizes;
  weft_tensor scales = {0};
  WEFT_TRY(onnx_ints(im, "sizes", 3, &sizes));
  if (!sizes.count) WEFT_TRY(onnx_constant_input(im, im->node, 2, &scales));
  OP_REQUIRE(sizes.count ? sizes.count == (size_t)x->rank
                         : weft_type_equal(&scales.type, &(weft_type){WEFT_FLOAT32, 1, {x->rank}}),
             "expected a size or a scale for each of %d axes", x->rank);
  for (int i = 0; i < x->rank; i++) {
    float size = (float)x->shape[i];
    float scale = sizes.count ? (float)sizes.items[i] / size : ((const float *)scales.data)[i];
    OP_REQUIRE(scale > 0 && scale * size < 0x1p31F, "the scale of axis %d is out of range", i);
    int64_t new_size = sizes.count ? sizes.items[i] : (int64_t)(scale * size);
    axes[i] = (onnx_resampling){im->node, i, x->shape[i], new_size, .scale = scale};
  }
  return WEFT_OK;
}

weft_status onnx_import_resize(onnx_importer *im) {
  const onnx_node *node = im->node;
  bool linear = onnx_string_is(node, "mode", "nearest", "linear");
  OP_SUPPORTS(im->opset >= 11 && (linear || onnx_string_is(node, "mode", "nearest", "nearest")) &&
                  !onnx_attribute(node, "axes") &&
                  onnx_string_is(node, "keep_aspect_ratio_policy", "stretch", "stretch") &&
                  (coordinates_are(node, "half_pixel") || coordinates_are(node, "pytorch_half_pixel") ||
                   coordinates_are(node, "asymmetric") || coordinates_are(node, "align_corners")),
              "only nearest-neighbour and linear resizing of whole axes are supported, from opset 11");
  onnx_value x;
  onnx_resampling axes[WEFT_MAX_RANK] = {0};
  WEFT_TRY(onnx_settled_input(im, &x));
  WEFT_TRY(read_sizes(im, &x.type, axes));
  if (linear) return resize_linear(im, x, axes);
  for (int i = 0; i < x.type.rank; i++) WEFT_TRY(onnx_resample(im, &x, &axes[i], nearest_source));
  return onnx_define(im, 0, x);
}
