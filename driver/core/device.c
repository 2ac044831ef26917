// Opening and closing, and the settings of a simulated device.
#include "driver/core/device.h"

#include <stdlib.h>
#include <string.h>

enum { ERROR_LINE = 64 };

static weft_status identify(weft_device *device) {
  sim_device *sim = &device->sim;
  uint32_t id, version, value;
  WEFT_TRY(sim->backend->read(sim, WEFT_REG_ID, &id));
  WEFT_TRY(sim->backend->read(sim, WEFT_REG_VERSION, &version));
  if (id != WEFT_ID || version != WEFT_ISA_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the core has id 0x%x and version %u; this driver is for 0x%x and %d", id,
                     version, WEFT_ID, WEFT_ISA_VERSION);
  }
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    WEFT_TRY(sim->backend->read(sim, WEFT_REG_PARAMETERS + 4 * i, &value));
    WEFT_TRY(weft_config_set(&device->config, i, value));
  }
  return WEFT_OK;
}

static weft_status start(weft_device *device, const weft_device_options *options) {
  WEFT_TRY(sim_open(&device->sim, options));
  device->heap.capacity = device->sim.memory.size;
  device->fault = NO_FAULT;
  WEFT_TRY(identify(device));
  return options->waves ? weft_device_start_waves(device, options->waves) : device_start_environment_waves(device);
}

weft_status weft_device_open(const weft_device_options *options, weft_device **opened) {
  REQUIRE(opened);
  *opened = NULL;
  weft_device_options whole;
  WEFT_TRY(arguments_take_struct(&whole, sizeof whole, options, "weft_device_options"));
  weft_device *device = calloc(1, sizeof *device);
  if (!device) return WEFT_OUT_OF_MEMORY();
  pthread_mutex_init(&device->lock, NULL);
  weft_status status = start(device, &whole);
  if (status == WEFT_OK) {
    *opened = device;
  } else {
    weft_device_close(device);
  }
  return status;
}

void weft_device_close(weft_device *device) {
  if (!device) return;
  // A caller may close on its way out of a failure, whose message must outlive this.
  char *message = strdup(weft_last_error());
  sim_close(&device->sim);
  if (message) weft_set_error("%s", message);
  free(message);
  for (weft_code *code = device->codes, *next; code; code = next) {
    next = code->next;
    free(code);
  }
  heap_destroy(&device->heap);
  pthread_mutex_destroy(&device->lock);
  free(device);
}

const weft_config *weft_device_config(const weft_device *device) { return &device->config; }

const char *weft_device_backend(const weft_device *device) { return device->sim.backend->name; }

const char *weft_device_rtl_hash(const weft_device *device) { return device->sim.rtl_hash; }

static weft_status set_timing(weft_device *device, uint32_t latency, uint64_t stall_seed) {
  WEFT_TRY(device_check_idle(device));
  return sim_set_timing(&device->sim, latency, stall_seed);
}

weft_status weft_device_set_timing(weft_device *device, uint32_t memory_latency, uint64_t stall_seed) {
  return WITH_DEVICE(device, set_timing(device, memory_latency, stall_seed));
}

static weft_status inject_errors(sim_memory *memory, uint64_t address, uint64_t bytes) {
  memory->error_start = address / ERROR_LINE * ERROR_LINE;
  memory->error_end = bytes ? (address + bytes + ERROR_LINE - 1) / ERROR_LINE * ERROR_LINE : 0;
  return WEFT_OK;
}

weft_status weft_device_inject_errors(weft_device *device, weft_address address, uint32_t bytes) {
  return WITH_DEVICE(device, inject_errors(&device->sim.memory, address, bytes));
}
