// All that the back end knows of each operator: whether the device takes a node, and the jobs that compute it.
#ifndef COMPILER_LOWER_LOWER_H
#define COMPILER_LOWER_LOWER_H

#include "compiler/graph/graph.h"
#include "compiler/lower/vector_job.h"
#include "driver/base/hosted/text.h"

// A node, and the add or table that its drains apply. A lone add or table is its own tail, behind a plain copy.
typedef struct {
  int node, tail;
  int input;  // the tensor that the window walks read, or GRAPH_NONE
  int side, output;
  int side_pad;           // a node that pads the channels of `side` for the add, or GRAPH_NONE
  algorithm_set allowed;  // for the jobs; lowering narrows it
  int algorithm;          // what the node reports; if lowering leaves it 0, that of the first job
  int series_count;
  job_series *series;
  // The nodes that share a body, or NULL. `output` is their first. If they have products, `node` is the first of those,
  // and each has one series.
  const vector_group *group;
  vector_job *vector;
  float_product *floats;
} task;

typedef struct {
  int64_t offset, size;
} location_span;

static inline bool task_uses_vector_unit(const task *t) { return t->vector || t->floats; }

static inline int task_output_count(const task *t) { return t->group ? t->group->output_count : 1; }
static inline int task_output(const task *t, int i) { return t->group ? t->group->outputs[i] : t->output; }

// What lasts from task to task.
typedef struct {
  const graph *graph;
  const weft_config *config;
  pool *memory;           // for the jobs
  text_buffer constants;  // the constant region
  int shared_count;
  location_span *shared;          // what lower_shared_constant has put there
  int64_t *constant_ends;         // for each tensor, where it ends in that region; 0 until a job reads it
  const graph_node **transposes;  // for each tensor that a product only sees through strides, the node left out
} lower_context;

// Whether a matrix product's jobs can leave out the transpose that makes one of its operands or reads its result.
bool lower_takes_transpose(const graph *g, const graph_node *product, const graph_node *transpose);

// Which input a task's window walks read.
typedef enum {
  WALKS_FIRST,
  WALKS_OUTER,  // of two, the one that varies further out; the other is the side operand or the weights
  WALKS_NONE,   // the loads gather parts of the inputs
} lower_walk;

typedef struct lowering lowering;
typedef weft_status lower_jobs(lowering *l);
typedef const char *lower_check(const lowering *l);
typedef void lower_tail(lowering *l, const graph_node *node, job *j);

typedef struct {
  lower_jobs *jobs;
  lower_check *obstacle;  // why the device cannot take a node whose tensors are not empty, or NULL
  lower_tail *tail;       // makes a job's drains do the node's work, so that it can fuse into its producer
  algorithm_set (*algorithms)(const lowering *l);  // those that a user may choose among
  lower_walk walks;
  bool assembles;  // it moves parts, which may be empty, into its output; unless they are 8-bit it also `follows`
  bool aliases;    // the output may share its input's bytes
  bool follows;    // it is worth no device step of its own, but joins one that is beside it
} lower_row;

// A row of zeros for an operator that only the host has.
const lower_row *lower_row_of(const graph_node *node);

// Whether the node has no row of its own, and runs by its recipe.
bool lower_is_vector(const graph_node *node);

// Why the device cannot take a checked node, to follow "because"; NULL if it can.
const char *lower_obstacle(const graph *g, const graph_node *node, const weft_config *config);

// The task of one node. If both operands are whole, it walks the one that `later` names.
task lower_lone_task(const graph *g, int node, int later);

// Whether the node is a pad of the last axis alone, which a fused add's loads can do for its side operand.
bool lower_pads_channels(const graph *g, const graph_node *node);

algorithm_set lower_algorithms(const graph *g, const graph_node *node, const weft_config *config);

// Fills in the task's jobs.
WEFT_CHECKED weft_status lower_task(lower_context *context, task *t);

// Puts the bytes in the constant region, unless an earlier call has put the same ones there.
location lower_shared_constant(lower_context *context, const void *bytes, size_t size);

// Where an array may start in memory, at or after `offset`.
int64_t lower_aligned(const weft_config *config, int64_t offset, int64_t size);

#endif
