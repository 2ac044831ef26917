#include "driver/cli/places.h"

#include <inttypes.h>
#include <string.h>

#include "driver/base/hosted/lines.h"
#include "driver/cli/groups.h"

weft_type place_sram_type(const weft_config *config, int sram) {
  int64_t bytes = weft_sram_bytes(config, sram);
  if (sram == WEFT_SRAM_ACC) return (weft_type){WEFT_INT32, 2, {weft_acc_rows(config), config->array_size}};
  bool has_words = sram == WEFT_SRAM_BIAS || sram == WEFT_SRAM_MULTIPLIER || sram == WEFT_SRAM_TABLE;
  return has_words ? (weft_type){WEFT_INT32, 1, {bytes / 4}} : (weft_type){WEFT_INT8, 1, {bytes}};
}

// ---- Arrays

// An SRAM, a region or the whole memory.
static bool find_hardware(const weft_config *config, const char *name, place *found) {
  *found = (place){name, {WEFT_UINT8, 1, {INT64_C(1) << 32}}, .range = {SPACE_MEMORY, -1, -1}};
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) {
    if (strcmp(name, weft_sram_values[sram].name) != 0) continue;
    found->type = place_sram_type(config, sram);
    found->range.space = sram;
    return true;
  }
  int64_t region = -1;
  bool is_region = strncmp(name, "region", strlen("region")) == 0 &&
                   lines_number("", name + strlen("region"), 0, WEFT_REGIONS - 1, &region) == WEFT_OK;
  if (is_region) found->range.region = (int)region;
  return is_region || strcmp(name, "memory") == 0;
}

// By its own name, or by its layer's name or number. Quotes set a name apart from the hardware's.
static int find_tensor(const graph *g, const char *name) {
  size_t length = strlen(name);
  if (length > 1 && *name == '"' && name[length - 1] == '"')
    name = pool_format(&cli_memory, "%.*s", (int)length - 2, name + 1);
  for (int t = g->tensor_count - 1; name && t >= 0; t--) {
    if (strcmp(g->tensors[t].name, name) == 0) return t;
  }
  int layer;
  return name && cli_find_layer(g, "", name, &layer) == WEFT_OK ? g->layers[layer].output : GRAPH_NONE;
}

// A tensor's own name may end in brackets.
static char *split_indexes(const graph *g, const char *text, char **indexes) {
  char *name = pool_format(&cli_memory, "%s", text), *open = name ? strrchr(name, '[') : NULL;
  *indexes = NULL;
  if (!open || name[strlen(name) - 1] != ']' || find_tensor(g, name) != GRAPH_NONE) return name;
  name[strlen(name) - 1] = '\0';
  *open = '\0';
  *indexes = open + 1;
  return name;
}

bool place_is_inner(const graph *g, const char *text) {
  char *indexes, *name = split_indexes(g, text, &indexes);
  weft_config any = weft_config_reference();
  if (!name || find_hardware(&any, name, &(place){0})) return false;
  int tensor = find_tensor(g, name);
  for (int i = 0; i < g->output_count; i++) tensor = g->outputs[i] == tensor ? GRAPH_NONE : tensor;
  for (int i = 0; i < g->input_count; i++) tensor = g->inputs[i] == tensor ? GRAPH_NONE : tensor;
  return tensor != GRAPH_NONE;
}

static bool find_placed(const program_step *step, const program_placement *at, int count, int tensor, place *found) {
  while (count && at->tensor != tensor) at++, count--;
  if (count) found->range = (probe_range){SPACE_MEMORY, at->region, step->first_instr, at->offset};
  return count;
}

static weft_status find_array(const program *p, const char *name, place *found) {
  if (find_hardware(&p->config, name, found)) return WEFT_OK;
  int tensor = find_tensor(p->graph, name);
  if (tensor == GRAPH_NONE) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "expected an SRAM such as act or acc, region0 to region15, memory, a tensor's name, or a layer "
                     "that has an output of its own");
  }
  found->name = p->graph->tensors[tensor].name;
  found->type = p->graph->tensors[tensor].type;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    if (step->on_device && (find_placed(step, step->outputs, step->output_count, tensor, found) ||
                            find_placed(step, step->inputs, step->input_count, tensor, found))) {
      return WEFT_OK;
    }
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "this program does not have \"%s\" in the core's memory", found->name);
}

// ---- Indexes

static weft_status take_index(place *at, int axis, char *text, bool is_last) {
  char *end = is_last ? strchr(text, ':') : NULL;
  if (end) *end++ = '\0';
  int64_t extent = at->type.shape[axis], first = 0, last = extent - 1;
  if (!end || *lines_trim(text)) WEFT_TRY(lines_number("an index", lines_trim(text), 0, extent - 1, &first));
  if (end && *lines_trim(end))
    WEFT_TRY(lines_number("the end of the range", lines_trim(end), first, extent - 1, &last));
  at->count /= extent;
  at->first += first * at->count;
  if (end) at->count *= last - first + 1;
  return WEFT_OK;
}

static weft_status take_indexes(place *at, char *text) {
  at->count = weft_type_elements(&at->type);
  if (!at->count) return WEFT_FAIL(WEFT_BAD_INPUT, "it has no elements");
  char type[WEFT_TYPE_TEXT_BYTES];
  for (int axis = 0; text; axis++) {
    char *index = strsep(&text, ",");
    weft_status status = axis < at->type.rank ? take_index(at, axis, index, !text)
                                              : WEFT_FAIL(WEFT_BAD_INPUT, "there are too many indexes");
    if (status != WEFT_OK) return WEFT_FAIL(status, "%s; it is %s", weft_last_error(), weft_type_text(&at->type, type));
  }
  return WEFT_OK;
}

weft_status place_find(const program *p, const char *text, place *found) {
  char *indexes, *name = split_indexes(p->graph, text, &indexes);
  if (!name) return WEFT_NO_MEMORY;
  WEFT_TRY(find_array(p, name, found));
  WEFT_TRY(take_indexes(found, indexes));
  size_t size = weft_dtype_bytes(found->type.dtype);
  found->range.address += (uint64_t)found->first * size;
  found->range.bytes = (uint64_t)found->count * size;
  return WEFT_OK;
}

void place_print_indexes(const place *at, int64_t element, const char *between, text_buffer *text) {
  int64_t stride = weft_type_elements(&at->type);
  for (int axis = 0; axis < at->type.rank; axis++) {
    stride /= at->type.shape[axis];
    text_printf(text, "%s%" PRId64 "%s", axis ? between : "[", element / stride % at->type.shape[axis],
                axis + 1 == at->type.rank ? "]" : "");
  }
}
