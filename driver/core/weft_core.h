// Drives one core through a platform table: submit, wait and recover. It is freestanding, and takes no lock.
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include "weft_isa.h"
#include "weft_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

// One start of the core. Addresses are the core's own, as the platform's `translate` gives them.
typedef struct {
  uint64_t code_address;  // of instruction 0
  const uint8_t *code;    // the same bytes, from which a fault's layer is read
  uint32_t first, count;  // the instructions to run
  uint32_t writable;      // a bit for each region
  struct {
    uint64_t address;
    uint32_t bytes;  // 0: the region is not used
  } regions[WEFT_REGIONS];
} weft_core_job;

typedef enum { WEFT_CORE_IDLE, WEFT_CORE_RUNNING, WEFT_CORE_FAILED } weft_core_state;

typedef struct {
  int cause;       // WEFT_FAULT_*; `none` unless the core itself reported a fault
  uint32_t index;  // of the instruction, from instruction 0
  int layer;       // its tag
  uint64_t cycle;
} weft_core_fault;

// Callers may read these members.
typedef struct {
  weft_platform platform;
  weft_config config;  // as the registers report it
  weft_core_state state;
  weft_core_fault fault;  // of the latest run. It stays through a recovery, until the next submit.
  uint64_t waited;        // cycles since the latest submit, as the platform counts them

  const uint8_t *code;
  uint32_t first, count;
  // The registers that describe a job all lie below `state_cycles`. A repeated job writes none of them.
  bool knows_registers;
  uint32_t registers[WEFT_REG_STATE_CYCLES / 4];
} weft_core;

// Copies the table, identifies the core, and ends any run that an earlier owner left.
WEFT_CHECKED weft_status weft_core_open(weft_core *core, const weft_platform *platform);

// Fails if the previous run has neither ended well nor been recovered from.
WEFT_CHECKED weft_status weft_core_check_idle(const weft_core *core);

// Starts an idle core. The caller cleans and invalidates the caches.
WEFT_CHECKED weft_status weft_core_submit(weft_core *core, const weft_core_job *job);

// Calls the platform's `wait` once; the run has ended when `state` is no longer WEFT_CORE_RUNNING. `cycle_limit` counts
// from the submit, and 0 is none. After WEFT_TIMEOUT poll again or recover, and after any other failure recover.
WEFT_CHECKED weft_status weft_core_poll(weft_core *core, uint64_t cycle_limit);

// Abandons the run, if there is one. The next job can then be submitted.
WEFT_CHECKED weft_status weft_core_recover(weft_core *core);

// Submits, waits and, after a failure, recovers.
WEFT_CHECKED weft_status weft_core_run(weft_core *core, const weft_core_job *job, uint64_t cycle_limit);

// A counter of the latest run, such as WEFT_REG_CYCLES.
WEFT_CHECKED weft_status weft_core_counter(const weft_core *core, uint32_t offset, uint64_t *counter);

#ifdef __cplusplus
}
#endif
#endif
