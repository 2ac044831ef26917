// A hosted device's runs: weft_core's, with checked jobs, progress, interruption and what a simulator can add.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "driver/api/device.h"

static double cpu_seconds(const weft_device *device) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec + device->sim.other_seconds;
}

static bool is_timed(const weft_device *device) { return !device->sim.backend || device->sim.backend->timed; }

// ---- Submit

static weft_status check_job(const weft_device *device, const weft_job *job) {
  WEFT_TRY(device_check_code(device, job->code));
  if ((uint64_t)job->first + job->count > job->code->count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the job has %u instructions from %u, but the code has only %u", job->count,
                     job->first, job->code->count);
  }
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (job->regions[r].bytes == 0) continue;
    char name[24];
    snprintf(name, sizeof name, "region %d", r);
    WEFT_TRY(device_check_range(device, name, job->regions[r].base, job->regions[r].bytes));
  }
  return WEFT_OK;
}

static weft_status start_core(weft_device *device, const weft_core_job *job, const sim_watch *watch) {
  device->sim.watch = *watch;
  device->fault = NO_FAULT;
  double before = cpu_seconds(device);
  weft_status status = weft_core_submit(&device->core, job);
  device->seconds = cpu_seconds(device) - before;
  return status;
}

static void clean_caches(const weft_device *device, const weft_core_job *job) {
  const weft_platform *platform = &device->core.platform;
  if (!platform->clean) return;
  platform->clean(platform->context, job->code + (size_t)job->first * WEFT_INSTR_BYTES,
                  (size_t)job->count * WEFT_INSTR_BYTES);
  for (const weft_region *region = device->job.regions; region < device->job.regions + WEFT_REGIONS; region++) {
    if (region->bytes) platform->clean(platform->context, device_pointer(device, region->base), region->bytes);
  }
}

static void invalidate_caches(const weft_device *device) {
  const weft_platform *platform = &device->core.platform;
  for (const weft_region *region = device->job.regions; region < device->job.regions + WEFT_REGIONS; region++) {
    if (!platform->invalidate || !region->bytes || !region->writable) continue;
    platform->invalidate(platform->context, device_pointer(device, region->base), region->bytes);
  }
}

static weft_core_job job_for_core(const weft_device *device, const weft_job *job) {
  weft_core_job made = {.first = job->first, .count = job->count};
  made.code_address = device->window + job->code->address;
  made.code = device_pointer(device, job->code->address);
  for (int r = 0; r < WEFT_REGIONS; r++) {
    made.regions[r].address = device->window + job->regions[r].base;
    made.regions[r].bytes = job->regions[r].bytes;
    made.writable |= (uint32_t)job->regions[r].writable << r;
  }
  return made;
}

static weft_status submit(weft_device *device, const weft_job *given) {
  REQUIRE(given);
  weft_job job;
  WEFT_TRY(arguments_take_struct(&job, sizeof job, given, "weft_job"));
  WEFT_TRY(weft_core_check_idle(&device->core));
  WEFT_TRY(check_job(device, &job));
  device->job = job;
  weft_core_job for_core = job_for_core(device, &job);
  clean_caches(device, &for_core);
  return start_core(device, &for_core, &(sim_watch){job.code->address, job.observer, job.observer_context});
}

weft_status weft_device_submit(weft_device *device, const weft_job *job) {
  return WITH_DEVICE(device, submit(device, job));
}

// ---- Counters

static weft_status read_counters(weft_device *device, weft_counters *result) {
  weft_counters counters = {.timed = is_timed(device), .sim_seconds = device->seconds};
  WEFT_TRY(weft_core_counter(&device->core, WEFT_REG_CYCLES, &counters.cycles));
  WEFT_TRY(weft_core_counter(&device->core, WEFT_REG_MACS, &counters.macs));
  WEFT_TRY(weft_core_counter(&device->core, WEFT_REG_BYTES_LOADED, &counters.bytes_loaded));
  WEFT_TRY(weft_core_counter(&device->core, WEFT_REG_BYTES_STORED, &counters.bytes_stored));
  for (int i = 0; i < WEFT_QUEUE_COUNT * WEFT_STATE_COUNT; i++) {
    uint64_t *counter = &counters.state_cycles[i / WEFT_STATE_COUNT][i % WEFT_STATE_COUNT];
    uint32_t offset = weft_state_register(i / WEFT_STATE_COUNT, i % WEFT_STATE_COUNT), low;
    // No state lasts longer than the run, so a short run's high words are 0.
    if (counters.cycles > INT32_MAX) {
      WEFT_TRY(weft_core_counter(&device->core, offset, counter));
    } else {
      WEFT_TRY(device->core.platform.read(device->core.platform.context, offset, &low));
      *counter = low;
    }
  }
  return arguments_give_struct(result, &counters, sizeof counters, "weft_counters");
}

weft_status weft_device_counters(weft_device *device, weft_counters *counters) {
  return WITH_DEVICE(device, read_counters(device, counters));
}

// ---- Wait

static weft_status stopped(const weft_device *device, weft_status status, const char *why) {
  weft_set_error("%s after %s%" PRIu64 " cycles", why, is_timed(device) ? "" : "at least ", device->core.waited);
  if (!device->sim.backend) return status;
  return WEFT_FAIL(status, "%s, with %u of %u instructions retired", weft_last_error(), device->sim.retired,
                   device->core.count);
}

static weft_status poll_to_the_end(weft_device *device, const weft_wait_options *options) {
  for (;;) {
    if (atomic_exchange(&device->interrupted, false)) return stopped(device, WEFT_INTERRUPTED, "interrupted");
    double before = cpu_seconds(device);
    weft_status status = weft_core_poll(&device->core, options->cycle_limit);
    device->seconds += cpu_seconds(device) - before;
    device->fault.cycle = is_timed(device) ? device->core.waited : 0;
    if (device->core.state != WEFT_CORE_RUNNING) return status;
    if (status != WEFT_OK) return stopped(device, status, "the cycle limit stopped the run");
    if (options->progress && !options->progress(options->progress_context, device->sim.retired, device->core.count)) {
      return stopped(device, WEFT_INTERRUPTED, "interrupted");
    }
  }
}

static void note_failure(weft_device *device) {
  const weft_core_fault *fault = &device->core.fault;
  sim_device *sim = &device->sim;
  if (fault->cause != WEFT_FAULT_NONE) {
    device->fault = (weft_fault){0, fault->cause, fault->index, fault->layer, fault->cycle, SIM_NO_DIFFERENCE};
  }
  if (!sim->backend) return;
  if (sim->blamed >= 0) {
    device->fault.index = sim->first_index + sim->blamed;
    device->fault.layer = sim_layer_of(sim, (uint32_t)sim->blamed);
    device->fault.difference = sim->difference;
  }
  if (sim->backend->failed) sim->backend->failed(sim);
}

static weft_status wait_for(weft_device *device, const weft_wait_options *options) {
  if (device->core.state != WEFT_CORE_RUNNING) return weft_core_poll(&device->core, 0);  // which says why not
  weft_status status = poll_to_the_end(device, options);
  if (status == WEFT_OK) invalidate_caches(device);
  if (status != WEFT_OK && status != WEFT_INTERRUPTED) note_failure(device);
  return status;
}

weft_status weft_device_wait(weft_device *device, const weft_wait_options *options) {
  weft_wait_options whole;
  WEFT_TRY(arguments_take_struct(&whole, sizeof whole, options, "weft_wait_options"));
  return WITH_DEVICE(device, wait_for(device, &whole));
}

void weft_device_interrupt(weft_device *device) {
  if (device) atomic_store(&device->interrupted, true);
}

weft_status weft_device_fault(weft_device *device, weft_fault *fault) {
  return WITH_DEVICE(device, arguments_give_struct(fault, &device->fault, sizeof device->fault, "weft_fault"));
}

// ---- Recover

static weft_status recover(weft_device *device) {
  if (device->core.state == WEFT_CORE_IDLE) return WEFT_OK;
  device->sim.watch.observer = NULL;
  weft_status status = weft_core_recover(&device->core);
  device->fault.cause = device->core.fault.cause;
  invalidate_caches(device);
  return status;
}

weft_status weft_device_recover(weft_device *device) { return WITH_DEVICE(device, recover(device)); }

// Keeps the message of the failure, and adds that of the recovery if it fails too.
static void clean_up(weft_device *device, weft_counters *counters) {
  char message[2048];
  snprintf(message, sizeof message, "%s", weft_last_error());
  if (counters) (void)read_counters(device, counters);
  if (recover(device) == WEFT_OK) {
    weft_set_error("%s", message);
  } else {
    weft_set_error("%s; then the recovery failed: %s", message, weft_last_error());
  }
}

// `status` is that of the start.
static weft_status finish(weft_device *device, weft_status status, const weft_wait_options *options,
                          weft_counters *counters) {
  if (status == WEFT_OK) status = wait_for(device, options);
  if (status == WEFT_OK) return counters ? read_counters(device, counters) : WEFT_OK;
  if (device->core.state != WEFT_CORE_IDLE) clean_up(device, counters);
  return status;
}

static weft_status run(weft_device *device, const weft_job *job, const weft_wait_options *options,
                       weft_counters *counters) {
  WEFT_TRY(weft_core_check_idle(&device->core));
  return finish(device, submit(device, job), options, counters);
}

static weft_status run_core_job(weft_device *device, const weft_core_job *job, const sim_watch *watch,
                                const weft_wait_options *wait, weft_counters *counters) {
  WEFT_TRY(weft_core_check_idle(&device->core));
  device->job = (weft_job){0};
  return finish(device, start_core(device, job, watch), wait, counters);
}

weft_status device_run_job(weft_device *device, const weft_core_job *job, const sim_watch *watch,
                           const weft_wait_options *wait, weft_counters *counters) {
  return WITH_DEVICE(device, run_core_job(device, job, watch, wait, counters));
}

weft_status weft_device_run(weft_device *device, const weft_job *job, const weft_wait_options *options,
                            weft_counters *counters) {
  weft_wait_options whole;
  weft_counters zeros = {0};
  WEFT_TRY(arguments_take_struct(&whole, sizeof whole, options, "weft_wait_options"));
  if (counters) WEFT_TRY(arguments_give_struct(counters, &zeros, sizeof zeros, "weft_counters"));
  return WITH_DEVICE(device, run(device, job, &whole, counters));
}
