// Compiles and runs every point of a sweep. The jobs share out one graph's configurations at a time, so that they share
// its inputs and expected outputs too.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "compiler/verify/memo.h"
#include "driver/api/ledger.h"
#include "driver/tools/check/measure.h"
#include "driver/tools/sweep/sweep.h"

typedef struct {
  sweep *sweep;
  sweep_options options;
  pthread_mutex_t lock;  // for the options' pool and functions, the results and the failure
  time_t next_save;
  int64_t done, total;

  // Of the present graph.
  measure_data data;
  sweep_result *results;
  atomic_int next;
  atomic_int first_failed;  // the configuration, or their count if none has
  weft_status status;
  const char *message;
} sweeper;

static uint64_t placement_of(const program *p) {
  uint64_t hash = 0;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int i = 0; i < step->node_count && !step->on_device; i++) {
      const graph_node *node = &p->graph->nodes[step->first_node + i];
      if (ledger_node_elements(p->graph, node)) hash += hash_step(1, (uint64_t)node->output + 2);
    }
  }
  return hash;
}

static bool keep_going(void *context, uint32_t retired, uint32_t count) {
  (void)retired, (void)count;
  return !*((const sweeper *)context)->options.stop;
}

static weft_status run_point(sweeper *s, const config_file *config, sweep_result *result) {
  if (*s->options.stop) return WEFT_FAIL(WEFT_INTERRUPTED, "interrupted");
  tune_selection selection;
  compile_options extra = {0};
  pthread_mutex_lock(&s->lock);
  weft_status status = s->options.select(s->data.graph, config, &selection, &extra);
  pthread_mutex_unlock(&s->lock);
  WEFT_TRY(status);
  program *p;
  WEFT_TRY(tune_compile(s->data.graph, &selection, &extra, &p));
  weft_device_options device = s->options.device;
  if (strcmp(device.backend, "func") != 0) device.memory_latency = (uint32_t)config->latency;
  weft_report report;
  status = measure_program(&s->data, p, &device, s->options.cycle_limit, &report);
  if (status == WEFT_OK) *result = (sweep_result){.cost = report.cost, .placement = placement_of(p)};
  program_destroy(p);
  return status;
}

// A kill gives no notice. Saving takes a tenth of the time at most, however large the table is.
static weft_status save_if_due(sweeper *s) {
  time_t start = time(NULL);
  if (!s->options.save || start < s->next_save) return WEFT_OK;
  WEFT_TRY(sweep_rank(s->sweep));
  WEFT_TRY(s->options.save(s->sweep));
  s->next_save = start + 1 + 10 * (time(NULL) - start);
  return WEFT_OK;
}

// A configuration that is too small or too slow for a graph is a result like any other. Anything else ends the sweep.
static void record(sweeper *s, int config, weft_status status) {
  s->options.show_progress((double)++s->done / (double)s->total);
  if (status == WEFT_OK || config > s->first_failed) return;
  const char *message = pool_format(s->options.memory, "%s", weft_last_error());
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
    sweep_result result;
    weft_status status = run_point(s, &s->sweep->configs[config], &result);
    pthread_mutex_lock(&s->lock);
    if (status == WEFT_OK) s->results[config] = result;
    if (status == WEFT_OK) status = save_if_due(s);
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
  while (started < s->options.jobs - 1 && pthread_create(&threads[started], NULL, work, s) == 0) started++;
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
  weft_status status = measure_prepare(g, !s->options.device.timing_only, &memory, &s->data);
  s->data.progress = keep_going;
  s->data.context = s;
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

static weft_status run_workload(sweeper *s, sweep_workload *w) {
  for (int i = 0; i < w->part_count; i++) {
    s->results = w->parts + (size_t)i * s->sweep->config_count;
    WEFT_TRY(w->model ? run_graph(s, w->model) : run_layer(s, &w->layers[i]));
  }
  return WEFT_OK;
}

weft_status sweep_measure(sweep *grid, const sweep_options *options) {
  sweeper s = {.sweep = grid, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
  if (s.options.jobs > grid->config_count) s.options.jobs = grid->config_count;
  for (sweep_workload *w = grid->workloads; w < grid->workloads + grid->workload_count; w++) {
    int64_t points = (int64_t)w->part_count * grid->config_count;
    for (int64_t i = 0; i < points; i++) w->parts[i].problem = "the sweep stopped before this point";
    s.total += points;
  }
  weft_status status = WEFT_OK;
  for (sweep_workload *w = grid->workloads; w < grid->workloads + grid->workload_count && status == WEFT_OK; w++) {
    status = weft_error_at(run_workload(&s, w), "%s", w->path);
  }
  WEFT_TRY(sweep_rank(grid));
  return status;
}
