// Reductions and pooling. Their bodies are matched, not run: one operator, or the body of argmax and argmin.
#include <math.h>
#include <string.h>

#include "compiler/import/stablehlo/translate.h"

static int unknown_body(const operation *o) {
  return BUILDER_FAIL(o->b, WEFT_UNSUPPORTED,
                      "Weft reduces only by sum, product, min, max, and, or, xor, argmin and argmax. Use one of those, "
                      "or run this step on the CPU");
}

int body_binary(const mlir_op *op) {
  const mlir_region *body = op->regions;
  if (op->region_count != 1 || body->argument_count != 2 || body->op_count != 2) return -1;
  const mlir_op *step = &body->ops[0], *end = &body->ops[1];
  const translation *row = find_translation(arithmetic_translations, step);
  bool matches = row && row->translate == translate_binary && step->operand_count == 2 &&
                 (row->function <= ARRAY_XOR || step->operands[0] == body->first_argument) &&
                 step->operands[0] + step->operands[1] == 2 * body->first_argument + 1 &&
                 (unsigned)(step->operands[0] - body->first_argument) < 2 && end->operand_count == 1 &&
                 end->operands[0] == step->first_result;
  return matches ? row->function : -1;
}

// A reduction may take its elements in any order, so only some functions will do.
static int body_function(const operation *o) {
  int function = o->op->operand_count == 2 ? body_binary(o->op) : -1;
  return function <= ARRAY_XOR ? function : -1;
}

// The body as JAX writes it. Its values count from the four arguments: a value and its index, then another pair.
static const struct {
  const char *name;
  int comparison;  // -1: none, or for the first step either ARRAY_GREATER or ARRAY_LESS
  int operand_count, operands[3];
} argmax_body[] = {
    {"compare_v1", -1, 2, {0, 2}},
    {"compare_v1", ARRAY_NOT_EQUAL, 2, {0, 0}},
    {"or_v1", -1, 2, {4, 5}},
    {"compare_v1", ARRAY_EQUAL, 2, {0, 2}},
    {"compare_v1", ARRAY_LESS, 2, {1, 3}},
    {"and_v1", -1, 2, {7, 8}},
    {"or_v1", -1, 2, {6, 9}},
    {"select_v1", -1, 3, {6, 0, 2}},
    {"select_v1", -1, 3, {10, 1, 3}},
    {"return_v1", -1, 2, {11, 12}},
};
enum { ARGMAX_STEPS = sizeof argmax_body / sizeof *argmax_body, DIRECTION = 1 };

// The first step's comparison, or -1 for another body.
static int64_t argmax_direction(const operation *o) {
  const mlir_region *body = o->op->regions;
  if (o->op->region_count != 1 || body->argument_count != 4 || body->op_count != ARGMAX_STEPS) return -1;
  operation step = *o;
  for (int i = ARGMAX_STEPS - 1; i >= 0; i--) {
    step.op = &body->ops[i];
    if (strcmp(step.op->name, argmax_body[i].name) != 0 || step.op->operand_count != argmax_body[i].operand_count)
      return -1;
    for (int j = 0; j < step.op->operand_count; j++)
      if (step.op->operands[j] - body->first_argument != argmax_body[i].operands[j]) return -1;
    if (argmax_body[i].comparison >= 0 && attribute_int(&step, DIRECTION) != argmax_body[i].comparison) return -1;
  }
  return attribute_int(&step, DIRECTION);
}

// Whether t is its own index on this axis.
static bool counts_along(const builder *b, int t, int64_t axis) {
  int source = builder_unbroadcast(b, t);
  const graph_node *iota = builder_made_by(b, source, GRAPH_IOTA);
  if (iota) return iota->iota.axis == axis;
  weft_type type = builder_type(b, t);
  if (axis < 0 || axis >= type.rank || !builder_data(b, source) || builder_elements(b, source) != type.shape[axis] ||
      builder_type(b, source).shape[axis] != type.shape[axis])
    return false;
  for (int64_t i = 0; i < type.shape[axis]; i++)
    if (array_load(type.dtype, builder_data(b, source), i).whole != i) return false;
  return true;
}

static int reduce_by(const operation *o, int x, int start, int function, unsigned axes) {
  return builder_node(o->b, (graph_node){.op = GRAPH_REDUCE, GRAPH_INPUTS(x, start), .reduce = {function, axes}},
                      o->type);
}

static int argmax(const operation *o, unsigned axes) {
  int axis = __builtin_popcount(axes) == 1 ? __builtin_ctz(axes) : -1;
  int64_t direction = o->op->operand_count == 4 && o->op->result_count == 2 && axis >= 0 ? argmax_direction(o) : -1;
  if ((direction != ARRAY_GREATER && direction != ARRAY_LESS) || !counts_along(o->b, operand(o, 1), axis))
    return unknown_body(o);
  weft_type type = o->type;
  type.dtype = builder_dtype(o->b, operand(o, 1));
  graph_node node = {
      .op = GRAPH_ARGMAX, GRAPH_INPUTS(operand(o, 0)), .argmax = {.axis = axis, .least = direction == ARRAY_LESS}};
  o->values[o->op->first_result + 1] = builder_node(o->b, node, type);
  return reduce_by(o, operand(o, 0), operand(o, 2), direction == ARRAY_LESS ? ARRAY_MINIMUM : ARRAY_MAXIMUM, axes);
}

static int reduce(const operation *o) {
  unsigned axes = attribute_axes(o, 0);
  int function = body_function(o), x = operand(o, 0);
  if (function < 0) return argmax(o, axes);
  double start;
  // order_sums settles the order of those that start from nothing, once it is known what reads them.
  bool starts_from_nothing = array_is_float(o->type.dtype) && builder_is_scalar(o->b, operand(o, 1), &start) &&
                             (function == ARRAY_ADD ? start == 0 : function == ARRAY_MAXIMUM && start == -INFINITY);
  return reduce_by(o, x, starts_from_nothing ? GRAPH_NONE : operand(o, 1), function, axes);
}

static int reduce_window(const operation *o) {
  enum { BASE_DILATIONS, PADDING, DILATIONS, SIZES, STRIDES };
  int function = body_function(o), x = operand(o, 0), rank = builder_type(o->b, x).rank;
  if (function < 0) return unknown_body(o);
  vhlo_ints spacing = attribute_list(o, BASE_DILATIONS, rank), padding = attribute_list(o, PADDING, 2 * rank);
  vhlo_ints dilations = attribute_list(o, DILATIONS, rank), sizes = attribute_list(o, SIZES, rank);
  vhlo_ints strides = attribute_list(o, STRIDES, rank);
  graph_node node = {.op = GRAPH_REDUCE_WINDOW, .reduce_window.function = function};
  for (int axis = 0; axis < rank; axis++) {
    x = builder_spread_axis(o->b, x, operand(o, 1), axis, 0, 0, spacing.at[axis] - 1);
    node.reduce_window.size[axis] = sizes.at[axis], node.reduce_window.stride[axis] = strides.at[axis];
    node.reduce_window.dilation[axis] = dilations.at[axis];
    node.reduce_window.before[axis] = padding.at[2 * axis], node.reduce_window.after[axis] = padding.at[2 * axis + 1];
  }
  node.inputs = (int[]){x, operand(o, 1)}, node.input_count = 2;
  return builder_node(o->b, node, o->type);
}

const translation reduction_translations[] = {
    {"reduce", ANY_OPERANDS, reduce, 0},
    {"reduce_window", ANY_OPERANDS, reduce_window, 0},
    {0},
};
