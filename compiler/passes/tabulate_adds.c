// An add of one constant is a function of its other operand, so a table does it with no second operand to load.
#include "compiler/graph/interpret.h"
#include "compiler/passes/passes.h"

// Runs the node over every byte of the varying operand, in a graph of just its three tensors.
static weft_status find_entries(const graph *g, const graph_node *node, int varying, uint8_t entries[256]) {
  uint8_t bytes[256];
  for (int i = 0; i < 256; i++) bytes[i] = i;
  graph_tensor tensors[3] = {g->tensors[node->inputs[0]], g->tensors[node->inputs[1]], g->tensors[node->output]};
  for (int i = 0; i < 3; i++) tensors[i].type = (weft_type){tensors[i].type.dtype, 1, {i == 1 - varying ? 1 : 256}};
  tensors[varying].data = bytes;
  graph small = {.tensor_count = 3, .tensors = tensors};
  graph_node add = *node;
  add.inputs = (int[]){0, 1};
  add.output = 2;
  return interpret_node(&small, &add, (void *[]){NULL, NULL, entries});
}

static bool is_scalar_beside(const graph *g, const graph_node *node, int varying) {
  const graph_tensor *other = &g->tensors[node->inputs[1 - varying]];
  return other->data && weft_type_elements(&other->type) == 1 && other->type.rank <= op_input(g, node, varying)->rank;
}

weft_status pass_tabulate_adds(graph *g, pass_context *context) {
  (void)context;
  for (int n = 0; n < g->node_count; n++) {
    graph_node *node = &g->nodes[n];
    if (node->op != GRAPH_ADD && node->op != GRAPH_SUBTRACT) continue;
    int varying = is_scalar_beside(g, node, 0) ? 0 : 1;
    if (!is_scalar_beside(g, node, varying)) continue;
    uint8_t entries[256];
    WEFT_TRY(find_entries(g, node, varying, entries));
    int table;
    WEFT_TRY(graph_add_tensor(g, "add table", &(weft_type){op_output(g, node)->dtype, 1, {256}}, entries, &table));
    node->inputs[0] = node->inputs[varying];
    node->inputs[1] = table;
    *node = (graph_node){
        .op = GRAPH_TABLE, .layer = node->layer, .input_count = 2, .inputs = node->inputs, .output = node->output};
  }
  return WEFT_OK;
}
