// Scales and zero points, which are constant inputs of a node.
#ifndef COMPILER_IMPORT_ONNX_QUANT_H
#define COMPILER_IMPORT_ONNX_QUANT_H

#include "compiler/import/onnx/node.h"

// Without a zero point the stored type is `dtype`. `scale_at` may be ONNX_NO_INPUT, for a scale of 1.
WEFT_CHECKED weft_status onnx_read_quant(builder *b, const onnx_node *node, size_t scale_at, size_t zero_at,
                                         weft_dtype dtype, lazy_quant *quant);

// Fills the node's operands, and its `result` if that is among its inputs.
WEFT_CHECKED weft_status onnx_read_operands(builder *b, onnx_node *node);

// Whether the node is a QuantizeLinear or DequantizeLinear whose scale or zero point is known only as the model runs,
// or that of a constant with an infinite scale; and the result of such a node.
bool onnx_has_late_quant(const builder *b, const onnx_node *node);
lazy onnx_late_quant(builder *b, const onnx_node *node);

// These three dequantise, by one scale or one for each index of the last axis: by two of the node's inputs, of which
// the zero point may be left out; by two constants; and after quantising x over its own range.
lazy onnx_dequantize_by(builder *b, const onnx_node *node, lazy x, size_t scale_at, size_t zero_at);
lazy onnx_dequantize_columns(builder *b, const onnx_node *node, lazy x, lazy scales, lazy zeros);
lazy onnx_through_bytes(builder *b, lazy x);

#endif
