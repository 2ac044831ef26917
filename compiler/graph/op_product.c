// Convolutions and matrix products.
#include <string.h>

#include "compiler/graph/numerics.h"
#include "compiler/graph/operator.h"

// What CONV and MATMUL share. `expected` is the output's shape, whose last axis is the channels.
static weft_status check_product(const graph *g, const graph_node *node, weft_type expected) {
  int64_t channels = expected.shape[expected.rank - 1];
  WEFT_TRY(op_check_quantized_input(g, node, 0));
  WEFT_TRY(op_check_8bit(op_input(g, node, 1), "weights"));
  WEFT_TRY(op_check_quant(&node->input_quant[1], op_input(g, node, 1)->dtype, channels, "weights"));
  if (op_has_input(node, 2)) {
    char got[WEFT_TYPE_TEXT_BYTES];
    OP_REQUIRE(weft_type_equal(op_input(g, node, 2), &(weft_type){WEFT_INT32, 1, {channels}}),
               "bias: expected int32 of shape (%lld), got %s", (long long)channels,
               weft_type_text(op_input(g, node, 2), got));
  }
  expected.dtype = op_output(g, node)->dtype;
  WEFT_TRY(op_check_output(g, node, &expected));
  if (expected.dtype == WEFT_INT32) return WEFT_OK;
  WEFT_TRY(op_check_quantized_output(g, node));
  for (int c = 0; c == 0 || c < node->input_quant[1].count; c++) {
    OP_REQUIRE(numerics_product_scale(node, c).shift <= NUMERICS_MAX_SHIFT, "the output's scale is too small");
  }
  return WEFT_OK;
}

weft_status op_check_conv(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 1));
  const weft_type *x = op_input(g, node, 0), *weights = op_input(g, node, 1);
  weft_type expected;
  WEFT_TRY(op_window_output(&node->window, x, &expected));
  OP_REQUIRE(weights->rank == 4, "expected weights of rank 4, got rank %d", weights->rank);
  int64_t outputs = weights->shape[node->channels_last ? 3 : 0];
  OP_REQUIRE(node->groups > 0 && x->shape[3] % node->groups == 0 && outputs % node->groups == 0,
             "%lld input and %lld output channels do not divide into %d groups", (long long)x->shape[3],
             (long long)outputs, node->groups);
  const int64_t *filter = &weights->shape[node->channels_last ? 0 : 1];
  char text[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(filter[0] == node->window.kernel[0] && filter[1] == node->window.kernel[1] &&
                 filter[2] == x->shape[3] / node->groups,
             "weights: %s is not a %dx%d kernel over %lld channels", weft_type_text(weights, text),
             node->window.kernel[0], node->window.kernel[1], (long long)(x->shape[3] / node->groups));
  expected.shape[3] = outputs;
  return check_product(g, node, expected);
}

static weft_type batch_axes(const weft_type *type) {
  weft_type batch = *type;
  batch.rank -= 2;
  return batch;
}

weft_status op_check_matmul(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 1));
  const weft_type *a = op_input(g, node, 0), *b = op_input(g, node, 1);
  OP_REQUIRE(a->rank >= 2 && b->rank >= 2, "both operands need rank 2 or more");
  char a_text[WEFT_TYPE_TEXT_BYTES], b_text[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(a->shape[a->rank - 1] == b->shape[b->rank - (node->channels_last ? 2 : 1)], "%s and %s differ in depth",
             weft_type_text(a, a_text), weft_type_text(b, b_text));
  weft_type a_batch = batch_axes(a), b_batch = batch_axes(b), expected;
  WEFT_TRY(op_broadcast(&a_batch, &b_batch, &expected));
  expected.shape[expected.rank++] = a->shape[a->rank - 2];
  expected.shape[expected.rank++] = b->shape[b->rank - (node->channels_last ? 1 : 2)];
  return check_product(g, node, expected);
}

// Each output element is the dot product of a patch of the input with one channel's filter. Both have had their zero
// points taken off.
typedef struct {
  const graph_node *node;
  weft_dtype input_dtype, weight_dtype, output_dtype;
  int64_t channels, depth;
  const int32_t *bias;
  int16_t *patch, *filters;
  numerics_scale *scales;
  pool memory;
} product;

static weft_status product_start(product *p, const graph *g, const graph_node *node, const void *const *inputs,
                                 int64_t depth) {
  const weft_type *output = op_output(g, node);
  *p = (product){.node = node,
                 .input_dtype = op_input(g, node, 0)->dtype,
                 .weight_dtype = op_input(g, node, 1)->dtype,
                 .output_dtype = output->dtype,
                 .channels = output->shape[output->rank - 1],
                 .depth = depth,
                 .bias = op_has_input(node, 2) ? inputs[2] : NULL};
  p->patch = pool_alloc(&p->memory, depth, sizeof *p->patch);
  p->filters = pool_alloc(&p->memory, p->channels * depth, sizeof *p->filters);
  p->scales = pool_alloc(&p->memory, p->channels, sizeof *p->scales);
  if (!p->patch || !p->filters || !p->scales) {
    pool_free(&p->memory);
    return WEFT_NO_MEMORY;
  }
  for (int64_t c = 0; c < p->channels && p->output_dtype != WEFT_INT32; c++) {
    p->scales[c] = numerics_product_scale(node, c);
  }
  return WEFT_OK;
}

static void load_filters(product *p, const void *weights, int64_t first) {
  for (int64_t c = 0; c < p->channels; c++) {
    int32_t zero = graph_zero(&p->node->input_quant[1], c);
    for (int64_t k = 0; k < p->depth; k++) {
      int64_t at = p->node->channels_last ? k * p->channels + c : c * p->depth + k;
      p->filters[c * p->depth + k] = (int16_t)(op_load8(p->weight_dtype, weights, first + at) - zero);
    }
  }
}

static void load_patch(const product *p, int16_t *patch, const void *input, int64_t first, int64_t count) {
  int32_t zero = graph_zero(&p->node->input_quant[0], 0);
  for (int64_t k = 0; k < count; k++) patch[k] = (int16_t)(op_load8(p->input_dtype, input, first + k) - zero);
}

// Sums wrap at 32 bits. The inner loop has a fixed length so that it is vectorised at -O2.
static uint32_t dot(const int16_t *a, const int16_t *b, int64_t count) {
  enum { RUN = 32 };
  uint32_t sum = 0;
  int64_t k = 0;
  for (; k + RUN <= count; k += RUN) {
    int32_t part = 0;
    for (int i = 0; i < RUN; i++) part += a[k + i] * b[k + i];
    sum += (uint32_t)part;
  }
  for (; k < count; k++) sum += (uint32_t)(a[k] * b[k]);
  return sum;
}

static void store_channels(const product *p, int64_t first, int64_t count, void *output, int64_t row) {
  const graph_node *node = p->node;
  for (int64_t c = first; c < first + count; c++) {
    int32_t sum = (int32_t)(dot(p->patch, &p->filters[c * p->depth], p->depth) + (uint32_t)(p->bias ? p->bias[c] : 0));
    if (p->output_dtype == WEFT_INT32) {
      ((int32_t *)output)[row * p->channels + c] = sum;
    } else {
      ((uint8_t *)output)[row * p->channels + c] =
          (uint8_t)numerics_requantize(sum, p->scales[c], graph_zero(&node->output_quant, 0), node->low, node->high);
    }
  }
}

static void load_window(const product *p, const weft_type *x, const void *input, op_corner corner, int64_t group) {
  const graph_window *window = &p->node->window;
  int64_t width = x->shape[3] / p->node->groups;
  int16_t *patch = p->patch;
  for (int ky = 0; ky < window->kernel[0]; ky++) {
    for (int kx = 0; kx < window->kernel[1]; kx++, patch += width) {
      int64_t cell = op_window_cell(window, x, corner, ky, kx);
      if (cell < 0) {
        memset(patch, 0, width * sizeof *patch);
      } else {
        load_patch(p, patch, input, cell * x->shape[3] + group * width, width);
      }
    }
  }
}

weft_status op_run_conv(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  product p;
  WEFT_TRY(product_start(&p, g, node, inputs, weft_type_elements(op_input(g, node, 1)) / y->shape[3]));
  load_filters(&p, inputs[1], 0);
  int64_t pixels = op_volume(y, 0, 3), per_group = p.channels / node->groups;
  for (int64_t pixel = 0; pixel < pixels; pixel++) {
    op_corner corner = op_window_corner(&node->window, y, pixel);
    for (int64_t group = 0; group < node->groups; group++) {
      if (p.depth) load_window(&p, x, inputs[0], corner, group);
      store_channels(&p, group * per_group, per_group, output, pixel);
    }
  }
  pool_free(&p.memory);
  return WEFT_OK;
}

weft_status op_run_matmul(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *a = op_input(g, node, 0);
  weft_type a_batch = batch_axes(a), b_batch = batch_axes(op_input(g, node, 1)), batch = batch_axes(op_output(g, node));
  product p;
  WEFT_TRY(product_start(&p, g, node, inputs, a->shape[a->rank - 1]));
  int64_t rows = a->shape[a->rank - 2], batches = weft_type_elements(&batch), loaded = -1;
  for (int64_t i = 0; i < batches; i++) {
    int64_t a_index = op_broadcast_index(&a_batch, &batch, i), b_index = op_broadcast_index(&b_batch, &batch, i);
    if (b_index != loaded) load_filters(&p, inputs[1], b_index * p.channels * p.depth);
    loaded = b_index;
    for (int64_t row = 0; row < rows; row++) {
      load_patch(&p, p.patch, inputs[0], (a_index * rows + row) * p.depth, p.depth);
      store_channels(&p, 0, p.channels, output, i * rows + row);
    }
  }
  pool_free(&p.memory);
  return WEFT_OK;
}
