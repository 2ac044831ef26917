// A transpose is a copy if each element's bytes, or more, stay together. Otherwise only the array can move a byte to
// another lane, as a product with ones and zeros.
#include "compiler/lower/copy.h"

// `down` is the axis along which the output's bytes follow each other, and `across` that of the input's.
typedef struct {
  struct copy_axis down, across;
  job_series others;  // a loop for each other axis, after one that is left for the caller
} crossing;

static copy transpose_copy(const lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  copy c = copy_of(y, y, y), source = copy_of(x, x, x);
  for (int i = 0; i < y->rank; i++) c.axes[i].stride[INPUT] = source.axes[l->node->transpose.order[i]].stride[INPUT];
  return copy_collapsed(&c);
}

static bool crosses_lanes(const copy *c) { return c->rank > 0 && c->axes[c->rank - 1].stride[INPUT] != 1; }

static crossing find_crossing(const copy *c) {
  crossing x = {.down = c->axes[c->rank - 1], .across.count = 1, .others = {.loop_count = 1, .loops = {{.count = 1}}}};
  for (int i = c->rank - 2; i >= 0; i--) {
    if (c->axes[i].stride[INPUT] == 1) x.across = c->axes[i];
    if (c->axes[i].stride[INPUT] != 1) x.others.loops[x.others.loop_count++] = copy_loop(&c->axes[i]);
  }
  return x;
}

static bool has_few_planes(const lowering *l, const crossing *x) { return 2 * x->down.count <= l->config->array_size; }

// Longer blocks load in longer bursts, but take more passes for each byte.
static int64_t block_length(const lowering *l, const crossing *x) {
  return least(2 * (int64_t)l->config->array_size, x->across.count);
}

const char *transpose_obstacle(const lowering *l) {
  static const char reason[] = "it would take too many short jobs";
  copy c = transpose_copy(l);
  if (!crosses_lanes(&c)) return copy_has_too_many_jobs(c) ? reason : NULL;
  crossing x = find_crossing(&c);
  int64_t blocks = has_few_planes(l, &x) ? 1 : x.across.count / block_length(l, &x);
  return series_length(&x.others) * blocks > COPY_MAX_JOBS ? reason : NULL;
}

static job product_job(const lowering *l, int64_t pixels, int64_t channels, int64_t depth) {
  job j = l->base;
  j.opcode = WEFT_OP_GEMM;
  j.shape.extent[AXIS_X] = j.shape.window[1].size = pixels;
  j.shape.extent[AXIS_CHANNEL] = channels;
  j.shape.extent[AXIS_DEPTH] = depth;
  j.weight_stride[AXIS_DEPTH] = 1;
  return j;
}

// As for the colours of an image: each plane is a tap, and the weights interleave a run of bytes from each.
static weft_status interleave_planes(lowering *l, crossing *x) {
  int64_t planes = x->down.count, run = x->across.stride[OUTPUT] == planes ? l->config->array_size : 1;
  while (x->across.count % run) run--;
  int64_t channels = planes * run;
  uint8_t *weights = pool_alloc(&l->temporary, channels, channels);
  if (!weights) return WEFT_NO_MEMORY;
  for (int64_t c = 0; c < channels; c++) weights[c * channels + c % planes * run + c / planes] = 1;
  job *j = &x->others.first;
  *j = product_job(l, x->across.count / run, channels, run);
  j->shape.extent[AXIS_KY] = j->shape.window[0].size = planes;
  j->input = (view){j->input.at, {x->down.stride[INPUT], run, 1}};
  j->weights = lower_constant(l, weights, channels * channels);
  j->weight_stride[AXIS_CHANNEL] = channels;
  j->weight_stride[AXIS_KY] = run;
  j->output_stride[1] = run * x->across.stride[OUTPUT];
  return lower_append(l, &x->others);
}

// The tensor is the weights, and rows of an identity pick out `count` blocks of its columns from `first`.
static weft_status pick_columns(lowering *l, crossing x, location identity, int64_t first, int64_t length,
                                int64_t count) {
  job *j = &x.others.first;
  *j = product_job(l, length, x.down.count, length);
  j->weights = location_plus(j->input.at, first);
  j->weight_stride[AXIS_CHANNEL] = x.down.stride[INPUT];
  j->compute.weight_unsigned = j->compute.act_unsigned;
  j->input = (view){identity, {0, block_length(l, &x), 1}};
  j->output_stride[1] = x.across.stride[OUTPUT];
  j->outputs[0].offset += first * j->output_stride[1];
  x.others.loops[0] = (job_loop){count, length, .output = length * j->output_stride[1]};
  for (job_loop *loop = x.others.loops; loop < x.others.loops + x.others.loop_count; loop++) {
    *loop = (job_loop){loop->count, .weights = loop->input, .output = loop->output};
  }
  return lower_append(l, &x.others);
}

weft_status lower_transpose(lowering *l) {
  copy c = transpose_copy(l);
  if (!crosses_lanes(&c)) return copy_append(l, &l->base, c);
  crossing x = find_crossing(&c);
  l->task->allowed = ALGORITHMS_ARRAY;
  if (has_few_planes(l, &x)) return interleave_planes(l, &x);
  int64_t block = block_length(l, &x), rest = x.across.count % block;
  uint8_t *ones = pool_alloc(&l->temporary, block, block);
  if (!ones) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < block; i++) ones[i * block + i] = 1;
  location identity = lower_constant(l, ones, block * block);
  WEFT_TRY(pick_columns(l, x, identity, 0, block, x.across.count / block));
  return rest ? pick_columns(l, x, identity, x.across.count - rest, rest, 1) : WEFT_OK;
}
