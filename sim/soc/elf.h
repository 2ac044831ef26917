// Loads firmware, as a debugger would before it releases the reset.
#ifndef SIM_SOC_ELF_H
#define SIM_SOC_ELF_H

#include "sim/memory.h"

// Refuses a file for another processor or another memory map.
WEFT_CHECKED weft_status soc_load_elf(sim_memory *memory, const uint8_t *bytes, size_t size);

#endif
