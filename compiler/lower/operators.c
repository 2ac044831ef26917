// The operators that the device has. One with neither a row nor a recipe runs on the host.
#include "compiler/lower/lowering.h"

static const lower_row rows[GRAPH_OP_COUNT] = {
    [GRAPH_CONV] = {lower_conv, .algorithms = product_algorithms},
    [GRAPH_MATMUL] = {lower_matmul, .algorithms = product_algorithms},
    [GRAPH_FLOAT_MATMUL] = {lower_float_product, float_product_obstacle, .walks = WALKS_NONE},
    [GRAPH_MAX_POOL] = {lower_max_pool, .obstacle = max_pool_obstacle},
    [GRAPH_AVERAGE_POOL] = {lower_average_pool, .obstacle = average_pool_obstacle},
    [GRAPH_MEAN] = {.jobs = lower_mean},
    [GRAPH_ADD] = {lower_add, add_obstacle, .tail = add_tail, .walks = WALKS_OUTER},
    [GRAPH_SUBTRACT] = {lower_add, add_obstacle, .tail = add_tail, .walks = WALKS_OUTER},
    [GRAPH_MULTIPLY] = {lower_multiply, multiply_obstacle, .walks = WALKS_OUTER},
    [GRAPH_TABLE] = {lower_bytes, .tail = table_tail},
    [GRAPH_PAD] = {lower_pad, pad_obstacle, .assembles = true},
    [GRAPH_SPREAD] = {lower_spread, spread_obstacle, .walks = WALKS_NONE, .follows = true},
    [GRAPH_BROADCAST] = {lower_broadcast, broadcast_obstacle, .walks = WALKS_NONE, .follows = true},
    [GRAPH_CONCAT] = {lower_concat, .walks = WALKS_NONE, .assembles = true},
    [GRAPH_GATHER] = {lower_gather, gather_obstacle, .walks = WALKS_NONE, .assembles = true},
    [GRAPH_SLICE] = {lower_slice, slice_obstacle, .walks = WALKS_NONE, .follows = true},
    [GRAPH_TRANSPOSE] = {lower_transpose, transpose_obstacle, .walks = WALKS_NONE, .follows = true},
    [GRAPH_RESHAPE] = {lower_bytes, .aliases = true, .follows = true},
    [GRAPH_REINTERPRET] = {lower_bytes, .aliases = true, .follows = true},
};

bool lower_is_vector(const graph_node *node) { return !rows[node->op].jobs && op_find_recipe(node->op); }

const lower_row *lower_row_of(const graph_node *node) {
  static const lower_row by_recipe = {lower_vector, vector_obstacle, .walks = WALKS_NONE};
  return lower_is_vector(node) ? &by_recipe : &rows[node->op];
}

const char *lower_obstacle(const graph *g, const graph_node *node, const weft_config *config) {
  const lower_row *row = lower_row_of(node);
  if (!row->jobs) return "the device has no such operator";
  bool empty_input = !row->assembles && weft_type_elements(op_input(g, node, 0)) == 0;
  if (empty_input || weft_type_elements(op_output(g, node)) == 0) return "it has an empty tensor";
  return row->obstacle ? row->obstacle(&(lowering){g, node, .config = config}) : NULL;
}

algorithm_set lower_algorithms(const graph *g, const graph_node *node, const weft_config *config) {
  const lower_row *row = lower_row_of(node);
  if (!row->algorithms || lower_obstacle(g, node, config)) return 0;
  return row->algorithms(&(lowering){g, node, .config = config});
}

task lower_lone_task(const graph *g, int n, int later) {
  const graph_node *node = &g->nodes[n];
  const lower_row *row = lower_row_of(node);
  task t = {n, row->tail ? n : GRAPH_NONE, node->inputs[0], GRAPH_NONE, node->output, .side_pad = GRAPH_NONE};
  t.allowed = ALGORITHMS_PLAIN;
  if (row->walks == WALKS_NONE) t.input = GRAPH_NONE;
  if (row->walks != WALKS_OUTER) return t;
  int walked = lower_outer_input(g, node, later);
  // The loads of a side operand are slow to broadcast along the last axis, which the array does well.
  if (row->tail && lower_stride(op_input(g, node, walked), 1) > lower_stride(op_input(g, node, 1 - walked), 1))
    walked = 1 - walked;
  t.input = node->inputs[walked];
  if (row->tail) t.side = node->inputs[1 - walked];
  return t;
}

static job base_job(lowering *l) {
  const task *t = l->task;
  job j = {.opcode = WEFT_OP_SUM, .input.stride[2] = 1};
  for (int axis = 0; axis < AXIS_COUNT; axis++) j.shape.extent[axis] = 1;
  j.shape.window[0] = j.shape.window[1] = (job_window){1, 1, 1, 0};
  int input = t->input == GRAPH_NONE ? l->node->inputs[0] : t->input;
  weft_dtype dtype = l->graph->tensors[input].type.dtype == WEFT_INT8 ? WEFT_INT8 : WEFT_UINT8;
  j.compute.act_unsigned = dtype == WEFT_UINT8;
  j.drain = job_narrowing_drain(0, op_lowest(dtype), op_highest(dtype));
  j.input.at = lower_tensor(l, input);
  j.outputs[j.output_count++] = location_of_tensor(t->output);
  if (t->tail != GRAPH_NONE) lower_row_of(&l->graph->nodes[t->tail])->tail(l, &l->graph->nodes[t->tail], &j);
  return j;
}

static weft_status lower_node(lower_context *context, task *t, const graph_node *node, lower_jobs *jobs) {
  lowering l = {context->graph, node, context->config, context, .task = t};
  l.base = base_job(&l);
  weft_status status = jobs(&l);
  pool_free(&l.temporary);
  return status == WEFT_OK ? text_status(&context->constants) : status;
}

weft_status lower_task(lower_context *context, task *t) {
  const graph_node *node = &context->graph->nodes[t->node];
  for (int p = 0; t->group && p < t->group->product_count; p++)
    WEFT_TRY(lower_node(context, t, t->group->products[p], lower_matmul));
  return lower_node(context, t, node, t->group ? lower_vector : lower_row_of(node)->jobs);
}
