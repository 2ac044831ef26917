#include "driver/tools/fuzz/shrink.h"

#include <string.h>
#include <time.h>

#include "driver/base/arithmetic.h"
#include "driver/tools/fuzz/removal.h"
#include "driver/tools/fuzz/trial_edit.h"
#include "sim/func/machine.h"

enum { MOST_SECONDS = 15, MOST_ROUNDS = 3, PAGE = 4096, DATA_PARTS = 32 };

typedef struct {
  trial *best, *next;  // `next` is a copy of `best` until a step changes it
  differential *d;
  const weft_device_options *options;
  const atomic_bool *stop;
  clock_t end;
  bool improved;
} shrinker;

static bool is_over(const shrinker *s) { return *s->stop || clock() > s->end; }

static bool encodes(const trial *t) {
  uint8_t bytes[WEFT_INSTR_BYTES];
  for (uint32_t i = 0; i < t->count; i++) {
    if (trial_encode(t, i, bytes) != WEFT_OK) return false;
  }
  return t->count > 0;
}

// Keeps `next` if it still fails. Unless the step is `harmless`, which adds no fault and no race on a body, `next` must
// have one result.
static bool try_next(shrinker *s, bool harmless) {
  trial_tidy(s->next);
  bool sound = !is_over(s) && encodes(s->next) && attempt_judge(s->next) == WEFT_OK &&
               (!s->next->may_race || (harmless && s->best->may_race));
  bool fails = sound && attempt_failed(attempt_run(s->d, s->options));
  *(fails ? s->best : s->next) = *(fails ? s->next : s->best);
  s->improved |= fails;
  return fails;
}

// ---- The bench

#define TRY_SETTING(s, member, value) \
  (void)((s)->next->member != (value) && ((s)->next->member = (value), try_next(s, true)))

static void align_region(trial *t, int r) {
  weft_region *region = &t->regions[r];
  memmove(t->image + region->base / PAGE * PAGE, t->image + region->base, region->bytes);
  region->base = region->base / PAGE * PAGE;
}

static void simplify_bench(shrinker *s) {
  TRY_SETTING(s, again, 0);
  TRY_SETTING(s, error_bytes, 0);
  TRY_SETTING(s, stall_seed, 0);
  TRY_SETTING(s, power_on_seed, 0);
  TRY_SETTING(s, latency, 1);
  if (!s->next->may_race) TRY_SETTING(s, cut_short, false);
  TRY_SETTING(s, pulls_reset, false);
  if (s->next->reach) trial_drop_reach(s->next), try_next(s, true);
  if (!s->next->reach) TRY_SETTING(s, lead, 0);
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (s->next->regions[r].base % PAGE) align_region(s->next, r), try_next(s, false);
  }
  int constants = trial_constant_region(s->next);
  if (constants) trial_swap_regions(s->next, constants, 0), try_next(s, true);
}

// ---- Instructions

// A `vector` without its body may fault in any way.
static bool takes_a_body_away(const trial *t, uint32_t first, uint32_t count) {
  bool taken = false;
  for (uint32_t i = first; i < t->count; i++) {
    taken |= i < first + count && trial_loads_body(&t->instrs[i]);
    if (taken && i >= first + count && t->instrs[i].header.opcode == WEFT_OP_VECTOR) return true;
  }
  return false;
}

// From the end, since an instruction can go only after those that read what it wrote.
static void remove_instructions(shrinker *s) {
  for (uint32_t size = (s->best->count + 1) / 2; size > 0; size /= 2) {
    for (uint32_t end = s->best->count; end > 0 && !is_over(s); end -= (uint32_t)least(size, end)) {
      uint32_t count = (uint32_t)least(size, end);
      bool harmless = !takes_a_body_away(s->next, end - count, count);
      removal_cut(s->next, end - count, count);
      try_next(s, harmless);
    }
  }
}

static void drop_spare_tokens(shrinker *s) {
  for (uint32_t i = 0; i < s->best->count; i++) s->next->instrs[i].header.layer = 0;
  try_next(s, true);
  for (uint32_t i = s->best->count; i-- > 0 && !is_over(s);) {
    if (s->next->instrs[i].header.give) s->next->instrs[i].header.give = 0, try_next(s, false);
  }
}

static bool try_value(shrinker *s, uint32_t index, const weft_field_info *field, int64_t value) {
  weft_field_set(&s->next->instrs[index], field, value);
  return try_next(s, false);
}

static void shrink_field(shrinker *s, uint32_t index, const weft_field_info *field) {
  int64_t plain = field->kind == WEFT_FIELD_COUNT, value = weft_field_get(&s->best->instrs[index], field);
  if (value == plain || try_value(s, index, field, plain) || field->kind != WEFT_FIELD_COUNT) return;
  for (int64_t step = INT64_C(1) << (63 - __builtin_clzll(value - 1)); step > 0 && !is_over(s); step /= 2) {
    if (value - step > plain && try_value(s, index, field, value - step)) value -= step;
  }
}

// Takes bytes off the start of a load's rows, so that the rest stay where their readers find them.
static void trim_load(shrinker *s, uint32_t index) {
  weft_load_fields *f = &s->next->instrs[index].load;
  for (int64_t step = INT64_C(1) << (63 - __builtin_clzll(f->bytes)); step > 0 && !is_over(s); step /= 2) {
    if (step < f->bytes) f->address += step, f->offset += step, f->bytes -= step, try_next(s, false);
  }
}

static void shrink_fields(shrinker *s) {
  for (uint32_t i = s->best->count; i-- > 0 && !s->best->may_race;) {
    const weft_field_info *field = weft_opcode_find(s->best->instrs[i].header.opcode)->format;
    for (; field->name && !is_over(s); field++) shrink_field(s, i, field);
    if (s->best->instrs[i].header.opcode == WEFT_OP_LOAD) trim_load(s, i);
  }
}

// The bytes of a `vector`'s body among the constants, or NULL.
static uint8_t *find_body(trial *t, uint32_t index) {
  const weft_vector_fields *vector = &t->instrs[index].vector;
  while (index-- > 0) {
    const weft_load_fields *f = &t->instrs[index].load;
    int64_t skipped = vector->body * WEFT_STEP_BYTES - f->address;
    if (!trial_loads_body(&t->instrs[index]) || skipped < 0 || skipped + vector->steps * WEFT_STEP_BYTES > f->bytes)
      continue;
    return t->image + t->regions[f->region].base + (f->offset - t->reach) + skipped;
  }
  return NULL;
}

static void remove_steps(shrinker *s, uint32_t index) {
  weft_vector_fields *vector = &s->next->instrs[index].vector;
  for (int64_t step = vector->steps - 1; step-- > 0 && !is_over(s);) {
    uint8_t *body = find_body(s->next, index);
    if (!body) return;
    uint8_t *at = body + step * WEFT_STEP_BYTES;
    memmove(at, at + WEFT_STEP_BYTES, (size_t)(--vector->steps - step) * WEFT_STEP_BYTES);
    try_next(s, false);
  }
}

static void shrink_bodies(shrinker *s) {
  for (uint32_t i = 0; i < s->best->count && !s->best->may_race; i++) {
    if (s->best->instrs[i].header.opcode == WEFT_OP_VECTOR) remove_steps(s, i);
  }
}

// ---- Data

static void mark_read(const trial *t, const weft_load_fields *f, bool *is_read) {
  int64_t size = t->regions[f->region].bytes;
  for (int64_t row = 0; row < least(f->planes * f->rows, size); row++) {
    int64_t first = (uint32_t)(func_load_source(f, row / f->rows, row % f->rows) - t->reach);
    if (first < size) memset(is_read + first, true, (size_t)least(f->bytes, size - first));
  }
}

static void clear_unread(trial *t) {
  bool is_read[TRIAL_BYTES] = {0};
  int constants = trial_constant_region(t);
  for (const weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    if (instr->header.opcode == WEFT_OP_LOAD && instr->load.region == constants) mark_read(t, &instr->load, is_read);
  }
  for (uint32_t at = 0; at < t->regions[constants].bytes; at++)
    t->image[t->regions[constants].base + at] *= is_read[at];
}

// Clears parts of what is left, in ever smaller parts while they are few.
static void clear_data(shrinker *s) {
  const weft_region *region = &s->next->regions[trial_constant_region(s->next)];
  uint8_t *data = s->next->image + region->base;
  for (int64_t part = PAGE, kept = 0; part > 0 && kept < DATA_PARTS; part /= 2) {
    kept = 0;
    for (int64_t at = 0; at < region->bytes && !is_over(s); at += part) {
      size_t size = (size_t)least(part, region->bytes - at);
      if (!data[at] && memcmp(data + at, data + at + 1, size - 1) == 0) continue;
      memset(data + at, 0, size);
      kept += !try_next(s, false);
    }
  }
}

static void shrink_region(shrinker *s, int r) {
  weft_region *region = &s->next->regions[r];
  if (!region->bytes) return;
  *region = (weft_region){0};
  if (try_next(s, false)) return;
  for (uint32_t step = TRIAL_BYTES; step > 0; step /= 2) {
    if (step < region->bytes) region->bytes -= step, try_next(s, false);
  }
}

void shrink_trial(trial *best, differential *d, const weft_device_options *options, const atomic_bool *stop) {
  shrinker s = {best, &d->t, d, options, stop, clock() + MOST_SECONDS * CLOCKS_PER_SEC, true};
  d->t = *best;
  for (int round = 0; round < MOST_ROUNDS && s.improved; round++) {
    s.improved = false;
    remove_instructions(&s);
    simplify_bench(&s);
    shrink_bodies(&s);
    shrink_fields(&s);
  }
  // What follows is cheap and does most for a reader, so it has time of its own.
  s.end = clock() + MOST_SECONDS * CLOCKS_PER_SEC / 3;
  drop_spare_tokens(&s);
  clear_unread(s.next);
  try_next(&s, true);
  for (int r = 0; r < WEFT_REGIONS && !best->may_race; r++) shrink_region(&s, r);
  if (!best->may_race) clear_data(&s);
}
