// Compiles and runs every point of a sweep. The jobs share out one graph's configurations at a time, so that they share
// its inputs and expected outputs too.
#include <pthread.h>
#include <stdatomic.h>

#include "driver/cli/groups.h"
#include "driver/cli/progress.h"
#include "driver/cli/sweep.h"
#include "driver/tools/check/measure.h"

typedef struct {
  const sweep *sweep;
  weft_device_options device;
  int jobs;
  pthread_mutex_t lock;  // for cli_memory, the bar and the failure
  progress bar;
  int64_t done, total;

  // Of the present graph.
  measure_data data;
  sweep_result *results;
  atomic_int next;
  atomic_int first_failed;  // the configuration, or their count if none has
  weft_status status;
  const char *message;
} sweeper;

static weft_status run_point(sweeper *s, const config_file *config, weft_cost *cost) {
  tune_selection selection;
  compile_options extra = {0};
  pthread_mutex_lock(&s->lock);
  weft_status status = cli_selection(s->data.graph, config, &selection, &extra);
  pthread_mutex_unlock(&s->lock);
  WEFT_TRY(status);
  program *p;
  WEFT_TRY(tune_compile(s->data.graph, &selection, &extra, &p));
  weft_device_options device = s->device;
  device.memory_latency = (uint32_t)config->latency;
  weft_report report;
  status = measure_program(&s->data, p, &device, cli_cycle_limit(), &report);
  if (status == WEFT_OK) *cost = report.cost;
  program_destroy(p);
  return status;
}

// A configuration that is too small or too slow for a graph is a result like any other. Anything else ends the sweep.
static void record(sweeper *s, int config, weft_status status) {
  progress_show(&s->bar, (double)++s->done / (double)s->total);
  if (status == WEFT_OK || config > s->first_failed) return;
  const char *message = pool_format(&cli_memory, "%s", weft_last_error());
  if (message && (status == WEFT_UNSUPPORTED || status == WEFT_TIMEOUT)) {
    s->results[config].problem = message;
    return;
  }
  s->first_failed = config;
  s->status = status;
  s->message = message ? message : "out of memory";
}

static void *work(void *context) {
  sweeper *s = context;
  for (int config; (config = s->next++) < s->first_failed;) {
    weft_status status = run_point(s, &s->sweep->configs[config], &s->results[config].cost);
    pthread_mutex_lock(&s->lock);
    record(s, config, status);
    pthread_mutex_unlock(&s->lock);
  }
  return NULL;
}

static weft_status run_jobs(sweeper *s) {
  pthread_t threads[SWEEP_MAX_JOBS];
  int started = 0;
  s->next = 0;
  s->first_failed = s->sweep->config_count;
  while (started < s->jobs - 1 && pthread_create(&threads[started], NULL, work, s) == 0) started++;
  work(s);
  while (started) pthread_join(threads[--started], NULL);
  if (s->status == WEFT_OK) return WEFT_OK;

  const config_file *config = &s->sweep->configs[s->first_failed];
  text_buffer text = {0};
  config_describe(&config->hardware, &text);
  weft_set_error("with %s latency=%d: %s", text_string(&text), config->latency, s->message);
  text_free(&text);
  return s->status;
}

static weft_status run_graph(sweeper *s, const graph *g) {
  pool memory = {0};
  weft_status status = measure_prepare(g, !s->device.timing_only, &memory, &s->data);
  if (status == WEFT_OK) status = run_jobs(s);
  pool_free(&memory);
  return status;
}

static weft_status run_layer(sweeper *s, const topology_layer *layer) {
  graph *g;
  weft_status status = workload_build(&layer->workload, layer->name, &g);
  if (status == WEFT_OK) status = run_graph(s, g);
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

static weft_status run_workload(sweeper *s, sweep_workload *w) {
  int configs = s->sweep->config_count;
  for (int i = 0; i < w->part_count; i++) {
    s->results = w->parts + (size_t)i * configs;
    WEFT_TRY(w->model ? run_graph(s, w->model) : run_layer(s, &w->layers[i]));
    for (int c = 0; c < configs; c++) add_result(&w->totals[c], &s->results[c]);
  }
  return WEFT_OK;
}

weft_status sweep_measure(sweep *grid, const weft_device_options *device, int jobs) {
  sweeper s = {.sweep = grid, .device = *device, .lock = PTHREAD_MUTEX_INITIALIZER};
  s.jobs = jobs < grid->config_count ? jobs : grid->config_count;
  for (int i = 0; i < grid->workload_count; i++) s.total += (int64_t)grid->workloads[i].part_count * grid->config_count;
  weft_status status = WEFT_OK;
  progress_start(&s.bar);
  for (sweep_workload *w = grid->workloads; w < grid->workloads + grid->workload_count && status == WEFT_OK; w++) {
    status = weft_error_at(run_workload(&s, w), "%s", w->path);
  }
  progress_end(&s.bar);
  return status;
}
