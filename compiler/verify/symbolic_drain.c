// The output pipeline on terms, and the check for overflow.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/verify/footprint.h"
#include "compiler/verify/symbolic.h"

// A rescale or table that depends on the inputs has no meaning to compare.
enum { NOT_CONSTANT = -1 };

typedef struct {
  sum bias;
  int64_t rescale;
} channel_setup;

typedef struct {
  symbolic_core *core;
  const weft_drain_fields *d;
  channel_setup *channels;
  int64_t table;
  bool overflowed;
} drain_run;

static bool constant_int32(const symbolic_core *core, int sram, int64_t entry, int32_t *value) {
  sum word = term_int32(core->terms, &core->spaces[sram][4 * entry]);
  *value = word.field == 0 ? (int32_t)(int64_t)word.centre : 0;
  return word.field == 0;
}

static rescale device_rescale(int64_t rule, int64_t multiplier, int64_t shift, int64_t zero, int64_t low,
                              int64_t high) {
  return (rescale){.formula = RESCALE_DEVICE,
                   .rule = (int32_t)rule,
                   .multiplier = (int32_t)multiplier,
                   .shift = (int32_t)shift,
                   .zero = (int32_t)zero,
                   .low = (int32_t)low,
                   .high = (int32_t)high};
}

static int64_t channel_rescale(const drain_run *r, int64_t channel) {
  const weft_drain_fields *d = r->d;
  rescale f = device_rescale(d->rule, d->multiplier, d->shift, d->zero, d->low, d->high);
  if (d->per_channel) {
    term shift = r->core->spaces[WEFT_SRAM_SHIFT][d->param + channel];
    if (shift >= BYTE_VALUES || !constant_int32(r->core, WEFT_SRAM_MULTIPLIER, d->param + channel, &f.multiplier)) {
      return NOT_CONSTANT;
    }
    f.multiplier &= INT32_MAX;
    f.shift = (int32_t)((shift + 32) & 63) - 32;
  }
  return terms_number_rescale(r->core->terms, &f);
}

// All that an add does after its first rescale.
typedef struct {
  int32_t entries[2 * TABLE_ENTRIES];
  rescale last;
} add_stage;

static weft_status add_table(drain_run *r, const add_stage *stage) {
  memo *known = &r->core->adds;
  known->key_bytes = sizeof *stage;
  known->value_bytes = sizeof r->table;
  uint32_t number;
  bool fresh;
  WEFT_TRY(memo_find(known, stage, &number, &fresh));
  int64_t *table = memo_value(known, number);
  if (fresh) {
    uint8_t results[BYTE_PAIRS];
    for (int pair = 0; pair < BYTE_PAIRS; pair++) {
      uint32_t total = (uint32_t)stage->entries[pair >> 8] + (uint32_t)stage->entries[TABLE_ENTRIES + (uint8_t)pair];
      results[pair] = rescale_apply(&stage->last, (int32_t)total);
    }
    *table = terms_number_pair_table(r->core->terms, results);
  }
  r->table = *table;
  return WEFT_OK;
}

static weft_status set_up_table(drain_run *r) {
  const weft_drain_fields *d = r->d;
  add_stage stage = {
      .last = device_rescale(d->add_rule, d->add_multiplier, d->add_shift, d->add_zero, d->add_low, d->add_high)};
  r->table = NOT_CONSTANT;
  for (int entry = 0; entry < (d->output == WEFT_OUTPUT_ADD ? 2 : 1) * TABLE_ENTRIES; entry++) {
    if (!constant_int32(r->core, WEFT_SRAM_TABLE, entry, &stage.entries[entry])) return WEFT_OK;
  }
  if (d->output == WEFT_OUTPUT_ADD) return add_table(r, &stage);
  uint8_t low_bytes[BYTE_VALUES];
  for (int entry = 0; entry < TABLE_ENTRIES; entry++) low_bytes[entry] = stage.entries[entry];
  r->table = terms_number_table(r->core->terms, low_bytes);
  return WEFT_OK;
}

static weft_status set_up(drain_run *r) {
  const weft_drain_fields *d = r->d;
  for (int64_t c = 0; c < d->channels; c++) {
    if (d->biased)
      r->channels[c].bias = term_int32(r->core->terms, &r->core->spaces[WEFT_SRAM_BIAS][4 * (d->param + c)]);
    if (d->output != WEFT_OUTPUT_INT32) r->channels[c].rescale = channel_rescale(r, c);
  }
  return d->output == WEFT_OUTPUT_TABLE || d->output == WEFT_OUTPUT_ADD ? set_up_table(r) : WEFT_OK;
}

// Wraps on the way cancel, so only the sum that a drain or a step reads matters.
void symbolic_bound_sum(symbolic_core *core, sum total, size_t lane, const char *noun, int64_t number, bool *reported) {
  verify_report *report = core->v->report;
  if (sum_fits_int32(total)) {
    uint64_t reach = (int64_t)(fabs(total.centre) + total.radius);
    if (reach > report->greatest_sum) report->greatest_sum = reach;
  } else if (!*reported) {
    *reported = true;
    uint64_t row = lane / core->v->program->config.array_size;
    report_finding(core->v, VERIFY_OVERFLOW, core->instr, (verify_range){WEFT_SRAM_ACC, row, row},
                   "the sum of %s %" PRId64 " is only bounded by %.0f and %.0f, so it can leave int32", noun, number,
                   total.centre - total.radius, total.centre + total.radius);
  }
}

// A word that the drain adds nothing to is not a sum: it may be a float, or wrap on purpose.
static bool is_word(const drain_run *r, size_t lane) { return r->core->origins[lane] != FROM_SUMS && !r->d->biased; }

static sum biased_sum(const drain_run *r, size_t lane, int64_t channel) {
  return sum_add(r->core->accumulators[lane], r->channels[channel].bias);
}

static void check_overflow(drain_run *r, size_t lane, int64_t channel) {
  bool any_bias = r->channels[channel].bias.radius >= INT32_MAX;
  r->core->v->report->runtime_bias |= any_bias;
  sum total = any_bias ? r->core->accumulators[lane] : biased_sum(r, lane, channel);
  symbolic_bound_sum(r->core, total, lane, "channel", channel, &r->overflowed);
}

static void write_int32(const drain_run *r, size_t lane, int64_t channel, term *result) {
  const symbolic_core *core = r->core;
  if (!is_word(r, lane)) {
    term_bytes_of(core->terms, biased_sum(r, lane, channel), result);
  } else if (core->origins[lane] == FROM_LOAD) {
    memcpy(result, core->words[lane].bytes, sizeof core->words->bytes);
  } else {
    term_bytes_of_word(core->terms, core->words[lane].value, ANY_INT32, sizeof(uint32_t), result);
  }
}

static term rescaled(const drain_run *r, size_t lane, int64_t channel) {
  terms *t = r->core->terms;
  uint32_t function = r->channels[channel].rescale;
  const rescale *f = is_word(r, lane) && t->status == WEFT_OK ? memo_key(&t->rescales, function) : NULL;
  if (!f || !rescale_only_narrows(f)) return term_rescale(t, biased_sum(r, lane, channel), function);
  word narrowed = word_narrow(t->seed, r->core->words[lane].value, f->zero, f->low, f->high);
  term byte;
  term_bytes_of_word(t, narrowed, (interval){f->low, f->high}, 1, &byte);
  return byte;
}

// Writes one result. Returns 0 if it is one of the graph's terms, and otherwise the first that is not.
static term drain_element(const drain_run *r, size_t lane, uint32_t pixel, int64_t channel, term *result) {
  terms *t = r->core->terms;
  const weft_drain_fields *d = r->d;
  term q = 0;
  if (d->output == WEFT_OUTPUT_INT32) {
    write_int32(r, lane, channel, result);
  } else if (r->channels[channel].rescale == NOT_CONSTANT || r->table == NOT_CONSTANT) {
    *result = term_unknown(t);
  } else {
    *result = q = rescaled(r, lane, channel);
    if (d->output == WEFT_OUTPUT_TABLE) *result = term_look_up(t, q, r->table);
    if (d->output == WEFT_OUTPUT_ADD) {
      term side = r->core->spaces[WEFT_SRAM_SIDE][(uint32_t)(d->side + pixel * d->side_pitch + channel)];
      *result = term_look_up_pair(t, q, side, r->table);
    }
  }
  return *result < t->supplied ? 0 : q >= t->supplied ? q : *result;
}

static void drain_pixel(drain_run *r, uint32_t pixel) {
  symbolic_core *core = r->core;
  const weft_drain_fields *d = r->d;
  const weft_config *config = &core->v->program->config;
  size_t lane = (d->acc + (size_t)pixel * acc_blocks(config, d->channels)) * config->array_size;
  uint32_t address = drain_address(d, pixel), size = drain_result_bytes(d);
  int space = drain_space(d);
  for (int64_t c = 0; c < d->channels; c++) terms_prefetch(core->terms, biased_sum(r, lane + c, c));
  for (int64_t c = 0; c < d->channels; c++, lane++, address += size) {
    if (!is_word(r, lane)) check_overflow(r, lane, c);
    term stray = drain_element(r, lane, pixel, c, &core->spaces[space][address]);
    if (!stray || core->stray.value) continue;
    core->stray =
        (stray_result){stray, core->instr, pixel / d->width, pixel % d->width, c, {space, address, address + size - 1}};
  }
}

weft_status symbolic_drain(symbolic_core *core, const weft_drain_fields *d) {
  drain_run r = {.core = core, .d = d, .channels = calloc(d->channels, sizeof *r.channels)};
  if (!r.channels) return WEFT_OUT_OF_MEMORY();
  weft_status status = set_up(&r);
  for (uint32_t pixel = 0; status == WEFT_OK && pixel < d->height * d->width; pixel++) drain_pixel(&r, pixel);
  free(r.channels);
  return status;
}
