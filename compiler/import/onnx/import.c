// The ONNX importer's main line: inputs and constants, then each node, then the outputs.
#include <stdlib.h>
#include <string.h>

#include "compiler/import/onnx/quantize.h"

enum { FIRST_FOLD_BUDGET = 1 << 26, OLDEST_OPSET = 10 };

static const char quantize_advice[] =
    "This is a float model, and Weft runs 8-bit ones. Quantise it with ONNX Runtime first:\n"
    "  onnxruntime.quantization.quantize_static(\"float.onnx\", \"int8.onnx\", calibration_reader, per_channel=True)";

static weft_status define_tensor(onnx_importer *im, onnx_name *name, const weft_type *type, const void *data) {
  int tensor;
  WEFT_TRY(graph_add_tensor(im->g, name->text, type, data, &tensor));
  name->value = onnx_plain(im, tensor);
  name->defined = true;
  if (data) onnx_earn_fold_budget(im, type);
  return WEFT_OK;
}

static weft_status load_initializer(onnx_importer *im, onnx_name *name) {
  weft_tensor tensor;
  weft_status status = onnx_read_tensor(name->initializer, im->options->folder, &tensor);
  if (status == WEFT_UNSUPPORTED && !name->is_output) {
    name->refusal = pool_format(&im->memory, "%s", weft_last_error());
    return name->refusal ? WEFT_OK : WEFT_NO_MEMORY;
  }
  if (status == WEFT_OK) status = define_tensor(im, name, &tensor.type, tensor.data);
  free(tensor.data);
  name->half = name->initializer->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
  return weft_error_at(status, "initialiser '%s'", name->text);
}

static int64_t dimension_size(const import_options *options, const Onnx__TensorShapeProto__Dimension *dimension) {
  if (dimension->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE)
    return dimension->dim_value < 0 ? 1 : dimension->dim_value;
  if (dimension->value_case != ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM) return 1;
  for (int i = 0; i < options->dimension_count; i++)
    if (strcmp(options->dimensions[i].name, dimension->dim_param) == 0) return options->dimensions[i].size;
  return 1;
}

static weft_status declared_type(const onnx_importer *im, onnx_name *name, weft_type *type) {
  const Onnx__TypeProto *proto = name->input->type;
  ONNX_SUPPORTS(proto && proto->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE, "it is not a tensor");
  const Onnx__TensorShapeProto *shape = proto->tensor_type->shape;
  ONNX_SUPPORTS(shape, "the model does not give its shape");
  ONNX_SUPPORTS(shape->n_dim <= WEFT_MAX_RANK, "it has more than %d axes", WEFT_MAX_RANK);
  *type = (weft_type){.dtype = WEFT_FLOAT32, .rank = (int)shape->n_dim};
  for (int i = 0; i < type->rank; i++) type->shape[i] = dimension_size(im->options, shape->dim[i]);
  name->half = proto->tensor_type->elem_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
  return name->half ? WEFT_OK : onnx_dtype(proto->tensor_type->elem_type, &type->dtype);
}

static weft_status load_input(onnx_importer *im, onnx_name *name) {
  const weft_tensor *bound = import_find_constant(im->options, name->text);
  if (name->initializer && !bound) return WEFT_OK;
  weft_type type;
  WEFT_TRY(declared_type(im, name, &type));
  if (bound) {
    OP_REQUIRE(bound->type.dtype == type.dtype, "expected %s, got %s", weft_dtype_name(type.dtype),
               weft_dtype_name(bound->type.dtype));
    return define_tensor(im, name, &bound->type, bound->data);
  }
  WEFT_TRY(define_tensor(im, name, &type, NULL));
  name->varies = true;
  im->last_public = name->value.tensor;
  return graph_add_input(im->g, name->value.tensor);
}

// An output needs a tensor of its own, to carry its name.
static weft_status export_value(onnx_importer *im, onnx_name *name) {
  graph *g = im->g;
  WEFT_TRY(onnx_dense(im, name->value, &name->exported));
  if (name->exported <= im->last_public || g->tensors[name->exported].data) {
    graph_node copy = {.op = GRAPH_RESHAPE, ONNX_INPUTS(name->exported)};
    if (im->node) copy.layer = im->node->layer;
    if (!im->node) WEFT_TRY(graph_add_layer(g, name->text, "Identity", &copy.layer));
    WEFT_TRY(graph_add_tensor(g, name->text, &name->value.type, NULL, &copy.output));
    WEFT_TRY(graph_add_node(g, &copy));
    name->exported = copy.output;
  }
  im->last_public = name->exported;
  g->tensors[name->exported].name = pool_format(&g->memory, "%s", name->text);
  return g->tensors[name->exported].name ? WEFT_OK : WEFT_NO_MEMORY;
}

// A layer's result can be shown only if a tensor holds it, in the model's order or as an image.
static void show_in_layer(onnx_importer *im, const onnx_name *name) {
  graph_layer *layer = &im->g->layers[im->node->layer];
  const onnx_value *value = &name->value;
  weft_type stored = onnx_tensor_type(im, value->tensor);
  if (name->is_output) {
    layer->output = name->exported;
  } else if (name->varies && !value->dequantize.values.count && value->lookup == GRAPH_NONE) {
    layer->channels_first = onnx_is_channels_last(value);
    if (layer->channels_first || (!onnx_is_permuted(value) && weft_type_equal(&stored, &value->type)))
      layer->output = value->tensor;
  }
}

weft_status onnx_define(onnx_importer *im, size_t i, onnx_value value) {
  onnx_name *name = i < im->node->proto->n_output ? im->node->outputs[i] : NULL;
  if (!name) return WEFT_OK;
  name->value = value;
  name->defined = true;
  if (name->is_output) WEFT_TRY(export_value(im, name));
  if (i == 0) show_in_layer(im, name);
  return WEFT_OK;
}

static weft_status import_node(onnx_importer *im, const onnx_node *node) {
  const Onnx__NodeProto *proto = node->proto;
  ONNX_SUPPORTS(node->op, "no such operator in Weft");
  for (size_t i = 0; node->op->required >> i; i++)
    OP_REQUIRE(!(node->op->required >> i & 1) || onnx_input(node, i), "input %zu is missing", i);
  for (size_t i = 0; i < proto->n_input; i++) {
    const onnx_name *name = node->inputs[i];
    if (!name) continue;
    ONNX_SUPPORTS(!name->refusal, "%s", name->refusal);
    ONNX_SUPPORTS(!name->half || onnx_is(node, "QLinearMatMul"), "float16 is not supported");
    if (!name->defined) return WEFT_OK;  // what it comes from was refused
  }
  im->node = node;
  WEFT_TRY(node->op->import(im));
  for (size_t i = 0; i < proto->n_output; i++) {
    const onnx_name *name = node->outputs[i];
    ONNX_SUPPORTS(!name || name->defined || (!name->is_output && !name->consumer_count && i > 0),
                  "output %zu is not supported", i);
  }
  return WEFT_OK;
}

static bool node_varies(const onnx_node *node) {
  for (size_t i = 0; i < node->proto->n_input; i++)
    if (node->inputs[i] && node->inputs[i]->varies) return true;
  return false;
}

static weft_status import_nodes(onnx_importer *im, bool varying, import_refusals *refusals) {
  for (int i = 0; i < im->node_count; i++) {
    const onnx_node *node = im->order[i];
    bool varies = node_varies(node);
    for (size_t k = 0; k < node->proto->n_output; k++)
      if (node->outputs[k]) node->outputs[k]->varies = varies;
    if (varies != varying) continue;
    const char *op = onnx_text(node->proto->op_type);
    weft_status status = import_node(im, node);
    if (status == WEFT_UNSUPPORTED) status = import_refuse(refusals, onnx_node_name(node), op);
    WEFT_TRY(weft_error_at(status, "node '%s' (%s)", onnx_node_name(node), op));
  }
  im->node = NULL;
  return WEFT_OK;
}

static bool is_float_model(const onnx_importer *im) {
  for (int i = 0; i < im->node_count; i++)
    if (im->nodes[i].op && im->nodes[i].op->traits & ONNX_QUANTIZED) return false;
  for (int i = 0; i < im->node_count; i++)
    if (onnx_is(&im->nodes[i], "Conv") || onnx_is(&im->nodes[i], "MatMul") || onnx_is(&im->nodes[i], "Gemm"))
      return true;
  return false;
}

static weft_status import_all_nodes(onnx_importer *im) {
  import_refusals refusals = {0};
  bool is_float = is_float_model(im);
  // Constants go first, because fusing a node needs the scale of a QuantizeLinear that comes later.
  weft_status status = import_nodes(im, false, &refusals);
  if (status == WEFT_OK) status = onnx_merge_double_pairs(im);
  if (status == WEFT_OK) status = import_nodes(im, true, &refusals);
  return import_finish_refusals(&refusals, status, is_float ? quantize_advice : NULL);
}

static weft_status read_opset(onnx_importer *im, const Onnx__ModelProto *model) {
  for (size_t i = 0; i < model->n_opset_import; i++) {
    const char *domain = onnx_text(model->opset_import[i]->domain);
    if (!*domain || strcmp(domain, "ai.onnx") == 0) im->opset = model->opset_import[i]->version;
  }
  if (im->opset == 0) im->opset = OLDEST_OPSET;
  ONNX_SUPPORTS(im->opset >= OLDEST_OPSET,
                "opset %lld has no quantised operators: convert the model to opset %d or later.\n%s",
                (long long)im->opset, OLDEST_OPSET, quantize_advice);
  return WEFT_OK;
}

static weft_status import_graph(onnx_importer *im, const Onnx__ModelProto *model) {
  const Onnx__GraphProto *proto = model->graph;
  WEFT_TRY(read_opset(im, model));
  WEFT_TRY(onnx_link(im, proto));
  for (size_t i = 0; i < proto->n_input; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->input[i]->name));
    WEFT_TRY(weft_error_at(load_input(im, name), "input '%s'", name->text));
  }
  for (int i = 0; i < im->name_count; i++)
    if (im->names[i].initializer && !im->names[i].defined) WEFT_TRY(load_initializer(im, &im->names[i]));
  WEFT_TRY(import_all_nodes(im));
  for (size_t i = 0; i < proto->n_output; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->output[i]->name));
    ONNX_SUPPORTS(name->defined && !name->half, "the output '%s' is not supported", name->text);
    if (!name->producer) WEFT_TRY(export_value(im, name));
    WEFT_TRY(graph_add_output(im->g, name->exported));
  }
  return WEFT_OK;
}

weft_status import_onnx(const void *bytes, size_t size, const import_options *options, graph *g) {
  static const import_options defaults = {0};
  Onnx__ModelProto *model;
  WEFT_TRY(onnx_parse(bytes, size, &model));
  onnx_importer im = {
      .g = g, .options = options ? options : &defaults, .fold_budget = FIRST_FOLD_BUDGET, .last_public = GRAPH_NONE};
  weft_status status = import_graph(&im, model);
  pool_free(&im.memory);
  onnx__model_proto__free_unpacked(model, NULL);
  return status;
}
