#include "driver/tools/report/chrome_trace.h"

#include <inttypes.h>

#include "compiler/program/assembly.h"

// A viewer slows down past this many slices on one track, so longer runs are written with less resolution.
enum { MAX_STALL_SLICES = 200000 };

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

uint64_t chrome_trace_resolution(const timeline *t) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    if (t->changes[q].size / sizeof(uint64_t) > MAX_STALL_SLICES) return t->cycles / MAX_STALL_SLICES + 1;
  }
  return 1;
}

weft_status chrome_trace_write(const timeline *t, const char *title, const char *path) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) WEFT_TRY(text_status(&t->changes[q]));
  uint64_t resolution = chrome_trace_resolution(t);
  trace out = {.timeline = t};
  text_printf(&out.json, "{\"otherData\":{\"version\":1,\"cycles_per_us\":1,\"stall_resolution\":%" PRIu64, resolution);
  text_printf(&out.json, ",\"host_elements\":%" PRId64 "},\n", ledger_host_elements(t->program));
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
