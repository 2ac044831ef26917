// Runs a compiled program where it lies, with no heap, threads or files. docs/reference/firmware.md is its manual.
//
//   weft_core_open(&core, &platform);
//   weft_rt_load(&model, &(weft_rt_options){.core = &core, .image = kws_image, .arena = arena, .arena_bytes = ...});
//   weft_rt_input(&model, 0, &x);  // fill x.tensor.data
//   weft_rt_run(&model);
//   weft_rt_output(&model, 0, &y);  // read y.tensor.data
#ifndef WEFT_RUNTIME_H
#define WEFT_RUNTIME_H

#include "weft_core.h"
#include "weft_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_kernel weft_kernel;

// The bytes of a .weft file, and the kernels of its host operators. `weft compile -o model.c` defines one.
typedef struct {
  const void *bytes;  // aligned to WEFT_ALIGNMENT, where the core can read them
  size_t size;
  const weft_kernel *const *kernels;  // ended by NULL
} weft_image;

// For an image that is not known until run time. Calling this links every kernel.
const weft_kernel *const *weft_rt_all_kernels(void);

// What the image states that it needs. Of `*arena_bytes`, `*host_bytes` need not be in the core's reach.
WEFT_CHECKED weft_status weft_rt_arena_bytes(const weft_image *image, size_t *arena_bytes, size_t *host_bytes);

// Compares the image with its checksum. That reads every weight, so weft_rt_load does not: call it after a download.
WEFT_CHECKED weft_status weft_rt_check_sum(const weft_image *image);

// One host operator, or one start of the core with the copies around it.
typedef struct {
  int step;
  int first_layer, last_layer;  // those of its first and last node; a layer may have several host operators
  const char *kernel;           // NULL for the core
  uint64_t cycles;              // the core's, once it has run
} weft_rt_work;

// Leave zero what you do not need. All that this points to must outlive the model.
typedef struct {
  weft_core *core;  // open; models may share it, and their arena too, if they take turns
  weft_image image;
  void *arena;  // aligned to WEFT_ALIGNMENT, where the core can read and write
  size_t arena_bytes;
  void *host_arena;  // if set, the host's part of the arena lies here, aligned to 8, and `arena` needs that much less
  size_t host_arena_bytes;
  uint64_t cycle_limit;  // for each start of the core

  void *context;  // for the hooks
  // Called around each piece of work, so that a caller can time it. Work that fails has no `after`.
  void (*before)(void *context, const weft_rt_work *work);
  void (*after)(void *context, const weft_rt_work *work);
  // Takes the place of weft_core_run and the read of its cycles, such as to hold a lock around them.
  weft_status (*run_job)(void *context, const weft_core_job *job, uint64_t *cycles);
} weft_rt_options;

// Callers may read the first five members.
typedef struct {
  int input_count, output_count, layer_count;
  int state_count;  // tensors that last from run to run, in the arena, which such a model cannot share
  uint64_t cycles;  // the core's, in the latest run

  weft_rt_options options;
  uint8_t *regions[WEFT_REGIONS];
  weft_core_job job;
} weft_rt_model;

// Checks the whole image, so that a run need not. Refuses one for another core, or with a kernel that is not listed.
// A model holds nothing that needs freeing.
WEFT_CHECKED weft_status weft_rt_load(weft_rt_model *model, const weft_rt_options *options);

// Where the model gives one scale, real = scale x (stored - zero_point); else scale is 0.
typedef struct {
  const char *name;
  weft_tensor tensor;  // an output that is a constant lies in the image
  float scale;
  int32_t zero_point;
  int region;  // the region that it has to itself, for weft_rt_bind, or -1
} weft_rt_port;

WEFT_CHECKED weft_status weft_rt_input(const weft_rt_model *model, int index, weft_rt_port *port);
WEFT_CHECKED weft_status weft_rt_output(const weft_rt_model *model, int index, weft_rt_port *port);

// Moves a port that has a region to the caller's memory, or with NULL back to the arena. The core must reach `data`,
// which is aligned for the dtype and, behind a cache, shares no line with anything that changes during a run.
WEFT_CHECKED weft_status weft_rt_bind(weft_rt_model *model, const weft_rt_port *port, void *data);

// Runs one sample. The inputs stay as they are, and the outputs last until the next run. After a fault or a timeout the
// core is ready again, and `core->fault` has the cause.
WEFT_CHECKED weft_status weft_rt_run(weft_rt_model *model);

// Gives the state its first values, as loading did. A run that fails leaves the state as it was.
WEFT_CHECKED weft_status weft_rt_reset(weft_rt_model *model);

// The name of a layer of the source model, and of its operator there. An index out of range gives NULL.
const char *weft_rt_layer_name(const weft_rt_model *model, int layer);
const char *weft_rt_layer_op(const weft_rt_model *model, int layer);

#ifdef __cplusplus
}
#endif
#endif
