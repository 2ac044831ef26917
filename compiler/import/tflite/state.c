// Variables become the graph's state. A resource tensor is a constant: the number of its variable.
#include <string.h>

#include "compiler/import/tflite/convert.h"

enum { HANDLE_CONTAINER, HANDLE_KEY, MAX_KEY_BYTES = 4096 };

static weft_status add_variable(tflite_session *session, builder *b, tflite_variable variable) {
  OP_SUPPORTS(session->variable_count < GRAPH_MAX_STATES, "the model has more than %d variables", GRAPH_MAX_STATES);
  variable.first = variable.input = variable.current = GRAPH_NONE;
  tflite_variable *copy = variable.name ? pool_copy(&b->g->memory, &variable, sizeof variable) : NULL;
  if (!copy) return WEFT_NO_MEMORY;
  session->variables[session->variable_count++] = copy;
  return WEFT_OK;
}

static weft_status open_variable(builder *b, tflite_variable *variable) {
  if (variable->current != GRAPH_NONE) return WEFT_OK;
  OP_REQUIRE(variable->first != GRAPH_NONE, "nothing writes the variable '%s' before it is read", variable->name);
  variable->current = variable->input = builder_input(b, variable->name, builder_type(b, variable->first));
  return b->status;
}

weft_status tflite_add_variable_tensor(tflite_session *session, builder *b, tflite_value *value) {
  size_t bytes = weft_type_bytes(&value->type);
  WEFT_TRY(tflite_spend(session, (int64_t)bytes));
  WEFT_TRY(add_variable(session, b, (tflite_variable){.name = value->name}));
  void *zeros = pool_alloc(&b->g->memory, bytes, 1);
  if (!zeros) return WEFT_NO_MEMORY;
  if (value->type.dtype == WEFT_INT8) memset(zeros, graph_zero(&value->quant, 0), bytes);
  value->variable = session->variables[session->variable_count - 1];
  value->variable->first = builder_constant(b, value->type, zeros);
  WEFT_TRY(open_variable(b, value->variable));
  value->index = value->variable->current;
  return WEFT_OK;
}

static bool same_text(flat_vector a, flat_vector b) {
  return a.file && a.count == b.count && memcmp(flat_bytes(a), flat_bytes(b), a.count) == 0;
}

weft_status tflite_var_handle(const tflite_op *op) {
  tflite_session *session = op->session;
  flat_vector container = flat_list(op->options, HANDLE_CONTAINER, 1), key = flat_list(op->options, HANDLE_KEY, 1);
  OP_SUPPORTS(container.count <= MAX_KEY_BYTES && key.count <= MAX_KEY_BYTES, "its name is too long");
  int number = 0;
  for (; number < session->variable_count; number++) {
    const tflite_variable *known = session->variables[number];
    if (same_text(known->container, container) && same_text(known->key, key)) break;
  }
  if (number == session->variable_count) {
    const char *name = pool_format(&op->b->g->memory, "%.*s/state", key.count, flat_bytes(key));
    WEFT_TRY(add_variable(session, op->b, (tflite_variable){container, key, .name = name}));
  }
  return tflite_result(op, builder_scalar(op->b, WEFT_INT32, number));
}

static weft_status find_variable(const tflite_op *op, tflite_variable **variable) {
  int64_t number;
  WEFT_TRY(tflite_exact_integers(op, 0, 1, &number));
  OP_REQUIRE(number >= 0 && number < op->session->variable_count && op->session->variables[number]->key.file,
             "its handle does not come from VAR_HANDLE");
  *variable = op->session->variables[number];
  return WEFT_OK;
}

weft_status tflite_read_variable(const tflite_op *op) {
  tflite_variable *variable;
  WEFT_TRY(find_variable(op, &variable));
  if (op->session->initialising && variable->first != GRAPH_NONE) return tflite_result(op, variable->first);
  WEFT_TRY(open_variable(op->b, variable));
  return tflite_result(op, variable->current);
}

weft_status tflite_assign_variable(const tflite_op *op) {
  tflite_variable *variable;
  WEFT_TRY(find_variable(op, &variable));
  bool is_first = op->session->initialising;
  OP_SUPPORTS(!is_first || (op->inputs[1].data && variable->current == GRAPH_NONE),
              "a variable's first value must be a constant, and be set before it is used");
  *(is_first ? &variable->first : &variable->current) = op->inputs[1].index;
  return WEFT_OK;
}

weft_status tflite_call_once(const tflite_op *op) {
  tflite_session *session = op->session;
  bool was_initialising = session->initialising;
  session->initialising = true;
  weft_status status =
      session->call(session->context, tflite_int_option(op, ONCE_SUBGRAPH, 0), (tflite_list){0}, (tflite_list){0});
  session->initialising = was_initialising;
  return status;
}

// The variable that this input of the graph holds, or NULL.
static const tflite_variable *held_by(const tflite_session *session, int tensor) {
  for (int i = 0; i < session->variable_count; i++)
    if (session->variables[i]->input == tensor) return session->variables[i];
  return NULL;
}

// The runtime writes the state's inputs before the caller reads the outputs, so those get copies.
static void copy_shown_state(const tflite_session *session, builder *b) {
  for (int i = 0; i < b->g->output_count; i++) {
    int t = b->g->outputs[i];
    if (held_by(session, t))
      b->g->outputs[i] = builder_keep(b, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(t)}, builder_type(b, t));
  }
}

weft_status tflite_finish_state(const tflite_session *session, builder *b) {
  graph *g = b->g;
  int given = g->input_count;
  while (given > 0 && held_by(session, g->inputs[given - 1])) given--;
  for (int i = given; i < g->input_count; i++) builder_output(b, held_by(session, g->inputs[i])->current);
  for (int i = given; i < g->input_count; i++) builder_output(b, held_by(session, g->inputs[i])->first);
  copy_shown_state(session, b);
  g->state_count = g->input_count - given;
  return b->status;
}
