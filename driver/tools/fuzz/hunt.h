// Makes attempts from consecutive seeds, on several threads, until one fails.
#ifndef DRIVER_TOOLS_FUZZ_HUNT_H
#define DRIVER_TOOLS_FUZZ_HUNT_H

#include <stdatomic.h>

#include "driver/tools/fuzz/attempt.h"

enum { HUNT_MOST_THREADS = 1024 };

typedef struct {
  const weft_device_options *options;  // with the configuration
  uint64_t first_seed, count;
  int threads;
  const atomic_bool *stop;
  void (*progress)(void *context, double fraction);  // on the caller's thread
  void *context;

  atomic_uint_fast64_t passed, cycles, faults, resets;
  uint64_t failed_seed;
} hunt;

// The status and the message are those of the lowest seed that fails, however many threads there are.
WEFT_CHECKED weft_status hunt_run(hunt *h);

#endif
