// Quantisation whose scale and zero point come from the data.
#ifndef COMPILER_OPS_DYNAMIC_H
#define COMPILER_OPS_DYNAMIC_H

#include "compiler/graph/builder.h"

typedef struct {
  int bytes, scale, zero;
} dynamic_tensors;

// ONNX's DynamicQuantizeLinear.
dynamic_tensors builder_dynamic_quantize(builder *b, int x);

#endif
