// IF and WHILE, whose conditions must come to constants: the branch, or each turn of the loop, is added in line.
#include "compiler/import/tflite/convert.h"

enum { IF_THEN, IF_ELSE };
enum { WHILE_CONDITION, WHILE_BODY };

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

weft_status tflite_if(const tflite_op *op) {
  bool holds;
  WEFT_TRY(read_condition(op->b, op->inputs[0].index, &holds));
  tflite_list given = {pool_alloc(op->memory, op->input_count, sizeof(int)), op->input_count - 1};
  if (!given.tensors) return WEFT_NO_MEMORY;
  for (int i = 0; i < given.count; i++) given.tensors[i] = op->inputs[1 + i].index;
  return call(op, holds ? IF_THEN : IF_ELSE, given, (tflite_list){op->outputs, op->output_count});
}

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
