// Groups the nodes of a device step into tasks: reshapes become aliases, and adds and tables join their producers.
#include "compiler/graph/operator.h"
#include "compiler/schedule/scheduler.h"

static void enter_step(scheduler *s, int tensor, int root) {
  tensor_state *t = &s->tensors[tensor];
  t->step = s->step->first_node;
  t->root = root;
  t->root_reads = 0;
  t->last_task = GRAPH_NONE;
  t->leaves_step = t->only_kept = t->holds_output = t->in_memory = t->on_chip = false;
}

static weft_status add_placement(scheduler *s, program_placement **list, int *count, int tensor) {
  program_placement *grown = pool_grow(&s->program->memory, *list, *count, sizeof *grown);
  if (!grown) return WEFT_NO_MEMORY;
  grown[(*count)++] = (program_placement){.tensor = tensor};
  *list = grown;
  return WEFT_OK;
}

static weft_status note_inputs(scheduler *s, const graph_node *node) {
  for (int i = 0; i < node->input_count; i++) {
    int tensor = node->inputs[i];
    if (tensor == GRAPH_NONE || s->tensors[tensor].step == s->step->first_node) continue;
    enter_step(s, tensor, tensor);
    s->tensors[tensor].in_memory = true;
    if (!s->graph->tensors[tensor].data) WEFT_TRY(add_placement(s, &s->step->inputs, &s->step->input_count, tensor));
  }
  return WEFT_OK;
}

static weft_status note_output(scheduler *s, int tensor, int root) {
  enter_step(s, tensor, root);
  const tensor_state *t = &s->tensors[tensor];
  tensor_state *owner = &s->tensors[root];
  bool needed = t->graph_output || t->last_reader >= s->step->first_node + s->step->node_count;
  if (!needed && !(t->layer_output && s->options->compile->keep_layers)) return WEFT_OK;
  owner->only_kept = !needed && (owner->only_kept || !owner->leaves_step);
  owner->leaves_step = true;
  owner->holds_output |= t->graph_output;
  return add_placement(s, &s->step->outputs, &s->step->output_count, tensor);
}

// Each output of the graph needs bytes of its own, and the constant region holds no step's output.
static bool can_alias(const scheduler *s, const graph_node *node) {
  int root = s->tensors[node->inputs[0]].root;
  if (s->graph->tensors[root].data) return false;
  if (!s->tensors[node->output].graph_output) return true;
  return s->tensors[root].producer >= s->step->first_node && !s->tensors[root].holds_output;
}

static bool is_whole(const scheduler *s, const graph_node *node, int operand) {
  return weft_type_elements(op_input(s->graph, node, operand)) == weft_type_elements(op_output(s->graph, node));
}

int main_operand(const scheduler *s, const graph_node *node) {
  if (is_whole(s, node, 0) != is_whole(s, node, 1)) return is_whole(s, node, 1);
  return s->tensors[node->inputs[1]].producer > s->tensors[node->inputs[0]].producer;
}

static task lone_task(const scheduler *s, int n) {
  const graph_node *node = &s->graph->nodes[n];
  task t = {.node = n, .tail = GRAPH_NONE, .input = node->inputs[0], .side = GRAPH_NONE, .output = node->output};
  if (node->op == GRAPH_CONCAT || node->op == GRAPH_SLICE) t.input = GRAPH_NONE;
  if (node->op == GRAPH_MULTIPLY) t.input = node->inputs[main_operand(s, node)];
  if (node->op == GRAPH_TABLE || s->nodes[n].add) t.tail = n;
  if (s->nodes[n].add) {
    int operand = main_operand(s, node);
    t.input = node->inputs[operand];
    t.side = node->inputs[1 - operand];
  }
  return t;
}

// Makes the sole reader of the task's result its tail, if the drains can do that reader's work.
static void fuse_reader(scheduler *s, task *t) {
  const tensor_state *result = &s->tensors[t->output];
  int reader = result->last_reader;
  if (!s->options->fuse || t->tail != GRAPH_NONE || result->reads != 1 || result->graph_output) return;
  if (reader >= s->step->first_node + s->step->node_count) return;
  const graph_node *node = &s->graph->nodes[reader];
  task lone = lone_task(s, reader);
  if (lone.tail == GRAPH_NONE || lone.input != t->output) return;
  if (lone.side != GRAPH_NONE && !(is_whole(s, node, 0) && is_whole(s, node, 1))) return;
  if (result->layer_output && s->options->compile->keep_layers) {
    s->keeping_changed = true;
    return;
  }
  s->nodes[reader].fused = true;
  t->tail = reader;
  t->side = lone.side;
  t->output = lone.output;
}

static void note_read(scheduler *s, int tensor) {
  if (tensor == GRAPH_NONE) return;
  root_of(s, tensor)->root_reads++;
  root_of(s, tensor)->last_task = s->task_count;
}

static weft_status add_task(scheduler *s, int n) {
  const graph_node *node = &s->graph->nodes[n];
  task t = lone_task(s, n);
  fuse_reader(s, &t);
  for (int i = 0; i < node->input_count; i++) note_read(s, node->inputs[i]);
  if (t.tail != GRAPH_NONE && t.tail != n) {
    enter_step(s, node->output, node->output);
    WEFT_TRY(note_inputs(s, &s->graph->nodes[t.tail]));
    note_read(s, t.side);
  }
  WEFT_TRY(note_output(s, t.output, t.output));
  s->tensors[t.output].last_task = s->task_count;
  s->tasks[s->task_count++] = t;
  return WEFT_OK;
}

weft_status form_tasks(scheduler *s) {
  s->task_count = 0;
  for (int n = s->step->first_node; n < s->step->first_node + s->step->node_count; n++) {
    const graph_node *node = &s->graph->nodes[n];
    if (s->nodes[n].fused) continue;
    WEFT_TRY(note_inputs(s, node));
    if (node->op == GRAPH_RESHAPE && can_alias(s, node)) {
      WEFT_TRY(note_output(s, node->output, s->tensors[node->inputs[0]].root));
    } else {
      WEFT_TRY(add_task(s, n));
    }
  }
  return WEFT_OK;
}
