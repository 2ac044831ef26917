// Opening and closing, and the settings of a simulated device.
#include "driver/api/device.h"

#include <stdlib.h>
#include <string.h>

enum { ERROR_LINE = 64 };

static weft_status open_core(weft_device *device, const weft_platform *platform) {
  WEFT_TRY(weft_core_open(&device->core, platform));
  return weft_error_at(weft_config_check(&device->core.config), "the core's registers");
}

static weft_status open_simulator(weft_device *device, const weft_device_options *options, const device_hook *hook) {
  if (options->memory) return WEFT_FAIL(WEFT_BAD_INPUT, "`memory` needs a `platform`; a back end has its own");
  WEFT_TRY(sim_open(&device->sim, options));
  device->memory = device->sim.memory.bytes;
  device->heap.capacity = device->sim.memory.size;
  WEFT_TRY(options->waves ? weft_device_start_waves(device, options->waves) : device_start_environment_waves(device));
  if (hook && hook->call) WEFT_TRY(hook->call(hook->context, device));
  weft_platform platform = sim_platform(&device->sim);
  WEFT_TRY(open_core(device, &platform));
  // A core with wide addresses gets its memory at their very top, so that every run uses them.
  device->window = device->sim.memory.origin =
      (UINT64_MAX >> (64 - device->core.config.address_bits)) & ~(uint64_t)UINT32_MAX;
  return WEFT_OK;
}

static bool asks_for_simulator(const weft_device_options *o) {
  return o->backend || o->core || o->memory_latency || o->stall_seed || o->power_on_seed || o->timing_only ||
         o->lockstep || o->waves || o->netlist;
}

static weft_status open_platform(weft_device *device, const weft_device_options *options) {
  if (asks_for_simulator(options)) return WEFT_FAIL(WEFT_BAD_INPUT, "a `platform` takes no option of the simulators");
  if (!options->memory || !options->memory_bytes) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "a `platform` needs `memory` and `memory_bytes`");
  }
  const weft_platform *platform = options->platform;
  WEFT_TRY(open_core(device, platform));
  uint64_t base;
  WEFT_TRY(platform->translate(platform->context, options->memory, options->memory_bytes, &base));
  if ((base | (uintptr_t)options->memory) % WEFT_ALIGNMENT || ((base + options->memory_bytes - 1) ^ base) >> 32) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "`memory` must be aligned to %d bytes, and cross no multiple of 4 GiB",
                     WEFT_ALIGNMENT);
  }
  device->memory = options->memory;
  device->window = base & ~(uint64_t)UINT32_MAX;
  device->heap = (heap){.base = base - device->window, .capacity = options->memory_bytes};
  return options->config ? weft_config_match(options->config, &device->core.config) : WEFT_OK;
}

weft_status device_open(const weft_device_options *options, const device_hook *hook, weft_device **opened) {
  REQUIRE(opened);
  *opened = NULL;
  weft_device_options whole;
  WEFT_TRY(arguments_take_struct(&whole, sizeof whole, options, "weft_device_options"));
  weft_device *device = calloc(1, sizeof *device);
  if (!device) return WEFT_OUT_OF_MEMORY();
  pthread_mutex_init(&device->lock, NULL);
  device->fault = NO_FAULT;
  device->totals = &device->own_totals;
  weft_status status = whole.platform ? open_platform(device, &whole) : open_simulator(device, &whole, hook);
  if (status == WEFT_OK) {
    *opened = device;
  } else {
    weft_device_close(device);
  }
  return status;
}

weft_status weft_device_open(const weft_device_options *options, weft_device **opened) {
  return device_open(options, NULL, opened);
}

void weft_device_close(weft_device *device) {
  if (!device) return;
  // A caller may close on its way out of a failure, whose message must outlive this.
  char *message = strdup(weft_last_error());
  // A chip would go on writing the caller's memory.
  if (!device->sim.backend) (void)!weft_core_recover(&device->core);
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

const weft_config *weft_device_config(const weft_device *device) { return &device->core.config; }

const char *weft_device_backend(const weft_device *device) {
  return device->sim.backend ? device->sim.backend->name : "platform";
}

const char *weft_device_rtl_hash(const weft_device *device) {
  return device->sim.backend ? device->sim.rtl_hash : "unknown";
}

static weft_status set_timing(weft_device *device, uint32_t latency, uint64_t stall_seed) {
  WEFT_TRY(device_check_simulated(device, "setting the timing"));
  WEFT_TRY(weft_core_check_idle(&device->core));
  return sim_set_timing(&device->sim, latency, stall_seed);
}

weft_status weft_device_set_timing(weft_device *device, uint32_t memory_latency, uint64_t stall_seed) {
  return WITH_DEVICE(device, set_timing(device, memory_latency, stall_seed));
}

static weft_status inject_errors(weft_device *device, uint64_t address, uint64_t bytes) {
  WEFT_TRY(device_check_simulated(device, "injecting errors"));
  sim_memory *memory = &device->sim.memory;
  memory->error_start = address / ERROR_LINE * ERROR_LINE;
  memory->error_end = bytes ? (address + bytes + ERROR_LINE - 1) / ERROR_LINE * ERROR_LINE : 0;
  return WEFT_OK;
}

weft_status weft_device_inject_errors(weft_device *device, weft_address address, uint32_t bytes) {
  return WITH_DEVICE(device, inject_errors(device, address, bytes));
}
