// Loads a program on a device and runs its steps. Between steps every tensor is on the host, unless it is in a
// caller's device memory.
#include "driver/api/model.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "driver/api/arguments.h"
#include "driver/api/blame.h"
#include "driver/api/operator_log.h"

static size_t tensor_bytes(const weft_model *m, int tensor) {
  return weft_type_bytes(&m->program->graph->tensors[tensor].type);
}

static void note_placements(weft_model *m, const program_placement *placements, int count, bool *shared) {
  for (const program_placement *at = placements; at < placements + count; at++) {
    int *lone = &m->lone_tensor[at->region];
    shared[at->region] |= at->region < PROGRAM_FIRST_TENSOR_REGION || (*lone != GRAPH_NONE && *lone != at->tensor) ||
                          tensor_bytes(m, at->tensor) != m->program->region_bytes[at->region];
    *lone = shared[at->region] ? GRAPH_NONE : at->tensor;
  }
}

static void find_lone_tensors(weft_model *m) {
  bool shared[WEFT_REGIONS] = {0};
  for (int r = 0; r < WEFT_REGIONS; r++) m->lone_tensor[r] = GRAPH_NONE;
  for (int i = 0; i < m->program->step_count; i++) {
    const program_step *step = &m->program->steps[i];
    if (!step->on_device) continue;
    note_placements(m, step->inputs, step->input_count, shared);
    note_placements(m, step->outputs, step->output_count, shared);
  }
}

static weft_status load(weft_model *m) {
  const program *p = m->program;
  WEFT_TRY(weft_config_match(&p->config, weft_device_config(m->device)));
  size_t tensors = (size_t)p->graph->tensor_count;
  m->buffers = pool_alloc(&m->memory, tensors, sizeof *m->buffers);
  m->values = pool_alloc(&m->memory, tensors, sizeof *m->values);
  m->on_device = pool_alloc(&m->memory, tensors, sizeof *m->on_device);
  if (!m->buffers || !m->values || !m->on_device) return WEFT_NO_MEMORY;
  weft_counters counters = {.size = sizeof counters};
  WEFT_TRY(weft_device_counters(m->device, &counters));
  WEFT_TRY(ledger_init(&m->ledger, p, counters.timed, &m->memory));
  find_lone_tensors(m);
  WEFT_TRY(weft_model_log_operators(m, getenv("WEFT_OPERATOR_LOG")));
  if (p->instr_count) WEFT_TRY(weft_device_load_code(m->device, &p->config, p->code, p->instr_count, &m->code));
  uint32_t constant_bytes = p->region_bytes[PROGRAM_CONSTANT_REGION];
  if (!constant_bytes) return WEFT_OK;
  WEFT_TRY(weft_device_allocate(m->device, constant_bytes, &m->owned[PROGRAM_CONSTANT_REGION]));
  return weft_device_write(m->device, m->owned[PROGRAM_CONSTANT_REGION], p->constants, constant_bytes);
}

weft_status weft_model_load(weft_device *device, const weft_program *p, weft_model **loaded) {
  REQUIRE(loaded);
  *loaded = NULL;
  if (!device || !p) return WEFT_FAIL(WEFT_BAD_INPUT, "weft_model_load: the device or the program is NULL");
  weft_model *m = calloc(1, sizeof *m);
  if (!m) return WEFT_OUT_OF_MEMORY();
  m->device = device;
  m->program = p;
  weft_status status = load(m);
  if (status != WEFT_OK) weft_model_unload(m);
  *loaded = status == WEFT_OK ? m : NULL;
  return status;
}

void weft_model_unload(weft_model *m) {
  if (!m) return;
  for (int r = 0; r < WEFT_REGIONS; r++) weft_device_free(m->device, m->owned[r]);
  weft_device_unload_code(m->device, m->code);
  operator_log_close(m);
  pool_free(&m->memory);
  free(m);
}

// ---- Arguments

static weft_status check_arguments(const graph *g, const char *kind, const int *tensors, int wanted,
                                   const weft_argument *arguments, int count) {
  if (count != wanted || (count && !arguments)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "expected %d %s%s, got %d", wanted, kind, wanted == 1 ? "" : "s",
                     arguments ? count : 0);
  }
  for (int i = 0; i < count; i++) {
    const graph_tensor *tensor = &g->tensors[tensors[i]];
    const weft_tensor *given = &arguments[i].tensor;
    char expected[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
    WEFT_TRY(weft_error_at(weft_type_check(&given->type), "%s \"%s\"", kind, tensor->name));
    if (!weft_type_equal(&tensor->type, &given->type)) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "%s \"%s\": expected %s, got %s", kind, tensor->name,
                       weft_type_text(&tensor->type, expected), weft_type_text(&given->type, got));
    }
    if (!given->data && !arguments[i].address && weft_type_bytes(&given->type)) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "%s \"%s\" has neither data nor a device address", kind, tensor->name);
    }
  }
  return WEFT_OK;
}

// Makes the model's own host buffer the tensor's value, for the caller to fill.
static weft_status provide_buffer(weft_model *m, int tensor) {
  if (!m->buffers[tensor]) m->buffers[tensor] = pool_alloc(&m->memory, tensor_bytes(m, tensor), 1);
  m->values[tensor] = m->buffers[tensor];
  return m->buffers[tensor] ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status take_inputs(weft_model *m, const weft_argument *inputs) {
  const graph *g = m->program->graph;
  memset(m->values, 0, (size_t)g->tensor_count * sizeof *m->values);
  memset(m->on_device, 0, (size_t)g->tensor_count * sizeof *m->on_device);
  for (int i = 0; i < g->input_count; i++) {
    int tensor = g->inputs[i];
    void *data = inputs[i].tensor.data;
    if (inputs[i].address) {
      m->on_device[tensor] = inputs[i].address;
    } else if (data && (uintptr_t)data % weft_dtype_bytes(inputs[i].tensor.type.dtype) == 0) {
      m->values[tensor] = data;
    } else {
      WEFT_TRY(provide_buffer(m, tensor));
      if (data) memcpy(m->values[tensor], data, tensor_bytes(m, tensor));
    }
  }
  return WEFT_OK;
}

static weft_address address_given(const int *tensors, const weft_argument *arguments, int count, int tensor) {
  for (int i = 0; i < count; i++) {
    if (tensors[i] == tensor) return arguments[i].address;
  }
  return 0;
}

static weft_status bind_regions(weft_model *m, const weft_argument *outputs) {
  const program *p = m->program;
  const graph *g = p->graph;
  for (int r = 0; r < WEFT_REGIONS; r++) {
    weft_region *region = &m->regions[r];
    *region = (weft_region){.bytes = p->region_bytes[r], .writable = p->writable_regions >> r & 1};
    int tensor = m->lone_tensor[r];
    // A program may not write its caller's input, so a writable region gets a copy of one.
    if (tensor != GRAPH_NONE) {
      region->base =
          region->writable ? address_given(g->outputs, outputs, g->output_count, tensor) : m->on_device[tensor];
    }
    if (region->base || !region->bytes) continue;
    if (!m->owned[r]) WEFT_TRY(weft_device_allocate(m->device, region->bytes, &m->owned[r]));
    region->base = m->owned[r];
  }
  return WEFT_OK;
}

const void *model_value(const weft_model *m, int tensor) {
  const void *constant = m->program->graph->tensors[tensor].data;
  return constant ? constant : m->values[tensor];
}

static weft_status bring_to_host(weft_model *m, int tensor) {
  if (model_value(m, tensor)) return WEFT_OK;
  if (!m->on_device[tensor] && tensor_bytes(m, tensor)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "no step of the program leaves tensor \"%s\"",
                     m->program->graph->tensors[tensor].name);
  }
  WEFT_TRY(provide_buffer(m, tensor));
  if (!tensor_bytes(m, tensor)) return WEFT_OK;
  return weft_device_read(m->device, m->values[tensor], m->on_device[tensor], tensor_bytes(m, tensor));
}

static weft_status bring_to_device(weft_model *m, int tensor, weft_address address) {
  if (m->on_device[tensor] == address || !tensor_bytes(m, tensor)) return WEFT_OK;
  WEFT_TRY(bring_to_host(m, tensor));
  return weft_device_write(m->device, address, model_value(m, tensor), tensor_bytes(m, tensor));
}

static weft_status give_outputs(weft_model *m, const weft_argument *outputs) {
  const graph *g = m->program->graph;
  for (int i = 0; i < g->output_count; i++) {
    int tensor = g->outputs[i];
    if (outputs[i].address) {
      WEFT_TRY(bring_to_device(m, tensor, outputs[i].address));
    } else if (tensor_bytes(m, tensor)) {
      WEFT_TRY(bring_to_host(m, tensor));
      memmove(outputs[i].tensor.data, model_value(m, tensor), tensor_bytes(m, tensor));
    }
  }
  return WEFT_OK;
}

// ---- Steps

static weft_status run_host_step(weft_model *m, const program_step *step) {
  const graph *g = m->program->graph;
  for (int n = step->first_node; n < step->first_node + step->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    for (int i = 0; i < node->input_count; i++) {
      if (node->inputs[i] != GRAPH_NONE) WEFT_TRY(bring_to_host(m, node->inputs[i]));
    }
    WEFT_TRY(provide_buffer(m, node->output));
    WEFT_TRY(interpret_node(g, node, m->values));
  }
  return WEFT_OK;
}

static void observe(void *context, const weft_event *event) {
  weft_model *m = context;
  ledger_observe(&m->ledger, event);
  if (!m->observer) return;
  weft_event shifted = *event;
  shifted.cycle += (uint64_t)m->ledger.sample.cost.cycles;
  m->observer(m->observer_context, &shifted);
}

static bool report_progress(void *context, uint32_t retired, uint32_t count) {
  (void)count;
  const weft_model *m = context;
  return m->wait.progress(m->wait.progress_context, m->step->first_instr + retired, m->program->instr_count);
}

static weft_status start_core(weft_model *m, const program_step *step) {
  weft_job job = {.size = sizeof job, .code = m->code, .first = step->first_instr, .count = step->instr_count};
  memcpy(job.regions, m->regions, sizeof job.regions);
  job.observer = observe;
  job.observer_context = m;
  weft_wait_options wait = {.size = sizeof wait, .progress_context = m};
  if (m->wait.progress) wait.progress = report_progress;
  uint64_t spent = (uint64_t)m->ledger.sample.cost.cycles, limit = m->wait.cycle_limit;
  if (limit) wait.cycle_limit = limit > spent ? limit - spent : 1;
  weft_counters counters = {.size = sizeof counters};
  m->step = step;
  ledger_begin_step(&m->ledger);
  WEFT_TRY(blame_in_model(m, weft_device_run(m->device, &job, &wait, &counters)));
  ledger_end_step(&m->ledger, &counters);
  return WEFT_OK;
}

static weft_status run_device_step(weft_model *m, const program_step *step) {
  for (const program_placement *at = step->inputs; at < step->inputs + step->input_count; at++) {
    if (at->region == PROGRAM_CONSTANT_REGION) continue;
    WEFT_TRY(bring_to_device(m, at->tensor, m->regions[at->region].base + at->offset));
  }
  if (step->instr_count) WEFT_TRY(start_core(m, step));
  for (const program_placement *at = step->outputs; at < step->outputs + step->output_count; at++) {
    m->values[at->tensor] = NULL;
    m->on_device[at->tensor] = m->regions[at->region].base + at->offset;
    if (m->regions[at->region].base != m->owned[at->region]) continue;
    // The next step may overwrite the model's own regions.
    WEFT_TRY(bring_to_host(m, at->tensor));
    m->on_device[at->tensor] = 0;
  }
  return WEFT_OK;
}

static weft_status run_steps(weft_model *m) {
  ledger_begin_sample(&m->ledger);
  for (int i = 0; i < m->program->step_count; i++) {
    const program_step *step = &m->program->steps[i];
    WEFT_TRY(step->on_device ? run_device_step(m, step) : run_host_step(m, step));
  }
  return WEFT_OK;
}

weft_status weft_model_run(weft_model *m, const weft_argument *inputs, int input_count, const weft_argument *outputs,
                           int output_count, const weft_wait_options *options) {
  if (!m) return WEFT_FAIL(WEFT_BAD_INPUT, "weft_model_run: the model is NULL");
  const graph *g = m->program->graph;
  WEFT_TRY(arguments_take_struct(&m->wait, sizeof m->wait, options, "weft_wait_options"));
  WEFT_TRY(check_arguments(g, "input", g->inputs, g->input_count, inputs, input_count));
  WEFT_TRY(check_arguments(g, "output", g->outputs, g->output_count, outputs, output_count));
  WEFT_TRY(take_inputs(m, inputs));
  WEFT_TRY(bind_regions(m, outputs));
  WEFT_TRY(run_steps(m));
  WEFT_TRY(give_outputs(m, outputs));
  WEFT_TRY(operator_log_append(m));
  ledger_end_sample(&m->ledger);
  return WEFT_OK;
}
