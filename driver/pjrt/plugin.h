// What the plug-in's files share. Every call finishes its work before it returns, so there is one event, always ready.
#ifndef DRIVER_PJRT_PLUGIN_H
#define DRIVER_PJRT_PLUGIN_H

#include <string.h>

#include "driver/pjrt/abi.h"
#include "weft_flow.h"
#include "weft_pjrt.h"

// NULL for WEFT_OK, else an error with this thread's message.
PJRT_Error *pjrt_error(weft_status status);

PJRT_Event *pjrt_ready_event(void);

extern PJRT_Device *const pjrt_device;
extern PJRT_Memory *const pjrt_memory;
#define PJRT_MEMORY_KIND "device"

int pjrt_element_type(weft_dtype dtype);

// Defines a call that only fills in its answer.
#define PJRT_ANSWER(name, ...)                        \
  PJRT_Error *pjrt_##name(PJRT_##name##_Args *args) { \
    (void)args;                                       \
    __VA_ARGS__;                                      \
    return NULL;                                      \
  }
#define PJRT_TEXT(field, text) (args->field = (text), args->field##_size = strlen(args->field))

// Defines a call whose body runs under the core's lock and returns a weft_status.
#define PJRT_LOCKED(name)                                     \
  static weft_status locked_##name(PJRT_##name##_Args *args); \
  PJRT_Error *pjrt_##name(PJRT_##name##_Args *args) {         \
    core_lock();                                              \
    return pjrt_error(core_unlock(locked_##name(args)));      \
  }                                                           \
  static weft_status locked_##name(PJRT_##name##_Args *args)

// ---- The core. All that follows needs the lock.

void core_lock(void);
weft_status core_unlock(weft_status status);  // returns `status`

// Opens the core if need be.
WEFT_CHECKED weft_status core_device(weft_device **device);
uint64_t core_allocated_bytes(void);

// Valid until the lock is released.
WEFT_CHECKED weft_status core_compile_options(weft_compile_options *options);

// Something with memory on the core. The core lists them, so that it can take them along to another back end.
typedef struct core_tenant {
  struct core_tenant *previous, *next;
  weft_address address, moved_to;  // of a buffer, or 0
  size_t bytes;
  weft_model *model;  // of an executable, or NULL until it next runs
} core_tenant;

WEFT_CHECKED weft_status core_allocate(core_tenant *tenant, size_t bytes);
WEFT_CHECKED weft_status core_load(core_tenant *tenant, const weft_program *program);
void core_release(core_tenant *tenant);  // a zeroed or released one too

// Around the runs of one execution, whose tenants these are. The end keeps their cost and their reports.
void core_begin_execution(const core_tenant *tenants, int count);
void core_end_execution(const core_tenant *tenants, int count);

// Row-major. It is deleted once `storage.address` is 0.
struct PJRT_Buffer {
  weft_type type;
  int64_t minor_to_major[WEFT_MAX_RANK];
  core_tenant storage;
};

WEFT_CHECKED weft_status buffer_create(const weft_type *type, PJRT_Buffer **created);
WEFT_CHECKED weft_status buffer_check_alive(const PJRT_Buffer *buffer);
void buffer_destroy(PJRT_Buffer *buffer);  // takes NULL too

// `code` has a tenant for each block. A failure gives no results.
WEFT_CHECKED weft_status flow_load(const weft_flow *flow, core_tenant *code);
WEFT_CHECKED weft_status flow_execute(const weft_flow *flow, core_tenant *code, PJRT_Buffer *const *arguments,
                                      PJRT_Buffer **results);

// Its outputs are the results.
static inline const weft_program *flow_last_program(const weft_flow *flow) {
  return flow->blocks[flow->block_count - 1].program;
}

#endif
