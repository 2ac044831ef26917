#include "driver/cli/batch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "driver/api/model.h"
#include "driver/base/hosted/file.h"
#include "driver/cli/groups.h"
#include "driver/cli/interruption.h"
#include "driver/cli/progress.h"
#include "driver/cli/table.h"
#include "driver/tools/report/chrome_trace.h"
#include "driver/tools/report/html.h"

static const char *report_path, *html_path, *timeline_path, *log_path;
static bool quiet;

const cli_option batch_options[] = {
    {"report", 0, "R.json", "Write cycles, MACs, bytes and stalls for each layer", .text = &report_path,
     .report_mark = "\"weft_version\""},
    {"html", 0, "R.html", "Write them as one page, with a roofline and a timeline", .text = &html_path,
     .report_mark = "<p>Weft "},
    {"timeline", 0, "T.json", "Write the first sample's instructions and stalls for Perfetto", .text = &timeline_path,
     .report_mark = "\"cycles_per_us\""},
    {"operator-log", 0, "FILE", "Append a line for each GEMM and convolution that runs", .text = &log_path},
    {"quiet", 'q', NULL, "Print no table and no progress bar", .flag = &quiet},
    {0}};

// Each has its own device, and takes the next sample that no other has taken.
typedef struct {
  struct crew *crew;
  pthread_t thread;
  bool has_thread;
  weft_device *device;
  weft_model *model;
  weft_argument *arguments;  // the inputs, then the outputs
  int64_t sample;
  weft_status status;
  char message[4096];
} worker;

typedef struct crew {
  batch *batch;
  worker *workers;
  int count;
  atomic_int_fast64_t next, finished;
  atomic_int_fast64_t first_failure;  // later samples stop, and earlier ones go on, so the error is that of one job
  const atomic_bool *interrupted;
  progress bar;
  timeline first_sample;  // recorded only if a file needs it
} crew;

static bool keep_going(void *context, uint32_t retired, uint32_t count) {
  worker *w = context;
  crew *c = w->crew;
  double part = count ? (double)retired / count : 0;
  if (w == c->workers && !quiet) progress_show(&c->bar, ((double)c->finished + part) / (double)c->batch->samples);
  return !*c->interrupted && w->sample < c->first_failure;
}

static weft_status run_sample(worker *w) {
  const batch *b = w->crew->batch;
  const graph *g = b->program->graph;
  int inputs = graph_inputs(g).count, outputs = graph_outputs(g).count;
  if (!b->stream) WEFT_TRY(weft_model_reset(w->model));
  for (int i = 0; i < inputs + outputs; i++) {
    const stack *s = i < inputs ? &b->inputs[i] : &b->outputs[i - inputs];
    w->arguments[i].tensor = (weft_tensor){s->type, stack_sample(s, w->sample)};
  }
  weft_wait_options wait = {sizeof wait, cli_cycle_limit(), keep_going, w};
  if (!keep_going(w, 0, 0)) return WEFT_FAIL(WEFT_INTERRUPTED, "interrupted");
  timeline *recorded = w->sample == 0 && w->crew->first_sample.program ? &w->crew->first_sample : NULL;
  w->model->observer = recorded ? timeline_record : NULL;
  w->model->observer_context = recorded;
  WEFT_TRY(weft_model_run(w->model, w->arguments, inputs, w->arguments + inputs, outputs, &wait));
  if (recorded) timeline_finish(recorded, &w->model->ledger);
  for (int i = 0; b->layers && i < g->layer_count; i++) {
    const stack *s = &b->layers[i];
    const void *value = s->data ? model_value(w->model, g->layers[i].output) : NULL;
    if (value) memcpy(stack_sample(s, w->sample), value, weft_type_bytes(&s->type));
  }
  return WEFT_OK;
}

static void *work(void *context) {
  worker *w = context;
  crew *c = w->crew;
  while ((w->sample = c->next++) < c->batch->samples && (w->status = run_sample(w)) == WEFT_OK) c->finished++;
  if (w->status == WEFT_OK) return NULL;
  if (c->batch->samples > 1) weft_error_at(w->status, "sample %" PRId64, w->sample);
  snprintf(w->message, sizeof w->message, "%s", weft_last_error());
  for (int_fast64_t seen = c->first_failure; w->sample < seen;) {
    if (atomic_compare_exchange_weak(&c->first_failure, &seen, w->sample)) break;
  }
  return NULL;
}

static weft_status run_workers(crew *c) {
  c->interrupted = interruption_catch();
  progress_start(&c->bar);
  for (worker *w = c->workers + 1; w < c->workers + c->count; w++) {
    w->has_thread = pthread_create(&w->thread, NULL, work, w) == 0;  // if not, the others do its share
  }
  work(c->workers);
  for (worker *w = c->workers; w < c->workers + c->count; w++) {
    if (w->has_thread) pthread_join(w->thread, NULL);
    if (w != c->workers) ledger_merge(&c->workers->model->ledger, &w->model->ledger);
  }
  progress_end(&c->bar);
  interruption_release();
  for (const worker *w = c->workers; w < c->workers + c->count; w++) {
    if (w->status != WEFT_OK && w->sample == c->first_failure) return WEFT_FAIL(w->status, "%s", w->message);
  }
  return WEFT_OK;
}

// Whether the host ever holds the tensor.
static bool reaches_host(const program *p, int tensor) {
  const graph *g = p->graph;
  bool found = g->tensors[tensor].data != NULL;
  for (int i = 0; i < g->input_count; i++) found |= g->inputs[i] == tensor;
  for (const program_step *step = p->steps; step < p->steps + p->step_count; step++) {
    for (int i = 0; step->on_device && i < step->output_count; i++) found |= step->outputs[i].tensor == tensor;
    for (int i = 0; !step->on_device && i < step->node_count; i++)
      found |= g->nodes[step->first_node + i].output == tensor;
  }
  return found;
}

bool batch_leaves_layer(const program *p, int layer) {
  int tensor = p->graph->layers[layer].output;
  return tensor != GRAPH_NONE && reaches_host(p, tensor);
}

static weft_status allocate_results(batch *b) {
  const graph *g = b->program->graph;
  WEFT_TRY(ports_allocate(g, graph_outputs(g), b->samples, &b->outputs));
  if (!b->keep_layers) return WEFT_OK;
  if (!(b->layers = pool_alloc(&cli_memory, (size_t)g->layer_count, sizeof *b->layers))) return WEFT_NO_MEMORY;
  for (int i = 0; i < g->layer_count; i++) {
    if (!batch_leaves_layer(b->program, i)) continue;
    WEFT_TRY(stack_allocate(&g->tensors[g->layers[i].output].type, b->samples, &b->layers[i]));
  }
  return WEFT_OK;
}

static weft_status open_workers(crew *c) {
  const program *p = c->batch->program;
  for (worker *w = c->workers; w < c->workers + c->count; w++) {
    w->crew = c;
    w->arguments = pool_alloc(&cli_memory, (size_t)graph_inputs(p->graph).count + graph_outputs(p->graph).count,
                              sizeof *w->arguments);
    if (!w->arguments) return WEFT_NO_MEMORY;
    WEFT_TRY(cli_open_device(&p->config, &w->device));
    WEFT_TRY(model_load(w->device, p, c->batch->layers != NULL, &w->model));
    if (log_path) WEFT_TRY(weft_model_log_operators(w->model, log_path));
  }
  return WEFT_OK;
}

static weft_status prepare_timeline(crew *c) {
  if (!timeline_path && !html_path) return WEFT_OK;
  if (weft_model_report(c->workers->model)->cost.cycles >= 0) return timeline_init(&c->first_sample, c->batch->program);
  return WEFT_FAIL(WEFT_BAD_INPUT, "--%s needs cycles, which the %s back end does not count",
                   timeline_path ? "timeline" : "html", weft_device_backend(c->workers->device));
}

static weft_status write_reports(const crew *c) {
  const weft_model *model = c->workers->model;
  if (!quiet) WEFT_TRY(table_print(model));
  uint64_t resolution = timeline_path ? chrome_trace_resolution(&c->first_sample) : 1;
  if (resolution > 1) cli_note("the timeline's stalls are to the nearest %" PRIu64 " cycles", resolution);
  if (timeline_path) WEFT_TRY(chrome_trace_write(&c->first_sample, c->batch->title, timeline_path));
  if (html_path) WEFT_TRY(html_write(model, &c->first_sample, c->batch->title, html_path));
  if (!report_path) return WEFT_OK;
  text_buffer json = {0};
  model_report_json(model, &json);
  return text_save(&json, report_path);
}

static weft_status run_crew(crew *c) {
  WEFT_TRY(open_workers(c));
  WEFT_TRY(prepare_timeline(c));
  WEFT_TRY(cli_start_waves(c->workers->device, c->batch->program));
  WEFT_TRY(cli_stop_waves(c->workers->device, run_workers(c)));
  return write_reports(c);
}

static weft_status claim_files(void) {
  const char *log = log_path ? log_path : cli_variable("WEFT_OPERATOR_LOG");
  if (log) WEFT_TRY(file_claim_output(log));
  if (report_path) WEFT_TRY(file_check_writable(report_path));
  if (html_path) WEFT_TRY(file_check_writable(html_path));
  if (timeline_path) WEFT_TRY(file_check_writable(timeline_path));
  return WEFT_OK;
}

weft_status batch_run(batch *b) {
  WEFT_TRY(claim_files());
  WEFT_TRY(allocate_results(b));
  crew c = {.batch = b, .count = b->jobs < 1 ? 1 : b->jobs < b->samples ? b->jobs : (int)b->samples};
  c.first_failure = b->samples;
  if (c.count > 1 && cli_waves_wanted())
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves and probes come from one device: leave out --jobs");
  c.workers = pool_alloc(&cli_memory, (size_t)c.count, sizeof *c.workers);
  if (!c.workers) return WEFT_NO_MEMORY;
  weft_status status = run_crew(&c);
  for (worker *w = c.workers; w < c.workers + c.count; w++) {
    weft_model_unload(w->model);
    weft_device_close(w->device);
  }
  timeline_free(&c.first_sample);
  return status;
}
