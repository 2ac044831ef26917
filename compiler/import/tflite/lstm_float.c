// The LSTM of float activations, with float or int8 weights.
#include "compiler/import/tflite/lstm.h"

static tflite_samples take_rows(const tflite_op *op, int x, int weights) {
  return tflite_take_samples(op->b, x, builder_type(op->b, x).rank - 1, &op->inputs[weights],
                             tflite_byte_option(op, LSTM_ASYMMETRIC));
}

static void weigh(const lstm *l, int x, int weights, int products[GATES]) {
  const tflite_op *op = l->op;
  tflite_samples rows = take_rows(op, x, weights + OUTPUT_GATE);
  for (int gate = l->first_gate; gate < GATES; gate++)
    products[gate] = tflite_add_bias(op->b, tflite_real_matmul(op->b, rows, &op->inputs[weights + gate]),
                                     lstm_bias(l, weights, gate));
}

static int open_gate(const lstm *l, int gate, int fed, int recalled) {
  const tflite_op *op = l->op;
  builder *b = op->b;
  int sum = tflite_plus(b, fed, recalled);
  if (gate != CANDIDATE && l->has_peepholes)
    sum = tflite_plus(b, sum, tflite_times(b, l->cell, tflite_real_input(op, lstm_peephole(gate))));
  if (l->has_norms) {
    graph_node norm = {.op = GRAPH_LAYER_NORM,
                       GRAPH_INPUTS(sum, op->inputs[LSTM_NORMS + gate].index, op->inputs[LSTM_BIASES + gate].index),
                       .layer_norm = {1e-8}};
    sum = builder_infer(b, norm, WEFT_FLOAT32);
  }
  return gate == CANDIDATE ? tflite_activate(op, LSTM_ACTIVATION, sum) : builder_unary(b, ARRAY_LOGISTIC, sum);
}

static int clip(const tflite_op *op, int field, int x) {
  float limit = flat_float(op->options, field);
  return limit > 0 ? tflite_clamp_to_range(op->b, x, (tflite_range){-limit, limit}) : x;
}

static int next_cell(const lstm *l, int forget, int admit, int candidate) {
  builder *b = l->op->b;
  return clip(l->op, LSTM_CELL_CLIP,
              tflite_plus(b, tflite_times(b, forget, l->cell), tflite_times(b, admit, candidate)));
}

static int next_output(const lstm *l, int gate) {
  const tflite_op *op = l->op;
  int hidden = tflite_times(op->b, gate, tflite_activate(op, LSTM_ACTIVATION, l->cell));
  if (!tflite_has(op, LSTM_PROJECTION)) return hidden;
  int projected = tflite_real_matmul(op->b, take_rows(op, hidden, LSTM_PROJECTION), &op->inputs[LSTM_PROJECTION]);
  return clip(op, LSTM_PROJECTION_CLIP, tflite_add_bias(op->b, projected, op->inputs[LSTM_PROJECTION_BIAS].index));
}

const lstm_arithmetic lstm_float = {WEFT_FLOAT32, WEFT_FLOAT32, 1, NULL, weigh, open_gate, next_cell, next_output};
