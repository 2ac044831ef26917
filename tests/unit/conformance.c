// Small programs, built by hand, that every back end must get right. Expected values are worked out here, from the
// layer's own definition.
#include <math.h>

#include "tests/hardware/rig.h"

static trial t;

static const trial_outcome *run(rig_reach reach) {
  const trial_outcome *outcome = rig_run(&t, reach);
  CHECK_THAT(outcome->status == WEFT_OK, "%s", outcome->message);
  return outcome;
}

// ---- Dense layers

static int32_t dot(int row, int column, int k) {
  int32_t sum = 0;
  for (int i = 0; i < k; i++) sum += rig_bytes(&t, IN)[row * k + i] * rig_bytes(&t, WEIGHTS)[column * k + i];
  return sum;
}

static void check_dense(const trial_outcome *outcome, int m, int n, int k) {
  for (int i = 0; i < m * n; i++) CHECK_EQUAL(rig_word(&t, outcome, i), dot(i / n, i % n, k));
  CHECK_EQUAL(outcome->counters.macs, m * n * k);
  CHECK_EQUAL(outcome->counters.bytes_loaded, (m + n) * k);
  CHECK_EQUAL(outcome->counters.bytes_stored, 4 * m * n);
}

static void try_dense(const weft_config *config, int m, int n, int k, uint32_t skew, rig_reach reach) {
  rig_dense(&t, config, m, n, k, skew);
  check_dense(run(reach), m, n, k);
}

TEST(an_empty_program_ends) {
  FOR_SIZES(config) {
    trial_begin(&t, &config);
    CHECK_EQUAL(run(ICARUS_TOO)->counters.macs, 0);
  }
}

TEST(odd_sizes) { FOR_SIZES(config) try_dense(&config, 5, 19, 7, 0, ICARUS_TOO); }

TEST(sums_are_wide_enough) {
  FOR_SIZES(config) {
    for (int k = 16; k <= 4096; k *= 256) {
      rig_dense(&t, &config, 16, 16, k, 0);
      memset(rig_bytes(&t, IN), -128, 16 * k);
      memset(rig_bytes(&t, WEIGHTS), -128, 16 * k);
      const trial_outcome *outcome = run(FAST_ONES);
      for (int i = 0; i < 16 * 16; i++) CHECK_EQUAL(rig_word(&t, outcome, i), k == 16 ? 262144 : 67108864);
    }
  }
}

TEST(few_rows_revisit_an_accumulator_at_once) {
  FOR_SIZES(config) {
    for (int m = 1; m <= 3; m++) try_dense(&config, m, (int)config.array_size, 64, 0, m == 1 ? ICARUS_TOO : FAST_ONES);
  }
}

TEST(rows_cross_a_4_kib_boundary) { FOR_SIZES(config) try_dense(&config, 1, 16, 64, 0xff0, ICARUS_TOO); }

TEST(bias_and_results_at_any_byte) {
  enum { M = 3, N = 17, K = 5 };
  FOR_SIZES(config) {
    for (uint32_t skew = 1; skew <= 15; skew++) {
      rig_dense(&t, &config, M, N, K, 16 - skew);
      int32_t bias[N];
      test_fill(bias, sizeof bias);
      memcpy(trial_region(&t, PARAMS, skew, sizeof bias, false), bias, sizeof bias);
      t.count--;
      weft_instr *load = rig_load(&t, WEFT_SRAM_BIAS, 4 * skew, PARAMS, 0, sizeof bias);
      weft_instr *drain = rig_drain(&t, &t.instrs[2], WEFT_OUTPUT_INT32);
      rig_order(load, drain);
      drain->drain.biased = true;
      drain->drain.param = skew;
      const trial_outcome *outcome = run(skew == 7 ? ICARUS_TOO : FAST_ONES);
      for (int i = 0; i < M * N; i++) {
        CHECK_EQUAL((uint32_t)rig_word(&t, outcome, i), (uint32_t)dot(i / N, i % N, K) + (uint32_t)bias[i % N]);
      }
    }
  }
}

TEST(weights_by_row_with_zero_points) {
  enum { M = 6, N = 9, K = 21, ACT_ZERO = 255, WEIGHT_ZERO = -128 };
  FOR_SIZES(config) {
    rig_dense(&t, &config, M, N, K, 3);
    weft_compute_fields *f = &t.instrs[2].compute;
    f->by_row = f->act_unsigned = true;
    f->weight_pitch = N;
    f->act_zero = ACT_ZERO;
    f->weight_zero = WEIGHT_ZERO;
    const trial_outcome *outcome = run(ICARUS_TOO);
    for (int i = 0; i < M * N; i++) {
      int32_t sum = 0;
      for (int k = 0; k < K; k++) {
        sum += ((uint8_t)rig_bytes(&t, IN)[i / N * K + k] - ACT_ZERO) *
               (rig_bytes(&t, WEIGHTS)[k * N + i % N] - WEIGHT_ZERO);
      }
      CHECK_EQUAL(rig_word(&t, outcome, i), sum);
    }
  }
}

// ---- Timing

TEST(any_latency_and_back_pressure) {
  FOR_SIZES(config) {
    rig_dense(&t, &config, 40, 9, 24, 5);
    // One short row a burst fills the read port, and then the results fill the write port.
    t.instrs[0].load = (weft_load_fields){.bytes = 3, .rows = 320, .row_stride = 3, .row_pitch = 3, .planes = 1};
    for (uint32_t latency = 1; latency <= 200; latency += 1 + latency / 3) {
      check_dense(rig_run_timed(&t, latency, 0), 40, 9, 24);
      check_dense(rig_run_timed(&t, latency, latency), 40, 9, 24);
    }
  }
}

// Drains write one part of the activation SRAM again and again, while short rows arrive for the next part.
TEST(any_latency_while_drains_hold_the_sram_port) {
  enum { PIXELS = 32, DRAINS = 32, ROWS = 320, ROW_BYTES = 3, FILL = 5 };
  FOR_SIZES(config) {
    int n = (int)config.array_size, drained = PIXELS * n, loaded = ROWS * ROW_BYTES, total = FILL * drained;
    trial_begin(&t, &config);
    test_fill(trial_region(&t, IN, 0, loaded, false), loaded);
    trial_region(&t, OUT, 0, 4, true);
    weft_instr *fill =
        trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = {.width = PIXELS, .channels = n, .pad = FILL}});
    weft_instr *load = rig_load(&t, WEFT_SRAM_ACT, drained, IN, 0, ROW_BYTES);
    load->load.rows = ROWS;
    load->load.row_stride = load->load.row_pitch = ROW_BYTES;
    weft_instr *drain = rig_drain(&t, fill, WEFT_OUTPUT_BYTE);
    drain->drain.target = WEFT_TARGET_ACT;
    for (int i = 1; i < DRAINS; i++) drain = trial_add(&t, WEFT_OP_DRAIN, (weft_instr){.drain = drain->drain});
    weft_compute_fields all = {
        .kernel_width = drained + loaded, .kx_step = 1, .x_limit = drained + loaded, .y_limit = 1};
    weft_instr *sum = trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = all});
    rig_order(load, sum);
    rig_order(drain, sum);
    rig_drain(&t, sum, WEFT_OUTPUT_INT32);
    for (int i = 0; i < loaded; i++) total += rig_bytes(&t, IN)[i];
    for (uint32_t latency = 1; latency <= 200; latency += 1 + latency / 2) {
      const trial_outcome *outcome = rig_run_timed(&t, latency, 0);
      CHECK(outcome->status == WEFT_OK && outcome->counters.state_cycles[WEFT_QUEUE_LOAD][WEFT_STATE_CONFLICT] > 0);
      CHECK_EQUAL(rig_word(&t, outcome, 0), total);
      CHECK_EQUAL(rig_word(&t, rig_run_timed(&t, latency, latency), 0), total);
    }
  }
}

TEST(each_trip_to_memory_costs_its_latency) {
  FOR_SIZES(config) {
    rig_dense(&t, &config, 1, 1, 1, 0);
    uint64_t cycles = rig_run_timed(&t, 64, 0)->counters.cycles;
    CHECK(cycles > 3 * 64);  // a fetch, a load and a write's response
    CHECK_EQUAL(rig_run_timed(&t, 164, 0)->counters.cycles, cycles + 3 * 100);
  }
}

TEST(a_stall_seed_gives_the_same_cycles_each_time) {
  FOR_SIZES(config) {
    rig_dense(&t, &config, 20, 20, 20, 0);
    uint64_t unstalled = rig_run_timed(&t, 64, 0)->counters.cycles, stalled = rig_run_timed(&t, 64, 9)->counters.cycles;
    CHECK(stalled > unstalled);
    CHECK_EQUAL(rig_run_timed(&t, 64, 9)->counters.cycles, stalled);
  }
}

TEST(cycles_do_not_beat_the_memory_port) {
  enum { N = 256, K = 256 };
  FOR_SIZES(config) {
    rig_dense(&t, &config, 1, N, K, 0);
    uint64_t cycles = run(FAST_ONES)->counters.cycles;
    CHECK(cycles >= N * K / config.bus_bytes + N * K / (config.array_size * config.array_size));
  }
}

// ---- Windows

typedef struct {
  int opcode, height, width, depth, channels, kernel_height, kernel_width, stride_y, stride_x, dilation, pad;
  bool packed;  // a kernel row is one tap
} layer;

enum { INPUT_ZERO = -128 };

static int extent(int size, int kernel, int stride, const layer *l) {
  return (size + 2 * l->pad - (kernel - 1) * l->dilation - 1) / stride + 1;
}

static int32_t window_result(const layer *l, int y, int x, int c) {
  bool is_gemm = l->opcode == WEFT_OP_GEMM;
  int32_t result = l->opcode == WEFT_OP_MAX ? INT32_MIN : 0, taps = l->kernel_height * l->kernel_width;
  for (int tap = 0; tap < taps; tap++) {
    int row = y * l->stride_y - l->pad + tap / l->kernel_width * l->dilation;
    int column = x * l->stride_x - l->pad + tap % l->kernel_width * l->dilation;
    if (row < 0 || row >= l->height || column < 0 || column >= l->width) continue;
    for (int k = is_gemm ? 0 : c; k < (is_gemm ? l->depth : c + 1); k++) {
      int32_t a = rig_bytes(&t, IN)[(row * l->width + column) * l->depth + k] - INPUT_ZERO;
      int32_t w = rig_bytes(&t, WEIGHTS)[((is_gemm ? c * taps : 0) + tap) * l->depth + k];
      result = l->opcode == WEFT_OP_MAX ? (a > result ? a : result) : result + (l->opcode == WEFT_OP_SUM ? a : a * w);
    }
  }
  return result;
}

static void try_layer(layer l, rig_reach reach) {
  int height = extent(l.height, l.kernel_height, l.stride_y, &l),
      width = extent(l.width, l.kernel_width, l.stride_x, &l);
  int pitch = l.width * l.depth, filter_bytes = l.kernel_height * l.kernel_width * l.depth;
  weft_compute_fields f = {.act = 3,
                           .weight = 5,
                           .height = height,
                           .width = width,
                           .channels = l.channels,
                           .depth = l.depth * (l.packed ? l.kernel_width : 1),
                           .kernel_height = l.kernel_height,
                           .kernel_width = l.packed ? 1 : l.kernel_width,
                           .y_start = -l.pad * pitch,
                           .y_step = l.stride_y * pitch,
                           .ky_step = l.dilation * pitch,
                           .y_limit = l.height * pitch,
                           .x_start = -l.pad * l.depth,
                           .x_step = l.stride_x * l.depth,
                           .kx_step = l.dilation * l.depth,
                           .x_limit = pitch,
                           .weight_pitch = filter_bytes,
                           .act_zero = INPUT_ZERO,
                           .pad = l.opcode == WEFT_OP_MAX ? -256 : 0};
  f.tap_pitch = f.depth;
  FOR_SIZES(config) {
    trial_begin(&t, &config);
    test_fill(trial_region(&t, IN, 1, l.height * pitch, false), l.height * pitch);
    test_fill(trial_region(&t, WEIGHTS, 2, l.channels * filter_bytes, false), l.channels * filter_bytes);
    trial_region(&t, OUT, 3, 4 * height * width * l.channels, true);
    rig_load(&t, WEFT_SRAM_ACT, f.act, IN, 0, l.height * pitch);
    weft_instr *weights = rig_load(&t, WEFT_SRAM_WEIGHT, f.weight, WEIGHTS, 0, l.channels * filter_bytes);
    weft_instr *compute = trial_add(&t, l.opcode, (weft_instr){.compute = f});
    rig_order(weights, compute);
    rig_drain(&t, compute, WEFT_OUTPUT_INT32);
    const trial_outcome *outcome = run(reach);
    for (int i = 0; i < height * width * l.channels; i++) {
      CHECK_EQUAL(rig_word(&t, outcome, i),
                  window_result(&l, i / l.channels / width, i / l.channels % width, i % l.channels));
    }
  }
}

TEST(padding_stands_for_the_zero_point) {
  try_layer((layer){WEFT_OP_GEMM, 4, 4, 3, 5, 3, 3, 1, 1, 1, 1, false}, ICARUS_TOO);
}

TEST(a_padded_row_longer_than_a_burst) {
  try_layer((layer){WEFT_OP_GEMM, 3, 300, 16, 3, 3, 3, 2, 2, 1, 1, false}, FAST_ONES);
}

TEST(a_stride_for_each_axis) { try_layer((layer){WEFT_OP_GEMM, 7, 6, 5, 6, 1, 3, 2, 1, 1, 0, false}, FAST_ONES); }

TEST(dilation) { try_layer((layer){WEFT_OP_GEMM, 7, 8, 5, 6, 3, 2, 1, 2, 3, 2, false}, FAST_ONES); }

TEST(few_input_channels) {
  for (int depth = 1; depth <= 3; depth += 2)
    try_layer((layer){WEFT_OP_GEMM, 9, 9, depth, 7, 7, 7, 2, 2, 1, 3, true}, FAST_ONES);
}

TEST(depthwise_keeps_channels_apart) {
  try_layer((layer){WEFT_OP_DEPTHWISE, 5, 5, 17, 17, 3, 3, 2, 2, 1, 1, false}, ICARUS_TOO);
  try_layer((layer){WEFT_OP_DEPTHWISE, 3, 3, 131, 131, 1, 2, 1, 1, 1, 0, false}, FAST_ONES);
}

TEST(global_sum) { try_layer((layer){WEFT_OP_SUM, 7, 7, 17, 17, 7, 7, 1, 1, 1, 0, false}, ICARUS_TOO); }

TEST(padding_never_wins_a_maximum) { try_layer((layer){WEFT_OP_MAX, 5, 4, 6, 6, 3, 3, 2, 2, 1, 1, false}, ICARUS_TOO); }

// ---- The output pipeline

// One pixel whose sums are `values`: zeros from the padding, plus a bias. PARAMS has room after the values.
static weft_drain_fields *drain_values(const weft_config *config, const int32_t *values, int count, int output) {
  trial_begin(&t, config);
  memcpy(trial_region(&t, PARAMS, 0, 4096, false), values, 4 * count);
  trial_region(&t, OUT, 1, count, true);
  weft_instr *zeros = trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = {.channels = count}});
  weft_instr *bias = rig_load(&t, WEFT_SRAM_BIAS, 0, PARAMS, 0, 4 * count), *drain = rig_drain(&t, zeros, output);
  rig_order(bias, drain);
  drain->drain.biased = true;
  return &drain->drain;
}

// Puts a load of PARAMS first in the program, so that the bias's token covers it.
static void load_first(int sram, int64_t offset, const void *bytes, int64_t size) {
  memcpy(rig_bytes(&t, PARAMS) + offset, bytes, size);
  weft_instr load = *rig_load(&t, sram, 0, PARAMS, offset, size);
  memmove(t.instrs + 1, t.instrs, (t.count - 1) * sizeof load);
  t.instrs[0] = load;
}

static void check_bytes(const int8_t *expected, int count, rig_reach reach) {
  const trial_outcome *outcome = run(reach);
  for (int i = 0; i < count; i++) CHECK_EQUAL(rig_byte(&t, outcome, i), expected[i]);
}

TEST(the_rules_round_as_their_frameworks_do) {
  static const int32_t values[] = {1, 2, -2, -6, INT32_MAX, INT32_MIN};
  static const int8_t quarters[WEFT_RULE_COUNT][6] = {[WEFT_RULE_FIXED] = {1, 1, -1, -2, 127, -128},
                                                      [WEFT_RULE_FLOAT] = {0, 0, 0, -2, 127, -128},
                                                      [WEFT_RULE_SINGLE] = {0, 1, -1, -2, 127, -128}};
  FOR_SIZES(config) {
    for (int rule = 0; rule < WEFT_RULE_COUNT; rule++) {
      weft_drain_fields *f = drain_values(&config, values, 6, WEFT_OUTPUT_BYTE);
      f->rule = rule;
      f->shift = -1;
      check_bytes(quarters[rule], 6, ICARUS_TOO);
    }
  }
}

TEST(the_float_rule_rounds_the_sum_first) {
  // At a scale of 2^-25 these are 2.5 and a little. Only the second's little survives 24 significant bits.
  static const int32_t values[] = {(5 << 24) + 4, (5 << 24) + 5};
  FOR_SIZES(config) {
    drain_values(&config, values, 2, WEFT_OUTPUT_BYTE)->shift = -24;
    check_bytes((int8_t[]){2, 3}, 2, FAST_ONES);
  }
}

// A long double holds the whole product, so this reference rounds once.
static int8_t rounded_once(int32_t value, int64_t multiplier, int shift) {
  return (int8_t)fminl(fmaxl(roundl(ldexpl((long double)value * multiplier, shift - 31)), -128), 127);
}

TEST(the_single_rule_rounds_the_exact_product_at_every_shift) {
  enum { COUNT = 64 };
  FOR_SIZES(config) {
    for (int shift = -32; shift < 32; shift++) {
      int64_t multiplier =
          shift % 4 ? test_between(1, INT32_MAX) >> (shift > 0 ? shift : 0) : 1 << (shift > 0 ? 30 - shift : 30);
      int32_t values[COUNT] = {INT32_MIN, INT32_MAX};
      int8_t expected[COUNT];
      for (int i = 0; i < COUNT; i++) {
        long double step = ldexpl(test_between(-130, 130) + 0.5L, 31 - shift) / (multiplier + !multiplier);
        if (i >= 2) values[i] = (int32_t)fminl(fmaxl(step + i % 3 - 1, INT32_MIN), INT32_MAX);
        expected[i] = rounded_once(values[i], multiplier, shift);
      }
      weft_drain_fields *f = drain_values(&config, values, COUNT, WEFT_OUTPUT_BYTE);
      f->rule = WEFT_RULE_SINGLE, f->multiplier = multiplier, f->shift = shift;
      check_bytes(expected, COUNT, FAST_ONES);
    }
  }
}

TEST(scales_for_each_channel_and_a_clamp) {
  static const int32_t values[] = {100, 100, -100, 1 << 30, 7},
                       multipliers[] = {1 << 30, 3 << 29, 1 << 30, 1 << 30, 1 << 30};
  static const int8_t shifts[] = {0, -1, 0, -25, 5};
  FOR_SIZES(config) {
    weft_drain_fields *f = drain_values(&config, values, 5, WEFT_OUTPUT_BYTE);
    f->rule = WEFT_RULE_FIXED;
    f->per_channel = true;
    f->zero = f->low = -10;
    f->high = 99;
    load_first(WEFT_SRAM_MULTIPLIER, 101, multipliers, sizeof multipliers);
    load_first(WEFT_SRAM_SHIFT, 203, shifts, sizeof shifts);
    check_bytes((int8_t[]){40, 28, -10, 6, 99}, 5, ICARUS_TOO);
  }
}

TEST(a_table_and_an_add) {
  static const int32_t values[] = {-128, -1, 0, 5, 300};
  static const int8_t sides[] = {127, -128, 3, -1, 10};
  int32_t tables[512];
  for (int i = 0; i < 256; i++) tables[i] = -(int8_t)i * 1024 + (uint8_t)(i + 1), tables[256 + i] = (int8_t)i * 2048;
  FOR_SIZES(config) {
    drain_values(&config, values, 5, WEFT_OUTPUT_TABLE);
    load_first(WEFT_SRAM_TABLE, 1024, tables, sizeof tables);
    check_bytes((int8_t[]){-127, 0, 1, 6, -128}, 5, FAST_ONES);

    // 2 x side - value + 1; the low bytes of the first table are too small to matter.
    weft_drain_fields *f = drain_values(&config, values, 5, WEFT_OUTPUT_ADD);
    f->add_multiplier = 1 << 30;
    f->add_shift = -9;
    f->add_zero = 1;
    f->add_low = -128;
    f->add_high = 127;
    load_first(WEFT_SRAM_TABLE, 1024, tables, sizeof tables);
    load_first(WEFT_SRAM_SIDE, 77, sides, sizeof sides);
    check_bytes((int8_t[]){127, -128, 7, -6, -106}, 5, ICARUS_TOO);
  }
}

TEST(a_result_feeds_the_next_layer_on_chip) {
  static const int32_t values[] = {3, -4, 500, 6, -7};
  FOR_SIZES(config) {
    weft_drain_fields *f = drain_values(&config, values, 5, WEFT_OUTPUT_BYTE);
    f->target = WEFT_TARGET_ACT;
    f->offset = 29;
    weft_instr *stored = &t.instrs[t.count - 1];
    weft_compute_fields total = {.act = 29, .acc = 9, .kernel_width = 5, .kx_step = 1, .x_limit = 5, .y_limit = 1};
    weft_instr *sum = trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = total});
    rig_order(stored, sum);
    rig_drain(&t, sum, WEFT_OUTPUT_BYTE);
    check_bytes((int8_t[]){3 - 4 + 127 + 6 - 7}, 1, ICARUS_TOO);
  }
}

TEST(a_load_sees_what_a_drain_wrote) {
  FOR_SIZES(config) {
    drain_values(&config, (int32_t[]){21}, 1, WEFT_OUTPUT_BYTE);
    weft_instr *first = &t.instrs[t.count - 1], *load = rig_load(&t, WEFT_SRAM_ACT, 0, OUT, 0, 1);
    weft_compute_fields twice = {.kernel_width = 2, .x_limit = 1, .y_limit = 1};
    weft_instr *sum = trial_add(&t, WEFT_OP_SUM, (weft_instr){.compute = twice});
    rig_order(first, load);
    rig_order(load, sum);
    rig_drain(&t, sum, WEFT_OUTPUT_BYTE);
    check_bytes((int8_t[]){42}, 1, FAST_ONES);
  }
}
