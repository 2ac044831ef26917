// The runtime wraps each integer convolution in two transposes. It pushes the second through the nodes that follow
// for as long as that saves more transposed axes than it adds.
#include "compiler/import/onnx/runtime_layout.h"

static bool transposes(const onnx_node *node) {
  return onnx_is(node, "Conv") || onnx_is(node, "QLinearConv") || onnx_is(node, "Transpose");
}

// These become part of the node beside them, or go.
static bool vanishes(const onnx_node *node) {
  return onnx_is(node, "QuantizeLinear") || onnx_is(node, "DequantizeLinear") || onnx_is(node, "Identity") ||
         onnx_is(node, "Dropout");
}

void onnx_survey_layout(const onnx_node *node) {
  const onnx_name *result = node->outputs[0];
  bool blocks = onnx_has_trait(node, ONNX_PINS_LAYOUT);
  for (size_t k = 0; result && k < node->proto->n_input; k++) {
    onnx_name *input = node->inputs[k];
    if (!input) continue;
    input->meets_transpose |= transposes(node) || (!blocks && result->meets_transpose);
    input->pinned |= input->is_output || blocks || (vanishes(node) && result->pinned);
  }
}

static int long_axes(const weft_type *type) {
  int count = 0;
  for (int i = 0; i < type->rank; i++) count += type->shape[i] != 1;
  return count;
}

static int input_cost(const onnx_name *name) {
  if (!name || !name->varies) return 0;
  if (!name->channels_last) return long_axes(&name->value.type);
  while (name->producer && onnx_is(name->producer, "DequantizeLinear")) name = name->producer->inputs[0];
  return name->pinned ? 0 : -long_axes(&name->value.type);
}

bool onnx_runs_channels_last(const onnx_node *node, const weft_type *result) {
  if (transposes(node)) return true;
  if (onnx_has_trait(node, ONNX_PINS_LAYOUT) || !node->outputs[0]) return false;
  if (vanishes(node) || onnx_is(node, "MaxPool") || onnx_is(node, "Resize"))
    return node->inputs[0] && node->inputs[0]->channels_last;
  int cost = node->outputs[0]->meets_transpose ? 0 : long_axes(result);
  for (size_t i = 0; i < node->proto->n_input; i++) cost += input_cost(node->inputs[i]);
  return cost < 0;
}

bool onnx_swaps_addends(const onnx_node *node) {
  const weft_type *a = &node->operands[0].type, *b = &node->operands[1].type;
  weft_type sum;
  if (op_broadcast(a, b, &sum) != WEFT_OK) return false;
  const lazy *image = &node->operands[!lazy_is_channels_last(node->operands)];
  bool last = onnx_runs_channels_last(node, &sum) && image->type.rank == sum.rank;
  int common = last ? sum.rank : a->rank + b->rank - sum.rank;
  for (int i = sum.rank - 1; i >= 0 && (i >= sum.rank - common || i == sum.rank - 1); i--) {
    int back = sum.rank - (last ? image->axes[i] : i);
    if (back <= a->rank && a->shape[a->rank - back] > 1) return false;
    if (back <= b->rank && b->shape[b->rank - back] > 1) return true;
  }
  return true;
}
