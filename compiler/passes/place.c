// Decides which nodes run on the device, and orders them so that it starts as few times as it can.
#include <stdlib.h>

#include "compiler/graph/graph.h"
#include "compiler/lower/lower.h"
#include "compiler/passes/passes.h"

static const char ALONE[] = "it has no device step beside it";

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
static weft_status group_steps(graph *g, const char **reasons, pool *memory) {
  int *tensor_rounds = pool_alloc(memory, g->tensor_count, sizeof *tensor_rounds);
  ranked_node *ranked = pool_alloc(memory, g->node_count, sizeof *ranked);
  if (!tensor_rounds || !ranked) return WEFT_NO_MEMORY;
  for (int n = 0; n < g->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    int round = 0;
    for (int i = 0; i < node->input_count; i++) {
      if (op_has_input(node, i) && tensor_rounds[node->inputs[i]] > round) round = tensor_rounds[node->inputs[i]];
    }
    if (reasons[node->output] != ALONE && round % 2 != !reasons[node->output]) round++;
    tensor_rounds[node->output] = round;
    ranked[n] = (ranked_node){round, n, *node};
  }
  qsort(ranked, g->node_count, sizeof *ranked, compare_ranks);
  for (int n = 0; n < g->node_count; n++) g->nodes[n] = ranked[n].node;
  return WEFT_OK;
}

static void join_device_steps(const graph *g, const char **reasons, int first, int direction) {
  bool beside_device = false;
  for (int n = first; n >= 0 && n < g->node_count; n += direction) {
    const char **reason = &reasons[g->nodes[n].output];
    if (beside_device && *reason == ALONE) *reason = NULL;
    beside_device = !*reason;
  }
}

weft_status pass_place(graph *g, const weft_config *config, bool regroup, const char **reasons) {
  for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    reasons[node->output] = lower_obstacle(g, node, config);
    const lower_row *row = lower_row_of(node);
    bool moves_wide_elements = row->assembles && !op_is_8bit(op_output(g, node)->dtype);
    if (!reasons[node->output] && (row->follows || moves_wide_elements)) reasons[node->output] = ALONE;
  }
  pool memory = {0};
  weft_status status = regroup ? group_steps(g, reasons, &memory) : WEFT_OK;
  pool_free(&memory);
  join_device_steps(g, reasons, 0, 1);
  join_device_steps(g, reasons, g->node_count - 1, -1);
  return status;
}
