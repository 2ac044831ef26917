// The integer LSTM and SVDF, written out step by step: products for the array, and element-wise work in int32.
#include <math.h>

#include "compiler/import/tflite/integers.h"

// An LSTM has inputs for each gate in this order, but no peephole for the candidate.
enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };
enum { LSTM_WEIGHTS = 1, LSTM_RECURRENT = 5, LSTM_PEEPHOLES = 9, LSTM_BIASES = 12, LSTM_PROJECTION = 16 };
enum { LSTM_PROJECTION_BIAS = 17, LSTM_OUTPUT_STATE, LSTM_CELL_STATE, LSTM_NORMS };
enum { LSTM_CELL_CLIP = 1, LSTM_PROJECTION_CLIP, LSTM_TIME_MAJOR, LSTM_DIAGONAL = 5 };
enum { GATE_INTEGER_BITS = 3, MOST_CELL_INTEGER_BITS = 6 };
static const float GATE_SCALE = 0x1p-12F;

enum { SVDF_FEATURES = 1, SVDF_TIMES, SVDF_BIAS, SVDF_STATE };
enum { SVDF_RANK, SVDF_FUSED };

static bool has(const tflite_op *op, int i) { return i < op->input_count && op->inputs[i].index != GRAPH_NONE; }
static float scale_of(const tflite_op *op, int i) { return graph_scale(&op->inputs[i].quant, 0); }

// Input i has this type, and one scale unless it is a bias.
static weft_status need(const tflite_op *op, int i, weft_dtype dtype, weft_type type) {
  const tflite_value *x = &op->inputs[i];
  char wanted[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  type.dtype = dtype;
  OP_REQUIRE(has(op, i), "input %d is missing", i);
  OP_SUPPORTS(x->type.dtype == dtype, "input %d is %s, not %s", i, weft_dtype_name(x->type.dtype),
              weft_dtype_name(dtype));
  OP_REQUIRE(weft_type_equal(&x->type, &type), "input %d: expected %s, got %s", i, weft_type_text(&type, wanted),
             weft_type_text(&x->type, got));
  OP_REQUIRE(dtype == WEFT_INT32 || (x->quant.count == 1 && x->quant.scales[0] > 0), "input %d needs one scale", i);
  return WEFT_OK;
}

static weft_status need_state(const tflite_op *op, int i, weft_dtype dtype, weft_type type) {
  WEFT_TRY(need(op, i, dtype, type));
  OP_REQUIRE(op->inputs[i].variable, "input %d must be a variable", i);
  return WEFT_OK;
}

static weft_status need_int8(const tflite_op *op, const tflite_value *x) {
  WEFT_TRY(tflite_need_quantized(op, x));
  OP_SUPPORTS(x->type.dtype == WEFT_INT8, "TFLite has no kernel for uint8");
  return WEFT_OK;
}

// The int32 sums. The kernels take the weights' zero point to be 0.
static int multiply(builder *b, int x, int32_t zero, int weights, int bias) {
  graph_node node = {.op = GRAPH_MATMUL, GRAPH_INPUTS(x, weights, bias), .input_quant = {{1, (float[]){1}, &zero}}};
  node.input_count -= bias == GRAPH_NONE;
  return builder_infer(b, node, WEFT_INT32);
}

static int times(builder *b, int x, int y) { return builder_binary(b, ARRAY_MULTIPLY, x, y); }
static int plus(builder *b, int x, int y) { return builder_binary(b, ARRAY_ADD, x, y); }

// ---- LSTM

typedef struct {
  const tflite_op *op;
  int64_t batch, steps, cells, width;  // `width` is that of the output
  int time_axis;
  int first_gate;  // without an input gate, 1 less the forget gate serves
  int cell_bits;   // integer bits
  int fed[GATES];  // what the input gives each gate, at every step
  int64_t step;
  int output, cell;  // the state so far; `cell` is int32
} lstm;

static int peephole_of(int gate) { return LSTM_PEEPHOLES + gate - (gate > CANDIDATE); }

static weft_status check_gates(const lstm *l) {
  const tflite_op *op = l->op;
  for (int gate = l->first_gate; gate < GATES; gate++) {
    WEFT_TRY(need(op, LSTM_WEIGHTS + gate, WEFT_INT8, BUILDER_SHAPE(l->cells, op->inputs->type.shape[2])));
    WEFT_TRY(need(op, LSTM_RECURRENT + gate, WEFT_INT8, BUILDER_SHAPE(l->cells, l->width)));
    WEFT_TRY(need(op, LSTM_BIASES + gate, WEFT_INT32, BUILDER_SHAPE(l->cells)));
    OP_SUPPORTS(!has(op, LSTM_NORMS + gate), "has layer normalisation");
    OP_REQUIRE(has(op, peephole_of(gate)) == has(op, peephole_of(OUTPUT_GATE)), "only some gates have a peephole");
    if (has(op, peephole_of(gate))) WEFT_TRY(need(op, peephole_of(gate), WEFT_INT16, BUILDER_SHAPE(l->cells)));
  }
  if (has(op, LSTM_PROJECTION_BIAS)) WEFT_TRY(need(op, LSTM_PROJECTION_BIAS, WEFT_INT32, BUILDER_SHAPE(l->width)));
  if (has(op, LSTM_PROJECTION)) WEFT_TRY(need(op, LSTM_PROJECTION, WEFT_INT8, BUILDER_SHAPE(l->width, l->cells)));
  OP_REQUIRE(has(op, LSTM_PROJECTION) || l->width == l->cells, "its output and its cell differ in width");
  // The kernel takes the output's width for a peephole's.
  OP_REQUIRE(!has(op, peephole_of(OUTPUT_GATE)) || l->width == l->cells, "its peepholes are wider than its output");
  return WEFT_OK;
}

static weft_status measure_lstm(const tflite_op *op, lstm *l) {
  const weft_type *x = &op->inputs->type;
  WEFT_TRY(need_int8(op, op->inputs));
  WEFT_TRY(need_int8(op, op->declared));
  OP_REQUIRE(x->rank == 3 && weft_type_elements(x) > 0, "expected an input of rank 3");
  OP_REQUIRE(op->input_count >= LSTM_NORMS && op->hidden_quant.count, "lacks its state, or its hidden value's scale");
  OP_SUPPORTS(!tflite_byte_option(op, LSTM_DIAGONAL), "has diagonal recurrent weights");
  const int64_t *recurrent = op->inputs[LSTM_RECURRENT + OUTPUT_GATE].type.shape;
  int time_axis = !tflite_byte_option(op, LSTM_TIME_MAJOR);
  *l = (lstm){op,
              x->shape[!time_axis],
              x->shape[time_axis],
              recurrent[0],
              recurrent[1],
              time_axis,
              .first_gate = has(op, LSTM_WEIGHTS) ? INPUT_GATE : FORGET_GATE};
  WEFT_TRY(check_gates(l));
  WEFT_TRY(need_state(op, LSTM_OUTPUT_STATE, WEFT_INT8, BUILDER_SHAPE(l->batch, l->width)));
  WEFT_TRY(need_state(op, LSTM_CELL_STATE, WEFT_INT16, BUILDER_SHAPE(l->batch, l->cells)));
  OP_REQUIRE(l->cells > 0 && tflite_is_power_of_2(scale_of(op, LSTM_CELL_STATE), &l->cell_bits) &&
                 l->cell_bits >= -15 && l->cell_bits <= MOST_CELL_INTEGER_BITS - 15,
             "the cell's scale must be a power of 2, from 2^-15 to 2^-9");
  l->cell_bits += 15;
  return WEFT_OK;
}

// Input `operand` of the operator has x's quantisation.
static int weigh(const tflite_op *op, int x, int operand, int weights, int bias, tflite_target target) {
  int sums = multiply(op->b, x, graph_zero(&op->inputs[operand].quant, 0), op->inputs[weights].index, bias);
  return tflite_rescale(op->b, sums, scale_of(op, weights) * scale_of(op, operand) / GATE_SCALE, target);
}

static int squash(builder *b, int x, int integer_bits, bool is_tanh) {
  return builder_infer(b, (graph_node){.op = GRAPH_GATE, GRAPH_INPUTS(x), .gate = {integer_bits, is_tanh}}, WEFT_INT32);
}

static int open_gate(const lstm *l, int gate) {
  builder *b = l->op->b;
  int now = builder_slice_axis(b, l->fed[gate], l->time_axis, l->step, 1, 1), peephole = peephole_of(gate);
  int sum = plus(b, builder_reshape(b, now, BUILDER_SHAPE(l->batch, l->cells)),
                 weigh(l->op, l->output, LSTM_OUTPUT_STATE, LSTM_RECURRENT + gate, GRAPH_NONE, tflite_to_32_bits));
  if (gate != CANDIDATE && has(l->op, peephole)) {
    int seen = times(b, l->cell, builder_convert(b, l->op->inputs[peephole].index, WEFT_INT32));
    double scale = ldexp(scale_of(l->op, peephole), l->cell_bits - 15) / GATE_SCALE;
    sum = plus(b, tflite_clamp(b, sum, INT16_MIN, INT16_MAX), tflite_rescale(b, seen, scale, tflite_to_32_bits));
  }
  return squash(b, sum, GATE_INTEGER_BITS, gate == CANDIDATE);
}

// The target with the limit that an option sets, unless that comes to less than a step.
static tflite_target clipped(const tflite_op *op, int field, float scale, tflite_target target) {
  float steps = flat_float(op->options, field) / scale;
  if (steps >= 1) target.low = -(target.high = (int32_t)fminf(steps, (float)target.high));
  return target;
}

static int next_cell(const lstm *l) {
  builder *b = l->op->b;
  int forget = open_gate(l, FORGET_GATE);
  int admit = l->first_gate == INPUT_GATE
                  ? open_gate(l, INPUT_GATE)
                  : builder_binary(b, ARRAY_SUBTRACT, builder_scalar(b, WEFT_INT32, INT16_MAX), forget);
  int kept = tflite_shift_right(b, times(b, forget, l->cell), 15, tflite_to_32_bits);
  int added = tflite_shift_right(b, times(b, admit, open_gate(l, CANDIDATE)), 15 + l->cell_bits, tflite_to_32_bits);
  tflite_target limits = clipped(l->op, LSTM_CELL_CLIP, scale_of(l->op, LSTM_CELL_STATE), tflite_to_16_bits);
  return tflite_clamp(b, plus(b, kept, added), limits.low, limits.high);
}

static int next_output(const lstm *l) {
  const tflite_op *op = l->op;
  builder *b = op->b;
  bool projects = has(op, LSTM_PROJECTION);
  float scale = op->hidden_quant.scales[0];
  int32_t zero = numerics_clamp(op->hidden_quant.zeros[0], INT16_MIN, INT16_MAX);
  tflite_target bytes = {WEFT_INT8, projects ? -zero : zero, INT8_MIN, INT8_MAX};
  int gated = times(b, open_gate(l, OUTPUT_GATE), squash(b, l->cell, l->cell_bits, true));
  int hidden = tflite_rescale(b, gated, (float)(0x1p-30 / scale), bytes);
  if (!projects) return hidden;
  int projected =
      multiply(b, hidden, bytes.zero, op->inputs[LSTM_PROJECTION].index, op->inputs[LSTM_PROJECTION_BIAS].index);
  bytes.zero = graph_zero(&op->inputs[LSTM_OUTPUT_STATE].quant, 0);
  return tflite_rescale(b, projected, scale_of(op, LSTM_PROJECTION) * scale / scale_of(op, LSTM_OUTPUT_STATE),
                        clipped(op, LSTM_PROJECTION_CLIP, op->declared->quant.scales[0], bytes));
}

weft_status tflite_lstm(const tflite_op *op) {
  builder *b = op->b;
  lstm l;
  WEFT_TRY(measure_lstm(op, &l));
  WEFT_TRY(tflite_spend(op->session, l.steps * (int64_t)sizeof(int)));
  int *outputs = pool_alloc(op->memory, l.steps, sizeof *outputs);
  if (!outputs) return WEFT_NO_MEMORY;
  for (int gate = l.first_gate; gate < GATES; gate++)
    l.fed[gate] =
        weigh(op, op->inputs->index, 0, LSTM_WEIGHTS + gate, op->inputs[LSTM_BIASES + gate].index, tflite_to_16_bits);
  l.output = op->inputs[LSTM_OUTPUT_STATE].index;
  l.cell = builder_convert(b, op->inputs[LSTM_CELL_STATE].index, WEFT_INT32);
  for (; l.step < l.steps && b->status == WEFT_OK; l.step++) {
    l.cell = next_cell(&l);
    l.output = next_output(&l);
    outputs[l.step] = builder_insert_axis(b, l.output, l.time_axis);
  }
  op->inputs[LSTM_OUTPUT_STATE].variable->current = l.output;
  op->inputs[LSTM_CELL_STATE].variable->current = builder_convert(b, l.cell, WEFT_INT16);
  return tflite_result(op, builder_concat(b, outputs, (int)l.steps, l.time_axis));
}

// ---- SVDF

static weft_status check_svdf(const tflite_op *op, int64_t filters, int64_t memory, int64_t rank) {
  const weft_type *x = &op->inputs->type;
  WEFT_TRY(need_int8(op, op->inputs));
  OP_REQUIRE(x->rank == 2 && rank > 0 && filters % rank == 0 && memory > 0, "its rank does not fit its shapes");
  OP_REQUIRE(tflite_byte_option(op, SVDF_FUSED) == FUSED_RELU, "its activation must be RELU");
  WEFT_TRY(need(op, SVDF_FEATURES, WEFT_INT8, BUILDER_SHAPE(filters, x->shape[1])));
  weft_dtype stored = op->inputs[SVDF_TIMES].type.dtype == WEFT_INT8 ? WEFT_INT8 : WEFT_INT16;
  WEFT_TRY(need(op, SVDF_TIMES, stored, BUILDER_SHAPE(filters, memory)));
  if (has(op, SVDF_BIAS)) WEFT_TRY(need(op, SVDF_BIAS, WEFT_INT32, BUILDER_SHAPE(filters / rank)));
  return need_state(op, SVDF_STATE, stored, BUILDER_SHAPE(x->shape[0], filters * memory));
}

// Drops each filter's oldest feature, and appends the input's. Only tflite-micro has an int8 state, to which it adds
// the zero point after the clamp, so that may wrap.
static int remember(const tflite_op *op, weft_type history) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  int sums = multiply(b, x->index, x->quant.zeros[0], x[SVDF_FEATURES].index, GRAPH_NONE);
  weft_dtype stored = x[SVDF_STATE].type.dtype;
  int newest =
      tflite_rescale(b, sums, scale_of(op, 0) * scale_of(op, SVDF_FEATURES) / scale_of(op, SVDF_STATE),
                     stored == WEFT_INT8 ? (tflite_target){WEFT_INT32, 0, INT8_MIN, INT8_MAX} : tflite_to_16_bits);
  if (stored == WEFT_INT8) newest = tflite_with(b, ARRAY_ADD, newest, x[SVDF_STATE].quant.zeros[0]);
  newest = builder_convert(b, newest, stored);
  int kept = builder_slice_axis(b, builder_reshape(b, x[SVDF_STATE].index, history), 2, 1, 1, history.shape[2] - 1);
  return builder_concat(b, (int[]){kept, builder_insert_axis(b, newest, 2)}, 2, 2);
}

// The kernel demands RELU, and leaves it to the output's range.
weft_status tflite_svdf(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = op->inputs;
  int64_t batch = x->type.shape[0], rank = tflite_int_option(op, SVDF_RANK, 0);
  int64_t filters = x[SVDF_TIMES].type.shape[0], memory = x[SVDF_TIMES].type.shape[1];
  tflite_target target;
  WEFT_TRY(check_svdf(op, filters, memory, rank));
  WEFT_TRY(tflite_output_target(op, GRAPH_NONE, &target));
  int history = remember(op, BUILDER_SHAPE(batch, filters, memory));
  x[SVDF_STATE].variable->current = builder_reshape(b, history, x[SVDF_STATE].type);
  int terms = builder_convert(b, history, WEFT_INT32);
  if (x[SVDF_STATE].type.dtype == WEFT_INT8)
    terms = tflite_with(b, ARRAY_SUBTRACT, terms, x[SVDF_STATE].quant.zeros[0]);
  terms = times(b, terms, builder_convert(b, x[SVDF_TIMES].index, WEFT_INT32));
  terms = builder_reshape(b, terms, BUILDER_SHAPE(batch, filters / rank, rank * memory));
  int sums = builder_reshape(b, tflite_reduce_axes(b, ARRAY_ADD, terms, 1 << 2), BUILDER_SHAPE(batch, filters / rank));
  if (has(op, SVDF_BIAS)) sums = plus(b, sums, x[SVDF_BIAS].index);
  float scale = scale_of(op, SVDF_STATE) * scale_of(op, SVDF_TIMES) / op->declared->quant.scales[0];
  return tflite_result(op, tflite_rescale(b, sums, scale, target));
}
