// How firmware reaches the devices of map.h, and what others have written to memory.
#ifndef SIM_SOC_FIRMWARE_ACCESS_H
#define SIM_SOC_FIRMWARE_ACCESS_H

#include <stdint.h>

#include "sim/soc/map.h"

// NOLINTNEXTLINE(performance-no-int-to-ptr): a device has only an address.
#define SOC_WORDS(address) ((volatile uint32_t *)(address))

// An instruction of VexRiscv's own. It acts even in the shadow of a jump, such as the return of the function before.
static inline void soc_drop_data_cache(void) { __asm__ volatile("nop; nop; .word 0x500f" ::: "memory"); }

#endif
