// Nothing that the core wakes with, and nothing that an earlier run leaves, may change a run by so much as a cycle.
#include <string.h>

#include "driver/api/device.h"
#include "driver/tools/fuzz/random_program.h"
#include "sim/bench.h"
#include "tests/hardware/rig.h"

enum { LATENCY = 2, WRITE_CYCLES = 2, PATIENCE = 20000 };

static trial t;
static trial_outcome first, again;
static weft_device *device;

static void power_off(void) {
  weft_device_close(device);
  device = NULL;
}

static void run_from_power_on(uint64_t seed, trial_outcome *outcome) {
  power_off();
  weft_device_options options = {.size = sizeof options, .backend = "rtl", .config = &t.config, .power_on_seed = seed};
  CHECK_OK(weft_device_open(&options, &device));
  CHECK_OK(weft_device_set_timing(device, LATENCY, 0));
  CHECK_OK(trial_run(&t, device, outcome));
}

// A sum of nothing but padding waits for no load, so it starts as soon after the reset as any instruction can.
TEST(power_on_state_changes_no_cycle) {
  FOR_SIZES(config) {
    trial_begin(&t, &config);
    trial_region(&t, OUT, 0, 4, true);
    rig_drain(&t, trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = {.pad = 7}}), WEFT_OUTPUT_INT32);
    run_from_power_on(0, &first);
    CHECK_EQUAL(rig_word(&t, &first, 0), 7);
    FOR_SEEDS(12) {
      run_from_power_on(seed, &again);
      CHECK_OK(trial_compare(&t, &again, &first));
      CHECK_OK(trial_compare_timing(&again, &first));
    }
  }
  power_off();
}

static void wait_for(uint64_t cycles) {
  for (bool interrupt = false; cycles && !interrupt;) {
    uint64_t passed = cycles;
    CHECK_OK(bench_wait(&device->sim, &passed, &interrupt));
    cycles -= passed;
  }
}

static void expect_register(uint32_t offset, uint64_t expected) {
  uint32_t value;
  CHECK_OK(bench_read(&device->sim, offset, &value));
  CHECK_THAT(value == expected, "register 0x%x is %u, expected %u", offset, value, (uint32_t)expected);
}

// The trial has freed its memory, which clears it. Timing depends on the code, and on vector bodies in the regions.
static void restore_memory(void) {
  uint32_t base;
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (t.regions[r].bytes == 0) continue;
    CHECK_OK(bench_read(&device->sim, WEFT_REG_REGION_BASE + 4 * r, &base));
    memcpy(device->sim.memory.bytes + (uint32_t)(base + t.reach), t.image + t.regions[r].base, t.regions[r].bytes);
  }
  CHECK_OK(bench_read(&device->sim, WEFT_REG_PROGRAM_BASE, &base));
  uint8_t *code = device->sim.memory.bytes + base;
  for (uint32_t i = 0; i < t.count; i++) CHECK_OK(trial_encode(&t, i, code + i * WEFT_INSTR_BYTES));
}

// Starts the last program twice more. The core takes the second start `gap` edges after the first run's interrupt.
static void restart_after(uint64_t gap) {
  CHECK_OK(bench_write(&device->sim, WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START));
  wait_for(first.counters.cycles + gap - WRITE_CYCLES);
  sim_bench *bench = device->sim.state;
  for (uint64_t i = WRITE_CYCLES; i < gap; i++) CHECK_OK(bench->clock(bench->simulator, &bench->in, &bench->out));
  CHECK_OK(bench_write(&device->sim, WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START));
  CHECK(!bench->out.interrupt);
  wait_for(PATIENCE);
  expect_register(WEFT_REG_FAULT_CAUSE, first.fault.cause);
  expect_register(WEFT_REG_FAULT_INDEX, first.fault.index);
  expect_register(WEFT_REG_CYCLES, first.counters.cycles);
  for (int i = 0; i < WEFT_QUEUE_COUNT * WEFT_STATE_COUNT; i++) {
    expect_register(weft_state_register(i / WEFT_STATE_COUNT, i % WEFT_STATE_COUNT),
                    first.counters.state_cycles[i / WEFT_STATE_COUNT][i % WEFT_STATE_COUNT]);
  }
}

// The units are cleared only while the core is idle, which may be for one cycle.
TEST(a_start_may_follow_a_fault_at_once) {
  FOR_SIZES(config) FOR_SEEDS(150) {
    random_program(&t, &config, seed, 8);
    random_damage(&t, seed);
    t.error_bytes = 0;
    t.cycle_limit = PATIENCE;
    run_from_power_on(seed, &first);
    if (first.status != WEFT_FAULT) continue;
    restore_memory();
    for (uint64_t gap = 1; gap <= 3; gap++) restart_after(gap);
  }
  power_off();
}
