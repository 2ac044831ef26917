// The functions in the table of operators. Each imports im->node, whose required inputs are present and defined.
// A float operator and its QLinear form share one.
#ifndef COMPILER_IMPORT_ONNX_OPERATORS_H
#define COMPILER_IMPORT_ONNX_OPERATORS_H

#include "compiler/import/onnx/importer.h"

typedef WEFT_CHECKED weft_status onnx_import(onnx_importer *im);

// quantize.c
onnx_import onnx_import_quantize, onnx_import_dequantize, onnx_import_dynamic_quantize;
// product.c
onnx_import onnx_import_float_product, onnx_import_qlinear_product, onnx_import_integer_product, onnx_import_qgemm;
// pool.c
onnx_import onnx_import_max_pool, onnx_import_average_pool;
// arithmetic.c
onnx_import onnx_import_unary, onnx_import_binary, onnx_import_fusable_binary, onnx_import_compare, onnx_import_where,
    onnx_import_power, onnx_import_reciprocal, onnx_import_cast, onnx_import_modulo, onnx_import_batch_normalization;
// activations.c
onnx_import onnx_import_activation;
// softmax.c
onnx_import onnx_import_softmax;
// reduce.c
onnx_import onnx_import_reduce, onnx_import_argmax, onnx_import_layer_normalization, onnx_import_instance_normalization;
// shape.c
onnx_import onnx_import_constant, onnx_import_constant_of_shape, onnx_import_range, onnx_import_shape,
    onnx_import_identity, onnx_import_reshape, onnx_import_flatten, onnx_import_squeeze, onnx_import_unsqueeze,
    onnx_import_transpose, onnx_import_expand, onnx_import_depth_to_space, onnx_import_space_to_depth;
// copy.c
onnx_import onnx_import_concat, onnx_import_slice, onnx_import_split, onnx_import_gather;
// pad.c
onnx_import onnx_import_pad;
// resample.c
onnx_import onnx_import_tile, onnx_import_resize;

// Variants.
enum { ONNX_CONV, ONNX_MATMUL, ONNX_GEMM };
enum { ONNX_WINDOWED, ONNX_GLOBAL };
enum {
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
  ONNX_SIGMOID,
  ONNX_TANH,
};

// The window of a convolution or pool over x [N, C, ...]. `kernel` has an extent for each spatial axis.
WEFT_CHECKED weft_status onnx_read_window(onnx_importer *im, const weft_type *x, const int64_t *kernel,
                                          graph_window *window);

// Whether the value is a function of 8-bit data that never falls as they rise, so that a maximum can be taken of those.
WEFT_CHECKED weft_status onnx_rises_with_bytes(onnx_importer *im, const onnx_value *x, bool *rises);

// One axis of a value, on its way to a new size.
typedef struct {
  const onnx_node *node;
  int axis;
  int64_t size, new_size;
  int64_t before;  // cells of padding
  float scale;     // of a resize
  int side;        // 0 for the lower of two neighbours, and 1 for the upper
} onnx_resampling;

// Where a new position comes from. What lies outside the axis counts as its nearer end.
typedef int64_t onnx_source(const onnx_resampling *r, int64_t at);
WEFT_CHECKED weft_status onnx_resample(onnx_importer *im, onnx_value *x, const onnx_resampling *r, onnx_source *source);

#endif
