// The importer's view of the file: named values, the nodes between them, and each node's inputs and attributes.
#ifndef COMPILER_IMPORT_ONNX_IMPORTER_H
#define COMPILER_IMPORT_ONNX_IMPORTER_H

#include "compiler/graph/graph.h"
#include "compiler/import/import.h"
#include "compiler/import/onnx/file.h"
#include "driver/base/kernels/choices.h"

typedef struct {
  graph_quant values;
  weft_dtype dtype;  // of the stored values
  int axis;          // along which they vary, if there are several
} onnx_quant;

// A value of the model is a graph tensor plus work that has been put off, since its consumer may make it needless.
// Transposes are put off, so that an image stays NHWC from one layer to the next. So is anything computed element by
// element from one 8-bit tensor, so that a quantised operator can take the bytes, or the whole chain becomes a table.
typedef struct {
  weft_type type;  // as the model sees it
  int tensor;
  int axes[WEFT_MAX_RANK];  // for each axis of the tensor, the model's axis that it is
  bool reshaped;            // the axes are those of the value before a reshape to `type`
  onnx_quant dequantize;    // if it has a count, the value is the tensor dequantised
  int lookup;               // unless GRAPH_NONE, the value is this constant [256] indexed by the tensor's bytes
} onnx_value;

typedef struct onnx_node onnx_node;

typedef struct {
  const char *text;
  const Onnx__TensorProto *initializer;
  const Onnx__ValueInfoProto *input;
  const weft_tensor *offer;  // what the user has at hand for that input
  onnx_node *producer;
  onnx_node **consumers;  // of its elements; those that read only its shape are left out
  int consumer_count;
  bool is_output;
  bool is_parameter;     // some node needs it to be a constant
  bool varies;           // it depends on an input of the graph
  bool half;             // float16 in the file, float32 here
  bool defined;          // `value` is set. It stays false downstream of a refused node.
  bool channels_last;    // in ONNX Runtime
  bool meets_transpose;  // there, a transpose of it could be pushed on until it cancels
  bool pinned;           // there, something needs it in the model's layout
  const char *refusal;   // why an initialiser could not be read
  onnx_value value;
  int exported;  // the tensor that the graph gives out, if `is_output`
} onnx_name;

typedef struct onnx_importer onnx_importer;

typedef struct {
  const char *name;
  weft_status (*import)(onnx_importer *im);
  uint16_t required;  // a bit for each input that must be present
  int variant;        // tells apart the operators that share a function
  unsigned traits;
  uint16_t constant;  // a bit for each input that must be a constant; see onnx_needs_constant
} onnx_operator;

enum {
  ONNX_MICROSOFT = 1,    // of the domain com.microsoft
  ONNX_QUANTIZED = 2,    // marks a model as quantised
  ONNX_PROPAGATES = 4,   // ONNX Runtime moves QuantizeLinear and DequantizeLinear across it
  ONNX_PINS_LAYOUT = 8,  // ONNX Runtime moves no transpose across it
};

struct onnx_node {
  const Onnx__NodeProto *proto;
  const onnx_operator *op;  // NULL if unknown
  int layer;
  onnx_name **inputs, **outputs;  // NULL where one is left out
  onnx_quant *merged;             // replaces the parameters of a QuantizeLinear or DequantizeLinear
};

struct onnx_importer {
  graph *g;
  const import_options *options;
  pool memory;
  int64_t opset;
  int name_count, node_count;
  onnx_name *names;  // sorted by text
  onnx_node *nodes;  // in the file's order
  onnx_node **order;
  const onnx_node *node;  // being imported
  int64_t fold_budget;    // bytes of constants that may still be computed
  const char *guessed;    // an input with an open dimension past axis 0 that was taken as 1
  int last_public;        // the latest tensor that is an input or output of the graph
};

// Fills the names, nodes and order. Refuses a name that is defined twice or never, and a cycle.
WEFT_CHECKED weft_status onnx_link(onnx_importer *im, const Onnx__GraphProto *proto);
onnx_name *onnx_find_name(const onnx_importer *im, const char *text);
const onnx_operator *onnx_find_operator(const Onnx__NodeProto *proto);
bool onnx_needs_constant(const onnx_node *node, size_t input);
const char *onnx_node_name(const onnx_node *node);
bool onnx_is(const onnx_node *node, const char *op);

// The node that alone reads a value, as its first input, or NULL. An output of the graph has none.
onnx_node *onnx_sole_consumer(const onnx_name *name);

// NULL if the input is left out.
const onnx_value *onnx_input(const onnx_node *node, size_t i);
WEFT_CHECKED weft_status onnx_constant_input(onnx_importer *im, const onnx_node *node, size_t i, weft_tensor *constant);

const Onnx__AttributeProto *onnx_attribute(const onnx_node *node, const char *name);
int64_t onnx_int(const onnx_node *node, const char *name, int64_t otherwise);
float onnx_float(const onnx_node *node, const char *name, float otherwise);
bool onnx_string_is(const onnx_node *node, const char *name, const char *otherwise, const char *text);

typedef struct {
  bool given;
  size_t count;
  const int64_t *items;
} onnx_list;

// Integers that older opsets keep in an attribute and newer ones in a constant input.
WEFT_CHECKED weft_status onnx_ints(onnx_importer *im, const char *attribute, size_t input, onnx_list *list);

// A bit for each axis. A negative one counts from the end.
WEFT_CHECKED weft_status onnx_axis_set(const onnx_list *axes, int rank, unsigned *set);

// Makes tensors of the graph's inputs and initialisers.
WEFT_CHECKED weft_status onnx_load_sources(onnx_importer *im, const Onnx__GraphProto *proto);

// Gives output `i` of the current node its value.
WEFT_CHECKED weft_status onnx_define(onnx_importer *im, size_t i, onnx_value value);

// Once the graph is whole, says of each layer that has no nodes which layer does its work.
WEFT_CHECKED weft_status onnx_note_merged_layers(onnx_importer *im);

#endif
