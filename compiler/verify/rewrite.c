// Shows that two graphs are one function. By induction it is enough to pair each tensor of the second with one of the
// first that is the same function of earlier pairs. Where the two nodes are alike that needs no work; otherwise both
// run on terms. Indices, names and layers only suggest pairs, so the graphs may come from different importers.
#include <string.h>

#include "compiler/verify/symbolic.h"

enum { SOURCE, REWRITTEN, SIDES };

// A tensor's value is named by the first tensor of the source that is known to have it.
typedef struct {
  const graph_node *producer;  // or NULL
  int value;                   // GRAPH_NONE for a constant, and while it has no pair
} tensor_state;

typedef struct {
  bool paired;
  int first_reader, next_reader;  // lists the values by the value that their node reads first
} value_state;

typedef struct {
  const graph *graphs[SIDES];
  tensor_state *tensors[SIDES];
  value_state *values;  // the last is what nodes read that read only constants
  uint64_t seed;
} rewrite;

static const graph_tensor *tensor_of(const rewrite *r, int side, int tensor) {
  return &r->graphs[side]->tensors[tensor];
}

// ---- Nodes that are alike

static bool same_bytes(const void *a, const void *b, size_t size) { return size == 0 || memcmp(a, b, size) == 0; }

// Here and below, `a` is of the source and `b` of `side`.
static bool same_type(const rewrite *r, int a, int side, int b) {
  return weft_type_equal(&tensor_of(r, SOURCE, a)->type, &tensor_of(r, side, b)->type);
}

static bool same_value(const rewrite *r, int a, int side, int b) {
  if (a == GRAPH_NONE || b == GRAPH_NONE) return a == b;
  const graph_tensor *x = tensor_of(r, SOURCE, a), *y = tensor_of(r, side, b);
  if (!same_type(r, a, side, b)) return false;
  if (x->data || y->data) return x->data && y->data && same_bytes(x->data, y->data, weft_type_bytes(&x->type));
  return r->tensors[SOURCE][a].value == r->tensors[side][b].value;
}

static int input_at(const graph_node *node, int i) { return i < node->input_count ? node->inputs[i] : GRAPH_NONE; }

static bool same_node(const rewrite *r, const graph_node *a, int side, const graph_node *b) {
  bool same = graph_same_operation(a, b) && same_type(r, a->output, side, b->output);
  for (int i = 0; same && (i < a->input_count || i < b->input_count); i++) {
    same = same_value(r, input_at(a, i), side, input_at(b, i));
  }
  return same;
}

static int *reader_list(const rewrite *r, int side, const graph_node *node) {
  for (int i = 0; i < node->input_count; i++) {
    int value = node->inputs[i] == GRAPH_NONE ? GRAPH_NONE : r->tensors[side][node->inputs[i]].value;
    if (value != GRAPH_NONE) return &r->values[value].first_reader;
  }
  return &r->values[r->graphs[SOURCE]->tensor_count].first_reader;
}

static int value_of_alike(const rewrite *r, int side, const graph_node *node) {
  int value = *reader_list(r, side, node);
  while (value != GRAPH_NONE && !same_node(r, r->tensors[SOURCE][value].producer, side, node)) {
    value = r->values[value].next_reader;
  }
  return value;
}

static void name_source_value(rewrite *r, const graph_node *node) {
  int value = value_of_alike(r, SOURCE, node), *list = reader_list(r, SOURCE, node);
  if (value == GRAPH_NONE) {
    r->values[node->output].next_reader = *list;
    *list = value = node->output;
  }
  r->tensors[SOURCE][node->output].value = value;
}

// ---- Nodes that differ

typedef struct {
  terms terms;
  symbolic_graph sides[SIDES];
  pool memory;
} evaluation;

// A pad that one reader absorbs may stay for another, so a comparison starts before it.
static bool is_start(const rewrite *r, int side, int tensor) {
  const tensor_state *state = &r->tensors[side][tensor];
  bool paired = state->value != GRAPH_NONE && r->values[state->value].paired;
  return paired && !(state->producer && state->producer->op == GRAPH_PAD);
}

static weft_status provide_unknowns(const rewrite *r, evaluation *e, int side, int tensor) {
  int value = r->tensors[side][tensor].value;
  if (!e->sides[SOURCE].bytes[value]) WEFT_TRY(symbolic_unknown_tensor(&e->sides[SOURCE], value, &e->memory));
  e->sides[side].bytes[tensor] = e->sides[SOURCE].bytes[value];
  return WEFT_OK;
}

static weft_status refuse_node(const graph *g, const graph_node *node) {
  return WEFT_FAIL(WEFT_MISMATCH, "the two graphs differ in the %s that makes \"%.120s\", or in what it reads",
                   graph_op_name(node->op), g->tensors[node->output].name);
}

static weft_status require(const rewrite *r, evaluation *e, int side, int tensor, bool *needed) {
  if (tensor == GRAPH_NONE || tensor_of(r, side, tensor)->data) return WEFT_OK;
  needed[tensor] = !is_start(r, side, tensor);
  return needed[tensor] ? WEFT_OK : provide_unknowns(r, e, side, tensor);
}

// Runs the nodes that lead from paired tensors to `target`.
static weft_status evaluate(const rewrite *r, evaluation *e, int side, int target) {
  const graph *g = r->graphs[side];
  bool *needed = pool_alloc(&e->memory, g->tensor_count, sizeof *needed);
  if (!needed) return WEFT_NO_MEMORY;
  const graph_node *last = r->tensors[side][target].producer;
  needed[target] = last && symbolic_follows(g, last);
  if (!needed[target]) WEFT_TRY(require(r, e, side, target, needed));
  for (const graph_node *node = g->nodes + g->node_count; node-- > g->nodes;) {
    if (!needed[node->output]) continue;
    if (!symbolic_follows(g, node)) return refuse_node(g, node);
    for (int i = 0; i < node->input_count; i++) WEFT_TRY(require(r, e, side, node->inputs[i], needed));
  }
  for (int n = 0; n < g->node_count; n++) {
    if (needed[g->nodes[n].output]) WEFT_TRY(symbolic_run_node(&e->sides[side], &g->nodes[n], &e->memory));
  }
  return WEFT_OK;
}

static weft_status describe_difference(evaluation *e, int tensor, size_t byte, term got, term source_terms) {
  const graph *g = e->sides[SOURCE].graph;
  char element[PHRASE_BYTES], how[PHRASE_BYTES];
  element_phrase(g, tensor, (int64_t)(byte / weft_dtype_bytes(g->tensors[tensor].type.dtype)), element);
  if (got >= source_terms && term_find_twin(&e->terms, got, source_terms, how, sizeof how)) {
    return WEFT_FAIL(WEFT_MISMATCH, "%s has the right operands, but %s", element, how);
  }
  return WEFT_FAIL(WEFT_MISMATCH, "%s is not the same function of the inputs as in the model", element);
}

static weft_status compare_terms(const rewrite *r, evaluation *e, int a, int b) {
  WEFT_TRY(e->terms.status);
  for (int side = 0; side < SIDES; side++) {
    e->sides[side] = (symbolic_graph){r->graphs[side], &e->terms,
                                      pool_alloc(&e->memory, r->graphs[side]->tensor_count, sizeof(term *))};
    if (!e->sides[side].bytes) return WEFT_NO_MEMORY;
  }
  WEFT_TRY(evaluate(r, e, SOURCE, a));
  term source_terms = e->terms.store.count;
  WEFT_TRY(evaluate(r, e, REWRITTEN, b));
  for (size_t at = 0, bytes = weft_type_bytes(&tensor_of(r, SOURCE, a)->type); at < bytes; at++) {
    term got = symbolic_byte(&e->sides[REWRITTEN], b, at);
    if (got != symbolic_byte(&e->sides[SOURCE], a, at)) return describe_difference(e, a, at, got, source_terms);
  }
  return WEFT_OK;
}

static void pair(rewrite *r, int value, int tensor) {
  r->tensors[REWRITTEN][tensor].value = value;
  if (value != GRAPH_NONE) r->values[value].paired = true;
}

// The two have one type.
static weft_status prove_pair(rewrite *r, int a, int b) {
  if (same_value(r, a, REWRITTEN, b)) return WEFT_OK;
  evaluation e = {0};
  terms_create(&e.terms, r->seed, (size_t)weft_type_elements(&tensor_of(r, SOURCE, a)->type));
  weft_status status = compare_terms(r, &e, a, b);
  terms_destroy(&e.terms);
  pool_free(&e.memory);
  if (status == WEFT_OK && r->tensors[REWRITTEN][b].producer) pair(r, r->tensors[SOURCE][a].value, b);
  const graph_node *node = r->tensors[SOURCE][a].producer;
  if (!node) return status;
  const graph_layer *layer = &r->graphs[SOURCE]->layers[node->layer];
  return weft_error_at(status, "layer %d (%s \"%s\")", node->layer, layer->op, layer->name);
}

// The source's result of the layer whose result this node makes, or GRAPH_NONE.
static int same_layer_output(const rewrite *r, const graph_node *node) {
  if (node->layer >= r->graphs[SOURCE]->layer_count) return GRAPH_NONE;
  const graph_layer *a = &r->graphs[SOURCE]->layers[node->layer], *b = &r->graphs[REWRITTEN]->layers[node->layer];
  if (b->output != node->output || a->output == GRAPH_NONE || a->channels_first != b->channels_first) return GRAPH_NONE;
  return same_type(r, a->output, REWRITTEN, b->output) ? a->output : GRAPH_NONE;
}

// A tensor inside a layer need not have a pair. Its readers are then compared from further back.
static weft_status pair_within_layer(rewrite *r, const graph_node *node) {
  const graph *source = r->graphs[SOURCE];
  for (const graph_node *a = source->nodes; a < source->nodes + source->node_count; a++) {
    if (a->layer != node->layer || !same_type(r, a->output, REWRITTEN, node->output)) continue;
    if (r->values[r->tensors[SOURCE][a->output].value].paired) continue;
    weft_status status = prove_pair(r, a->output, node->output);
    if (status != WEFT_MISMATCH) return status;
  }
  return WEFT_OK;
}

static weft_status pair_node(rewrite *r, const graph_node *node) {
  int value = value_of_alike(r, REWRITTEN, node), wanted = same_layer_output(r, node);
  pair(r, value, node->output);
  if (value != GRAPH_NONE) return WEFT_OK;
  return wanted == GRAPH_NONE ? pair_within_layer(r, node) : prove_pair(r, wanted, node->output);
}

// ---- Inputs and outputs

static const int *ports(const rewrite *r, int side, bool outputs, int *count) {
  *count = outputs ? r->graphs[side]->output_count : r->graphs[side]->input_count;
  return outputs ? r->graphs[side]->outputs : r->graphs[side]->inputs;
}

// Callers bind by position or by name. A port may have another name, but not that of another port.
static const char *port_difference(const rewrite *r, const int *source_ports, int count, int index, int b) {
  const graph_tensor *x = tensor_of(r, SOURCE, source_ports[index]), *y = tensor_of(r, REWRITTEN, b);
  if (!weft_type_equal(&x->type, &y->type)) return "another type or shape";
  if (x->quant.count && y->quant.count && !graph_same_quant(&x->quant, &y->quant)) return "another scale or zero point";
  for (int i = 0; i < count && strcmp(x->name, y->name) != 0; i++) {
    if (strcmp(tensor_of(r, SOURCE, source_ports[i])->name, y->name) == 0) return "the name of another";
  }
  return NULL;
}

static weft_status compare_ports(const rewrite *r, bool outputs) {
  const char *what = outputs ? "output" : "input";
  int count, other_count;
  const int *a = ports(r, SOURCE, outputs, &count), *b = ports(r, REWRITTEN, outputs, &other_count);
  if (count != other_count)
    return WEFT_FAIL(WEFT_MISMATCH, "it has %d %ss, and the model %d", other_count, what, count);
  for (int i = 0; i < count; i++) {
    const char *difference = port_difference(r, a, count, i, b[i]);
    if (!difference) continue;
    return WEFT_FAIL(WEFT_MISMATCH, "%s %d, \"%.120s\", has %s", what, i, tensor_of(r, SOURCE, a[i])->name, difference);
  }
  return WEFT_OK;
}

static weft_status prepare(rewrite *r, pool *memory) {
  for (int side = 0; side < SIDES; side++) {
    const graph *g = r->graphs[side];
    if (!(r->tensors[side] = pool_alloc(memory, g->tensor_count, sizeof(tensor_state)))) return WEFT_NO_MEMORY;
    for (int t = 0; t < g->tensor_count; t++) r->tensors[side][t].value = GRAPH_NONE;
    for (int n = 0; n < g->node_count; n++) r->tensors[side][g->nodes[n].output].producer = &g->nodes[n];
  }
  int count = r->graphs[SOURCE]->tensor_count + 1;
  if (!(r->values = pool_alloc(memory, count, sizeof *r->values))) return WEFT_NO_MEMORY;
  for (int value = 0; value < count; value++) r->values[value].first_reader = GRAPH_NONE;
  return WEFT_OK;
}

static weft_status compare_graphs(rewrite *r, pool *memory) {
  const graph *a = r->graphs[SOURCE], *b = r->graphs[REWRITTEN];
  if (a->state_count != b->state_count)
    return WEFT_FAIL(WEFT_MISMATCH, "it has %d state tensors, and the source has %d", b->state_count, a->state_count);
  WEFT_TRY(compare_ports(r, false));
  WEFT_TRY(compare_ports(r, true));
  WEFT_TRY(prepare(r, memory));
  for (int i = 0; i < a->input_count; i++) {
    r->tensors[SOURCE][a->inputs[i]].value = a->inputs[i];
    pair(r, a->inputs[i], b->inputs[i]);
  }
  for (int n = 0; n < a->node_count; n++) name_source_value(r, &a->nodes[n]);
  for (int n = 0; n < b->node_count; n++) WEFT_TRY(pair_node(r, &b->nodes[n]));
  for (int i = 0; i < a->output_count; i++) WEFT_TRY(prove_pair(r, a->outputs[i], b->outputs[i]));
  return WEFT_OK;
}

weft_status verify_rewrite(const graph *source, const graph *rewritten, uint64_t seed) {
  rewrite r = {.graphs = {source, rewritten}, .seed = seed};
  pool memory = {0};
  weft_status status = compare_graphs(&r, &memory);
  pool_free(&memory);
  return status;
}
