// The whole file on its way to a graph.
#ifndef COMPILER_IMPORT_ONNX_IMPORTER_H
#define COMPILER_IMPORT_ONNX_IMPORTER_H

#include "compiler/import/import.h"
#include "compiler/import/onnx/node.h"

typedef struct {
  builder *b;
  const import_options *options;
  onnx_context context;
  int name_count, node_count;
  onnx_name *names;  // sorted by text
  onnx_node *nodes;  // in the file's order
  onnx_node **order;
  const char *guessed;  // an input with an open dimension past axis 0 that was taken as 1
  int last_public;      // the latest tensor that is an input or output of the graph
  int pair_count;       // of inputs and outputs that are to become state; the graph owns them
  import_state *pairs;
} onnx_importer;

// link.c. Fills the names, nodes and order. Refuses a name that is defined twice or never, and a cycle.
WEFT_CHECKED weft_status onnx_link(onnx_importer *im, const Onnx__GraphProto *proto);
onnx_name *onnx_find_name(const onnx_importer *im, const char *text);

// sources.c. Makes tensors of the graph's inputs and initialisers.
WEFT_CHECKED weft_status onnx_load_sources(onnx_importer *im, const Onnx__GraphProto *proto);

// Gives the result of a node that failed the type that the file declares, if it can, so that later nodes are checked
// too.
void onnx_stand_in(onnx_importer *im, onnx_name *name);

// branch.c. Gives a copy of the file's graph new lists, in `memory`, with the branch in the node's place.
WEFT_CHECKED weft_status onnx_take_branch(pool *memory, Onnx__GraphProto *g, onnx_decision decision);

// streaming.c. The first pairs the model's inputs and outputs of state, or else has its recurrent nodes keep their own.
// The second lists those nodes' state after the outputs.
WEFT_CHECKED weft_status onnx_plan_stream(onnx_importer *im, const Onnx__GraphProto *proto);
WEFT_CHECKED weft_status onnx_finish_stream(onnx_importer *im);

// results.c. Once a node has its results, gives the graph's outputs among them a tensor and its layer what to show.
void onnx_publish_results(onnx_importer *im, const onnx_node *node);

// Lists the graph's outputs, and says of each layer that has no nodes which layer does its work.
WEFT_CHECKED weft_status onnx_publish_outputs(onnx_importer *im, const Onnx__GraphProto *proto);

#endif
