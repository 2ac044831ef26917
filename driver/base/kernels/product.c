// Convolutions and matrix products of 8-bit operands. Weights and bias need not be constants.
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/shapes.h"

// `y` has its shape, whose last axis is the channels.
static weft_status check_product(const graph_node *node, const weft_tensor *x, const weft_type *y) {
  int64_t channels = y->shape[y->rank - 1];
  WEFT_TRY(op_check_quantized_input(node, x, 0));
  WEFT_TRY(op_check_8bit(&x[1].type, "weights"));
  WEFT_TRY(op_check_quant(&node->input_quant[1], x[1].type.dtype, channels, "weights"));
  char got[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(!op_has_input(node, 2) || weft_type_equal(&x[2].type, &(weft_type){WEFT_INT32, 1, {channels}}),
             "bias: expected int32 of shape (%lld), got %s", (long long)channels, weft_type_text(&x[2].type, got));
  if (y->dtype == WEFT_INT32) return WEFT_OK;
  WEFT_TRY(op_check_quantized_output(node, y));
  for (int c = 0; c == 0 || c < node->input_quant[1].count; c++)
    OP_REQUIRE(numerics_product_scale(node, c).shift <= NUMERICS_MAX_SHIFT, "the output's scale is too small");
  return WEFT_OK;
}

// Channels are worked out a block at a time, whose sums and scales fit on the stack. Loops of RUN steps are vectorised.
enum { BLOCK = 64, RUN = 16 };

typedef struct {
  const graph_node *node;
  const weft_tensor *x, *y;
  int64_t channels, depth;  // of the weights
  int64_t first;            // channel of the block
  int count;
  // An unsigned byte with its top bit flipped is a signed one, 128 less. The zero points follow suit.
  int8_t input_flip, weight_flip;
  int16_t input_zero, weight_zeros[BLOCK];
  uint32_t sums[BLOCK];
  numerics_scale scales[BLOCK];
} block;

static int8_t flip_of(const weft_tensor *x) { return x->type.dtype == WEFT_UINT8 ? INT8_MIN : 0; }

static void start_block(block *b, int64_t first, int64_t end) {
  b->first = first, b->count = end - first < BLOCK ? (int)(end - first) : BLOCK;
  b->input_flip = flip_of(&b->x[0]), b->weight_flip = flip_of(&b->x[1]);
  b->input_zero = (int16_t)(graph_zero(&b->node->input_quant[0], 0) + b->input_flip);
  for (int c = 0; c < b->count; c++) {
    b->weight_zeros[c] = (int16_t)(graph_zero(&b->node->input_quant[1], first + c) + b->weight_flip);
    if (b->y->type.dtype != WEFT_INT32) b->scales[c] = numerics_product_scale(b->node, first + c);
    b->sums[c] = 0;
  }
}

static inline int16_t centred(int8_t byte, int8_t flip, int16_t zero) {
  return (int16_t)((int8_t)(byte ^ flip) - zero);
}

static uint32_t dot(const block *b, const int8_t *x, const int8_t *w, int16_t zero, int64_t count) {
  uint32_t sum = 0;
  int64_t k = 0, whole = count / RUN * RUN;
  for (; k < whole; k++) sum += centred(x[k], b->input_flip, b->input_zero) * centred(w[k], b->weight_flip, zero);
  for (; k < count; k++) sum += centred(x[k], b->input_flip, b->input_zero) * centred(w[k], b->weight_flip, zero);
  return sum;
}

static void add_multiple(block *restrict b, int16_t x, const int8_t *restrict w) {
  int c = 0, count = b->count, whole = count / RUN * RUN;
  for (; c < whole; c++) b->sums[c] += x * centred(w[c], b->weight_flip, b->weight_zeros[c]);
  for (; c < count; c++) b->sums[c] += x * centred(w[c], b->weight_flip, b->weight_zeros[c]);
}

// Adds `count` terms, from input element `at` and from step `k` of the matrix of weights that starts at `matrix`.
static void accumulate(block *b, int64_t at, int64_t matrix, int64_t k, int64_t count) {
  if (count == 0) return;
  const int8_t *x = (const int8_t *)b->x[0].data + at, *w = (const int8_t *)b->x[1].data + matrix;
  if (b->node->channels_last) {
    for (int64_t i = 0; i < count; i++)
      add_multiple(b, centred(x[i], b->input_flip, b->input_zero), w + (k + i) * b->channels + b->first);
  } else {
    for (int c = 0; c < b->count; c++)
      b->sums[c] += dot(b, x, w + (b->first + c) * b->depth + k, b->weight_zeros[c], count);
  }
}

static int32_t requantize(const block *b, int c, int32_t sum) {
  const graph_node *node = b->node;
  int32_t zero = graph_zero(&node->output_quant, 0);
  if (!numerics_in_float64(node)) return numerics_requantize(sum, b->scales[c], zero, node->low, node->high);
  return numerics_litert_requantize(sum, numerics_product_ratio(node, b->first + c), zero, node->low, node->high);
}

static void store_row(block *b, int64_t row) {
  const graph_node *node = b->node;
  const int32_t *bias = op_has_input(node, 2) ? b->x[2].data : NULL;
  for (int64_t c = 0, at = row * b->channels + b->first; c < b->count; b->sums[c++] = 0, at++) {
    int32_t sum = (int32_t)(b->sums[c] + (uint32_t)(bias ? bias[b->first + c] : 0));
    if (b->y->type.dtype == WEFT_INT32) {
      ((int32_t *)b->y->data)[at] = sum;
    } else {
      ((uint8_t *)b->y->data)[at] = (uint8_t)requantize(b, c, sum);
    }
  }
}

static weft_status infer_conv(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_conv_shape(node, x, y));
  return check_product(node, x, y);
}

static void convolve_block(block *b, int64_t group) {
  const graph_window *window = &b->node->window;
  const weft_type *image = &b->x->type;
  int64_t width = image->shape[3] / b->node->groups;
  for (int64_t pixel = 0, end = op_volume(&b->y->type, 0, 3); pixel < end; store_row(b, pixel++)) {
    op_corner corner = op_window_corner(window, &b->y->type, pixel);
    for (int64_t ky = 0; ky < window->kernel[0] && width; ky++) {
      for (int64_t kx = 0; kx < window->kernel[1]; kx++) {
        int64_t cell = op_window_cell(window, image, corner, ky, kx), k = (ky * window->kernel[1] + kx) * width;
        if (cell >= 0) accumulate(b, cell * image->shape[3] + group * width, 0, k, width);
      }
    }
  }
}

static weft_status run_conv(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  int64_t channels = y->type.shape[3], each = channels / node->groups;
  block b = {.node = node, .x = x, .y = y, .channels = channels, .depth = weft_type_elements(&x[1].type) / channels};
  for (int64_t first = 0; first < channels; first += b.count) {
    start_block(&b, first, (first / each + 1) * each);
    convolve_block(&b, first / each);
  }
  return WEFT_OK;
}

// inputs: x 8-bit [N, H, W, C]; weights 8-bit [O, KH, KW, C/groups], or with channels_last [KH, KW, C/groups, O];
// optional bias int32 [O]. An int32 output is the wrapped sum of (x - zero) x (weight - zero) plus the bias, and an
// 8-bit output is that, rescaled. Padding counts as x's zero point. Depthwise is groups = C.
OPERATOR(conv, OP_INPUTS(2, 3), infer_conv, run_conv, RULE, CHANNELS_LAST, CLAMP, WINDOW, GROUPS, QUANT_A, QUANT_B,
         QUANT_OUT);

static weft_status infer_matmul(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(op_matmul_shape(node, x, y));
  return check_product(node, x, y);
}

static weft_status run_matmul(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  weft_type a_batch = op_batch_axes(&x[0].type), b_batch = op_batch_axes(&x[1].type), batch = op_batch_axes(&y->type);
  int64_t rows = y->type.shape[batch.rank], channels = y->type.shape[batch.rank + 1];
  block b = {.node = node, .x = x, .y = y, .channels = channels, .depth = x->type.shape[x->type.rank - 1]};
  for (int64_t first = 0; first < channels; first += BLOCK) {
    start_block(&b, first, channels);
    for (int64_t i = 0, end = weft_type_elements(&batch); i < end; i++) {
      int64_t left = op_broadcast_index(&a_batch, &batch, i), right = op_broadcast_index(&b_batch, &batch, i);
      for (int64_t row = 0; row < rows; row++) {
        accumulate(&b, (left * rows + row) * b.depth, right * channels * b.depth, 0, b.depth);
        store_row(&b, i * rows + row);
      }
    }
  }
  return WEFT_OK;
}

// inputs: a [..., M, K]; b [..., N, K], or with channels_last [..., K, N]; optional bias int32 [N]. Leading axes
// broadcast. With the rule `litert` it is LiteRT's FULLY_CONNECTED. Otherwise as `conv`.
OPERATOR(matmul, OP_INPUTS(2, 3), infer_matmul, run_matmul, RULE, CHANNELS_LAST, CLAMP, QUANT_A, QUANT_B, QUANT_OUT);
