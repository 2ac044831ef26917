// Every operator that the importer knows. docs/onnx.md has the same list for users.
#include "compiler/import/onnx/operators.h"

#include <string.h>

// Required inputs, as bits.
enum { ONE = 1, TWO = 3, THREE = 7, FIVE = 0x1f, EIGHT = 0xff };
enum { QLINEAR_UNARY = 0x0b, QLINEAR_BINARY = 0x5b, QLINEAR_PAIR = 0x1b };

enum { CONTRIB = ONNX_MICROSOFT | ONNX_QUANTIZED };

static const onnx_operator operators[] = {
    {"QuantizeLinear", onnx_import_quantize, TWO, 0, ONNX_QUANTIZED},
    {"QuantizeLinear", onnx_import_quantize, TWO, 0, CONTRIB},
    {"DequantizeLinear", onnx_import_dequantize, TWO, 0, ONNX_QUANTIZED},
    {"DequantizeLinear", onnx_import_dequantize, TWO, 0, CONTRIB},
    {"DynamicQuantizeLinear", onnx_import_dynamic_quantize, ONE, 0, ONNX_QUANTIZED},

    {"Conv", onnx_import_float_product, TWO, ONNX_CONV, 0},
    {"MatMul", onnx_import_float_product, TWO, ONNX_MATMUL, 0},
    {"Gemm", onnx_import_float_product, TWO, ONNX_GEMM, 0},
    {"QLinearConv", onnx_import_qlinear_product, EIGHT, ONNX_CONV, ONNX_QUANTIZED},
    {"QLinearMatMul", onnx_import_qlinear_product, EIGHT, ONNX_MATMUL, ONNX_QUANTIZED},
    {"QGemm", onnx_import_qgemm, QLINEAR_PAIR, ONNX_GEMM, CONTRIB},
    {"ConvInteger", onnx_import_integer_product, TWO, ONNX_CONV, ONNX_QUANTIZED},
    {"MatMulInteger", onnx_import_integer_product, TWO, ONNX_MATMUL, ONNX_QUANTIZED},

    {"MaxPool", onnx_import_max_pool, ONE, ONNX_WINDOWED, ONNX_PROPAGATES},
    {"GlobalMaxPool", onnx_import_max_pool, ONE, ONNX_GLOBAL, 0},
    {"AveragePool", onnx_import_average_pool, ONE, ONNX_WINDOWED, 0},
    {"GlobalAveragePool", onnx_import_average_pool, ONE, ONNX_GLOBAL, 0},
    {"QLinearAveragePool", onnx_import_average_pool, QLINEAR_UNARY, ONNX_WINDOWED, CONTRIB},
    {"QLinearGlobalAveragePool", onnx_import_average_pool, QLINEAR_UNARY, ONNX_GLOBAL, CONTRIB},

    {"Add", onnx_import_fusable_binary, TWO, ARRAY_ADD, 0},
    {"Mul", onnx_import_fusable_binary, TWO, ARRAY_MULTIPLY, 0},
    {"QLinearAdd", onnx_import_fusable_binary, QLINEAR_BINARY, ARRAY_ADD, CONTRIB},
    {"QLinearMul", onnx_import_fusable_binary, QLINEAR_BINARY, ARRAY_MULTIPLY, CONTRIB},
    {"Sub", onnx_import_binary, TWO, ARRAY_SUBTRACT, 0},
    {"Div", onnx_import_binary, TWO, ARRAY_DIVIDE, 0},
    {"Sum", onnx_import_binary, ONE, ARRAY_ADD, 0},
    {"Max", onnx_import_binary, ONE, ARRAY_MAXIMUM, 0},
    {"Min", onnx_import_binary, ONE, ARRAY_MINIMUM, 0},
    {"And", onnx_import_binary, TWO, ARRAY_AND, 0},
    {"Or", onnx_import_binary, TWO, ARRAY_OR, 0},
    {"Not", onnx_import_unary, ONE, ARRAY_NOT, 0},
    {"Neg", onnx_import_unary, ONE, ARRAY_NEGATE, 0},
    {"Abs", onnx_import_unary, ONE, ARRAY_ABS, 0},
    {"Sign", onnx_import_unary, ONE, ARRAY_SIGN, 0},
    {"Floor", onnx_import_unary, ONE, ARRAY_FLOOR, 0},
    {"Ceil", onnx_import_unary, ONE, ARRAY_CEIL, 0},
    {"Round", onnx_import_unary, ONE, ARRAY_ROUND_EVEN, 0},
    {"Sqrt", onnx_import_unary, ONE, ARRAY_SQRT, 0},
    {"Equal", onnx_import_compare, TWO, ARRAY_EQUAL, 0},
    {"Greater", onnx_import_compare, TWO, ARRAY_GREATER, 0},
    {"GreaterOrEqual", onnx_import_compare, TWO, ARRAY_GREATER_EQUAL, 0},
    {"Less", onnx_import_compare, TWO, ARRAY_LESS, 0},
    {"LessOrEqual", onnx_import_compare, TWO, ARRAY_LESS_EQUAL, 0},
    {"Where", onnx_import_where, THREE, 0, 0},
    {"QLinearWhere", onnx_import_where, THREE, 0, CONTRIB},
    {"Cast", onnx_import_cast, ONE, 0, 0},
    {"BatchNormalization", onnx_import_batch_normalization, FIVE, 0, 0},

    {"Relu", onnx_import_activation, ONE, ONNX_RELU, 0},
    {"Clip", onnx_import_activation, ONE, ONNX_CLIP, 0},
    {"LeakyRelu", onnx_import_activation, ONE, ONNX_LEAKY_RELU, 0},
    {"QLinearLeakyRelu", onnx_import_activation, QLINEAR_UNARY, ONNX_LEAKY_RELU, CONTRIB},
    {"PRelu", onnx_import_activation, TWO, ONNX_PRELU, 0},
    {"HardSigmoid", onnx_import_activation, ONE, ONNX_HARD_SIGMOID, 0},
    {"HardSwish", onnx_import_activation, ONE, ONNX_HARD_SWISH, 0},
    {"Sigmoid", onnx_import_activation, ONE, ONNX_SIGMOID, 0},
    {"QLinearSigmoid", onnx_import_activation, QLINEAR_UNARY, ONNX_SIGMOID, CONTRIB},
    {"Tanh", onnx_import_activation, ONE, ONNX_TANH, 0},

    {"Softmax", onnx_import_softmax, ONE, 0, 0},
    {"QLinearSoftmax", onnx_import_softmax, QLINEAR_UNARY, 0, CONTRIB},
    {"ReduceMax", onnx_import_reduce, ONE, ARRAY_MAXIMUM, 0},
    {"ReduceMin", onnx_import_reduce, ONE, ARRAY_MINIMUM, 0},
    {"ReduceSum", onnx_import_reduce, ONE, ARRAY_ADD, 0},
    {"ReduceMean", onnx_import_reduce, ONE, ARRAY_ADD, 0},
    {"ReduceProd", onnx_import_reduce, ONE, ARRAY_MULTIPLY, 0},
    {"ArgMax", onnx_import_argmax, ONE, false, 0},
    {"ArgMin", onnx_import_argmax, ONE, true, 0},

    {"Constant", onnx_import_constant, 0, 0, 0},
    {"ConstantOfShape", onnx_import_constant_of_shape, ONE, 0, 0},
    {"Shape", onnx_import_shape, ONE, 0, 0},
    {"Identity", onnx_import_identity, ONE, 0, 0},
    {"Dropout", onnx_import_identity, ONE, 0, 0},
    {"Reshape", onnx_import_reshape, TWO, 0, ONNX_PROPAGATES},
    {"Flatten", onnx_import_flatten, ONE, 0, 0},
    {"Squeeze", onnx_import_squeeze, ONE, 0, ONNX_PROPAGATES},
    {"Unsqueeze", onnx_import_unsqueeze, ONE, 0, ONNX_PROPAGATES},
    {"Transpose", onnx_import_transpose, ONE, 0, ONNX_PROPAGATES},
    {"Expand", onnx_import_expand, TWO, 0, 0},

    {"Concat", onnx_import_concat, ONE, 0, 0},
    {"QLinearConcat", onnx_import_concat, FIVE, 0, CONTRIB},
    {"Slice", onnx_import_slice, THREE, 0, ONNX_PROPAGATES},
    {"Split", onnx_import_split, ONE, 0, 0},
    {"Gather", onnx_import_gather, TWO, 0, 0},
    {"Pad", onnx_import_pad, ONE, 0, 0},
    {"Resize", onnx_import_resize, ONE, 0, 0},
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
