#include "driver/cli/results.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/base/hosted/file.h"
#include "driver/tools/npy.h"

enum { EVERY_OUTPUT = -1 };

static bool is_in_a_folder(const char *path) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%.*s.", (int)(file_base_name(path) - path), path);
  return access(folder, F_OK) == 0;
}

// Splits NAME=FILE. A plain FILE is for the output at the argument's position, or as a .npz file for all of them.
// Names and paths may both hold '=' and '/', so it is the folder that exists that decides.
static weft_status parse_output(const graph *g, const cli_list *arguments, int index, int *port, const char **path) {
  *path = arguments->items[index];
  bool may_be_path = strchr(*path, '/') && is_in_a_folder(*path);
  for (const char *at = *path; (at = strchr(at, '=')); at++) {
    const char *name = pool_format(&cli_memory, "%.*s", (int)(at - *path), *path);
    if (!name) return WEFT_NO_MEMORY;
    if ((*port = graph_find_port(g, graph_outputs(g), name)) == GRAPH_NONE) continue;
    if (may_be_path && !is_in_a_folder(at + 1)) continue;
    *path = at + 1;
    return WEFT_OK;
  }
  const char *equals = strchr(*path, '=');
  if (equals && !may_be_path && !memchr(*path, '/', (size_t)(equals - *path))) {
    const char *name = pool_format(&cli_memory, "%.*s", (int)(equals - *path), *path);
    if (!name) return WEFT_NO_MEMORY;
    weft_status unknown = arrays_find_port(g, graph_outputs(g), name, port);
    return WEFT_FAIL(unknown, "%s. If all of it is a path, write ./%s", weft_last_error(), *path);
  }
  *port = file_has_suffix(*path, ".npz") ? EVERY_OUTPUT : index;
  if (*port == EVERY_OUTPUT || arguments->count == graph_outputs(g).count) return WEFT_OK;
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
  npz_entry *entries = pool_alloc(&cli_memory, (size_t)graph_outputs(g).count, sizeof *entries);
  if (!entries) return WEFT_NO_MEMORY;
  for (int i = 0; i < graph_outputs(g).count; i++) {
    entries[i] = (npz_entry){g->tensors[g->outputs[i]].name, stack_tensor(&b->outputs[i])};
  }
  for (int i = 0, port; i < arguments->count; i++) {
    const char *path;
    WEFT_TRY(parse_output(g, arguments, i, &port, &path));
    WEFT_TRY(port == EVERY_OUTPUT            ? npz_write(path, entries, graph_outputs(g).count)
             : file_has_suffix(path, ".npz") ? npz_write(path, &entries[port], 1)
                                             : npy_write(path, &entries[port].tensor));
  }
  return WEFT_OK;
}

const char *results_layer_key(const graph *g, int layer, char key[LAYER_KEY_BYTES]) {
  snprintf(key, LAYER_KEY_BYTES, "op%02d_%.64s", layer, g->layers[layer].op);
  for (char *at = key; *at; at++) {
    if (!isalnum((unsigned char)*at)) *at = '_';  // it becomes a file's name
  }
  return key;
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

static bool is_written_again(const program *p, const char *name) {
  long layer = strtol(name + strlen("op"), NULL, 10);
  if (layer >= p->graph->layer_count || !batch_leaves_layer(p, (int)layer)) return false;
  char key[LAYER_KEY_BYTES];
  size_t length = strlen(results_layer_key(p->graph, (int)layer, key));
  return strncmp(name, key, length) == 0 && strcmp(name + length, ".npy") == 0;
}

static weft_status refuse_earlier_dump(const program *p, const char *path) {
  DIR *folder = opendir(path);
  if (!folder) return WEFT_FAIL(WEFT_IO, "cannot list %s: %s", path, strerror(errno));
  weft_status status = WEFT_OK;
  for (const struct dirent *entry; status == WEFT_OK && (entry = readdir(folder));) {
    if (fnmatch("op[0-9][0-9]*_*.npy", entry->d_name, 0) != 0 || is_written_again(p, entry->d_name)) continue;
    status = WEFT_FAIL(WEFT_BAD_INPUT,
                       "%s holds %s of an earlier dump, which this one would not replace: "
                       "remove that dump, or name another folder",
                       path, entry->d_name);
  }
  closedir(folder);
  return status;
}

weft_status results_check_dump(const program *p, const char *path) {
  if (file_has_suffix(path, ".npz")) return file_check_writable(path);
  WEFT_TRY(file_make_folder(path));
  for (int i = 0; i < p->graph->layer_count; i++) {
    char key[LAYER_KEY_BYTES];
    const char *file = pool_format(&cli_memory, "%s/%s.npy", path, results_layer_key(p->graph, i, key));
    if (!file) return WEFT_NO_MEMORY;
    if (batch_leaves_layer(p, i)) WEFT_TRY(file_check_writable(file));
  }
  return refuse_earlier_dump(p, path);
}

weft_status results_dump_layers(const batch *b, const char *path) {
  const graph *g = b->program->graph;
  npz_entry *entries = pool_alloc(&cli_memory, (size_t)g->layer_count, sizeof *entries);
  char(*keys)[LAYER_KEY_BYTES] = pool_alloc(&cli_memory, (size_t)g->layer_count, sizeof *keys);
  if (!entries || !keys) return WEFT_NO_MEMORY;
  int count = 0;
  for (int i = 0; i < g->layer_count; i++) {
    if (b->layers[i].data)
      entries[count++] = (npz_entry){results_layer_key(g, i, keys[i]), stack_tensor(&b->layers[i])};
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
