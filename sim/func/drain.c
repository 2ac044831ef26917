#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "sim/func/units.h"

// ---- Faults

static bool uses_params(const weft_drain_fields *f) {
  return f->biased || (f->per_channel && f->output != WEFT_OUTPUT_INT32);
}

// Checks channels `first` to `end` of one pixel.
static int check_channels(const func_machine *machine, const weft_drain_fields *f, int64_t y, int64_t x, int64_t first,
                          int64_t end) {
  const weft_config *config = &machine->config;
  const func_regions *regions = &machine->regions;
  int64_t pixel = y * f->width + x, size = func_result_bytes(f), target = func_drain_target(f, y, x);
  bool to_memory = f->target == WEFT_TARGET_MEMORY;
  if (to_memory && (!(regions->writable >> f->region & 1) || target + end * size > regions->size[f->region])) {
    return WEFT_FAULT_REGION;
  }
  if ((!to_memory && target + end * size > weft_sram_bytes(config, WEFT_SRAM_ACT)) ||
      f->acc + pixel * func_blocks(config, f->channels) + func_blocks(config, end) > weft_acc_rows(config) ||
      (uses_params(f) && f->param + end > config->param_channels) ||
      (f->output == WEFT_OUTPUT_ADD &&
       f->side + pixel * f->side_pitch + end > weft_sram_bytes(config, WEFT_SRAM_SIDE))) {
    return WEFT_FAULT_SRAM;
  }
  if (to_memory && sim_memory_fails(machine->memory, func_address(machine, f->region, (uint32_t)target) + first * size,
                                    (end - first) * size)) {
    return WEFT_FAULT_WRITE_ERROR;
  }
  return WEFT_FAULT_NONE;
}

// The first chunk that breaks a rule decides the cause.
static int first_fault(const func_machine *machine, const weft_drain_fields *f, int64_t y, int64_t x) {
  int64_t chunk = weft_drain_chunk(&machine->config, f);
  int fault = WEFT_FAULT_NONE;
  for (int64_t c = 0; c < f->channels && fault == WEFT_FAULT_NONE; c += chunk) {
    fault = check_channels(machine, f, y, x, c, least(c + chunk, f->channels));
  }
  return fault;
}

int func_check_drain(const func_machine *machine, const weft_drain_fields *f) {
  for (int64_t y = 0; y < f->height; y++) {
    for (int64_t x = 0; x < f->width; x++) {
      if (check_channels(machine, f, y, x, 0, f->channels) != WEFT_FAULT_NONE) return first_fault(machine, f, y, x);
    }
  }
  return WEFT_FAULT_NONE;
}

// ---- Results

static inline int64_t scale_fixed(int32_t v, int64_t multiplier, int shift) {
  int left = shift > 0 ? shift : 0, right = shift < 0 ? -shift : 0;
  int64_t t = ((int32_t)((uint32_t)v << left) * multiplier + (INT64_C(1) << 30)) >> 31;
  int64_t magnitude = ((t < 0 ? -t : t) + ((INT64_C(1) << right) >> 1)) >> right;
  return t < 0 ? -magnitude : magnitude;
}

// Each conversion to float is one rounding to 24 bits. The product between them and the division are exact.
static inline int64_t scale_float(int32_t v, int64_t multiplier, int shift) {
  float product = (float)((int64_t)(float)v * multiplier);
  return (int64_t)rintf(product / (float)(UINT64_C(1) << (31 - shift)));
}

// The product is under 2^62, so half a step can be added to it.
static inline int64_t scale_single(int32_t v, int64_t multiplier, int shift) {
  int right = 31 - shift;
  int64_t magnitude = (llabs(v * multiplier) + (int64_t)(UINT64_C(1) << right >> 1)) >> right;
  return v < 0 ? -magnitude : magnitude;
}

static inline int64_t scale(int32_t v, weft_rule_code rule, int64_t multiplier, int shift) {
  switch (rule) {
    case WEFT_RULE_FIXED: return scale_fixed(v, multiplier, shift);
    case WEFT_RULE_FLOAT: return scale_float(v, multiplier, shift);
    case WEFT_RULE_SINGLE: return scale_single(v, multiplier, shift);
  }
  return 0;
}

static inline int32_t rescale(int32_t v, int64_t rule, int64_t multiplier, int64_t shift, int64_t zero, int64_t low,
                              int64_t high) {
  return (int32_t)least(most(scale(v, (weft_rule_code)rule, multiplier, (int)shift) + zero, low), high);
}

static inline uint32_t word_at(const uint8_t *sram, int64_t index) {
  uint32_t word;
  memcpy(&word, sram + 4 * index, sizeof word);
  return word;
}

static inline uint32_t byte_of(const func_machine *machine, const weft_drain_fields *f, uint32_t sum, int64_t c) {
  int64_t multiplier = f->multiplier, shift = f->shift;
  if (f->per_channel) {
    multiplier = word_at(machine->sram[WEFT_SRAM_MULTIPLIER], f->param + c) & INT32_MAX;
    shift = ((machine->sram[WEFT_SRAM_SHIFT][f->param + c] & 63) ^ 32) - 32;
  }
  return (uint32_t)rescale((int32_t)sum, f->rule, multiplier, shift, f->zero, f->low, f->high);
}

static inline uint32_t added(const func_machine *machine, const weft_drain_fields *f, uint32_t entry, int64_t pixel,
                             int64_t c) {
  uint8_t side = machine->sram[WEFT_SRAM_SIDE][f->side + pixel * f->side_pitch + c];
  entry += word_at(machine->sram[WEFT_SRAM_TABLE], 256 + side);
  return (uint32_t)rescale((int32_t)entry, f->add_rule, f->add_multiplier, f->add_shift, f->add_zero, f->add_low,
                           f->add_high);
}

static inline uint32_t result_of(const func_machine *machine, const weft_drain_fields *f, uint32_t sum, int64_t pixel,
                                 int64_t c) {
  const uint8_t *table = machine->sram[WEFT_SRAM_TABLE];
  if (f->biased) sum += word_at(machine->sram[WEFT_SRAM_BIAS], f->param + c);
  uint32_t q = f->output == WEFT_OUTPUT_INT32 ? 0 : byte_of(machine, f, sum, c);
  switch ((weft_output_code)f->output) {
    case WEFT_OUTPUT_INT32: return sum;
    case WEFT_OUTPUT_BYTE: return q;
    case WEFT_OUTPUT_TABLE: return word_at(table, q & 255);
    case WEFT_OUTPUT_ADD: return added(machine, f, word_at(table, q & 255), pixel, c);
  }
  return 0;
}

static inline uint8_t *pixel_results(const func_machine *machine, const weft_drain_fields *f, int64_t y, int64_t x) {
  uint32_t offset = func_drain_target(f, y, x);
  switch ((weft_target_code)f->target) {
    case WEFT_TARGET_MEMORY: break;
    case WEFT_TARGET_ACT: return machine->sram[WEFT_SRAM_ACT] + offset;
  }
  return machine->output + (func_address(machine, f->region, offset) - machine->memory->origin);
}

void func_drain(func_machine *shared, const weft_drain_fields *fields) {
  // Copies, so that the compiler need not reload them after each byte that is stored.
  const func_machine machine = *shared;
  const weft_drain_fields f = *fields;
  int64_t blocks = func_blocks(&machine.config, f.channels);
  for (int64_t y = 0, pixel = 0; y < f.height; y++) {
    for (int64_t x = 0; x < f.width; x++, pixel++) {
      const uint32_t *sums = machine.acc + (f.acc + pixel * blocks) * machine.config.array_size;
      uint8_t *to = pixel_results(&machine, &f, y, x);
      for (int64_t c = 0; c < f.channels; c++) {
        uint32_t result = result_of(&machine, &f, sums[c], pixel, c);
        if (f.output == WEFT_OUTPUT_INT32) {
          memcpy(to + 4 * c, &result, sizeof result);
        } else {
          to[c] = (uint8_t)result;
        }
      }
    }
  }
}
