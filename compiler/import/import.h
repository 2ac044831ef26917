// Turns a model file into a graph.
#ifndef COMPILER_IMPORT_IMPORT_H
#define COMPILER_IMPORT_IMPORT_H

#include "compiler/graph/graph.h"
#include "driver/base/hosted/text.h"

typedef struct {
  const char *name;
  weft_tensor value;
} import_constant;

// An input that takes an output's value from the run before. Both are named.
typedef struct {
  const char *input, *output;
} import_state;

// Marks a model as a part of a framework's. Offers then give their inputs' whole types, and no values.
typedef struct {
  // May be NULL. Hears how each node fared, with weft_last_error() as the reason for a failure. The import then goes on
  // past a node that is malformed, as it does past one that is not supported.
  void (*hear)(void *context, int node, const graph_layer *layer, weft_status status);
  void *context;
} import_part;

// Zeroed options are the defaults.
typedef struct {
  const char *path;       // of the model's file, to find its external data; NULL refuses a model that has any
  const char *signature;  // which of a TFLite file's; NULL means serving_default, or the only one
  graph_rule oracle;      // for a TFLite file: GRAPH_RULE_TFLITE or GRAPH_RULE_LITERT
  // The inputs that the user has at hand; a NULL name means the input at that position. Open dimensions take their
  // shapes, and the ONNX importer binds one where it needs a constant. An unused offer is no error.
  int offered_count;
  const import_constant *offered;
  const import_part *part;  // NULL for a whole model
  int state_count;
  const import_state *states;
  bool streams;  // if there are no `states`: an ONNX model's recurrent nodes go on where the run before ended
} import_options;

// Tells TFLite, ONNX, StableHLO and the graph's own text apart by the bytes. `options` may be NULL. The graph has
// passed graph_check and points at nothing of the caller's.
WEFT_CHECKED weft_status import_model(const void *bytes, size_t size, const import_options *options, graph **imported);

// For qsort and bsearch, on items that start with a string.
int import_compare_names(const void *a, const void *b);

// What a TFLite or ONNX file says of itself, whether or not it can be imported. Starts zeroed; free `memory`.
typedef struct {
  pool memory;
  int port_count, node_count;
  struct import_port {
    const char *kind, *name, *type;  // an open dimension in the type is its name, or "?"
  } * ports;
  const char **ops;  // of each node
} import_outline;

WEFT_CHECKED weft_status import_read_outline(const void *bytes, size_t size, const char *signature,
                                             import_outline *outline);

// The rest is for the importers.
WEFT_CHECKED weft_status import_tflite_outline(const void *bytes, size_t size, const char *signature,
                                               import_outline *outline);
WEFT_CHECKED weft_status import_onnx_outline(const void *bytes, size_t size, import_outline *outline);

// Whether Weft has a dtype of this name.
bool import_find_dtype(const char *name, weft_dtype *dtype);

// From the bits of a float16.
float import_widen_half(uint16_t half);

// These copy their text. The first frees `type`.
WEFT_CHECKED weft_status import_add_port(import_outline *outline, const char *kind, const char *name,
                                         text_buffer *type);
WEFT_CHECKED weft_status import_add_op(import_outline *outline, const char *op);

WEFT_CHECKED weft_status import_tflite(const void *bytes, size_t size, const import_options *options, graph **imported);
WEFT_CHECKED weft_status import_onnx(const void *bytes, size_t size, const import_options *options, graph **imported);

// Makes state of the inputs of a finished graph, which it destroys on failure. Each starts as its offer, or as zeros.
WEFT_CHECKED weft_status import_keep_states(const import_options *options, const import_state *states, int count,
                                            graph **g);

// Tells a part's listener how the node of this layer fared, and returns the status to go on with.
WEFT_CHECKED weft_status import_tell(const import_options *options, const graph *g, int layer, weft_status status);

// Collects the nodes that cannot be imported, so that one message lists them all. Starts zeroed.
typedef struct {
  pool memory;
  int count;
  int unchecked;  // nodes that cannot be judged without the result of a refused one
  struct import_refusal *items;
} import_refusals;

// Records a node, with weft_last_error() as the reason. Nodes with the same operator and reason share a line.
WEFT_CHECKED weft_status import_refuse(import_refusals *refusals, const char *node_name, const char *op);

// Frees the collector. Returns `status` if that is a failure or nothing was refused, and otherwise WEFT_UNSUPPORTED
// with the list. `advice`, such as how to quantise, may be NULL.
WEFT_CHECKED weft_status import_finish_refusals(import_refusals *refusals, weft_status status, const char *advice);

#endif
