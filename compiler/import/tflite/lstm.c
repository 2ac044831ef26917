#include "compiler/import/tflite/lstm.h"

enum { LEAST_CELL_INTEGER_BITS = -12, MOST_CELL_INTEGER_BITS = 6 };

static weft_status check_gate(const lstm *l, const lstm_arithmetic *form, int gate, weft_dtype weights) {
  const tflite_op *op = l->op;
  weft_type row = BUILDER_SHAPE(l->cells);
  WEFT_TRY(tflite_need_input(op, LSTM_WEIGHTS + gate, weights, BUILDER_SHAPE(l->cells, op->inputs->type.shape[2])));
  WEFT_TRY(tflite_need_input(op, LSTM_RECURRENT + gate, weights, BUILDER_SHAPE(l->cells, l->width)));
  WEFT_TRY(tflite_need_input(op, LSTM_BIASES + gate, form->bias, row));
  OP_REQUIRE(tflite_has(op, LSTM_NORMS + gate) == l->has_norms, "only some gates have a layer normalisation");
  OP_REQUIRE(tflite_has(op, lstm_peephole(gate)) == l->has_peepholes, "only some gates have a peephole");
  if (l->has_norms) WEFT_TRY(tflite_need_input(op, LSTM_NORMS + gate, form->cell, row));
  return l->has_peepholes ? tflite_need_input(op, lstm_peephole(gate), form == &lstm_float ? weights : form->cell, row)
                          : WEFT_OK;
}

static weft_status check_inputs(const lstm *l, const lstm_arithmetic *form) {
  const tflite_op *op = l->op;
  bool is_float = form == &lstm_float && op->inputs[LSTM_WEIGHTS + OUTPUT_GATE].type.dtype == WEFT_FLOAT32;
  weft_dtype weights = is_float ? WEFT_FLOAT32 : WEFT_INT8;
  for (int gate = l->first_gate; gate < GATES; gate++) WEFT_TRY(check_gate(l, form, gate, weights));
  if (tflite_has(op, LSTM_PROJECTION_BIAS))
    WEFT_TRY(tflite_need_input(op, LSTM_PROJECTION_BIAS, form->bias, BUILDER_SHAPE(l->width)));
  if (tflite_has(op, LSTM_PROJECTION))
    WEFT_TRY(tflite_need_input(op, LSTM_PROJECTION, weights, BUILDER_SHAPE(l->width, l->cells)));
  OP_REQUIRE(tflite_has(op, LSTM_PROJECTION) || l->width == l->cells, "its output and its cell differ in width");
  WEFT_TRY(tflite_need_state(op, LSTM_OUTPUT_STATE, op->inputs->type.dtype, BUILDER_SHAPE(l->batch, l->width)));
  WEFT_TRY(tflite_need_state(op, LSTM_CELL_STATE, form->cell, BUILDER_SHAPE(l->batch, l->cells)));
  return form->check ? form->check(l) : WEFT_OK;
}

static weft_status find_cell_bits(lstm *l) {
  OP_REQUIRE(tflite_is_power_of_2(tflite_input_scale(l->op, LSTM_CELL_STATE), &l->cell_bits) &&
                 l->cell_bits >= LEAST_CELL_INTEGER_BITS - 15 && l->cell_bits <= MOST_CELL_INTEGER_BITS - 15,
             "the cell's scale must be a power of 2, from 2^-27 to 2^-9");
  l->cell_bits += 15;
  return WEFT_OK;
}

static weft_status measure(const tflite_op *op, const lstm_arithmetic *form, lstm *l) {
  const weft_type *x = &op->inputs->type;
  WEFT_TRY(tflite_need_signed_ends(op));
  OP_REQUIRE(x->rank == 3 && weft_type_elements(x) > 0, "expected an input of rank 3");
  OP_REQUIRE(op->input_count >= LSTM_NORMS, "lacks its state");
  OP_SUPPORTS(!tflite_byte_option(op, LSTM_DIAGONAL), "has diagonal recurrent weights");
  const int64_t *recurrent = op->inputs[LSTM_RECURRENT + OUTPUT_GATE].type.shape;
  int time_axis = !tflite_byte_option(op, LSTM_TIME_MAJOR);
  *l = (lstm){op,
              x->shape[!time_axis],
              x->shape[time_axis],
              recurrent[0],
              recurrent[1],
              time_axis,
              .first_gate = tflite_has(op, LSTM_WEIGHTS) ? INPUT_GATE : FORGET_GATE,
              .has_peepholes = tflite_has(op, lstm_peephole(OUTPUT_GATE)),
              .has_norms = tflite_has(op, LSTM_NORMS + OUTPUT_GATE)};
  OP_REQUIRE(l->cells > 0, "has no cells");
  WEFT_TRY(check_inputs(l, form));
  return form->cell == WEFT_INT16 ? find_cell_bits(l) : WEFT_OK;
}

// `fed` is what the input gives each gate, at every step. The output gate's peephole sees the new cell.
static void advance(lstm *l, const lstm_arithmetic *form, const int fed[GATES], int64_t step) {
  builder *b = l->op->b;
  int recalled[GATES], gates[GATES] = {0};
  form->weigh(l, l->output, LSTM_RECURRENT, recalled);
  for (int gate = l->first_gate; gate < GATES; gate++) {
    if (gate == OUTPUT_GATE) l->cell = form->next_cell(l, gates[FORGET_GATE], gates[INPUT_GATE], gates[CANDIDATE]);
    int now = builder_slice_axis(b, fed[gate], l->time_axis, step, 1, 1);
    gates[gate] = form->open(l, gate, builder_reshape(b, now, BUILDER_SHAPE(l->batch, l->cells)), recalled[gate]);
    if (gate == FORGET_GATE && gate == l->first_gate)
      gates[INPUT_GATE] =
          builder_binary(b, ARRAY_SUBTRACT, builder_scalar(b, builder_dtype(b, l->cell), form->one), gates[gate]);
  }
  l->output = form->next_output(l, gates[OUTPUT_GATE]);
}

weft_status tflite_lstm(const tflite_op *op) {
  builder *b = op->b;
  weft_dtype dtype = op->inputs->type.dtype;
  const lstm_arithmetic *form = dtype == WEFT_FLOAT32 ? &lstm_float : dtype == WEFT_INT16 ? &lstm_int16 : &lstm_int8;
  lstm l;
  WEFT_TRY(measure(op, form, &l));
  WEFT_TRY(tflite_spend(op->session, l.steps * (int64_t)sizeof(int)));
  int fed[GATES], *outputs = pool_alloc(op->memory, l.steps, sizeof *outputs);
  if (!outputs) return WEFT_NO_MEMORY;
  form->weigh(&l, op->inputs->index, LSTM_WEIGHTS, fed);
  l.output = op->inputs[LSTM_OUTPUT_STATE].index;
  l.cell = builder_convert(b, op->inputs[LSTM_CELL_STATE].index, form->cell == WEFT_INT16 ? WEFT_INT32 : form->cell);
  for (int64_t step = 0; step < l.steps && b->status == WEFT_OK; step++) {
    advance(&l, form, fed, step);
    outputs[step] = builder_insert_axis(b, l.output, l.time_axis);
  }
  op->inputs[LSTM_OUTPUT_STATE].variable->current = l.output;
  op->inputs[LSTM_CELL_STATE].variable->current = builder_convert(b, l.cell, form->cell);
  return tflite_result(op, builder_concat(b, outputs, (int)l.steps, l.time_axis));
}
