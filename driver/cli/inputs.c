#include "driver/cli/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "driver/tools/npy.h"

// Names and paths may both hold '=', so it is the file that exists that decides where to split.
static const char *find_separator(const char *argument) {
  if (access(argument, F_OK) == 0) return NULL;
  for (const char *at = argument; (at = strchr(at, '=')); at++) {
    if (access(at + 1, F_OK) == 0) return at;
  }
  return strchr(argument, '=');
}

// numpy.savez calls the arrays that it was given no name for arr_0, arr_1 and so on.
static bool is_unnamed(const char *name) {
  return !*name || (strncmp(name, "arr_", 4) == 0 && name[4] && !name[4 + strspn(name + 4, "0123456789")]);
}

static weft_status add_array(array_set *set, const char *name, const weft_tensor *tensor) {
  set->arrays = pool_grow(&cli_memory, set->arrays, (size_t)set->count, sizeof *set->arrays);
  if (!set->arrays) return WEFT_NO_MEMORY;
  set->arrays[set->count++] = (weft_named_tensor){name, *tensor};
  return WEFT_OK;
}

static weft_status read_argument(const char *argument, array_set *set) {
  const char *separator = find_separator(argument);
  if (separator) {
    weft_tensor tensor;
    const char *name = pool_format(&cli_memory, "%.*s", (int)(separator - argument), argument);
    if (!name) return WEFT_NO_MEMORY;
    WEFT_TRY(npy_read(separator + 1, &cli_memory, &tensor));
    return add_array(set, name, &tensor);
  }
  npz_entry *entries;
  int count;
  WEFT_TRY(npz_read(argument, &cli_memory, &entries, &count));
  set->sole_archive_entry = count == 1 && set->count == 0;
  for (int i = 0; i < count; i++) {
    WEFT_TRY(add_array(set, is_unnamed(entries[i].name) ? NULL : entries[i].name, &entries[i].tensor));
  }
  return WEFT_OK;
}

weft_status arrays_read(const char *flag, const cli_list *arguments, array_set *set) {
  *set = (array_set){.flag = flag};
  for (int i = 0; i < arguments->count; i++)
    WEFT_TRY(weft_error_at(read_argument(arguments->items[i], set), "%s", flag));
  set->sole_archive_entry &= set->count == 1;
  return WEFT_OK;
}

void arrays_list_ports(const graph *g, graph_ports ports) {
  for (int i = 0; i < ports.count; i++) {
    char type[WEFT_TYPE_TEXT_BYTES];
    const graph_tensor *tensor = &g->tensors[ports.tensors[i]];
    weft_set_error("%s%s \"%s\"", weft_last_error(), i ? ";" : "", tensor->name);
    if (ports.aliases[i]) weft_set_error("%s or \"%s\"", weft_last_error(), ports.aliases[i]);
    weft_set_error("%s, %s", weft_last_error(), weft_type_text(&tensor->type, type));
  }
}

weft_status arrays_find_port(const graph *g, graph_ports ports, const char *name, int *port) {
  *port = graph_find_port(g, ports, name);
  if (*port != GRAPH_NONE) return WEFT_OK;
  weft_set_error("the model has nothing named \"%s\" there; it has%s", name, ports.count ? "" : " none");
  arrays_list_ports(g, ports);
  return WEFT_BAD_INPUT;
}

weft_status ports_allocate(const graph *g, graph_ports ports, int64_t samples, stack **stacks) {
  if (!(*stacks = pool_alloc(&cli_memory, (size_t)ports.count, sizeof **stacks))) return WEFT_NO_MEMORY;
  for (int i = 0; i < ports.count; i++) {
    WEFT_TRY(stack_allocate(&g->tensors[ports.tensors[i]].type, samples, &(*stacks)[i]));
  }
  return WEFT_OK;
}

// Whether the importer has made the array a constant.
static bool is_bound(const graph *g, const weft_named_tensor *array) {
  size_t bytes = weft_type_bytes(&array->tensor.type);
  for (const graph_tensor *tensor = g->tensors; tensor < g->tensors + g->tensor_count; tensor++) {
    if (!tensor->data || (array->name && strcmp(tensor->name, array->name) != 0)) continue;
    if (tensor->type.dtype != array->tensor.type.dtype || weft_type_bytes(&tensor->type) != bytes) continue;
    if (memcmp(tensor->data, array->tensor.data, bytes) == 0) return true;
  }
  return false;
}

// Gives the open inputs the unnamed arrays in order, and returns how many of those there are.
static int assign_in_order(const graph *g, const array_set *set, bool skip_bound, const weft_tensor **assigned) {
  int count = 0;
  for (int i = 0, port = 0; i < set->count; i++) {
    const weft_named_tensor *array = &set->arrays[i];
    if (array->name || (skip_bound && is_bound(g, array))) continue;
    count++;
    while (port < graph_inputs(g).count && assigned[port]) port++;
    if (port < graph_inputs(g).count) assigned[port] = &array->tensor;
  }
  return count;
}

static weft_status assign_inputs(const graph *g, const array_set *set, const weft_tensor **assigned) {
  if (set->sole_archive_entry && graph_inputs(g).count == 1) {
    *assigned = &set->arrays->tensor;
    return WEFT_OK;
  }
  int open = graph_inputs(g).count, unnamed = 0;
  for (int i = 0, port; i < set->count; i++) {
    const weft_named_tensor *array = &set->arrays[i];
    unnamed += !array->name;
    if (!array->name || is_bound(g, array)) continue;
    WEFT_TRY(weft_error_at(arrays_find_port(g, graph_inputs(g), array->name, &port), "%s", set->flag));
    if (assigned[port]) return WEFT_FAIL(WEFT_BAD_INPUT, "%s: \"%s\" is given twice", set->flag, array->name);
    assigned[port] = &array->tensor;
    open--;
  }
  if (assign_in_order(g, set, unnamed > open, assigned) == open) return WEFT_OK;
  weft_set_error("%s: too %s arrays; give %s for the model's %d input%s:", set->flag, unnamed < open ? "few" : "many",
                 graph_inputs(g).count == 1 ? "one" : "NAME=FILE", graph_inputs(g).count,
                 graph_inputs(g).count == 1 ? "" : "s");
  arrays_list_ports(g, graph_inputs(g));
  return WEFT_BAD_INPUT;
}

static bool can_quantize(const graph_tensor *input) {
  return input->quant.count == 1 && (input->type.dtype == WEFT_INT8 || input->type.dtype == WEFT_UINT8);
}

bool inputs_follow_onnx(const graph *g) {
  int n = 0;
  while (n < g->node_count && g->nodes[n].rule != GRAPH_RULE_ONNX) n++;
  return n < g->node_count;
}

// Rounds as the format's own quantising operator does.
static weft_status quantize_array(const graph *g, const graph_tensor *input, weft_tensor *array) {
  int64_t count = weft_type_elements(&array->type), clipped = 0;
  uint8_t *stored = pool_alloc(&cli_memory, (size_t)count, 1);
  if (!stored) return WEFT_NO_MEMORY;
  float low = input->type.dtype == WEFT_INT8 ? INT8_MIN : 0, high = low + UINT8_MAX;
  float (*to_whole)(float) = inputs_follow_onnx(g) ? nearbyintf : roundf;
  for (int64_t i = 0; i < count; i++) {
    float real = (float)element_as_real(array, i);
    if (isnan(real)) return WEFT_FAIL(WEFT_BAD_INPUT, "element %" PRId64 " is not a number", i);
    float value = to_whole(real / input->quant.scales[0]) + (float)input->quant.zeros[0];
    clipped += value < low || value > high;
    stored[i] = (uint8_t)(int)fminf(fmaxf(value, low), high);
  }
  if (clipped) {
    cli_note("--quantize-input clipped %" PRId64 " of %" PRId64 " values to the range of \"%s\", %g to %g", clipped,
             count, cli_printable(input->name), (low - (float)input->quant.zeros[0]) * input->quant.scales[0],
             (high - (float)input->quant.zeros[0]) * input->quant.scales[0]);
  }
  array->type.dtype = input->type.dtype;
  array->data = stored;
  return WEFT_OK;
}

static void append_dtype_advice(const graph_tensor *input, weft_dtype given) {
  bool real = given == WEFT_FLOAT32 || given == WEFT_FLOAT64;
  if (!real || !can_quantize(input)) {
    weft_set_error("%s; if the values are right as they are, convert them with astype(numpy.%s)", weft_last_error(),
                   weft_dtype_name(input->type.dtype));
  }
  if (!can_quantize(input)) return;
  weft_set_error("%s; if they are real values, add --quantize-input (scale %g, zero point %d)", weft_last_error(),
                 input->quant.scales[0], input->quant.zeros[0]);
}

static weft_status make_stack(const graph *g, const graph_tensor *input, weft_tensor array, bool quantize, stack *s) {
  if (quantize && can_quantize(input)) WEFT_TRY(quantize_array(g, input, &array));
  weft_status status = stack_from_array(&input->type, &array, s);
  if (status != WEFT_BAD_INPUT || !s->samples) return status;
  append_dtype_advice(input, array.type.dtype);
  return quantize ? WEFT_FAIL(status, "%s; the model gives no scale to quantise it with", weft_last_error()) : status;
}

static weft_status count_samples(const graph *g, const char *flag, const stack *stacks, int64_t *samples) {
  *samples = 1;
  for (int i = 0; i < graph_inputs(g).count; i++) {
    if (stacks[i].samples == 1 || stacks[i].samples == *samples) continue;
    if (*samples != 1) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "%s: \"%s\" has %" PRId64 " samples, but an earlier input has %" PRId64, flag,
                       g->tensors[g->inputs[i]].name, stacks[i].samples, *samples);
    }
    *samples = stacks[i].samples;
  }
  return WEFT_OK;
}

weft_status inputs_match(const graph *g, const array_set *set, bool quantize, int64_t limit, stack **stacks,
                         int64_t *samples) {
  const weft_tensor **assigned = pool_alloc(&cli_memory, (size_t)graph_inputs(g).count, sizeof(const weft_tensor *));
  *stacks = pool_alloc(&cli_memory, (size_t)graph_inputs(g).count, sizeof **stacks);
  if (!assigned || !*stacks) return WEFT_NO_MEMORY;
  WEFT_TRY(assign_inputs(g, set, assigned));
  bool any_scale = false;
  for (int i = 0; i < graph_inputs(g).count; i++) {
    const graph_tensor *input = &g->tensors[g->inputs[i]];
    weft_status status = make_stack(g, input, *assigned[i], quantize, &(*stacks)[i]);
    WEFT_TRY(weft_error_at(status, graph_inputs(g).count > 1 ? "%s %s" : "%s", set->flag, input->name));
    any_scale |= can_quantize(input);
  }
  if (quantize && !any_scale) return WEFT_FAIL(WEFT_BAD_INPUT, "--quantize-input: no input of the model has a scale");
  WEFT_TRY(count_samples(g, set->flag, *stacks, samples));
  if (limit && limit < *samples) *samples = limit;
  return WEFT_OK;
}
