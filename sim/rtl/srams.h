// The memories of the instruction set, as a Verilated core spreads them over weft_sram instances.
#ifndef SIM_RTL_SRAMS_H
#define SIM_RTL_SRAMS_H

#include "sim/rtl/core.h"

enum { SRAMS_MOST_BANKS = 128 };

// A memory is one or more contiguous sets, and each set interleaves its words over `width` banks. Each bank of the
// tables is a whole copy.
typedef struct {
  core_memory *banks;
  uint32_t count, width;
} sram_layout;

typedef struct {
  sram_layout of[WEFT_SRAM_COUNT];
  int bank_count;
  core_memory banks[SRAMS_MOST_BANKS];  // in the order of `of`
  uint8_t sram_of[SRAMS_MOST_BANKS];
} core_srams;

// The path of an SRAM's banks under the core, with a `*` for each index. In numerical order they are its `banks`.
const char *srams_pattern(int sram);

// `*found` must not move afterwards.
WEFT_CHECKED weft_status srams_find(const core_interface *interface, core *instance, core_srams *found);

// The bank that holds a byte, counted within its SRAM, and the byte itself, which is valid to the end of its word.
uint32_t srams_bank(const core_srams *srams, int sram, uint32_t address);
const uint8_t *srams_at(const core_srams *srams, int sram, uint32_t address);

// The address of a bank's word.
uint32_t srams_address(const core_srams *srams, int sram, uint32_t bank, uint32_t word);

void srams_copy(const core_srams *srams, int sram, uint8_t *to);

#endif
