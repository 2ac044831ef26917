#include "driver/ort/view.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

// Of a value whose rank is not known.
enum { STAND_IN_RANK = 4 };

struct view_block {
  struct view_block *next;
  max_align_t bytes[];
};

void *view_allocate(view *v, size_t bytes) {
  struct view_block *block = calloc(1, sizeof *block + bytes);
  if (!block) return (void)WEFT_OUT_OF_MEMORY(), NULL;
  block->next = v->blocks;
  return (v->blocks = block)->bytes;
}

static void keep(void *value) { (void)value; }

void view_free(view *v) {
  tdestroy(v->values, keep);
  for (struct view_block *block = v->blocks, *next; block; block = next) next = block->next, free(block);
}

// ---- Values

// Leaves `*made` NULL for a tensor of strings, or of too many axes.
static weft_status read_constant(view *v, const OrtValue *value, Onnx__TensorProto **made) {
  ort_type *type;
  const void *data;
  size_t size;
  VIEW_NEW(v, type, 1);
  WEFT_TRY(ort_read_tensor(value, type, &data));
  if (type->element == ONNX__TENSOR_PROTO__DATA_TYPE__STRING || type->rank > WEFT_MAX_RANK) return WEFT_OK;
  ORT_TRY(GetTensorSizeInBytes(value, &size));
  VIEW_NEW(v, *made, 1);
  Onnx__TensorProto *tensor = *made;
  onnx__tensor_proto__init(tensor);
  tensor->has_data_type = tensor->has_raw_data = true;
  tensor->data_type = (int32_t)type->element, tensor->n_dims = type->rank, tensor->dims = type->shape;
  tensor->raw_data = (ProtobufCBinaryData){size, (uint8_t *)data};
  return WEFT_OK;
}

// What is no tensor keeps the element type 0.
static weft_status read_declared_type(const OrtValueInfo *info, view_value *value) {
  const OrtTypeInfo *any = NULL;
  const OrtTensorTypeAndShapeInfo *tensor = NULL;
  if (ort_check(ort.GetValueInfoTypeInfo(info, &any)) != WEFT_OK || !any) return WEFT_OK;
  ORT_TRY(CastTypeInfoToTensorInfo(any, &tensor));
  if (!tensor) return WEFT_OK;
  WEFT_TRY(ort_read_type(tensor, &value->type));
  bool has_rank = ort.TensorTypeAndShape_HasShape(tensor);
  if (!has_rank) value->type.rank = STAND_IN_RANK;
  for (size_t i = 0; i < value->type.rank && i < WEFT_MAX_RANK; i++)
    if (!has_rank || value->type.shape[i] < 0) value->type.shape[i] = 1, value->is_open = true;
  return WEFT_OK;
}

// As in `weft run`, an initialiser is a constant even if the model also lists it as an input.
static weft_status describe_value(view *v, const OrtValueInfo *info, view_value *value) {
  const OrtValue *data = NULL;
  ORT_TRY(ValueInfo_IsGraphOutput(info, &value->is_output));
  ORT_TRY(ValueInfo_GetInitializerValue(info, &data));
  if (data) WEFT_TRY(read_constant(v, data, &value->constant));
  if (value->constant) value->constant->name = (char *)value->name;
  return read_declared_type(info, value);
}

static int by_name(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

static weft_status find_value(view *v, const OrtValueInfo *info, view_value **value) {
  const char *name;
  ORT_TRY(GetValueInfoName(info, &name));
  view_value **known = tfind(&name, &v->values, by_name);
  if (known) return *value = *known, WEFT_OK;
  VIEW_NEW(v, *value, 1);
  (*value)->name = name;
  v->value_count++;
  return tsearch(*value, &v->values, by_name) ? describe_value(v, info, *value) : WEFT_OUT_OF_MEMORY();
}

static weft_status read_values(view *v, const OrtNode *node, __typeof__(ort.Node_GetNumInputs) count,
                               __typeof__(ort.Node_GetInputs) get, view_values *values) {
  const OrtValueInfo **infos;
  WEFT_TRY(ort_check(count(node, &values->count)));
  VIEW_NEW(v, infos, values->count);
  VIEW_NEW(v, values->items, values->count);
  WEFT_TRY(ort_check(get(node, infos, values->count)));
  for (size_t i = 0; i < values->count; i++)
    if (infos[i]) WEFT_TRY(find_value(v, infos[i], &values->items[i]));
  return WEFT_OK;
}

weft_status view_read_ports(view *v, const OrtNode *node, view_values *inputs, view_values *outputs) {
  WEFT_TRY(read_values(v, node, ort.Node_GetNumInputs, ort.Node_GetInputs, inputs));
  return read_values(v, node, ort.Node_GetNumOutputs, ort.Node_GetOutputs, outputs);
}

// ---- Attributes

// The first call fails, and says how much room the second needs.
static weft_status read_bytes(view *v, const OrtOpAttr *source, ort_enum kind, ProtobufCBinaryData *bytes) {
  (void)!ort_check(ort.ReadOpAttr(source, kind, NULL, 0, &bytes->len));
  VIEW_NEW(v, bytes->data, bytes->len + sizeof(int64_t));
  return ort_check(ort.ReadOpAttr(source, kind, bytes->data, bytes->len, &bytes->len));
}

// Each ends with a null byte.
static weft_status split_strings(view *v, ProtobufCBinaryData all, Onnx__AttributeProto *attribute) {
  VIEW_NEW(v, attribute->strings, all.len);
  for (uint8_t *at = all.data; at < all.data + all.len; at += strlen((char *)at) + 1)
    attribute->strings[attribute->n_strings++] = (ProtobufCBinaryData){strlen((char *)at), at};
  return WEFT_OK;
}

static weft_status read_plain_attribute(view *v, const OrtOpAttr *source, ort_enum kind, Onnx__AttributeProto *a) {
#define KIND(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name
  ProtobufCBinaryData bytes = {0};
  WEFT_TRY(read_bytes(v, source, kind, &bytes));
  void *data = bytes.data;
  switch (kind) {
    case ORT_OP_ATTR_INT: a->type = KIND(INT), a->has_i = true, a->i = *(int64_t *)data; break;
    case ORT_OP_ATTR_INTS: a->type = KIND(INTS), a->ints = data, a->n_ints = bytes.len / sizeof *a->ints; break;
    case ORT_OP_ATTR_FLOAT: a->type = KIND(FLOAT), a->has_f = true, a->f = *(float *)data; break;
    case ORT_OP_ATTR_FLOATS: a->type = KIND(FLOATS), a->floats = data, a->n_floats = bytes.len / sizeof(float); break;
    case ORT_OP_ATTR_STRING: a->type = KIND(STRING), a->has_s = true, a->s = bytes; break;
    default: a->type = KIND(STRINGS); return split_strings(v, bytes, a);
  }
  return WEFT_OK;
}

static weft_status copy_constant(view *v, const OrtValue *value, Onnx__TensorProto **made) {
  WEFT_TRY(read_constant(v, value, made));
  if (!*made || !(*made)->raw_data.len) return WEFT_OK;
  ProtobufCBinaryData theirs = (*made)->raw_data;
  VIEW_NEW(v, (*made)->raw_data.data, theirs.len);
  memcpy((*made)->raw_data.data, theirs.data, theirs.len);
  return WEFT_OK;
}

static weft_status read_tensor_attribute(view *v, const OrtOpAttr *source, Onnx__AttributeProto *attribute) {
  OrtValue *value;
  ORT_TRY(OpAttr_GetTensorAttributeAsOrtValue(source, &value));
  weft_status status = copy_constant(v, value, &attribute->t);
  ort.ReleaseValue(value);
  if (attribute->t) attribute->type = KIND(TENSOR);
  return status;
}

// Leaves the type undefined if it cannot be written.
static weft_status read_attribute(view *v, const OrtOpAttr *source, Onnx__AttributeProto *attribute) {
  ort_enum kind = 0;
  onnx__attribute_proto__init(attribute);
  attribute->has_type = true;
  ORT_TRY(OpAttr_GetName(source, (const char **)&attribute->name));
  if (ort_check(ort.OpAttr_GetType(source, &kind)) != WEFT_OK) return WEFT_OK;
  if (kind == ORT_OP_ATTR_TENSOR) return read_tensor_attribute(v, source, attribute);
  bool is_plain = kind >= ORT_OP_ATTR_INT && kind <= ORT_OP_ATTR_STRINGS;
  return is_plain ? read_plain_attribute(v, source, kind, attribute) : WEFT_OK;
}

static weft_status read_attributes(view *v, view_node *node) {
  Onnx__NodeProto *proto = &node->proto;
  const OrtOpAttr **sources;
  ORT_TRY(Node_GetNumAttributes(node->source, &proto->n_attribute));
  VIEW_NEW(v, sources, proto->n_attribute);
  VIEW_NEW(v, proto->attribute, proto->n_attribute);
  ORT_TRY(Node_GetAttributes(node->source, sources, proto->n_attribute));
  for (size_t i = 0; i < proto->n_attribute; i++) {
    VIEW_NEW(v, proto->attribute[i], 1);
    WEFT_TRY(read_attribute(v, sources[i], proto->attribute[i]));
    if (proto->attribute[i]->type == KIND(UNDEFINED)) node->obstacle = "it has a subgraph, or another such attribute";
  }
  return WEFT_OK;
}

// ---- Nodes

// The importer judges a constant's type.
static weft_status name_values(view *v, view_node *node, view_values values, char ***names, size_t *count) {
  VIEW_NEW(v, *names, *count = values.count);
  for (size_t i = 0; i < values.count; i++) {
    const view_value *value = values.items[i];
    (*names)[i] = value ? (char *)value->name : "";
    if (value && !value->constant && !ort_convert_type(&value->type, &(weft_type){0}))
      node->obstacle = "it reads or writes a value of a type or rank that Weft lacks";
  }
  return WEFT_OK;
}

static weft_status read_node(view *v, view_node *node) {
  Onnx__NodeProto *proto = &node->proto;
  const char *provider = NULL;
  onnx__node_proto__init(proto);
  ORT_TRY(Node_GetId(node->source, &node->id));
  ORT_TRY(Node_GetName(node->source, (const char **)&proto->name));
  ORT_TRY(Node_GetOperatorType(node->source, (const char **)&proto->op_type));
  ORT_TRY(Node_GetDomain(node->source, (const char **)&proto->domain));
  ORT_TRY(Node_GetEpName(node->source, &provider));
  WEFT_TRY(view_read_ports(v, node->source, &node->inputs, &node->outputs));
  WEFT_TRY(read_values(v, node->source, ort.Node_GetNumImplicitInputs, ort.Node_GetImplicitInputs, &node->captured));
  WEFT_TRY(name_values(v, node, node->inputs, &proto->input, &proto->n_input));
  WEFT_TRY(name_values(v, node, node->outputs, &proto->output, &proto->n_output));
  for (size_t i = 0; i < node->outputs.count; i++)
    if (node->outputs.items[i]) node->outputs.items[i]->producer = node;
  node->is_assigned = provider && *provider;
  return read_attributes(v, node);
}

static weft_status read_opsets(view *v, const OrtGraph *graph) {
  const char **domains;
  int64_t *versions;
  ORT_TRY(Graph_GetNumOperatorSets(graph, &v->opset_count));
  VIEW_NEW(v, domains, v->opset_count);
  VIEW_NEW(v, versions, v->opset_count);
  VIEW_NEW(v, v->opsets, v->opset_count);
  ORT_TRY(Graph_GetOperatorSets(graph, domains, versions, v->opset_count));
  for (size_t i = 0; i < v->opset_count; i++) {
    VIEW_NEW(v, v->opsets[i], 1);
    onnx__operator_set_id_proto__init(v->opsets[i]);
    v->opsets[i]->domain = (char *)domains[i], v->opsets[i]->has_version = true, v->opsets[i]->version = versions[i];
  }
  return WEFT_OK;
}

weft_status view_read(view *v, const OrtGraph *graph) {
  const OrtNode **sources;
  ORT_TRY(Graph_GetNumNodes(graph, &v->node_count));
  VIEW_NEW(v, sources, v->node_count);
  VIEW_NEW(v, v->nodes, v->node_count);
  ORT_TRY(Graph_GetNodes(graph, sources, v->node_count));
  for (size_t i = 0; i < v->node_count; i++) {
    v->nodes[i].source = sources[i];
    WEFT_TRY(read_node(v, &v->nodes[i]));
  }
  return read_opsets(v, graph);
}
