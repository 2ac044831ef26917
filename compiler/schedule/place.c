// Decides which nodes run on the device.
#include "compiler/graph/operator.h"
#include "compiler/schedule/scheduler.h"
#include "driver/base/arithmetic.h"

bool schedule_has_operator(const graph *g, const graph_node *node) {
  switch (node->op) {
    case GRAPH_PAD:
    case GRAPH_CONCAT: return op_is_8bit(op_output(g, node)->dtype);
    case GRAPH_CONV:
    case GRAPH_MATMUL:
    case GRAPH_ADD:
    case GRAPH_SUBTRACT:
    case GRAPH_MULTIPLY:
    case GRAPH_MAX_POOL:
    case GRAPH_AVERAGE_POOL:
    case GRAPH_MEAN:
    case GRAPH_TABLE: return true;
    default: return false;
  }
}

bool schedule_goes_with_neighbours(const graph *g, const graph_node *node) {
  return node->op == GRAPH_RESHAPE || (node->op == GRAPH_SLICE && slice_suits_device(g, node));
}

int64_t window_bytes(const graph_node *node) {
  const graph_window *w = &node->window;
  return ((w->kernel[0] - INT64_C(1)) * w->dilation[0] + 1) * ((w->kernel[1] - INT64_C(1)) * w->dilation[1] + 1);
}

static bool is_empty(const graph *g, const graph_node *node) {
  bool copies = node->op == GRAPH_PAD || node->op == GRAPH_CONCAT;
  return weft_type_elements(op_output(g, node)) == 0 || (!copies && weft_type_elements(op_input(g, node, 0)) == 0);
}

static const char *host_reason(const scheduler *s, const graph_node *node, fit_add *add) {
  const graph *g = s->graph;
  if (schedule_goes_with_neighbours(g, node)) return "it has no device step beside it";
  if (!schedule_has_operator(g, node)) {
    if (node->op == GRAPH_SLICE) return "it is not 8-bit, runs backwards, or would take too many short jobs";
    return node->op == GRAPH_PAD || node->op == GRAPH_CONCAT ? "its tensors are not 8-bit"
                                                             : "the device has no such operator";
  }
  if (is_empty(g, node)) return "it has an empty tensor";
  if (add && !fit_add_tables(g, node, add)) return "no tables give the oracle's sum for all 65,536 pairs";
  if (node->op == GRAPH_MULTIPLY) return multiply_obstacle(s, node);
  if (node->op == GRAPH_AVERAGE_POOL) return average_pool_obstacle(g, node);
  if (node->op == GRAPH_MAX_POOL && (most(node->window.kernel[0], node->window.kernel[1]) > JOB_MAX_TAPS ||
                                     window_bytes(node) > weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT))) {
    return "one window is too large for the activation SRAM or for an instruction";
  }
  return NULL;
}

static void join_device_steps(scheduler *s, int first, int direction) {
  bool beside_device = false;
  for (int n = first; n >= 0 && n < s->graph->node_count; n += direction) {
    const graph_node *node = &s->graph->nodes[n];
    bool joins = beside_device && schedule_goes_with_neighbours(s->graph, node) && !is_empty(s->graph, node);
    if (joins) s->nodes[n].host_reason = NULL;
    beside_device = !s->nodes[n].host_reason;
  }
}

weft_status place_nodes(scheduler *s) {
  for (int n = 0; n < s->graph->node_count; n++) {
    const graph_node *node = &s->graph->nodes[n];
    node_state *state = &s->nodes[n];
    if (node->op == GRAPH_ADD || node->op == GRAPH_SUBTRACT) {
      state->add = pool_alloc(&s->memory, 1, sizeof *state->add);
      if (!state->add) return WEFT_NO_MEMORY;
    }
    state->host_reason = host_reason(s, node, state->add);
  }
  join_device_steps(s, 0, 1);
  join_device_steps(s, s->graph->node_count - 1, -1);
  for (int n = 0; n < s->graph->node_count; n++) {
    OP_SUPPORTS(s->nodes[n].host_reason || s->graph->nodes[n].layer <= UINT16_MAX,
                "the model is past the limit of %d layers", UINT16_MAX + 1);
  }
  return WEFT_OK;
}
