// A list scheduler for recorded instructions. Those of one strand and queue stand in a line, and of the first of each
// line it takes the one that can start soonest.
#include "compiler/schedule/stream.h"
#include "driver/base/arithmetic.h"
#include "driver/base/hosted/pool.h"

enum { LINES = STREAM_STRANDS * WEFT_QUEUE_COUNT };

typedef struct {
  const stream_record *record;
  int after[LINES];  // how many of each line must be added first
  int64_t retires;
} waiting;

typedef struct {
  waiting *all;
  int count, added;
} line;

static int line_of(const stream_record *r) {
  return r->strand * WEFT_QUEUE_COUNT + weft_opcode_find(r->instr.header.opcode)->queue;
}

static void line_up(line *lines, const stream_record *record) {
  line *own = &lines[line_of(record)];
  waiting *w = &own->all[own->count];
  if (own->count) *w = w[-1];
  w->record = record;
  for (int i = 0; i < LINES; i++) {
    int number = &lines[i] == own ? 0 : lines[i].count;
    while (number > w->after[i] && !footprints_conflict(&record->touches, &lines[i].all[number - 1].record->touches))
      number--;
    w->after[i] = number;
  }
  own->count++;
}

// INT64_MAX if it must wait for an instruction that is yet to be added.
static int64_t earliest_start(const stream *s, const line *lines, int index) {
  if (lines[index].added == lines[index].count) return INT64_MAX;
  const waiting *w = &lines[index].all[lines[index].added];
  int64_t start = stream_last(s, index % WEFT_QUEUE_COUNT)->frees;
  for (int i = 0; i < LINES; i++) {
    if (w->after[i] > lines[i].added) return INT64_MAX;
    if (w->after[i] && (i - index) % WEFT_QUEUE_COUNT) start = most(start, lines[i].all[w->after[i] - 1].retires);
  }
  return start;
}

// The last strand has the long work for the vector unit, so it wins ties everywhere else.
static void add_next(stream *s, line *lines) {
  int next = 0;
  int64_t soonest = INT64_MAX;
  for (int i = 0; i < LINES; i++) {
    int64_t start = earliest_start(s, lines, i);
    if (start < soonest || (start == soonest && i % WEFT_QUEUE_COUNT != WEFT_QUEUE_VECTOR)) next = i, soonest = start;
  }
  waiting *w = &lines[next].all[lines[next].added++];
  weft_instr instr = w->record->instr;
  s->layer = (int)instr.header.layer;
  stream_add_vector(s, &instr, &w->record->touches, w->record->cycles);
  w->retires = stream_last(s, next % WEFT_QUEUE_COUNT)->retires;
}

static weft_status add_all(stream *s, const stream_record *records, size_t count, pool *memory) {
  line lines[LINES] = {0};
  size_t lengths[LINES] = {0};
  for (size_t i = 0; i < count; i++) lengths[line_of(&records[i])]++;
  for (int i = 0; i < LINES; i++) {
    if (!(lines[i].all = pool_alloc(memory, lengths[i], sizeof(waiting)))) return WEFT_NO_MEMORY;
  }
  for (size_t i = 0; i < count; i++) line_up(lines, &records[i]);
  for (size_t i = 0; i < count && s->status == WEFT_OK; i++) add_next(s, lines);
  return s->status;
}

void stream_add_reordered(stream *s, const text_buffer *records) {
  pool memory = {0};
  if (s->status == WEFT_OK) s->status = text_status(records);
  if (s->status == WEFT_OK)
    s->status = add_all(s, (const void *)records->bytes, records->size / sizeof(stream_record), &memory);
  pool_free(&memory);
}
