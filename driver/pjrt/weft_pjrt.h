// The PJRT plug-in, and what PJRT has no call for. A process has one core, which all its PJRT clients share and which
// opens when it is first needed. Any thread may call; calls take turns.
#ifndef WEFT_PJRT_H
#define WEFT_PJRT_H

#include "weft_model.h"

#ifdef __cplusplus
extern "C" {
#endif

// The PJRT_Api that GetPjrtApi in libweft_pjrt.so returns.
const void *weft_pjrt_api(void);

// A serialised executable is this header and then what weft_flow_to_bytes gives.
#define WEFT_PJRT_MAGIC "weft pjrt 1\n"
typedef struct {
  char magic[16];  // holds the format's version
  char name[128];
} weft_pjrt_header;

// Sets an option from text, or to its default if `value` is NULL. The keys are also a client's create options.
//   "backend", "latency", "stall_seed": as in weft_device_options. Buffers and executables stay valid.
//   "operator_log": as weft_model_log_operators, for every executable.
//   "tuning_file", "denylist_file", "algorithm" (pins every product): for what is compiled from now on.
WEFT_CHECKED weft_status weft_pjrt_set(const char *key, const char *value);

// The core, for waves and the like. Valid until "backend" is set.
WEFT_CHECKED weft_status weft_pjrt_device(weft_device **device);

// Sums over the executions since the last reset. `cycles` is -1 if any ran on a back end without timing.
// `state_cycles`, `energy`, `utilization` and `layer_count` stay 0. `size` is sizeof *totals, since a report may grow.
void weft_pjrt_totals(weft_report *totals, size_t size, bool reset);

// The latest execution's report, as weft_model_report_json. NULL if there is none, or if it failed.
// With control flow on data it is an array, of one report for each block that ran.
WEFT_CHECKED weft_status weft_pjrt_report_json(char **json);

#ifdef __cplusplus
}
#endif
#endif
