// Runs a hand-built trial on every back end, for the CUnit suites.
#ifndef TESTS_HARDWARE_RIG_H
#define TESTS_HARDWARE_RIG_H

#include "driver/tools/fuzz/trial.h"
#include "tests/unit/test.h"

// Runs the body for each array size in $WEFT_TEST_SIZES, or for 4 and 16, in the reference configuration. If
// $WEFT_TEST_CONFIG names a configuration file, runs it for that alone.
#define FOR_SIZES(config) for (weft_config config = {0}; rig_next_config(&(config));)
bool rig_next_config(weft_config *config);

bool rig_has_backend(const char *name);

// Icarus is slow. It runs the trials marked ICARUS_TOO at size 4, or with $WEFT_TEST_ICARUS set all that are short.
// With $WEFT_TEST_NO_ICARUS set it runs none.
typedef enum { FAST_ONES, ICARUS_TOO } rig_reach;

// Checks that all back ends end as `func` does: `rtl` in lockstep, with and without stalls, and `cycle` and `vpi` in
// the same cycle too. Devices stay open from trial to trial, so each also follows whatever went wrong before it.
// Returns the outcome on `rtl` without stalls, which is valid until the next call.
const trial_outcome *rig_run(const trial *t, rig_reach reach);

// As rig_run, without `vpi`, with this timing.
const trial_outcome *rig_run_timed(const trial *t, uint32_t latency, uint64_t stall_seed);

// The path of a core under the build folder, valid until the next call.
const char *rig_core(const char *name);

// ---- Pieces of programs

enum { IN, WEIGHTS, PARAMS, OUT };  // regions

weft_instr *rig_load(trial *t, int sram, int64_t address, int region, int64_t offset, int64_t bytes);

// Passes a token from one instruction to a later one of another queue.
void rig_order(weft_instr *first, weft_instr *then);

// Drains what `compute` made to the start of OUT, densely, after it.
weft_instr *rig_drain(trial *t, weft_instr *compute, int output);

// int8 IN(m, k) x int8 WEIGHTS(n, k)^T -> int32 OUT(m, n), on random operands, as instructions 0 to 3: two loads, a
// gemm and a drain. All three regions start `skew` bytes past a page.
void rig_dense(trial *t, const weft_config *config, int m, int n, int k, uint32_t skew);

static inline int8_t *rig_bytes(trial *t, int region) { return (int8_t *)t->image + t->regions[region].base; }
int32_t rig_word(const trial *t, const trial_outcome *outcome, int64_t index);  // of OUT
int8_t rig_byte(const trial *t, const trial_outcome *outcome, int64_t index);

#endif
