// Operators that only move bytes, whatever their type.
#include <string.h>

#include "compiler/lower/copy.h"

static int64_t element_bytes(const lowering *l) {
  return (int64_t)weft_dtype_bytes(op_output(l->graph, l->node)->dtype);
}

weft_status lower_concat(lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  job j = l->base;
  for (int i = 0; i < l->node->input_count; i++) {
    const weft_type *x = op_input(l->graph, l->node, i);
    if (weft_type_elements(x) == 0) continue;
    j.input.at = lower_tensor(l, l->node->inputs[i]);
    WEFT_TRY(copy_append(l, &j, copy_of(x, x, y)));
    j.outputs[0].offset += op_volume(x, (int)l->node->concat.axis, x->rank) * element_bytes(l);
  }
  return WEFT_OK;
}

static copy slice_copy(const graph *g, const graph_node *node) {
  const weft_type *y = op_output(g, node);
  copy c = copy_of(y, op_input(g, node, 0), y);
  for (int i = 0; i < y->rank; i++) c.axes[i].stride[INPUT] *= y->shape[i] > 1 ? node->slice.step[i] : 1;
  return c;
}

const char *slice_obstacle(const lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  for (int i = 0; i < y->rank; i++) {
    if (y->shape[i] > 1 && l->node->slice.step[i] < 1) return "it runs backwards";
  }
  return copy_has_too_many_jobs(slice_copy(l->graph, l->node)) ? "it would take too many short jobs" : NULL;
}

weft_status lower_slice(lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0);
  job j = l->base;
  for (int i = 0; i < x->rank; i++)
    j.input.at.offset += l->node->slice.first[i] * op_volume(x, i + 1, x->rank) * element_bytes(l);
  return copy_append(l, &j, slice_copy(l->graph, l->node));
}

static copy broadcast_copy(const lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  return copy_of(y, op_input(l->graph, l->node, 0), y);
}

const char *broadcast_obstacle(const lowering *l) {
  if (l->node->broadcast.placed) return "it moves axes";
  if (!lower_stride(op_input(l->graph, l->node, 0), 1)) return "loads would repeat its elements one at a time";
  return copy_has_too_many_jobs(broadcast_copy(l)) ? "it would take too many short jobs" : NULL;
}

weft_status lower_broadcast(lowering *l) { return copy_append(l, &l->base, broadcast_copy(l)); }

const char *pad_obstacle(const lowering *l) {
  const uint8_t *value = l->graph->tensors[l->node->inputs[1]].data;
  if (!value) return "its value is not a constant";
  return memcmp(value, value + 1, element_bytes(l) - 1) != 0 ? "the bytes of its value differ" : NULL;
}

static weft_status fill(lowering *l, const job *start, const weft_type *counts, int64_t offset) {
  if (weft_type_elements(counts) == 0) return WEFT_OK;
  const weft_type *y = op_output(l->graph, l->node);
  job j = *start;
  j.compute.pad =
      op_load8(j.compute.act_unsigned ? WEFT_UINT8 : WEFT_INT8, l->graph->tensors[l->node->inputs[1]].data, 0);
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
    int64_t before = l->node->pad.before[axis], stride = op_volume(y, axis + 1, y->rank) * element_bytes(l);
    slab.shape[axis] = before;
    WEFT_TRY(fill(l, &j, &slab, 0));
    slab.shape[axis] = l->node->pad.after[axis];
    WEFT_TRY(fill(l, &j, &slab, (before + x->shape[axis]) * stride));
    slab.shape[axis] = x->shape[axis];
    j.outputs[0].offset += before * stride;
  }
  return weft_type_elements(x) ? copy_append(l, &j, copy_of(x, x, y)) : WEFT_OK;
}

static copy spread_copy(const lowering *l) {
  const weft_type *x = op_input(l->graph, l->node, 0);
  copy c = copy_of(x, x, op_output(l->graph, l->node));
  for (int i = 0; i < x->rank; i++) c.axes[i].stride[OUTPUT] *= l->node->spread.between[i] + 1;
  return c;
}

const char *spread_obstacle(const lowering *l) {
  for (int i = 0; i < op_output(l->graph, l->node)->rank; i++)
    if (l->node->spread.before[i] < 0 || l->node->spread.after[i] < 0) return "it cuts its input";
  return copy_has_too_many_jobs(spread_copy(l)) ? "it would take too many short jobs" : pad_obstacle(l);
}

// The input is written over an output that is all filler.
weft_status lower_spread(lowering *l) {
  const weft_type *y = op_output(l->graph, l->node);
  job j = l->base;
  WEFT_TRY(fill(l, &j, y, 0));
  for (int i = 0; i < y->rank; i++)
    j.outputs[0].offset += l->node->spread.before[i] * op_volume(y, i + 1, y->rank) * element_bytes(l);
  return copy_append(l, &j, spread_copy(l));
}

weft_status lower_bytes(lowering *l) {
  int64_t bytes = (int64_t)weft_type_bytes(op_output(l->graph, l->node));
  return copy_append(l, &l->base, (copy){1, {{bytes, {[INPUT] = 1, [OUTPUT] = 1}}}});
}
