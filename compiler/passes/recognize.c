// Puts whole operators in place of their spellings, so that later passes see one node whichever way a file wrote it.
#include <math.h>

#include "compiler/ops/array.h"
#include "compiler/ops/dynamic.h"
#include "compiler/passes/match.h"
#include "compiler/passes/rewrites.h"

enum { MAX_SPELLING_DEPTH = 24 };

// A whole operator, before it is added. A normalisation's gain and offset may be scalars, or GRAPH_NONE.
typedef struct {
  graph_node node;
  int x, gain, offset;
} whole;

// x, if t is x less something of its rows: their greatest element, or with ARRAY_ADD their mean.
static int find_centred(const builder *b, int t, array_binary function) {
  int x = match_operand(b, t, ARRAY_SUBTRACT, 0), centre = match_operand(b, t, ARRAY_SUBTRACT, 1);
  int of = function == ARRAY_ADD ? match_row_mean(b, centre) : match_row_reduction(b, centre, function);
  bool same = of != GRAPH_NONE && match_source(b, of) == match_source(b, x) && match_by_row(b, centre, x);
  return same && match_source(b, t) == t ? x : GRAPH_NONE;
}

static bool find_softmax(const builder *b, int t, whole *w) {
  array_binary function = match_operand(b, t, ARRAY_DIVIDE, 0) == GRAPH_NONE ? ARRAY_MULTIPLY : ARRAY_DIVIDE;
  int powers = match_operand(b, t, function, 0), factor = match_operand(b, t, function, 1);
  int sum = function == ARRAY_DIVIDE ? factor : match_reciprocal(b, factor),
      exponents = match_unary(b, powers, ARRAY_EXP);
  if (!match_by_row(b, factor, powers) || match_row_reduction(b, sum, ARRAY_ADD) != powers) return false;
  if (exponents == GRAPH_NONE) exponents = match_unary(b, powers, ARRAY_EXP_XLA);
  w->x = match_source(b, powers) == powers ? find_centred(b, exponents, ARRAY_MAXIMUM) : GRAPH_NONE;
  w->node = (graph_node){.op = GRAPH_SOFTMAX, .softmax = {.beta = 1}};
  return w->x != GRAPH_NONE;
}

// v, if t is sqrt(mean(v x v) + epsilon), or with `inverse` 1 over that.
static int find_deviation(const builder *b, int t, bool inverse, double *epsilon) {
  int square = match_row_mean_plus(b, match_unary(b, inverse ? match_reciprocal(b, t) : t, ARRAY_SQRT), epsilon);
  int v = match_operand(b, square, ARRAY_POWER, 0);
  if (v == GRAPH_NONE) v = match_operand(b, square, ARRAY_MULTIPLY, 0);
  return match_product(b, square, v, GRAPH_NONE, (match_monomial){1, 2, 0}) ? v : GRAPH_NONE;
}

static bool take_norm(int x, graph_op op, double epsilon, whole *w) {
  w->x = x, w->node = (graph_node){.op = op};
  *(op == GRAPH_LAYER_NORM ? &w->node.layer_norm.epsilon : &w->node.rms_norm.epsilon) = epsilon;
  return true;
}

// A value over its rows' deviation.
static bool find_normalized(const builder *b, int t, whole *w) {
  for (int way = 0; way < 3 && match_source(b, t) == t; way++) {
    array_binary function = way ? ARRAY_MULTIPLY : ARRAY_DIVIDE;
    int value = match_operand(b, t, function, way == 2), factor = match_operand(b, t, function, way != 2);
    double epsilon;
    int v = match_by_row(b, factor, value) ? find_deviation(b, factor, way, &epsilon) : GRAPH_NONE;
    int x = find_centred(b, value, ARRAY_ADD);
    if (v == GRAPH_NONE) continue;
    if (x != GRAPH_NONE && x == find_centred(b, v, ARRAY_ADD)) return take_norm(x, GRAPH_LAYER_NORM, epsilon, w);
    if (v == value) return take_norm(v, GRAPH_RMS_NORM, epsilon, w);
  }
  return false;
}

// Whether t is function(what `find` finds, something of its columns), which goes to `column`; or just the former.
static bool find_with_column(const builder *b, int t, array_binary function,
                             bool (*find)(const builder *, int, whole *), int *column, whole *w) {
  for (int side = 0; side < 2 && t != GRAPH_NONE && match_source(b, t) == t; side++) {
    int inner = match_operand(b, t, function, side), other = match_operand(b, t, function, !side);
    if (match_by_column(b, other, inner) && find(b, inner, w)) return *column = other, true;
  }
  return find(b, t, w);
}

static bool find_scaled(const builder *b, int t, whole *w) {
  return find_with_column(b, t, ARRAY_MULTIPLY, find_normalized, &w->gain, w);
}

static bool find_norm(const builder *b, int t, whole *w) {
  return find_with_column(b, t, ARRAY_ADD, find_scaled, &w->offset, w);
}

// Whether f is gain / deviation of x, where the gain may be left out.
static bool find_factor(const builder *b, int f, int x, whole *w) {
  for (int way = 0; way < 3; way++) {
    int inverse = way < 2 ? match_operand(b, f, ARRAY_MULTIPLY, way) : f;
    w->gain = way < 2 ? match_operand(b, f, ARRAY_MULTIPLY, !way) : GRAPH_NONE;
    double epsilon;
    if (match_by_row(b, inverse, x) && (way == 2 || match_by_column(b, w->gain, x)) &&
        find_centred(b, find_deviation(b, inverse, true, &epsilon), ARRAY_ADD) == x)
      return take_norm(x, GRAPH_LAYER_NORM, epsilon, w);
  }
  return false;
}

// Keras writes x x f + (offset - mean x f).
static bool find_folded_norm(const builder *b, int t, whole *w) {
  for (int way = 0; way < 4; way++) {
    int scaled = match_operand(b, t, ARRAY_ADD, way / 2), shift = match_operand(b, t, ARRAY_ADD, !(way / 2));
    int x = match_operand(b, scaled, ARRAY_MULTIPLY, way % 2), f = match_beside(b, scaled, ARRAY_MULTIPLY, x);
    w->offset = match_operand(b, shift, ARRAY_SUBTRACT, 0);
    int moved =
        w->offset == GRAPH_NONE ? match_unary(b, shift, ARRAY_NEGATE) : match_operand(b, shift, ARRAY_SUBTRACT, 1);
    int mean = match_beside(b, moved, ARRAY_MULTIPLY, f);
    bool whole_rows = match_source(b, scaled) == scaled && match_source(b, shift) == shift &&
                      match_source(b, moved) == moved && match_source(b, f) == f;
    if (whole_rows && match_by_row(b, mean, x) && match_row_mean(b, mean) == x &&
        (w->offset == GRAPH_NONE || match_by_column(b, w->offset, x)) && find_factor(b, f, x, w))
      return true;
  }
  return false;
}

// x, if t is coefficient x x.
static int find_multiple(const builder *b, int t, double coefficient) {
  int x = match_operand(b, t, ARRAY_DIVIDE, 0);
  if (x == GRAPH_NONE) x = match_with_scalar(b, t, ARRAY_MULTIPLY, &(double){0});
  return match_product(b, t, x, GRAPH_NONE, (match_monomial){coefficient, 1, 0}) ? x : GRAPH_NONE;
}

// x, if t is 1 + erf(x / sqrt(2)), or 1 + tanh(sqrt(2 / pi) x (x + 0.044715 x^3)).
static int find_gate(const builder *b, int t, bool *by_tanh) {
  double one = 0;
  int curve = match_with_scalar(b, t, ARRAY_ADD, &one), inner = match_unary(b, curve, ARRAY_TANH);
  if (one != 1 || match_source(b, curve) != curve) return GRAPH_NONE;
  if (inner == GRAPH_NONE) inner = match_unary(b, curve, ARRAY_TANH_ONNX);
  *by_tanh = inner != GRAPH_NONE;
  if (!*by_tanh) return find_multiple(b, match_unary(b, curve, ARRAY_ERF), M_SQRT1_2);
  int sum = find_multiple(b, inner, M_2_SQRTPI * M_SQRT1_2);
  for (int side = 0; side < 2 && match_source(b, sum) == sum; side++) {
    int x = match_operand(b, sum, ARRAY_ADD, side), cube = match_operand(b, sum, ARRAY_ADD, !side);
    if (match_product(b, cube, x, GRAPH_NONE, (match_monomial){0.044715, 3, 0})) return x;
  }
  return GRAPH_NONE;
}

// Tries each factor of t, down to this depth, as the gate.
static bool find_gated(const builder *b, int t, int factor, int depth, whole *w) {
  w->node = (graph_node){.op = GRAPH_GELU, .gelu = {false}};
  w->x = find_gate(b, factor, &w->node.gelu.by_tanh);
  if (match_source(b, factor) == factor && match_product(b, t, w->x, factor, (match_monomial){0.5, 1, 1})) return true;
  return depth > 0 && (find_gated(b, t, match_operand(b, factor, ARRAY_MULTIPLY, 0), depth - 1, w) ||
                       find_gated(b, t, match_operand(b, factor, ARRAY_MULTIPLY, 1), depth - 1, w) ||
                       find_gated(b, t, match_operand(b, factor, ARRAY_DIVIDE, 0), depth - 1, w));
}

static bool find_gelu(const builder *b, int t, whole *w) { return find_gated(b, t, t, 2, w); }

// x, if t is the least or the greatest of 0 and all of x.
static int find_extreme(const builder *b, int t, array_binary function) {
  double zero = 1;
  int all = match_source(b, match_with_scalar(b, t, function, &zero));
  const graph_node *node = zero == 0 ? builder_made_by(b, all, GRAPH_REDUCE) : NULL;
  bool found = node && node->reduce.function == function && !op_has_input(node, 1) && builder_elements(b, all) == 1;
  return found ? match_source(b, node->inputs[0]) : GRAPH_NONE;
}

// Looks through the rounding and the clamp to 0 and 255, in either order, that make a zero point.
static int before_rounding(const builder *b, int zero) {
  const graph_node *convert = builder_made_by(b, match_source(b, zero), GRAPH_CONVERT);
  if (convert && builder_dtype(b, convert->inputs[0]) == WEFT_INT32) return before_rounding(b, convert->inputs[0]);
  int t = convert ? convert->inputs[0] : GRAPH_NONE, inner;
  bool rounds = false;
  for (double c; t != GRAPH_NONE; t = inner) {
    if ((inner = match_unary(b, t, ARRAY_ROUND_EVEN)) != GRAPH_NONE) {
      rounds = true;
    } else if (!((inner = match_with_scalar(b, t, ARRAY_MAXIMUM, &c)) != GRAPH_NONE && c == 0) &&
               !((inner = match_with_scalar(b, t, ARRAY_MINIMUM, &c)) != GRAPH_NONE && c == UINT8_MAX)) {
      break;
    }
  }
  return rounds ? t : GRAPH_NONE;
}

// A quantiser whose scale is (greatest - least) / 255, and whose zero point is 0 - least / scale.
static bool find_dynamic_quantize(const builder *b, int t, whole *w) {
  const graph_node *node = builder_made_by(b, t, GRAPH_QUANTIZE);
  if (!node || !op_has_input(node, 2) || node->rule != GRAPH_RULE_ONNX || builder_dtype(b, t) != WEFT_UINT8)
    return false;
  int scale = match_source(b, node->inputs[1]), range = match_operand(b, scale, ARRAY_DIVIDE, 0);
  int least = match_operand(b, range, ARRAY_SUBTRACT, 1), zero = before_rounding(b, node->inputs[2]);
  int steps = match_number(b, match_operand(b, zero, ARRAY_SUBTRACT, 0), 0) ? match_operand(b, zero, ARRAY_SUBTRACT, 1)
                                                                            : match_unary(b, zero, ARRAY_NEGATE);
  w->x = node->inputs[0], w->gain = node->inputs[1], w->offset = node->inputs[2];
  w->node = (graph_node){.op = GRAPH_DYNAMIC_QUANTIZE};
  return match_number(b, match_operand(b, scale, ARRAY_DIVIDE, 1), UINT8_MAX) &&
         find_extreme(b, match_operand(b, range, ARRAY_SUBTRACT, 0), ARRAY_MAXIMUM) == match_source(b, w->x) &&
         find_extreme(b, least, ARRAY_MINIMUM) == match_source(b, w->x) &&
         match_source(b, match_operand(b, steps, ARRAY_DIVIDE, 0)) == match_source(b, least) &&
         match_source(b, match_operand(b, steps, ARRAY_DIVIDE, 1)) == scale;
}

// Notes that the nodes between t and the operator's inputs are the current layer's work.
static void absorb(builder *b, const whole *w, int t, int depth) {
  const graph_node *node = builder_producer(b, t);
  bool is_input = t == w->x || t == match_source(b, w->x) ||
                  (w->node.op != GRAPH_DYNAMIC_QUANTIZE && (t == w->gain || t == w->offset));
  if (!node || is_input || depth < 0 || b->notes[t].absorber != GRAPH_NONE) return;
  b->notes[t].absorber = b->layer;
  for (int i = 0; i < node->input_count; i++)
    if (op_has_input(node, i)) absorb(b, w, node->inputs[i], depth - 1);
}

static int as_row(builder *b, int t, int64_t length) {
  weft_type row = {builder_dtype(b, t), 1, {builder_elements(b, t)}};
  t = builder_reshape(b, t, row), row.shape[0] = length;
  return builder_elements(b, t) == length ? t
                                          : builder_node(b, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(t)}, row);
}

static void replace(builder *b, int t, int better) {
  builder_replace(b, t, builder_reshape(b, better, builder_type(b, t)));
}

static void add_whole(builder *b, int t, const whole *w) {
  graph_node node = w->node;
  int inputs[] = {w->x, GRAPH_NONE, GRAPH_NONE};
  weft_type x = builder_type(b, w->x);
  node.inputs = inputs, node.input_count = 1;
  if (node.op == GRAPH_LAYER_NORM || node.op == GRAPH_RMS_NORM) {
    int gain = w->gain == GRAPH_NONE ? builder_scalar(b, WEFT_FLOAT32, 1) : w->gain;
    inputs[node.input_count++] = as_row(b, gain, x.shape[x.rank - 1]);
    if (w->offset != GRAPH_NONE) inputs[node.input_count++] = as_row(b, w->offset, x.shape[x.rank - 1]);
  }
  if (node.op != GRAPH_DYNAMIC_QUANTIZE) {
    replace(b, t, builder_infer(b, node, WEFT_FLOAT32));
    return;
  }
  dynamic_tensors made = builder_dynamic_quantize(b, w->x);
  replace(b, t, made.bytes);
  replace(b, match_source(b, w->gain), made.scale);
  replace(b, match_source(b, w->offset), made.zero);
}

// From the last node back, so that the longest spelling is met first.
void recognize_operators(builder *b) {
  static bool (*const finders[])(const builder *, int, whole *) = {find_softmax, find_norm, find_folded_norm, find_gelu,
                                                                   find_dynamic_quantize};
  for (int n = b->g->node_count - 1; n >= 0 && b->status == WEFT_OK; n--) {
    int t = b->g->nodes[n].output;
    if (b->notes[t].absorber != GRAPH_NONE || match_source(b, t) != t) continue;
    for (size_t i = 0; i < sizeof finders / sizeof *finders; i++) {
      whole w = {.x = GRAPH_NONE, .gain = GRAPH_NONE, .offset = GRAPH_NONE};
      if (!finders[i](b, t, &w) || builder_elements(b, w.x) != builder_elements(b, t)) continue;
      b->layer = b->g->nodes[n].layer, b->source = graph_op_name(w.node.op);
      absorb(b, &w, t, MAX_SPELLING_DEPTH);
      add_whole(b, t, &w);
      break;
    }
  }
}
