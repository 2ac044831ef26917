// RNN, GRU and LSTM, unrolled over time. Values have the shape [steps, batch, width], and a state is one step.
#include <string.h>
#include <strings.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/product.h"
#include "compiler/import/onnx/quant.h"
#include "compiler/ops/lazy/move.h"

enum { X, W, R, BIAS, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES, W_SCALE, R_SCALE = W_SCALE + 2 };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { UPDATE, RESET, NEW };

// One direction of one node.
typedef struct {
  builder *b;
  const onnx_node *node;
  int index;
  int64_t width;
  lazy weights, bias;          // of the hidden state
  lazy new_weights, new_bias;  // of a GRU, which has its last gate's apart
  lazy hidden, cell;
  bool carries;
} direction;

static bool is_quantized(const onnx_node *node) { return onnx_is(node, "DynamicQuantizeLSTM"); }

// This direction's part of an operand, without that axis.
static lazy own(const direction *d, int operand) {
  LAZY_REQUIRE(d->b, onnx_operand(d->node, operand), "input %d is missing", operand);
  return lazy_gather(d->b, d->node->operands[operand], 0, lazy_scalar(d->b, WEFT_INT32, d->index));
}

static lazy gates(const direction *d, lazy x, int first, int count) {
  return lazy_slice_axis(d->b, x, x.type.rank - 1, first * d->width, count * d->width);
}

// As [inputs, gates x width].
static lazy weights_of(const direction *d, int operand, int scale) {
  lazy weights = own(d, operand);
  LAZY_REQUIRE(d->b, weights.type.rank == 2, "input %d must have rank 3", operand);
  if (!is_quantized(d->node)) return lazy_move_axis(d->b, lazy_evaluate(d->b, weights), 0, 1);
  lazy scales = own(d, scale);
  return onnx_dequantize_columns(d->b, d->node, weights, scales, own(d, scale + 1));
}

// Leaves the weights as a product takes them, so that every step reads the same tensor, which can then stay on chip.
static lazy arranged(builder *b, lazy weights) {
  lazy stored = lazy_arrange(b, lazy_stored(b, weights), (const int[]){1, 0});
  stored.dequantize = weights.dequantize, stored.type = weights.type;
  return stored;
}

static lazy project(const direction *d, lazy x, lazy weights, lazy bias) {
  return onnx_matmul(d->b, d->node, is_quantized(d->node) ? onnx_through_bytes(d->b, x) : x, weights, &bias);
}

static bool is_named(const ProtobufCBinaryData *text, const char *name) {
  return text->len == strlen(name) && strncasecmp((const char *)text->data, name, text->len) == 0;
}

// The function in this place of the direction's list, or else `usual`.
static lazy activate(const direction *d, int place, array_unary usual, lazy x) {
  builder *b = d->b;
  const Onnx__AttributeProto *names = onnx_attribute(d->node, "activations");
  size_t each = d->node->op->variant == ONNX_LSTM  ? 3
                : d->node->op->variant == ONNX_GRU ? 2
                                                   : 1,
         at = d->index * each + place;
  if (onnx_attribute(d->node, "clip") && place < 2) {
    x = lazy_binary_with(b, ARRAY_MAXIMUM, x, -onnx_float(d->node, "clip", 0));
    x = lazy_binary_with(b, ARRAY_MINIMUM, x, onnx_float(d->node, "clip", 0));
  }
  if (!names || at >= names->n_strings) return lazy_unary(b, usual, x);
  if (is_named(&names->strings[at], "Relu")) return lazy_binary_with(b, ARRAY_MAXIMUM, x, 0);
  bool is_tanh = is_named(&names->strings[at], "Tanh");
  LAZY_SUPPORTS(b, is_tanh || is_named(&names->strings[at], "Sigmoid"),
                "its activations must be Sigmoid, Tanh or Relu");
  return lazy_unary(b, is_tanh ? ARRAY_TANH_ONNX : ARRAY_LOGISTIC_ONNX, x);
}

static lazy add(const direction *d, lazy x, lazy y) { return lazy_binary(d->b, ARRAY_ADD, x, y); }
static lazy times(const direction *d, lazy x, lazy y) { return lazy_binary(d->b, ARRAY_MULTIPLY, x, y); }
static lazy one_less(const direction *d, lazy x) {
  return lazy_binary(d->b, ARRAY_SUBTRACT, lazy_scalar(d->b, WEFT_FLOAT32, 1), x);
}

static lazy lstm_gate(const direction *d, lazy sums, int gate) {
  lazy x = gates(d, sums, gate, 1);
  if (onnx_operand(d->node, PEEPHOLES)) x = add(d, x, times(d, d->cell, gates(d, own(d, PEEPHOLES), gate, 1)));
  return activate(d, 0, ARRAY_LOGISTIC_ONNX, x);
}

static void step_lstm(direction *d, lazy x) {
  enum { INPUT, OUTPUT, FORGET, CELL };
  lazy sums = add(d, x, project(d, d->hidden, d->weights, d->bias)), input = lstm_gate(d, sums, INPUT);
  lazy kept = times(d, d->cell, onnx_int(d->node, "input_forget", 0) ? one_less(d, input) : lstm_gate(d, sums, FORGET));
  d->cell = add(d, kept, times(d, input, activate(d, 1, ARRAY_TANH_ONNX, gates(d, sums, CELL, 1))));
  lazy output = lstm_gate(d, sums, OUTPUT);
  d->hidden = times(d, output, activate(d, 2, ARRAY_TANH_ONNX, d->cell));
}

static void split_new_gate(direction *d) {
  d->new_weights = gates(d, d->weights, NEW, 1), d->new_bias = gates(d, d->bias, NEW, 1);
  d->weights = gates(d, d->weights, UPDATE, 2), d->bias = gates(d, d->bias, UPDATE, 2);
}

static void step_gru(direction *d, lazy x) {
  lazy both = project(d, d->hidden, d->weights, d->bias);
  both = activate(d, 0, ARRAY_LOGISTIC_ONNX, add(d, gates(d, x, UPDATE, 2), both));
  lazy update = gates(d, both, UPDATE, 1), reset = gates(d, both, RESET, 1);
  bool resets_last = onnx_int(d->node, "linear_before_reset", 0);
  lazy next = project(d, resets_last ? d->hidden : times(d, reset, d->hidden), d->new_weights, d->new_bias);
  if (resets_last) next = times(d, reset, next);
  next = activate(d, 1, ARRAY_TANH_ONNX, add(d, gates(d, x, NEW, 1), next));
  next = times(d, one_less(d, update), next);
  d->hidden = add(d, next, times(d, update, d->hidden));
}

static void step(direction *d, lazy x) {
  if (d->node->op->variant == ONNX_LSTM) step_lstm(d, x);
  if (d->node->op->variant == ONNX_GRU) step_gru(d, x);
  if (d->node->op->variant == ONNX_RNN)
    d->hidden = activate(d, 0, ARRAY_TANH_ONNX, add(d, x, project(d, d->hidden, d->weights, d->bias)));
}

// With `layout`, the file has the batch first.
static lazy move_batch(builder *b, const onnx_node *node, lazy x, int from, int to) {
  LAZY_REQUIRE(b, x.type.rank >= 3, "an input's rank is less than 3");
  return onnx_int(node, "layout", 0) ? lazy_move_axis(b, x, from, to) : x;
}

static lazy zeros(builder *b, weft_type shape) { return lazy_broadcast(b, lazy_scalar(b, WEFT_FLOAT32, 0), shape); }

static lazy first_state(const direction *d, int operand, int64_t batch) {
  if (!onnx_operand(d->node, operand)) return zeros(d->b, BUILDER_SHAPE(1, batch, d->width));
  return lazy_slice_axis(d->b, move_batch(d->b, d->node, d->node->operands[operand], 0, 1), 0, d->index, 1);
}

// Puts a state of the graph in place of a constant first value. Returns its number, or GRAPH_NONE.
static int open_state(const direction *d, const char *name, lazy *value) {
  builder *b = d->b;
  onnx_context *c = d->node->context;
  int first = d->carries ? lazy_dense(b, *value) : GRAPH_NONE;
  if (first == GRAPH_NONE || b->status != WEFT_OK || !builder_data(b, first)) return GRAPH_NONE;
  const char *text = pool_format(&c->memory, "%.200s/%s", onnx_node_name(d->node), name);
  struct onnx_carried *grown = text ? pool_grow(&c->memory, c->carried, c->carried_count, sizeof *grown) : NULL;
  if (!grown) return builder_try(b, WEFT_OUT_OF_MEMORY()), GRAPH_NONE;
  (c->carried = grown)[c->carried_count] = (struct onnx_carried){first, first};
  *value = lazy_of(b, builder_input(b, text, builder_type(b, first)));
  return c->carried_count++;
}

static void close_state(const direction *d, int number, lazy value) {
  if (number != GRAPH_NONE) d->node->context->carried[number].next = lazy_dense(d->b, value);
}

// The hidden state after each step, as [steps, 1, batch, width].
static lazy run_direction(direction *d, lazy x, bool backwards) {
  builder *b = d->b;
  int count = d->node->op->variant;
  int64_t steps = x.type.shape[0], batch = x.type.shape[1];
  lazy biases = onnx_operand(d->node, BIAS) ? own(d, BIAS) : zeros(b, BUILDER_SHAPE(2 * d->width * count));
  d->weights = weights_of(d, R, R_SCALE), d->bias = gates(d, biases, count, count);
  d->hidden = first_state(d, FIRST_HIDDEN, batch), d->cell = first_state(d, FIRST_CELL, batch);
  int hidden = open_state(d, "hidden", &d->hidden),
      cell = count == ONNX_LSTM ? open_state(d, "cell", &d->cell) : GRAPH_NONE;
  d->weights = arranged(b, d->weights);
  if (count == ONNX_GRU) split_new_gate(d);
  lazy weights = weights_of(d, W, W_SCALE), sums = project(d, x, weights, gates(d, biases, 0, count));
  LAZY_SUPPORTS(b, steps > 0 && steps <= BUILDER_MAX_TENSORS, "it must have 1 to %d steps", BUILDER_MAX_TENSORS);
  lazy *states = pool_alloc(&d->node->context->memory, steps, sizeof *states);
  if (!states) return lazy_of(b, BUILDER_FAIL(b, WEFT_NO_MEMORY, "out of host memory for the graph"));
  for (int64_t i = 0; i < steps && b->status == WEFT_OK; i++) {
    int64_t t = backwards ? steps - 1 - i : i;
    step(d, lazy_slice_axis(b, sums, 0, t, 1));
    states[t] = d->hidden;
  }
  close_state(d, hidden, d->hidden), close_state(d, cell, d->cell);
  LAZY_STOP_IF_FAILED(b);
  return lazy_reshape(b, lazy_concat(b, states, (int)steps, 0), BUILDER_SHAPE(steps, 1, batch, d->width));
}

lazy onnx_import_recurrent(builder *b, const onnx_node *node, lazy x) {
  int way = ONNX_CHOICE(node, "direction", "forward", "reverse", "bidirectional"), count = way == BIDIRECTIONAL ? 2 : 1;
  int64_t width = onnx_int(node, "hidden_size", node->operands[R].type.shape[is_quantized(node) ? 1 : 2]);
  LAZY_REQUIRE(b, way >= 0 && x.type.rank == 3 && width > 0 && width <= INT32_MAX,
               "its direction, hidden_size or input's rank is wrong");
  x = move_batch(b, node, x, 0, 1);
  onnx_list lengths = onnx_ints(b, node, "sequence_lens", LENGTHS);
  for (size_t i = 0; i < lengths.count; i++)
    LAZY_SUPPORTS(b, lengths.items[i] == x.type.shape[0], "its sequences must all have the input's length");
  lazy all[2], hidden[2], cell[2];
  for (int i = 0; i < count; i++) {
    direction d = {b, node, i, .width = width, .carries = node->context->carries && way == FORWARD};
    all[i] = run_direction(&d, x, way == REVERSE || i == 1), hidden[i] = d.hidden, cell[i] = d.cell;
    LAZY_STOP_IF_FAILED(b);
  }
  onnx_define(node, 1, move_batch(b, node, lazy_concat(b, hidden, count, 0), 1, 0));
  onnx_define(node, 2, move_batch(b, node, lazy_concat(b, cell, count, 0), 1, 0));
  return move_batch(b, node, lazy_concat(b, all, count, 1), 2, 0);
}
