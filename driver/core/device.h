// What the driver's files share.
#ifndef DRIVER_CORE_DEVICE_H
#define DRIVER_CORE_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>

#include "driver/core/arguments.h"
#include "driver/core/heap.h"
#include "sim/backend.h"

struct weft_code {
  weft_code *next;
  weft_address address;
  uint32_t count;
};

typedef enum { RUN_NONE, RUN_UNFINISHED, RUN_FAILED } run_state;

#define NO_FAULT ((weft_fault){.index = -1, .layer = -1, .difference = SIM_NO_DIFFERENCE})

// The registers that describe a job all lie below the counters.
enum { JOB_REGISTER_WORDS = WEFT_REG_CYCLES / 4 };

struct weft_device {
  pthread_mutex_t lock;
  atomic_bool interrupted;
  sim_device sim;
  weft_config config;
  heap heap;
  weft_code *codes;
  bool waves_started;

  run_state state;
  weft_job job;  // the latest
  uint64_t waited;
  double seconds;
  weft_fault fault;

  // What was last written to them, so that a repeated job costs a slow simulator few cycles.
  uint32_t written[JOB_REGISTER_WORDS];
  bool known[JOB_REGISTER_WORDS];
};

static inline weft_status device_unlock(weft_device *device, weft_status status) {
  pthread_mutex_unlock(&device->lock);
  return status;
}

// The value of `call`, made with the device locked.
#define WITH_DEVICE(device, call)                                            \
  (!(device) ? WEFT_FAIL(WEFT_BAD_INPUT, "%s: the device is NULL", __func__) \
             : (pthread_mutex_lock(&(device)->lock), device_unlock(device, call)))

// Fails, naming `what`, unless the range lies within one of the caller's allocations.
WEFT_CHECKED weft_status device_check_range(const weft_device *device, const char *what, weft_address address,
                                            size_t bytes);
WEFT_CHECKED weft_status device_check_code(const weft_device *device, const weft_code *code);
WEFT_CHECKED weft_status device_check_idle(const weft_device *device);

// Starts the waves that $WEFT_WAVES asks for, if any.
WEFT_CHECKED weft_status device_start_environment_waves(weft_device *device);

#endif
