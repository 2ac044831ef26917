#include "compiler/ops/narrow.h"

#include <math.h>

enum { MOVES_DEPTH = 32, RANGE_DEPTH = 6 };

typedef struct {
  double low, high;
} range;

static range range_of_dtype(weft_dtype dtype) {
  if (dtype == WEFT_BOOL) return (range){0, 1};
  if (array_is_float(dtype)) return (range){-INFINITY, INFINITY};
  double values = ldexp(1, 8 * (int)weft_dtype_bytes(dtype));
  return array_is_signed(dtype) ? (range){-values / 2, values / 2 - 1} : (range){0, values - 1};
}

static bool holds(weft_dtype dtype, range r) {
  return r.low >= range_of_dtype(dtype).low && r.high <= range_of_dtype(dtype).high;
}

static range range_of_constant(const builder *b, int t) {
  weft_dtype dtype = builder_dtype(b, t);
  range r = {INFINITY, -INFINITY};
  for (int64_t i = 0, count = builder_elements(b, t); i < count; i++) {
    double value = array_convert(dtype, WEFT_FLOAT64, array_load(dtype, builder_data(b, t), i)).real;
    r = (range){fmin(r.low, value), fmax(r.high, value)};
  }
  return r.low <= r.high ? r : range_of_dtype(dtype);
}

// Of the values other than NaN.
static range range_of(const builder *b, int t, int depth) {
  if (builder_data(b, t)) return range_of_constant(b, t);
  range widest = range_of_dtype(builder_dtype(b, t));
  if (depth == 0 || b->notes[t].producer == GRAPH_NONE) return widest;
  const graph_node *node = &b->g->nodes[b->notes[t].producer];
  if (builder_made_by_binary(b, t, ARRAY_AND)) {
    for (int i = 0; i < 2; i++) {
      range mask = range_of(b, node->inputs[i], depth - 1);
      if (mask.low >= 0) widest = (range){0, fmin(widest.high, mask.high)};
    }
    return widest;
  }
  bool bounds =
      node->op == GRAPH_BINARY && (node->binary.function == ARRAY_MAXIMUM || node->binary.function == ARRAY_MINIMUM);
  if (!bounds && node->op != GRAPH_CLAMP && node->op != GRAPH_CONVERT) return widest;
  range r = range_of(b, node->inputs[0], depth - 1);
  if (node->op == GRAPH_CONVERT) {
    r = (range){fmin(floor(r.low), 0), fmax(ceil(r.high), 0)};  // NaN becomes 0
    return array_is_integer(builder_dtype(b, t)) && holds(builder_dtype(b, t), r) ? r : widest;
  }
  for (int i = 1; i < node->input_count; i++) {
    range other = range_of(b, node->inputs[i], depth - 1);
    double (*limit)(double, double) = (bounds ? node->binary.function == ARRAY_MAXIMUM : i == 1) ? fmax : fmin;
    r = (range){limit(r.low, other.low), limit(r.high, other.high)};
  }
  return r;
}

static bool narrow_by_range(builder *b, int t, narrow_operand *narrow) {
  range r = range_of(b, t, RANGE_DEPTH);
  if (holds(WEFT_INT8, r) || holds(WEFT_UINT8, r)) {
    *narrow = (narrow_operand){builder_convert(b, t, holds(WEFT_INT8, r) ? WEFT_INT8 : WEFT_UINT8), 0};
    return true;
  }
  if (r.low >= 0 || fmax(r.high, 0) - r.low > UINT8_MAX) return false;
  int raised = builder_binary_with(b, ARRAY_SUBTRACT, t, r.low);
  *narrow = (narrow_operand){builder_convert(b, raised, WEFT_UINT8), (int32_t)-r.low};
  return true;
}

static bool narrow_within(builder *b, int t, narrow_operand *narrow, int depth);

static bool narrow_offset(builder *b, const graph_node *node, narrow_operand *narrow, int depth) {
  double offset;
  bool adds = node->binary.function == ARRAY_ADD;
  int x = adds && builder_is_scalar(b, node->inputs[0], &offset);
  if ((!adds && node->binary.function != ARRAY_SUBTRACT) || !array_is_signed(builder_dtype(b, node->output)) ||
      !builder_is_scalar(b, node->inputs[!x], &offset) || !narrow_within(b, node->inputs[x], narrow, depth))
    return false;
  double zero = narrow->zero + (adds ? -offset : offset);
  if (!holds(builder_dtype(b, narrow->tensor), (range){zero, zero})) return false;
  *narrow = (narrow_operand){builder_reshape(b, narrow->tensor, builder_type(b, node->output)), (int32_t)zero};
  return true;
}

// Does to the 8-bit values what the node did to the wide ones.
static bool narrow_move(builder *b, graph_node node, narrow_operand *narrow, int depth) {
  if (!narrow_within(b, node.inputs[0], narrow, depth)) return false;
  int inputs[] = {narrow->tensor, node.inputs[node.input_count - 1]};
  weft_type type = builder_type(b, node.output);
  type.dtype = builder_dtype(b, narrow->tensor);
  if (node.op == GRAPH_SPREAD) {
    double fill;
    if (!builder_is_scalar(b, inputs[1], &fill)) return false;
    fill += narrow->zero;
    if (!holds(type.dtype, (range){fill, fill})) return false;
    inputs[1] = builder_scalar(b, type.dtype, fill);
  }
  node.inputs = inputs;
  narrow->tensor = node.op == GRAPH_BROADCAST ? builder_broadcast(b, inputs[0], type) : builder_node(b, node, type);
  return true;
}

static bool narrow_producer(builder *b, const graph_node *node, narrow_operand *narrow, int depth) {
  switch (node->op) {
    case GRAPH_CONVERT:
      return holds(builder_dtype(b, node->output), range_of_dtype(builder_dtype(b, node->inputs[0]))) &&
             narrow_within(b, node->inputs[0], narrow, depth);
    case GRAPH_BINARY: return narrow_offset(b, node, narrow, depth);
    case GRAPH_RESHAPE:
    case GRAPH_TRANSPOSE:
    case GRAPH_SLICE:
    case GRAPH_BROADCAST:
    case GRAPH_SPREAD:
    case GRAPH_GATHER_SLICES: return narrow_move(b, *node, narrow, depth);
    default: return false;
  }
}

static bool narrow_within(builder *b, int t, narrow_operand *narrow, int depth) {
  *narrow = (narrow_operand){t, 0};
  if (op_is_8bit(builder_dtype(b, t))) return true;
  if (array_is_float(builder_dtype(b, t)) || depth == 0) return false;
  int producer = b->notes[t].producer;
  return (producer != GRAPH_NONE && narrow_producer(b, &b->g->nodes[producer], narrow, depth - 1)) ||
         narrow_by_range(b, t, narrow);
}

bool narrow_to_8_bits(builder *b, int t, narrow_operand *narrow) { return narrow_within(b, t, narrow, MOVES_DEPTH); }
