// The vpi back end: it agrees with rtl, shows unknown values, and survives whatever its simulator does.
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/base/hosted/file.h"
#include "driver/tools/fuzz/differential.h"
#include "sim/installed.h"
#include "tests/unit/test.h"
#include "weft_device.h"

enum { M = 3, N = 5, K = 19, LOAD_ACT = 0, STEPS = 4 };

typedef struct {
  weft_device *device;
  weft_job job;
  weft_counters counters;
  int8_t operands[(M + N) * K];
  int32_t sums[M][N];
} product;

static weft_instr load_of(int sram, int offset, int bytes, int give) {
  return (weft_instr){.header = {.opcode = WEFT_OP_LOAD, .give = give},
                      .load = {.sram = sram, .offset = offset, .bytes = bytes, .rows = 1, .planes = 1}};
}

static void load_product(product *p) {
  enum { LOAD = 1 << WEFT_QUEUE_LOAD, COMPUTE = 1 << WEFT_QUEUE_COMPUTE, DRAIN = 1 << WEFT_QUEUE_DRAIN };
  weft_compute_fields gemm = {.height = 1, .width = M, .channels = N, .depth = K, .x_step = K, .weight_pitch = K};
  gemm.kernel_height = gemm.kernel_width = gemm.y_limit = 1;
  gemm.x_limit = M * K;
  weft_instr steps[STEPS] = {
      load_of(WEFT_SRAM_ACT, 0, M * K, 0),
      load_of(WEFT_SRAM_WEIGHT, M * K, N * K, COMPUTE),
      {.header = {.opcode = WEFT_OP_GEMM, .take = LOAD, .give = DRAIN, .layer = 1}, .compute = gemm},
      {.header = {.opcode = WEFT_OP_DRAIN, .take = COMPUTE, .layer = 2},
       .drain = {.height = 1, .width = M, .channels = N, .region = 1, .x_stride = 4 * N}},
  };
  uint8_t bytes[STEPS][WEFT_INSTR_BYTES];
  for (int i = 0; i < STEPS; i++) CHECK_OK(weft_encode(&steps[i], bytes[i]));
  weft_code *code;
  CHECK_OK(weft_device_load_code(p->device, weft_device_config(p->device), bytes, STEPS, &code));
  p->job = (weft_job){.size = sizeof p->job, .code = code, .count = STEPS};
  p->job.regions[0].bytes = sizeof p->operands;
  p->job.regions[1] = (weft_region){.bytes = sizeof p->sums, .writable = true};
  for (int r = 0; r < 2; r++)
    CHECK_OK(weft_device_allocate(p->device, p->job.regions[r].bytes, &p->job.regions[r].base));
  test_fill(p->operands, sizeof p->operands);
  CHECK_OK(weft_device_write(p->device, p->job.regions[0].base, p->operands, sizeof p->operands));
}

static product open_product(weft_device_options options) {
  product p = {.counters.size = sizeof p.counters};
  options.size = sizeof options;
  if (!options.backend) options.backend = "vpi";
  CHECK_OK(weft_device_open(&options, &p.device));
  load_product(&p);
  return p;
}

static weft_status run(product *p) { return weft_device_run(p->device, &p->job, NULL, &p->counters); }

static void check_run(product *p) {
  CHECK_OK(run(p));
  CHECK_OK(weft_device_read(p->device, p->sums, p->job.regions[1].base, sizeof p->sums));
  for (int i = 0; i < M * N; i++) {
    int32_t sum = 0;
    for (int k = 0; k < K; k++) sum += p->operands[i / N * K + k] * p->operands[(M + i % N) * K + k];
    CHECK_EQUAL(p->sums[i / N][i % N], sum);
  }
}

// The smallest core compiles and runs fastest.
static const weft_config SMALL = {4, 8, 2, 2, 1, 1, 256, 16, 32, 4};

static product open_small(void) { return open_product((weft_device_options){.config = &SMALL, .memory_latency = 2}); }

typedef struct {
  int count;
  long pid_sum;
} census;

// Ended ones that nobody has waited for count too. Other suites keep devices open, so tests compare two of these.
static census find_children(void) {
  glob_t processes;
  CHECK(glob("/proc/[0-9]*/status", 0, NULL, &processes) == 0);
  census found = {0};
  char line[256], wanted[32];
  snprintf(wanted, sizeof wanted, "PPid:\t%d\n", getpid());
  for (size_t i = 0; i < processes.gl_pathc; i++) {
    FILE *status = fopen(processes.gl_pathv[i], "r");
    if (!status) continue;
    while (fgets(line, sizeof line, status)) {
      if (strcmp(line, wanted) != 0) continue;
      found.count++;
      found.pid_sum += strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    }
    fclose(status);
  }
  globfree(&processes);
  return found;
}

static int count_children(void) { return find_children().count; }

static char *text_of(const char *path) {
  uint8_t *bytes;
  size_t size;
  CHECK_OK(file_read(path, FILE_LIMIT, &bytes, &size));
  return (char *)bytes;
}

static char *replace(char *text, const char *old, const char *new) {
  char *at = strstr(text, old), *replaced;
  CHECK_THAT(at, "the core's source no longer holds \"%s\"", old);
  CHECK(asprintf(&replaced, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)) > 0);
  free(text);
  return replaced;
}

// The core's source with a 4 x 4 array and more statements in its top module, to stand for a netlist.
static const char *netlist_with(const char *statements) {
  static const char LINE[] = "  assign m_axi_arid = 1'b0;";
  char source[PATH_MAX];
  CHECK_OK(installed_path("lib/weft/weft_core.sv", source));
  char *text = replace(replace(text_of(source), "weft_pkg::DEFAULT_ARRAY_SIZE,", "4,"), LINE, statements);
  const char *path = test_temporary("a netlist.sv");
  CHECK_OK(file_write(path, text, strlen(text)));
  free(text);
  return path;
}

static weft_status try_open(const char *netlist, const weft_config *config) {
  weft_device *device;
  weft_device_options options = {.size = sizeof options, .backend = "vpi", .netlist = netlist, .config = config};
  weft_status status = weft_device_open(&options, &device);
  weft_device_close(device);
  return status;
}

static void hash_event(void *hash, const weft_event *event) {
  uint64_t parts[] = {event->kind, event->queue, event->cycle,
                      event->kind == WEFT_EVENT_STATE ? (uint64_t)event->state : event->index};
  for (int i = 0; i < 4; i++) *(uint64_t *)hash = *(uint64_t *)hash * 1000003 + parts[i];
}

TEST(bytes_counters_and_events_equal_those_of_rtl) {
  int children = count_children();
  product sides[] = {open_product((weft_device_options){.backend = "rtl"}), open_product((weft_device_options){0})};
  for (uint64_t stall_seed = 0; stall_seed < 2; stall_seed++) {
    uint64_t events[2] = {0};
    for (int i = 0; i < 2; i++) {
      sides[i].job.observer = hash_event;
      sides[i].job.observer_context = &events[i];
      CHECK_OK(weft_device_set_timing(sides[i].device, stall_seed ? 3 : 0, stall_seed));
      check_run(&sides[i]);
    }
    CHECK_EQUAL(sides[1].counters.cycles, sides[0].counters.cycles);
    CHECK(memcmp(sides[1].counters.state_cycles, sides[0].counters.state_cycles,
                 sizeof sides[0].counters.state_cycles) == 0);
    CHECK(events[0] != 0 && events[1] == events[0]);
  }
  CHECK_EQUAL(count_children(), children + 1);
  for (int i = 0; i < 2; i++) weft_device_close(sides[i].device);
  CHECK_EQUAL(count_children(), children);
}

TEST(takes_any_configuration) {
  const weft_config configs[] = {{8, 64, 3, 5, 2, 1, 512, 2, 48, 1}, {32, 8, 2, 2, 1, 1, 256, 32, 32, 0}};
  for (int i = 0; i < 2; i++) {
    product p = open_product((weft_device_options){.config = &configs[i], .memory_latency = 2});
    CHECK_OK(weft_config_match(&configs[i], weft_device_config(p.device)));
    check_run(&p);
    weft_device_close(p.device);
  }
}

TEST(a_random_program_gives_every_byte_of_func) {
  enum { LENGTH = 12 };
  static differential d;
  CHECK_OK(differential_open(
      &d, &(weft_device_options){.size = sizeof(weft_device_options), .backend = "vpi", .config = &SMALL}, LENGTH));
  FOR_SEEDS(1) CHECK_OK(differential_legal(&d, seed));
  differential_close(&d);
}

TEST(an_unwritten_sram_reaches_the_port_as_x) {
  product p = open_small();
  const char *path = test_temporary("before.vcd");
  weft_waves_options waves = {.size = sizeof waves, .path = path, .on_error_cycles = 5};
  CHECK_OK(weft_device_start_waves(p.device, &waves));
  p.job.first = LOAD_ACT + 1;
  p.job.count--;
  CHECK_FAILS(run(&p), WEFT_FAULT, "the core drives X on m_axi_wdata[0]");
  CHECK(strstr(weft_last_error(), path));
  const char *cycle = strstr(weft_last_error(), "cycle ");
  CHECK(cycle);
  long failed = strtol(cycle + strlen("cycle "), NULL, 10);

  char *text = text_of(path), stamp[64];
  snprintf(stamp, sizeof stamp, "$enddefinitions $end\n#%ld\n", 10 * (failed - 4) - 5);
  CHECK(strstr(text, stamp) && strstr(text, "\nbxxxxxxxx"));
  free(text);
  CHECK_OK(weft_device_stop_waves(p.device));

  p.job.first = 0;
  p.job.count = STEPS;
  check_run(&p);
  weft_device_close(p.device);
}

TEST(runs_a_netlist_and_reports_its_floating_port) {
  product p =
      open_product((weft_device_options){.netlist = netlist_with("assign m_axi_arid = 1'b0;"), .memory_latency = 2});
  CHECK_EQUAL(weft_device_config(p.device)->array_size, 4);
  check_run(&p);
  weft_device_close(p.device);

  p = open_product((weft_device_options){.netlist = netlist_with("assign m_axi_arid = 1'bz;")});
  CHECK_FAILS(run(&p), WEFT_FAULT, "the core drives Z on m_axi_arid");
  weft_device_close(p.device);
}

TEST(refuses_bad_netlists) {
  int children = count_children();
  static const char EMPTY[] = "module weft_core(input clk_i); endmodule\n";
  const char *empty = test_temporary("empty.v");
  CHECK_OK(file_write(empty, EMPTY, strlen(EMPTY)));
  CHECK_FAILS(try_open(empty, NULL), WEFT_BAD_INPUT, "has no port");
  CHECK_FAILS(try_open(test_temporary("absent.v"), NULL), WEFT_BAD_INPUT, "absent.v");
  CHECK_FAILS(try_open(netlist_with("not Verilog"), NULL), WEFT_IO, "syntax error");
  CHECK_FAILS(try_open(netlist_with(""), &SMALL), WEFT_BAD_INPUT, "the netlist has bus_bytes 16");
  CHECK_EQUAL(count_children(), children);
}

TEST(reports_a_failed_assertion) {
  const char *netlist = netlist_with("always @(posedge clk_i) if (rst_ni) begin : never assert (!rst_ni); end");
  CHECK_FAILS(try_open(netlist, NULL), WEFT_FAULT, "assertion weft_core.never failed");
}

TEST(a_missing_simulator_is_an_error) {
  const char *before = getenv("PATH");
  char *path = strdup(before ? before : "");
  setenv("PATH", test_temporary("nowhere"), 1);
  weft_status status = try_open(NULL, &SMALL);
  setenv("PATH", path, 1);
  free(path);
  CHECK_FAILS(status, WEFT_IO, "needs Icarus Verilog");
}

TEST(a_simulator_that_ends_is_an_error) {
  int children = count_children();
  CHECK_FAILS(try_open(netlist_with("always @(posedge rst_ni) $fatal(1, \"farewell\");"), NULL), WEFT_IO, "farewell");
  CHECK_EQUAL(count_children(), children);
}

static bool kill_simulator(void *context, uint32_t retired, uint32_t count) {
  (void)retired, (void)count;
  kill(*(pid_t *)context, SIGKILL);
  return true;
}

TEST(a_killed_simulator_fails_one_run_and_is_replaced) {
  census before = find_children();
  product p = open_small();
  census after = find_children();
  CHECK_EQUAL(after.count, before.count + 1);
  pid_t vvp = (pid_t)(after.pid_sum - before.pid_sum);
  weft_wait_options options = {.size = sizeof options, .progress = kill_simulator, .progress_context = &vvp};
  CHECK_FAILS(weft_device_run(p.device, &p.job, &options, NULL), WEFT_IO, "vvp died on signal 9");
  check_run(&p);
  weft_device_close(p.device);
}

static const char ENDLESS_LOOP[] = "reg spin = 0; always @(posedge m_axi_arvalid) forever spin = !spin;";

TEST(a_simulator_that_is_stuck_is_stopped) {
  int children = count_children();
  setenv("WEFT_VPI_TIMEOUT", "2", 1);
  product p = open_product((weft_device_options){.netlist = netlist_with(ENDLESS_LOOP)});
  unsetenv("WEFT_VPI_TIMEOUT");
  CHECK_FAILS(run(&p), WEFT_IO, "vvp did not answer in 2 s");
  CHECK_EQUAL(count_children(), children);
  weft_device_close(p.device);
}

// The orphan falls to this process, whose wait would never end if it stayed.
TEST(a_stuck_simulator_ends_when_its_program_is_killed) {
  int children = count_children();
  const char *netlist = netlist_with(ENDLESS_LOOP);
  CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  pid_t program = fork();
  if (program == 0) {
    product p = open_product((weft_device_options){.netlist = netlist});
    alarm(1);
    _exit(run(&p));
  }
  int status;
  CHECK(waitpid(program, &status, 0) == program && WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM);
  CHECK(wait(&status) > 0);
  CHECK_EQUAL(count_children(), children);
  CHECK(prctl(PR_SET_CHILD_SUBREAPER, 0) == 0);
}

static weft_status trace(product *p, weft_waves_options waves) {
  waves.size = sizeof waves;
  WEFT_TRY(weft_device_start_waves(p->device, &waves));
  weft_status ran = run(p), stopped = weft_device_stop_waves(p->device);
  return ran == WEFT_OK ? stopped : ran;
}

TEST(writes_one_file_of_waves_after_another) {
  product p = open_small();
  weft_waves_options waves = {.path = test_temporary("a.vcd"), .window = WEFT_WINDOW_CYCLES, .first = 30, .last = 40};
  waves.scope = "compute.array";
  CHECK_OK(trace(&p, waves));
  char *text = text_of(waves.path);
  CHECK(strstr(text, "$scope module weft_core") && strstr(text, " clk_i ") && strstr(text, " sum[3][2] [19:0] "));
  CHECK(!strstr(text, "module drain") && !strstr(text, "#290\n") && strstr(text, "#400\n") && !strstr(text, "#410\n"));
  free(text);

  struct stat file;
  waves = (weft_waves_options){.path = test_temporary("b.fst"), .window = WEFT_WINDOW_LAYERS, .first = 2, .last = 2};
  CHECK_OK(trace(&p, waves));
  CHECK(stat(waves.path, &file) == 0 && file.st_size > 1000);

  waves.first = waves.last = 7;
  CHECK_FAILS(trace(&p, waves), WEFT_BAD_INPUT, "the waves are empty");
  CHECK_FAILS(trace(&p, (weft_waves_options){.path = waves.path, .scope = "fetch,nonesuch"}), WEFT_BAD_INPUT,
              "nonesuch");
  CHECK_FAILS(trace(&p, (weft_waves_options){.path = test_temporary("no/folder.vcd")}), WEFT_IO, "no/folder.vcd");
  CHECK_FAILS(trace(&p, (weft_waves_options){.path = waves.path, .byte_limit = 1000}), WEFT_IO, "limit");
  check_run(&p);
  weft_device_close(p.device);
}
