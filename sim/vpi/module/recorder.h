// Samples the design into a file, or keeps its latest cycles in case a run fails. Icarus's own dumper cannot
// serve: a process gets one file, in the format that it was started with, and without the cells of the array.
#ifndef SIM_VPI_MODULE_RECORDER_H
#define SIM_VPI_MODULE_RECORDER_H

#include <vpi_user.h>

#include "sim/vpi/protocol.h"

WEFT_CHECKED weft_status recorder_start(vpiHandle core, const link_waves *options);

// Takes two samples a cycle. A failure ends the recording.
WEFT_CHECKED weft_status recorder_sample(uint64_t nanoseconds);

// Writes the cycles that were kept, and stops.
WEFT_CHECKED weft_status recorder_write_kept(void);

// Completes the file, if there is one.
weft_status recorder_stop(void);

#endif
