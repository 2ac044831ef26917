// Each count at the top of its field or of its SRAM, which random programs are too short to reach.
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
