// What an ONNX file says of itself: the names of its types and operators, and its inputs and outputs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/import/import.h"
#include "compiler/import/onnx/file.h"

const char *onnx_type_name(int64_t code) {
  static const char *const names[] = {
      "undefined", "float32",    "uint8",      "int8",         "uint16",         "int16",      "int32",
      "int64",     "string",     "bool",       "float16",      "float64",        "uint32",     "uint64",
      "complex64", "complex128", "bfloat16",   "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
      "uint4",     "int4",       "float4e2m1", "float8e8m0",   "uint2",          "int2"};
  return code >= 0 && code < (int64_t)(sizeof names / sizeof *names) ? names[code] : NULL;
}

const char *onnx_op_name(const Onnx__NodeProto *node, char name[ONNX_OP_NAME_BYTES]) {
  const char *domain = strcmp(onnx_text(node->domain), "ai.onnx") == 0 ? "" : onnx_text(node->domain);
  snprintf(name, ONNX_OP_NAME_BYTES, "%.36s%s%.42s", domain, *domain ? "." : "", onnx_text(node->op_type));
  return name;
}

static void print_shape(text_buffer *text, const Onnx__TensorShapeProto *shape) {
  text_printf(text, " of shape (");
  for (size_t i = 0; i < shape->n_dim; i++) {
    const Onnx__TensorShapeProto__Dimension *dim = shape->dim[i];
    bool is_named = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
    if (i) text_printf(text, ", ");
    if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value >= 0)
      text_printf(text, "%lld", (long long)dim->dim_value);
    else
      text_printf(text, "%s", is_named ? dim->dim_param : "?");
  }
  text_printf(text, ")");
}

static weft_status add_port(import_outline *outline, const char *kind, const Onnx__ValueInfoProto *port) {
  text_buffer text = {0};
  const Onnx__TypeProto *type = port->type;
  if (!type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE) {
    text_printf(&text, "%s", type && type->value_case ? "not a tensor" : "no type is given");
  } else {
    const char *name = onnx_type_name(type->tensor_type->elem_type);
    name ? text_printf(&text, "%s", name) : text_printf(&text, "type %d", type->tensor_type->elem_type);
    if (type->tensor_type->shape) print_shape(&text, type->tensor_type->shape);
  }
  return import_add_port(outline, kind, onnx_text(port->name), &text);
}

// Old files list their initialisers as inputs too.
static weft_status add_inputs(import_outline *outline, const Onnx__GraphProto *proto) {
  const char **constants = pool_alloc(&outline->memory, proto->n_initializer + 1, sizeof *constants);
  if (!constants) return WEFT_NO_MEMORY;
  for (size_t i = 0; i < proto->n_initializer; i++) constants[i] = onnx_text(proto->initializer[i]->name);
  qsort(constants, proto->n_initializer, sizeof *constants, import_compare_names);
  for (size_t i = 0; i < proto->n_input; i++) {
    const char *name = onnx_text(proto->input[i]->name);
    if (!bsearch(&name, constants, proto->n_initializer, sizeof *constants, import_compare_names))
      WEFT_TRY(add_port(outline, "input", proto->input[i]));
  }
  return WEFT_OK;
}

static weft_status add_graph(import_outline *outline, const Onnx__GraphProto *proto) {
  char op[ONNX_OP_NAME_BYTES];
  WEFT_TRY(add_inputs(outline, proto));
  for (size_t i = 0; i < proto->n_output; i++) WEFT_TRY(add_port(outline, "output", proto->output[i]));
  for (size_t i = 0; i < proto->n_node; i++) WEFT_TRY(import_add_op(outline, onnx_op_name(proto->node[i], op)));
  return WEFT_OK;
}

weft_status import_onnx_outline(const void *bytes, size_t size, import_outline *outline) {
  Onnx__ModelProto *model;
  WEFT_TRY(onnx_parse(bytes, size, &model));
  weft_status status = add_graph(outline, model->graph);
  onnx__model_proto__free_unpacked(model, NULL);
  return status;
}
