// The registers that fit the core into an SoC, on every back end, driven as firmware would.
#include <stdlib.h>

#include "sim/backend.h"
#include "tests/hardware/rig.h"
#include "weft_core.h"

enum { CODE = 0x1000, DATA = 0x2ff0, RESULT = 0x4ffc, BYTES = 40, PATIENCE = 2000 };
enum { DONE = 1 << WEFT_STATUS_DONE, FAULT = 1 << WEFT_STATUS_FAULT };

static sim_device sim;
static weft_core core;

static uint32_t get(uint32_t offset) {
  uint32_t value;
  CHECK_OK(core.platform.read(&sim, offset, &value));
  return value;
}

static void set(uint32_t offset, uint32_t value) { CHECK_OK(core.platform.write(&sim, offset, value)); }

static uint32_t kept(uint32_t offset, uint32_t value) {
  set(offset, value);
  return get(offset);
}

// Whether the line rises in the time that any of these programs needs.
static bool interrupts(void) {
  bool line = false;
  for (uint64_t left = PATIENCE, cycles; left && !line; left -= cycles < left ? cycles : left) {
    cycles = left;
    CHECK_OK(core.platform.wait(&sim, &cycles, &line));
  }
  return line;
}

// Each back end in turn. The Verilated cores have 32 address bits, so Icarus runs the Verilog with any other number.
static bool open_next(int *turn, uint32_t address_bits) {
  const char *backends[] = {"func", "cycle",
                            address_bits == 32              ? "rtl"
                            : getenv("WEFT_TEST_NO_ICARUS") ? NULL
                                                            : "vpi",
                            NULL};
  sim_close(&sim);
  if (!backends[*turn]) return false;
  weft_config config = {0};
  rig_next_config(&config);
  config.address_bits = address_bits;
  weft_device_options options = {.size = sizeof options, .backend = backends[(*turn)++], .config = &config};
  CHECK_OK(sim_open(&sim, &options));
  weft_platform platform = sim_platform(&sim);
  CHECK_OK(weft_core_open(&core, &platform));
  return true;
}

#define FOR_BACKENDS(address_bits) for (int turn = 0; open_next(&turn, address_bits);)

// Copies BYTES from DATA to RESULT, through the core.
static weft_core_job copy_job(void) {
  static trial t;
  trial_begin(&t, &core.config);
  weft_instr *load = rig_load(&t, WEFT_SRAM_ACT, 0, IN, 0, BYTES);
  weft_instr *sum =
      trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = {.channels = BYTES, .x_limit = BYTES, .y_limit = 1}});
  rig_order(load, sum);
  rig_drain(&t, sum, WEFT_OUTPUT_BYTE);
  uint8_t *memory = sim.memory.bytes;
  for (uint32_t i = 0; i < t.count; i++) CHECK_OK(trial_encode(&t, i, memory + CODE + i * WEFT_INSTR_BYTES));
  test_fill(memory + DATA, BYTES);
  uint64_t origin = sim.memory.origin;
  return (weft_core_job){origin + CODE, memory + CODE, .count = t.count, .writable = 1 << OUT,
                         .regions = {[IN] = {origin + DATA, BYTES}, [OUT] = {origin + RESULT, BYTES}}};
}

static void check_copy(const weft_core_job *job) {
  CHECK_OK(weft_core_run(&core, job, PATIENCE));
  CHECK(memcmp(sim.memory.bytes + RESULT, sim.memory.bytes + DATA, BYTES) == 0);
}

TEST(registers_start_as_documented_and_keep_only_their_bits) {
  FOR_BACKENDS(32) {
    CHECK_EQUAL(get(WEFT_REG_VERSION), 2);
    CHECK_EQUAL(get(WEFT_REG_IRQ_ENABLE), DONE | FAULT);
    CHECK_EQUAL(get(WEFT_REG_BUS_ATTRIBUTES), 0x2222);
    CHECK_EQUAL(get(WEFT_REG_PARAMETERS + 4 * WEFT_PARAMETER_COUNT), 0);
    CHECK_EQUAL(kept(WEFT_REG_IRQ_ENABLE, UINT32_MAX), DONE | FAULT);
    CHECK_EQUAL(kept(WEFT_REG_BUS_ATTRIBUTES, UINT32_MAX), 0x77ff);
    CHECK_EQUAL(kept(WEFT_REG_PROGRAM_BASE, UINT32_MAX), 0xffffffc0);
    CHECK_EQUAL(kept(WEFT_REG_PROGRAM_BASE_HIGH, UINT32_MAX), 0);
    CHECK_EQUAL(kept(WEFT_REG_REGION_BASE_HIGH + 4 * 15, UINT32_MAX), 0);
  }
}

TEST(a_state_that_does_not_exist_has_no_cycles) {
  FOR_BACKENDS(32) {
    weft_core_job job = copy_job();
    check_copy(&job);
    for (int queue = 0; queue <= WEFT_QUEUE_COUNT; queue++) {
      uint32_t cycles = 0;
      for (int state = 0; state < WEFT_STATE_LIMIT; state++) cycles += get(0x200 + 0x100 * queue + 8 * state);
      CHECK_EQUAL(cycles, queue < WEFT_QUEUE_COUNT ? get(WEFT_REG_CYCLES) : 0);
    }
  }
}

TEST(the_interrupt_line_follows_its_enables) {
  FOR_BACKENDS(32) {
    for (uint32_t ending = DONE; ending <= FAULT; ending *= 2) {
      weft_core_job job = copy_job();
      if (ending == FAULT) job.writable = 0;
      CHECK_OK(weft_core_submit(&core, &job));
      set(WEFT_REG_IRQ_ENABLE, (DONE | FAULT) & ~ending);
      CHECK(!interrupts());
      CHECK_EQUAL(get(WEFT_REG_STATUS), ending);
      CHECK(get(WEFT_REG_CYCLES) < PATIENCE / 2);
      set(WEFT_REG_IRQ_ENABLE, DONE | FAULT);
      CHECK(interrupts());
      CHECK_OK(weft_core_recover(&core));
    }
  }
}

TEST(the_driver_enables_the_interrupt_that_it_waits_for) {
  FOR_BACKENDS(32) {
    set(WEFT_REG_IRQ_ENABLE, 0);
    weft_core_job job = copy_job();
    check_copy(&job);
  }
}

// The simulated memory refuses a burst that has other attributes than the register's.
TEST(bursts_have_the_attributes_of_the_register) {
  FOR_BACKENDS(32) {
    for (uint32_t attributes = 0x1000; attributes < 0x8000; attributes += 0x1137) {
      set(WEFT_REG_BUS_ATTRIBUTES, attributes);
      weft_core_job job = copy_job();
      check_copy(&job);
    }
  }
}

TEST(a_busy_core_keeps_its_attributes) {
  FOR_BACKENDS(32) {
    weft_core_job job = copy_job();
    CHECK_OK(weft_core_submit(&core, &job));
    CHECK_EQUAL(kept(WEFT_REG_BUS_ATTRIBUTES, 0), 0x2222);
    CHECK(interrupts());
  }
}

static void check_wide_addresses(uint32_t bits, uint64_t origin) {
  FOR_BACKENDS(bits) {
    CHECK_EQUAL(kept(WEFT_REG_PROGRAM_BASE_HIGH, UINT32_MAX), UINT32_MAX >> (64 - bits));
    CHECK_EQUAL(kept(WEFT_REG_REGION_BASE_HIGH + 4 * 9, UINT32_MAX), UINT32_MAX >> (64 - bits));
    sim.memory.origin = origin;
    weft_core_job job = copy_job();
    check_copy(&job);
    job.regions[OUT].address ^= UINT64_C(1) << (bits - 1);
    CHECK_FAILS(weft_core_run(&core, &job, PATIENCE), WEFT_FAULT, "write_error");
    // The low word and the offset carry into the high word.
    job = copy_job();
    job.regions[IN].address -= DATA + 1;
    job.regions[IN].bytes += DATA + 1;
    weft_instr load;
    CHECK_OK(weft_decode(job.code, &load));
    load.load.offset = DATA + 1;
    CHECK_OK(weft_encode(&load, sim.memory.bytes + CODE));
    check_copy(&job);
  }
}

TEST(addresses_have_up_to_64_bits) {
  check_wide_addresses(40, UINT64_C(0xa500000000));
  check_wide_addresses(64, UINT64_C(0xfedcba9800000000));
}

TEST(the_driver_refuses_what_the_bus_cannot_reach) {
  FOR_BACKENDS(32) {
    weft_core_job job = copy_job();
    job.regions[OUT].address = (UINT64_C(1) << 32) - BYTES + 1;
    CHECK_FAILS(weft_core_run(&core, &job, PATIENCE), WEFT_UNSUPPORTED, "32 address bits");
  }
}
