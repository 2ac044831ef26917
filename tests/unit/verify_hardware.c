// The verifier against `func` on the random programs of the hardware tests, whose addressing no compiler would write.
#include "compiler/verify/verify.h"
#include "driver/tools/fuzz/random_program.h"
#include "driver/tools/fuzz/trial_edit.h"
#include "tests/unit/test.h"

static trial t;
static trial_outcome outcome;

static unsigned findings(void) {
  unsigned kinds = 0;
  CHECK_OK(trial_verify(&t, &kinds));
  return kinds;
}

TEST(finds_a_fault_exactly_where_func_meets_one) {
  const unsigned faults = 1 << VERIFY_ENCODING | 1 << VERIFY_TOKENS | 1 << VERIFY_RANGE;
  weft_config config = weft_config_reference();
  weft_device *device;
  CHECK_OK(weft_device_open(
      &(weft_device_options){.size = sizeof(weft_device_options), .backend = "func", .config = &config}, &device));
  int faulted = 0;
  FOR_SEEDS(150) {
    random_program(&t, &config, seed, 12);
    CHECK_THAT(findings() == 0, "%s", weft_last_error());
    random_damage(&t, seed);
    if (t.error_bytes) continue;
    CHECK_OK(trial_run(&t, device, &outcome));
    if (outcome.status == WEFT_TIMEOUT) continue;
    CHECK_EQUAL((findings() & faults) != 0, outcome.status == WEFT_FAULT);
    faulted += outcome.status == WEFT_FAULT;
  }
  CHECK_THAT(faulted > 20, "only %d faults", faulted);
  weft_device_close(device);
}
