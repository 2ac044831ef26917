#include "sim/func/registers.h"

// Whether `offset` is in the register of so many words at `start`, and if so which word.
static bool within(uint32_t offset, uint32_t start, uint32_t words, uint32_t *word) {
  *word = (offset - start) / 4;
  return offset >= start && *word < words;
}

static uint32_t half(uint64_t counter, uint32_t word) { return (uint32_t)(counter >> word % 2 * 32); }

func_registers func_registers_at_reset(void) {
  return (func_registers){.irq_enable = WEFT_IRQ_ENABLE_AT_RESET, .bus_attributes = WEFT_BUS_ATTRIBUTES_AT_RESET};
}

static uint32_t status(const func_registers *r) {
  return r->busy << WEFT_STATUS_BUSY | r->done << WEFT_STATUS_DONE | r->fault << WEFT_STATUS_FAULT;
}

bool func_interrupt(const func_registers *r) { return status(r) & r->irq_enable; }

static uint64_t state_counter(const func_counters *counters, uint32_t slot) {
  uint32_t queue = slot / WEFT_STATE_LIMIT, state = slot % WEFT_STATE_LIMIT;
  return state < WEFT_STATE_COUNT ? counters->state_cycles[queue][state] : 0;
}

uint32_t func_register_read(const func_registers *r, const weft_config *config, uint32_t offset) {
  switch (offset) {
    case WEFT_REG_ID: return WEFT_ID;
    case WEFT_REG_VERSION: return WEFT_ISA_VERSION;
    case WEFT_REG_STATUS: return status(r);
    case WEFT_REG_FAULT_CAUSE: return r->fault_cause;
    case WEFT_REG_FAULT_INDEX: return r->fault_index;
    case WEFT_REG_PROGRAM_BASE: return half(r->program_base, 0);
    case WEFT_REG_PROGRAM_BASE_HIGH: return half(r->program_base, 1);
    case WEFT_REG_IRQ_ENABLE: return r->irq_enable;
    case WEFT_REG_BUS_ATTRIBUTES: return r->bus_attributes;
    case WEFT_REG_PROGRAM_COUNT: return r->program_count;
    case WEFT_REG_REGION_WRITABLE: return r->regions.writable;
    default: break;
  }
  const func_counters *counters = &r->counters;
  uint32_t word;
  if (within(offset, WEFT_REG_PARAMETERS, WEFT_PARAMETER_COUNT, &word)) return weft_config_get(config, (int)word);
  if (within(offset, WEFT_REG_REGION_BASE, WEFT_REGIONS, &word)) return half(r->regions.base[word], 0);
  if (within(offset, WEFT_REG_REGION_BASE_HIGH, WEFT_REGIONS, &word)) return half(r->regions.base[word], 1);
  if (within(offset, WEFT_REG_REGION_SIZE, WEFT_REGIONS, &word)) return r->regions.size[word];
  if (within(offset, WEFT_REG_CYCLES, 2, &word)) return half(counters->cycles, word);
  if (within(offset, WEFT_REG_MACS, 2, &word)) return half(counters->macs, word);
  if (within(offset, WEFT_REG_BYTES_LOADED, 2, &word)) return half(counters->bytes_loaded, word);
  if (within(offset, WEFT_REG_BYTES_STORED, 2, &word)) return half(counters->bytes_stored, word);
  if (within(offset, WEFT_REG_STATE_CYCLES, 2 * WEFT_QUEUE_COUNT * WEFT_STATE_LIMIT, &word)) {
    return half(state_counter(counters, word / 2), word);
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

static void set_half(const weft_config *config, uint64_t *address, int word, uint32_t value) {
  uint64_t others = *address & (uint64_t)UINT32_MAX << 32 * !word;
  *address = func_on_bus(config, others | (uint64_t)value << 32 * word);
}

static void describe_job(func_registers *r, const weft_config *config, uint32_t offset, uint32_t value) {
  uint32_t word;
  if (offset == WEFT_REG_PROGRAM_BASE) set_half(config, &r->program_base, 0, value & WEFT_PROGRAM_BASE_WRITTEN);
  if (offset == WEFT_REG_PROGRAM_BASE_HIGH) set_half(config, &r->program_base, 1, value);
  if (offset == WEFT_REG_PROGRAM_COUNT) r->program_count = value & WEFT_PROGRAM_COUNT_WRITTEN;
  if (offset == WEFT_REG_REGION_WRITABLE) r->regions.writable = value & WEFT_REGION_WRITABLE_WRITTEN;
  if (offset == WEFT_REG_BUS_ATTRIBUTES) r->bus_attributes = value & WEFT_BUS_ATTRIBUTES_WRITTEN;
  if (within(offset, WEFT_REG_REGION_BASE, WEFT_REGIONS, &word)) set_half(config, &r->regions.base[word], 0, value);
  if (within(offset, WEFT_REG_REGION_BASE_HIGH, WEFT_REGIONS, &word))
    set_half(config, &r->regions.base[word], 1, value);
  if (within(offset, WEFT_REG_REGION_SIZE, WEFT_REGIONS, &word)) r->regions.size[word] = value;
}

func_command func_register_write(func_registers *r, const weft_config *config, uint32_t offset, uint32_t value) {
  if (offset == WEFT_REG_CONTROL) return command(r, value);
  if (offset == WEFT_REG_STATUS && (value >> WEFT_STATUS_DONE & 1)) r->done = false;
  if (offset == WEFT_REG_STATUS && (value >> WEFT_STATUS_FAULT & 1)) r->fault = false;
  if (offset == WEFT_REG_IRQ_ENABLE) r->irq_enable = value & WEFT_IRQ_ENABLE_WRITTEN;
  if (!r->busy) describe_job(r, config, offset, value);
  return FUNC_NO_COMMAND;
}

void func_finish(func_registers *r, int cause, uint32_t index) {
  r->busy = false;
  r->done = cause == WEFT_FAULT_NONE;
  r->fault = !r->done;
  r->fault_cause = (uint32_t)cause;
  r->fault_index = r->fault ? index : 0;
}
