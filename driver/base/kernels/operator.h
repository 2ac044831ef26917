// All that is known of an operator stands on one line, under its contract, in the file of its family:
//
//   OPERATOR(argmax, OP_INPUTS(1, 1), infer_argmax, run_argmax, INT(axis), FLAG(least));
//
// The build makes GRAPH_ARGMAX and the node's `argmax` member from that line. The table of attributes drives the
// graph's text, the binary image and weft_graph.h. An attribute is one of
//
//   FLAG(name)  INT(name)  REAL(name, default)  CHOICE(name, an enum of choices.h)
//   AXES(name), an integer for each axis  SET(name), a bit for each axis
//   RULE  CLAMP  WINDOW  GROUPS  CHANNELS_LAST  QUANT_A  QUANT_B  QUANT_OUT, the members that operators share
//
// This folder is freestanding: nothing in it allocates.
#ifndef DRIVER_BASE_KERNELS_OPERATOR_H
#define DRIVER_BASE_KERNELS_OPERATOR_H

#include "driver/base/kernels/node.h"

typedef enum { OP_IS_FLAG, OP_IS_INTEGER, OP_IS_SET, OP_IS_CHOICE, OP_IS_REAL, OP_IS_QUANT } op_attribute_kind;

// `count` values of `bytes` each, at `offset` in the node.
typedef struct {
  const char *name;
  op_attribute_kind kind;
  uint16_t offset;
  uint8_t bytes, count;
  int8_t initial;       // where text or a caller leaves it out
  const char *choices;  // each word followed by a space
} op_attribute;

// The check and the shape rule. x[i] is input i, with data only if it is a constant. On entry `y` is what the caller
// asks for; the rule keeps what is free to choose, such as the dtype of a product or the shape of a reshape, and
// overwrites the rest. The number of inputs, choices and the counts of scales have been checked.
typedef weft_status op_rule(const graph_node *node, const weft_tensor *x, weft_type *y);

// Fills y for a node that passed. Data is aligned for its dtype. y overlaps no input, and unlike an input is not empty.
typedef weft_status op_run(const graph_node *node, const weft_tensor *x, const weft_tensor *y);

// States the node in the functions of the vector unit, as recipe.h explains.
typedef struct recipe recipe;
typedef int op_recipe(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y);

typedef struct {
  const char *name;
  graph_op op;
  int least_inputs, most_inputs;
  bool by_element;  // each output element depends only on the input elements that broadcast to it
  op_rule *infer;
  const op_attribute *attributes;  // ended by a NULL name
} op_descriptor;

// Firmware links only the kernels that its model names.
typedef struct weft_kernel {
  const char *name;
  const op_descriptor *descriptor;
  bool (*takes)(const graph_node *node, const weft_tensor *x);  // NULL for the operator's general kernel
  op_run *run;
} weft_kernel;

enum { OP_ANY_NUMBER = INT32_MAX };
#define OP_INPUTS(least, most) least, most, false
#define OP_BY_ELEMENT(least, most) least, most, true

#define OPERATOR(name, inputs, infer, run, ...)                                                            \
  static const op_attribute attributes_of_##name[] = {OP_ATTRIBUTES_##name{0}};                            \
  const op_descriptor op_of_##name = {#name, (graph_op)OP_ID_##name, inputs, infer, attributes_of_##name}; \
  const weft_kernel weft_kernel_##name = {#name, &op_of_##name, NULL, run}

// A kernel of its own for some nodes of an operator, whose general kernel must refuse them.
#define KERNEL(name, op, takes, run) const weft_kernel weft_kernel_##name = {#name, &op_of_##op, takes, run}

// This line puts an operator on the vector unit, for the nodes that `write` does not refuse.
#define RECIPE(op, write) op_recipe *const op_recipe_of_##op = write

#define OP_DECLARE(ID, name)          \
  enum { OP_ID_##name = GRAPH_##ID }; \
  extern const op_descriptor op_of_##name;
OPERATORS(OP_DECLARE)
#define OP_DECLARE_KERNEL(name) extern const weft_kernel weft_kernel_##name;
KERNELS(OP_DECLARE_KERNEL)

#define OP_ROW(name, kind, member, count, initial, choices) \
  { name, kind, offsetof(graph_node, member), sizeof((graph_node *)0)->member / (count), count, initial, choices }
#define OP_WORD(constant, word) #word " "
// NOLINTBEGIN(bugprone-macro-parentheses): these name members.
#define OP_FLAG(op, name) OP_ROW(#name, OP_IS_FLAG, op.name, 1, 0, NULL)
#define OP_INT(op, name) OP_ROW(#name, OP_IS_INTEGER, op.name, 1, 0, NULL)
#define OP_AXES(op, name) OP_ROW(#name, OP_IS_INTEGER, op.name, WEFT_MAX_RANK, 0, NULL)
#define OP_SET(op, name) OP_ROW(#name, OP_IS_SET, op.name, 1, 0, NULL)
#define OP_REAL(op, name, initial) OP_ROW(#name, OP_IS_REAL, op.name, 1, initial, NULL)
#define OP_CHOICE(op, name, type) OP_ROW(#name, OP_IS_CHOICE, op.name, 1, 0, type##_CHOICES(OP_WORD))
#define OP_PAIR(name, initial) OP_ROW(#name, OP_IS_INTEGER, window.name, 2, initial, NULL)
// NOLINTEND(bugprone-macro-parentheses)
#define OP_RULE OP_ROW("rule", OP_IS_CHOICE, rule, 1, 0, graph_rule_CHOICES(OP_WORD))
#define OP_CLAMP OP_ROW("low", OP_IS_INTEGER, low, 1, 0, NULL), OP_ROW("high", OP_IS_INTEGER, high, 1, 0, NULL)
#define OP_WINDOW \
  OP_PAIR(kernel, 0), OP_PAIR(stride, 1), OP_PAIR(dilation, 1), OP_PAIR(pad_before, 0), OP_PAIR(pad_after, 0)
#define OP_GROUPS OP_ROW("groups", OP_IS_INTEGER, groups, 1, 1, NULL)
#define OP_CHANNELS_LAST OP_ROW("channels_last", OP_IS_FLAG, channels_last, 1, 0, NULL)
#define OP_QUANT_A OP_ROW("quant_a", OP_IS_QUANT, input_quant[0], 1, 0, NULL)
#define OP_QUANT_B OP_ROW("quant_b", OP_IS_QUANT, input_quant[1], 1, 0, NULL)
#define OP_QUANT_OUT OP_ROW("quant_out", OP_IS_QUANT, output_quant, 1, 0, NULL)

// Value i of any attribute but a real or a quantisation. op_set cuts the value to the attribute's width.
int64_t op_get(const graph_node *node, const op_attribute *attribute, int i);
void op_set(graph_node *node, const op_attribute *attribute, int i, int64_t value);

static inline void *op_member(const graph_node *node, const op_attribute *attribute) {
  return (char *)node + attribute->offset;
}

// The word for a choice, which a space ends, or NULL if there is no such choice.
const char *op_choice_word(const op_attribute *attribute, int64_t choice);

// Checks the node against its operator's contract, and completes `y` as op_rule says.
WEFT_CHECKED weft_status op_infer(const op_descriptor *descriptor, const graph_node *node, const weft_tensor *x,
                                  weft_type *y);

// The same for an output whose type is given. Whatever passes can be run safely.
WEFT_CHECKED weft_status op_check(const op_descriptor *descriptor, const graph_node *node, const weft_tensor *x,
                                  const weft_type *y);

#define OP_REQUIRE(condition, ...)                                   \
  do {                                                               \
    if (!(condition)) return WEFT_FAIL(WEFT_BAD_INPUT, __VA_ARGS__); \
  } while (0)

#define OP_SUPPORTS(condition, ...)                                    \
  do {                                                                 \
    if (!(condition)) return WEFT_FAIL(WEFT_UNSUPPORTED, __VA_ARGS__); \
  } while (0)

#endif
