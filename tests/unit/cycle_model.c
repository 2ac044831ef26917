// Holds `cycle` to each Verilated core of $WEFT_CORE, to the cycle. `make cycle-accuracy` runs more, on more cores.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/tools/fuzz/differential.h"
#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

enum { LENGTH = 40, DAMAGED_CYCLES = 30000 };

static const uint32_t latencies[] = {1, 64, 200};
static weft_device *rtl, *cycle;
static char core[PATH_MAX];
static trial t;
static trial_outcome on_rtl, on_cycle;

static uint64_t seeds(uint64_t count) {
  const char *factor = getenv("WEFT_SEED_FACTOR");
  return factor ? count * strtoull(factor, NULL, 10) : count;
}

// Opens the pair for the next core of the list, or for the one in the library if the list is empty.
static bool open_next(const char **list, bool timing_only) {
  weft_device_close(rtl);
  weft_device_close(cycle);
  rtl = cycle = NULL;
  if (!*list) return false;
  size_t length = strcspn(*list, ":");
  snprintf(core, sizeof core, "%.*s", (int)length, *list);
  *list = (*list)[length] && (*list)[length + 1] ? *list + length + 1 : NULL;
  weft_device_options options = {.size = sizeof options, .backend = "rtl", .core = core};
  CHECK_OK(weft_device_open(&options, &rtl));
  options.backend = "cycle", options.config = weft_device_config(rtl), options.timing_only = timing_only;
  options.core = NULL;
  CHECK_OK(weft_device_open(&options, &cycle));
  return true;
}

#define FOR_CORES(timing_only) \
  for (const char *list = getenv("WEFT_CORE") ? getenv("WEFT_CORE") : ""; open_next(&list, timing_only);)

static void run_both(uint64_t seed) {
  uint32_t latency = seed % 2 ? latencies[test_between(0, 2)] : (uint32_t)test_between(1, 40);
  uint64_t stall_seed = seed % 3 ? 0 : test_random();
  CHECK_OK(weft_device_set_timing(rtl, latency, stall_seed));
  CHECK_OK(weft_device_set_timing(cycle, latency, stall_seed));
  CHECK_OK(trial_run(&t, rtl, &on_rtl));
  CHECK_OK(trial_run(&t, cycle, &on_cycle));
  // A damaged program may race, which a core with assertions does not let pass.
  if (strstr(on_rtl.message, "assertion")) return;
  bool agrees = trial_compare_timing(&on_cycle, &on_rtl) == WEFT_OK;
  CHECK_THAT(agrees, "%s: %s", core, weft_last_error());
}

TEST(random_programs_have_the_same_bytes_events_and_counters) {
  int yielding = 0;
  FOR_CORES(false) FOR_SEEDS(seeds(40)) {
    random_program(&t, weft_device_config(rtl), seed, seed % 8 ? LENGTH : 5 * LENGTH);
    run_both(seed);
    CHECK_THAT(on_rtl.status == WEFT_OK, "%s", on_rtl.message);
    CHECK_OK(trial_compare(&t, &on_cycle, &on_rtl));
    yielding += on_rtl.counters.state_cycles[WEFT_QUEUE_DEPTHWISE][WEFT_STATE_CONFLICT] > 0;
  }
  CHECK(yielding > 0);
}

TEST(damaged_programs_fault_in_the_same_cycle) {
  int faults = 0;
  FOR_CORES(false) FOR_SEEDS(seeds(60)) {
    random_program(&t, weft_device_config(rtl), seed, LENGTH);
    random_damage(&t, seed);
    t.cycle_limit = DAMAGED_CYCLES;
    run_both(seed);
    faults += on_rtl.fault.cause != WEFT_FAULT_NONE;
  }
  CHECK(faults > 0);
}

TEST(timing_only_has_the_same_events_and_writes_nothing) {
  FOR_CORES(true) FOR_SEEDS(seeds(5)) {
    random_program(&t, weft_device_config(rtl), ~seed, LENGTH);
    run_both(seed);
    CHECK(on_cycle.counters.bytes_stored > 0 && memcmp(on_cycle.image, t.image, t.image_bytes) == 0);
  }
}

// A graph whose one operator runs on the host is drawn again.
static int64_t compare_layer(uint32_t latency) {
  graph_trial trial = {.device = {.core = core, .memory_latency = latency},
                       .compile = {.config = *weft_device_config(rtl), .memory_latency = (int)latency}};
  weft_cost expected = {0}, got = {0};
  while (expected.cycles == 0) {
    graph *g = random_graph(1, 40);
    trial.device.backend = "rtl";
    expected = graph_run(g, trial).cost;
    trial.device.backend = "cycle";
    got = graph_run(g, trial).cost;
    graph_destroy(g);
  }
  CHECK_THAT(memcmp(&got, &expected, sizeof got) == 0, "%s, latency %u: the costs differ: %lld cycles, expected %lld",
             core, latency, (long long)got.cycles, (long long)expected.cycles);
  return expected.cycles;
}

TEST(random_layers_cost_the_same) {
  FOR_CORES(false) for (size_t i = 0; i < sizeof latencies / sizeof *latencies; i++) {
    long long cycles = 0, layers = 0;
    FOR_SEEDS(seeds(4)) cycles += compare_layer(latencies[i]), layers++;
    if (!getenv("WEFT_SEED_FACTOR")) continue;
    printf("size %u, latency %u: %lld random layers take %lld cycles on both\n", weft_device_config(rtl)->array_size,
           latencies[i], layers, cycles);
  }
}

TEST(any_configuration_gives_the_bytes_and_faults_of_func) {
  static differential d;
  FOR_SEEDS(seeds(40)) {
    weft_config config = random_config();
    weft_device_options options = {
        .size = sizeof options, .backend = "cycle", .config = &config, .power_on_seed = seed};
    differential_close(&d);
    CHECK_OK(differential_open(&d, &options, LENGTH));
    CHECK_OK(differential_legal(&d, seed));
    CHECK_OK(differential_damaged(&d, seed));
  }
  differential_close(&d);
}
