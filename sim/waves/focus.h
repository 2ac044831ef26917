// Where lockstep failed. Waves carry it as the signals probes.failure.*, so that a viewer can open there.
#ifndef SIM_WAVES_FOCUS_H
#define SIM_WAVES_FOCUS_H

#include <stdint.h>

typedef struct {
  uint32_t failed, stray;
  uint32_t age;                   // cycles since the write of the wrong value
  uint32_t unit, lane;            // a WEFT_UNIT_*, unless the write is stray
  uint32_t space, bank, address;  // a WEFT_SRAM_*, or WEFT_SRAM_COUNT for memory
} waves_focus;

// The members, in order.
#define FOCUS_NAMES "failed", "stray", "age", "unit", "lane", "space", "bank", "address"
enum { FOCUS_COUNT = sizeof(waves_focus) / sizeof(uint32_t) };

#endif
