// Any back end as a platform. Like a chip, it learns of a run from the registers that the driver writes.
#include "sim/backend.h"

static weft_status read_register(void *context, uint32_t offset, uint32_t *value) {
  sim_device *device = context;
  return device->backend->read(device, offset, value);
}

static void begin_run(sim_device *device) {
  uint64_t base = device->program_base, end = base + (uint64_t)device->program_count * WEFT_INSTR_BYTES;
  bool in_memory = end <= device->memory.size;
  device->code = in_memory ? device->memory.bytes + base : NULL;
  device->count = in_memory ? device->program_count : 0;
  device->first_index = device->watch.origin ? (uint32_t)(base - device->watch.origin) / WEFT_INSTR_BYTES : 0;
  device->retired = 0;
  device->blamed = -1;
  device->difference = SIM_NO_DIFFERENCE;
}

static weft_status write_register(void *context, uint32_t offset, uint32_t value) {
  sim_device *device = context;
  if (offset == WEFT_REG_PROGRAM_BASE) device->program_base = value;
  if (offset == WEFT_REG_PROGRAM_COUNT) device->program_count = value;
  if (offset == WEFT_REG_CONTROL && value == 1u << WEFT_CONTROL_START) begin_run(device);
  return device->backend->write(device, offset, value);
}

static weft_status wait_for_interrupt(void *context, uint64_t *cycles, bool *interrupt) {
  sim_device *device = context;
  return device->backend->wait(device, cycles, interrupt);
}

static weft_status translate(void *context, const void *data, size_t bytes, uint64_t *address) {
  const sim_memory *memory = &((const sim_device *)context)->memory;
  uint64_t at = (uintptr_t)data - (uintptr_t)memory->bytes;
  *address = memory->origin + at;
  if (at <= memory->size && bytes <= memory->size - at) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "%zu bytes at %p are outside the simulated memory", bytes, data);
}

static weft_status pull_reset(void *context) {
  sim_device *device = context;
  return device->backend->reset(device);
}

weft_platform sim_platform(sim_device *device) {
  return (weft_platform){.context = device,
                         .read = read_register,
                         .write = write_register,
                         .wait = wait_for_interrupt,
                         .translate = translate,
                         .reset = device->backend->reset ? pull_reset : NULL};
}
