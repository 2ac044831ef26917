// `weft run` for a file that `weft fuzz` saved: it runs on the fuzzer's bench, and is judged as it was there.
#ifndef DRIVER_CLI_REPLAY_H
#define DRIVER_CLI_REPLAY_H

#include "driver/cli/cli.h"

// With the options of the groups for devices, waves and probes.
WEFT_CHECKED weft_status replay_file(const char *path);

#endif
