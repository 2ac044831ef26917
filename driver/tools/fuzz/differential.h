// Holds one device to `func`, one seed at a time.
#ifndef DRIVER_TOOLS_FUZZ_DIFFERENTIAL_H
#define DRIVER_TOOLS_FUZZ_DIFFERENTIAL_H

#include "driver/tools/fuzz/random_program.h"

// Large: keep it static or on the heap.
typedef struct {
  weft_device *subject, *reference;
  int length;
  trial t;
  trial_outcome got, expected;
  uint64_t cycles, faults, resets;  // on the subject, so far
} differential;

// The reference gets the subject's configuration. Close it even if this fails.
WEFT_CHECKED weft_status differential_open(differential *d, const weft_device_options *subject, int length);
void differential_close(differential *d);

// A legal program, under a latency and stalls that the seed picks, must give the same bytes and counters.
WEFT_CHECKED weft_status differential_legal(differential *d, uint64_t seed);

// A damaged program, a bus error or a reset of either kind in mid-run must end as on `func`, with nothing written
// outside the regions, and a short legal program must be right afterwards.
WEFT_CHECKED weft_status differential_damaged(differential *d, uint64_t seed);

#endif
