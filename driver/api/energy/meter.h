// Counts the events of a program's instructions and cycles, and prices them.
#ifndef DRIVER_API_ENERGY_METER_H
#define DRIVER_API_ENERGY_METER_H

#include "compiler/program/program.h"
#include "driver/api/energy/table.h"
#include "weft_model.h"

typedef struct {
  const program *program;
  energy_table price;
  int64_t cycle_pj;                                 // of any cycle of a run
  int64_t queue_cycle_pj[WEFT_QUEUE_COUNT];         // of a cycle in which the queue's unit has an instruction
  uint8_t body[WEFT_BODY_STEPS * WEFT_STEP_BYTES];  // as the loads so far have left that SRAM
} energy_meter;

WEFT_CHECKED weft_status energy_meter_init(energy_meter *meter, const program *p);

// What an instruction costs besides its cycles. Give it each instruction in program order.
weft_energy energy_of_instruction(energy_meter *meter, const weft_instr *instr);

// A wild instruction may claim more than a count can hold, so this wraps.
void energy_add(weft_energy *sum, weft_energy part);

#endif
