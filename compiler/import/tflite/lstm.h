// UNIDIRECTIONAL_SEQUENCE_LSTM. lstm.c unrolls it over time, and each type of activations has its own arithmetic.
#ifndef COMPILER_IMPORT_TFLITE_LSTM_H
#define COMPILER_IMPORT_TFLITE_LSTM_H

#include "compiler/import/tflite/recurrent.h"

// An LSTM has inputs for each gate in this order, but no peephole for the candidate.
enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };
enum { LSTM_WEIGHTS = 1, LSTM_RECURRENT = 5, LSTM_PEEPHOLES = 9, LSTM_BIASES = 12, LSTM_PROJECTION = 16 };
enum { LSTM_PROJECTION_BIAS = 17, LSTM_OUTPUT_STATE, LSTM_CELL_STATE, LSTM_NORMS };
enum { LSTM_ACTIVATION, LSTM_CELL_CLIP, LSTM_PROJECTION_CLIP, LSTM_TIME_MAJOR, LSTM_ASYMMETRIC, LSTM_DIAGONAL };

// The integer bits of a gate's int16 input, and so its step.
enum { LSTM_GATE_BITS = 3 };
#define LSTM_GATE_SCALE 0x1p-12F

typedef struct {
  const tflite_op *op;
  int64_t batch, steps, cells, width;  // `width` is that of the output
  int time_axis;
  int first_gate;  // without an input gate, 1 less the forget gate serves
  bool has_peepholes, has_norms;
  int cell_bits;     // the integer bits of an int16 cell; negative for a small one
  int output, cell;  // the state so far; an int16 cell is held in int32
} lstm;

typedef struct {
  weft_dtype bias, cell;
  double one;                           // a gate that is fully open
  weft_status (*check)(const lstm *l);  // may be NULL
  // Sets each gate's product with x, which is the operator's input or its output state. `weights` is the first gate's.
  void (*weigh)(const lstm *l, int x, int weights, int products[GATES]);
  int (*open)(const lstm *l, int gate, int fed, int recalled);  // from the gate's two products
  int (*next_cell)(const lstm *l, int forget, int admit, int candidate);
  int (*next_output)(const lstm *l, int gate);
} lstm_arithmetic;

extern const lstm_arithmetic lstm_int8, lstm_int16, lstm_float;

static inline int lstm_peephole(int gate) { return LSTM_PEEPHOLES + gate - (gate > CANDIDATE); }

// The input of the operator that these weights multiply.
static inline int lstm_operand(int weights) { return weights == LSTM_WEIGHTS ? 0 : LSTM_OUTPUT_STATE; }

// The bias that joins a gate's product with these weights, or GRAPH_NONE. Otherwise it follows the normalisation.
static inline int lstm_bias(const lstm *l, int weights, int gate) {
  return weights == LSTM_WEIGHTS && !l->has_norms ? l->op->inputs[LSTM_BIASES + gate].index : GRAPH_NONE;
}

// The target with the limit that an option sets, unless that comes to less than a step.
static inline tflite_target lstm_clipped(const lstm *l, int field, float scale, tflite_target target) {
  float steps = flat_float(l->op->options, field) / scale;
  if (steps >= 1) target.low = -(target.high = steps < (float)target.high ? (int32_t)steps : target.high);
  return target;
}

#endif
