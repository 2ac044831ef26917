// The vector unit, and loads to the accumulators, on words.
#include <string.h>

#include "compiler/verify/symbolic.h"

enum { WIDTH = WEFT_VECTOR_WIDTH };

typedef struct {
  symbolic_core *core;
  uint64_t seed;
  decoded_body body;
  word_table table;
  word operands[WEFT_OPERAND_COUNT][WIDTH];
  bool overflowed;
} vector_run;

void symbolic_load_word(symbolic_core *core, size_t lane, const term bytes[4]) {
  core->origins[lane] = FROM_LOAD;
  core->accumulators[lane] = term_int32(core->terms, bytes);
  core->words[lane].value = term_word(core->terms, bytes, sizeof(uint32_t), false);
  memcpy(core->words[lane].bytes, bytes, sizeof core->words->bytes);
}

static word read_word(vector_run *r, size_t lane) {
  symbolic_core *core = r->core;
  if (core->origins[lane] != FROM_SUMS) return core->words[lane].value;
  symbolic_bound_sum(core, core->accumulators[lane], lane, "word", (int64_t)lane, &r->overflowed);
  return term_word_of_sum(core->terms, core->accumulators[lane]);
}

static void store_word(const vector_run *r, size_t lane, word value) {
  r->core->origins[lane] = FROM_VECTOR;
  r->core->accumulators[lane] = word_as_sum(r->seed, value);
  r->core->words[lane].value = value;
}

static word lane_result(const vector_run *r, const weft_step_fields *f, int lane) {
  if (f->function == WEFT_FUNCTION_SWAP) return r->operands[f->a][lane ^ (f->constant % WIDTH)];
  if (f->function == WEFT_FUNCTION_LOOKUP) return word_look_up(&r->table, r->operands[f->a][lane]);
  bool takes_floats = f->function <= WEFT_FUNCTION_TRUNCATE;
  return word_apply(r->seed, f->function, word_negated(r->operands[f->a][lane], takes_floats && f->negate_product),
                    r->operands[f->b][lane], word_negated(r->operands[f->c][lane], takes_floats && f->negate_addend));
}

static void run_turn(vector_run *r, body_turn at) {
  const weft_step_fields *f = &at.step->fields;
  word results[WIDTH];
  for (int lane = 0; lane < at.active; lane++) {
    if (at.step->reads) r->operands[WEFT_OPERAND_MEMORY][lane] = read_word(r, at.address + (f->broadcast ? 0 : lane));
    r->operands[WEFT_OPERAND_CONSTANT][lane] = word_constant((uint32_t)f->constant);
    results[lane] = lane_result(r, f, lane);
  }
  if (f->writes) memcpy(r->operands[f->result], results, at.active * sizeof *results);
  for (int lane = 0; f->stores && lane < at.active; lane++) store_word(r, at.address + lane, results[lane]);
}

static void read_table(vector_run *r) {
  const term *bytes = r->core->spaces[WEFT_SRAM_TABLE];
  for (size_t i = 0; i < WORD_TABLE_ENTRIES; i++) {
    r->table.entries[i] = term_word(r->core->terms, bytes + i * sizeof(uint32_t), sizeof(uint32_t), false);
  }
  word_table_seal(r->seed, &r->table);
}

weft_status symbolic_vector(symbolic_core *core, const weft_vector_fields *vector) {
  vector_run r = {.core = core, .seed = core->terms->seed};
  WEFT_TRY(body_decode(&core->body, &core->v->program->config, vector, &r.body));
  if (body_looks_up(&r.body)) read_table(&r);
  for (int64_t row = 0; row < vector->rows; row++) {
    for (body_turn at = body_first_turn(&r.body, row); at.step; body_next_turn(&r.body, &at)) run_turn(&r, at);
  }
  return WEFT_OK;
}
