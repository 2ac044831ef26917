// Groups of options that several commands take, and what they lead to.
#ifndef DRIVER_CLI_GROUPS_H
#define DRIVER_CLI_GROUPS_H

#include "driver/api/build.h"
#include "driver/cli/cli.h"
#include "weft_model.h"

// ---- The hardware, as options of the groups below give it

typedef struct {
  const char *config_path, *core_path;
  int64_t latency;
} cli_hardware_options;
extern cli_hardware_options cli_hardware;

// The configuration that --config names, else that of --core, else this build's, with the latency.
WEFT_CHECKED weft_status cli_target(config_file *target);

// Refuses a program's configuration if --config names another.
WEFT_CHECKED weft_status cli_check_config(const weft_config *config);

// ---- Compiling: --config, --tuning, --algorithm and the like

extern const cli_option cli_compile_options[];
extern bool cli_streams;  // --stream

// Sets `*g` for a model, or `*p` for a .weft file or assembly text, and the other to NULL. `inputs` are the arrays that
// the user gave, of which the importer binds those that must be constants. The caller destroys what it gets.
WEFT_CHECKED weft_status cli_read_model(const char *path, const weft_named_tensor *inputs, int count, graph **g,
                                        program **p);

// What a model's file says of itself, with --signature applied. The caller frees the outline, after a failure too.
WEFT_CHECKED weft_status cli_read_outline(const char *path, import_outline *outline);

// As cli_read_model, where --signature, --oracle and the options of state are meant for another file.
WEFT_CHECKED weft_status cli_read_program(const char *path, graph **g, program **p);

// As cli_read_model, where only a model will do.
WEFT_CHECKED weft_status cli_read_graph(const char *path, const weft_named_tensor *inputs, int count, graph **g);

// What the options select for a graph. It lives in cli_memory.
WEFT_CHECKED weft_status cli_selection(const graph *g, const config_file *target, tune_selection *selection,
                                       compile_options *extra);

// Compiles with the options. `extra` is as for build_program, and may be NULL.
WEFT_CHECKED weft_status cli_compile(const graph *g, const compile_options *extra, program **compiled);

// cli_read_model, then cli_compile if it gave a graph.
WEFT_CHECKED weft_status cli_load_program(const char *path, const weft_named_tensor *inputs, int count,
                                          program **loaded);

// The index of the layer that `text` gives by number or by name. The message starts with `what`.
WEFT_CHECKED weft_status cli_find_layer(const graph *g, const char *what, const char *text, int *layer);

// ---- Devices: --backend, --max-cycles, --lockstep and the like. Needs cli_compile_options beside it.

extern const cli_option cli_device_options[];

// A seed's option starts as CLI_NO_SEED. To the driver 0 means none, but to a user it is a seed like any other.
enum { CLI_NO_SEED = -1 };
static inline uint64_t cli_seed(int64_t seed) { return seed == CLI_NO_SEED ? 0 : seed ? (uint64_t)seed : UINT64_MAX; }

// The options as the driver takes them, but for the configuration. Waves are off unless $WEFT_WAVES asks for them.
WEFT_CHECKED weft_status cli_device_settings(weft_device_options *options);

// The same for a command that measures many programs: `backend` is set, by default to `cycle`.
WEFT_CHECKED weft_status cli_measuring_settings(weft_device_options *options);

// The back end that --backend or $WEFT_BACKEND names, or else `usual`.
const char *cli_backend(const char *usual);

// If not, the memory's latency is only for the compiler.
bool cli_counts_cycles(void);

// --max-cycles, or 0.
uint64_t cli_cycle_limit(void);

// Opens a device with a program's `config`. Refuses it if --config names another.
WEFT_CHECKED weft_status cli_open_device(const weft_config *config, weft_device **device);

// ---- Waves: --waves, --layer and the other --waves-* options

extern const cli_option cli_wave_options[];

bool cli_waves_wanted(void);

// Attaches the probes of probe_group.h, and starts the waves that the options ask for, if any. `p` is the program that
// will run.
WEFT_CHECKED weft_status cli_start_waves(weft_device *device, const program *p);

// The variables that decide a run, as a shell takes them before a command.
const char *cli_variables(void);

// Completes the waves and says where they are. `status` is the run's; the result is that, or the waves' own failure.
WEFT_CHECKED weft_status cli_stop_waves(weft_device *device, weft_status status);

#endif
