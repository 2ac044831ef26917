// A part of a framework's model: compiled for each set of shapes, and loaded wherever its session runs.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/program/container.h"
#include "driver/api/arguments.h"
#include "driver/api/build.h"
#include "driver/api/device.h"
#include "driver/api/model.h"
#include "driver/api/session.h"
#include "driver/api/shared.h"

enum { KEPT_PROGRAMS = 8 };

typedef struct {
  shared_tenant tenant;
  uint64_t last_use;
} variant;

struct weft_part {
  weft_session *session;
  int number;
  variant variants[KEPT_PROGRAMS];
  uint64_t uses;
  size_t size;
  uint8_t bytes[];
};

typedef struct {
  const weft_argument *items;
  int count;
} argument_list;

weft_status weft_part_create(weft_session *session, const void *bytes, size_t size, weft_part **created) {
  REQUIRE(session);
  REQUIRE(bytes);
  REQUIRE(created);
  weft_part *part = *created = calloc(1, sizeof *part + size);
  if (!part) return WEFT_OUT_OF_MEMORY();
  part->session = session;
  memcpy(part->bytes, bytes, part->size = size);
  shared_lock();
  session->holders++;
  part->number = session->part_count++;
  return shared_unlock(WEFT_OK);
}

void weft_part_destroy(weft_part *part) {
  if (!part) return;
  shared_lock();
  for (int i = 0; i < KEPT_PROGRAMS; i++) shared_evict(&part->variants[i].tenant);
  session_release(part->session);
  shared_unlock(WEFT_OK);
  free(part);
}

// The framework holds the state, since it is what resets, saves and shows it.
static weft_status compile_graph(const weft_part *part, const weft_compile_options *options, program **p) {
  graph *g;
  WEFT_TRY(build_import(part->bytes, part->size, options, &(import_part){0}, &g));
  g->output_count -= g->state_count;
  g->state_count = 0;
  weft_status status = build_program(g, options, NULL, p);
  graph_destroy(g);
  return status;
}

static weft_status compile_for(const weft_part *part, argument_list inputs, weft_compile_options options, program **p) {
  if (container_recognize(part->bytes, part->size)) return weft_compile_bytes(part->bytes, part->size, &options, p);
  weft_named_tensor *offers = calloc((size_t)inputs.count + 1, sizeof *offers);
  if (!offers) return WEFT_OUT_OF_MEMORY();
  for (int i = 0; i < inputs.count; i++) offers[i].tensor.type = inputs.items[i].tensor.type;
  options.inputs = offers, options.input_count = inputs.count;
  weft_status status = compile_graph(part, &options, p);
  free(offers);
  return status;
}

static bool serves(const shared_tenant *tenant, const weft_device *device, argument_list inputs) {
  if (tenant->device != device || weft_program_input_count(tenant->program) != inputs.count) return false;
  const graph *g = tenant->program->graph;
  for (int i = 0; i < inputs.count; i++)
    if (!weft_type_equal(&g->tensors[g->inputs[i]].type, &inputs.items[i].tensor.type)) return false;
  return true;
}

// The one for these inputs, or else the one that has been idle longest.
static variant *choose_variant(weft_part *part, const weft_device *device, argument_list inputs) {
  variant *oldest = part->variants;
  for (variant *v = part->variants; v < part->variants + KEPT_PROGRAMS; v++) {
    if (serves(&v->tenant, device, inputs)) return v;
    if (v->last_use < oldest->last_use) oldest = v;
  }
  return oldest;
}

static weft_status check_inputs(argument_list inputs) {
  if (inputs.count < 0 || (inputs.count && !inputs.items)) return WEFT_FAIL(WEFT_BAD_INPUT, "the inputs are NULL");
  for (int i = 0; i < inputs.count; i++)
    WEFT_TRY(weft_error_at(weft_type_check(&inputs.items[i].tensor.type), "input %d", i));
  return WEFT_OK;
}

static weft_status load(weft_part *part, argument_list inputs, shared_tenant **loaded) {
  REQUIRE(part);
  WEFT_TRY(check_inputs(inputs));
  weft_device *device;
  weft_compile_options options;
  WEFT_TRY(session_target(part->session, &device, &options));
  variant *chosen = choose_variant(part, device, inputs);
  chosen->last_use = ++part->uses;
  *loaded = &chosen->tenant;
  if (serves(*loaded, device, inputs)) return WEFT_OK;
  shared_evict(*loaded);
  program *p;
  WEFT_TRY(compile_for(part, inputs, options, &p));
  return shared_admit(*loaded, device, p);
}

static weft_status prepare(weft_part *part, argument_list inputs, weft_argument *outputs, int count) {
  shared_tenant *tenant;
  WEFT_TRY(load(part, inputs, &tenant));
  const graph *g = tenant->program->graph;
  if (!outputs || count != graph_outputs(g).count)
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected %d outputs, got %d", graph_outputs(g).count, outputs ? count : 0);
  for (int i = 0; i < count; i++) outputs[i].tensor.type = g->tensors[g->outputs[i]].type;
  return WEFT_OK;
}

weft_status weft_part_prepare(weft_part *part, const weft_argument *inputs, int input_count, weft_argument *outputs,
                              int output_count) {
  return WITH_SHARED(prepare(part, (argument_list){inputs, input_count}, outputs, output_count));
}

static weft_status save_report(const weft_part *part, const weft_model *model) {
  if (!part->session->report_path) return WEFT_OK;
  char path[PATH_MAX];
  text_buffer json = {0};
  device_number_path(path, sizeof path, part->session->report_path, (unsigned)part->number);
  model_report_json(model, &json);
  return text_save(&json, path);
}

static weft_status run(weft_part *part, argument_list inputs, argument_list outputs) {
  shared_tenant *tenant;
  WEFT_TRY(load(part, inputs, &tenant));
  WEFT_TRY(weft_model_run(tenant->model, inputs.items, inputs.count, outputs.items, outputs.count, NULL));
  return save_report(part, tenant->model);
}

weft_status weft_part_run(weft_part *part, const weft_argument *inputs, int input_count, const weft_argument *outputs,
                          int output_count) {
  return WITH_SHARED(run(part, (argument_list){inputs, input_count}, (argument_list){outputs, output_count}));
}
