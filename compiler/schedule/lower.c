#include "compiler/schedule/lower.h"

#include <string.h>

#include "compiler/schedule/tile.h"

// One average pool can have a thousand shapes of job, and trials for them all would take many seconds.
enum { THOROUGH_SEARCHES = 64 };

static int64_t device_rule(graph_rule rule) { return rule == GRAPH_RULE_ONNX ? WEFT_RULE_FLOAT : WEFT_RULE_FIXED; }

void lower_set_rescale(job *j, numerics_scale scale, int32_t zero, int32_t low, int32_t high) {
  j->drain.rule = device_rule(scale.rule);
  j->drain.multiplier = scale.multiplier;
  j->drain.shift = scale.shift;
  j->drain.zero = zero;
  j->drain.low = low;
  j->drain.high = high;
}

void lower_set_window(const lowering *l, job *j) {
  const weft_type *x = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  const graph_window *w = &l->node->window;
  for (int axis = 0; axis < 2; axis++) {
    j->shape.extent[axis] = y->shape[1 + axis];
    j->shape.extent[AXIS_KY + axis] = w->kernel[axis];
    j->shape.window[axis] = (job_window){x->shape[1 + axis], w->stride[axis], w->dilation[axis], w->pad_before[axis]};
    j->input.stride[axis] = op_volume(x, 2 + axis, 4);
    j->output_stride[axis] = op_volume(y, 2 + axis, 4) * (int64_t)weft_dtype_bytes(y->dtype);
  }
  j->shape.extent[AXIS_CHANNEL] = y->shape[3];
  j->pixel_bytes = x->shape[3];
}

static bool adds_in_place(const lowering *l) { return l->task->side != GRAPH_NONE && l->task->tail != l->task->node; }

void lower_move_output(const lowering *l, job *j, int64_t bytes) {
  for (int i = 0; i < j->output_count; i++) j->outputs[i].offset += bytes;
  if (adds_in_place(l)) j->side.at.offset += bytes;
}

// Along an axis with one tap and no padding, the loads can skip the inputs that a stride passes over.
static void skip_unread_inputs(job *j) {
  for (int axis = 0; axis < 2; axis++) {
    job_window *w = &j->shape.window[axis];
    int64_t results = j->shape.extent[axis];
    if (j->shape.extent[AXIS_KY + axis] > 1 || w->pad != 0 || (results - 1) * w->stride >= w->size) continue;
    if (results > 1) j->input.stride[axis] *= w->stride;
    *w = (job_window){results, 1, 1, 0};
  }
}

// Rows that follow each other in every operand make one long row, which can be cut anywhere.
static void join_rows(job *j, int64_t rows, int64_t input_stride, int64_t output_stride) {
  int64_t *width = &j->shape.extent[AXIS_X];
  job_window *x = &j->shape.window[1];
  if (j->shape.extent[AXIS_KX] > 1 || x->size != *width || x->stride != 1 || x->pad != 0) return;
  if (input_stride != *width * j->input.stride[1] || output_stride != *width * j->output_stride[1]) return;
  x->size = *width *= rows;
  j->shape.extent[AXIS_Y] = j->shape.window[0].size = 1;
}

static job simplified(const job *original) {
  job j = *original;
  skip_unread_inputs(&j);
  const job_window *y = &j.shape.window[0];
  bool one_to_one = j.shape.extent[AXIS_KY] == 1 && y->size == j.shape.extent[AXIS_Y] && y->stride == 1 && y->pad == 0;
  if (one_to_one && j.opcode == WEFT_OP_GEMM) join_rows(&j, y->size, j.input.stride[0], j.output_stride[0]);
  return j;
}

weft_status lower_run(lowering *l, const job *original, int64_t alike) {
  emitter *e = &l->scheduler->emitter;
  job j = simplified(original);
  if (adds_in_place(l)) j.side = (view){j.side.at, {j.output_stride[0], j.output_stride[1], 1}};
  if (l->jobs == 0 || memcmp(&l->shape, &j.shape, sizeof j.shape) != 0) {
    WEFT_TRY(job_choose_tiling(e, &j, l->allowed, l->searches++ < THOROUGH_SEARCHES, &l->tiling));
    l->shape = j.shape;
    if (!l->algorithm) l->algorithm = l->tiling.algorithm;
    explain_job(l->scheduler, &j, &l->tiling, l->algorithm);
  }
  WEFT_TRY(stream_check_room(&e->stream, (double)alike * tiling_least_instructions(&l->tiling)));
  l->jobs++;
  job_emit(e, &j, &l->tiling);
  return e->stream.status;
}

weft_status lower_run_images(lowering *l, const job *first, int64_t alike) {
  const weft_type *x = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  int64_t images = x->shape[0], input_bytes = op_volume(x, 1, 4), output_bytes = (int64_t)weft_type_bytes(y) / images;
  job j = simplified(first);
  const job_window *rows = &j.shape.window[0];
  if (j.shape.extent[AXIS_Y] == 1 && j.shape.extent[AXIS_KY] == 1 && rows->pad == 0) {
    // Images of one row are the rows of one image.
    j.shape.extent[AXIS_Y] = images;
    j.shape.window[0] = (job_window){images, 1, 1, 0};
    j.input.stride[0] = input_bytes;
    j.output_stride[0] = output_bytes;
    images = 1;
  }
  for (int64_t image = 0; image < images; image++) {
    WEFT_TRY(lower_run(l, &j, (alike + 1) * images - image - 1));
    j.input.at.offset += input_bytes;
    lower_move_output(l, &j, output_bytes);
  }
  return WEFT_OK;
}

static void set_table(scheduler *s, const graph_node *tail, job *j) {
  const uint8_t *bytes = s->graph->tensors[tail->inputs[1]].data;
  int32_t entries[256];
  for (int i = 0; i < 256; i++) entries[i] = bytes[i];
  j->table = add_constant(s, entries, sizeof entries);
  j->drain.output = WEFT_OUTPUT_TABLE;
}

static void set_add(scheduler *s, const task *t, job *j) {
  const graph_node *tail = &s->graph->nodes[t->tail];
  const fit_add *fit = s->nodes[t->tail].add;
  int side = tail->inputs[1] == t->side;
  int32_t entries[2][256];
  memcpy(entries[0], fit->terms[1 - side], sizeof entries[0]);
  memcpy(entries[1], fit->terms[side], sizeof entries[1]);
  j->table = add_constant(s, entries, sizeof entries);
  j->side.at = tensor_place(s, t->side);
  j->drain.output = WEFT_OUTPUT_ADD;
  j->drain.add_rule = device_rule(fit->rescale.scale.rule);
  j->drain.add_multiplier = fit->rescale.scale.multiplier;
  j->drain.add_shift = fit->rescale.scale.shift;
  j->drain.add_zero = fit->rescale.zero;
  j->drain.add_low = tail->low;
  j->drain.add_high = tail->high;
}

static job base_job(scheduler *s, const task *t) {
  job j = {.opcode = WEFT_OP_SUM, .input.stride[2] = 1, .drain.output = WEFT_OUTPUT_BYTE};
  for (int axis = 0; axis < AXIS_COUNT; axis++) j.shape.extent[axis] = 1;
  j.shape.window[0] = j.shape.window[1] = (job_window){1, 1, 1, 0};
  int input = t->input == GRAPH_NONE ? s->graph->nodes[t->node].inputs[0] : t->input;
  weft_dtype dtype = s->graph->tensors[input].type.dtype == WEFT_INT8 ? WEFT_INT8 : WEFT_UINT8;
  j.compute.act_unsigned = dtype == WEFT_UINT8;
  lower_set_rescale(&j, numerics_float_scale(1), 0, op_lowest(dtype), op_highest(dtype));
  j.input.at = t->input_on_chip ? (place){SPACE_ACT, root_of(s, input)->chip_address} : tensor_place(s, input);
  const tensor_state *result = &s->tensors[t->output];
  if (result->on_chip) j.outputs[j.output_count++] = (place){SPACE_ACT, result->chip_address};
  if (result->in_memory) j.outputs[j.output_count++] = result->memory;
  if (t->side != GRAPH_NONE) {
    set_add(s, t, &j);
  } else if (t->tail != GRAPH_NONE) {
    set_table(s, &s->graph->nodes[t->tail], &j);
  }
  return j;
}

static weft_status lower_node(lowering *l) {
  switch (l->node->op) {
    case GRAPH_CONV:
    case GRAPH_MATMUL: return lower_product(l);
    case GRAPH_MAX_POOL:
    case GRAPH_AVERAGE_POOL:
    case GRAPH_MEAN: return lower_pool(l);
    default: return lower_copy(l);
  }
}

weft_status lower_task(scheduler *s, const task *t) {
  lowering l = {.scheduler = s, .task = t, .graph = s->graph, .node = &s->graph->nodes[t->node]};
  l.base = base_job(s, t);
  l.allowed = 1 << ALGORITHM_VECTOR_CHANNELS_OUTER | 1 << ALGORITHM_VECTOR_PIXELS_OUTER;
  const stream *instructions = &s->emitter.stream;
  int64_t total = instructions->total, cycles = instructions->cycles;
  emitter_start_operator(&s->emitter, l.node->layer, t->staging_begin, t->staging_end);
  s->emitter.last_operator = t == &s->tasks[s->task_count - 1];
  explain_task(s, t);
  WEFT_TRY(graph_error_at_node(lower_node(&l), s->graph, l.node));
  explain_cost(s, l.jobs, instructions->total - total, instructions->cycles - cycles);
  return WEFT_OK;
}
