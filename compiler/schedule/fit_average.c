// An average never falls as the sum rises, and nor does a rescale. So the two agree on every sum if they agree on both
// sides of each of the average's steps.
#include <float.h>
#include <math.h>
#include <string.h>

#include "compiler/graph/numerics_onnx.h"
#include "compiler/graph/operator.h"
#include "compiler/schedule/fit.h"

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
  int64_t divisor, lowest, highest;  // of the sums
  double drift;                      // of ONNX Runtime's float sum from the true one, in steps of the input
  int64_t thresholds[256];           // the least sum that gives more than the node's low + i
} average;

static int32_t oracle(const void *context, int64_t sum) {
  const average *a = context;
  const graph_node *node = a->node;
  if (node->rule == GRAPH_RULE_TFLITE) return numerics_tflite_average(sum, a->divisor);
  float real = (float)(((double)sum + a->drift) * graph_scale(&node->input_quant[0], 0));
  return onnx_average(real, a->divisor, graph_scale(&node->output_quant, 0), graph_zero(&node->output_quant, 0));
}

// ONNX Runtime rounds each cell's real value and each partial sum, unless the scale is so short that all are exact.
static double worst_drift(float scale, int64_t cells) {
  int exponent;
  uint32_t significand = (uint32_t)ldexpf(frexpf(scale, &exponent), FLT_MANT_DIG);
  double reach = (double)UINT8_MAX * (double)cells;
  if (significand && reach * (significand >> __builtin_ctz(significand)) < 1 << FLT_MANT_DIG) return 0;
  return reach * ((double)cells / 2 + 3) * FLT_EPSILON / 2;
}

// Fails if the oracle's result depends on more than the sum.
static bool find_thresholds(average *a, double drift) {
  for (int32_t level = a->node->low + 1; level <= a->node->high; level++) {
    a->drift = drift;
    int64_t threshold = fit_threshold(oracle, a, a->lowest, a->highest, level);
    a->drift = -drift;
    if (drift > 0 && threshold != fit_threshold(oracle, a, a->lowest, a->highest, level)) return false;
    a->thresholds[level - a->node->low - 1] = threshold;
  }
  return true;
}

// 0 if the rescale is exact, and otherwise the direction in which its scale would have to move.
static int needed_change(const average *a, const fit_rescale *fit) {
  for (int32_t level = a->node->low + 1; level <= a->node->high; level++) {
    int64_t reaches = a->thresholds[level - a->node->low - 1], below = reaches - 1;
    if (reaches <= a->highest && (int64_t)numerics_rescale((int32_t)reaches, fit->scale) + fit->zero < level) {
      return reaches > 0 ? 1 : -1;
    }
    if (below >= a->lowest && (int64_t)numerics_rescale((int32_t)below, fit->scale) + fit->zero >= level) {
      return below > 0 ? -1 : 1;
    }
  }
  return 0;
}

static bool search_scale(const average *a, float ideal, fit_rescale *fit) {
  int32_t bits;
  memcpy(&bits, &ideal, sizeof bits);
  for (int32_t low = bits - SEARCH_STEPS, high = bits + SEARCH_STEPS; low <= high;) {
    int32_t middle = low + (high - low) / 2;
    float scale;
    memcpy(&scale, &middle, sizeof scale);
    fit->scale = numerics_float_scale(scale);
    int change = needed_change(a, fit);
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
  average a = {.node = node, .divisor = divisor};
  a.lowest = (op_lowest(dtype) - fit_average_zero(node)) * divisor;
  a.highest = (op_highest(dtype) - fit_average_zero(node)) * divisor;
  double ideal = 1.0 / (double)divisor, drift = 0;
  fit->zero = 0;
  if (node->rule == GRAPH_RULE_ONNX) {
    float input_scale = graph_scale(&node->input_quant[0], 0);
    double ratio = (double)input_scale / graph_scale(&node->output_quant, 0);
    // Beyond these the oracle overflows or underflows, and is no longer monotone or within its drift.
    if (!(ratio > 0x1p-20 && ratio < 0x1p20 && input_scale > 0x1p-90F && input_scale < 0x1p90F)) return false;
    ideal *= ratio;
    drift = worst_drift(input_scale, divisor);
    fit->zero = graph_zero(&node->output_quant, 0);
  }
  return find_thresholds(&a, drift) && search_scale(&a, (float)ideal, fit);
}
