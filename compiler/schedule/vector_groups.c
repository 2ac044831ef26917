// Decides which of a step's nodes share a body. A group grows backwards from its last node, over the tensors that only
// the group reads, for as long as the body still compiles. It may end in the product whose sums it starts from.
#include "compiler/schedule/scheduler.h"
#include "driver/base/arithmetic.h"

typedef struct {
  int count;
  const graph_node *nodes[VECTOR_MAX_NODES];  // in the graph's order
} group;

static int reads_of(const group *g, int tensor) {
  int reads = 0;
  for (int n = 0; n < g->count; n++)
    for (int i = 0; i < g->nodes[n]->input_count; i++) reads += g->nodes[n]->inputs[i] == tensor;
  return reads;
}

// The node of this step that makes a tensor which need not exist outside the group, or NULL.
static const graph_node *private_producer(const scheduler *s, const group *g, int tensor) {
  const tensor_state *t = tensor == GRAPH_NONE ? NULL : &s->tensors[tensor];
  if (!t || !s->options->fuse || t->producer < s->step->first_node || t->group != GRAPH_NONE) return NULL;
  return !t->graph_output && t->reads == reads_of(g, tensor) ? &s->graph->nodes[t->producer] : NULL;
}

static bool absorb(scheduler *s, const group *g, const graph_node *node) {
  tensor_state *t = &s->tensors[node->output];
  bool is_kept = t->layer_output && s->options->compile->keep_layers;
  *s->options->keeping_changed |= is_kept;
  if (!is_kept) t->group = g->nodes[g->count - 1]->output;
  return !is_kept;
}

static bool take_node(scheduler *s, group *g, const graph_node *node, vector_job *j) {
  if (!node || g->count == VECTOR_MAX_NODES || !(lower_is_vector(node) || node->op == GRAPH_RESHAPE)) return false;
  group grown = *g;
  int at = grown.count++;
  for (; at > 0 && grown.nodes[at - 1] > node; at--) grown.nodes[at] = grown.nodes[at - 1];
  grown.nodes[at] = node;
  if (vector_job_make(s->graph, grown.nodes, grown.count, GRAPH_NONE, &s->machine.config, j) || !absorb(s, g, node))
    return false;
  *g = grown;
  return true;
}

// A tile must lie in one of the product's jobs. Whole rows make low tiles, which pay only if the weights stay on chip.
static bool take_product(scheduler *s, const group *g, const graph_node *node, vector_job *j) {
  const weft_config *config = &s->machine.config;
  if (!node || node->op != GRAPH_MATMUL || op_has_input(node, 2) || op_output(s->graph, node)->dtype != WEFT_INT32)
    return false;
  if (vector_job_make(s->graph, g->nodes, g->count, node->output, config, j) || j->sums == GRAPH_NONE) return false;
  const weft_type *weights = op_input(s->graph, node, 1), *y = op_output(s->graph, node);
  int64_t matrix = op_volume(weights, weights->rank - 2, weights->rank);
  int64_t rows = op_volume(y, weft_type_elements(weights) > matrix ? y->rank - 2 : 0, y->rank - 1);
  bool pays = !j->whole_rows || (2 * matrix <= weft_sram_bytes(config, WEFT_SRAM_WEIGHT) &&
                                 vector_most_rows(config, j, j->shape[0], 1) >= least(rows, WEFT_VECTOR_ROWS));
  bool fits =
      vector_most_rows(config, j, least(j->shape[0], most(config->array_size, WEFT_VECTOR_WIDTH)), WEFT_ACC_BANKS);
  return pays && fits && j->shape[1] % rows == 0 && absorb(s, g, node);
}

static const graph_node *grow(scheduler *s, group *g, vector_job *j) {
  for (int n = g->count - 1; n >= 0; n--) {
    for (int i = 0; i < g->nodes[n]->input_count; i++)
      if (take_node(s, g, private_producer(s, g, g->nodes[n]->inputs[i]), j)) n = g->count - 1, i = -1;
  }
  for (int n = 0; n < g->count; n++) {
    for (int i = 0; i < g->nodes[n]->input_count; i++) {
      const graph_node *product = private_producer(s, g, g->nodes[n]->inputs[i]);
      if (take_product(s, g, product, j)) return product;
    }
  }
  return NULL;
}

weft_status group_vector_nodes(scheduler *s) {
  vector_job j;
  for (int n = s->step->first_node + s->step->node_count - 1; n >= s->step->first_node; n--) {
    const graph_node *node = &s->graph->nodes[n];
    tensor_state *result = &s->tensors[node->output];
    if (!lower_is_vector(node) || result->group != GRAPH_NONE) continue;
    group g = {1, {node}};
    const graph_node *product = grow(s, &g, &j);
    task *t = result->group_task = pool_alloc(&s->memory, 1, sizeof *t);
    if (!t) return WEFT_NO_MEMORY;
    *t = lower_lone_task(s->graph, product ? (int)(product - s->graph->nodes) : n, 0);
    t->input = GRAPH_NONE, t->output = node->output, t->member_count = g.count;
    if (!(t->members = pool_copy(&s->memory, g.nodes, sizeof g.nodes))) return WEFT_NO_MEMORY;
  }
  return WEFT_OK;
}
