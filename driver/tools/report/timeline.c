#include "driver/tools/report/timeline.h"

#include <stdlib.h>
#include <string.h>

weft_status timeline_init(timeline *t, const program *p) {
  *t = (timeline){.program = p};
  t->instructions = pool_alloc(&t->memory, p->instr_count, sizeof *t->instructions);
  t->layers = pool_alloc(&t->memory, (size_t)p->graph->layer_count, sizeof *t->layers);
  return t->instructions && t->layers ? WEFT_OK : WEFT_NO_MEMORY;
}

void timeline_free(timeline *t) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) text_free(&t->changes[q]);
  pool_free(&t->memory);
}

void timeline_record(void *context, const weft_event *event) {
  timeline *t = context;
  if (event->kind == WEFT_EVENT_STATE) {
    uint64_t change = event->cycle * WEFT_STATE_COUNT + (uint64_t)event->state;
    text_append(&t->changes[event->queue], &change, sizeof change);
  } else if (event->index < t->program->instr_count) {
    timeline_span *span = &t->instructions[event->index];
    int last_layer = t->program->graph->layer_count - 1;
    span->what = event->layer < last_layer ? event->layer : last_layer;
    *(event->kind == WEFT_EVENT_START ? &span->first : &span->end) = event->cycle;
  }
}

// Turns exact spans into merged spans of whole buckets.
typedef struct {
  uint64_t resolution, end;
  uint64_t at, in_bucket[WEFT_STATE_COUNT];
  timeline_span open;
  timeline_visitor *visit;
  void *context;
} sampler;

static void extend(sampler *s, int state) {
  if (state != s->open.what) {
    if (s->open.end > s->open.first) s->visit(s->context, &s->open);
    s->open = (timeline_span){.first = s->open.end, .what = state};
  }
  s->open.end = s->at;
}

static void sample_until(sampler *s, uint64_t until, int state) {
  while (s->at < until) {
    uint64_t room = s->resolution - s->at % s->resolution;
    uint64_t taken = room < until - s->at ? room : until - s->at;
    s->in_bucket[state] += taken;
    s->at += taken;
    if (taken < room && s->at < s->end) return;
    int most = 0;
    for (int i = 1; i < WEFT_STATE_COUNT; i++) most = s->in_bucket[i] > s->in_bucket[most] ? i : most;
    memset(s->in_bucket, 0, sizeof s->in_bucket);
    extend(s, most);
    s->at += (until - s->at) / s->resolution * s->resolution;
    if (s->at > s->open.end) extend(s, state);
  }
}

void timeline_visit_states(const timeline *t, int queue, uint64_t resolution, timeline_visitor *visit, void *context) {
  sampler s = {.resolution = resolution, .end = t->cycles, .visit = visit, .context = context};
  int state = WEFT_STATE_IDLE;
  for (size_t at = 0; at < t->changes[queue].size; at += sizeof(uint64_t)) {
    uint64_t change;
    memcpy(&change, t->changes[queue].bytes + at, sizeof change);
    sample_until(&s, change / WEFT_STATE_COUNT, state);
    state = (int)(change % WEFT_STATE_COUNT);
  }
  sample_until(&s, t->cycles, state);
  if (s.open.end > s.open.first) visit(context, &s.open);
}

static int by_end(const void *a, const void *b) {
  const timeline_span *first = a, *second = b;
  return first->end != second->end ? (first->end < second->end ? -1 : 1) : first->what - second->what;
}

void timeline_finish(timeline *t, const ledger *l) {
  int count = t->program->graph->layer_count;
  for (int i = 0; i < count; i++) t->layers[i].what = i;
  for (const timeline_span *span = t->instructions; span < t->instructions + t->program->instr_count; span++) {
    if (span->end > t->layers[span->what].end) t->layers[span->what].end = span->end;
  }
  qsort(t->layers, (size_t)count, sizeof *t->layers, by_end);
  for (timeline_span *layer = t->layers; layer < t->layers + count; layer++) {
    layer->first = t->cycles;
    layer->end = t->cycles += (uint64_t)l->entries[layer->what].sample.cycles;
  }
}

void timeline_visit_layers(const timeline *t, timeline_visitor *visit, void *context) {
  for (const timeline_span *layer = t->layers; layer < t->layers + t->program->graph->layer_count; layer++) {
    if (layer->end > layer->first) visit(context, layer);
  }
}
