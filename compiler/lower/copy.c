#include "compiler/lower/copy.h"

copy copy_collapsed(const copy *c) {
  copy result = {0};
  for (int i = 0; i < c->rank; i++) {
    struct copy_axis axis = c->axes[i];
    if (axis.count == 1) continue;
    bool joins = result.rank > 0;
    for (int operand = 0; joins && operand < OPERANDS; operand++) {
      joins = result.axes[result.rank - 1].stride[operand] == axis.count * axis.stride[operand];
    }
    if (joins) axis.count *= result.axes[--result.rank].count;
    result.axes[result.rank++] = axis;
  }
  return result;
}

static void walk_axis(job *j, int axis, const struct copy_axis *walked) {
  j->shape.extent[axis] = walked->count;
  j->input.stride[axis] = walked->stride[INPUT];
  j->weight_stride[axis] = walked->stride[WEIGHTS];
  j->side.stride[axis] = walked->stride[SIDE];
  if (axis == AXIS_CHANNEL) return;
  j->output_stride[axis] = walked->stride[OUTPUT];
  j->shape.window[axis].size = walked->count;
}

job_loop copy_loop(const struct copy_axis *axis) {
  return (job_loop){axis->count, axis->stride[INPUT], axis->stride[WEIGHTS], axis->stride[SIDE],
                    .output = axis->stride[OUTPUT]};
}

// One job walks up to three axes. All its pixels share its weights, so only its channels can move along them.
job_series copy_series(const job *start, const copy *whole) {
  copy c = copy_collapsed(whole);
  // The channels of a load and of a drain are neighbours in memory.
  const int64_t *inner = c.rank ? c.axes[c.rank - 1].stride : NULL;
  if (!inner || inner[OUTPUT] != 1 || inner[INPUT] > 1) {
    c.axes[c.rank++] = (struct copy_axis){1, {1, 1, 1, 1}};
  }
  job_series series = {.first = *start};
  walk_axis(&series.first, AXIS_CHANNEL, &c.axes[c.rank - 1]);
  for (int i = c.rank - 2, axis = AXIS_X; i >= 0; i--) {
    if (axis >= AXIS_Y && c.axes[i].stride[WEIGHTS] == 0) {
      walk_axis(&series.first, axis--, &c.axes[i]);
    } else {
      series.loops[series.loop_count++] = copy_loop(&c.axes[i]);
    }
  }
  return series;
}

weft_status copy_append(lowering *l, const job *start, copy c) {
  job_series series = copy_series(start, &c);
  return lower_append(l, &series);
}

bool copy_has_too_many_jobs(copy c) {
  job_series series = copy_series(&(job){0}, &c);
  return series_length(&series) > COPY_MAX_JOBS;
}

void copy_set_strides(copy *c, int operand, const weft_type *type) {
  for (int back = 1; back <= c->rank; back++) c->axes[c->rank - back].stride[operand] = lower_stride(type, back);
}

copy copy_of(const weft_type *counts, const weft_type *input, const weft_type *output) {
  int64_t size = (int64_t)weft_dtype_bytes(output->dtype);
  copy c = {.rank = counts->rank};
  for (int i = 0; i < c.rank; i++) {
    int back = c.rank - i;
    c.axes[i] = (struct copy_axis){
        counts->shape[i], {[INPUT] = size * lower_stride(input, back), [OUTPUT] = size * lower_stride(output, back)}};
  }
  if (size > 1) c.axes[c.rank++] = (struct copy_axis){size, {[INPUT] = 1, [OUTPUT] = 1}};
  return c;
}
