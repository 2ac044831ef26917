// Resize, with the runtime's float32 arithmetic for positions and weights.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/lazy/move.h"

enum { HALF_PIXEL, PYTORCH_HALF_PIXEL, ASYMMETRIC, ALIGN_CORNERS };
enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, FLOOR, CEIL };

// The context of an axis's resampling.
typedef struct {
  int coordinates, rounding;
  float scale;
} resizing;

static float old_place(const resampling *r, int64_t at) {
  const resizing *how = r->context;
  if (how->scale == 1) return (float)at;
  if (how->coordinates == ASYMMETRIC) return (float)at / how->scale;
  if (r->new_size == 1 && how->coordinates != HALF_PIXEL) return 0;
  if (how->coordinates == ALIGN_CORNERS) return (float)at * (float)(r->size - 1) / (float)(r->new_size - 1);
  return ((float)at + 0.5F) / how->scale - 0.5F;
}

static double nearest_source(const resampling *r, int64_t at) {
  int rounding = ((const resizing *)r->context)->rounding;
  float place = old_place(r, at);
  bool down = rounding == FLOOR || (rounding == ROUND_PREFER_FLOOR && place == floorf(place) + 0.5F);
  return down ? floorf(place) : rounding == CEIL ? ceilf(place) : roundf(place);
}

static float place_inside(const resampling *r, int64_t at) {
  return fmaxf(fminf(old_place(r, at), (float)(r->size - 1)), 0);
}

static double linear_source(const resampling *r, int64_t at) { return (double)floorf(place_inside(r, at)) + r->side; }

// At the last cell both neighbours are that cell, and each gets a half.
static double linear_weight(const resampling *r, int64_t at) {
  float place = place_inside(r, at), lower = floorf(place);
  return lower >= (float)(r->size - 1) ? 0.5F : r->side ? place - lower : lower + 1 - place;
}

// One of the four neighbours, times the product of its two weights.
static lazy weigh_neighbour(builder *b, lazy x, resampling axes[2], int corner) {
  lazy weights[2];
  for (int i = 0; i < 2; i++) {
    axes[i].side = i ? corner % 2 : corner / 2;
    x = lazy_resample(b, x, axes[i], linear_source);
    weights[i] = lazy_of(b, builder_positions(b, &axes[i], linear_weight, WEFT_FLOAT32, 4));
  }
  return lazy_binary(b, ARRAY_MULTIPLY, x, lazy_binary(b, ARRAY_MULTIPLY, weights[0], weights[1]));
}

static bool is_kept(const resampling *r) { return !r->context || ((const resizing *)r->context)->scale == 1; }

static lazy resize_linear(builder *b, const onnx_node *node, lazy x, resampling *axes) {
  int first = x.type.rank == 4 && !is_kept(&axes[1]) ? 1 : 2;
  LAZY_SUPPORTS(b,
                x.type.dtype == WEFT_FLOAT32 && x.type.rank == 4 && is_kept(&axes[0]) &&
                    is_kept(&axes[first == 1 ? 3 : 1]) && !onnx_int(node, "antialias", 0),
                "linear resizing is supported only for the height and width of a float image, without antialiasing");
  lazy sum = weigh_neighbour(b, x, &axes[first], 0);
  for (int corner = 1; corner < 4; corner++)
    sum = lazy_binary(b, ARRAY_ADD, sum, weigh_neighbour(b, x, &axes[first], corner));
  return sum;
}

static weft_status read_sizes(builder *b, const onnx_node *node, resizing *how, resampling *axes) {
  const weft_type *x = &node->operands->type;
  onnx_list sizes = onnx_ints(b, node, "sizes", 3);
  weft_tensor scales = {0};
  WEFT_TRY(sizes.count || b->status != WEFT_OK ? b->status : onnx_constant_input(b, node, 2, &scales));
  OP_REQUIRE(sizes.count ? sizes.count == (size_t)x->rank
                         : weft_type_equal(&scales.type, &(weft_type){WEFT_FLOAT32, 1, {x->rank}}),
             "expected a size or a scale for each of %d axes", x->rank);
  for (int i = 0; i < x->rank; i++) {
    float size = (float)x->shape[i],
          scale = sizes.count ? (float)sizes.items[i] / size : ((const float *)scales.data)[i];
    OP_REQUIRE(scale > 0 && scale * size < 0x1p31F, "the scale of axis %d is out of range", i);
    how[i] = (resizing){how->coordinates, how->rounding, scale};
    axes[i] = (resampling){i, x->shape[i], sizes.count ? sizes.items[i] : (int64_t)(scale * size), .context = &how[i]};
  }
  return WEFT_OK;
}

lazy onnx_import_resize(builder *b, const onnx_node *node, lazy x) {
  int linear = ONNX_CHOICE(node, "mode", "nearest", "linear");
  resampling axes[WEFT_MAX_RANK] = {0};
  resizing how[WEFT_MAX_RANK] = {
      {.coordinates = ONNX_CHOICE(node, "coordinate_transformation_mode", "half_pixel", "pytorch_half_pixel",
                                  "asymmetric", "align_corners"),
       .rounding = ONNX_CHOICE(node, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")}};
  LAZY_SUPPORTS(b,
                node->context->opset >= 11 && linear >= 0 && how->coordinates >= 0 && how->rounding >= 0 &&
                    !onnx_attribute(node, "axes") && ONNX_CHOICE(node, "keep_aspect_ratio_policy", "stretch") == 0,
                "only nearest-neighbour and linear resizing of whole axes are supported, from opset 11");
  LAZY_TRY(b, read_sizes(b, node, how, axes));
  x = lazy_settle(b, lazy_as_float(x));
  if (linear) return resize_linear(b, node, x, axes);
  for (int i = 0; i < x.type.rank; i++)
    if (!is_kept(&axes[i])) x = lazy_resample(b, x, axes[i], nearest_source);
  return x;
}
