#include <string.h>

#include "sim/func/units.h"

// Goes burst by burst, because the first burst that breaks a rule decides the cause.
static int check_row(const func_machine *machine, const weft_load_fields *load, uint64_t source, uint64_t target) {
  uint32_t bus_bytes = machine->config.bus_bytes, span = bus_bytes * WEFT_BURST_BEATS;
  uint32_t base = machine->regions.base[load->region], capacity = weft_sram_bytes(&machine->config, (int)load->sram);
  bool misaligned =
      load->sram == WEFT_SRAM_TABLE && ((base + source) | target | (uint64_t)load->bytes) % bus_bytes != 0;
  for (int64_t done = 0, bytes; done < load->bytes; done += bytes) {
    uint32_t address = (uint32_t)(base + source + done);
    bytes = least_of(load->bytes - done, span - (address & (span - 1)));
    if (source + done + bytes > machine->regions.size[load->region]) return WEFT_FAULT_REGION;
    if (target + done + bytes > capacity || misaligned) return WEFT_FAULT_SRAM;
    if (sim_memory_fails(machine->memory, address, bytes)) return WEFT_FAULT_READ_ERROR;
  }
  return WEFT_FAULT_NONE;
}

int func_check_load(const func_machine *machine, const weft_load_fields *load) {
  for (int64_t p = 0; p < load->planes; p++) {
    for (int64_t r = 0; r < load->rows; r++) {
      int fault = check_row(machine, load, func_load_source(load, p, r), func_load_target(load, p, r));
      if (fault != WEFT_FAULT_NONE) return fault;
    }
  }
  return WEFT_FAULT_NONE;
}

void func_load(func_machine *machine, const weft_load_fields *load) {
  const uint8_t *region = machine->memory->bytes + machine->regions.base[load->region];
  for (int64_t p = 0; p < load->planes; p++) {
    for (int64_t r = 0; r < load->rows; r++) {
      memcpy(machine->sram[load->sram] + func_load_target(load, p, r), region + func_load_source(load, p, r),
             load->bytes);
    }
  }
}
