// Takes the instructions of one device step in a valid sequential order, and places the tokens that keep its meaning
// when the queues run side by side. It also estimates when each instruction ends.
#ifndef COMPILER_SCHEDULE_STREAM_H
#define COMPILER_SCHEDULE_STREAM_H

#include "compiler/schedule/footprint.h"
#include "compiler/schedule/timing.h"
#include "driver/base/hosted/text.h"

// Instructions remembered for each queue. Any older one counts as a conflict, which costs no cycle, because the queues
// are far shorter. This also keeps the tokens in flight under WEFT_TOKEN_LIMIT.
enum { STREAM_HISTORY = 128 };

typedef struct {
  footprint touches;
  uint32_t index;                    // in the code
  uint32_t after[WEFT_QUEUE_COUNT];  // how many of each queue have retired when it has
  int64_t starts, frees, retires;    // estimated cycles
  double weight_share;
} stream_entry;

// An instruction as it was given to a stream.
typedef struct {
  weft_instr instr;
  footprint touches;
  int64_t cycles;  // of a vector instruction's body
  int strand;
} stream_record;

// Plain data, so a copy with no `code` can try a schedule out and be dropped.
typedef struct {
  machine machine;
  text_buffer *code;
  size_t room;            // the most instructions that `code` may hold
  weft_status status;     // the first failure; later instructions are ignored
  int layer;              // the tag of what is added next
  int64_t total;          // instructions added
  int64_t bytes;          // that they load and store
  int64_t first_compute;  // the cycle in which computing starts, or 0
  text_buffer *records;   // if not NULL, receives a stream_record for each, of this `strand`
  int strand;
  int64_t dispatched, unpaid_fetches, cycles;
  uint32_t count[WEFT_QUEUE_COUNT];
  stream_entry history[WEFT_QUEUE_COUNT][STREAM_HISTORY];
} stream;

stream stream_start(const machine *m, text_buffer *code);

// Fails if this many more instructions would take the program past its greatest length.
WEFT_CHECKED weft_status stream_check_room(const stream *s, double instructions);

// The instruction that brought a queue's count to `number`, or a later one if that is forgotten; zeros if there is
// none.
static inline const stream_entry *stream_numbered(const stream *s, int queue, uint32_t number) {
  return &s->history[queue][(number - 1) % STREAM_HISTORY];
}
static inline const stream_entry *stream_last(const stream *s, int queue) {
  return stream_numbered(s, queue, s->count[queue]);
}

// Fills in the header, but for the opcode.
void stream_add(stream *s, weft_instr *instr);

// The same for a `vector`, whose footprint and cycles are in its body.
void stream_add_vector(stream *s, weft_instr *instr, const footprint *touches, int64_t cycles);

enum { STREAM_STRANDS = 3 };

// Adds recorded instructions in the order in which they can start. Two that conflict keep their order, and so do two of
// one strand and queue.
void stream_add_reordered(stream *s, const text_buffer *records);

#endif
