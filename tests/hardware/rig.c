#include "tests/hardware/rig.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/base/hosted/config_file.h"

enum { MOST_DEVICES = 16, ICARUS_CYCLES = 5000, ICARUS_SIZE = 4 };

static weft_device *devices[MOST_DEVICES];
static trial_outcome expected, plain, other, modelled;

static void close_devices(void) {
  for (int i = 0; i < MOST_DEVICES; i++) weft_device_close(devices[i]);
  memset(devices, 0, sizeof devices);
}

bool rig_next_config(weft_config *config) {
  const char *path = getenv("WEFT_TEST_CONFIG");
  if (path) {
    config_file file;
    CHECK_OK(config_file_read(path, &file));
    bool first = config->array_size == 0;
    *config = file.hardware;
    return first;
  }
  const char *sizes = getenv("WEFT_TEST_SIZES");
  char *end;
  for (const char *at = sizes && *sizes ? sizes : "4 16";; at = end) {
    uint32_t size = (uint32_t)strtoul(at, &end, 10);
    if (end == at) return false;
    if (size <= config->array_size) continue;
    *config = weft_config_reference();
    config->array_size = size;
    return true;
  }
}

bool rig_has_backend(const char *name) {
  for (int i = 0; weft_backend_name(i); i++) {
    if (strcmp(weft_backend_name(i), name) == 0) return true;
  }
  return false;
}

const char *rig_core(const char *name) {
  static char path[PATH_MAX];
  const char *build = getenv("WEFT_BUILD");
  snprintf(path, sizeof path, "%s/cores/%s.so", build ? build : "build", name);
  return path;
}

static weft_device *device_for(const char *backend, const weft_config *config) {
  int i = 0;
  for (; devices[i]; i++) {
    bool same_config = weft_config_match(config, weft_device_config(devices[i])) == WEFT_OK;
    if (same_config && strcmp(weft_device_backend(devices[i]), backend) == 0) return devices[i];
    CHECK(i + 1 < MOST_DEVICES);
  }
  weft_device_options options = {.size = sizeof options,
                                 .backend = backend,
                                 .config = config,
                                 .power_on_seed = strcmp(backend, "vpi") == 0 ? 0 : 1 + (uint64_t)i,
                                 .lockstep = strcmp(backend, "rtl") == 0};
  CHECK_OK(weft_device_open(&options, &devices[i]));
  // Registered after each opening, so that it runs before the destructors of any core that was just loaded.
  atexit(close_devices);
  return devices[i];
}

static void run_on(const char *backend, const trial *t, uint32_t latency, uint64_t stall_seed, trial_outcome *outcome) {
  weft_device *device = device_for(backend, &t->config);
  CHECK_OK(weft_device_set_timing(device, latency, stall_seed));
  bool agrees = trial_run(t, device, outcome) == WEFT_OK && trial_compare(t, outcome, &expected) == WEFT_OK;
  CHECK_THAT(agrees, "%s, size %u, latency %u, stall seed %llu: %s", backend, t->config.array_size, latency,
             (unsigned long long)stall_seed, weft_last_error());
}

static void run_on_rtl_and_cycle(const trial *t, uint32_t latency, uint64_t stall_seed, trial_outcome *outcome) {
  run_on("rtl", t, latency, stall_seed, outcome);
  run_on("cycle", t, latency, stall_seed, &modelled);
  bool agrees = trial_compare_timing(&modelled, outcome) == WEFT_OK;
  CHECK_THAT(agrees, "cycle, size %u, latency %u, stall seed %llu: %s", t->config.array_size, latency,
             (unsigned long long)stall_seed, weft_last_error());
}

const trial_outcome *rig_run_timed(const trial *t, uint32_t latency, uint64_t stall_seed) {
  run_on("func", t, 0, 0, &expected);
  run_on_rtl_and_cycle(t, latency, stall_seed, &plain);
  return &plain;
}

const trial_outcome *rig_run(const trial *t, rig_reach reach) {
  rig_run_timed(t, WEFT_REFERENCE_LATENCY, 0);
  uint32_t latency = (uint32_t)test_between(1, 200);
  run_on_rtl_and_cycle(t, latency, test_random() | 1, &other);
  if (getenv("WEFT_TEST_NO_ICARUS")) return &plain;

  bool chosen = getenv("WEFT_TEST_ICARUS") || (reach == ICARUS_TOO && t->config.array_size == ICARUS_SIZE);
  if (chosen && plain.counters.cycles < ICARUS_CYCLES) {
    run_on("vpi", t, WEFT_REFERENCE_LATENCY, 0, &other);
    CHECK_EQUAL(other.counters.cycles, plain.counters.cycles);
  }
  return &plain;
}

weft_instr *rig_load(trial *t, int sram, int64_t address, int region, int64_t offset, int64_t bytes) {
  weft_load_fields f = {.sram = sram, .address = address, .region = region, .offset = offset, .bytes = bytes};
  return trial_add(t, WEFT_OP_LOAD, (weft_instr){.load = f});
}

void rig_order(weft_instr *first, weft_instr *then) {
  first->header.give |= 1 << weft_opcode_find(then->header.opcode)->queue;
  then->header.take |= 1 << weft_opcode_find(first->header.opcode)->queue;
}

weft_instr *rig_drain(trial *t, weft_instr *compute, int output) {
  const weft_compute_fields *c = &compute->compute;
  int64_t pixel_bytes = c->channels * (output == WEFT_OUTPUT_INT32 ? 4 : 1);
  weft_drain_fields f = {.acc = c->acc,
                         .height = c->height,
                         .width = c->width,
                         .channels = c->channels,
                         .region = OUT,
                         .x_stride = pixel_bytes,
                         .y_stride = c->width * pixel_bytes,
                         .output = output,
                         TRIAL_UNSCALED};
  weft_instr *drain = trial_add(t, WEFT_OP_DRAIN, (weft_instr){.drain = f});
  rig_order(compute, drain);
  return drain;
}

void rig_dense(trial *t, const weft_config *config, int m, int n, int k, uint32_t skew) {
  trial_begin(t, config);
  test_fill(trial_region(t, IN, skew, m * k, false), m * k);
  test_fill(trial_region(t, WEIGHTS, skew, n * k, false), n * k);
  trial_region(t, OUT, skew, 4 * m * n, true);
  rig_load(t, WEFT_SRAM_ACT, 0, IN, 0, m * k);
  weft_instr *weights = rig_load(t, WEFT_SRAM_WEIGHT, 0, WEIGHTS, 0, n * k);
  weft_compute_fields f = {
      .width = m, .channels = n, .depth = k, .x_step = k, .x_limit = m * k, .y_limit = 1, .weight_pitch = k};
  weft_instr *gemm = trial_add(t, WEFT_OP_GEMM, (weft_instr){.compute = f});
  rig_order(weights, gemm);
  rig_drain(t, gemm, WEFT_OUTPUT_INT32);
}

int32_t rig_word(const trial *t, const trial_outcome *outcome, int64_t index) {
  int32_t word;
  memcpy(&word, outcome->image + t->regions[OUT].base + 4 * index, sizeof word);
  return word;
}

int8_t rig_byte(const trial *t, const trial_outcome *outcome, int64_t index) {
  return (int8_t)outcome->image[t->regions[OUT].base + index];
}
