// Lockstep against the bugs of waves/planted_bugs.sed. Each program meets its bug at one known element, after
// instructions that are right.
#include <stdlib.h>

#include "tests/hardware/rig.h"

enum { HEIGHT = 3, WIDTH = 4, DEPTH = 4, CHANNELS = 6, PIXELS = HEIGHT * WIDTH };
enum { LOAD_ACTS, LOAD_WEIGHTS, FIRST, SECOND, STORE };

static trial t;
static trial_outcome outcome;

// Two 1x1 convolutions into the same sums, on activations of 0 and weights of 1. The second has its own activations.
static void begin(void) {
  weft_config config = weft_config_reference();
  config.array_size = 4;
  rig_dense(&t, &config, 2 * PIXELS, CHANNELS, DEPTH, 0);
  memset(rig_bytes(&t, IN), 0, 2 * PIXELS * DEPTH);
  memset(rig_bytes(&t, WEIGHTS), 1, CHANNELS * DEPTH);
  weft_compute_fields *f = &t.instrs[FIRST].compute;
  f->height = HEIGHT, f->width = WIDTH, f->y_step = f->x_limit = WIDTH * DEPTH, f->y_limit = PIXELS * DEPTH;
  t.instrs[FIRST].header.give = 0;
  t.count = SECOND;
  weft_instr *second = trial_add(&t, WEFT_OP_GEMM, (weft_instr){.compute = *f});
  second->compute.act = PIXELS * DEPTH;
  second->compute.accumulate = true;
  rig_drain(&t, second, WEFT_OUTPUT_INT32);
}

static int8_t *act(int instr, int y, int x, int k) {
  return rig_bytes(&t, IN) + (((instr - FIRST) * HEIGHT + y) * WIDTH + x) * DEPTH + k;
}

static int element_at(int y, int x, int c) { return (y * WIDTH + x) * CHANNELS + c; }

static void run_with(const char *plusargs, const weft_waves_options *waves) {
  weft_device_options options = {.size = sizeof options,
                                 .backend = "rtl",
                                 .core = rig_core("planted"),
                                 .lockstep = true,
                                 .memory_latency = 200,
                                 .waves = waves};
  weft_device *device;
  setenv("WEFT_PLUSARGS", plusargs, true);
  weft_status status = weft_device_open(&options, &device);
  unsetenv("WEFT_PLUSARGS");
  if (status == WEFT_OK) status = trial_run(&t, device, &outcome);
  weft_device_close(device);
  CHECK_OK(status);
}

// `element` is that of the result, or -1.
static void expect(const char *plusargs, int index, int element, const char *place, const char *values) {
  run_with("", NULL);
  CHECK_THAT(outcome.status == WEFT_OK, "without the bug: %s", outcome.message);
  run_with(plusargs, NULL);
  CHECK_THAT(outcome.status == WEFT_MISMATCH && strstr(outcome.message, place) && strstr(outcome.message, values) &&
                 strstr(outcome.message, "cycle "),
             "%s", outcome.message);
  CHECK_EQUAL(outcome.fault.index, index);
  CHECK_EQUAL(outcome.fault.layer, index);
  CHECK_EQUAL(outcome.fault.difference.element_count, element < 0 ? 0 : PIXELS * CHANNELS);
  if (element >= 0) CHECK_EQUAL(outcome.fault.difference.element, element);
}

TEST(one_cell_overflows) {
  begin();
  *act(FIRST, 0, 1, 1) = *act(SECOND, 2, 1, 2) = -128;
  rig_bytes(&t, WEIGHTS)[5 * DEPTH + 1] = rig_bytes(&t, WEIGHTS)[5 * DEPTH + 2] = -128;
  expect("+bug=1", SECOND, element_at(2, 1, 5), "instruction 3 (gemm, layer 3) differs at y=2 x=1 c=5",
         "rtl has -16384, func has 16384; written in cycle ");
}

TEST(a_vector_before_the_drain_does_not_hide_the_element) {
  begin();
  *act(SECOND, 0, 0, 2) = rig_bytes(&t, WEIGHTS)[5 * DEPTH + 2] = -128;
  memset(trial_region(&t, PARAMS, 0, WEFT_STEP_BYTES, false), 0, WEFT_STEP_BYTES);
  t.count = STORE;
  weft_instr *body = rig_load(&t, WEFT_SRAM_BODY, 0, PARAMS, 0, WEFT_STEP_BYTES);
  rig_order(body, trial_add(&t, WEFT_OP_VECTOR, (weft_instr){.vector.acc = 100}));
  rig_drain(&t, &t.instrs[SECOND], WEFT_OUTPUT_INT32);
  expect("+bug=1", SECOND, element_at(0, 0, 5), "y=0 x=0 c=5", "rtl has -16384, func has 16384");
}

TEST(padding_is_ignored) {
  begin();
  t.instrs[SECOND].compute.y_limit -= WIDTH * DEPTH;
  t.instrs[SECOND].compute.pad = 9;
  expect("+bug=2", SECOND, element_at(2, 0, 0), "y=2 x=0 c=0", "rtl has 0, func has 36");
}

TEST(a_carry_is_lost) {
  begin();
  *act(FIRST, 1, 3, 0) = -1;
  *act(SECOND, 1, 3, 3) = 1;
  for (int c = 0; c < 4; c++) rig_bytes(&t, WEIGHTS)[c * DEPTH] = 0;
  expect("+bug=3", SECOND, element_at(1, 3, 4), "y=1 x=3 c=4", "rtl has -65536, func has 0");
}

TEST(a_tie_rounds_the_wrong_way) {
  begin();
  *act(FIRST, 0, 2, 0) = 3;
  *act(SECOND, 1, 2, 0) = -3;
  rig_bytes(&t, WEIGHTS)[0] = rig_bytes(&t, WEIGHTS)[DEPTH] = 2;
  t.count = STORE;
  weft_drain_fields *f = &rig_drain(&t, &t.instrs[SECOND], WEFT_OUTPUT_BYTE)->drain;
  f->rule = WEFT_RULE_FIXED;
  f->shift = 0;
  expect("+bug=4", STORE, element_at(1, 2, 2), "(drain, layer 4) differs at y=1 x=2 c=2, region 3 offset 38",
         "rtl has -2, func has -1");
}

TEST(a_plane_lands_late) {
  begin();
  weft_load_fields *f = &t.instrs[LOAD_WEIGHTS].load;
  f->planes = 2, f->rows = 3, f->bytes = f->row_stride = f->row_pitch = DEPTH,
  f->plane_stride = f->plane_pitch = 3 * DEPTH;
  expect("+bug=5", LOAD_WEIGHTS, -1, "a stray write of 1 byte at weight SRAM address 24 (bank 1)",
         "by the load unit in instruction 1 (load, layer 1)");
}

TEST(a_loaded_byte_is_wrong) {
  begin();
  rig_bytes(&t, WEIGHTS)[4 * DEPTH + 2] = 0x55;
  expect("+bug=12", LOAD_WEIGHTS, -1, "plane=0 row=0 byte=18, weight SRAM address 18", "rtl has 84, func has 85");
  CHECK_EQUAL(outcome.fault.difference.region, WEIGHTS);
  CHECK_EQUAL(outcome.fault.difference.offset, 4 * DEPTH + 2);
}

// The byte after a row lies within the load's range, and is not the load's.
TEST(a_mask_reaches_into_the_gap_between_rows) {
  begin();
  weft_load_fields *f = &t.instrs[LOAD_ACTS].load;
  f->rows = 2, f->bytes = 5, f->row_pitch = 6;
  expect("+bug=9", LOAD_ACTS, -1, "a stray write of 1 byte at act SRAM address 5 (bank 0)", "by the load unit");
}

TEST(a_strobe_reaches_a_neighbour_in_the_same_region) {
  begin();
  weft_drain_fields *f = &t.instrs[STORE].drain;
  f->x_stride += 4, f->y_stride += 4 * WIDTH;
  expect("+bug=10", STORE, -1, "a stray write of 4 bytes at region 3 offset 24 ", "by the drain unit in instruction 4");
}

TEST(an_inactive_lane_stores) {
  begin();
  weft_step_fields step = {.function = WEFT_FUNCTION_COPY, .a = WEFT_OPERAND_CONSTANT, .stores = true};
  CHECK_OK(weft_step_encode(&step, trial_region(&t, PARAMS, 0, WEFT_STEP_BYTES, false)));
  weft_instr *body = rig_load(&t, WEFT_SRAM_BODY, 0, PARAMS, 0, WEFT_STEP_BYTES);
  rig_order(body, trial_add(&t, WEFT_OP_VECTOR, (weft_instr){.vector = {.acc = 100, .lanes = 3, .last_lanes = 3}}));
  expect("+bug=11", STORE + 2, -1, "a stray write of 4 bytes at acc SRAM address 1612 (bank 0)", "by the vector unit");
}

TEST(a_failed_assertion_names_its_module_and_leaves_waves) {
  weft_config config = weft_config_reference();
  config.array_size = 4;
  rig_dense(&t, &config, 200, 4, 1, 0);
  t.instrs[3].drain.channels = 1;
  t.instrs[3].drain.offset = 4 * 4 * 199;
  t.instrs[3].drain.x_stride = UINT32_MAX - 4 * 4 + 1;
  weft_waves_options waves = {.size = sizeof waves, .path = test_temporary("assertion.fst"), .on_error_cycles = 50};
  run_with("+bug=6", &waves);
  const char *message = outcome.message;
  CHECK_THAT(outcome.status == WEFT_FAULT && strstr(message, ": assertion weft_core.drain.") &&
                 strstr(message, ".no_push_when_full failed") && strstr(message, "are in ") &&
                 strstr(message, "cycle ") == message,
             "%s", message);
}
