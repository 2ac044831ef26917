// The simulated system: the Verilog of soc.sv, with memory behind both its ports and a terminal on its UART.
//
// The core sees the memory of sim/axi.h. For the processor each word has one wait state, and a read of external memory
// first waits as long as the core's. Its writes are posted.
#ifndef SIM_SOC_SYSTEM_H
#define SIM_SOC_SYSTEM_H

#include <stdio.h>

#include "sim/soc/map.h"
#include "sim/soc/model.h"
#include "sim/waves/writer.h"

typedef struct {
  uint32_t latency;
  uint64_t stall_seed, power_on_seed;
  const weft_waves_options *waves;  // or NULL; a window counts cycles from the reset
  FILE *terminal;
} soc_options;

typedef struct {
  soc_signal_kind kind;  // SOC_SIGNAL_KINDS for none
  uint32_t value;
} soc_signal;

// Callers may use the members down to `observer_context`.
typedef struct {
  sim_memory memory;
  uint64_t cycle;                                             // since the reset
  uint64_t state_cycles[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];  // of the core's latest run, from its trace
  weft_observer *observer;  // of the core's runs, if set; an event's index counts from the run's first instruction
  void *observer_context;

  soc_options options;
  soc_model *model;
  axi_slave *axi;
  waves_writer *writer;
  soc_inputs in;
  soc_outputs out;
  soc_signal signal;
  uint32_t waited;  // by the processor's present word
  bool in_burst;
  int uart_cycle;  // within a frame, or 0
  uint8_t uart_byte;
  bool running;
  uint64_t started;
  uint8_t state[WEFT_QUEUE_COUNT];
} soc_system;

// Leaves the processor about to fetch from SOC_LOCAL. The system must not move, and must be closed even if this fails.
WEFT_CHECKED weft_status soc_open(soc_system *soc, const soc_options *options);

// `status` is the run's. The result is that, or else the failure to complete the waves.
WEFT_CHECKED weft_status soc_close(soc_system *soc, weft_status status);

// Runs until the firmware signals, or for `cycles`. An access where there is nothing is WEFT_FAULT.
WEFT_CHECKED weft_status soc_run(soc_system *soc, uint64_t cycles, soc_signal *signal);

#endif
