// A job is one window walk of any size, from whole operands to a whole result. It is all that lowering tells the
// scheduler, which cuts it into tiles that fit the SRAMs.
#ifndef COMPILER_LOWER_JOB_H
#define COMPILER_LOWER_JOB_H

#include "weft_isa.h"
#include "weft_tensor.h"

// A byte of a memory region or an SRAM. Lowering does not know where tensors live, so it gives each a space of its own,
// below 0, and the scheduler replaces those.
typedef struct {
  int64_t space, offset;
} location;

static inline location location_of_tensor(int tensor) { return (location){-1 - tensor, 0}; }
static inline int location_tensor(location at) { return (int)(-1 - at.space); }
static inline location location_plus(location at, int64_t bytes) { return (location){at.space, at.offset + bytes}; }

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
  location at;
  int64_t stride[3];
} view;

// Result i and tap k read input i x stride + k x dilation - pad. Whatever is outside 0 to `size` is padding.
typedef struct {
  int64_t size, stride, dilation, pad;
} job_window;

// Jobs of one task that have the same shape take the same tiling.
typedef struct {
  int64_t extent[AXIS_COUNT];
  job_window window[2];
} job_shape;

typedef struct {
  weft_opcode opcode;
  job_shape shape;
  view input;  // its channel stride is 1, or 0 to broadcast
  // If not 0, the job's input channels start at `first_channel` of pixels this long, which it may load whole.
  int64_t pixel_bytes, first_channel;
  location weights;
  int64_t weight_stride[AXIS_COUNT];
  // Weight zero points that differ by channel: a uint8 for each, which a second pass takes as the weight of every tap.
  bool corrected;
  location corrections;
  // The job's channels start at `first_param` of arrays of `param_count` entries.
  location bias, multipliers, shifts;
  int64_t first_param, param_count;
  location table;
  view side;
  int output_count;  // lowering gives one; two if the result goes to memory and also stays on chip
  location outputs[2];
  int64_t output_stride[2];
  // The fields that are the same in every tile: signedness, zero points, `pad`, `by_row`, and the output pipeline's.
  weft_compute_fields compute;
  weft_drain_fields drain;
} job;

static inline int64_t job_result_bytes(const job *j) { return weft_output_bits(j->drain.output) / 8; }

// One loop around a job: how far each turn moves its operands, its first channel and its first parameter.
typedef struct {
  int64_t count, input, weights, side, output, channel, param;
} job_loop;

// Jobs that differ only in where their data lies.
typedef struct {
  job first;
  int loop_count;
  job_loop loops[WEFT_MAX_RANK];  // innermost first
} job_series;

int64_t series_length(const job_series *series);
job series_job(const job_series *series, int64_t number);

// How many neighbouring pixels of this many channels fill the vector unit's lanes exactly; 1 if folding cannot help.
int64_t fold_factor(const weft_config *config, int64_t channels);

// The bytes of one channel under a whole window, which a maximum needs on chip at once.
int64_t job_window_bytes(const job_shape *shape);

#endif
