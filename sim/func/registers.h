// The register file, for the back ends that do not run the Verilog.
#ifndef SIM_FUNC_REGISTERS_H
#define SIM_FUNC_REGISTERS_H

#include "sim/func/machine.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint64_t cycles, macs, bytes_loaded, bytes_stored;
  uint64_t state_cycles[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];
} func_counters;

typedef struct {
  bool busy, done, fault;
  uint32_t fault_cause, fault_index, program_count, irq_enable, bus_attributes;
  uint64_t program_base;
  func_regions regions;
  func_counters counters;
} func_registers;

typedef enum { FUNC_NO_COMMAND, FUNC_START, FUNC_RESET } func_command;

func_registers func_registers_at_reset(void);

bool func_interrupt(const func_registers *registers);

uint32_t func_register_read(const func_registers *registers, const weft_config *config, uint32_t offset);

// A start clears the counters and sets `busy`. After a reset the caller clears `busy`, once its bursts have ended.
func_command func_register_write(func_registers *registers, const weft_config *config, uint32_t offset, uint32_t value);

// Ends the run, with a WEFT_FAULT_* at an instruction, or with `none`.
void func_finish(func_registers *registers, int cause, uint32_t index);

#ifdef __cplusplus
}
#endif
#endif
