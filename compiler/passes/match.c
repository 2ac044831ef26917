#include "compiler/passes/match.h"

#include <math.h>

enum { MAX_PRODUCT_DEPTH = 4 };

static const graph_node *made_by(const builder *b, int t, graph_op op) {
  return t == GRAPH_NONE || builder_dtype(b, t) != WEFT_FLOAT32 ? NULL : builder_made_by(b, match_source(b, t), op);
}

int match_source(const builder *b, int t) {
  for (const graph_node *node; t != GRAPH_NONE && (node = builder_made_by(b, t, GRAPH_RESHAPE));) t = node->inputs[0];
  return t;
}

int match_unary(const builder *b, int t, array_unary function) {
  const graph_node *node = made_by(b, t, GRAPH_UNARY);
  return node && node->unary.function == function ? node->inputs[0] : GRAPH_NONE;
}

int match_operand(const builder *b, int t, array_binary function, int side) {
  const graph_node *node = made_by(b, t, GRAPH_BINARY);
  return node && node->binary.function == function ? node->inputs[side] : GRAPH_NONE;
}

int match_beside(const builder *b, int t, array_binary function, int x) {
  for (int side = 0; side < 2 && x != GRAPH_NONE; side++)
    if (match_operand(b, t, function, side) == x) return match_operand(b, t, function, !side);
  return GRAPH_NONE;
}

static bool is_scalar(const builder *b, int t, double *value) {
  return t != GRAPH_NONE && builder_elements(b, t) == 1 && builder_is_scalar(b, t, value);
}

int match_with_scalar(const builder *b, int t, array_binary function, double *c) {
  for (int side = 0; side < 2; side++)
    if (is_scalar(b, match_operand(b, t, function, side), c)) return match_operand(b, t, function, !side);
  return GRAPH_NONE;
}

// Two float32 steps: a constant that is further off than that means something else.
static bool match_near(double got, double value) { return fabs(got - value) <= 0x1p-22 * fabs(value); }

bool match_number(const builder *b, int t, double value) {
  double got;
  return is_scalar(b, t, &got) && match_near(got, value);
}

int64_t match_row_length(const builder *b, int t) {
  weft_type type = builder_type(b, t);
  return type.rank ? type.shape[type.rank - 1] : 1;
}

int match_row_reduction(const builder *b, int t, array_binary function) {
  const graph_node *node = function == ARRAY_ADD ? made_by(b, t, GRAPH_ONNX_ROW_SUM) : NULL;
  if (!node) {
    node = made_by(b, t, GRAPH_REDUCE);
    if (!node || node->reduce.function != function || op_has_input(node, 1)) return GRAPH_NONE;
    if (node->reduce.axes << 1 != 1U << builder_type(b, node->inputs[0]).rank) return GRAPH_NONE;
  }
  int x = node->inputs[0], source = match_source(b, x);
  return match_row_length(b, source) == match_row_length(b, x) ? source : x;
}

static int mean_of(const builder *b, int sum, int scalar, bool divides) {
  int x = match_row_reduction(b, sum, ARRAY_ADD);
  double length = x == GRAPH_NONE ? 0 : (double)match_row_length(b, x);
  return length > 0 && match_number(b, scalar, divides ? length : 1 / length) ? x : GRAPH_NONE;
}

int match_row_mean(const builder *b, int t) {
  array_binary function = match_operand(b, t, ARRAY_DIVIDE, 0) == GRAPH_NONE ? ARRAY_MULTIPLY : ARRAY_DIVIDE;
  return mean_of(b, match_operand(b, t, function, 0), match_operand(b, t, function, 1), function == ARRAY_DIVIDE);
}

int match_row_mean_plus(const builder *b, int t, double *c) {
  const graph_node *fused = made_by(b, t, GRAPH_FMA);
  if (!fused) return match_row_mean(b, match_with_scalar(b, t, ARRAY_ADD, c));
  return is_scalar(b, fused->inputs[2], c) ? mean_of(b, fused->inputs[0], fused->inputs[1], false) : GRAPH_NONE;
}

int match_reciprocal(const builder *b, int t) {
  return match_number(b, match_operand(b, t, ARRAY_DIVIDE, 0), 1) ? match_operand(b, t, ARRAY_DIVIDE, 1) : GRAPH_NONE;
}

// Whether t has the shape of x on the axes from `first` to `end`, and one element on the others.
static bool spans(const builder *b, int t, int x, int first, int end) {
  weft_type part = builder_type(b, t), whole = builder_type(b, x);
  for (int axis = 0, extra = whole.rank - part.rank; axis < whole.rank; axis++)
    if ((axis < extra ? 1 : part.shape[axis - extra]) != (axis >= first && axis < end ? whole.shape[axis] : 1))
      return false;
  return whole.rank > 0 && part.rank <= whole.rank;
}

bool match_by_row(const builder *b, int t, int x) {
  return t != GRAPH_NONE && x != GRAPH_NONE && spans(b, t, x, 0, builder_type(b, x).rank - 1);
}

bool match_by_column(const builder *b, int t, int x) {
  if (t == GRAPH_NONE || x == GRAPH_NONE) return false;
  int rank = builder_type(b, x).rank;
  return spans(b, t, x, rank - 1, rank) || spans(b, t, x, 0, 0);
}

static bool take_factors(const builder *b, int t, int x, int y, int depth, match_monomial *found) {
  double c;
  if (t == GRAPH_NONE || depth < 0) return false;
  if (t == x || t == y) return ++*(t == x ? &found->x_power : &found->y_power);
  if (is_scalar(b, t, &c)) return found->coefficient *= c, true;
  if (t != match_source(b, t)) return false;
  if (is_scalar(b, match_operand(b, t, ARRAY_DIVIDE, 1), &c))
    return found->coefficient /= c, take_factors(b, match_operand(b, t, ARRAY_DIVIDE, 0), x, y, depth - 1, found);
  if (is_scalar(b, match_operand(b, t, ARRAY_POWER, 1), &c) && (c == 2 || c == 3))
    return found->x_power += (int)c, match_operand(b, t, ARRAY_POWER, 0) == x;
  return take_factors(b, match_operand(b, t, ARRAY_MULTIPLY, 0), x, y, depth - 1, found) &&
         take_factors(b, match_operand(b, t, ARRAY_MULTIPLY, 1), x, y, depth - 1, found);
}

bool match_product(const builder *b, int t, int x, int y, match_monomial wanted) {
  match_monomial found = {.coefficient = 1};
  return x != GRAPH_NONE && take_factors(b, t, x, y, MAX_PRODUCT_DEPTH, &found) && found.x_power == wanted.x_power &&
         found.y_power == wanted.y_power && match_near(found.coefficient, wanted.coefficient);
}
