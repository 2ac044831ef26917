// Decides which nodes run on the device.
#include "compiler/graph/operator.h"
#include "compiler/schedule/arithmetic.h"
#include "compiler/schedule/scheduler.h"

enum { MAX_WINDOW_TAPS = (1 << 12) - 1 };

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
  if (!schedule_has_operator(g, node)) {
    return node->op == GRAPH_PAD || node->op == GRAPH_CONCAT ? "its tensors are not 8-bit"
                                                             : "the device has no such operator";
  }
  if (is_empty(g, node)) return "it has an empty tensor";
  if (add && !fit_add_tables(g, node, add)) return "no tables give the oracle's sum for all 65,536 pairs";
  if (node->op == GRAPH_MULTIPLY) return multiply_obstacle(s, node);
  if (node->op == GRAPH_AVERAGE_POOL) return average_pool_obstacle(g, node);
  if (node->op == GRAPH_MAX_POOL && (most(node->window.kernel[0], node->window.kernel[1]) > MAX_WINDOW_TAPS ||
                                     window_bytes(node) > weft_sram_bytes(&s->machine.config, WEFT_SRAM_ACT))) {
    return "one window is too large for the activation SRAM or for an instruction";
  }
  return NULL;
}

// A reshape moves nothing, so it joins a device step on either side of it.
static void place_reshapes(scheduler *s, int first, int direction) {
  bool beside_device = false;
  for (int n = first; n >= 0 && n < s->graph->node_count; n += direction) {
    const graph_node *node = &s->graph->nodes[n];
    if (node->op == GRAPH_RESHAPE && beside_device && !is_empty(s->graph, node)) s->nodes[n].host_reason = NULL;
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
    state->host_reason =
        node->op == GRAPH_RESHAPE ? "it has no device step beside it" : host_reason(s, node, state->add);
    if (!state->host_reason && node->layer > UINT16_MAX) {
      return WEFT_FAIL(WEFT_UNSUPPORTED, "the model is past the limit of %d layers", UINT16_MAX + 1);
    }
  }
  place_reshapes(s, 0, 1);
  place_reshapes(s, s->graph->node_count - 1, -1);
  return WEFT_OK;
}
