#include "sim/func/registers.h"

// Whether `offset` is in the register of so many words at `start`, and if so which word.
static bool within(uint32_t offset, uint32_t start, uint32_t words, uint32_t *word) {
  *word = (offset - start) / 4;
  return offset >= start && *word < words;
}

static uint32_t half(uint64_t counter, uint32_t word) { return (uint32_t)(counter >> word % 2 * 32); }

uint32_t func_register_read(const func_registers *r, const weft_config *config, uint32_t offset) {
  switch (offset) {
    case WEFT_REG_ID: return WEFT_ID;
    case WEFT_REG_VERSION: return WEFT_ISA_VERSION;
    case WEFT_REG_STATUS:
      return r->busy << WEFT_STATUS_BUSY | r->done << WEFT_STATUS_DONE | r->fault << WEFT_STATUS_FAULT;
    case WEFT_REG_FAULT_CAUSE: return r->fault_cause;
    case WEFT_REG_FAULT_INDEX: return r->fault_index;
    case WEFT_REG_PROGRAM_BASE: return r->program_base;
    case WEFT_REG_PROGRAM_COUNT: return r->program_count;
    case WEFT_REG_REGION_WRITABLE: return r->regions.writable;
    default: break;
  }
  const func_counters *counters = &r->counters;
  uint32_t word;
  if (within(offset, WEFT_REG_PARAMETERS, WEFT_PARAMETER_COUNT, &word)) return weft_config_get(config, (int)word);
  if (within(offset, WEFT_REG_REGION_BASE, WEFT_REGIONS, &word)) return r->regions.base[word];
  if (within(offset, WEFT_REG_REGION_SIZE, WEFT_REGIONS, &word)) return r->regions.size[word];
  if (within(offset, WEFT_REG_CYCLES, 2, &word)) return half(counters->cycles, word);
  if (within(offset, WEFT_REG_MACS, 2, &word)) return half(counters->macs, word);
  if (within(offset, WEFT_REG_BYTES_LOADED, 2, &word)) return half(counters->bytes_loaded, word);
  if (within(offset, WEFT_REG_BYTES_STORED, 2, &word)) return half(counters->bytes_stored, word);
  if (within(offset, WEFT_REG_STATE_CYCLES, 2 * WEFT_QUEUE_COUNT * WEFT_STATE_COUNT, &word)) {
    return half(counters->state_cycles[word / 2 / WEFT_STATE_COUNT][word / 2 % WEFT_STATE_COUNT], word);
  }
  return 0;
}

static func_command command(func_registers *r, uint32_t bits) {
  bool reset = bits >> WEFT_CONTROL_RESET & 1, start = (bits >> WEFT_CONTROL_START & 1) && !r->busy;
  if (!reset && !start) return FUNC_NO_COMMAND;
  r->done = r->fault = false;
  r->fault_cause = r->fault_index = 0;
  if (reset) return FUNC_RESET;
  r->busy = true;
  r->counters = (func_counters){0};
  return FUNC_START;
}

func_command func_register_write(func_registers *r, uint32_t offset, uint32_t value) {
  uint32_t word;
  if (offset == WEFT_REG_CONTROL) return command(r, value);
  if (offset == WEFT_REG_STATUS && (value >> WEFT_STATUS_DONE & 1)) r->done = false;
  if (offset == WEFT_REG_STATUS && (value >> WEFT_STATUS_FAULT & 1)) r->fault = false;
  if (r->busy) return FUNC_NO_COMMAND;
  if (offset == WEFT_REG_PROGRAM_BASE) r->program_base = value & ~(uint32_t)(WEFT_INSTR_BYTES - 1);
  if (offset == WEFT_REG_PROGRAM_COUNT) r->program_count = value & ((1u << WEFT_INDEX_BITS) - 1);
  if (offset == WEFT_REG_REGION_WRITABLE) r->regions.writable = value & ((1u << WEFT_REGIONS) - 1);
  if (within(offset, WEFT_REG_REGION_BASE, WEFT_REGIONS, &word)) r->regions.base[word] = value;
  if (within(offset, WEFT_REG_REGION_SIZE, WEFT_REGIONS, &word)) r->regions.size[word] = value;
  return FUNC_NO_COMMAND;
}

void func_finish(func_registers *r, int cause, uint32_t index) {
  r->busy = false;
  r->done = cause == WEFT_FAULT_NONE;
  r->fault = !r->done;
  r->fault_cause = (uint32_t)cause;
  r->fault_index = r->fault ? index : 0;
}
