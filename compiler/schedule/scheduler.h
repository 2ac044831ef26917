// What the parts of the scheduler share. In order, they group the nodes of a device step into tasks (tasks.c), give
// each tensor a home (storage.c), and tile and emit each task's jobs (schedule.c).
#ifndef COMPILER_SCHEDULE_SCHEDULER_H
#define COMPILER_SCHEDULE_SCHEDULER_H

#include "compiler/lower/lower.h"
#include "compiler/schedule/emit.h"
#include "compiler/schedule/schedule.h"

typedef struct {
  int producer, last_reader;  // nodes, or GRAPH_NONE
  int reads;
  bool graph_input, graph_output, layer_output;
  bool fused;  // its producer works in the drains of an earlier node
  int region;  // its own, for every step; else 0
  // The rest holds for the step that starts at node `step`. Reshapes share the bytes, and this state, of their root.
  int step, root;
  int root_reads, last_task;
  bool leaves_step, only_kept, holds_output, in_memory, on_chip;
  location memory;
  int64_t chip_address;
  int64_t staging_begin, staging_end;  // while it is made: the part of the activation SRAM that holds no whole tensor
} tensor_state;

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
  emitter emitter;
} scheduler;

WEFT_CHECKED weft_status form_tasks(scheduler *s);
WEFT_CHECKED weft_status plan_storage(scheduler *s);

static inline tensor_state *root_of(const scheduler *s, int tensor) { return &s->tensors[s->tensors[tensor].root]; }

static inline bool input_on_chip(const scheduler *s, int index) {
  return index > 0 && s->tensors[s->tasks[index - 1].output].on_chip;
}

// Points a job of the task at the homes of its tensors.
void locate_operands(const scheduler *s, int task_index, job *j);

void explain_step(scheduler *s);
void explain_task(scheduler *s, int index);
void explain_job(scheduler *s, const job *j, const tiling *t, int algorithm);
void explain_cost(scheduler *s, int64_t jobs, int64_t instructions, int64_t cycles);
void explain_nodes_without_tasks(scheduler *s);
void explain_vanished_layers(scheduler *s);

#endif
