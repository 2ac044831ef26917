// The simulator's side of sim/soc/firmware/monitor.c: one system, on which programs run in turn with no reset.
#ifndef DRIVER_CLI_SOC_SESSION_H
#define DRIVER_CLI_SOC_SESSION_H

#include <stdatomic.h>

#include "driver/api/ledger.h"
#include "driver/cli/batch.h"
#include "sim/soc/mailbox.h"
#include "sim/soc/system.h"

// Set the first three members, with `system` open, and zero the rest.
typedef struct {
  soc_system *system;
  const atomic_bool *interrupted;
  uint64_t cycle_limit;  // for each run of the core, or for all of a user's firmware; 0 for none

  // Of the program that was loaded last. They live in cli_memory.
  ledger ledger;
  int64_t *host_cycles;  // by layer, summed over the samples
  int64_t load_cycles;

  soc_mailbox *mailbox;
  const program_step *step;
  int layer;         // that the processor works for, or -1 between samples
  uint64_t charged;  // the cycle up to which layers have been charged
} session;

// Starts weft-soc's own firmware.
WEFT_CHECKED weft_status session_boot(session *s);

// These return what the firmware answers.
WEFT_CHECKED weft_status session_load(session *s, const program *p);
WEFT_CHECKED weft_status session_run(session *s, const batch *b, int64_t sample);

// In place of all those: runs the firmware that is in memory until it exits.
WEFT_CHECKED weft_status session_run_firmware(session *s);

#endif
