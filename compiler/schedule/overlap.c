// Merges the stages of a chain into one list of instructions. Of all that may come next, it takes what can start first,
// so the queues, which are in order, meet their work about when it is due.
#include "compiler/schedule/chain.h"
#include "driver/base/arithmetic.h"

static const int64_t NEVER = INT64_MAX;

typedef struct {
  int stripe;  // in hand; it has read all its input for those before
  job job;
  tiling tiling;
  int64_t turn, turns;  // through the parts of the stripe's tiles
  tile part;
  int bank;     // of the tile that it is summing, or CHAIN_NONE
  int drained;  // stripes
  int64_t read_at[CHAIN_MAX_STRIPES + 1], drained_at[CHAIN_MAX_STRIPES + 1];  // when it got to that many
} progress;

// A tile that is summed, and waits for its drains.
typedef struct {
  int stage, stripe, bank;
  job job;
  tiling tiling;
  tile part;
  int queue;
  uint32_t number;  // of its last instruction there
} summed_tile;

typedef struct {
  emitter *e;
  const chain *c;
  progress stages[CHAIN_MAX_STAGES];
  int64_t bank_free[WEFT_ACC_BANKS];  // NEVER while a tile has it
  int summed_count;
  summed_tile summed[WEFT_ACC_BANKS];  // oldest first
} merge;

static int queue_of(const progress *p) { return weft_opcode_find(p->job.opcode)->queue; }

static int64_t first_row(const merge *m, int bank) { return bank * bank_rows(&m->e->stream.machine.config); }

static void take_turn(progress *p) {
  int64_t parts = tiling_parts(&p->tiling);
  if (p->turn % parts == 0) p->part = tile_numbered(&p->job, &p->tiling, p->turn / parts);
  tile_take_part(&p->part, &p->job, &p->tiling, p->turn % parts);
}

// Goes on to the first stripe from `stripe` that is not empty.
static void start_stripe(merge *m, int index, int stripe, int64_t now) {
  const stage *s = &m->c->stages[index];
  progress *p = &m->stages[index];
  for (p->stripe = stripe;; p->stripe++) {
    p->read_at[p->stripe] = now;
    if (p->stripe == s->stripe_count) return;
    if (s->begin[p->stripe] < s->end[p->stripe]) break;
  }
  p->job = chain_stripe(m->c, index, p->stripe);
  p->tiling = stage_tiling(&m->e->stream.machine.config, &s->tiles, &p->job);
  p->turn = 0;
  p->turns = tiling_tiles(&p->tiling) * tiling_parts(&p->tiling);
  take_turn(p);
}

static void note_drained(merge *m, int index, int64_t now) {
  progress *p = &m->stages[index];
  int done = p->stripe;
  for (const summed_tile *t = m->summed; t < m->summed + m->summed_count; t++) {
    if (t->stage == index) done = (int)least(done, t->stripe);
  }
  while (p->drained < done) p->drained_at[++p->drained] = now;
}

static int64_t when_drained(const progress *p, int stripes) {
  return p->drained >= stripes ? p->drained_at[stripes] : NEVER;
}

static bool any_tile_is_open(const merge *m) {
  for (int i = 0; i < m->c->count; i++) {
    if (m->stages[i].bank != CHAIN_NONE) return true;
  }
  return false;
}

// A tile that starts on part of its depth holds a bank while it waits for the rest, so only one may.
static int64_t when_input_is_there(const merge *m, int index) {
  const progress *p = &m->stages[index];
  const stage *source = &m->c->stages[index - 1];
  if (chain_keeps_step(m->c, index)) return when_drained(p - 1, p->stripe + 1);
  if (p->bank == CHAIN_NONE && p[-1].drained < source->stripe_count && any_tile_is_open(m)) return NEVER;
  int stripes = 1;
  while (source->end[stripes - 1] < p->part.begin[AXIS_DEPTH] + p->part.count[AXIS_DEPTH]) stripes++;
  return when_drained(p - 1, stripes);
}

static int oldest_bank(const merge *m) {
  int oldest = 0;
  for (int bank = 1; bank < WEFT_ACC_BANKS; bank++) oldest = m->bank_free[bank] < m->bank_free[oldest] ? bank : oldest;
  return oldest;
}

// A tile starts only when nothing but its own sum keeps it from being drained.
static int64_t when_can_compute(const merge *m, int index) {
  const stage *s = &m->c->stages[index];
  const progress *p = &m->stages[index];
  if (p->stripe == s->stripe_count) return NEVER;
  int64_t when = stream_last(&m->e->stream, queue_of(p))->frees;
  if (index > 0) when = most(when, when_input_is_there(m, index));
  if (p->bank != CHAIN_NONE) return when;
  if (s->side_stage != CHAIN_NONE)
    when = most(when, when_drained(&m->stages[s->side_stage], s->sides_first[p->stripe]));
  int reads = index + 1 < m->c->count ? s->reads_first[p->stripe] : 0;
  if (reads) when = most(when, p[1].stripe >= reads ? p[1].read_at[reads] : NEVER);
  return most(when, m->bank_free[oldest_bank(m)]);
}

static void compute(merge *m, int index) {
  progress *p = &m->stages[index];
  if (p->bank == CHAIN_NONE) p->bank = oldest_bank(m);
  m->bank_free[p->bank] = NEVER;
  m->e->stream.layer = m->c->stages[index].layer;
  emit_compute(m->e, &p->job, &p->tiling, &p->part, &p->part, first_row(m, p->bank));
  const stream_entry *added = stream_last(&m->e->stream, queue_of(p));
  if (++p->turn % tiling_parts(&p->tiling) == 0) {
    m->summed[m->summed_count++] = (summed_tile){index,     p->stripe, p->bank,     p->job,
                                                 p->tiling, p->part,   queue_of(p), m->e->stream.count[queue_of(p)]};
    p->bank = CHAIN_NONE;
  }
  if (p->turn < p->turns) {
    take_turn(p);
  } else {
    start_stripe(m, index, p->stripe + 1, added->frees);
  }
}

static void drain(merge *m, summed_tile *t) {
  int index = t->stage;
  m->e->stream.layer = m->c->stages[index].layer;
  emit_drain(m->e, &t->job, &t->tiling, &t->part, first_row(m, t->bank));
  int64_t now = m->bank_free[t->bank] = stream_last(&m->e->stream, WEFT_QUEUE_DRAIN)->retires;
  for (m->summed_count--; t < m->summed + m->summed_count; t++) t[0] = t[1];
  note_drained(m, index, now);
}

static int64_t when_summed(const merge *m, const summed_tile *t) {
  return stream_numbered(&m->e->stream, t->queue, t->number)->retires;
}

// The buffers keep an early stage from running far ahead. Returns false at the end.
static bool advance(merge *m) {
  summed_tile *first = NULL;
  for (summed_tile *t = m->summed; t < m->summed + m->summed_count; t++) {
    if (!first || when_summed(m, t) < when_summed(m, first)) first = t;
  }
  int64_t soonest = first ? most(when_summed(m, first), stream_last(&m->e->stream, WEFT_QUEUE_DRAIN)->frees) : NEVER;
  int chosen = CHAIN_NONE;
  for (int i = 0; i < m->c->count; i++) {
    int64_t when = when_can_compute(m, i);
    bool wins_tie = chosen != CHAIN_NONE && !m->c->how.in_order &&
                    stage_on_array(&m->c->stages[i]) > stage_on_array(&m->c->stages[chosen]);
    if (when < soonest || (when == soonest && wins_tie)) chosen = i;
    soonest = least(soonest, when);
  }
  if (chosen != CHAIN_NONE) {
    compute(m, chosen);
  } else if (first) {
    drain(m, first);
  }
  return soonest != NEVER;
}

void chain_emit(emitter *e, const chain *c) {
  merge m = {.e = e, .c = c};
  for (int i = 0; i < WEFT_ACC_BANKS; i++) m.bank_free[(e->next_bank + i) % WEFT_ACC_BANKS] = i;
  for (int i = 0; i < c->count; i++) {
    m.stages[i].bank = CHAIN_NONE;
    start_stripe(&m, i, 0, 0);
    note_drained(&m, i, 0);
  }
  while (advance(&m)) {
    if (e->stream.status != WEFT_OK) return;
  }
  e->next_bank = oldest_bank(&m);
  for (int i = 0; i < c->count; i++) {
    if (m.stages[i].drained < c->stages[i].stripe_count)
      e->stream.status = WEFT_FAIL(WEFT_INTERNAL, "a chain's stages wait for each other");
  }
}
