// The vector unit, on every back end, against values that are worked out here.
#include "tests/hardware/rig.h"

enum { WIDTH = WEFT_VECTOR_WIDTH, BODY_BYTES = 64 * WEFT_STEP_BYTES, LOAD_BODY = 0, LOAD_WORDS, RUN };
enum { R0, R1, R2, MEMORY = WEFT_OPERAND_MEMORY, CONSTANT = WEFT_OPERAND_CONSTANT, QUIET_NAN = 0x7fc00000 };

static trial t;

#define STEP(name, ...) ((weft_step_fields){.function = WEFT_FUNCTION_##name, __VA_ARGS__})
#define INTO(r) .writes = 1, .result = (r)

static weft_vector_fields *vector(void) { return &t.instrs[RUN].vector; }

static void set_step(int64_t index, weft_step_fields step) {
  CHECK_OK(weft_step_encode(&step, (uint8_t *)rig_bytes(&t, WEIGHTS) + index * WEFT_STEP_BYTES));
}

static void add_step(weft_step_fields step) { set_step(vector()->steps++, step); }

// Loads a body that is yet to be written and `count` words from an odd address, runs it, and drains the words.
static void begin(const weft_config *config, const void *words, int64_t count, weft_vector_fields f) {
  trial_begin(&t, config);
  memset(trial_region(&t, WEIGHTS, 0, BODY_BYTES, false), 0, BODY_BYTES);
  memcpy(trial_region(&t, IN, 7, 4 * count, false), words, 4 * count);
  trial_region(&t, OUT, 0, 4 * count, true);
  rig_load(&t, WEFT_SRAM_BODY, 0, WEIGHTS, 0, BODY_BYTES);
  weft_instr *load = rig_load(&t, WEFT_SRAM_ACC, 0, IN, 0, 4 * count);
  f.lanes = f.lanes ? f.lanes : WIDTH;
  weft_instr *run = trial_add(&t, WEFT_OP_VECTOR, (weft_instr){.vector = f});
  run->vector.steps = 0;
  weft_drain_fields drain = {.channels = count, .region = OUT, .output = WEFT_OUTPUT_INT32};
  rig_order(load, run);
  rig_order(run, trial_add(&t, WEFT_OP_DRAIN, (weft_instr){.drain = drain}));
}

static const trial_outcome *succeed(rig_reach reach) {
  const trial_outcome *outcome = rig_run(&t, reach);
  CHECK_THAT(outcome->status == WEFT_OK, "%s", outcome->message);
  return outcome;
}

static const struct {
  weft_function_code function;
  uint32_t a, b, c, expected;
} cases[] = {
    {WEFT_FUNCTION_FMA, 0x3f800001, 0x3f800001, 0xbf800002, 0x28800000},  // 2^-46, which two roundings would lose
    {WEFT_FUNCTION_FMA, 0x7f7fffff, 0x40000000, 0xff7fffff, 0x7f7fffff},
    {WEFT_FUNCTION_FMA, 0x7f800000, 0, 0x3f800000, QUIET_NAN},
    {WEFT_FUNCTION_ADD, 0x4b800000, 9, 0x3f800000, 0x4b800000},
    {WEFT_FUNCTION_ADD, 0x80000000, 9, 0x80000000, 0x80000000},
    {WEFT_FUNCTION_MULTIPLY, 3, 0x3f000000, 9, 2},
    {WEFT_FUNCTION_MULTIPLY, 0xffffffff, 0, 9, QUIET_NAN},
    {WEFT_FUNCTION_MAXIMUM, 0x80000000, 0, 9, 0},
    {WEFT_FUNCTION_MAXIMUM, 0x7f800000, 0xff800001, 9, QUIET_NAN},
    {WEFT_FUNCTION_MINIMUM, 0, 0x80000000, 9, 0x80000000},
    {WEFT_FUNCTION_LESS, 0x80000000, 0, 9, 0},
    {WEFT_FUNCTION_LESS, 0xc0000000, 0xbf800000, 9, 1},
    {WEFT_FUNCTION_LESS_EQUAL, 0, 0x80000000, 9, 1},
    {WEFT_FUNCTION_EQUAL, QUIET_NAN, QUIET_NAN, 9, 0},
    {WEFT_FUNCTION_TO_INT, 0xc0200000, 9, 9, 0xfffffffe},
    {WEFT_FUNCTION_TO_INT, 0x4f000000, 9, 9, 0x7fffffff},
    {WEFT_FUNCTION_TO_INT, QUIET_NAN, 9, 9, 0x80000000},
    {WEFT_FUNCTION_TRUNCATE, 0xbfffffff, 9, 9, 0xffffffff},
    {WEFT_FUNCTION_TRUNCATE, QUIET_NAN, 9, 9, 0},
    {WEFT_FUNCTION_TO_FLOAT, 0x01000003, 9, 9, 0x4b800002},
    {WEFT_FUNCTION_INT_ADD, 0x7fffffff, 1, 9, 0x80000000},
    {WEFT_FUNCTION_INT_SUBTRACT, 3, 5, 9, 0xfffffffe},
    {WEFT_FUNCTION_INT_MULTIPLY, 0x10001, 0xffff0000, 9, 0xffff0000},
    {WEFT_FUNCTION_INT_MAXIMUM, 0xffffffff, 1, 9, 1},
    {WEFT_FUNCTION_INT_MINIMUM, 0xffffffff, 1, 9, 0xffffffff},
    {WEFT_FUNCTION_INT_LESS, 0x80000000, 0, 9, 1},
    {WEFT_FUNCTION_INT_EQUAL, 0x80000000, 0, 9, 0},
    {WEFT_FUNCTION_FIXED_PRODUCT, 0x80000000, 0x80000000, 9, 0x7fffffff},
    {WEFT_FUNCTION_FIXED_PRODUCT, 0xfffffffd, 0x40000000, 9, 0xffffffff},
    {WEFT_FUNCTION_AND, 12, 10, 9, 8},
    {WEFT_FUNCTION_OR, 12, 10, 9, 14},
    {WEFT_FUNCTION_XOR, 12, 10, 9, 6},
    {WEFT_FUNCTION_SHIFT_LEFT, 3, 31, 9, 0x80000000},
    {WEFT_FUNCTION_SHIFT_LEFT, 3, 32, 9, 0},
    {WEFT_FUNCTION_SHIFT_RIGHT, 0x80000000, 0x100, 9, 0xffffffff},
    {WEFT_FUNCTION_SHIFT_LOGICAL, 0x80000000, 31, 9, 1},
    {WEFT_FUNCTION_SHIFT_ROUND, 0xfffffffb, 1, 9, 0xfffffffd},
    {WEFT_FUNCTION_SHIFT_ROUND, 0x80000000, 32, 9, 0},
    {WEFT_FUNCTION_LEADING_ZEROS, 0, 9, 9, 32},
    {WEFT_FUNCTION_LEADING_ZEROS, 0x10000, 9, 9, 15},
    {WEFT_FUNCTION_SELECT, 0x80000000, 1, 2, 1},
    {WEFT_FUNCTION_SELECT, 0, 1, 2, 2},
    {WEFT_FUNCTION_COPY, 0xff800001, 9, 9, 0xff800001},
};

TEST(functions_give_known_values) {
  enum { COUNT = sizeof cases / sizeof *cases, A_RUN = 15 };
  FOR_SIZES(config) {
    for (int first = 0; first < COUNT; first += A_RUN) {
      uint32_t words[A_RUN * WIDTH] = {0};
      int count = COUNT - first < A_RUN ? COUNT - first : A_RUN;
      for (int i = 0; i < count; i++) words[i * WIDTH] = cases[first + i].a;
      begin(&config, words, A_RUN * WIDTH, (weft_vector_fields){.lanes = 1});
      for (int i = 0; i < count; i++) {
        add_step(STEP(COPY, .a = CONSTANT, .constant = cases[first + i].b, INTO(R1)));
        add_step((weft_step_fields){.function = cases[first + i].function,
                                    .a = MEMORY,
                                    .b = R1,
                                    .c = CONSTANT,
                                    .constant = cases[first + i].c,
                                    .offset = i * WIDTH,
                                    .stores = 1});
      }
      const trial_outcome *outcome = succeed(first ? FAST_ONES : ICARUS_TOO);
      for (int i = 0; i < count; i++) {
        uint32_t got = (uint32_t)rig_word(&t, outcome, i * WIDTH);
        CHECK_THAT(got == cases[first + i].expected, "case %d gives %#x", first + i, got);
      }
    }
  }
}

// y = x - (the sum of x's row) x w, for rows whose length fills no whole value. Whole numbers keep it exact.
TEST(rows_are_reduced_in_loops) {
  enum { ROWS = 11, LENGTH = 2 * WIDTH + 5, PITCH = 3 * WIDTH, WEIGHTS_AT = ROWS * PITCH };
  float x[WEIGHTS_AT + WIDTH];
  for (int i = 0; i < WEIGHTS_AT + WIDTH; i++) x[i] = (float)test_between(-99, 99);
  FOR_SIZES(config) {
    begin(&config, x, WEIGHTS_AT + WIDTH, (weft_vector_fields){.rows = ROWS, .iterations = 3, .last_lanes = 5});
    add_step(STEP(COPY, .a = CONSTANT, INTO(R0)));
    add_step(STEP(ADD, .a = R0, .c = MEMORY, .row_step = PITCH, .loop_step = WIDTH, .opens = 1, .closes = 1, INTO(R0)));
    for (int distance = WIDTH / 2; distance; distance /= 2) {
      add_step(STEP(SWAP, .a = R0, .constant = distance, INTO(R1)));
      add_step(STEP(ADD, .a = R0, .c = R1, INTO(R0)));
    }
    add_step(STEP(COPY, .a = MEMORY, .broadcast = 1, .offset = WEIGHTS_AT + 1, .row_step = 1, .opens = 1, INTO(R2)));
    add_step(STEP(FMA, .a = R0, .b = R2, .c = MEMORY, .negate_product = 1, .row_step = PITCH, .loop_step = WIDTH,
                  .stores = 1, .closes = 1));
    const trial_outcome *outcome = succeed(ICARUS_TOO);
    for (int row = 0; row < ROWS; row++) {
      float sum = 0, y;
      for (int i = 0; i < LENGTH; i++) sum += x[row * PITCH + i];
      for (int i = 0; i < PITCH; i++) {
        memcpy(&y, &(int32_t){rig_word(&t, outcome, row * PITCH + i)}, sizeof y);
        CHECK(y == x[row * PITCH + i] - (i < LENGTH ? sum * x[WEIGHTS_AT + 1 + row] : 0));
      }
    }
  }
}

TEST(a_swap_into_its_own_register_and_a_read_of_the_last_store) {
  int32_t words[WIDTH];
  for (int i = 0; i < WIDTH; i++) words[i] = i;
  FOR_SIZES(config) {
    begin(&config, words, WIDTH, (weft_vector_fields){0});
    add_step(STEP(COPY, .a = MEMORY, INTO(R0)));
    add_step(STEP(SWAP, .a = R0, .constant = 15, .stores = 1, INTO(R0)));
    add_step(STEP(INT_ADD, .a = MEMORY, .b = R0, .broadcast = 1, .stores = 1));
    const trial_outcome *outcome = succeed(FAST_ONES);
    for (int i = 0; i < WIDTH; i++) CHECK_EQUAL(rig_word(&t, outcome, i), 15 + 15 - i);
  }
}

TEST(a_lookup_reads_both_tables) {
  int32_t words[WIDTH], entries[WEFT_TABLE_BYTES / 4];
  test_fill(words, sizeof words);
  test_fill(entries, sizeof entries);
  FOR_SIZES(config) {
    begin(&config, words, WIDTH, (weft_vector_fields){0});
    memcpy(trial_region(&t, PARAMS, 0, sizeof entries, false), entries, sizeof entries);
    add_step(STEP(LOOKUP, .a = MEMORY, .stores = 1));
    weft_instr drain = t.instrs[--t.count], run = t.instrs[--t.count];
    t.instrs[LOAD_WORDS].header.give = 0;
    rig_load(&t, WEFT_SRAM_TABLE, 0, PARAMS, 0, sizeof entries)->header.give = VECTOR;
    t.instrs[t.count++] = run;
    t.instrs[t.count++] = drain;
    t.instrs[t.count - 2].header.layer++, t.instrs[t.count - 1].header.layer++;
    const trial_outcome *outcome = succeed(ICARUS_TOO);
    for (int i = 0; i < WIDTH; i++) CHECK_EQUAL(rig_word(&t, outcome, i), entries[words[i] & 511]);
  }
}

static uint64_t cycles_of(const weft_config *config, int rows, int iterations) {
  begin(config, &(int32_t){0}, 1, (weft_vector_fields){.rows = rows, .iterations = iterations});
  add_step(STEP(COPY, .a = CONSTANT, .opens = 1, INTO(R0)));
  add_step(STEP(FMA, .a = R0, .b = R0, .c = R0, .closes = 1, INTO(R0)));
  return rig_run_timed(&t, WEFT_REFERENCE_LATENCY, 0)->counters.cycles;
}

TEST(a_step_takes_one_turn_of_the_rows) {
  FOR_SIZES(config) {
    uint64_t turn = WEFT_VECTOR_ROWS * WIDTH / weft_vector_lanes(&config), once = cycles_of(&config, 1, 1);
    CHECK_EQUAL(cycles_of(&config, WEFT_VECTOR_ROWS, 1), once);
    CHECK_EQUAL(cycles_of(&config, WEFT_VECTOR_ROWS + 1, 3), once + (2 * 3 * 2 - 2) * turn);
  }
}

// ---- Faults

static void begin_copies(const weft_config *config) {
  begin(config, (int32_t[WIDTH]){0}, WIDTH, (weft_vector_fields){0});
  for (int i = 0; i < 3; i++) add_step(STEP(COPY, .a = CONSTANT));
}

static void expect(int cause, int index) {
  const trial_outcome *outcome = rig_run(&t, FAST_ONES);
  CHECK_THAT(outcome->fault.cause == cause, "expected `%s`, got: %s", weft_fault_values[cause].name, outcome->message);
  if (cause != WEFT_FAULT_NONE) CHECK_EQUAL(outcome->fault.index, index);
}

TEST(malformed_loops_are_illegal) {
  FOR_SIZES(config) {
    // Two bits for each of three steps: it opens, and it closes.
    for (int marks = 0; marks < 64; marks += config.array_size == 4 ? 1 : 7) {
      begin_copies(&config);
      vector()->iterations = 2;
      int depth = 0;
      bool well_formed = true;
      for (int i = 0; i < 3; i++) {
        int opens = marks >> 2 * i & 1, closes = marks >> 2 * i >> 1 & 1;
        set_step(i, STEP(COPY, .a = CONSTANT, .opens = opens, .closes = closes));
        well_formed &= depth + opens <= 1 && depth + opens >= closes;
        depth += opens - closes;
      }
      expect(well_formed && depth == 0 ? WEFT_FAULT_NONE : WEFT_FAULT_ILLEGAL, RUN);
    }
  }
}

TEST(malformed_steps_are_illegal) {
  // With `function` = swap: a spare function, a swap of memory, spare values of b and c, and two reserved bits.
  static const int flips[][2] = {{1, 0}, {9, 0}, {13, 11}, {17, 16}, {WEFT_STEP_BITS, 0}, {127, 0}};
  FOR_SIZES(config) {
    for (size_t i = 0; i < sizeof flips / sizeof *flips; i++) {
      begin_copies(&config);
      set_step(1, STEP(SWAP, .a = R0));
      int8_t *step = rig_bytes(&t, WEIGHTS) + WEFT_STEP_BYTES;
      for (int k = 0; k < 2 && flips[i][k]; k++) step[flips[i][k] / 8] ^= (int8_t)(1 << flips[i][k] % 8);
      expect(WEFT_FAULT_ILLEGAL, RUN);
    }
    begin_copies(&config);
    t.flipped_bit = 1 + 8 * WEFT_INSTR_BYTES * RUN + WEFT_VECTOR_BITS - 1;  // 17 last lanes
    expect(WEFT_FAULT_ILLEGAL, RUN);
  }
}

static void expect_at_the_end(const weft_config *config, weft_step_fields step, int64_t words_left, int cause) {
  begin_copies(config);
  int64_t rows = 4 * WIDTH / config->array_size;
  *vector() = (weft_vector_fields){weft_acc_rows(config) - rows, 0, 3, 2, 2, WIDTH, 4};
  step.offset = 4 * WIDTH - words_left;
  set_step(1, step);
  expect(cause, RUN);
}

TEST(addresses_stay_inside_and_aligned) {
  FOR_SIZES(config) {
    weft_step_fields store = STEP(COPY, .a = CONSTANT, .stores = 1), word = STEP(COPY, .a = MEMORY, .broadcast = 1);
    expect_at_the_end(&config, store, WIDTH, WEFT_FAULT_NONE);
    expect_at_the_end(&config, store, WIDTH - weft_vector_alignment(&config), WEFT_FAULT_SRAM);
    expect_at_the_end(&config, store, WIDTH + 2, WEFT_FAULT_SRAM);
    expect_at_the_end(&config, STEP(COPY, .a = MEMORY, .row_step = WIDTH), WIDTH, WEFT_FAULT_SRAM);
    expect_at_the_end(&config, STEP(COPY, .a = MEMORY, .loop_step = 2, .opens = 1, .closes = 1), 2 * WIDTH,
                      WEFT_FAULT_SRAM);
    expect_at_the_end(&config, word, 1, WEFT_FAULT_NONE);
    expect_at_the_end(&config, word, 0, WEFT_FAULT_SRAM);
    expect_at_the_end(&config, STEP(COPY, .a = CONSTANT, .b = MEMORY), 0, WEFT_FAULT_NONE);
  }
}

TEST(bodies_and_loads_stay_inside_and_aligned) {
  FOR_SIZES(config) {
    for (int past = 0; past <= 1; past++) {
      begin_copies(&config);
      t.instrs[LOAD_BODY].load.address = WEFT_BODY_STEPS * WEFT_STEP_BYTES - BODY_BYTES;
      vector()->body = WEFT_BODY_STEPS - vector()->steps + past;
      expect(past ? WEFT_FAULT_SRAM : WEFT_FAULT_NONE, RUN);
    }
    const weft_load_fields body = t.instrs[LOAD_BODY].load, words = t.instrs[LOAD_WORDS].load;
    int64_t *const fields[] = {&t.instrs[LOAD_BODY].load.address, &t.instrs[LOAD_BODY].load.address,
                               &t.instrs[LOAD_WORDS].load.address, &t.instrs[LOAD_WORDS].load.address,
                               &t.instrs[LOAD_WORDS].load.bytes};
    const int64_t values[] = {4, body.address + config.bus_bytes, 2, config.acc_kib * 1024 - words.bytes + 4, 7};
    for (int i = 0; i < 5; i++) {
      begin_copies(&config);
      *fields[i] = values[i];
      expect(WEFT_FAULT_SRAM, i < 2 ? LOAD_BODY : LOAD_WORDS);
    }
  }
}

TEST(without_lanes_its_work_is_illegal) {
  static trial_outcome outcome;
  weft_config config = weft_config_reference();
  config.vector_lanes = 0;
  for (int index = LOAD_BODY; index <= RUN; index++) {
    begin_copies(&config);
    for (int i = 0; i < index; i++) t.instrs[i].load.sram = WEFT_SRAM_ACT;
    weft_device_options options = {.size = sizeof options, .backend = "func", .config = &config};
    weft_device *device;
    CHECK_OK(weft_device_open(&options, &device));
    weft_status status = trial_run(&t, device, &outcome);
    weft_device_close(device);
    CHECK_OK(status);
    CHECK_EQUAL(outcome.fault.cause, WEFT_FAULT_ILLEGAL);
    CHECK_EQUAL(outcome.fault.index, index);
  }
}
