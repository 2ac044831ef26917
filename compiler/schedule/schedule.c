#include "compiler/schedule/schedule.h"

#include "compiler/schedule/scheduler.h"

static void index_graph(scheduler *s) {
  const graph *g = s->graph;
  for (int t = 0; t < g->tensor_count; t++) {
    s->tensors[t] = (tensor_state){.producer = GRAPH_NONE, .last_reader = GRAPH_NONE, .step = GRAPH_NONE};
  }
  for (int n = 0; n < g->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    s->tensors[node->output].producer = n;
    for (int i = 0; i < node->input_count; i++) {
      if (node->inputs[i] == GRAPH_NONE) continue;
      s->tensors[node->inputs[i]].reads++;
      s->tensors[node->inputs[i]].last_reader = n;
    }
  }
  for (int i = 0; i < g->input_count; i++) s->tensors[g->inputs[i]].graph_input = true;
  for (int i = 0; i < g->output_count; i++) s->tensors[g->outputs[i]].graph_output = true;
  for (int i = 0; i < g->layer_count; i++) {
    if (g->layers[i].output != GRAPH_NONE) s->tensors[g->layers[i].output].layer_output = true;
  }
}

static bool on_device(const scheduler *s, int n) { return !s->options->host_reasons[s->graph->nodes[n].output]; }

// Starts the step of all the nodes from `first` that have the same placement.
static void start_step(scheduler *s, int first) {
  s->step = &s->program->steps[s->program->step_count++];
  *s->step = (program_step){.on_device = on_device(s, first), .first_node = first};
  for (int n = first; n < s->graph->node_count && on_device(s, n) == s->step->on_device; n++) {
    s->step->node_count++;
  }
}

// Lets the caller narrow the algorithms.
static weft_status choose_algorithms(const scheduler *s, task *t) {
  const compile_options *options = s->options->compile;
  int ids[COMPILE_MAX_ALGORITHMS], count = compile_candidates(s->graph, t->node, &options->config, ids);
  if (count == 0) return WEFT_OK;
  algorithm_set candidates = lower_algorithms(s->graph, &s->graph->nodes[t->node], &options->config);
  if (options->choose) WEFT_TRY(options->choose(options->context, s->graph, t->node, ids, &count));
  t->allowed = 0;
  for (int i = 0; i < count; i++) {
    if (ids[i] < 0 || ids[i] > COMPILE_MAX_ALGORITHMS || !(candidates >> ids[i] & 1)) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "algorithm %d cannot schedule it", ids[i]);
    }
    t->allowed |= 1U << ids[i];
  }
  return t->allowed ? WEFT_OK : WEFT_FAIL(WEFT_UNSUPPORTED, "all algorithms that can schedule it are barred");
}

static weft_status prepare_task(scheduler *s, int index) {
  task *t = &s->tasks[index];
  if (s->graph->nodes[t->node].layer > UINT16_MAX) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the model is past the limit of %d layers", UINT16_MAX + 1);
  }
  WEFT_TRY(choose_algorithms(s, t));
  return lower_task(&s->lowering, t);
}

static weft_status schedule_device_step(scheduler *s) {
  WEFT_TRY(form_tasks(s));
  for (int i = 0; i < s->task_count; i++) WEFT_TRY(at_task(s, i, prepare_task(s, i)));
  WEFT_TRY(choose_plans(s));
  WEFT_TRY(plan_storage(s));
  s->emitter = (emitter){.stream = stream_start(&s->machine, &s->code)};
  s->step->first_instr = s->code.size / WEFT_INSTR_BYTES;
  WEFT_TRY(emit_plans(s));
  for (const task *t = s->tasks; t < s->tasks + s->task_count; t++) {
    bool had_choice = lower_row_of(&s->graph->nodes[t->node])->algorithms;
    if (had_choice) s->program->choices[s->program->choice_count++] = (program_choice){t->node, t->algorithm};
  }
  s->step->instr_count = s->emitter.stream.total;
  return WEFT_OK;
}

static weft_status finish_program(scheduler *s) {
  program *p = s->program;
  WEFT_TRY(text_status(&s->lowering.constants));
  if (s->lowering.constants.size > UINT32_MAX)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the constants are past the limit of 4 GiB");
  p->instr_count = s->code.size / WEFT_INSTR_BYTES;
  p->code = pool_copy(&p->memory, s->code.bytes, s->code.size);
  p->constants = pool_copy(&p->memory, s->lowering.constants.bytes, s->lowering.constants.size);
  p->region_bytes[PROGRAM_CONSTANT_REGION] = s->lowering.constants.size;
  if (p->region_bytes[PROGRAM_SCRATCH_REGION]) p->writable_regions |= 1U << PROGRAM_SCRATCH_REGION;
  return p->code && p->constants ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status schedule_steps(scheduler *s) {
  program *p = s->program;
  p->steps = pool_alloc(&p->memory, s->graph->node_count, sizeof *p->steps);
  p->choices = pool_alloc(&p->memory, s->graph->node_count, sizeof *p->choices);
  s->tasks = pool_alloc(&s->memory, s->graph->node_count, sizeof *s->tasks);
  s->lowering.transposes = pool_alloc(&s->memory, s->graph->tensor_count, sizeof(graph_node *));
  s->plans = pool_alloc(&s->memory, s->graph->node_count, sizeof *s->plans);
  s->tensors = pool_alloc(&s->memory, s->graph->tensor_count, sizeof *s->tensors);
  s->lowering.constant_ends = pool_alloc(&s->memory, s->graph->tensor_count, sizeof(int64_t));
  if (!p->steps || !p->choices || !s->tasks || !s->plans || !s->lowering.transposes || !s->tensors ||
      !s->lowering.constant_ends)
    return WEFT_NO_MEMORY;
  index_graph(s);
  for (int first = 0; first < s->graph->node_count; first += s->step->node_count) {
    start_step(s, first);
    explain_step(s);
    if (s->step->on_device) WEFT_TRY(schedule_device_step(s));
    explain_nodes_without_tasks(s);
  }
  explain_vanished_layers(s);
  return finish_program(s);
}

weft_status schedule(program *p, const schedule_options *options) {
  int latency = options->compile->memory_latency;
  scheduler s = {options,
                 p,
                 p->graph,
                 .machine = {p->config, latency > 0 ? latency : COMPILE_DEFAULT_LATENCY},
                 .lowering = {p->graph, &p->config, .memory = &s.memory},
                 .next_region = PROGRAM_FIRST_TENSOR_REGION};
  weft_status status = schedule_steps(&s);
  if (status == WEFT_OK) status = text_status(&s.line);
  text_free(&s.line);
  text_free(&s.code);
  text_free(&s.lowering.constants);
  pool_free(&s.memory);
  return status;
}
