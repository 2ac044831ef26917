// The depthwise unit beside the array: what it costs when the two meet in an SRAM, and that no result changes.
#include "tests/hardware/rig.h"

enum { PIXELS = 48, TILES = 6, TAPS = 4, WINDOWS = 40, GEMM = 3, BESIDE };

static trial t;

typedef struct {
  int opcode;
  bool same_half, same_bank;
} meeting;

// A gemm and a depthwise instruction that start together, each with its own operands and sums.
static void begin(const weft_config *config, meeting m) {
  int64_t n = config->array_size, depth = TILES * n, bytes = (WINDOWS + TAPS) * n;
  int64_t act = m.same_half ? depth : weft_sram_bytes(config, WEFT_SRAM_ACT) - bytes;
  trial_begin(&t, config);
  test_fill(trial_region(&t, IN, 0, bytes, false), bytes);
  test_fill(trial_region(&t, WEIGHTS, 0, n * depth, false), n * depth);
  trial_region(&t, OUT, 0, 4 * n * (WINDOWS + PIXELS), true);
  rig_load(&t, WEFT_SRAM_ACT, 0, IN, 0, depth);
  rig_load(&t, WEFT_SRAM_ACT, act, IN, 0, bytes);
  weft_instr *loaded = rig_load(&t, WEFT_SRAM_WEIGHT, 0, WEIGHTS, 0, n * depth);
  weft_compute_fields dense = {
      .width = PIXELS, .channels = n, .depth = depth, .x_limit = depth, .y_limit = 1, .weight_pitch = depth};
  weft_compute_fields window = {.act = act,
                                .acc = m.same_bank ? PIXELS : weft_acc_rows(config) - WINDOWS,
                                .width = WINDOWS,
                                .channels = n,
                                .kernel_width = TAPS,
                                .x_step = n,
                                .kx_step = n,
                                .x_limit = bytes,
                                .y_limit = 1,
                                .tap_pitch = n};
  rig_order(loaded, trial_add(&t, WEFT_OP_GEMM, (weft_instr){.compute = dense}));
  rig_order(loaded, trial_add(&t, m.opcode, (weft_instr){.compute = window}));
  rig_drain(&t, &t.instrs[BESIDE], WEFT_OUTPUT_INT32);
  rig_drain(&t, &t.instrs[GEMM], WEFT_OUTPUT_INT32)->drain.offset = 4 * n * WINDOWS;
}

static void check_sums(const trial_outcome *outcome, bool weighted) {
  int n = (int)t.config.array_size;
  const int8_t *x = rig_bytes(&t, IN), *w = rig_bytes(&t, WEIGHTS);
  for (int i = 0; i < WINDOWS * n; i++) {
    int32_t sum = 0;
    for (int tap = 0; tap < TAPS; tap++) sum += x[i + tap * n] * (weighted ? w[i % n + tap * n] : 1);
    CHECK_EQUAL(rig_word(&t, outcome, i), sum);
  }
  for (int i = 0; i < PIXELS * n; i++) {
    int32_t sum = 0;
    for (int k = 0; k < TILES * n; k++) sum += x[k] * w[i % n * TILES * n + k];
    CHECK_EQUAL(rig_word(&t, outcome, WINDOWS * n + i), sum);
  }
}

// The cycles for which the depthwise unit gave way.
static uint64_t conflicts(const weft_config *config, meeting m) {
  begin(config, m);
  const trial_outcome *outcome = rig_run(&t, m.opcode == WEFT_OP_DEPTHWISE ? ICARUS_TOO : FAST_ONES);
  CHECK_THAT(outcome->status == WEFT_OK, "%s", outcome->message);
  check_sums(outcome, m.opcode == WEFT_OP_DEPTHWISE);
  const weft_counters *counters = &outcome->counters;
  CHECK_EQUAL(counters->state_cycles[WEFT_QUEUE_COMPUTE][WEFT_STATE_RUN], TILES * PIXELS);
  CHECK_EQUAL(counters->state_cycles[WEFT_QUEUE_COMPUTE][WEFT_STATE_CONFLICT], 0);
  CHECK_EQUAL(counters->state_cycles[WEFT_QUEUE_DEPTHWISE][WEFT_STATE_RUN], WINDOWS * TAPS);
  return counters->state_cycles[WEFT_QUEUE_DEPTHWISE][WEFT_STATE_CONFLICT];
}

// The small cores of sign-off have no room to keep the two apart.
#define FOR_ROOMY_SIZES(config) \
  FOR_SIZES(config) if (weft_acc_rows(&(config)) >= 512 && (config).act_kib >= 8 && (config).weight_kib >= 8)

TEST(a_pool_runs_beside_the_array_at_full_rate) {
  FOR_ROOMY_SIZES(config) CHECK_EQUAL(conflicts(&config, (meeting){.opcode = WEFT_OP_SUM}), 0);
}

TEST(depthwise_work_waits_only_while_the_array_reads_weights) {
  FOR_ROOMY_SIZES(config) {
    uint64_t cycles = conflicts(&config, (meeting){.opcode = WEFT_OP_DEPTHWISE});
    CHECK(cycles >= config.array_size && cycles <= TILES * config.array_size && cycles % config.array_size == 0);
  }
}

TEST(in_one_half_of_the_activations_the_array_goes_first) {
  FOR_ROOMY_SIZES(config) CHECK_EQUAL(conflicts(&config, (meeting){WEFT_OP_SUM, .same_half = true}), TILES * PIXELS);
}

TEST(in_one_accumulator_bank_the_array_goes_first) {
  FOR_ROOMY_SIZES(config) {
    uint64_t until_the_sums_land = TILES * PIXELS + 2 * config.array_size;
    CHECK_EQUAL(conflicts(&config, (meeting){WEFT_OP_SUM, .same_bank = true}), until_the_sums_land - (TAPS - 1));
  }
}

TEST(a_fault_beside_the_array_names_its_own_instruction) {
  FOR_ROOMY_SIZES(config) {
    begin(&config, (meeting){.opcode = WEFT_OP_DEPTHWISE});
    t.instrs[BESIDE].compute.acc++;
    const trial_outcome *outcome = rig_run(&t, FAST_ONES);
    CHECK_EQUAL(outcome->fault.cause, WEFT_FAULT_SRAM);
    CHECK_EQUAL(outcome->fault.index, BESIDE);
  }
}
