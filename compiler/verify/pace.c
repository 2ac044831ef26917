#include "compiler/verify/pace.h"

#include <stdlib.h>

// Up to here a step's terms take too little memory to be worth forgetting.
enum { FEW_TERMS = 1 << 18 };

typedef struct paced_node {
  term first, unmatched, end;  // the terms that it added; the program has arrived at those before `unmatched`
  pool output;
} paced_node;

typedef struct {
  bool *pages, *tensors;  // a tensor is kept for a reader that is under way, or as an output
} kept;

static const graph_node *node_at(const pace *p, int n) { return &p->graph->graph->nodes[p->step->first_node + n]; }

static size_t output_elements(const pace *p, int n) {
  return (size_t)weft_type_elements(&p->graph->graph->tensors[node_at(p, n)->output].type);
}

// A reader sees through these kinds, and must do so alike on both sides.
static void keep_tensor(const pace *p, int tensor, kept *keep) {
  if (tensor == GRAPH_NONE || keep->tensors[tensor] || !p->graph->bytes[tensor]) return;
  keep->tensors[tensor] = true;
  const term *bytes = p->graph->bytes[tensor];
  for (size_t at = weft_type_bytes(&p->graph->graph->tensors[tensor].type); at--;) {
    term_kind kind = store_kind(&p->graph->terms->store, bytes[at]);
    if (kind == TERM_LOOK_UP || kind == TERM_INT32 || kind == TERM_WORD)
      keep->pages[bytes[at] >> STORE_PAGE_BITS] = true;
  }
}

// The program never arrives at a result that it fuses away, so a node is also done once all its readers are. One that
// added no terms, such as a reshape, has only that sign.
static bool is_under_way(pace *p, int n, const kept *keep) {
  paced_node *state = &p->nodes[n];
  state->unmatched = store_first_unmatched(&p->graph->terms->store, state->unmatched, state->end);
  bool all_matched = state->first < state->end && state->unmatched == state->end;
  return n >= p->nodes_run || (!all_matched && keep->tensors[node_at(p, n)->output]);
}

static void keep_node(pace *p, int n, kept *keep) {
  const paced_node *state = &p->nodes[n];
  for (term page = state->first >> STORE_PAGE_BITS; page <= state->end >> STORE_PAGE_BITS; page++)
    keep->pages[page] = true;
  for (int i = 0; i < node_at(p, n)->input_count; i++) keep_tensor(p, node_at(p, n)->inputs[i], keep);
}

static weft_status forget_all_but(pace *p, kept *keep, size_t more) {
  for (int i = 0; i < p->step->output_count; i++) keep_tensor(p, p->step->outputs[i].tensor, keep);
  for (int n = p->step->node_count; n--;) {
    if (is_under_way(p, n, keep)) keep_node(p, n, keep);
  }
  for (int n = 0; n < p->nodes_run; n++) {
    if (keep->tensors[node_at(p, n)->output]) continue;
    pool_free(&p->nodes[n].output);
    p->graph->bytes[node_at(p, n)->output] = NULL;
  }
  p->has_forgotten = true;
  return store_forget(&p->graph->terms->store, keep->pages, more);
}

static weft_status make_room(pace *p, size_t more) {
  term_store *store = &p->graph->terms->store;
  if (store_has_room(store, more)) return WEFT_OK;
  if (!p->may_forget || store->count < FEW_TERMS) return store_reserve(store, more + store->held / 2);
  kept keep = {calloc((store->count >> STORE_PAGE_BITS) + 1, sizeof(bool)),
               calloc((size_t)p->graph->graph->tensor_count, sizeof(bool))};
  weft_status status = keep.pages && keep.tensors ? forget_all_but(p, &keep, more + FEW_TERMS) : WEFT_OUT_OF_MEMORY();
  free(keep.pages);
  free(keep.tensors);
  return status;
}

static weft_status run_next_node(void *context, bool *ran) {
  pace *p = context;
  if (!(*ran = p->nodes_run < p->step->node_count)) return WEFT_OK;
  WEFT_TRY(make_room(p, output_elements(p, p->nodes_run)));
  paced_node *state = &p->nodes[p->nodes_run];
  state->first = state->unmatched = p->graph->terms->store.count;
  WEFT_TRY(symbolic_run_node(p->graph, node_at(p, p->nodes_run++), &state->output));
  state->end = p->graph->terms->store.count;
  return WEFT_OK;
}

weft_status pace_start(pace *p) {
  if (!(p->nodes = calloc((size_t)p->step->node_count + 1, sizeof *p->nodes))) return WEFT_OUT_OF_MEMORY();
  terms_set_supplier(p->graph->terms, run_next_node, p);
  return WEFT_OK;
}

weft_status pace_finish(pace *p) {
  while (terms_supply(p->graph->terms)) continue;
  return p->graph->terms->status;
}

void pace_free(pace *p) {
  for (int n = 0; n < p->nodes_run; n++) pool_free(&p->nodes[n].output);
  free(p->nodes);
}
