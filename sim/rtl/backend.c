// The `rtl` back end: a Verilated core on the test bench, with lockstep, waves and probes when they are asked for.
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/rtl/inspector.h"
#include "sim/rtl/loader.h"
#include "sim/rtl/lockstep.h"
#include "sim/rtl/tracer.h"
#include "sim/rtl/twins.h"

enum { SLICE_CYCLES = 4096 };

typedef struct {
  sim_bench bench;
  const core_interface *interface;
  core *instance;
  uint64_t power_on_seed;
  write_monitor *monitor;
  lockstep *checker;
  inspector probes;
  twins *twins;
  tracer *waves;
  waves_extras extras;  // the probes' cells, and then lockstep's focus
} rtl_device;

_Static_assert(PROBE_CELL_LIMIT + FOCUS_COUNT <= EXTRAS_LIMIT, "the waves have room for every probe");

static const char *plusargs(void) {
  const char *words = getenv("WEFT_PLUSARGS");
  return words ? words : "";
}

// ---- The clock

// During an edge: the cycle that it ends, as waves count it.
static uint64_t ended_cycle(const rtl_device *self) { return self->bench.total - bench_counts(&self->bench); }

static void update_extras(rtl_device *self, uint64_t cycle) {
  if (self->probes.options) inspector_read_cells(&self->probes, self->extras.values);
  if (!self->checker) return;
  waves_focus focus = lockstep_focus(self->checker, cycle);
  memcpy(self->extras.values + self->extras.count - FOCUS_COUNT, &focus, sizeof focus);
}

static weft_status follow_writes(rtl_device *self, const core_outputs *out) {
  const core_write *writes;
  int count = writes_after_edge(self->monitor, &writes);
  if (self->probes.options) inspector_report(&self->probes, writes, count, ended_cycle(self));
  return self->checker ? lockstep_check(self->checker, writes, count, &out->trace) : WEFT_OK;
}

static weft_status before_edge(rtl_device *self, const core_inputs *in, const core_outputs *out) {
  if (self->probes.options && bench_counts(&self->bench) && self->probes.options->dump_cycle == ended_cycle(self)) {
    inspector_dump(&self->probes, ended_cycle(self));
  }
  if (self->monitor) writes_before_edge(self->monitor, in, out);
  if (!self->waves) return WEFT_OK;
  update_extras(self, ended_cycle(self));
  return tracer_before_edge(self->waves);
}

// The first difference ends the comparison.
static weft_status clock_twins(rtl_device *self, const core_inputs *in) {
  weft_status status = twins_clock(self->twins, in);
  if (status == WEFT_OK) return status;
  twins_destroy(self->twins);
  self->twins = NULL;
  const sim_bench *bench = &self->bench;
  self->bench.failed_before_edge = true;
  if (!bench_counts(bench)) return weft_error_at(status, "between runs");
  if (bench->total == bench_cycle(bench)) return status;
  return weft_error_at(status, "in cycle %" PRIu64 " of the waves", ended_cycle(self));
}

static weft_status rtl_clock(void *simulator, const core_inputs *in, core_outputs *out) {
  rtl_device *self = simulator;
  WEFT_TRY(before_edge(self, in, out));
  const char *failure = self->interface->clock(self->instance, in, out);
  weft_status status = failure ? WEFT_FAIL(WEFT_FAULT, "%s", failure) : WEFT_OK;
  if (status == WEFT_OK && self->monitor) status = follow_writes(self, out);
  weft_status alike = self->twins ? clock_twins(self, in) : WEFT_OK;
  return alike == WEFT_OK ? status : alike;
}

// ---- Opening, probes and waves

static weft_status need_monitor(rtl_device *self) {
  return self->monitor ? WEFT_OK : writes_create(self->bench.device, self->interface, self->instance, &self->monitor);
}

static weft_status rtl_open(sim_device *device, const weft_device_options *options) {
  rtl_device *self = device->state = calloc(1, sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  WEFT_TRY(core_choose(options, &self->interface));
  device->rtl_hash = self->interface->hash;
  self->power_on_seed = options->power_on_seed;
  self->instance = self->interface->create(options->power_on_seed, plusargs());
  if (!self->instance) return WEFT_OUT_OF_MEMORY();
  self->bench = (sim_bench){.device = device, .clock = rtl_clock, .simulator = self, .slice = SLICE_CYCLES};
  if (options->lockstep) {
    if (self->interface->save) self->interface->save(self->instance, 0);
    WEFT_TRY(need_monitor(self));
    WEFT_TRY(lockstep_create(&self->bench, &self->interface->config, self->monitor, &self->checker));
  }
  return bench_open(&self->bench, self->interface->config.bus_bytes);
}

// Each device of each process writes its own file, and verilator_coverage merges them.
static void write_coverage(const rtl_device *self) {
  static atomic_uint devices;
  const char *folder = getenv("WEFT_COVERAGE");
  if (!self->interface->write_coverage || !folder || access(folder, W_OK) != 0) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%ld-%u.dat", folder, (long)getpid(), atomic_fetch_add(&devices, 1));
  self->interface->write_coverage(self->instance, path);
}

weft_status rtl_attach(sim_device *device, probe_options *options) {
  if (device->backend->open != rtl_open) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "it needs the rtl back end, not %s", device->backend->name);
  }
  rtl_device *self = device->state;
  if (options->watch_count || options->cell_count || options->dump[0]) {
    WEFT_TRY(need_monitor(self));
    self->probes = (inspector){options, device, self->monitor};
  }
  return options->against ? twins_create(self->interface, self->power_on_seed, plusargs(), options, &self->twins)
                          : WEFT_OK;
}

weft_status rtl_show_power_on(sim_device *device, uint32_t linger) {
  rtl_device *self = device->state;
  if (!self->interface->restore) return WEFT_OK;
  self->interface->restore(self->instance, 0);
  if (self->twins) twins_power_on(self->twins);
  device->linger = self->bench.linger = linger;
  self->bench.out = (core_outputs){0};
  return bench_reset(device);
}

void rtl_dump(sim_device *device) {
  rtl_device *self = device->state;
  inspector_dump(&self->probes, self->bench.total);
}

static void list_extras(rtl_device *self) {
  static const char *const focus_names[FOCUS_COUNT] = {FOCUS_NAMES};
  const probe_options *options = self->probes.options;
  waves_extra *next = self->extras.signals;
  for (int i = 0; options && i < options->cell_count; i++) {
    const probe_cell *cell = &options->cells[i];
    *next++ = (waves_extra){cell->format, cell->name, 8 * (uint32_t)cell->range.bytes};
  }
  for (int i = 0; self->checker && i < FOCUS_COUNT; i++) *next++ = (waves_extra){"failure", focus_names[i], 32};
  self->extras.count = (int)(next - self->extras.signals);
}

static weft_status rtl_start_waves(sim_device *device, const weft_waves_options *options) {
  rtl_device *self = device->state;
  list_extras(self);
  return tracer_start(&self->bench, self->interface, self->instance, &self->extras, options, &self->waves);
}

static weft_status rtl_stop_waves(sim_device *device) {
  rtl_device *self = device->state;
  tracer *waves = self->waves;
  self->waves = NULL;
  update_extras(self, self->bench.total);
  return tracer_stop(waves);
}

static void rtl_failed(sim_device *device) {
  rtl_device *self = device->state;
  rtl_dump(device);
  if (self->checker && lockstep_focus(self->checker, 0).failed) self->bench.linger = 0;
  if (!self->waves) return;
  update_extras(self, self->bench.total);
  tracer_run_failed(self->waves);
  if (self->monitor) writes_forget(self->monitor);
}

static void rtl_close(sim_device *device) {
  rtl_device *self = device->state;
  if (!self) return;
  if (self->waves) rtl_stop_waves(device);
  twins_destroy(self->twins);
  lockstep_destroy(self->checker);
  writes_destroy(self->monitor);
  bench_close(&self->bench);
  if (self->instance) {
    write_coverage(self);
    self->interface->destroy(self->instance);
  }
  free(self);
}

static weft_status rtl_write(sim_device *device, uint32_t offset, uint32_t value) {
  rtl_device *self = device->state;
  bool starts = self->monitor && writes_register_written(self->monitor, self->bench.running, offset, value);
  if (starts && self->checker) lockstep_start(self->checker);
  return bench_write(device, offset, value);
}

static const sim_backend rtl_backend = {
    .name = "rtl",
    .summary = "the Verilog, compiled by Verilator",
    .timed = true,
    .open = rtl_open,
    .close = rtl_close,
    .read = bench_read,
    .write = rtl_write,
    .wait = bench_wait,
    .reset = bench_reset,
    .start_waves = rtl_start_waves,
    .stop_waves = rtl_stop_waves,
    .failed = rtl_failed,
};
SIM_BACKEND(rtl_backend)
