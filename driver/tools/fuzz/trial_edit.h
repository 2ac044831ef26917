// Changes to a trial that keep what it computes, and the verifier's view of one.
#ifndef DRIVER_TOOLS_FUZZ_TRIAL_EDIT_H
#define DRIVER_TOOLS_FUZZ_TRIAL_EDIT_H

#include "driver/tools/fuzz/trial.h"

// The fields that name an instruction's region and its offset there. False if it does not reach memory.
bool trial_memory_fields(weft_instr *instr, int64_t **region, int64_t **offset);

static inline bool trial_loads_body(const weft_instr *instr) {
  return instr->header.opcode == WEFT_OP_LOAD && instr->load.sram == WEFT_SRAM_BODY;
}

// The region that holds the data: the first that is not writable.
int trial_constant_region(const trial *t);

void trial_swap_regions(trial *t, int a, int b);

// Lets the regions start where their bytes do.
void trial_drop_reach(trial *t);

// Puts `flipped_bit` into its instruction, and makes every byte but the constants TRIAL_GUARD, so that a file need not
// list them.
void trial_tidy(trial *t);

// Sets a bit for each verify_kind that the verifier finds, apart from sums that wrap. With none the program has no
// fault and one result. Writable regions count as inputs.
WEFT_CHECKED weft_status trial_verify(const trial *t, unsigned *findings);

#endif
