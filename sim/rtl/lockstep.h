// Lockstep: `func` executes each instruction as the Verilog retires it, and what the two wrote is compared.
#ifndef SIM_RTL_LOCKSTEP_H
#define SIM_RTL_LOCKSTEP_H

#include "sim/rtl/core.h"

typedef struct lockstep lockstep;

// Destroy `*created` even if this fails.
WEFT_CHECKED weft_status lockstep_create(sim_device *device, const core_interface *interface, core *instance,
                                         lockstep **created);
void lockstep_destroy(lockstep *checker);

// Call before each write to a register.
void lockstep_register_written(lockstep *checker, uint32_t offset, uint32_t value);

// Call after each edge of a run. Fails with WEFT_MISMATCH at the first difference, and blames its instruction.
WEFT_CHECKED weft_status lockstep_check(lockstep *checker, const core_trace *trace);

#endif
