// What the importers share.
#include <stdlib.h>
#include <string.h>

#include "compiler/import/import.h"
#include "driver/base/hosted/text.h"

// The list must leave room in a message for the advice and the file's name.
enum { LIST_BYTES = 7000, MAX_CAUSES = 100 };

struct import_refusal {
  const char *name, *cause;
  bool listed;
};

weft_status import_tell(const import_options *options, const graph *g, int layer, weft_status status) {
  if (!options->part || !options->part->hear) return status;
  options->part->hear(options->part->context, layer, &g->layers[layer], status);
  return status == WEFT_BAD_INPUT ? WEFT_UNSUPPORTED : status;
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
