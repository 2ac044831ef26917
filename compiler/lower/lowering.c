#include "compiler/lower/lowering.h"

#include <string.h>

#include "compiler/program/program.h"

// Large arrays start on a burst, and small ones on a beat.
int64_t lower_aligned(const weft_config *config, int64_t offset, int64_t size) {
  int64_t bus = config->bus_bytes, burst = bus * WEFT_BURST_BEATS;
  return round_up(offset, size >= burst ? burst : bus);
}

static location append_constant(lower_context *context, const void *bytes, size_t size) {
  text_buffer *constants = &context->constants;
  int64_t offset = lower_aligned(context->config, (int64_t)constants->size, (int64_t)size);
  for (int64_t gap = offset - (int64_t)constants->size; gap > 0; gap--) text_append(constants, "", 1);
  text_append(constants, bytes, size);
  return (location){PROGRAM_CONSTANT_REGION, offset};
}

location lower_constant(lowering *l, const void *bytes, size_t size) {
  return append_constant(l->context, bytes, size);
}

location lower_shared_constant(lower_context *context, const void *bytes, size_t size) {
  for (const location_span *old = context->shared;
       old && old < context->shared + context->shared_count && !context->constants.failed; old++) {
    if (old->size == (int64_t)size && memcmp(context->constants.bytes + old->offset, bytes, size) == 0)
      return (location){PROGRAM_CONSTANT_REGION, old->offset};
  }
  location at = append_constant(context, bytes, size);
  location_span *grown = pool_grow(context->memory, context->shared, context->shared_count, sizeof *grown);
  context->constants.failed |= !grown;
  if (!context->constants.failed)
    (context->shared = grown)[context->shared_count++] = (location_span){at.offset, (int64_t)size};
  return at;
}

location lower_tensor(lowering *l, int tensor) {
  if (l->context->transposes[tensor]) tensor = l->context->transposes[tensor]->inputs[0];
  const graph_tensor *t = &l->graph->tensors[tensor];
  if (!t->data) return location_of_tensor(tensor);
  int64_t size = (int64_t)weft_type_bytes(&t->type), *end = &l->context->constant_ends[tensor];
  if (!*end) *end = lower_constant(l, t->data, size).offset + size;
  return (location){PROGRAM_CONSTANT_REGION, *end - size};
}

int64_t lower_stride(const weft_type *type, int back) {
  int axis = type->rank - back;
  return axis >= 0 && type->shape[axis] > 1 ? op_volume(type, axis + 1, type->rank) : 0;
}

int lower_outer_input(const graph *g, const graph_node *node, int tie) {
  for (int back = WEFT_MAX_RANK; back > 0; back--) {
    bool second = lower_stride(op_input(g, node, 1), back) != 0;
    if (second != (lower_stride(op_input(g, node, 0), back) != 0)) return second;
  }
  return tie;
}

int64_t lower_rule(graph_rule rule) {
  return rule == GRAPH_RULE_ONNX ? WEFT_RULE_FLOAT : rule == GRAPH_RULE_LITERT ? WEFT_RULE_SINGLE : WEFT_RULE_FIXED;
}

void lower_set_rescale(job *j, numerics_scale scale, int32_t zero, int32_t low, int32_t high) {
  j->drain.rule = lower_rule(scale.rule);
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

// The other operand of a fused add lies as the result does, but may have fewer channels.
static void follow_output(job_series *series) {
  job *j = &series->first;
  int64_t has = j->side_pad.channels ? j->side_pad.channels : 1, of = j->side_pad.channels ? j->param_count : 1;
  j->side = (view){location_plus(j->side.at, (j->outputs[0].offset - j->first_param) / of * has),
                   {j->output_stride[0] / of * has, j->output_stride[1] / of * has, 1}};
  for (job_loop *loop = series->loops; loop < series->loops + series->loop_count; loop++) {
    loop->side = (loop->output - loop->param) / of * has;
  }
}

weft_status lower_append(lowering *l, const job_series *series) {
  task *t = l->task;
  job_series *grown = pool_grow(l->context->memory, t->series, t->series_count, sizeof *grown);
  if (!grown) return WEFT_NO_MEMORY;
  t->series = grown;
  job_series *added = &grown[t->series_count++];
  *added = *series;
  skip_unread_inputs(&added->first);
  if (t->side != GRAPH_NONE && t->tail != t->node) follow_output(added);
  return WEFT_OK;
}

weft_status lower_append_images(lowering *l, const job *first, const job_loop *outer) {
  const weft_type *x = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  job_loop images = {x->shape[0], .input = op_volume(x, 1, 4), .output = (int64_t)weft_type_bytes(y) / x->shape[0]};
  job j = *first;
  skip_unread_inputs(&j);
  if (images.count > 1) j = job_joined(&j);
  if (j.shape.extent[AXIS_Y] == 1 && j.shape.extent[AXIS_KY] == 1 && j.shape.window[0].pad == 0) {
    // Images of one row are the rows of one image.
    j.shape.extent[AXIS_Y] = images.count;
    j.shape.window[0] = (job_window){images.count, 1, 1, 0};
    j.input.stride[0] = images.input;
    j.output_stride[0] = images.output;
    images.count = 1;
  }
  return lower_append(l, &(job_series){j, 2, {images, outer ? *outer : (job_loop){.count = 1}}});
}
