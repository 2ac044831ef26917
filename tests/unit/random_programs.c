// A quick share of the constrained-random runs. build/tests/fuzz runs more, and prints a seed's program.
#include "driver/tools/fuzz/differential.h"
#include "tests/hardware/rig.h"

enum { LENGTH = 40 };

static differential d;

static void try_seeds(weft_device_options options, weft_status (*attempt)(differential *, uint64_t), uint64_t count) {
  options.size = sizeof options;
  options.backend = "rtl";
  options.power_on_seed = 1;
  differential_close(&d);
  CHECK_OK(differential_open(&d, &options, LENGTH));
  FOR_SEEDS(count) CHECK_OK(attempt(&d, seed));
  differential_close(&d);
}

TEST(legal_programs_agree) {
  FOR_SIZES(config) try_seeds((weft_device_options){.config = &config, .lockstep = true}, differential_legal, 100);
}

TEST(legal_programs_agree_on_the_core_in_the_library) {
  try_seeds((weft_device_options){.core = ""}, differential_legal, 100);
}

TEST(damaged_programs_end_cleanly) {
  FOR_SIZES(config) try_seeds((weft_device_options){.config = &config, .lockstep = true}, differential_damaged, 100);
}
