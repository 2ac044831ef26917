// Single operators on a device: GEMM, convolution and bitcast, with the options of XLA's own back ends.
// docs/reference/xla-options.md has examples.
//
// Operands are in host memory or on the device, in any mix. The result's type is an input: its shape is checked, and
// its dtype picks the arithmetic. It must not overlap an operand. A message names the argument, what was expected and
// what came. Options start with their `size`, as in weft_sim.h; begin from the defaults.
//
// Both products compute activation(scale x product + side scale x side + bias). The product is of int8 or uint8
// operands, and is an exact int32 sum that wraps. Then:
//   - If both scales are whole, the side input and bias are integers and the result is too, the rest wraps in int32.
//   - Otherwise each step rounds to float32, from left to right; to float64 for an int32 result.
// A result may be int32, int8, uint8 or float32. An integer one is rounded to even, and saturates.
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include "weft_model.h"

#ifdef __cplusplus
extern "C" {
#endif

// A device's cache of compiled operators, keyed by types and options. It keeps the WEFT_OPS_CACHED last used.
// It is for one thread at a time, and the device must outlive it.
typedef struct weft_ops weft_ops;
enum { WEFT_OPS_CACHED = 64 };

// `options` may be NULL. Of them it reads the tuning file, the denylist and the latency.
WEFT_CHECKED weft_status weft_ops_create(weft_device *device, const weft_compile_options *options, weft_ops **created);
void weft_ops_destroy(weft_ops *ops);  // takes NULL too

// The model that made the latest call, with that call alone in its report. NULL if the call failed or ran nothing.
// Valid until the next call.
const weft_model *weft_ops_latest(const weft_ops *ops);

// How many programs it has compiled so far.
int64_t weft_ops_compilations(const weft_ops *ops);

typedef enum { WEFT_ACTIVATION_NONE, WEFT_ACTIVATION_RELU, WEFT_ACTIVATION_RELU6 } weft_activation;

// Accepted for XLA's sake. Integer products are exact at each.
typedef enum { WEFT_PRECISION_DEFAULT, WEFT_PRECISION_HIGH, WEFT_PRECISION_HIGHEST } weft_precision;

// The result's axes are the batch axes, then A's other axes, then B's, as in XLA's dot_general.
typedef struct {
  int contracting_count, batch_count;
  int a_contracting[WEFT_MAX_RANK], b_contracting[WEFT_MAX_RANK];
  int a_batch[WEFT_MAX_RANK], b_batch[WEFT_MAX_RANK];
} weft_dot_dimensions;

typedef struct {
  size_t size;
  double alpha, alpha_imag, beta;  // alpha_imag must be 0
  weft_dot_dimensions dimensions;
  weft_activation activation;
  weft_precision precision;
  int algorithm;  // 0: that of the tuning file, or the compiler's choice
} weft_gemm_options;

// A(M, K) x B(N, K)^T, with alpha 1 and beta 0.
static inline weft_gemm_options weft_gemm_defaults(void) {
  weft_gemm_options options = {sizeof options,         1, 0, 0, {1, 0, {1}, {1}, {0}, {0}}, WEFT_ACTIVATION_NONE,
                               WEFT_PRECISION_DEFAULT, 0};
  return options;
}

// `c` has the result's shape, and may be NULL if beta is 0. `bias` may be NULL, and has the length of the result's last
// axis. Each is int8, uint8, int32 or float32. NULL options are the defaults.
WEFT_CHECKED weft_status weft_gemm(weft_ops *ops, const weft_gemm_options *options, const weft_argument *a,
                                   const weft_argument *b, const weft_argument *c, const weft_argument *bias,
                                   const weft_argument *result);

// Index 0 is the height and index 1 the width. A layout is an order of the letters NHWC, or for the kernel OHWI.
typedef struct {
  size_t size;
  char input_layout[8], kernel_layout[8], result_layout[8];
  int32_t stride[2], dilation[2], pad_before[2], pad_after[2];
  int32_t groups;
  double result_scale, side_input_scale;
  weft_activation activation;
  int algorithm;
} weft_conv_options;

// NHWC and OHWI; strides, dilations, groups and result_scale 1; no padding; side_input_scale 0.
static inline weft_conv_options weft_conv_defaults(void) {
  weft_conv_options options = {sizeof options,       "NHWC", "OHWI", "NHWC", {1, 1}, {1, 1}, {0, 0}, {0, 0}, 1, 1, 0,
                               WEFT_ACTIVATION_NONE, 0};
  return options;
}

// `bias` may be NULL, and has one element for each output channel. `side_input` has the result's shape, and may be NULL
// if its scale is 0.
WEFT_CHECKED weft_status weft_conv(weft_ops *ops, const weft_conv_options *options, const weft_argument *input,
                                   const weft_argument *kernel, const weft_argument *bias,
                                   const weft_argument *side_input, const weft_argument *result);

// The type of the result that these operands need, as int32.
WEFT_CHECKED weft_status weft_gemm_result_type(const weft_gemm_options *options, const weft_type *a, const weft_type *b,
                                               weft_type *result);
WEFT_CHECKED weft_status weft_conv_result_type(const weft_conv_options *options, const weft_type *input,
                                               const weft_type *kernel, weft_type *result);

// The order of a tensor's axes in memory, from the one that varies fastest. Row-major is rank - 1 down to 0.
typedef struct {
  int minor_to_major[WEFT_MAX_RANK];
} weft_layout;

// Whether the two layouts put every element at the same byte, as they do when only axes of length 1 move.
WEFT_CHECKED weft_status weft_bitcast_is_free(const weft_type *type, const weft_layout *source_layout,
                                              const weft_layout *result_layout, bool *is_free);

// Gives the source's elements, of any dtype, in the result's layout. Both have the same logical type. If the bitcast is
// free, `*result` becomes a view of the source, its storage is not used and may be absent, and nothing is copied.
// Otherwise the host copies the elements into that storage.
WEFT_CHECKED weft_status weft_bitcast(weft_ops *ops, const weft_argument *source, const weft_layout *source_layout,
                                      const weft_layout *result_layout, weft_argument *result);

#ifdef __cplusplus
}
#endif
#endif
