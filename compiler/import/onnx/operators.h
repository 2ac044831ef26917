// The table of operators, and the functions in it.
#ifndef COMPILER_IMPORT_ONNX_OPERATORS_H
#define COMPILER_IMPORT_ONNX_OPERATORS_H

#include "compiler/import/onnx/node.h"

// NULL if there is none.
const onnx_operator *onnx_find_operator(const Onnx__NodeProto *proto);

// product.c
onnx_import onnx_import_product, onnx_import_qlinear_product, onnx_import_integer_product;
typedef enum { ONNX_CONV, ONNX_CONV_TRANSPOSE, ONNX_MATMUL, ONNX_GEMM } onnx_product;

// pool.c
onnx_import onnx_import_max_pool, onnx_import_average_pool, onnx_import_response_norm;
enum { ONNX_WINDOWED, ONNX_GLOBAL };

// arithmetic.c
onnx_import onnx_import_unary, onnx_import_binary, onnx_import_fusable_binary, onnx_import_compare, onnx_import_where,
    onnx_import_power, onnx_import_reciprocal, onnx_import_modulo, onnx_import_cast, onnx_import_dequantize,
    onnx_import_dynamic_quantize;

// activation.c
onnx_import onnx_import_activation;
typedef enum {
  ONNX_RELU,
  ONNX_CLIP,
  ONNX_LEAKY_RELU,
  ONNX_PRELU,
  ONNX_HARD_SIGMOID,
  ONNX_HARD_SWISH,
  ONNX_GELU,
  ONNX_ELU,
  ONNX_SELU,
  ONNX_SOFTPLUS,
  ONNX_MISH,
  ONNX_SOFTSIGN,
  ONNX_SWISH,
  ONNX_QUICK_GELU,
} onnx_activation;

// normalize.c
onnx_import onnx_import_softmax, onnx_import_layer_norm, onnx_import_batch_norm, onnx_import_instance_norm,
    onnx_import_group_norm;

// reduce.c
onnx_import onnx_import_reduce, onnx_import_argmax;

// constant.c
onnx_import onnx_import_constant, onnx_import_constant_of_shape, onnx_import_range, onnx_import_shape;

// branch.c
onnx_import onnx_import_if;

// shape.c
onnx_import onnx_import_identity, onnx_import_dropout, onnx_import_reshape, onnx_import_flatten, onnx_import_squeeze,
    onnx_import_unsqueeze, onnx_import_transpose, onnx_import_expand, onnx_import_depth_to_space,
    onnx_import_space_to_depth;

// copy.c
onnx_import onnx_import_concat, onnx_import_slice, onnx_import_split, onnx_import_gather, onnx_import_pad,
    onnx_import_tile;

// resize.c
onnx_import onnx_import_resize;

// pick.c
onnx_import onnx_import_gather_elements, onnx_import_gather_nd, onnx_import_top_k, onnx_import_trilu,
    onnx_import_cumulative_sum;

// recurrent.c. The variant is the number of gates.
onnx_import onnx_import_recurrent;
enum { ONNX_RNN = 1, ONNX_GRU = 3, ONNX_LSTM = 4 };

// attention.c
onnx_import onnx_import_attention, onnx_import_multi_head_attention, onnx_import_projected_attention,
    onnx_import_quantized_attention, onnx_import_rotary_embedding;

// transformer.c
onnx_import onnx_import_dynamic_matmul, onnx_import_matmul_to_float, onnx_import_fused_matmul, onnx_import_bias_gelu,
    onnx_import_rms_norm, onnx_import_skip_norm, onnx_import_embed_norm, onnx_import_quantized_embed_norm;

#endif
