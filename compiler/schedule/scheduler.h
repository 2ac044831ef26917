// What the parts of the scheduler share. In order, they group the nodes of a device step into tasks (tasks.c) and those
// into chains (plans.c), give each tensor a home (storage.c), and tile and emit the jobs (braid.c, plan_emit.c).
#ifndef COMPILER_SCHEDULE_SCHEDULER_H
#define COMPILER_SCHEDULE_SCHEDULER_H

#include "compiler/lower/lower.h"
#include "compiler/schedule/chain.h"
#include "compiler/schedule/schedule.h"

// A group of vector nodes, whose task comes where the node `place` does.
typedef struct {
  vector_group nodes;
  int place, banks;  // a round of its rows needs so many of the accumulators' banks
  int64_t elements;
} placed_group;

typedef struct {
  int producer, last_reader;  // nodes, or GRAPH_NONE
  int reads;
  bool graph_input, graph_output, layer_output;
  bool fused;           // its producer works in the drains of an earlier node
  bool is_side_pad;     // its producer works in the loads of a later add
  placed_group *group;  // that its producer belongs to, or NULL
  int region;           // its own, for every step; else 0
  // The rest holds for the step that starts at node `step`. Reshapes share the bytes, and this state, of their root.
  int step, root;
  int root_reads, last_task;
  bool leaves_step, only_kept, holds_output, in_memory, on_chip;
  location memory;
  int64_t chip_address;
} tensor_state;

// How some neighbouring tasks run: as a chain, or with no stripes as one task's jobs.
typedef struct {
  int first, count;
  bool input_on_chip, output_on_chip;  // whole
  striping how;
} plan;

typedef struct {
  const schedule_options *options;
  program *program;
  const graph *graph;
  machine machine;
  pool memory;
  tensor_state *tensors;
  text_buffer code, line;  // the line is the explanation's
  lower_context lowering;
  int next_region;
  // The device step in hand.
  program_step *step;
  int task_count;
  task *tasks;
  plan *plans;  // each at the index of its first task
  emitter emitter;
  bool trying;  // what is emitted will be dropped
} scheduler;

WEFT_CHECKED weft_status group_vector_nodes(scheduler *s);
WEFT_CHECKED weft_status form_tasks(scheduler *s);
WEFT_CHECKED weft_status choose_plans(scheduler *s);
WEFT_CHECKED weft_status plan_storage(scheduler *s);

static inline tensor_state *root_of(const scheduler *s, int tensor) { return &s->tensors[s->tensors[tensor].root]; }

// Ask only if the tensor would otherwise vanish.
static inline bool is_kept(const scheduler *s, int tensor) {
  bool kept = s->tensors[tensor].layer_output && s->options->compile->keep_layers;
  *s->options->keeping_changed |= kept;
  return kept;
}

static inline int64_t tensor_bytes(const scheduler *s, int tensor) {
  return (int64_t)weft_type_bytes(&s->graph->tensors[tensor].type);
}

// Says which of the plan's results are on chip and which in memory, and returns what they leave of the activation SRAM.
act_room settle_homes(scheduler *s, const plan *p);

// Where a place that lowering gave lies in memory.
location located_in_memory(const scheduler *s, location at);

// A job of one of the plan's tasks, pointed at the homes of its tensors.
job located_job(const scheduler *s, const plan *p, int task_index, job j);

// Each starts the emitter on the plan. The second returns false if the chain does not fit.
void start_lone_task(scheduler *s, const plan *p, emitter *e);
bool start_chain(scheduler *s, const plan *p, emitter *e, chain *c);

static inline weft_status at_task(const scheduler *s, int index, weft_status status) {
  return graph_error_at_node(status, s->graph, &s->graph->nodes[s->tasks[index].node]);
}

WEFT_CHECKED weft_status emit_plan(scheduler *s, const plan *p);
WEFT_CHECKED weft_status emit_plans(scheduler *s);  // all of the step's, some of them braided

void explain_braid(scheduler *s, int count, int64_t cycles);
void explain_step(scheduler *s);
void explain_task(scheduler *s, const plan *p, int index);
void explain_chain(scheduler *s, const plan *p, const chain *c);
void explain_job(scheduler *s, const job *j, const tiling *t, int algorithm);
void explain_cost(scheduler *s, const plan *p, int64_t instructions, int64_t cycles);
void explain_nodes_without_tasks(scheduler *s);
void explain_vanished_layers(scheduler *s);

#endif
