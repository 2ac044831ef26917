// What the converters of TFLite's operators share. Each checks one operator against its kernel's rules, and then hands
// it to the builder. They work out shapes themselves, as TFLite does: those in the file can be stale.
#ifndef COMPILER_IMPORT_TFLITE_CONVERT_H
#define COMPILER_IMPORT_TFLITE_CONVERT_H

#include "compiler/import/tflite/flatbuffer.h"
#include "compiler/import/tflite/schema.h"
#include "compiler/ops/lazy/map.h"
#include "compiler/ops/move.h"

// A tensor that lasts from run to run. Each is a tensor of the graph, or GRAPH_NONE.
typedef struct {
  flat_vector container, key;  // of a resource
  const char *name;
  int first;    // its value before the first run
  int input;    // as this run starts, once that is read
  int current;  // as the operators so far have left it
} tflite_variable;

// What a refused operator upstream leaves unknown of a tensor.
typedef enum { TFLITE_CERTAIN, TFLITE_SHAPE_IS_GUESSED, TFLITE_VALUE_IS_MISSING } tflite_doubt;

// A copy of what is known of a tensor, which stays valid as the graph grows.
typedef struct {
  int index;  // GRAPH_NONE for an absent input
  const char *name;
  weft_type type;
  const void *data;
  graph_quant quant;
  int quant_axis;
  bool lasts;  // from one call of its subgraph to the next
  tflite_doubt doubt;
  tflite_variable *variable;  // if it is one, which its operator writes in place
} tflite_value;

typedef struct {
  int *tensors, count;
} tflite_list;

// The state of one import that outlasts an operator.
typedef struct {
  int64_t budget;  // bytes that may still be copied; tables may be shared, so a small file can describe many
  bool is_litert;  // the oracle is current LiteRT
  tflite_variable *variables[GRAPH_MAX_STATES];
  int variable_count;
  bool initialising;  // inside CALL_ONCE
  // Adds a subgraph's operators to the present layer. The two lists may be one.
  weft_status (*call)(void *context, int64_t subgraph, tflite_list given, tflite_list results);
  void *context;
} tflite_session;

enum { TFLITE_INPUT_SLOTS = 4, TFLITE_INTERMEDIATES = 5, TFLITE_MAX_PARTS = 4096 };

typedef struct {
  builder *b;
  tflite_session *session;
  pool *memory;  // lasts for this operator
  tflite_code code;
  int function;  // from its row of the table
  flat_table options;
  flat_vector custom_options;
  graph_quant intermediates[TFLITE_INTERMEDIATES];  // of an LSTM's gates and its hidden value
  bool is_int16;  // its first input or its output is quantised to that, and it has a converter for it
  int input_count, output_count;
  const tflite_value *inputs;    // at least TFLITE_INPUT_SLOTS; those that the converter requires are present
  const tflite_value *declared;  // the outputs, as the file describes them
  int *outputs;                  // for the converter to fill
} tflite_op;

typedef weft_status tflite_converter(const tflite_op *op);

typedef enum {
  TFLITE_ONE_TYPE,     // its 8-bit tensors are all int8 or all uint8
  TFLITE_LACKS_UINT8,  // they are all int8
  TFLITE_KEEPS_SCALE,  // they have one type, scale and zero point, and so have its 16-bit ones
  TFLITE_MIXES_TYPES,
} tflite_rule;

typedef struct {
  tflite_converter *convert;  // NULL if there is none
  int required_inputs, optional_inputs;
  int function;  // one of choices.h or a tflite_fused, for a converter that serves several operators
  tflite_rule rule;
  bool may_write_nothing;
  tflite_converter *int16;  // serves instead where the first input or the output is quantised to int16
} tflite_operator;
extern const tflite_operator tflite_operators[TFLITE_CODE_COUNT];

// a x b / c. Many kernels of TensorFlow work such a scale out in float32, and those of LiteRT in float64.
static inline double tflite_ratio(const tflite_op *op, float a, float b, float c) {
  return op->session->is_litert ? (double)a * b / c : a * b / c;
}

// Ends a converter with its first output.
static inline weft_status tflite_result(const tflite_op *op, int y) {
  op->outputs[0] = y;
  return op->b->status;
}

static inline int32_t tflite_int_option(const tflite_op *op, int field, int32_t absent) {
  return (int32_t)flat_integer(op->options, field, sizeof(int32_t), absent);
}

// A bool or an enum.
static inline int tflite_byte_option(const tflite_op *op, int field) {
  return (int)flat_integer(op->options, field, 1, 0);
}

// ---- operands.c

WEFT_CHECKED weft_status tflite_spend(tflite_session *session, int64_t bytes);

// Each reads input i, a constant of integers that are clamped to int32: at most `most`, exactly `count`, or of shape
// (count, 2).
WEFT_CHECKED weft_status tflite_integers(const tflite_op *op, int i, int most, int64_t *values, int *count);
WEFT_CHECKED weft_status tflite_exact_integers(const tflite_op *op, int i, int count, int64_t *values);
WEFT_CHECKED weft_status tflite_integer_pairs(const tflite_op *op, int i, int count, int64_t *values);

// A bit for each axis of input 0 that input 1 lists.
WEFT_CHECKED weft_status tflite_axis_set(const tflite_op *op, unsigned *axes);

// Whether the scale is as near to 2^exponent as the kernels ask.
bool tflite_is_power_of_2(float scale, int *exponent);

// Refuses a value that is not 8-bit, or int16 where the operator is, with one positive scale.
WEFT_CHECKED weft_status tflite_need_quantized(const tflite_op *op, const tflite_value *value);

typedef struct {
  float low, high;
} tflite_range;
extern const tflite_range tflite_ranges[];  // by tflite_fused

// The fused activation in the given field of the options, or none if that is GRAPH_NONE.
WEFT_CHECKED weft_status tflite_fused_range(const tflite_op *op, int field, tflite_range *range);
int tflite_clamp_to_range(builder *b, int x, tflite_range range);
// `bias` may be GRAPH_NONE.
int tflite_add_bias(builder *b, int sums, int bias);
// The stored value of the output that a real bound comes to.
int32_t tflite_stored_bound(const tflite_op *op, float bound);
// Sets the node's quantisation from the first input and the output, and its clamp from that field.
WEFT_CHECKED weft_status tflite_quantize_node(const tflite_op *op, int fused_field, graph_node *node);

// Applies an element-wise node to both inputs. On functions of one 8-bit tensor and single constants, that is a table.
lazy tflite_map(const tflite_op *op, graph_node node);

// ---- rules.c: what TFLite's kernels demand before they run, and as they run.

WEFT_CHECKED weft_status tflite_check_rule(const tflite_op *op, tflite_rule rule);
WEFT_CHECKED weft_status tflite_need_same_quant(const tflite_value *x, const tflite_value *y);
// The kernel writes the output in these steps, whatever the file says. `slack` is a fraction of the scale.
WEFT_CHECKED weft_status tflite_need_output_quant(const tflite_op *op, float scale, float slack, int32_t zero);
// The option that repeats the number of inputs or outputs, or the output's index type, agrees with them.
WEFT_CHECKED weft_status tflite_need_count(const tflite_op *op, int count);
WEFT_CHECKED weft_status tflite_need_index_type(const tflite_op *op);
WEFT_CHECKED weft_status tflite_need_no_zero_point(const tflite_value *x);
// Of a product whose inputs are the data, the weights and the bias.
WEFT_CHECKED weft_status tflite_check_weights(const tflite_op *op, bool per_channel);
// A copy of x that fails the run, or the import if x is a constant, unless x - zero suits the role.
int tflite_guard(builder *b, array_role role, int x, int32_t zero);

// ---- state.c

// Makes the value a variable that starts as real zeros.
WEFT_CHECKED weft_status tflite_add_variable_tensor(tflite_session *session, builder *b, tflite_value *value);
// Gives the graph its state's outputs, after all others.
WEFT_CHECKED weft_status tflite_finish_state(const tflite_session *session, builder *b);

// ---- The converters, by file.

// lstm.c, svdf.c
tflite_converter tflite_lstm, tflite_svdf;
// int16.c, int16_products.c. `multiply` adds a product's node, and may read more than the dtype from `result`.
tflite_converter tflite_int16_binary, tflite_int16_mean;
typedef int tflite_multiplier(builder *b, graph_node node, weft_type result);
static inline int tflite_infer(builder *b, graph_node node, weft_type result) {
  return builder_infer(b, node, result.dtype);
}
int tflite_int16_product(const tflite_op *op, graph_node node, tflite_multiplier *multiply, weft_type result,
                         weft_dtype sum_dtype);
int tflite_int16_pool(const tflite_op *op, const graph_node *node);
// int16_activations.c
tflite_converter tflite_int16_relu, tflite_int16_sigmoid, tflite_int16_curve, tflite_int16_softmax;
// The logistic function or the tanh with 15 fraction bits, by their table. x is int32, in steps of 1 / (24 x 512).
int tflite_int16_squash(builder *b, int x, bool is_tanh);
// state.c
tflite_converter tflite_var_handle, tflite_read_variable, tflite_assign_variable, tflite_call_once;
// control.c
tflite_converter tflite_if, tflite_while, tflite_composite;
// windows.c
tflite_converter tflite_conv, tflite_transposed_conv, tflite_fully_connected, tflite_batch_matmul, tflite_pool;
// activations.c
tflite_converter tflite_activation, tflite_square_root, tflite_relu, tflite_prelu, tflite_quantize, tflite_dequantize,
    tflite_softmax, tflite_log_softmax, tflite_l2_normalization;
float tflite_gelu(const tflite_op *op, float x);
// arithmetic.c
tflite_converter tflite_binary, tflite_divide, tflite_add_n, tflite_unary, tflite_cast, tflite_reduce, tflite_cumsum,
    tflite_arg_max;
// floats.c
tflite_converter tflite_float_activation;
// Of any dtype: the sum or the maximum in each window, and how many of its cells lie in x.
int tflite_slide(builder *b, int x, array_binary function, const graph_window *window);
int tflite_count_cells(builder *b, int x, const graph_window *window);
int tflite_float_pool(const tflite_op *op, const graph_window *window);
// logic.c
tflite_converter tflite_compare, tflite_select, tflite_one_hot, tflite_floor_div, tflite_floor_mod;
// picks.c
tflite_converter tflite_gather, tflite_gather_nd, tflite_embedding_lookup, tflite_update_slice, tflite_top_k;
// detection.c
tflite_converter tflite_detection;
// shapes.c
tflite_converter tflite_reshape, tflite_squeeze, tflite_expand_dims, tflite_shape, tflite_rank, tflite_range_of,
    tflite_transpose, tflite_broadcast, tflite_broadcast_args, tflite_zeros_like, tflite_pad, tflite_batch_blocks,
    tflite_depth_blocks;
// slices.c
tflite_converter tflite_concat, tflite_pack, tflite_split, tflite_slice, tflite_strided_slice, tflite_reverse;
// resample.c
tflite_converter tflite_tile, tflite_mirror_pad, tflite_resize_nearest, tflite_resize_bilinear;

#endif
