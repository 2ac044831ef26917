// The ONNX importer's main line: inputs and constants, then each node, then the outputs.
#include <string.h>

#include "compiler/import/onnx/quantize.h"
#include "compiler/import/onnx/runtime_layout.h"

enum { FIRST_FOLD_BUDGET = 1 << 24, OLDEST_OPSET = 10 };

static const char quantize_advice[] =
    "This is a float model, and Weft runs 8-bit ones. Quantise it with ONNX Runtime first:\n"
    "  onnxruntime.quantization.quantize_static(\"float.onnx\", \"int8.onnx\", calibration_reader, per_channel=True)";

// An output needs a tensor of its own, to carry its name.
static weft_status export_value(onnx_importer *im, onnx_name *name) {
  graph *g = im->g;
  WEFT_TRY(onnx_dense(im, name->value, &name->exported));
  if (name->exported <= im->last_public || g->tensors[name->exported].data) {
    graph_node copy = {.op = GRAPH_RESHAPE, GRAPH_INPUTS(name->exported)};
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
  WEFT_TRY(weft_type_check(&value.type));
  name->value = value;
  name->defined = true;
  name->channels_last = onnx_is_channels_last(&value) && onnx_runs_channels_last(im->node, &value.type);
  if (name->is_output) WEFT_TRY(export_value(im, name));
  if (i == 0) show_in_layer(im, name);
  return WEFT_OK;
}

static weft_status import_node(onnx_importer *im, const onnx_node *node) {
  const Onnx__NodeProto *proto = node->proto;
  OP_SUPPORTS(strcmp(onnx_text(proto->op_type), "ConvTranspose") != 0,
              "ONNX Runtime computes it in float, which the array cannot match");
  OP_SUPPORTS(node->op, "no such operator in Weft");
  for (size_t i = 0; node->op->required >> i; i++)
    OP_REQUIRE(!(node->op->required >> i & 1) || onnx_input(node, i), "input %zu is missing", i);
  for (size_t i = 0; i < proto->n_input; i++) {
    const onnx_name *name = node->inputs[i];
    if (!name) continue;
    OP_SUPPORTS(!name->refusal, "%s", name->refusal);
    OP_SUPPORTS(!name->half || onnx_is(node, "QLinearMatMul"), "float16 is not supported");
    if (!name->defined) return WEFT_OK;  // what it comes from was refused
  }
  im->node = node;
  WEFT_TRY(node->op->import(im));
  for (size_t i = 0; i < proto->n_output; i++) {
    const onnx_name *name = node->outputs[i];
    OP_SUPPORTS(!name || name->defined || (!name->is_output && !name->consumer_count && i > 0),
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
  OP_SUPPORTS(im->opset >= OLDEST_OPSET,
              "opset %lld has no quantised operators: convert the model to opset %d or later.\n%s",
              (long long)im->opset, OLDEST_OPSET, quantize_advice);
  return WEFT_OK;
}

static weft_status import_graph(onnx_importer *im, const Onnx__ModelProto *model) {
  const Onnx__GraphProto *proto = model->graph;
  WEFT_TRY(read_opset(im, model));
  WEFT_TRY(onnx_link(im, proto));
  onnx_survey_layout(im);
  WEFT_TRY(onnx_load_sources(im, proto));
  WEFT_TRY(import_all_nodes(im));
  for (size_t i = 0; i < proto->n_output; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->output[i]->name));
    OP_SUPPORTS(name->defined && !name->half, "the output '%s' is not supported", name->text);
    if (!name->producer) WEFT_TRY(export_value(im, name));
    WEFT_TRY(graph_add_output(im->g, name->exported));
  }
  return onnx_note_merged_layers(im);
}

weft_status import_onnx(const void *bytes, size_t size, const import_options *options, graph *g) {
  Onnx__ModelProto *model;
  WEFT_TRY(onnx_parse(bytes, size, &model));
  onnx_importer im = {.g = g, .options = options, .fold_budget = FIRST_FOLD_BUDGET, .last_public = GRAPH_NONE};
  weft_status status = import_graph(&im, model);
  if (status == WEFT_BAD_INPUT && im.guessed)
    weft_set_error("%s; the open dimensions of '%s' were taken as 1, since no --input gave them", weft_last_error(),
                   im.guessed);
  pool_free(&im.memory);
  onnx__model_proto__free_unpacked(model, NULL);
  return status;
}
