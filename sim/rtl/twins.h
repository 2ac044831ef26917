// Two cores that get the inputs of a device's core, and whose signals are compared in every cycle. The first is another
// instance of the device's own, which so stays free to write waves.
#ifndef SIM_RTL_TWINS_H
#define SIM_RTL_TWINS_H

#include "sim/rtl/core.h"
#include "sim/rtl/probes.h"

typedef struct twins twins;

// Only the first core gets the plusargs. Destroy `*created` even if this fails.
WEFT_CHECKED weft_status twins_create(const core_interface *own, uint64_t power_on_seed, const char *plusargs,
                                      const probe_options *options, twins **created);
void twins_destroy(twins *pair);

// Before the first edge: undoes the reset that twins_create gave them.
void twins_power_on(twins *pair);

// Compares the present cycle, and then clocks both. WEFT_MISMATCH lists the signals that differ.
WEFT_CHECKED weft_status twins_clock(twins *pair, const core_inputs *in);

#endif
