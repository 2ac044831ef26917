// Operators that take each position along an axis from another one, or from two.
#include <math.h>

#include "compiler/import/tflite/integers.h"
#include "compiler/ops/interpolate.h"

enum { ALIGN_CORNERS_OF_NEAREST, HALF_PIXEL_OF_NEAREST, ALIGN_CORNERS_OF_BILINEAR, HALF_PIXEL_OF_BILINEAR };
enum { MIRROR_IS_SYMMETRIC = 0 };
enum { FIXED_BITS = 10, FIXED_ONE = 1 << FIXED_BITS };

weft_status tflite_tile(const tflite_op *op) {
  int y = op->inputs[0].index, rank = op->inputs[0].type.rank;
  int64_t times[WEFT_MAX_RANK];
  WEFT_TRY(tflite_exact_integers(op, 1, rank, times));
  for (int axis = rank - 1; axis >= 0; axis--) y = builder_tile(op->b, y, axis, times[axis]);
  return tflite_result(op, y);
}

weft_status tflite_mirror_pad(const tflite_op *op) {
  int y = op->inputs[0].index, rank = op->inputs[0].type.rank;
  int64_t cells[2 * WEFT_MAX_RANK];
  WEFT_TRY(tflite_integer_pairs(op, 1, rank, cells));
  for (int axis = rank - 1; axis >= 0; axis--)
    y = builder_mirror(op->b, y, axis, cells[2 * axis], cells[2 * axis + 1],
                       tflite_byte_option(op, MIRROR_IS_SYMMETRIC));
  return tflite_result(op, y);
}

static weft_status start_resize(const tflite_op *op, resampling axes[2]) {
  const weft_type *x = &op->inputs[0].type;
  int64_t sizes[2];
  OP_REQUIRE(x->rank == 4, "expected an input of rank 4, got rank %d", x->rank);
  WEFT_TRY(tflite_exact_integers(op, 1, 2, sizes));
  for (int i = 0; i < 2; i++) axes[i] = (resampling){1 + i, x->shape[1 + i], sizes[i], .context = op};
  return WEFT_OK;
}

static double nearest_source(const resampling *r, int64_t at) {
  bool aligned = tflite_byte_option(r->context, ALIGN_CORNERS_OF_NEAREST), ends = aligned && r->new_size > 1;
  float scale = (float)(r->size - ends) / (float)(r->new_size - ends);
  float place = ((float)at + (tflite_byte_option(r->context, HALF_PIXEL_OF_NEAREST) ? 0.5F : 0)) * scale;
  return aligned ? roundf(place) : floorf(place);
}

weft_status tflite_resize_nearest(const tflite_op *op) {
  resampling axes[2];
  WEFT_TRY(start_resize(op, axes));
  int wide = builder_resample(op->b, op->inputs[0].index, &axes[1], nearest_source);
  return tflite_result(op, builder_resample(op->b, wide, &axes[0], nearest_source));
}

// The signed kernels work in fixed point, which for int16 needs float64 to be exact. The others work in float32.
static bool in_fixed_point(const tflite_op *op) {
  return op->inputs[0].type.dtype == WEFT_INT8 || op->inputs[0].type.dtype == WEFT_INT16;
}

static double bilinear_place(const resampling *r, int64_t at) {
  bool ends = tflite_byte_option(r->context, ALIGN_CORNERS_OF_BILINEAR) && r->new_size > 1;
  bool centred = tflite_byte_option(r->context, HALF_PIXEL_OF_BILINEAR);
  int64_t from = r->size - ends, to = r->new_size - ends;
  if (in_fixed_point(r->context)) {
    int64_t step = (FIXED_ONE * from + to / 2) / to, place = at * step + (centred ? step / 2 - FIXED_ONE / 2 : 0);
    return (double)place / FIXED_ONE;
  }
  float scale = (float)from / (float)to;
  return centred ? ((float)at + 0.5F) * scale - 0.5F : (float)at * scale;
}

// At a whole place the kernel reads one cell twice. The next cell does as well, with its weight of 0, if it is finite.
static double bilinear_source(const resampling *r, int64_t at) {
  double place = bilinear_place(r, at);
  bool is_float = ((const tflite_op *)r->context)->inputs[0].type.dtype == WEFT_FLOAT32;
  return is_float && r->side ? ceil(place) : floor(place) + r->side;
}

static double bilinear_weight(const resampling *r, int64_t at) {
  double place = bilinear_place(r, at), past = place - fmax(floor(place), 0);
  return (r->side ? past : 1 - past) * (in_fixed_point(r->context) ? FIXED_ONE : 1);
}

static int widen(builder *b, const interpolation *how, int x) { return builder_convert(b, x, how->dtype); }

static int round_sum(builder *b, const interpolation *how, int sum) {
  weft_dtype dtype = ((const tflite_op *)how->context)->inputs[0].type.dtype;
  if (dtype == WEFT_INT8)
    return tflite_shift_right(b, sum, 2 * FIXED_BITS, (tflite_target){dtype, 0, INT8_MIN, INT8_MAX});
  if (dtype == WEFT_INT16)
    sum = builder_unary(b, ARRAY_ROUND_AWAY, builder_binary_with(b, ARRAY_DIVIDE, sum, FIXED_ONE * FIXED_ONE));
  if (dtype == WEFT_UINT8) sum = builder_binary_with(b, ARRAY_ADD, sum, 0.5);
  return builder_convert(b, sum, dtype);
}

weft_status tflite_resize_bilinear(const tflite_op *op) {
  weft_dtype dtype = op->inputs[0].type.dtype;
  OP_SUPPORTS(op_is_8bit(dtype) || dtype == WEFT_INT16 || dtype == WEFT_FLOAT32, "has no kernel for %s",
              weft_dtype_name(dtype));
  OP_REQUIRE(!tflite_byte_option(op, ALIGN_CORNERS_OF_BILINEAR) || !tflite_byte_option(op, HALF_PIXEL_OF_BILINEAR),
             "has both align_corners and half_pixel_centers");
  interpolation how = {2, 2, .neighbour = bilinear_source, bilinear_weight, .widen = widen, round_sum, op};
  how.order = in_fixed_point(op) ? INTERPOLATE_EXACT : INTERPOLATE_TFLITE;
  how.dtype = dtype == WEFT_INT8 ? WEFT_INT32 : dtype == WEFT_INT16 ? WEFT_FLOAT64 : WEFT_FLOAT32;
  WEFT_TRY(start_resize(op, how.axes));
  return tflite_result(op, builder_interpolate(op->b, op->inputs[0].index, &how));
}
