#include <string.h>

#include "driver/base/hosted/file_claims.h"
#include "driver/cli/groups.h"
#include "sim/rtl/loader.h"

static const char *backend;
static int64_t stall_seed = CLI_NO_SEED, power_on_seed = CLI_NO_SEED, max_cycles;
static bool lockstep, timing_only;

const cli_option cli_device_options[] = {
    {"backend", 0, "NAME", "rtl (default), cycle, func or vpi", .text = &backend},
    {"core", 0, "FILE", "A Verilated core of another configuration, for rtl", .text = &cli_hardware.core_path},
    {"mem-stall-seed", 0, "S", "Stall all five AXI channels at random", .number = &stall_seed},
    {"power-on-seed", 0, "S", "Start registers and SRAMs with random contents", .number = &power_on_seed},
    {"max-cycles", 0, "N", "Give up on a sample after this many cycles", .number = &max_cycles, .least = 1},
    {"lockstep", 0, NULL, "Compare rtl with func as each instruction completes", .flag = &lockstep},
    {"timing-only", 0, NULL, "Count cycles and move no data (the cycle back end)", .flag = &timing_only},
    {0}};

const char *cli_backend(const char *usual) {
  const char *named = backend ? backend : cli_variable("WEFT_BACKEND");
  return named && *named ? named : usual;
}

static bool runs_on(const char *name) { return strcmp(cli_backend("rtl"), name) == 0; }

bool cli_counts_cycles(void) { return !runs_on("func"); }

static weft_status prepare_once(void) {
  static bool prepared;
  if (prepared) return WEFT_OK;
  prepared = true;
  if (power_on_seed != CLI_NO_SEED && !timing_only && (runs_on("cycle") || runs_on("func"))) {
    cli_note("--power-on-seed fills only the SRAMs here; rtl also has registers to fill");
  }
  const char *waves = cli_variable("WEFT_WAVES");
  return waves ? weft_error_at(file_claim_output(waves), "$WEFT_WAVES") : WEFT_OK;
}

weft_status cli_device_settings(weft_device_options *options) {
  WEFT_TRY(prepare_once());
  config_file target;
  WEFT_TRY(cli_target(&target));
  // Off rtl, --core only gives the configuration.
  *options = (weft_device_options){
      .size = sizeof *options,
      .backend = backend,
      .core = runs_on("cycle") || runs_on("func") || runs_on("vpi") ? NULL : cli_hardware.core_path,
      .memory_latency = cli_counts_cycles() ? (uint32_t)target.latency : 0,
      .stall_seed = cli_seed(stall_seed),
      .power_on_seed = cli_seed(power_on_seed),
      .timing_only = timing_only,
      .lockstep = lockstep};
  return WEFT_OK;
}

weft_status cli_measuring_settings(weft_device_options *options) {
  WEFT_TRY(cli_device_settings(options));
  options->backend = cli_backend(*core_list(options) || lockstep ? "rtl" : "cycle");
  return WEFT_OK;
}

uint64_t cli_cycle_limit(void) { return (uint64_t)max_cycles; }

weft_status cli_open_device(const weft_config *config, weft_device **device) {
  weft_device_options options;
  WEFT_TRY(cli_device_settings(&options));
  WEFT_TRY(cli_check_config(config));
  options.config = config;
  return weft_device_open(&options, device);
}
