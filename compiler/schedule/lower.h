// What the lowerings of the operators share.
#ifndef COMPILER_SCHEDULE_LOWER_H
#define COMPILER_SCHEDULE_LOWER_H

#include "compiler/graph/operator.h"
#include "compiler/schedule/scheduler.h"

typedef struct {
  scheduler *scheduler;
  const task *task;
  const graph *graph;
  const graph_node *node;
  // The start of every job: a copy of the task's input through its tail, with each place at its tensor's first byte.
  job base;
  algorithm_set allowed;  // for the jobs
  int algorithm;          // what the node reports; if a lowering leaves it 0, that of the first job
  // The latest job's.
  job_shape shape;
  tiling tiling;
  int64_t jobs, searches;
} lowering;

WEFT_CHECKED weft_status lower_product(lowering *l);
WEFT_CHECKED weft_status lower_pool(lowering *l);
WEFT_CHECKED weft_status lower_copy(lowering *l);

// Sets the walk over image 0 of the node's input and output, both NHWC.
void lower_set_window(const lowering *l, job *j);

void lower_set_rescale(job *j, numerics_scale scale, int32_t zero, int32_t low, int32_t high);

// Moves the job's result this many bytes into the task's output. A fused add's other operand moves with it.
void lower_move_output(const lowering *l, job *j, int64_t bytes);

// Tiles and emits a job. If `alike` more of its shape are known to follow, it refuses now what would be too long then.
WEFT_CHECKED weft_status lower_run(lowering *l, const job *j, int64_t alike);

// Runs the job on each image of the node's batch. `alike` more calls with its shape are known to follow.
WEFT_CHECKED weft_status lower_run_images(lowering *l, const job *j, int64_t alike);

#endif
