// The graph that every importer builds, every pass rewrites, the interpreter runs and the scheduler lowers.
// Images are NHWC. Shapes are static. Nodes are in execution order, and each tensor has at most one producer.
#ifndef COMPILER_GRAPH_GRAPH_H
#define COMPILER_GRAPH_GRAPH_H

#include "driver/base/hosted/pool.h"
#include "driver/base/kernels/registry.h"
#include "driver/base/kernels/shapes.h"

// The most tensors, nodes, layers, inputs or outputs that a graph may have.
enum { GRAPH_MAX_ITEMS = 1 << 20, GRAPH_MAX_STATES = 1024 };

typedef struct {
  const char *name;
  weft_type type;
  const void *data;   // set for a constant
  graph_quant quant;  // what the file says of it, for --quantize-input; operators use their own
} graph_tensor;

// One operator of the source file, in the file's order. Reports have a row for each.
typedef struct {
  const char *name, *op;
  int output;           // the tensor that holds its result, or GRAPH_NONE once that no longer exists
  bool channels_first;  // that tensor is [N, ..., C], but the source has it as [N, C, ...]
  int merged_into;      // if it has no nodes: the layer whose nodes do its work, or GRAPH_NONE if none is left to do
} graph_layer;

typedef struct {
  pool memory;  // owns everything that the graph points to
  int tensor_count, node_count, layer_count, input_count, output_count;
  graph_tensor *tensors;
  graph_node *nodes;
  graph_layer *layers;
  int *inputs, *outputs;
  const char **input_aliases, **output_aliases;  // for each, NULL or a second name, such as a TFLite signature's
  // The last inputs, this many, last from run to run. The outputs end with their next values and then their first ones,
  // which are constants. Only the runtime treats these ports differently from the others.
  int state_count;
} graph;

// The inputs that a caller gives, or the outputs that it gets: those that are not state.
typedef struct {
  int count;
  const int *tensors;
  const char **aliases;
} graph_ports;

static inline graph_ports graph_inputs(const graph *g) {
  return (graph_ports){g->input_count - g->state_count, g->inputs, g->input_aliases};
}

static inline graph_ports graph_outputs(const graph *g) {
  return (graph_ports){g->output_count - 2 * g->state_count, g->outputs, g->output_aliases};
}

// The port whose tensor has this name, or else the one with this alias, or else GRAPH_NONE.
int graph_find_port(const graph *g, graph_ports ports, const char *name);

WEFT_CHECKED weft_status graph_create(graph **created);
WEFT_CHECKED weft_status graph_clone(const graph *source, graph **clone);
void graph_destroy(graph *g);

// These copy all that their arguments point to, and may move the array that they add to. `data` is NULL unless the
// tensor is a constant. A node keeps only the attributes that its operator has.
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

// Checks the node but for its output, whose type it completes as op_rule says.
WEFT_CHECKED weft_status graph_infer(const graph *g, const graph_node *node, weft_type *type);

// The node's inputs as its operator takes them, with the data of constants. The caller frees the list. NULL if memory
// runs out.
weft_tensor *graph_operands(const graph *g, const graph_node *node);

// Puts the layer and operator before the message unless `status` is WEFT_OK. Returns `status`.
weft_status graph_error_at_node(weft_status status, const graph *g, const graph_node *node);

const char *graph_op_name(graph_op op);

// A node of this operator with no inputs, and each attribute as it is when left out.
graph_node graph_blank_node(graph_op op);

// Whether two nodes have the same operator and attributes.
bool graph_same_operation(const graph_node *a, const graph_node *b);
bool graph_same_quant(const graph_quant *a, const graph_quant *b);

// Outputs x kernel volume for a convolution or matrix product, else 0.
int64_t graph_node_macs(const graph *g, const graph_node *node);

static inline const weft_type *op_input(const graph *g, const graph_node *node, int i) {
  return &g->tensors[node->inputs[i]].type;
}

static inline const weft_type *op_output(const graph *g, const graph_node *node) {
  return &g->tensors[node->output].type;
}

#endif
