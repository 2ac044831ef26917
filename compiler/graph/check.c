#include <stdlib.h>

#include "compiler/graph/operator.h"

static weft_status (*const checkers[])(const graph *g, const graph_node *node) = {
#define OP(id, name, stem) op_check_##stem,
#include "compiler/graph/ops.def"
#undef OP
};

static bool is_tensor(const graph *g, int tensor) { return tensor >= 0 && tensor < g->tensor_count; }

static bool has_layer(const graph *g, const graph_node *node) {
  return node->layer >= 0 && node->layer < g->layer_count;
}

weft_status graph_error_at_node(weft_status status, const graph *g, const graph_node *node) {
  if (!has_layer(g, node)) return weft_error_at(status, "%s", graph_op_name(node->op));
  return weft_error_at(status, "layer %d '%s' (%s)", node->layer, g->layers[node->layer].name, graph_op_name(node->op));
}

weft_status graph_check_node(const graph *g, const graph_node *node) {
  OP_REQUIRE((unsigned)node->op < GRAPH_OP_COUNT, "unknown operator %d", (int)node->op);
  OP_REQUIRE((unsigned)node->rule <= GRAPH_RULE_ONNX, "unknown rule %d", (int)node->rule);
  OP_REQUIRE(node->input_count >= 0 && node->int_count >= 0 && node->real_count >= 0 &&
                 node->input_quant[0].count >= 0 && node->input_quant[1].count >= 0 && node->output_quant.count >= 0,
             "a count is negative");
  OP_REQUIRE(is_tensor(g, node->output), "the output, tensor %d, does not exist", node->output);
  for (int i = 0; i < node->input_count; i++) {
    OP_REQUIRE(!op_has_input(node, i) || is_tensor(g, node->inputs[i]), "input %d, tensor %d, does not exist", i,
               node->inputs[i]);
  }
  return checkers[node->op](g, node);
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

weft_status graph_check(const graph *g) {
  bool *defined = calloc(g->tensor_count + 1, sizeof *defined);
  if (!defined) return WEFT_OUT_OF_MEMORY();
  weft_status status = check_flow(g, defined);
  free(defined);
  return status;
}
