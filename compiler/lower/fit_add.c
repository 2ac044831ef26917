#include <math.h>

#include "compiler/graph/graph.h"
#include "compiler/lower/fit.h"
#include "driver/base/arithmetic.h"
#include "driver/base/kernels/numerics_onnx.h"

// The terms start with SUM_BITS between them, which leaves room for repairs. A path through the constraints has at
// most one step for each entry, so repairs that go on longer are going round a cycle.
enum { SUM_BITS = 30, MAX_FRACTION_BITS = 30, MAX_REPAIR_ROUNDS = 257 };

static int32_t stored(weft_dtype dtype, int byte) { return dtype == WEFT_INT8 ? (int8_t)byte : byte; }

static int32_t rescaled(const void *scale, int64_t sum) {
  return numerics_rescale((int32_t)sum, *(const numerics_scale *)scale);
}

// For each pair of bytes, the sum of its terms must be from `least_sum` to `most_sum` of the result that it wants.
typedef struct {
  uint8_t wanted[256][256];  // above the node's `low`
  int64_t least_sum[256], most_sum[256];
} constraints;

static void find_constraints(const graph *g, const graph_node *node, const onnx_add_terms *terms,
                             const numerics_scale *scale, constraints *c) {
  weft_dtype a_dtype = op_input(g, node, 0)->dtype, b_dtype = op_input(g, node, 1)->dtype;
  for (int a = 0; a < 256; a++) {
    for (int b = 0; b < 256; b++) {
      int32_t sum = onnx_add(terms, stored(a_dtype, a), stored(b_dtype, b));
      c->wanted[a][b] = numerics_clamp(sum, node->low, node->high) - node->low;
    }
  }
  c->least_sum[0] = INT32_MIN;
  c->most_sum[node->high - node->low] = INT32_MAX;
  for (int level = 1; level <= node->high - node->low; level++) {
    c->least_sum[level] = fit_threshold(rescaled, scale, INT32_MIN, INT32_MAX, node->low + level);
    c->most_sum[level - 1] = c->least_sum[level] - 1;
  }
}

// These are difference constraints. Only lowering the first terms and raising the second is Bellman and Ford's method,
// which ends at a solution if there is one.
static bool repair(const constraints *c, int64_t first[256], int64_t second[256]) {
  for (int round = 0; round < MAX_REPAIR_ROUNDS; round++) {
    bool changed = false;
    for (int a = 0; a < 256; a++) {
      for (int b = 0; b < 256; b++) {
        int64_t sum = first[a] + second[b], low = c->least_sum[c->wanted[a][b]], high = c->most_sum[c->wanted[a][b]];
        if (sum > high) first[a] -= sum - high;
        if (sum < low) second[b] += low - sum;
        changed |= sum > high || sum < low;
      }
    }
    if (!changed) return true;
  }
  return false;
}

// The terms of ONNX Runtime's last fused multiply-add go into the tables in fixed point. The `float` rule then rounds
// their sum to 24 bits, as that operation does.
static bool fit_onnx(const graph *g, const graph_node *node, fit_add *fit) {
  const graph_quant *a = &node->input_quant[0], *b = &node->input_quant[1], *y = &node->output_quant;
  onnx_add_terms terms = onnx_add_prepare(graph_scale(a, 0), graph_zero(a, 0), graph_scale(b, 0), graph_zero(b, 0),
                                          graph_scale(y, 0), graph_zero(y, 0));
  double real[2][256], largest[2] = {0, 0};
  for (int byte = 0; byte < 256; byte++) {
    real[0][byte] = (double)terms.a_ratio * stored(op_input(g, node, 0)->dtype, byte);
    real[1][byte] = onnx_add_inner(&terms, stored(op_input(g, node, 1)->dtype, byte));
    if (!isfinite(real[0][byte] + real[1][byte])) return false;
    for (int i = 0; i < 2; i++) largest[i] = fmax(largest[i], fabs(real[i][byte]));
  }
  int whole_bits;
  frexp(largest[0] + largest[1], &whole_bits);
  if (whole_bits > SUM_BITS) return false;
  int fraction_bits = (int)least(SUM_BITS - whole_bits, MAX_FRACTION_BITS);
  fit->rescale = (fit_rescale){numerics_float_scale(ldexpf(1, -fraction_bits)), 0};

  int64_t fixed[2][256];
  for (int i = 0; i < 512; i++) fixed[i / 256][i % 256] = llrint(ldexp(real[i / 256][i % 256], fraction_bits));
  constraints c;
  find_constraints(g, node, &terms, &fit->rescale.scale, &c);
  if (!repair(&c, fixed[0], fixed[1])) return false;
  // Every sum is within int32, so terms that wrap still add up to it.
  for (int i = 0; i < 512; i++) fit->terms[i / 256][i % 256] = (int32_t)fixed[i / 256][i % 256];
  return true;
}

bool fit_add_tables(const graph *g, const graph_node *node, fit_add *fit) {
  if (node->rule == GRAPH_RULE_ONNX) return fit_onnx(g, node, fit);
  for (int operand = 0; operand < 2; operand++) {
    for (int byte = 0; byte < 256; byte++) {
      fit->terms[operand][byte] =
          numerics_tflite_add_term(node, operand, stored(op_input(g, node, operand)->dtype, byte));
    }
  }
  fit->rescale = (fit_rescale){numerics_tflite_add_scale(node), graph_zero(&node->output_quant, 0)};
  return true;
}
