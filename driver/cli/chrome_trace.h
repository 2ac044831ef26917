// A timeline in the Chrome trace format, which Perfetto opens.
#ifndef DRIVER_CLI_CHROME_TRACE_H
#define DRIVER_CLI_CHROME_TRACE_H

#include "driver/cli/timeline.h"

WEFT_CHECKED weft_status chrome_trace_write(const timeline *t, const char *title, const char *path);

#endif
