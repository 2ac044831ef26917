// The freestanding driver, and a hosted device, on a platform table that is not a back end's own.
#include "tests/hardware/rig.h"
#include "tests/unit/board.h"
#include "weft_core.h"

static board b;

static weft_device_options on_board(void) {
  return (weft_device_options){
      .size = sizeof(weft_device_options), .platform = &b.platform, .memory = b.cached, .memory_bytes = BOARD_BYTES};
}

static weft_job dense_job(weft_device *device, const trial *t, weft_address *image) {
  uint8_t code[4][WEFT_INSTR_BYTES];
  for (uint32_t i = 0; i < t->count; i++) CHECK_OK(trial_encode(t, i, code[i]));
  weft_code *loaded;
  CHECK_OK(weft_device_load_code(device, &t->config, code, t->count, &loaded));
  CHECK_OK(weft_device_allocate(device, t->image_bytes, image));
  CHECK_OK(weft_device_write(device, *image, t->image, t->image_bytes));
  weft_job job = {.size = sizeof job, .code = loaded, .count = t->count};
  memcpy(job.regions, t->regions, sizeof job.regions);
  for (int r = 0; r < WEFT_REGIONS; r++) job.regions[r].base += *image;
  return job;
}

TEST(a_hosted_device_runs_behind_a_cache) {
  enum { DEPTH = 40 };
  static trial t;
  board_open(&b, "cycle");
  weft_device_options options = on_board();
  weft_device *device;
  CHECK_OK(weft_device_open(&options, &device));
  rig_dense(&t, weft_device_config(device), 1, 1, DEPTH, 0);
  int32_t expected = 0, got;
  for (int k = 0; k < DEPTH; k++) expected += rig_bytes(&t, IN)[k] * rig_bytes(&t, WEIGHTS)[k];
  weft_address image, fresh;
  weft_job job = dense_job(device, &t, &image);
  CHECK(image >= BOARD_ADDRESS);
  CHECK_OK(weft_device_run(device, &job, NULL, NULL));
  CHECK_OK(weft_device_read(device, &got, job.regions[OUT].base, sizeof got));
  CHECK_EQUAL(got, expected);

  CHECK_OK(weft_device_allocate(device, sizeof got, &fresh));
  CHECK_OK(weft_device_read(device, &got, fresh, sizeof got));
  CHECK_EQUAL(got, 0);
  CHECK_FAILS(weft_device_allocate(device, BOARD_BYTES, &fresh), WEFT_NO_MEMORY, "out of device memory");
  CHECK_FAILS(weft_device_set_timing(device, 1, 0), WEFT_BAD_INPUT, "needs a simulator");
  CHECK(strcmp(weft_device_rtl_hash(device), "unknown") == 0);
  weft_device_close(device);
  sim_close(&b.sim);
}

TEST(a_platform_is_checked) {
  board_open(&b, "func");
  weft_device *device;
  weft_device_options options[] = {on_board(), on_board(), on_board(), on_board()};
  options[0].lockstep = true;
  options[1].memory = b.cached + 1, options[1].memory_bytes = 4096;
  options[2].memory_bytes++;
  options[3].platform = &(weft_platform){0};
  const char *messages[] = {"no option of the simulators", "aligned", "out of reach", "needs read, write"};
  for (int i = 0; i < 4; i++) CHECK_FAILS(weft_device_open(&options[i], &device), WEFT_BAD_INPUT, messages[i]);
  sim_close(&b.sim);
}

// Instruction 0 loads `rows` bytes, and instruction 1 loads from a region that is not there.
static weft_core_job two_loads(int64_t rows) {
  uint8_t *code = b.sim.memory.bytes + BOARD_ADDRESS;
  for (size_t i = 0; i < 2; i++) {
    weft_instr load = {.header = {.opcode = WEFT_OP_LOAD, .layer = 7},
                       .load = {.region = (int64_t)i, .bytes = 1, .rows = rows, .planes = 1}};
    CHECK_OK(weft_encode(&load, code + i * WEFT_INSTR_BYTES));
  }
  return (weft_core_job){.code_address = BOARD_ADDRESS, .code = code, .count = 1, .regions[0].bytes = 1};
}

TEST(the_core_runs_on_after_a_fault_a_timeout_and_another_owner) {
  board_open(&b, "rtl");
  weft_core core;
  CHECK_OK(weft_core_open(&core, &b.platform));
  weft_core_job good = two_loads(500), bad = good;
  bad.first = 1;
  CHECK_FAILS(weft_core_run(&core, &bad, 0), WEFT_FAULT, "`region` at instruction 1 (layer 7, cycle ");
  CHECK_EQUAL(core.fault.cause, WEFT_FAULT_REGION);
  CHECK_FAILS(weft_core_run(&core, &good, 100), WEFT_TIMEOUT, "cycle limit");
  weft_core_job earlier = good;
  earlier.count = 2;
  CHECK_OK(weft_core_submit(&core, &earlier));
  CHECK_OK(weft_core_open(&core, &b.platform));
  CHECK_OK(weft_core_run(&core, &good, 0));
  uint64_t loaded;
  CHECK_OK(weft_core_counter(&core, WEFT_REG_BYTES_LOADED, &loaded));
  CHECK_EQUAL(loaded, 500);
  CHECK_EQUAL(b.sim.retired, 1);
  sim_close(&b.sim);
}
