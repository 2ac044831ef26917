// Scales and zero points, which are constant inputs of a node.
#ifndef COMPILER_IMPORT_ONNX_QUANT_H
#define COMPILER_IMPORT_ONNX_QUANT_H

#include "compiler/import/onnx/node.h"

// Without a zero point the stored type is `dtype`. `scale_at` may be ONNX_NO_INPUT, for a scale of 1.
WEFT_CHECKED weft_status onnx_read_quant(builder *b, const onnx_node *node, size_t scale_at, size_t zero_at,
                                         weft_dtype dtype, lazy_quant *quant);

// The axis of a product's weights that holds the output channels, or -1 for the last.
int onnx_channel_axis(const onnx_node *node);

// Fills the node's operands, and its `result` if that is among its inputs.
WEFT_CHECKED weft_status onnx_read_operands(builder *b, onnx_node *node);

// Whether the node is a QuantizeLinear or DequantizeLinear whose scale or zero point is known only as the model runs;
// and the result of such a node.
bool onnx_has_late_quant(const onnx_node *node);
lazy onnx_late_quant(builder *b, const onnx_node *node);

#endif
