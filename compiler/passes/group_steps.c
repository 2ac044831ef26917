// Reorders the nodes so that the device starts as few times as their dependencies allow.
#include <stdlib.h>

#include "compiler/graph/operator.h"
#include "compiler/passes/passes.h"
#include "compiler/schedule/schedule.h"

// Even rounds are the host's and odd rounds the device's.
typedef struct {
  int round, index;
  graph_node node;
} ranked_node;

static int compare_ranks(const void *left, const void *right) {
  const ranked_node *a = left, *b = right;
  return a->round != b->round ? a->round - b->round : a->index - b->index;
}

// Each node takes the first round of its kind in which its inputs are ready. Some are of both kinds.
static void rank_nodes(const graph *g, int *tensor_rounds, ranked_node *ranked) {
  for (int n = 0; n < g->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    int round = 0;
    for (int i = 0; i < node->input_count; i++) {
      if (op_has_input(node, i) && tensor_rounds[node->inputs[i]] > round) round = tensor_rounds[node->inputs[i]];
    }
    if (!schedule_goes_with_neighbours(g, node) && round % 2 != schedule_has_operator(g, node)) round++;
    tensor_rounds[node->output] = round;
    ranked[n] = (ranked_node){round, n, *node};
  }
}

weft_status pass_group_steps(graph *g, pass_context *context) {
  (void)context;
  pool memory = {0};
  int *tensor_rounds = pool_alloc(&memory, g->tensor_count, sizeof *tensor_rounds);
  ranked_node *ranked = tensor_rounds ? pool_alloc(&memory, g->node_count, sizeof *ranked) : NULL;
  if (ranked) {
    rank_nodes(g, tensor_rounds, ranked);
    qsort(ranked, g->node_count, sizeof *ranked, compare_ranks);
    for (int n = 0; n < g->node_count; n++) g->nodes[n] = ranked[n].node;
  }
  pool_free(&memory);
  return ranked ? WEFT_OK : WEFT_NO_MEMORY;
}
