#include "driver/tools/fuzz/differential.h"

#include "driver/base/random.h"
#include "sim/func/machine.h"
#include "sim/memory.h"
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
  WEFT_TRY(weft_device_open(&options, &d->subject));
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

static weft_status run_subject(differential *d, uint64_t seed) {
  static const uint32_t latencies[] = {1, 2, 7, 20, 64, 200};
  uint32_t latency = latencies[random_next(&seed) % (sizeof latencies / sizeof *latencies)];
  uint64_t stall_seed = random_next(&seed);
  WEFT_TRY(weft_device_set_timing(d->subject, latency, random_next(&seed) % 3 ? stall_seed : 0));
  WEFT_TRY(trial_run(&d->t, d->subject, &d->got));
  d->cycles += d->got.counters.cycles;
  d->faults += d->got.fault.cause != WEFT_FAULT_NONE;
  d->resets += d->got.status == WEFT_TIMEOUT;
  return WEFT_OK;
}

static weft_status run_legal(differential *d, uint64_t seed, int length) {
  random_program(&d->t, weft_device_config(d->subject), seed, length);
  random_placement(&d->t, seed, true);
  WEFT_TRY(trial_run(&d->t, d->reference, &d->expected));
  if (d->expected.status != WEFT_OK)
    return WEFT_FAIL(WEFT_INTERNAL, "the program is not legal: %s", d->expected.message);
  WEFT_TRY(run_subject(d, seed));
  return trial_compare(&d->t, &d->got, &d->expected);
}

weft_status differential_legal(differential *d, uint64_t seed) { return run_legal(d, seed, d->length); }

static weft_status check_ending(const differential *d, bool same_fault, bool cut_short) {
  const trial_outcome *got = &d->got, *expected = &d->expected;
  bool faulted = got->fault.cause != WEFT_FAULT_NONE, should_fault = expected->status == WEFT_FAULT;
  if (cut_short && (got->status == WEFT_TIMEOUT || (faulted && expected->status == WEFT_TIMEOUT))) return WEFT_OK;
  if (faulted && should_fault) return same_fault ? trial_compare(&d->t, got, expected) : WEFT_OK;
  if (got->status == WEFT_OK && expected->status == WEFT_OK) return WEFT_OK;  // its bytes may come from a race
  return WEFT_FAIL(WEFT_MISMATCH, "got \"%s\", expected \"%s\"", got->message, expected->message);
}

// Most changes leave a program legal, so this tries others until `func` does not finish it.
static weft_status break_program(differential *d, uint64_t seed, bool only_resets, bool *same_fault) {
  uint64_t random = ~seed;
  for (int attempt = 0; attempt < DAMAGE_ATTEMPTS; attempt++) {
    random_program(&d->t, weft_device_config(d->subject), seed, d->length);
    random_placement(&d->t, seed, false);
    *same_fault = only_resets || random_damage(&d->t, random_next(&random));
    d->t.may_race = !only_resets;
    d->t.cycle_limit = DAMAGED_CYCLES + 200 * d->length;
    WEFT_TRY(trial_run(&d->t, d->reference, &d->expected));
    if (only_resets || d->expected.status != WEFT_OK) break;
  }
  return WEFT_OK;
}

// `func` checks an instruction's ranges before it starts, and the core only as it reaches each address.
static bool may_run_away(const differential *d) {
  if (d->expected.status != WEFT_FAULT) return d->expected.status == WEFT_TIMEOUT;
  uint8_t bytes[WEFT_INSTR_BYTES];
  weft_instr instr;
  if (trial_encode(&d->t, d->expected.fault.index, bytes) != WEFT_OK || weft_decode(bytes, &instr) != WEFT_OK)
    return false;
  if (instr.header.opcode == WEFT_OP_VECTOR) {
    return instr.vector.rows * instr.vector.steps * instr.vector.iterations > DAMAGED_CYCLES;
  }
  return func_work_of(&(func_machine){.config = d->t.config}, &instr).least_cycles > DAMAGED_CYCLES;
}

weft_status differential_damaged(differential *d, uint64_t seed) {
  uint64_t random = seed;
  bool resets = random_next(&random) % 5 == 0, same_fault;
  WEFT_TRY(break_program(d, seed, resets, &same_fault));
  bool cut_short = resets || may_run_away(d);
  d->t.cycle_limit = cut_short ? 1 + random_next(&random) % RESET_WITHIN_CYCLES : 0;
  d->t.pulls_reset = cut_short && random_next(&random) % 2;
  WEFT_TRY(run_subject(d, seed));
  WEFT_TRY(check_ending(d, same_fault, cut_short));
  return weft_error_at(run_legal(d, ~seed, AFTERWARDS_LENGTH), "the program afterwards");
}
