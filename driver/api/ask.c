// Finds out which nodes of a framework's Weft takes, by importing them.
#include <string.h>

#include "driver/api/arguments.h"
#include "driver/api/build.h"
#include "driver/api/session.h"

typedef struct {
  const char *name, *op;
} node_name;

typedef struct {
  const weft_session *session;
  weft_candidate candidate;
  pool memory;
  node_name *nodes;
  bool *taken;
  bool any_left, any_clash;
} hearing;

// Whether the word is one of those between the commas.
static bool lists(const char *list, const char *word) {
  for (const char *at = list; at && *(at += strspn(at, ", ")); at += strcspn(at, ",")) {
    size_t length = strcspn(at, ",");
    while (at[length - 1] == ' ') length--;
    if (length == strlen(word) && strncmp(at, word, length) == 0) return true;
  }
  return false;
}

static void leave(hearing *h, int node, const char *reason) {
  if (h->taken[node]) weft_leave_node(h->nodes[node].name, h->nodes[node].op, reason);
  h->taken[node] = false;
  h->any_left = true;
}

// Past a node that is left, shapes are guesses too.
static void hear(void *context, int node, const graph_layer *layer, weft_status status) {
  hearing *h = context;
  if (node >= h->candidate.node_count) return;
  h->nodes[node] = (node_name){pool_format(&h->memory, "%s", layer->name), pool_format(&h->memory, "%s", layer->op)};
  if (lists(h->session->leave, layer->name) || lists(h->session->leave, layer->op)) {
    leave(h, node, "the option `leave` names it");
  } else if (status == WEFT_BAD_INPUT && (h->candidate.guessed || h->any_left)) {
    h->any_clash = true;
  } else if (status != WEFT_OK) {
    leave(h, node, weft_last_error());
  }
}

static bool is_quantized(const graph *g) {
  for (int t = 0; t < g->tensor_count; t++) {
    weft_dtype dtype = g->tensors[t].type.dtype;
    if (dtype != WEFT_BOOL && weft_dtype_bytes(dtype) <= 2) return true;
  }
  return false;
}

static weft_status import_candidate(hearing *h, graph **g) {
  const weft_candidate *c = &h->candidate;
  weft_named_tensor *offers = pool_alloc(&h->memory, (size_t)c->input_count, sizeof *offers);
  h->nodes = pool_alloc(&h->memory, (size_t)c->node_count, sizeof *h->nodes);
  if (!offers || !h->nodes) return WEFT_NO_MEMORY;
  for (int i = 0; i < c->input_count; i++) offers[i].tensor.type = c->inputs[i];
  weft_compile_options options = h->session->compiling;
  options.inputs = offers, options.input_count = c->input_count;
  return build_import(c->bytes, c->byte_count, &options, &(import_part){hear, h}, g);
}

static weft_status judge(hearing *h) {
  graph *g = NULL;
  weft_status status = import_candidate(h, &g);
  bool worthwhile = status == WEFT_OK && is_quantized(g);
  graph_destroy(g);
  if (status == WEFT_NO_MEMORY) return status;
  if (worthwhile || h->any_left || h->any_clash) return WEFT_OK;
  const char *reason = status == WEFT_OK ? "no node that it is connected to is quantised" : weft_last_error();
  for (int n = 0; n < h->candidate.node_count; n++) leave(h, n, reason);
  return WEFT_OK;
}

weft_status weft_session_ask(const weft_session *session, const weft_candidate *candidate, bool *taken) {
  REQUIRE(session);
  REQUIRE(taken);
  hearing h = {.session = session, .taken = taken};
  WEFT_TRY(arguments_take_struct(&h.candidate, sizeof h.candidate, candidate, "weft_candidate"));
  const weft_candidate *c = &h.candidate;
  if (!c->bytes || c->node_count < 0 || c->input_count < 0 || (c->input_count && !c->inputs))
    return WEFT_FAIL(WEFT_BAD_INPUT, "weft_candidate: a count is negative, or an array is NULL");
  weft_status status = judge(&h);
  pool_free(&h.memory);
  return status;
}
