// One use of an operator. The compiler's graph is a list of these, and the runtime runs those that stay on the host.
#ifndef DRIVER_BASE_KERNELS_NODE_H
#define DRIVER_BASE_KERNELS_NODE_H

#include "driver/base/kernels/choices.h"
#include "operators.h"
#include "weft_tensor.h"

enum { GRAPH_NONE = -1 };

// GRAPH_CONV and so on, one for each OPERATOR line. The values are never stored.
typedef enum {
#define OP_CONSTANT(ID, name) GRAPH_##ID,
  OPERATORS(OP_CONSTANT) GRAPH_OP_COUNT
} graph_op;

// real = scale x (stored - zero). `count` is 0 (read as scale 1, zero 0), 1, or the number of output channels.
typedef struct {
  int count;
  const float *scales;
  const int32_t *zeros;
} graph_quant;

// Index 0 is the height and index 1 the width.
typedef struct {
  int32_t kernel[2], stride[2], dilation[2], pad_before[2], pad_after[2];
} graph_window;

typedef struct {
  graph_op op;
  int layer;  // the source operator that it comes from
  int input_count;
  int *inputs;  // tensor indices; GRAPH_NONE for an optional input that is absent
  int output;

  // Attributes that several operators have. Those that an operator does not list are 0 in a graph.
  graph_rule rule;
  graph_quant input_quant[2], output_quant;
  int32_t low, high;  // clamp of an 8-bit result, as stored values; the type's own range when nothing is fused
  graph_window window;
  int32_t groups;
  bool channels_last;  // of a product's weights

  // An operator's own attributes, under its name: .argmax = {.axis = 1, .least = true}
  union {
    OP_OWN_MEMBERS
  };
} graph_node;

// The members of a graph_node's initialiser that list its inputs.
#define GRAPH_INPUTS(...) .inputs = (int[]){__VA_ARGS__}, .input_count = sizeof((int[]){__VA_ARGS__}) / sizeof(int)

static inline bool op_has_input(const graph_node *node, int i) {
  return i < node->input_count && node->inputs[i] != GRAPH_NONE;
}

static inline float graph_scale(const graph_quant *quant, int64_t channel) {
  return quant->count ? quant->scales[quant->count > 1 ? channel : 0] : 1.0F;
}

static inline int32_t graph_zero(const graph_quant *quant, int64_t channel) {
  return quant->count ? quant->zeros[quant->count > 1 ? channel : 0] : 0;
}

#endif
