// What a configuration would cost in silicon, without synthesising it.
#ifndef DRIVER_TOOLS_SWEEP_AREA_H
#define DRIVER_TOOLS_SWEEP_AREA_H

#include "weft_isa.h"

// An estimate of `make synth`'s logic area, in mm2 of the OSU 0.18 um library. It leaves out the SRAM macros.
double area_logic_mm2(const weft_config *config);

// The bits of every SRAM macro, the FIFOs' too.
uint64_t area_sram_bits(const weft_config *config);

#endif
