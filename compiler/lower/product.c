// Convolutions and matrix products.
#include <string.h>

#include "compiler/lower/lowering.h"

static int64_t output_channels(const lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  return y->shape[y->rank - 1];
}

// Each algorithm is offered only if its smallest tile fits, whatever else is on chip.
algorithm_set product_algorithms(const lowering *l) {
  if (l->node->op == GRAPH_MATMUL) return ALGORITHMS_ARRAY;
  const graph_window *w = &l->node->window;
  int64_t n = l->config->array_size, inputs = op_input(l->graph, l->node, 0)->shape[3],
          depth = inputs / l->node->groups;
  int64_t staging = weft_sram_bytes(l->config, WEFT_SRAM_ACT) / 4,
          weights = weft_sram_bytes(l->config, WEFT_SRAM_WEIGHT);
  algorithm_set set = ALGORITHMS_ARRAY;
  if (l->node->groups == 1) {
    bool packs = w->kernel[1] > 1 && w->dilation[1] == 1 && depth % n != 0;
    return packs && depth <= staging && depth * n <= weights && depth <= UINT16_MAX ? set | ALGORITHMS_PACKED : set;
  }
  if (2 * depth <= n && l->graph->tensors[l->node->inputs[1]].data) set |= 1 << ALGORITHM_MERGED_GROUPS;
  if (depth > 1 || op_output(l->graph, l->node)->shape[3] != inputs) return set;
  set |= ALGORITHMS_PLAIN;
  int64_t fold = fold_factor(l->config, inputs, op_output(l->graph, l->node)->shape[2]), lanes = fold * inputs;
  bool fits = 2 * lanes <= n * weft_acc_rows(l->config) && lanes <= staging && lanes <= weights &&
              lanes <= UINT16_MAX && lanes <= weft_sram_bytes(l->config, WEFT_SRAM_SIDE) &&
              (inputs % n ? lanes : inputs) <= l->config->param_channels;
  return fold > 1 && w->stride[1] == 1 && fits ? set | 1 << ALGORITHM_DEPTHWISE_FOLDED : set;
}

// The first pass subtracts the greatest zero point, and a second one adds back each channel's distance from it.
static weft_status set_weight_zeros(lowering *l, job *j) {
  const graph_quant *quant = &l->node->input_quant[1];
  j->compute.weight_zero = graph_zero(quant, 0);
  for (int c = 1; c < quant->count; c++) {
    j->corrected |= quant->zeros[c] != quant->zeros[0];
    j->compute.weight_zero = most(j->compute.weight_zero, quant->zeros[c]);
  }
  if (!j->corrected) return WEFT_OK;
  uint8_t *distances = pool_alloc(&l->temporary, quant->count, 1);
  if (!distances) return WEFT_NO_MEMORY;
  for (int c = 0; c < quant->count; c++) distances[c] = j->compute.weight_zero - quant->zeros[c];
  j->corrections = lower_constant(l, distances, quant->count);
  return WEFT_OK;
}

static weft_status set_output_pipeline(lowering *l, job *j) {
  const graph_node *node = l->node;
  j->param_count = output_channels(l);
  j->drain.biased = op_has_input(node, 2);
  if (j->drain.biased) j->bias = lower_tensor(l, node->inputs[2]);
  if (op_output(l->graph, node)->dtype == WEFT_INT32) {
    j->drain = (weft_drain_fields){.output = WEFT_OUTPUT_INT32, .biased = j->drain.biased};
    return WEFT_OK;
  }
  numerics_scale first = {0}, scale;
  int count = (int)most(node->input_quant[1].count, 1);
  int32_t *multipliers = pool_alloc(&l->temporary, count, sizeof *multipliers);
  int8_t *shifts = pool_alloc(&l->temporary, count, sizeof *shifts);
  if (!multipliers || !shifts) return WEFT_NO_MEMORY;
  for (int c = 0; c < count; c++) {
    OP_SUPPORTS(fit_product(l->graph, node, c, &scale), "no multiplier gives LiteRT's rounding for channel %d", c);
    if (c == 0) first = scale;
    multipliers[c] = scale.multiplier;
    shifts[c] = (int8_t)scale.shift;
    j->drain.per_channel |= scale.multiplier != first.multiplier || scale.shift != first.shift;
  }
  if (j->drain.per_channel) {
    j->multipliers = lower_constant(l, multipliers, count * sizeof *multipliers);
    j->shifts = lower_constant(l, shifts, count);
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

static weft_status start_product(lowering *l, job *j) {
  *j = l->base;
  j->opcode = WEFT_OP_GEMM;
  j->compute.act_zero = graph_zero(&l->node->input_quant[0], 0);
  j->compute.weight_unsigned = op_input(l->graph, l->node, 1)->dtype == WEFT_UINT8;
  WEFT_TRY(set_weight_zeros(l, j));
  return set_output_pipeline(l, j);
}

// The stride of an operand or the result on the axis that is `back` from the end, behind `transpose` unless that is
// NULL.
static int64_t stride_behind(const graph *g, int tensor, const graph_node *transpose, int back) {
  const weft_type *type = &g->tensors[tensor].type;
  if (!transpose || back > type->rank) return lower_stride(type, back);
  const int64_t *order = transpose->transpose.order;
  if (transpose->output == tensor)
    return lower_stride(op_input(g, transpose, 0), type->rank - (int)order[type->rank - back]);
  int axis = 0;
  while (order[axis] != type->rank - back) axis++;
  return lower_stride(op_output(g, transpose), type->rank - axis);
}

// The last axis must stay, but the weights may also swap their last two.
bool lower_takes_transpose(const graph *g, const graph_node *product, const graph_node *transpose) {
  if ((product->op != GRAPH_MATMUL && product->op != GRAPH_FLOAT_MATMUL) || transpose->op != GRAPH_TRANSPOSE)
    return false;
  int tensor = transpose->inputs[0] == product->output ? product->output : transpose->output;
  if (op_has_input(product, 2) && product->inputs[2] == tensor) return false;
  bool only_weights = tensor == product->inputs[1] && tensor != product->inputs[0];
  return stride_behind(g, tensor, transpose, 1) == 1 || (only_weights && stride_behind(g, tensor, transpose, 2) == 1);
}

int64_t product_stride(const lowering *l, int tensor, int back) {
  return stride_behind(l->graph, tensor, l->context->transposes[tensor], back) *
         (int64_t)weft_dtype_bytes(l->graph->tensors[tensor].type.dtype);
}

// The products of one task must have the same jobs.
bool product_has_batches(const lowering *l) {
  const weft_type *weights = op_input(l->graph, l->node, 1);
  const graph_node *const *transposes = l->context->transposes;
  bool strided = transposes[l->node->inputs[0]] || transposes[l->node->output];
  for (int p = 0; l->task->group && p < l->task->group->product_count; p++)
    strided |= transposes[l->task->group->products[p]->inputs[0]] != NULL;
  return strided || op_volume(weights, 0, weights->rank - 2) > 1;
}

weft_status lower_matmul(lowering *l) {
  int a = l->node->inputs[0], b = l->node->inputs[1], y = l->node->output,
      channel_axis = l->node->channels_last ? 1 : 2;
  const weft_type *x = op_input(l->graph, l->node, 0), *result = op_output(l->graph, l->node);
  job_series series = {.loop_count = product_has_batches(l) ? result->rank - 2 : 0};
  for (int i = 0; i < series.loop_count; i++) {
    series.loops[i] = (job_loop){result->shape[result->rank - 3 - i], product_stride(l, a, 3 + i),
                                 product_stride(l, b, 3 + i), .output = product_stride(l, y, 3 + i)};
  }
  job *j = &series.first;
  WEFT_TRY(start_product(l, j));
  int64_t depth = x->shape[x->rank - 1], channels = output_channels(l);
  j->shape.extent[AXIS_Y] = j->shape.window[0].size = weft_type_elements(result) / channels / series_length(&series);
  j->shape.extent[AXIS_CHANNEL] = channels;
  j->shape.extent[AXIS_DEPTH] = j->pixel_bytes = depth;
  j->input.stride[0] = j->input.stride[1] = most(product_stride(l, a, 2), depth);
  j->output_stride[0] = j->output_stride[1] =
      most(product_stride(l, y, 2), channels * (int64_t)weft_dtype_bytes(result->dtype));
  j->weights = lower_tensor(l, b);
  set_weight_strides(j, l->node->channels_last, channels, depth);
  if (l->context->transposes[b]) {
    j->weight_stride[AXIS_CHANNEL] = product_stride(l, b, channel_axis);
    j->weight_stride[AXIS_DEPTH] = product_stride(l, b, 3 - channel_axis);
    j->compute.by_row = j->weight_stride[AXIS_CHANNEL] == 1;
  }
  return lower_append(l, &series);
}

// The depthwise unit reads a tap's channels as one run. Loads can gather that, but only a byte at a time.
static weft_status lower_depthwise(lowering *l, job *j) {
  const uint8_t *constant = l->graph->tensors[l->node->inputs[1]].data;
  int64_t channels = output_channels(l), taps = j->shape.extent[AXIS_KY] * j->shape.extent[AXIS_KX];
  j->opcode = WEFT_OP_DEPTHWISE;
  l->task->allowed &= ALGORITHMS_DEPTHWISE;
  set_weight_strides(j, constant || l->node->channels_last, channels, 1);
  if (!constant || l->node->channels_last) {
    j->weights = lower_tensor(l, l->node->inputs[1]);
    return lower_append_images(l, j, NULL);
  }
  uint8_t *transposed = pool_alloc(&l->temporary, channels, taps);
  if (!transposed) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < channels * taps; i++) transposed[i % taps * channels + i / taps] = constant[i];
  j->weights = lower_constant(l, transposed, channels * taps);
  return lower_append_images(l, j, NULL);
}

// Makes `j` the convolution of `count` groups from `first`, as if they were one.
static void select_groups(const lowering *l, job *j, int64_t first, int64_t count) {
  int64_t depth = j->pixel_bytes / l->node->groups, channels = output_channels(l) / l->node->groups;
  j->shape.extent[AXIS_DEPTH] = count * depth;
  j->shape.extent[AXIS_CHANNEL] = count * channels;
  j->first_channel = first * depth;
  j->first_param = first * channels;
  j->input.at.offset += j->first_channel;
  j->outputs[0].offset += j->first_param * job_result_bytes(j);
}

static weft_status lower_groups(lowering *l, job *j) {
  select_groups(l, j, 0, 1);
  int64_t depth = j->shape.extent[AXIS_DEPTH], channels = j->shape.extent[AXIS_CHANNEL];
  j->weights = lower_tensor(l, l->node->inputs[1]);
  set_weight_strides(j, l->node->channels_last, output_channels(l), depth);
  l->task->allowed &= ALGORITHMS_ARRAY | ALGORITHMS_PACKED;
  job_loop groups = {l->node->groups,
                     depth,
                     channels * j->weight_stride[AXIS_CHANNEL],
                     .output = channels * job_result_bytes(j),
                     .channel = depth,
                     .param = channels};
  return lower_append_images(l, j, &groups);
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

static weft_status lower_merged_groups(lowering *l, const job *whole) {
  int64_t groups = l->node->groups, merged = l->config->array_size / (whole->pixel_bytes / groups);
  int64_t taps = whole->shape.extent[AXIS_KY] * whole->shape.extent[AXIS_KX];
  l->task->algorithm = ALGORITHM_MERGED_GROUPS;
  l->task->allowed = ALGORITHMS_ARRAY;
  for (int64_t first = 0; first < groups; first += merged) {
    job j = *whole;
    select_groups(l, &j, first, least(merged, groups - first));
    int64_t channels = j.shape.extent[AXIS_CHANNEL], depth = j.shape.extent[AXIS_DEPTH];
    uint8_t *spread = pool_alloc(&l->temporary, channels, taps * depth);
    if (!spread) return WEFT_NO_MEMORY;
    spread_weights(l, &j, spread);
    j.weights = lower_constant(l, spread, channels * taps * depth);
    set_weight_strides(&j, false, channels, depth);
    WEFT_TRY(lower_append_images(l, &j, NULL));
  }
  return WEFT_OK;
}

// The depthwise unit beats merged groups, which beat one group at a time, so the cost model only chooses within each.
weft_status lower_conv(lowering *l) {
  job j;
  WEFT_TRY(start_product(l, &j));
  lower_set_window(l, &j);
  if (l->task->allowed & ALGORITHMS_DEPTHWISE) return lower_depthwise(l, &j);
  if (l->task->allowed >> ALGORITHM_MERGED_GROUPS & 1) return lower_merged_groups(l, &j);
  return lower_groups(l, &j);
}

weft_status lower_set_ones(lowering *l, job *j, int axis) {
  uint8_t *ones = pool_alloc(&l->temporary, j->shape.extent[axis], 1);
  if (!ones) return WEFT_NO_MEMORY;
  j->weights = lower_constant(l, memset(ones, 1, j->shape.extent[axis]), j->shape.extent[axis]);
  j->weight_stride[axis] = 1;
  return WEFT_OK;
}
