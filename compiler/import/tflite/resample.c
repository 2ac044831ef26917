// Operators that take each position along an axis from another one, or from two.
#include <math.h>

#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/cell.h"

enum { ALIGN_CORNERS_OF_NEAREST, HALF_PIXEL_OF_NEAREST, ALIGN_CORNERS_OF_BILINEAR, HALF_PIXEL_OF_BILINEAR };
enum { MIRROR_IS_SYMMETRIC = 0 };
enum { FIXED_ONE = 1 << 10 };

typedef struct {
  const tflite_op *op;
  int axis;
  int64_t size, new_size;
  int64_t before;  // cells of padding
  int side;        // 0 for the lower of two neighbours, and 1 for the upper
} resampling;

typedef double position_function(const resampling *r, int64_t at);

// A constant with the function's value for each new position.
static weft_status tabulate(const resampling *r, position_function *function, weft_dtype dtype, tflite_value *table) {
  weft_type type = {dtype, 1, {r->new_size}};
  OP_REQUIRE(r->size > 0 && r->new_size > 0, "axis %d is empty", r->axis);
  WEFT_TRY(weft_type_check(&type));
  WEFT_TRY(tflite_spend(r->op->session, (int64_t)weft_type_bytes(&type)));
  pool memory = {0};
  void *values = pool_alloc(&memory, weft_type_bytes(&type), 1);
  if (!values) return WEFT_NO_MEMORY;
  for (int64_t at = 0; at < r->new_size; at++) {
    array_store(dtype, values, at, array_convert(WEFT_FLOAT64, dtype, (array_cell){.real = function(r, at)}));
  }
  weft_status status = tflite_constant(r->op, type, values, table);
  pool_free(&memory);
  return status;
}

static weft_status resample(const resampling *r, position_function *source, tflite_value *x) {
  tflite_value indices;
  WEFT_TRY(tabulate(r, source, WEFT_INT32, &indices));
  return tflite_pick(r->op, x, r->axis, &indices);
}

static double inside(const resampling *r, double position) { return fmax(fmin(position, (double)r->size - 1), 0); }

static double repeated_source(const resampling *r, int64_t at) { return (double)(at % r->size); }

weft_status tflite_repeat(const tflite_op *op, tflite_value *x, int axis, int64_t times) {
  OP_REQUIRE(times <= INT32_MAX, "axis %d becomes too long", axis);
  resampling r = {op, axis, x->type.shape[axis], .new_size = x->type.shape[axis] * times};
  return times == 1 ? WEFT_OK : resample(&r, repeated_source, x);
}

weft_status tflite_tile(const tflite_op *op) {
  tflite_value x = op->inputs[0];
  int64_t times[WEFT_MAX_RANK];
  WEFT_TRY(tflite_exact_integers(op, 1, x.type.rank, times));
  for (int axis = x.type.rank - 1; axis >= 0; axis--) WEFT_TRY(tflite_repeat(op, &x, axis, times[axis]));
  return tflite_finish(op, x, x.type);
}

static double mirrored_source(const resampling *r, int64_t at) {
  int64_t edge = tflite_byte_option(r->op, MIRROR_IS_SYMMETRIC) != 0;
  at -= r->before;
  return inside(r, (double)(at < 0 ? -at - edge : at < r->size ? at : 2 * (r->size - 1) - at + edge));
}

weft_status tflite_mirror_pad(const tflite_op *op) {
  tflite_value x = op->inputs[0];
  int64_t cells[2 * WEFT_MAX_RANK];
  WEFT_TRY(tflite_integer_pairs(op, 1, x.type.rank, cells));
  for (int axis = x.type.rank - 1; axis >= 0; axis--) {
    int64_t size = x.type.shape[axis], before = cells[2 * axis], after = cells[2 * axis + 1];
    OP_REQUIRE(before >= 0 && after >= 0 && before <= size && after <= size, "axis %d is too short to mirror", axis);
    resampling r = {op, axis, size, before + size + after, .before = before};
    if (before || after) WEFT_TRY(resample(&r, mirrored_source, &x));
  }
  return tflite_finish(op, x, x.type);
}

static weft_status start_resize(const tflite_op *op, resampling axes[2]) {
  const weft_type *x = &op->inputs[0].type;
  int64_t sizes[2];
  OP_REQUIRE(x->rank == 4, "expected an input of rank 4, got rank %d", x->rank);
  WEFT_TRY(tflite_exact_integers(op, 1, 2, sizes));
  for (int i = 0; i < 2; i++) axes[i] = (resampling){op, 1 + i, x->shape[1 + i], .new_size = sizes[i]};
  return WEFT_OK;
}

static double nearest_source(const resampling *r, int64_t at) {
  bool aligned = tflite_byte_option(r->op, ALIGN_CORNERS_OF_NEAREST), ends = aligned && r->new_size > 1;
  float scale = (float)(r->size - ends) / (float)(r->new_size - ends);
  float place = ((float)at + (tflite_byte_option(r->op, HALF_PIXEL_OF_NEAREST) ? 0.5F : 0)) * scale;
  return inside(r, aligned ? roundf(place) : floorf(place));
}

weft_status tflite_resize_nearest(const tflite_op *op) {
  resampling axes[2];
  WEFT_TRY(start_resize(op, axes));
  op->outputs[0] = op->inputs[0];
  WEFT_TRY(resample(&axes[1], nearest_source, op->outputs));
  return resample(&axes[0], nearest_source, op->outputs);
}

// The int8 kernel works in fixed point, which float64 holds exactly. The others work in float32.
static bool in_fixed_point(const tflite_op *op) { return op->inputs[0].type.dtype == WEFT_INT8; }

static double bilinear_place(const resampling *r, int64_t at) {
  bool ends = tflite_byte_option(r->op, ALIGN_CORNERS_OF_BILINEAR) && r->new_size > 1;
  bool centred = tflite_byte_option(r->op, HALF_PIXEL_OF_BILINEAR);
  int64_t from = r->size - ends, to = r->new_size - ends;
  if (in_fixed_point(r->op)) {
    int64_t step = (FIXED_ONE * from + to / 2) / to, place = at * step + (centred ? step / 2 - FIXED_ONE / 2 : 0);
    return (double)place / FIXED_ONE;
  }
  float scale = (float)from / (float)to;
  return centred ? ((float)at + 0.5F) * scale - 0.5F : (float)at * scale;
}

static double bilinear_source(const resampling *r, int64_t at) {
  return inside(r, (r->side ? ceil : floor)(bilinear_place(r, at)));
}

static double bilinear_weight(const resampling *r, int64_t at) {
  double place = bilinear_place(r, at), past = place - fmax(floor(place), 0);
  return r->side ? past : 1 - past;
}

// One of the four neighbours, times its two weights.
static weft_status weigh_neighbour(const resampling axes[2], tflite_value *x) {
  for (int i = 0; i < 2; i++) {
    tflite_value weights;
    WEFT_TRY(resample(&axes[i], bilinear_source, x));
    WEFT_TRY(tabulate(&axes[i], bilinear_weight, x->type.dtype, &weights));
    WEFT_TRY(tflite_reshape(axes->op, &weights, (weft_type){.rank = 3 - i, .shape = {axes[i].new_size, 1, 1}}));
    WEFT_TRY(tflite_combine(axes->op, ARRAY_MULTIPLY, x, &weights));
  }
  return WEFT_OK;
}

weft_status tflite_resize_bilinear(const tflite_op *op) {
  resampling axes[2];
  tflite_value x = op->inputs[0], *sum = op->outputs, half;
  weft_dtype dtype = x.type.dtype;
  OP_SUPPORTS(op_is_8bit(dtype) || dtype == WEFT_FLOAT32, "has no kernel for %s", weft_dtype_name(dtype));
  OP_REQUIRE(!tflite_byte_option(op, ALIGN_CORNERS_OF_BILINEAR) || !tflite_byte_option(op, HALF_PIXEL_OF_BILINEAR),
             "has both align_corners and half_pixel_centers");
  WEFT_TRY(start_resize(op, axes));
  WEFT_TRY(tflite_convert(op, &x, in_fixed_point(op) ? WEFT_FLOAT64 : WEFT_FLOAT32));
  for (int corner = 0; corner < 4; corner++) {
    tflite_value term = x;
    axes[0].side = corner % 2;
    axes[1].side = corner / 2;
    WEFT_TRY(weigh_neighbour(axes, &term));
    if (corner == 0) *sum = term;
    if (corner > 0) WEFT_TRY(tflite_combine(op, ARRAY_ADD, sum, &term));
  }
  if (dtype == WEFT_INT8) {
    graph_node nearest = {.op = GRAPH_UNARY, GRAPH_INPUTS(sum->index), .unary = {ARRAY_ROUND_AWAY}};
    WEFT_TRY(tflite_emit(op, nearest, sum->type, sum));
  } else if (dtype == WEFT_UINT8) {
    WEFT_TRY(tflite_constant(op, (weft_type){.dtype = WEFT_FLOAT32}, &(float){0.5F}, &half));
    WEFT_TRY(tflite_combine(op, ARRAY_ADD, sum, &half));
  }
  return tflite_convert(op, sum, dtype);
}
