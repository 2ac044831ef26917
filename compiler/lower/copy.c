// Operators that work element by element. Each is a 1x1 `sum` over some strided arrays, perhaps through a table or an
// add, except that a multiply is a 1x1 `depthwise` with one operand as the weights.
#include <string.h>

#include "compiler/lower/lowering.h"

enum { INPUT, WEIGHTS, SIDE, OUTPUT, OPERANDS };
enum { MAX_JOBS = 4096 };

// Outermost axis first.
typedef struct {
  int rank;
  struct copy_axis {
    int64_t count, stride[OPERANDS];
  } axes[WEFT_MAX_RANK + 1];
} copy;

// Drops axes of one element, and joins those that follow each other in every operand.
static copy collapsed(const copy *c) {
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
  // The channels of a load and of a drain are neighbours in memory.
  const int64_t *inner = result.rank ? result.axes[result.rank - 1].stride : NULL;
  if (!inner || inner[OUTPUT] != 1 || inner[INPUT] > 1) {
    result.axes[result.rank++] = (struct copy_axis){1, {1, 1, 1, 1}};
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

// One job walks up to three axes. All its pixels share its weights, so only its channels can move along them.
static job_series copy_series(const job *start, const copy *whole) {
  copy c = collapsed(whole);
  job_series series = {.first = *start};
  walk_axis(&series.first, AXIS_CHANNEL, &c.axes[c.rank - 1]);
  for (int i = c.rank - 2, axis = AXIS_X; i >= 0; i--) {
    const int64_t *stride = c.axes[i].stride;
    if (axis >= AXIS_Y && stride[WEIGHTS] == 0) {
      walk_axis(&series.first, axis--, &c.axes[i]);
    } else {
      series.loops[series.loop_count++] =
          (job_loop){c.axes[i].count, stride[INPUT], stride[WEIGHTS], stride[SIDE], .output = stride[OUTPUT]};
    }
  }
  return series;
}

static weft_status append_copy(lowering *l, const job *start, copy c) {
  job_series series = copy_series(start, &c);
  return lower_append(l, &series);
}

static bool has_too_many_jobs(copy c) {
  job_series series = copy_series(&(job){0}, &c);
  return series_length(&series) > MAX_JOBS;
}

// Reads a dense tensor, whose missing and single-element axes are broadcast.
static void set_strides(copy *c, int operand, const weft_type *type) {
  for (int back = 1; back <= c->rank; back++) c->axes[c->rank - back].stride[operand] = lower_stride(type, back);
}

static copy copy_of(const weft_type *counts, const weft_type *input, const weft_type *output) {
  copy c = {.rank = counts->rank};
  for (int i = 0; i < c.rank; i++) c.axes[i].count = counts->shape[i];
  set_strides(&c, INPUT, input);
  set_strides(&c, OUTPUT, output);
  return c;
}

const char *copy_obstacle(const lowering *l) {
  return op_is_8bit(op_output(l->graph, l->node)->dtype) ? NULL : "its tensors are not 8-bit";
}

weft_status lower_concat(lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  job j = l->base;
  for (int i = 0; i < l->node->input_count; i++) {
    const weft_type *x = op_input(l->graph, l->node, i);
    if (weft_type_elements(x) == 0) continue;
    j.input.at = lower_tensor(l, l->node->inputs[i]);
    WEFT_TRY(append_copy(l, &j, copy_of(x, x, y)));
    j.outputs[0].offset += op_volume(x, (int)l->node->concat.axis, x->rank);
  }
  return WEFT_OK;
}

static copy slice_copy(const graph *g, const graph_node *node) {
  const weft_type *y = op_output(g, node);
  copy c = copy_of(y, op_input(g, node, 0), y);
  for (int i = 0; i < c.rank; i++) c.axes[i].stride[INPUT] *= y->shape[i] > 1 ? node->slice.step[i] : 1;
  return c;
}

const char *slice_obstacle(const lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  for (int i = 0; i < y->rank; i++) {
    if (y->shape[i] > 1 && l->node->slice.step[i] < 1) return "it runs backwards";
  }
  return has_too_many_jobs(slice_copy(l->graph, l->node)) ? "it would take too many short jobs" : copy_obstacle(l);
}

weft_status lower_slice(lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0);
  job j = l->base;
  for (int i = 0; i < x->rank; i++) j.input.at.offset += l->node->slice.first[i] * op_volume(x, i + 1, x->rank);
  return append_copy(l, &j, slice_copy(l->graph, l->node));
}

static weft_status fill(lowering *l, const job *start, const weft_type *counts, int64_t offset) {
  if (weft_type_elements(counts) == 0) return WEFT_OK;
  const weft_type *y = op_output(l->graph, l->node);
  job j = *start;
  j.compute.pad = op_load8(y->dtype, l->graph->tensors[l->node->inputs[1]].data, 0);
  j.outputs[0].offset += offset;
  copy c = copy_of(counts, y, y);
  job_series series = copy_series(&j, &c);
  series.first.shape.window[0].size = series.first.shape.window[1].size = 0;  // every input is padding
  return lower_append(l, &series);
}

// Each axis in turn gets its two slabs, which span the input along the earlier axes and the output along the later.
weft_status lower_pad(lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  weft_type slab = *y;
  job j = l->base;
  for (int axis = 0; axis < y->rank; axis++) {
    int64_t before = l->node->pad.before[axis], stride = op_volume(y, axis + 1, y->rank);
    slab.shape[axis] = before;
    WEFT_TRY(fill(l, &j, &slab, 0));
    slab.shape[axis] = l->node->pad.after[axis];
    WEFT_TRY(fill(l, &j, &slab, (before + x->shape[axis]) * stride));
    slab.shape[axis] = x->shape[axis];
    j.outputs[0].offset += before * stride;
  }
  return weft_type_elements(x) ? append_copy(l, &j, copy_of(x, x, y)) : WEFT_OK;
}

// The input that is not walked is the operand `other` of the copy.
static copy binary_copy(const graph *g, const graph_node *node, int walked, int other) {
  copy c = copy_of(op_output(g, node), op_input(g, node, walked), op_output(g, node));
  set_strides(&c, other, op_input(g, node, 1 - walked));
  return c;
}

static int walked_input(const lowering *l) { return l->node->inputs[0] != l->task->input; }

const char *multiply_obstacle(const lowering *l) {
  fit_rescale fit;
  if (!fit_multiply(l->node, &fit)) return "no rescale rounds every product as ONNX Runtime does";
  copy c = binary_copy(l->graph, l->node, lower_outer_input(l->graph, l->node, 0), WEIGHTS);
  return has_too_many_jobs(c) ? "its broadcast would cut it into too many short jobs" : NULL;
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
  return append_copy(l, &j, binary_copy(l->graph, node, walked, WEIGHTS));
}

const char *add_obstacle(const lowering *l) {
  fit_add fit;
  return fit_add_tables(l->graph, l->node, &fit) ? NULL : "no tables give the oracle's sum for all 65,536 pairs";
}

bool lower_pads_channels(const graph *g, const graph_node *node) {
  if (node->op != GRAPH_PAD) return false;
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  return x->rank > 0 && weft_type_elements(x) > 0 && op_volume(x, 0, x->rank - 1) == op_volume(y, 0, y->rank - 1);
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

weft_status lower_add(lowering *l) {
  return append_copy(l, &l->base, binary_copy(l->graph, l->node, walked_input(l), SIDE));
}

void table_tail(lowering *l, const graph_node *node, job *j) {
  const uint8_t *bytes = l->graph->tensors[node->inputs[1]].data;
  int32_t entries[256];
  for (int i = 0; i < 256; i++) entries[i] = bytes[i];
  j->table = lower_constant(l, entries, sizeof entries);
  j->drain.output = WEFT_OUTPUT_TABLE;
}

weft_status lower_bytes(lowering *l) {
  int64_t bytes = (int64_t)weft_type_bytes(op_output(l->graph, l->node));
  return append_copy(l, &l->base, (copy){1, {{bytes, {[INPUT] = 1, [OUTPUT] = 1}}}});
}
