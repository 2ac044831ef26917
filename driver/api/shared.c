#include "driver/api/shared.h"

#include <inttypes.h>
#include <stdlib.h>

#include "driver/api/device.h"
#include "driver/api/model.h"
#include "driver/base/hosted/pool.h"

typedef struct open_device {
  struct open_device *next;
  weft_device *device;
} open_device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
  weft_device *device;
  weft_compile_options compiling;
  pool memory;  // of `compiling`
  weft_report totals;
  open_device *devices;  // it, and those beside it
  shared_tenant *tenants;
} shared;

void shared_lock(void) { pthread_mutex_lock(&lock); }

weft_status shared_unlock(weft_status status) {
  pthread_mutex_unlock(&lock);
  return status;
}

// Frameworks leave without destroying their sessions. The devices stay open, since arrays may outlive this.
static void finish_waves(void) {
  if (pthread_mutex_trylock(&lock) != 0) return;
  for (open_device *entry = shared.devices; entry; entry = entry->next) {
    if (pthread_mutex_trylock(&entry->device->lock) != 0) continue;
    pthread_mutex_unlock(&entry->device->lock);
    (void)!weft_device_stop_waves(entry->device);
  }
  pthread_mutex_unlock(&lock);
}

static void register_finish(void) { atexit(finish_waves); }

weft_status shared_open_beside(const weft_device_options *options, weft_device **device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  open_device *entry = malloc(sizeof *entry);
  weft_status status = entry ? weft_device_open(options, device) : WEFT_OUT_OF_MEMORY();
  if (status != WEFT_OK) return free(entry), status;
  pthread_once(&once, register_finish);
  (*device)->totals = &shared.totals;
  *entry = (open_device){shared.devices, *device};
  shared.devices = entry;
  return WEFT_OK;
}

void shared_close_beside(weft_device *device) {
  if (!device) return;
  open_device **link = &shared.devices;
  while ((*link)->device != device) link = &(*link)->next;
  open_device *entry = *link;
  *link = entry->next;
  free(entry);
  weft_device_close(device);
}

weft_status shared_device(weft_device **device) {
  REQUIRE(device);
  if (!shared.device) WEFT_TRY(shared_open_beside(NULL, &shared.device));
  *device = shared.device;
  return WEFT_OK;
}

weft_status weft_shared_device(weft_device **device) { return WITH_SHARED(shared_device(device)); }

const char *shared_backend(void) {
  const char *chosen = shared.device ? weft_device_backend(shared.device) : getenv("WEFT_BACKEND");
  return chosen && *chosen ? chosen : "rtl";
}

const weft_compile_options *shared_compiling(void) { return &shared.compiling; }

// ---- Tenants

weft_status shared_admit(shared_tenant *tenant, weft_device *device, weft_program *p) {
  *tenant = (shared_tenant){.device = device, .program = p};
  shared_tenant **end = &shared.tenants;
  while (*end) end = &(*end)->next;
  *end = tenant;
  weft_status status = weft_model_load(device, p, &tenant->model);
  if (status != WEFT_OK) shared_evict(tenant);
  return status;
}

void shared_evict(shared_tenant *tenant) {
  if (!tenant->device) return;
  shared_tenant **link = &shared.tenants;
  while (*link != tenant) link = &(*link)->next;
  *link = tenant->next;
  weft_model_unload(tenant->model);
  weft_program_destroy(tenant->program);
  *tenant = (shared_tenant){0};
}

static weft_status vacate(void) {
  for (shared_tenant *tenant = shared.tenants, *next; tenant; tenant = next) {
    next = tenant->next;
    if (tenant->device == shared.device) shared_evict(tenant);
  }
  return WEFT_OK;
}

void weft_shared_vacate(void) { WITH_SHARED(vacate()); }

// ---- Reports

static weft_status print_reports(char **json) {
  REQUIRE(json);
  text_buffer text = {0};
  text_printf(&text, "[");
  for (const shared_tenant *tenant = shared.tenants; tenant; tenant = tenant->next) {
    if (!weft_model_report(tenant->model)->samples) continue;
    if (text.size > 1) text_printf(&text, ",");
    model_report_json(tenant->model, &text);
  }
  text_printf(&text, "]\n");
  return text_hand_over(&text, json);
}

weft_status weft_shared_reports_json(char **json) { return WITH_SHARED(print_reports(json)); }

static weft_status clear_reports(void) {
  for (shared_tenant *tenant = shared.tenants; tenant; tenant = tenant->next) weft_model_clear_report(tenant->model);
  return WEFT_OK;
}

void weft_shared_clear_reports(void) { WITH_SHARED(clear_reports()); }

// ---- Opening afresh

static weft_status close_shared(void) {
  vacate();
  uint64_t held = shared.device ? weft_device_allocated_bytes(shared.device) : 0;
  if (held) return WEFT_FAIL(WEFT_BAD_INPUT, "%" PRIu64 " bytes of the shared device's memory are still in use", held);
  shared_close_beside(shared.device);
  shared.device = NULL;
  shared.compiling = (weft_compile_options){0};
  pool_free(&shared.memory);
  device_take_totals(&shared.totals, NULL, true);
  return clear_reports();
}

weft_status weft_shared_close(void) { return WITH_SHARED(close_shared()); }

static weft_status keep_path(const char **path) {
  return !*path || (*path = pool_format(&shared.memory, "%s", *path)) ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status reopen(const weft_device_options *options, const weft_compile_options *given, weft_device **device) {
  REQUIRE(device);
  weft_compile_options whole;
  WEFT_TRY(arguments_take_struct(&whole, sizeof whole, given, "weft_compile_options"));
  WEFT_TRY(close_shared());
  WEFT_TRY(keep_path(&whole.tuning_file));
  WEFT_TRY(keep_path(&whole.denylist_file));
  WEFT_TRY(shared_open_beside(options, &shared.device));
  shared.compiling = (weft_compile_options){
      .tuning_file = whole.tuning_file, .denylist_file = whole.denylist_file, .memory_latency = whole.memory_latency};
  return shared_device(device);
}

weft_status weft_shared_open(const weft_device_options *options, const weft_compile_options *compiling,
                             weft_device **device) {
  return WITH_SHARED(reopen(options, compiling, device));
}
