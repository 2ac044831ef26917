// A cycle is sampled just before the edge that ends it, when its inputs are known too.
//
// Waves on error cost almost nothing until there is one. The tracer records the core's inputs, and saves its state
// every so often, in two slots by turns. After an error it restores the older state and feeds the same inputs again,
// sampling the last of them. That leaves the core as it was, and involves neither the memory nor the driver.
#include "sim/rtl/tracer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/waves/window.h"
#include "sim/waves/writer.h"

enum { LEAST_SAVE_EDGES = 1 << 15 };

typedef struct {
  core_inputs in;
  uint64_t cycle;  // that the edge ends
} edge;

struct tracer {
  const sim_bench *bench;
  const core_interface *interface;
  core *instance;
  const waves_extras *extras;
  uint32_t shown[EXTRAS_LIMIT];
  waves_writer *writer;
  waves_window window;
  bool ended;           // by an error; nothing more is written
  bool owes_sample;     // the present cycle is in the window
  uint64_t next_cycle;  // the first that has not been sampled

  uint32_t on_error_cycles;
  uint64_t save_edges, edge_count;
  edge *edges;            // a ring of 2 x save_edges
  uint32_t *edge_extras;  // their values before each of those
};

static void destroy(tracer *self) {
  self->interface->stop_trace(self->instance);
  waves_writer_destroy(self->writer);
  free(self->edges);
  free(self->edge_extras);
  free(self);
}

static weft_status prepare(tracer *self, const weft_waves_options *options) {
  if (self->on_error_cycles) {
    if (!self->interface->save) return WEFT_FAIL(WEFT_UNSUPPORTED, "a core with coverage cannot write waves on error");
    self->save_edges = LEAST_SAVE_EDGES + self->on_error_cycles;
    self->edges = calloc(2 * self->save_edges, sizeof *self->edges);
    self->edge_extras = calloc(2 * self->save_edges * self->extras->count + 1, sizeof *self->edge_extras);
    if (!self->edges || !self->edge_extras) return WEFT_OUT_OF_MEMORY();
  }
  WEFT_TRY(waves_writer_create(options, &self->writer));
  self->interface->start_trace(self->instance, waves_writer_feed, self->writer);
  extras_declare(self->extras, self->writer);
  return waves_writer_end_header(self->writer);
}

weft_status tracer_start(const sim_bench *bench, const core_interface *interface, core *instance,
                         const waves_extras *extras, const weft_waves_options *options, tracer **started) {
  tracer *self = malloc(sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  *self = (tracer){.bench = bench,
                   .interface = interface,
                   .instance = instance,
                   .extras = extras,
                   .window = {.kind = options->window, .first = options->first, .last = options->last},
                   .on_error_cycles = options->on_error_cycles};
  weft_status status = prepare(self, options);
  if (status == WEFT_OK) {
    *started = self;
  } else {
    destroy(self);
  }
  return status;
}

// The edges between runs all belong to one cycle, of which the first is shown.
static weft_status sample(tracer *self, const core_inputs *in, const uint32_t *extras, uint64_t cycle) {
  if (self->ended || cycle < self->next_cycle) return WEFT_OK;
  extras_sample(self->extras, extras, self->shown, !self->next_cycle, cycle * WAVES_CYCLE_TIME, self->writer);
  self->next_cycle = cycle + 1;
  self->interface->sample(self->instance, in, cycle * WAVES_CYCLE_TIME, WAVES_CYCLE_TIME / 2);
  weft_status status = waves_writer_end_cycle(self->writer);
  self->ended = status != WEFT_OK;
  return status;
}

static weft_status flush(tracer *self) {
  weft_status status = waves_writer_flush(self->writer);
  self->ended |= status != WEFT_OK;
  return status;
}

static weft_status sample_present(tracer *self, uint64_t cycle) {
  return sample(self, &self->bench->in, self->extras->values, cycle);
}

static uint32_t *extras_at(const tracer *self, uint64_t slot) { return self->edge_extras + slot * self->extras->count; }

static void record(tracer *self, uint64_t cycle) {
  uint64_t at = self->edge_count++ % (2 * self->save_edges);
  if (at == 0 || at == self->save_edges) self->interface->save(self->instance, at != 0);
  self->edges[at] = (edge){self->bench->in, cycle};
  memcpy(extras_at(self, at), self->extras->values, self->extras->count * sizeof(uint32_t));
}

weft_status tracer_before_edge(tracer *self) {
  if (self->ended) return WEFT_OK;
  uint64_t cycle = self->window.cycle;
  bool owed = self->owes_sample, next = window_advance(&self->window, self->bench);
  if (self->on_error_cycles) {
    record(self, cycle);
    return WEFT_OK;
  }
  // A window of instructions opens a cycle after the start that opens it, which is worth seeing.
  bool leads = next && (self->window.kind != WEFT_WINDOW_CYCLES || cycle >= self->window.first);
  self->owes_sample = next;
  if (owed || leads) WEFT_TRY(sample_present(self, cycle));
  // The file is complete whenever the window is shut, for a process that exits without closing its device.
  return owed && !next ? flush(self) : WEFT_OK;
}

static weft_status finish(tracer *self) {
  if (self->owes_sample) WEFT_TRY(sample_present(self, self->window.cycle));
  return flush(self);
}

// `first_cycle` comes in as the first that is wanted, and goes out as the first that is written.
static weft_status replay(tracer *self, uint64_t *first_cycle) {
  uint64_t newest = (self->edge_count - 1) / self->save_edges, oldest = newest ? newest - 1 : 0;
  uint64_t at = oldest * self->save_edges, ring = 2 * self->save_edges;
  if (self->edges[at % ring].cycle > *first_cycle) *first_cycle = self->edges[at % ring].cycle;
  self->interface->restore(self->instance, (int)(oldest % 2));
  weft_status status = WEFT_OK;
  for (core_outputs out; at < self->edge_count; at++) {
    const edge *e = &self->edges[at % ring];
    bool ends_cycle = at + 1 == self->edge_count || self->edges[(at + 1) % ring].cycle != e->cycle;
    if (status == WEFT_OK && ends_cycle && e->cycle >= *first_cycle)
      status = sample(self, &e->in, extras_at(self, at % ring), e->cycle);
    self->interface->clock(self->instance, &e->in, &out);
  }
  WEFT_TRY(status);
  WEFT_TRY(sample_present(self, self->window.cycle));
  return flush(self);
}

void tracer_run_failed(tracer *self) {
  if (self->ended) return;
  char *message = strdup(weft_last_error());
  if (!message) return;
  uint64_t last = self->window.cycle, first = last > self->on_error_cycles ? last - self->on_error_cycles : 0;
  if ((self->on_error_cycles ? replay(self, &first) : finish(self)) != WEFT_OK) {
    weft_set_error("%s; and %s", message, weft_last_error());
  } else if (self->on_error_cycles) {
    weft_set_error("%s%swaves of cycles %" PRIu64 " to %" PRIu64 " are in %s", message,
                   strchr(message, '\n') ? "\n" : "; ", first, last, waves_writer_path(self->writer));
  }
  self->ended |= self->on_error_cycles != 0;
  free(message);
}

weft_status tracer_stop(tracer *self) {
  weft_status status = self->on_error_cycles ? WEFT_OK : finish(self);
  if (status == WEFT_OK && !self->on_error_cycles) status = window_check_opened(&self->window);
  destroy(self);
  return status;
}
