// Compiles the core with iverilog and starts it in vvp.
#ifndef SIM_VPI_ICARUS_H
#define SIM_VPI_ICARUS_H

#include "sim/vpi/child.h"
#include "weft_isa.h"

// `netlist` is Verilog files joined by ':', or NULL for the core's own source in this configuration. `seconds` is how
// long the compiler may take.
WEFT_CHECKED weft_status icarus_start(child *vvp, const weft_config *config, const char *netlist, int seconds);

#endif
