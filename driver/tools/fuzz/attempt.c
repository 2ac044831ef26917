#include "driver/tools/fuzz/attempt.h"

#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"
#include "driver/tools/fuzz/trial_edit.h"
#include "sim/rtl/probes.h"

enum { MOST_AGAIN = 24, SEED_BITS = 31, LINGER_EDGES = 1000 };

static uint64_t below(uint64_t *random, uint64_t bound) { return random_next(random) % bound; }

static draw_kind pick_kind(uint64_t *random, const weft_config *config) {
  uint64_t percent = below(random, 100);
  if (percent < 2) return DRAW_TOKENS;
  if (percent < 17 && config->vector_lanes) return DRAW_ARITHMETIC;
  if (percent >= 55 && percent < 60) return DRAW_RESCALES;
  return percent < 60 ? DRAW_LEGAL : percent < 65 ? DRAW_BUS_ERROR : percent < 82 ? DRAW_EDGE : DRAW_DAMAGED;
}

static int pick_length(uint64_t *random, bool damaged) {
  if (damaged) return 4 + (int)below(random, 20);
  return below(random, 20) ? 10 + (int)below(random, 50) : 200;
}

// Damage is drawn with `func`'s help, so that opens in place of both devices.
weft_status attempt_draw(differential *d, const weft_config *config, uint64_t seed) {
  uint64_t random = ~seed;
  draw_kind kind = pick_kind(&random, config);
  bool damaged = kind == DRAW_DAMAGED || kind == DRAW_EDGE || kind == DRAW_BUS_ERROR;
  weft_device_options options = {.size = sizeof options, .backend = "func", .config = config};
  weft_status status = differential_open(d, &options, pick_length(&random, damaged));
  if (status == WEFT_OK) status = differential_draw(d, seed, kind);
  differential_close(d);
  WEFT_TRY(status);
  trial *t = &d->t;
  t->stall_seed >>= 64 - SEED_BITS;
  t->power_on_seed = 1 + below(&random, UINT64_C(1) << SEED_BITS);
  t->again = damaged || below(&random, 4) == 0 ? 1 + (uint32_t)below(&random, least(t->count, MOST_AGAIN)) : 0;
  trial_tidy(t);
  return damaged ? attempt_judge(t) : WEFT_OK;
}

weft_status attempt_judge(trial *t) {
  unsigned findings = 0;
  weft_status status = trial_verify(t, &findings);
  t->may_race = findings || status == WEFT_UNSUPPORTED;
  return status == WEFT_UNSUPPORTED ? WEFT_OK : status;
}

static weft_status power_on(void *context, weft_device *device) {
  const device_hook *hook = context;
  if (hook) WEFT_TRY(hook->call(hook->context, device));
  return strcmp(weft_device_backend(device), "rtl") == 0 ? rtl_show_power_on(&device->sim, LINGER_EDGES) : WEFT_OK;
}

weft_status attempt_open(differential *d, const weft_device_options *given, device_hook *hook) {
  weft_device_options options = *given;
  options.config = &d->t.config;
  options.power_on_seed = strcmp(options.backend, "vpi") == 0 ? 0 : d->t.power_on_seed;
  options.lockstep = strcmp(options.backend, "rtl") == 0;
  d->hook = (device_hook){power_on, hook};
  weft_status status = differential_open(d, &options, (int)d->t.count);
  d->hook.call = NULL;
  return status;
}

// Several times what the slowest core takes, so that a hang is soon found.
static uint64_t patience(const trial *t) {
  enum { FOR_THE_RUN = 4000, FOR_AN_INSTRUCTION = 200, FOR_STALLS = 12, MOST_WORK = 1 << 20 };
  uint64_t cycles = FOR_THE_RUN, for_a_step = 2 * t->config.array_size + t->latency / 4 + FOR_STALLS;
  for (const weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    uint64_t work = instr->header.opcode == TRIAL_ILLEGAL ? 0 : differential_least_cycles(&t->config, instr);
    cycles += FOR_AN_INSTRUCTION + 4 * t->latency + (work < MOST_WORK ? work : MOST_WORK) * for_a_step;
  }
  return cycles;
}

static weft_status check(differential *d) {
  if (!d->t.cut_short) d->t.cycle_limit = patience(&d->t);
  return differential_check(d);
}

// Only a part that has one result runs again: the others may run away, or fault in more ways than one.
static weft_status check_again(differential *d) {
  trial *t = &d->t;
  bool sound = !t->may_race;
  t->count = t->again;
  t->error_bytes = 0;
  t->cut_short = t->pulls_reset = false;
  if (!sound) WEFT_TRY(attempt_judge(t));
  return t->may_race ? WEFT_OK : weft_error_at(check(d), "in the second run, of the first %u instructions", t->count);
}

weft_status attempt_check(differential *d) {
  WEFT_TRY(check(d));
  if (!d->t.again) return WEFT_OK;
  d->saved = d->t;
  weft_status status = check_again(d);
  d->t = d->saved;
  return status;
}

weft_status attempt_run(differential *d, const weft_device_options *options) {
  weft_status status = attempt_open(d, options, NULL);
  if (status == WEFT_OK) status = attempt_check(d);
  differential_close(d);
  return status;
}
