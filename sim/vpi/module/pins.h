// The ports of the root module, weft_core, found by name.
#ifndef SIM_VPI_MODULE_PINS_H
#define SIM_VPI_MODULE_PINS_H

#include <vpi_user.h>

#include "sim/bench.h"

WEFT_CHECKED weft_status pins_find(vpiHandle core, uint32_t *bus_bytes);
void pins_set_clock(bool high);
void pins_drive(const core_inputs *in);

// Fails, naming the port, if a bit that counts in this cycle is X or Z. Unknown bits read as 0.
WEFT_CHECKED weft_status pins_read(core_outputs *out);

#endif
