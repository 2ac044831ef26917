#include "compiler/import/import.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/graph/text.h"
#include "compiler/graph/text_scan.h"
#include "driver/base/hosted/text.h"

static bool has_at(const void *bytes, size_t size, size_t offset, const char *mark) {
  return size >= offset + strlen(mark) && memcmp((const char *)bytes + offset, mark, strlen(mark)) == 0;
}

static bool is_tflite(const void *bytes, size_t size) { return has_at(bytes, size, 4, "TFL3"); }

// A ModelProto has no signature, but starts with the tag of one of its fields: nearly always the IR version.
static bool may_be_onnx(const void *bytes) {
  static const uint8_t tags[] = {0x08, 0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72};
  return memchr(tags, *(const uint8_t *)bytes, sizeof tags) != NULL;
}

static weft_status refuse_other_format(const void *bytes, size_t size) {
  static const struct {
    const char *mark, *what;
  } formats[] = {
      {"version https://git-lfs", "a Git LFS pointer, not the model itself: fetch the model with `git lfs pull`"},
      {"PK\3\4", "a zip archive, such as a Keras or PyTorch file: convert the model to TFLite or ONNX"},
      {"\x89HDF", "an HDF5 file, such as a Keras model: convert the model to TFLite or ONNX"},
      {"\x1f\x8b", "compressed with gzip: unpack it first"},
      {"\x93NUMPY", "a NumPy array, not a model"},
      {"<!DOCTYPE", "a web page, not a model: download the raw file"},
  };
  for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
    if (has_at(bytes, size, 0, formats[i].mark)) return WEFT_FAIL(WEFT_BAD_INPUT, "this is %s", formats[i].what);
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "not a TFLite or ONNX model, or a truncated one (%zu bytes)", size);
}

static weft_status check_bindings(const graph *g, const import_options *options) {
  for (int i = 0; i < options->constant_count; i++) {
    const char *name = options->constants[i].name;
    bool found = false;
    for (int t = 0; t < g->tensor_count && !found; t++) found = g->tensors[t].data && !strcmp(g->tensors[t].name, name);
    if (!found) return WEFT_FAIL(WEFT_BAD_INPUT, "the model has no input '%s' to make constant", name);
  }
  return WEFT_OK;
}

static weft_status import_into(const void *bytes, size_t size, const import_options *options, graph *g) {
  if (size == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "the model file is empty");
  if (is_tflite(bytes, size)) {
    WEFT_TRY(import_tflite(bytes, size, options, g));
  } else if (may_be_onnx(bytes)) {
    WEFT_TRY(import_onnx(bytes, size, options, g));
  } else {
    return refuse_other_format(bytes, size);
  }
  WEFT_TRY(check_bindings(g, options));
  return graph_check(g);
}

static weft_status import_text(scanner s, graph **imported) {
  WEFT_TRY(graph_parse(&s.at, s.end, &s.line, imported));
  if (scan_accept(&s, "")) return WEFT_OK;
  graph_destroy(*imported);
  *imported = NULL;
  return WEFT_FAIL(WEFT_BAD_INPUT, "line %d: text follows the end of the graph", s.line);
}

weft_status import_model(const void *bytes, size_t size, const import_options *options, graph **imported) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  if (options && options->signature && !is_tflite(bytes, size))
    return WEFT_FAIL(WEFT_BAD_INPUT, "no signature '%s': only TFLite files have signatures", options->signature);
  if (size > 0) {
    scanner text = {bytes, (const char *)bytes + size, 1};
    if (has_at(bytes, size, 0, byte_order_mark)) text.at += strlen(byte_order_mark);
    scanner ahead = text;
    if (scan_accept(&ahead, "graph")) return import_text(text, imported);
  }
  WEFT_TRY(graph_create(imported));
  weft_status status = import_into(bytes, size, options ? options : &(import_options){0}, *imported);
  if (status != WEFT_OK) {
    graph_destroy(*imported);
    *imported = NULL;
  }
  return status;
}

const weft_tensor *import_find_constant(const import_options *options, const char *name) {
  for (int i = 0; i < options->constant_count; i++) {
    if (strcmp(options->constants[i].name, name) == 0) return &options->constants[i].value;
  }
  return NULL;
}

// The list must leave room in a message for the advice and the file's name.
enum { LIST_BYTES = 7000, MAX_CAUSES = 100 };

struct import_refusal {
  const char *name, *cause;
  bool listed;
};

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
