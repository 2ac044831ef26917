// Resize, with the runtime's arithmetic for positions and weights.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/ops/interpolate.h"
#include "compiler/ops/lazy/move.h"

enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, PYTORCH_HALF_PIXEL, ASYMMETRIC, ALIGN_CORNERS, HALF_PIXEL_SYMMETRIC, HALF_PIXEL_FOR_NEAREST };
enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, FLOOR, CEIL };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

// The runtime weighs the bytes of an NHWC image in steps of one over this, or for a cubic with so many fraction bits.
enum { FIXED_ONE = 1024, CUBIC_FIXED_BITS = 22 };

// The context of an axis's resampling, whose `side` counts its neighbours from the lowest.
typedef struct {
  int mode, coordinates, rounding;
  float scale, cubic;
  bool excludes_outside, fixed;
} resizing;

static float old_place(const resampling *r, int64_t at) {
  const resizing *how = r->context;
  float centre = ((float)at + 0.5F) / how->scale, size = (float)r->size;
  if (how->scale == 1) return (float)at;
  switch (how->coordinates) {
    case ASYMMETRIC: return (float)at / how->scale;
    case ALIGN_CORNERS: return r->new_size == 1 ? 0 : (float)at * (size - 1) / (float)(r->new_size - 1);
    case PYTORCH_HALF_PIXEL: return r->new_size == 1 ? 0 : centre - 0.5F;
    case HALF_PIXEL_SYMMETRIC: return size / 2 * (1 - (float)r->new_size / (how->scale * size)) + centre - 0.5F;
    case HALF_PIXEL_FOR_NEAREST: return centre;
    default: return centre - 0.5F;
  }
}

static float place_inside(const resampling *r, int64_t at) {
  return fmaxf(fminf(old_place(r, at), (float)(r->size - 1)), 0);
}

static double neighbour(const resampling *r, int64_t at) {
  const resizing *how = r->context;
  float place = old_place(r, at);
  if (how->mode != NEAREST)
    return (double)floorf(how->mode == CUBIC ? place : place_inside(r, at)) + r->side - (how->mode == CUBIC);
  bool down = how->rounding == FLOOR || (how->rounding == ROUND_PREFER_FLOOR && place == floorf(place) + 0.5F);
  return down ? floorf(place) : how->rounding == CEIL ? ceilf(place) : roundf(place);
}

// At the last cell both neighbours are that cell, and each gets a half.
static double linear_weight(const resampling *r, int64_t at) {
  float place = place_inside(r, at), lower = floorf(place), one = ((const resizing *)r->context)->fixed ? FIXED_ONE : 1;
  if (one > 1) place = truncf(place * one) / one;
  return one * (lower >= (float)(r->size - 1) ? 0.5F : r->side ? place - lower : lower + 1 - place);
}

static float cubic_coefficient(const resampling *r, int64_t at, int side) {
  const resizing *how = r->context;
  float place = old_place(r, at), cell = floorf(place) + (float)(side - 1), d = fabsf(place - cell), a = how->cubic;
  if (how->excludes_outside && (cell < 0 || cell >= (float)r->size)) return 0;
  return side == 1 || side == 2 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

static double cubic_weight(const resampling *r, int64_t at) {
  float sum = 0;
  for (int side = 0; side < 4; side++) sum += cubic_coefficient(r, at, side);
  return cubic_coefficient(r, at, r->side) / (((const resizing *)r->context)->excludes_outside ? sum : 1);
}

// For bytes the runtime has another form of the polynomial, and gives the cells outside the image to the edge's weight
// before it rounds.
static double fixed_cubic_weight(const resampling *r, int64_t at) {
  const resizing *how = r->context;
  float place = old_place(r, at), first = floorf(place) - 1, a = how->cubic, total = 0, own = 0, outside[4] = {0};
  float mine = first + (float)r->side, last = (float)(r->size - 1);
  for (int side = 0; side < 4; side++) {
    float cell = first + (float)side, d = fabsf(cell - (place + 0.5F) + 0.5F), edge = fmaxf(fminf(cell, last), 0);
    float weight = d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
    if (how->excludes_outside && cell != edge) continue;
    total += weight;
    if (edge == mine) *(cell == mine ? &own : &outside[side]) = weight;
  }
  for (int side = 0; side < 4; side++) own += outside[side];
  return roundf(ldexpf(own * (1 / total), CUBIC_FIXED_BITS));
}

// The context of an interpolation.
typedef struct {
  lazy x;
  lazy_quant quant;  // of the result, if it has a count
} ends;

static int widen(builder *b, const interpolation *how, int tensor) {
  const lazy *x = &((const ends *)how->context)->x;
  lazy value = lazy_of(b, tensor);
  value.dequantize = x->dequantize, value.table = x->table;
  return builder_convert(b, lazy_evaluate(b, value).tensor, how->dtype);
}

static int round_cubic(builder *b, int sum, weft_dtype dtype) {
  sum = builder_binary_with(b, ARRAY_ADD, sum, 1 << (CUBIC_FIXED_BITS - 1));
  sum = builder_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, sum, CUBIC_FIXED_BITS);
  sum = builder_binary_with(b, ARRAY_MAXIMUM, sum, op_lowest(dtype));
  return builder_binary_with(b, ARRAY_MINIMUM, sum, op_highest(dtype));
}

static int narrow(builder *b, const interpolation *how, int sum) {
  const ends *e = how->context;
  if (how->dtype == WEFT_INT32)
    sum = how->weight == linear_weight ? builder_binary_with(b, ARRAY_DIVIDE, sum, FIXED_ONE * FIXED_ONE)
                                       : round_cubic(b, sum, e->x.type.dtype);
  sum = builder_convert(b, sum, e->x.type.dtype);
  return e->quant.values.count ? lazy_quantize(b, lazy_of(b, sum), e->quant).tensor : sum;
}

// The sum over all neighbours on these axes together, each times the product of its weights. A quantisation that is
// sure to follow is done here, so that only bytes are moved afterwards.
static lazy interpolate(builder *b, lazy x, const resampling *axes, int count, lazy_quant quant) {
  const resizing *own = axes->context;
  ends e = {.x = x};
  if (x.type.dtype == WEFT_FLOAT32) e.quant = quant;
  interpolation how = {count,
                       own->mode == CUBIC ? 4 : 2,
                       .neighbour = neighbour,
                       own->mode != CUBIC ? linear_weight
                       : own->fixed       ? fixed_cubic_weight
                                          : cubic_weight,
                       own->fixed ? INTERPOLATE_EXACT : INTERPOLATE_ONNX,
                       own->fixed ? WEFT_INT32 : WEFT_FLOAT32,
                       widen,
                       narrow,
                       &e};
  for (int i = 0; i < count; i++) how.axes[i] = axes[i], how.axes[i].axis = lazy_stored_axis(&x, axes[i].axis);
  lazy y = lazy_with(b, lazy_stored(b, x), builder_interpolate(b, x.tensor, &how));
  return e.quant.values.count ? lazy_dequantize(b, y, quant) : y;
}

// The runtime takes at least two axes, and truncates integers.
static lazy resize_linear(builder *b, const onnx_node *node, lazy x, resizing *how, resampling *axes) {
  int rank = x.type.rank, first = 0, end = rank;
  while (first < rank - 2 && how[first].scale == 1) first++;
  if (rank == 4 && first == 1 && how[3].scale == 1) end = 3;
  LAZY_SUPPORTS(b, end - first <= INTERPOLATE_MAX_AXES, "at most three axes may be resized linearly");
  bool fixed =
      op_is_8bit(x.type.dtype) && rank == 4 && end - first == 2 && (end == 3 || node->inputs[0]->channels_last);
  for (int i = first; i < end; i++) how[i].fixed = fixed;
  return interpolate(b, x, &axes[first], end - first, node->result);
}

// One scale for all the axes that are named, so that their sizes are met from one side.
static float common_scale(int policy, const float *scales, size_t count) {
  float scale = scales[0];
  for (size_t i = 1; i < count; i++) scale = policy == NOT_LARGER ? fminf(scale, scales[i]) : fmaxf(scale, scales[i]);
  return scale;
}

static weft_status read_scales(builder *b, const onnx_node *node, size_t count, float *scales) {
  weft_tensor given;
  WEFT_TRY(onnx_constant_input(b, node, node->context->opset < 11 ? 1 : 2, &given));
  OP_REQUIRE(weft_type_equal(&given.type, &(weft_type){WEFT_FLOAT32, 1, {(int64_t)count}}),
             "expected a size or a scale for each of %zu axes", count);
  for (size_t i = 0; i < count; i++) scales[i] = ((const float *)given.data)[i];
  return WEFT_OK;
}

static weft_status read_sizes(builder *b, const onnx_node *node, resizing *how, resampling *axes) {
  const weft_type *x = &node->operands->type;
  onnx_list sizes = onnx_ints(b, node, "sizes", 3), named = onnx_ints(b, node, "axes", ONNX_NO_INPUT);
  int policy = ONNX_CHOICE(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
      places[WEFT_MAX_RANK];
  size_t count = named.count ? named.count : (size_t)x->rank;
  float scales[WEFT_MAX_RANK] = {0};
  onnx_axis_set(b, named, x->rank);
  WEFT_TRY(sizes.count || b->status != WEFT_OK ? b->status : read_scales(b, node, count, scales));
  OP_REQUIRE(policy >= 0 && (!sizes.count || sizes.count == count), "expected a size or a scale for each of %zu axes",
             count);
  for (size_t i = 0; i < count; i++) {
    places[i] = named.count ? onnx_axis(b, named.items[i], x->rank) : (int)i;
    if (sizes.count) scales[i] = (float)sizes.items[i] / (float)x->shape[places[i]];
  }
  for (size_t i = 0; i < count; i++) {
    float scale = sizes.count && policy != STRETCH ? common_scale(policy, scales, count) : scales[i];
    float size = scale * (float)x->shape[places[i]];
    OP_REQUIRE(scale > 0 && size < 0x1p31F, "the scale of axis %d is out of range", places[i]);
    how[places[i]].scale = scale;
    if (node->context->opset < 11) how[places[i]].rounding = scale < 1 ? CEIL : FLOOR;
    axes[places[i]].new_size = !sizes.count        ? (int64_t)size
                               : policy == STRETCH ? sizes.items[i]
                                                   : (int64_t)roundf(size);
  }
  return WEFT_OK;
}

static resizing read_resizing(const onnx_node *node) {
  int coordinates = ONNX_CHOICE(node, "coordinate_transformation_mode", "half_pixel", "pytorch_half_pixel",
                                "asymmetric", "align_corners", "half_pixel_symmetric", "tf_half_pixel_for_nn");
  return (resizing){
      .mode = ONNX_CHOICE(node, "mode", "nearest", "linear", "cubic"),
      .coordinates = node->context->opset < 11 ? ASYMMETRIC : coordinates,
      .rounding = ONNX_CHOICE(node, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
      .scale = 1,
      .cubic = onnx_float(node, "cubic_coeff_a", -0.75F),
      .excludes_outside = onnx_int(node, "exclude_outside", 0)};
}

lazy onnx_import_resize(builder *b, const onnx_node *node, lazy x) {
  resizing like = read_resizing(node), how[WEFT_MAX_RANK];
  resampling axes[WEFT_MAX_RANK];
  LAZY_REQUIRE(b, like.mode >= 0 && like.rounding >= 0 && x.type.rank > 0,
               "its mode or nearest_mode is unknown, or its input is a scalar");
  LAZY_SUPPORTS(b, like.coordinates >= 0 && !onnx_int(node, "antialias", 0),
                "cropping and antialiasing are not supported");
  LAZY_SUPPORTS(b, like.mode != CUBIC || x.type.dtype == WEFT_FLOAT32 || op_is_8bit(x.type.dtype),
                "cubic resizing needs float32 or bytes");
  like.fixed = like.mode == CUBIC && op_is_8bit(x.type.dtype);
  for (int i = 0; i < WEFT_MAX_RANK; i++)
    how[i] = like, axes[i] = (resampling){i, x.type.shape[i], x.type.shape[i], .context = &how[i]};
  LAZY_TRY(b, read_sizes(b, node, how, axes));
  x = lazy_settle(b, lazy_as_float(x));
  LAZY_STOP_IF_FAILED(b);
  if (like.mode == LINEAR) return resize_linear(b, node, x, how, axes);
  for (int i = x.type.rank - 1; i >= 0; i--) {
    if (how[i].scale == 1) continue;
    x = like.mode == CUBIC ? interpolate(b, x, &axes[i], 1, (lazy_quant){0}) : lazy_resample(b, x, axes[i], neighbour);
  }
  return x;
}
