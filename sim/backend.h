// What every back end has: registers, memory and the interrupt line. sim_platform makes a platform table of those. A
// back end that has the core's pins gets most of this from sim/bench.h.
#ifndef SIM_BACKEND_H
#define SIM_BACKEND_H

#include "sim/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sim_backend sim_backend;

#define SIM_NO_DIFFERENCE ((weft_difference){.region = -1, .layer = -1})

// What a debugger would be told. All of it may be zero.
typedef struct {
  uint64_t origin;  // the address from which users count instructions; 0 for the first of each run
  weft_observer *observer;
  void *observer_context;
} sim_watch;

// The part of a simulated device that all back ends share. Only one thread at a time calls a device.
typedef struct {
  const sim_backend *backend;
  void *state;  // the back end's own
  sim_memory memory;
  const char *rtl_hash;  // weft_rtl_hash(), unless `open` sets that of other Verilog

  sim_watch watch;
  // If not 0, up to so many edges before and after each run count as cycles too, in waves and in messages.
  uint32_t linger;
  bool may_race;  // the programs have no defined result, so lockstep checks only where they write

  uint32_t program_base, program_count;  // as last written
  // The write of `start` sets these. The core counts instructions from `code`, and users from the watch's origin,
  // which is `first_index` earlier.
  const uint8_t *code;
  uint32_t first_index, count, retired;

  double other_seconds;        // CPU time of the back end's child processes, so far
  int64_t blamed;              // the core's index of the instruction that made `wait` fail, if one did
  weft_difference difference;  // of that instruction, after lockstep has failed
} sim_device;

struct sim_backend {
  const char *name, *summary;
  bool timed;

  // Sets `state`, and leaves the core reset. `memory` is ready. `options` is whole and checked, and its `config` is
  // NULL if the caller takes the default, weft_config_built(). `close` is called even if this fails.
  weft_status (*open)(sim_device *device, const weft_device_options *options);
  void (*close)(sim_device *device);

  weft_status (*read)(sim_device *device, uint32_t offset, uint32_t *value);
  weft_status (*write)(sim_device *device, uint32_t offset, uint32_t value);

  // Simulates until the interrupt line is high or `*cycles` have passed, and sets `*cycles` to those that did. It may
  // return sooner, and should within a fraction of a second, so that the driver can report progress and be stopped.
  weft_status (*wait)(sim_device *device, uint64_t *cycles, bool *interrupt);

  // The rest may be NULL.
  // Pulls the reset pin and empties the bus, for when a soft reset does not work.
  weft_status (*reset)(sim_device *device);
  // `options` is whole and checked, and is not kept.
  weft_status (*start_waves)(sim_device *device, const weft_waves_options *options);
  weft_status (*stop_waves)(sim_device *device);
  // A run has failed or timed out. May write waves, and add to the error message.
  void (*failed)(sim_device *device);
};

void sim_register(const sim_backend *backend);

// Put SIM_BACKEND(variable) after a back end's definition. Nothing else needs to know of it.
#define SIM_BACKEND(backend) \
  __attribute__((constructor)) static void register_##backend(void) { sim_register(&(backend)); }

// Back ends report with these, giving the core's own index and the cycle since the start.
void sim_report_start(sim_device *device, int queue, uint32_t index, uint64_t cycle);
void sim_report_retire(sim_device *device, int queue, uint32_t index, uint64_t cycle);
void sim_report_state(sim_device *device, int queue, int state, uint64_t cycle);

// The layer tag of the running instruction with this index of the core's, or -1 if there is none.
int sim_layer_of(const sim_device *device, uint32_t index);

// For the driver. `options` is whole. The device must not move while it is open.
WEFT_CHECKED weft_status sim_open(sim_device *device, const weft_device_options *options);
void sim_close(sim_device *device);
weft_platform sim_platform(sim_device *device);
WEFT_CHECKED weft_status sim_set_timing(sim_device *device, uint32_t latency, uint64_t stall_seed);

#ifdef __cplusplus
}
#endif
#endif
