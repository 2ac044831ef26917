#include "driver/tools/check/measure.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/graph/interpret.h"
#include "driver/api/model.h"
#include "driver/base/hosted/file.h"
#include "driver/tools/check/case.h"

enum { SEED = 2 };

weft_status measure_prepare(const graph *g, bool check, pool *memory, measure_data *data) {
  *data = (measure_data){.graph = g, .inputs = pool_alloc(memory, (size_t)g->input_count, sizeof *data->inputs)};
  if (!data->inputs) return WEFT_NO_MEMORY;
  WEFT_TRY(case_random_inputs(g, SEED, memory, data->inputs));
  case_first_state(g, data->inputs);
  return check ? interpret_graph(g, data->inputs, memory, &data->values) : WEFT_OK;
}

static weft_status compare(const graph_tensor *tensor, const uint8_t *got, const uint8_t *expected) {
  size_t bytes = weft_type_bytes(&tensor->type), at = 0;
  while (at < bytes && got[at] == expected[at]) at++;
  if (at == bytes) return WEFT_OK;
  return WEFT_FAIL(WEFT_MISMATCH, "output \"%s\" differs from the interpreter's, first at element %zu", tensor->name,
                   at / weft_dtype_bytes(tensor->type.dtype));
}

static weft_status run_model(const measure_data *data, weft_model *model, uint64_t cycle_limit, pool *memory) {
  const graph *g = data->graph;
  weft_argument *inputs;
  WEFT_TRY(case_arguments(g, data->inputs, memory, &inputs));
  const weft_argument *outputs = inputs + g->input_count;
  model_expose_state(model);
  model->observer = data->observer;
  model->observer_context = data->context;
  weft_wait_options wait = {sizeof wait, cycle_limit, data->progress, data->context};
  WEFT_TRY(weft_model_run(model, inputs, g->input_count, outputs, g->output_count, &wait));
  for (int i = 0; data->values && i < g->output_count; i++) {
    WEFT_TRY(compare(&g->tensors[g->outputs[i]], outputs[i].tensor.data, data->values[g->outputs[i]]));
  }
  return WEFT_OK;
}

weft_status measure_program(const measure_data *data, const program *p, const weft_device_options *device_options,
                            uint64_t cycle_limit, weft_report *report) {
  weft_device_options options = *device_options;
  options.config = &p->config;
  weft_device *device;
  weft_model *model = NULL;
  pool memory = {0};
  WEFT_TRY(weft_device_open(&options, &device));
  weft_status status = weft_model_load(device, p, &model);
  if (status == WEFT_OK && weft_model_report(model)->cost.cycles < 0) {
    status =
        WEFT_FAIL(WEFT_BAD_INPUT, "the %s back end counts no cycles: use cycle or rtl", weft_device_backend(device));
  }
  // A trial is no part of the user's work, and the log may be the very file that is being replayed.
  if (status == WEFT_OK) status = weft_model_log_operators(model, NULL);
  if (status == WEFT_OK) status = run_model(data, model, cycle_limit, &memory);
  if (status == WEFT_OK) *report = *weft_model_report(model);
  pool_free(&memory);
  weft_model_unload(model);
  weft_device_close(device);
  return status;
}

static void print_path(const char *flag, const char *folder, const char *name, text_buffer *text) {
  text_printf(text, " %s%s", flag, *flag ? " " : "");
  text_shell(text, folder);
  text_printf(text, "/%s", name);
}

static void describe_reproducer(const measure_bench *bench, const graph *g, text_buffer *message) {
  const weft_device_options *device = &bench->device;
  text_printf(message, "\nTo reproduce it:\n  weft run");
  print_path("", bench->reproducer_folder, "program.weft", message);
  print_path("--input", bench->reproducer_folder, graph_inputs(g).count == 1 ? "input.npy" : "input.npz", message);
  print_path("--expect", bench->reproducer_folder, graph_outputs(g).count == 1 ? "expected.npy" : "expected.npz",
             message);
  text_printf(message, " --mem-latency %d", bench->target.config.latency);
  if (device->backend) text_printf(message, " --backend %s", device->backend);
  if (device->stall_seed) text_printf(message, " --mem-stall-seed %" PRIu64, device->stall_seed % UINT64_MAX);
  if (device->power_on_seed) text_printf(message, " --power-on-seed %" PRIu64, device->power_on_seed % UINT64_MAX);
  if (!device->core) return;
  text_printf(message, " --core ");
  text_shell(message, device->core);
}

static weft_status write_denylist(const measure_bench *bench, const tune_trial *trial, pool *memory,
                                  text_buffer *message) {
  const char *path = pool_format(memory, "%s/denylist.csv", bench->reproducer_folder);
  if (!path) return WEFT_NO_MEMORY;
  tune_target any_latency = bench->target;
  any_latency.config.latency = 0;
  text_buffer file = {0};
  tune_entries_print_header(&file);
  size_t row = file.size;
  tune_entries_print_row(&any_latency, trial->fingerprint, trial->algorithm, "wrong in weft tune", &file);
  if (!file.failed)
    text_printf(message, "\nThis entry, which is in %s, would bar it:\n  %.*s", path, (int)(file.size - row - 1),
                file.bytes + row);
  return text_save(&file, path);
}

static weft_status write_reproducer(const measure_bench *bench, const tune_trial *trial, const measure_data *data,
                                    pool *memory, text_buffer *message) {
  const char *path = pool_format(memory, "%s/program.weft", bench->reproducer_folder);
  if (!path) return WEFT_NO_MEMORY;
  WEFT_TRY(file_make_folder(bench->reproducer_folder));
  WEFT_TRY(case_write(&(graph_case){(graph *)trial->graph, data->inputs}, bench->reproducer_folder));
  WEFT_TRY(weft_program_save(trial->program, path));
  describe_reproducer(bench, trial->graph, message);
  return trial->algorithm ? write_denylist(bench, trial, memory, message) : WEFT_OK;
}

static void explain_failure(const measure_bench *bench, const tune_trial *trial, const measure_data *data,
                            pool *memory) {
  text_buffer message = {0};
  if (trial->algorithm) {
    text_printf(&message, "algorithm %d (%s) is wrong for %s", trial->algorithm, tune_algorithm_name(trial->algorithm),
                trial->fingerprint);
  } else {
    text_printf(&message, "each operator is right alone, but the whole model is wrong; `weft check` finds the layer");
  }
  text_printf(&message, ": %s", weft_last_error());
  if (write_reproducer(bench, trial, data, memory, &message) != WEFT_OK) {
    text_printf(&message, "\nThe reproducer is incomplete: %s", weft_last_error());
  }
  weft_set_error("%s", text_string(&message));
  text_free(&message);
}

weft_status measure_trial(void *context, const tune_trial *trial, int64_t *cycles) {
  const measure_bench *bench = context;
  weft_device_options device = bench->device;
  bool check = trial->check || !bench->can_skip_data;
  device.timing_only = !check;
  if (!check) device.power_on_seed = 0;
  pool memory = {0};
  measure_data data;
  weft_report report = {0};
  weft_status status = measure_prepare(trial->graph, check, &memory, &data);
  if (status == WEFT_OK) status = measure_program(&data, trial->program, &device, bench->cycle_limit, &report);
  if (status == WEFT_MISMATCH || status == WEFT_FAULT) explain_failure(bench, trial, &data, &memory);
  *cycles = report.cost.cycles;
  pool_free(&memory);
  return status;
}
