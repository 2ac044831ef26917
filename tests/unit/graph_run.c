#include "tests/unit/graph_run.h"

#include <string.h>

#include "compiler/graph/interpret.h"
#include "compiler/verify/verify.h"
#include "driver/base/hosted/text.h"
#include "tests/unit/test.h"

void collect_line(void *buffer, const char *line) { text_printf(buffer, "%s\n", line); }

const char *graph_backend(int index) {
  for (int i = 0; weft_backend_name(i); i++) {
    if (strcmp(weft_backend_name(i), "vpi") != 0 && index-- == 0) return weft_backend_name(i);
  }
  return NULL;
}

static weft_argument *make_arguments(pool *memory, const graph *g, const int *tensors, int count) {
  weft_argument *arguments = pool_alloc(memory, count, sizeof *arguments);
  CHECK(arguments);
  for (int i = 0; i < count; i++) {
    weft_tensor *t = &arguments[i].tensor;
    t->type = g->tensors[tensors[i]].type;
    t->data = pool_alloc(memory, weft_type_bytes(&t->type), 1);
    CHECK(t->data);
    test_fill(t->data, weft_type_bytes(&t->type));
    for (int64_t at = 0; t->type.dtype == WEFT_INT32 && at < weft_type_elements(&t->type); at++) {
      ((int32_t *)t->data)[at] >>= 18;
    }
  }
  return arguments;
}

static void compare(const graph *g, const weft_argument *inputs, const weft_argument *outputs, pool *memory) {
  const void **data = pool_alloc(memory, g->input_count, sizeof *data);
  const void *const *values = NULL;
  CHECK(data);
  for (int i = 0; i < g->input_count; i++) data[i] = inputs[i].tensor.data;
  CHECK_OK(interpret_graph(g, data, memory, &values));
  for (int i = 0; i < g->output_count; i++) {
    const uint8_t *got = outputs[i].tensor.data, *want = values[g->outputs[i]];
    size_t size = weft_type_bytes(&outputs[i].tensor.type), at = 0;
    while (at < size && got[at] == want[at]) at++;
    CHECK_THAT(at == size, "byte %zu of %s is %d, expected %d", at, g->tensors[g->outputs[i]].name,
               at < size ? got[at] : 0, at < size ? want[at] : 0);
  }
}

static weft_cost run_program(const program *p, const graph_trial *trial, weft_argument *inputs,
                             weft_argument *outputs) {
  weft_device_options options = trial->device;
  options.size = sizeof options;
  if (options.backend && strcmp(options.backend, "func") == 0) options.stall_seed = options.memory_latency = 0;
  if (options.backend && strcmp(options.backend, "rtl") != 0) options.core = NULL;
  if (!options.config) options.config = &p->config;
  weft_device *device = NULL;
  weft_model *model = NULL;
  CHECK_OK(weft_device_open(&options, &device));
  CHECK_OK(weft_model_load(device, p, &model));
  CHECK_OK(weft_model_run(model, inputs, p->graph->input_count, outputs, p->graph->output_count, NULL));
  weft_cost cost = weft_model_report(model)->cost;
  weft_model_unload(model);
  weft_device_close(device);
  return cost;
}

graph_outcome graph_run(const graph *g, graph_trial trial) {
  if (!trial.compile.config.array_size) trial.compile.config = weft_config_built();
  program *p = NULL;
  CHECK_OK(compile(g, &trial.compile, &p));
  pool memory = {0};
  weft_argument *inputs = make_arguments(&memory, g, g->inputs, g->input_count);
  weft_argument *outputs = make_arguments(&memory, g, g->outputs, g->output_count);
  for (int i = 0; trial.inputs && i < g->input_count; i++) {
    memcpy(inputs[i].tensor.data, trial.inputs[i], weft_type_bytes(&inputs[i].tensor.type));
  }
  graph_outcome outcome = {run_program(p, &trial, inputs, outputs), p->step_count, 0};
  compare(g, inputs, outputs, &memory);
  CHECK_OK(verify_verdict(p));
  if (trial.first_output) memcpy(trial.first_output, outputs[0].tensor.data, weft_type_bytes(&outputs[0].tensor.type));
  for (int i = 0; i < p->step_count; i++) outcome.host_nodes += p->steps[i].on_device ? 0 : p->steps[i].node_count;
  pool_free(&memory);
  program_destroy(p);
  return outcome;
}
