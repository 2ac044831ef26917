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

// Whether the bus answers an access with an error: it is past the end, or an error is injected there.
static inline bool sim_memory_fails(const sim_memory *memory, uint64_t address, uint64_t bytes) {
  return address + bytes > memory->size || (address < memory->error_end && address + bytes > memory->error_start);
}

#ifdef __cplusplus
}
#endif
#endif
