// A timeline in the Chrome trace format, which Perfetto opens.
#ifndef DRIVER_TOOLS_REPORT_CHROME_TRACE_H
#define DRIVER_TOOLS_REPORT_CHROME_TRACE_H

#include "driver/tools/report/timeline.h"

WEFT_CHECKED weft_status chrome_trace_write(const timeline *t, const char *title, const char *path);

// The cycles to which it rounds the stalls of a long run, or 1.
uint64_t chrome_trace_resolution(const timeline *t);

#endif
