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
enum { JOB_MAX_OUTPUTS = 3, JOB_FILLER_BYTES = 256 };

// The ids of compile_algorithms. Users know the depthwise unit's as vector-*, but the vector unit has no part in them.
enum {
  ALGORITHM_ARRAY_CHANNELS_OUTER = 1,
  ALGORITHM_ARRAY_PIXELS_OUTER,
  ALGORITHM_PACKED_CHANNELS_OUTER,
  ALGORITHM_PACKED_PIXELS_OUTER,
  ALGORITHM_DEPTHWISE_CHANNELS_OUTER,
  ALGORITHM_DEPTHWISE_PIXELS_OUTER,
  ALGORITHM_DEPTHWISE_FOLDED,
  ALGORITHM_MERGED_GROUPS,
};

typedef uint32_t algorithm_set;  // a bit for each id
enum {
  ALGORITHMS_ARRAY = 1 << ALGORITHM_ARRAY_CHANNELS_OUTER | 1 << ALGORITHM_ARRAY_PIXELS_OUTER,
  ALGORITHMS_PACKED = 1 << ALGORITHM_PACKED_CHANNELS_OUTER | 1 << ALGORITHM_PACKED_PIXELS_OUTER,
  // On the depthwise unit with no pixels folded, as every copy and pool can run.
  ALGORITHMS_PLAIN = 1 << ALGORITHM_DEPTHWISE_CHANNELS_OUTER | 1 << ALGORITHM_DEPTHWISE_PIXELS_OUTER,
  ALGORITHMS_DEPTHWISE = ALGORITHMS_PLAIN | 1 << ALGORITHM_DEPTHWISE_FOLDED,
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
  view side;  // at the channel that `first_param` counts from
  // If `channels` is not 0, the side operand has only those, from `first`. The others are the byte at `filler`.
  struct {
    int64_t first, channels;
    location filler;  // JOB_FILLER_BYTES of it
  } side_pad;
  bool unfolds;  // the taps of a kernel row become channels of the result, and are not summed
  // Lowering gives one output. The scheduler may add more, which take the results from some row on.
  int output_count;
  location outputs[JOB_MAX_OUTPUTS];
  int64_t output_stride[2], first_row[JOB_MAX_OUTPUTS];
  // The fields that are the same in every tile: signedness, zero points, `pad`, `by_row`, and the output pipeline's.
  weft_compute_fields compute;
  weft_drain_fields drain;
} job;

static inline int64_t job_result_bytes(const job *j) { return weft_output_bits(j->drain.output) / 8; }

// The output pipeline with a rescale by 1: it only adds the zero point, and clamps to a byte.
weft_drain_fields job_narrowing_drain(int64_t zero, int64_t low, int64_t high);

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

// The results from `begin` up to `end` along AXIS_Y or AXIS_CHANNEL.
job job_slice(const job *whole, int axis, int64_t begin, int64_t end);

// A product's rows make one long row if they follow each other in every operand, which can then be cut anywhere.
job job_joined(const job *j);

// Splits a convolution into a copy and a 1x1 product. The copy lays the kernel rows of each column of results end to
// end, so that a window is one run of bytes. The caller sets the strides and locations between the two.
void job_unfold(const job *conv, job *copy, job *product);

// How many neighbouring pixels of a row fill the depthwise unit's lanes best; 1 if folding cannot help.
int64_t fold_factor(const weft_config *config, int64_t channels, int64_t width);

// The bytes of one channel under a whole window, which a maximum needs on chip at once.
int64_t job_window_bytes(const job_shape *shape);

#endif
