#include "driver/tools/fuzz/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/api/device.h"

enum { PAGE = 4096 };

void trial_begin(trial *t, const weft_config *config) {
  t->config = *config;
  t->count = t->flipped_bit = t->image_bytes = t->error_bytes = t->error_offset = 0;
  t->error_in_code = t->may_race = t->pulls_reset = false;
  t->cut_short = t->any_fault = false;
  t->lead = t->reach = t->latency = t->again = 0;
  t->cycle_limit = t->stall_seed = t->power_on_seed = 0;
  memset(t->regions, 0, sizeof t->regions);
}

uint8_t *trial_region(trial *t, int region, uint32_t skew, uint32_t bytes, bool writable) {
  uint32_t base = (t->image_bytes + TRIAL_GUARD_BYTES + PAGE - 1) / PAGE * PAGE + skew,
           end = base + bytes + TRIAL_GUARD_BYTES;
  if (end > TRIAL_BYTES) abort();
  memset(t->image + t->image_bytes, TRIAL_GUARD, end - t->image_bytes);
  t->image_bytes = end;
  t->regions[region] = (weft_region){base, bytes, writable};
  return t->image + base;
}

weft_instr *trial_add(trial *t, int opcode, weft_instr instr) {
  if (t->count == TRIAL_INSTRUCTIONS) abort();
  instr.header.opcode = opcode;
  instr.header.layer = t->count;
  for (const weft_field_info *field = weft_opcode_find(opcode)->format; field->name; field++) {
    if (field->kind == WEFT_FIELD_COUNT && weft_field_get(&instr, field) == 0) weft_field_set(&instr, field, 1);
  }
  t->instrs[t->count] = instr;
  return &t->instrs[t->count++];
}

// ---- Checks that hold for every run

typedef struct {
  const trial *t;
  bool disorder;
  uint64_t cycle, hash;
  uint32_t started, retired;
  int64_t last_started[WEFT_QUEUE_COUNT], last_retired[WEFT_QUEUE_COUNT];
  int state[WEFT_QUEUE_COUNT];
  uint64_t since[WEFT_QUEUE_COUNT], state_cycles[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];
} event_log;

static void enter_state(event_log *log, int queue, int state, uint64_t cycle) {
  log->state_cycles[queue][log->state[queue]] += cycle - log->since[queue];
  log->state[queue] = state;
  log->since[queue] = cycle;
}

static void observe(void *context, const weft_event *event) {
  event_log *log = context;
  log->disorder |= event->cycle < log->cycle;
  log->cycle = event->cycle;
  uint64_t parts[] = {event->kind, event->queue, event->state, event->index, event->cycle};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) log->hash = log->hash * 1000003 + parts[i];
  if (event->kind == WEFT_EVENT_STATE) {
    enter_state(log, event->queue, event->state, event->cycle);
    return;
  }
  bool starts = event->kind == WEFT_EVENT_START;
  int64_t *last = starts ? &log->last_started[event->queue] : &log->last_retired[event->queue];
  log->disorder |= event->index >= log->t->count || event->index <= *last ||
                   (!starts && event->index > log->last_started[event->queue]);
  *last = event->index;
  *(starts ? &log->started : &log->retired) += 1;
}

static weft_status check_events(event_log *log, const trial_outcome *outcome) {
  const weft_counters *counters = &outcome->counters;
  if (log->disorder) return WEFT_FAIL(WEFT_MISMATCH, "events came out of order");
  if (outcome->status != WEFT_OK) return WEFT_OK;
  if (log->started != log->t->count || log->retired != log->t->count || log->cycle > counters->cycles) {
    return WEFT_FAIL(WEFT_MISMATCH,
                     "of %u instructions in %" PRIu64 " cycles, %u started and %u retired by cycle %" PRIu64,
                     log->t->count, counters->cycles, log->started, log->retired, log->cycle);
  }
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
    enter_state(log, queue, WEFT_STATE_IDLE, counters->cycles);
    for (int state = 0; state < WEFT_STATE_COUNT; state++) {
      if (log->state_cycles[queue][state] == counters->state_cycles[queue][state]) continue;
      return WEFT_FAIL(WEFT_MISMATCH, "%s spent %" PRIu64 " cycles in %s by its counter, and %" PRIu64 " by its events",
                       weft_queue_values[queue].name, counters->state_cycles[queue][state],
                       weft_state_values[state].name, log->state_cycles[queue][state]);
    }
  }
  return WEFT_OK;
}

// The region that holds this byte of the image, or -1.
static int region_at(const trial *t, uint32_t at) {
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (at - t->regions[r].base < t->regions[r].bytes) return r;
  }
  return -1;
}

static weft_status check_guards(const trial *t, const trial_outcome *outcome) {
  for (uint32_t at = 0; at < t->image_bytes; at++) {
    if (outcome->image[at] == t->image[at]) continue;
    int region = region_at(t, at);
    if (region < 0 || !t->regions[region].writable) {
      return WEFT_FAIL(WEFT_MISMATCH, "byte %u of the image was written, outside the writable regions", at);
    }
  }
  return WEFT_OK;
}

// ---- Running

weft_status trial_encode(const trial *t, uint32_t index, uint8_t bytes[WEFT_INSTR_BYTES]) {
  if (t->instrs[index].header.opcode == TRIAL_ILLEGAL) {
    memcpy(bytes, t->illegal, WEFT_INSTR_BYTES);
  } else {
    WEFT_TRY(weft_error_at(weft_encode(&t->instrs[index], bytes), "instruction %u", index));
  }
  uint32_t bit = t->flipped_bit - 1 - 8 * WEFT_INSTR_BYTES * index;
  if (bit < 8 * WEFT_INSTR_BYTES) bytes[bit / 8] ^= 1 << bit % 8;
  return WEFT_OK;
}

void trial_decode(trial *t, uint32_t index, const uint8_t bytes[WEFT_INSTR_BYTES]) {
  if (weft_decode(bytes, &t->instrs[index]) == WEFT_OK) return;
  t->instrs[index] = (weft_instr){.header.opcode = TRIAL_ILLEGAL};
  memcpy(t->illegal, bytes, WEFT_INSTR_BYTES);
}

static weft_status load_code(const trial *t, weft_device *device, weft_code **code) {
  uint8_t bytes[TRIAL_INSTRUCTIONS * WEFT_INSTR_BYTES];
  for (uint32_t i = 0; i < t->count; i++) WEFT_TRY(trial_encode(t, i, bytes + i * WEFT_INSTR_BYTES));
  return weft_device_load_code(device, &t->config, bytes, t->count, code);
}

// The driver pulls the pin only for a run that has failed without a fault, so this makes the run one.
static weft_status run_until_reset(weft_device *device, const weft_job *job, const weft_wait_options *options,
                                   weft_counters *counters) {
  WEFT_TRY(weft_device_submit(device, job));
  weft_status status = weft_device_wait(device, options);
  WEFT_TRY(weft_device_counters(device, counters));
  if (status == WEFT_TIMEOUT) device->core.state = WEFT_CORE_FAILED;
  WEFT_TRY(weft_error_at(weft_device_recover(device), "the recovery failed"));
  return status;
}

static weft_status run_loaded(const trial *t, weft_device *device, const weft_code *code, weft_address image,
                              trial_outcome *outcome) {
  event_log log = {.t = t};
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) log.last_started[queue] = log.last_retired[queue] = -1;
  weft_job job = {.size = sizeof job, .code = code, .count = t->count, .observer = observe, .observer_context = &log};
  for (int r = 0; r < WEFT_REGIONS; r++) {
    weft_region own = t->regions[r];
    if (own.bytes) job.regions[r] = (weft_region){image + own.base - t->reach, own.bytes + t->reach, own.writable};
  }
  WEFT_TRY(weft_device_write(device, image, t->image, t->image_bytes));
  weft_address errors = (t->error_in_code ? weft_code_address(code) : image) + t->error_offset;
  WEFT_TRY(weft_device_inject_errors(device, errors, t->error_bytes));

  weft_wait_options options = {.size = sizeof options,
                               .cycle_limit = t->cycle_limit ? t->cycle_limit : TRIAL_CYCLE_LIMIT};
  outcome->counters = (weft_counters){.size = sizeof outcome->counters};
  outcome->fault = (weft_fault){.size = sizeof outcome->fault};
  device->sim.may_race = t->may_race;
  outcome->status = (t->pulls_reset ? run_until_reset : weft_device_run)(device, &job, &options, &outcome->counters);
  outcome->event_hash = log.hash;
  snprintf(outcome->message, sizeof outcome->message, "%s", outcome->status == WEFT_OK ? "success" : weft_last_error());

  WEFT_TRY(weft_device_inject_errors(device, 0, 0));
  WEFT_TRY(weft_device_fault(device, &outcome->fault));
  WEFT_TRY(weft_device_read(device, outcome->image, image, t->image_bytes));
  if (strstr(outcome->message, "recovery failed")) return WEFT_FAIL(WEFT_MISMATCH, "%s", outcome->message);
  if (outcome->status == WEFT_MISMATCH) return WEFT_OK;  // lockstep has said more than these checks could
  WEFT_TRY(check_guards(t, outcome));
  return check_events(&log, outcome);
}

weft_status trial_run(const trial *t, weft_device *device, trial_outcome *outcome) {
  weft_address block;
  weft_code *code = NULL;
  WEFT_TRY(weft_device_allocate(device, (size_t)t->lead + t->image_bytes + PAGE, &block));
  weft_status status = load_code(t, device, &code);
  if (status == WEFT_OK) status = run_loaded(t, device, code, (block + t->lead + PAGE - 1) / PAGE * PAGE, outcome);
  weft_device_unload_code(device, code);
  weft_device_free(device, block);
  return status;
}

static weft_status wrong_ending(const trial_outcome *got, const trial_outcome *expected) {
  if (got->status == WEFT_TIMEOUT && expected->status != WEFT_TIMEOUT)
    return WEFT_FAIL(WEFT_MISMATCH, "it hangs: %s", got->message);
  if (got->status == WEFT_MISMATCH || expected->status == WEFT_OK) return WEFT_FAIL(WEFT_MISMATCH, "%s", got->message);
  return WEFT_FAIL(WEFT_MISMATCH, "got \"%s\", expected \"%s\"", got->message, expected->message);
}

weft_status trial_compare(const trial *t, const trial_outcome *got, const trial_outcome *expected) {
  if (got->status != expected->status || got->fault.cause != expected->fault.cause ||
      got->fault.index != expected->fault.index) {
    return wrong_ending(got, expected);
  }
  if (got->status != WEFT_OK) return WEFT_OK;
  for (uint32_t at = 0; at < t->image_bytes; at++) {
    if (got->image[at] == expected->image[at]) continue;
    int region = region_at(t, at);
    return WEFT_FAIL(WEFT_MISMATCH, "byte %u of region %d is 0x%02x, expected 0x%02x", at - t->regions[region].base,
                     region, got->image[at], expected->image[at]);
  }
  const weft_counters *a = &got->counters, *b = &expected->counters;
  if (a->macs == b->macs && a->bytes_loaded == b->bytes_loaded && a->bytes_stored == b->bytes_stored) return WEFT_OK;
  return WEFT_FAIL(WEFT_MISMATCH,
                   "MACs, bytes loaded and bytes stored are %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", expected %" PRIu64
                   ", %" PRIu64 ", %" PRIu64,
                   a->macs, a->bytes_loaded, a->bytes_stored, b->macs, b->bytes_loaded, b->bytes_stored);
}

static weft_status compare_count(const char *name, uint64_t got, uint64_t expected) {
  return got == expected ? WEFT_OK
                         : WEFT_FAIL(WEFT_MISMATCH, "%s: %" PRIu64 ", expected %" PRIu64, name, got, expected);
}

weft_status trial_compare_timing(const trial_outcome *got, const trial_outcome *expected) {
  if (got->status == WEFT_TIMEOUT && expected->status == WEFT_TIMEOUT) return WEFT_OK;
  if (strcmp(got->message, expected->message) != 0) {
    return WEFT_FAIL(WEFT_MISMATCH, "got \"%s\", expected \"%s\"", got->message, expected->message);
  }
  const weft_counters *a = &got->counters, *b = &expected->counters;
  WEFT_TRY(compare_count("cycles", a->cycles, b->cycles));
  WEFT_TRY(compare_count("MACs", a->macs, b->macs));
  WEFT_TRY(compare_count("bytes loaded", a->bytes_loaded, b->bytes_loaded));
  WEFT_TRY(compare_count("bytes stored", a->bytes_stored, b->bytes_stored));
  for (int i = 0; i < WEFT_QUEUE_COUNT * WEFT_STATE_COUNT; i++) {
    int queue = i / WEFT_STATE_COUNT, state = i % WEFT_STATE_COUNT;
    weft_status status =
        compare_count(weft_state_values[state].name, a->state_cycles[queue][state], b->state_cycles[queue][state]);
    WEFT_TRY(weft_error_at(status, "%s", weft_queue_values[queue].name));
  }
  return compare_count("the hash of the events", got->event_hash, expected->event_hash);
}
