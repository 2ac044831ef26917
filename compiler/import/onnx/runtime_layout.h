// Predicts which nodes ONNX Runtime runs with their channels last. Its layout decides the order of some roundings.
#ifndef COMPILER_IMPORT_ONNX_RUNTIME_LAYOUT_H
#define COMPILER_IMPORT_ONNX_RUNTIME_LAYOUT_H

#include "compiler/import/onnx/importer.h"

// Sets `meets_transpose` and `pinned` of every name.
void onnx_survey_layout(onnx_importer *im);

// For a node whose inputs are defined. `result` is the type of its output.
bool onnx_runs_channels_last(const onnx_node *node, const weft_type *result);

#endif
