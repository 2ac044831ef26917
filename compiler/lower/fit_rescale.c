// An average never falls as its sum rises, and nor does a quantised product or a rescale. So two of them agree on every
// sum if they agree on both sides of each of the oracle's steps.
#include <string.h>

#include "compiler/graph/graph.h"
#include "compiler/lower/fit.h"
#include "driver/base/arithmetic.h"
#include "driver/base/kernels/numerics_onnx.h"

// Scales are tried this many float32 steps either side of the true one.
enum { SEARCH_STEPS = 1 << 12 };

int64_t fit_threshold(int32_t (*function)(const void *context, int64_t value), const void *context, int64_t low,
                      int64_t high, int32_t level) {
  for (high++; low < high;) {
    int64_t middle = low + (high - low) / 2;
    if (function(context, middle) >= level) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

int32_t fit_average_zero(const graph_node *node) {
  return node->rule == GRAPH_RULE_ONNX ? graph_zero(&node->input_quant[0], 0) : 0;
}

typedef struct {
  const graph_node *node;
  int64_t lowest, highest;  // of the sums
  int64_t divisor;          // of an average
  double drift;             // of ONNX Runtime's float sum from the true one, in steps of the input
  int64_t thresholds[256];  // the least sum that gives more than the node's low + i
} staircase;

static int32_t oracle(const void *context, int64_t sum) {
  const staircase *s = context;
  const graph_node *node = s->node;
  int32_t zero = graph_zero(&node->output_quant, 0);
  if (node->op == GRAPH_MULTIPLY) return onnx_multiply((int32_t)sum, (float)numerics_multiply_scale(node), zero);
  if (node->rule != GRAPH_RULE_ONNX) return numerics_tflite_average(sum, s->divisor);
  float real = (float)(((double)sum + s->drift) * graph_scale(&node->input_quant[0], 0));
  return onnx_average(real, s->divisor, graph_scale(&node->output_quant, 0), zero);
}

// Fails if the oracle's result depends on more than the sum.
static bool find_thresholds(staircase *s, double drift) {
  for (int32_t level = s->node->low + 1; level <= s->node->high; level++) {
    s->drift = drift;
    int64_t threshold = fit_threshold(oracle, s, s->lowest, s->highest, level);
    s->drift = -drift;
    if (drift > 0 && threshold != fit_threshold(oracle, s, s->lowest, s->highest, level)) return false;
    s->thresholds[level - s->node->low - 1] = threshold;
  }
  return true;
}

// 0 if the rescale is exact, and otherwise the direction in which its scale would have to move.
static int needed_change(const staircase *s, const fit_rescale *fit) {
  for (int32_t level = s->node->low + 1; level <= s->node->high; level++) {
    int64_t reaches = s->thresholds[level - s->node->low - 1], below = reaches - 1;
    if (reaches <= s->highest && (int64_t)numerics_rescale((int32_t)reaches, fit->scale) + fit->zero < level) {
      return reaches > 0 ? 1 : -1;
    }
    if (below >= s->lowest && (int64_t)numerics_rescale((int32_t)below, fit->scale) + fit->zero >= level) {
      return below > 0 ? -1 : 1;
    }
  }
  return 0;
}

static bool search_scale(const staircase *s, float ideal, fit_rescale *fit) {
  int32_t bits;
  memcpy(&bits, &ideal, sizeof bits);
  for (int32_t low = bits - SEARCH_STEPS, high = bits + SEARCH_STEPS; low <= high;) {
    int32_t middle = low + (high - low) / 2;
    float scale;
    memcpy(&scale, &middle, sizeof scale);
    fit->scale = numerics_float_scale(scale);
    int change = needed_change(s, fit);
    if (change == 0) return true;
    if (change > 0) {
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return false;
}

bool fit_average(const graph *g, const graph_node *node, int64_t divisor, fit_rescale *fit) {
  weft_dtype dtype = op_input(g, node, 0)->dtype;
  staircase s = {.node = node, .divisor = divisor};
  s.lowest = (op_lowest(dtype) - fit_average_zero(node)) * divisor;
  s.highest = (op_highest(dtype) - fit_average_zero(node)) * divisor;
  double ideal = 1.0 / (double)divisor, drift = 0;
  fit->zero = 0;
  if (node->rule == GRAPH_RULE_ONNX) {
    float input_scale = graph_scale(&node->input_quant[0], 0);
    double ratio = (double)input_scale / graph_scale(&node->output_quant, 0);
    // Beyond these the oracle overflows or underflows, and is no longer monotone or within its drift.
    if (!(ratio > 0x1p-20 && ratio < 0x1p20 && input_scale > 0x1p-90F && input_scale < 0x1p90F)) return false;
    ideal *= ratio;
    drift = onnx_sum_drift(input_scale, (int32_t)(most(-s.lowest, s.highest) / divisor), divisor);
    fit->zero = graph_zero(&node->output_quant, 0);
  }
  return find_thresholds(&s, drift) && search_scale(&s, (float)ideal, fit);
}

// ONNX Runtime adds the zero point before it rounds and the device after, which now and then moves a step by one sum.
bool fit_multiply(const graph_node *node, fit_rescale *fit) {
  double scale = numerics_multiply_scale(node);
  *fit = (fit_rescale){numerics_fixed_scale(scale), graph_zero(&node->output_quant, 0)};
  if (node->rule != GRAPH_RULE_ONNX) return true;
  if (!(scale > 0x1p-30F && scale < 0x1p14F)) return false;
  staircase s = {.node = node, .lowest = -UINT8_MAX * UINT8_MAX, .highest = UINT8_MAX * UINT8_MAX};
  return find_thresholds(&s, 0) && search_scale(&s, (float)scale, fit);
}
