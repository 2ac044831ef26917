// Seeded random expressions for the vector unit, on every back end and in any configuration.
#include <math.h>

#include "compiler/ops/array.h"
#include "compiler/ops/dynamic.h"
#include "compiler/ops/pick.h"
#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

enum { MAX_INPUTS = 16 };

static builder b;
static pool memory;
static const void *inputs[MAX_INPUTS];

// Mostly plain numbers, so that a long chain does not end in nothing but NaN.
static int operand(weft_type type) {
  void *data = pool_alloc(&memory, weft_type_bytes(&type), 1);
  CHECK(data);
  test_fill(data, weft_type_bytes(&type));
  for (int64_t at = 0; type.dtype == WEFT_FLOAT32 && at < weft_type_elements(&type); at++)
    if (test_between(0, 2000)) ((float *)data)[at] = (float)test_between(-3000, 3000) / 777;
  if (b.g->input_count == MAX_INPUTS || (b.g->input_count && test_between(0, 1)))
    return builder_constant(&b, type, data);
  inputs[b.g->input_count] = data;
  return builder_input(&b, "x", type);
}

static int beside(int x, weft_dtype dtype) {
  weft_type type = builder_type(&b, x);
  type.dtype = dtype;
  for (int axis = 0, whole = !test_between(0, 3); axis < type.rank && !whole; axis++)
    if (test_between(0, 1)) type.shape[axis] = 1;
  return operand(type);
}

static int64_t row_length(int x) { return builder_type(&b, x).shape[builder_type(&b, x).rank - 1]; }

static int quantized(int x, weft_dtype dtype) {
  float scale = (float)test_between(1, 300) / 3000;
  int32_t zero = (int32_t)test_between(0, 100);
  graph_node node = {
      .op = GRAPH_QUANTIZE, GRAPH_INPUTS(x), .rule = test_between(0, 1), .output_quant = {1, &scale, &zero}};
  return builder_infer(&b, node, dtype);
}

static int dequantized(int x) {
  int count = test_between(0, 1) ? (int)row_length(x) : 1;
  float *scales = pool_alloc(&memory, count, sizeof *scales);
  int32_t *zeros = pool_alloc(&memory, count, sizeof *zeros);
  CHECK(scales && zeros);
  bool is_sum = builder_dtype(&b, x) == WEFT_INT32;
  for (int c = 0; c < count; c++)
    scales[c] = (float)test_between(1, 99) / (is_sum ? 1e6F : 3e3F),
    zeros[c] = is_sum ? 0 : (int32_t)test_between(0, 9);
  graph_node node = {.op = GRAPH_DEQUANTIZE,
                     GRAPH_INPUTS(x),
                     .input_quant = {{count, scales, zeros}},
                     .dequantize = {builder_type(&b, x).rank - 1}};
  return builder_infer(&b, node, WEFT_FLOAT32);
}

// As 16-bit activations are held.
static int quantized_wide(int x) {
  float scale = (float)test_between(1, 300) / 1e6F;
  int32_t zero = (int32_t)test_between(-2, 2) * 999;
  graph_node node = {.op = GRAPH_QUANTIZE,
                     GRAPH_INPUTS(x),
                     .rule = test_between(0, 1),
                     .low = INT16_MIN,
                     .high = INT16_MAX,
                     .output_quant = {1, &scale, &zero}};
  node = (graph_node){
      .op = GRAPH_DEQUANTIZE, GRAPH_INPUTS(builder_infer(&b, node, WEFT_INT32)), .input_quant = {node.output_quant}};
  return builder_infer(&b, node, WEFT_FLOAT32);
}

static int maybe_transposed(int x) { return test_between(0, 2) ? x : builder_transpose(&b, x, (int64_t[]){1, 0, 2}); }

static int product(int x, graph_op op, int64_t size) {
  x = maybe_transposed(x);
  weft_type weights = builder_type(&b, x);
  bool by_row = test_between(0, 1);
  if (test_between(0, 1)) weights.rank = 2;
  weights.shape[weights.rank - 1 - by_row] = row_length(x);
  weights.shape[weights.rank - 2 + by_row] = test_between(1, size);
  graph_node node = {.op = op, GRAPH_INPUTS(x, operand(weights)), .channels_last = by_row};
  return maybe_transposed(builder_infer(&b, node, op == GRAPH_MATMUL ? WEFT_INT32 : WEFT_FLOAT32));
}

// Each of two forms of x times each of two weights.
static int sum_of_products(int x, int64_t size) {
  int forms[] = {quantized(x, WEFT_INT8), quantized(x, WEFT_UINT8)}, sum = GRAPH_NONE;
  weft_type type = builder_type(&b, forms[0]);
  bool swaps = type.shape[0] == type.shape[1] || test_between(0, 1);
  for (int i = 0; i < 2 && swaps; i++)
    if (type.shape[0] != type.shape[1] || i) forms[i] = builder_transpose(&b, forms[i], (int64_t[]){1, 0, 2});
  type = builder_type(&b, forms[0]);
  if (test_between(0, 1)) type = (weft_type){WEFT_INT8, 2, {0, row_length(x)}};
  type.shape[type.rank - 2] = test_between(1, size);
  int weights[] = {operand(type), operand(type)};
  for (int i = 0, count = (int)test_between(2, 4); i < count; i++) {
    graph_node node = {.op = GRAPH_MATMUL, GRAPH_INPUTS(forms[i % 2], weights[i / 2])};
    int part = dequantized(builder_infer(&b, node, WEFT_INT32));
    sum = i ? builder_binary(&b, ARRAY_ADD, sum, part) : part;
  }
  return sum;
}

static int normalized(int x, graph_op op) {
  weft_type row = {WEFT_FLOAT32, 1, {row_length(x)}};
  int gain = operand(row), offset = test_between(0, 1) ? operand(row) : GRAPH_NONE;
  graph_node node = {.op = op, GRAPH_INPUTS(x, gain, offset)};
  *(op == GRAPH_LAYER_NORM ? &node.layer_norm.epsilon : &node.rms_norm.epsilon) = 1e-5;
  return builder_infer(&b, node, WEFT_FLOAT32);
}

static int less_its_greatest(int x) {
  weft_type kept = builder_type(&b, x);
  kept.shape[kept.rank - 1] = 1;
  graph_node node = {.op = GRAPH_REDUCE, GRAPH_INPUTS(x), .reduce = {ARRAY_MAXIMUM, 1U << (kept.rank - 1)}};
  return builder_binary(&b, ARRAY_SUBTRACT, x, builder_node(&b, node, kept));
}

static int dynamically_quantized(int x) {
  dynamic_tensors made = builder_dynamic_quantize(&b, x);
  return builder_infer(&b, (graph_node){.op = GRAPH_DEQUANTIZE, GRAPH_INPUTS(made.bytes, made.scale, made.zero)},
                       WEFT_FLOAT32);
}

static int byte_softmax(int x) {
  graph_node node = {.op = GRAPH_SOFTMAX,
                     GRAPH_INPUTS(quantized(x, WEFT_INT8)),
                     .rule = test_between(0, 1),
                     .input_quant = {{1, &(float){0.05F}, &(int32_t){0}}},
                     .output_quant = {1, &(float){0x1p-8F}, &(int32_t){INT8_MIN}},
                     .softmax = {1}};
  return dequantized(builder_infer(&b, node, WEFT_INT8));
}

// Rounding makes ties, and the logarithm of a negative byte NaN.
static int plus_place_of_extreme(int x) {
  float logarithms[256];
  for (int i = 0; i < 256; i++) logarithms[i] = logf((float)(int8_t)i + 30);
  int values = quantized(x, test_between(0, 1) ? WEFT_INT8 : WEFT_UINT8), form = (int)test_between(0, 2);
  int table = builder_constant(&b, NET_TYPE(WEFT_FLOAT32, 256), logarithms);
  if (form == 1) values = builder_convert(&b, values, WEFT_INT32);
  if (form == 2)
    values = builder_infer(&b, (graph_node){.op = GRAPH_LOOKUP, GRAPH_INPUTS(values, table)}, WEFT_FLOAT32);
  graph_node node = {
      .op = GRAPH_ARGMAX, GRAPH_INPUTS(values), .argmax = {test_between(0, 2), test_between(0, 1), test_between(0, 1)}};
  weft_type kept = builder_type(&b, x);
  kept.dtype = WEFT_INT32, kept.shape[node.argmax.axis] = 1;
  return builder_binary(&b, ARRAY_ADD, x, builder_convert(&b, builder_argmax(&b, node, kept), WEFT_FLOAT32));
}

static int one_more(int x, int earlier, int64_t size) {
  static const array_binary pairs[] = {ARRAY_ADD,     ARRAY_MULTIPLY, ARRAY_SUBTRACT,
                                       ARRAY_MAXIMUM, ARRAY_ADD,      ARRAY_DIVIDE};
  static const array_unary singles[] = {ARRAY_NEGATE, ARRAY_FLOOR, ARRAY_LOGISTIC_ONNX, ARRAY_TANH_ONNX};
  weft_type type = builder_type(&b, x), before = builder_type(&b, earlier);
  int other = weft_type_equal(&type, &before) && test_between(0, 1) ? earlier : beside(x, WEFT_FLOAT32);
  switch (test_between(0, 19)) {
    case 0: return builder_unary(&b, singles[test_between(0, 3)], x);
    case 1: return builder_unary(&b, ARRAY_SQRT, builder_unary(&b, ARRAY_ABS, x));
    case 2:
      return builder_select(&b, test_between(0, 1) ? beside(x, WEFT_BOOL) : builder_compare(&b, ARRAY_LESS, x, other),
                            x, other);
    case 3:
      return builder_infer(&b, (graph_node){.op = GRAPH_GELU, GRAPH_INPUTS(x), .gelu = {test_between(0, 1)}},
                           WEFT_FLOAT32);
    case 4: return builder_infer(&b, (graph_node){.op = GRAPH_SOFTMAX, GRAPH_INPUTS(x), .softmax = {1}}, WEFT_FLOAT32);
    case 5: return normalized(x, test_between(0, 1) ? GRAPH_LAYER_NORM : GRAPH_RMS_NORM);
    case 6: return dequantized(quantized(x, test_between(0, 1) ? WEFT_INT8 : WEFT_UINT8));
    case 7:
    case 8: return dequantized(product(quantized(x, WEFT_INT8), GRAPH_MATMUL, size));
    case 9: return product(x, GRAPH_FLOAT_MATMUL, size);
    case 10: return less_its_greatest(x);
    case 11: return dynamically_quantized(x);
    case 12: return byte_softmax(x);
    case 13: return builder_reshape(&b, x, (weft_type){.rank = 3, {type.shape[2], type.shape[0], type.shape[1]}});
    case 14: return sum_of_products(x, size);
    case 15: return quantized_wide(x);
    case 16: return plus_place_of_extreme(x);
    default: return builder_binary(&b, pairs[test_between(0, 5)], x, other);
  }
}

// Returns the nodes that stayed on the host.
static int run_random(int length, int64_t size, graph_trial trial) {
  graph *g = NULL;
  CHECK_OK(builder_start(&b));
  int x = operand((weft_type){WEFT_FLOAT32, 3, {test_between(1, 3), test_between(1, size / 2), test_between(1, size)}});
  for (int i = 0, earlier = x; i < length; i++) {
    if (!test_between(0, 2)) earlier = x;
    x = one_more(x, earlier, size);
    if (!test_between(0, 7)) builder_output(&b, test_between(0, 1) ? quantized(x, WEFT_INT8) : less_its_greatest(x));
  }
  builder_output(&b, test_between(0, 2) ? x : quantized(x, WEFT_UINT8));
  CHECK_OK(builder_finish(&b, &g));
  trial.inputs = inputs;
  int on_host = graph_run(g, trial).host_nodes;
  graph_destroy(g);
  pool_free(&memory);
  return on_host;
}

TEST(expressions_leave_nothing_to_the_host) {
  int on_host = 0;
  FOR_SEEDS(random_seeds(60)) on_host += run_random(6, 80, (graph_trial){.device.backend = "func"});
  CHECK_EQUAL(on_host, 0);
}

TEST(expressions_in_any_configuration) {
  FOR_SEEDS(random_seeds(100)) {
    compile_options options = {.config = random_config(), .keep_layers = seed % 8 == 0};
    options.config.vector_lanes = (1 << test_between(0, 5)) / 2;
    run_random(5, 50, (graph_trial){.device.backend = "func", .compile = options});
  }
}

TEST(float_products_of_any_shape) {
  FOR_SEEDS(random_seeds(24)) {
    graph *g = NULL;
    CHECK_OK(builder_start(&b));
    int64_t rows = test_between(1, seed % 2 ? 5 : 150);
    int x = operand((weft_type){WEFT_FLOAT32, 3, {test_between(1, seed % 4 == 1 ? 12 : 2), rows, test_between(1, 70)}});
    builder_output(&b, product(x, GRAPH_FLOAT_MATMUL, seed % 4 == 3 ? 300 : 40));
    CHECK_OK(builder_finish(&b, &g));
    graph_trial trial = {.device.backend = "func", .inputs = inputs};
    if (seed % 3 == 0) trial.compile.config = random_config();
    graph_run(g, trial);
    graph_destroy(g);
    pool_free(&memory);
  }
}

TEST(expressions_on_every_back_end_under_stalls) {
  FOR_SEEDS(random_seeds(12)) {
    weft_device_options device = {.stall_seed = seed % 3 ? seed : 0, .power_on_seed = seed};
    device.memory_latency = (uint32_t)test_between(1, 200);
    for (int i = 0; (device.backend = graph_backend(i)); i++) run_random(4, 40, (graph_trial){.device = device});
  }
}
