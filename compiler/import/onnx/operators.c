// Every operator that the importer knows. `make docs` writes the manual's tables from these rows and their comments.
#include "compiler/import/onnx/operators.h"

#include <string.h>

// A set of up to five inputs, by position.
#define INPUTS(...) INPUT_BITS(__VA_ARGS__, 16, 16, 16, 16, 16)
#define INPUT_BITS(a, b, c, d, e, ...) ((1 << (a) | 1 << (b) | 1 << (c) | 1 << (d) | 1 << (e)) & UINT16_MAX)

static const onnx_operator operators[] = {
    // ## On the device

    // 1-D to 3-D; groups, strides, dilations, `pads`, `auto_pad`; weight scales and zero points for each channel. A 3-D
    // kernel's planes are laid side by side as channels
    {"Conv", onnx_import_product, .required = 2, ONNX_CONV},
    {"QLinearConv", onnx_import_qlinear_product, .required = 2, ONNX_CONV, .dequantized = INPUTS(0, 3),
     .result = INPUTS(6)},
    {"ConvInteger", onnx_import_integer_product, .required = 2, ONNX_CONV, ONNX_INTEGER | ONNX_PINS_LAYOUT,
     .constant = INPUTS(2, 3)},

    // 1-D to 3-D. In depth, and with groups, dilations or a zero point for each channel, the array also multiplies the
    // zeros between the pixels
    {"ConvTranspose", onnx_import_product, .required = 2, ONNX_CONV_TRANSPOSE, ONNX_PINS_LAYOUT},

    // Batches broadcast, and either operand may be computed
    {"MatMul", onnx_import_product, .required = 2, ONNX_MATMUL, ONNX_PINS_LAYOUT},
    {"QLinearMatMul", onnx_import_qlinear_product, .required = 2, ONNX_MATMUL, ONNX_PINS_LAYOUT,
     .dequantized = INPUTS(0, 3), .result = INPUTS(6)},
    {"MatMulInteger", onnx_import_integer_product, .required = 2, ONNX_MATMUL, ONNX_INTEGER | ONNX_PINS_LAYOUT,
     .constant = INPUTS(2, 3)},

    // `transA`, `transB`, `alpha`, `beta`
    {"Gemm", onnx_import_product, .required = 2, ONNX_GEMM, ONNX_PINS_LAYOUT},
    {"QGemm", onnx_import_qlinear_product, .required = 2, ONNX_GEMM, ONNX_MICROSOFT | ONNX_PINS_LAYOUT,
     .dequantized = INPUTS(0, 3), .result = INPUTS(7)},

    {"Add", onnx_import_fusable_binary, .required = 2, ARRAY_ADD, ONNX_TABULATES},
    {"QLinearAdd", onnx_import_fusable_binary, .required = 2, ARRAY_ADD, ONNX_MICROSOFT, .dequantized = INPUTS(0, 3),
     .result = INPUTS(6)},
    {"Mul", onnx_import_fusable_binary, .required = 2, ARRAY_MULTIPLY, ONNX_TABULATES},
    {"QLinearMul", onnx_import_fusable_binary, .required = 2, ARRAY_MULTIPLY, ONNX_MICROSOFT,
     .dequantized = INPUTS(0, 3), .result = INPUTS(6)},

    // 1-D to 3-D; dilations, `ceil_mode`; no indices
    {"MaxPool", onnx_import_max_pool, .required = 1, ONNX_WINDOWED, ONNX_PROPAGATES},
    {"GlobalMaxPool", onnx_import_max_pool, .required = 1, ONNX_GLOBAL, ONNX_PINS_LAYOUT},

    {"GlobalAveragePool", onnx_import_average_pool, .required = 1, ONNX_GLOBAL},
    {"QLinearGlobalAveragePool", onnx_import_average_pool, .required = 1, ONNX_GLOBAL, ONNX_MICROSOFT,
     .dequantized = INPUTS(0), .result = INPUTS(3)},

    // Without dilations; a 3-D pool sums on the host. The runtime sums in float, so a pool whose sums can fall on a
    // rounding tie runs on the host, as `--explain` says
    {"AveragePool", onnx_import_average_pool, .required = 1, ONNX_WINDOWED},
    {"QLinearAveragePool", onnx_import_average_pool, .required = 1, ONNX_WINDOWED, ONNX_MICROSOFT,
     .dequantized = INPUTS(0), .result = INPUTS(3)},

    // On 8-bit data, over axes that are neighbours in memory. A mean whose sums can fall on a tie runs on the host
    {"ReduceMax", onnx_import_reduce, .required = 1, ARRAY_MAXIMUM, .constant = INPUTS(1)},
    {"ReduceMean", onnx_import_reduce, .required = 1, ARRAY_ADD, .constant = INPUTS(1)},

    // A part with another scale goes through a table
    {"Concat", onnx_import_concat, .required = 1},
    {"QLinearConcat", onnx_import_concat, .required = 1, .traits = ONNX_MICROSOFT | ONNX_VARIADIC,
     .dequantized = INPUTS(2), .result = INPUTS(0)},

    // On 8-bit data, forwards and next to other device work; otherwise on the host
    {"Slice", onnx_import_slice, .required = 3, .traits = ONNX_PROPAGATES, .constant = INPUTS(1, 2, 3, 4)},
    {"Split", onnx_import_split, .required = 1, .constant = INPUTS(1)},

    // Every mode. Negative pads run on the host
    {"Pad", onnx_import_pad, .required = 1, .constant = INPUTS(1, 3)},

    // By table, between 8-bit tensors
    {"Relu", onnx_import_activation, .required = 1, ONNX_RELU, ONNX_TABULATES},
    {"Clip", onnx_import_activation, .required = 1, ONNX_CLIP, ONNX_TABULATES},
    {"LeakyRelu", onnx_import_activation, .required = 1, ONNX_LEAKY_RELU, ONNX_TABULATES},
    {"QLinearLeakyRelu", onnx_import_activation, .required = 1, ONNX_LEAKY_RELU, ONNX_MICROSOFT,
     .dequantized = INPUTS(0), .result = INPUTS(3)},
    {"Sigmoid", onnx_import_unary, .required = 1, ARRAY_LOGISTIC_ONNX, ONNX_TABULATES},
    {"QLinearSigmoid", onnx_import_unary, .required = 1, ARRAY_LOGISTIC_ONNX, ONNX_MICROSOFT, .dequantized = INPUTS(0),
     .result = INPUTS(3)},
    {"Tanh", onnx_import_unary, .required = 1, ARRAY_TANH_ONNX, ONNX_TABULATES},
    {"HardSigmoid", onnx_import_activation, .required = 1, ONNX_HARD_SIGMOID, ONNX_TABULATES},
    {"HardSwish", onnx_import_activation, .required = 1, ONNX_HARD_SWISH, ONNX_TABULATES},
    {"Gelu", onnx_import_activation, .required = 1, ONNX_GELU, ONNX_TABULATES},
    {"Gelu", onnx_import_bias_gelu, .required = 1, .traits = ONNX_MICROSOFT | ONNX_TABULATES},
    {"Elu", onnx_import_activation, .required = 1, ONNX_ELU, ONNX_TABULATES},
    {"Selu", onnx_import_activation, .required = 1, ONNX_SELU, ONNX_TABULATES},
    {"Softplus", onnx_import_activation, .required = 1, ONNX_SOFTPLUS, ONNX_TABULATES},
    {"Softsign", onnx_import_activation, .required = 1, ONNX_SOFTSIGN, ONNX_TABULATES},
    {"Mish", onnx_import_activation, .required = 1, ONNX_MISH, ONNX_TABULATES},
    {"Swish", onnx_import_activation, .required = 1, ONNX_SWISH, ONNX_TABULATES},
    {"QuickGelu", onnx_import_activation, .required = 1, ONNX_QUICK_GELU, ONNX_MICROSOFT | ONNX_TABULATES},

    // ## On the vector unit or the host

    // 8 and 16 bits; for the whole tensor or along an axis; scales may be computed; no blocks
    {"QuantizeLinear", onnx_import_identity, .required = 1, .result = INPUTS(1)},
    {"QuantizeLinear", onnx_import_identity, .required = 1, .traits = ONNX_MICROSOFT, .result = INPUTS(1)},
    {"DequantizeLinear", onnx_import_dequantize, .required = 1, .dequantized = INPUTS(0)},
    {"DequantizeLinear", onnx_import_dequantize, .required = 1, .traits = ONNX_MICROSOFT, .dequantized = INPUTS(0)},
    {"DynamicQuantizeLinear", onnx_import_dynamic_quantize, .required = 1, .traits = ONNX_INTEGER | ONNX_PINS_LAYOUT},

    // A normalisation gives its first output only
    {"Softmax", onnx_import_softmax, .required = 1, GRAPH_SOFTMAX},
    {"QLinearSoftmax", onnx_import_softmax, .required = 1, GRAPH_SOFTMAX, ONNX_MICROSOFT, .dequantized = INPUTS(0),
     .result = INPUTS(3)},
    {"LogSoftmax", onnx_import_softmax, .required = 1, GRAPH_LOG_SOFTMAX},
    {"LayerNormalization", onnx_import_layer_norm, .required = 2, .traits = ONNX_PINS_LAYOUT},
    {"RMSNormalization", onnx_import_rms_norm, .required = 2, GRAPH_RMS_NORM},
    {"GroupNormalization", onnx_import_group_norm, .required = 3, .traits = ONNX_PINS_LAYOUT},
    {"InstanceNormalization", onnx_import_instance_norm, .required = 3, .traits = ONNX_PINS_LAYOUT},
    {"LRN", onnx_import_response_norm, .required = 1, .traits = ONNX_PINS_LAYOUT},

    {"Sub", onnx_import_binary, .required = 2, ARRAY_SUBTRACT, ONNX_TABULATES},
    {"Div", onnx_import_binary, .required = 2, ARRAY_DIVIDE, ONNX_TABULATES},
    {"Sum", onnx_import_binary, .required = 1, ARRAY_ADD, ONNX_TABULATES},
    {"Max", onnx_import_binary, .required = 1, ARRAY_MAXIMUM, ONNX_TABULATES},
    {"Min", onnx_import_binary, .required = 1, ARRAY_MINIMUM, ONNX_TABULATES},
    {"PRelu", onnx_import_activation, .required = 2, ONNX_PRELU, ONNX_TABULATES},
    {"BatchNormalization", onnx_import_batch_norm, .required = 5, .traits = ONNX_TABULATES | ONNX_PINS_LAYOUT},
    {"Cast", onnx_import_cast, .required = 1},

    {"Neg", onnx_import_unary, .required = 1, ARRAY_NEGATE, ONNX_TABULATES},
    {"Abs", onnx_import_unary, .required = 1, ARRAY_ABS, ONNX_TABULATES},
    {"Sign", onnx_import_unary, .required = 1, ARRAY_SIGN, ONNX_TABULATES},
    {"Floor", onnx_import_unary, .required = 1, ARRAY_FLOOR, ONNX_TABULATES},
    {"Ceil", onnx_import_unary, .required = 1, ARRAY_CEIL, ONNX_TABULATES},
    {"Round", onnx_import_unary, .required = 1, ARRAY_ROUND_EVEN, ONNX_TABULATES},
    {"Sqrt", onnx_import_unary, .required = 1, ARRAY_SQRT, ONNX_TABULATES},
    {"Reciprocal", onnx_import_reciprocal, .required = 1, .traits = ONNX_TABULATES},
    {"Exp", onnx_import_unary, .required = 1, ARRAY_EXP, ONNX_TABULATES},
    {"Log", onnx_import_unary, .required = 1, ARRAY_LOG, ONNX_TABULATES},
    {"Erf", onnx_import_unary, .required = 1, ARRAY_ERF, ONNX_TABULATES},
    {"Sin", onnx_import_unary, .required = 1, ARRAY_SIN, ONNX_TABULATES},
    {"Cos", onnx_import_unary, .required = 1, ARRAY_COS, ONNX_TABULATES},
    {"Pow", onnx_import_power, .required = 2, .traits = ONNX_TABULATES},
    {"Mod", onnx_import_modulo, .required = 2, .traits = ONNX_TABULATES},

    {"Equal", onnx_import_compare, .required = 2, ARRAY_EQUAL},
    {"Greater", onnx_import_compare, .required = 2, ARRAY_GREATER},
    {"GreaterOrEqual", onnx_import_compare, .required = 2, ARRAY_GREATER_EQUAL},
    {"Less", onnx_import_compare, .required = 2, ARRAY_LESS},
    {"LessOrEqual", onnx_import_compare, .required = 2, ARRAY_LESS_EQUAL},
    {"And", onnx_import_binary, .required = 2, ARRAY_AND},
    {"Or", onnx_import_binary, .required = 2, ARRAY_OR},
    {"Xor", onnx_import_binary, .required = 2, ARRAY_XOR},
    {"Not", onnx_import_unary, .required = 1, ARRAY_NOT},
    {"Where", onnx_import_where, .required = 3, .traits = ONNX_TABULATES},
    {"QLinearWhere", onnx_import_where, .required = 3, .traits = ONNX_MICROSOFT, .dequantized = INPUTS(1, 4),
     .result = INPUTS(7)},

    {"ReduceMin", onnx_import_reduce, .required = 1, ARRAY_MINIMUM, .constant = INPUTS(1)},
    {"ReduceSum", onnx_import_reduce, .required = 1, ARRAY_ADD, .constant = INPUTS(1)},
    {"ReduceProd", onnx_import_reduce, .required = 1, ARRAY_MULTIPLY, .constant = INPUTS(1)},
    {"ReduceL2", onnx_import_reduce, .required = 1, ARRAY_ADD, .constant = INPUTS(1)},
    {"ArgMax", onnx_import_argmax, .required = 1},
    {"ArgMin", onnx_import_argmax, .required = 1},
    {"TopK", onnx_import_top_k, .required = 2, .traits = ONNX_PINS_LAYOUT, .constant = INPUTS(1)},
    {"CumSum", onnx_import_cumulative_sum, .required = 2, .traits = ONNX_PINS_LAYOUT, .constant = INPUTS(1)},

    // A transpose, as in the last two, runs on the device if it is next to other device work. So does a `Tile`, and a
    // `Gather` with constant indices
    {"Transpose", onnx_import_transpose, .required = 1, .traits = ONNX_PROPAGATES},
    {"Gather", onnx_import_gather, .required = 2, .traits = ONNX_PINS_LAYOUT},
    {"GatherElements", onnx_import_gather_elements, .required = 2, .traits = ONNX_PINS_LAYOUT},
    {"GatherND", onnx_import_gather_nd, .required = 2, .traits = ONNX_PINS_LAYOUT},
    {"Trilu", onnx_import_trilu, .required = 1, .traits = ONNX_PINS_LAYOUT, .constant = INPUTS(1)},
    {"Expand", onnx_import_expand, .required = 2, .traits = ONNX_PINS_LAYOUT, .constant = INPUTS(1)},
    {"Tile", onnx_import_tile, .required = 2, .constant = INPUTS(1)},
    {"DepthToSpace", onnx_import_depth_to_space, .required = 1, .traits = ONNX_PINS_LAYOUT},
    {"SpaceToDepth", onnx_import_space_to_depth, .required = 1, .traits = ONNX_PINS_LAYOUT},

    // Nearest neighbour; linear on up to three axes, or cubic, of floats or bytes. No cropping or antialiasing
    {"Resize", onnx_import_resize, .required = 1, .constant = INPUTS(1, 2, 3)},

    // ## Written out in the operators above

    // Unrolled over time. `Sigmoid`, `Tanh` and `Relu` as activations; all sequences of the input's length
    {"RNN", onnx_import_recurrent, .required = 3, ONNX_RNN, .constant = INPUTS(4)},
    {"GRU", onnx_import_recurrent, .required = 3, ONNX_GRU, .constant = INPUTS(4)},
    {"LSTM", onnx_import_recurrent, .required = 3, ONNX_LSTM, .constant = INPUTS(4)},
    {"DynamicQuantizeLSTM", onnx_import_recurrent, .required = 3, ONNX_LSTM, ONNX_MICROSOFT | ONNX_INTEGER,
     .constant = INPUTS(4, 8, 9, 10, 11)},

    // The standard's attention has masks, causal attention, grouped heads, `softcap`, past and present, but no windows
    // or `nonpad_kv_seqlen`. Those of `com.microsoft` have masks of lengths, keys, or queries and keys, but no packed
    // inputs, `do_rotary` or shared buffers
    {"Attention", onnx_import_attention, .required = 3},
    {"Attention", onnx_import_projected_attention, .required = 2, .traits = ONNX_MICROSOFT},
    {"QAttention", onnx_import_quantized_attention, .required = 2, .traits = ONNX_MICROSOFT | ONNX_INTEGER},
    {"MultiHeadAttention", onnx_import_multi_head_attention, .required = 1, .traits = ONNX_MICROSOFT},
    {"RotaryEmbedding", onnx_import_rotary_embedding, .required = 3},
    {"RotaryEmbedding", onnx_import_rotary_embedding, .required = 4, .traits = ONNX_MICROSOFT},

    {"DynamicQuantizeMatMul", onnx_import_dynamic_matmul, .required = 2, .traits = ONNX_MICROSOFT | ONNX_INTEGER},
    {"MatMulIntegerToFloat", onnx_import_matmul_to_float, .required = 2, .traits = ONNX_MICROSOFT | ONNX_INTEGER},
    {"FusedMatMul", onnx_import_fused_matmul, .required = 2, .traits = ONNX_MICROSOFT},
    {"BiasGelu", onnx_import_bias_gelu, .required = 2, .traits = ONNX_MICROSOFT},
    {"FastGelu", onnx_import_bias_gelu, .required = 1, .traits = ONNX_MICROSOFT | ONNX_TABULATES},

    {"EmbedLayerNormalization", onnx_import_embed_norm, .required = 1, GRAPH_LAYER_NORM, ONNX_MICROSOFT},
    {"QEmbedLayerNormalization", onnx_import_quantized_embed_norm, .required = 1, GRAPH_LAYER_NORM,
     ONNX_MICROSOFT | ONNX_INTEGER},
    {"SkipLayerNormalization", onnx_import_skip_norm, .required = 3, GRAPH_LAYER_NORM, ONNX_MICROSOFT},
    {"SimplifiedLayerNormalization", onnx_import_rms_norm, .required = 2, GRAPH_RMS_NORM},
    {"SkipSimplifiedLayerNormalization", onnx_import_skip_norm, .required = 3, GRAPH_RMS_NORM, ONNX_MICROSOFT},

    // ## With no work of their own

    // These usually move no data
    {"Reshape", onnx_import_reshape, .required = 2, .traits = ONNX_PROPAGATES | ONNX_PINS_LAYOUT,
     .constant = INPUTS(1)},
    {"Flatten", onnx_import_flatten, .required = 1, .traits = ONNX_PINS_LAYOUT},
    {"Squeeze", onnx_import_squeeze, .required = 1, .traits = ONNX_PROPAGATES, .constant = INPUTS(1)},
    {"Unsqueeze", onnx_import_unsqueeze, .required = 1, .traits = ONNX_PROPAGATES, .constant = INPUTS(1)},
    {"Identity", onnx_import_identity, .required = 1},
    {"Dropout", onnx_import_dropout, .required = 1, .constant = INPUTS(1, 2)},

    // Its condition must come to a constant. The chosen branch's nodes take its place, in reports too
    {"If", onnx_import_if, .required = 1, .constant = INPUTS(0)},

    // Computed at import, as is every node whose inputs are all constants
    {"Constant", onnx_import_constant, .required = 0},
    {"ConstantOfShape", onnx_import_constant_of_shape, .required = 1, .constant = INPUTS(0)},
    {"Range", onnx_import_range, .required = 3, .constant = INPUTS(0, 1, 2)},
    {"Shape", onnx_import_shape, .required = 1},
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
