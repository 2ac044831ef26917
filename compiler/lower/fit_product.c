// LiteRT's ratio has 53 bits and the device's multiplier 31. Both results rise with the sum, so the multipliers that
// are exact lie in one interval around the ratio: if there is any, one of the two next to it is.
#include <math.h>
#include <stdlib.h>

#include "compiler/lower/fit.h"
#include "driver/base/arithmetic.h"

// A magnitude that no sum passes, in the channels that have this one's scale.
static int64_t reach_of(const graph *g, const graph_node *node, int64_t channel) {
  const weft_type *x = op_input(g, node, 0);
  int64_t bias = 0, everything = -(int64_t)INT32_MIN;
  if (op_has_input(node, 2)) {
    const int32_t *biases = g->tensors[node->inputs[2]].data;
    int64_t end = node->input_quant[1].count > 1 ? channel + 1 : op_input(g, node, 2)->shape[0];
    for (int64_t c = channel; c < end; c++) bias = most(bias, biases ? llabs(biases[c]) : everything);
  }
  return least(x->shape[x->rank - 1] * UINT8_MAX * UINT8_MAX + bias, everything);
}

// The device's `single`, for a sum that is not negative.
static int64_t rounded_once(int64_t sum, numerics_scale scale) {
  return ((sum * scale.multiplier >> (30 - scale.shift)) + 1) / 2;
}

// Both are odd functions, so it is enough that they agree around each of the oracle's steps above 0.
static bool is_exact(numerics_scale scale, double ratio, int64_t reach, int32_t steps) {
  for (int32_t step = 1; step <= steps; step++) {
    int64_t edge = (int64_t)fmin((step - 0.5) / ratio, (double)reach);
    for (int64_t sum = most(edge - 1, 0); sum <= least(edge + 2, reach); sum++)
      if ((rounded_once(sum, scale) >= step) != (llround((double)sum * ratio) >= step)) return false;
    if (edge == reach) break;
  }
  return true;
}

bool fit_product(const graph *g, const graph_node *node, int64_t channel, numerics_scale *scale) {
  *scale = numerics_product_scale(node, channel);
  if (!numerics_in_float64(node)) return true;
  scale->rule = GRAPH_RULE_LITERT;
  double ratio = fmin(numerics_product_ratio(node, channel), 0x1p30);
  int64_t reach = reach_of(g, node, channel);
  int32_t zero = graph_zero(&node->output_quant, 0), steps = (int32_t)most(node->high - zero, zero - node->low);
  if (is_exact(*scale, ratio, reach, steps)) return true;
  bool is_under = ldexp(scale->multiplier, scale->shift - 31) < ratio;
  if (is_under && scale->multiplier == INT32_MAX) return false;
  scale->multiplier += is_under ? 1 : -1;
  return is_exact(*scale, ratio, reach, steps);
}
