// Watches the write channels of an `rtl` device, so that a stray byte is seen wherever in memory it goes.
#ifndef DRIVER_TOOLS_FUZZ_WRITE_WATCH_H
#define DRIVER_TOOLS_FUZZ_WRITE_WATCH_H

#include "sim/bench.h"
#include "weft_device.h"

// A beat's address and its strobes may come in either order, this many beats apart at most.
enum { WRITE_WATCH_BEATS = 2 * WEFT_BURSTS_IN_FLIGHT * WEFT_BURST_BEATS };

typedef struct {
  sim_bench *bench;  // NULL on other back ends
  bench_clock *clock;
  void *simulator;
  const weft_region *regions;
  uint32_t bus_bytes, addressed, sent, checked;
  uint32_t addresses[WRITE_WATCH_BEATS];
  uint64_t strobes[WRITE_WATCH_BEATS];
  int64_t stray;  // the first address that may not be written, or -1
} write_watch;

void write_watch_start(write_watch *watch, weft_device *device, const weft_region regions[WEFT_REGIONS]);

// Fails with WEFT_MISMATCH if a byte went outside the writable regions.
WEFT_CHECKED weft_status write_watch_stop(write_watch *watch);

#endif
