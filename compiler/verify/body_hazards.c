#include "compiler/verify/body_hazards.h"

#include <inttypes.h>

enum { WORD_BYTES = sizeof(uint32_t) };

typedef struct {
  const body_checker *checker;
  verifier *v;
  int64_t instr;
  decoded_body body;
  bool raced;
} body_check;

static int step_number(const body_check *c, body_turn at) { return (int)(at.step - c->body.steps); }

static verify_range row_of_word(const body_check *c, int64_t word) {
  uint64_t row = word / c->v->program->config.array_size;
  return (verify_range){WEFT_SRAM_ACC, row, row};
}

// `written` has a bit for each lane of each register.
static bool operands_are_written(const body_check *c, body_turn at, const uint32_t *written) {
  const weft_step_fields *f = &at.step->fields;
  const int64_t operands[] = {f->a, f->b, f->c};
  int distance = f->function == WEFT_FUNCTION_SWAP ? (int)(f->constant % WEFT_VECTOR_WIDTH) : 0;
  for (int i = 0; i < 3; i++) {
    bool is_read = weft_function_uses(f->function) >> i & 1 && operands[i] < WEFT_VECTOR_REGISTERS;
    for (int lane = 0; is_read && lane < at.active; lane++) {
      if (written[operands[i]] >> (lane ^ distance) & 1) continue;
      report_finding(c->v, VERIFY_UNWRITTEN, c->instr, NO_RANGE, "step %d reads lane %d of r%d, which no step wrote",
                     step_number(c, at), lane ^ distance, (int)operands[i]);
      return false;
    }
  }
  return true;
}

// All rows run the same steps, so one speaks for them.
static void check_registers(const body_check *c) {
  uint32_t written[WEFT_VECTOR_REGISTERS] = {0};
  for (body_turn at = body_first_turn(&c->body, 0); at.step; body_next_turn(&c->body, &at)) {
    if (!operands_are_written(c, at, written)) return;
    if (at.step->fields.writes) written[at.step->fields.result] |= (1U << at.active) - 1;
  }
}

// Rows come here in order, so a word whose first user is another row has been used by an earlier one.
static void note_use(body_check *c, body_turn at, int64_t word, bool stores) {
  word_use *use = &c->checker->uses[word];
  if (use->instr_plus_one != c->instr + 1) *use = (word_use){(uint32_t)c->instr + 1, (uint16_t)at.row, false};
  use->stored |= stores;
  if (use->row == at.row || !use->stored || c->raced) return;
  c->raced = true;
  report_finding(c->v, VERIFY_RACE, c->instr, row_of_word(c, word),
                 "its rows %d and %" PRId64 " share word %" PRId64 " at step %d, and one of them stores it", use->row,
                 at.row, word, step_number(c, at));
}

// These return false if the core would stop here.
static bool use_words(body_check *c, body_turn at, int count, bool stores) {
  int64_t words = space_size(c->v->program, WEFT_SRAM_ACC) / WORD_BYTES;
  c->checker->visit(c->checker->context, WEFT_SRAM_ACC, stores, at.address * WORD_BYTES, (uint64_t)count * WORD_BYTES);
  if (at.address + count > words) return false;
  for (int lane = 0; lane < count; lane++) note_use(c, at, at.address + lane, stores);
  return true;
}

static bool check_turn(body_check *c, body_turn at) {
  const weft_step_fields *f = &at.step->fields;
  uint32_t alignment = weft_vector_alignment(&c->v->program->config);
  if ((f->stores || (at.step->reads && !f->broadcast)) && at.address % alignment) {
    report_finding(c->v, VERIFY_RANGE, c->instr, row_of_word(c, at.address),
                   "step %d is at word %" PRId64 ", which is not aligned to %u", step_number(c, at), at.address,
                   alignment);
    return false;
  }
  if (at.step->reads && !use_words(c, at, f->broadcast ? 1 : at.active, false)) return false;
  return !f->stores || use_words(c, at, at.active, true);
}

static void check_accumulators(body_check *c) {
  for (int64_t row = 0; row < c->body.vector.rows; row++) {
    for (body_turn at = body_first_turn(&c->body, row); at.step; body_next_turn(&c->body, &at)) {
      if (!check_turn(c, at)) return;
    }
  }
}

void check_body(const body_checker *checker, int64_t instr, const weft_vector_fields *vector) {
  body_check c = {.checker = checker, .v = checker->v, .instr = instr};
  if (body_decode(&checker->sram, &c.v->program->config, vector, &c.body) != WEFT_OK) {
    report_finding(c.v, VERIFY_ENCODING, instr, NO_RANGE, "%s", weft_last_error());
    return;
  }
  if (body_looks_up(&c.body)) checker->visit(checker->context, WEFT_SRAM_TABLE, false, 0, WEFT_TABLE_BYTES);
  check_registers(&c);
  check_accumulators(&c);
}
