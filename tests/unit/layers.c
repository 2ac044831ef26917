// Layers that other accelerators got wrong, and the extremes of each operator, on every back end.
#include <string.h>

#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

static const graph_window same_3x3 = {.kernel = {3, 3}, .pad_before = {1, 1}, .pad_after = {1, 1}};

static graph_trial on_func_with_least_sram(uint32_t array_size) {
  graph_trial trial = {.device.backend = "func"};
  for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
    CHECK_OK(weft_config_set(&trial.compile.config, i, weft_parameters[i].least));
  }
  trial.compile.config.array_size = array_size;
  return trial;
}

// Wholly on the device: on every back end, and in the smallest SRAMs at every array size. Destroys the graph.
static void run_everywhere(graph *g) {
  graph_trial trial = {0};
  for (int i = 0; (trial.device.backend = graph_backend(i)); i++) CHECK_EQUAL(graph_run(g, trial).host_nodes, 0);
  for (uint32_t n = 4; n <= 32; n *= 2) CHECK_EQUAL(graph_run(g, on_func_with_least_sram(n)).host_nodes, 0);
  graph_destroy(g);
}

static void run_conv(weft_type input, net_product product) {
  graph *g = net_create();
  run_everywhere(net_finish(g, net_conv(g, net_input(g, input), product)));
}

// int8 A(M, K) x int8 B(N, K)^T, both given at run time, against a triple loop. `fill` is every byte, or -1 for random.
static weft_cost check_gemm(int m, int n, int k, int fill, graph_trial trial) {
  graph *g = net_create();
  net_product product = {.channels = n, .output_dtype = WEFT_INT32, .runtime_weights = true, .no_bias = true};
  net_finish(g, net_dense(g, net_input(g, NET_TYPE(WEFT_INT8, m, k)), product));
  net_last_node(g)->input_quant[0].count = 0;
  int8_t *a = pool_alloc(&g->memory, m + n, k), *b = a + m * k;
  int32_t *got = pool_alloc(&g->memory, (size_t)m * n, sizeof *got);
  CHECK(a && got);
  test_fill(a, (size_t)(m + n) * k);
  if (fill >= 0) memset(a, fill, (size_t)(m + n) * k);
  trial.inputs = (const void *[]){a, b};
  trial.first_output = got;
  weft_cost cost = graph_run(g, trial).cost;
  for (int i = 0; i < m * n; i++) {
    int32_t want = 0;
    for (int d = 0; d < k; d++) want += a[i / n * k + d] * b[i % n * k + d];
    if (got[i] != want) CHECK_EQUAL(got[i], want);
  }
  graph_destroy(g);
  return cost;
}

static void check_gemm_everywhere(int m, int n, int k, int fill) {
  graph_trial trial = {0};
  for (int i = 0; (trial.device.backend = graph_backend(i)); i++) check_gemm(m, n, k, fill, trial);
  for (uint32_t size = 4; size <= 32; size *= 2) check_gemm(m, n, k, fill, on_func_with_least_sram(size));
}

TEST(sums_keep_all_their_bits) {
  check_gemm_everywhere(16, 16, 16, 0x80);
  check_gemm_everywhere(16, 16, 4096, 0x80);
}

TEST(few_rows_wait_for_their_last_sums) {
  for (int m = 1; m <= 3; m++) check_gemm_everywhere(m, 16, 64, -1);
}

TEST(odd_sizes_work_at_every_array_size) {
  check_gemm_everywhere(3, 17, 5, -1);
  check_gemm_everywhere(5, 19, 7, -1);
}

TEST(random_gemms_agree_with_a_triple_loop) {
  FOR_SEEDS(12) {
    int m = (int)test_between(1, 100), n = (int)test_between(1, 100), k = (int)test_between(1, 300);
    graph_trial trial = {.device.stall_seed = seed % 2 ? seed : 0};
    for (int i = 0; (trial.device.backend = graph_backend(i)); i++) check_gemm(m, n, k, -1, trial);
  }
}

TEST(one_row_cannot_fill_the_array) {
  graph_trial trial = {0};
  for (int i = 0; (trial.device.backend = graph_backend(i)); i++) {
    weft_cost cost = check_gemm(1, 768, 256, -1, trial);
    CHECK_EQUAL(cost.macs, 768 * 256);
    CHECK(cost.cycles == -1 || cost.cycles * weft_config_built().array_size > cost.macs);
  }
}

TEST(padding_is_the_zero_point) {
  graph *g = net_create();
  int y = net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 5, 5, 8)), (net_product){.channels = 8, .window = same_3x3});
  *(int32_t *)net_last_node(g)->input_quant[0].zeros = -128;
  run_everywhere(net_finish(g, y));
}

TEST(padded_rows_may_be_longer_than_a_burst) {
  run_conv(NET_TYPE(WEFT_INT8, 1, 3, 300, 16), (net_product){.channels = 16, .window = same_3x3});
}

TEST(each_axis_has_its_own_stride) {
  run_conv(NET_TYPE(WEFT_INT8, 1, 9, 9, 8), (net_product){.channels = 8, .window = {{1, 3}, {2, 1}}});
}

TEST(inputs_may_have_few_channels) {
  graph_window window = {.kernel = {7, 7}, .stride = {2, 2}, .pad_before = {3, 3}, .pad_after = {2, 2}};
  run_conv(NET_TYPE(WEFT_INT8, 1, 20, 20, 1), (net_product){.channels = 8, .window = window});
  run_conv(NET_TYPE(WEFT_UINT8, 1, 20, 20, 3), (net_product){.channels = 20, .window = window});
}

TEST(depthwise_keeps_its_channels_apart) {
  for (int variant = 0; variant < 4; variant++) {
    net_product product = {.channels = 17, .groups = 17, .window = same_3x3, .per_channel = true, .weight_zeros = true};
    product.channels_last = variant & 1;
    product.runtime_weights = variant & 2;
    run_conv(NET_TYPE(WEFT_INT8, 1, 5, 5, 17), product);
  }
  run_conv(NET_TYPE(WEFT_INT8, 1, 5, 5, 17), (net_product){.channels = 51, .groups = 17, .window = same_3x3});
}

TEST(global_pools_run_on_the_device) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 7, 7, 17));
  graph_window whole = {.kernel = {7, 7}};
  CHECK_OK(graph_add_output(g, net_pool(g, GRAPH_AVERAGE_POOL, GRAPH_RULE_TFLITE, x, whole)));
  CHECK_OK(graph_add_output(g, net_pool(g, GRAPH_MAX_POOL, GRAPH_RULE_TFLITE, x, whole)));
  CHECK_OK(graph_add_output(g, net_mean(g, GRAPH_RULE_ONNX, x)));
  run_everywhere(net_finish(g, net_mean(g, GRAPH_RULE_TFLITE, x)));
}

// The second window has 81 rectangles of one divisor each, which is more jobs than get trials.
TEST(averages_count_only_the_cells_inside_the_image) {
  const graph_window windows[] = {{{3, 4}, {2, 3}, {5, 2}, {14, 9}, {12, 11}},
                                  {{9, 9}, {1, 1}, {1, 1}, {4, 4}, {4, 4}}};
  for (int i = 0; i < 2; i++) {
    graph *g = net_create();
    int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 9, 12, 3));
    net_finish(g, net_pool(g, GRAPH_AVERAGE_POOL, GRAPH_RULE_TFLITE, x, windows[i]));
    CHECK_EQUAL(graph_run(g, (graph_trial){.device.backend = "func"}).host_nodes, 0);
    graph_destroy(g);
  }
}

TEST(multiplies_broadcast_along_any_axes) {
  const weft_type image = NET_TYPE(WEFT_INT8, 2, 3, 4, 17);
  const weft_type others[] = {image, NET_TYPE(WEFT_UINT8, 2, 1, 1, 17), NET_TYPE(WEFT_INT8, 3, 4, 1)};
  graph *g = net_create();
  int x = net_input(g, image);
  for (int i = 0; i < 3; i++) x = net_add(g, GRAPH_MULTIPLY, GRAPH_RULE_TFLITE, net_input(g, others[i]), x);
  run_everywhere(net_finish(g, net_add(g, GRAPH_MULTIPLY, GRAPH_RULE_TFLITE, x, x)));
}

TEST(buffers_live_until_their_last_reader) {
  graph *g = net_create();
  net_product conv = {.channels = 12, .window = same_3x3, .no_bias = true};
  int x = net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 6, 6, 12)), conv);
  int skip = x = net_add(g, GRAPH_ADD, GRAPH_RULE_TFLITE, x, x);
  for (int i = 0; i < 3; i++) x = net_conv(g, x, conv);
  x = net_add(g, GRAPH_ADD, GRAPH_RULE_ONNX, skip, x);
  run_everywhere(net_finish(g, net_dense(g, x, (net_product){.channels = 5, .no_bias = true})));
}

TEST(twenty_layers_stay_exact_at_each) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 6, 6, 10));
  for (int i = 0; i < 20; i++) {
    if (i > 0) CHECK_OK(graph_add_output(g, x));
    x = net_conv(g, x, (net_product){.channels = 10, .window = same_3x3, .rule = i % 2, .per_channel = true});
  }
  run_everywhere(net_finish(g, x));
}

TEST(counts_may_pass_their_fields) {
  graph_trial trial = {.device.backend = "func", .compile.config = weft_config_reference()};
  for (int largest = 0; largest < 2; largest++) {
    check_gemm(1, 2, 70000, -1, trial);
    check_gemm(1, 70000, 2, -1, trial);
    check_gemm(70000, 1, 2, -1, trial);
    graph *g = net_create();
    int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 2, 70000, 1));
    CHECK_OK(graph_add_output(g, net_mean(g, GRAPH_RULE_TFLITE, x)));
    CHECK_OK(graph_add_output(g, net_add(g, GRAPH_ADD, GRAPH_RULE_TFLITE, x, net_input(g, NET_TYPE(WEFT_INT8, 1)))));
    graph_window window = {
        .kernel = {2, 5000}, .stride = {1, 1 << 24}, .dilation = {1 << 20, 1}, .pad_after = {1 << 20}};
    net_finish(g, net_conv(g, x, (net_product){.channels = 2, .window = window}));
    CHECK_EQUAL(graph_run(g, trial).host_nodes, 0);
    graph_destroy(g);
    for (int i = 0; i < WEFT_PARAMETER_COUNT; i++) {
      CHECK_OK(weft_config_set(&trial.compile.config, i, weft_parameters[i].most));
    }
  }
}

TEST(empty_tensors_are_left_to_the_host) {
  graph *g = net_create();
  int none = net_input(g, NET_TYPE(WEFT_INT8, 3, 0));
  int parts[] = {net_dense(g, none, (net_product){.channels = 4}), none, net_pad(g, none, (int64_t[]){0, 0, 1, 1}, 7)};
  net_finish(g, net_concat(g, parts, 3, 1));
  CHECK_EQUAL(graph_run(g, (graph_trial){.device.backend = "func"}).host_nodes, 1);
  graph_destroy(g);
}
