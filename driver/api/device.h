// What the files of the hosted device share. It adds a lock, a heap and a simulator to the freestanding weft_core.
#ifndef DRIVER_API_DEVICE_H
#define DRIVER_API_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>

#include "driver/api/arguments.h"
#include "driver/api/heap.h"
#include "sim/backend.h"
#include "weft_core.h"
#include "weft_model.h"

struct weft_code {
  weft_code *next;
  weft_address address;
  uint32_t count;
};

#define NO_FAULT ((weft_fault){.index = -1, .layer = -1, .difference = SIM_NO_DIFFERENCE})

struct weft_device {
  pthread_mutex_t lock;
  atomic_bool interrupted;
  sim_device sim;  // with no back end on a caller's own platform
  weft_core core;
  uint8_t *memory;  // at the heap's base
  uint64_t window;  // the core's address of weft_address 0, a multiple of 4 GiB
  heap heap;
  weft_code *codes;
  bool waves_started;

  weft_job job;  // the latest, if a caller submitted it
  double seconds;
  weft_fault fault;
  weft_report own_totals, *totals;  // devices may share their totals
};

static inline uint8_t *device_pointer(const weft_device *device, weft_address address) {
  return device->memory + (address - device->heap.base);
}

static inline weft_status device_unlock(weft_device *device, weft_status status) {
  pthread_mutex_unlock(&device->lock);
  return status;
}

// The value of `call`, made with the device locked.
#define WITH_DEVICE(device, call)                                            \
  (!(device) ? WEFT_FAIL(WEFT_BAD_INPUT, "%s: the device is NULL", __func__) \
             : (pthread_mutex_lock(&(device)->lock), device_unlock(device, call)))

typedef struct {
  weft_status (*call)(void *context, weft_device *device);
  void *context;
} device_hook;

// As weft_device_open. The hook, which may be NULL, gets a simulator before the driver has read a register of it.
WEFT_CHECKED weft_status device_open(const weft_device_options *options, const device_hook *hook, weft_device **opened);

// Fails, naming `what`, unless the range lies within one of the caller's allocations.
WEFT_CHECKED weft_status device_check_range(const weft_device *device, const char *what, weft_address address,
                                            size_t bytes);
WEFT_CHECKED weft_status device_check_code(const weft_device *device, const weft_code *code);

// Fails unless the device is a simulator. `what` is the feature that needs one.
WEFT_CHECKED static inline weft_status device_check_simulated(const weft_device *device, const char *what) {
  return device->sim.backend ? WEFT_OK : WEFT_FAIL(WEFT_BAD_INPUT, "%s needs a simulator, not a `platform`", what);
}

// As weft_device_run, for a job whose memory the caller has checked, and whose caches it keeps. `wait` is whole.
WEFT_CHECKED weft_status device_run_job(weft_device *device, const weft_core_job *job, const sim_watch *watch,
                                        const weft_wait_options *wait, weft_counters *counters);

// Adds one sample of a model to the device's totals.
void device_count(weft_device *device, const weft_report *sample);
void device_take_totals(weft_report *totals, weft_report *copy, bool reset);  // `copy` may be NULL

// Number 0 of w.fst is w.fst, number 1 is w.1.fst, and so on.
void device_number_path(char *path, size_t size, const char *asked, unsigned number);

// Starts the waves that $WEFT_WAVES asks for, if any.
WEFT_CHECKED weft_status device_start_environment_waves(weft_device *device);

#endif
