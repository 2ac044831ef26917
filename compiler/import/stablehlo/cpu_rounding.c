#include "compiler/import/stablehlo/cpu_rounding.h"

#include <math.h>

enum { SUM_WINDOW = 32 };

static bool is_constant(const builder *b, int t) { return builder_data(b, builder_unbroadcast(b, t)) != NULL; }

static bool is_broadcast(const builder *b, int t) { return builder_unbroadcast(b, t) != t; }

// XLA merges two constants if both are scalars, or if neither is broadcast.
static bool constants_merge(const builder *b, int inner, int outer, int64_t elements) {
  int64_t count = builder_elements(b, inner);
  return builder_data(b, inner) && is_constant(b, outer) && (count == 1 || count == elements) &&
         count == builder_elements(b, builder_unbroadcast(b, outer));
}

// Constants go last.
static int multiply(builder *b, int x, int y) {
  if (is_constant(b, x) != is_constant(b, y) ? is_constant(b, x) : is_broadcast(b, x) && !is_broadcast(b, y))
    return multiply(b, y, x);
  const graph_node *inner = builder_made_by_binary(b, x, ARRAY_MULTIPLY);
  if (inner && builder_data(b, inner->inputs[1])) {
    bool joins_broadcast = builder_elements(b, inner->inputs[1]) == 1 && is_broadcast(b, y);
    if (joins_broadcast || constants_merge(b, inner->inputs[1], y, builder_elements(b, x)))
      return builder_binary(b, ARRAY_MULTIPLY, inner->inputs[0],
                            builder_binary(b, ARRAY_MULTIPLY, y, inner->inputs[1]));
  }
  return builder_binary(b, ARRAY_MULTIPLY, x, y);
}

static int divide(builder *b, int x, int y) {
  if (!is_constant(b, x) && (is_constant(b, y) || is_broadcast(b, y)))
    return multiply(b, x, builder_binary(b, ARRAY_DIVIDE, builder_scalar(b, builder_dtype(b, y), 1), y));
  const graph_node *inner = builder_made_by_binary(b, x, ARRAY_DIVIDE);
  if (inner) return builder_binary(b, ARRAY_DIVIDE, inner->inputs[0], multiply(b, inner->inputs[1], y));
  return builder_binary(b, ARRAY_DIVIDE, x, y);
}

static int multiply_add(builder *b, int x, int y, int z) {
  return builder_map(b, (graph_node){.op = GRAPH_FMA, GRAPH_INPUTS(x, y, z)}, builder_dtype(b, x));
}

static int add(builder *b, int x, int y) {
  if (is_constant(b, x) && !is_constant(b, y)) return add(b, y, x);
  const graph_node *sum = builder_made_by_binary(b, x, ARRAY_ADD), *fused = builder_made_by(b, x, GRAPH_FMA);
  double value;
  if (builder_is_scalar(b, y, &value) && value == 0) return x;
  if (sum && constants_merge(b, sum->inputs[1], y, builder_elements(b, x)))
    return builder_binary(b, ARRAY_ADD, sum->inputs[0], builder_binary(b, ARRAY_ADD, y, sum->inputs[1]));
  if (fused && constants_merge(b, fused->inputs[2], y, builder_elements(b, x)))
    return multiply_add(b, fused->inputs[0], fused->inputs[1], builder_binary(b, ARRAY_ADD, y, fused->inputs[2]));
  const graph_node *left = builder_made_by_binary(b, x, ARRAY_MULTIPLY);
  const graph_node *product = left ? left : builder_made_by_binary(b, y, ARRAY_MULTIPLY);
  if (product) return multiply_add(b, product->inputs[0], product->inputs[1], left ? y : x);
  return builder_binary(b, ARRAY_ADD, x, y);
}

static int subtract(builder *b, int x, int y) {
  if (is_constant(b, y) || builder_made_by_binary(b, x, ARRAY_MULTIPLY))
    return add(b, x, builder_unary(b, ARRAY_NEGATE, y));
  const graph_node *product = builder_made_by_binary(b, y, ARRAY_MULTIPLY);
  if (product) return multiply_add(b, product->inputs[0], builder_unary(b, ARRAY_NEGATE, product->inputs[1]), x);
  return builder_binary(b, ARRAY_SUBTRACT, x, y);
}

// JAX's softmax takes such a maximum of each row's greatest.
static int maximum(builder *b, int x, int y) {
  double value;
  return builder_is_scalar(b, x, &value) && value == -INFINITY && builder_elements(b, x) == builder_elements(b, y)
             ? y
             : builder_binary(b, ARRAY_MAXIMUM, x, y);
}

int cpu_binary(builder *b, array_binary function, int x, int y) {
  if (!array_is_float(builder_dtype(b, x))) return builder_binary(b, function, x, y);
  switch (function) {
    case ARRAY_ADD: return add(b, x, y);
    case ARRAY_SUBTRACT: return subtract(b, x, y);
    case ARRAY_MULTIPLY: return multiply(b, x, y);
    case ARRAY_DIVIDE: return divide(b, x, y);
    case ARRAY_MAXIMUM: return maximum(b, x, y);
    default: return builder_binary(b, function, x, y);
  }
}

int cpu_partial_sums(builder *b, int x, unsigned axes) {
  weft_type type = builder_type(b, x);
  int start = builder_scalar(b, type.dtype, 0);
  graph_node node = {.op = GRAPH_REDUCE_WINDOW, GRAPH_INPUTS(x, start), .reduce_window.function = ARRAY_ADD};
  bool is_long = false;
  for (int axis = 0; axis < type.rank; axis++) {
    int64_t length = type.shape[axis], size = 1;
    if (axes >> axis & 1 && length > 0)
      size = length < SUM_WINDOW ? length : SUM_WINDOW, is_long |= length > SUM_WINDOW;
    type.shape[axis] = (length + size - 1) / size;
    int64_t padding = type.shape[axis] * size - length;
    node.reduce_window.size[axis] = node.reduce_window.stride[axis] = size, node.reduce_window.dilation[axis] = 1;
    node.reduce_window.before[axis] = padding / 2, node.reduce_window.after[axis] = padding - padding / 2;
  }
  if (!is_long) return x;
  return cpu_partial_sums(b, builder_node(b, node, type), axes);
}
