// The driver: opens devices, manages their memory, and runs instructions. docs/guides/c-api.md has an example.
//
// Devices are independent, and any number may be open. Any thread may call any device; calls on one device take turns.
// Arguments are checked before anything changes. weft_sim.h explains the structs that start with `size`.
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include "weft_sim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_device weft_device;
typedef struct weft_code weft_code;
typedef uint32_t weft_address;  // in the device's external memory; no allocation is at 0

// `options` may be NULL, and nothing that it points to is kept.
WEFT_CHECKED weft_status weft_device_open(const weft_device_options *options, weft_device **opened);

// Abandons any run, and frees all memory and code. Accepts NULL. To learn whether waves were written, stop them first.
void weft_device_close(weft_device *device);

// As the device's registers report it. Valid until the device is closed.
const weft_config *weft_device_config(const weft_device *device);
const char *weft_device_backend(const weft_device *device);
// The SHA-256 of the Verilog or netlist that it runs, in hexadecimal. `func` and `cycle` give weft_rtl_hash(), and
// a caller's own platform "unknown".
const char *weft_device_rtl_hash(const weft_device *device);

// ---- Memory

// Allocations are aligned to 256 bytes and start zeroed. A size of 0 is allowed.
WEFT_CHECKED weft_status weft_device_allocate(weft_device *device, size_t bytes, weft_address *address);
// Ignores 0. Refuses an address that is not an allocation's, or one that the unfinished run uses.
weft_status weft_device_free(weft_device *device, weft_address address);
uint64_t weft_device_allocated_bytes(weft_device *device);

// Each device range must lie within one allocation.
WEFT_CHECKED weft_status weft_device_write(weft_device *device, weft_address to, const void *from, size_t bytes);
WEFT_CHECKED weft_status weft_device_read(weft_device *device, void *to, weft_address from, size_t bytes);
WEFT_CHECKED weft_status weft_device_copy(weft_device *device, weft_address to, weft_address from, size_t bytes);

// A host pointer to a range within one allocation, like a mapped DMA buffer. It is as aligned as `address`, and valid
// until the allocation is freed. Leave the bytes alone while a run uses them.
WEFT_CHECKED weft_status weft_device_map(weft_device *device, weft_address address, size_t bytes, void **mapped);

// ---- Running

// Copies `count` encoded instructions to the device. Refuses them if `config`, which they were made for, is not the
// device's. It does not check them: the core does, as it runs.
WEFT_CHECKED weft_status weft_device_load_code(weft_device *device, const weft_config *config, const void *instructions,
                                               uint32_t count, weft_code **loaded);
// Ignores NULL. Refuses the code of the unfinished run.
weft_status weft_device_unload_code(weft_device *device, weft_code *code);
// Where the core fetches it from, as waves show.
weft_address weft_code_address(const weft_code *code);

typedef struct {
  weft_address base;  // any byte of an allocation, which must hold the whole region
  uint32_t bytes;     // 0: the region is not used
  bool writable;
} weft_region;

// One start of the core.
typedef struct {
  size_t size;
  const weft_code *code;
  uint32_t first, count;  // the instructions to run
  weft_region regions[WEFT_REGIONS];
  weft_observer *observer;  // may be NULL
  void *observer_context;
} weft_job;

typedef struct {
  size_t size;
  uint64_t cycle_limit;  // since the run's start; 0 for none. `func` applies it to a lower bound of the cycles.
  // Called a few times a second or more, on the waiting thread. Returning false ends the wait with WEFT_INTERRUPTED.
  // It must not call the device.
  bool (*progress)(void *context, uint32_t retired, uint32_t count);
  void *progress_context;
} weft_wait_options;

// Of one run, but for `sim_seconds` all from the device's registers.
typedef struct {
  size_t size;
  bool timed;  // false on `func`, where the cycle counts are 0
  uint64_t cycles, macs, bytes_loaded, bytes_stored;
  uint64_t state_cycles[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];
  double sim_seconds;  // CPU time inside the back end
} weft_counters;

// Starts the core. Fails if the previous run has neither ended well nor been recovered from.
WEFT_CHECKED weft_status weft_device_submit(weft_device *device, const weft_job *job);

// Simulated time passes only here. `options` may be NULL. After WEFT_TIMEOUT or WEFT_INTERRUPTED the run is unfinished:
// wait again, or recover. After any other failure, recover: WEFT_FAULT is a fault, a failed assertion or a broken bus
// rule, WEFT_MISMATCH a lockstep difference, and WEFT_IO waves that cannot be written.
WEFT_CHECKED weft_status weft_device_wait(weft_device *device, const weft_wait_options *options);

// Of the latest run, so far.
WEFT_CHECKED weft_status weft_device_counters(weft_device *device, weft_counters *counters);

// Abandons the run, if there is one, with a soft reset. Memory and code stay, and the next job can be submitted.
WEFT_CHECKED weft_status weft_device_recover(weft_device *device);

// Submits, waits, reads the counters and, after a failure, recovers, with no other thread's call in between.
// `options` and `counters` may be NULL.
WEFT_CHECKED weft_status weft_device_run(weft_device *device, const weft_job *job, const weft_wait_options *options,
                                         weft_counters *counters);

// Ends the present wait, or else the next, with WEFT_INTERRUPTED. Never blocks, and is safe in a signal handler.
void weft_device_interrupt(weft_device *device);

// Where the latest wait failed. It stays through a recovery, until the next submit.
typedef struct {
  size_t size;
  int cause;      // WEFT_FAULT_*; `none` unless the core itself reported a fault
  int64_t index;  // the instruction that faulted or differed, in the loaded code; -1 if there is none
  int layer;      // its tag, or -1
  uint64_t cycle;
  weft_difference difference;  // its region and layer are -1 unless lockstep failed
} weft_fault;

WEFT_CHECKED weft_status weft_device_fault(weft_device *device, weft_fault *fault);

// ---- Simulation

// As the options of the same names. Only between runs.
WEFT_CHECKED weft_status weft_device_set_timing(weft_device *device, uint32_t memory_latency, uint64_t stall_seed);

// From now on memory answers with an error in every 64-byte line that this range touches. 0 bytes ends that.
WEFT_CHECKED weft_status weft_device_inject_errors(weft_device *device, weft_address address, uint32_t bytes);

// One file at a time, started between runs. Stopping completes the file, and fails with WEFT_BAD_INPUT if the window
// never opened. Stopping with no waves started does nothing.
WEFT_CHECKED weft_status weft_device_start_waves(weft_device *device, const weft_waves_options *options);
WEFT_CHECKED weft_status weft_device_stop_waves(weft_device *device);

#ifdef __cplusplus
}
#endif
#endif
