// The order of retirement is a legal order for any program without a race, so `func` may follow it. An SRAM is compared
// at the edge that lands the instruction's last write, before any later instruction's.
#include "sim/rtl/lockstep.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/func/body.h"
#include "sim/func/registers.h"
#include "sim/rtl/locate.h"

enum { MOST_BANKS = 128 };

// One memory of the instruction set, as the Verilog spreads it over weft_sram instances: in `sets` contiguous parts,
// each of which interleaves its words over its banks.
typedef struct {
  size_t count, sets;
  core_memory parts[MOST_BANKS];
} banks;

struct lockstep {
  sim_device *device;
  func_machine machine;
  func_registers registers;
  sim_memory expected;  // where func's drains write
  banks sram[WEFT_SRAM_COUNT];
  uint32_t last_drain_started;
};

// ---- The Verilog's memories

// Appends a set.
static weft_status find_banks(const core_interface *interface, core *instance, const char *owner, const char *name,
                              banks *found) {
  char path[128];
  size_t first = found->count;
  for (found->sets++; found->count < MOST_BANKS; found->count++) {
    snprintf(path, sizeof path, "%s[%zu].%s", owner, found->count - first, name);
    if (!interface->find_memory(instance, path, &found->parts[found->count])) break;
  }
  return found->count > first ? WEFT_OK : WEFT_FAIL(WEFT_INTERNAL, "lockstep: the core has no memory %s", path);
}

static weft_status find_memories(lockstep *self, const core_interface *interface, core *instance) {
  static const struct {
    weft_sram_code sram;
    const char *owner, *name;
  } sets[] = {
      {WEFT_SRAM_ACT, "act_sram.halves[0].set.banks", "sram"},
      {WEFT_SRAM_ACT, "act_sram.halves[1].set.banks", "sram"},
      {WEFT_SRAM_WEIGHT, "weight_sram.set.banks", "sram"},
      {WEFT_SRAM_SIDE, "drain.side_sram.set.banks", "sram"},
      {WEFT_SRAM_BIAS, "drain.bias_sram.set.banks", "sram"},
      {WEFT_SRAM_MULTIPLIER, "drain.multiplier_sram.set.banks", "sram"},
      {WEFT_SRAM_SHIFT, "drain.shift_sram.set.banks", "sram"},
      {WEFT_SRAM_TABLE, "tables.lanes", "lookup.sram"},
  };
  for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
    WEFT_TRY(find_banks(interface, instance, sets[i].owner, sets[i].name, &self->sram[sets[i].sram]));
  }
  banks *body = &self->sram[WEFT_SRAM_BODY];
  body->count = interface->find_memory(instance, "lanes.vector.sequencer.body", body->parts);
  if (interface->config.vector_lanes && !body->count) return WEFT_FAIL(WEFT_INTERNAL, "lockstep: the core has no body");
  return find_banks(interface, instance, "accumulators.banks", "sram", &self->sram[WEFT_SRAM_ACC]);
}

weft_status lockstep_create(sim_device *device, const core_interface *interface, core *instance, lockstep **created) {
  lockstep *self = *created = calloc(1, sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  self->device = device;
  WEFT_TRY(sim_memory_create(&self->expected, device->memory.size));
  WEFT_TRY(func_create(&self->machine, &interface->config, &device->memory, 0));
  self->machine.output = self->expected.bytes;
  return find_memories(self, interface, instance);
}

void lockstep_destroy(lockstep *self) {
  if (!self) return;
  func_destroy(&self->machine);
  sim_memory_destroy(&self->expected);
  free(self);
}

static const uint8_t *scratchpad_at(const banks *sram, size_t address) {
  size_t word_bytes = sram->parts[0].word_bytes, width = sram->count / sram->sets, word = address / word_bytes;
  size_t set_words = width * sram->parts[0].words;
  const core_memory *bank = &sram->parts[word / set_words * width + word % width];
  return bank->bytes + word % set_words / width * word_bytes + address % word_bytes;
}

// Valid to the end of the SRAM's word. Of the tables, this is the first copy.
static const uint8_t *bytes_at(const lockstep *self, int sram, size_t address) {
  const banks *memory = &self->sram[sram];
  if (sram < WEFT_SRAM_TABLE) return scratchpad_at(memory, address);
  size_t bank_bytes = memory->parts[0].words * memory->parts[0].word_bytes;
  return memory->parts[address / bank_bytes].bytes + address % bank_bytes;
}

// Each lane has its own copy of the tables. If any copy is not as expected, this is its byte.
static uint8_t sram_byte(const lockstep *self, int sram, uint32_t address) {
  const banks *memory = &self->sram[sram];
  if (sram != WEFT_SRAM_TABLE) return *bytes_at(self, sram, address);
  uint8_t expected = self->machine.sram[sram][address], byte = expected;
  for (size_t lane = 0; lane < memory->count && byte == expected; lane++) byte = memory->parts[lane].bytes[address];
  return byte;
}

static const uint32_t *acc_row(const lockstep *self, size_t row) {
  return (const uint32_t *)bytes_at(self, WEFT_SRAM_ACC, row * 4 * self->machine.config.array_size);
}

// What the SRAMs hold at a start is undefined, and must not count as a difference.
static void adopt_srams(lockstep *self) {
  func_machine *machine = &self->machine;
  for (int i = 0; i < WEFT_SRAM_COUNT; i++) {
    if (!self->sram[i].count) continue;
    size_t word_bytes = self->sram[i].parts[0].word_bytes;
    for (size_t at = 0; at < weft_sram_bytes(&machine->config, i); at += word_bytes) {
      memcpy(machine->sram[i] + at, bytes_at(self, i, at), word_bytes);
    }
  }
}

void lockstep_register_written(lockstep *self, uint32_t offset, uint32_t value) {
  if (func_register_write(&self->registers, &self->machine.config, offset, value) != FUNC_START) return;
  self->registers.busy = false;
  self->machine.regions = self->registers.regions;
  self->last_drain_started = 0;
  adopt_srams(self);
}

// ---- Comparisons

static weft_status differ(const char *place, int64_t got, int64_t expected) {
  return WEFT_FAIL(WEFT_MISMATCH, "%s: rtl has %" PRId64 ", func has %" PRId64, place, got, expected);
}

static weft_status compare_load(const lockstep *self, uint32_t index, const weft_load_fields *f) {
  for (int64_t p = 0; p < f->planes; p++) {
    for (int64_t r = 0; r < f->rows; r++) {
      for (uint32_t b = 0, address = func_load_target(f, p, r); b < f->bytes; b++, address++) {
        int8_t got = (int8_t)sram_byte(self, (int)f->sram, address),
               expected = (int8_t)self->machine.sram[f->sram][address];
        if (got == expected) continue;
        self->device->difference = locate_loaded(self->device, index, (int)f->region, func_load_source(f, p, r) + b);
        weft_set_error("plane=%" PRId64 " row=%" PRId64 " byte=%u, %s SRAM address %u", p, r, b,
                       weft_sram_values[f->sram].name, address);
        return differ(weft_last_error(), got, expected);
      }
    }
  }
  return WEFT_OK;
}

static weft_status compare_sums(const lockstep *self, uint32_t index, const weft_compute_fields *f) {
  int64_t n = self->machine.config.array_size, blocks = func_blocks(&self->machine.config, f->channels);
  for (int64_t i = 0; i < f->height * f->width * blocks; i++) {
    const uint32_t *got = acc_row(self, f->acc + i), *expected = self->machine.acc + (f->acc + i) * n;
    for (int64_t lane = 0; lane < n; lane++) {
      if (got[lane] == expected[lane]) continue;
      self->device->difference = locate_sum(self->device, &self->machine.config, index, f->acc + i, lane);
      weft_set_error("y=%" PRId64 " x=%" PRId64 " c=%" PRId64 ", accumulator row %" PRId64 " lane %" PRId64,
                     i / blocks / f->width, i / blocks % f->width, i % blocks * n + lane, f->acc + i, lane);
      return differ(weft_last_error(), (int32_t)got[lane], (int32_t)expected[lane]);
    }
  }
  return WEFT_OK;
}

// A drain retires a little after its last response, by when the next may have landed on the same bytes. Those are
// compared when that one retires.
static bool overwritten(const lockstep *self, uint32_t index, uint32_t address) {
  weft_instr later;
  for (uint32_t i = index + 1; i <= self->last_drain_started && locate_instruction(self->device, i, &later); i++) {
    if (later.header.opcode == WEFT_OP_DRAIN && later.drain.target == WEFT_TARGET_MEMORY &&
        locate_in_drain(&later.drain, address - (uint32_t)self->machine.regions.base[later.drain.region])) {
      return true;
    }
  }
  return false;
}

static weft_status compare_pixel(const lockstep *self, uint32_t index, const weft_drain_fields *f, int64_t y,
                                 int64_t x) {
  bool in_memory = f->target == WEFT_TARGET_MEMORY;
  uint32_t size = func_result_bytes(f), base = in_memory ? (uint32_t)self->machine.regions.base[f->region] : 0;
  const uint8_t *wanted = in_memory ? self->expected.bytes : self->machine.sram[WEFT_SRAM_ACT];
  for (uint32_t c = 0, address = base + func_drain_target(f, y, x); c < f->channels; c++, address += size) {
    uint32_t got = 0, expected = 0;
    bool differs = false;
    for (uint32_t b = 0; b < size; b++) {
      uint8_t byte = in_memory ? self->device->memory.bytes[address + b] : sram_byte(self, WEFT_SRAM_ACT, address + b);
      differs |= byte != wanted[address + b] && !(in_memory && overwritten(self, index, address + b));
      got |= (uint32_t)byte << 8 * b;
      expected |= (uint32_t)wanted[address + b] << 8 * b;
    }
    if (!differs) continue;
    self->device->difference = locate_result(self->device, index, address - base);
    if (in_memory) {
      weft_set_error("region %" PRId64 " offset %u (address 0x%x)", f->region, address - base, address);
    } else {
      weft_set_error("act SRAM address %u", address);
    }
    weft_set_error("y=%" PRId64 " x=%" PRId64 " c=%u, %s", y, x, c, weft_last_error());
    bool is_signed_byte = size == 1 && (f->output == WEFT_OUTPUT_ADD ? f->add_low : f->low) < 0;
    if (is_signed_byte) return differ(weft_last_error(), (int8_t)got, (int8_t)expected);
    return differ(weft_last_error(), (int32_t)got, (int32_t)expected);
  }
  return WEFT_OK;
}

static weft_status compare_drain(const lockstep *self, uint32_t index, const weft_drain_fields *f) {
  for (int64_t y = 0; y < f->height; y++) {
    for (int64_t x = 0; x < f->width; x++) WEFT_TRY(compare_pixel(self, index, f, y, x));
  }
  return WEFT_OK;
}

static weft_status compare_words(const lockstep *self, const func_body *body, func_cursor at, int64_t row) {
  int64_t n = self->machine.config.array_size, address = func_step_address(&self->machine.config, body, at, row);
  for (int lane = 0; lane < func_active_lanes(body, at); lane++, address++) {
    uint32_t got = acc_row(self, address / n)[address % n], expected = self->machine.acc[address];
    if (got == expected) continue;
    return WEFT_FAIL(WEFT_MISMATCH,
                     "row=%" PRId64 " step=%d iteration=%" PRId64 " lane=%d, accumulator word %" PRId64
                     ": rtl has 0x%08x, func has 0x%08x",
                     row, at.step, at.iteration, lane, address, got, expected);
  }
  return WEFT_OK;
}

static weft_status compare_stores(const lockstep *self, const weft_vector_fields *f) {
  func_body body;
  func_read_body(&self->machine, f, &body);
  for (int64_t row = 0; row < f->rows; row++) {
    for (func_cursor at = {0}; at.step < body.count; func_advance(&body, &at)) {
      if (body.steps[at.step].fields.stores) WEFT_TRY(compare_words(self, &body, at, row));
    }
  }
  return WEFT_OK;
}

static weft_status follow(lockstep *self, uint32_t index, const weft_instr *instr) {
  int fault = func_check(&self->machine, instr);
  if (fault != WEFT_FAULT_NONE) {
    return WEFT_FAIL(WEFT_MISMATCH, "its end: rtl retired it, func has the fault `%s`", weft_fault_values[fault].name);
  }
  func_execute(&self->machine, instr);
  switch (func_unit(instr)) {
    case WEFT_UNIT_LOAD: return compare_load(self, index, &instr->load);
    case WEFT_UNIT_MATRIX:
    case WEFT_UNIT_DEPTHWISE: return compare_sums(self, index, &instr->compute);
    case WEFT_UNIT_DRAIN: return compare_drain(self, index, &instr->drain);
    case WEFT_UNIT_VECTOR: return compare_stores(self, &instr->vector);
  }
  return WEFT_OK;
}

static weft_status retire(lockstep *self, uint32_t index) {
  weft_instr instr;
  uint32_t named = self->device->first_index + index;
  if (!locate_instruction(self->device, index, &instr))
    return WEFT_FAIL(WEFT_MISMATCH, "lockstep: rtl retired instruction %u, which is illegal", named);
  if (follow(self, index, &instr) == WEFT_OK) return WEFT_OK;
  self->device->blamed = index;
  return WEFT_FAIL(WEFT_MISMATCH, "lockstep: instruction %u (%s, layer %" PRId64 ") differs at %s", named,
                   weft_opcode_find(instr.header.opcode)->name, instr.header.layer, weft_last_error());
}

weft_status lockstep_check(lockstep *self, const core_trace *trace) {
  if (trace->start >> WEFT_QUEUE_DRAIN & 1) self->last_drain_started = trace->start_index[WEFT_QUEUE_DRAIN];
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
    if (trace->retire >> queue & 1) WEFT_TRY(retire(self, trace->retire_index[queue]));
  }
  return WEFT_OK;
}
