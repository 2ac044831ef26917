// Every operator that the importer knows. docs/onnx.md has the same list for users.
#include "compiler/import/onnx/operators.h"

#include <string.h>

// Required inputs, as bits.
enum { ONE = 1, TWO = 3, THREE = 7, FIVE = 0x1f, EIGHT = 0xff };
enum { QLINEAR_UNARY = 0x0b, QLINEAR_BINARY = 0x5b, QLINEAR_PAIR = 0x1b };

// Constant inputs, as bits.
enum { AFTER_FIRST = 0xfffe, PAIR_QUANTS = 0xf6, GEMM_QUANTS = 0x1b6, WHERE_QUANTS = 0x1ec, CONCAT_QUANTS = 0xb6db };
enum { ZERO_POINTS = 0x0c, PADS_AND_AXES = 0x0a };

enum { CONTRIB = ONNX_MICROSOFT | ONNX_QUANTIZED };

static const onnx_operator operators[] = {
    {"QuantizeLinear", onnx_import_quantize, TWO, 0, ONNX_QUANTIZED, AFTER_FIRST},
    {"QuantizeLinear", onnx_import_quantize, TWO, 0, CONTRIB, AFTER_FIRST},
    {"DequantizeLinear", onnx_import_dequantize, TWO, 0, ONNX_QUANTIZED, AFTER_FIRST},
    {"DequantizeLinear", onnx_import_dequantize, TWO, 0, CONTRIB, AFTER_FIRST},
    {"DynamicQuantizeLinear", onnx_import_dynamic_quantize, ONE, 0, ONNX_QUANTIZED | ONNX_PINS_LAYOUT, 0},

    {"Conv", onnx_import_float_product, TWO, ONNX_CONV, 0, 0},
    {"MatMul", onnx_import_float_product, TWO, ONNX_MATMUL, ONNX_PINS_LAYOUT, 0},
    {"Gemm", onnx_import_float_product, TWO, ONNX_GEMM, ONNX_PINS_LAYOUT, 0},
    {"QLinearConv", onnx_import_qlinear_product, EIGHT, ONNX_CONV, ONNX_QUANTIZED, PAIR_QUANTS},
    {"QLinearMatMul", onnx_import_qlinear_product, EIGHT, ONNX_MATMUL, ONNX_QUANTIZED | ONNX_PINS_LAYOUT, PAIR_QUANTS},
    {"QGemm", onnx_import_qgemm, QLINEAR_PAIR, ONNX_GEMM, CONTRIB | ONNX_PINS_LAYOUT, GEMM_QUANTS},
    {"ConvInteger", onnx_import_integer_product, TWO, ONNX_CONV, ONNX_QUANTIZED | ONNX_PINS_LAYOUT, ZERO_POINTS},
    {"MatMulInteger", onnx_import_integer_product, TWO, ONNX_MATMUL, ONNX_QUANTIZED | ONNX_PINS_LAYOUT, ZERO_POINTS},

    {"MaxPool", onnx_import_max_pool, ONE, ONNX_WINDOWED, ONNX_PROPAGATES, 0},
    {"GlobalMaxPool", onnx_import_max_pool, ONE, ONNX_GLOBAL, ONNX_PINS_LAYOUT, 0},
    {"AveragePool", onnx_import_average_pool, ONE, ONNX_WINDOWED, 0, 0},
    {"GlobalAveragePool", onnx_import_average_pool, ONE, ONNX_GLOBAL, 0, 0},
    {"QLinearAveragePool", onnx_import_average_pool, QLINEAR_UNARY, ONNX_WINDOWED, CONTRIB, AFTER_FIRST},
    {"QLinearGlobalAveragePool", onnx_import_average_pool, QLINEAR_UNARY, ONNX_GLOBAL, CONTRIB, AFTER_FIRST},

    {"Add", onnx_import_fusable_binary, TWO, ARRAY_ADD, 0, 0},
    {"Mul", onnx_import_fusable_binary, TWO, ARRAY_MULTIPLY, 0, 0},
    {"QLinearAdd", onnx_import_fusable_binary, QLINEAR_BINARY, ARRAY_ADD, CONTRIB, PAIR_QUANTS},
    {"QLinearMul", onnx_import_fusable_binary, QLINEAR_BINARY, ARRAY_MULTIPLY, CONTRIB, PAIR_QUANTS},
    {"Sub", onnx_import_binary, TWO, ARRAY_SUBTRACT, 0, 0},
    {"Div", onnx_import_binary, TWO, ARRAY_DIVIDE, 0, 0},
    {"Sum", onnx_import_binary, ONE, ARRAY_ADD, 0, 0},
    {"Max", onnx_import_binary, ONE, ARRAY_MAXIMUM, 0, 0},
    {"Min", onnx_import_binary, ONE, ARRAY_MINIMUM, 0, 0},
    {"And", onnx_import_binary, TWO, ARRAY_AND, 0, 0},
    {"Or", onnx_import_binary, TWO, ARRAY_OR, 0, 0},
    {"Xor", onnx_import_binary, TWO, ARRAY_XOR, 0, 0},
    {"Not", onnx_import_unary, ONE, ARRAY_NOT, 0, 0},
    {"Neg", onnx_import_unary, ONE, ARRAY_NEGATE, 0, 0},
    {"Abs", onnx_import_unary, ONE, ARRAY_ABS, 0, 0},
    {"Sign", onnx_import_unary, ONE, ARRAY_SIGN, 0, 0},
    {"Floor", onnx_import_unary, ONE, ARRAY_FLOOR, 0, 0},
    {"Ceil", onnx_import_unary, ONE, ARRAY_CEIL, 0, 0},
    {"Round", onnx_import_unary, ONE, ARRAY_ROUND_EVEN, 0, 0},
    {"Sqrt", onnx_import_unary, ONE, ARRAY_SQRT, 0, 0},
    {"Exp", onnx_import_unary, ONE, ARRAY_EXP, 0, 0},
    {"Log", onnx_import_unary, ONE, ARRAY_LOG, 0, 0},
    {"Erf", onnx_import_unary, ONE, ARRAY_ERF, 0, 0},
    {"Sin", onnx_import_unary, ONE, ARRAY_SIN, 0, 0},
    {"Cos", onnx_import_unary, ONE, ARRAY_COS, 0, 0},
    {"Mod", onnx_import_modulo, TWO, 0, 0, 0},
    {"Pow", onnx_import_power, TWO, 0, 0, 0},
    {"Reciprocal", onnx_import_reciprocal, ONE, 0, 0, 0},
    {"Equal", onnx_import_compare, TWO, ARRAY_EQUAL, 0, 0},
    {"Greater", onnx_import_compare, TWO, ARRAY_GREATER, 0, 0},
    {"GreaterOrEqual", onnx_import_compare, TWO, ARRAY_GREATER_EQUAL, 0, 0},
    {"Less", onnx_import_compare, TWO, ARRAY_LESS, 0, 0},
    {"LessOrEqual", onnx_import_compare, TWO, ARRAY_LESS_EQUAL, 0, 0},
    {"Where", onnx_import_where, THREE, 0, 0, 0},
    {"QLinearWhere", onnx_import_where, THREE, 0, CONTRIB, WHERE_QUANTS},
    {"Cast", onnx_import_cast, ONE, 0, 0, 0},
    {"BatchNormalization", onnx_import_batch_normalization, FIVE, 0, ONNX_PINS_LAYOUT, 0},

    {"Relu", onnx_import_activation, ONE, ONNX_RELU, 0, 0},
    {"Clip", onnx_import_activation, ONE, ONNX_CLIP, 0, 0},
    {"LeakyRelu", onnx_import_activation, ONE, ONNX_LEAKY_RELU, 0, 0},
    {"QLinearLeakyRelu", onnx_import_activation, QLINEAR_UNARY, ONNX_LEAKY_RELU, CONTRIB, AFTER_FIRST},
    {"PRelu", onnx_import_activation, TWO, ONNX_PRELU, 0, 0},
    {"HardSigmoid", onnx_import_activation, ONE, ONNX_HARD_SIGMOID, 0, 0},
    {"HardSwish", onnx_import_activation, ONE, ONNX_HARD_SWISH, 0, 0},
    {"Gelu", onnx_import_activation, ONE, ONNX_GELU, 0, 0},
    {"Elu", onnx_import_activation, ONE, ONNX_ELU, 0, 0},
    {"Selu", onnx_import_activation, ONE, ONNX_SELU, 0, 0},
    {"Softplus", onnx_import_activation, ONE, ONNX_SOFTPLUS, 0, 0},
    {"Mish", onnx_import_activation, ONE, ONNX_MISH, 0, 0},
    {"Sigmoid", onnx_import_activation, ONE, ONNX_SIGMOID, 0, 0},
    {"QLinearSigmoid", onnx_import_activation, QLINEAR_UNARY, ONNX_SIGMOID, CONTRIB, AFTER_FIRST},
    {"Tanh", onnx_import_activation, ONE, ONNX_TANH, 0, 0},

    {"Softmax", onnx_import_softmax, ONE, 0, 0, 0},
    {"LogSoftmax", onnx_import_softmax, ONE, 0, 0, 0},
    {"QLinearSoftmax", onnx_import_softmax, QLINEAR_UNARY, 0, CONTRIB, AFTER_FIRST},
    {"ReduceMax", onnx_import_reduce, ONE, ARRAY_MAXIMUM, 0, AFTER_FIRST},
    {"ReduceMin", onnx_import_reduce, ONE, ARRAY_MINIMUM, 0, AFTER_FIRST},
    {"ReduceSum", onnx_import_reduce, ONE, ARRAY_ADD, 0, AFTER_FIRST},
    {"ReduceMean", onnx_import_reduce, ONE, ARRAY_ADD, 0, AFTER_FIRST},
    {"ReduceProd", onnx_import_reduce, ONE, ARRAY_MULTIPLY, 0, AFTER_FIRST},
    {"ReduceL2", onnx_import_reduce, ONE, ARRAY_ADD, 0, AFTER_FIRST},
    {"InstanceNormalization", onnx_import_instance_normalization, THREE, 0, ONNX_PINS_LAYOUT, 0},
    {"LayerNormalization", onnx_import_layer_normalization, TWO, 0, ONNX_PINS_LAYOUT, 0},
    {"ArgMax", onnx_import_argmax, ONE, false, 0, 0},
    {"ArgMin", onnx_import_argmax, ONE, true, 0, 0},

    {"Constant", onnx_import_constant, 0, 0, 0, 0},
    {"ConstantOfShape", onnx_import_constant_of_shape, ONE, 0, 0, ONE},
    {"Range", onnx_import_range, THREE, 0, 0, THREE},
    {"Shape", onnx_import_shape, ONE, 0, 0, 0},
    {"Identity", onnx_import_identity, ONE, 0, 0, 0},
    {"Dropout", onnx_import_identity, ONE, 0, 0, AFTER_FIRST},
    {"Reshape", onnx_import_reshape, TWO, 0, ONNX_PROPAGATES | ONNX_PINS_LAYOUT, AFTER_FIRST},
    {"Flatten", onnx_import_flatten, ONE, 0, ONNX_PINS_LAYOUT, 0},
    {"Squeeze", onnx_import_squeeze, ONE, 0, ONNX_PROPAGATES, AFTER_FIRST},
    {"Unsqueeze", onnx_import_unsqueeze, ONE, 0, ONNX_PROPAGATES, AFTER_FIRST},
    {"Transpose", onnx_import_transpose, ONE, 0, ONNX_PROPAGATES, 0},
    {"DepthToSpace", onnx_import_depth_to_space, ONE, 0, ONNX_PINS_LAYOUT, 0},
    {"SpaceToDepth", onnx_import_space_to_depth, ONE, 0, ONNX_PINS_LAYOUT, 0},
    {"Expand", onnx_import_expand, TWO, 0, ONNX_PINS_LAYOUT, AFTER_FIRST},

    {"Concat", onnx_import_concat, ONE, 0, 0, 0},
    {"QLinearConcat", onnx_import_concat, FIVE, 0, CONTRIB, CONCAT_QUANTS},
    {"Slice", onnx_import_slice, THREE, 0, ONNX_PROPAGATES, AFTER_FIRST},
    {"Split", onnx_import_split, ONE, 0, 0, AFTER_FIRST},
    {"Gather", onnx_import_gather, TWO, 0, ONNX_PINS_LAYOUT, 0},
    {"Pad", onnx_import_pad, ONE, 0, 0, PADS_AND_AXES},
    {"Tile", onnx_import_tile, TWO, 0, 0, AFTER_FIRST},
    {"Resize", onnx_import_resize, ONE, 0, 0, AFTER_FIRST},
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

// Past the mask, inputs repeat in threes, as those of QLinearConcat do.
bool onnx_needs_constant(const onnx_node *node, size_t input) {
  return node->op && node->op->constant >> (input < 15 ? input : 12 + input % 3) & 1;
}
