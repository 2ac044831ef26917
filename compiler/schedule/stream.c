#include "compiler/schedule/stream.h"

#include "compiler/program/program.h"
#include "driver/base/arithmetic.h"

// The instructions of a program for the reference core: a hundred times ResNet-50's, and a few seconds' work.
enum { REFERENCE_ROOM = 1 << 20 };

// A smaller core needs smaller tiles, so it gets more of them.
static size_t program_room(const weft_config *config) {
  int64_t times = 1;
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    uint32_t value = weft_config_get(config, i);
    if (value) times = most(times, divide_up(weft_parameters[i].reference, value));
  }
  return least(times * REFERENCE_ROOM, (1 << WEFT_INDEX_BITS) - 1);
}

stream stream_start(const machine *m, text_buffer *code) {
  return (stream){*m, code, program_room(&m->config), .dispatched = m->latency};
}

// The instruction that brought a queue's count to `number`.
static stream_entry *numbered(stream *s, int queue, uint32_t number) {
  return &s->history[queue][(number - 1) % STREAM_HISTORY];
}

// The number of the last instruction of `queue` that `entry` must follow and does not yet, or 0.
static uint32_t last_conflict(stream *s, int queue, const stream_entry *entry) {
  for (uint32_t number = s->count[queue]; number > entry->after[queue]; number--) {
    if (s->count[queue] - number == STREAM_HISTORY - 1) return number;
    if (footprints_conflict(&entry->touches, &numbered(s, queue, number)->touches)) return number;
  }
  return 0;
}

// Sets the one bit in place: decoding and encoding the giver again would cost more than scheduling it did.
static void add_give(stream *s, uint32_t index, int taker) {
  const weft_field_info *give = weft_header_format;
  while (give->offset != offsetof(weft_instr, header.give)) give++;
  uint8_t *bytes = (uint8_t *)s->code->bytes + (size_t)index * WEFT_INSTR_BYTES;
  bytes[(give->lowest_bit + taker) / 8] |= 1 << (give->lowest_bit + taker) % 8;
}

// Whether what is needed of another queue itself follows what is needed of this one.
static bool is_implied(stream *s, const uint32_t *needs, int queue) {
  for (int other = 0; other < WEFT_QUEUE_COUNT; other++) {
    if (other != queue && needs[other] && numbered(s, other, needs[other])->after[queue] >= needs[queue]) return true;
  }
  return false;
}

// Orders `entry` after all that it conflicts with, and returns the queues from which it takes a token.
static int take_tokens(stream *s, int queue, stream_entry *entry) {
  uint32_t needs[WEFT_QUEUE_COUNT];
  int take = 0;
  for (int other = 0; other < WEFT_QUEUE_COUNT; other++)
    needs[other] = other == queue ? 0 : last_conflict(s, other, entry);
  for (int other = 0; other < WEFT_QUEUE_COUNT; other++) {
    if (!needs[other] || is_implied(s, needs, other)) continue;
    const stream_entry *giver = numbered(s, other, needs[other]);
    for (int q = 0; q < WEFT_QUEUE_COUNT; q++) entry->after[q] = most(entry->after[q], giver->after[q]);
    entry->starts = most(entry->starts, giver->retires);
    take |= 1 << other;
    if (s->code) add_give(s, giver->index, queue);
  }
  return take;
}

// The array has the first claim on each half of the activation SRAM and on the weight SRAM, so the depthwise unit loses
// that share of the cycles in which both work. The latest of each stand for all, as instructions come about in time
// order.
static void delay_depthwise(stream *s) {
  const stream_entry *array = stream_last(s, WEFT_QUEUE_COMPUTE);
  stream_entry *depthwise = numbered(s, WEFT_QUEUE_DEPTHWISE, s->count[WEFT_QUEUE_DEPTHWISE]);
  int64_t from = most(array->starts, depthwise->starts);
  if (from >= least(array->frees, depthwise->frees)) return;
  double share =
      array->touches.act_halves & depthwise->touches.act_halves ? 1 : array->weight_share * depthwise->weight_share;
  double together = (double)(array->frees - from), work = (double)(depthwise->frees - from);
  int64_t delay = (int64_t)(share * (work < together * (1 - share) ? work / (1 - share) : together));
  depthwise->frees += delay;
  depthwise->retires += delay;
  s->cycles = most(s->cycles, depthwise->retires);
}

static void estimate(stream *s, int queue, const weft_instr *instr, int64_t extra, stream_entry *entry) {
  int64_t fetch = timing_fetch_beats(&s->machine), busy = timing_busy(&s->machine, instr) + extra;
  s->dispatched += most(fetch, (s->machine.latency + WEFT_FETCH_DEPTH * fetch) / WEFT_FETCH_DEPTH);
  if (s->count[queue] >= WEFT_QUEUE_DEPTH) {
    s->dispatched = most(s->dispatched, numbered(s, queue, s->count[queue] - WEFT_QUEUE_DEPTH + 1)->starts);
  }
  s->unpaid_fetches++;
  if (queue == WEFT_QUEUE_LOAD) {
    busy += least(s->unpaid_fetches, WEFT_QUEUE_DEPTH) * fetch;
    s->unpaid_fetches = 0;
  }
  entry->starts = most(entry->starts, s->dispatched);
  entry->frees = entry->starts + busy;
  entry->weight_share = timing_weight_share(&s->machine, instr);
  entry->retires = most(entry->retires, entry->frees + timing_tail(&s->machine, instr));
  s->cycles = most(s->cycles, entry->retires);
}

weft_status stream_check_room(const stream *s, double instructions) {
  size_t used = s->code ? s->code->size / WEFT_INSTR_BYTES : (size_t)s->total;
  if ((double)used + instructions <= (double)s->room) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED,
                   "the program would be past the limit of %zu instructions for this core; compile a smaller batch "
                   "or shape, and run the parts as a stack of samples",
                   s->room);
}

static weft_status append(stream *s, const weft_instr *instr, uint32_t *index) {
  *index = s->code->size / WEFT_INSTR_BYTES;
  WEFT_TRY(stream_check_room(s, 1));
  uint8_t bytes[WEFT_INSTR_BYTES];
  if (weft_encode(instr, bytes) != WEFT_OK) return weft_error_at(WEFT_INTERNAL, "scheduled an illegal instruction");
  text_append(s->code, bytes, sizeof bytes);
  return text_status(s->code);
}

void stream_add(stream *s, weft_instr *instr) { stream_add_vector(s, instr, NULL, 0); }

void stream_add_vector(stream *s, weft_instr *instr, const footprint *touches, int64_t cycles) {
  if (s->status != WEFT_OK) return;
  int queue = weft_opcode_find(instr->header.opcode)->queue;
  stream_entry entry = {0};
  if (s->count[queue]) {
    entry = *numbered(s, queue, s->count[queue]);
    entry.starts = entry.frees;
  }
  footprint_of(&s->machine.config, instr, &entry.touches);
  if (touches) entry.touches = *touches;
  instr->header.take = take_tokens(s, queue, &entry);
  instr->header.give = 0;
  instr->header.layer = s->layer;
  estimate(s, queue, instr, cycles, &entry);
  if (s->code) s->status = append(s, instr, &entry.index);
  entry.after[queue] = ++s->count[queue];
  *numbered(s, queue, s->count[queue]) = entry;
  if (queue == WEFT_QUEUE_COMPUTE || queue == WEFT_QUEUE_DEPTHWISE) delay_depthwise(s);
  if (s->records)
    text_append(s->records, &(stream_record){*instr, entry.touches, cycles, s->strand}, sizeof(stream_record));
  s->total++;
  program_work work = program_instr_work(instr);
  s->bytes += (int64_t)(work.bytes_loaded + work.bytes_stored);
  if (!s->first_compute && queue != WEFT_QUEUE_LOAD) s->first_compute = entry.starts;
}
