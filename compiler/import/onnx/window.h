#ifndef COMPILER_IMPORT_ONNX_WINDOW_H
#define COMPILER_IMPORT_ONNX_WINDOW_H

#include "compiler/import/onnx/node.h"

// The window of a convolution or pool over x [N, C, ...]. `kernel` has an extent for each spatial axis, for a node that
// has no kernel_shape of its own. With three such axes, the first is index 0 of `depth`.
WEFT_CHECKED weft_status onnx_read_window(const onnx_node *node, const weft_type *x, const int64_t *kernel,
                                          graph_window *window, graph_window *depth);

// Whether auto_pad chooses the padding.
bool onnx_pads_itself(const onnx_node *node);

#endif
