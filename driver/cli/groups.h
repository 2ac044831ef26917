// Groups of options that several commands take, and what they lead to.
#ifndef DRIVER_CLI_GROUPS_H
#define DRIVER_CLI_GROUPS_H

#include "driver/api/build.h"
#include "driver/cli/cli.h"
#include "weft_model.h"

// --config, --mem-latency, --tuning, --denylist, --algorithm and --disable-pass.
extern const cli_option cli_compile_options[];

// The configuration that --config names, else the one that this build's `rtl` has.
WEFT_CHECKED weft_status cli_config(weft_config *config);

// Compiles with those options. `extra` is as for build_program, and may be NULL.
WEFT_CHECKED weft_status cli_compile(const graph *g, const compile_options *extra, program **compiled);

// Imports and compiles a model, or loads a .weft file or assembly text.
WEFT_CHECKED weft_status cli_load_program(const char *path, program **loaded);

// --backend, --mem-stall-seed, --max-cycles, --lockstep and the wave options. Needs cli_compile_options beside it.
extern const cli_option cli_device_options[];

WEFT_CHECKED weft_status cli_open_device(const weft_config *config, weft_device **device);

#endif
