// Adds and tables are copies whose drains do the work. A multiply is a 1x1 `depthwise` with one operand as the weights.
#include <string.h>

#include "compiler/lower/copy.h"

// The input that is not walked is the operand `other` of the copy.
static copy binary_copy(const graph *g, const graph_node *node, int walked, int other) {
  copy c = copy_of(op_output(g, node), op_input(g, node, walked), op_output(g, node));
  copy_set_strides(&c, other, op_input(g, node, 1 - walked));
  return c;
}

static int walked_input(const lowering *l) { return l->node->inputs[0] != l->task->input; }

// Loads spread a byte over the channels only one byte at a time. The array does it as a product of depth 1, with ones
// unless the job has weights.
static weft_status append_binary(lowering *l, const job *start, int other) {
  copy c = binary_copy(l->graph, l->node, walked_input(l), other);
  job_series series = copy_series(start, &c);
  job *j = &series.first;
  const int64_t *extent = j->shape.extent;
  if (j->input.stride[2] == 0 && extent[AXIS_CHANNEL] <= LOWER_MAX_ONES &&
      2 * extent[AXIS_Y] * extent[AXIS_X] >= l->config->array_size) {
    if (other != WEIGHTS) WEFT_TRY(lower_set_ones(l, j, AXIS_CHANNEL));
    j->opcode = WEFT_OP_GEMM;
    j->input.stride[2] = j->weight_stride[AXIS_DEPTH] = 1;
    l->task->allowed = ALGORITHMS_ARRAY;
  }
  return lower_append(l, &series);
}

const char *multiply_obstacle(const lowering *l) {
  fit_rescale fit;
  if (!fit_multiply(l->node, &fit)) return "no rescale rounds every product as ONNX Runtime does";
  copy c = binary_copy(l->graph, l->node, lower_outer_input(l->graph, l->node, 0), WEIGHTS);
  return copy_has_too_many_jobs(c) ? "its broadcast would cut it into too many short jobs" : NULL;
}

weft_status lower_multiply(lowering *l) {
  const graph_node *node = l->node;
  int walked = walked_input(l);
  fit_rescale fit;
  fit_multiply(node, &fit);
  job j = l->base;
  j.opcode = WEFT_OP_DEPTHWISE;
  j.compute.act_zero = graph_zero(&node->input_quant[walked], 0);
  j.compute.weight_zero = graph_zero(&node->input_quant[1 - walked], 0);
  j.compute.weight_unsigned = op_input(l->graph, node, 1 - walked)->dtype == WEFT_UINT8;
  j.weights = lower_tensor(l, node->inputs[1 - walked]);
  lower_set_rescale(&j, fit.scale, fit.zero, node->low, node->high);
  return append_binary(l, &j, WEIGHTS);
}

const char *add_obstacle(const lowering *l) {
  fit_add fit;
  return fit_add_tables(l->graph, l->node, &fit) ? NULL : "no tables give the oracle's sum for all 65,536 pairs";
}

bool lower_pads_channels(const graph *g, const graph_node *node) {
  if (node->op != GRAPH_PAD) return false;
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  return op_is_8bit(x->dtype) && x->rank > 0 && weft_type_elements(x) > 0 &&
         op_volume(x, 0, x->rank - 1) == op_volume(y, 0, y->rank - 1);
}

static void set_side_pad(lowering *l, const graph_node *pad, job *j) {
  const weft_type *x = op_input(l->graph, pad, 0);
  uint8_t filler[JOB_FILLER_BYTES];
  memset(filler, *(const uint8_t *)l->graph->tensors[pad->inputs[1]].data, sizeof filler);
  j->side_pad.first = pad->pad.before[x->rank - 1];
  j->side_pad.channels = x->shape[x->rank - 1];
  j->side_pad.filler = lower_constant(l, filler, sizeof filler);
}

void add_tail(lowering *l, const graph_node *node, job *j) {
  const graph_node *pad = l->task->side_pad == GRAPH_NONE ? NULL : &l->graph->nodes[l->task->side_pad];
  if (pad) set_side_pad(l, pad, j);
  fit_add fit;
  fit_add_tables(l->graph, node, &fit);
  int side = node->inputs[1] == (pad ? pad->output : l->task->side);
  int32_t entries[2][256];
  memcpy(entries[0], fit.terms[1 - side], sizeof entries[0]);
  memcpy(entries[1], fit.terms[side], sizeof entries[1]);
  j->table = lower_constant(l, entries, sizeof entries);
  j->side.at = lower_tensor(l, l->task->side);
  j->drain.output = WEFT_OUTPUT_ADD;
  j->drain.add_rule = lower_rule(fit.rescale.scale.rule);
  j->drain.add_multiplier = fit.rescale.scale.multiplier;
  j->drain.add_shift = fit.rescale.scale.shift;
  j->drain.add_zero = fit.rescale.zero;
  j->drain.add_low = node->low;
  j->drain.add_high = node->high;
}

weft_status lower_add(lowering *l) { return append_binary(l, &l->base, SIDE); }

void table_tail(lowering *l, const graph_node *node, job *j) {
  const uint8_t *bytes = l->graph->tensors[node->inputs[1]].data;
  int32_t entries[256];
  for (int i = 0; i < 256; i++) entries[i] = bytes[i];
  j->table = lower_constant(l, entries, sizeof entries);
  j->drain.output = WEFT_OUTPUT_TABLE;
}
