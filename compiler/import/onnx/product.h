// Matrix products, for the operators that have some inside them.
#ifndef COMPILER_IMPORT_ONNX_PRODUCT_H
#define COMPILER_IMPORT_ONNX_PRODUCT_H

#include "compiler/import/onnx/node.h"

// x times the weights, in float32, plus a bias that may be NULL. Dequantised operands go to the array.
lazy onnx_matmul(builder *b, const onnx_node *node, lazy x, lazy weights, const lazy *bias);

#endif
