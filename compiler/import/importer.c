// What the importers share.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/import/import.h"

// The list must leave room in a message for the advice and the file's name.
enum { LIST_BYTES = 7000, MAX_CAUSES = 100, MAX_PORTS = 1 << 16 };

struct import_refusal {
  const char *name, *cause;
  bool listed;
};

weft_status import_tell(const import_options *options, const graph *g, int layer, weft_status status) {
  if (!options->part || !options->part->hear) return status;
  options->part->hear(options->part->context, layer, &g->layers[layer], status);
  return status == WEFT_BAD_INPUT ? WEFT_UNSUPPORTED : status;
}

int import_compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool import_find_dtype(const char *name, weft_dtype *dtype) {
  for (weft_dtype known = 0; known < WEFT_DTYPE_COUNT; known++)
    if (strcmp(weft_dtype_name(known), name) == 0) return *dtype = known, true;
  return false;
}

float import_widen_half(uint16_t half) {
  int exponent = half >> 10 & 31, fraction = half & 1023;
  float size = exponent ? ldexpf((float)(fraction + 1024), exponent - 25) : ldexpf((float)fraction, -24);
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return half >> 15 ? -size : size;
}

weft_status import_add_port(import_outline *outline, const char *kind, const char *name, text_buffer *type) {
  pool *memory = &outline->memory;
  struct import_port port = {kind, pool_format(memory, "%.300s", name),
                             type->failed ? NULL : pool_format(memory, "%.300s", type->bytes)};
  text_free(type);
  OP_SUPPORTS(outline->port_count < MAX_PORTS, "the model has more than %d inputs and outputs", MAX_PORTS);
  struct import_port *ports = pool_grow(memory, outline->ports, outline->port_count, sizeof port);
  if (!ports || !port.name || !port.type) return WEFT_OUT_OF_MEMORY();
  (outline->ports = ports)[outline->port_count++] = port;
  return WEFT_OK;
}

weft_status import_add_op(import_outline *outline, const char *op) {
  OP_SUPPORTS(outline->node_count < GRAPH_MAX_ITEMS, "the model has more than %d nodes", GRAPH_MAX_ITEMS);
  const char **ops = pool_grow(&outline->memory, outline->ops, outline->node_count, sizeof *ops);
  if (!ops || !(op = pool_format(&outline->memory, "%.80s", op))) return WEFT_NO_MEMORY;
  (outline->ops = ops)[outline->node_count++] = op;
  return WEFT_OK;
}

weft_status import_refuse(import_refusals *refusals, const char *node_name, const char *op) {
  pool *memory = &refusals->memory;
  struct import_refusal item = {.cause = pool_format(memory, "%.80s: %.300s", op, weft_last_error()),
                                .name = pool_format(memory, "%.200s", node_name)};
  struct import_refusal *items = pool_grow(memory, refusals->items, refusals->count, sizeof item);
  if (!items || !item.name || !item.cause) return WEFT_NO_MEMORY;
  items[refusals->count++] = item;
  refusals->items = items;
  return WEFT_OK;
}

// One line for the cause of item `first`, which names at most `most_names` of the nodes that share it.
static int list_cause(import_refusals *refusals, int first, int most_names, text_buffer *out) {
  const char *cause = refusals->items[first].cause;
  int nodes = 0;
  text_printf(out, "\n  %s: ", cause);
  for (int i = first; i < refusals->count; i++) {
    struct import_refusal *item = &refusals->items[i];
    if (strcmp(item->cause, cause) != 0) continue;
    item->listed = true;
    if (nodes < most_names) text_printf(out, "%s'%s'", nodes ? ", " : "", item->name);
    nodes++;
  }
  if (nodes > most_names) text_printf(out, " and %d more", nodes - most_names);
  return nodes;
}

static char *list_refusals(import_refusals *refusals, int most_names, int most_causes) {
  text_buffer list = {0}, *out = &list;
  for (int i = 0; i < refusals->count; i++) refusals->items[i].listed = false;
  int left = refusals->count;
  for (int i = 0, causes = 0; i < refusals->count && causes < most_causes; i++) {
    if (refusals->items[i].listed) continue;
    left -= list_cause(refusals, i, most_names, out);
    causes++;
  }
  if (left) text_printf(out, "\n  and %d more", left);
  if (refusals->unchecked)
    text_printf(out, "\n%d more could not be checked without the results of those.", refusals->unchecked);
  if (list.failed) text_free(&list);
  return list.bytes;
}

// A list that is too long first loses names, and only then causes.
static weft_status report_refusals(import_refusals *refusals, const char *advice) {
  int most_names = refusals->count < LIST_BYTES ? refusals->count : LIST_BYTES, most_causes = MAX_CAUSES;
  char *list;
  while ((list = list_refusals(refusals, most_names, most_causes)) && strlen(list) > LIST_BYTES) {
    free(list);
    int *limit = most_names > 1 ? &most_names : &most_causes;
    *limit = *limit * 3 / 4;
  }
  if (!list) return WEFT_OUT_OF_MEMORY();
  weft_set_error("%d node%s not supported:%s%s%s", refusals->count, refusals->count == 1 ? " is" : "s are", list,
                 advice ? "\n" : "", advice ? advice : "");
  free(list);
  return WEFT_UNSUPPORTED;
}

weft_status import_finish_refusals(import_refusals *refusals, weft_status status, const char *advice) {
  if (status == WEFT_OK && refusals->count) status = report_refusals(refusals, advice);
  pool_free(&refusals->memory);
  *refusals = (import_refusals){0};
  return status;
}
