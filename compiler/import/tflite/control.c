// Operators that call subgraphs, which are added in line. The conditions of IF and WHILE must come to constants.
#include "compiler/import/tflite/convert.h"

static weft_status call(const tflite_op *op, int field, tflite_list given, tflite_list results) {
  return op->session->call(op->session->context, tflite_int_option(op, field, 0), given, results);
}

static weft_status read_condition(const builder *b, int condition, bool *holds) {
  OP_REQUIRE(builder_dtype(b, condition) == WEFT_BOOL && builder_elements(b, condition) == 1,
             "its condition must be one bool");
  OP_SUPPORTS(builder_data(b, condition), "its condition depends on the model's inputs or state");
  *holds = *(const uint8_t *)builder_data(b, condition);
  return WEFT_OK;
}

// Calls a subgraph with the operator's inputs from `first` on.
static weft_status call_with_inputs(const tflite_op *op, int field, int first) {
  tflite_list given = {pool_alloc(op->memory, op->input_count, sizeof(int)), op->input_count - first};
  if (!given.tensors) return WEFT_NO_MEMORY;
  for (int i = 0; i < given.count; i++) given.tensors[i] = op->inputs[first + i].index;
  return call(op, field, given, (tflite_list){op->outputs, op->output_count});
}

weft_status tflite_if(const tflite_op *op) {
  bool holds;
  WEFT_TRY(read_condition(op->b, op->inputs[0].index, &holds));
  return call_with_inputs(op, holds ? IF_THEN : IF_ELSE, 1);
}

weft_status tflite_composite(const tflite_op *op) { return call_with_inputs(op, COMPOSITE_SUBGRAPH, 0); }

// A loop without end runs out of the session's budget.
weft_status tflite_while(const tflite_op *op) {
  OP_REQUIRE(op->input_count == op->output_count, "has %d inputs and %d outputs", op->input_count, op->output_count);
  tflite_list carried = {op->outputs, op->output_count};
  for (int i = 0; i < carried.count; i++) carried.tensors[i] = op->inputs[i].index;
  for (;;) {
    int condition;
    bool holds;
    WEFT_TRY(call(op, WHILE_CONDITION, carried, (tflite_list){&condition, 1}));
    WEFT_TRY(read_condition(op->b, condition, &holds));
    if (!holds) return WEFT_OK;
    WEFT_TRY(call(op, WHILE_BODY, carried, carried));
  }
}
