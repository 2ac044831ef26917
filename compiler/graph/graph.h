// The graph that every importer builds, every pass rewrites, the interpreter runs and the scheduler lowers.
// Images are NHWC. Shapes are static. Nodes are in execution order, and each tensor has at most one producer.
#ifndef COMPILER_GRAPH_GRAPH_H
#define COMPILER_GRAPH_GRAPH_H

#include "driver/base/hosted/pool.h"
#include "weft_tensor.h"

enum { GRAPH_NONE = -1 };

// The most tensors, nodes, layers, inputs or outputs that a graph may have.
enum { GRAPH_MAX_ITEMS = 1 << 20 };

// real = scale x (stored - zero). `count` is 0 (read as scale 1, zero 0), 1, or the number of output channels.
typedef struct {
  int count;
  const float *scales;
  const int32_t *zeros;
} graph_quant;

typedef struct {
  const char *name;
  weft_type type;
  const void *data;   // set for a constant
  graph_quant quant;  // what the file says of it, for --quantize-input; operators use their own
} graph_tensor;

// Whose arithmetic a node follows, bit for bit.
typedef enum { GRAPH_RULE_TFLITE, GRAPH_RULE_ONNX } graph_rule;

// Each file has lines of OP(ENUM_SUFFIX, "name", stem), with the operator's contract above each. See operator.h.
typedef enum {
#define OP(id, name, stem) GRAPH_##id,
#include "compiler/graph/ops.def"
#undef OP
  GRAPH_OP_COUNT
} graph_op;

// Index 0 is the height and index 1 the width.
typedef struct {
  int32_t kernel[2], stride[2], dilation[2], pad_before[2], pad_after[2];
} graph_window;

// An operator reads only the members that its contract names; the others stay 0.
typedef struct {
  graph_op op;
  int layer;  // the source operator that it comes from
  int input_count;
  int *inputs;  // tensor indices; GRAPH_NONE for an optional input that is absent
  int output;
  graph_rule rule;
  graph_quant input_quant[2], output_quant;
  int32_t low, high;  // clamp of an 8-bit result, as stored values; the type's own range when nothing is fused
  graph_window window;
  int32_t groups;
  bool channels_last;  // of the weights; see GRAPH_CONV and GRAPH_MATMUL
  int int_count;       // further attributes, in the order that the operator's contract gives
  const int64_t *ints;
  int real_count;
  const double *reals;
} graph_node;

// The members of a graph_node's initialiser that list its inputs and its `ints`.
#define GRAPH_INPUTS(...) .inputs = (int[]){__VA_ARGS__}, .input_count = sizeof((int[]){__VA_ARGS__}) / sizeof(int)
#define GRAPH_INTS(...) \
  .ints = (int64_t[]){__VA_ARGS__}, .int_count = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

// One operator of the source file, in the file's order. Reports have a row for each.
typedef struct {
  const char *name, *op;
  int output;           // the tensor that holds its result, or GRAPH_NONE once that no longer exists
  bool channels_first;  // that tensor is [N, ..., C], but the source has it as [N, C, ...]
  int merged_into;      // if it has no nodes: the layer whose nodes do its work, or GRAPH_NONE if none is left to do
} graph_layer;

typedef struct weft_graph {
  pool memory;  // owns everything that the graph points to
  int tensor_count, node_count, layer_count, input_count, output_count;
  graph_tensor *tensors;
  graph_node *nodes;
  graph_layer *layers;
  int *inputs, *outputs;
  const char **input_aliases, **output_aliases;  // for each, NULL or a second name, such as a TFLite signature's
} graph;

// A graph's inputs, or its outputs.
typedef struct {
  int count;
  const int *tensors;
  const char **aliases;
} graph_ports;

static inline graph_ports graph_inputs(const graph *g) {
  return (graph_ports){g->input_count, g->inputs, g->input_aliases};
}

static inline graph_ports graph_outputs(const graph *g) {
  return (graph_ports){g->output_count, g->outputs, g->output_aliases};
}

// The port whose tensor has this name, or else the one with this alias, or else GRAPH_NONE.
int graph_find_port(const graph *g, graph_ports ports, const char *name);

WEFT_CHECKED weft_status graph_create(graph **created);
WEFT_CHECKED weft_status graph_clone(const graph *source, graph **clone);
void graph_destroy(graph *g);

// These copy all that their arguments point to, and may move the array that they add to. `data` is NULL unless the
// tensor is a constant.
WEFT_CHECKED weft_status graph_add_tensor(graph *g, const char *name, const weft_type *type, const void *data,
                                          int *index);
WEFT_CHECKED weft_status graph_add_node(graph *g, const graph_node *node);
WEFT_CHECKED weft_status graph_add_layer(graph *g, const char *name, const char *op, int *index);
WEFT_CHECKED weft_status graph_add_input(graph *g, int tensor);
WEFT_CHECKED weft_status graph_add_output(graph *g, int tensor);
WEFT_CHECKED weft_status graph_set_alias(graph *g, graph_ports ports, int port, const char *alias);
WEFT_CHECKED weft_status graph_copy_quant(graph *g, const graph_quant *source, graph_quant *copy);

// Checks indices, order and every operator's contract. Whatever passes can be interpreted and compiled safely.
WEFT_CHECKED weft_status graph_check(const graph *g);

// The same for one node, which need not be in the graph yet. The message does not name the node.
WEFT_CHECKED weft_status graph_check_node(const graph *g, const graph_node *node);

// Puts the layer and operator before the message unless `status` is WEFT_OK. Returns `status`.
weft_status graph_error_at_node(weft_status status, const graph *g, const graph_node *node);

const char *graph_op_name(graph_op op);

// Outputs x kernel volume for a convolution or matrix product, else 0.
int64_t graph_node_macs(const graph *g, const graph_node *node);

static inline float graph_scale(const graph_quant *quant, int64_t channel) {
  return quant->count ? quant->scales[quant->count > 1 ? channel : 0] : 1.0F;
}

static inline int32_t graph_zero(const graph_quant *quant, int64_t channel) {
  return quant->count ? quant->zeros[quant->count > 1 ? channel : 0] : 0;
}

#endif
