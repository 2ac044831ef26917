// Decides which of a step's nodes share a body. A group grows backwards from its last node, over the tensors that only
// the group reads, for as long as the body still compiles. It may end in the products whose sums it starts from. Then
// it joins an earlier group that has one of its inputs on chip, if it need not wait for anything else.
#include "compiler/schedule/scheduler.h"
#include "driver/base/arithmetic.h"

// A trip through memory takes about as long as so many steps.
enum { RECENT_NODES = 256, TRIP_STEPS = 48 };

static int reads_of(const vector_group *g, int tensor) {
  int reads = 0;
  for (int n = 0; n < g->count; n++)
    for (int i = 0; i < g->nodes[n]->input_count; i++) reads += g->nodes[n]->inputs[i] == tensor;
  return reads;
}

static bool is_private(scheduler *s, const vector_group *g, int tensor) {
  const tensor_state *t = &s->tensors[tensor];
  return s->options->fuse && !t->graph_output && t->reads == reads_of(g, tensor) && !is_kept(s, tensor);
}

// The node of this step that makes a tensor which need not exist outside the group, or NULL.
static const graph_node *private_producer(scheduler *s, const vector_group *g, int tensor) {
  const tensor_state *t = tensor == GRAPH_NONE ? NULL : &s->tensors[tensor];
  if (!t || t->producer < s->step->first_node || t->group) return NULL;
  const graph_node *node = &s->graph->nodes[t->producer];
  bool may_join =
      lower_is_vector(node) || node->op == GRAPH_RESHAPE ||
      (node->op == GRAPH_MATMUL && !op_has_input(node, 2) && op_output(s->graph, node)->dtype == WEFT_INT32);
  return may_join && is_private(s, g, tensor) ? node : NULL;
}

static bool has(const graph_node *const *nodes, int count, const graph_node *node) {
  for (int n = 0; n < count; n++)
    if (nodes[n] == node) return true;
  return false;
}

static bool insert(vector_group *g, const graph_node *node) {
  if (g->count == VECTOR_MAX_NODES) return false;
  int at = g->count++;
  for (; at > 0 && g->nodes[at - 1] > node; at--) g->nodes[at] = g->nodes[at - 1];
  g->nodes[at] = node;
  return true;
}

// The banks that a round of rows takes, or more than there are.
static int banks_needed(const weft_config *config, const vector_job *j) {
  int64_t columns = j->whole_rows ? j->shape[0] : least(j->shape[0], WEFT_VECTOR_WIDTH);
  int banks = 1;
  while (banks <= WEFT_ACC_BANKS && vector_most_rows(config, j, columns, banks) < least(j->shape[1], WEFT_VECTOR_ROWS))
    banks *= 2;
  return banks;
}

// A tile must lie in one of the product's jobs. Whole rows make low tiles, which pay only if the weights stay on chip
// and the array can work on one tile while the unit has another.
static bool suits_products(const scheduler *s, const vector_group *g, const vector_job *j) {
  const weft_config *config = &s->machine.config;
  const weft_type *weights = op_input(s->graph, g->products[0], 1), *y = op_output(s->graph, g->products[0]);
  int64_t matrix = op_volume(weights, weights->rank - 2, weights->rank);
  int64_t rows = op_volume(y, weft_type_elements(weights) > matrix ? y->rank - 2 : 0, y->rank - 1);
  bool pays = !j->whole_rows || (2 * matrix <= weft_sram_bytes(config, WEFT_SRAM_WEIGHT) &&
                                 banks_needed(config, j) <= WEFT_ACC_BANKS / 2);
  bool fits =
      vector_most_rows(config, j, least(j->shape[0], most(config->array_size, WEFT_VECTOR_WIDTH)), WEFT_ACC_BANKS);
  // One row, as of a recurrence's step, leaves most of the unit idle. On its own the body can fold it into several.
  bool is_long_row =
      j->shape[1] == 1 && !j->whole_rows && j->body.step_count * (j->shape[0] / WEFT_VECTOR_WIDTH - 1) > TRIP_STEPS;
  return pays && fits && !is_long_row && j->shape[1] % rows == 0;
}

static bool makes_job(const scheduler *s, const vector_group *g, vector_job *j) {
  return !vector_job_make(s->graph, g, &s->machine.config, j) && (!g->product_count || suits_products(s, g, j));
}

// Both then have the same jobs and tiles.
static bool are_alike(const graph *g, const graph_node *a, const graph_node *b) {
  for (int i = 0; i < 2; i++) {
    weft_type type = *op_input(g, a, i);
    type.dtype = op_input(g, b, i)->dtype;
    if (!weft_type_equal(&type, op_input(g, b, i))) return false;
  }
  return a->channels_last == b->channels_last;
}

static bool take_node(const scheduler *s, vector_group *g, const graph_node *node, vector_job *j) {
  vector_group grown = *g;
  if (!node || node->op == GRAPH_MATMUL || has(g->nodes, g->count, node) || !insert(&grown, node)) return false;
  if (!makes_job(s, &grown, j)) return false;
  *g = grown;
  return true;
}

static void take_product(const scheduler *s, vector_group *g, const graph_node *node, vector_job *j) {
  if (g->product_count == VECTOR_MAX_PRODUCTS || has(g->products, g->product_count, node)) return;
  if (g->product_count && !are_alike(s->graph, node, g->products[0])) return;
  g->products[g->product_count++] = node;
  if (!makes_job(s, g, j)) g->product_count--;
}

// Returns the last of the nodes that read a product which the group might have taken, or GRAPH_NONE.
static int take_products(scheduler *s, vector_group *g, vector_job *j) {
  int reader = GRAPH_NONE;
  for (int n = 0; n < g->count; n++) {
    for (int i = 0; i < g->nodes[n]->input_count; i++) {
      const graph_node *node = private_producer(s, g, g->nodes[n]->inputs[i]);
      if (node && node->op == GRAPH_MATMUL) take_product(s, g, node, j), reader = n;
    }
  }
  return reader;
}

// Where whole rows keep a group from its products, the nodes before the first that needs them are left to another
// group, whose work can hide behind the array's.
static void start_at_rows(const scheduler *s, vector_group *g, int reader, vector_job *j) {
  int first = 0;
  for (; first < g->count; first++) {
    vector_group alone = vector_group_of(g->nodes[first]);
    if (lower_is_vector(g->nodes[first]) && makes_job(s, &alone, j) && j->whole_rows) break;
  }
  if (first <= reader || first == g->count) return;
  vector_group rest = *g;
  rest.count -= first;
  for (int n = 0; n < rest.count; n++) rest.nodes[n] = g->nodes[first + n];
  if (makes_job(s, &rest, j)) *g = rest;
}

static void grow(scheduler *s, vector_group *g, vector_job *j) {
  for (int n = g->count - 1; n >= 0; n--) {
    for (int i = 0; i < g->nodes[n]->input_count; i++)
      if (take_node(s, g, private_producer(s, g, g->nodes[n]->inputs[i]), j)) n = g->count - 1, i = -1;
  }
  int reader = take_products(s, g, j);
  if (reader != GRAPH_NONE && !g->product_count) start_at_rows(s, g, reader, j);
}

static void claim(scheduler *s, placed_group *p) {
  for (int n = 0; n < p->nodes.count; n++) s->tensors[p->nodes.nodes[n]->output].group = p;
  for (int n = 0; n < p->nodes.product_count; n++) s->tensors[p->nodes.products[n]->output].group = p;
}

// Whether the later group could run where the earlier one does, and would be spared loading a whole input there.
static bool gains_by_joining(const scheduler *s, const placed_group *early, const placed_group *late) {
  bool shares = false;
  for (int n = 0; n < late->nodes.count; n++) {
    const graph_node *node = late->nodes.nodes[n];
    for (int i = 0; i < node->input_count; i++) {
      const tensor_state *t = op_has_input(node, i) ? &s->tensors[node->inputs[i]] : NULL;
      if (!t || t->group == late) continue;
      if ((t->group ? t->group->place : t->producer) > early->place) return false;
      bool is_whole =
          weft_type_elements(op_input(s->graph, node, i)) == late->elements && !s->graph->tensors[node->inputs[i]].data;
      shares |= is_whole && (t->group == early || reads_of(&early->nodes, node->inputs[i]));
    }
  }
  return shares;
}

static bool unite(scheduler *s, const vector_group *early, const vector_group *late, vector_group *both) {
  *both = *early;
  both->output_count = 0;
  for (int n = 0; n < late->count; n++)
    if (!insert(both, late->nodes[n])) return false;
  for (int i = 0; i < early->output_count; i++) {
    int tensor = early->outputs[i];
    if (!s->tensors[tensor].reads || !is_private(s, both, tensor)) both->outputs[both->output_count++] = tensor;
  }
  if (both->output_count == BODY_MAX_RESULTS) return false;
  both->outputs[both->output_count++] = late->outputs[0];
  return true;
}

// The joint body may need no more banks than the greater of the two.
static bool join(scheduler *s, placed_group *early, const placed_group *late, vector_job *j) {
  vector_group both;
  if (!unite(s, &early->nodes, &late->nodes, &both) || !makes_job(s, &both, j)) return false;
  int banks = banks_needed(&s->machine.config, j);
  if (banks > early->banks && banks > late->banks) return false;
  early->nodes = both, early->banks = banks;
  claim(s, early);
  return true;
}

static placed_group *group_placed_at(const scheduler *s, int n) {
  placed_group *p = s->tensors[s->graph->nodes[n].output].group;
  return p && p->place == n ? p : NULL;
}

static void join_earlier(scheduler *s, const placed_group *late, vector_job *j) {
  if (!s->options->fuse || late->nodes.product_count) return;
  for (int n = (int)most(s->step->first_node, late->place - RECENT_NODES); n < late->place; n++) {
    placed_group *early = group_placed_at(s, n);
    if (early && gains_by_joining(s, early, late) && join(s, early, late, j)) return;
  }
}

weft_status group_vector_nodes(scheduler *s) {
  vector_job j;
  int first = s->step->first_node, end = first + s->step->node_count;
  for (int n = end - 1; n >= first; n--) {
    const graph_node *node = &s->graph->nodes[n];
    if (!lower_is_vector(node) || s->tensors[node->output].group) continue;
    placed_group *p = pool_alloc(&s->memory, 1, sizeof *p);
    if (!p) return WEFT_NO_MEMORY;
    *p = (placed_group){vector_group_of(node), .place = n, .elements = 1};
    grow(s, &p->nodes, &j);
    if (!makes_job(s, &p->nodes, &j)) return WEFT_FAIL(WEFT_INTERNAL, "a node of the vector unit makes no job");
    p->banks = banks_needed(&s->machine.config, &j);
    for (int axis = 0; axis < j.rank; axis++) p->elements *= j.shape[axis];
    claim(s, p);
  }
  for (int n = first; n < end; n++)
    if (group_placed_at(s, n)) join_earlier(s, group_placed_at(s, n), &j);
  return WEFT_OK;
}
