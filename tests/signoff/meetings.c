// Instructions that meet in the very same cycle, which random programs seldom bring about.
#include <string.h>

#include "tests/hardware/rig.h"

enum { BYTES = 512, TAPS = 32 };

static trial t;

// Its operands are all padding, so it needs no load.
static weft_instr *add_sum(int64_t acc, int64_t channels, int64_t taps) {
  weft_compute_fields f = {.acc = acc, .channels = channels, .kernel_height = taps, .kernel_width = taps, .pad = 3};
  return trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = f});
}

TEST(a_sum_adds_to_the_row_that_the_one_before_wrote_last) {
  FOR_SIZES(config) {
    int64_t n = config.array_size, last_row = WEFT_DEPTHWISE_BLOCKS - 1;
    trial_begin(&t, &config);
    trial_region(&t, OUT, 0, 4 * n, true);
    add_sum(0, WEFT_DEPTHWISE_BLOCKS * n, 8);
    weft_instr *second = add_sum(last_row, n, 1);
    second->compute.accumulate = 1;
    rig_drain(&t, second, WEFT_OUTPUT_INT32);
    CHECK_EQUAL(rig_word(&t, rig_run_timed(&t, 1, 0), n - 1), 3 * (8 * 8 + 1));
  }
}

// The group's rows lie in two banks, and the array is in one of them.
TEST(a_group_across_two_banks_waits_for_the_array_in_either) {
  FOR_SIZES(config) {
    int64_t n = config.array_size, bank = weft_acc_rows(&config) / WEFT_ACC_BANKS;
    for (int64_t row = bank - 2; row <= bank + 1; row += 3) {
      trial_begin(&t, &config);
      test_fill(trial_region(&t, IN, 0, BYTES, false), BYTES);
      weft_instr *weights = rig_load(&t, WEFT_SRAM_WEIGHT, 0, IN, 0, BYTES);
      weft_compute_fields product = {.acc = row, .kernel_height = TAPS, .kernel_width = TAPS / 4};
      rig_order(weights, trial_add(&t, WEFT_OP_GEMM, (weft_instr){.compute = product}));
      rig_order(weights, add_sum(bank - 1, 2 * n, 4));
      const trial_outcome *outcome = rig_run_timed(&t, 1, 0);
      CHECK(outcome->status == WEFT_OK &&
            outcome->counters.state_cycles[WEFT_QUEUE_DEPTHWISE][WEFT_STATE_CONFLICT] > TAPS);
    }
  }
}

// Each works in its own accumulator bank.
TEST(all_queues_run_at_once) {
  FOR_SIZES(config) {
    if (!config.vector_lanes) continue;
    int64_t n = config.array_size, bank = weft_acc_rows(&config) / WEFT_ACC_BANKS;
    trial_begin(&t, &config);
    memset(trial_region(&t, IN, 0, BYTES, false), 0, BYTES);
    trial_region(&t, OUT, 0, 4 * n * bank, true);
    weft_instr *first = add_sum(0, n * bank, 1), *weights = rig_load(&t, WEFT_SRAM_WEIGHT, 0, IN, 0, BYTES);
    weft_instr *body = rig_load(&t, WEFT_SRAM_BODY, 0, IN, 0, BYTES);
    rig_load(&t, WEFT_SRAM_SIDE, 0, IN, 0, BYTES)->load.rows = 64;
    weft_compute_fields product = {.acc = bank, .width = 2, .kernel_height = TAPS, .kernel_width = TAPS / 4};
    rig_order(weights, trial_add(&t, WEFT_OP_GEMM, (weft_instr){.compute = product}));
    add_sum(2 * bank, n, TAPS);
    rig_order(body, trial_add(&t, WEFT_OP_VECTOR, (weft_instr){.vector.rows = TAPS * TAPS}));
    rig_drain(&t, first, WEFT_OUTPUT_INT32);
    const trial_outcome *outcome = rig_run_timed(&t, 1, 0);
    uint64_t running = 0;
    for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++)
      running += outcome->counters.state_cycles[queue][WEFT_STATE_RUN];
    CHECK(outcome->status == WEFT_OK && running > outcome->counters.cycles);
  }
}
