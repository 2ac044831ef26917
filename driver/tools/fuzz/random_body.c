// A window is cut into cells of one value each: some that all rows read, and then those that each row has to itself.
#include "driver/tools/fuzz/random_body.h"

#include <stdlib.h>

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"

typedef struct {
  uint64_t random;
  const weft_vector_fields *f;
  int64_t cell, shared_cells, own_cells;
  bool in_loop;
  unsigned outer, inner;  // the registers that are defined for `lanes` lanes, and for those of this iteration
  weft_step_fields previous;
} generator;

static int64_t between(generator *g, int64_t least, int64_t most) {
  return least + (int64_t)(random_next(&g->random) % (uint64_t)(most - least + 1));
}

static bool one_in(generator *g, int64_t odds) { return between(g, 1, odds) == 1; }

static int64_t pick_register(generator *g, unsigned among) {
  if (g->previous.writes && (among >> g->previous.result & 1) && one_in(g, 2)) return g->previous.result;
  for (;;) {
    int64_t r = between(g, 0, WEFT_VECTOR_REGISTERS - 1);
    if (among >> r & 1) return r;
  }
}

static unsigned outer_registers(const generator *g) {
  return g->in_loop && g->f->last_lanes > g->f->lanes ? 0 : g->outer;
}

// An operand that is not used may name anything.
static int64_t pick_operand(generator *g, bool used) {
  unsigned defined = outer_registers(g) | g->inner;
  if (!used) return between(g, 0, WEFT_OPERAND_COUNT - 1);
  if (defined && !one_in(g, 3)) return pick_register(g, defined);
  return one_in(g, 3) ? WEFT_OPERAND_CONSTANT : WEFT_OPERAND_MEMORY;
}

static void pick_function(generator *g, weft_step_fields *s) {
  static const int64_t favourites[] = {WEFT_FUNCTION_SWAP, WEFT_FUNCTION_LOOKUP, WEFT_FUNCTION_XOR};
  s->function = one_in(g, 3) ? favourites[between(g, 0, 2)] : between(g, 0, WEFT_FUNCTION_COUNT - 1);
  if (s->function == WEFT_FUNCTION_SWAP && !outer_registers(g)) s->function = WEFT_FUNCTION_COPY;
  int uses = weft_function_uses(s->function);
  s->a = pick_operand(g, true);
  s->b = pick_operand(g, uses & WEFT_USES_B);
  s->c = pick_operand(g, uses & WEFT_USES_C);
  s->negate_product = between(g, 0, 1);
  s->negate_addend = between(g, 0, 1);
  s->constant = between(g, 0, one_in(g, 3) ? 40 : UINT32_MAX);
  if (s->function != WEFT_FUNCTION_SWAP) return;
  s->a = pick_register(g, outer_registers(g));
  s->constant &= ~(int64_t)(WEFT_VECTOR_WIDTH - 1) | ((g->f->lanes & -g->f->lanes) - 1);
}

// A step that uses no address, or takes no step, may hold any.
static void pick_address(generator *g, weft_step_fields *s) {
  s->offset = between(g, 0, (1 << WEFT_STEP_OFFSET_BITS) - 1);
  s->row_step = between(g, 0, (1 << WEFT_STEP_ROW_STEP_BITS) - 1);
  s->loop_step = between(g, 0, (1 << WEFT_STEP_LOOP_STEP_BITS) - 1);
  if (!s->stores && !weft_step_reads(s)) return;
  bool own = s->stores || !one_in(g, 3), any_word = s->broadcast && !s->stores;
  int64_t grain = any_word ? 1 : g->cell, last = (own ? g->own_cells : g->shared_cells) * g->cell / grain - 1;
  int64_t turns = g->in_loop ? g->f->iterations - 1 : 0, row_turns = own ? 0 : g->f->rows - 1;
  if (turns) s->loop_step = grain * between(g, 0, last / turns);
  last -= turns * s->loop_step / grain;
  if (g->f->rows > 1) s->row_step = own ? g->own_cells * g->cell : grain * between(g, 0, last / row_turns);
  last -= row_turns * s->row_step / grain;
  s->offset = (own ? g->shared_cells * g->cell : 0) + grain * between(g, 0, last);
}

static void end_step(generator *g, const weft_step_fields *s) {
  if (s->writes) *(g->in_loop ? &g->inner : &g->outer) |= 1u << s->result;
  g->previous = *s;
  if (!s->closes) return;
  if (g->f->iterations > 1 || g->f->last_lanes >= g->f->lanes) g->outer |= g->inner;
  g->inner = 0;
  g->in_loop = false;
}

static weft_step_fields pick_step(generator *g, bool is_last) {
  weft_step_fields s = {.opens = !g->in_loop && one_in(g, 3)};
  g->in_loop |= s.opens;
  s.closes = g->in_loop && (is_last || one_in(g, 3));
  s.writes = !one_in(g, 5);
  s.result = between(g, 0, WEFT_VECTOR_REGISTERS - 1);
  s.stores = is_last || one_in(g, 2);
  s.broadcast = one_in(g, 4);
  pick_function(g, &s);
  pick_address(g, &s);
  end_step(g, &s);
  return s;
}

void random_body_make(random_body *body, const weft_config *config, uint64_t seed, int64_t room) {
  weft_vector_fields *f = &body->vector;
  generator g = {.random = seed, .f = f};
  f->lanes = one_in(&g, 2) ? WEFT_VECTOR_WIDTH : between(&g, 1, WEFT_VECTOR_WIDTH);
  f->last_lanes = between(&g, 1, one_in(&g, 6) ? WEFT_VECTOR_WIDTH : f->lanes);
  f->iterations = between(&g, 1, 3);
  f->steps = between(&g, 1, one_in(&g, 4) ? RANDOM_BODY_STEPS : 6);
  int64_t alignment = weft_vector_alignment(config);
  g.cell = divide_up(most(f->lanes, f->last_lanes), alignment) * alignment;
  int64_t cells = room / g.cell;
  f->rows = between(&g, 1, least(cells - 1, one_in(&g, 3) ? 2 * WEFT_VECTOR_ROWS + 2 : WEFT_VECTOR_ROWS));
  g.own_cells = between(&g, 1, least((cells - 1) / f->rows, 6));
  g.shared_cells = between(&g, 1, least(cells - f->rows * g.own_cells, 4));
  body->words = (g.shared_cells + f->rows * g.own_cells) * g.cell;
  for (int64_t i = 0; i < f->steps; i++) {
    weft_step_fields step = pick_step(&g, i == f->steps - 1);
    if (weft_step_encode(&step, body->bytes[i]) != WEFT_OK) abort();
  }
}
