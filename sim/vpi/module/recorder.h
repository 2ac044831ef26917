// Samples the design into a file, or keeps its latest cycles in case a run fails.
#ifndef SIM_VPI_MODULE_RECORDER_H
#define SIM_VPI_MODULE_RECORDER_H

#include <vpi_user.h>

#include "sim/vpi/protocol.h"

WEFT_CHECKED weft_status recorder_start(vpiHandle core, const link_waves *options);

// Takes two samples a cycle. A failure ends the recording.
WEFT_CHECKED weft_status recorder_sample(uint64_t nanoseconds);

// Writes the cycles that were kept, and stops.
WEFT_CHECKED weft_status recorder_write_kept(void);

// Completes the file, or removes it if it has no sample.
weft_status recorder_stop(void);

#endif
