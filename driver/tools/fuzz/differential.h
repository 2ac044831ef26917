// Holds one device to `func`, one seed at a time.
#ifndef DRIVER_TOOLS_FUZZ_DIFFERENTIAL_H
#define DRIVER_TOOLS_FUZZ_DIFFERENTIAL_H

#include "driver/api/device.h"
#include "driver/tools/fuzz/random_program.h"

// Large: keep it static or on the heap.
typedef struct {
  weft_device *subject, *reference;
  device_hook hook;  // for the subject, if its `call` is set
  int length;
  trial t, saved;  // `saved` is for a caller that changes `t` for a while
  trial_outcome got, expected;
  uint64_t cycles, faults, resets;  // on the subject, so far
} differential;

// The reference gets the subject's configuration. Close it even if this fails.
WEFT_CHECKED weft_status differential_open(differential *d, const weft_device_options *subject, int length);
void differential_close(differential *d);

typedef enum {
  DRAW_LEGAL,
  DRAW_DAMAGED,    // a wrong instruction, a bus error, or a reset of either kind in mid-run
  DRAW_EDGE,       // one field at the least value that faults, or just under it
  DRAW_BUS_ERROR,  // on the first byte of a load or a drain
  DRAW_ARITHMETIC,
  DRAW_RESCALES,
  DRAW_TOKENS,
} draw_kind;

// Sets `t`, with a latency and stalls.
WEFT_CHECKED weft_status differential_draw(differential *d, uint64_t seed, draw_kind kind);

// Runs `t` on both. They must end alike, and unless it may race have the same bytes and counters.
WEFT_CHECKED weft_status differential_check(differential *d);

// The steps that an instruction takes at least. For a `vector` every step counts as in a loop, and passes do not count.
uint64_t differential_least_cycles(const weft_config *config, const weft_instr *instr);

// A legal program, under a latency and stalls that the seed picks, must give the same bytes and counters.
WEFT_CHECKED weft_status differential_legal(differential *d, uint64_t seed);

// A damaged program, a bus error or a reset of either kind in mid-run must end as on `func`, with nothing written
// outside the regions, and a short legal program must be right afterwards.
WEFT_CHECKED weft_status differential_damaged(differential *d, uint64_t seed);

#endif
