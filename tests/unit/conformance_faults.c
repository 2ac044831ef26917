// Every fault, on every back end. Each case breaks a dense layer in one way, and the whole layer must be right after
// it.
#include "tests/hardware/rig.h"

enum { M = 5, N = 6, K = 7, LOAD_ACTS = 0, LOAD_WEIGHTS, MULTIPLY, STORE };

static trial t, next;

static void begin(const weft_config *config) { rig_dense(&t, config, M, N, K, 9); }

static void expect(int cause, int index, rig_reach reach) {
  const trial_outcome *outcome = rig_run(&t, reach);
  CHECK_THAT(outcome->fault.cause == cause, "expected `%s`, got: %s", weft_fault_values[cause].name, outcome->message);
  CHECK_EQUAL(outcome->status, cause == WEFT_FAULT_NONE ? WEFT_OK : WEFT_FAULT);
  if (cause == WEFT_FAULT_NONE) return;
  CHECK_EQUAL(outcome->fault.index, index);
  CHECK(strstr(outcome->message, weft_fault_values[cause].name));
  rig_dense(&next, &t.config, 2, 3, 4, 0);
  CHECK_EQUAL(rig_run(&next, reach)->status, WEFT_OK);
}

// The field may rise to `last`, and faults just past it.
static void expect_edge(int64_t *field, int64_t last, int cause, int index) {
  *field = last;
  expect(WEFT_FAULT_NONE, 0, FAST_ONES);
  *field = last + 1;
  expect(cause, index, FAST_ONES);
}

static void flip(int index, int bit) { t.flipped_bit = 1 + 8 * WEFT_INSTR_BYTES * index + bit; }

static int lowest_bit(const weft_field_info *format, const char *name) {
  while (strcmp(format->name, name) != 0) format++;
  return format->lowest_bit;
}

TEST(illegal_instructions) {
  const weft_field_info *header = weft_header_format, *load = weft_opcode_find(WEFT_OP_LOAD)->format;
  const weft_field_info *compute = weft_opcode_find(WEFT_OP_GEMM)->format;
  const struct {
    int index, bit;
  } flips[] = {
      {LOAD_ACTS, 0},                                               // blank memory's opcode
      {STORE, 3},                                                   // an unknown one
      {MULTIPLY, lowest_bit(header, "take") + WEFT_QUEUE_COMPUTE},  // its own queue
      {STORE, lowest_bit(header, "give") + WEFT_QUEUE_DRAIN},
      {LOAD_WEIGHTS, lowest_bit(load, "rows")},  // a count of 0
      {MULTIPLY, lowest_bit(compute, "kernel_width")},
      {LOAD_WEIGHTS, 8 * WEFT_INSTR_BYTES - 1},  // reserved
  };
  FOR_SIZES(config) {
    for (size_t i = 0; i < sizeof flips / sizeof *flips; i++) {
      begin(&config);
      flip(flips[i].index, flips[i].bit);
      expect(WEFT_FAULT_ILLEGAL, flips[i].index, i == 1 ? ICARUS_TOO : FAST_ONES);
    }
    begin(&config);
    t.instrs[LOAD_ACTS].load.sram = WEFT_SRAM_BODY;
    flip(LOAD_ACTS, lowest_bit(load, "sram"));
    expect(WEFT_FAULT_ILLEGAL, LOAD_ACTS, FAST_ONES);
  }
}

static void expect_illegal_flip(const weft_config *config, int index, int bit) {
  begin(config);
  flip(index, bit);
  expect(WEFT_FAULT_ILLEGAL, index, FAST_ONES);
}

TEST(spare_codes_are_illegal) {
  FOR_SIZES(config) {
    for (int index = LOAD_WEIGHTS; index <= STORE; index++) {
      begin(&config);
      for (const weft_field_info *f = weft_opcode_find(t.instrs[index].header.opcode)->format; f->name; f++) {
        for (int bit = 0; f->choices && bit < f->bits; bit++) {
          if (1 << bit >= f->choice_count) expect_illegal_flip(&config, index, f->lowest_bit + bit);
        }
      }
    }
    for (int bit = 3; bit < WEFT_HEADER_OPCODE_BITS; bit++) expect_illegal_flip(&config, MULTIPLY, bit);
    for (int queue = WEFT_QUEUE_COUNT; queue < WEFT_QUEUE_LIMIT; queue++) {
      expect_illegal_flip(&config, LOAD_ACTS + queue % 4, lowest_bit(weft_header_format, "take") + queue);
      expect_illegal_flip(&config, LOAD_ACTS + queue % 4, lowest_bit(weft_header_format, "give") + queue);
    }
  }
}

TEST(a_deleted_token_is_a_deadlock) {
  FOR_SIZES(config) {
    for (int giver = LOAD_WEIGHTS; giver <= MULTIPLY; giver++) {
      begin(&config);
      t.instrs[giver].header.give = 0;
      expect(WEFT_FAULT_DEADLOCK, giver + 1, giver == MULTIPLY ? ICARUS_TOO : FAST_ONES);
    }
  }
}

TEST(a_token_that_is_given_too_late_is_a_deadlock) {
  FOR_SIZES(config) {
    begin(&config);
    rig_order(&t.instrs[STORE], &t.instrs[LOAD_ACTS]);
    expect(WEFT_FAULT_DEADLOCK, LOAD_ACTS, FAST_ONES);
  }
}

TEST(too_many_tokens) {
  FOR_SIZES(config) {
    begin(&config);
    t.count = 0;
    for (int i = 0; i < WEFT_TOKEN_LIMIT; i++) rig_load(&t, WEFT_SRAM_ACT, 0, IN, 0, 1)->header.give = DRAIN;
    expect(WEFT_FAULT_NONE, 0, FAST_ONES);
    rig_load(&t, WEFT_SRAM_ACT, 0, IN, 0, 1)->header.give = DRAIN;
    expect(WEFT_FAULT_TOKEN_OVERFLOW, WEFT_TOKEN_LIMIT, FAST_ONES);
  }
}

TEST(regions_end_at_their_last_byte) {
  FOR_SIZES(config) {
    begin(&config);
    expect_edge(&t.instrs[LOAD_WEIGHTS].load.offset, 0, WEFT_FAULT_REGION, LOAD_WEIGHTS);
    begin(&config);
    expect_edge(&t.instrs[STORE].drain.offset, 0, WEFT_FAULT_REGION, STORE);
  }
}

TEST(offsets_do_not_wrap_into_a_region) {
  FOR_SIZES(config) {
    begin(&config);
    t.instrs[LOAD_ACTS].load.offset = UINT32_MAX;
    expect(WEFT_FAULT_REGION, LOAD_ACTS, FAST_ONES);
    begin(&config);
    t.instrs[STORE].drain.offset = UINT32_MAX;
    expect(WEFT_FAULT_REGION, STORE, FAST_ONES);
  }
}

TEST(regions_that_are_missing_or_not_writable) {
  FOR_SIZES(config) {
    begin(&config);
    t.instrs[LOAD_ACTS].load.region = WEFT_REGIONS - 1;
    expect(WEFT_FAULT_REGION, LOAD_ACTS, FAST_ONES);
    begin(&config);
    t.regions[OUT].writable = false;
    expect(WEFT_FAULT_REGION, STORE, ICARUS_TOO);
  }
}

TEST(not_even_the_first_byte_of_a_constant_region_is_written) {
  FOR_SIZES(config) {
    rig_dense(&t, &config, 1, 1, K, 0);
    t.instrs[STORE].drain.output = WEFT_OUTPUT_BYTE;
    t.regions[OUT].writable = false;
    expect(WEFT_FAULT_REGION, STORE, FAST_ONES);
  }
}

TEST(loads_end_with_each_sram) {
  FOR_SIZES(config) {
    for (int sram = 0; sram < WEFT_SRAM_TABLE; sram++) {
      begin(&config);
      t.count = 0;
      expect_edge(&rig_load(&t, sram, 0, IN, 0, 3)->load.address, weft_sram_bytes(&config, sram) - 3, WEFT_FAULT_SRAM,
                  0);
    }
  }
}

TEST(table_loads_are_aligned) {
  FOR_SIZES(config) {
    for (int i = 0; i < 4; i++) {
      rig_dense(&t, &config, 16, 1, 16, 0);
      t.count = 0;
      weft_load_fields *f = &rig_load(&t, WEFT_SRAM_TABLE, 0, IN, 0, config.bus_bytes)->load;
      int64_t *fields[] = {&f->address, &f->offset, &f->bytes, &f->address};
      *fields[i] += i < 3 ? 1 : WEFT_TABLE_BYTES;
      expect(WEFT_FAULT_SRAM, 0, FAST_ONES);
    }
  }
}

TEST(compute_ends_with_each_sram) {
  FOR_SIZES(config) {
    weft_compute_fields *f = &t.instrs[MULTIPLY].compute;
    begin(&config);
    t.instrs[LOAD_ACTS].load.address = weft_sram_bytes(&config, WEFT_SRAM_ACT) - M * K;
    expect_edge(&f->act, t.instrs[LOAD_ACTS].load.address, WEFT_FAULT_SRAM, MULTIPLY);
    begin(&config);
    t.instrs[LOAD_WEIGHTS].load.address = weft_sram_bytes(&config, WEFT_SRAM_WEIGHT) - N * K;
    expect_edge(&f->weight, t.instrs[LOAD_WEIGHTS].load.address, WEFT_FAULT_SRAM, MULTIPLY);
    begin(&config);
    t.instrs[STORE].drain.acc = weft_acc_rows(&config) - M * ((N + config.array_size - 1) / config.array_size);
    expect_edge(&f->acc, t.instrs[STORE].drain.acc, WEFT_FAULT_SRAM, MULTIPLY);
  }
}

TEST(padding_may_lie_outside_the_sram) {
  FOR_SIZES(config) {
    begin(&config);
    t.instrs[MULTIPLY].compute.act = (1 << 22) - 1;
    expect_edge(&t.instrs[MULTIPLY].compute.x_limit, 0, WEFT_FAULT_SRAM, MULTIPLY);
  }
}

TEST(drains_end_with_each_sram) {
  FOR_SIZES(config) {
    weft_drain_fields *f = &t.instrs[STORE].drain;
    begin(&config);
    f->target = WEFT_TARGET_ACT;
    expect_edge(&f->offset, weft_sram_bytes(&config, WEFT_SRAM_ACT) - 4 * M * N, WEFT_FAULT_SRAM, STORE);

    // These read what was never written, so their results go nowhere.
    f->offset = 1024;
    f->biased = true;
    expect_edge(&f->param, config.param_channels - N, WEFT_FAULT_SRAM, STORE);
    f->biased = false;
    f->per_channel = true;
    expect_edge(&f->output, WEFT_OUTPUT_INT32, WEFT_FAULT_SRAM, STORE);
    f->per_channel = false;
    f->output = WEFT_OUTPUT_ADD;
    expect_edge(&f->side, weft_sram_bytes(&config, WEFT_SRAM_SIDE) - N, WEFT_FAULT_SRAM, STORE);
    f->output = WEFT_OUTPUT_BYTE;
    expect_edge(&f->acc, weft_acc_rows(&config) - M * ((N + config.array_size - 1) / config.array_size),
                WEFT_FAULT_SRAM, STORE);
  }
}

TEST(bus_errors) {
  FOR_SIZES(config) {
    begin(&config);
    t.error_bytes = 1;
    t.error_offset = t.regions[WEIGHTS].base;
    expect(WEFT_FAULT_READ_ERROR, LOAD_WEIGHTS, ICARUS_TOO);
    t.error_offset = t.regions[OUT].base + 4 * M * N - 1;
    expect(WEFT_FAULT_WRITE_ERROR, STORE, ICARUS_TOO);
    t.error_in_code = true;
    t.error_offset = MULTIPLY * WEFT_INSTR_BYTES;
    expect(WEFT_FAULT_FETCH_ERROR, MULTIPLY, FAST_ONES);
  }
}

TEST(an_error_past_the_last_instruction_is_none_of_the_programs) {
  FOR_SIZES(config) {
    begin(&config);
    t.count = STORE;
    t.error_in_code = true;
    t.error_bytes = 1;
    t.error_offset = STORE * WEFT_INSTR_BYTES;
    expect(WEFT_FAULT_NONE, 0, FAST_ONES);
  }
}

TEST(a_runaway_program_meets_the_cycle_limit) {
  FOR_SIZES(config) {
    begin(&config);
    weft_load_fields *f = &t.instrs[LOAD_ACTS].load;
    f->rows = 65535;
    t.cycle_limit = 300;
    const trial_outcome *outcome = rig_run(&t, ICARUS_TOO);
    CHECK_EQUAL(outcome->status, WEFT_TIMEOUT);
    CHECK(strstr(outcome->message, "after 300 cycles, with 0 of 4 instructions retired"));
    begin(&config);
    expect(WEFT_FAULT_NONE, 0, ICARUS_TOO);
  }
}
