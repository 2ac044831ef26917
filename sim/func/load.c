#include <string.h>

#include "sim/func/units.h"

static int check_row(const func_machine *machine, const weft_load_fields *load, uint64_t source, uint64_t target) {
  uint64_t address = func_address(machine, load->region, (uint32_t)source), bytes = load->bytes;
  bool misaligned = func_load_misaligned(&machine->config, load, address, target);
  if (source + bytes > machine->regions.size[load->region]) return WEFT_FAULT_REGION;
  if (target + bytes > weft_sram_bytes(&machine->config, (int)load->sram) || misaligned) return WEFT_FAULT_SRAM;
  return sim_memory_fails(machine->memory, address, bytes) ? WEFT_FAULT_READ_ERROR : WEFT_FAULT_NONE;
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
  for (int64_t p = 0; p < load->planes; p++) {
    for (int64_t r = 0; r < load->rows; r++) {
      uint64_t address = func_address(machine, load->region, func_load_source(load, p, r));
      memcpy(machine->sram[load->sram] + func_load_target(load, p, r), sim_memory_at(machine->memory, address),
             load->bytes);
    }
  }
}
