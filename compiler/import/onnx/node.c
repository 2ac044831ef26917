// A node's inputs and attributes.
#include <string.h>

#include "compiler/import/onnx/value.h"

const onnx_value *onnx_input(const onnx_node *node, size_t i) {
  return i < node->proto->n_input && node->inputs[i] ? &node->inputs[i]->value : NULL;
}

weft_status onnx_constant_input(onnx_importer *im, const onnx_node *node, size_t i, weft_tensor *constant) {
  OP_REQUIRE(onnx_input(node, i), "input %zu is missing", i);
  const onnx_name *name = node->inputs[i];
  int tensor = name->value.tensor;
  if (name->defined && onnx_is_constant(im, &name->value)) WEFT_TRY(onnx_dense(im, name->value, &tensor));
  OP_SUPPORTS(name->defined && im->g->tensors[tensor].data, "'%s' must be a constant%s", name->text,
              name->input ? ": give that input's value with --input NAME=FILE" : "");
  *constant = (weft_tensor){im->g->tensors[tensor].type, (void *)im->g->tensors[tensor].data};
  return WEFT_OK;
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

bool onnx_string_is(const onnx_node *node, const char *name, const char *otherwise, const char *text) {
  const Onnx__AttributeProto *attribute = onnx_attribute(node, name);
  if (!attribute || attribute->s.len == 0) return strcmp(otherwise, text) == 0;
  return attribute->s.len == strlen(text) && memcmp(attribute->s.data, text, attribute->s.len) == 0;
}

weft_status onnx_ints(onnx_importer *im, const char *attribute, size_t input, onnx_list *list) {
  const Onnx__AttributeProto *found = onnx_attribute(im->node, attribute);
  *list = found ? (onnx_list){true, found->n_ints, found->ints} : (onnx_list){0};
  if (found || !onnx_input(im->node, input)) return WEFT_OK;
  weft_tensor constant;
  WEFT_TRY(onnx_constant_input(im, im->node, input, &constant));
  *list = (onnx_list){true, weft_type_elements(&constant.type), constant.data};
  if (constant.type.dtype == WEFT_INT64) return WEFT_OK;
  OP_REQUIRE(constant.type.dtype == WEFT_INT32, "%s: expected integers, got %s", attribute,
             weft_dtype_name(constant.type.dtype));
  int64_t *wide = pool_alloc(&im->memory, list->count, sizeof *wide);
  if (!wide) return WEFT_NO_MEMORY;
  for (size_t i = 0; i < list->count; i++) wide[i] = ((const int32_t *)constant.data)[i];
  list->items = wide;
  return WEFT_OK;
}

weft_status onnx_axis_set(const onnx_list *axes, int rank, unsigned *set) {
  *set = 0;
  for (size_t i = 0; i < axes->count; i++) {
    int axis;
    WEFT_TRY(op_axis(axes->items[i], rank, &axis));
    OP_REQUIRE(!(*set >> axis & 1), "axis %d is given twice", axis);
    *set |= 1U << axis;
  }
  return WEFT_OK;
}
