// Compiles the core with iverilog and starts it in vvp.
#ifndef SIM_VPI_ICARUS_H
#define SIM_VPI_ICARUS_H

#include "sim/vpi/child.h"
#include "weft_isa.h"

enum { ICARUS_HASH_BYTES = 65 };

// `netlist` is Verilog files joined by ':', or NULL for the core's own source in this configuration. `seconds` is how
// long the compiler may take. `hash` becomes the SHA-256 of what was compiled, in hexadecimal.
WEFT_CHECKED weft_status icarus_start(child *vvp, const weft_config *config, const char *netlist, int seconds,
                                      char hash[ICARUS_HASH_BYTES]);

#endif
