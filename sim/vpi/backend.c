// The `vpi` back end: the test bench clocks a core that runs in a vvp process.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/rtl/loader.h"
#include "sim/vpi/icarus.h"
#include "sim/vpi/protocol.h"
#include "sim/waves/window.h"

// The seconds that one cycle may take. Compiling and loading a design may each take START_FACTOR times as long.
enum { DEFAULT_TIMEOUT = 30, MOST_TIMEOUT = 1000000, START_FACTOR = 20 };

// Cycles between two chances to report progress or be stopped.
enum { SLICE = 16 };

typedef struct {
  sim_bench bench;
  child vvp;
  weft_config config;
  char *netlist;
  char hash[ICARUS_HASH_BYTES];
  int timeout;
  bool owes_start;         // vvp has ended, and the driver has since asked for a reset
  double earlier_seconds;  // of the processes before this one
  link_reply reply;
  bool lost_waves;
  bool dumping, keeping;  // keeping: only the cycles before the first failure are written
  waves_window window;
  uint64_t sampled;  // the latest cycle in the waves, or -1
  char waves_path[LINK_TEXT_BYTES];
} vpi_core;

static weft_status receive(vpi_core *core, int seconds) {
  WEFT_TRY(child_receive(&core->vvp, &core->reply, sizeof core->reply, seconds));
  if (core->reply.status == WEFT_OK) return WEFT_OK;
  return WEFT_FAIL(core->reply.status, "%s", core->reply.message);
}

static weft_status command(vpi_core *core, link_command what, const link_waves *waves) {
  link_request request = {.command = what};
  WEFT_TRY(child_send(&core->vvp, &request, sizeof request));
  if (waves) WEFT_TRY(child_send(&core->vvp, waves, sizeof *waves));
  return receive(core, core->timeout * START_FACTOR);
}

// Icarus prints a failed assertion or an $error, and carries on.
static weft_status check_log(vpi_core *core, bool in_reset) {
  char log[CHILD_LOG_BYTES];
  const char *error = child_take_log(&core->vvp, log) && !in_reset ? strstr(log, "ERROR: ") : NULL;
  if (!error) return WEFT_OK;
  const char *place = error + strlen("ERROR: "), *scope = strstr(error, "Scope: ");
  scope = scope ? scope + strlen("Scope: ") : "";
  return WEFT_FAIL(WEFT_FAULT, "assertion %.*s failed, or is unknown, at %.*s", (int)strcspn(scope, "\n"), scope,
                   (int)strcspn(place, "\n"), place);
}

static weft_status clock_core(void *simulator, const core_inputs *in, core_outputs *out) {
  vpi_core *core = simulator;
  link_request request = {.command = LINK_CLOCK, .inputs = *in};
  if (core->dumping && window_advance(&core->window, &core->bench)) {
    // A window of instructions opens a cycle after the start that opens it.
    request.wave_cycle = core->window.cycle;
    request.leads = core->window.kind != WEFT_WINDOW_CYCLES && core->sampled != request.wave_cycle - 1;
    core->sampled = request.wave_cycle;
  }
  WEFT_TRY(child_send(&core->vvp, &request, sizeof request));
  weft_status status = receive(core, core->timeout);
  *out = core->reply.outputs;
  double seconds = child_cpu_seconds(&core->vvp);
  if (seconds >= 0) core->bench.device->other_seconds = core->earlier_seconds + seconds;
  // An assertion is nearer to the cause than an unknown output is.
  WEFT_TRY(check_log(core, in->reset));
  return status;
}

static weft_status read_timeout(int *seconds) {
  const char *text = getenv("WEFT_VPI_TIMEOUT");
  char *end = NULL;
  long value = text && *text ? strtol(text, &end, 10) : DEFAULT_TIMEOUT;
  if ((end && *end) || value < 1 || value > MOST_TIMEOUT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "WEFT_VPI_TIMEOUT: expected 1 to %d seconds, got \"%s\"", MOST_TIMEOUT, text);
  }
  *seconds = (int)value;
  return WEFT_OK;
}

// A netlist has its configuration built in, and that must be the one that was asked for.
static weft_status check_netlist(sim_device *device, const weft_config *asked) {
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    uint32_t value;
    WEFT_TRY(bench_read(device, WEFT_REG_PARAMETERS + 4 * i, &value));
    if (value == weft_config_get(asked, i)) continue;
    return WEFT_FAIL(WEFT_BAD_INPUT, "the netlist has %s %u, but the configuration has %u", weft_parameters[i].name,
                     value, weft_config_get(asked, i));
  }
  return WEFT_OK;
}

static weft_status start_simulator(vpi_core *core) {
  WEFT_TRY(icarus_start(&core->vvp, &core->config, core->netlist, core->timeout * START_FACTOR, core->hash));
  return receive(core, core->timeout * START_FACTOR);
}

// The memory is on this side, so a new process is as good as a reset. It starts only if the device is used again.
static weft_status reset_core(sim_device *device) {
  vpi_core *core = device->state;
  core->owes_start = !core->vvp.pid;
  return core->owes_start ? WEFT_OK : bench_reset(device);
}

static weft_status revive(sim_device *device) {
  vpi_core *core = device->state;
  if (!core->owes_start) return WEFT_OK;
  core->owes_start = false;
  core->earlier_seconds = device->other_seconds;
  core->lost_waves |= core->dumping;
  core->dumping = false;
  uint32_t bus_bytes = core->reply.bus_bytes;
  weft_status status = start_simulator(core);
  if (status == WEFT_OK && core->reply.bus_bytes != bus_bytes) status = WEFT_FAIL(WEFT_IO, "the netlist has changed");
  if (status != WEFT_OK) child_stop(&core->vvp);
  core->reply.bus_bytes = bus_bytes;
  return status == WEFT_OK ? bench_reset(device) : status;
}

// A run starts with a write, so nothing else needs to revive the simulator.
static weft_status write_register(sim_device *device, uint32_t offset, uint32_t value) {
  WEFT_TRY(revive(device));
  return bench_write(device, offset, value);
}

static weft_status open_core(sim_device *device, const weft_device_options *options) {
  vpi_core *core = calloc(1, sizeof *core);
  if (!core) return WEFT_OUT_OF_MEMORY();
  device->state = core;
  core->bench = (sim_bench){.device = device, .clock = clock_core, .simulator = core, .slice = SLICE};
  WEFT_TRY(read_timeout(&core->timeout));

  const char *netlist = options->netlist ? options->netlist : getenv("WEFT_NETLIST");
  if (netlist && !*netlist && !options->netlist) netlist = NULL;
  if (netlist && !(core->netlist = strdup(netlist))) return WEFT_OUT_OF_MEMORY();
  if (!netlist && !options->core && !core_list_has_own(core_list(options))) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "WEFT_CORE names a Verilated core, which the vpi back end cannot run: unset it");
  }
  device->rtl_hash = core->hash;
  core->config = options->config ? *options->config : weft_config_built();
  WEFT_TRY(start_simulator(core));
  WEFT_TRY(bench_open(&core->bench, core->reply.bus_bytes));
  return netlist && options->config ? check_netlist(device, options->config) : WEFT_OK;
}

// vvp keeps the working folder that it started in, so it is given a whole path.
static weft_status start_waves(sim_device *device, const weft_waves_options *options) {
  vpi_core *core = device->state;
  link_waves waves = {.byte_limit = options->byte_limit, .kept_cycles = options->on_error_cycles};
  char folder[LINK_TEXT_BYTES] = "";
  bool relative = options->path[0] != '/' && getcwd(folder, sizeof folder);
  if (snprintf(waves.path, sizeof waves.path, "%s%s%s", folder, relative ? "/" : "", options->path) >=
          LINK_TEXT_BYTES ||
      snprintf(waves.scope, sizeof waves.scope, "%s", options->scope ? options->scope : "") >= LINK_TEXT_BYTES) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "waves: the path or the scope is longer than %d bytes", LINK_TEXT_BYTES - 1);
  }
  WEFT_TRY(revive(device));
  WEFT_TRY(command(core, LINK_START_WAVES, &waves));
  snprintf(core->waves_path, sizeof core->waves_path, "%s", options->path);
  core->window = (waves_window){.kind = options->window, .first = options->first, .last = options->last};
  core->sampled = UINT64_MAX;
  core->dumping = true;
  core->keeping = options->on_error_cycles != 0;
  return WEFT_OK;
}

static weft_status stop_waves(sim_device *device) {
  vpi_core *core = device->state;
  bool lost = core->lost_waves;
  core->lost_waves = false;
  if (lost) return WEFT_FAIL(WEFT_IO, "the waves in %s end before vvp died", core->waves_path);
  if (!core->dumping) return WEFT_OK;
  core->dumping = false;
  WEFT_TRY(command(core, LINK_STOP_WAVES, NULL));
  return core->keeping ? WEFT_OK : window_check_opened(&core->window);
}

static void write_kept_waves(sim_device *device) {
  vpi_core *core = device->state;
  if (!core->dumping || !core->keeping || !core->vvp.pid) return;
  core->dumping = false;
  char failure[LINK_TEXT_BYTES];
  snprintf(failure, sizeof failure, "%s", weft_last_error());
  if (command(core, LINK_WRITE_KEPT_WAVES, NULL) == WEFT_OK) {
    weft_set_error("%s; the cycles before it are in %s", failure, core->waves_path);
  } else {
    weft_set_error("%s; then %s", failure, weft_last_error());
  }
}

static void close_core(sim_device *device) {
  vpi_core *core = device->state;
  if (!core) return;
  if (core->dumping) (void)command(core, LINK_STOP_WAVES, NULL);
  child_stop(&core->vvp);
  bench_close(&core->bench);
  free(core->netlist);
  free(core);
}

static const sim_backend vpi_backend = {
    .name = "vpi",
    .summary = "the Verilog or its netlist in Icarus, which shows unknown values",
    .timed = true,
    .open = open_core,
    .close = close_core,
    .read = bench_read,
    .write = write_register,
    .wait = bench_wait,
    .reset = reset_core,
    .start_waves = start_waves,
    .stop_waves = stop_waves,
    .failed = write_kept_waves,
};
SIM_BACKEND(vpi_backend)
