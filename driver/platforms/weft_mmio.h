// A platform table for a core whose registers lie in the processor's address space. It is freestanding.
// docs/reference/platforms.md is its manual.
#ifndef WEFT_MMIO_H
#define WEFT_MMIO_H

#include "weft_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

// Memory that the core can reach: where the processor sees it, and where the core does.
typedef struct {
  const void *start;
  size_t bytes;
  uint64_t address;
} weft_mmio_window;

// Only `registers` is needed. Leave the rest zero for a processor with no cache, which polls, and shares the core's
// addresses.
typedef struct {
  volatile uint32_t *registers;  // mapped as a device, and not cached
  const weft_mmio_window *windows;
  int window_count;

  void *context;  // for the hooks
  // Returns once the interrupt line is high, or within about `cycles` of the core's. It may return sooner.
  weft_status (*sleep)(void *context, uint32_t cycles);
  // As in weft_platform.
  void (*clean)(void *context, const void *data, size_t bytes);
  void (*invalidate)(void *context, void *data, size_t bytes);

  uint32_t seen_cycles;  // the platform's own
} weft_mmio;

// `mmio` must outlive the table.
weft_platform weft_mmio_platform(weft_mmio *mmio);

#ifdef __cplusplus
}
#endif
#endif
