// Activations, as chains of element-wise steps. Between 8-bit tensors a chain becomes one table.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"

static weft_status clip(onnx_importer *im, onnx_value *x) {
  static const char *const names[] = {"min", "max"};
  for (size_t i = 0; i < 2; i++) {
    array_binary function = i ? ARRAY_MINIMUM : ARRAY_MAXIMUM;
    if (onnx_input(im->node, i + 1)) WEFT_TRY(onnx_binary(im, x, function, *onnx_input(im->node, i + 1)));
    if (onnx_attribute(im->node, names[i]))
      WEFT_TRY(onnx_binary_with(im, x, function, onnx_float(im->node, names[i], 0)));
  }
  return WEFT_OK;
}

static weft_status leak(onnx_importer *im, onnx_value *x, const onnx_value *slope) {
  onnx_value leaked = *x;
  WEFT_TRY(slope ? onnx_binary(im, &leaked, ARRAY_MULTIPLY, *slope)
                 : onnx_binary_with(im, &leaked, ARRAY_MULTIPLY, onnx_float(im->node, "alpha", 0.01F)));
  return onnx_choose(im, x, ARRAY_GREATER_EQUAL, 0, *x, leaked);
}

static weft_status hard_sigmoid(onnx_importer *im, onnx_value *x, float alpha, float beta) {
  WEFT_TRY(onnx_binary_with(im, x, ARRAY_MULTIPLY, alpha));
  WEFT_TRY(onnx_binary_with(im, x, ARRAY_ADD, beta));
  WEFT_TRY(onnx_binary_with(im, x, ARRAY_MINIMUM, 1));
  return onnx_binary_with(im, x, ARRAY_MAXIMUM, 0);
}

static weft_status gelu(onnx_importer *im, onnx_value *x) {
  OP_SUPPORTS(onnx_string_is(im->node, "approximate", "none", "none"), "the approximation by tanh is not supported");
  onnx_value gate = *x;
  WEFT_TRY(onnx_binary_with(im, &gate, ARRAY_MULTIPLY, M_SQRT1_2));
  WEFT_TRY(onnx_unary(im, &gate, ARRAY_ERF));
  WEFT_TRY(onnx_binary_with(im, &gate, ARRAY_ADD, 1));
  WEFT_TRY(onnx_binary_with(im, x, ARRAY_MULTIPLY, 0.5));
  return onnx_binary(im, x, ARRAY_MULTIPLY, gate);
}

static weft_status elu(onnx_importer *im, onnx_value *x, float alpha) {
  onnx_value below = *x;
  WEFT_TRY(onnx_unary(im, &below, ARRAY_EXP));
  WEFT_TRY(onnx_binary_with(im, &below, ARRAY_SUBTRACT, 1));
  WEFT_TRY(onnx_binary_with(im, &below, ARRAY_MULTIPLY, onnx_float(im->node, "alpha", alpha)));
  return onnx_choose(im, x, ARRAY_GREATER_EQUAL, 0, *x, below);
}

// max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
static weft_status softplus(onnx_importer *im, onnx_value *x) {
  static const array_unary steps[] = {ARRAY_ABS, ARRAY_NEGATE, ARRAY_EXP, ARRAY_LOG1P};
  onnx_value bend = *x;
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) WEFT_TRY(onnx_unary(im, &bend, steps[i]));
  WEFT_TRY(onnx_binary_with(im, x, ARRAY_MAXIMUM, 0));
  return onnx_binary(im, x, ARRAY_ADD, bend);
}

static weft_status squash(onnx_importer *im, onnx_value *x, array_unary function) {
  return onnx_unary(im, x, function);
}

static weft_status activate(onnx_importer *im, onnx_value *x) {
  const onnx_node *node = im->node;
  onnx_value gate = *x;
  switch (node->op->variant) {
    case ONNX_RELU: return onnx_binary_with(im, x, ARRAY_MAXIMUM, 0);
    case ONNX_CLIP: return clip(im, x);
    case ONNX_LEAKY_RELU: return leak(im, x, NULL);
    case ONNX_PRELU: return leak(im, x, onnx_input(node, 1));
    case ONNX_HARD_SIGMOID: return hard_sigmoid(im, x, onnx_float(node, "alpha", 0.2F), onnx_float(node, "beta", 0.5F));
    case ONNX_HARD_SWISH:
      WEFT_TRY(hard_sigmoid(im, &gate, 1.0F / 6, 0.5F));
      return onnx_binary(im, x, ARRAY_MULTIPLY, gate);
    case ONNX_GELU: return gelu(im, x);
    case ONNX_ELU: return elu(im, x, 1);
    case ONNX_SELU:
      WEFT_TRY(elu(im, x, 1.67326324F));
      return onnx_binary_with(im, x, ARRAY_MULTIPLY, onnx_float(node, "gamma", 1.05070099F));
    case ONNX_SOFTPLUS: return softplus(im, x);
    case ONNX_MISH:
      WEFT_TRY(softplus(im, &gate));
      WEFT_TRY(squash(im, &gate, ARRAY_TANH_ONNX));
      return onnx_binary(im, x, ARRAY_MULTIPLY, gate);
    default: return squash(im, x, node->op->variant == ONNX_SIGMOID ? ARRAY_LOGISTIC_ONNX : ARRAY_TANH_ONNX);
  }
}

// The runtime's QLinear activations are tables of the float function, so one path serves both forms.
weft_status onnx_import_activation(onnx_importer *im) {
  onnx_value x;
  onnx_quant quant;
  WEFT_TRY(onnx_unary_operand(im, &x, &quant));
  WEFT_TRY(activate(im, &x));
  return onnx_define_real(im, x, &quant);
}
