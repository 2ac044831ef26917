#include "driver/tools/fuzz/differential.h"

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"
#include "driver/tools/fuzz/special_programs.h"
#include "driver/tools/fuzz/trial_edit.h"
#include "sim/func/machine.h"
#include "sim/settings.h"

// A damaged count can ask for years of work. Such a program is only started, and then reset.
enum { DAMAGED_CYCLES = 20000, RESET_WITHIN_CYCLES = 3000, AFTERWARDS_LENGTH = 6, DAMAGE_ATTEMPTS = 100 };
static const uint64_t MEMORY_BYTES = UINT64_C(1) << 32;

weft_status differential_open(differential *d, const weft_device_options *subject, int length) {
  d->subject = d->reference = NULL;
  d->length = length;
  d->cycles = d->faults = d->resets = 0;
  weft_device_options options = *subject;
  options.memory_bytes = MEMORY_BYTES;
  settings_share_environment();
  WEFT_TRY(device_open(&options, &d->hook, &d->subject));
  // Other power-on contents, so that a program that reads what it has not written cannot agree.
  weft_device_options reference = {.size = sizeof reference,
                                   .backend = "func",
                                   .config = weft_device_config(d->subject),
                                   .memory_bytes = MEMORY_BYTES,
                                   .power_on_seed = ~subject->power_on_seed};
  return weft_device_open(&reference, &d->reference);
}

void differential_close(differential *d) {
  weft_device_close(d->subject);
  weft_device_close(d->reference);
  d->subject = d->reference = NULL;
}

// ---- Checking

static weft_status run_subject(differential *d) {
  WEFT_TRY(weft_device_set_timing(d->subject, d->t.latency, d->t.stall_seed));
  WEFT_TRY(trial_run(&d->t, d->subject, &d->got));
  d->cycles += d->got.counters.cycles;
  d->faults += d->got.fault.cause != WEFT_FAULT_NONE;
  d->resets += d->got.status == WEFT_TIMEOUT;
  return WEFT_OK;
}

// `func` is never cut short, but for work without end.
static weft_status run_reference(differential *d) {
  uint64_t limit = d->t.cycle_limit;
  bool pulls_reset = d->t.pulls_reset;
  d->t.cycle_limit = d->t.may_race ? DAMAGED_CYCLES + 200 * d->length : 0;
  d->t.pulls_reset = false;
  weft_status status = trial_run(&d->t, d->reference, &d->expected);
  d->t.cycle_limit = limit;
  d->t.pulls_reset = pulls_reset;
  return status;
}

static weft_status check_ending(const differential *d) {
  const trial_outcome *got = &d->got, *expected = &d->expected;
  bool faulted = got->fault.cause != WEFT_FAULT_NONE, ended = got->status == WEFT_OK;
  if (d->t.cut_short && got->status == WEFT_TIMEOUT) return WEFT_OK;
  if (expected->status == WEFT_TIMEOUT && (faulted || got->counters.cycles >= DAMAGED_CYCLES) &&
      got->status != WEFT_MISMATCH)
    return WEFT_OK;
  if (faulted && expected->status == WEFT_FAULT && d->t.any_fault) return WEFT_OK;
  if (ended && expected->status == WEFT_OK && d->t.may_race) return WEFT_OK;
  return trial_compare(&d->t, got, expected);
}

weft_status differential_check(differential *d) {
  WEFT_TRY(run_reference(d));
  if (d->expected.status == WEFT_FAULT && !d->t.may_race && !d->t.error_bytes)
    return WEFT_FAIL(WEFT_INTERNAL, "the program is not legal: %s", d->expected.message);
  WEFT_TRY(run_subject(d));
  return check_ending(d);
}

// ---- Drawing

static void draw_timing(trial *t, uint64_t seed) {
  static const uint32_t latencies[] = {1, 2, 7, 20, 64, 200};
  t->latency = latencies[random_next(&seed) % (sizeof latencies / sizeof *latencies)];
  uint64_t stall_seed = random_next(&seed);
  t->stall_seed = random_next(&seed) % 3 ? stall_seed : 0;
}

static void draw_program(differential *d, uint64_t seed, int length, bool far_offsets) {
  random_program(&d->t, weft_device_config(d->subject), seed, length);
  random_placement(&d->t, seed, far_offsets);
  draw_timing(&d->t, seed);
}

// Most changes leave a program legal, so this tries others until `func` does not finish it.
static weft_status break_program(differential *d, uint64_t seed) {
  uint64_t random = ~seed;
  for (int attempt = 0; attempt < DAMAGE_ATTEMPTS; attempt++) {
    draw_program(d, seed, d->length, false);
    d->t.any_fault = !random_damage(&d->t, random_next(&random));
    d->t.may_race = true;
    WEFT_TRY(run_reference(d));
    if (d->expected.status != WEFT_OK) break;
  }
  return WEFT_OK;
}

uint64_t differential_least_cycles(const weft_config *config, const weft_instr *instr) {
  if (instr->header.opcode != WEFT_OP_VECTOR)
    return func_work_of(&(func_machine){.config = *config}, instr).least_cycles;
  const weft_vector_fields *f = &instr->vector;
  return (uint64_t)(round_up(f->rows, WEFT_VECTOR_ROWS) * f->steps * f->iterations);
}

// `func` checks an instruction's ranges before it starts, and the core only as it reaches each address.
static bool may_run_away(const differential *d) {
  if (d->expected.status != WEFT_FAULT) return d->expected.status == WEFT_TIMEOUT;
  uint8_t bytes[WEFT_INSTR_BYTES];
  weft_instr instr;
  return trial_encode(&d->t, d->expected.fault.index, bytes) == WEFT_OK && weft_decode(bytes, &instr) == WEFT_OK &&
         differential_least_cycles(&d->t.config, &instr) > DAMAGED_CYCLES;
}

// `func` must not finish with the field at `high`. Leaves it at the least value for which that holds.
static weft_status find_edge(differential *d, weft_instr *instr, const weft_field_info *field, int64_t low,
                             int64_t high) {
  while (high - low > 1) {
    weft_field_set(instr, field, low + (high - low) / 2);
    WEFT_TRY(run_reference(d));
    *(d->expected.status == WEFT_OK ? &low : &high) = weft_field_get(instr, field);
  }
  weft_field_set(instr, field, high);
  return WEFT_OK;
}

static bool has_vector(const trial *t) {
  bool found = false;
  for (uint32_t i = 0; i < t->count; i++) found |= t->instrs[i].header.opcode == WEFT_OP_VECTOR;
  return found;
}

// Faults depend on bodies, so a `vector` must keep to its own steps, and no load may reach those of another.
static bool may_grow(const trial *t, const weft_instr *instr, const weft_field_info *field) {
  bool picks_steps =
      field->offset == offsetof(weft_instr, vector.body) || field->offset == offsetof(weft_instr, vector.steps);
  if (instr->header.opcode == WEFT_OP_VECTOR && picks_steps) return false;
  if (trial_loads_body(instr) && has_vector(t)) return false;
  return field->bits > 1 && !field->choices && !field->most;
}

static weft_status push_to_edge(differential *d, uint64_t seed, bool *found) {
  d->t.count -= (uint32_t)(random_next(&seed) % (d->t.count - 1));
  weft_instr *instr = &d->t.instrs[d->t.count - 1];
  const weft_field_info *field = weft_opcode_find(instr->header.opcode)->format;
  size_t fields = 1;
  while (field[fields].name) fields++;
  field += random_next(&seed) % fields;
  int64_t low = weft_field_get(instr, field),
          high = (INT64_C(1) << (field->bits - (field->kind == WEFT_FIELD_SIGNED))) - 1;
  d->t.may_race = true;
  if (!may_grow(&d->t, instr, field)) return WEFT_OK;
  weft_field_set(instr, field, high = least(high, INT32_MAX));
  WEFT_TRY(run_reference(d));
  if (!(*found = d->expected.status == WEFT_FAULT)) return WEFT_OK;
  WEFT_TRY(find_edge(d, instr, field, low, high));
  if (random_next(&seed) % 4 == 0) weft_field_set(instr, field, weft_field_get(instr, field) - 1);
  return WEFT_OK;
}

static weft_status draw_edge(differential *d, uint64_t seed) {
  uint64_t random = ~seed;
  bool found = false;
  for (int attempt = 0; attempt < DAMAGE_ATTEMPTS && !found; attempt++) {
    draw_program(d, seed, d->length, false);
    WEFT_TRY(push_to_edge(d, random_next(&random), &found));
  }
  return run_reference(d);
}

// Loads, and drains, meet an error in their own order. Between the two, timing decides.
static void aim_bus_error(trial *t, uint64_t seed) {
  int64_t *region, *offset, aimed = -1;
  while (aimed < 0) {
    if (trial_memory_fields(&t->instrs[random_next(&seed) % t->count], &region, &offset)) aimed = *region;
  }
  t->error_offset = t->regions[aimed].base + (uint32_t)*offset;
  t->error_bytes = 1;
  for (const weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    t->any_fault |= instr->header.opcode == WEFT_OP_LOAD && instr->load.region == aimed && t->regions[aimed].writable;
  }
}

static weft_status draw_damaged(differential *d, uint64_t seed, draw_kind kind) {
  uint64_t random = seed;
  bool resets = random_next(&random) % 5 == 0 && kind == DRAW_DAMAGED;
  if (resets) draw_program(d, seed, d->length, false);
  if (!resets) WEFT_TRY(kind == DRAW_EDGE ? draw_edge(d, seed) : break_program(d, seed));
  d->t.cut_short = resets || may_run_away(d);
  d->t.cycle_limit = d->t.cut_short ? 1 + random_next(&random) % RESET_WITHIN_CYCLES : 0;
  d->t.pulls_reset = d->t.cut_short && random_next(&random) % 2;
  return WEFT_OK;
}

weft_status differential_draw(differential *d, uint64_t seed, draw_kind kind) {
  if (kind == DRAW_DAMAGED || kind == DRAW_EDGE) return draw_damaged(d, seed, kind);
  if (kind == DRAW_LEGAL || kind == DRAW_BUS_ERROR) {
    draw_program(d, seed, d->length, kind == DRAW_LEGAL);
    if (kind == DRAW_BUS_ERROR) aim_bus_error(&d->t, seed);
    return WEFT_OK;
  }
  (kind == DRAW_TOKENS     ? special_tokens
   : kind == DRAW_RESCALES ? special_rescales
                           : special_arithmetic)(&d->t, weft_device_config(d->subject), seed);
  d->t.may_race = kind == DRAW_TOKENS;
  draw_timing(&d->t, seed);
  return WEFT_OK;
}

weft_status differential_legal(differential *d, uint64_t seed) {
  draw_program(d, seed, d->length, true);
  return differential_check(d);
}

weft_status differential_damaged(differential *d, uint64_t seed) {
  WEFT_TRY(differential_draw(d, seed, DRAW_DAMAGED));
  WEFT_TRY(differential_check(d));
  draw_program(d, ~seed, AFTERWARDS_LENGTH, true);
  return weft_error_at(differential_check(d), "the program afterwards");
}
