// Results never depend on timing, so `func` cannot tell when the core's timing changes. This holds it for random
// programs at array size 4. A change to the generator or to the memory model changes these figures too.
#include "tests/hardware/differential.h"
#include "tests/unit/test.h"

enum { PROGRAMS = 100, LENGTH = 40 };

static void check_timing(weft_status (*attempt)(differential *, uint64_t), uint64_t cycles, uint32_t states_digest) {
  static differential d;
  weft_config config = weft_config_reference();
  config.array_size = 4;
  weft_device_options options = {.size = sizeof options, .backend = "rtl", .config = &config, .power_on_seed = 1};
  differential_close(&d);
  CHECK_OK(differential_open(&d, &options, LENGTH));
  uint32_t digest = 0;
  for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
    CHECK_THAT(attempt(&d, seed) == WEFT_OK, "seed %d: %s", (int)seed, weft_last_error());
    for (int i = 0; i < WEFT_QUEUE_COUNT * WEFT_STATE_COUNT; i++) {
      digest = 31 * digest + (uint32_t)d.got.counters.state_cycles[i / WEFT_STATE_COUNT][i % WEFT_STATE_COUNT];
    }
  }
  differential_close(&d);
  CHECK_THAT(d.cycles == cycles && digest == states_digest,
             "%llu cycles, and 0x%08x as the digest of the queues' states", (unsigned long long)d.cycles, digest);
}

TEST(of_legal_programs) { check_timing(differential_legal, 415391, 0x79387577); }

TEST(of_faults_and_resets) { check_timing(differential_damaged, 422557, 0xee6d4854); }
