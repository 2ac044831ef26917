// Convolutions and matrix products.
#include <string.h>

#include "compiler/schedule/lower.h"
#include "driver/base/arithmetic.h"

static int64_t output_channels(const lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  return y->shape[y->rank - 1];
}

static weft_status choose_algorithms(lowering *l) {
  const compile_options *options = l->scheduler->options->compile;
  int ids[COMPILE_MAX_ALGORITHMS], count = compile_candidates(l->graph, l->task->node, &options->config, ids);
  algorithm_set candidates = 0;
  for (int i = 0; i < count; i++) candidates |= 1U << ids[i];
  if (options->choose) WEFT_TRY(options->choose(options->context, l->graph, l->task->node, ids, &count));
  l->allowed = 0;
  for (int i = 0; i < count; i++) {
    if (ids[i] < 0 || ids[i] > COMPILE_MAX_ALGORITHMS || !(candidates >> ids[i] & 1)) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "algorithm %d cannot schedule it", ids[i]);
    }
    l->allowed |= 1U << ids[i];
  }
  return l->allowed ? WEFT_OK : WEFT_FAIL(WEFT_UNSUPPORTED, "all algorithms that can schedule it are barred");
}

static weft_status record_choice(const lowering *l) {
  program *p = l->scheduler->program;
  program_choice *choices = pool_grow(&p->memory, p->choices, p->choice_count, sizeof *choices);
  if (!choices) return WEFT_NO_MEMORY;
  choices[p->choice_count++] = (program_choice){l->task->node, l->algorithm};
  p->choices = choices;
  return WEFT_OK;
}

// The first pass subtracts the greatest zero point, and a second one adds back each channel's distance from it.
static weft_status set_weight_zeros(lowering *l, job *j, pool *temporary) {
  const graph_quant *quant = &l->node->input_quant[1];
  j->compute.weight_zero = graph_zero(quant, 0);
  for (int c = 1; c < quant->count; c++) {
    j->corrected |= quant->zeros[c] != quant->zeros[0];
    j->compute.weight_zero = most(j->compute.weight_zero, quant->zeros[c]);
  }
  if (!j->corrected) return WEFT_OK;
  uint8_t *distances = pool_alloc(temporary, quant->count, 1);
  if (!distances) return WEFT_NO_MEMORY;
  for (int c = 0; c < quant->count; c++) distances[c] = j->compute.weight_zero - quant->zeros[c];
  j->corrections = add_constant(l->scheduler, distances, quant->count);
  return WEFT_OK;
}

static weft_status set_output_pipeline(lowering *l, job *j, pool *temporary) {
  const graph_node *node = l->node;
  j->param_count = output_channels(l);
  j->drain.biased = op_has_input(node, 2);
  if (j->drain.biased) j->bias = tensor_place(l->scheduler, node->inputs[2]);
  if (op_output(l->graph, node)->dtype == WEFT_INT32) {
    j->drain = (weft_drain_fields){.output = WEFT_OUTPUT_INT32, .biased = j->drain.biased};
    return WEFT_OK;
  }
  numerics_scale first = numerics_product_scale(node, 0);
  int count = node->input_quant[1].count;
  int32_t *multipliers = pool_alloc(temporary, count, sizeof *multipliers);
  int8_t *shifts = pool_alloc(temporary, count, sizeof *shifts);
  if (!multipliers || !shifts) return WEFT_NO_MEMORY;
  for (int c = 0; c < count; c++) {
    numerics_scale scale = numerics_product_scale(node, c);
    multipliers[c] = scale.multiplier;
    shifts[c] = (int8_t)scale.shift;
    j->drain.per_channel |= scale.multiplier != first.multiplier || scale.shift != first.shift;
  }
  if (j->drain.per_channel) {
    j->multipliers = add_constant(l->scheduler, multipliers, count * sizeof *multipliers);
    j->shifts = add_constant(l->scheduler, shifts, count);
    first = (numerics_scale){.rule = first.rule};
  }
  lower_set_rescale(j, first, graph_zero(&node->output_quant, 0), node->low, node->high);
  return WEFT_OK;
}

// For dense weights of these extents: channels first, or last.
static void set_weight_strides(job *j, bool channels_last, int64_t channels, int64_t depth) {
  int64_t *stride = j->weight_stride;
  j->compute.by_row = channels_last && j->opcode == WEFT_OP_GEMM;
  stride[AXIS_DEPTH] = channels_last ? channels : 1;
  stride[AXIS_KX] = stride[AXIS_DEPTH] * depth;
  stride[AXIS_KY] = stride[AXIS_KX] * j->shape.extent[AXIS_KX];
  stride[AXIS_CHANNEL] = channels_last ? 1 : stride[AXIS_KY] * j->shape.extent[AXIS_KY];
}

static weft_status lower_matmul(lowering *l, job *first) {
  weft_type a = *op_input(l->graph, l->node, 0), b = *op_input(l->graph, l->node, 1), y = *op_output(l->graph, l->node);
  int64_t rows = a.shape[a.rank - 2], depth = a.shape[a.rank - 1], channels = output_channels(l);
  a.rank -= 2;
  b.rank -= 2;
  y.rank -= 2;
  int64_t batches = weft_type_elements(&y);
  if (weft_type_elements(&b) == 1) {
    rows *= batches;
    batches = 1;
  }
  first->shape.extent[AXIS_X] = first->shape.window[1].size = rows;
  first->shape.extent[AXIS_CHANNEL] = channels;
  first->shape.extent[AXIS_DEPTH] = first->pixel_bytes = first->input.stride[1] = depth;
  first->output_stride[1] = channels * (int64_t)weft_dtype_bytes(y.dtype);
  first->weights = tensor_place(l->scheduler, l->node->inputs[1]);
  set_weight_strides(first, l->node->channels_last, channels, depth);
  for (int64_t batch = 0; batch < batches; batch++) {
    job j = *first;
    j.input.at.offset += op_broadcast_index(&a, &y, batch) * rows * depth;
    j.weights.offset += op_broadcast_index(&b, &y, batch) * channels * depth;
    lower_move_output(l, &j, batch * rows * j.output_stride[1]);
    WEFT_TRY(lower_run(l, &j, batches - batch - 1));
  }
  return WEFT_OK;
}

// The vector unit reads a tap's channels as one run. Loads can gather that, but only a byte at a time.
static weft_status lower_depthwise(lowering *l, job *j, pool *temporary) {
  const uint8_t *constant = l->graph->tensors[l->node->inputs[1]].data;
  int64_t channels = output_channels(l), taps = j->shape.extent[AXIS_KY] * j->shape.extent[AXIS_KX];
  j->opcode = WEFT_OP_DEPTHWISE;
  l->allowed &= ALGORITHMS_VECTOR;
  set_weight_strides(j, constant || l->node->channels_last, channels, 1);
  if (!constant || l->node->channels_last) {
    j->weights = tensor_place(l->scheduler, l->node->inputs[1]);
    return lower_run_images(l, j, 0);
  }
  uint8_t *transposed = pool_alloc(temporary, channels, taps);
  if (!transposed) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < channels * taps; i++) transposed[i % taps * channels + i / taps] = constant[i];
  j->weights = add_constant(l->scheduler, transposed, channels * taps);
  return lower_run_images(l, j, 0);
}

// Makes `j` the convolution of `count` groups from `first`, as if they were one.
static void select_groups(const lowering *l, job *j, int64_t first, int64_t count) {
  int64_t depth = j->pixel_bytes / l->node->groups, channels = output_channels(l) / l->node->groups;
  j->shape.extent[AXIS_DEPTH] = count * depth;
  j->shape.extent[AXIS_CHANNEL] = count * channels;
  j->first_channel = first * depth;
  j->first_param = first * channels;
  j->input.at.offset += j->first_channel;
  lower_move_output(l, j, j->first_param * (int64_t)weft_dtype_bytes(op_output(l->graph, l->node)->dtype));
}

static weft_status lower_groups(lowering *l, job *whole) {
  whole->weights = tensor_place(l->scheduler, l->node->inputs[1]);
  set_weight_strides(whole, l->node->channels_last, output_channels(l), whole->pixel_bytes / l->node->groups);
  l->allowed &= ALGORITHMS_ARRAY | ALGORITHMS_PACKED;
  for (int64_t group = 0; group < l->node->groups; group++) {
    job j = *whole;
    select_groups(l, &j, group, 1);
    j.weights.offset += j.first_param * j.weight_stride[AXIS_CHANNEL];
    WEFT_TRY(lower_run_images(l, &j, l->node->groups - group - 1));
  }
  return WEFT_OK;
}

// The weights of a job of merged groups, channels first. Where an input is of another group, the weight is the zero
// point.
static void spread_weights(const lowering *l, const job *j, uint8_t *spread) {
  const graph_node *node = l->node;
  const uint8_t *weights = l->graph->tensors[node->inputs[1]].data;
  int64_t all = output_channels(l), depth = j->pixel_bytes / node->groups, wide = j->shape.extent[AXIS_DEPTH];
  int64_t taps = j->shape.extent[AXIS_KY] * j->shape.extent[AXIS_KX];
  for (int64_t c = 0; c < j->shape.extent[AXIS_CHANNEL]; c++, spread += taps * wide) {
    int64_t channel = j->first_param + c, group = c / (all / node->groups);
    memset(spread, (uint8_t)graph_zero(&node->input_quant[1], channel), taps * wide);
    for (int64_t i = 0; i < taps * depth; i++) {
      spread[i / depth * wide + group * depth + i % depth] =
          weights[node->channels_last ? i * all + channel : channel * taps * depth + i];
    }
  }
}

static weft_status lower_merged_groups(lowering *l, const job *whole, pool *temporary) {
  int64_t groups = l->node->groups, merged = l->scheduler->machine.config.array_size / (whole->pixel_bytes / groups);
  int64_t taps = whole->shape.extent[AXIS_KY] * whole->shape.extent[AXIS_KX];
  l->algorithm = ALGORITHM_MERGED_GROUPS;
  l->allowed = ALGORITHMS_ARRAY;
  uint8_t *spread = NULL;
  for (int64_t first = 0; first < groups; first += merged) {
    job j = *whole;
    select_groups(l, &j, first, least(merged, groups - first));
    int64_t channels = j.shape.extent[AXIS_CHANNEL], depth = j.shape.extent[AXIS_DEPTH];
    if (!spread) spread = pool_alloc(temporary, channels, taps * depth);
    if (!spread) return WEFT_NO_MEMORY;
    spread_weights(l, &j, spread);
    j.weights = add_constant(l->scheduler, spread, channels * taps * depth);
    set_weight_strides(&j, false, channels, depth);
    WEFT_TRY(lower_run_images(l, &j, most((groups - first) / merged - 1, 0)));
  }
  return WEFT_OK;
}

// The vector unit beats merged groups, which beat one group at a time, so the cost model only chooses within each.
static weft_status lower_with(lowering *l, pool *temporary) {
  job j = l->base;
  j.opcode = WEFT_OP_GEMM;
  j.compute.act_zero = graph_zero(&l->node->input_quant[0], 0);
  j.compute.weight_unsigned = op_input(l->graph, l->node, 1)->dtype == WEFT_UINT8;
  WEFT_TRY(set_weight_zeros(l, &j, temporary));
  WEFT_TRY(set_output_pipeline(l, &j, temporary));
  if (l->node->op == GRAPH_MATMUL) return lower_matmul(l, &j);
  lower_set_window(l, &j);
  if (l->allowed & ALGORITHMS_VECTOR) return lower_depthwise(l, &j, temporary);
  if (l->allowed >> ALGORITHM_MERGED_GROUPS & 1) return lower_merged_groups(l, &j, temporary);
  return lower_groups(l, &j);
}

weft_status lower_product(lowering *l) {
  WEFT_TRY(choose_algorithms(l));
  pool temporary = {0};
  weft_status status = lower_with(l, &temporary);
  pool_free(&temporary);
  return status == WEFT_OK ? record_choice(l) : status;
}
