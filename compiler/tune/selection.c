#include "compiler/tune/selection.h"

typedef struct {
  const tune_selection *selection;
  const compile_options *extra;
} chooser;

static bool holds(const int *ids, int count, int id) {
  while (count && ids[count - 1] != id) count--;
  return count != 0;
}

static int drop_barred(const tune_selection *selection, const char *fingerprint, int *ids, int count) {
  int kept = 0;
  for (int i = 0; i < count; i++) {
    if (!tune_entries_find(&selection->denied, fingerprint, ids[i])) ids[kept++] = ids[i];
  }
  return kept;
}

int tune_allowed(const tune_selection *selection, const graph *g, int node, int ids[COMPILE_MAX_ALGORITHMS]) {
  char fingerprint[COMPILE_FINGERPRINT_BYTES];
  int count = compile_candidates(g, node, &selection->target.config.hardware, ids);
  return count ? drop_barred(selection, compile_fingerprint(g, node, fingerprint), ids, count) : 0;
}

static weft_status check_not_barred(const tune_selection *selection, const char *fingerprint, int algorithm) {
  const tune_entry *entry = tune_entries_find(&selection->denied, fingerprint, algorithm);
  if (!entry) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "algorithm %d (%s) is barred by %s:%d", algorithm, tune_algorithm_name(algorithm),
                   selection->denied.path, entry->line);
}

static int pinned(const tune_selection *selection, int layer) {
  for (int i = selection->pin_count - 1; i >= 0; i--) {
    if (selection->pins[i].layer == layer) return selection->pins[i].algorithm;
  }
  return 0;
}

static weft_status narrow(const tune_selection *selection, const char *fingerprint, int layer, int *ids, int *count) {
  int pin = pinned(selection, layer);
  if (pin && !holds(ids, *count, pin)) {
    weft_set_error("algorithm %d (%s) cannot schedule this layer; its candidates are", pin, tune_algorithm_name(pin));
    for (int i = 0; i < *count; i++) weft_set_error("%s%s %d", weft_last_error(), i ? "," : "", ids[i]);
    return WEFT_BAD_INPUT;
  }
  if (pin) WEFT_TRY(check_not_barred(selection, fingerprint, pin));
  *count = drop_barred(selection, fingerprint, ids, *count);
  if (!*count) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "all algorithms for %s are barred by %s", fingerprint, selection->denied.path);
  }
  const tune_entry *tuned = tune_entries_find(&selection->tuned, fingerprint, 0);
  int wishes[] = {pin, pinned(selection, TUNE_EVERY_LAYER), selection->preferred, tuned ? tuned->algorithm : 0};
  for (size_t i = 0; i < sizeof wishes / sizeof *wishes; i++) {
    if (!holds(ids, *count, wishes[i])) continue;
    ids[0] = wishes[i];
    *count = 1;
  }
  return WEFT_OK;
}

static weft_status choose(void *context, const graph *g, int node, int ids[COMPILE_MAX_ALGORITHMS], int *count) {
  const chooser *c = context;
  char fingerprint[COMPILE_FINGERPRINT_BYTES];
  compile_fingerprint(g, node, fingerprint);
  return narrow(c->selection, fingerprint, g->nodes[node].layer, ids, count);
}

static weft_status after_pass(void *context, const char *pass, const graph *g) {
  const compile_options *extra = ((const chooser *)context)->extra;
  return extra->after_pass(extra->context, pass, g);
}

static void explain(void *context, const char *line) {
  const compile_options *extra = ((const chooser *)context)->extra;
  extra->explain(extra->context, line);
}

static weft_status check_pins_used(const tune_selection *selection, const program *p) {
  for (const tune_pin *pin = selection->pins; pin < selection->pins + selection->pin_count; pin++) {
    bool used = false;
    for (int i = 0; i < p->choice_count; i++) {
      used |= pin->layer == TUNE_EVERY_LAYER ? p->choices[i].algorithm == pin->algorithm
                                             : p->graph->nodes[p->choices[i].node].layer == pin->layer;
    }
    if (used) continue;
    if (pin->layer == TUNE_EVERY_LAYER) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "algorithm %d (%s) is pinned, but it is barred or no layer can use it",
                       pin->algorithm, tune_algorithm_name(pin->algorithm));
    }
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "layer %d has an algorithm pinned, but is no convolution or matrix product on the "
                     "device",
                     pin->layer);
  }
  return WEFT_OK;
}

static weft_status check_denylist(const tune_entries *denied) {
  for (int i = 0; i < denied->count; i++) {
    if (denied->items[i].algorithm != TUNE_AUTO) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s:%d: `auto` bars nothing; name an algorithm", denied->path,
                     denied->items[i].line);
  }
  return WEFT_OK;
}

weft_status tune_compile(const graph *g, const tune_selection *selection, const compile_options *extra,
                         program **compiled) {
  *compiled = NULL;
  WEFT_TRY(check_denylist(&selection->denied));
  compile_options options = extra ? *extra : (compile_options){0};
  options.config = selection->target.config.hardware;
  options.memory_latency = selection->target.config.latency;
  options.context = &(chooser){selection, extra};
  options.choose = choose;
  if (options.after_pass) options.after_pass = after_pass;
  if (options.explain) options.explain = explain;
  WEFT_TRY(compile(g, &options, compiled));
  weft_status status = check_pins_used(selection, *compiled);
  if (status != WEFT_OK) {
    program_destroy(*compiled);
    *compiled = NULL;
  }
  return status;
}

weft_status tune_check_allowed(const tune_selection *selection, const program *p) {
  WEFT_TRY(check_denylist(&selection->denied));
  for (const program_choice *choice = p->choices; choice < p->choices + p->choice_count; choice++) {
    char fingerprint[COMPILE_FINGERPRINT_BYTES];
    compile_fingerprint(p->graph, choice->node, fingerprint);
    weft_status status = check_not_barred(selection, fingerprint, choice->algorithm);
    WEFT_TRY(graph_error_at_node(status, p->graph, &p->graph->nodes[choice->node]));
  }
  return WEFT_OK;
}

int tune_layer_named(const tune_entry *entry, const program *p) {
  for (const program_choice *choice = p->choices; choice < p->choices + p->choice_count; choice++) {
    char fingerprint[COMPILE_FINGERPRINT_BYTES];
    compile_fingerprint(p->graph, choice->node, fingerprint);
    if (tune_entry_names(entry, fingerprint, choice->algorithm)) return p->graph->nodes[choice->node].layer;
  }
  return GRAPH_NONE;
}
