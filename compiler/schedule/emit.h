// Turns a job and its tiling into instructions.
#ifndef COMPILER_SCHEDULE_EMIT_H
#define COMPILER_SCHEDULE_EMIT_H

#include "compiler/schedule/tile.h"

// The part of the core that a task keeps to, so that another can run beside it. Spans are begin and end. Zeros give
// all.
typedef struct {
  int first_bank, banks;
  int64_t act[2], weight[2], body[2];
  algorithm_set preferred;  // if the task allows any of them
  int64_t most_rows;        // of a tile of a product
} core_share;

// The state of scheduling one device step. Plain data, like the stream in it.
typedef struct {
  stream stream;
  ring act, weight, side, params, table, body;
  core_share share;
  int next_bank;
  bool last_task;  // of the step
} emitter;

// Before the jobs of each chain. They may stage inputs in this part of the activation SRAM.
void emitter_start_chain(emitter *e, int64_t act_begin, int64_t act_end);

static inline int64_t bank_rows(const weft_config *config) { return weft_acc_rows(config) / WEFT_ACC_BANKS; }
static inline int emitter_banks(const emitter *e) { return e->share.banks ? e->share.banks : WEFT_ACC_BANKS; }

static inline algorithm_set emitter_narrows(const emitter *e, algorithm_set allowed) {
  return allowed & e->share.preferred ? allowed & e->share.preferred : allowed;
}

// The first of this many accumulator rows, in the banks whose turn it is.
int64_t emitter_take_accumulators(emitter *e, int64_t rows);

// Failures are left in the stream.
void job_emit(emitter *e, const job *j, const tiling *t);

// One part of a tile's sum, and the tile's drains, each behind its loads. `staged` is `part`, or has more pixels.
void emit_compute(emitter *e, const job *j, const tiling *t, const tile *staged, const tile *part, int64_t acc);
void emit_drain(emitter *e, const job *j, const tiling *t, const tile *part, int64_t acc);

// What choices minimise, in cycles: the time so far, and a price for the instructions and for the bytes over the bus.
double emitter_price(const emitter *e, double instructions, double bytes);
double emitter_score(const emitter *e);

#endif
