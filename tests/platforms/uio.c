// The UIO platform, and the MMIO platform under it, on the stand-in.
#include <errno.h>

#include "driver/tools/npy.h"
#include "tests/platforms/stand_in.h"
#include "tests/unit/test.h"
#include "weft_core.h"
#include "weft_model.h"
#include "weft_uio.h"

static weft_uio uio;

static weft_status open_named(weft_uio *opened, const char *name) {
  return weft_uio_open(opened, &(weft_uio_options){name, stand_in.root});
}

static void plug_and_open(void) {
  stand_in_plug();
  CHECK_OK(open_named(&uio, NULL));
}

static void run_samples(weft_model *model, const weft_program *program, const weft_tensor *inputs,
                        const weft_tensor *expected, int samples) {
  weft_port in, out;
  CHECK_OK(weft_program_input(program, 0, &in));
  CHECK_OK(weft_program_output(program, 0, &out));
  size_t in_bytes = weft_type_bytes(&in.type), out_bytes = weft_type_bytes(&out.type);
  for (int i = 0; i < samples; i++) {
    int8_t got[64];
    weft_argument x = {.tensor = {in.type, (int8_t *)inputs->data + i * in_bytes}}, y = {.tensor = {out.type, got}};
    CHECK(out_bytes <= sizeof got);
    CHECK_OK(weft_model_run(model, &x, 1, &y, 1, NULL));
    CHECK(memcmp(got, (int8_t *)expected->data + i * out_bytes, out_bytes) == 0);
  }
}

TEST(a_model_gives_its_bytes_with_one_interrupt_a_sample) {
  enum { SAMPLES = 4 };
  weft_program *program;
  weft_tensor inputs, expected;
  pool memory = {0};
  CHECK_OK(weft_compile(test_model_file("shapes/model.tflite"), NULL, &program));
  CHECK_OK(npy_read(test_model_file("shapes/input.npy"), &memory, &inputs));
  CHECK_OK(npy_read(test_model_file("shapes/expected.npy"), &memory, &expected));
  plug_and_open();
  weft_device_options options = {
      .size = sizeof options, .platform = &uio.platform, .memory = uio.memory, .memory_bytes = uio.memory_bytes};
  weft_device *device;
  weft_model *model;
  CHECK_OK(weft_device_open(&options, &device));
  CHECK_OK(weft_model_load(device, program, &model));
  run_samples(model, program, &inputs, &expected, SAMPLES);
  CHECK_EQUAL(stand_in.interrupts, SAMPLES);
  CHECK_EQUAL(stand_in.empty_polls, 0);
  weft_model_unload(model);
  weft_device_close(device);
  weft_program_destroy(program);
  pool_free(&memory);
  weft_uio_close(&uio);
}

enum { ROWS = 3000 };

// One instruction, which loads ROWS bytes. Only region 0 is there.
static weft_core_job load_from(int64_t region) {
  uint8_t *code = (uint8_t *)uio.memory + region * WEFT_INSTR_BYTES;
  weft_instr load = {.header.opcode = WEFT_OP_LOAD, .load = {.region = region, .bytes = 1, .rows = ROWS, .planes = 1}};
  weft_core_job job = {.code = code, .count = 1, .regions[0] = {STAND_IN_ADDRESS, 1}};
  CHECK_OK(weft_encode(&load, code));
  CHECK_OK(uio.platform.translate(uio.platform.context, code, WEFT_INSTR_BYTES, &job.code_address));
  uio.platform.clean(uio.platform.context, code, WEFT_INSTR_BYTES);
  return job;
}

static void check_runs(weft_core *core) {
  weft_core_job job = load_from(0);
  uint64_t loaded, cycles;
  CHECK_OK(weft_core_run(core, &job, 0));
  CHECK_OK(weft_core_counter(core, WEFT_REG_BYTES_LOADED, &loaded));
  CHECK_OK(weft_core_counter(core, WEFT_REG_CYCLES, &cycles));
  CHECK_EQUAL(loaded, ROWS);
  CHECK_EQUAL(core->waited, cycles);
}

TEST(the_core_runs_on_after_each_kind_of_failure) {
  plug_and_open();
  weft_core core;
  weft_core_job good = load_from(0), bad = load_from(1);
  CHECK_OK(weft_core_open(&core, &uio.platform));
  CHECK_FAILS(weft_core_run(&core, &bad, 0), WEFT_FAULT, "`region` at instruction 0");
  check_runs(&core);
  CHECK_FAILS(weft_core_run(&core, &good, 500), WEFT_TIMEOUT, "cycle limit");
  CHECK(core.waited >= 500 && core.waited < 1000);
  check_runs(&core);
  stand_in.poll_error = EIO;
  CHECK_FAILS(weft_core_run(&core, &good, 0), WEFT_IO, "cannot wait for the core's interrupt");
  stand_in.poll_error = EINTR;
  check_runs(&core);
  weft_uio_close(&uio);
}

TEST(a_bare_table_polls_and_notices_a_reset_from_outside) {
  plug_and_open();
  weft_mmio bare = {.registers = uio.mmio.registers};
  weft_platform platform = weft_mmio_platform(&bare);
  weft_core core;
  uint64_t address;
  CHECK(!platform.clean && !platform.invalidate);
  CHECK_OK(platform.translate(platform.context, &core, sizeof core, &address));
  CHECK_EQUAL(address, (uintptr_t)&core);
  CHECK_OK(weft_core_open(&core, &platform));
  check_runs(&core);
  CHECK_EQUAL(stand_in.interrupts + stand_in.empty_polls, 0);

  weft_core_job job = load_from(0);
  CHECK_OK(weft_core_submit(&core, &job));
  CHECK_OK(stand_in.sim.backend->reset(&stand_in.sim));
  CHECK_FAILS(weft_core_poll(&core, 0), WEFT_FAULT, "status 0x0");
  weft_uio_close(&uio);
}

TEST(only_the_mapped_memory_is_in_reach) {
  stand_in_plug();
  stand_in_set("uio2/maps/map1/offset", "0x300");
  CHECK_OK(open_named(&uio, "uio2"));
  CHECK_EQUAL(uio.memory_bytes, STAND_IN_BYTES - 0x300);
  uint8_t *last = (uint8_t *)uio.memory + uio.memory_bytes - 1;
  uint64_t address;
  *last = 7;
  uio.platform.clean(uio.platform.context, last, 1);
  CHECK_OK(uio.platform.translate(uio.platform.context, last, 1, &address));
  CHECK_EQUAL(address, STAND_IN_ADDRESS + STAND_IN_BYTES - 1);
  CHECK_EQUAL(stand_in.sim.memory.bytes[address], 7);
  CHECK_FAILS(uio.platform.translate(uio.platform.context, last, 2, &address), WEFT_BAD_INPUT, "cannot reach");
  CHECK_FAILS(uio.platform.translate(uio.platform.context, &address, 1, &address), WEFT_BAD_INPUT, "cannot reach");
  weft_uio_close(&uio);
}

TEST(a_wrong_or_busy_device_is_refused) {
  plug_and_open();
  weft_uio other;
  CHECK_FAILS(open_named(&other, NULL), WEFT_IO, "dev/uio2 is in use");
  weft_uio_close(&uio);
  CHECK_FAILS(open_named(&other, "npu"), WEFT_IO, "no UIO device is named \"npu\"");
  CHECK_FAILS(open_named(&other, "gpio"), WEFT_BAD_INPUT, "uio0: it has no map 0 named \"registers\"");
  CHECK_FAILS(weft_uio_open(&other, &(weft_uio_options){.root = test_temporary("none")}), WEFT_IO, "may not be loaded");
  stand_in_set("uio0/name", "weft");
  CHECK_FAILS(open_named(&other, NULL), WEFT_BAD_INPUT, "2 UIO devices are named");
  stand_in_set("uio2/maps/map1/offset", "0x10");
  CHECK_FAILS(open_named(&other, "uio2"), WEFT_BAD_INPUT, "map 1 must be aligned");
  stand_in_set("uio2/maps/map1/offset", "none");
  CHECK_FAILS(open_named(&other, "uio2"), WEFT_IO, "the offset of map 1 is \"none\"");
  stand_in_set("uio2/maps/map1/offset", "0x0");
  CHECK_OK(open_named(&other, "uio2"));
  weft_uio_close(&other);
}
