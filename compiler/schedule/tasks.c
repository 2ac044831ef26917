// Groups the nodes of a device step into tasks: some become aliases, and some join their producers.
#include "compiler/schedule/scheduler.h"

static void enter_step(scheduler *s, int tensor, int root) {
  tensor_state *t = &s->tensors[tensor];
  t->step = s->step->first_node;
  t->root = root;
  t->root_reads = 0;
  t->last_task = GRAPH_NONE;
  t->leaves_step = t->only_kept = t->holds_output = t->in_memory = t->on_chip = false;
}

static void note_inputs(scheduler *s, const graph_node *node) {
  for (int i = 0; i < node->input_count; i++) {
    int tensor = node->inputs[i];
    if (tensor == GRAPH_NONE || s->tensors[tensor].step == s->step->first_node) continue;
    enter_step(s, tensor, tensor);
    s->tensors[tensor].in_memory = true;
    if (!s->graph->tensors[tensor].data) s->step->inputs[s->step->input_count++].tensor = tensor;
  }
}

static bool is_needed_later(const scheduler *s, int tensor) {
  const tensor_state *t = &s->tensors[tensor];
  return t->graph_output || t->last_reader >= s->step->first_node + s->step->node_count;
}

static bool leaves_step(const scheduler *s, int tensor) {
  return is_needed_later(s, tensor) || (s->tensors[tensor].layer_output && s->options->compile->keep_layers);
}

static void note_output(scheduler *s, int tensor, int root) {
  enter_step(s, tensor, root);
  const tensor_state *t = &s->tensors[tensor];
  tensor_state *owner = &s->tensors[root];
  bool needed = is_needed_later(s, tensor);
  if (!leaves_step(s, tensor)) return;
  owner->only_kept = !needed && (owner->only_kept || !owner->leaves_step);
  owner->leaves_step = true;
  owner->holds_output |= t->graph_output;
  s->step->outputs[s->step->output_count++].tensor = tensor;
}

// Each output of the graph needs bytes of its own, and no step's output lies in a region that is only read.
static bool can_alias(const scheduler *s, const graph_node *node) {
  int root = s->tensors[node->inputs[0]].root;
  if (s->graph->tensors[root].data || (s->tensors[root].graph_input && leaves_step(s, node->output))) return false;
  if (!s->tensors[node->output].graph_output) return true;
  return s->tensors[root].producer >= s->step->first_node && !s->tensors[root].holds_output;
}

// Of two whole operands the later made is walked, since it may still be on chip.
static task lone_task(const scheduler *s, int n) {
  const graph_node *node = &s->graph->nodes[n];
  bool later = op_has_input(node, 1) && s->tensors[node->inputs[1]].producer > s->tensors[node->inputs[0]].producer;
  return lower_lone_task(s->graph, n, later);
}

static bool is_whole(const scheduler *s, const task *t, int tensor) {
  const graph_tensor *tensors = s->graph->tensors;
  return weft_type_elements(&tensors[tensor].type) == weft_type_elements(&tensors[t->output].type);
}

static bool in_step(const scheduler *s, int n) {
  return n >= s->step->first_node && n < s->step->first_node + s->step->node_count;
}

// Whether the tensor has one reader, in this step, and need not exist otherwise.
static bool may_vanish(const scheduler *s, int tensor) {
  const tensor_state *t = &s->tensors[tensor];
  return s->options->fuse && t->reads == 1 && !t->graph_output && in_step(s, t->last_reader);
}

// Makes the sole reader of the task's result its tail, if the drains can do that reader's work.
static task fused_task(const scheduler *s, int n) {
  task t = lone_task(s, n);
  if (t.tail != GRAPH_NONE || !may_vanish(s, t.output)) return t;
  task reader = lone_task(s, s->tensors[t.output].last_reader);
  if (reader.tail == GRAPH_NONE || reader.input != t.output) return t;
  if (reader.side != GRAPH_NONE && !(is_whole(s, &reader, reader.input) && is_whole(s, &reader, reader.side))) return t;
  if (is_kept(s, t.output)) return t;
  t.tail = reader.tail;
  t.side = reader.side;
  t.output = reader.output;
  return t;
}

// A pad of channels is left to the loads of an add that is the tail of a product.
static bool joins_add(const scheduler *s, const graph_node *pad) {
  if (!lower_pads_channels(s->graph, pad) || !may_vanish(s, pad->output)) return false;
  if (is_kept(s, pad->output)) return false;
  task add = lone_task(s, s->tensors[pad->output].last_reader);
  int product = add.side == pad->output ? s->tensors[add.input].producer : GRAPH_NONE;
  return in_step(s, product) && lower_row_of(&s->graph->nodes[product])->algorithms &&
         fused_task(s, product).tail == add.node;
}

// Leaves the transpose to the strides of products, if `tensor`, which lies between them, need not exist.
static bool leaves_out(scheduler *s, int tensor, const graph_node *transpose) {
  if (is_kept(s, tensor)) return false;
  s->lowering.transposes[tensor] = transpose;
  return true;
}

static bool joins_readers(scheduler *s, const graph_node *node) {
  const tensor_state *t = &s->tensors[node->output];
  if (node->op != GRAPH_TRANSPOSE || !s->options->fuse || t->graph_output || !in_step(s, t->last_reader)) return false;
  for (const graph_node *reader = node + 1; reader <= &s->graph->nodes[t->last_reader]; reader++) {
    for (int i = 0; i < reader->input_count; i++)
      if (reader->inputs[i] == node->output && !lower_takes_transpose(s->graph, reader, node)) return false;
  }
  return leaves_out(s, node->output, node);
}

static void take_in_transposes(scheduler *s, task *t) {
  if (t->input != GRAPH_NONE && s->lowering.transposes[t->input])
    t->input = s->lowering.transposes[t->input]->inputs[0];
  if (t->tail != GRAPH_NONE || !may_vanish(s, t->output)) return;
  const graph_node *reader = &s->graph->nodes[s->tensors[t->output].last_reader];
  if (!lower_takes_transpose(s->graph, &s->graph->nodes[t->node], reader) || !leaves_out(s, t->output, reader)) return;
  enter_step(s, t->output, t->output);
  t->output = reader->output;
  s->tensors[t->output].fused = true;
}

static void note_read(scheduler *s, int tensor) {
  if (tensor == GRAPH_NONE) return;
  if (s->lowering.transposes[tensor]) tensor = s->lowering.transposes[tensor]->inputs[0];
  root_of(s, tensor)->root_reads++;
  root_of(s, tensor)->last_task = s->task_count;
}

static void add_task(scheduler *s, int n) {
  const graph_node *node = &s->graph->nodes[n];
  task t = fused_task(s, n);
  take_in_transposes(s, &t);
  if (t.side != GRAPH_NONE && s->tensors[t.side].is_side_pad) {
    t.side_pad = s->tensors[t.side].producer;
    t.side = s->graph->nodes[t.side_pad].inputs[0];
  }
  for (int i = 0; i < node->input_count; i++) note_read(s, node->inputs[i]);
  if (t.tail != GRAPH_NONE && t.tail != n) {
    s->tensors[t.output].fused = true;
    enter_step(s, node->output, node->output);
    note_inputs(s, &s->graph->nodes[t.tail]);
    note_read(s, t.side);
  }
  note_output(s, t.output, t.output);
  s->tensors[t.output].last_task = s->task_count;
  s->tasks[s->task_count++] = t;
}

static void note_reads(scheduler *s, const graph_node *node) {
  note_inputs(s, node);
  for (int i = 0; i < node->input_count; i++) note_read(s, node->inputs[i]);
}

static void add_group_task(scheduler *s, const placed_group *p) {
  const vector_group *g = &p->nodes;
  for (int n = 0; n < g->count; n++) enter_step(s, g->nodes[n]->output, g->nodes[n]->output);
  for (int n = 0; n < g->product_count; n++) {
    enter_step(s, g->products[n]->output, g->products[n]->output);
    note_reads(s, g->products[n]);
  }
  for (int n = 0; n < g->count; n++) note_reads(s, g->nodes[n]);
  for (const int *output = g->outputs; output < g->outputs + g->output_count; output++) {
    note_output(s, *output, *output);
    s->tensors[*output].last_task = s->task_count;
  }
  task *t = &s->tasks[s->task_count++];
  *t = lower_lone_task(s->graph, g->product_count ? (int)(g->products[0] - s->graph->nodes) : p->place, 0);
  t->input = GRAPH_NONE, t->output = g->outputs[0], t->group = g;
}

weft_status form_tasks(scheduler *s) {
  const graph_node *nodes = &s->graph->nodes[s->step->first_node];
  size_t reads = 0;
  for (int n = 0; n < s->step->node_count; n++) reads += nodes[n].input_count;
  s->step->inputs = pool_alloc(&s->program->memory, reads, sizeof *s->step->inputs);
  s->step->outputs = pool_alloc(&s->program->memory, s->step->node_count, sizeof *s->step->outputs);
  if (!s->step->inputs || !s->step->outputs) return WEFT_NO_MEMORY;
  s->task_count = 0;
  WEFT_TRY(group_vector_nodes(s));
  for (int n = s->step->first_node; n < s->step->first_node + s->step->node_count; n++) {
    const graph_node *node = &s->graph->nodes[n];
    const tensor_state *result = &s->tensors[node->output];
    if (result->group && result->group->place == n) add_group_task(s, result->group);
    if (result->fused || result->group) continue;
    note_inputs(s, node);
    if (lower_row_of(node)->aliases && can_alias(s, node)) {
      note_output(s, node->output, s->tensors[node->inputs[0]].root);
    } else if (joins_readers(s, node)) {
      enter_step(s, node->output, node->output);
    } else if (joins_add(s, node)) {
      enter_step(s, node->output, node->output);
      s->tensors[node->output].is_side_pad = true;
    } else {
      add_task(s, n);
    }
  }
  return WEFT_OK;
}
