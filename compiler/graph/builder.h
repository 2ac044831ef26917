// The one way to build a graph, for every importer and for weft_graph.h. It checks each node, infers its type, and
// folds constants. compiler/ops has constructors on top of it.
//
// Functions take and return tensor indices. After a failure they return BUILDER_FAILED, a valid scalar, and `status`
// keeps the first failure; so a run of calls needs one check. An importer that lists every refusal clears `status`.
#ifndef COMPILER_GRAPH_BUILDER_H
#define COMPILER_GRAPH_BUILDER_H

#include "compiler/graph/graph.h"
#include "driver/base/kernels/cell.h"

enum { BUILDER_FAILED = 0, BUILDER_MAX_TENSORS = 1 << 18 };

typedef struct {
  int producer;        // a node, or GRAPH_NONE
  int replacement;     // the tensor that its readers get instead, or GRAPH_NONE
  int absorber;        // the layer whose whole operator has taken over its work, or GRAPH_NONE
  const char *source;  // the operator that it comes from
  bool bound;  // an input that became a constant; it stays even if nothing reads it, to show which value was taken
} builder_note;

typedef struct {
  graph *g;  // a draft, which may have dead nodes and tensors
  weft_status status;
  builder_note *notes;
  int64_t fold_bytes;  // what folding may still allocate

  // For the nodes that are added from now on.
  graph_rule rule;     // unless the node asks for another
  int layer;           // or GRAPH_NONE to give each a layer of its own
  const char *source;  // names such a layer; it must outlive the builder
} builder;

WEFT_CHECKED weft_status builder_start(builder *b);

// A second builder with the same draft.
WEFT_CHECKED weft_status builder_clone(const builder *b, builder *clone);

// Makes a checked graph of the inputs, the layers and all that their outputs and the graph's need. Nodes that were
// given a layer keep their order, and tensors without a name get one. Frees the builder, even after a failure.
WEFT_CHECKED weft_status builder_finish(builder *b, graph **built);

// Records a failure, unless there is one already. Returns whether all is well.
bool builder_try(builder *b, weft_status status);
#define BUILDER_FAIL(b, code, ...) \
  ((b)->status == WEFT_OK ? (void)builder_try(b, WEFT_FAIL(code, __VA_ARGS__)) : (void)0, BUILDER_FAILED)

static inline weft_type builder_type(const builder *b, int t) { return b->g->tensors[t].type; }
static inline weft_dtype builder_dtype(const builder *b, int t) { return b->g->tensors[t].type.dtype; }
static inline int64_t builder_elements(const builder *b, int t) { return weft_type_elements(&b->g->tensors[t].type); }
static inline const void *builder_data(const builder *b, int t) { return b->g->tensors[t].data; }

// The node that makes t, or NULL; and that node only if it is of this kind. It moves when another is added.
const graph_node *builder_producer(const builder *b, int t);
const graph_node *builder_made_by(const builder *b, int t, graph_op op);
const graph_node *builder_made_by_binary(const builder *b, int t, array_binary function);

// What t is a broadcast of, or t.
int builder_unbroadcast(const builder *b, int t);

// Whether t is a constant of one element, or a broadcast of one.
bool builder_is_scalar(const builder *b, int t, double *value);

// Adds a layer, which becomes the current one, and returns its index.
int builder_layer(builder *b, const char *name, const char *op);
void builder_name(builder *b, int t, const char *name);

int builder_input(builder *b, const char *name, weft_type type);
void builder_output(builder *b, int t);
int builder_constant(builder *b, weft_type type, const void *data);
int builder_scalar(builder *b, weft_dtype dtype, double value);

// Adds a node whose output has this type, and returns that. If the inputs are constants, the output may be one too.
int builder_node(builder *b, graph_node node, weft_type type);

// The same with the type from the operator's shape rule, which takes `dtype` where it leaves that free.
int builder_infer(builder *b, graph_node node, weft_dtype dtype);

// As builder_node, but never folded.
int builder_keep(builder *b, graph_node node, weft_type type);

// Gives the readers of `old`, and its name, to the tensor `better`, which must not depend on it.
void builder_replace(builder *b, int old, int better);

// What the readers of t get, after all replacements. GRAPH_NONE stays so.
int builder_resolve(const builder *b, int t);

#endif
