// Closes the loop of a model that has its state as ordinary inputs and outputs.
#include "compiler/import/import.h"
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/shapes.h"

static weft_status find_port(const graph *g, graph_ports ports, const char *what, const char *name, int *port) {
  *port = graph_find_port(g, ports, name);
  OP_REQUIRE(*port != GRAPH_NONE, "the model has no %s of that name", what);
  return WEFT_OK;
}

static weft_status check_alike(const graph_tensor *input, const graph_tensor *output) {
  char taken[WEFT_TYPE_TEXT_BYTES], given[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(weft_type_equal(&input->type, &output->type), "the input is %s, but the output %s",
             weft_type_text(&input->type, taken), weft_type_text(&output->type, given));
  OP_REQUIRE(!input->quant.count || !output->quant.count || graph_same_quant(&input->quant, &output->quant),
             "the input and the output differ in scale or zero point");
  return WEFT_OK;
}

static const import_constant *offer_for(const graph *g, const import_options *options, int port) {
  for (const import_constant *offer = options->offered;
       options->offered && offer < options->offered + options->offered_count; offer++)
    if (offer->name && graph_find_port(g, graph_inputs(g), offer->name) == port) return offer;
  return NULL;
}

// It has the offer's name, which shows that the offer was taken.
static weft_status add_offer(graph *g, const import_constant *offer, weft_type type, int *first) {
  char wanted[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(weft_type_equal(&offer->value.type, &type), "its first value: expected %s, got %s",
             weft_type_text(&type, wanted), weft_type_text(&offer->value.type, got));
  return graph_add_tensor(g, offer->name, &type, offer->value.data, first);
}

static weft_status add_zeros(graph *g, graph_tensor like, int *first) {
  void *zeros = pool_alloc(&g->memory, weft_type_bytes(&like.type), 1);
  if (!zeros) return WEFT_NO_MEMORY;
  for (int64_t at = 0; like.quant.count && at < weft_type_elements(&like.type); at++)
    array_store(like.type.dtype, zeros, at, (array_cell){graph_zero(&like.quant, 0)});
  WEFT_TRY(graph_add_tensor(g, "zeros", &like.type, NULL, first));
  g->tensors[*first].data = zeros;
  return WEFT_OK;
}

static void swap_with_next(int *tensors, const char **aliases, int port) {
  int tensor = tensors[port];
  const char *alias = aliases[port];
  tensors[port] = tensors[port + 1], aliases[port] = aliases[port + 1];
  tensors[port + 1] = tensor, aliases[port + 1] = alias;
}

// The input goes last. The output stays, and is listed again after the other next values.
static weft_status add_ports(graph *g, int input, int next, int first) {
  for (int port = input; port < g->input_count - 1; port++) swap_with_next(g->inputs, g->input_aliases, port);
  g->input_aliases[g->input_count - 1] = NULL;
  WEFT_TRY(graph_add_output(g, next));
  for (int i = 0; i < g->state_count; i++) swap_with_next(g->outputs, g->output_aliases, g->output_count - 2 - i);
  g->state_count++;
  return graph_add_output(g, first);
}

static weft_status keep_state(graph *g, const import_options *options, const import_state *state) {
  int input, output, first;
  WEFT_TRY(find_port(g, graph_inputs(g), "input", state->input, &input));
  WEFT_TRY(find_port(g, graph_outputs(g), "output", state->output, &output));
  graph_tensor held = g->tensors[g->inputs[input]];
  WEFT_TRY(check_alike(&held, &g->tensors[g->outputs[output]]));
  const import_constant *offer = offer_for(g, options, input);
  WEFT_TRY(offer ? add_offer(g, offer, held.type, &first) : add_zeros(g, held, &first));
  return add_ports(g, input, g->outputs[output], first);
}

weft_status import_keep_states(const import_options *options, const import_state *states, int count, graph **g) {
  weft_status status = WEFT_OK;
  for (int i = 0; i < count && status == WEFT_OK; i++)
    status =
        weft_error_at(keep_state(*g, options, &states[i]), "state '%s' from '%s'", states[i].input, states[i].output);
  if (status == WEFT_OK && count) status = graph_check(*g);
  if (status != WEFT_OK) graph_destroy(*g), *g = NULL;
  return status;
}
