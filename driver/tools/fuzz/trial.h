// A program together with its memory, which can be run on any device and compared between them.
#ifndef DRIVER_TOOLS_FUZZ_TRIAL_H
#define DRIVER_TOOLS_FUZZ_TRIAL_H

#include "weft_device.h"

enum { TRIAL_INSTRUCTIONS = 640, TRIAL_BYTES = 384 * 1024, TRIAL_GUARD = 0xa5, TRIAL_CYCLE_LIMIT = 2000000 };
enum { TRIAL_GUARD_BYTES = 128, TRIAL_ILLEGAL = 0 };
enum { LOAD = 1 << WEFT_QUEUE_LOAD, COMPUTE = 1 << WEFT_QUEUE_COMPUTE, DRAIN = 1 << WEFT_QUEUE_DRAIN };
enum { DEPTHWISE = 1 << WEFT_QUEUE_DEPTHWISE, VECTOR = 1 << WEFT_QUEUE_VECTOR };

// The fields of a drain whose bytes are its sums, clamped to int8.
#define TRIAL_UNSCALED .rule = WEFT_RULE_FLOAT, .multiplier = 1 << 30, .shift = 1, .low = -128, .high = 127

// Large: keep it static or on the heap.
typedef struct {
  weft_config config;
  uint32_t count;
  weft_instr instrs[TRIAL_INSTRUCTIONS];
  uint32_t flipped_bit;               // if not 0, this bit of the encoded program, counted from 1, is inverted
  uint8_t illegal[WEFT_INSTR_BYTES];  // what the core fetches for the opcode TRIAL_ILLEGAL

  // The image lies at a multiple of 4 KiB. Regions lie in it, with guard bytes between them.
  uint32_t image_bytes;
  uint8_t image[TRIAL_BYTES];
  weft_region regions[WEFT_REGIONS];

  // Bus errors, at an offset in the image or in the code.
  uint32_t error_offset, error_bytes;
  bool error_in_code;
  uint64_t cycle_limit;  // 0 for TRIAL_CYCLE_LIMIT
  bool pulls_reset;      // at that limit the reset pin ends the run, not a soft reset
  bool may_race;         // it has no defined result, so lockstep checks only where it writes

  // So many bytes of device memory lie before the image, and each region is declared to start `reach` of them early.
  uint32_t lead, reach;

  // trial_run leaves the rest to differential.h and attempt.h.
  uint32_t latency;
  uint64_t stall_seed, power_on_seed;
  bool cut_short;  // the cycle limit is meant to stop it
  bool any_fault;  // timing decides which fault it reports
  uint32_t again;  // so many of its first instructions run once more afterwards
} trial;

typedef struct {
  weft_status status;
  char message[1024];
  weft_fault fault;
  weft_counters counters;
  uint64_t event_hash;
  uint8_t image[TRIAL_BYTES];
} trial_outcome;

void trial_begin(trial *t, const weft_config *config);

// Adds a region that starts `skew` bytes past a multiple of 4 KiB, and returns its bytes, which hold TRIAL_GUARD.
uint8_t *trial_region(trial *t, int region, uint32_t skew, uint32_t bytes, bool writable);

// Appends an instruction, with its index as its layer. Counts that are 0 become 1.
weft_instr *trial_add(trial *t, int opcode, weft_instr instr);

// One instruction as the core will fetch it, and the other way round. The core stops at the first illegal one, so they
// all share their bytes.
WEFT_CHECKED weft_status trial_encode(const trial *t, uint32_t index, uint8_t bytes[WEFT_INSTR_BYTES]);
void trial_decode(trial *t, uint32_t index, const uint8_t bytes[WEFT_INSTR_BYTES]);

// Runs the trial, and recovers. How the run ended is in the outcome: this fails only if it could not be tried, or if
// the core's events or counters contradict each other, or if it wrote outside the writable regions.
WEFT_CHECKED weft_status trial_run(const trial *t, weft_device *device, trial_outcome *outcome);

// Fails with WEFT_MISMATCH unless both end alike: with the same fault, or with the same counters and memory.
WEFT_CHECKED weft_status trial_compare(const trial *t, const trial_outcome *got, const trial_outcome *expected);

// Fails with WEFT_MISMATCH unless both end in the same cycle and in the same way, with every counter and event equal.
// Two runs that met the cycle limit pass, since reading the counters takes cycles on some back ends.
WEFT_CHECKED weft_status trial_compare_timing(const trial_outcome *got, const trial_outcome *expected);

#endif
