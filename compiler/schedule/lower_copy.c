// Operators that work element by element. Each is a 1x1 `sum` over some strided arrays, perhaps through a table or an
// add, except that a multiply is a 1x1 `depthwise` with one operand as the weights.
#include "compiler/schedule/lower.h"

enum { INPUT, WEIGHTS, SIDE, OUTPUT, OPERANDS };
enum { JOB_RANK = 3, MAX_JOBS = 4096 };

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

// The axes that one job walks, and those that take a job for each index.
typedef struct {
  struct copy_axis walked[JOB_RANK];
  int loop_count;
  struct copy_axis loops[WEFT_MAX_RANK];  // innermost first
  int64_t jobs;
} copy_plan;

// All the pixels of a job share its weights, so only its channels can move along them.
static copy_plan plan_copy(const copy *whole) {
  copy c = collapsed(whole);
  copy_plan plan = {.walked = {{.count = 1}, {.count = 1}, c.axes[c.rank - 1]}, .jobs = 1};
  for (int i = c.rank - 2, axis = AXIS_X; i >= 0; i--) {
    if (axis >= AXIS_Y && c.axes[i].stride[WEIGHTS] == 0) {
      plan.walked[axis--] = c.axes[i];
    } else {
      plan.loops[plan.loop_count++] = c.axes[i];
      plan.jobs *= c.axes[i].count;
    }
  }
  return plan;
}

// With `fills`, every input is padding.
static weft_status run_copy(lowering *l, const job *start, const copy *whole, bool fills) {
  copy_plan plan = plan_copy(whole);
  job first = *start;
  for (int axis = 0; axis < JOB_RANK; axis++) {
    const struct copy_axis *walked = &plan.walked[axis];
    first.shape.extent[axis] = walked->count;
    first.input.stride[axis] = walked->stride[INPUT];
    first.weight_stride[axis] = walked->stride[WEIGHTS];
    first.side.stride[axis] = walked->stride[SIDE];
    if (axis == AXIS_CHANNEL) continue;
    first.output_stride[axis] = walked->stride[OUTPUT];
    first.shape.window[axis].size = fills ? 0 : walked->count;
  }
  for (int64_t number = 0; number < plan.jobs; number++) {
    job j = first;
    int64_t rest = number;
    for (const struct copy_axis *loop = plan.loops; loop < plan.loops + plan.loop_count; rest /= loop++->count) {
      int64_t index = rest % loop->count;
      j.input.at.offset += index * loop->stride[INPUT];
      j.weights.offset += index * loop->stride[WEIGHTS];
      j.side.at.offset += index * loop->stride[SIDE];
      lower_move_output(l, &j, index * loop->stride[OUTPUT]);
    }
    WEFT_TRY(lower_run(l, &j, plan.jobs - number - 1));
  }
  return WEFT_OK;
}

// Reads a dense tensor, whose missing and single-element axes are broadcast.
static void set_strides(copy *c, int operand, const weft_type *type) {
  for (int i = 1; i <= type->rank; i++) {
    int axis = type->rank - i;
    c->axes[c->rank - i].stride[operand] = type->shape[axis] > 1 ? op_volume(type, axis + 1, type->rank) : 0;
  }
}

static copy copy_of(const weft_type *counts, const weft_type *input, const weft_type *output) {
  copy c = {.rank = counts->rank};
  for (int i = 0; i < c.rank; i++) c.axes[i].count = counts->shape[i];
  set_strides(&c, INPUT, input);
  set_strides(&c, OUTPUT, output);
  return c;
}

static weft_status lower_concat(lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  job j = l->base;
  for (int i = 0; i < l->node->input_count; i++) {
    const weft_type *x = op_input(l->graph, l->node, i);
    if (weft_type_elements(x) == 0) continue;
    copy c = copy_of(x, x, y);
    j.input.at = tensor_place(l->scheduler, l->node->inputs[i]);
    WEFT_TRY(run_copy(l, &j, &c, false));
    lower_move_output(l, &j, op_volume(x, (int)l->node->ints[0], x->rank));
  }
  return WEFT_OK;
}

static copy slice_copy(const graph *g, const graph_node *node) {
  const weft_type *y = op_output(g, node);
  copy c = copy_of(y, op_input(g, node, 0), y);
  for (int i = 0; i < c.rank; i++) c.axes[i].stride[INPUT] *= y->shape[i] > 1 ? node->ints[c.rank + i] : 1;
  return c;
}

bool slice_suits_device(const graph *g, const graph_node *node) {
  const weft_type *y = op_output(g, node);
  if (!op_is_8bit(y->dtype) || weft_type_elements(y) == 0) return false;
  for (int i = 0; i < y->rank; i++) {
    if (y->shape[i] > 1 && node->ints[y->rank + i] < 1) return false;
  }
  copy c = slice_copy(g, node);
  return plan_copy(&c).jobs <= MAX_JOBS;
}

static weft_status lower_slice(lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0);
  job j = l->base;
  for (int i = 0; i < x->rank; i++) j.input.at.offset += l->node->ints[i] * op_volume(x, i + 1, x->rank);
  copy c = slice_copy(l->graph, l->node);
  return run_copy(l, &j, &c, false);
}

static weft_status fill(lowering *l, const job *start, const weft_type *counts, int64_t offset) {
  if (weft_type_elements(counts) == 0) return WEFT_OK;
  const weft_type *y = op_output(l->graph, l->node);
  job j = *start;
  j.compute.pad = op_load8(y->dtype, l->graph->tensors[l->node->inputs[1]].data, 0);
  lower_move_output(l, &j, offset);
  copy c = copy_of(counts, y, y);
  return run_copy(l, &j, &c, true);
}

// Each axis in turn gets its two slabs, which span the input along the earlier axes and the output along the later.
static weft_status lower_pad(lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  weft_type slab = *y;
  job j = l->base;
  for (int axis = 0; axis < y->rank; axis++) {
    int64_t before = l->node->ints[2 * axis], stride = op_volume(y, axis + 1, y->rank);
    slab.shape[axis] = before;
    WEFT_TRY(fill(l, &j, &slab, 0));
    slab.shape[axis] = l->node->ints[2 * axis + 1];
    WEFT_TRY(fill(l, &j, &slab, (before + x->shape[axis]) * stride));
    slab.shape[axis] = x->shape[axis];
    lower_move_output(l, &j, before * stride);
  }
  if (weft_type_elements(x) == 0) return WEFT_OK;
  copy c = copy_of(x, x, y);
  return run_copy(l, &j, &c, false);
}

static copy multiply_copy(const scheduler *s, const graph_node *node) {
  int operand = main_operand(s, node);
  const weft_type *y = op_output(s->graph, node);
  copy c = copy_of(y, op_input(s->graph, node, operand), y);
  set_strides(&c, WEIGHTS, op_input(s->graph, node, 1 - operand));
  return c;
}

const char *multiply_obstacle(const scheduler *s, const graph_node *node) {
  fit_rescale fit;
  if (!fit_multiply(node, &fit)) return "no rescale rounds every product as ONNX Runtime does";
  copy c = multiply_copy(s, node);
  return plan_copy(&c).jobs > MAX_JOBS ? "its broadcast would cut it into too many short jobs" : NULL;
}

static weft_status lower_multiply(lowering *l) {
  const graph_node *node = l->node;
  int operand = main_operand(l->scheduler, node);
  fit_rescale fit;
  if (!fit_multiply(node, &fit)) {
    return WEFT_FAIL(WEFT_INTERNAL, "a multiply that was placed on the device has no rescale");
  }
  job j = l->base;
  j.opcode = WEFT_OP_DEPTHWISE;
  j.compute.act_zero = graph_zero(&node->input_quant[operand], 0);
  j.compute.weight_zero = graph_zero(&node->input_quant[1 - operand], 0);
  j.compute.weight_unsigned = op_input(l->graph, node, 1 - operand)->dtype == WEFT_UINT8;
  j.weights = tensor_place(l->scheduler, node->inputs[1 - operand]);
  lower_set_rescale(&j, fit.scale, fit.zero, node->low, node->high);
  copy c = multiply_copy(l->scheduler, node);
  return run_copy(l, &j, &c, false);
}

weft_status lower_copy(lowering *l) {
  if (l->node->op == GRAPH_MULTIPLY) return lower_multiply(l);
  if (l->node->op == GRAPH_CONCAT) return lower_concat(l);
  if (l->node->op == GRAPH_SLICE) return lower_slice(l);
  if (l->node->op == GRAPH_PAD) return lower_pad(l);
  const weft_type *y = op_output(l->graph, l->node);
  if (l->task->side == GRAPH_NONE || l->task->tail != l->task->node) {
    copy bytes = {1, {{(int64_t)weft_type_bytes(y), {[INPUT] = 1, [OUTPUT] = 1}}}};
    return run_copy(l, &l->base, &bytes, false);
  }
  copy c = copy_of(y, &l->graph->tensors[l->task->input].type, y);
  set_strides(&c, SIDE, &l->graph->tensors[l->task->side].type);
  return run_copy(l, &l->base, &c, false);
}
