// The order of retirement is a legal order for any program without a race, so `func` may follow it. An SRAM is compared
// at the edge that lands the instruction's last write, before any later instruction's.
#include "sim/rtl/lockstep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "sim/func/body.h"
#include "sim/rtl/locate.h"

extern const weft_value_info weft_unit_values[];

enum { REMEMBERED_WRITES = 1 << 14 };

typedef struct {
  core_write write;
  uint64_t cycle;
} past_write;

struct lockstep {
  sim_bench *bench;
  sim_device *device;
  const write_monitor *monitor;
  const core_srams *srams;
  func_machine machine;
  sim_memory expected;  // where func's drains write
  uint32_t last_drain_started;
  bool failed;  // the core runs on until the driver has reset it, and only the first failure counts
  uint64_t failed_at;
  waves_focus focus;
  uint64_t write_count;  // of this run
  past_write past[REMEMBERED_WRITES];
};

weft_status lockstep_create(sim_bench *bench, const weft_config *config, const write_monitor *monitor,
                            lockstep **created) {
  lockstep *self = *created = calloc(1, sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  self->bench = bench;
  self->device = bench->device;
  self->monitor = monitor;
  self->srams = writes_srams(monitor);
  WEFT_TRY(sim_memory_create(&self->expected, self->device->memory.size));
  WEFT_TRY(func_create(&self->machine, config, &self->device->memory, 0));
  self->machine.output = self->expected.bytes;
  return WEFT_OK;
}

void lockstep_destroy(lockstep *self) {
  if (!self) return;
  func_destroy(&self->machine);
  sim_memory_destroy(&self->expected);
  free(self);
}

// What the SRAMs hold at a start is undefined, and must not count as a difference.
void lockstep_start(lockstep *self) {
  self->machine.regions = *writes_regions(self->monitor);
  self->last_drain_started = 0;
  self->write_count = 0;
  self->failed = false;
  self->focus = (waves_focus){0};
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) srams_copy(self->srams, sram, self->machine.sram[sram]);
}

waves_focus lockstep_focus(const lockstep *self, uint64_t cycle) {
  waves_focus focus = self->focus;
  if (focus.failed) focus.age += (uint32_t)(cycle - self->failed_at);
  return focus;
}

// ---- The Verilog's memories

// Each lane has its own copy of the tables. This is the first copy whose byte is not as expected, or the last.
static uint32_t table_copy(const lockstep *self, uint32_t address) {
  const sram_layout *tables = &self->srams->of[WEFT_SRAM_TABLE];
  uint32_t copy = 0;
  uint8_t expected = self->machine.sram[WEFT_SRAM_TABLE][address];
  while (copy + 1 < tables->count && tables->banks[copy].bytes[address] == expected) copy++;
  return copy;
}

static uint8_t sram_byte(const lockstep *self, int sram, uint32_t address) {
  if (sram != WEFT_SRAM_TABLE) return *srams_at(self->srams, sram, address);
  return self->srams->of[sram].banks[table_copy(self, address)].bytes[address];
}

// A quick way to see that bytes of an SRAM are right. It gives no answer for the tables.
static bool surely_equal(const lockstep *self, int sram, uint32_t address, int64_t bytes) {
  int64_t word_bytes = (int64_t)self->srams->of[sram].banks->word_bytes;
  for (int64_t part; bytes > 0; bytes -= part, address += part) {
    part = least(bytes, word_bytes - (address & (word_bytes - 1)));
    if (memcmp(srams_at(self->srams, sram, address), self->machine.sram[sram] + address, part) != 0) return false;
  }
  return sram != WEFT_SRAM_TABLE;
}

static const uint32_t *acc_row(const lockstep *self, size_t row) {
  return (const uint32_t *)srams_at(self->srams, WEFT_SRAM_ACC, row * 4 * self->machine.config.array_size);
}

// ---- Comparisons

static weft_status differ(const char *place, int64_t got, int64_t expected) {
  return WEFT_FAIL(WEFT_MISMATCH, "%s: rtl has %" PRId64 ", func has %" PRId64, place, got, expected);
}

// Notes where the wrong value lies, and the lane of its unit that made it.
static void point_at(lockstep *self, int space, int64_t address, int64_t lane) {
  self->focus =
      (waves_focus){.failed = true, .lane = (uint32_t)lane, .space = (uint32_t)space, .address = (uint32_t)address};
  if (space == SPACE_MEMORY) return;
  self->focus.bank = space == WEFT_SRAM_TABLE ? table_copy(self, address) : srams_bank(self->srams, space, address);
}

static weft_status compare_load(lockstep *self, uint32_t index, const weft_load_fields *f) {
  for (int64_t p = 0; p < f->planes; p++) {
    for (int64_t r = 0; r < f->rows; r++) {
      if (surely_equal(self, (int)f->sram, func_load_target(f, p, r), f->bytes)) continue;
      for (uint32_t b = 0, address = func_load_target(f, p, r); b < f->bytes; b++, address++) {
        int8_t got = (int8_t)sram_byte(self, (int)f->sram, address),
               expected = (int8_t)self->machine.sram[f->sram][address];
        if (got == expected) continue;
        point_at(self, (int)f->sram, address, 0);
        self->device->difference = locate_loaded(self->device, index, (int)f->region, func_load_source(f, p, r) + b);
        weft_set_error("plane=%" PRId64 " row=%" PRId64 " byte=%u, %s SRAM address %u", p, r, b,
                       weft_sram_values[f->sram].name, address);
        return differ(weft_last_error(), got, expected);
      }
    }
  }
  return WEFT_OK;
}

static weft_status compare_sums(lockstep *self, uint32_t index, const weft_compute_fields *f) {
  int64_t n = self->machine.config.array_size, blocks = func_blocks(&self->machine.config, f->channels);
  for (int64_t i = 0; i < f->height * f->width * blocks; i++) {
    const uint32_t *got = acc_row(self, f->acc + i), *expected = self->machine.acc + (f->acc + i) * n;
    if (memcmp(got, expected, 4 * n) == 0) continue;
    for (int64_t lane = 0; lane < n; lane++) {
      if (got[lane] == expected[lane]) continue;
      point_at(self, WEFT_SRAM_ACC, 4 * ((f->acc + i) * n + lane), lane);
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

static weft_status compare_pixel(lockstep *self, uint32_t index, const weft_drain_fields *f, int64_t y, int64_t x) {
  bool in_memory = f->target == WEFT_TARGET_MEMORY;
  uint32_t size = func_result_bytes(f), base = in_memory ? (uint32_t)self->machine.regions.base[f->region] : 0;
  const uint8_t *wanted = in_memory ? self->expected.bytes : self->machine.sram[WEFT_SRAM_ACT];
  uint32_t address = base + func_drain_target(f, y, x);
  if (in_memory ? memcmp(self->device->memory.bytes + address, wanted + address, f->channels * size) == 0
                : surely_equal(self, WEFT_SRAM_ACT, address, f->channels * size)) {
    return WEFT_OK;
  }
  for (uint32_t c = 0; c < f->channels; c++, address += size) {
    uint32_t got = 0, expected = 0;
    bool differs = false;
    for (uint32_t b = 0; b < size; b++) {
      uint8_t byte = in_memory ? self->device->memory.bytes[address + b] : sram_byte(self, WEFT_SRAM_ACT, address + b);
      differs |= byte != wanted[address + b] && !(in_memory && overwritten(self, index, address + b));
      got |= (uint32_t)byte << 8 * b;
      expected |= (uint32_t)wanted[address + b] << 8 * b;
    }
    if (!differs) continue;
    point_at(self, in_memory ? SPACE_MEMORY : WEFT_SRAM_ACT, address, c % weft_drain_chunk(&self->machine.config, f));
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

static weft_status compare_drain(lockstep *self, uint32_t index, const weft_drain_fields *f) {
  for (int64_t y = 0; y < f->height; y++) {
    for (int64_t x = 0; x < f->width; x++) WEFT_TRY(compare_pixel(self, index, f, y, x));
  }
  return WEFT_OK;
}

static weft_status compare_words(lockstep *self, const func_body *body, func_cursor at, int64_t row) {
  int64_t n = self->machine.config.array_size, address = func_step_address(&self->machine.config, body, at, row);
  if (surely_equal(self, WEFT_SRAM_ACC, 4 * address, 4 * func_active_lanes(body, at))) return WEFT_OK;
  for (int lane = 0; lane < func_active_lanes(body, at); lane++, address++) {
    uint32_t got = acc_row(self, address / n)[address % n], expected = self->machine.acc[address];
    if (got == expected) continue;
    point_at(self, WEFT_SRAM_ACC, 4 * address, lane % weft_vector_lanes(&self->machine.config));
    return WEFT_FAIL(WEFT_MISMATCH,
                     "row=%" PRId64 " step=%d iteration=%" PRId64 " lane=%d, accumulator word %" PRId64
                     ": rtl has 0x%08x, func has 0x%08x",
                     row, at.step, at.iteration, lane, address, got, expected);
  }
  return WEFT_OK;
}

static weft_status compare_stores(lockstep *self, const weft_vector_fields *f) {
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

// Adds the cycle in which the instruction last wrote the wrong value's place, if that is remembered.
static void add_cycle_of_write(lockstep *self, uint32_t index) {
  waves_focus *focus = &self->focus;
  for (uint64_t i = self->write_count; i-- > 0 && self->write_count - i <= REMEMBERED_WRITES;) {
    const past_write *past = &self->past[i % REMEMBERED_WRITES];
    if (past->write.index != (int32_t)index || focus->address - (uint32_t)past->write.address >= past->write.bytes)
      continue;
    focus->age = (uint32_t)(bench_cycle(self->bench) - past->cycle);
    weft_set_error("%s; written in cycle %" PRIu64, weft_last_error(), past->cycle);
    return;
  }
  if (self->write_count <= REMEMBERED_WRITES) weft_set_error("%s; it never wrote there", weft_last_error());
}

static weft_status retire(lockstep *self, uint32_t index) {
  weft_instr instr;
  uint32_t named = self->device->first_index + index;
  if (!locate_instruction(self->device, index, &instr))
    return WEFT_FAIL(WEFT_MISMATCH, "lockstep: rtl retired instruction %u, which is illegal", named);
  if (follow(self, index, &instr) == WEFT_OK) return WEFT_OK;
  self->device->blamed = index;
  self->focus.unit = func_unit(&instr);
  if (self->focus.failed) add_cycle_of_write(self, index);
  return WEFT_FAIL(WEFT_MISMATCH, "lockstep: instruction %u (%s, layer %" PRId64 ") differs at %s", named,
                   weft_opcode_find(instr.header.opcode)->name, instr.header.layer, weft_last_error());
}

// ---- Stray writes

static void name_place(const lockstep *self, const core_write *stray) {
  const func_regions *regions = &self->machine.regions;
  if (stray->space != SPACE_MEMORY) {
    weft_set_error("%s SRAM address %" PRIu64 " (bank %d)", weft_sram_values[stray->space].name, stray->address,
                   stray->bank);
    return;
  }
  weft_set_error("address 0x%" PRIx64 " (in no region)", stray->address);
  for (int r = 0; r < WEFT_REGIONS; r++) {
    uint64_t offset = stray->address - regions->base[r];
    if (offset >= regions->size[r]) continue;
    weft_set_error("region %d offset %" PRIu64 " (address 0x%" PRIx64 ")", r, offset, stray->address);
  }
}

static void blame_suspects(lockstep *self, const core_write *stray) {
  uint32_t suspects[WEFT_QUEUE_COUNT];
  int count = writes_suspects(self->monitor, stray, suspects);
  if (!count) weft_set_error("%s, while no unit with a port there had an instruction", weft_last_error());
  weft_instr instr;
  for (int i = 0; i < count && locate_instruction(self->device, suspects[i], &instr); i++) {
    const weft_opcode_info *info = weft_opcode_find(instr.header.opcode);
    weft_set_error("%s%s by the %s unit in instruction %u (%s, layer %" PRId64 ")", weft_last_error(), i ? " or" : ",",
                   weft_unit_values[info->unit].name, self->device->first_index + suspects[i], info->name,
                   instr.header.layer);
    if (count == 1) self->device->blamed = suspects[i];
  }
}

static weft_status report_stray(lockstep *self, const core_write *stray) {
  self->bench->failed_before_edge = true;
  self->focus = (waves_focus){true,
                              .stray = true,
                              .age = 1,
                              .space = (uint32_t)stray->space,
                              .bank = (uint32_t)stray->bank,
                              .address = (uint32_t)stray->address};
  name_place(self, stray);
  blame_suspects(self, stray);
  return WEFT_FAIL(WEFT_MISMATCH, "lockstep: a stray write of %u byte%s at %s", stray->bytes,
                   stray->bytes == 1 ? "" : "s", weft_last_error());
}

static weft_status check(lockstep *self, const core_write *writes, int count, const core_trace *trace) {
  for (const core_write *write = writes; write < writes + count; write++) {
    if (write->index == WRITE_STRAY) return report_stray(self, write);
    self->past[self->write_count++ % REMEMBERED_WRITES] = (past_write){*write, bench_cycle(self->bench) - 1};
  }
  if (!(trace->start | trace->retire) || !self->bench->running || self->device->may_race) return WEFT_OK;
  if (trace->start >> WEFT_QUEUE_DRAIN & 1) self->last_drain_started = trace->start_index[WEFT_QUEUE_DRAIN];
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
    if (trace->retire >> queue & 1) WEFT_TRY(retire(self, trace->retire_index[queue]));
  }
  return WEFT_OK;
}

weft_status lockstep_check(lockstep *self, const core_write *writes, int count, const core_trace *trace) {
  if (self->failed) return WEFT_OK;
  weft_status status = check(self, writes, count, trace);
  self->failed = status != WEFT_OK;
  self->failed_at = self->bench->total;
  return status;
}
