// The process's one core: its options, what lives in its memory, and what it has run.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "driver/pjrt/plugin.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
  char *backend, *tuning_file, *denylist_file, *operator_log;
  uint64_t latency, stall_seed;
  weft_pin pin;
  weft_device *device;
  core_tenant *tenants;
  weft_report totals;
  const core_tenant *latest;  // of the latest execution
  int latest_count;
  char *latest_json;  // its report, once one of them has been unloaded
} core = {.pin.layer = -1};

void core_lock(void) { pthread_mutex_lock(&lock); }

weft_status core_unlock(weft_status status) {
  pthread_mutex_unlock(&lock);
  return status;
}

// On func the latency is only for the compiler.
static weft_status apply_timing(weft_device *device) {
  bool timed = strcmp(weft_device_backend(device), "func") != 0;
  return weft_device_set_timing(device, timed ? (uint32_t)core.latency : 0, core.stall_seed);
}

static weft_status open_device(const char *backend, weft_device **device) {
  WEFT_TRY(weft_device_open(&(weft_device_options){sizeof(weft_device_options), .backend = backend}, device));
  weft_status status = apply_timing(*device);
  if (status == WEFT_OK) return status;
  weft_device_close(*device);
  *device = NULL;
  return status;
}

// Python leaves without destroying its clients, and an open device may have waves to finish or a child to stop.
static void close_at_exit(void) {
  if (pthread_mutex_trylock(&lock) != 0) return;
  for (core_tenant *tenant; (tenant = core.tenants);) core_release(tenant);
  weft_device_close(core.device);
  core.device = NULL;
  core_unlock(WEFT_OK);
}

static void register_close(void) { atexit(close_at_exit); }

weft_status core_device(weft_device **device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!core.device) WEFT_TRY(open_device(core.backend, &core.device));
  pthread_once(&once, register_close);
  *device = core.device;
  return WEFT_OK;
}

uint64_t core_allocated_bytes(void) { return core.device ? weft_device_allocated_bytes(core.device) : 0; }

weft_status core_compile_options(weft_compile_options *options) {
  weft_device *device;
  WEFT_TRY(core_device(&device));
  *options = (weft_compile_options){sizeof *options,
                                    weft_device_config(device),
                                    core.tuning_file,
                                    core.denylist_file,
                                    &core.pin,
                                    .pin_count = core.pin.algorithm != 0,
                                    .memory_latency = (int)core.latency};
  return WEFT_OK;
}

static void enlist(core_tenant *tenant) {
  if (tenant->previous || core.tenants == tenant) return;
  if ((tenant->next = core.tenants)) core.tenants->previous = tenant;
  core.tenants = tenant;
}

weft_status core_allocate(core_tenant *tenant, size_t bytes) {
  weft_device *device;
  WEFT_TRY(core_device(&device));
  WEFT_TRY(weft_device_allocate(device, bytes, &tenant->address));
  tenant->bytes = bytes;
  enlist(tenant);
  return WEFT_OK;
}

weft_status core_load(core_tenant *tenant, const weft_program *program) {
  weft_device *device;
  WEFT_TRY(core_device(&device));
  if (tenant->model) return WEFT_OK;
  WEFT_TRY(weft_model_load(device, program, &tenant->model));
  enlist(tenant);
  weft_status status = core.operator_log ? weft_model_log_operators(tenant->model, core.operator_log) : WEFT_OK;
  if (status != WEFT_OK) core_release(tenant);
  return status;
}

static void set_latest(const core_tenant *tenants, int count) {
  free(core.latest_json);
  core.latest = tenants, core.latest_count = count, core.latest_json = NULL;
}

static weft_status append_text(char **json, const char *more) {
  size_t size = *json ? strlen(*json) : 0;
  char *longer = realloc(*json, size + strlen(more) + 1);
  if (!longer) return WEFT_OUT_OF_MEMORY();
  memcpy((*json = longer) + size, more, strlen(more) + 1);
  return WEFT_OK;
}

static weft_status append_reports(char **json) {
  for (int i = 0; i < core.latest_count; i++) {
    if (!weft_model_report(core.latest[i].model)->samples) continue;
    char *report;
    WEFT_TRY(append_text(json, *json ? "," : "["));
    WEFT_TRY(weft_model_report_json(core.latest[i].model, &report));
    weft_status status = append_text(json, report);
    free(report);
    WEFT_TRY(status);
  }
  return append_text(json, "]\n");
}

static weft_status report_latest(char **json) {
  weft_status status = core.latest_count == 1 ? weft_model_report_json(core.latest->model, json) : append_reports(json);
  if (status != WEFT_OK) free(*json), *json = NULL;
  return status;
}

static bool is_latest(const core_tenant *tenant) {
  return (uintptr_t)tenant - (uintptr_t)core.latest < core.latest_count * sizeof *tenant;
}

static void unload(core_tenant *tenant) {
  if (is_latest(tenant)) {
    (void)report_latest(&core.latest_json);
    core.latest = NULL, core.latest_count = 0;
  }
  weft_model_unload(tenant->model);
  tenant->model = NULL;
}

void core_release(core_tenant *tenant) {
  if (!tenant->previous && core.tenants != tenant) return;
  unload(tenant);
  weft_device_free(core.device, tenant->address);
  *(tenant->previous ? &tenant->previous->next : &core.tenants) = tenant->next;
  if (tenant->next) tenant->next->previous = tenant->previous;
  *tenant = (core_tenant){0};
}

static void add_report(const weft_report *report) {
  weft_cost *sum = &core.totals.cost;
  const weft_cost *cost = &report->cost;
  core.totals.counted_macs += report->counted_macs;
  core.totals.sim_seconds += report->sim_seconds;
  sum->macs += cost->macs, sum->host_macs += cost->host_macs, sum->host_elements += cost->host_elements;
  sum->bytes_loaded += cost->bytes_loaded, sum->bytes_stored += cost->bytes_stored;
  sum->cycles = sum->cycles < 0 || cost->cycles < 0 ? -1 : sum->cycles + cost->cycles;
}

void core_begin_execution(const core_tenant *tenants, int count) {
  set_latest(NULL, 0);
  for (int i = 0; i < count; i++) weft_model_clear_report(tenants[i].model);
}

void core_end_execution(const core_tenant *tenants, int count) {
  set_latest(tenants, count);
  for (int i = 0; i < count; i++)
    if (weft_model_report(tenants[i].model)->samples) add_report(weft_model_report(tenants[i].model));
  core.totals.samples++;
}

static weft_status copy_buffers(weft_device *to) {
  for (core_tenant *tenant = core.tenants; tenant; tenant = tenant->next) {
    if (!tenant->address) continue;
    WEFT_TRY(weft_device_allocate(to, tenant->bytes, &tenant->moved_to));
    void *bytes;
    WEFT_TRY(weft_device_map(core.device, tenant->address, tenant->bytes, &bytes));
    WEFT_TRY(weft_device_write(to, tenant->moved_to, bytes, tenant->bytes));
  }
  return WEFT_OK;
}

// A failure leaves everything on the old back end.
static weft_status move_to_backend(const char *backend) {
  weft_device *device;
  WEFT_TRY(open_device(backend, &device));
  weft_status status = copy_buffers(device);
  if (status != WEFT_OK) {
    weft_device_close(device);
    return status;
  }
  for (core_tenant *tenant = core.tenants; tenant; tenant = tenant->next) {
    unload(tenant);
    tenant->address = tenant->moved_to;
  }
  weft_device_close(core.device);
  core.device = device;
  return core_device(&device);
}

static weft_status set_text(char **option, const char *value) {
  char *copy = value ? strdup(value) : NULL;
  if (value && !copy) return WEFT_OUT_OF_MEMORY();
  free(*option);
  *option = copy;
  return WEFT_OK;
}

static weft_status parse_number(const char *key, const char *value, uint64_t most, uint64_t *number) {
  char *end = NULL;
  errno = 0;
  uint64_t parsed = value ? strtoull(value, &end, 10) : 0;
  if (value && (*value < '0' || *value > '9' || *end || errno || parsed > most))
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a whole number from 0 to %llu, got '%s'", key,
                     (unsigned long long)most, value);
  *number = parsed;
  return WEFT_OK;
}

static weft_status set_timing(const char *key, const char *value, uint64_t most, uint64_t *option) {
  uint64_t earlier = *option;
  WEFT_TRY(parse_number(key, value, most, option));
  weft_status status = core.device ? apply_timing(core.device) : WEFT_OK;
  if (status != WEFT_OK) *option = earlier;
  return status;
}

static weft_status set_option(const char *key, const char *value) {
  if (strcmp(key, "backend") == 0) {
    WEFT_TRY(move_to_backend(value));
    return set_text(&core.backend, value);
  }
  if (strcmp(key, "latency") == 0) return set_timing(key, value, WEFT_LATENCY_LIMIT, &core.latency);
  if (strcmp(key, "stall_seed") == 0) return set_timing(key, value, UINT64_MAX, &core.stall_seed);
  if (strcmp(key, "tuning_file") == 0) return set_text(&core.tuning_file, value);
  if (strcmp(key, "denylist_file") == 0) return set_text(&core.denylist_file, value);
  if (strcmp(key, "operator_log") == 0) {
    for (core_tenant *tenant = core.tenants; tenant; tenant = tenant->next) unload(tenant);
    return set_text(&core.operator_log, value);
  }
  if (strcmp(key, "algorithm") == 0) {
    int algorithm = 0;
    if (value && strcmp(value, "0") != 0) WEFT_TRY(weft_algorithm_parse(value, &algorithm));
    core.pin.algorithm = algorithm;
    return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT,
                   "there is no option '%s'; there are backend, latency, stall_seed, operator_log, tuning_file, "
                   "denylist_file and algorithm",
                   key);
}

weft_status weft_pjrt_set(const char *key, const char *value) {
  core_lock();
  return core_unlock(set_option(key, value));
}

weft_status weft_pjrt_device(weft_device **device) {
  core_lock();
  return core_unlock(core_device(device));
}

void weft_pjrt_totals(weft_report *totals, size_t size, bool reset) {
  memset(totals, 0, size);
  core_lock();
  memcpy(totals, &core.totals, size < sizeof core.totals ? size : sizeof core.totals);
  if (reset) core.totals = (weft_report){0};
  core_unlock(WEFT_OK);
}

weft_status weft_pjrt_report_json(char **json) {
  *json = NULL;
  core_lock();
  return core_unlock(core.latest ? report_latest(json) : set_text(json, core.latest_json));
}
