// Finds where the work of a layer without nodes went, for the report. Work that was put off is done by a consumer.
// A QuantizeLinear is done by whatever made its bytes.
#include "compiler/import/onnx/importer.h"

// The layer that made the bytes of a QuantizeLinear, which itself may only have to transpose them for an output.
static int quantizing_layer(const onnx_node *node, const int *maker) {
  const onnx_name *name = onnx_is(node, "QuantizeLinear") ? node->outputs[0] : NULL;
  return name && name->defined ? maker[name->value.tensor] : GRAPH_NONE;
}

// `doer` holds each layer's own index if it has nodes, or else the answer for it so far.
static int find_doer(const onnx_importer *im, const onnx_node *node, const int *doer, const int *maker) {
  const onnx_name *name = node->outputs[0];
  if (!name) return GRAPH_NONE;
  int made_by = name->defined ? maker[name->value.tensor] : GRAPH_NONE;
  if (name->defined && im->g->tensors[name->value.tensor].data && !name->value.dequantize.values.count)
    return GRAPH_NONE;
  if (onnx_is(node, "QuantizeLinear") && made_by != GRAPH_NONE) return made_by;
  for (int i = 0; i < name->consumer_count; i++) {
    int layer = quantizing_layer(name->consumers[i], maker);
    if (layer == GRAPH_NONE) layer = doer[name->consumers[i]->layer];
    if (layer != GRAPH_NONE) return layer;
  }
  return made_by;
}

weft_status onnx_note_merged_layers(onnx_importer *im) {
  graph *g = im->g;
  int *doer = pool_alloc(&im->memory, g->layer_count, sizeof *doer);
  int *maker = pool_alloc(&im->memory, g->tensor_count, sizeof *maker);
  if (!doer || !maker) return WEFT_NO_MEMORY;
  for (int i = 0; i < g->layer_count; i++) doer[i] = GRAPH_NONE;
  for (int i = 0; i < g->tensor_count; i++) maker[i] = GRAPH_NONE;
  for (int n = 0; n < g->node_count; n++) maker[g->nodes[n].output] = doer[g->nodes[n].layer] = g->nodes[n].layer;
  for (int i = im->node_count - 1; i >= 0; i--) {
    int layer = im->order[i]->layer;
    if (doer[layer] == GRAPH_NONE)
      g->layers[layer].merged_into = doer[layer] = find_doer(im, im->order[i], doer, maker);
  }
  return WEFT_OK;
}
