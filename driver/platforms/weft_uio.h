// A platform table for a core that Linux's uio_pdrv_genirq exposes, as weft,core.yaml binds it.
// docs/reference/platforms.md is its manual. No board has run it.
#ifndef WEFT_UIO_H
#define WEFT_UIO_H

#include "weft_mmio.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char *name;  // the device tree node's, or such as "uio4"; NULL for "weft"
  const char *root;  // the folder that holds sys and dev; NULL for "/"
} weft_uio_options;

typedef struct {
  void *pages;
  size_t page_bytes, offset;  // the range starts `offset` into the pages
  uint64_t address;
} weft_uio_map;

// Callers may read the first three members, which are what weft_device_options takes.
typedef struct {
  weft_platform platform;
  void *memory;  // for images and arenas, aligned to WEFT_ALIGNMENT
  size_t memory_bytes;

  int file;
  weft_uio_map registers, shared;
  weft_mmio mmio;
  weft_mmio_window window;
} weft_uio;

// Takes the device for this process alone. `uio` must not move until it is closed. `options` may be NULL.
WEFT_CHECKED weft_status weft_uio_open(weft_uio *uio, const weft_uio_options *options);

// Also takes one that failed to open. The core must be idle.
void weft_uio_close(weft_uio *uio);

#ifdef __cplusplus
}
#endif
#endif
