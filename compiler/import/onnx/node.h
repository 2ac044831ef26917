// The importer's view of the file: named values, the nodes between them, and each node's inputs and attributes.
#ifndef COMPILER_IMPORT_ONNX_NODE_H
#define COMPILER_IMPORT_ONNX_NODE_H

#include "compiler/import/onnx/file.h"
#include "compiler/ops/lazy/map.h"

typedef struct onnx_node onnx_node;

typedef struct {
  const char *text;
  const Onnx__TensorProto *initializer;
  const Onnx__ValueInfoProto *input;
  const Onnx__ValueInfoProto *declared;  // what the file says of a node's result, if anything
  const weft_tensor *offer;              // what the user has at hand for that input
  onnx_node *producer;
  onnx_node **consumers;  // of its elements; those that read only its shape are left out
  int consumer_count;
  bool is_output;
  bool is_parameter;     // some node needs it to be a constant
  bool varies;           // it depends on an input of the graph
  bool half;             // float16 in the file, float32 here
  bool defined;          // `value` is set. It may stay false downstream of a refused node.
  bool doubtful;         // it comes from a stand-in for the result of a refused node
  bool channels_last;    // in ONNX Runtime
  bool meets_transpose;  // there, a transpose of it could be pushed on until it cancels
  bool pinned;           // there, something needs it in the model's layout
  const char *refusal;   // why an input or an initialiser could not be read
  lazy value;
  int exported;  // the tensor that the graph gives out, if `is_output`
} onnx_name;

// Which way an If goes.
typedef struct {
  int node;
  const Onnx__GraphProto *branch;  // NULL until one is known
} onnx_decision;

// What every node may need.
typedef struct {
  pool memory;
  const char *path;
  int64_t opset;
  bool is_float;  // the model has products, and nothing quantised
  bool carries;   // forward recurrent nodes keep their state from run to run
  int carried_count;
  struct onnx_carried {
    int next, first;  // tensors
  } * carried;
  bool is_part;  // of a framework's model, whose nodes must keep their numbers
  onnx_decision decision;
} onnx_context;

// Gives the node's first result from x, its first operand. A float operator and its QLinear form share one function:
// operands come dequantised, and the result is quantised afterwards.
typedef lazy onnx_import(builder *b, const onnx_node *node, lazy x);

typedef struct {
  const char *name;
  onnx_import *import;
  int required;  // operands
  int variant;   // tells apart the operators that share a function
  unsigned traits;
  uint16_t constant;     // inputs that must be constants, besides scales and zero points
  uint16_t dequantized;  // inputs that a scale and a zero point follow; the three are one operand
  uint16_t result;       // the input that is the result's scale, which a zero point follows
} onnx_operator;

enum {
  ONNX_MICROSOFT = 1,     // of the domain com.microsoft
  ONNX_INTEGER = 2,       // marks a model as quantised, though it has no scales as inputs
  ONNX_VARIADIC = 4,      // its dequantised input repeats
  ONNX_TABULATES = 8,     // on bytes it is a table, which is made here so that reports charge it to this layer
  ONNX_PROPAGATES = 16,   // ONNX Runtime moves QuantizeLinear and DequantizeLinear across it
  ONNX_PINS_LAYOUT = 32,  // ONNX Runtime moves no transpose across it
};

struct onnx_node {
  const Onnx__NodeProto *proto;
  const onnx_operator *op;  // NULL if unknown
  onnx_context *context;
  int layer;
  onnx_name **inputs, **outputs;  // NULL where one is left out
  lazy_quant *merged;             // replaces the parameters of a QuantizeLinear or DequantizeLinear
  int operand_count;
  lazy *operands;     // with no tensor where one is left out
  lazy_quant result;  // its own, or that of the QuantizeLinear that ONNX Runtime would place right after it
};

const char *onnx_node_name(const onnx_node *node);
bool onnx_is(const onnx_node *node, const char *op);
static inline bool onnx_has_trait(const onnx_node *node, unsigned trait) {
  return node->op && node->op->traits & trait;
}

// Whether the input is in one of its operator's sets.
bool onnx_input_in(const onnx_node *node, unsigned set, size_t input);
bool onnx_needs_constant(const onnx_node *node, size_t input);

// NULL if it is left out.
const lazy *onnx_input(const onnx_node *node, size_t i);
const lazy *onnx_operand(const onnx_node *node, int i);
WEFT_CHECKED weft_status onnx_constant_input(builder *b, const onnx_node *node, size_t i, weft_tensor *constant);

// The first operand, for a node that works along its last axis. Plain floats take the model's order for all later
// readers too; otherwise one transpose, such as that of a vision transformer's patches, would be put off through every
// residual.
lazy onnx_rows(builder *b, const onnx_node *node, lazy x);

// Gives output `i` its value, if the file wants it.
void onnx_define(const onnx_node *node, size_t i, lazy value);

const Onnx__AttributeProto *onnx_attribute(const onnx_node *node, const char *name);
int64_t onnx_int(const onnx_node *node, const char *name, int64_t otherwise);
float onnx_float(const onnx_node *node, const char *name, float otherwise);

// Which of the words the attribute is, or -1. The first is the default.
#define ONNX_CHOICE(node, name, ...) onnx_choice(node, name, (const char *const[]){__VA_ARGS__, NULL})
int onnx_choice(const onnx_node *node, const char *name, const char *const *words);

typedef struct {
  bool given;
  size_t count;
  const int64_t *items;
} onnx_list;

// The rest fail in the builder, and then give nothing or 0.

// Integers that older opsets keep in an attribute and newer ones in a constant input.
#define ONNX_NO_INPUT SIZE_MAX
onnx_list onnx_ints(builder *b, const onnx_node *node, const char *attribute, size_t input);

// A negative axis counts from the end. A set has a bit for each axis.
int onnx_axis(builder *b, int64_t given, int rank);
unsigned onnx_axis_set(builder *b, onnx_list axes, int rank);

#endif
