// The pipeline computes clamp(round_even(float32(sum + bias) x scale) + zero, low, high). We follow a product's only
// reader, and that one's, for as long as what has been done to the sum is still of that form. Every step after the bias
// is monotone, so a clamp can be met anywhere and carried to the end.
#include "compiler/passes/rewrites.h"

#include <math.h>

#include "compiler/ops/array.h"

enum { MAX_MOVES = 16, NO_READER = -1, SEVERAL_READERS = -2 };
#define LARGEST_SCALE 0x1p20

typedef struct {
  int end;                  // the tensor reached so far
  int64_t channels, inner;  // its element i is of channel i / inner % channels; inner is 0 once that is lost
  int move_count;
  const graph_node *moves[MAX_MOVES];  // the reshapes and transposes on the way
  int bias, scale;                     // tensors, or GRAPH_NONE
  bool past_bias, fractional;
  double zero, low, high;  // the bounds are of the present value
  double reach;            // no value is larger in magnitude, whatever its channel
} chain;

// For each tensor, the one live node that reads it.
static int *find_readers(builder *b) {
  graph *g = b->g;
  int *readers = pool_alloc(&g->memory, g->tensor_count, sizeof *readers);
  if (!builder_try(b, readers ? WEFT_OK : WEFT_NO_MEMORY) || !readers) return NULL;
  for (int t = 0; t < g->tensor_count; t++) readers[t] = NO_READER;
  for (int i = 0; i < g->output_count; i++) readers[g->outputs[i]] = SEVERAL_READERS;
  for (int n = g->node_count - 1; n >= 0; n--) {
    for (int i = 0; i < g->nodes[n].input_count && readers[g->nodes[n].output] != NO_READER; i++) {
      if (!op_has_input(&g->nodes[n], i)) continue;
      int *reader = &readers[g->nodes[n].inputs[i]];
      *reader = *reader == NO_READER ? n : SEVERAL_READERS;
    }
  }
  return readers;
}

// Whether an operand, once broadcast, depends on nothing but the channel.
static bool follows_channels(const builder *b, const chain *c, int operand) {
  if (builder_elements(b, operand) == 1) return true;
  weft_type type = builder_type(b, operand), whole = builder_type(b, c->end);
  int first = 0, end = type.rank, extra = whole.rank - type.rank;
  while (type.shape[first] == 1) first++;
  while (type.shape[end - 1] == 1) end--;
  return weft_type_elements(&type) == c->channels && op_volume(&whole, first + extra, end + extra) == c->channels &&
         op_volume(&whole, end + extra, whole.rank) == c->inner;
}

static bool take_move(const builder *b, chain *c, const graph_node *node) {
  if (c->move_count == MAX_MOVES) return false;
  c->moves[c->move_count++] = node;
  if (node->op == GRAPH_RESHAPE) return true;
  weft_type from = builder_type(b, c->end), to = builder_type(b, node->output);
  int64_t inner = 0;
  for (int axis = 0; axis < to.rank; axis++)
    if (to.shape[axis] == c->channels && op_volume(&from, (int)node->transpose.order[axis] + 1, from.rank) == c->inner)
      inner = op_volume(&to, axis + 1, to.rank);
  c->inner = inner;
  return true;
}

static bool take_bias(builder *b, chain *c, array_binary function, int operand) {
  if (!follows_channels(b, c, operand)) return false;
  int bias = builder_reshape(b, operand, (weft_type){.rank = 1, .shape = {builder_elements(b, operand)}});
  if (function == ARRAY_SUBTRACT) bias = builder_unary(b, ARRAY_NEGATE, bias);
  c->bias = c->bias == GRAPH_NONE ? bias : builder_binary(b, ARRAY_ADD, c->bias, bias);
  return true;
}

static bool take_zero(const builder *b, chain *c, double zero) {
  if (c->fractional || zero != rint(zero) || fabs(zero) > UINT8_MAX) return false;
  if (builder_dtype(b, c->end) == WEFT_INT32 && c->reach + fabs(zero) > INT32_MAX) return false;  // it could wrap
  // In float32 the sum rounds only far outside 8 bits, where the result saturates either way.
  c->zero += zero, c->low += zero, c->high += zero, c->reach += fabs(zero);
  return fabs(c->zero) <= UINT8_MAX;
}

static bool take_scale(const builder *b, chain *c, int operand) {
  const float *scales = builder_data(b, operand);
  if (c->scale != GRAPH_NONE || c->zero != 0 || !scales || !follows_channels(b, c, operand)) return false;
  float low = (float)c->low * scales[0], high = (float)c->high * scales[0], largest = 0;
  for (int64_t i = 0; i < builder_elements(b, operand); i++) {
    if (!(scales[i] > 0 && scales[i] <= LARGEST_SCALE)) return false;
    if ((float)c->low * scales[i] != low || (float)c->high * scales[i] != high) return false;
    largest = fmaxf(largest, scales[i]);
  }
  c->scale = operand, c->fractional = true;
  c->low = low, c->high = high, c->reach = (float)c->reach * largest + 1;
  return true;
}

static bool take_bound(chain *c, array_binary function, double bound) {
  if (isnan(bound) || (!c->fractional && bound != rint(bound))) return false;
  double (*limit)(double, double) = function == ARRAY_MAXIMUM ? fmax : fmin;
  c->low = limit(c->low, bound), c->high = limit(c->high, bound);
  c->reach = fmin(fmax(c->reach, fabs(bound)), fmax(fabs(c->low), fabs(c->high)));
  return true;
}

static bool take_binary(builder *b, chain *c, const graph_node *node) {
  array_binary function = node->binary.function;
  bool comes_first = node->inputs[0] == c->end,
       adds = function == ARRAY_ADD || (function == ARRAY_SUBTRACT && comes_first);
  int operand = node->inputs[comes_first];
  if (adds && !c->past_bias) return take_bias(b, c, function, operand);
  c->past_bias = true;
  if (function == ARRAY_MULTIPLY) return builder_dtype(b, operand) == WEFT_FLOAT32 && take_scale(b, c, operand);
  double value;
  if (!builder_is_scalar(b, operand, &value)) return false;
  if (adds) return take_zero(b, c, function == ARRAY_ADD ? value : -value);
  return (function == ARRAY_MAXIMUM || function == ARRAY_MINIMUM) && take_bound(c, function, value);
}

static bool take_convert(const builder *b, chain *c, weft_dtype to) {
  if (c->fractional) return false;  // it would truncate
  if (to == WEFT_FLOAT32 || to == WEFT_INT32) return true;
  if (!op_is_8bit(to) || c->zero < op_lowest(to) || c->zero > op_highest(to)) return false;
  // A float saturates and an integer wraps.
  if (builder_dtype(b, c->end) == WEFT_INT32) return c->low >= op_lowest(to) && c->high <= op_highest(to);
  return take_bound(c, ARRAY_MAXIMUM, op_lowest(to)) && take_bound(c, ARRAY_MINIMUM, op_highest(to));
}

static bool take_node(builder *b, chain *c, const graph_node *node) {
  if (node->op == GRAPH_RESHAPE || node->op == GRAPH_TRANSPOSE) return take_move(b, c, node);
  weft_type type = builder_type(b, node->output), before = builder_type(b, c->end);
  before.dtype = type.dtype;
  if (!weft_type_equal(&type, &before)) return false;
  if (node->op == GRAPH_BINARY) return take_binary(b, c, node);
  c->past_bias = true;
  if (node->op == GRAPH_CONVERT) return take_convert(b, c, type.dtype);
  double low, high;
  if (node->op == GRAPH_CLAMP)
    return builder_is_scalar(b, node->inputs[1], &low) && builder_is_scalar(b, node->inputs[2], &high) &&
           take_bound(c, ARRAY_MAXIMUM, low) && take_bound(c, ARRAY_MINIMUM, high);
  if (node->op != GRAPH_UNARY || node->unary.function != ARRAY_ROUND_EVEN) return false;
  c->fractional = false, c->low = rint(c->low), c->high = rint(c->high);
  return true;
}

// Under ONNX's rule, with input and output scales of 1, the weights' scales are the rescale itself.
static void set_rescale(builder *b, const chain *c, graph_node *product) {
  static const float one = 1;
  int count = c->scale == GRAPH_NONE ? 1 : (int)builder_elements(b, c->scale);
  int32_t *zeros = pool_alloc(&b->g->memory, count + 1, sizeof *zeros);
  if (!builder_try(b, zeros ? WEFT_OK : WEFT_NO_MEMORY) || !zeros) return;
  for (int i = 0; i < count; i++) zeros[i] = graph_zero(&product->input_quant[1], 0);
  zeros[count] = (int32_t)c->zero;
  product->input_quant[1] = (graph_quant){count, c->scale == GRAPH_NONE ? &one : builder_data(b, c->scale), zeros};
  product->output_quant = (graph_quant){1, &one, &zeros[count]};
  product->low = (int32_t)c->low, product->high = (int32_t)c->high;
}

static void replace_chain(builder *b, graph_node product, const chain *c) {
  int inputs[] = {product.inputs[0], product.inputs[1], c->bias};
  if (c->bias != GRAPH_NONE) {
    inputs[2] = builder_broadcast(b, c->bias, (weft_type){.rank = 1, .shape = {c->channels}});
    product.input_count = 3;
  }
  product.inputs = inputs;
  weft_type type = builder_type(b, product.output);
  type.dtype = builder_dtype(b, c->end);
  if (type.dtype != WEFT_INT32) set_rescale(b, c, &product);
  int t = builder_node(b, product, type);
  for (int i = 0; i < c->move_count; i++)
    t = c->moves[i]->op == GRAPH_RESHAPE ? builder_reshape(b, t, builder_type(b, c->moves[i]->output))
                                         : builder_transpose(b, t, c->moves[i]->transpose.order);
  builder_replace(b, c->end, t);
}

static void fuse_product(builder *b, const graph_node *product, const int *readers) {
  weft_type type = builder_type(b, product->output);
  chain c = {.end = product->output,
             .channels = type.shape[type.rank - 1],
             .inner = 1,
             .bias = GRAPH_NONE,
             .scale = GRAPH_NONE,
             .low = -INFINITY,
             .high = INFINITY,
             .reach = 0x1p31};
  chain best = c;
  b->source = b->notes[c.end].source;
  while (!op_is_8bit(builder_dtype(b, c.end)) && readers[c.end] >= 0) {
    const graph_node *node = &b->g->nodes[readers[c.end]];
    if (!take_node(b, &c, node)) break;
    c.end = node->output;
    if (op_is_8bit(builder_dtype(b, c.end)) || (!c.past_bias && c.bias != best.bias)) best = c;
  }
  if (best.end != product->output) replace_chain(b, *product, &best);
}

void fuse_epilogues(builder *b) {
  const int *readers = b->status == WEFT_OK ? find_readers(b) : NULL;
  for (int n = 0, count = b->g->node_count; n < count && readers && b->status == WEFT_OK; n++)
    if (b->g->nodes[n].op == GRAPH_CONV || b->g->nodes[n].op == GRAPH_MATMUL) fuse_product(b, &b->g->nodes[n], readers);
}
