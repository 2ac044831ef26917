// Turns a job and its tiling into instructions.
#ifndef COMPILER_SCHEDULE_EMIT_H
#define COMPILER_SCHEDULE_EMIT_H

#include "compiler/schedule/staging.h"

// An axis is cut into `pieces`, at multiples of `granule`. The first and the last have as many granules as `ends` says,
// unless that is 0; the others share the rest evenly.
typedef struct {
  int64_t pieces, granule, ends[2];
  bool backwards;  // the pieces are taken from the last, which is the ragged one; not for an axis that is summed over
} cut;

typedef struct {
  cut cuts[AXIS_COUNT];
  int algorithm;
  bool whole_pixels;
  bool interleaved;  // one tile for each accumulator bank takes each piece of the sum before any takes the next
  int taper;         // how many times the last tile is halved, so that little is left to drain when the computing ends
} tiling;

// The state of scheduling one device step. Plain data, like the stream in it.
typedef struct {
  stream stream;
  ring act, weight, side, params, table;
  int next_bank;
  bool last_task;  // of the step
} emitter;

// Before the jobs of each task. They may stage inputs in this part of the activation SRAM.
void emitter_start_task(emitter *e, int layer, int64_t act_begin, int64_t act_end);

// Failures are left in the stream.
void job_emit(emitter *e, const job *j, const tiling *t);

#endif
