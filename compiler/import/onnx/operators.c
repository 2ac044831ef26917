// Every operator that the importer knows. docs/onnx.md has the same list for users.
#include "compiler/import/onnx/operators.h"

#include <string.h>

// A set of up to five inputs, by position.
#define INPUTS(...) INPUT_BITS(__VA_ARGS__, 16, 16, 16, 16, 16)
#define INPUT_BITS(a, b, c, d, e, ...) ((1 << (a) | 1 << (b) | 1 << (c) | 1 << (d) | 1 << (e)) & UINT16_MAX)

static const onnx_operator operators[] = {
    {"QuantizeLinear", onnx_import_identity, .required = 1, .result = INPUTS(1)},
    {"QuantizeLinear", onnx_import_identity, .required = 1, .traits = ONNX_MICROSOFT, .result = INPUTS(1)},
    {"DequantizeLinear", onnx_import_dequantize, .required = 1, .dequantized = INPUTS(0)},
    {"DequantizeLinear", onnx_import_dequantize, .required = 1, .traits = ONNX_MICROSOFT, .dequantized = INPUTS(0)},
    {"DynamicQuantizeLinear", onnx_import_dynamic_quantize, .required = 1, .traits = ONNX_INTEGER | ONNX_PINS_LAYOUT},

    {"Conv", onnx_import_product, .required = 2, ONNX_CONV},
    {"MatMul", onnx_import_product, .required = 2, ONNX_MATMUL, ONNX_PINS_LAYOUT},
    {"Gemm", onnx_import_product, .required = 2, ONNX_GEMM, ONNX_PINS_LAYOUT},
    {"QLinearConv", onnx_import_qlinear_product, .required = 2, ONNX_CONV, .dequantized = INPUTS(0, 3),
     .result = INPUTS(6)},
    {"QLinearMatMul", onnx_import_qlinear_product, .required = 2, ONNX_MATMUL, ONNX_PINS_LAYOUT,
     .dequantized = INPUTS(0, 3), .result = INPUTS(6)},
    {"QGemm", onnx_import_qlinear_product, .required = 2, ONNX_GEMM, ONNX_MICROSOFT | ONNX_PINS_LAYOUT,
     .dequantized = INPUTS(0, 3), .result = INPUTS(7)},
    {"ConvInteger", onnx_import_integer_product, .required = 2, ONNX_CONV, ONNX_INTEGER | ONNX_PINS_LAYOUT,
     .constant = INPUTS(2, 3)},
    {"MatMulInteger", onnx_import_integer_product, .required = 2, ONNX_MATMUL, ONNX_INTEGER | ONNX_PINS_LAYOUT,
     .constant = INPUTS(2, 3)},

    {"MaxPool", onnx_import_max_pool, .required = 1, ONNX_WINDOWED, ONNX_PROPAGATES},
    {"GlobalMaxPool", onnx_import_max_pool, .required = 1, ONNX_GLOBAL, ONNX_PINS_LAYOUT},
    {"AveragePool", onnx_import_average_pool, .required = 1, ONNX_WINDOWED},
    {"GlobalAveragePool", onnx_import_average_pool, .required = 1, ONNX_GLOBAL},
    {"QLinearAveragePool", onnx_import_average_pool, .required = 1, ONNX_WINDOWED, ONNX_MICROSOFT,
     .dequantized = INPUTS(0), .result = INPUTS(3)},
    {"QLinearGlobalAveragePool", onnx_import_average_pool, .required = 1, ONNX_GLOBAL, ONNX_MICROSOFT,
     .dequantized = INPUTS(0), .result = INPUTS(3)},

    {"Add", onnx_import_fusable_binary, .required = 2, ARRAY_ADD, ONNX_TABULATES},
    {"Mul", onnx_import_fusable_binary, .required = 2, ARRAY_MULTIPLY, ONNX_TABULATES},
    {"QLinearAdd", onnx_import_fusable_binary, .required = 2, ARRAY_ADD, ONNX_MICROSOFT, .dequantized = INPUTS(0, 3),
     .result = INPUTS(6)},
    {"QLinearMul", onnx_import_fusable_binary, .required = 2, ARRAY_MULTIPLY, ONNX_MICROSOFT,
     .dequantized = INPUTS(0, 3), .result = INPUTS(6)},
    {"Sub", onnx_import_binary, .required = 2, ARRAY_SUBTRACT, ONNX_TABULATES},
    {"Div", onnx_import_binary, .required = 2, ARRAY_DIVIDE, ONNX_TABULATES},
    {"Sum", onnx_import_binary, .required = 1, ARRAY_ADD, ONNX_TABULATES},
    {"Max", onnx_import_binary, .required = 1, ARRAY_MAXIMUM, ONNX_TABULATES},
    {"Min", onnx_import_binary, .required = 1, ARRAY_MINIMUM, ONNX_TABULATES},
    {"And", onnx_import_binary, .required = 2, ARRAY_AND},
    {"Or", onnx_import_binary, .required = 2, ARRAY_OR},
    {"Xor", onnx_import_binary, .required = 2, ARRAY_XOR},
    {"Not", onnx_import_unary, .required = 1, ARRAY_NOT},
    {"Neg", onnx_import_unary, .required = 1, ARRAY_NEGATE, ONNX_TABULATES},
    {"Abs", onnx_import_unary, .required = 1, ARRAY_ABS, ONNX_TABULATES},
    {"Sign", onnx_import_unary, .required = 1, ARRAY_SIGN, ONNX_TABULATES},
    {"Floor", onnx_import_unary, .required = 1, ARRAY_FLOOR, ONNX_TABULATES},
    {"Ceil", onnx_import_unary, .required = 1, ARRAY_CEIL, ONNX_TABULATES},
    {"Round", onnx_import_unary, .required = 1, ARRAY_ROUND_EVEN, ONNX_TABULATES},
    {"Sqrt", onnx_import_unary, .required = 1, ARRAY_SQRT, ONNX_TABULATES},
    {"Exp", onnx_import_unary, .required = 1, ARRAY_EXP, ONNX_TABULATES},
    {"Log", onnx_import_unary, .required = 1, ARRAY_LOG, ONNX_TABULATES},
    {"Erf", onnx_import_unary, .required = 1, ARRAY_ERF, ONNX_TABULATES},
    {"Sin", onnx_import_unary, .required = 1, ARRAY_SIN, ONNX_TABULATES},
    {"Cos", onnx_import_unary, .required = 1, ARRAY_COS, ONNX_TABULATES},
    {"Tanh", onnx_import_unary, .required = 1, ARRAY_TANH_ONNX, ONNX_TABULATES},
    {"Sigmoid", onnx_import_unary, .required = 1, ARRAY_LOGISTIC_ONNX, ONNX_TABULATES},
    {"QLinearSigmoid", onnx_import_unary, .required = 1, ARRAY_LOGISTIC_ONNX, ONNX_MICROSOFT, .dequantized = INPUTS(0),
     .result = INPUTS(3)},
    {"Mod", onnx_import_modulo, .required = 2, .traits = ONNX_TABULATES},
    {"Pow", onnx_import_power, .required = 2, .traits = ONNX_TABULATES},
    {"Reciprocal", onnx_import_reciprocal, .required = 1, .traits = ONNX_TABULATES},
    {"Equal", onnx_import_compare, .required = 2, ARRAY_EQUAL},
    {"Greater", onnx_import_compare, .required = 2, ARRAY_GREATER},
    {"GreaterOrEqual", onnx_import_compare, .required = 2, ARRAY_GREATER_EQUAL},
    {"Less", onnx_import_compare, .required = 2, ARRAY_LESS},
    {"LessOrEqual", onnx_import_compare, .required = 2, ARRAY_LESS_EQUAL},
    {"Where", onnx_import_where, .required = 3, .traits = ONNX_TABULATES},
    {"QLinearWhere", onnx_import_where, .required = 3, .traits = ONNX_MICROSOFT, .dequantized = INPUTS(1, 4),
     .result = INPUTS(7)},
    {"Cast", onnx_import_cast, .required = 1},

    {"Relu", onnx_import_activation, .required = 1, ONNX_RELU, ONNX_TABULATES},
    {"Clip", onnx_import_activation, .required = 1, ONNX_CLIP, ONNX_TABULATES},
    {"LeakyRelu", onnx_import_activation, .required = 1, ONNX_LEAKY_RELU, ONNX_TABULATES},
    {"QLinearLeakyRelu", onnx_import_activation, .required = 1, ONNX_LEAKY_RELU, ONNX_MICROSOFT,
     .dequantized = INPUTS(0), .result = INPUTS(3)},
    {"PRelu", onnx_import_activation, .required = 2, ONNX_PRELU, ONNX_TABULATES},
    {"HardSigmoid", onnx_import_activation, .required = 1, ONNX_HARD_SIGMOID, ONNX_TABULATES},
    {"HardSwish", onnx_import_activation, .required = 1, ONNX_HARD_SWISH, ONNX_TABULATES},
    {"Gelu", onnx_import_activation, .required = 1, ONNX_GELU, ONNX_TABULATES},
    {"Elu", onnx_import_activation, .required = 1, ONNX_ELU, ONNX_TABULATES},
    {"Selu", onnx_import_activation, .required = 1, ONNX_SELU, ONNX_TABULATES},
    {"Softplus", onnx_import_activation, .required = 1, ONNX_SOFTPLUS, ONNX_TABULATES},
    {"Mish", onnx_import_activation, .required = 1, ONNX_MISH, ONNX_TABULATES},

    {"Softmax", onnx_import_softmax, .required = 1, GRAPH_SOFTMAX},
    {"LogSoftmax", onnx_import_softmax, .required = 1, GRAPH_LOG_SOFTMAX},
    {"QLinearSoftmax", onnx_import_softmax, .required = 1, GRAPH_SOFTMAX, ONNX_MICROSOFT, .dequantized = INPUTS(0),
     .result = INPUTS(3)},
    {"LayerNormalization", onnx_import_layer_norm, .required = 2, .traits = ONNX_PINS_LAYOUT},
    {"BatchNormalization", onnx_import_batch_norm, .required = 5, .traits = ONNX_TABULATES | ONNX_PINS_LAYOUT},
    {"InstanceNormalization", onnx_import_instance_norm, .required = 3, .traits = ONNX_PINS_LAYOUT},

    {"ReduceMax", onnx_import_reduce, .required = 1, ARRAY_MAXIMUM, .constant = INPUTS(1)},
    {"ReduceMin", onnx_import_reduce, .required = 1, ARRAY_MINIMUM, .constant = INPUTS(1)},
    {"ReduceSum", onnx_import_reduce, .required = 1, ARRAY_ADD, .constant = INPUTS(1)},
    {"ReduceMean", onnx_import_reduce, .required = 1, ARRAY_ADD, .constant = INPUTS(1)},
    {"ReduceProd", onnx_import_reduce, .required = 1, ARRAY_MULTIPLY, .constant = INPUTS(1)},
    {"ReduceL2", onnx_import_reduce, .required = 1, ARRAY_ADD, .constant = INPUTS(1)},
    {"ArgMax", onnx_import_argmax, .required = 1},
    {"ArgMin", onnx_import_argmax, .required = 1},

    {"Constant", onnx_import_constant, .required = 0},
    {"ConstantOfShape", onnx_import_constant_of_shape, .required = 1, .constant = INPUTS(0)},
    {"Range", onnx_import_range, .required = 3, .constant = INPUTS(0, 1, 2)},
    {"Shape", onnx_import_shape, .required = 1},

    {"Identity", onnx_import_identity, .required = 1},
    {"Dropout", onnx_import_dropout, .required = 1, .constant = INPUTS(1, 2)},
    {"Reshape", onnx_import_reshape, .required = 2, .traits = ONNX_PROPAGATES | ONNX_PINS_LAYOUT,
     .constant = INPUTS(1)},
    {"Flatten", onnx_import_flatten, .required = 1, .traits = ONNX_PINS_LAYOUT},
    {"Squeeze", onnx_import_squeeze, .required = 1, .traits = ONNX_PROPAGATES, .constant = INPUTS(1)},
    {"Unsqueeze", onnx_import_unsqueeze, .required = 1, .traits = ONNX_PROPAGATES, .constant = INPUTS(1)},
    {"Transpose", onnx_import_transpose, .required = 1, .traits = ONNX_PROPAGATES},
    {"DepthToSpace", onnx_import_depth_to_space, .required = 1, .traits = ONNX_PINS_LAYOUT},
    {"SpaceToDepth", onnx_import_space_to_depth, .required = 1, .traits = ONNX_PINS_LAYOUT},
    {"Expand", onnx_import_expand, .required = 2, .traits = ONNX_PINS_LAYOUT, .constant = INPUTS(1)},

    {"Concat", onnx_import_concat, .required = 1},
    {"QLinearConcat", onnx_import_concat, .required = 1, .traits = ONNX_MICROSOFT | ONNX_VARIADIC,
     .dequantized = INPUTS(2), .result = INPUTS(0)},
    {"Slice", onnx_import_slice, .required = 3, .traits = ONNX_PROPAGATES, .constant = INPUTS(1, 2, 3, 4)},
    {"Split", onnx_import_split, .required = 1, .constant = INPUTS(1)},
    {"Gather", onnx_import_gather, .required = 2, .traits = ONNX_PINS_LAYOUT},
    {"Pad", onnx_import_pad, .required = 1, .constant = INPUTS(1, 3)},
    {"Tile", onnx_import_tile, .required = 2, .constant = INPUTS(1)},
    {"Resize", onnx_import_resize, .required = 1, .constant = INPUTS(1, 2, 3)},
};

const onnx_operator *onnx_find_operator(const Onnx__NodeProto *proto) {
  const char *domain = onnx_text(proto->domain);
  bool microsoft = strcmp(domain, "com.microsoft") == 0;
  if (!microsoft && *domain && strcmp(domain, "ai.onnx") != 0) return NULL;
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
    const onnx_operator *op = &operators[i];
    if (microsoft == !!(op->traits & ONNX_MICROSOFT) && strcmp(op->name, onnx_text(proto->op_type)) == 0) return op;
  }
  return NULL;
}
