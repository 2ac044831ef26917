// Predicts which nodes ONNX Runtime runs with their channels last. Its layout decides the order of some roundings.
#ifndef COMPILER_IMPORT_ONNX_RUNTIME_LAYOUT_H
#define COMPILER_IMPORT_ONNX_RUNTIME_LAYOUT_H

#include "compiler/import/onnx/node.h"

// Sets `meets_transpose` and `pinned` of the inputs of a node, once that is done for all later nodes.
void onnx_survey_layout(const onnx_node *node);

// For a node whose inputs are defined. `result` is the type of its output.
bool onnx_runs_channels_last(const onnx_node *node, const weft_type *result);

// The runtime swaps the operands of an add when the first is constant along the innermost run of elements, and that
// moves a rounding.
bool onnx_swaps_addends(const onnx_node *node);

#endif
