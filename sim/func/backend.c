// The `func` back end: instructions run one at a time, in program order.
//
// It counts no cycles. So that a cycle limit still stops a runaway program, it lets as many cycles pass as the busiest
// queue would need at the least.
#include "sim/backend.h"

#include <stdlib.h>

#include "sim/func/registers.h"

enum { SLICE_CYCLES = 1 << 20 };

typedef struct {
  func_machine machine;
  func_registers registers;
  func_tokens tokens;
  uint32_t next;
  bool dispatched;  // `instr` is instruction `next`, checked, and waits for its cycles to pass
  weft_instr instr;
  uint64_t passed, busy[WEFT_QUEUE_COUNT];
} func_device;

static weft_status func_open(sim_device *device, const weft_device_options *options) {
  func_device *self = device->state = calloc(1, sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  weft_config config = options->config ? *options->config : weft_config_built();
  self->registers = func_registers_at_reset();
  return func_create(&self->machine, &config, &device->memory, options->power_on_seed);
}

static void func_close(sim_device *device) {
  func_device *self = device->state;
  if (self) func_destroy(&self->machine);
  free(self);
}

static weft_status func_read(sim_device *device, uint32_t offset, uint32_t *value) {
  const func_device *self = device->state;
  *value = func_register_read(&self->registers, &self->machine.config, offset);
  return WEFT_OK;
}

static weft_status func_write(sim_device *device, uint32_t offset, uint32_t value) {
  func_device *self = device->state;
  func_command command = func_register_write(&self->registers, &self->machine.config, offset, value);
  if (command == FUNC_RESET) self->registers.busy = false;
  if (command == FUNC_START) {
    *self = (func_device){.machine = self->machine, .registers = self->registers};
    self->machine.regions = self->registers.regions;
  }
  return WEFT_OK;
}

// Readies the next instruction, or ends the run and returns false.
static bool dispatch(func_device *self) {
  if (self->dispatched) return true;
  int fault = WEFT_FAULT_NONE;
  if (self->next < self->registers.program_count) {
    uint64_t address = func_on_bus(&self->machine.config, self->registers.program_base + self->next * WEFT_INSTR_BYTES);
    fault = func_dispatch(&self->machine.config, self->machine.memory, address, &self->tokens, &self->instr);
    if (fault == WEFT_FAULT_NONE) fault = func_check(&self->machine, &self->instr);
    self->dispatched = fault == WEFT_FAULT_NONE;
  }
  if (!self->dispatched) func_finish(&self->registers, fault, self->next);
  return self->dispatched;
}

static void execute(sim_device *device, int queue, const func_work *work) {
  func_device *self = device->state;
  sim_report_start(device, queue, self->next, 0);
  func_execute(&self->machine, &self->instr);
  self->registers.counters.macs += work->macs;
  self->registers.counters.bytes_loaded += work->bytes_loaded;
  self->registers.counters.bytes_stored += work->bytes_stored;
  self->busy[queue] += work->least_cycles;
  sim_report_retire(device, queue, self->next++, 0);
  self->dispatched = false;
}

static weft_status func_wait(sim_device *device, uint64_t *cycles, bool *interrupt) {
  func_device *self = device->state;
  if (*cycles > SLICE_CYCLES) *cycles = SLICE_CYCLES;
  self->passed += *cycles;
  while (self->registers.busy && dispatch(self)) {
    int queue = weft_opcode_find(self->instr.header.opcode)->queue;
    func_work work = func_work_of(&self->machine, &self->instr);
    if (self->busy[queue] + work.least_cycles > self->passed) break;
    execute(device, queue, &work);
  }
  *interrupt = func_interrupt(&self->registers);
  return WEFT_OK;
}

static const sim_backend func_backend = {
    .name = "func",
    .summary = "the instruction set in plain C; counts no cycles",
    .open = func_open,
    .close = func_close,
    .read = func_read,
    .write = func_write,
    .wait = func_wait,
};
SIM_BACKEND(func_backend)
