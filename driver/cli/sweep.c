#include "driver/cli/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/support/file.h"
#include "compiler/support/lines.h"
#include "compiler/tune/topology.h"
#include "driver/check/measure.h"
#include "driver/cli/groups.h"
#include "driver/cli/progress.h"

enum { MAX_CONFIGS = 10000, MAX_VALUES = 256 };

static const char *output, *plot_path, *layers_path;
static cli_list axes;

static const cli_option options[] = {
    {"vary", 0, "KEY=A,B,...", "One axis of the grid; any key of the configuration file", .list = &axes},
    {"output", 'o', "S.csv", "Write the table there, not to the standard output", .text = &output},
    {"plot", 0, "S.svg", "Plot cycles against SRAM and multipliers (default: beside --output)", .text = &plot_path},
    {"layers", 0, "L.csv", "Write a row for each layer of each topology file", .text = &layers_path},
    {0}};

// What a workload's parts are built from: a model's graph, or a topology's layers.
typedef struct {
  graph *model;
  topology_layer *layers;
} source;

typedef struct {
  sweep results;
  source *sources;
  weft_device_options device;
  int64_t done, total;
  progress bar;
} sweeper;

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
  WEFT_TRY(cli_target(s->configs, NULL));
  for (int i = 0; i < axes.count; i++) WEFT_TRY(weft_error_at(add_axis(s, axes.items[i], &varied), "--vary"));
  return WEFT_OK;
}

static weft_status read_topology(sweep_workload *w, source *from) {
  uint8_t *bytes;
  size_t size;
  WEFT_TRY(file_read(w->path, FILE_TEXT_LIMIT, &bytes, &size));
  weft_status status = topology_parse(w->path, bytes, size, &cli_memory, &from->layers, &w->part_count);
  free(bytes);
  return status;
}

static weft_status read_workload(const char *path, int config_count, sweep_workload *w, source *from) {
  *w = (sweep_workload){.path = path, .part_count = 1};
  bool table = file_has_suffix(path, ".csv") || file_has_suffix(path, ".tsv") || file_has_suffix(path, ".txt");
  WEFT_TRY(table ? read_topology(w, from) : cli_read_graph(path, NULL, 0, &from->model));
  w->part_names = pool_alloc(&cli_memory, (size_t)w->part_count, sizeof *w->part_names);
  w->parts = pool_alloc(&cli_memory, (size_t)w->part_count * config_count, sizeof *w->parts);
  w->totals = pool_alloc(&cli_memory, (size_t)config_count, sizeof *w->totals);
  if (!w->part_names || !w->parts || !w->totals) return WEFT_NO_MEMORY;
  for (int i = 0; i < w->part_count; i++) w->part_names[i] = table ? from->layers[i].name : "all";
  return WEFT_OK;
}

// A configuration that is too small for a graph is a result like any other. Anything else ends the sweep.
static weft_status run_point(sweeper *s, const measure_data *data, const config_file *config, sweep_result *result) {
  tune_selection selection;
  compile_options extra = {0};
  program *p;
  WEFT_TRY(cli_selection(data->graph, config, &selection, &extra));
  weft_status status = tune_compile(data->graph, &selection, &extra, &p);
  if (status == WEFT_UNSUPPORTED) {
    result->problem = pool_format(&cli_memory, "%s", weft_last_error());
    return result->problem ? WEFT_OK : WEFT_NO_MEMORY;
  }
  WEFT_TRY(status);
  weft_report report;
  s->device.memory_latency = (uint32_t)config->latency;
  status = measure_program(data, p, &s->device, cli_cycle_limit(), &report);
  if (status == WEFT_OK) result->cost = report.cost;
  program_destroy(p);
  return status;
}

static weft_status at_config(weft_status status, const config_file *config) {
  text_buffer text = {0};
  config_describe(&config->hardware, &text);
  weft_error_at(status, "with %s latency=%d", text_string(&text), config->latency);
  text_free(&text);
  return status;
}

static weft_status run_grid(sweeper *s, const graph *g, sweep_result *results) {
  pool memory = {0};
  measure_data data;
  weft_status status = measure_prepare(g, !s->device.timing_only, &memory, &data);
  for (int c = 0; c < s->results.config_count && status == WEFT_OK; c++) {
    progress_show(&s->bar, (double)s->done++ / (double)s->total);
    status = at_config(run_point(s, &data, &s->results.configs[c], &results[c]), &s->results.configs[c]);
  }
  pool_free(&memory);
  return status;
}

static weft_status run_layer(sweeper *s, const topology_layer *layer, sweep_result *results) {
  graph *g;
  weft_status status = workload_build(&layer->workload, layer->name, &g);
  if (status == WEFT_OK) status = run_grid(s, g, results);
  graph_destroy(g);
  return weft_error_at(status, "layer \"%s\"", layer->name);
}

static void add_result(sweep_result *total, const sweep_result *part) {
  if (!total->problem) total->problem = part->problem;
  total->cost.cycles += part->cost.cycles;
  total->cost.macs += part->cost.macs;
  total->cost.bytes_loaded += part->cost.bytes_loaded;
  total->cost.bytes_stored += part->cost.bytes_stored;
}

static weft_status run_workload(sweeper *s, sweep_workload *w, const source *from) {
  int configs = s->results.config_count;
  for (int i = 0; i < w->part_count; i++) {
    sweep_result *results = w->parts + (size_t)i * configs;
    WEFT_TRY(from->model ? run_grid(s, from->model, results) : run_layer(s, &from->layers[i], results));
    for (int c = 0; c < configs; c++) add_result(&w->totals[c], &results[c]);
  }
  return WEFT_OK;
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

static weft_status write_results(const sweep *s) {
  int problems = 0, points = s->workload_count * s->config_count;
  for (int i = 0; i < points; i++)
    problems += s->workloads[i / s->config_count].totals[i % s->config_count].problem != NULL;
  if (problems == points) return WEFT_FAIL(WEFT_UNSUPPORTED, "nothing could run: %s", s->workloads->totals->problem);
  if (problems) cli_note("%d of %d points could not be compiled; the `problem` column says why", problems, points);
  WEFT_TRY(write_table(s, false, output));
  if (layers_path) WEFT_TRY(write_table(s, true, layers_path));
  if (!plot_path) return WEFT_OK;
  text_buffer svg = {0};
  sweep_print_plot(s, &svg);
  WEFT_TRY(text_save(&svg, plot_path));
  if (output) printf("wrote %d rows to %s, and their plot to %s\n", points, output, plot_path);
  return WEFT_OK;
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

static weft_status run_sweep(sweeper *s, char **paths) {
  sweep *r = &s->results;
  for (int i = 0; i < r->workload_count; i++) {
    WEFT_TRY(read_workload(paths[i], r->config_count, &r->workloads[i], &s->sources[i]));
    s->total += (int64_t)r->workloads[i].part_count * r->config_count;
  }
  weft_status status = WEFT_OK;
  progress_start(&s->bar);
  for (int i = 0; i < r->workload_count && status == WEFT_OK; i++) {
    status = weft_error_at(run_workload(s, &r->workloads[i], &s->sources[i]), "%s", paths[i]);
  }
  progress_end(&s->bar);
  return status == WEFT_OK ? write_results(r) : status;
}

static weft_status run(int count, char **operands) {
  sweeper s = {.results.workload_count = count};
  s.results.workloads = pool_alloc(&cli_memory, (size_t)count, sizeof *s.results.workloads);
  s.sources = pool_alloc(&cli_memory, (size_t)count, sizeof *s.sources);
  if (!s.results.workloads || !s.sources) return WEFT_NO_MEMORY;
  WEFT_TRY(make_grid(&s.results));
  WEFT_TRY(cli_measuring_settings(&s.device));
  WEFT_TRY(check_outputs());
  weft_status status = run_sweep(&s, operands);
  for (int i = 0; i < count; i++) graph_destroy(s.sources[i].model);
  return status;
}

CLI_COMMAND(.name = "sweep", .operands = "WORKLOAD...", .least = 1, .most = CLI_ANY_COUNT,
            .summary = "Count cycles over a grid of configurations",
            .details =
                "A workload is a model, or a SCALE-Sim topology in a .csv file. Each runs on seeded inputs and is\n"
                "checked, unless --timing-only skips the data. The default back end is cycle.",
            .groups = {options, cli_device_options, cli_compile_options}, .run = run)
