// The memory model against a scripted master: its timing, which every cycle figure rests on, and its rule checks.
#include "sim/axi.h"

#include "tests/unit/test.h"

enum { BUS_BYTES = 16, BUS_SIZE = 4, MEMORY_BYTES = 1 << 16, PATIENCE = 100000 };

static sim_memory memory;
static axi_slave *slave;
static axi_master_pins master;
static axi_slave_pins pins;

static void step(void) { CHECK_OK(axi_clock(slave, &master, &pins)); }

static void begin(uint32_t latency, uint64_t stall_seed) {
  axi_destroy(slave);
  sim_memory_destroy(&memory);
  CHECK_OK(sim_memory_create(&memory, MEMORY_BYTES));
  memory.latency = latency;
  memory.stall_seed = stall_seed;
  CHECK_OK(axi_create(&memory, BUS_BYTES, &slave));
  axi_reset(slave, &pins);
  axi_reseed(slave);
  master = (axi_master_pins){.rready = true, .bready = true};
  step();
}

static axi_address burst(uint32_t address, int beats) {
  return (axi_address){address, beats - 1, BUS_SIZE, AXI_INCR, 0, .cache = 2, .prot = 2};
}

// The edge before this call counts as the first cycle.
static int cycles_until(const bool *pin) {
  int cycles = 1;
  for (; !*pin && cycles < PATIENCE; cycles++) step();
  return cycles;
}

static void offer_write(uint32_t address, int beats, bool last) {
  master.awvalid = master.wvalid = true;
  master.aw = burst(address, beats);
  master.wlast = last;
  master.wstrb = 0x0006;
  memset(master.wdata, 0x77, BUS_BYTES);
}

TEST(a_read_takes_its_latency_and_then_a_beat_a_cycle) {
  for (uint32_t latency = 1; latency <= 64; latency *= 8) {
    begin(latency, 0);
    test_fill(memory.bytes, 1024);
    master.arvalid = true;
    master.ar = burst(256, 4);
    step();
    master.arvalid = false;
    CHECK_EQUAL(cycles_until(&pins.rvalid), latency);
    for (int beat = 0; beat < 4; beat++, step()) {
      CHECK(pins.rvalid && pins.rlast == (beat == 3) && pins.rresp == AXI_OKAY);
      CHECK(memcmp(pins.rdata, memory.bytes + 256 + beat * BUS_BYTES, BUS_BYTES) == 0);
    }
    CHECK(!pins.rvalid && axi_idle(slave));
  }
}

TEST(a_write_lands_with_its_response_a_latency_after_its_last_beat) {
  begin(64, 0);
  offer_write(32, 2, false);
  step();
  master.awvalid = false;
  master.wlast = true;
  step();
  master.wvalid = false;
  CHECK_EQUAL(memory.bytes[33], 0);
  CHECK_EQUAL(cycles_until(&pins.bvalid), 64);
  for (int at = 0; at < 128; at++)
    CHECK_EQUAL(memory.bytes[at], at == 33 || at == 34 || at == 49 || at == 50 ? 0x77 : 0);
}

TEST(sixteen_bursts_fly_each_way) {
  begin(64, 0);
  master.arvalid = true;
  master.ar = burst(0, 1);
  offer_write(0, 1, true);
  int reads = 0, writes = 0;
  for (; !pins.rvalid; step()) {
    reads += pins.arready;
    writes += pins.awready && pins.wready;
  }
  CHECK_EQUAL(reads, 16);
  CHECK_EQUAL(writes, 16);
}

TEST(every_channel_stalls_and_holds_what_it_offers) {
  begin(1, 3);
  master.arvalid = true;
  master.ar = burst(0, 8);
  int stalls[5] = {0};
  for (int cycle = 0, flying = 0; cycle < 20000; cycle++) {
    bool idle = axi_idle(slave), beat_waits = pins.rvalid && !master.rready, in_burst = pins.rvalid && !pins.rlast;
    stalls[0] += idle && !pins.arready;
    stalls[1] += idle && !pins.awready;
    stalls[2] += idle && !pins.wready;
    master.arvalid = idle && pins.arready && cycle % 2;
    offer_write(0, 1, true);
    master.awvalid = master.wvalid = idle && pins.awready && pins.wready && !master.arvalid;
    flying = master.awvalid ? 1 : flying && !pins.bvalid;
    step();
    CHECK(pins.rvalid || !beat_waits);
    stalls[3] += in_burst && !pins.rvalid;
    stalls[4] += flying && !pins.bvalid;
    master.rready = test_random() % 4 != 0;
  }
  for (int channel = 0; channel < 5; channel++) CHECK_THAT(stalls[channel] > 0, "channel %d never stalled", channel);
}

TEST(errors_are_injected_and_past_the_end) {
  begin(1, 0);
  memory.error_start = 64;
  memory.error_end = 128;
  const struct {
    uint32_t address, answer;
  } cases[] = {{48, AXI_OKAY}, {64, AXI_SLVERR}, {112, AXI_SLVERR}, {128, AXI_OKAY}, {MEMORY_BYTES, AXI_DECERR}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    master.arvalid = true;
    master.ar = burst(cases[i].address, 1);
    offer_write(cases[i].address, 1, true);
    step();
    CHECK(pins.rvalid && pins.rresp == cases[i].answer && pins.bvalid && pins.bresp == cases[i].answer);
  }
  CHECK(memory.bytes[49] == 0x77 && memory.bytes[65] == 0);
}

static void expect_broken(const char *rule) {
  CHECK_FAILS(axi_clock(slave, &master, &pins), WEFT_FAULT, rule);
  begin(64, 0);
}

static void fill_both_ways(void) {
  master.arvalid = true;
  master.ar = burst(0, 1);
  offer_write(0, 1, true);
  for (int i = 0; i <= WEFT_BURSTS_IN_FLIGHT; i++) step();
}

TEST(broken_rules_are_named) {
  begin(64, 0);
  master.arvalid = true;
  master.ar = burst(0xff0, 4);
  expect_broken("read of 4 beats at 0xff0 crosses a 4 KiB boundary");
  offer_write(0, 1, true);
  master.aw.size--;
  expect_broken("not an incrementing burst of whole beats");
  master.arvalid = true;
  master.ar = burst(0, 17);
  expect_broken("over 16 beats");
  offer_write(0, 1, true);
  axi_expect_attributes(slave, 0x2232);
  expect_broken("has cache 2 and prot 2");
  offer_write(0, 2, true);
  expect_broken("announced 2 beats and sent 1");
  fill_both_ways();
  master.ar.addr += BUS_BYTES;
  expect_broken("read address 0x0 changed");
  fill_both_ways();
  master.awvalid = false;
  expect_broken("write address 0x0 changed");
  fill_both_ways();
  master.wdata[1]++;
  expect_broken("write beat changed");
}
