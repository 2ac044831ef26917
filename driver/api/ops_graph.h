// The graph of one call of weft_gemm or weft_conv.
#ifndef DRIVER_API_OPS_GRAPH_H
#define DRIVER_API_OPS_GRAPH_H

#include "compiler/ops/products.h"
#include "weft_ops.h"

enum { OPS_LEFT, OPS_RIGHT, OPS_SIDE, OPS_BIAS, OPS_RESULT, OPS_ARGUMENTS };

// All that a program depends on. It is the cache's key, so every byte that means nothing is 0.
typedef struct {
  bool is_conv, has[OPS_ARGUMENTS];
  weft_activation activation;
  int algorithm;
  double scale, side_scale;
  weft_type types[OPS_ARGUMENTS];
  product_axes axes;
  product_convolution conv;
} ops_call;

// Each checks the options and the arguments, of which the absent ones are NULL.
WEFT_CHECKED weft_status ops_describe_gemm(const weft_gemm_options *options,
                                           const weft_argument *const arguments[OPS_ARGUMENTS], ops_call *call);
WEFT_CHECKED weft_status ops_describe_conv(const weft_conv_options *options,
                                           const weft_argument *const arguments[OPS_ARGUMENTS], ops_call *call);

// Its inputs are the operands that the call has, in the order above.
WEFT_CHECKED weft_status ops_build_graph(const ops_call *call, graph **built);

#endif
