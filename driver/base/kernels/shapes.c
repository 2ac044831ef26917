#include "driver/base/kernels/shapes.h"

#include <math.h>

int64_t op_volume(const weft_type *type, int first, int end) {
  int64_t volume = 1;
  for (int axis = first; axis < end; axis++) volume *= type->shape[axis];
  return volume;
}

weft_status op_axis(int64_t given, int rank, int *axis) {
  OP_REQUIRE(given >= -rank && given < rank, "there is no axis %lld in rank %d", (long long)given, rank);
  *axis = (int)(given < 0 ? given + rank : given);
  return WEFT_OK;
}

weft_status op_check_axis(int64_t axis, int rank) {
  OP_REQUIRE(axis >= 0 && axis < rank, "axis %lld is outside a tensor of rank %d", (long long)axis, rank);
  return WEFT_OK;
}

weft_status op_check_dtype(const weft_type *type, weft_dtype dtype, const char *what) {
  OP_REQUIRE(type->dtype == dtype, "%s: expected %s, got %s", what, weft_dtype_name(dtype),
             weft_dtype_name(type->dtype));
  return WEFT_OK;
}

weft_status op_check_8bit(const weft_type *type, const char *what) {
  OP_REQUIRE(op_is_8bit(type->dtype), "%s: expected int8 or uint8, got %s", what, weft_dtype_name(type->dtype));
  return WEFT_OK;
}

weft_status op_check_quant(const graph_quant *quant, weft_dtype dtype, int64_t channels, const char *what) {
  OP_REQUIRE(quant->count <= 1 || quant->count == channels, "%s: has %d scales for %lld channels", what, quant->count,
             (long long)channels);
  for (int i = 0; i < quant->count; i++) {
    OP_REQUIRE(isfinite(quant->scales[i]) && quant->scales[i] >= 0, "%s: the scale %g is not a positive number", what,
               quant->scales[i]);
    int32_t zero = quant->zeros[i];
    OP_REQUIRE(!op_is_8bit(dtype) || (zero >= op_lowest(dtype) && zero <= op_highest(dtype)),
               "%s: the zero point %d is outside the range of %s", what, (int)zero, weft_dtype_name(dtype));
  }
  return WEFT_OK;
}

weft_status op_check_clamp(const graph_node *node, const weft_type *y) {
  OP_REQUIRE(op_lowest(y->dtype) <= node->low && node->low <= node->high && node->high <= op_highest(y->dtype),
             "the clamp from %d to %d is not a range of %s", (int)node->low, (int)node->high,
             weft_dtype_name(y->dtype));
  return WEFT_OK;
}

weft_status op_check_quantized_input(const graph_node *node, const weft_tensor *x, int i) {
  WEFT_TRY(op_check_8bit(&x[i].type, "input"));
  return op_check_quant(&node->input_quant[i], x[i].type.dtype, 1, "input");
}

weft_status op_check_quantized_output(const graph_node *node, const weft_type *y) {
  WEFT_TRY(op_check_8bit(y, "output"));
  WEFT_TRY(op_check_quant(&node->output_quant, y->dtype, 1, "output"));
  return op_check_clamp(node, y);
}

void op_take_shape(weft_type *y, const weft_type *x) {
  weft_dtype dtype = y->dtype;
  *y = *x;
  y->dtype = dtype;
}

static int64_t extent_from_end(const weft_type *type, int back) {
  return back <= type->rank ? type->shape[type->rank - back] : 1;
}

weft_status op_broadcast(const weft_type *a, const weft_type *b, weft_type *result) {
  weft_type joint = {.dtype = a->dtype, .rank = a->rank > b->rank ? a->rank : b->rank};
  for (int back = 1; back <= joint.rank; back++) {
    int64_t left = extent_from_end(a, back), right = extent_from_end(b, back);
    char a_text[WEFT_TYPE_TEXT_BYTES], b_text[WEFT_TYPE_TEXT_BYTES];
    OP_REQUIRE(left == right || left == 1 || right == 1, "%s and %s do not broadcast", weft_type_text(a, a_text),
               weft_type_text(b, b_text));
    joint.shape[joint.rank - back] = left == 1 ? right : left;
  }
  *result = joint;
  return weft_type_check(result);
}

int64_t op_broadcast_index(const weft_type *source, const weft_type *result, int64_t at) {
  int64_t index = 0, stride = 1;
  for (int back = 1; back <= source->rank; back++) {
    int64_t extent = extent_from_end(result, back);
    if (extent_from_end(source, back) != 1) {
      index += at % extent * stride;
      stride *= extent;
    }
    at /= extent;
  }
  return index;
}

weft_status op_window_output(const graph_window *window, const weft_type *x, weft_type *result) {
  OP_REQUIRE(x->rank == 4, "expected an input of rank 4, got rank %d", x->rank);
  weft_type slid = *x;
  for (int i = 0; i < 2; i++) {
    OP_REQUIRE(window->kernel[i] > 0 && window->stride[i] > 0 && window->dilation[i] > 0,
               "the kernel size, stride and dilation must be positive");
    OP_REQUIRE(window->pad_before[i] >= 0 && window->pad_after[i] >= 0, "the padding is negative");
    int64_t padded = x->shape[1 + i] + window->pad_before[i] + window->pad_after[i];
    int64_t span = (window->kernel[i] - INT64_C(1)) * window->dilation[i] + 1;
    OP_REQUIRE(padded <= INT32_MAX, "the padded image is too large");
    OP_REQUIRE(span <= padded, "a window of %lld does not fit in a padded %s of %lld", (long long)span,
               i ? "width" : "height", (long long)padded);
    slid.shape[1 + i] = (padded - span) / window->stride[i] + 1;
  }
  *result = slid;
  return weft_type_check(result);
}

weft_status op_conv_shape(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type *weights = &x[1].type;
  weft_type slid;
  WEFT_TRY(op_window_output(&node->window, &x->type, &slid));
  OP_REQUIRE(weights->rank == 4, "expected weights of rank 4, got rank %d", weights->rank);
  int64_t inputs = slid.shape[3], outputs = weights->shape[node->channels_last ? 3 : 0];
  OP_REQUIRE(node->groups > 0 && inputs % node->groups == 0 && outputs % node->groups == 0,
             "%lld input and %lld output channels do not divide into %d groups", (long long)inputs, (long long)outputs,
             (int)node->groups);
  const int64_t *filter = &weights->shape[node->channels_last ? 0 : 1];
  char text[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(
      filter[0] == node->window.kernel[0] && filter[1] == node->window.kernel[1] && filter[2] == inputs / node->groups,
      "weights: %s is not a %dx%d kernel over %lld channels", weft_type_text(weights, text),
      (int)node->window.kernel[0], (int)node->window.kernel[1], (long long)(inputs / node->groups));
  op_take_shape(y, &slid);
  y->shape[3] = outputs;
  return WEFT_OK;
}

weft_type op_batch_axes(const weft_type *type) {
  weft_type batch = *type;
  batch.rank -= 2;
  return batch;
}

weft_status op_matmul_shape(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type *a = &x[0].type, *b = &x[1].type;
  OP_REQUIRE(a->rank >= 2 && b->rank >= 2, "both operands need rank 2 or more");
  char a_text[WEFT_TYPE_TEXT_BYTES], b_text[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(a->shape[a->rank - 1] == b->shape[b->rank - (node->channels_last ? 2 : 1)], "%s and %s differ in depth",
             weft_type_text(a, a_text), weft_type_text(b, b_text));
  weft_type a_batch = op_batch_axes(a), b_batch = op_batch_axes(b), batch;
  WEFT_TRY(op_broadcast(&a_batch, &b_batch, &batch));
  op_take_shape(y, &batch);
  y->shape[y->rank++] = a->shape[a->rank - 2];
  y->shape[y->rank++] = b->shape[b->rank - (node->channels_last ? 1 : 2)];
  return WEFT_OK;
}
