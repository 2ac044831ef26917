// Looking into an `rtl` device: --watch, --waves-memory, --dump-srams and --against.
#ifndef DRIVER_CLI_PROBE_GROUP_H
#define DRIVER_CLI_PROBE_GROUP_H

#include "compiler/program/program.h"
#include "driver/cli/cli.h"
#include "weft_device.h"

extern const cli_option cli_probe_options[];

bool cli_probes_wanted(void);

// Whether they name a tensor that needs the layers' outputs kept.
bool cli_probes_need_layers(const graph *g);

// Before the waves start.
WEFT_CHECKED weft_status cli_attach_probes(weft_device *device, const program *p, bool has_waves);

// Writes the dump. `status` is the run's; the result is that, or the dump's own failure.
WEFT_CHECKED weft_status cli_finish_probes(weft_device *device, weft_status status);

#endif
