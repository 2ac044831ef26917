// Runs programs on devices. A model, like its device, is for one thread at a time.
#ifndef WEFT_MODEL_H
#define WEFT_MODEL_H

#include "weft_device.h"
#include "weft_program.h"

#ifdef __cplusplus
extern "C" {
#endif

// A program whose instructions and constants are in a device's memory.
typedef struct weft_model weft_model;

// Refuses a program for another configuration. The device and the program must outlive the model.
WEFT_CHECKED weft_status weft_model_load(weft_device *device, const weft_program *program, weft_model **loaded);

// Takes NULL too.
void weft_model_unload(weft_model *model);

// A tensor in host memory or, if `address` is not 0, at that byte of an allocation of the model's device.
// `tensor.type` is checked either way. The core uses device memory in place wherever the program allows it.
typedef struct {
  weft_tensor tensor;
  weft_address address;
} weft_argument;

// Runs one sample, with one argument for each input and output, in the program's order. An output must not overlap
// another argument. A wrong type is refused before anything runs. The device is ready again after a failure.
// `options` may be NULL. Its cycle limit is for the whole sample, and its progress counts the whole program.
WEFT_CHECKED weft_status weft_model_run(weft_model *model, const weft_argument *inputs, int input_count,
                                        const weft_argument *outputs, int output_count,
                                        const weft_wait_options *options);

// A model with state, such as a recurrent one, carries it from each successful run to the next. This starts it afresh.
WEFT_CHECKED weft_status weft_model_reset(weft_model *model);

// From now on each run appends a line for each convolution and matrix product to this file; NULL ends that. A model
// starts with the file that $WEFT_OPERATOR_LOG names, if any.
WEFT_CHECKED weft_status weft_model_log_operators(weft_model *model, const char *path);

// An estimate, in picojoules, of the core's logic and SRAMs, and of external memory. docs/reference/energy.md says what
// it leaves out. All are 0 on a back end without timing. A model reads the table that $WEFT_ENERGY names as it loads.
typedef struct {
  int64_t logic_pj, sram_pj, memory_pj;
} weft_energy;

// What a layer, or the whole program, has cost. `cycles` and `state_cycles` are -1 on a back end without timing.
typedef struct {
  int64_t cycles;
  int64_t macs, host_macs;  // outputs x kernel volume; `macs` counts those on the device
  int64_t host_elements;    // written by host operators, whose work is in no cycle count; a view has none
  int64_t bytes_loaded, bytes_stored;
  int64_t state_cycles[WEFT_QUEUE_COUNT][WEFT_STATE_COUNT];
  weft_energy energy;
} weft_cost;

// One operator of the source model. Layers overlap, and each cycle belongs to one: to the layer that the array works
// on, or while the array waits, to that of the oldest instruction that has not retired.
typedef struct {
  const char *name, *op;
  bool on_host;
  bool host_helps;  // it is on the device, but the host does a part, such as a transposition
  bool folded;      // the compiler left nothing of it to run; it counts as on the host
  int merged_into;  // -1, or the layer that does its work and bears its cost; it is then wherever that one is
  int algorithm;    // 0 unless it is a convolution or matrix product on the device
  weft_cost cost;
  // Cycles of other layers in which the depthwise or vector unit worked on this one.
  int64_t overlap_cycles;
  double utilization;  // macs / (array cells x (cycles + overlap_cycles)); both are -1 on a back end without timing
} weft_layer_report;

// Sums over the successful runs since the model was loaded or its report was cleared.
typedef struct {
  int64_t samples;
  weft_cost cost;
  int64_t counted_macs;  // what the device counted, which includes products with padding that the schedule added
  double utilization;    // macs / (array cells x cycles), or -1 on a back end without timing
  double sim_seconds;    // CPU time inside the back end
  int layer_count;
} weft_report;

// The model owns both, and each run updates them. An index out of range gives NULL.
const weft_report *weft_model_report(const weft_model *model);
const weft_layer_report *weft_model_layer_report(const weft_model *model, int layer);
void weft_model_clear_report(weft_model *model);

// Sums over the successful runs of all models on a device, since it was opened or this was called with `reset`.
// If any had no timing, nor has the sum. `utilization` and `layer_count` stay 0. `size` is sizeof *totals.
void weft_device_totals(weft_device *device, weft_report *totals, size_t size, bool reset);

// The report as `weft run --report` writes it. The caller passes `*json` to free().
WEFT_CHECKED weft_status weft_model_report_json(const weft_model *model, char **json);

#ifdef __cplusplus
}
#endif
#endif
