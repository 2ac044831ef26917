#include <math.h>
#include <stdlib.h>

#include "driver/cli/expect.h"
#include "driver/cli/groups.h"
#include "driver/cli/options.h"
#include "driver/cli/probe_group.h"
#include "driver/cli/replay.h"
#include "driver/cli/results.h"
#include "driver/cli/table.h"
#include "driver/tools/fuzz/trial_file.h"

enum { MAX_JOBS = 256 };

static cli_list input_files, output_files, expect_files;
static const char *dump_path, *tolerance_text;
static int64_t sample_limit, jobs = 1;
static bool quantize;

static const cli_option options[] = {
    {"input", 'i', "[NAME=]X.npy", "An input, or a stack of samples of it; a .npz file may hold several",
     .list = &input_files},
    {"output", 'o', "[NAME=]Y.npy", "Write an output; a .npz file takes them all", .list = &output_files},
    {"expect", 0, "[NAME=]E.npy", "Compare an output, or each layer of a .npz file, bit for bit",
     .list = &expect_files},
    {"tolerance", 0, "T", "Let --expect allow an absolute difference of T", .text = &tolerance_text},
    {"samples", 0, "N", "Take only the first N samples", .number = &sample_limit, .least = 1},
    {"jobs", 'j', "N", "Spread the samples over N devices, each in a thread", .number = &jobs, .least = 1,
     .most = MAX_JOBS},
    {"quantize-input", 0, NULL, "The input holds real values: quantise it with the model's scale", .flag = &quantize},
    {"dump-layers", 0, "DIR", "Write each layer's output there, or into one .npz file", .text = &dump_path},
    {0}};

static weft_status load(const char *path, const array_set *inputs, const array_set *expected, batch *b, program **p) {
  graph *g;
  WEFT_TRY(cli_read_model(path, inputs->arrays, inputs->count, &g, p));
  b->keep_layers = dump_path || expect_names_layers(g ? g : (*p)->graph, expected) || (g && cli_probes_need_layers(g));
  if (!g) return WEFT_OK;
  bool changed = false;
  compile_options extra = {.keep_layers = b->keep_layers, .keeping_changed_schedule = b->keep_layers ? &changed : NULL};
  weft_status status = cli_compile(g, &extra, p);
  graph_destroy(g);
  if (changed) cli_note("keeping each layer's output changed the schedule, so these are not a plain run's cycles");
  return status;
}

static weft_status take_inputs(const array_set *arrays, batch *b) {
  weft_device_options device;
  WEFT_TRY(cli_device_settings(&device));
  if (device.timing_only && (output_files.count || expect_files.count || dump_path)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--timing-only computes no values for --output, --expect or --dump-layers");
  }
  const graph *g = b->program->graph;
  stack *inputs;
  WEFT_TRY(device.timing_only && !arrays->count && !quantize
               ? ports_allocate(g, graph_inputs(g), 1, &inputs)
               : inputs_match(g, arrays, quantize, sample_limit, &inputs, &b->samples));
  b->inputs = inputs;
  return WEFT_OK;
}

static weft_status take_tolerance(double *tolerance) {
  if (!tolerance_text) return WEFT_OK;
  if (!expect_files.count) return WEFT_FAIL(WEFT_BAD_INPUT, "--tolerance needs --expect");
  char *end;
  *tolerance = strtod(tolerance_text, &end);
  if (end != tolerance_text && !*end && isfinite(*tolerance) && *tolerance >= 0) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "--tolerance: expected 0 or more, such as 1 or 1e-5, got \"%s\"", tolerance_text);
}

static weft_status run_batch(const array_set *input_arrays, const array_set *expected_arrays, batch *b) {
  const graph *g = b->program->graph;
  expectation expected = {0};
  if (cli_streams && !g->state_count) return WEFT_FAIL(WEFT_BAD_INPUT, "--stream: the model keeps no state");
  if (cli_streams && jobs > 1)
    return WEFT_FAIL(WEFT_BAD_INPUT, "--stream takes the samples in order: leave out --jobs");
  WEFT_TRY(take_tolerance(&expected.tolerance));
  WEFT_TRY(take_inputs(input_arrays, b));
  WEFT_TRY(expect_match(g, expected_arrays, b->samples, sample_limit != 0, &expected));
  WEFT_TRY(results_check_outputs(g, &output_files));
  if (dump_path) WEFT_TRY(weft_error_at(results_check_dump(b->program, dump_path), "--dump-layers"));
  WEFT_TRY(batch_run(b));
  WEFT_TRY(results_restore_layouts(b));
  WEFT_TRY(results_write_outputs(b, &output_files));
  if (dump_path) WEFT_TRY(results_dump_layers(b, dump_path));
  return expected_arrays->count ? expect_compare(b, &expected) : WEFT_OK;
}

static weft_status run_trial(const char *path) {
  static const char why[] = "does not apply to a file with `#bench` lines; without them it is an ordinary program";
  WEFT_TRY(options_refuse_given(options, why));
  for (const cli_option *option = batch_options; option->name; option++) {
    if (option->text && *option->text) return WEFT_FAIL(WEFT_BAD_INPUT, "--%s %s", option->name, why);
  }
  return replay_file(path);
}

static weft_status run(int count, char **operands) {
  (void)count;
  if (trial_file_is(operands[0])) return run_trial(operands[0]);
  array_set inputs, expected;
  batch b = {.title = operands[0], .samples = 1, .jobs = (int)jobs, .stream = cli_streams};
  program *p;
  WEFT_TRY(arrays_read("--input", &input_files, &inputs));
  WEFT_TRY(arrays_read("--expect", &expect_files, &expected));
  WEFT_TRY(load(operands[0], &inputs, &expected, &b, &p));
  b.program = p;
  weft_status status = run_batch(&inputs, &expected, &b);
  program_destroy(p);
  return status;
}

CLI_COMMAND(.name = "run", .operands = "MODEL --input X.npy", .least = 1, .most = 1,
            .summary = "Run a model on the simulated core",
            .details =
                "MODEL is a .tflite, .onnx, .graph, .weft or .s file. An input with more rows on axis 0 than the\n"
                "model takes is a stack of samples, and the outputs stack likewise.",
            .groups = {options, batch_options, table_options, cli_device_options, cli_wave_options, cli_probe_options,
                       cli_compile_options},
            .run = run)
