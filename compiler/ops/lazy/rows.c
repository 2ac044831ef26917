#include "compiler/ops/lazy/rows.h"

#include "compiler/ops/lazy/move.h"

lazy lazy_reduce(builder *b, array_binary function, lazy x, unsigned set) {
  x = lazy_evaluate(b, lazy_settle(b, x));
  unsigned stored = 0;
  for (int i = 0; i < x.type.rank; i++) stored |= (set >> x.axes[i] & 1) << i;
  return lazy_with(b, x, builder_reduce(b, function, x.tensor, stored, true));
}

lazy lazy_along(builder *b, graph_node node, lazy x, int axis) {
  int order[WEFT_MAX_RANK], count = 0;
  x = lazy_settle(b, x);
  for (int i = 0; i < x.type.rank; i++)
    if (x.axes[i] != axis) order[count++] = x.axes[i];
  order[count] = axis;
  x = lazy_evaluate(b, lazy_arrange(b, x, order));
  node.inputs = &x.tensor, node.input_count = 1;
  return lazy_with(b, x, lazy_node(b, node, x.type.dtype));
}

static int as_row(builder *b, lazy x, weft_type tail) {
  return lazy_dense(b,
                    lazy_reshape(b, lazy_broadcast(b, x, tail), (weft_type){.rank = 1, {weft_type_elements(&tail)}}));
}

lazy lazy_normalize(builder *b, graph_node node, lazy x, int axis, lazy gain, const lazy *offset) {
  weft_type rows = x.type, tail = {.dtype = x.type.dtype, .rank = x.type.rank - axis};
  for (int i = 0; i < tail.rank; i++) tail.shape[i] = x.type.shape[axis + i];
  rows.rank = axis + 1;
  rows.shape[axis] = weft_type_elements(&tail);
  // The operator takes one gain and offset for all rows. Others are applied afterwards.
  bool apart = gain.type.rank > tail.rank || (offset && offset->type.rank > tail.rank);
  int inputs[] = {lazy_dense(b, lazy_reshape(b, x, rows)), GRAPH_NONE, GRAPH_NONE};
  inputs[1] = as_row(b, apart ? lazy_scalar(b, tail.dtype, 1) : gain, tail);
  if (offset && !apart) inputs[2] = as_row(b, *offset, tail);
  node.inputs = inputs, node.input_count = 3;
  lazy result = lazy_reshape(b, lazy_of(b, builder_infer(b, node, tail.dtype)), x.type);
  if (apart) result = lazy_binary(b, ARRAY_MULTIPLY, result, gain);
  return apart && offset ? lazy_binary(b, ARRAY_ADD, result, *offset) : result;
}
