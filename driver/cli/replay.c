#include "driver/cli/replay.h"

#include <stdio.h>

#include "driver/api/device.h"
#include "driver/cli/groups.h"
#include "driver/tools/fuzz/attempt.h"
#include "driver/tools/fuzz/trial_file.h"

// What the command line gives goes before what the file says.
static weft_status choose_device(trial *t, weft_device_options *options) {
  WEFT_TRY(cli_device_settings(options));
  options->backend = cli_backend("rtl");
  if (options->timing_only) return WEFT_FAIL(WEFT_BAD_INPUT, "--timing-only computes no values to judge");
  if (cli_cycle_limit())
    return WEFT_FAIL(WEFT_BAD_INPUT, "--max-cycles does not apply: the bench has its own limit for a hang");
  if (cli_hardware.latency) t->latency = options->memory_latency;
  if (options->stall_seed) t->stall_seed = options->stall_seed;
  if (options->power_on_seed) t->power_on_seed = options->power_on_seed;
  if (!cli_counts_cycles()) t->latency = t->stall_seed = 0;
  return WEFT_OK;
}

static weft_status start_waves(void *p, weft_device *device) { return cli_start_waves(device, p); }

static weft_status replay(differential *d, program *p) {
  weft_device_options options;
  WEFT_TRY(choose_device(&d->t, &options));
  WEFT_TRY(attempt_judge(&d->t));
  WEFT_TRY(attempt_open(d, &options, &(device_hook){start_waves, p}));
  weft_status status = attempt_check(d);
  // The core cannot know that what it gave afterwards was wrong.
  sim_device *sim = &d->subject->sim;
  if (attempt_failed(status) && sim->backend->failed) sim->backend->failed(sim);
  WEFT_TRY(cli_stop_waves(d->subject, status));
  printf("the program ends as it should%s\n", d->faults ? ", with a fault" : d->resets ? ", with a reset" : "");
  if (d->t.may_race && !d->faults && !d->resets)
    cli_note("it races or reads what it has not written, so its values were not compared");
  return WEFT_OK;
}

weft_status replay_file(const char *path) {
  differential *d = pool_alloc(&cli_memory, 1, sizeof *d);
  if (!d) return WEFT_NO_MEMORY;
  config_file target;
  program *p;
  WEFT_TRY(cli_target(&target));
  weft_status status = trial_file_read(path, &target.hardware, &d->t, &p);
  if (status == WEFT_OK) status = replay(d, p);
  differential_close(d);
  program_destroy(p);
  return status;
}
