// A job is one window walk of any size, from operands in memory to a result in memory. Every operator is lowered to
// jobs, and every job is cut into tiles that fit the SRAMs.
#ifndef COMPILER_SCHEDULE_JOB_H
#define COMPILER_SCHEDULE_JOB_H

#include "compiler/schedule/staging.h"

// The first three axes are the result's, and the others are summed over. Only `gemm` has a depth other than 1.
enum { AXIS_Y, AXIS_X, AXIS_CHANNEL, AXIS_KY, AXIS_KX, AXIS_DEPTH, AXIS_COUNT };

// Along one side of an instruction's kernel.
enum { JOB_MAX_TAPS = (1 << 12) - 1 };

// The ids of compile_algorithms.
enum {
  ALGORITHM_ARRAY_CHANNELS_OUTER = 1,
  ALGORITHM_ARRAY_PIXELS_OUTER,
  ALGORITHM_PACKED_CHANNELS_OUTER,
  ALGORITHM_PACKED_PIXELS_OUTER,
  ALGORITHM_VECTOR_CHANNELS_OUTER,
  ALGORITHM_VECTOR_PIXELS_OUTER,
  ALGORITHM_VECTOR_FOLDED,
  ALGORITHM_MERGED_GROUPS,
};

typedef uint32_t algorithm_set;  // a bit for each id
enum {
  ALGORITHMS_ARRAY = 1 << ALGORITHM_ARRAY_CHANNELS_OUTER | 1 << ALGORITHM_ARRAY_PIXELS_OUTER,
  ALGORITHMS_PACKED = 1 << ALGORITHM_PACKED_CHANNELS_OUTER | 1 << ALGORITHM_PACKED_PIXELS_OUTER,
  ALGORITHMS_VECTOR =
      1 << ALGORITHM_VECTOR_CHANNELS_OUTER | 1 << ALGORITHM_VECTOR_PIXELS_OUTER | 1 << ALGORITHM_VECTOR_FOLDED,
};

// Strides are bytes along y, x and the channels.
typedef struct {
  place at;
  int64_t stride[3];
} view;

// Result i and tap k read input i x stride + k x dilation - pad. Whatever is outside 0 to `size` is padding.
typedef struct {
  int64_t size, stride, dilation, pad;
} job_window;

// Jobs of one operator that have the same shape take the same tiling.
typedef struct {
  int64_t extent[AXIS_COUNT];
  job_window window[2];
} job_shape;

typedef struct {
  int opcode;
  job_shape shape;
  view input;  // its channel stride is 1, or 0 to broadcast
  // If not 0, the job's input channels start at `first_channel` of pixels this long, which it may load whole.
  int64_t pixel_bytes, first_channel;
  place weights;
  int64_t weight_stride[AXIS_COUNT];
  // Weight zero points that differ by channel: a uint8 for each, which a second pass takes as the weight of every tap.
  bool corrected;
  place corrections;
  // The job's channels start at `first_param` of arrays of `param_count` entries.
  place bias, multipliers, shifts;
  int64_t first_param, param_count;
  place table;
  view side;
  int output_count;  // two if the result goes to memory and also stays on chip
  place outputs[2];
  int64_t output_stride[2];
  // The fields that are the same in every tile: signedness, zero points, `pad`, `by_row`, and the output pipeline's.
  weft_compute_fields compute;
  weft_drain_fields drain;
} job;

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
  bool last_operator;  // of the step
} emitter;

void emitter_start_step(emitter *e, const machine *m, text_buffer *code);

// Before the jobs of each operator. They may stage inputs in this part of the activation SRAM.
void emitter_start_operator(emitter *e, int layer, int64_t act_begin, int64_t act_end);

// Picks the tiling that is expected to end first, were the job emitted next. Unless `thorough`, it tries none out.
WEFT_CHECKED weft_status job_choose_tiling(const emitter *e, const job *j, algorithm_set allowed, bool thorough,
                                           tiling *chosen);

// Failures are left in the stream.
void job_emit(emitter *e, const job *j, const tiling *t);

#endif
