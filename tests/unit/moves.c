// Transposes, copies of wide elements, and broadcasts along the last axis. Every run is also verified.
#include "compiler/ops/array.h"
#include "compiler/ops/move.h"
#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

static int64_t cycles_of(graph *g, int output) {
  graph_trial trial = {.device.backend = "cycle", .compile.config = weft_config_reference()};
  int64_t cycles = graph_run(net_finish(g, output), trial).cost.cycles;
  graph_destroy(g);
  return cycles;
}

static void check_all_on_device(graph *g) {
  CHECK_EQUAL(graph_run(g, (graph_trial){.device.backend = "func", .compile.config = random_config()}).host_nodes, 0);
  graph_destroy(g);
}

// Nodes that only move bytes need a device step beside them.
static graph *with_device_step(void) {
  graph *g = net_create();
  CHECK_OK(graph_add_output(g, net_table(g, net_input(g, NET_TYPE(WEFT_INT8, 1)))));
  return g;
}

static weft_type any_type(void) {
  static const weft_dtype dtypes[] = {WEFT_INT8, WEFT_UINT8, WEFT_INT8, WEFT_INT16, WEFT_FLOAT32, WEFT_INT64};
  weft_type type = {dtypes[test_between(0, 5)], (int)test_between(1, 4), {0}};
  for (int axis = 0; axis < type.rank; axis++) type.shape[axis] = test_between(1, 3);
  for (int i = 0; i < 2; i++) type.shape[test_between(0, type.rank - 1)] = test_between(1, 40);
  return type;
}

TEST(any_transpose_runs_on_the_device) {
  FOR_SEEDS(random_seeds(100)) {
    graph *g = with_device_step();
    weft_type type = any_type();
    int64_t order[WEFT_MAX_RANK];
    random_order(order, type.rank);
    net_finish(g, net_transpose(g, net_input(g, type), order));
    check_all_on_device(g);
  }
}

TEST(elements_of_any_width_are_joined_and_padded) {
  FOR_SEEDS(random_seeds(30)) {
    graph *g = with_device_step();
    weft_type type = any_type();
    int64_t cells[2 * WEFT_MAX_RANK];
    for (int i = 0; i < 2 * type.rank; i++) cells[i] = test_between(0, 2);
    int x = net_concat(g, (int[]){net_input(g, type), net_input(g, type)}, 2, (int)test_between(0, type.rank - 1));
    net_finish(g, net_pad(g, x, cells, 0));
    check_all_on_device(g);
  }
}

// Indices rise at a fractional pace, as in a resizing, or jump about.
TEST(constant_indices_are_gathered_on_the_device) {
  FOR_SEEDS(random_seeds(40)) {
    builder b;
    CHECK_OK(builder_start(&b));
    weft_type type = any_type();
    int64_t axis = test_between(0, type.rank - 1), size = type.shape[axis], pace = test_between(0, 20), indices[50];
    for (int64_t i = 0; i < 50; i++) indices[i] = seed % 3 ? i * pace / 6 % size : test_between(-size, size - 1);
    int picks = builder_constant(&b, NET_TYPE(WEFT_INT64, test_between(1, 2), test_between(1, 25)), indices);
    builder_output(&b, builder_gather(&b, builder_input(&b, "x", type), axis, picks));
    builder_output(&b, builder_unary(&b, ARRAY_NEGATE, builder_input(&b, "y", NET_TYPE(WEFT_INT8, 1))));
    graph *g = NULL;
    CHECK_OK(builder_finish(&b, &g));
    CHECK_EQUAL(graph_run(g, (graph_trial){.device.backend = "func"}).host_nodes, 0);
    graph_destroy(g);
  }
}

// Moving a byte a cycle would take 49,152.
TEST(rows_are_summed_and_spread_on_the_array) {
  graph *g = net_create();
  CHECK(cycles_of(g, net_mean(g, GRAPH_RULE_TFLITE, net_input(g, NET_TYPE(WEFT_INT8, 128, 1, 384, 1)))) < 5000);
  const weft_type column = NET_TYPE(WEFT_INT8, 128, 1);
  g = net_create();
  CHECK(cycles_of(g, net_add(g, GRAPH_MULTIPLY, GRAPH_RULE_TFLITE, net_input(g, column),
                             net_constant(g, NET_TYPE(WEFT_INT8, 384)))) < 5000);
  g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 128, 384));
  CHECK(cycles_of(g, net_add(g, GRAPH_SUBTRACT, GRAPH_RULE_TFLITE, x, net_input(g, column))) < 8000);
}

TEST(attention_heads_are_strides) {
  static const int64_t heads_first[] = {0, 2, 1, 3}, tokens_last[] = {0, 2, 3, 1};
  const weft_type split = NET_TYPE(WEFT_INT8, 1, 20, 3, 8);
  const net_product product = {.channels_last = true, .no_bias = true};
  graph *g = net_create();
  int queries = net_transpose(g, net_input(g, split), heads_first);
  int scores = net_matmul(g, queries, net_transpose(g, net_input(g, split), tokens_last), product);
  int mixed = net_matmul(g, scores, net_transpose(g, net_input(g, split), heads_first), product);
  net_finish(g, net_transpose(g, mixed, heads_first));
  graph_outcome outcome = graph_run(g, (graph_trial){.device.backend = "func"});
  CHECK_EQUAL(outcome.host_nodes, 0);
  CHECK_EQUAL(outcome.cost.bytes_stored, 20 * 3 * 8);
  graph_destroy(g);
}

// A transpose in a random order that gives this type.
static int transposed_input(graph *g, weft_type type) {
  int64_t order[WEFT_MAX_RANK];
  random_order(order, type.rank);
  weft_type source = type;
  for (int i = 0; i < type.rank; i++) source.shape[order[i]] = type.shape[i];
  return net_transpose(g, test_between(0, 1) ? net_input(g, source) : net_table(g, net_input(g, source)), order);
}

TEST(any_transposes_around_a_product) {
  FOR_SEEDS(random_seeds(100)) {
    graph *g = net_create();
    int64_t rows = test_between(1, 20), depth = test_between(1, 20), channels = test_between(1, 20), order[4];
    net_product p = {.channels_last = test_between(0, 1), .output_dtype = test_between(0, 2) ? WEFT_INT8 : WEFT_INT32};
    int a = transposed_input(g, NET_TYPE(WEFT_INT8, 2, 3, rows, depth));
    int b = transposed_input(g, NET_TYPE(WEFT_INT8, test_between(0, 1) * 2 + 1, p.channels_last ? depth : channels,
                                         p.channels_last ? channels : depth));
    random_order(order, 4);
    check_all_on_device(net_finish(g, net_transpose(g, net_matmul(g, a, b, p), order)));
  }
}
