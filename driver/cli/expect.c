#include "driver/cli/expect.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/text.h"
#include "driver/cli/results.h"

static int output_named(const graph *g, const char *name) { return graph_find_port(g, graph_outputs(g), name); }

// A layer goes by its key in a dump, by its own name, or by its output tensor's.
static int layer_named(const graph *g, const char *name) {
  if (strncmp(name, "op", 2) == 0 && isdigit((unsigned char)name[2])) {
    char *end;
    long layer = strtol(name + 2, &end, 10);
    if (layer < g->layer_count && (!*end || strcmp(end, strchr(results_layer_key(g, (int)layer), '_')) == 0)) {
      return (int)layer;
    }
  }
  for (int i = g->layer_count - 1; i >= 0; i--) {
    int output = g->layers[i].output;
    if (strcmp(g->layers[i].name, name) == 0) return i;
    if (output != GRAPH_NONE && strcmp(g->tensors[output].name, name) == 0) return i;
  }
  return GRAPH_NONE;
}

bool expect_names_layers(const graph *g, const array_set *set) {
  for (int i = 0; i < set->count; i++) {
    const char *name = set->arrays[i].name;
    if (name && output_named(g, name) == GRAPH_NONE && layer_named(g, name) != GRAPH_NONE) return true;
  }
  return false;
}

static weft_status match_output(const graph *g, int port, const weft_tensor *array, int64_t samples, bool limited,
                                stack *s) {
  if (s->data) return WEFT_FAIL(WEFT_BAD_INPUT, "given twice");
  WEFT_TRY(stack_from_array(&g->tensors[g->outputs[port]].type, array, s));
  if (s->samples == samples || (limited && s->samples > samples)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "expected %" PRId64 " sample%s, as in the input, got %" PRId64 "%s", samples,
                   samples == 1 ? "" : "s", s->samples, s->samples < samples ? "; --samples N takes the first N" : "");
}

static weft_status match_array(const graph *g, const array_set *set, int index, int64_t samples, bool limited,
                               expectation *expected) {
  const weft_named_tensor *array = &set->arrays[index];
  int port = array->name ? output_named(g, array->name) : GRAPH_NONE;
  int layer = array->name && port == GRAPH_NONE ? layer_named(g, array->name) : GRAPH_NONE;
  if (layer != GRAPH_NONE) {
    if (g->layers[layer].output == GRAPH_NONE) return WEFT_OK;
    weft_type type = results_layer_type(g, layer);
    return stack_from_array(&type, &array->tensor, &expected->layers[layer]);
  }
  bool by_position = !array->name || set->sole_archive_entry;
  if (port == GRAPH_NONE && by_position && set->count == g->output_count) port = index;
  if (port != GRAPH_NONE) return match_output(g, port, &array->tensor, samples, limited, &expected->outputs[port]);
  weft_set_error("%s; the outputs are", array->name ? "no output or layer has this name" : "give NAME=FILE");
  arrays_list_ports(g, graph_outputs(g));
  return WEFT_BAD_INPUT;
}

weft_status expect_match(const graph *g, const array_set *set, int64_t samples, bool limited, expectation *expected) {
  expected->outputs = pool_alloc(&cli_memory, (size_t)g->output_count, sizeof *expected->outputs);
  expected->layers = pool_alloc(&cli_memory, (size_t)g->layer_count, sizeof *expected->layers);
  if (!expected->outputs || !expected->layers) return WEFT_NO_MEMORY;
  for (int i = 0; i < set->count; i++) {
    const char *name = set->arrays[i].name;
    WEFT_TRY(weft_error_at(match_array(g, set, i, samples, limited, expected), name ? "%s %s" : "%s", set->flag, name));
  }
  return WEFT_OK;
}

// Floats must agree in every bit, but for the sign of zero and the payload of a NaN.
static bool same_element(const weft_tensor *a, const weft_tensor *b, int64_t i) {
  size_t size = weft_dtype_bytes(a->type.dtype);
  if (memcmp((const char *)a->data + i * size, (const char *)b->data + i * size, size) == 0) return true;
  if (a->type.dtype != WEFT_FLOAT32 && a->type.dtype != WEFT_FLOAT64) return false;
  double x = element_as_real(a, i), y = element_as_real(b, i);
  return x == y || (isnan(x) && isnan(y));
}

static void print_coordinates(const weft_type *type, int64_t index, text_buffer *text) {
  int64_t stride = weft_type_elements(type);
  for (int i = 0; i < type->rank; i++) {
    stride /= type->shape[i];
    text_printf(text, "%s%" PRId64, i ? ", " : "", index / stride % type->shape[i]);
  }
}

weft_status expect_equal(const stack *got, const stack *expected) {
  int64_t samples = got->samples < expected->samples ? got->samples : expected->samples;
  if (memcmp(got->data, expected->data, (size_t)samples * weft_type_bytes(&got->type)) == 0) return WEFT_OK;
  weft_tensor ours = stack_tensor(got), theirs = stack_tensor(expected);
  int64_t elements = weft_type_elements(&got->type), wrong = 0, first = 0;
  for (int64_t i = samples * elements - 1; i >= 0; i--) {
    if (same_element(&ours, &theirs, i)) continue;
    wrong++;
    first = i;
  }
  if (!wrong) return WEFT_OK;
  text_buffer place = {0};
  print_coordinates(&got->type, first % elements, &place);
  int digits = got->type.dtype == WEFT_FLOAT32 ? 9 : 20;
  weft_set_error("%" PRId64 " of %" PRId64 " values differ, first in sample %" PRId64
                 " at element (%s): expected %.*g, "
                 "got %.*g",
                 wrong, samples * elements, first / elements, text_string(&place), digits,
                 element_as_real(&theirs, first), digits, element_as_real(&ours, first));
  text_free(&place);
  return WEFT_MISMATCH;
}

static weft_status compare_layers(const batch *b, const expectation *expected, int *compared) {
  const graph *g = b->program->graph;
  int64_t samples = b->samples;
  for (int i = 0; b->layers && i < g->layer_count; i++) {
    if (!expected->layers[i].data || !b->layers[i].data) continue;
    WEFT_TRY(weft_error_at(expect_equal(&b->layers[i], &expected->layers[i]), "mismatch in layer %d, %s \"%s\" (%s)", i,
                           g->layers[i].op, g->layers[i].name, results_layer_key(g, i)));
    if (expected->layers[i].samples < samples) samples = expected->layers[i].samples;
    ++*compared;
  }
  if (*compared)
    printf("%d of %d layers match in %" PRId64 " sample%s\n", *compared, g->layer_count, samples,
           samples == 1 ? "" : "s");
  return WEFT_OK;
}

weft_status expect_compare(const batch *b, const expectation *expected) {
  const graph *g = b->program->graph;
  int compared = 0;
  WEFT_TRY(compare_layers(b, expected, &compared));
  for (int i = 0; i < g->output_count; i++) {
    const char *name = g->tensors[g->outputs[i]].name;
    if (!expected->outputs[i].data) continue;
    WEFT_TRY(weft_error_at(expect_equal(&b->outputs[i], &expected->outputs[i]), "mismatch in output \"%s\"", name));
    printf("output \"%s\" matches in %" PRId64 " sample%s\n", cli_printable(name), b->samples,
           b->samples == 1 ? "" : "s");
    compared++;
  }
  if (compared) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT,
                   "--expect: the program leaves none of these layers' outputs, so nothing was compared");
}
