// All that the driver needs of a machine. A board fills in this table, and so does each simulator.
#ifndef WEFT_PLATFORM_H
#define WEFT_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_status.h"

#ifdef __cplusplus
extern "C" {
#endif

// Images, arenas and device allocations start at multiples of this, for the processor and for the core.
enum { WEFT_ALIGNMENT = 256 };

// Each function gets `context`. One that fails sets the message, with WEFT_FAIL.
typedef struct weft_platform {
  void *context;

  // The core's registers, by byte offset. A write must follow the processor's earlier writes to memory, and later reads
  // of memory must follow a read: put any barrier here.
  weft_status (*read)(void *context, uint32_t offset, uint32_t *value);
  weft_status (*write)(void *context, uint32_t offset, uint32_t value);

  // Returns once the interrupt line is high, or about `*cycles` of the core's cycles have passed, or sooner. Sets
  // `*interrupt` to the line's level, and `*cycles` to those that passed; an estimate will do, since only limits use
  // it. The line stays high until the driver lowers it.
  weft_status (*wait)(void *context, uint64_t *cycles, bool *interrupt);

  // Where the core sees these bytes. Fails if it cannot reach them all as one range.
  weft_status (*translate)(void *context, const void *data, size_t bytes, uint64_t *address);

  // The rest may be NULL.
  // `clean` writes the range's cached lines to memory, and `invalidate` drops them. Both may round out to whole lines
  // of up to WEFT_ALIGNMENT bytes.
  void (*clean)(void *context, const void *data, size_t bytes);
  void (*invalidate)(void *context, void *data, size_t bytes);
  // Pulls the reset pin, for a core that has broken its own rules.
  weft_status (*reset)(void *context);
} weft_platform;

#ifdef __cplusplus
}
#endif
#endif
