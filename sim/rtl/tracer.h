// Writes the waves of a Verilated core: those of a window as they happen, or those before an error by replaying them.
#ifndef SIM_RTL_TRACER_H
#define SIM_RTL_TRACER_H

#include "sim/rtl/core.h"
#include "sim/waves/extras.h"

typedef struct tracer tracer;

// The caller keeps the values of `extras` current for each call below.
WEFT_CHECKED weft_status tracer_start(const sim_bench *bench, const core_interface *interface, core *instance,
                                      const waves_extras *extras, const weft_waves_options *options, tracer **started);

// Call before every edge.
WEFT_CHECKED weft_status tracer_before_edge(tracer *waves);

// Completes the file up to the present cycle, and says so at the end of the error message.
void tracer_run_failed(tracer *waves);

// Completes the file and frees the tracer.
WEFT_CHECKED weft_status tracer_stop(tracer *waves);

#endif
