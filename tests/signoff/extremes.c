// Each count at the top of its field or of its SRAM, which random programs are too short to reach.
#include <math.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "tests/hardware/rig.h"

enum { M = 2, N = 3, K = 3, LOAD_ACTS = 0, LOAD_WEIGHTS, MULTIPLY, MOST_TAPS = 4095, MOST_BYTES = 128 * 1024 };

static trial t;

static void expect_success(void) { CHECK_EQUAL(rig_run_timed(&t, 1, 0)->status, WEFT_OK); }

static void expect_with(const weft_config *config, int64_t *field, int64_t value) {
  rig_dense(&t, config, M, N, K, 5);
  *field = value;
  expect_success();
}

TEST(most_rows_and_planes) {
  FOR_SIZES(config) {
    expect_with(&config, &t.instrs[LOAD_ACTS].load.rows, UINT16_MAX);
    expect_with(&config, &t.instrs[LOAD_ACTS].load.planes, UINT16_MAX);
  }
}

TEST(most_taps) {
  FOR_SIZES(config) {
    expect_with(&config, &t.instrs[MULTIPLY].compute.kernel_height, MOST_TAPS);
    expect_with(&config, &t.instrs[MULTIPLY].compute.kernel_width, MOST_TAPS);
  }
}

// All of the depth shares one line of weights, and all but the start of it is padding.
TEST(most_depth) {
  FOR_SIZES(config) {
    rig_dense(&t, &config, M, N, K, 5);
    weft_compute_fields *f = &t.instrs[MULTIPLY].compute;
    f->depth = UINT16_MAX;
    f->by_row = 1;
    f->weight_pitch = 0;
    f->pad = -256;
    expect_success();
  }
}

// One load fills the activation SRAM, and one instruction copies a sample of all of it to the accumulators.
static void expect_tile(const weft_config *config, int64_t height, int64_t width, int64_t channels) {
  int64_t bytes = least(weft_sram_bytes(config, WEFT_SRAM_ACT), MOST_BYTES);
  trial_begin(&t, config);
  test_fill(trial_region(&t, IN, 3, bytes, false), bytes);
  trial_region(&t, OUT, 7, 4 * height * width * channels, true);
  weft_instr *load = rig_load(&t, WEFT_SRAM_ACT, 0, IN, 0, bytes);
  int64_t row_bytes = bytes / height;
  weft_compute_fields f = {.height = height,
                           .width = width,
                           .channels = channels,
                           .y_step = row_bytes,
                           .y_limit = height * row_bytes,
                           .x_step = row_bytes / width,
                           .x_limit = row_bytes};
  weft_instr *sum = trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = f});
  rig_order(load, sum);
  rig_drain(&t, sum, WEFT_OUTPUT_INT32);
  expect_success();
}

TEST(one_tile_fills_the_accumulators) {
  FOR_SIZES(config) {
    int64_t n = config.array_size, rows = least(weft_acc_rows(&config), MOST_BYTES / (4 * n));
    expect_tile(&config, rows, 1, n);
    expect_tile(&config, 1, rows, n);
    expect_tile(&config, 1, 1, rows * n);
  }
}

// Biases on sums of zero, chosen so that the results lie around ties all over the range of a byte.
static void expect_rescale(const weft_config *config, int rule, int shift, int64_t multiplier) {
  enum { COUNT = 96 };
  trial_begin(&t, config);
  uint8_t *biases = trial_region(&t, PARAMS, 0, 4 * COUNT, false);
  for (int64_t i = 0; i < COUNT; i++) {
    double tie = ldexp((double)test_between(-130, 130) + 0.5, 31 - shift) / (double)multiplier;
    memcpy(biases + 4 * i, &(int32_t){(int32_t)fmin(fmax(tie + (double)(i % 3 - 1), INT32_MIN), INT32_MAX)}, 4);
  }
  trial_region(&t, OUT, 0, COUNT, true);
  weft_instr *load = rig_load(&t, WEFT_SRAM_BIAS, 0, PARAMS, 0, 4 * COUNT);
  weft_instr *drain =
      rig_drain(&t, trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute.channels = COUNT}), WEFT_OUTPUT_BYTE);
  rig_order(load, drain);
  weft_drain_fields *f = &drain->drain;
  f->biased = 1, f->rule = rule, f->shift = shift, f->multiplier = multiplier, f->low = -128, f->high = 127;
  expect_success();
}

TEST(every_rule_at_every_shift) {
  FOR_SIZES(config) FOR_SEEDS(1) {
    for (int i = 0; i < 64 * WEFT_RULE_COUNT; i++) {
      int shift = i % 64 - 32, spare_bits = shift > 0 ? (int)least(shift, 30) : 0;
      expect_rescale(&config, i / 64, shift, 1 << (30 - spare_bits));
      expect_rescale(&config, i / 64, shift, test_between(1 << 30, INT32_MAX) >> spare_bits);
    }
  }
}

// One step that does nothing, so that later vectors need no token for their body.
static void add_body(void) {
  memset(trial_region(&t, PARAMS, 0, 64, false), 0, 64);
  weft_instr *load = rig_load(&t, WEFT_SRAM_BODY, 0, PARAMS, 0, 64);
  rig_order(load, trial_add(&t, WEFT_OP_VECTOR, (weft_instr){0}));
}

TEST(most_vector_rows_and_many_iterations) {
  FOR_SIZES(config) {
    for (int i = 0; config.vector_lanes && i < 2; i++) {
      trial_begin(&t, &config);
      add_body();
      CHECK_OK(weft_step_encode(&(weft_step_fields){.opens = 1, .closes = 1}, (uint8_t *)rig_bytes(&t, PARAMS)));
      *(i ? &t.instrs[1].vector.rows : &t.instrs[1].vector.iterations) = i ? UINT16_MAX : MOST_TAPS;
      expect_success();
    }
  }
}

TEST(a_body_ends_with_its_sram) {
  FOR_SIZES(config) {
    for (int steps = 1; config.vector_lanes && steps <= 2; steps++) {
      trial_begin(&t, &config);
      add_body();
      t.instrs[0].load.address = WEFT_BODY_STEPS * WEFT_STEP_BYTES - 64;
      t.instrs[1].vector.body = WEFT_BODY_STEPS - 1;
      t.instrs[1].vector.steps = steps;
      CHECK_EQUAL(rig_run_timed(&t, 1, 0)->fault.cause, steps == 1 ? WEFT_FAULT_NONE : WEFT_FAULT_SRAM);
    }
  }
}

static weft_instr *add_small(int queue) {
  if (queue == WEFT_QUEUE_VECTOR) return trial_add(&t, WEFT_OP_VECTOR, (weft_instr){0});
  weft_instr *instr = &t.instrs[t.count++];
  *instr = t.instrs[queue == WEFT_QUEUE_LOAD ? LOAD_WEIGHTS : MULTIPLY + (queue == WEFT_QUEUE_DRAIN)];
  if (queue == WEFT_QUEUE_DEPTHWISE) instr->header.opcode = WEFT_OP_SUM;
  instr->header.take = instr->header.give = 0;
  // These touch nothing that another queue uses, so they may run in any order.
  if (queue == WEFT_QUEUE_LOAD) instr->load.sram = WEFT_SRAM_SIDE;
  if (queue == WEFT_QUEUE_COMPUTE) instr->compute.acc = M;
  if (queue == WEFT_QUEUE_DEPTHWISE) instr->compute.acc = 2 * M, instr->compute.y_limit = 0;
  return instr;
}

TEST(every_pair_of_queues_holds_the_most_tokens) {
  FOR_SIZES(config) {
    for (int pair = 0; pair < WEFT_QUEUE_COUNT * WEFT_QUEUE_COUNT; pair++) {
      int giver = pair / WEFT_QUEUE_COUNT, taker = pair % WEFT_QUEUE_COUNT;
      bool needs_lanes = giver == WEFT_QUEUE_VECTOR || taker == WEFT_QUEUE_VECTOR;
      if (giver == taker || (needs_lanes && !config.vector_lanes)) continue;
      rig_dense(&t, &config, M, N, K, 5);
      if (needs_lanes) add_body();
      for (int i = 0; i < WEFT_TOKEN_LIMIT; i++) add_small(giver)->header.give = 1 << taker;
      for (int i = 0; i < WEFT_TOKEN_LIMIT; i++) add_small(taker)->header.take = 1 << giver;
      expect_success();
      add_small(taker)->header.take = 1 << giver;
      CHECK_EQUAL(rig_run_timed(&t, 1, 0)->fault.cause, WEFT_FAULT_DEADLOCK);
      t.count -= WEFT_TOKEN_LIMIT + 1;
      add_small(giver)->header.give = 1 << taker;
      CHECK_EQUAL(rig_run_timed(&t, 1, 0)->fault.cause, WEFT_FAULT_TOKEN_OVERFLOW);
    }
  }
}
