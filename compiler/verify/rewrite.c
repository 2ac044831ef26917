// Shows that passes kept a graph's meaning. By induction it is enough that each tensor which both graphs compute is
// the same function of the earlier such tensors. Where the two nodes are identical that needs no work.
#include <string.h>

#include "compiler/verify/symbolic.h"

enum { SOURCE, REWRITTEN, SIDES };

typedef struct {
  const graph *graphs[SIDES];
  const graph_node **producers[SIDES];  // by tensor
  uint64_t seed;
} rewrite;

static bool same_bytes(const void *a, const void *b, size_t size) { return size == 0 || memcmp(a, b, size) == 0; }

static bool same_quant(const graph_quant *a, const graph_quant *b) {
  return a->count == b->count && same_bytes(a->scales, b->scales, a->count * sizeof *a->scales) &&
         same_bytes(a->zeros, b->zeros, a->count * sizeof *a->zeros);
}

static bool is_input(const graph *g, int tensor) {
  for (int i = 0; i < g->input_count; i++) {
    if (g->inputs[i] == tensor) return true;
  }
  return false;
}

// Whether the induction may take the tensor to have one value in both graphs.
static bool is_common(const rewrite *r, int tensor) {
  if (tensor >= r->graphs[SOURCE]->tensor_count || tensor >= r->graphs[REWRITTEN]->tensor_count) return false;
  const graph_tensor *a = &r->graphs[SOURCE]->tensors[tensor], *b = &r->graphs[REWRITTEN]->tensors[tensor];
  if (!weft_type_equal(&a->type, &b->type)) return false;
  if (a->data || b->data) return a->data && b->data && same_bytes(a->data, b->data, weft_type_bytes(&a->type));
  return (r->producers[SOURCE][tensor] && r->producers[REWRITTEN][tensor]) || is_input(r->graphs[SOURCE], tensor);
}

static bool same_node(const rewrite *r, const graph_node *a, const graph_node *b) {
  if (!a || !b || a->op != b->op || a->input_count != b->input_count) return false;
  for (int i = 0; i < a->input_count; i++) {
    if (a->inputs[i] != b->inputs[i] || (a->inputs[i] != GRAPH_NONE && !is_common(r, a->inputs[i]))) return false;
  }
  return a->rule == b->rule && a->low == b->low && a->high == b->high && a->groups == b->groups &&
         a->channels_last == b->channels_last && same_bytes(&a->window, &b->window, sizeof a->window) &&
         same_quant(&a->input_quant[0], &b->input_quant[0]) && same_quant(&a->input_quant[1], &b->input_quant[1]) &&
         same_quant(&a->output_quant, &b->output_quant) && a->int_count == b->int_count &&
         same_bytes(a->ints, b->ints, a->int_count * sizeof *a->ints) && a->real_count == b->real_count &&
         same_bytes(a->reals, b->reals, a->real_count * sizeof *a->reals);
}

typedef struct {
  terms terms;
  symbolic_graph sides[SIDES];
  pool memory;
} evaluation;

static weft_status provide_unknowns(evaluation *e, int tensor) {
  if (e->sides[SOURCE].bytes[tensor]) return WEFT_OK;
  WEFT_TRY(symbolic_unknown_tensor(&e->sides[SOURCE], tensor, &e->memory));
  e->sides[REWRITTEN].bytes[tensor] = e->sides[SOURCE].bytes[tensor];
  return WEFT_OK;
}

// A pad that one reader absorbs may stay for another, so the comparison starts before it.
static bool is_padded(const rewrite *r, int tensor) {
  const graph_node *node = r->producers[SOURCE][tensor];
  return node && node->op == GRAPH_PAD;
}

// Runs the nodes that lead from common tensors to `target`.
static weft_status evaluate(const rewrite *r, evaluation *e, int side, int target) {
  const graph *g = r->graphs[side];
  bool *needed = pool_alloc(&e->memory, g->tensor_count, sizeof *needed);
  if (!needed) return WEFT_NO_MEMORY;
  needed[target] = true;
  for (int n = g->node_count - 1; n >= 0; n--) {
    for (int i = 0; i < g->nodes[n].input_count && needed[g->nodes[n].output]; i++) {
      int tensor = g->nodes[n].inputs[i];
      if (tensor == GRAPH_NONE || g->tensors[tensor].data) continue;
      needed[tensor] = !is_common(r, tensor) || is_padded(r, tensor);
      if (!needed[tensor]) WEFT_TRY(provide_unknowns(e, tensor));
    }
  }
  for (int n = 0; n < g->node_count; n++) {
    if (needed[g->nodes[n].output]) WEFT_TRY(symbolic_run_node(&e->sides[side], &g->nodes[n], &e->memory));
  }
  return WEFT_OK;
}

static weft_status describe_difference(evaluation *e, int tensor, size_t byte, term source_terms) {
  const graph *g = e->sides[SOURCE].graph;
  char element[PHRASE_BYTES], how[PHRASE_BYTES];
  element_phrase(g, tensor, (int64_t)(byte / weft_dtype_bytes(g->tensors[tensor].type.dtype)), element);
  term got = symbolic_byte(&e->sides[REWRITTEN], tensor, byte);
  if (got >= source_terms && term_find_twin(&e->terms, got, source_terms, how, sizeof how)) {
    return WEFT_FAIL(WEFT_MISMATCH, "%s has the right operands, but %s", element, how);
  }
  return WEFT_FAIL(WEFT_MISMATCH, "%s is not the same function of the inputs as before", element);
}

static weft_status compare_terms(const rewrite *r, evaluation *e, int tensor) {
  WEFT_TRY(e->terms.status);
  for (int side = 0; side < SIDES; side++) {
    e->sides[side] = (symbolic_graph){r->graphs[side], &e->terms,
                                      pool_alloc(&e->memory, r->graphs[side]->tensor_count, sizeof(term *))};
    if (!e->sides[side].bytes) return WEFT_NO_MEMORY;
  }
  WEFT_TRY(evaluate(r, e, SOURCE, tensor));
  term source_terms = e->terms.count;
  WEFT_TRY(evaluate(r, e, REWRITTEN, tensor));
  for (size_t at = 0, bytes = weft_type_bytes(&r->graphs[SOURCE]->tensors[tensor].type); at < bytes; at++) {
    if (symbolic_byte(&e->sides[SOURCE], tensor, at) == symbolic_byte(&e->sides[REWRITTEN], tensor, at)) continue;
    return describe_difference(e, tensor, at, source_terms);
  }
  return WEFT_OK;
}

static weft_status compare_tensor(const rewrite *r, int tensor) {
  const graph *g = r->graphs[SOURCE];
  const graph_node *node = r->producers[SOURCE][tensor];
  if (same_node(r, node, r->producers[REWRITTEN][tensor])) return WEFT_OK;
  evaluation e = {0};
  terms_create(&e.terms, r->seed, 2 * weft_type_elements(&g->tensors[tensor].type));
  weft_status status = compare_terms(r, &e, tensor);
  terms_destroy(&e.terms);
  pool_free(&e.memory);
  if (!node) return status;
  const graph_layer *layer = &g->layers[node->layer];
  return weft_error_at(status, "layer %d (%s \"%s\")", node->layer, layer->op, layer->name);
}

static bool same_ports(const graph *a, const int *a_ports, const graph *b, const int *b_ports, int count) {
  for (int i = 0; i < count; i++) {
    if (a_ports[i] != b_ports[i] || !weft_type_equal(&a->tensors[a_ports[i]].type, &b->tensors[b_ports[i]].type)) {
      return false;
    }
  }
  return true;
}

static weft_status compare_graphs(rewrite *r, pool *memory) {
  const graph *a = r->graphs[SOURCE], *b = r->graphs[REWRITTEN];
  if (a->input_count != b->input_count || a->output_count != b->output_count ||
      !same_ports(a, a->inputs, b, b->inputs, a->input_count) ||
      !same_ports(a, a->outputs, b, b->outputs, a->output_count)) {
    return WEFT_FAIL(WEFT_MISMATCH, "the inputs or outputs are not the same tensors as before");
  }
  for (int side = 0; side < SIDES; side++) {
    const graph *g = r->graphs[side];
    if (!(r->producers[side] = pool_alloc(memory, g->tensor_count, sizeof(graph_node *)))) return WEFT_NO_MEMORY;
    for (int n = 0; n < g->node_count; n++) r->producers[side][g->nodes[n].output] = &g->nodes[n];
  }
  for (int n = 0; n < a->node_count; n++) {
    if (is_common(r, a->nodes[n].output)) WEFT_TRY(compare_tensor(r, a->nodes[n].output));
  }
  // Those that are left have become constants, or other constants.
  for (int i = 0; i < a->output_count; i++) {
    if (!is_common(r, a->outputs[i])) WEFT_TRY(compare_tensor(r, a->outputs[i]));
  }
  return WEFT_OK;
}

weft_status verify_rewrite(const graph *source, const graph *rewritten, uint64_t seed) {
  rewrite r = {.graphs = {source, rewritten}, .seed = seed};
  pool memory = {0};
  weft_status status = compare_graphs(&r, &memory);
  pool_free(&memory);
  return status;
}
