// The contents and settings of a device's external memory. sim/axi.h gives it a port.
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "weft_sim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint8_t *bytes;
  uint64_t size;
  uint64_t origin;                  // the bus address of the first byte, a multiple of 4 GiB
  uint64_t error_start, error_end;  // multiples of 64
  // These two change only between runs.
  uint32_t latency;
  uint64_t stall_seed;
} sim_memory;

// The bytes start as zeros, and cost host memory only once they are written.
WEFT_CHECKED weft_status sim_memory_create(sim_memory *memory, uint64_t size);
void sim_memory_destroy(sim_memory *memory);

// Zeroes a range, and gives its whole pages back to the host.
void sim_memory_clear(sim_memory *memory, uint64_t address, uint64_t bytes);

// Whether the bus answers an access with an error: it is outside the memory, or an error is injected there.
static inline bool sim_memory_fails(const sim_memory *memory, uint64_t address, uint64_t bytes) {
  uint64_t at = address - memory->origin;
  return at > memory->size || at + bytes > memory->size || (at < memory->error_end && at + bytes > memory->error_start);
}

// For an address that does not fail.
static inline uint8_t *sim_memory_at(const sim_memory *memory, uint64_t address) {
  return memory->bytes + (address - memory->origin);
}

#ifdef __cplusplus
}
#endif
#endif
