// weft fuzz: random programs on a core, and the first failure as a small program with its waves.
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "driver/base/hosted/file.h"
#include "driver/cli/groups.h"
#include "driver/cli/interruption.h"
#include "driver/cli/progress.h"
#include "driver/tools/fuzz/hunt.h"
#include "driver/tools/fuzz/shrink.h"
#include "driver/tools/fuzz/trial_file.h"

static int64_t seed = 1, programs = 2000, jobs;
static const char *folder = ".";

static const cli_option options[] = {
    {"core", 0, "FILE", "The core, from `weft core`; by default the built-in one", .text = &cli_hardware.core_path},
    {"seed", 0, "S", "The first program's seed; the next has S + 1 (default 1)", .number = &seed,
     .most = INT64_MAX / 2},
    {"programs", 0, "N", "How many programs (default 2000)", .number = &programs, .least = 1, .most = INT64_MAX / 2},
    {"jobs", 'j', "N", "How many threads; by default one for each processor", .number = &jobs, .least = 1,
     .most = HUNT_MOST_THREADS},
    {"output", 'o', "DIR", "Where a failure's program and waves go (default .)", .text = &folder},
    {0}};

typedef struct {
  weft_device_options device;
  uint64_t seed;
  differential d;
  trial best;
  const char *program_path, *waves_path;
} failure;

static const char *path_for(uint64_t number, const char *suffix) {
  bool here = strcmp(folder, ".") == 0;
  return pool_format(&cli_memory, "%s%sweft-fuzz-%" PRIu64 ".%s", here ? "" : folder, here ? "" : "/", number, suffix);
}

static weft_status save(failure *f) {
  f->d.t = f->best;
  weft_status status = attempt_run(&f->d, &f->device);
  if (!attempt_failed(status)) return WEFT_FAIL(WEFT_INTERNAL, "seed %" PRIu64 " fails only at times", f->seed);
  const char *remark =
      pool_format(&cli_memory, "Shrunk from `weft fuzz --seed %" PRIu64 " --programs 1`. `weft run` repeats it:\n%s",
                  f->seed, weft_last_error());
  return remark ? trial_file_write(&f->best, remark, f->program_path) : WEFT_NO_MEMORY;
}

// From the file, so that the waves are those that `weft run` would give. Returns the failure.
static weft_status record_waves(failure *f) {
  program *p;
  weft_status status = trial_file_read(f->program_path, f->device.config, &f->d.t, &p);
  program_destroy(p);
  WEFT_TRY(status);
  WEFT_TRY(attempt_judge(&f->d.t));
  weft_device_options options = f->device;
  options.waves = &(weft_waves_options){.size = sizeof(weft_waves_options), .path = f->waves_path};
  status = attempt_run(&f->d, &options);
  return status != WEFT_OK ? status : WEFT_FAIL(WEFT_INTERNAL, "%s does not repeat the failure", f->program_path);
}

static void note_command(const char *what, const char *command, const char *path, const char *core) {
  text_buffer line = {0};
  text_shell(&line, path);
  if (core) text_printf(&line, " --core "), text_shell(&line, core);
  cli_note("%s %s %s", what, command, text_string(&line));
  text_free(&line);
}

static weft_status report(failure *f, const atomic_bool *interrupted) {
  if (!(f->program_path = path_for(f->seed, "s")) || !(f->waves_path = path_for(f->seed, "fst"))) return WEFT_NO_MEMORY;
  cli_note("the program of seed %" PRIu64 " fails; shrinking it", f->seed);
  WEFT_TRY(file_make_folder(folder));
  WEFT_TRY(attempt_draw(&f->d, f->device.config, f->seed));
  f->best = f->d.t;
  uint32_t drawn = f->best.count;
  shrink_trial(&f->best, &f->d, &f->device, interrupted);
  WEFT_TRY(save(f));
  printf("seed %" PRIu64 " fails with %u of its %u instructions, which are in %s\n", f->seed, f->best.count, drawn,
         f->program_path);
  weft_status status = record_waves(f);
  if (!attempt_failed(status)) return status;
  const char *repeat = pool_format(&cli_memory, "repeat it with: %sweft", cli_variables());
  if (repeat) note_command(repeat, "run", f->program_path, cli_hardware.core_path);
  if (access(f->waves_path, F_OK) == 0) note_command("see the waves with: weft", "waves", f->waves_path, NULL);
  return status;
}

static void show_progress(void *bar, double fraction) { progress_show(bar, fraction); }

static weft_status fuzz(failure *f, const atomic_bool *interrupted) {
  progress bar;
  hunt h = {
      &f->device, (uint64_t)seed, (uint64_t)programs, jobs ? (int)jobs : cli_processors(), interrupted, show_progress,
      &bar};
  progress_start(&bar);
  weft_status status = hunt_run(&h);
  progress_end(&bar);
  f->seed = h.failed_seed;
  if (attempt_failed(status)) return report(f, interrupted);
  WEFT_TRY(weft_error_at(status, "seed %" PRIu64, f->seed));
  printf("%" PRIu64 " programs passed, in %" PRIu64 " cycles; %" PRIu64 " ended in a fault and %" PRIu64
         " in a reset, as they should\n",
         (uint64_t)h.passed, (uint64_t)h.cycles, (uint64_t)h.faults, (uint64_t)h.resets);
  return *interrupted ? WEFT_FAIL(WEFT_INTERRUPTED, "interrupted") : WEFT_OK;
}

static weft_status run(int count, char **operands) {
  (void)count, (void)operands;
  if (cli_variable("WEFT_WAVES"))
    return WEFT_FAIL(WEFT_BAD_INPUT, "unset $WEFT_WAVES: weft fuzz records the waves of a failure itself");
  if (access(folder, F_OK) == 0 && access(pool_format(&cli_memory, "%s/.", folder), W_OK) != 0) {
    return WEFT_FAIL(WEFT_IO, "--output: %s is no folder that can be written", folder);
  }
  config_file target;
  WEFT_TRY(cli_target(&target));
  failure *f = pool_alloc(&cli_memory, 1, sizeof *f);
  if (!f) return WEFT_NO_MEMORY;
  f->device = (weft_device_options){sizeof f->device, "rtl", &target.hardware, cli_hardware.core_path};
  weft_status status = fuzz(f, interruption_catch());
  interruption_release();
  return status;
}

CLI_COMMAND(
        .name = "fuzz", .summary = "Run random programs on a core, and shrink the first that fails",
        .details =
            "Programs run in lockstep with func, under random memory timing and power-on contents. Two in five are\n"
            "illegal, meet a bus error or are reset. A failure is saved as weft-fuzz-SEED.s, which `weft run`\n"
            "repeats, with its waves in weft-fuzz-SEED.fst.",
        .groups = {options}, .run = run)
