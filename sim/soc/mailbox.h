// How weft-soc asks firmware/monitor.c to run programs. Both sides lay this out alike; addresses are words.
#ifndef SIM_SOC_MAILBOX_H
#define SIM_SOC_MAILBOX_H

#include <stddef.h>
#include <stdint.h>

// The inputs of a sample lie one after the other, as do its outputs. Each takes this much.
static inline size_t soc_port_extent(size_t bytes) { return (bytes + 7) / 8 * 8; }

typedef enum { SOC_LOAD, SOC_RUN } soc_request;

typedef struct {
  uint32_t request;
  uint32_t image, image_bytes, arena, arena_bytes;
  uint32_t inputs, outputs;
  uint32_t stream;  // not 0: a sample starts from the state that the one before left
  uint32_t status;  // of the latest request
  _Alignas(8) uint64_t cycle_limit;
  uint64_t cycles, macs, bytes_loaded, bytes_stored;
  char message[256];
} soc_mailbox;

#endif
