#include "sim/vpi/module/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/waves/window.h"

enum { NAME_BYTES = 4096, MOST_ARRAY_WORDS = 1024 };

static weft_status add(signal_list *list, entry_kind kind, const char *name, vpiHandle handle) {
  if (list->count == list->room) {
    size_t room = list->room ? 2 * list->room : 1024;
    signal_entry *entries = realloc(list->entries, room * sizeof *entries);
    if (!entries) return WEFT_OUT_OF_MEMORY();
    list->entries = entries;
    list->room = room;
  }
  int bits = handle ? vpi_get(vpiSize, handle) : 0;
  char *text;
  int length = bits > 1
                   ? asprintf(&text, "%s [%d:%d]", name, vpi_get(vpiLeftRange, handle), vpi_get(vpiRightRange, handle))
                   : asprintf(&text, "%s", name);
  if (length < 0) return WEFT_OUT_OF_MEMORY();
  list->entries[list->count++] = (signal_entry){kind, text, handle, bits, list->bits};
  list->bits += (size_t)bits;
  return WEFT_OK;
}

static vpiHandle next_of(vpiHandle iterator) { return iterator ? vpi_scan(iterator) : NULL; }

#define FOR_EACH(item, type, parent) \
  for (vpiHandle each = vpi_iterate(type, parent), (item) = next_of(each); item; (item) = next_of(each))

// Icarus flattens an array's dimensions. The only arrays with two are those of the cells, which are square.
static int row_length(vpiHandle scope, int words) {
  if (vpi_get(vpiType, scope) != vpiModule || strcmp(vpi_get_str(vpiDefName, scope), "weft_array") != 0) return 0;
  s_vpi_value side = {.format = vpiIntVal};
  vpiHandle parameter = vpi_handle_by_name("N", scope);
  if (parameter) vpi_get_value(parameter, &side);
  return side.value.integer * side.value.integer == words ? side.value.integer : 0;
}

static weft_status add_array(signal_list *list, vpiHandle scope, vpiHandle array) {
  char stem[NAME_BYTES], name[NAME_BYTES + 32];
  snprintf(stem, sizeof stem, "%s", vpi_get_str(vpiName, array));
  int words = vpi_get(vpiSize, array), row = row_length(scope, words);
  if (strcmp(stem, "words") == 0 || words > MOST_ARRAY_WORDS) return WEFT_OK;  // the contents of an SRAM
  for (int i = 0; i < words; i++) {
    vpiHandle word = vpi_handle_by_index(array, i);
    if (row) {
      snprintf(name, sizeof name, "%s[%d][%d]", stem, i / row, i % row);
    } else {
      snprintf(name, sizeof name, "%s[%d]", stem, i);
    }
    if (word) WEFT_TRY(add(list, ENTRY_SIGNAL, name, word));
  }
  return WEFT_OK;
}

static weft_status add_signals(signal_list *list, vpiHandle scope) {
  static const int TYPES[] = {vpiNet, vpiReg};
  for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
    FOR_EACH(signal, TYPES[i], scope) WEFT_TRY(add(list, ENTRY_SIGNAL, vpi_get_str(vpiName, signal), signal));
  }
  FOR_EACH(array, vpiMemory, scope) WEFT_TRY(add_array(list, scope, array));
  FOR_EACH(array, vpiNetArray, scope) WEFT_TRY(add_array(list, scope, array));
  return WEFT_OK;
}

// `path` is from under the core.
static weft_status add_scope(signal_list *list, vpiHandle scope, const char *path, const char *scopes) {
  WEFT_TRY(add(list, ENTRY_SCOPE, vpi_get_str(vpiName, scope), NULL));
  if (window_wants_scope(scopes, path)) WEFT_TRY(add_signals(list, scope));
  FOR_EACH(inner, vpiInternalScope, scope) {
    int type = vpi_get(vpiType, inner);
    if (type != vpiModule && type != vpiGenScope) continue;
    char inner_path[NAME_BYTES];
    snprintf(inner_path, sizeof inner_path, "%s%s%s", path, *path ? "." : "", vpi_get_str(vpiName, inner));
    WEFT_TRY(add_scope(list, inner, inner_path, scopes));
  }
  return add(list, ENTRY_SCOPE_END, "", NULL);
}

weft_status signals_find(signal_list *list, vpiHandle core, const char *scopes) {
  return add_scope(list, core, "", scopes);
}

void signals_clear(signal_list *list) {
  for (size_t i = 0; i < list->count; i++) free(list->entries[i].name);
  free(list->entries);
  *list = (signal_list){0};
}

const char *signal_value(const signal_entry *signal) {
  s_vpi_value value = {.format = vpiBinStrVal};
  vpi_get_value(signal->handle, &value);
  return value.value.str;
}
