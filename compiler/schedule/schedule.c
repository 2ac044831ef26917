#include "compiler/schedule/schedule.h"

#include <stdlib.h>

#include "compiler/schedule/scheduler.h"

static weft_status index_graph(scheduler *s) {
  const graph *g = s->graph;
  s->nodes = pool_alloc(&s->memory, g->node_count, sizeof *s->nodes);
  s->tasks = pool_alloc(&s->memory, g->node_count, sizeof *s->tasks);
  s->tensors = pool_alloc(&s->memory, g->tensor_count, sizeof *s->tensors);
  if (!s->nodes || !s->tasks || !s->tensors) return WEFT_NO_MEMORY;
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
  return WEFT_OK;
}

// Starts the step of all the nodes from `first` that run in the same place.
static weft_status start_step(scheduler *s, int first) {
  program *p = s->program;
  program_step *steps = pool_grow(&p->memory, p->steps, p->step_count, sizeof *steps);
  if (!steps) return WEFT_NO_MEMORY;
  p->steps = steps;
  s->step = &steps[p->step_count++];
  *s->step = (program_step){.on_device = !s->nodes[first].host_reason, .first_node = first};
  for (int n = first; n < s->graph->node_count && !s->nodes[n].host_reason == s->step->on_device; n++) {
    s->step->node_count++;
  }
  return WEFT_OK;
}

static weft_status schedule_device_step(scheduler *s) {
  WEFT_TRY(form_tasks(s));
  WEFT_TRY(plan_storage(s));
  emitter_start_step(&s->emitter, &s->machine, &s->code);
  s->step->first_instr = s->code.size / WEFT_INSTR_BYTES;
  for (int i = 0; i < s->task_count; i++) WEFT_TRY(lower_task(s, &s->tasks[i]));
  s->step->instr_count = s->emitter.stream.total;
  return text_status(&s->constants);
}

static weft_status finish_program(scheduler *s) {
  program *p = s->program;
  if (s->constants.size > UINT32_MAX) return WEFT_FAIL(WEFT_UNSUPPORTED, "the constants are past the limit of 4 GiB");
  p->instr_count = s->code.size / WEFT_INSTR_BYTES;
  p->code = pool_copy(&p->memory, s->code.bytes, s->code.size);
  p->constants = pool_copy(&p->memory, s->constants.bytes, s->constants.size);
  p->region_bytes[PROGRAM_CONSTANT_REGION] = s->constants.size;
  if (p->region_bytes[PROGRAM_SCRATCH_REGION]) p->writable_regions |= 1U << PROGRAM_SCRATCH_REGION;
  return p->code && p->constants ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status schedule_steps(scheduler *s) {
  WEFT_TRY(index_graph(s));
  WEFT_TRY(place_nodes(s));
  for (int first = 0; first < s->graph->node_count; first += s->step->node_count) {
    WEFT_TRY(start_step(s, first));
    explain_step(s);
    if (s->step->on_device) WEFT_TRY(schedule_device_step(s));
    explain_nodes_without_tasks(s);
  }
  explain_vanished_layers(s);
  return finish_program(s);
}

weft_status schedule(program *p, const schedule_options *options, bool *keeping_changed) {
  scheduler *s = calloc(1, sizeof *s);
  if (!s) return WEFT_OUT_OF_MEMORY();
  int latency = options->compile->memory_latency;
  s->options = options;
  s->program = p;
  s->graph = p->graph;
  s->machine = (machine){p->config, latency > 0 ? latency : COMPILE_DEFAULT_LATENCY};
  s->next_region = PROGRAM_FIRST_TENSOR_REGION;
  weft_status status = schedule_steps(s);
  *keeping_changed |= s->keeping_changed;
  text_free(&s->code);
  text_free(&s->constants);
  pool_free(&s->memory);
  free(s);
  return status;
}
