// Activations. The runtime's QLinear forms are tables of the float function, so one path serves both.
#include "compiler/ops/lazy/activation.h"

#include "compiler/import/onnx/operators.h"

static lazy bound(builder *b, const onnx_node *node, array_binary function, lazy x, int operand, const char *name) {
  if (onnx_operand(node, operand)) return lazy_binary(b, function, x, node->operands[operand]);
  return onnx_attribute(node, name) ? lazy_binary_with(b, function, x, onnx_float(node, name, 0)) : x;
}

static lazy gelu(builder *b, const onnx_node *node, lazy x) {
  int form = ONNX_CHOICE(node, "approximate", "none", "tanh");
  LAZY_REQUIRE(b, form >= 0, "the approximation is unknown");
  return lazy_map(b, (graph_node){.op = GRAPH_GELU, .gelu = {.by_tanh = form}}, x.type.dtype, &x, 1);
}

static lazy swish(builder *b, lazy x, float alpha) {
  lazy steeper = alpha == 1 ? x : lazy_binary_with(b, ARRAY_MULTIPLY, x, alpha);
  return lazy_binary(b, ARRAY_MULTIPLY, x, lazy_unary(b, ARRAY_LOGISTIC_ONNX, steeper));
}

lazy onnx_import_activation(builder *b, const onnx_node *node, lazy x) {
  switch ((onnx_activation)node->op->variant) {
    case ONNX_RELU: return lazy_binary_with(b, ARRAY_MAXIMUM, x, 0);
    case ONNX_CLIP: return bound(b, node, ARRAY_MINIMUM, bound(b, node, ARRAY_MAXIMUM, x, 1, "min"), 2, "max");
    case ONNX_LEAKY_RELU: return lazy_leaky_relu(b, x, lazy_scalar(b, x.type.dtype, onnx_float(node, "alpha", 0.01F)));
    case ONNX_PRELU: return lazy_leaky_relu(b, x, node->operands[1]);
    case ONNX_HARD_SIGMOID:
      return lazy_hard_sigmoid(b, x, onnx_float(node, "alpha", 0.2F), onnx_float(node, "beta", 0.5F));
    case ONNX_HARD_SWISH: return lazy_binary(b, ARRAY_MULTIPLY, x, lazy_hard_sigmoid(b, x, 1.0F / 6, 0.5F));
    case ONNX_GELU: return gelu(b, node, x);
    case ONNX_ELU: return lazy_elu(b, x, onnx_float(node, "alpha", 1));
    case ONNX_SELU:
      x = lazy_elu(b, x, onnx_float(node, "alpha", 1.67326324F));
      return lazy_binary_with(b, ARRAY_MULTIPLY, x, onnx_float(node, "gamma", 1.05070099F));
    case ONNX_SOFTPLUS: return lazy_softplus(b, x);
    case ONNX_SOFTSIGN:
      return lazy_binary(b, ARRAY_DIVIDE, x, lazy_binary_with(b, ARRAY_ADD, lazy_unary(b, ARRAY_ABS, x), 1));
    case ONNX_SWISH: return swish(b, x, onnx_float(node, "alpha", 1));
    case ONNX_QUICK_GELU: return swish(b, x, onnx_float(node, "alpha", 1.702F));
    case ONNX_MISH: return lazy_binary(b, ARRAY_MULTIPLY, x, lazy_unary(b, ARRAY_TANH_ONNX, lazy_softplus(b, x)));
  }
  return x;
}
