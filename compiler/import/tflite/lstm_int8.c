// TensorFlow's LSTM of int8 activations, whose gates are worked out in fixed point.
#include <math.h>

#include "compiler/import/tflite/lstm.h"

enum { HIDDEN = GATES };

static weft_status check(const lstm *l) {
  for (int i = l->has_norms ? l->first_gate : HIDDEN; i <= HIDDEN; i++)
    OP_REQUIRE(l->op->intermediates[i].count, "lacks the scale of its intermediate tensor %d", i);
  // The kernel takes the output's width for a peephole's.
  OP_REQUIRE(!l->has_peepholes || l->width == l->cells, "its peepholes are wider than its output");
  return WEFT_OK;
}

// Of the gate's sum, before any normalisation.
static float sum_scale(const lstm *l, int gate) {
  return l->has_norms ? l->op->intermediates[gate].scales[0] : LSTM_GATE_SCALE;
}

static void weigh(const lstm *l, int x, int weights, int products[GATES]) {
  const tflite_op *op = l->op;
  const graph_quant *quant = &op->inputs[lstm_operand(weights)].quant;
  for (int gate = l->first_gate; gate < GATES; gate++) {
    int sums =
        tflite_integer_matmul(op->b, x, quant->zeros[0], op->inputs[weights + gate].index, lstm_bias(l, weights, gate));
    products[gate] =
        tflite_rescale(op->b, sums, tflite_input_scale(op, weights + gate) * quant->scales[0] / sum_scale(l, gate),
                       weights == LSTM_WEIGHTS ? tflite_to_16_bits : tflite_to_32_bits);
  }
}

static int squash(builder *b, int x, int integer_bits, bool is_tanh) {
  return builder_infer(b, (graph_node){.op = GRAPH_GATE, GRAPH_INPUTS(x), .gate = {integer_bits, is_tanh}}, WEFT_INT32);
}

static int normalize(const lstm *l, int gate, int sum) {
  const tflite_op *op = l->op;
  float scale = tflite_input_scale(op, LSTM_NORMS + gate);
  graph_node node = {
      .op = GRAPH_GATE_NORM,
      GRAPH_INPUTS(sum, tflite_steps(op->b, &op->inputs[LSTM_NORMS + gate]), op->inputs[LSTM_BIASES + gate].index),
      .gate_norm = {(int32_t)fminf(fmaxf(1, 10000 * scale), 0x1p30F)}};
  return tflite_rescale(op->b, builder_infer(op->b, node, WEFT_INT32), scale / LSTM_GATE_SCALE, tflite_to_32_bits);
}

static int open_gate(const lstm *l, int gate, int fed, int recalled) {
  builder *b = l->op->b;
  int sum = tflite_plus(b, fed, recalled), peephole = lstm_peephole(gate);
  if (gate != CANDIDATE && l->has_peepholes) {
    int seen = tflite_times(b, l->cell, builder_convert(b, l->op->inputs[peephole].index, WEFT_INT32));
    float scale = (float)(ldexp(tflite_input_scale(l->op, peephole), l->cell_bits - 15) / sum_scale(l, gate));
    sum =
        tflite_plus(b, builder_clamp(b, sum, INT16_MIN, INT16_MAX), tflite_rescale(b, seen, scale, tflite_to_32_bits));
  }
  return squash(b, l->has_norms ? normalize(l, gate, sum) : sum, LSTM_GATE_BITS, gate == CANDIDATE);
}

static int next_cell(const lstm *l, int forget, int admit, int candidate) {
  builder *b = l->op->b;
  int kept = tflite_shift_right(b, tflite_times(b, forget, l->cell), 15, tflite_to_32_bits);
  int added = tflite_shift_right(b, tflite_times(b, admit, candidate), 15 + l->cell_bits, tflite_to_32_bits);
  tflite_target limits = lstm_clipped(l, LSTM_CELL_CLIP, tflite_input_scale(l->op, LSTM_CELL_STATE), tflite_to_16_bits);
  return builder_clamp(b, tflite_plus(b, kept, added), limits.low, limits.high);
}

// The kernel has no tanh for a cell that is finer than 15 fraction bits, though the converter writes such.
static int squash_cell(const lstm *l) {
  builder *b = l->op->b;
  if (l->cell_bits >= 0) return squash(b, l->cell, l->cell_bits, true);
  return squash(b, tflite_shift_right(b, l->cell, -l->cell_bits, tflite_to_32_bits), 0, true);
}

static int next_output(const lstm *l, int gate) {
  const tflite_op *op = l->op;
  builder *b = op->b;
  bool projects = tflite_has(op, LSTM_PROJECTION);
  float scale = op->intermediates[HIDDEN].scales[0];
  int32_t zero = numerics_clamp(op->intermediates[HIDDEN].zeros[0], INT16_MIN, INT16_MAX);
  tflite_target bytes = {WEFT_INT8, projects ? -zero : zero, INT8_MIN, INT8_MAX};
  int gated = tflite_times(b, gate, squash_cell(l));
  int hidden = tflite_rescale(b, gated, (float)(0x1p-30 / scale), bytes);
  if (!projects) return hidden;
  int projected = tflite_integer_matmul(b, hidden, bytes.zero, op->inputs[LSTM_PROJECTION].index,
                                        op->inputs[LSTM_PROJECTION_BIAS].index);
  bytes.zero = graph_zero(&op->inputs[LSTM_OUTPUT_STATE].quant, 0);
  return tflite_rescale(b, projected,
                        tflite_input_scale(op, LSTM_PROJECTION) * scale / tflite_input_scale(op, LSTM_OUTPUT_STATE),
                        lstm_clipped(l, LSTM_PROJECTION_CLIP, op->declared->quant.scales[0], bytes));
}

const lstm_arithmetic lstm_int8 = {WEFT_INT32, WEFT_INT16, INT16_MAX, check, weigh, open_gate, next_cell, next_output};
