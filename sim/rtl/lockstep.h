// Lockstep: each write of the Verilog must belong to a running instruction. `func` executes each instruction as the
// Verilog retires it, and what the two wrote is compared.
#ifndef SIM_RTL_LOCKSTEP_H
#define SIM_RTL_LOCKSTEP_H

#include "sim/rtl/writes.h"
#include "sim/waves/focus.h"

typedef struct lockstep lockstep;

// Destroy `*created` even if this fails.
WEFT_CHECKED weft_status lockstep_create(sim_bench *bench, const weft_config *config, const write_monitor *monitor,
                                         lockstep **created);
void lockstep_destroy(lockstep *checker);

// Call when the monitor has seen a start.
void lockstep_start(lockstep *checker);

// Call after each edge, with its writes. Fails with WEFT_MISMATCH at the first difference, and blames its instruction.
WEFT_CHECKED weft_status lockstep_check(lockstep *checker, const core_write *writes, int count,
                                        const core_trace *trace);

// Where the latest run failed, if it did, as seen from this cycle of the waves.
waves_focus lockstep_focus(const lockstep *checker, uint64_t cycle);

#endif
