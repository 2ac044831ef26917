#include "sim/backend.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "driver/base/layer_tag.h"
#include "sim/settings.h"

enum { MOST_BACKENDS = 8, MEMORY_GRAIN = 4096, SHARES_OF_LIMIT = 8 };
static const uint64_t DEFAULT_MEMORY_BYTES = UINT64_C(1) << 31, MOST_MEMORY_BYTES = UINT64_C(1) << 32;

// Filled by constructors, before any thread runs, and kept in order of name.
static const sim_backend *backends[MOST_BACKENDS];
static int backend_count;

void sim_register(const sim_backend *backend) {
  if (backend_count == MOST_BACKENDS) return;
  int at = backend_count++;
  for (; at > 0 && strcmp(backends[at - 1]->name, backend->name) > 0; at--) backends[at] = backends[at - 1];
  backends[at] = backend;
}

const char *weft_backend_name(int index) { return index >= 0 && index < backend_count ? backends[index]->name : NULL; }

const char *weft_backend_summary(int index) { return weft_backend_name(index) ? backends[index]->summary : NULL; }

static weft_status find_backend(const char *name, const sim_backend **found) {
  if (!name) name = getenv("WEFT_BACKEND");
  if (!name || !*name) name = "rtl";
  char known[128] = "";
  for (int i = 0; i < backend_count; i++) {
    *found = backends[i];
    if (strcmp(name, backends[i]->name) == 0) return WEFT_OK;
    snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "", backends[i]->name);
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "unknown back end \"%s\"; this build has %s", name, known);
}

static weft_status check_options(const sim_backend *backend, const weft_device_options *options) {
  if (options->config) WEFT_TRY(weft_config_check(options->config));
  if (options->memory_bytes > MOST_MEMORY_BYTES || options->memory_bytes % MEMORY_GRAIN != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "memory_bytes is %" PRIu64 "; expected a multiple of %d, up to 4 GiB",
                     options->memory_bytes, MEMORY_GRAIN);
  }
  WEFT_TRY(settings_check_options(backend->name, options));
  return settings_check_environment(backend->name);
}

weft_status sim_set_timing(sim_device *device, uint32_t latency, uint64_t stall_seed) {
  if (latency > WEFT_LATENCY_LIMIT) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the memory latency is %u cycles, over the limit of %d", latency,
                     WEFT_LATENCY_LIMIT);
  }
  weft_device_options timing = {.memory_latency = latency, .stall_seed = stall_seed};
  if (device->backend) WEFT_TRY(settings_check_options(device->backend->name, &timing));
  device->memory.latency = latency ? latency : WEFT_REFERENCE_LATENCY;
  device->memory.stall_seed = stall_seed;
  return WEFT_OK;
}

// Under a limit on the address space, this leaves room for the host's own copies and for further devices.
static uint64_t default_memory_bytes(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur / SHARES_OF_LIMIT > DEFAULT_MEMORY_BYTES) {
    return DEFAULT_MEMORY_BYTES;
  }
  return limit.rlim_cur / SHARES_OF_LIMIT / MEMORY_GRAIN * MEMORY_GRAIN;
}

weft_status sim_open(sim_device *device, const weft_device_options *options) {
  *device = (sim_device){.blamed = -1, .rtl_hash = weft_rtl_hash()};
  const sim_backend *backend;
  WEFT_TRY(find_backend(options->backend, &backend));
  WEFT_TRY(check_options(backend, options));
  WEFT_TRY(sim_memory_create(&device->memory, options->memory_bytes ? options->memory_bytes : default_memory_bytes()));
  weft_status status = sim_set_timing(device, options->memory_latency, options->stall_seed);
  if (status == WEFT_OK) {
    device->backend = backend;
    status = backend->open(device, options);
  }
  if (status != WEFT_OK) sim_close(device);
  return status;
}

void sim_close(sim_device *device) {
  if (device->backend) device->backend->close(device);
  sim_memory_destroy(&device->memory);
  *device = (sim_device){0};
}

int sim_layer_of(const sim_device *device, uint32_t index) {
  if (!device->code || index >= device->count) return -1;
  return layer_tag(device->code + (size_t)index * WEFT_INSTR_BYTES);
}

static void report_instruction(sim_device *device, weft_event_kind kind, int queue, uint32_t index, uint64_t cycle) {
  if (!device->watch.observer) return;
  weft_event event = {.kind = kind,
                      .queue = queue,
                      .layer = sim_layer_of(device, index),
                      .index = device->first_index + index,
                      .cycle = cycle};
  device->watch.observer(device->watch.observer_context, &event);
}

void sim_report_start(sim_device *device, int queue, uint32_t index, uint64_t cycle) {
  report_instruction(device, WEFT_EVENT_START, queue, index, cycle);
}

void sim_report_retire(sim_device *device, int queue, uint32_t index, uint64_t cycle) {
  device->retired++;
  report_instruction(device, WEFT_EVENT_RETIRE, queue, index, cycle);
}

void sim_report_state(sim_device *device, int queue, int state, uint64_t cycle) {
  if (!device->watch.observer) return;
  weft_event event = {.kind = WEFT_EVENT_STATE, .queue = queue, .state = state, .cycle = cycle};
  device->watch.observer(device->watch.observer_context, &event);
}
