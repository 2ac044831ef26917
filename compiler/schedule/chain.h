// A chain is jobs of which each reads the result of the one before. It runs in stripes, so that those results stay on
// chip however large they are, and so that the array works on one stripe while the depthwise unit works on another.
#ifndef COMPILER_SCHEDULE_CHAIN_H
#define COMPILER_SCHEDULE_CHAIN_H

#include "compiler/schedule/emit.h"

enum { CHAIN_MAX_STAGES = 12, CHAIN_MAX_STRIPES = 128, CHAIN_NONE = -1 };

// The activation SRAM that is still free. The chain's input lies at its near end.
typedef struct {
  int64_t near, far, size;  // the bytes taken at each end, and in all
  bool near_is_top;
} act_room;

// Returns the address.
static inline int64_t room_take(act_room *room, bool near, int64_t bytes) {
  int64_t *taken = near ? &room->near : &room->far;
  *taken += bytes;
  return near == room->near_is_top ? room->size - *taken : *taken - bytes;
}

static inline int64_t room_left(const act_room *room) { return room->size - room->near - room->far; }

// Where a stage's result waits for the next stage. A lap is all that some stripes of that reader need, in one block.
// Laps take turns in the slots, and rows that two of them share are drained to both.
typedef struct {
  int64_t address, slot_bytes;
  int64_t length;  // the rows or channels that a slot holds
  int lap_stripes, slots;
} stage_buffer;

// How a stage's stripes are cut into tiles, each of which takes one accumulator bank.
typedef struct {
  int algorithm;
  int64_t channels, depth, acc_rows;  // at most
} stage_tiles;

typedef struct {
  job whole;  // with no location for what it gets from the stage before or gives to the next
  int task, layer;
  algorithm_set allowed;
  int side_stage;  // the one that writes its side operand to memory, or CHAIN_NONE
  // The rest is set by chain_cut.
  job_window rows;  // that it reads of the stage before
  int64_t row_taps;
  int stripe_count;
  int64_t begin[CHAIN_MAX_STRIPES], end[CHAIN_MAX_STRIPES];  // a stripe may be empty
  // Before it starts a stripe: how many the next stage must have read, and how many the side stage must have drained.
  uint8_t reads_first[CHAIN_MAX_STRIPES], sides_first[CHAIN_MAX_STRIPES];
  stage_buffer buffer;
  stage_tiles tiles;
} stage;

typedef struct {
  int axis;       // AXIS_Y or AXIS_CHANNEL
  int stripes;    // of the last stage's rows; or the groups of the depthwise unit's lanes in one stripe of channels
  int lead;       // further stripes of rows, which only earlier stages have
  bool unfolds;   // the first stage becomes two
  bool in_order;  // a tie between the units goes to the earlier stage, and not to the array
} striping;

typedef struct {
  striping how;
  bool shares_a_half;  // of the activation SRAM, between the two units
  int count;
  stage stages[CHAIN_MAX_STAGES];
} chain;

static inline bool stage_on_array(const stage *s) { return s->whole.opcode == WEFT_OP_GEMM; }
bool chain_uses_both_units(const chain *c);

// Whether stripe n of a stage reads only the stripes up to n of the one before.
static inline bool chain_keeps_step(const chain *c, int index) {
  return c->how.axis == AXIS_Y || !stage_on_array(&c->stages[index]);
}

// Whether unfolding the job would save passes of the array.
bool job_can_unfold(const job *j, algorithm_set allowed, const weft_config *config);

// Cuts the chain, lays out its buffers and starts the emitter on it. Returns false if it does not fit.
bool chain_cut(chain *c, emitter *e, const act_room *room);

job chain_stripe(const chain *c, int index, int stripe);
int stage_typical_stripe(const stage *s);

// Sets the stage's `tiles`, or returns false if none fit.
bool stage_choose_tiles(chain *c, int index, const emitter *e);
tiling stage_tiling(const weft_config *config, const stage_tiles *tiles, const job *stripe);

// Failures are left in the stream.
void chain_emit(emitter *e, const chain *c);

#endif
