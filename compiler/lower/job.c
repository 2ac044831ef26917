#include "compiler/lower/job.h"

#include "driver/base/arithmetic.h"

// Each copy of a folded job's weights and parameters takes a load of its own.
enum { MAX_FOLDED_GROUPS = 3 };

weft_drain_fields job_narrowing_drain(int64_t zero, int64_t low, int64_t high) {
  return (weft_drain_fields){.output = WEFT_OUTPUT_BYTE,
                             .rule = WEFT_RULE_FLOAT,
                             .multiplier = 1 << 30,
                             .shift = 1,
                             .zero = zero,
                             .low = low,
                             .high = high};
}

int64_t series_length(const job_series *series) {
  int64_t length = 1;
  for (int i = 0; i < series->loop_count; i++) length *= series->loops[i].count;
  return length;
}

job series_job(const job_series *series, int64_t number) {
  job j = series->first;
  for (const job_loop *loop = series->loops; loop < series->loops + series->loop_count; number /= loop++->count) {
    int64_t turn = number % loop->count;
    j.input.at.offset += turn * loop->input;
    j.weights.offset += turn * loop->weights;
    j.side.at.offset += turn * loop->side;
    j.outputs[0].offset += turn * loop->output;
    j.first_channel += turn * loop->channel;
    j.first_param += turn * loop->param;
  }
  return j;
}

static void slice_rows(job *j, int64_t begin, int64_t end) {
  job_window *w = &j->shape.window[0];
  int64_t top = begin * w->stride - w->pad, first = most(top, 0);
  int64_t bottom = (end - 1) * w->stride + (j->shape.extent[AXIS_KY] - 1) * w->dilation - w->pad;
  *w = (job_window){most(least(bottom + 1, w->size) - first, 0), w->stride, w->dilation, first - top};
  j->input.at.offset += first * j->input.stride[0];
  j->side.at.offset += begin * j->side.stride[0];
  for (int i = 0; i < j->output_count; i++) {
    j->outputs[i].offset += begin * j->output_stride[0];
    j->first_row[i] = most(j->first_row[i] - begin, 0);
  }
}

static void slice_channels(job *j, int64_t begin) {
  j->first_param += begin;
  j->weights.offset += begin * j->weight_stride[AXIS_CHANNEL];
  for (int i = 0; i < j->output_count; i++) j->outputs[i].offset += begin * job_result_bytes(j);
  if (j->opcode == WEFT_OP_GEMM) return;
  j->first_channel += begin;
  j->input.at.offset += begin * j->input.stride[2];
}

job job_slice(const job *whole, int axis, int64_t begin, int64_t end) {
  job j = *whole;
  j.shape.extent[axis] = end - begin;
  if (axis == AXIS_Y) slice_rows(&j, begin, end);
  if (axis == AXIS_CHANNEL) slice_channels(&j, begin);
  return j;
}

static bool is_one_to_one(const job *j, int axis) {
  const job_window *w = &j->shape.window[axis];
  return j->shape.extent[AXIS_KY + axis] == 1 && w->size == j->shape.extent[axis] && w->stride == 1 && w->pad == 0;
}

job job_joined(const job *j) {
  job joined = *j;
  int64_t width = j->shape.extent[AXIS_X];
  if (j->opcode != WEFT_OP_GEMM || !is_one_to_one(j, AXIS_Y) || !is_one_to_one(j, AXIS_X)) return joined;
  const int64_t *strides[] = {j->input.stride, j->side.stride, j->output_stride};
  for (int i = 0; i < 3; i++)
    if (strides[i][0] != width * strides[i][1]) return joined;
  joined.shape.extent[AXIS_X] = joined.shape.window[1].size = width * j->shape.extent[AXIS_Y];
  joined.shape.extent[AXIS_Y] = joined.shape.window[0].size = 1;
  for (int i = 0; i < j->output_count; i++) joined.first_row[i] *= width;
  return joined;
}

void job_unfold(const job *conv, job *copy, job *product) {
  const int64_t *extent = conv->shape.extent;
  const job_window *y = &conv->shape.window[0];
  int64_t low = conv->compute.act_unsigned ? 0 : INT8_MIN, rows = (extent[AXIS_Y] - 1) * y->stride + extent[AXIS_KY];
  *copy = (job){.opcode = WEFT_OP_SUM,
                .shape = {{rows, extent[AXIS_X], extent[AXIS_DEPTH], 1, extent[AXIS_KX], 1},
                          {{y->size, 1, 1, y->pad}, conv->shape.window[1]}},
                .input = conv->input,
                .unfolds = true,
                .compute = {.act_unsigned = conv->compute.act_unsigned, .pad = conv->compute.act_zero},
                .drain = job_narrowing_drain(0, low, low + UINT8_MAX)};
  *product = *conv;
  int64_t depth = extent[AXIS_KY] * extent[AXIS_KX] * extent[AXIS_DEPTH];
  product->shape = (job_shape){{extent[AXIS_Y], extent[AXIS_X], extent[AXIS_CHANNEL], 1, 1, depth},
                               {{extent[AXIS_Y], 1, 1, 0}, {extent[AXIS_X], 1, 1, 0}}};
}

// Channels that end within an accumulator row are drained folded too, so no pixels may be left over.
int64_t fold_factor(const weft_config *config, int64_t channels, int64_t width) {
  int64_t n = config->array_size, lanes = WEFT_DEPTHWISE_BLOCKS * n, best = 1;
  if (channels % n == 0) return lanes / common_divisor(channels, lanes);
  for (int64_t fold = 2; fold * channels <= MAX_FOLDED_GROUPS * lanes; fold++) {
    bool better = divide_up(fold * channels, lanes) * best < divide_up(best * channels, lanes) * fold;
    if (better && width % fold == 0) best = fold;
  }
  return best;
}

int64_t job_window_bytes(const job_shape *shape) {
  return ((shape->extent[AXIS_KY] - 1) * shape->window[0].dilation + 1) *
         ((shape->extent[AXIS_KX] - 1) * shape->window[1].dilation + 1);
}
