#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/base/hosted/file.h"
#include "driver/base/hosted/lines.h"
#include "driver/cli/groups.h"
#include "driver/cli/interruption.h"
#include "driver/cli/progress.h"
#include "driver/cli/stale.h"
#include "driver/tools/sweep/sweep.h"

enum { MAX_CONFIGS = 10000, MAX_VALUES = 256 };

static const char *output, *plot_path, *layers_path;
static cli_list axes;
static int64_t jobs = 1;

static const cli_option options[] = {
    {"vary", 0, "KEY=A,B,...", "One axis of the grid; any key of the configuration file", .list = &axes},
    {"output", 'o', "S.csv", "Write the table there, not to the standard output", .text = &output},
    {"plot", 0, "S.svg", "Plot cycles against SRAM and multipliers (default: beside --output)", .text = &plot_path},
    {"layers", 0, "L.csv", "Write a row for each layer of each topology file", .text = &layers_path},
    {"jobs", 'j', "N", "Spread the configurations over N cores", .number = &jobs, .least = 1, .most = SWEEP_MAX_JOBS},
    {0}};

// Replaces each configuration by one for each value.
static weft_status add_axis(sweep *s, const char *text, uint32_t *varied) {
  char *list = pool_format(&cli_memory, "%s", text), *values[MAX_VALUES];
  if (!list) return WEFT_NO_MEMORY;
  int key, count = 0;
  WEFT_TRY(config_key_find(strsep(&list, "="), &key));
  if (list) WEFT_TRY(lines_split(list, ",;", values, MAX_VALUES, &count));
  if (!count) return WEFT_FAIL(WEFT_BAD_INPUT, "expected KEY=A,B,..., got \"%s\"", text);
  if (*varied >> key & 1) return WEFT_FAIL(WEFT_BAD_INPUT, "%s is given twice", config_key_name(key));
  *varied |= 1U << key;
  if (s->config_count * count > MAX_CONFIGS)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the grid passes %d points", MAX_CONFIGS);
  config_file *grid = pool_alloc(&cli_memory, (size_t)s->config_count * count, sizeof *grid);
  if (!grid) return WEFT_NO_MEMORY;
  for (int i = 0; i < s->config_count * count; i++) {
    grid[i] = s->configs[i / count];
    WEFT_TRY(config_file_set(&grid[i], key, values[i % count]));
  }
  s->configs = grid;
  s->config_count *= count;
  return WEFT_OK;
}

static weft_status make_grid(sweep *s) {
  uint32_t varied = 0;
  s->config_count = 1;
  s->configs = pool_alloc(&cli_memory, 1, sizeof *s->configs);
  if (!s->configs) return WEFT_NO_MEMORY;
  WEFT_TRY(cli_target(s->configs));
  for (int i = 0; i < axes.count; i++) WEFT_TRY(weft_error_at(add_axis(s, axes.items[i], &varied), "--vary"));
  return WEFT_OK;
}

static weft_status read_topology(sweep_workload *w) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(w->path, FILE_TEXT_LIMIT, &bytes, &size));
  weft_status status = topology_parse(w->path, bytes, size, &cli_memory, &w->layers, &w->part_count);
  free(bytes);
  return status;
}

static weft_status read_workload(const char *path, int config_count, sweep_workload *w) {
  *w = (sweep_workload){.path = path, .part_count = 1};
  bool table = file_has_suffix(path, ".csv") || file_has_suffix(path, ".tsv") || file_has_suffix(path, ".txt");
  WEFT_TRY(table ? read_topology(w) : cli_read_graph(path, NULL, 0, &w->model));
  w->parts = pool_alloc(&cli_memory, (size_t)w->part_count * config_count, sizeof *w->parts);
  w->totals = pool_alloc(&cli_memory, (size_t)config_count, sizeof *w->totals);
  return w->parts && w->totals ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status write_table(const sweep *s, bool by_part, const char *path) {
  text_buffer csv = {0};
  sweep_print_csv(s, by_part, &csv);
  if (path) return text_save(&csv, path);
  weft_status status = text_status(&csv);
  fputs(text_string(&csv), stdout);
  text_free(&csv);
  return status;
}

static weft_status save_files(const sweep *s) {
  if (output) WEFT_TRY(write_table(s, false, output));
  if (layers_path) WEFT_TRY(write_table(s, true, layers_path));
  if (!plot_path) return WEFT_OK;
  text_buffer svg = {0};
  sweep_print_plot(s, &svg);
  return text_save(&svg, plot_path);
}

static weft_status write_results(const sweep *s) {
  WEFT_TRY(save_files(s));
  return output ? WEFT_OK : write_table(s, false, NULL);
}

static weft_status conclude(const sweep *s) {
  int problems = 0, apart = 0, points = s->workload_count * s->config_count;
  for (int i = 0; i < points; i++) {
    const sweep_result *total = &s->workloads[i / s->config_count].totals[i % s->config_count];
    problems += total->problem != NULL;
    apart += !total->problem && !total->rank;
  }
  if (problems == points) return WEFT_FAIL(WEFT_UNSUPPORTED, "nothing could run: %s", s->workloads->totals->problem);
  if (problems) cli_note("%d of %d points could not run; the `problem` column says why", problems, points);
  if (apart) cli_note("%d of %d points leave more to the host, so their cycles are not ranked", apart, points);
  WEFT_TRY(write_results(s));
  if (output && plot_path) printf("wrote %d rows to %s, and their plot to %s\n", points, output, plot_path);
  return WEFT_OK;
}

static bool has_counts(const sweep *s) {
  for (const sweep_workload *w = s->workloads; w < s->workloads + s->workload_count; w++) {
    for (size_t i = 0; i < (size_t)w->part_count * s->config_count; i++) {
      if (!w->parts[i].problem) return true;
    }
  }
  return false;
}

static weft_status keep_finished(const sweep *s, weft_status failure) {
  const char *message = failure == WEFT_INTERRUPTED ? "interrupted" : cli_kept_error();
  if (!has_counts(s)) return WEFT_FAIL(failure, "%s", message);
  if (write_results(s) != WEFT_OK) cli_note("%s", cli_printable(weft_last_error()));
  return WEFT_FAIL(failure, "%s; the table has counts only for the points that were finished", message);
}

// A pipe, a device or a link to one would receive every version of its file.
static bool can_be_replaced(const char *path) {
  struct stat info;
  return !path || lstat(path, &info) != 0 || S_ISREG(info.st_mode);
}

static weft_status check_outputs(void) {
  if (output && !plot_path && file_has_suffix(output, ".csv")) {
    plot_path = pool_format(&cli_memory, "%.*s.svg", (int)(strlen(output) - strlen(".csv")), output);
  }
  if (plot_path && !file_has_suffix(plot_path, ".svg")) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "--plot: the plot is SVG, so its name must end in .svg, got %s", plot_path);
  }
  const char *paths[] = {output, plot_path, layers_path};
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    if (paths[i]) WEFT_TRY(file_check_writable(paths[i]));
  }
  return WEFT_OK;
}

static weft_status remove_earlier_results(void) {
  static const char table_mark[] = "sram_kib,multipliers";
  WEFT_TRY(stale_remove(output, table_mark));
  WEFT_TRY(stale_remove(layers_path, table_mark));
  return stale_remove(plot_path, "SRAM in KiB");
}

static progress bar;

static void show_progress(double fraction) { progress_show(&bar, fraction); }

static weft_status run_sweep(sweep *s, char **paths) {
  sweep_options how = {.cycle_limit = cli_cycle_limit(),
                       .jobs = (int)jobs,
                       .memory = &cli_memory,
                       .select = cli_selection,
                       .show_progress = show_progress};
  WEFT_TRY(make_grid(s));
  WEFT_TRY(cli_measuring_settings(&how.device));
  WEFT_TRY(check_outputs());
  for (int i = 0; i < s->workload_count; i++) WEFT_TRY(read_workload(paths[i], s->config_count, &s->workloads[i]));
  WEFT_TRY(remove_earlier_results());
  if (can_be_replaced(output) && can_be_replaced(layers_path) && can_be_replaced(plot_path)) how.save = save_files;
  how.stop = interruption_catch();
  progress_start(&bar);
  weft_status status = sweep_measure(s, &how);
  progress_end(&bar);
  interruption_release();
  return status == WEFT_OK ? conclude(s) : keep_finished(s, status);
}

static weft_status run(int count, char **operands) {
  sweep s = {.workload_count = count, .workloads = pool_alloc(&cli_memory, (size_t)count, sizeof *s.workloads)};
  if (!s.workloads) return WEFT_NO_MEMORY;
  weft_status status = run_sweep(&s, operands);
  for (int i = 0; i < count; i++) graph_destroy(s.workloads[i].model);
  return status;
}

CLI_COMMAND(.name = "sweep", .operands = "WORKLOAD...", .least = 1, .most = CLI_ANY_COUNT,
            .summary = "Count cycles over a grid of configurations",
            .details =
                "A workload is a model, or a SCALE-Sim topology in a .csv file. Each runs on seeded inputs and is\n"
                "checked, unless --timing-only skips the data. The default back end is cycle.",
            .groups = {options, cli_device_options, cli_compile_options}, .run = run)
