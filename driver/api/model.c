// A hosted model is the freestanding runtime on an image in the device's memory, with checked arguments and a report.
#include "driver/api/model.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/program/container.h"
#include "driver/api/arguments.h"
#include "driver/api/blame.h"
#include "driver/api/device.h"
#include "driver/api/operator_log.h"
#include "driver/runtime/operands.h"

// ---- The runtime's hooks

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

static void note_step(void *context, const weft_rt_work *work) {
  weft_model *m = context;
  m->step = &m->program->steps[work->step];
}

static weft_status run_job(void *context, const weft_core_job *job, uint64_t *cycles) {
  weft_model *m = context;
  weft_wait_options wait = {.size = sizeof wait, .progress_context = m};
  if (m->wait.progress) wait.progress = report_progress;
  uint64_t spent = (uint64_t)m->ledger.sample.cost.cycles, limit = m->wait.cycle_limit;
  if (limit) wait.cycle_limit = limit > spent ? limit - spent : 1;
  weft_counters counters = {.size = sizeof counters};
  ledger_begin_step(&m->ledger, m->step);
  weft_status status = device_run_job(m->device, job, &(sim_watch){job->code_address, observe, m}, &wait, &counters);
  WEFT_TRY(blame_in_model(m->device, m->program->graph, m->step, status));
  ledger_end_step(&m->ledger, &counters);
  *cycles = counters.cycles;
  return WEFT_OK;
}

// ---- Loading

static weft_status allocate_image(void *context, size_t size, void **bytes) {
  weft_model *m = context;
  WEFT_TRY(weft_device_allocate(m->device, size, &m->image));
  *bytes = device_pointer(m->device, m->image);
  m->runtime.options.image = (weft_image){*bytes, size, weft_rt_all_kernels()};
  return WEFT_OK;
}

// The host's part of the arena takes none of the device's memory, which on a board is scarce and slow.
static weft_status start_runtime(weft_model *m) {
  weft_rt_options options = {.core = &m->device->core, .image = m->runtime.options.image, .context = m};
  options.before = note_step;
  options.run_job = run_job;
  WEFT_TRY(weft_rt_arena_bytes(&options.image, &options.arena_bytes, &options.host_arena_bytes));
  options.arena_bytes -= options.host_arena_bytes;
  WEFT_TRY(weft_device_allocate(m->device, options.arena_bytes, &m->arena));
  options.arena = device_pointer(m->device, m->arena);
  if (!(options.host_arena = pool_alloc(&m->memory, options.host_arena_bytes, 1))) return WEFT_NO_MEMORY;
  return weft_rt_load(&m->runtime, &options);
}

static weft_status load(weft_model *m, bool keep) {
  const program *p = m->program;
  WEFT_TRY(weft_config_match(&p->config, weft_device_config(m->device)));
  weft_counters counters = {.size = sizeof counters};
  WEFT_TRY(weft_device_counters(m->device, &counters));
  WEFT_TRY(ledger_init(&m->ledger, p, counters.timed, &m->memory));
  WEFT_TRY(weft_model_log_operators(m, getenv("WEFT_OPERATOR_LOG")));
  WEFT_TRY(container_write(p, keep ? CONTAINER_TO_RUN_KEEPING : CONTAINER_TO_RUN, allocate_image, m));
  return start_runtime(m);
}

weft_status model_load(weft_device *device, const program *p, bool keep, weft_model **loaded) {
  REQUIRE(loaded);
  *loaded = NULL;
  if (!device || !p) return WEFT_FAIL(WEFT_BAD_INPUT, "weft_model_load: the device or the program is NULL");
  weft_model *m = calloc(1, sizeof *m);
  if (!m) return WEFT_OUT_OF_MEMORY();
  m->device = device;
  m->program = p;
  weft_status status = load(m, keep);
  if (status != WEFT_OK) weft_model_unload(m);
  *loaded = status == WEFT_OK ? m : NULL;
  return status;
}

weft_status weft_model_load(weft_device *device, const weft_program *p, weft_model **loaded) {
  return model_load(device, p, false, loaded);
}

void weft_model_unload(weft_model *m) {
  if (!m) return;
  weft_device_free(m->device, m->image);
  weft_device_free(m->device, m->arena);
  operator_log_close(m);
  pool_free(&m->memory);
  free(m);
}

weft_status weft_model_reset(weft_model *m) {
  REQUIRE(m);
  return weft_rt_reset(&m->runtime);
}

void model_expose_state(weft_model *m) {
  m->runtime.input_count = m->program->graph->input_count;
  m->runtime.output_count = m->program->graph->output_count;
  m->runtime.state_count = 0;
}

const void *model_value(const weft_model *m, int tensor) {
  const void *constant = m->program->graph->tensors[tensor].data;
  return constant ? constant : rt_data(&m->runtime, rt_tensor(&m->runtime, (uint32_t)tensor));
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

static weft_status find_data(const weft_model *m, const weft_argument *argument, void **data) {
  size_t bytes = weft_type_bytes(&argument->tensor.type);
  *data = argument->tensor.data;
  return argument->address && bytes ? weft_device_map(m->device, argument->address, bytes, data) : WEFT_OK;
}

// The core uses a caller's device memory in place, if the port has a region and host operators could read it there.
static weft_status bind(weft_model *m, const weft_rt_port *port, const weft_argument *argument, void *data) {
  if (port->region < 0) return WEFT_OK;
  bool in_place = argument->address && argument->address % weft_dtype_bytes(port->tensor.type.dtype) == 0;
  return weft_rt_bind(&m->runtime, port, in_place ? data : NULL);
}

static void copy_unless_in_place(void *to, const void *from, const weft_type *type) {
  if (to != from && weft_type_bytes(type)) memmove(to, from, weft_type_bytes(type));
}

// An output that is also an input has the input's region, which is bound after it.
static weft_status take_arguments(weft_model *m, const weft_argument *inputs, const weft_argument *outputs) {
  weft_rt_port port;
  void *data;
  for (int i = 0; i < m->runtime.output_count; i++) {
    WEFT_TRY(find_data(m, &outputs[i], &data));
    WEFT_TRY(weft_rt_output(&m->runtime, i, &port));
    WEFT_TRY(bind(m, &port, &outputs[i], data));
  }
  for (int i = 0; i < m->runtime.input_count; i++) {
    WEFT_TRY(find_data(m, &inputs[i], &data));
    WEFT_TRY(weft_rt_input(&m->runtime, i, &port));
    WEFT_TRY(bind(m, &port, &inputs[i], data));
    WEFT_TRY(weft_rt_input(&m->runtime, i, &port));
    copy_unless_in_place(port.tensor.data, data, &port.tensor.type);
  }
  return WEFT_OK;
}

static weft_status give_outputs(const weft_model *m, const weft_argument *outputs) {
  for (int i = 0; i < m->runtime.output_count; i++) {
    weft_rt_port port;
    void *data;
    WEFT_TRY(find_data(m, &outputs[i], &data));
    WEFT_TRY(weft_rt_output(&m->runtime, i, &port));
    copy_unless_in_place(data, port.tensor.data, &port.tensor.type);
  }
  return WEFT_OK;
}

weft_status weft_model_run(weft_model *m, const weft_argument *inputs, int input_count, const weft_argument *outputs,
                           int output_count, const weft_wait_options *options) {
  if (!m) return WEFT_FAIL(WEFT_BAD_INPUT, "weft_model_run: the model is NULL");
  const graph *g = m->program->graph;
  WEFT_TRY(arguments_take_struct(&m->wait, sizeof m->wait, options, "weft_wait_options"));
  WEFT_TRY(check_arguments(g, "input", g->inputs, m->runtime.input_count, inputs, input_count));
  WEFT_TRY(check_arguments(g, "output", g->outputs, m->runtime.output_count, outputs, output_count));
  WEFT_TRY(take_arguments(m, inputs, outputs));
  ledger_begin_sample(&m->ledger);
  WEFT_TRY(weft_rt_run(&m->runtime));
  WEFT_TRY(give_outputs(m, outputs));
  WEFT_TRY(operator_log_append(m));
  ledger_end_sample(&m->ledger);
  device_count(m->device, &m->ledger.sample);
  return WEFT_OK;
}
