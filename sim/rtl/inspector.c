#include "sim/rtl/inspector.h"

static bool find_start(const inspector *self, const probe_range *range, uint64_t *start) {
  if (range->first_instr >= 0 && range->first_instr != self->device->first_index) return false;
  *start = range->address;
  if (range->space != SPACE_MEMORY) return true;
  const func_regions *regions = writes_regions(self->monitor);
  *start += range->region < 0 ? self->device->memory.origin : regions->base[range->region];
  return range->region < 0 || range->address < regions->size[range->region];
}

static void report(const inspector *self, int watch, const core_write *write, uint64_t cycle) {
  const probe_range *range = &self->options->watches[watch];
  uint64_t start;
  if (range->space != write->space || !find_start(self, range, &start)) return;
  // Differences, unlike sums, do not wrap at the top of a 64-bit bus.
  uint64_t offset = write->address > start ? write->address - start : 0, skipped = start + offset - write->address;
  if (offset >= range->bytes || skipped >= write->bytes) return;
  uint64_t bytes = write->bytes - skipped < range->bytes - offset ? write->bytes - skipped : range->bytes - offset;
  probe_hit hit = {cycle, watch, offset, (uint32_t)bytes, write->data + skipped, .index = -1};
  if (write->index != WRITE_STRAY) {
    hit.index = self->device->first_index + write->index;
    hit.instr = self->device->code + (size_t)write->index * WEFT_INSTR_BYTES;
  }
  self->options->hit(&hit);
}

void inspector_report(const inspector *self, const core_write *writes, int count, uint64_t cycle) {
  for (const core_write *write = writes; write < writes + count; write++) {
    if (write->space == WEFT_SRAM_TABLE && write->bank > 0) continue;  // a copy
    for (int watch = 0; watch < self->options->watch_count; watch++) report(self, watch, write, cycle);
  }
}

static uint8_t byte_at(const inspector *self, int space, uint64_t address) {
  const sim_memory *memory = &self->device->memory;
  if (space != SPACE_MEMORY) return *srams_at(writes_srams(self->monitor), space, (uint32_t)address);
  return address - memory->origin < memory->size ? *sim_memory_at(memory, address) : 0;
}

void inspector_read_cells(const inspector *self, uint32_t *values) {
  for (int i = 0; i < self->options->cell_count; i++) {
    const probe_range *range = &self->options->cells[i].range;
    uint64_t start;
    if (!find_start(self, range, &start)) continue;
    values[i] = 0;
    for (uint64_t b = range->bytes; b-- > 0;) values[i] = values[i] << 8 | byte_at(self, range->space, start + b);
  }
}

void inspector_dump(const inspector *self, uint64_t cycle) {
  probe_options *options = self->options;
  if (!options || !options->dump[0] || options->dumped) return;
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) srams_copy(writes_srams(self->monitor), sram, options->dump[sram]);
  options->dump_cycle = cycle;
  options->dumped = true;
}
