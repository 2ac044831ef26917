#include <stdlib.h>

#include "compiler/graph/graph.h"

static bool is_tensor(const graph *g, int tensor) { return tensor >= 0 && tensor < g->tensor_count; }

static bool has_layer(const graph *g, const graph_node *node) {
  return node->layer >= 0 && node->layer < g->layer_count;
}

weft_status graph_error_at_node(weft_status status, const graph *g, const graph_node *node) {
  if (!has_layer(g, node)) return weft_error_at(status, "%s", graph_op_name(node->op));
  return weft_error_at(status, "layer %d '%s' (%s)", node->layer, g->layers[node->layer].name, graph_op_name(node->op));
}

weft_tensor *graph_operands(const graph *g, const graph_node *node) {
  weft_tensor *x = calloc(node->input_count + 1, sizeof *x);
  for (int i = 0; x && i < node->input_count; i++)
    if (op_has_input(node, i)) x[i] = (weft_tensor){*op_input(g, node, i), (void *)g->tensors[node->inputs[i]].data};
  return x;
}

// Infers `type`, or if it is `given` holds the node to it.
static weft_status apply_rule(const graph *g, const graph_node *node, weft_type *type, bool given) {
  OP_REQUIRE((unsigned)node->op < GRAPH_OP_COUNT, "unknown operator %d", (int)node->op);
  OP_REQUIRE(node->input_count >= 0, "the number of inputs is negative");
  for (int i = 0; i < node->input_count; i++) {
    OP_REQUIRE(!op_has_input(node, i) || is_tensor(g, node->inputs[i]), "input %d, tensor %d, does not exist", i,
               node->inputs[i]);
  }
  WEFT_TRY(weft_type_check(type));
  weft_tensor *x = graph_operands(g, node);
  if (!x) return WEFT_OUT_OF_MEMORY();
  const op_descriptor *descriptor = op_descriptors[node->op];
  weft_status status = given ? op_check(descriptor, node, x, type) : op_infer(descriptor, node, x, type);
  free(x);
  return status;
}

weft_status graph_infer(const graph *g, const graph_node *node, weft_type *type) {
  return apply_rule(g, node, type, false);
}

weft_status graph_check_node(const graph *g, const graph_node *node) {
  OP_REQUIRE(is_tensor(g, node->output), "the output, tensor %d, does not exist", node->output);
  weft_type type = *op_output(g, node);
  return apply_rule(g, node, &type, true);
}

static weft_status check_in_order(const graph *g, const graph_node *node, bool *defined) {
  OP_REQUIRE(has_layer(g, node), "layer %d does not exist", node->layer);
  WEFT_TRY(graph_check_node(g, node));
  for (int i = 0; i < node->input_count; i++) {
    OP_REQUIRE(!op_has_input(node, i) || defined[node->inputs[i]], "reads '%s' before anything writes it",
               g->tensors[node->inputs[i]].name);
  }
  OP_REQUIRE(!defined[node->output], "writes '%s', which already has a value", g->tensors[node->output].name);
  defined[node->output] = true;
  return WEFT_OK;
}

static weft_status check_flow(const graph *g, bool *defined) {
  for (int t = 0; t < g->tensor_count; t++) {
    WEFT_TRY(weft_error_at(weft_type_check(&g->tensors[t].type), "tensor '%s'", g->tensors[t].name));
    defined[t] = g->tensors[t].data != NULL;
  }
  for (int i = 0; i < g->input_count; i++) {
    OP_REQUIRE(is_tensor(g, g->inputs[i]), "input %d, tensor %d, does not exist", i, g->inputs[i]);
    OP_REQUIRE(!defined[g->inputs[i]], "input '%s' is a constant, or is listed twice", g->tensors[g->inputs[i]].name);
    defined[g->inputs[i]] = true;
  }
  for (int i = 0; i < g->node_count; i++) {
    WEFT_TRY(graph_error_at_node(check_in_order(g, &g->nodes[i], defined), g, &g->nodes[i]));
  }
  for (int i = 0; i < g->output_count; i++) {
    OP_REQUIRE(is_tensor(g, g->outputs[i]), "output %d, tensor %d, does not exist", i, g->outputs[i]);
    OP_REQUIRE(defined[g->outputs[i]], "nothing writes the output '%s'", g->tensors[g->outputs[i]].name);
  }
  for (int i = 0; i < g->layer_count; i++) {
    int output = g->layers[i].output;
    OP_REQUIRE(output == GRAPH_NONE || is_tensor(g, output), "the output of layer %d does not exist", i);
    int into = g->layers[i].merged_into;
    OP_REQUIRE(into >= GRAPH_NONE && into < g->layer_count, "layer %d is merged into one that does not exist", i);
  }
  return WEFT_OK;
}

static weft_status check_state(const graph *g) {
  int count = g->state_count;
  OP_SUPPORTS(count <= GRAPH_MAX_STATES, "the graph is past the limit of %d state tensors", GRAPH_MAX_STATES);
  OP_REQUIRE(count >= 0 && count <= g->input_count && count <= g->output_count / 2, "the state has too few ports");
  for (int i = 0; i < count; i++) {
    const int *outputs = g->outputs + graph_outputs(g).count, *inputs = g->inputs + graph_inputs(g).count;
    const graph_tensor *state = &g->tensors[inputs[i]], *first = &g->tensors[outputs[count + i]];
    OP_REQUIRE(weft_type_equal(&state->type, &g->tensors[outputs[i]].type) &&
                   weft_type_equal(&state->type, &first->type) && first->data,
               "the state '%s' needs a next value and a constant first one, both of its type", state->name);
    for (int k = 0; k < g->output_count; k++)
      OP_REQUIRE(g->outputs[k] != inputs[i], "the state '%s' is an output, which needs a copy", state->name);
  }
  return WEFT_OK;
}

weft_status graph_check(const graph *g) {
  bool *defined = calloc(g->tensor_count + 1, sizeof *defined);
  if (!defined) return WEFT_OUT_OF_MEMORY();
  weft_status status = check_flow(g, defined);
  free(defined);
  return status == WEFT_OK ? check_state(g) : status;
}
