// What the converters of TFLite's operators share. Each turns one operator into nodes of the graph.
// They work out shapes themselves, as TFLite does: those in the file can be stale.
#ifndef COMPILER_IMPORT_TFLITE_CONVERT_H
#define COMPILER_IMPORT_TFLITE_CONVERT_H

#include "compiler/graph/graph.h"
#include "compiler/import/tflite/flatbuffer.h"
#include "compiler/import/tflite/schema.h"
#include "driver/base/kernels/choices.h"

// A copy of what the graph knows of a tensor, which stays valid as the graph grows.
typedef struct {
  int index;  // GRAPH_NONE for an absent input
  const char *name;
  weft_type type;
  const void *data;
  graph_quant quant;
  int quant_axis;
} tflite_value;

// The state of one import that outlasts an operator.
typedef struct {
  graph *g;
  // Bytes that may still be copied or computed. Tables may be shared, so a small file can describe many.
  int64_t budget;
  bool is_float;  // an operator was refused for not being quantised
} tflite_session;

typedef struct {
  tflite_session *session;
  tflite_code code;
  int layer;
  flat_table options;
  int input_count, output_count;
  const tflite_value *inputs;    // at least TFLITE_INPUT_SLOTS; those that the converter requires are present
  const tflite_value *declared;  // the outputs, as the file describes them
  tflite_value *outputs;         // for the converter to fill with tensors that it has made
} tflite_op;

enum { TFLITE_INPUT_SLOTS = 4, TFLITE_MAX_PARTS = 4096 };

WEFT_CHECKED weft_status tflite_spend(tflite_session *session, int64_t bytes);

// Adds the node with a new output of this type, or computes that output now if the node only shapes constants.
// `result` may be one of the inputs, and keeps its quantisation.
WEFT_CHECKED weft_status tflite_emit(const tflite_op *op, graph_node node, weft_type type, tflite_value *result);
WEFT_CHECKED weft_status tflite_constant(const tflite_op *op, weft_type type, const void *data, tflite_value *result);

// These replace *x. tflite_reshape does nothing if the shape is already right; tflite_finish always makes a tensor,
// which becomes the operator's first output.
WEFT_CHECKED weft_status tflite_reshape(const tflite_op *op, tflite_value *x, weft_type shape);
WEFT_CHECKED weft_status tflite_transpose(const tflite_op *op, tflite_value *x, const int64_t *axes);
WEFT_CHECKED weft_status tflite_combine(const tflite_op *op, array_binary function, tflite_value *x,
                                        const tflite_value *other);
WEFT_CHECKED weft_status tflite_convert(const tflite_op *op, tflite_value *x, weft_dtype dtype);
WEFT_CHECKED weft_status tflite_look_up(const tflite_op *op, tflite_value *x, const uint8_t table[256]);
WEFT_CHECKED weft_status tflite_clamp_float(const tflite_op *op, tflite_value *x, float low, float high);
WEFT_CHECKED weft_status tflite_finish(const tflite_op *op, tflite_value x, weft_type shape);

// Reads input i, which must be a constant of at most `most` integers, each within the range of int32.
WEFT_CHECKED weft_status tflite_integers(const tflite_op *op, int i, int most, int64_t *values, int *count);
// The same for exactly `count`.
WEFT_CHECKED weft_status tflite_exact_integers(const tflite_op *op, int i, int count, int64_t *values);

// The same for a constant of shape (count, 2).
WEFT_CHECKED weft_status tflite_integer_pairs(const tflite_op *op, int i, int count, int64_t *values);

// A bit for each axis of input 0 that input 1 lists.
WEFT_CHECKED weft_status tflite_axis_set(const tflite_op *op, unsigned *axes);

// Adds an axis of one element there.
WEFT_CHECKED weft_status tflite_insert_axis(int64_t given, weft_type *type, int *axis);

// Refuses a value that is not 8-bit with one positive scale.
WEFT_CHECKED weft_status tflite_need_quantized(const tflite_op *op, const tflite_value *value);

// rules.c: what TFLite's kernels demand before they run, and as they run.
typedef enum {
  TFLITE_ONE_TYPE,     // its 8-bit tensors are all int8 or all uint8
  TFLITE_LACKS_UINT8,  // they are all int8
  TFLITE_KEEPS_SCALE,  // they have one type, scale and zero point, and so have its 16-bit ones
  TFLITE_MIXES_TYPES,
} tflite_rule;

WEFT_CHECKED weft_status tflite_check_rule(const tflite_op *op, tflite_rule rule);
WEFT_CHECKED weft_status tflite_need_same_quant(const tflite_value *x, const tflite_value *y);
// The kernel writes the output in these steps, whatever the file says. `slack` is a fraction of the scale.
WEFT_CHECKED weft_status tflite_need_output_quant(const tflite_op *op, float scale, float slack, int32_t zero);
// The option that repeats the number of inputs or outputs, or the output's index type, agrees with them.
WEFT_CHECKED weft_status tflite_need_count(const tflite_op *op, int count);
WEFT_CHECKED weft_status tflite_need_index_type(const tflite_op *op);
// Of a product whose inputs are the data, the weights and the bias.
WEFT_CHECKED weft_status tflite_check_weights(const tflite_op *op, bool per_channel);
// Replaces *x by a copy that fails the run, or the import if it is a constant, unless it suits the role.
WEFT_CHECKED weft_status tflite_guard(const tflite_op *op, array_role role, tflite_value *x);

// The real range of the fused activation in the given field of the options, or of none if that is GRAPH_NONE.
WEFT_CHECKED weft_status tflite_fused_range(const tflite_op *op, int field, float *low, float *high);
// The stored value of the output that a real bound comes to.
int32_t tflite_stored_bound(const tflite_op *op, float bound);
// Sets the node's quantisation from the first input and the output, and its clamp from that field.
WEFT_CHECKED weft_status tflite_quantize_node(const tflite_op *op, int fused_field, graph_node *node);

static inline int32_t tflite_int_option(const tflite_op *op, int field, int32_t absent) {
  return (int32_t)flat_integer(op->options, field, sizeof(int32_t), absent);
}

// A bool or an enum.
static inline int tflite_byte_option(const tflite_op *op, int field) {
  return (int)flat_integer(op->options, field, 1, 0);
}

typedef weft_status tflite_converter(const tflite_op *op);

typedef struct {
  tflite_converter *convert;  // NULL if there is none
  int required_inputs, optional_inputs;
  tflite_rule rule;
} tflite_operator;
extern const tflite_operator tflite_operators[TFLITE_CODE_COUNT];

// Runs the converter of a two-input element-wise operator. If one input is 8-bit and the other a single constant, or
// both are tables of one tensor, the result is a table instead.
WEFT_CHECKED weft_status tflite_prefer_table(const tflite_op *op, tflite_converter *convert);

// windows.c
tflite_converter tflite_conv, tflite_fully_connected, tflite_batch_matmul, tflite_pool;
// transposed_conv.c
tflite_converter tflite_transposed_conv;
// activations.c
tflite_converter tflite_activation, tflite_prelu, tflite_quantize, tflite_dequantize, tflite_softmax,
    tflite_l2_normalization;
// arithmetic.c
tflite_converter tflite_binary, tflite_unary, tflite_cast, tflite_reduce, tflite_arg_max;
// shapes.c
tflite_converter tflite_reshape_to, tflite_squeeze, tflite_expand_dims, tflite_shape, tflite_permute, tflite_broadcast,
    tflite_pad, tflite_space_to_batch, tflite_batch_to_space, tflite_depth_to_space, tflite_space_to_depth;
// slices.c
tflite_converter tflite_concat, tflite_split, tflite_slice, tflite_strided_slice, tflite_reverse, tflite_gather;
// resample.c
tflite_converter tflite_tile, tflite_mirror_pad, tflite_resize_nearest, tflite_resize_bilinear;

// What one converter lends to another.

// Adds a convolution or matrix product, with the weights' scales and the bias from the operator's inputs 1 and 2.
WEFT_CHECKED weft_status tflite_emit_product(const tflite_op *op, graph_node node, const tflite_value *x,
                                             const tflite_value *weights, weft_type type, tflite_value *result);

// These replace *x. `cells` are those before and after each axis in turn, and `fill` is the stored value of quantised
// ones.
WEFT_CHECKED weft_status tflite_pad_with(const tflite_op *op, tflite_value *x, const int64_t *cells, int32_t fill);
WEFT_CHECKED weft_status tflite_flip(const tflite_op *op, tflite_value *x, unsigned axes);
WEFT_CHECKED weft_status tflite_pick(const tflite_op *op, tflite_value *x, int axis, const tflite_value *indices);
WEFT_CHECKED weft_status tflite_repeat(const tflite_op *op, tflite_value *x, int axis, int64_t times);
// Each pixel's channels become a block of pixels.
WEFT_CHECKED weft_status tflite_unfold_channels(const tflite_op *op, tflite_value *x, const int64_t block[2]);

#endif
