// Mirrors the rewrites by which ONNX Runtime decides which float nodes run as integer kernels. They change the
// rounding, so the answer is only the same if the groups are.
#ifndef COMPILER_IMPORT_ONNX_FUSION_H
#define COMPILER_IMPORT_ONNX_FUSION_H

#include "compiler/import/onnx/node.h"

// Whether the runtime drops the node because it does nothing to its first input, if that is float32.
bool onnx_is_dropped(const builder *b, const onnx_node *node);

// The QuantizeLinear to 8 bits that the runtime would place right after the node, or a count of 0. It looks past what
// the runtime drops, and past what it moves a QuantizeLinear across.
lazy_quant onnx_find_quantizer(builder *b, const onnx_node *node);

// The runtime replaces two quantise and dequantise pairs in a row by one over the range that they share. `first` is a
// QuantizeLinear.
WEFT_CHECKED weft_status onnx_merge_pairs(builder *b, onnx_node *first);

#endif
