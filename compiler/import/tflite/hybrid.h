// Products of float activations. With int8 weights they are "hybrid": the kernel quantises each sample of its input by
// that sample's own range, so the array can take the sums.
#ifndef COMPILER_IMPORT_TFLITE_HYBRID_H
#define COMPILER_IMPORT_TFLITE_HYBRID_H

#include "compiler/import/tflite/convert.h"

// The first operand of a product. For float weights it has only `values`. The others keep its rank.
typedef struct {
  int values, scales, zeros;
} tflite_samples;

// The axes of x from `first_axis` on are one sample.
tflite_samples tflite_take_samples(builder *b, int x, int first_axis, const tflite_value *weights, bool asymmetric);

// The float32 result of a CONV or MATMUL without a bias. The node brings the weights as its second input, and their
// scales. `window` is the shape of as much of the input as it takes to meet each weight once.
int tflite_real_product(builder *b, tflite_samples x, graph_node node, tflite_multiplier *multiply, weft_type result,
                        weft_type window);

// The same for a matrix of weights, [N, K].
int tflite_real_matmul(builder *b, tflite_samples x, const tflite_value *weights);

#endif
