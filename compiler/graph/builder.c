#include "compiler/graph/builder.h"

#include <string.h>

#include "compiler/graph/interpret.h"

// Folding may allocate this much, and this many times the constants that it was given.
enum { FOLD_BYTES = 64 << 20, FOLD_FACTOR = 16, FOLD_SMALL_ELEMENTS = 1 << 16, FOLD_MACS_PER_BYTE = 64 };

bool builder_try(builder *b, weft_status status) {
  if (b->status == WEFT_OK) b->status = status;
  return b->status == WEFT_OK;
}

static int add_tensor(builder *b, const char *name, const weft_type *type, const void *data) {
  if (b->status != WEFT_OK || !builder_try(b, weft_type_check(type))) return BUILDER_FAILED;
  int t = b->g->tensor_count;
  if (t == BUILDER_MAX_TENSORS)
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "the model has more than %d values, with any calls and loops unrolled",
                        BUILDER_MAX_TENSORS);
  builder_note *notes = pool_grow(&b->g->memory, b->notes, t, sizeof *notes);
  if (!notes) return BUILDER_FAIL(b, WEFT_NO_MEMORY, "out of host memory for the graph");
  b->notes = notes;
  notes[t] = (builder_note){GRAPH_NONE, GRAPH_NONE, GRAPH_NONE, b->source, false};
  return builder_try(b, graph_add_tensor(b->g, name, type, data, &t)) ? t : BUILDER_FAILED;
}

weft_status builder_start(builder *b) {
  *b = (builder){.fold_bytes = FOLD_BYTES, .layer = GRAPH_NONE, .source = ""};
  WEFT_TRY(graph_create(&b->g));
  builder_scalar(b, WEFT_INT32, 0);  // BUILDER_FAILED
  if (b->status != WEFT_OK) graph_destroy(b->g);
  return b->status;
}

weft_status builder_clone(const builder *b, builder *clone) {
  *clone = *b;
  clone->notes = NULL;
  WEFT_TRY(graph_clone(b->g, &clone->g));
  for (int t = 0; t < b->g->tensor_count; t++) {
    clone->notes = pool_grow(&clone->g->memory, clone->notes, t, sizeof *clone->notes);
    if (!clone->notes) return graph_destroy(clone->g), WEFT_NO_MEMORY;
    clone->notes[t] = b->notes[t];
  }
  return WEFT_OK;
}

const graph_node *builder_producer(const builder *b, int t) {
  return b->notes[t].producer == GRAPH_NONE ? NULL : &b->g->nodes[b->notes[t].producer];
}

const graph_node *builder_made_by(const builder *b, int t, graph_op op) {
  const graph_node *node = builder_producer(b, t);
  return node && node->op == op ? node : NULL;
}

const graph_node *builder_made_by_binary(const builder *b, int t, array_binary function) {
  const graph_node *node = builder_made_by(b, t, GRAPH_BINARY);
  return node && node->binary.function == function ? node : NULL;
}

int builder_unbroadcast(const builder *b, int t) {
  const graph_node *node = builder_made_by(b, t, GRAPH_BROADCAST);
  return node && !node->broadcast.placed ? node->inputs[0] : t;
}

bool builder_is_scalar(const builder *b, int t, double *value) {
  t = builder_unbroadcast(b, t);
  if (!builder_data(b, t) || builder_elements(b, t) != 1) return false;
  *value =
      array_convert(builder_dtype(b, t), WEFT_FLOAT64, array_load(builder_dtype(b, t), builder_data(b, t), 0)).real;
  return true;
}

int builder_layer(builder *b, const char *name, const char *op) {
  if (b->status == WEFT_OK) builder_try(b, graph_add_layer(b->g, name, op, &b->layer));
  return b->layer;
}

void builder_name(builder *b, int t, const char *name) {
  const char *copy = b->status == WEFT_OK ? pool_copy(&b->g->memory, name, strlen(name) + 1) : NULL;
  if (builder_try(b, copy ? WEFT_OK : WEFT_NO_MEMORY)) b->g->tensors[t].name = copy;
}

int builder_input(builder *b, const char *name, weft_type type) {
  int t = add_tensor(b, name, &type, NULL);
  if (b->status == WEFT_OK) builder_try(b, graph_add_input(b->g, t));
  return t;
}

void builder_output(builder *b, int t) {
  if (b->status == WEFT_OK) builder_try(b, graph_add_output(b->g, t));
}

int builder_constant(builder *b, weft_type type, const void *data) {
  int t = add_tensor(b, NULL, &type, data);
  if (b->status == WEFT_OK) b->fold_bytes += FOLD_FACTOR * (int64_t)weft_type_bytes(&type);
  return t;
}

int builder_scalar(builder *b, weft_dtype dtype, double value) {
  union {
    int64_t whole;
    double real;
  } stored;
  array_store(dtype, &stored, 0, array_convert(WEFT_FLOAT64, dtype, (array_cell){.real = value}));
  return builder_constant(b, (weft_type){.dtype = dtype}, &stored);
}

// What folding would cost in bytes read and written, or -1 if the node should wait until the model runs. A product
// also pays for its multiplies, and the work of other windows has no such bound. Any other result that is much larger
// than its inputs is better made when it is needed.
static int64_t folding_cost(const builder *b, const graph_node *node) {
  if (!interpret_can_fold(b->g, node)) return -1;
  int64_t macs = graph_node_macs(b->g, node);
  if (!macs && (node->op == GRAPH_REDUCE_WINDOW || node->window.kernel[0])) return -1;
  int64_t read = 0, written = builder_elements(b, node->output);
  for (int i = 0; i < node->input_count; i++) read += op_has_input(node, i) ? builder_elements(b, node->inputs[i]) : 0;
  if (!macs && written > FOLD_SMALL_ELEMENTS + read) return -1;
  bool picks = node->op == GRAPH_SLICE || node->op == GRAPH_GATHER;
  return (int64_t)weft_type_bytes(op_output(b->g, node)) + (picks ? 0 : read) + macs / FOLD_MACS_PER_BYTE;
}

static int add_node(builder *b, graph_node node, const weft_type *type, bool may_fold) {
  node.layer = b->layer;
  if (!node.rule) node.rule = b->rule;
  node.output = add_tensor(b, NULL, type, NULL);
  if (b->status != WEFT_OK || !builder_try(b, graph_check_node(b->g, &node))) return BUILDER_FAILED;
  if (weft_type_elements(type) == 0) return builder_constant(b, *type, "");
  int64_t cost = may_fold ? folding_cost(b, &node) : -1;
  if (cost >= 0 && cost <= b->fold_bytes) {
    b->fold_bytes -= cost;
    return builder_try(b, interpret_fold(b->g, &node)) ? node.output : BUILDER_FAILED;
  }
  if (!builder_try(b, graph_add_node(b->g, &node))) return BUILDER_FAILED;
  b->notes[node.output].producer = b->g->node_count - 1;
  return node.output;
}

int builder_node(builder *b, graph_node node, weft_type type) { return add_node(b, node, &type, true); }

int builder_keep(builder *b, graph_node node, weft_type type) { return add_node(b, node, &type, false); }

int builder_infer(builder *b, graph_node node, weft_dtype dtype) {
  weft_type type = {.dtype = dtype};
  if (!node.rule) node.rule = b->rule;
  if (b->status != WEFT_OK || !builder_try(b, graph_infer(b->g, &node, &type))) return BUILDER_FAILED;
  return builder_node(b, node, type);
}

void builder_replace(builder *b, int old, int better) {
  if (b->status != WEFT_OK) return;
  b->notes[old].replacement = better;
  graph_tensor *tensors = b->g->tensors;
  if (!*tensors[better].name) tensors[better].name = tensors[old].name, tensors[better].quant = tensors[old].quant;
}

int builder_resolve(const builder *b, int t) {
  while (t != GRAPH_NONE && b->notes[t].replacement != GRAPH_NONE) t = b->notes[t].replacement;
  return t;
}
