#include "driver/tools/check/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/memo.h"
#include "driver/api/model.h"
#include "driver/base/kernels/cell.h"
#include "driver/tools/check/case.h"

enum { GREATEST_LATENCY = 200 };

typedef struct {
  const graph *source;
  const void *const *inputs;
  int samples;
  const check_setup *setup;
  const void *const **reference;  // for each sample, the value of each of the source's tensors
  pool memory;
} checker;

static const void *const *sample_inputs(const checker *c, int sample) {
  return &c->inputs[sample * c->source->input_count];
}

static void say_passed(const checker *c, const char *stage, const char *name, const char *verb, const char *more) {
  char line[PHRASE_BYTES];
  snprintf(line, sizeof line, "%s %s %s on %d sample%s%s", stage, name, verb, c->samples, c->samples == 1 ? "" : "s",
           more);
  if (c->setup->passed) c->setup->passed(line);
}

static const char *value_phrase(weft_dtype dtype, const void *data, int64_t at, char text[PHRASE_BYTES]) {
  array_cell cell = array_load(dtype, data, at);
  if (array_is_float(dtype)) snprintf(text, PHRASE_BYTES, "%.9g", cell.real);
  if (!array_is_float(dtype)) snprintf(text, PHRASE_BYTES, "%" PRId64, cell.whole);
  return text;
}

static weft_status compare_tensor(const checker *c, int sample, int tensor, const weft_type *type, const void *got) {
  const weft_type *wanted_type = &c->source->tensors[tensor].type;
  const char *wanted = c->reference[sample][tensor];
  char first[PHRASE_BYTES], second[PHRASE_BYTES], element[PHRASE_BYTES];
  if (!weft_type_equal(type, wanted_type)) {
    return WEFT_FAIL(WEFT_MISMATCH, "it is %s, expected %s", weft_type_text(type, first),
                     weft_type_text(wanted_type, second));
  }
  size_t size = weft_dtype_bytes(type->dtype);
  int64_t elements = weft_type_elements(type), wrong = 0, earliest = 0;
  if (elements == 0 || memcmp(got, wanted, elements * size) == 0) return WEFT_OK;
  for (int64_t at = elements; at--;) {
    if (memcmp((const char *)got + at * size, wanted + at * size, size) == 0) continue;
    wrong++;
    earliest = at;
  }
  return WEFT_FAIL(WEFT_MISMATCH, "%s is %s, expected %s; %" PRId64 " of %" PRId64 " elements differ on sample %d",
                   element_phrase(c->source, tensor, earliest, element),
                   value_phrase(type->dtype, got, earliest, first), value_phrase(type->dtype, wanted, earliest, second),
                   wrong, elements, sample);
}

// Compares the layers that have a value, in order, and then the outputs, which no pass can leave out.
static weft_status compare_values(const checker *c, int sample, const graph *g, const void *const *values) {
  const graph *source = c->source;
  for (int i = 0; i < source->layer_count; i++) {
    const graph_layer *layer = &source->layers[i];
    int tensor = g->layers[i].output;
    if (tensor == GRAPH_NONE || layer->output == GRAPH_NONE) continue;
    if (!values[tensor] || !c->reference[sample][layer->output]) continue;
    WEFT_TRY(weft_error_at(compare_tensor(c, sample, layer->output, &g->tensors[tensor].type, values[tensor]),
                           "layer %d (%s \"%s\")", i, layer->op, layer->name));
  }
  for (int i = 0; i < source->output_count; i++) {
    int tensor = g->outputs[i];
    WEFT_TRY(weft_error_at(compare_tensor(c, sample, source->outputs[i], &g->tensors[tensor].type, values[tensor]),
                           "output %d", i));
  }
  return WEFT_OK;
}

// ---- Passes

static bool has_same_ports(const graph *a, const graph *b) {
  if (a->input_count != b->input_count || a->output_count != b->output_count || a->layer_count != b->layer_count) {
    return false;
  }
  for (int i = 0; i < a->input_count; i++) {
    if (!weft_type_equal(&a->tensors[a->inputs[i]].type, &b->tensors[b->inputs[i]].type)) return false;
  }
  return true;
}

static weft_status compare_graph(const checker *c, const graph *g) {
  if (graph_check(g) != WEFT_OK) return weft_error_at(WEFT_MISMATCH, "its graph is not valid");
  if (!has_same_ports(c->source, g)) return WEFT_FAIL(WEFT_MISMATCH, "it changes the inputs, outputs or layers");
  weft_status status = WEFT_OK;
  for (int sample = 0; sample < c->samples && status == WEFT_OK; sample++) {
    pool memory = {0};
    const void *const *values;
    status = interpret_graph(g, sample_inputs(c, sample), &memory, &values);
    if (status == WEFT_OK) status = compare_values(c, sample, g, values);
    pool_free(&memory);
  }
  return status;
}

// The samples give a failure its values, and the proof finds what they miss. The two are worded apart, so that
// shrinking keeps a case whose input shows the failure.
static weft_status after_pass(void *context, const char *pass, const graph *g) {
  checker *c = context;
  WEFT_TRY(weft_error_at(compare_graph(c, g), "pass %s is wrong", pass));
  weft_status proof = verify_rewrite(c->source, g, c->setup->seed);
  if (proof != WEFT_UNSUPPORTED) WEFT_TRY(weft_error_at(proof, "pass %s is wrong on other inputs", pass));
  say_passed(c, "pass", pass, "agrees", proof == WEFT_OK ? ", and for every input" : "");
  return WEFT_OK;
}

// ---- The device

static weft_status run_sample(const checker *c, weft_model *model, int sample, pool *memory) {
  const graph *g = model->program->graph;
  weft_argument *arguments;
  WEFT_TRY(case_arguments(g, sample_inputs(c, sample), memory, &arguments));
  const weft_argument *outputs = arguments + g->input_count;
  const void **values = pool_alloc(memory, g->tensor_count, sizeof *values);
  if (!values) return WEFT_NO_MEMORY;
  uint64_t timing = hash_step(c->setup->seed, sample);
  bool timed = weft_model_report(model)->cost.cycles >= 0;
  if (sample > 0 && timed) WEFT_TRY(weft_device_set_timing(model->device, 1 + timing % GREATEST_LATENCY, timing | 1));
  weft_wait_options wait = {.size = sizeof wait, .cycle_limit = c->setup->cycle_limit};
  model_expose_state(model);
  WEFT_TRY(weft_model_run(model, arguments, g->input_count, outputs, g->output_count, &wait));
  if (c->setup->timing_only) return WEFT_OK;
  for (int tensor = 0; tensor < g->tensor_count; tensor++) values[tensor] = model_value(model, tensor);
  for (int i = 0; i < g->output_count; i++) values[g->outputs[i]] = outputs[i].tensor.data;
  return compare_values(c, sample, g, values);
}

static weft_status run_program(const checker *c, const program *p, bool announce) {
  weft_device *device;
  WEFT_TRY(c->setup->open_device(&p->config, &device));
  weft_model *model = NULL;
  weft_status status = model_load(device, p, true, &model);
  for (int sample = 0; sample < c->samples && status == WEFT_OK; sample++) {
    pool memory = {0};
    status = run_sample(c, model, sample, &memory);
    pool_free(&memory);
  }
  if (check_found_fault(status)) weft_error_at(status, "the program on %s is wrong", weft_device_backend(device));
  char share[PHRASE_BYTES / 4];
  snprintf(share, sizeof share, "; the host writes %" PRId64 " elements of each", ledger_host_elements(p));
  const char *verb = c->setup->timing_only ? "finishes, with no values compared," : "agrees";
  if (status == WEFT_OK && announce) say_passed(c, "the program on", weft_device_backend(device), verb, share);
  weft_model_unload(model);
  weft_device_close(device);
  return status;
}

// Most layers never reach the host, so the first wrong one only shows in a program that keeps them all.
static weft_status locate_layer(checker *c) {
  const char *seen = pool_format(&c->memory, "%s", weft_last_error());
  if (!seen) return WEFT_NO_MEMORY;
  program *keeping = NULL;
  weft_status status = c->setup->compile(c->source, &(compile_options){.keep_layers = true}, &keeping);
  if (status == WEFT_OK) status = run_program(c, keeping, false);
  program_destroy(keeping);
  if (status == WEFT_MISMATCH || status == WEFT_INTERRUPTED) return status;
  return WEFT_FAIL(
      WEFT_MISMATCH, "%s%s", seen,
      status == WEFT_OK ? " (an earlier layer may be the cause: it is right when every layer is kept)" : "");
}

static weft_status interpret_source(checker *c) {
  if (!(c->reference = pool_alloc(&c->memory, c->samples, sizeof *c->reference))) return WEFT_NO_MEMORY;
  for (int sample = 0; sample < c->samples; sample++) {
    WEFT_TRY(interpret_graph(c->source, sample_inputs(c, sample), &c->memory, &c->reference[sample]));
  }
  return WEFT_OK;
}

static weft_status run_stages(checker *c, program **compiled) {
  WEFT_TRY(interpret_source(c));
  WEFT_TRY(c->setup->compile(c->source, &(compile_options){.context = c, .after_pass = after_pass}, compiled));
  weft_status status = run_program(c, *compiled, true);
  return status == WEFT_MISMATCH ? locate_layer(c) : status;
}

weft_status check_graph(const graph *source, const void *const *inputs, int samples, const check_setup *setup,
                        program **compiled) {
  checker c = {.source = source, .inputs = inputs, .samples = samples, .setup = setup};
  *compiled = NULL;
  weft_status status = run_stages(&c, compiled);
  pool_free(&c.memory);
  return status;
}

weft_status check_program(const program *p, const void *const *inputs, int samples, const check_setup *setup) {
  checker c = {.source = p->graph, .inputs = inputs, .samples = samples, .setup = setup};
  weft_status status = interpret_source(&c);
  if (status == WEFT_OK) status = run_program(&c, p, true);
  pool_free(&c.memory);
  return status;
}
