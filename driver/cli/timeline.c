#include "driver/cli/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/program/assembly.h"
#include "driver/cli/cli.h"

// A viewer slows down past this many slices on one track, so longer runs are written with less resolution.
enum { MAX_STALL_SLICES = 200000 };

weft_status timeline_init(timeline *t, const program *p) {
  *t = (timeline){.program = p, .instructions = pool_alloc(&cli_memory, p->instr_count, sizeof *t->instructions)};
  t->layers = pool_alloc(&cli_memory, (size_t)p->graph->layer_count, sizeof *t->layers);
  return t->instructions && t->layers ? WEFT_OK : WEFT_NO_MEMORY;
}

void timeline_free(timeline *t) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) text_free(&t->changes[q]);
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

// ---- The Chrome trace format

enum { LAYER_TRACK = 1 };
static int instruction_track(int queue) { return LAYER_TRACK + 1 + 2 * queue; }
static int stall_track(int queue) { return instruction_track(queue) + 1; }

typedef struct {
  const timeline *timeline;
  text_buffer json;
  int track;
} trace;

static void name_track(trace *out, int track, const char *name, const char *suffix) {
  text_printf(&out->json,
              ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\",\"args\":{\"name\":\"%s%s\"}}"
              ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%d}}",
              track, name, suffix, track, track);
  out->track = track;
}

// The caller closes the object.
static void open_slice(trace *out, const char *category, const char *name, uint64_t first, uint64_t end) {
  text_printf(&out->json,
              ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"cat\":\"%s\",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64 ",\"name\":",
              out->track, category, first, end - first);
  text_quoted(&out->json, name);
}

static void print_layer(void *context, const timeline_span *span) {
  trace *out = context;
  const graph_layer *layer = &out->timeline->program->graph->layers[span->what];
  open_slice(out, "layer", layer->name, span->first, span->end);
  text_printf(&out->json, ",\"args\":{\"layer\":%d,\"op\":", span->what);
  text_quoted(&out->json, layer->op);
  text_printf(&out->json, "}}");
}

static void print_stall(void *context, const timeline_span *span) {
  trace *out = context;
  if (span->what == WEFT_STATE_IDLE || span->what == WEFT_STATE_RUN) return;
  open_slice(out, "stall", weft_state_values[span->what].name, span->first, span->end);
  text_printf(&out->json, "}");
}

// A queue overlaps its instructions, but a track's slices may not overlap. Each is drawn from when it is the oldest.
static void print_instructions(trace *out, int queue) {
  const program *p = out->timeline->program;
  uint64_t previous = 0;
  for (uint32_t i = 0; i < p->instr_count; i++) {
    const uint8_t *bytes = p->code + (size_t)i * WEFT_INSTR_BYTES;
    const timeline_span *span = &out->timeline->instructions[i];
    weft_instr instr;
    const weft_opcode_info *info = weft_decode(bytes, &instr) == WEFT_OK ? weft_opcode_find(instr.header.opcode) : NULL;
    if (!info || info->queue != queue) continue;
    open_slice(out, "instruction", info->name, span->first > previous ? span->first : previous, span->end);
    text_printf(&out->json, ",\"args\":{\"index\":%u,\"layer\":%d,\"start\":%" PRIu64 ",\"text\":\"", i, span->what,
                span->first);
    disassemble_instr(bytes, &out->json);
    text_printf(&out->json, "\"}}");
    previous = span->end;
  }
}

weft_status timeline_write(const timeline *t, const char *title, const char *path) {
  uint64_t resolution = 1;
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    WEFT_TRY(text_status(&t->changes[q]));
    if (t->changes[q].size / sizeof(uint64_t) > MAX_STALL_SLICES) resolution = t->cycles / MAX_STALL_SLICES + 1;
  }
  if (resolution > 1) cli_note("the timeline's stalls are to the nearest %" PRIu64 " cycles", resolution);
  trace out = {.timeline = t};
  text_printf(&out.json, "{\"otherData\":{\"version\":1,\"cycles_per_us\":1,\"stall_resolution\":%" PRIu64 "},\n",
              resolution);
  text_printf(&out.json, "\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":");
  text_quoted(&out.json, title);
  text_printf(&out.json, "}}");
  name_track(&out, LAYER_TRACK, "layers", "");
  timeline_visit_layers(t, print_layer, &out);
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    name_track(&out, instruction_track(q), weft_queue_values[q].name, "");
    print_instructions(&out, q);
    name_track(&out, stall_track(q), weft_queue_values[q].name, " stalls");
    timeline_visit_states(t, q, resolution, print_stall, &out);
  }
  text_printf(&out.json, "\n]}\n");
  return text_save(&out.json, path);
}
