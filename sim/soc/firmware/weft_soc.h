// What firmware for the simulated system gets beside picolibc, whose stdout and stderr go to the UART. The status that
// main returns ends the simulation. docs/reference/soc.md is its manual.
#ifndef WEFT_SOC_H
#define WEFT_SOC_H

#include "weft_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

// The core reaches only external memory. Images lie there, and this puts a variable there, such as an arena. The
// variable does not start as zeros.
#define WEFT_SOC_EXTERNAL __attribute__((section(".bss.weft_external"), aligned(WEFT_ALIGNMENT)))

// Sleeps until the core's interrupt, and keeps the data cache.
weft_platform weft_soc_platform(void);

#ifdef __cplusplus
}
#endif
#endif
