// Submitting, waiting, counters, faults and recovery: all through registers and the interrupt line.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "driver/core/device.h"

// Bursts in flight end within a few latencies, stalls included. Past this a soft reset has failed.
enum { RECOVERY_LATENCIES = 4, RECOVERY_CYCLES = 100000, RECOVERY_POLL_CYCLES = 32 };

static double cpu_seconds(const weft_device *device) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec + device->sim.other_seconds;
}

static weft_status read_register(weft_device *device, uint32_t offset, uint32_t *value) {
  return device->sim.backend->read(&device->sim, offset, value);
}

static weft_status write_register(weft_device *device, uint32_t offset, uint32_t value) {
  return device->sim.backend->write(&device->sim, offset, value);
}

static weft_status update_register(weft_device *device, uint32_t offset, uint32_t value) {
  uint32_t word = offset / 4;
  if (device->known[word] && device->written[word] == value) return WEFT_OK;
  WEFT_TRY(write_register(device, offset, value));
  device->known[word] = true;
  device->written[word] = value;
  return WEFT_OK;
}

weft_status device_check_idle(const weft_device *device) {
  if (device->state == RUN_UNFINISHED) return WEFT_FAIL(WEFT_BAD_INPUT, "a run is unfinished: wait or recover first");
  if (device->state == RUN_FAILED) return WEFT_FAIL(WEFT_BAD_INPUT, "the last run failed: recover first");
  return WEFT_OK;
}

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

static weft_status start_core(weft_device *device, weft_address program) {
  uint32_t writable = 0;
  for (int r = 0; r < WEFT_REGIONS; r++) {
    const weft_region *region = &device->job.regions[r];
    writable |= (uint32_t)region->writable << r;
    WEFT_TRY(update_register(device, WEFT_REG_REGION_BASE + 4 * r, region->base));
    WEFT_TRY(update_register(device, WEFT_REG_REGION_SIZE + 4 * r, region->bytes));
  }
  WEFT_TRY(update_register(device, WEFT_REG_REGION_WRITABLE, writable));
  WEFT_TRY(update_register(device, WEFT_REG_PROGRAM_BASE, program));
  WEFT_TRY(update_register(device, WEFT_REG_PROGRAM_COUNT, device->job.count));
  return write_register(device, WEFT_REG_CONTROL, 1u << WEFT_CONTROL_START);
}

static weft_status submit(weft_device *device, const weft_job *given) {
  REQUIRE(given);
  weft_job job;
  WEFT_TRY(arguments_take_struct(&job, sizeof job, given, "weft_job"));
  WEFT_TRY(device_check_idle(device));
  WEFT_TRY(check_job(device, &job));

  weft_address program = job.code->address + job.first * WEFT_INSTR_BYTES;
  sim_device *sim = &device->sim;
  sim->code = sim->memory.bytes + program;
  sim->first_index = job.first;
  sim->count = job.count;
  sim->retired = 0;
  sim->observer = job.observer;
  sim->observer_context = job.observer_context;
  sim->blamed = -1;
  sim->difference = SIM_NO_DIFFERENCE;
  device->job = job;
  device->waited = 0;
  device->fault = NO_FAULT;

  double before = cpu_seconds(device);
  weft_status status = start_core(device, program);
  device->seconds = cpu_seconds(device) - before;
  device->state = status == WEFT_OK ? RUN_UNFINISHED : RUN_FAILED;
  return status;
}

weft_status weft_device_submit(weft_device *device, const weft_job *job) {
  return WITH_DEVICE(device, submit(device, job));
}

// ---- Counters

// A running counter may carry between the reads of its two words.
static weft_status read_counter(weft_device *device, uint32_t offset, uint64_t *counter) {
  uint32_t high, low, again;
  WEFT_TRY(read_register(device, offset + 4, &again));
  do {
    high = again;
    WEFT_TRY(read_register(device, offset, &low));
    if (device->state != RUN_NONE) WEFT_TRY(read_register(device, offset + 4, &again));
  } while (again != high);
  *counter = (uint64_t)high << 32 | low;
  return WEFT_OK;
}

static weft_status read_counters(weft_device *device, weft_counters *result) {
  weft_counters counters = {.timed = device->sim.backend->timed, .sim_seconds = device->seconds};
  WEFT_TRY(read_counter(device, WEFT_REG_CYCLES, &counters.cycles));
  WEFT_TRY(read_counter(device, WEFT_REG_MACS, &counters.macs));
  WEFT_TRY(read_counter(device, WEFT_REG_BYTES_LOADED, &counters.bytes_loaded));
  WEFT_TRY(read_counter(device, WEFT_REG_BYTES_STORED, &counters.bytes_stored));
  for (int i = 0; i < WEFT_QUEUE_COUNT * WEFT_STATE_COUNT; i++) {
    uint64_t *counter = &counters.state_cycles[i / WEFT_STATE_COUNT][i % WEFT_STATE_COUNT];
    uint32_t offset = WEFT_REG_STATE_CYCLES + 8 * i, low;
    // No state lasts longer than the run, so a short run's high words are 0.
    if (counters.cycles > INT32_MAX) {
      WEFT_TRY(read_counter(device, offset, counter));
    } else {
      WEFT_TRY(read_register(device, offset, &low));
      *counter = low;
    }
  }
  return arguments_give_struct(result, &counters, sizeof counters, "weft_counters");
}

weft_status weft_device_counters(weft_device *device, weft_counters *counters) {
  return WITH_DEVICE(device, read_counters(device, counters));
}

// ---- Wait

static void blame(weft_device *device, uint32_t index) {
  device->fault.index = (int64_t)device->job.first + index;
  device->fault.layer = sim_layer_of(&device->sim, index);
  device->fault.difference = device->sim.difference;
}

static weft_status describe_fault(weft_device *device) {
  uint32_t cause, index;
  WEFT_TRY(read_register(device, WEFT_REG_FAULT_CAUSE, &cause));
  WEFT_TRY(read_register(device, WEFT_REG_FAULT_INDEX, &index));
  if (cause == WEFT_FAULT_NONE || cause >= WEFT_FAULT_COUNT || index >= device->job.count) {
    return WEFT_FAIL(WEFT_FAULT, "the core reports a fault that cannot be: cause %u at instruction %u", cause, index);
  }
  WEFT_TRY(read_counter(device, WEFT_REG_CYCLES, &device->fault.cycle));
  device->fault.cause = (int)cause;
  blame(device, index);
  char when[40] = "";
  if (device->sim.backend->timed) snprintf(when, sizeof when, ", cycle %" PRIu64, device->fault.cycle);
  return WEFT_FAIL(WEFT_FAULT, "device fault `%s` at instruction %" PRId64 " (layer %d%s): %s",
                   weft_fault_values[cause].name, device->fault.index, device->fault.layer, when,
                   weft_fault_values[cause].meaning);
}

static weft_status serve_interrupt(weft_device *device) {
  uint32_t status;
  WEFT_TRY(read_register(device, WEFT_REG_STATUS, &status));
  if (status >> WEFT_STATUS_FAULT & 1) return describe_fault(device);
  if (status != 1u << WEFT_STATUS_DONE) return WEFT_FAIL(WEFT_FAULT, "the core interrupted with status 0x%x", status);
  return write_register(device, WEFT_REG_STATUS, status);
}

static weft_status stopped(const weft_device *device, weft_status status, const char *why) {
  return WEFT_FAIL(status, "%s after %s%" PRIu64 " cycles, with %u of %u instructions retired", why,
                   device->sim.backend->timed ? "" : "at least ", device->waited, device->sim.retired,
                   device->job.count);
}

static weft_status simulate(weft_device *device, const weft_wait_options *options) {
  sim_device *sim = &device->sim;
  uint64_t limit = options->cycle_limit ? options->cycle_limit : UINT64_MAX;
  for (;;) {
    if (atomic_exchange(&device->interrupted, false)) return stopped(device, WEFT_INTERRUPTED, "interrupted");
    uint64_t cycles = limit > device->waited ? limit - device->waited : 0;
    bool interrupt = false;
    double before = cpu_seconds(device);
    weft_status status = sim->backend->wait(sim, &cycles, &interrupt);
    device->seconds += cpu_seconds(device) - before;
    device->waited += cycles;
    device->fault.cycle = sim->backend->timed ? device->waited : 0;
    if (status != WEFT_OK) return status;
    if (interrupt) return serve_interrupt(device);
    if (device->waited >= limit) return stopped(device, WEFT_TIMEOUT, "the cycle limit stopped the run");
    if (options->progress && !options->progress(options->progress_context, sim->retired, sim->count)) {
      return stopped(device, WEFT_INTERRUPTED, "interrupted");
    }
  }
}

static weft_status wait_for(weft_device *device, const weft_wait_options *options) {
  if (device->state == RUN_NONE) return WEFT_FAIL(WEFT_BAD_INPUT, "wait: no job has been submitted");
  if (device->state == RUN_FAILED) return device_check_idle(device);
  sim_device *sim = &device->sim;
  weft_status status = simulate(device, options);
  if (status != WEFT_TIMEOUT && status != WEFT_INTERRUPTED) device->state = status == WEFT_OK ? RUN_NONE : RUN_FAILED;
  if (status == WEFT_OK || status == WEFT_INTERRUPTED) return status;
  if (sim->blamed >= 0) blame(device, (uint32_t)sim->blamed);
  if (sim->backend->failed) sim->backend->failed(sim);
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

static weft_status soft_reset(weft_device *device) {
  sim_device *sim = &device->sim;
  WEFT_TRY(write_register(device, WEFT_REG_CONTROL, 1u << WEFT_CONTROL_RESET));
  uint64_t patience = RECOVERY_CYCLES + (uint64_t)RECOVERY_LATENCIES * sim->memory.latency;
  for (uint64_t waited = 0; waited < patience; waited += RECOVERY_POLL_CYCLES) {
    uint32_t status;
    WEFT_TRY(read_register(device, WEFT_REG_STATUS, &status));
    if (status == 0) return WEFT_OK;
    uint64_t cycles = RECOVERY_POLL_CYCLES;
    bool interrupt;
    WEFT_TRY(sim->backend->wait(sim, &cycles, &interrupt));
  }
  return WEFT_FAIL(WEFT_FAULT, "the core is still busy %" PRIu64 " cycles after a soft reset", patience);
}

// The reset pin is only for a core that has shown itself broken. After a fault or a timeout the soft reset must work.
static weft_status recover(weft_device *device) {
  if (device->state == RUN_NONE) return WEFT_OK;
  sim_device *sim = &device->sim;
  sim->observer = NULL;
  bool broken = device->state == RUN_FAILED && device->fault.cause == WEFT_FAULT_NONE && sim->backend->reset;
  weft_status status = broken ? sim->backend->reset(sim) : soft_reset(device);
  if (broken) memset(device->known, 0, sizeof device->known);
  if (status != WEFT_OK) device->fault.cause = WEFT_FAULT_NONE;
  device->state = status == WEFT_OK ? RUN_NONE : RUN_FAILED;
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

static weft_status run(weft_device *device, const weft_job *job, const weft_wait_options *options,
                       weft_counters *counters) {
  WEFT_TRY(device_check_idle(device));
  weft_status status = submit(device, job);
  if (status == WEFT_OK) status = wait_for(device, options);
  if (status == WEFT_OK) return counters ? read_counters(device, counters) : WEFT_OK;
  if (device->state != RUN_NONE) clean_up(device, counters);
  return status;
}

weft_status weft_device_run(weft_device *device, const weft_job *job, const weft_wait_options *options,
                            weft_counters *counters) {
  weft_wait_options whole;
  weft_counters zeros = {0};
  WEFT_TRY(arguments_take_struct(&whole, sizeof whole, options, "weft_wait_options"));
  if (counters) WEFT_TRY(arguments_give_struct(counters, &zeros, sizeof zeros, "weft_counters"));
  return WITH_DEVICE(device, run(device, job, &whole, counters));
}
