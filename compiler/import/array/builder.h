// Builds a graph from array expressions, for the StableHLO importer and the operator API. It folds constants, merges
// chains of reshapes and transposes, and postpones broadcasts, so that what is left is easy to match.
//
// Functions take and return tensor indices. After a failure they return BUILDER_FAILED, a valid scalar, and `status`
// keeps the first failure; so a run of calls needs one check.
#ifndef COMPILER_IMPORT_ARRAY_BUILDER_H
#define COMPILER_IMPORT_ARRAY_BUILDER_H

#include "compiler/graph/array_cell.h"
#include "compiler/graph/graph.h"

enum { BUILDER_FAILED = 0, BUILDER_MAX_TENSORS = 1 << 18 };

typedef struct {
  int producer;        // a node, or GRAPH_NONE
  int replacement;     // the tensor that its readers get instead, or GRAPH_NONE
  const char *source;  // the operator that it comes from
} builder_note;

typedef struct {
  graph *g;  // a draft, with dead nodes and no layers
  weft_status status;
  const char *source;  // names the layers made from now on; it must outlive the builder
  builder_note *notes;
  int64_t fold_bytes;  // what folding may still allocate
} builder;

WEFT_CHECKED weft_status builder_start(builder *b);

// Fuses what it can, and moves what the outputs need into a checked graph. Frees the builder, even after a failure.
WEFT_CHECKED weft_status builder_finish(builder *b, graph **built);

// Records a failure, unless there is one already. Returns whether all is well.
bool builder_try(builder *b, weft_status status);
#define BUILDER_FAIL(b, code, ...) \
  ((b)->status == WEFT_OK ? (void)builder_try(b, WEFT_FAIL(code, __VA_ARGS__)) : (void)0, BUILDER_FAILED)

static inline weft_type builder_type(const builder *b, int t) { return b->g->tensors[t].type; }
static inline weft_dtype builder_dtype(const builder *b, int t) { return b->g->tensors[t].type.dtype; }
static inline int64_t builder_elements(const builder *b, int t) { return weft_type_elements(&b->g->tensors[t].type); }
static inline const void *builder_data(const builder *b, int t) { return b->g->tensors[t].data; }

// The node that makes t, if it is of this kind; else NULL.
const graph_node *builder_made_by(const builder *b, int t, graph_op op);
const graph_node *builder_made_by_binary(const builder *b, int t, array_binary function);

// What t is a broadcast of, at the same rank; or t.
int builder_unbroadcast(const builder *b, int t);

// Whether t is a constant of one element, or a broadcast of one.
bool builder_is_scalar(const builder *b, int t, double *value);

int builder_input(builder *b, const char *name, weft_type type);
void builder_output(builder *b, int t);
int builder_constant(builder *b, weft_type type, const void *data);
int builder_scalar(builder *b, weft_dtype dtype, double value);

// Adds a node, whose output is set here, as it is.
int builder_node(builder *b, graph_node node, weft_type type);

// These ignore the dtype of `shape`.
int builder_reshape(builder *b, int x, weft_type shape);
int builder_broadcast(builder *b, int x, weft_type shape);  // as in NumPy

// order[i] is the axis of x that becomes axis i.
int builder_transpose(builder *b, int x, const int64_t *order);
bool builder_transpose_is_free(const builder *b, int x, const int64_t *order);

// As GRAPH_SLICE and GRAPH_SPREAD, on one axis.
int builder_slice_axis(builder *b, int x, int axis, int64_t first, int64_t step, int64_t count);
int builder_spread_axis(builder *b, int x, int fill, int axis, int64_t before, int64_t after, int64_t between);

// An element-wise operator, computed before its operands are broadcast. `function` is its int, if it has one.
int builder_map(builder *b, graph_op op, int64_t function, weft_dtype dtype, int count, const int *inputs);
int builder_convert(builder *b, int x, weft_dtype dtype);
int builder_unary(builder *b, array_unary function, int x);
int builder_binary(builder *b, array_binary function, int x, int y);

#endif
