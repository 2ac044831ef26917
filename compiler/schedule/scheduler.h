// What the parts of the scheduler share. In order, they place each node (place.c), group the nodes of a device step
// into tasks (tasks.c), give each tensor a home (storage.c), and lower each task to jobs (lower*.c).
#ifndef COMPILER_SCHEDULE_SCHEDULER_H
#define COMPILER_SCHEDULE_SCHEDULER_H

#include "compiler/schedule/fit.h"
#include "compiler/schedule/job.h"
#include "compiler/schedule/schedule.h"

typedef struct {
  const char *host_reason;  // NULL on the device
  fit_add *add;
  bool fused;  // into the drain of an earlier node
} node_state;

typedef struct {
  int producer, last_reader;  // nodes, or GRAPH_NONE
  int reads;
  bool graph_input, graph_output, layer_output;
  bool has_own_place;  // in the constant region or a region of its own, for every step
  place own_place;
  // The rest holds for the step that starts at node `step`. Reshapes share the bytes, and this state, of their root.
  int step, root;
  int root_reads, last_task;
  bool leaves_step, only_kept, holds_output, in_memory, on_chip;
  place memory;
  int64_t chip_address;
} tensor_state;

// A node, and the add or table that its drains apply. A lone add or table is its own tail, behind a plain copy.
typedef struct {
  int node, tail;
  int input;  // the tensor that the window walk reads; GRAPH_NONE for a concatenation or a slice
  int side, output;
  bool input_on_chip;
  int64_t staging_begin, staging_end;  // the part of the activation SRAM that holds no whole tensor
} task;

typedef struct {
  const schedule_options *options;
  program *program;
  const graph *graph;
  machine machine;
  pool memory;
  node_state *nodes;
  tensor_state *tensors;
  text_buffer code, constants;
  int next_region;
  bool keeping_changed;
  // The device step in hand.
  program_step *step;
  int task_count;
  task *tasks;
  emitter emitter;
} scheduler;

WEFT_CHECKED weft_status place_nodes(scheduler *s);
WEFT_CHECKED weft_status form_tasks(scheduler *s);
WEFT_CHECKED weft_status plan_storage(scheduler *s);
WEFT_CHECKED weft_status lower_task(scheduler *s, const task *t);

static inline tensor_state *root_of(const scheduler *s, int tensor) { return &s->tensors[s->tensors[tensor].root]; }

// The bytes of one channel under a whole window, which a maximum needs on chip at once.
int64_t window_bytes(const graph_node *node);

// The operand of an add or multiply that the window walk reads: one that is not broadcast, and of two the later made.
int main_operand(const scheduler *s, const graph_node *node);

// Why the node is not for the device, or NULL if it is.
const char *multiply_obstacle(const scheduler *s, const graph_node *node);
const char *average_pool_obstacle(const graph *g, const graph_node *node);

bool slice_suits_device(const graph *g, const graph_node *node);

// Where a tensor of the step lies in memory. A constant joins the constant region when it is first asked for.
place tensor_place(scheduler *s, int tensor);
place add_constant(scheduler *s, const void *bytes, size_t size);

void explain_step(const scheduler *s);
void explain_task(const scheduler *s, const task *t);
void explain_job(const scheduler *s, const job *j, const tiling *t, int algorithm);
void explain_cost(const scheduler *s, int64_t jobs, int64_t instructions, int64_t cycles);
void explain_nodes_without_tasks(const scheduler *s);
void explain_vanished_layers(scheduler *s);

#endif
