// SVDF: a product gives each filter its newest feature, and the filter weighs its last few.
#include "compiler/import/tflite/recurrent.h"

enum { SVDF_FEATURES = 1, SVDF_TIMES, SVDF_BIAS, SVDF_STATE };
enum { SVDF_RANK, SVDF_FUSED, SVDF_ASYMMETRIC };

static bool is_float(const tflite_op *op) { return op->inputs->type.dtype == WEFT_FLOAT32; }

// The integer kernel demands RELU, and leaves it to the output's range.
static weft_status check_svdf(const tflite_op *op, int64_t filters, int64_t memory, int64_t rank) {
  const weft_type *x = &op->inputs->type;
  WEFT_TRY(tflite_need_signed_ends(op));
  OP_REQUIRE(x->rank == 2 && rank > 0 && filters % rank == 0 && memory > 0, "its rank does not fit its shapes");
  OP_REQUIRE(is_float(op) || tflite_byte_option(op, SVDF_FUSED) == FUSED_RELU, "its activation must be RELU");
  weft_dtype widest = is_float(op) ? WEFT_FLOAT32 : WEFT_INT16;
  weft_dtype times = op->inputs[SVDF_TIMES].type.dtype == WEFT_INT8 ? WEFT_INT8 : widest;
  WEFT_TRY(tflite_need_input(op, SVDF_FEATURES, is_float(op) ? times : WEFT_INT8, BUILDER_SHAPE(filters, x->shape[1])));
  WEFT_TRY(tflite_need_input(op, SVDF_TIMES, times, BUILDER_SHAPE(filters, memory)));
  if (tflite_has(op, SVDF_BIAS))
    WEFT_TRY(tflite_need_input(op, SVDF_BIAS, is_float(op) ? widest : WEFT_INT32, BUILDER_SHAPE(filters / rank)));
  return tflite_need_state(op, SVDF_STATE, is_float(op) ? widest : times, BUILDER_SHAPE(x->shape[0], filters * memory));
}

// Only tflite-micro has an int8 state, to which it adds the zero point after the clamp, so that may wrap.
static int newest_features(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs, *weights = &x[SVDF_FEATURES];
  if (is_float(op))
    return tflite_real_matmul(b, tflite_take_samples(b, x->index, 1, weights, tflite_byte_option(op, SVDF_ASYMMETRIC)),
                              weights);
  int sums = tflite_integer_matmul(b, x->index, x->quant.zeros[0], weights->index, GRAPH_NONE);
  weft_dtype stored = x[SVDF_STATE].type.dtype;
  int newest = tflite_rescale(b, sums,
                              tflite_ratio(op, tflite_input_scale(op, 0), tflite_input_scale(op, SVDF_FEATURES),
                                           tflite_input_scale(op, SVDF_STATE)),
                              (tflite_target){WEFT_INT32, 0, op_lowest(stored), op_highest(stored)});
  if (stored == WEFT_INT8) newest = builder_binary_with(b, ARRAY_ADD, newest, x[SVDF_STATE].quant.zeros[0]);
  return builder_convert(b, newest, stored);
}

// Drops each filter's oldest feature, and appends the input's.
static int remember(const tflite_op *op, weft_type history) {
  builder *b = op->b;
  int kept =
      builder_slice_axis(b, builder_reshape(b, op->inputs[SVDF_STATE].index, history), 2, 1, 1, history.shape[2] - 1);
  return builder_concat(b, (int[]){kept, builder_insert_axis(b, newest_features(op), 2)}, 2, 2);
}

static int weigh_history(const tflite_op *op, int history) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  if (is_float(op)) return tflite_times(b, history, tflite_real_input(op, SVDF_TIMES));
  int steps = builder_convert(b, history, WEFT_INT32);
  if (x[SVDF_STATE].type.dtype == WEFT_INT8)
    steps = builder_binary_with(b, ARRAY_SUBTRACT, steps, x[SVDF_STATE].quant.zeros[0]);
  return tflite_times(b, steps, builder_convert(b, x[SVDF_TIMES].index, WEFT_INT32));
}

weft_status tflite_svdf(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  int64_t batch = x->type.shape[0], rank = tflite_int_option(op, SVDF_RANK, 0);
  int64_t filters = x[SVDF_TIMES].type.shape[0], memory = x[SVDF_TIMES].type.shape[1];
  WEFT_TRY(check_svdf(op, filters, memory, rank));
  int history = remember(op, BUILDER_SHAPE(batch, filters, memory));
  x[SVDF_STATE].variable->current = builder_reshape(b, history, x[SVDF_STATE].type);
  int terms = builder_reshape(b, weigh_history(op, history), BUILDER_SHAPE(batch, filters / rank, rank * memory));
  int sums =
      builder_reshape(b, builder_reduce(b, ARRAY_ADD, terms, 1 << 2, true), BUILDER_SHAPE(batch, filters / rank));
  if (tflite_has(op, SVDF_BIAS)) sums = tflite_plus(b, sums, x[SVDF_BIAS].index);
  if (is_float(op)) return tflite_result(op, tflite_activate(op, SVDF_FUSED, sums));
  tflite_target target;
  WEFT_TRY(tflite_output_target(op, GRAPH_NONE, &target));
  double scale = tflite_ratio(op, tflite_input_scale(op, SVDF_STATE), tflite_input_scale(op, SVDF_TIMES),
                              op->declared->quant.scales[0]);
  return tflite_result(op, tflite_rescale(b, sums, scale, target));
}
