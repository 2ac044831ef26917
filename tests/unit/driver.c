// The driver's contract: what it refuses, and how devices, threads and unfinished runs behave.
#include <pthread.h>

#include "tests/hardware/rig.h"

static const char *const backends[] = {"func", "rtl", "cycle"};
#define FOR_BACKENDS                                                                                              \
  for (const char *const *backend = backends; backend < backends + sizeof backends / sizeof *backends; backend++) \
    if (rig_has_backend(*backend))

static weft_device *open_device(const char *backend) {
  weft_device *device;
  CHECK_OK(weft_device_open(&(weft_device_options){.size = sizeof(weft_device_options), .backend = backend}, &device));
  return device;
}

// Instruction i loads one byte, `rows` times over, and has the layer 10 + i.
static weft_job load_job(weft_device *device, uint32_t count, int64_t rows, int64_t planes) {
  uint8_t bytes[8][WEFT_INSTR_BYTES];
  for (uint32_t i = 0; i < count; i++) {
    weft_instr load = {.header = {.opcode = WEFT_OP_LOAD, .layer = 10 + i},
                       .load = {.bytes = 1, .rows = rows, .planes = planes}};
    CHECK_OK(weft_encode(&load, bytes[i]));
  }
  weft_code *code;
  CHECK_OK(weft_device_load_code(device, weft_device_config(device), bytes, count, &code));
  weft_job job = {.size = sizeof job, .code = code, .count = count, .regions[0].bytes = 1};
  CHECK_OK(weft_device_allocate(device, 1, &job.regions[0].base));
  return job;
}

TEST(bad_options_are_named) {
  weft_config odd = weft_config_reference(), unbuilt = odd;
  odd.array_size = 12;
  unbuilt.param_channels = 32512;
  const struct {
    weft_device_options options;
    const char *message;
  } cases[] = {
      {{.backend = "fpga"}, "unknown back end \"fpga\"; this build has "},
      {{.backend = "func", .config = &odd}, "array_size is 12"},
      {{.backend = "rtl", .config = &unbuilt}, "built for another configuration"},
      {{.backend = "rtl", .core = "missing.so"}, "cannot load the core ./missing.so"},
      {{.backend = "func", .lockstep = true}, "lockstep needs the rtl back end"},
      {{.backend = "rtl", .timing_only = true}, "needs the cycle back end"},
      {{.backend = "func", .memory_latency = 9}, "a memory latency needs the rtl, cycle or vpi back end, not func"},
      {{.backend = "func", .stall_seed = 1}, "a stall seed needs"},
      {{.backend = "vpi", .power_on_seed = 1}, "a power-on seed needs"},
      {{.backend = "cycle", .timing_only = true, .power_on_seed = 1}, "no effect on timing without data"},
      {{.backend = "cycle", .memory_latency = WEFT_LATENCY_LIMIT + 1}, "over the limit"},
      {{.backend = "func", .memory_bytes = UINT64_C(1) << 33}, "up to 4 GiB"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    weft_device_options options = cases[i].options;
    options.size = sizeof options;
    weft_device *device;
    CHECK_FAILS(weft_device_open(&options, &device), WEFT_BAD_INPUT, cases[i].message);
    CHECK(!device);
  }
}

TEST(structs_may_be_older_or_newer) {
  struct {
    weft_device_options known;
    uint64_t future;
  } options = {.known = {.backend = "func", .lockstep = true}};
  weft_device *device;
  CHECK_FAILS(weft_device_open(&options.known, &device), WEFT_BAD_INPUT, "set it to the struct's sizeof");
  options.known.size = offsetof(weft_device_options, lockstep);
  CHECK_OK(weft_device_open(&options.known, &device));
  weft_counters counters = {.size = offsetof(weft_counters, macs), .macs = 77};
  CHECK_OK(weft_device_counters(device, &counters));
  CHECK_EQUAL(counters.macs, 77);
  weft_device_close(device);

  options.known.size = sizeof options;
  options.known.lockstep = false;
  CHECK_OK(weft_device_open(&options.known, &device));
  weft_device_close(device);
  options.future = 1;
  CHECK_FAILS(weft_device_open(&options.known, &device), WEFT_UNSUPPORTED, "newer than this library");
}

TEST(copies_stay_inside_allocations) {
  weft_device *device = open_device("func");
  weft_address a, b;
  char text[8] = "";
  CHECK_OK(weft_device_allocate(device, 5, &a));
  CHECK_OK(weft_device_allocate(device, 5, &b));
  CHECK_OK(weft_device_write(device, a, "weft", 5));
  CHECK_OK(weft_device_copy(device, b + 1, a + 1, 4));
  CHECK_OK(weft_device_read(device, text, b + 1, 4));
  CHECK(strcmp(text, "eft") == 0);
  void *mapped;
  CHECK_OK(weft_device_map(device, a, 5, &mapped));
  CHECK(strcmp(mapped, "weft") == 0);

  CHECK_FAILS(weft_device_write(device, a + 1, "weft", 5), WEFT_BAD_INPUT, "pass the end of the allocation of 5 bytes");
  CHECK_FAILS(weft_device_read(device, text, a + 1, SIZE_MAX), WEFT_BAD_INPUT, "pass the end");
  CHECK_FAILS(weft_device_read(device, text, 0, 1), WEFT_BAD_INPUT, "0x0 is not allocated");
  CHECK_FAILS(weft_device_read(device, NULL, a, 1), WEFT_BAD_INPUT, "is NULL");
  CHECK_FAILS(weft_device_free(device, a + 1), WEFT_BAD_INPUT, "no allocation starts");
  CHECK_OK(weft_device_free(device, a));
  CHECK_FAILS(weft_device_free(device, a), WEFT_BAD_INPUT, "no allocation starts");
  CHECK_FAILS(weft_device_copy(device, b, a, 1), WEFT_BAD_INPUT, "not allocated");
  CHECK_FAILS(weft_device_allocate(device, SIZE_MAX, &a), WEFT_NO_MEMORY, "out of device memory");
  CHECK_FAILS(weft_device_allocate(NULL, 1, &a), WEFT_BAD_INPUT, "the device is NULL");
  weft_device_close(device);
}

TEST(allocations_start_zeroed_never_overlap_and_are_reused) {
  enum { SLOTS = 24, MOST_BYTES = 400000 };
  weft_device_options options = {.size = sizeof options, .backend = "func", .memory_bytes = 32 << 20};
  weft_device *device;
  CHECK_OK(weft_device_open(&options, &device));
  weft_address addresses[SLOTS] = {0};
  size_t sizes[SLOTS] = {0};
  uint8_t *bytes[SLOTS] = {0};
  for (int round = 0; round < 1000; round++) {
    int slot = (int)test_between(0, SLOTS - 1);
    for (size_t at = 0; at < sizes[slot]; at += 251) CHECK_EQUAL(bytes[slot][at], slot + 1);
    CHECK_OK(weft_device_free(device, addresses[slot]));
    sizes[slot] = (size_t)test_between(0, round % 2 ? MOST_BYTES : 600);
    CHECK_OK(weft_device_allocate(device, sizes[slot], &addresses[slot]));
    CHECK_OK(weft_device_map(device, addresses[slot], sizes[slot], (void **)&bytes[slot]));
    CHECK(addresses[slot] % 256 == 0);
    CHECK(sizes[slot] == 0 || (bytes[slot][0] == 0 && memcmp(bytes[slot], bytes[slot] + 1, sizes[slot] - 1) == 0));
    memset(bytes[slot], slot + 1, sizes[slot]);
  }
  for (int slot = 0; slot < SLOTS; slot++) CHECK_OK(weft_device_free(device, addresses[slot]));
  CHECK_EQUAL(weft_device_allocated_bytes(device), 0);
  weft_device_close(device);
}

TEST(code_for_another_configuration_is_refused) {
  FOR_BACKENDS {
    weft_device *device = open_device(*backend);
    weft_config other = *weft_device_config(device);
    other.array_size = other.array_size == 8 ? 16 : 8;
    weft_code *code;
    CHECK_FAILS(weft_device_load_code(device, &other, NULL, 0, &code), WEFT_BAD_INPUT,
                "another configuration: its array_size");
    weft_device_close(device);
  }
}

TEST(bad_jobs_are_refused) {
  weft_device *device = open_device("func"), *other = open_device("func");
  weft_job job = load_job(device, 2, 1, 1), bad = job;
  CHECK_FAILS(weft_device_wait(device, NULL), WEFT_BAD_INPUT, "no job has been submitted");
  CHECK_FAILS(weft_device_submit(other, &job), WEFT_BAD_INPUT, "not loaded on this device");
  bad.first = 1;
  CHECK_FAILS(weft_device_submit(device, &bad), WEFT_BAD_INPUT, "the code has only 2");
  bad = job;
  bad.regions[3] = (weft_region){job.regions[0].base, 2, true};
  CHECK_FAILS(weft_device_submit(device, &bad), WEFT_BAD_INPUT, "region 3: 2 bytes");
  bad.regions[3].base = weft_code_address(job.code);
  CHECK_FAILS(weft_device_submit(device, &bad), WEFT_BAD_INPUT, "region 3: device address");
  CHECK_OK(weft_device_run(device, &job, NULL, NULL));
  weft_device_close(device);
  weft_device_close(other);
}

TEST(an_unfinished_run_keeps_its_things_and_can_go_on) {
  FOR_BACKENDS {
    weft_device *device = open_device(*backend);
    weft_job job = load_job(device, 3, 500, 1);
    weft_counters whole = {.size = sizeof whole}, resumed = whole;
    CHECK_OK(weft_device_run(device, &job, NULL, &whole));
    CHECK_OK(weft_device_submit(device, &job));
    weft_wait_options limited = {.size = sizeof limited, .cycle_limit = 700};
    CHECK_FAILS(weft_device_wait(device, &limited), WEFT_TIMEOUT, "700 cycles");
    CHECK_FAILS(weft_device_submit(device, &job), WEFT_BAD_INPUT, "a run is unfinished");
    CHECK_FAILS(weft_device_set_timing(device, 1, 0), WEFT_BAD_INPUT, "a run is unfinished");
    CHECK_FAILS(weft_device_free(device, job.regions[0].base), WEFT_BAD_INPUT, "region 0 of the unfinished run");
    CHECK_FAILS(weft_device_unload_code(device, (weft_code *)job.code), WEFT_BAD_INPUT, "unfinished run");
    weft_device_interrupt(device);
    CHECK_FAILS(weft_device_wait(device, NULL), WEFT_INTERRUPTED, "interrupted");
    CHECK_OK(weft_device_wait(device, NULL));
    CHECK_OK(weft_device_counters(device, &resumed));
    CHECK_EQUAL(resumed.cycles, whole.cycles);
    CHECK_EQUAL(resumed.bytes_loaded, 1500);
    CHECK_EQUAL(resumed.timed, strcmp(*backend, "func") != 0);

    if (whole.timed) {
      limited.cycle_limit = whole.cycles;
      CHECK_OK(weft_device_run(device, &job, &limited, NULL));
      limited.cycle_limit--;
      CHECK_EQUAL(weft_device_run(device, &job, &limited, NULL), WEFT_TIMEOUT);
    }
    weft_device_close(device);
  }
}

static void note_retired(void *context, const weft_event *event) {
  if (event->kind == WEFT_EVENT_RETIRE) *(weft_event *)context = *event;
}

TEST(indexes_count_from_the_start_of_the_code) {
  FOR_BACKENDS {
    weft_device *device = open_device(*backend);
    weft_job job = load_job(device, 6, 1, 1);
    weft_event last = {0};
    job.first = 3, job.count = 2, job.observer = note_retired, job.observer_context = &last;
    CHECK_OK(weft_device_run(device, &job, NULL, NULL));
    CHECK(last.index == 4 && last.layer == 14 && last.queue == WEFT_QUEUE_LOAD);

    job.regions[0].bytes = 0;
    CHECK_OK(weft_device_submit(device, &job));
    CHECK_FAILS(weft_device_wait(device, NULL), WEFT_FAULT, "`region` at instruction 3 (layer 13");
    CHECK_FAILS(weft_device_submit(device, &job), WEFT_BAD_INPUT, "recover first");
    CHECK_OK(weft_device_recover(device));
    weft_fault fault = {.size = sizeof fault};
    CHECK_OK(weft_device_fault(device, &fault));
    CHECK(fault.cause == WEFT_FAULT_REGION && fault.index == 3 && fault.layer == 13);
    weft_device_close(device);
  }
}

static bool stop_at_once(void *context, uint32_t retired, uint32_t count) {
  *(bool *)context = retired < count;
  return false;
}

TEST(progress_can_stop_a_run) {
  FOR_BACKENDS {
    weft_device *device = open_device(*backend);
    weft_job job = load_job(device, 8, 65535, 16);
    bool called = false;
    weft_wait_options options = {.size = sizeof options, .progress = stop_at_once, .progress_context = &called};
    CHECK_FAILS(weft_device_run(device, &job, &options, NULL), WEFT_INTERRUPTED, "of 8 instructions retired");
    CHECK(called);
    job = load_job(device, 1, 1, 1);
    CHECK_OK(weft_device_run(device, &job, NULL, NULL));
    weft_device_close(device);
  }
}

// CUnit is not for threads, so a worker only records.
typedef struct {
  const char *backend;
  weft_device *shared;
  weft_job job;
  uint64_t bytes;
  trial t;
  trial_outcome first, again;
  bool passed;
} worker;

static void *work(void *context) {
  worker *w = context;
  w->passed = true;
  for (int round = 0; round < 4 && w->passed; round++) {
    weft_device *own;
    weft_device_options options = {.size = sizeof options, .backend = w->backend, .power_on_seed = round};
    weft_counters counters = {.size = sizeof counters};
    w->passed = weft_device_open(&options, &own) == WEFT_OK && trial_run(&w->t, own, &w->again) == WEFT_OK &&
                trial_compare(&w->t, &w->again, &w->first) == WEFT_OK &&
                w->again.counters.cycles == w->first.counters.cycles &&
                weft_device_run(w->shared, &w->job, NULL, &counters) == WEFT_OK && counters.bytes_loaded == w->bytes;
    weft_device_close(own);
  }
  return NULL;
}

TEST(threads_open_their_own_devices_and_share_one) {
  enum { WORKERS = 3 };
  static worker workers[WORKERS];
  FOR_BACKENDS {
    weft_device *shared = open_device(*backend);
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
      worker *w = &workers[i];
      w->backend = *backend, w->shared = shared, w->bytes = 100 + i, w->job = load_job(shared, 1, 100 + i, 1);
      rig_dense(&w->t, weft_device_config(shared), 9 + i, 20, 30, i);
      CHECK_OK(trial_run(&w->t, shared, &w->first));
      CHECK_EQUAL(w->first.status, WEFT_OK);
    }
    for (int i = 0; i < WORKERS; i++) CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < WORKERS; i++) CHECK_THAT(workers[i].passed, "thread %d failed on %s", i, *backend);
    weft_device_close(shared);
  }
}
