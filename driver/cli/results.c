#include "driver/cli/results.h"

#include <ctype.h>
#include <string.h>

#include "driver/base/hosted/file.h"
#include "driver/tools/npy.h"

enum { EVERY_OUTPUT = -1 };

// Splits NAME=FILE. A plain FILE is for the output at the argument's position, or as a .npz file for all of them.
static weft_status parse_output(const graph *g, const cli_list *arguments, int index, int *port, const char **path) {
  *path = arguments->items[index];
  for (const char *at = *path; (at = strchr(at, '=')); at++) {
    const char *name = pool_format(&cli_memory, "%.*s", (int)(at - *path), *path);
    if (!name) return WEFT_NO_MEMORY;
    if ((*port = graph_find_port(g, graph_outputs(g), name)) == GRAPH_NONE) continue;
    *path = at + 1;
    return WEFT_OK;
  }
  const char *equals = strchr(*path, '=');
  if (equals && !memchr(*path, '/', (size_t)(equals - *path))) {
    const char *name = pool_format(&cli_memory, "%.*s", (int)(equals - *path), *path);
    return name ? arrays_find_port(g, graph_outputs(g), name, port) : WEFT_NO_MEMORY;
  }
  *port = file_has_suffix(*path, ".npz") ? EVERY_OUTPUT : index;
  if (*port == EVERY_OUTPUT || arguments->count == g->output_count) return WEFT_OK;
  weft_set_error("give NAME=FILE for each output that you want, or one .npz file; the model has");
  arrays_list_ports(g, graph_outputs(g));
  return WEFT_BAD_INPUT;
}

weft_status results_check_outputs(const graph *g, const cli_list *arguments) {
  for (int i = 0, port; i < arguments->count; i++) {
    const char *path;
    WEFT_TRY(weft_error_at(parse_output(g, arguments, i, &port, &path), "--output"));
    WEFT_TRY(file_check_writable(path));
  }
  return WEFT_OK;
}

weft_status results_write_outputs(const batch *b, const cli_list *arguments) {
  const graph *g = b->program->graph;
  npz_entry *entries = pool_alloc(&cli_memory, (size_t)g->output_count, sizeof *entries);
  if (!entries) return WEFT_NO_MEMORY;
  for (int i = 0; i < g->output_count; i++) {
    entries[i] = (npz_entry){g->tensors[g->outputs[i]].name, stack_tensor(&b->outputs[i])};
  }
  for (int i = 0, port; i < arguments->count; i++) {
    const char *path;
    WEFT_TRY(parse_output(g, arguments, i, &port, &path));
    WEFT_TRY(port == EVERY_OUTPUT            ? npz_write(path, entries, g->output_count)
             : file_has_suffix(path, ".npz") ? npz_write(path, &entries[port], 1)
                                             : npy_write(path, &entries[port].tensor));
  }
  return WEFT_OK;
}

const char *results_layer_key(const graph *g, int layer) {
  char *key = pool_format(&cli_memory, "op%02d_%.64s", layer, g->layers[layer].op);
  for (char *at = key; at && *at; at++) {
    if (!isalnum((unsigned char)*at)) *at = '_';  // it becomes a file's name
  }
  return key ? key : "op";
}

static bool is_transposed(const graph *g, int layer) {
  return g->layers[layer].channels_first && g->tensors[g->layers[layer].output].type.rank > 2;
}

weft_type results_layer_type(const graph *g, int layer) {
  const weft_type *kept = &g->tensors[g->layers[layer].output].type;
  weft_type type = *kept;
  if (!is_transposed(g, layer)) return type;
  type.shape[1] = kept->shape[kept->rank - 1];
  memcpy(type.shape + 2, kept->shape + 1, (size_t)(kept->rank - 2) * sizeof *type.shape);
  return type;
}

static void move_channels_first(const stack *from, stack *to) {
  size_t size = weft_dtype_bytes(from->type.dtype);
  int64_t count = from->samples * weft_type_elements(&from->type), channels = to->type.shape[1];
  int64_t image = count ? weft_type_elements(&from->type) / from->type.shape[0] : 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t within = i % image, place = i - within + within % channels * (image / channels) + within / channels;
    memcpy(to->data + place * size, from->data + i * size, size);
  }
}

weft_status results_restore_layouts(batch *b) {
  const graph *g = b->program->graph;
  for (int i = 0; b->layers && i < g->layer_count; i++) {
    stack kept = b->layers[i];
    if (!kept.data || !is_transposed(g, i)) continue;
    weft_type type = results_layer_type(g, i);
    WEFT_TRY(stack_allocate(&type, kept.samples, &b->layers[i]));
    move_channels_first(&kept, &b->layers[i]);
  }
  return WEFT_OK;
}

weft_status results_dump_layers(const batch *b, const char *path) {
  const graph *g = b->program->graph;
  npz_entry *entries = pool_alloc(&cli_memory, (size_t)g->layer_count, sizeof *entries);
  if (!entries) return WEFT_NO_MEMORY;
  int count = 0;
  for (int i = 0; i < g->layer_count; i++) {
    if (b->layers[i].data) entries[count++] = (npz_entry){results_layer_key(g, i), stack_tensor(&b->layers[i])};
  }
  if (count < g->layer_count) {
    cli_note("%d of %d layers leave no output of their own in this program, and are not in the dump",
             g->layer_count - count, g->layer_count);
  }
  if (file_has_suffix(path, ".npz")) return npz_write(path, entries, count);
  for (int i = 0; i < count; i++) {
    const char *file = pool_format(&cli_memory, "%s/%s.npy", path, entries[i].name);
    if (!file) return WEFT_NO_MEMORY;
    WEFT_TRY(npy_write(file, &entries[i].tensor));
  }
  return WEFT_OK;
}
