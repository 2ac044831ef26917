// Adds tensors and nodes to the graph, and folds constants.
#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/import/onnx/value.h"

// How far back to look for a node. Branches of a network fork within this, and a huge file stays linear.
enum { RECENT_NODES = 256 };
enum { FOLDED_BYTES_PER_BYTE = 32, MACS_PER_BYTE = 64 };

static const char *current_name(const onnx_importer *im) {
  return im->node && im->node->outputs[0] ? im->node->outputs[0]->text : "";
}

const graph_node *onnx_recent_producer(const onnx_importer *im, int tensor) {
  for (int i = im->g->node_count - 1; i >= 0 && i >= im->g->node_count - RECENT_NODES; i--)
    if (im->g->nodes[i].output == tensor) return &im->g->nodes[i];
  return NULL;
}

// Each consumer of a value asks for the layout that it needs, so the same transpose may be asked for again.
static int find_transpose(const graph *g, const graph_node *wanted) {
  for (int i = g->node_count - 1; i >= 0 && i >= g->node_count - RECENT_NODES; i--) {
    const graph_node *node = &g->nodes[i];
    if (node->op == GRAPH_TRANSPOSE && node->inputs[0] == wanted->inputs[0] && graph_same_operation(node, wanted))
      return node->output;
  }
  return GRAPH_NONE;
}

void onnx_earn_fold_budget(onnx_importer *im, const weft_type *constant) {
  im->fold_budget += FOLDED_BYTES_PER_BYTE * (int64_t)weft_type_bytes(constant);
}

// A small file can describe endless work on constants. What does not fit the budget is left until the model runs.
static bool take_fold_budget(onnx_importer *im, const graph_node *node) {
  if (node->op == GRAPH_MAX_POOL || node->op == GRAPH_AVERAGE_POOL || node->op == GRAPH_REDUCE_WINDOW) return false;
  int64_t cost = (int64_t)weft_type_bytes(op_output(im->g, node)) + graph_node_macs(im->g, node) / MACS_PER_BYTE;
  if (node->op != GRAPH_GATHER && node->op != GRAPH_SLICE) cost += weft_type_elements(op_input(im->g, node, 0));
  if (cost > im->fold_budget) return false;
  im->fold_budget -= cost;
  return true;
}

// The one transpose of an input to NHWC is charged to its quantiser, which is on the host too.
static int layer_of(const onnx_importer *im, const graph_node *node) {
  const graph_node *producer = node->op == GRAPH_TRANSPOSE ? onnx_recent_producer(im, node->inputs[0]) : NULL;
  if (producer && producer->op == GRAPH_QUANTIZE) return producer->layer;
  return im->node ? im->node->layer : 0;
}

weft_status onnx_emit(onnx_importer *im, graph_node node, const weft_type *type, int *tensor) {
  int earlier = node.op == GRAPH_TRANSPOSE ? find_transpose(im->g, &node) : GRAPH_NONE;
  if (earlier != GRAPH_NONE) {
    *tensor = earlier;
    return WEFT_OK;
  }
  if (node.input_quant[0].count || node.output_quant.count) node.rule = GRAPH_RULE_ONNX;
  if (node.output_quant.count || node.op == GRAPH_MAX_POOL) {
    node.low = op_lowest(type->dtype);
    node.high = op_highest(type->dtype);
  }
  node.layer = layer_of(im, &node);
  WEFT_TRY(graph_add_tensor(im->g, current_name(im), type, NULL, &node.output));
  WEFT_TRY(graph_check_node(im->g, &node));
  *tensor = node.output;
  if (interpret_can_fold(im->g, &node) && take_fold_budget(im, &node)) return interpret_fold(im->g, &node);
  return graph_add_node(im->g, &node);
}

onnx_value onnx_plain(const onnx_importer *im, int tensor) {
  return (onnx_value){onnx_tensor_type(im, tensor), tensor, {0, 1, 2, 3, 4, 5, 6, 7}, .lookup = GRAPH_NONE};
}

onnx_value onnx_stored(const onnx_importer *im, onnx_value value) {
  value.type.dtype = onnx_tensor_type(im, value.tensor).dtype;
  value.dequantize = (onnx_quant){0};
  value.lookup = GRAPH_NONE;
  return value;
}

weft_status onnx_constant(onnx_importer *im, const weft_type *type, const void *data, onnx_value *value) {
  int tensor;
  WEFT_TRY(graph_add_tensor(im->g, current_name(im), type, data ? data : "", &tensor));
  *value = onnx_plain(im, tensor);
  return WEFT_OK;
}

weft_status onnx_scalar(onnx_importer *im, weft_dtype dtype, double number, onnx_value *value) {
  WEFT_TRY(onnx_constant(im, &(weft_type){.dtype = WEFT_FLOAT64}, &number, value));
  return onnx_convert(im, value, dtype);
}
