#include "tests/unit/random_graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/test.h"

bool one_in(int64_t n) { return test_between(1, n) == 1; }

static weft_type type_of(const graph *g, int tensor) { return g->tensors[tensor].type; }

graph *net_create(void) {
  graph *g = NULL;
  CHECK_OK(graph_create(&g));
  return g;
}

static int add_tensor(graph *g, const weft_type *type, const void *data) {
  int tensor = GRAPH_NONE;
  CHECK_OK(graph_add_tensor(g, pool_format(&g->memory, "t%d", g->tensor_count), type, data, &tensor));
  return tensor;
}

int net_input(graph *g, weft_type type) {
  int tensor = add_tensor(g, &type, NULL);
  CHECK_OK(graph_add_input(g, tensor));
  return tensor;
}

int net_constant(graph *g, weft_type type) {
  void *data = pool_alloc(&g->memory, weft_type_bytes(&type), 1);
  CHECK(data);
  test_fill(data, weft_type_bytes(&type));
  for (int64_t i = 0; type.dtype == WEFT_INT32 && i < weft_type_elements(&type); i++) ((int32_t *)data)[i] >>= 18;
  return add_tensor(g, &type, data);
}

graph *net_finish(graph *g, int output) {
  CHECK_OK(graph_add_output(g, output));
  CHECK_OK(graph_check(g));
  return g;
}

graph_node *net_last_node(graph *g) { return &g->nodes[g->node_count - 1]; }

static int add_node(graph *g, graph_node *node, weft_type output) {
  node->output = add_tensor(g, &output, NULL);
  CHECK_OK(graph_add_layer(g, g->tensors[node->output].name, graph_op_name(node->op), &node->layer));
  g->layers[node->layer].output = node->output;
  CHECK_OK(graph_check_node(g, node));
  CHECK_OK(graph_add_node(g, node));
  return node->output;
}

// Scales from `scale` to twice that, and zero points within `spread` of the middle of the type.
static graph_quant random_quant(graph *g, weft_dtype dtype, int count, double scale, int spread) {
  float *scales = pool_alloc(&g->memory, count, sizeof *scales);
  int32_t *zeros = pool_alloc(&g->memory, count, sizeof *zeros);
  CHECK(scales && zeros);
  for (int i = 0; i < count; i++) {
    scales[i] = (float)(scale * (1 + (double)test_between(0, 1 << 24) / (1 << 24)));
    zeros[i] = op_lowest(dtype) + 128 + (spread ? (int32_t)test_between(-spread, spread - 1) : 0);
  }
  return (graph_quant){count, scales, zeros};
}

static void set_clamp(graph_node *node, weft_dtype dtype) {
  node->low = op_lowest(dtype) + (one_in(4) ? (int32_t)test_between(0, 60) : 0);
  node->high = op_highest(dtype) - (one_in(4) ? (int32_t)test_between(0, 60) : 0);
}

static graph_window with_defaults(graph_window window) {
  for (int axis = 0; axis < 2; axis++) {
    if (!window.kernel[axis]) window.kernel[axis] = 1;
    if (!window.stride[axis]) window.stride[axis] = 1;
    if (!window.dilation[axis]) window.dilation[axis] = 1;
  }
  return window;
}

// The output's scale keeps most results off the clamp, where errors would hide.
static int add_product(graph *g, graph_node *node, int x, const net_product *p, weft_type weights, int64_t volume,
                       weft_type output) {
  weft_type bias = NET_TYPE(WEFT_INT32, p->channels);
  int inputs[] = {x, p->runtime_weights ? net_input(g, weights) : net_constant(g, weights), GRAPH_NONE};
  if (!p->no_bias) inputs[2] = p->runtime_bias ? net_input(g, bias) : net_constant(g, bias);
  int spread = !p->weight_zeros ? 0 : one_in(4) ? 128 : 8;
  node->input_count = 3;
  node->inputs = inputs;
  node->rule = p->rule;
  node->channels_last = p->channels_last;
  node->input_quant[0] = random_quant(g, type_of(g, x).dtype, 1, 0.02, 128);
  node->input_quant[1] = random_quant(g, weights.dtype, p->per_channel ? (int)p->channels : 1, 0.01, spread);
  output.dtype = p->output_dtype;
  if (output.dtype != WEFT_INT32) {
    double deviation = 8000 * sqrt((double)volume + 1) + 40.0 * spread * (double)volume;
    node->output_quant = random_quant(g, output.dtype, 1, 3e-4 * deviation / 50, 32);
    set_clamp(node, output.dtype);
  }
  return add_node(g, node, output);
}

int net_conv(graph *g, int x, net_product p) {
  graph_node node = {.op = GRAPH_CONV, .window = with_defaults(p.window), .groups = p.groups ? p.groups : 1};
  weft_type input = type_of(g, x), output;
  CHECK_OK(op_window_output(&node.window, &input, &output));
  output.shape[3] = p.channels;
  int64_t height = node.window.kernel[0], width = node.window.kernel[1], depth = input.shape[3] / node.groups;
  weft_type weights = p.channels_last ? NET_TYPE(p.weight_dtype, height, width, depth, p.channels)
                                      : NET_TYPE(p.weight_dtype, p.channels, height, width, depth);
  return add_product(g, &node, x, &p, weights, height * width * depth, output);
}

static int add_matmul(graph *g, int x, const net_product *p, weft_type weights) {
  weft_type output = type_of(g, x);
  int64_t depth = output.shape[output.rank - 1];
  weights.shape[weights.rank - 2] = p->channels_last ? depth : p->channels;
  weights.shape[weights.rank - 1] = p->channels_last ? p->channels : depth;
  for (int i = 3; i <= weights.rank; i++) {
    if (weights.shape[weights.rank - i] > 1) output.shape[output.rank - i] = weights.shape[weights.rank - i];
  }
  output.shape[output.rank - 1] = p->channels;
  return add_product(g, &(graph_node){.op = GRAPH_MATMUL}, x, p, weights, depth, output);
}

int net_dense(graph *g, int x, net_product p) { return add_matmul(g, x, &p, (weft_type){p.weight_dtype, 2, {0}}); }

int net_matmul(graph *g, int a, int b, net_product p) {
  weft_type weights = type_of(g, b);
  p.channels = weights.shape[weights.rank - (p.channels_last ? 1 : 2)];
  p.weight_dtype = weights.dtype;
  int y = add_matmul(g, a, &p, weights);
  net_last_node(g)->inputs[1] = b;
  return y;
}

int net_add(graph *g, graph_op op, graph_rule rule, int a, int b) {
  weft_type left = type_of(g, a), right = type_of(g, b), output;
  CHECK_OK(op_broadcast(&left, &right, &output));
  graph_node node = {.op = op, .rule = rule, .input_count = 2, .inputs = (int[]){a, b}};
  node.input_quant[0] = random_quant(g, left.dtype, 1, 0.02, 64);
  node.input_quant[1] = random_quant(g, right.dtype, 1, one_in(4) ? 0.001 : 0.02, 64);
  double products = 100.0 * node.input_quant[0].scales[0] * node.input_quant[1].scales[0];
  node.output_quant = random_quant(g, output.dtype, 1, op == GRAPH_MULTIPLY ? products : 0.03, 32);
  set_clamp(&node, output.dtype);
  return add_node(g, &node, output);
}

static graph_node reduction(graph *g, graph_op op, graph_rule rule, int *x) {
  weft_dtype dtype = type_of(g, *x).dtype;
  graph_node node = {.op = op, .rule = rule, .input_count = 1, .inputs = x};
  if (op != GRAPH_MAX_POOL) {
    node.input_quant[0] = random_quant(g, dtype, 1, 0.02, 32);
    node.output_quant = one_in(2) ? node.input_quant[0] : random_quant(g, dtype, 1, 0.015, 32);
  }
  set_clamp(&node, dtype);
  return node;
}

int net_pool(graph *g, graph_op op, graph_rule rule, int x, graph_window window) {
  graph_node node = reduction(g, op, rule, &x);
  node.window = with_defaults(window);
  node.average_pool.counts_padding = one_in(3);
  weft_type input = type_of(g, x), output;
  CHECK_OK(op_window_output(&node.window, &input, &output));
  return add_node(g, &node, output);
}

int net_mean(graph *g, graph_rule rule, int x) {
  graph_node node = reduction(g, GRAPH_MEAN, rule, &x);
  weft_type output = type_of(g, x);
  output.shape[1] = output.shape[2] = 1;
  return add_node(g, &node, output);
}

static weft_dtype random_dtype(void) { return one_in(3) ? WEFT_UINT8 : WEFT_INT8; }

int net_table(graph *g, int x) {
  weft_type output = type_of(g, x);
  output.dtype = random_dtype();
  int inputs[] = {x, net_constant(g, NET_TYPE(output.dtype, 256))};
  return add_node(g, &(graph_node){.op = GRAPH_TABLE, .input_count = 2, .inputs = inputs}, output);
}

int net_pad(graph *g, int x, const int64_t *cells, int32_t value) {
  weft_type output = type_of(g, x);
  for (int i = 0; i < 2 * output.rank; i++) output.shape[i / 2] += cells[i];
  int inputs[] = {x, add_tensor(g, &(weft_type){.dtype = output.dtype}, memset(&(int64_t){0}, value, sizeof(int64_t)))};
  graph_node node = {.op = GRAPH_PAD, .input_count = 2, .inputs = inputs};
  for (int i = 0; i < output.rank; i++) node.pad.before[i] = cells[2 * i], node.pad.after[i] = cells[2 * i + 1];
  return add_node(g, &node, output);
}

int net_concat(graph *g, const int *inputs, int count, int axis) {
  weft_type output = type_of(g, inputs[0]);
  for (int i = 1; i < count; i++) output.shape[axis] += type_of(g, inputs[i]).shape[axis];
  graph_node node = {.op = GRAPH_CONCAT, .input_count = count, .inputs = (int *)inputs, .concat = {axis}};
  return add_node(g, &node, output);
}

int net_reshape(graph *g, int x, weft_type type) {
  return add_node(g, &(graph_node){.op = GRAPH_RESHAPE, .input_count = 1, .inputs = &x}, type);
}

int net_transpose(graph *g, int x, const int64_t *order) {
  weft_type t = type_of(g, x);
  graph_node node = {.op = GRAPH_TRANSPOSE, .input_count = 1, .inputs = &x};
  for (int i = 0; i < t.rank; i++) t.shape[i] = type_of(g, x).shape[node.transpose.order[i] = order[i]];
  return add_node(g, &node, t);
}

int net_reverse(graph *g, int x) {
  weft_type t = type_of(g, x);
  graph_node node = {.op = GRAPH_SLICE, .input_count = 1, .inputs = &x};
  for (int i = 0; i < t.rank; i++) {
    node.slice.first[i] = t.shape[i] - 1;
    node.slice.step[i] = -1;
  }
  return add_node(g, &node, t);
}

void random_order(int64_t *order, int count) {
  for (int i = 0; i < count; i++) {
    int64_t other = test_between(0, i);
    order[i] = other < i ? order[other] : i;
    order[other] = i;
  }
}

// ---- Random networks, in which every tensor that is read again is an 8-bit image

static graph_rule random_rule(void) { return one_in(2) ? GRAPH_RULE_ONNX : GRAPH_RULE_TFLITE; }

static int64_t random_channels(int size) {
  return one_in(3) ? 16 * test_between(1, 1 + size / 16) : test_between(1, one_in(3) ? 5 : size);
}

static graph_window random_window(weft_type x, int size) {
  graph_window w = {0};
  bool pointwise = one_in(4);
  for (int axis = 0; axis < 2; axis++) {
    w.kernel[axis] = pointwise ? 1 : (int32_t)test_between(1, one_in(8) ? 9 : 4);
    w.stride[axis] = one_in(3) || x.shape[1 + axis] > size ? (int32_t)test_between(2, 3) : 1;
    w.dilation[axis] = one_in(5) ? (int32_t)test_between(2, 4) : 1;
    int32_t span = (w.kernel[axis] - 1) * w.dilation[axis] + 1;
    w.pad_before[axis] = one_in(3) ? 0 : (int32_t)test_between(0, one_in(8) ? span + 1 : span / 2);
    w.pad_after[axis] = one_in(3) ? 0 : (int32_t)test_between(0, one_in(8) ? span + 1 : span / 2);
    while (x.shape[1 + axis] + w.pad_before[axis] + w.pad_after[axis] < span) w.pad_after[axis]++;
  }
  return w;
}

static net_product random_product(int size) {
  net_product p = {.channels = random_channels(size)};
  p.rule = random_rule();
  p.weight_dtype = random_dtype();
  p.output_dtype = one_in(10) ? WEFT_INT32 : random_dtype();
  p.channels_last = one_in(2);
  p.runtime_weights = one_in(4);
  p.runtime_bias = one_in(8);
  p.no_bias = one_in(4);
  p.per_channel = one_in(2);
  p.weight_zeros = one_in(3);
  return p;
}

static int random_conv(graph *g, int x, int size) {
  net_product p = random_product(size);
  int64_t inputs = type_of(g, x).shape[3];
  p.window = random_window(type_of(g, x), size);
  if (one_in(3)) {
    p.groups = (int)(p.channels = inputs);
  } else if (one_in(3)) {
    for (p.groups = (int)test_between(1, inputs); inputs % p.groups;) p.groups++;
    p.channels = p.groups * test_between(1, 1 + size / p.groups);
  }
  return net_conv(g, x, p);
}

static int random_matmul(graph *g, int x, int size) {
  net_product p = random_product(size);
  weft_type weights = type_of(g, x);
  weights.dtype = p.weight_dtype;
  for (int axis = 0; axis < 2; axis++) {
    if (one_in(2)) weights.shape[axis] = weights.shape[axis] == 1 ? 2 : 1;
  }
  return one_in(2) ? net_dense(g, x, p) : add_matmul(g, x, &p, weights);
}

// An earlier tensor of this type, give or take the extent of `free_axis`, or else a new input or constant.
static int random_partner(graph *g, weft_type type, int free_axis) {
  for (int n = (int)test_between(-1, g->node_count - 1); n >= 0; n--) {
    weft_type other = type_of(g, g->nodes[n].output);
    if (free_axis >= 0) other.shape[free_axis] = type.shape[free_axis];
    if (weft_type_equal(&other, &type)) return g->nodes[n].output;
  }
  if (free_axis >= 0) type.shape[free_axis] = test_between(1, 5);
  return one_in(3) ? net_constant(g, type) : net_input(g, type);
}

static int random_add(graph *g, int x) {
  weft_type type = type_of(g, x);
  bool broadcasts = one_in(3);
  for (int axis = 0; broadcasts && axis < type.rank; axis++) {
    if (!one_in(3)) type.shape[axis] = type.shape[axis] == 1 && one_in(4) ? 2 : 1;
  }
  int operands[] = {x, random_partner(g, type, -1)}, first = one_in(2);
  graph_rule rule = random_rule();
  graph_op op = one_in(3) ? GRAPH_MULTIPLY : rule == GRAPH_RULE_TFLITE && one_in(4) ? GRAPH_SUBTRACT : GRAPH_ADD;
  return net_add(g, op, rule, operands[first], operands[1 - first]);
}

static int random_pool(graph *g, int x, int size) {
  graph_op op = one_in(2) ? GRAPH_MAX_POOL : GRAPH_AVERAGE_POOL;
  graph_rule rule = random_rule();
  return one_in(6) ? net_mean(g, rule, x) : net_pool(g, op, rule, x, random_window(type_of(g, x), size));
}

// Half of the pads are followed by a window that can take them in.
static int random_pad(graph *g, int x, int size) {
  bool foldable = one_in(2);
  int64_t cells[8] = {0};
  for (int i = 0; i < 8; i++) cells[i] = (i >= 2 && i < 6) || (!foldable && one_in(4)) ? test_between(0, 2) : 0;
  int32_t lowest = op_lowest(type_of(g, x).dtype), value = lowest + (one_in(2) ? 0 : (int32_t)test_between(0, 255));
  int padded = net_pad(g, x, cells, value);
  if (!foldable) return padded;
  if (value == lowest) return random_pool(g, padded, size);
  int result = random_conv(g, padded, size);
  *(int32_t *)net_last_node(g)->input_quant[0].zeros = value;
  return result;
}

static int random_concat(graph *g, int x) {
  int axis = (int)test_between(one_in(4) ? 0 : 2, 3), inputs[3] = {x};
  for (int i = 1; i < 3; i++) inputs[i] = random_partner(g, type_of(g, x), axis);
  return net_concat(g, inputs, (int)test_between(1, 3), axis);
}

static int random_slice(graph *g, int x) {
  weft_type output = type_of(g, x);
  graph_node node = {.op = GRAPH_SLICE, .input_count = 1, .inputs = &x};
  int64_t *firsts = node.slice.first, *steps = node.slice.step;
  for (int axis = 0; axis < 4; axis++) {
    firsts[axis] = one_in(2) ? 0 : test_between(0, output.shape[axis] / 2);
    steps[axis] = one_in(4) ? test_between(2, 5) : 1;
    int64_t most = (output.shape[axis] - firsts[axis] - 1) / steps[axis] + 1;
    output.shape[axis] = one_in(2) ? most : test_between(1, most);
  }
  return add_node(g, &node, output);
}

static int random_node(graph *g, int x, int size) {
  weft_type t = type_of(g, x);
  if (weft_type_elements(&t) > 2 * (int64_t)size * size * size) return random_pool(g, x, 0);
  int64_t kind = test_between(0, 20);
  if (kind < 6) return random_conv(g, x, size);
  if (kind < 8) return random_matmul(g, x, size);
  if (kind < 12) return random_add(g, x);
  if (kind < 14) return random_pool(g, x, size);
  if (kind == 14) return net_table(g, x);
  if (kind == 15) return random_pad(g, x, size);
  if (kind == 16) return random_concat(g, x);
  if (kind == 18) return random_slice(g, x);
  if (kind == 17) {
    int64_t order[4];
    random_order(order, 4);
    return one_in(2) ? net_reverse(g, x) : net_transpose(g, x, order);
  }
  return net_reshape(g, x, NET_TYPE(t.dtype, t.shape[0], t.shape[2], t.shape[1], t.shape[3]));
}

graph *random_graph(int nodes, int size) {
  graph *g = net_create();
  weft_type type = {random_dtype(), 4, {one_in(4) ? 2 : 1}};
  for (int axis = 1; axis < 4; axis++) type.shape[axis] = axis == 3 ? random_channels(size) : test_between(1, size);
  int x = net_input(g, type);
  for (int i = 1; i < nodes; i++) {
    int y = random_node(g, x, size);
    bool branches = type_of(g, y).dtype == WEFT_INT32 || one_in(6);
    if (branches || one_in(10)) CHECK_OK(graph_add_output(g, y));
    if (!branches) x = y;
  }
  return net_finish(g, random_node(g, x, size));
}

weft_config random_config(void) {
  weft_config config = weft_config_reference();
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    const weft_parameter_info *p = &weft_parameters[i];
    int64_t value = p->multiple ? p->least + p->multiple * test_between(0, 3) : p->least << test_between(0, 3);
    if (!p->least) value = p->most >> test_between(0, 5);
    if (one_in(6)) value = one_in(4) ? p->most : p->reference;
    CHECK_OK(weft_config_set(&config, i, value));
  }
  return config;
}

uint64_t random_seeds(uint64_t count) {
  const char *factor = getenv("WEFT_SEED_FACTOR");
  return factor ? count * strtoull(factor, NULL, 10) : count;
}
