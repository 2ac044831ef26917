// How long instructions are expected to take. Only the choice among correct schedules depends on it.
#ifndef COMPILER_SCHEDULE_TIMING_H
#define COMPILER_SCHEDULE_TIMING_H

#include "weft_isa.h"

typedef struct {
  weft_config config;
  int64_t latency;  // of external memory
} machine;

// Cycles for which the instruction keeps the next one of its queue from starting.
int64_t timing_busy(const machine *m, const weft_instr *instr);

// Cycles from then until another queue can act on its token.
int64_t timing_tail(const machine *m, const weft_instr *instr);

// The share of its cycles in which it reads the weight SRAM.
double timing_weight_share(const machine *m, const weft_instr *instr);

// Read beats that fetching one instruction takes from the loads.
int64_t timing_fetch_beats(const machine *m);

#endif
