#include "compiler/lower/job.h"

#include "driver/base/arithmetic.h"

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

int64_t fold_factor(const weft_config *config, int64_t channels) {
  if (channels % config->array_size) return 1;
  return WEFT_DEPTHWISE_BLOCKS / common_divisor(channels / config->array_size, WEFT_DEPTHWISE_BLOCKS);
}

int64_t job_window_bytes(const job_shape *shape) {
  return ((shape->extent[AXIS_KY] - 1) * shape->window[0].dilation + 1) *
         ((shape->extent[AXIS_KX] - 1) * shape->window[1].dilation + 1);
}
