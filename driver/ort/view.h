// One of the runtime's graphs, read into ONNX's own messages, from which any set of its nodes can be written as a
// model.
#ifndef DRIVER_ORT_VIEW_H
#define DRIVER_ORT_VIEW_H

#include "driver/ort/runtime.h"
#include "onnx.pb-c.h"

typedef struct view_node view_node;

typedef struct view_value {
  const char *name;  // first, to be searched by
  ort_type type;     // with 1 for each open dimension
  bool is_open;      // its shape is not wholly known
  bool is_output;    // of the graph
  Onnx__TensorProto *constant;
  view_node *producer;
  int mark;  // the latest walk that met it
} view_value;

// An entry is NULL where the node leaves one out.
typedef struct {
  size_t count;
  view_value **items;
} view_values;

struct view_node {
  const OrtNode *source;
  size_t id;         // follows the file's order, with the nodes that the runtime added at the end
  bool is_assigned;  // to a provider, in an earlier round
  Onnx__NodeProto proto;
  view_values inputs, outputs, captured;  // the last are read by its subgraphs
  const char *obstacle;                   // why it cannot be written or run in a part, or NULL
};

// Starts zeroed, and owns all that it points to but the runtime's own strings and data.
typedef struct {
  struct view_block *blocks;
  void *values;  // a tree of search.h
  size_t node_count, value_count;
  view_node *nodes;  // each after those that it reads from
  Onnx__OperatorSetIdProto **opsets;
  size_t opset_count;
  int walks;
} view;

WEFT_CHECKED weft_status view_read(view *v, const OrtGraph *graph);
WEFT_CHECKED weft_status view_read_ports(view *v, const OrtNode *node, view_values *inputs, view_values *outputs);
void view_free(view *v);

// Points at `count` zeroed items that last as long as the view, or returns from the caller.
void *view_allocate(view *v, size_t bytes);
#define VIEW_NEW(v, pointer, count) \
  if (!((pointer) = view_allocate(v, (count) * sizeof(__typeof__(*(pointer)))))) return WEFT_NO_MEMORY

// Some of a view's nodes, and the values that they take from outside and give there. No input is a constant.
typedef struct {
  view_node **nodes;
  size_t node_count;
  view_values inputs, outputs;
} view_part;

// Puts the part's nodes in the file's order, which the schedule follows. The model's inputs have no shapes.
// The caller frees `*bytes`.
WEFT_CHECKED weft_status view_write(view *v, const view_part *part, uint8_t **bytes, size_t *size);

#endif
