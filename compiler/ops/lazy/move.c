#include "compiler/ops/lazy/move.h"

#include <stdlib.h>

lazy lazy_slice(builder *b, lazy x, const int64_t *first, const int64_t *step, weft_type shape) {
  int64_t firsts[WEFT_MAX_RANK], steps[WEFT_MAX_RANK];
  weft_type stored = shape;
  x = lazy_settle(b, x);
  for (int i = 0; i < shape.rank; i++)
    firsts[i] = first[x.axes[i]], steps[i] = step[x.axes[i]], stored.shape[i] = shape.shape[x.axes[i]];
  return lazy_with(b, x, builder_slice(b, x.tensor, firsts, steps, stored));
}

lazy lazy_slice_axis(builder *b, lazy x, int axis, int64_t first, int64_t count) {
  LAZY_TRY(b, op_check_axis(axis, x.type.rank));
  LAZY_REQUIRE(b, first >= 0 && count >= 0 && count <= x.type.shape[axis] - first, "axis %d of an input is too short",
               axis);
  if (count == x.type.shape[axis]) return x;
  int64_t firsts[WEFT_MAX_RANK] = {0};
  weft_type shape = x.type;
  firsts[axis] = first, shape.shape[axis] = count;
  return lazy_slice(b, x, firsts, (const int64_t[]){1, 1, 1, 1, 1, 1, 1, 1}, shape);
}

lazy lazy_gather(builder *b, lazy x, int axis, lazy indices) {
  x = lazy_arrange(b, x, NULL);
  LAZY_TRY(b, op_check_axis(axis, x.type.rank));
  LAZY_SUPPORTS(b, x.type.rank - 1 + indices.type.rank <= WEFT_MAX_RANK, "more than %d axes", WEFT_MAX_RANK);
  x.type.rank += indices.type.rank - 1;
  return lazy_with(b, x, builder_gather(b, x.tensor, axis, lazy_dense(b, indices)));
}

lazy lazy_concat(builder *b, lazy *parts, int count, int axis) {
  for (int i = 1; i < count; i++) LAZY_REQUIRE(b, parts[i].type.rank == parts->type.rank, "the inputs differ in rank");
  lazy_align(b, parts, count);
  int *tensors = malloc(count * sizeof *tensors);
  if (!tensors) return lazy_of(b, BUILDER_FAIL(b, WEFT_NO_MEMORY, "out of host memory for the graph"));
  for (int i = 0; i < count; i++) tensors[i] = lazy_evaluate(b, parts[i]).tensor;
  int joined = builder_concat(b, tensors, count, lazy_stored_axis(parts, axis));
  free(tensors);
  return lazy_with(b, lazy_stored(b, *parts), joined);
}

lazy lazy_broadcast(builder *b, lazy x, weft_type shape) {
  LAZY_TRY(b, op_broadcast(&x.type, &shape, &shape));
  int tensor = lazy_dense(b, x);
  if (weft_type_equal(&x.type, &shape)) return lazy_of(b, tensor);
  return lazy_of(b, builder_node(b, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(tensor)}, shape));
}

lazy lazy_pad(builder *b, lazy x, const int64_t *before, const int64_t *after, lazy fill) {
  x = lazy_settle(b, x);
  graph_node pad = {.op = GRAPH_PAD, GRAPH_INPUTS(x.tensor, fill.tensor)}, spread = pad;
  bool simple = lazy_is_constant(b, &fill);
  spread.op = GRAPH_SPREAD;
  for (int i = 0; i < x.type.rank; i++) {
    spread.spread.before[i] = pad.pad.before[i] = before[x.axes[i]];
    spread.spread.after[i] = pad.pad.after[i] = after[x.axes[i]];
    simple = simple && before[i] >= 0 && after[i] >= 0;
  }
  return lazy_with(b, x, builder_infer(b, simple ? pad : spread, fill.type.dtype));
}

lazy lazy_resample(builder *b, lazy x, resampling r, position_function *source) {
  x = lazy_settle(b, x);
  r.axis = lazy_stored_axis(&x, r.axis);
  return lazy_with(b, x, builder_resample(b, x.tensor, &r, source));
}

static double extended_source(const resampling *r, int64_t at) {
  lazy_extension extension = *(const lazy_extension *)r->context;
  int64_t period = extension == LAZY_WRAP ? r->size : 2 * (r->size - 1);
  at -= r->before;
  if (extension == LAZY_EDGE || period == 0) return (double)at;
  at = (at % period + period) % period;
  return (double)(at < r->size ? at : period - at);
}

lazy lazy_extend(builder *b, lazy x, int axis, int64_t before, int64_t after, lazy_extension extension) {
  resampling r = {axis, x.type.shape[axis], before + x.type.shape[axis] + after, before, .context = &extension};
  return before || after ? lazy_resample(b, x, r, extended_source) : x;
}
