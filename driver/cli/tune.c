#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/tune/log.h"
#include "driver/api/ledger.h"
#include "driver/base/hosted/file.h"
#include "driver/cli/groups.h"
#include "driver/cli/inputs.h"
#include "driver/cli/progress.h"
#include "driver/tools/check/measure.h"
#include "driver/tools/report/table_cells.h"

static const char *output = "tuning.csv", *reproducer_folder = "weft-tune-failure";
static cli_list input_files;

static const cli_option options[] = {
    {"output", 'o', "FILE", "The file to add the winners to (default tuning.csv)", .text = &output},
    {"input", 'i', "NAME=X.npy", "As for `weft compile`", .list = &input_files},
    {"reproducer", 0, "DIR", "Where a wrong candidate is left (default weft-tune-failure)", .text = &reproducer_folder},
    {0}};

typedef struct {
  measure_bench bench;
  text_buffer rows;
  int64_t untuned_cycles, tuned_cycles, host_elements;
  int64_t latest_host_elements;  // the last trial is of the whole graph, and no algorithm moves a node
  int trials;
  progress bar;
} session;

static weft_status measure(void *context, const tune_trial *trial, int64_t *cycles) {
  session *s = context;
  progress_count(&s->bar, ++s->trials, "programs measured");
  s->latest_host_elements = ledger_host_elements(trial->program);
  return measure_trial(&s->bench, trial, cycles);
}

static void report_operator(session *s, const tune_operator *op) {
  int shown = op->winner == TUNE_AUTO ? op->untuned : op->winner;
  printf("%s, %d layer%s\n", op->fingerprint, op->layer_count, op->layer_count == 1 ? "" : "s");
  for (int i = 0; i < op->candidate_count; i++) {
    int id = op->candidates[i];
    printf("  %2d %-16s %13s cycles alone%s%s\n", id, tune_algorithm_name(id), TABLE_NUMBER(op->cycles_alone[i]),
           id == op->untuned ? "  untuned" : "", id == shown ? "  winner" : "");
  }
  const char *note = shown ? tune_algorithm_name(shown) : "varies by layer";
  tune_entries_print_row(&s->bench.target, op->fingerprint, op->winner, note, &s->rows);
}

// `logged` is NULL for a whole model.
static weft_status tune_one(session *s, const graph *g, const log_operator *logged) {
  tune_selection selection;
  compile_options extra = {0};
  tune_result result;
  WEFT_TRY(cli_selection(g, &s->bench.target.config, &selection, &extra));
  weft_status status = logged ? tune_logged(g, logged->algorithm, &selection, &extra, measure, s, &cli_memory, &result)
                              : tune_graph(g, &selection, &extra, measure, s, &cli_memory, &result);
  progress_end(&s->bar);
  WEFT_TRY(status);
  for (int i = 0; i < result.count; i++) report_operator(s, &result.operators[i]);
  s->host_elements += s->latest_host_elements;
  s->untuned_cycles += result.untuned_cycles;
  s->tuned_cycles += result.tuned_cycles;
  return WEFT_OK;
}

static weft_status replay(session *s, const log_operator *operators, int count) {
  for (int i = 0; i < count; i++) {
    graph *g;
    WEFT_TRY(weft_error_at(workload_build(&operators[i].workload, "logged", &g), "operator %d of the log", i));
    weft_status status = tune_one(s, g, &operators[i]);
    graph_destroy(g);
    WEFT_TRY(status);
  }
  printf("Each operator ran alone, so these sums are not a model's cycles.\n");
  return WEFT_OK;
}

// `*count` stays 0 unless the file is an operator log.
static weft_status read_log(const char *path, log_operator **operators, int *count) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(path, FILE_LIMIT, &bytes, &size));
  bool is_log =
      size && (log_recognize(bytes, size) || file_has_suffix(path, ".log") || file_has_suffix(path, ".jsonl"));
  weft_status status = is_log ? log_parse(path, bytes, size, &cli_memory, operators, count) : WEFT_OK;
  free(bytes);
  return status;
}

static weft_status tune_file(session *s, const char *path) {
  log_operator *operators;
  int count = 0;
  WEFT_TRY(read_log(path, &operators, &count));
  if (count) return replay(s, operators, count);
  array_set inputs;
  graph *g;
  WEFT_TRY(arrays_read("--input", &input_files, &inputs));
  WEFT_TRY(cli_read_graph(path, inputs.arrays, inputs.count, &g));
  weft_status status = tune_one(s, g, NULL);
  graph_destroy(g);
  return status;
}

// Without `save` it only shows that this can be done, so that no run is lost to a file of another kind.
static weft_status add_to_output(const session *s, bool save) {
  WEFT_TRY(text_status(&s->rows));
  struct stat info;
  uint8_t *earlier = NULL;
  size_t size = 0;
  if (stat(output, &info) == 0 && S_ISREG(info.st_mode)) {
    WEFT_TRY(file_read_earlier(output, FILE_TEXT_LIMIT, &earlier, &size));
  }
  text_buffer file = {0};
  weft_status status =
      tune_entries_merge(output, earlier, size, text_string(&s->rows), &s->bench.target, &cli_memory, &file);
  free(earlier);
  if (status == WEFT_OK && save) return text_save(&file, output);
  text_free(&file);
  return weft_error_at(status, "cannot add to the output");
}

static weft_status run(int count, char **operands) {
  (void)count;
  session s = {.bench = {.cycle_limit = cli_cycle_limit(), .reproducer_folder = reproducer_folder}};
  s.bench.target.rtl_hash = weft_rtl_hash();
  WEFT_TRY(cli_target(&s.bench.target.config));
  WEFT_TRY(cli_measuring_settings(&s.bench.device));
  if (s.bench.device.timing_only)
    return WEFT_FAIL(WEFT_BAD_INPUT, "the tuner checks outputs, so it takes no --timing-only");
  s.bench.can_skip_data = strcmp(s.bench.device.backend, "cycle") == 0;
  WEFT_TRY(file_check_writable(output));
  WEFT_TRY(add_to_output(&s, false));
  progress_start(&s.bar);
  weft_status status = tune_file(&s, operands[0]);
  if (status == WEFT_OK) status = add_to_output(&s, true);
  text_free(&s.rows);
  WEFT_TRY(status);
  printf("%s cycles untuned, %s tuned (%.2f%% fewer) on %s, with %s elements on the host; use it with --tuning %s\n",
         TABLE_NUMBER(s.untuned_cycles), TABLE_NUMBER(s.tuned_cycles),
         s.untuned_cycles ? 100.0 * (double)(s.untuned_cycles - s.tuned_cycles) / (double)s.untuned_cycles : 0,
         s.bench.device.backend, TABLE_NUMBER(s.host_elements), output);
  return WEFT_OK;
}

CLI_COMMAND(.name = "tune", .operands = "MODEL", .least = 1, .most = 1,
            .summary = "Measure each layer's algorithms and store the winners",
            .details =
                "A winner must make the whole model faster. MODEL may also be an operator log: each operator then\n"
                "runs alone, and keeps the compiler's choice unless another is 2% faster. Every candidate's output\n"
                "is checked. The default back end is cycle.",
            .groups = {options, cli_device_options, cli_compile_options}, .run = run)
