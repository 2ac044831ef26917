// The registers under a master that stalls at random, against the model that `func` uses. The memory takes no address,
// so a program that has started stays busy.
#include "driver/api/device.h"
#include "sim/bench.h"
#include "sim/func/registers.h"
#include "tests/hardware/rig.h"

enum { PATIENCE = 200, REGISTER_BYTES = 4096, ACCESSES = 1500 };

static weft_device *device;
static sim_bench *bench;
static func_registers model;

static bool sometimes(void) { return test_between(0, 2) == 0; }

static void edge(void) {
  bench->cycle++;
  CHECK_OK(bench->clock(bench->simulator, &bench->in, &bench->out));
}

// Until its valid rises, a channel's payload is noise.
static void write_register(uint32_t offset, uint32_t value) {
  bool address_taken = false, data_taken = false, answered = false, held = false;
  for (int cycle = 0; !answered; cycle++) {
    CHECK_THAT(cycle < PATIENCE, "no answer to a write of 0x%x", offset);
    CHECK(bench->out.control.bvalid ? address_taken && data_taken && bench->out.control.bresp == AXI_OKAY : !held);
    bench->in.control.awvalid = !address_taken && (bench->in.control.awvalid || sometimes());
    bench->in.control.wvalid = !data_taken && (bench->in.control.wvalid || sometimes());
    bench->in.control.awaddr = bench->in.control.awvalid ? offset : test_random() % REGISTER_BYTES;
    bench->in.control.wdata = bench->in.control.wvalid ? value : (uint32_t)test_random();
    bench->in.control.bready = sometimes();
    address_taken |= bench->in.control.awvalid && bench->out.control.awready;
    data_taken |= bench->in.control.wvalid && bench->out.control.wready;
    held = bench->out.control.bvalid;
    answered = held && bench->in.control.bready;
    edge();
  }
  func_register_write(&model, weft_device_config(device), offset, value);
}

static uint32_t read_register(uint32_t offset) {
  bool taken = false, answered = false, held = false;
  uint32_t value = 0;
  for (int cycle = 0; !answered; cycle++) {
    CHECK_THAT(cycle < PATIENCE, "no answer to a read of 0x%x", offset);
    CHECK(bench->out.control.rvalid ? taken && bench->out.control.rresp == AXI_OKAY : !held);
    CHECK(!held || bench->out.control.rdata == value);
    bench->in.control.arvalid = !taken && (bench->in.control.arvalid || sometimes());
    bench->in.control.araddr = bench->in.control.arvalid ? offset : test_random() % REGISTER_BYTES;
    bench->in.control.rready = sometimes();
    taken |= bench->in.control.arvalid && bench->out.control.arready;
    held = bench->out.control.rvalid;
    value = bench->out.control.rdata;
    answered = held && bench->in.control.rready;
    edge();
  }
  return value;
}

static void check_register(uint32_t offset) {
  uint32_t got = read_register(offset), expected = func_register_read(&model, weft_device_config(device), offset);
  CHECK_THAT(got == expected, "register 0x%x is 0x%x, expected 0x%x", offset, got, expected);
}

static void check_registers_below(uint32_t end) {
  for (uint32_t offset = 0; offset < end; offset += 4) check_register(offset);
}

static void ignore_memory(void) {
  bench->in.memory = (axi_slave_pins){0};
  bench->running = true;  // waves show only the cycles of a run
}

static void pull_reset(void) {
  bench->in.reset = true;
  edge();
  CHECK(!bench->out.control.awready && !bench->out.control.wready && !bench->out.control.arready);
  CHECK(!bench->out.control.bvalid && !bench->out.control.rvalid && !bench->out.interrupt);
  CHECK(!bench->out.memory.arvalid && !bench->out.memory.awvalid && !bench->out.memory.wvalid);
  CHECK_OK(bench_reset(&device->sim));
  model = func_registers_at_reset();
  ignore_memory();
}

static void power_on(const weft_config *config, uint64_t seed) {
  weft_device_close(device);
  device = NULL;
  weft_device_options options = {.size = sizeof options, .backend = "rtl", .config = config, .power_on_seed = seed};
  CHECK_OK(weft_device_open(&options, &device));
  bench = device->sim.state;
  pull_reset();
}

static void power_off(void) {
  weft_device_close(device);
  device = NULL;
}

static void access_at_random(uint32_t readable_bytes) {
  for (int i = 0; i < ACCESSES; i++) {
    uint32_t offset = test_random() % (sometimes() ? REGISTER_BYTES : WEFT_REG_CYCLES) / 4 * 4;
    if (offset != WEFT_REG_CONTROL) write_register(offset, (uint32_t)test_random());
    check_register(test_random() % WEFT_REG_CYCLES / 4 * 4);
  }
  check_registers_below(readable_bytes);
}

TEST(registers_keep_what_is_written_until_a_reset) {
  FOR_SIZES(config) FOR_SEEDS(1) {
    power_on(&config, seed);
    check_registers_below(REGISTER_BYTES);
    access_at_random(REGISTER_BYTES);
    pull_reset();
    check_registers_below(REGISTER_BYTES);
    power_off();
  }
}

TEST(a_busy_core_ignores_writes_and_starts) {
  FOR_SIZES(config) FOR_SEEDS(1) {
    power_on(&config, seed);
    access_at_random(0);
    write_register(WEFT_REG_PROGRAM_COUNT, 1);
    write_register(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START);
    access_at_random(WEFT_REG_CYCLES);
    uint32_t cycles = read_register(WEFT_REG_CYCLES);
    write_register(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START);
    CHECK(read_register(WEFT_REG_CYCLES) > cycles);

    // The fetch is still in flight, so only the pin ends this.
    write_register(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_RESET);
    check_registers_below(WEFT_REG_CYCLES);
    CHECK(model.busy && bench->out.memory.arvalid);
    pull_reset();
    check_registers_below(REGISTER_BYTES);
    power_off();
  }
}

static void run_to_its_end(int cause) {
  write_register(WEFT_REG_PROGRAM_BASE, 0);
  write_register(WEFT_REG_PROGRAM_BASE_HIGH, (uint32_t)(device->sim.memory.origin >> 32));
  write_register(WEFT_REG_PROGRAM_COUNT, cause != WEFT_FAULT_NONE);
  write_register(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START);
  // Memory is blank, which is illegal.
  bench->in.control.bready = bench->in.control.rready = true;
  for (int i = 0; i < PATIENCE && !bench->out.interrupt; i++) {
    uint64_t cycles = 1;
    bool interrupt;
    bench->told = bench->cycle;
    CHECK_OK(bench_wait(&device->sim, &cycles, &interrupt));
  }
  func_finish(&model, cause, 0);
  ignore_memory();
}

TEST(each_status_bit_has_its_own_acknowledgement) {
  FOR_SIZES(config) FOR_SEEDS(1) {
    power_on(&config, seed);
    for (int i = 0; i < 200; i++) {
      run_to_its_end(i % 2 ? WEFT_FAULT_NONE : WEFT_FAULT_ILLEGAL);
      uint32_t offset = sometimes() ? 4 * test_between(0, WEFT_REG_IRQ_ENABLE / 4) : WEFT_REG_STATUS,
               value = (uint32_t)test_random();
      write_register(offset, offset == WEFT_REG_CONTROL ? value | 1 << WEFT_CONTROL_RESET : value);
      check_registers_below(WEFT_REG_PARAMETERS);
      CHECK_EQUAL(bench->out.interrupt, func_interrupt(&model));
    }
    power_off();
  }
}
