#include <inttypes.h>
#include <string.h>

#include "driver/base/layer_tag.h"
#include "weft_core.h"

// Bursts in flight end within a few latencies of the slowest memory. Past this a soft reset has failed.
enum { RECOVERY_CYCLES = 500000, RECOVERY_POLL_CYCLES = 32 };

static weft_status read_register(const weft_core *core, uint32_t offset, uint32_t *value) {
  return core->platform.read(core->platform.context, offset, value);
}

static weft_status write_register(const weft_core *core, uint32_t offset, uint32_t value) {
  return core->platform.write(core->platform.context, offset, value);
}

// A running counter may carry between the reads of its two words.
weft_status weft_core_counter(const weft_core *core, uint32_t offset, uint64_t *counter) {
  uint32_t high, low, again;
  WEFT_TRY(read_register(core, offset + 4, &again));
  do {
    high = again;
    WEFT_TRY(read_register(core, offset, &low));
    if (core->state != WEFT_CORE_IDLE) WEFT_TRY(read_register(core, offset + 4, &again));
  } while (again != high);
  *counter = (uint64_t)high << 32 | low;
  return WEFT_OK;
}

// ---- Recover

static weft_status soft_reset(const weft_core *core) {
  WEFT_TRY(write_register(core, WEFT_REG_CONTROL, 1u << WEFT_CONTROL_RESET));
  for (uint64_t waited = 0, cycles; waited < RECOVERY_CYCLES;) {
    uint32_t status;
    WEFT_TRY(read_register(core, WEFT_REG_STATUS, &status));
    if (status == 0) return WEFT_OK;
    cycles = RECOVERY_POLL_CYCLES;
    WEFT_TRY(core->platform.wait(core->platform.context, &cycles, &(bool){false}));
    waited += cycles > RECOVERY_POLL_CYCLES ? cycles : RECOVERY_POLL_CYCLES;
  }
  return WEFT_FAIL(WEFT_FAULT, "the core is still busy %d cycles after a soft reset", RECOVERY_CYCLES);
}

// The reset pin is only for a core that has shown itself broken. After a fault or a timeout the soft reset must work.
weft_status weft_core_recover(weft_core *core) {
  if (core->state == WEFT_CORE_IDLE) return WEFT_OK;
  bool broken = core->state == WEFT_CORE_FAILED && core->fault.cause == WEFT_FAULT_NONE && core->platform.reset;
  weft_status status = broken ? core->platform.reset(core->platform.context) : soft_reset(core);
  if (broken) core->knows_registers = false;
  if (status != WEFT_OK) core->fault.cause = WEFT_FAULT_NONE;
  core->state = status == WEFT_OK ? WEFT_CORE_IDLE : WEFT_CORE_FAILED;
  return status;
}

// ---- Open

static weft_status identify(weft_core *core) {
  uint32_t id, version, value;
  WEFT_TRY(read_register(core, WEFT_REG_ID, &id));
  WEFT_TRY(read_register(core, WEFT_REG_VERSION, &version));
  if (id != WEFT_ID || version != WEFT_ISA_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the core has id 0x%x and version %u; this driver is for 0x%x and %d",
                     (unsigned)id, (unsigned)version, WEFT_ID, WEFT_ISA_VERSION);
  }
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    WEFT_TRY(read_register(core, WEFT_REG_PARAMETERS + 4 * i, &value));
    memcpy((char *)&core->config + weft_parameters[i].offset, &value, sizeof value);
  }
  return WEFT_OK;
}

weft_status weft_core_open(weft_core *core, const weft_platform *platform) {
  if (!platform || !platform->read || !platform->write || !platform->wait || !platform->translate) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "a platform needs read, write, wait and translate");
  }
  *core = (weft_core){.platform = *platform};
  WEFT_TRY(identify(core));
  uint32_t status;
  WEFT_TRY(read_register(core, WEFT_REG_STATUS, &status));
  return status ? soft_reset(core) : WEFT_OK;
}

// ---- Submit

weft_status weft_core_check_idle(const weft_core *core) {
  if (core->state == WEFT_CORE_IDLE) return WEFT_OK;
  if (core->state == WEFT_CORE_FAILED) return WEFT_FAIL(WEFT_BAD_INPUT, "the last run failed: recover first");
  return WEFT_FAIL(WEFT_BAD_INPUT, "a run is unfinished: wait or recover first");
}

static inline weft_status update_register(weft_core *core, uint32_t offset, uint32_t value) {
  uint32_t *known = &core->registers[offset / 4];
  if (*known == value && core->knows_registers) return WEFT_OK;
  *known = value;
  return write_register(core, offset, value);
}

static weft_status update_address(weft_core *core, uint32_t low, uint32_t high, uint64_t address, uint64_t bytes) {
  uint64_t last = UINT64_MAX >> (64 - core->config.address_bits);
  if (address > last || (bytes && bytes - 1 > last - address)) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the core has %u address bits, and cannot reach %" PRIu64 " bytes at 0x%" PRIx64,
                     (unsigned)core->config.address_bits, bytes, address);
  }
  if (last >> 32) WEFT_TRY(update_register(core, high, (uint32_t)(address >> 32)));
  return update_register(core, low, (uint32_t)address);
}

static weft_status describe_job(weft_core *core, const weft_core_job *job) {
  for (int r = 0; r < WEFT_REGIONS; r++) {
    // An empty region has no address that the core could use.
    if (job->regions[r].bytes || !core->knows_registers) {
      WEFT_TRY(update_address(core, WEFT_REG_REGION_BASE + 4 * r, WEFT_REG_REGION_BASE_HIGH + 4 * r,
                              job->regions[r].address, job->regions[r].bytes));
    }
    WEFT_TRY(update_register(core, WEFT_REG_REGION_SIZE + 4 * r, job->regions[r].bytes));
  }
  WEFT_TRY(update_register(core, WEFT_REG_REGION_WRITABLE, job->writable));
  WEFT_TRY(update_register(core, WEFT_REG_IRQ_ENABLE, WEFT_IRQ_ENABLE_AT_RESET));
  WEFT_TRY(update_address(core, WEFT_REG_PROGRAM_BASE, WEFT_REG_PROGRAM_BASE_HIGH,
                          job->code_address + (uint64_t)job->first * WEFT_INSTR_BYTES,
                          (uint64_t)job->count * WEFT_INSTR_BYTES));
  return update_register(core, WEFT_REG_PROGRAM_COUNT, job->count);
}

weft_status weft_core_submit(weft_core *core, const weft_core_job *job) {
  WEFT_TRY(weft_core_check_idle(core));
  core->code = job->code;
  core->first = job->first;
  core->count = job->count;
  core->waited = 0;
  core->fault = (weft_core_fault){0};
  weft_status status = describe_job(core, job);
  core->knows_registers = status == WEFT_OK;
  if (status == WEFT_OK) status = write_register(core, WEFT_REG_CONTROL, 1u << WEFT_CONTROL_START);
  core->state = status == WEFT_OK ? WEFT_CORE_RUNNING : WEFT_CORE_FAILED;
  return status;
}

// ---- Wait

static weft_status describe_fault(const weft_core_fault *fault) {
  const weft_value_info *cause = &weft_fault_values[fault->cause];
  if (fault->cycle == 0) {
    return WEFT_FAIL(WEFT_FAULT, "device fault `%s` at instruction %u (layer %d): %s", cause->name,
                     (unsigned)fault->index, fault->layer, cause->meaning);
  }
  return WEFT_FAIL(WEFT_FAULT, "device fault `%s` at instruction %u (layer %d, cycle %" PRIu64 "): %s", cause->name,
                   (unsigned)fault->index, fault->layer, fault->cycle, cause->meaning);
}

static weft_status read_fault(weft_core *core) {
  uint32_t cause, index;
  uint64_t cycle;
  WEFT_TRY(read_register(core, WEFT_REG_FAULT_CAUSE, &cause));
  WEFT_TRY(read_register(core, WEFT_REG_FAULT_INDEX, &index));
  if (cause == WEFT_FAULT_NONE || cause >= WEFT_FAULT_COUNT || index >= core->count) {
    return WEFT_FAIL(WEFT_FAULT, "the core reports a fault that cannot be: cause %u at instruction %u", (unsigned)cause,
                     (unsigned)index);
  }
  WEFT_TRY(weft_core_counter(core, WEFT_REG_CYCLES, &cycle));
  index += core->first;
  core->fault = (weft_core_fault){(int)cause, index, layer_tag(core->code + (size_t)index * WEFT_INSTR_BYTES), cycle};
  return describe_fault(&core->fault);
}

static weft_status serve_interrupt(weft_core *core) {
  uint32_t status;
  WEFT_TRY(read_register(core, WEFT_REG_STATUS, &status));
  if (status >> WEFT_STATUS_FAULT & 1) return read_fault(core);
  if (status != 1u << WEFT_STATUS_DONE) {
    return WEFT_FAIL(WEFT_FAULT, "the core interrupted with status 0x%x", (unsigned)status);
  }
  WEFT_TRY(write_register(core, WEFT_REG_STATUS, status));
  core->state = WEFT_CORE_IDLE;
  return WEFT_OK;
}

weft_status weft_core_poll(weft_core *core, uint64_t cycle_limit) {
  if (core->state == WEFT_CORE_IDLE) return WEFT_FAIL(WEFT_BAD_INPUT, "wait: no job has been submitted");
  if (core->state == WEFT_CORE_FAILED) return weft_core_check_idle(core);
  uint64_t limit = cycle_limit ? cycle_limit : UINT64_MAX, cycles = limit > core->waited ? limit - core->waited : 0;
  bool interrupt = false;
  weft_status status = core->platform.wait(core->platform.context, &cycles, &interrupt);
  core->waited += cycles;
  if (status == WEFT_OK && interrupt) status = serve_interrupt(core);
  if (status != WEFT_OK) core->state = WEFT_CORE_FAILED;
  if (core->state != WEFT_CORE_RUNNING || core->waited < limit) return status;
  return WEFT_FAIL(WEFT_TIMEOUT, "the cycle limit stopped the run after %" PRIu64 " cycles", core->waited);
}

weft_status weft_core_run(weft_core *core, const weft_core_job *job, uint64_t cycle_limit) {
  WEFT_TRY(weft_core_check_idle(core));
  weft_status status = weft_core_submit(core, job);
  while (status == WEFT_OK && core->state == WEFT_CORE_RUNNING) status = weft_core_poll(core, cycle_limit);
  if (status == WEFT_OK || weft_core_recover(core) == WEFT_OK) return status;
  return weft_error_at(status, "the run failed, and then the recovery");
}
