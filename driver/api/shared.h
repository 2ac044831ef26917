// The shared device, and the programs that parts have on it or beside it. All of this needs the lock.
#ifndef DRIVER_API_SHARED_H
#define DRIVER_API_SHARED_H

#include "weft_session.h"

void shared_lock(void);
weft_status shared_unlock(weft_status status);  // returns `status`

// The value of `call`, made with the lock held.
#define WITH_SHARED(call) (shared_lock(), shared_unlock(call))

WEFT_CHECKED weft_status shared_device(weft_device **device);

// What it runs on, or would if it were opened now.
const char *shared_backend(void);
const weft_compile_options *shared_compiling(void);

// Another device, which counts with the shared one.
WEFT_CHECKED weft_status shared_open_beside(const weft_device_options *options, weft_device **device);
void shared_close_beside(weft_device *device);  // takes NULL too

// A zeroed one is empty.
typedef struct shared_tenant {
  struct shared_tenant *next;
  weft_device *device;
  weft_program *program;
  weft_model *model;
} shared_tenant;

// Takes the program over, even if it fails.
WEFT_CHECKED weft_status shared_admit(shared_tenant *tenant, weft_device *device, weft_program *program);
void shared_evict(shared_tenant *tenant);

#endif
