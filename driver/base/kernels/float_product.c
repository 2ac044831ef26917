// Convolutions and matrix products in float32. Each sum starts at +0 and takes its terms in order, by fused
// multiply-adds.
#include <math.h>
#include <string.h>

#include "driver/base/kernels/shapes.h"

// Loops of this many steps are vectorised.
enum { RUN = 8 };

static weft_status check_floats(const weft_tensor *x, weft_type *y) {
  y->dtype = WEFT_FLOAT32;
  WEFT_TRY(op_check_dtype(&x[0].type, WEFT_FLOAT32, "input"));
  return op_check_dtype(&x[1].type, WEFT_FLOAT32, "weights");
}

// Weights for `count` sums, where sum c takes term k from data[c x by_sum + k x by_term].
typedef struct {
  const float *data;
  int64_t count, by_sum, by_term;
} weights;

static weights weights_of(const graph_node *node, const float *data, int64_t channels, int64_t depth) {
  return node->channels_last ? (weights){data, channels, 1, channels} : (weights){data, channels, depth, 1};
}

// Several sums advance together, since each alone would wait for its last step.
static void accumulate(float *restrict sums, const float *restrict x, int64_t terms, weights w) {
  int64_t c = 0;
  for (; c + RUN <= w.count; c += RUN) {
    float run[RUN];
    memcpy(run, sums + c, sizeof run);
    for (int64_t k = 0; k < terms; k++)
      for (int i = 0; i < RUN; i++) run[i] = fmaf(x[k], w.data[(c + i) * w.by_sum + k * w.by_term], run[i]);
    memcpy(sums + c, run, sizeof run);
  }
  for (; c < w.count; c++)
    for (int64_t k = 0; k < terms; k++) sums[c] = fmaf(x[k], w.data[c * w.by_sum + k * w.by_term], sums[c]);
}

static weft_status infer_float_matmul(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_matmul_shape(node, x, y));
  return check_floats(x, y);
}

static weft_status run_float_matmul(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_type a_batch = op_batch_axes(&x[0].type), b_batch = op_batch_axes(&x[1].type), batch = op_batch_axes(&y->type);
  int64_t rows = y->type.shape[batch.rank], channels = y->type.shape[batch.rank + 1];
  int64_t depth = x->type.shape[x->type.rank - 1];
  memset(y->data, 0, weft_type_bytes(&y->type));
  for (int64_t i = 0, end = depth ? weft_type_elements(&batch) : 0; i < end; i++) {
    const float *a = (const float *)x[0].data + op_broadcast_index(&a_batch, &batch, i) * rows * depth;
    const float *b = (const float *)x[1].data + op_broadcast_index(&b_batch, &batch, i) * channels * depth;
    for (int64_t row = 0; row < rows; row++)
      accumulate((float *)y->data + (i * rows + row) * channels, a + row * depth, depth,
                 weights_of(node, b, channels, depth));
  }
  // The one NaN that the vector unit makes.
  for (float *sum = y->data, *end = sum + weft_type_elements(&y->type); sum < end; sum++)
    *sum = isnan(*sum) ? NAN : *sum;
  return WEFT_OK;
}

// inputs: a float32 [..., M, K]; b float32 [..., N, K], or with channels_last [..., K, N]. Leading axes broadcast.
// Each sum starts at +0 and takes its terms in order, by fused multiply-adds.
OPERATOR(float_matmul, OP_INPUTS(2, 2), infer_float_matmul, run_float_matmul, CHANNELS_LAST);

static weft_status infer_float_conv(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_conv_shape(node, x, y));
  return check_floats(x, y);
}

// Adds one input pixel's terms, which start at term k, to one output pixel.
static void add_tap(const graph_node *node, float *sums, const float *pixel, int64_t width, weights all, int64_t k) {
  weights group = all;
  group.count /= node->groups;
  for (int64_t i = 0; i < node->groups; i++) {
    group.data = all.data + i * group.count * all.by_sum + k * all.by_term;
    accumulate(sums + i * group.count, pixel + i * width, width, group);
  }
}

static weft_status run_float_conv(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const graph_window *window = &node->window;
  int64_t channels = y->type.shape[3], inputs = x->type.shape[3], width = inputs / node->groups;
  int64_t taps = width ? (int64_t)window->kernel[0] * window->kernel[1] : 0;
  weights all = weights_of(node, x[1].data, channels, taps * width);
  memset(y->data, 0, weft_type_bytes(&y->type));
  for (int64_t pixel = 0, end = op_volume(&y->type, 0, 3); pixel < end; pixel++) {
    op_corner corner = op_window_corner(window, &y->type, pixel);
    for (int64_t tap = 0; tap < taps; tap++) {
      int64_t cell = op_window_cell(window, &x->type, corner, tap / window->kernel[1], tap % window->kernel[1]);
      if (cell >= 0)
        add_tap(node, (float *)y->data + pixel * channels, (const float *)x->data + cell * inputs, width, all,
                tap * width);
    }
  }
  return WEFT_OK;
}

// inputs: x and weights as for `conv`, but float32. Sums are as for `float_matmul`, and leave out the padding.
OPERATOR(float_conv, OP_INPUTS(2, 2), infer_float_conv, run_float_conv, CHANNELS_LAST, WINDOW, GROUPS);
