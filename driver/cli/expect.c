#include "driver/cli/expect.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/hosted/file.h"
#include "driver/base/hosted/text.h"
#include "driver/base/kernels/cell.h"
#include "driver/cli/results.h"

static int output_named(const graph *g, const char *name) { return graph_find_port(g, graph_outputs(g), name); }

// A layer goes by its key in a dump, by its own name, or by its output tensor's.
static int layer_named(const graph *g, const char *name) {
  if (strncmp(name, "op", 2) == 0 && isdigit((unsigned char)name[2])) {
    char *end, key[LAYER_KEY_BYTES];
    long layer = strtol(name + 2, &end, 10);
    if (layer < g->layer_count && (!*end || strcmp(end, strchr(results_layer_key(g, (int)layer, key), '_')) == 0)) {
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

// A layer's 16-bit result may be held in int32.
static weft_status match_layer(weft_type type, weft_tensor array, stack *s) {
  if (type.dtype != WEFT_INT32 || !op_is_16bit(array.type.dtype)) return stack_from_array(&type, &array, s);
  int64_t count = weft_type_elements(&array.type);
  int32_t *words = pool_alloc(&cli_memory, (size_t)count, sizeof *words);
  if (!words) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) words[i] = (int32_t)array_load(array.type.dtype, array.data, i).whole;
  array.type.dtype = WEFT_INT32, array.data = words;
  return stack_from_array(&type, &array, s);
}

static weft_status match_array(const graph *g, const array_set *set, int index, int64_t samples, bool limited,
                               expectation *expected) {
  const weft_named_tensor *array = &set->arrays[index];
  int port = array->name ? output_named(g, array->name) : GRAPH_NONE;
  int layer = array->name && port == GRAPH_NONE ? layer_named(g, array->name) : GRAPH_NONE;
  if (layer != GRAPH_NONE) {
    if (g->layers[layer].output == GRAPH_NONE) return WEFT_OK;
    return match_layer(results_layer_type(g, layer), array->tensor, &expected->layers[layer]);
  }
  bool by_position = !array->name || set->sole_archive_entry;
  if (port == GRAPH_NONE && by_position && set->count == graph_outputs(g).count) port = index;
  if (port != GRAPH_NONE) return match_output(g, port, &array->tensor, samples, limited, &expected->outputs[port]);
  weft_set_error("%s; the outputs are", array->name ? "no output or layer has this name" : "give NAME=FILE");
  arrays_list_ports(g, graph_outputs(g));
  return WEFT_BAD_INPUT;
}

weft_status expect_match(const graph *g, const array_set *set, int64_t samples, bool limited, expectation *expected) {
  expected->outputs = pool_alloc(&cli_memory, (size_t)graph_outputs(g).count, sizeof *expected->outputs);
  expected->layers = pool_alloc(&cli_memory, (size_t)g->layer_count, sizeof *expected->layers);
  if (!expected->outputs || !expected->layers) return WEFT_NO_MEMORY;
  for (int i = 0; i < set->count; i++) {
    const char *name = set->arrays[i].name;
    WEFT_TRY(weft_error_at(match_array(g, set, i, samples, limited, expected), name ? "%s %s" : "%s", set->flag, name));
  }
  return WEFT_OK;
}

// A double would take neighbouring 64-bit integers for equal.
static long double exact_element(const weft_tensor *array, int64_t i) {
  if (array->type.dtype == WEFT_INT64) return (long double)((const int64_t *)array->data)[i];
  if (array->type.dtype == WEFT_UINT64) return (long double)((const uint64_t *)array->data)[i];
  return element_as_real(array, i);
}

// The sign of zero and the payload of a NaN make no difference. A NaN is infinitely far from any number.
static long double distance(long double x, long double y) {
  if (x == y || (isnan(x) && isnan(y))) return 0;
  return isnan(x) || isnan(y) ? INFINITY : fabsl(x - y);
}

static void print_coordinates(const weft_type *type, int64_t index, text_buffer *text) {
  int64_t stride = weft_type_elements(type);
  for (int i = 0; i < type->rank; i++) {
    stride /= type->shape[i];
    text_printf(text, "%s%" PRId64, i ? ", " : "", index / stride % type->shape[i]);
  }
}

weft_status expect_close(const stack *got, const stack *expected, double tolerance, double *largest) {
  int64_t samples = least(got->samples, expected->samples);
  if (memcmp(got->data, expected->data, (size_t)samples * weft_type_bytes(&got->type)) == 0) return WEFT_OK;
  weft_tensor ours = stack_tensor(got), theirs = stack_tensor(expected);
  int64_t elements = weft_type_elements(&got->type), wrong = 0, first = 0;
  for (int64_t i = samples * elements - 1; i >= 0; i--) {
    long double apart = distance(exact_element(&ours, i), exact_element(&theirs, i));
    *largest = fmax(*largest, (double)apart);
    if (apart <= tolerance) continue;
    wrong++;
    first = i;
  }
  if (!wrong) return WEFT_OK;
  text_buffer place = {0};
  print_coordinates(&got->type, first % elements, &place);
  int digits = got->type.dtype == WEFT_FLOAT32 ? 9 : 20;
  weft_set_error("%" PRId64 " of %" PRId64 " values differ%s, first in sample %" PRId64
                 " at element (%s): expected %.*Lg, got %.*Lg; the largest difference is %.*g",
                 wrong, samples * elements, tolerance > 0 ? " by more than the tolerance" : "", first / elements,
                 text_string(&place), digits, exact_element(&theirs, first), digits, exact_element(&ours, first),
                 digits, *largest);
  text_free(&place);
  return WEFT_MISMATCH;
}

static void print_match(int64_t samples, double tolerance, double largest) {
  printf(" in %" PRId64 " sample%s", samples, samples == 1 ? "" : "s");
  if (tolerance > 0) printf(", within %g: the largest difference is %.9g", tolerance, largest);
  printf("\n");
}

static weft_status compare_layers(const batch *b, const expectation *expected, int *compared) {
  const graph *g = b->program->graph;
  int64_t samples = b->samples;
  double largest = 0;
  char key[LAYER_KEY_BYTES];
  for (int i = 0; b->layers && i < g->layer_count; i++) {
    if (!expected->layers[i].data || !b->layers[i].data) continue;
    WEFT_TRY(weft_error_at(expect_close(&b->layers[i], &expected->layers[i], expected->tolerance, &largest),
                           "mismatch in layer %d, %s \"%s\" (%s)", i, g->layers[i].op, g->layers[i].name,
                           results_layer_key(g, i, key)));
    if (expected->layers[i].samples < samples) samples = expected->layers[i].samples;
    ++*compared;
  }
  if (!*compared) return WEFT_OK;
  printf("%d of %d layers match", *compared, g->layer_count);
  print_match(samples, expected->tolerance, largest);
  return WEFT_OK;
}

static weft_status compare(const batch *b, const expectation *expected) {
  const graph *g = b->program->graph;
  int compared = 0;
  WEFT_TRY(compare_layers(b, expected, &compared));
  for (int i = 0; i < graph_outputs(g).count; i++) {
    const char *name = g->tensors[g->outputs[i]].name;
    if (!expected->outputs[i].data) continue;
    double largest = 0;
    WEFT_TRY(weft_error_at(expect_close(&b->outputs[i], &expected->outputs[i], expected->tolerance, &largest),
                           "mismatch in output \"%s\"", name));
    printf("output \"%s\" matches", cli_printable(name));
    print_match(b->samples, expected->tolerance, largest);
    compared++;
  }
  if (compared) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT,
                   "--expect: the program leaves none of these layers' outputs, so nothing was compared");
}

// A program or graph text does not always tell which format it came from.
static void append_oracles(const batch *b) {
  bool onnx = file_has_suffix(b->title, ".onnx") || inputs_follow_onnx(b->program->graph);
  if (!onnx) {
    weft_set_error(
        "%s\nFor TFLite models Weft follows the reference kernels of TensorFlow 2.19.1 (BUILTIN_REF), "
        "or with --oracle litert those of LiteRT 2.4.1. The default kernels of both round "
        "otherwise.",
        weft_last_error());
  }
  if (file_has_suffix(b->title, ".tflite")) return;
  weft_set_error(
      "%s\nFor ONNX models Weft follows the CPU provider of ONNX Runtime 1.32, with "
      "session.x64quantprecision=1 and session.qdqisint8allowed=1.",
      weft_last_error());
}

weft_status expect_compare(const batch *b, const expectation *expected) {
  weft_status status = compare(b, expected);
  if (status != WEFT_MISMATCH || !b->program->graph->node_count) return status;
  append_oracles(b);
  return WEFT_FAIL(status, "%s\n--tolerance T allows a difference of T.", weft_last_error());
}
