// The `rtl` back end: a Verilated core on the test bench, with lockstep and waves when they are asked for.
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim/rtl/loader.h"
#include "sim/rtl/lockstep.h"
#include "sim/rtl/tracer.h"

enum { SLICE_CYCLES = 4096 };

typedef struct {
  sim_bench bench;
  const core_interface *interface;
  core *instance;
  write_monitor *monitor;
  lockstep *checker;
  tracer *waves;
} rtl_device;

static weft_status rtl_clock(void *simulator, const core_inputs *in, core_outputs *out) {
  rtl_device *self = simulator;
  if (self->waves) WEFT_TRY(tracer_before_edge(self->waves));
  if (self->monitor) writes_before_edge(self->monitor, in, out);
  const char *failure = self->interface->clock(self->instance, in, out);
  if (failure) return WEFT_FAIL(WEFT_FAULT, "%s", failure);
  if (!self->monitor) return WEFT_OK;
  const core_write *writes;
  int count = writes_after_edge(self->monitor, &writes);
  return self->checker ? lockstep_check(self->checker, writes, count, &out->trace) : WEFT_OK;
}

static weft_status rtl_open(sim_device *device, const weft_device_options *options) {
  rtl_device *self = device->state = calloc(1, sizeof *self);
  if (!self) return WEFT_OUT_OF_MEMORY();
  WEFT_TRY(core_choose(options, &self->interface));
  device->rtl_hash = self->interface->hash;
  const char *plusargs = getenv("WEFT_PLUSARGS");
  self->instance = self->interface->create(options->power_on_seed, plusargs ? plusargs : "");
  if (!self->instance) return WEFT_OUT_OF_MEMORY();
  self->bench = (sim_bench){.device = device, .clock = rtl_clock, .simulator = self, .slice = SLICE_CYCLES};
  if (options->lockstep) {
    WEFT_TRY(writes_create(device, self->interface, self->instance, &self->monitor));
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

static weft_status rtl_start_waves(sim_device *device, const weft_waves_options *options) {
  rtl_device *self = device->state;
  return tracer_start(&self->bench, self->interface, self->instance, options, &self->waves);
}

static weft_status rtl_stop_waves(sim_device *device) {
  rtl_device *self = device->state;
  tracer *waves = self->waves;
  self->waves = NULL;
  return tracer_stop(waves);
}

static void rtl_failed(sim_device *device) {
  rtl_device *self = device->state;
  if (self->waves) tracer_run_failed(self->waves);
  if (self->monitor) writes_forget(self->monitor);
}

static void rtl_close(sim_device *device) {
  rtl_device *self = device->state;
  if (!self) return;
  if (self->waves) rtl_stop_waves(device);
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
