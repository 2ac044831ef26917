// weft-soc: runs a program, or a user's firmware, on the simulated RISC-V system.
#include <inttypes.h>
#include <stdlib.h>

#include "driver/base/hosted/file.h"
#include "driver/cli/expect.h"
#include "driver/cli/groups.h"
#include "driver/cli/interruption.h"
#include "driver/cli/progress.h"
#include "driver/cli/results.h"
#include "driver/cli/soc/summary.h"
#include "driver/cli/table.h"
#include "sim/soc/elf.h"
#include "sim/waves/options.h"

static cli_list input_files, output_files, expect_files, first_files;
static const char *report_path;
static int64_t sample_limit;
static bool quantize, quiet;

static const cli_option program_options[] = {
    {"input", 'i', "[NAME=]X.npy", "An input, or a stack of samples of it; a .npz file may hold several",
     .list = &input_files},
    {"output", 'o', "[NAME=]Y.npy", "Write an output; a .npz file takes them all", .list = &output_files},
    {"expect", 0, "[NAME=]E.npy", "Compare an output bit for bit", .list = &expect_files},
    {"samples", 0, "N", "Take only the first N samples", .number = &sample_limit, .least = 1},
    {"stream", 0, NULL, "Carry the model's state from each sample to the next", .flag = &cli_streams},
    {"quantize-input", 0, NULL, "The input holds real values: quantise it with the model's scale", .flag = &quantize},
    {"report", 0, "R.json", "Write the core's and the processor's cycles for each layer", .text = &report_path,
     .report_mark = "\"weft_version\""},
    {"first", 0, "PROGRAM", "Run this first, on zeros, and go on even if it faults", .list = &first_files},
    {0}};

static const char *waves_path, *waves_cycles, *waves_scope, *waves_limit;
static int64_t max_cycles, stall_seed = CLI_NO_SEED, power_on_seed = CLI_NO_SEED;

static const cli_option system_options[] = {
    {"quiet", 'q', NULL, "Print only what the UART sends", .flag = &quiet},
    {"max-cycles", 0, "N", "Give up on a run of the core, or on firmware, after N cycles", .number = &max_cycles,
     .least = 1},
    {"mem-latency", 0, "CYCLES", "Latency of external memory (default 64)", .number = &cli_hardware.latency, .least = 1,
     .most = WEFT_LATENCY_LIMIT},
    {"mem-stall-seed", 0, "S", "Stall the core's five AXI channels at random", .number = &stall_seed},
    {"power-on-seed", 0, "S", "Start registers and SRAMs with random contents", .number = &power_on_seed},
    {"waves", 0, "W.fst", "Write a waveform of the processor's bus and the core, as FST or VCD", .text = &waves_path},
    {"waves-cycles", 0, "N:M", "Trace only these cycles, counted from the reset", .text = &waves_cycles},
    {"waves-scope", 0, "A,B", "Trace only these instances under the core", .text = &waves_scope},
    {"waves-limit", 0, "SIZE", "Stop at this file size, such as 20M (default 1G)", .text = &waves_limit},
    {0}};

// ---- The system

static weft_status take_wave_option(weft_waves_options *waves, const char *key, const char *text) {
  if (text && !waves_path) return WEFT_FAIL(WEFT_BAD_INPUT, "--waves-%s needs --waves FILE", key);
  return text ? weft_error_at(weft_waves_set(waves, key, text), "--waves-%s", key) : WEFT_OK;
}

static weft_status take_waves(weft_waves_options *waves) {
  WEFT_TRY(take_wave_option(waves, "cycles", waves_cycles));
  WEFT_TRY(take_wave_option(waves, "scope", waves_scope));
  WEFT_TRY(take_wave_option(waves, "limit", waves_limit));
  if (!waves_path) return WEFT_OK;
  WEFT_TRY(waves_complete_options(waves));
  return file_claim_output(waves_path);
}

typedef weft_status session_work(session *s, void *context);

static weft_status with_system(session *s, session_work *work, void *context) {
  weft_waves_options waves = {.path = waves_path};
  WEFT_TRY(take_waves(&waves));
  soc_options options = {cli_hardware.latency ? (uint32_t)cli_hardware.latency : WEFT_REFERENCE_LATENCY,
                         cli_seed(stall_seed), cli_seed(power_on_seed), waves_path ? &waves : NULL, stdout};
  static soc_system system;
  *s = (session){.system = &system, .interrupted = interruption_catch(), .cycle_limit = (uint64_t)max_cycles};
  weft_status status = soc_open(&system, &options);
  if (status == WEFT_OK) status = work(s, context);
  interruption_release();
  return soc_close(&system, status);
}

// ---- A user's firmware

typedef struct {
  const char *path;
  uint8_t *bytes;
  size_t size;
} firmware;

static weft_status boot_firmware(session *s, void *context) {
  const firmware *f = context;
  WEFT_TRY(weft_error_at(soc_load_elf(&s->system->memory, f->bytes, f->size), "%s", f->path));
  return session_run_firmware(s);
}

static weft_status run_firmware(firmware *f) {
  if (input_files.count || output_files.count || expect_files.count || first_files.count || report_path ||
      sample_limit || quantize || cli_streams) {
    return WEFT_FAIL(WEFT_BAD_INPUT,
                     "%s is firmware, which has only the UART: it takes no inputs, outputs, --first or --report",
                     f->path);
  }
  session s;
  WEFT_TRY(with_system(&s, boot_firmware, f));
  if (!quiet) cli_note("the firmware ended after %s cycles", TABLE_NUMBER((int64_t)s.system->cycle));
  return WEFT_OK;
}

// ---- Programs

// The programs of --first, then the one that the command is for.
typedef struct {
  batch *batches;
  int count, failures;
} plan;

// With no `arrays`, the batch is one sample of zeros.
static weft_status prepare_batch(const char *path, const array_set *arrays, batch *b) {
  program *p;
  WEFT_TRY(cli_load_program(path, arrays ? arrays->arrays : NULL, arrays ? arrays->count : 0, &p));
  *b = (batch){.title = path, .program = p, .samples = 1, .stream = arrays && cli_streams};
  const graph *g = p->graph;
  if (b->stream && !g->state_count) return WEFT_FAIL(WEFT_BAD_INPUT, "--stream: the model keeps no state");
  stack *inputs;
  WEFT_TRY(arrays ? inputs_match(g, arrays, quantize, sample_limit, &inputs, &b->samples)
                  : ports_allocate(g, graph_inputs(g), 1, &inputs));
  b->inputs = inputs;
  return ports_allocate(g, graph_outputs(g), b->samples, &b->outputs);
}

static weft_status run_batch(session *s, const batch *b) {
  weft_status status = session_load(s, b->program);
  progress bar;
  progress_start(&bar);
  for (int64_t sample = 0; status == WEFT_OK && sample < b->samples; sample++) {
    if (!quiet) progress_show(&bar, (double)sample / (double)b->samples);
    status = session_run(s, b, sample);
    if (b->samples > 1) weft_error_at(status, "sample %" PRId64, sample);
  }
  progress_end(&bar);
  return weft_error_at(status, "%s", b->title);
}

static weft_status run_plan(session *s, void *context) {
  plan *p = context;
  WEFT_TRY(session_boot(s));
  for (const batch *b = p->batches; b < p->batches + p->count - 1; b++) {
    weft_status status = run_batch(s, b);
    // Only a failure that the firmware itself has answered leaves it ready.
    if (status != (weft_status)s->mailbox->status) return status;
    p->failures += status != WEFT_OK;
  }
  return run_batch(s, &p->batches[p->count - 1]);
}

static weft_status run_and_write(plan *p, const array_set *expected_arrays) {
  batch *b = &p->batches[p->count - 1];
  expectation expected = {0};
  if (expect_names_layers(b->program->graph, expected_arrays)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--expect: firmware leaves only the outputs; `weft run` compares layers");
  }
  WEFT_TRY(expect_match(b->program->graph, expected_arrays, b->samples, sample_limit != 0, &expected));
  WEFT_TRY(results_check_outputs(b->program->graph, &output_files));
  if (report_path) WEFT_TRY(file_check_writable(report_path));
  session s;
  WEFT_TRY(with_system(&s, run_plan, p));
  if (!quiet) WEFT_TRY(summary_print(&s));
  if (report_path) WEFT_TRY(summary_save(&s, report_path));
  WEFT_TRY(results_write_outputs(b, &output_files));
  if (expected_arrays->count) WEFT_TRY(expect_compare(b, &expected));
  return p->failures ? WEFT_FAIL(WEFT_FAULT, "%s ran, after %d failed with --first", b->title, p->failures) : WEFT_OK;
}

static weft_status run_programs(const char *path, plan *p) {
  array_set inputs, expected;
  WEFT_TRY(arrays_read("--input", &input_files, &inputs));
  WEFT_TRY(arrays_read("--expect", &expect_files, &expected));
  for (int i = 0; i < first_files.count; i++) WEFT_TRY(prepare_batch(first_files.items[i], NULL, &p->batches[i]));
  WEFT_TRY(prepare_batch(path, &inputs, &p->batches[first_files.count]));
  return run_and_write(p, &expected);
}

// Firmware goes by its name, so that a program may come through a pipe.
static weft_status run(int count, char **operands) {
  (void)count;
  if (file_has_suffix(operands[0], ".elf")) {
    firmware f = {.path = operands[0]};
    WEFT_TRY(file_read(f.path, FILE_LIMIT, &f.bytes, &f.size));
    weft_status status = run_firmware(&f);
    free(f.bytes);
    return status;
  }
  plan p = {pool_alloc(&cli_memory, (size_t)first_files.count + 1, sizeof *p.batches), first_files.count + 1, 0};
  if (!p.batches) return WEFT_NO_MEMORY;
  weft_status status = run_programs(operands[0], &p);
  for (int i = 0; i < p.count; i++) program_destroy((program *)p.batches[i].program);
  return status;
}

CLI_COMMAND(.name = "soc", .is_program = true, .operands = "P.weft --input X.npy | FIRMWARE.elf", .least = 1, .most = 1,
            .summary = "Run a program from firmware, on a simulated RISC-V system with the core",
            .details =
                "A model or a .s file may stand for P.weft. A .elf file is firmware of your own. What the UART sends\n"
                "goes to the standard output.",
            .groups = {program_options, table_options, system_options}, .run = run)
