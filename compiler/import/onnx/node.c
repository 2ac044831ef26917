#include "compiler/import/onnx/node.h"

#include <string.h>

const char *onnx_node_name(const onnx_node *node) {
  const Onnx__NodeProto *proto = node->proto;
  return *onnx_text(proto->name) || proto->n_output == 0 ? onnx_text(proto->name) : proto->output[0];
}

bool onnx_is(const onnx_node *node, const char *op) { return node && node->op && strcmp(node->op->name, op) == 0; }

bool onnx_input_in(const onnx_node *node, unsigned set, size_t input) {
  size_t first = onnx_has_trait(node, ONNX_VARIADIC) ? (size_t)__builtin_ctz(node->op->dequantized) : input;
  if (input > first) input = first + (input - first) % 3;
  return input < 32 && set >> input & 1;
}

bool onnx_needs_constant(const onnx_node *node, size_t input) {
  const onnx_operator *op = node->op;
  return op && onnx_input_in(node, op->constant | op->dequantized * 6U | op->result * 3U, input);
}

const lazy *onnx_input(const onnx_node *node, size_t i) {
  return i < node->proto->n_input && node->inputs[i] ? &node->inputs[i]->value : NULL;
}

const lazy *onnx_operand(const onnx_node *node, int i) {
  return i < node->operand_count && node->operands[i].tensor != GRAPH_NONE ? &node->operands[i] : NULL;
}

weft_status onnx_constant_input(builder *b, const onnx_node *node, size_t i, weft_tensor *constant) {
  OP_REQUIRE(onnx_input(node, i), "input %zu is missing", i);
  const onnx_name *name = node->inputs[i];
  int tensor = name->defined && lazy_is_constant(b, &name->value) ? lazy_dense(b, name->value) : GRAPH_NONE;
  WEFT_TRY(b->status);
  OP_SUPPORTS(tensor != GRAPH_NONE && builder_data(b, tensor), "'%s' must be a constant%s", name->text,
              name->input ? ": give that input's value with --input NAME=FILE" : "");
  *constant = (weft_tensor){builder_type(b, tensor), (void *)builder_data(b, tensor)};
  return WEFT_OK;
}

void onnx_define(const onnx_node *node, size_t i, lazy value) {
  onnx_name *name = i < node->proto->n_output ? node->outputs[i] : NULL;
  if (name) name->value = value, name->defined = true;
}

const Onnx__AttributeProto *onnx_attribute(const onnx_node *node, const char *name) {
  for (size_t i = 0; i < node->proto->n_attribute; i++)
    if (strcmp(onnx_text(node->proto->attribute[i]->name), name) == 0) return node->proto->attribute[i];
  return NULL;
}

int64_t onnx_int(const onnx_node *node, const char *name, int64_t otherwise) {
  const Onnx__AttributeProto *attribute = onnx_attribute(node, name);
  return attribute ? attribute->i : otherwise;
}

float onnx_float(const onnx_node *node, const char *name, float otherwise) {
  const Onnx__AttributeProto *attribute = onnx_attribute(node, name);
  return attribute ? attribute->f : otherwise;
}

int onnx_choice(const onnx_node *node, const char *name, const char *const *words) {
  const Onnx__AttributeProto *attribute = onnx_attribute(node, name);
  if (!attribute || attribute->s.len == 0) return 0;
  for (int i = 0; words[i]; i++)
    if (attribute->s.len == strlen(words[i]) && memcmp(attribute->s.data, words[i], attribute->s.len) == 0) return i;
  return -1;
}

onnx_list onnx_ints(builder *b, const onnx_node *node, const char *attribute, size_t input) {
  const Onnx__AttributeProto *found = onnx_attribute(node, attribute);
  weft_tensor given = {0};
  if (found) return (onnx_list){true, found->n_ints, found->ints};
  if (b->status != WEFT_OK || !onnx_input(node, input) || !builder_try(b, onnx_constant_input(b, node, input, &given)))
    return (onnx_list){0};
  const int64_t *items = given.data;
  if (given.type.dtype == WEFT_INT32)
    items = builder_data(b, lazy_dense(b, lazy_convert(b, *onnx_input(node, input), WEFT_INT64)));
  if (!items || (given.type.dtype != WEFT_INT32 && given.type.dtype != WEFT_INT64))
    (void)BUILDER_FAIL(b, WEFT_BAD_INPUT, "%s: expected integers, got %s", attribute,
                       weft_dtype_name(given.type.dtype));
  return b->status == WEFT_OK ? (onnx_list){true, weft_type_elements(&given.type), items} : (onnx_list){0};
}

int onnx_axis(builder *b, int64_t given, int rank) {
  int axis;
  return b->status == WEFT_OK && builder_try(b, op_axis(given, rank, &axis)) ? axis : 0;
}

unsigned onnx_axis_set(builder *b, onnx_list axes, int rank) {
  unsigned set = 0;
  for (size_t i = 0; i < axes.count && b->status == WEFT_OK; i++) {
    int axis = onnx_axis(b, axes.items[i], rank);
    if (set >> axis & 1) (void)BUILDER_FAIL(b, WEFT_BAD_INPUT, "axis %d is given twice", axis);
    set |= 1U << axis;
  }
  return b->status == WEFT_OK ? set : 0;
}

lazy onnx_rows(builder *b, const onnx_node *node, lazy x) {
  if (builder_dtype(b, x.tensor) != WEFT_FLOAT32) return x;
  return node->inputs[0]->value = lazy_arrange(b, x, NULL);
}
