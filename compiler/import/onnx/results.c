// What the graph shows of the model's values: its outputs, each layer's result, and where a layer's work went.
#include "compiler/import/onnx/importer.h"

// An output needs a tensor of its own, to carry its name.
static void export_value(onnx_importer *im, onnx_name *name) {
  builder *b = im->b;
  int tensor = lazy_dense(b, name->value);
  if (tensor <= im->last_public || builder_data(b, tensor))
    tensor = builder_keep(b, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(tensor)}, name->value.type);
  builder_name(b, tensor, name->text);
  im->last_public = name->exported = tensor;
}

// A layer's result can be shown only if a tensor holds it, in the model's order or as an image.
static void show_in_layer(builder *b, const onnx_name *name, graph_layer *layer) {
  const lazy *value = &name->value;
  weft_type stored = builder_type(b, value->tensor);
  if (name->is_output) {
    layer->output = name->exported;
  } else if (name->varies && !value->dequantize.values.count && value->table == GRAPH_NONE) {
    layer->channels_first = lazy_is_channels_last(value);
    if (layer->channels_first || (!lazy_is_permuted(value) && weft_type_equal(&stored, &value->type)))
      layer->output = value->tensor;
  }
}

void onnx_publish_results(onnx_importer *im, const onnx_node *node) {
  builder *b = im->b;
  for (size_t i = 0; i < node->proto->n_output && b->status == WEFT_OK; i++) {
    onnx_name *name = node->outputs[i];
    if (!name || !name->defined || !builder_try(b, weft_type_check(&name->value.type))) continue;
    if (!*b->g->tensors[name->value.tensor].name) builder_name(b, name->value.tensor, name->text);
    if (name->is_output) export_value(im, name);
    if (i == 0) show_in_layer(b, name, &b->g->layers[node->layer]);
  }
}

static int maker(const builder *b, const onnx_name *name) {
  const graph_node *producer = name && name->defined ? builder_producer(b, name->value.tensor) : NULL;
  return producer ? producer->layer : GRAPH_NONE;
}

// Work that was put off is done by a consumer. A QuantizeLinear is done by whatever made its bytes, though it may have
// to transpose them for an output. `doer` holds each layer's own index if it has nodes, or else the answer so far.
static int find_doer(const builder *b, const onnx_node *node, const int *doer) {
  const onnx_name *name = node->outputs[0];
  if (!name || (lazy_is_constant(b, &name->value) && !name->value.dequantize.values.count)) return GRAPH_NONE;
  if (onnx_is(node, "QuantizeLinear") && maker(b, name) != GRAPH_NONE) return maker(b, name);
  for (int i = 0; i < name->consumer_count; i++) {
    const onnx_node *next = name->consumers[i];
    int layer = onnx_is(next, "QuantizeLinear") ? maker(b, next->outputs[0]) : GRAPH_NONE;
    if (layer == GRAPH_NONE) layer = doer[next->layer];
    if (layer != GRAPH_NONE) return layer;
  }
  return maker(b, name);
}

static weft_status note_merged_layers(onnx_importer *im) {
  graph *g = im->b->g;
  int *doer = pool_alloc(&im->context.memory, g->layer_count, sizeof *doer);
  if (!doer) return WEFT_NO_MEMORY;
  for (int i = 0; i < g->layer_count; i++) doer[i] = GRAPH_NONE;
  for (int n = 0; n < g->node_count; n++) doer[g->nodes[n].layer] = g->nodes[n].layer;
  for (int i = im->node_count - 1; i >= 0; i--) {
    int layer = im->order[i]->layer;
    if (doer[layer] == GRAPH_NONE) g->layers[layer].merged_into = doer[layer] = find_doer(im->b, im->order[i], doer);
  }
  return WEFT_OK;
}

weft_status onnx_publish_outputs(onnx_importer *im, const Onnx__GraphProto *proto) {
  for (size_t i = 0; i < proto->n_output && im->b->status == WEFT_OK; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->output[i]->name));
    OP_SUPPORTS(name->defined && !name->half, "the output '%s' is not supported", name->text);
    if (!name->producer) builder_layer(im->b, name->text, "Identity"), export_value(im, name);
    builder_output(im->b, name->exported);
  }
  WEFT_TRY(im->b->status);
  return note_merged_layers(im);
}
