// tflite-micro's LSTM of int16 activations, which is made of its int16 FULLY_CONNECTED, LOGISTIC, TANH and MUL.
#include "compiler/import/tflite/lstm.h"

static weft_status check(const lstm *l) {
  OP_SUPPORTS(l->first_gate == INPUT_GATE && !l->has_peepholes && !l->has_norms && !tflite_has(l->op, LSTM_PROJECTION),
              "no int16 kernel has coupled gates, peepholes, layer normalisation or a projection");
  OP_SUPPORTS(tflite_byte_option(l->op, LSTM_ACTIVATION) == FUSED_TANH, "with int16, its activation must be TANH");
  for (int i = LSTM_WEIGHTS; i < LSTM_PEEPHOLES; i++) WEFT_TRY(tflite_need_no_zero_point(&l->op->inputs[i]));
  return tflite_need_no_zero_point(&l->op->inputs[LSTM_OUTPUT_STATE]);
}

static void weigh(const lstm *l, int x, int weights, int products[GATES]) {
  const tflite_op *op = l->op;
  for (int gate = 0; gate < GATES; gate++) {
    graph_node node = {.op = GRAPH_MATMUL,
                       GRAPH_INPUTS(x, op->inputs[weights + gate].index, lstm_bias(l, weights, gate)),
                       .low = INT16_MIN,
                       .high = INT16_MAX};
    float scale =
        tflite_input_scale(op, lstm_operand(weights)) * tflite_input_scale(op, weights + gate) / LSTM_GATE_SCALE;
    node.input_quant[1] = (graph_quant){1, &scale, (int32_t[]){0}};
    products[gate] =
        builder_convert(op->b, tflite_int16_product(op, node, tflite_infer, (weft_type){0}, WEFT_INT64), WEFT_INT32);
  }
}

// The table's steps are a third of a gate's.
static int open_gate(const lstm *l, int gate, int fed, int recalled) {
  builder *b = l->op->b;
  int sum = builder_clamp(b, tflite_plus(b, fed, recalled), INT16_MIN, INT16_MAX);
  return tflite_int16_squash(b, builder_binary_with(b, ARRAY_MULTIPLY, sum, 3), gate == CANDIDATE);
}

static int next_cell(const lstm *l, int forget, int admit, int candidate) {
  builder *b = l->op->b;
  float scale = tflite_input_scale(l->op, LSTM_CELL_STATE);
  int kept = tflite_rescale(b, tflite_times(b, forget, l->cell), 0x1p-15, tflite_to_16_bits);
  int added = tflite_rescale(b, tflite_times(b, admit, candidate), 0x1p-30 / scale, tflite_to_16_bits);
  tflite_target limits = lstm_clipped(l, LSTM_CELL_CLIP, scale, tflite_to_16_bits);
  return builder_clamp(b, tflite_plus(b, kept, added), limits.low, limits.high);
}

static int next_output(const lstm *l, int gate) {
  builder *b = l->op->b;
  int finer = l->cell_bits < LSTM_GATE_BITS ? LSTM_GATE_BITS - l->cell_bits : 0;
  int thirds = builder_binary_with(b, ARRAY_MULTIPLY, l->cell, 3 << (l->cell_bits + finer - LSTM_GATE_BITS));
  int squashed = tflite_int16_squash(b, tflite_add_and_shift(b, thirds, 1 << finer >> 1, finer), true);
  return tflite_rescale(b, tflite_times(b, gate, squashed), 0x1p-30 / tflite_input_scale(l->op, LSTM_OUTPUT_STATE),
                        (tflite_target){WEFT_INT16, 0, INT16_MIN, INT16_MAX});
}

const lstm_arithmetic lstm_int16 = {WEFT_INT64, WEFT_INT16, INT16_MAX, check, weigh, open_gate, next_cell, next_output};
