// Layers that run together in stripes. Every run here is also compared with the interpreter, and verified.
#include <string.h>

#include "driver/base/hosted/text.h"
#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

static const graph_window same_3x3 = {.kernel = {3, 3}, .pad_before = {1, 1}, .pad_after = {1, 1}};

static int64_t channels_of(const graph *g, int x) { return g->tensors[x].type.shape[3]; }

static int depthwise(graph *g, int x, net_product p) {
  p.groups = (int)(p.channels = channels_of(g, x));
  return net_conv(g, x, p);
}

static int pad_channels(graph *g, int x, int64_t before, int64_t after, int32_t value) {
  return net_pad(g, x, (int64_t[]){0, 0, 0, 0, 0, 0, before, after}, value);
}

// On the reference core, with `pass` disabled unless it is NULL.
static weft_cost cost_without(const graph *g, const char *pass) {
  compile_options options = {weft_config_reference(), .disabled_pass_count = pass != NULL, .disabled_passes = &pass};
  return graph_run(g, (graph_trial){.device.backend = "cycle", .compile = options}).cost;
}

TEST(results_larger_than_the_sram_stay_on_chip) {
  graph *g = net_create();
  int x = net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 60, 40, 16)), (net_product){.channels = 96});
  net_finish(g, net_conv(g, depthwise(g, x, (net_product){.window = same_3x3}), (net_product){.channels = 16}));
  CHECK_EQUAL(cost_without(g, NULL).bytes_stored, 60 * 40 * 16);
  CHECK_EQUAL(cost_without(g, "chain").bytes_stored, 60 * 40 * (96 + 96 + 16));
  graph_destroy(g);
}

// The first shape has rows to spare, and the second only channels.
TEST(depthwise_work_hides_behind_the_array) {
  static const int64_t sides[] = {28, 7}, widths[] = {32, 128};
  for (int i = 0; i < 2; i++) {
    graph *g = net_create();
    int64_t pixels = sides[i] * sides[i], wide = 6 * widths[i];
    int x = net_input(g, NET_TYPE(WEFT_INT8, 1, sides[i], sides[i], widths[i]));
    x = depthwise(g, net_conv(g, x, (net_product){.channels = wide}), (net_product){.window = same_3x3});
    net_finish(g, net_conv(g, x, (net_product){.channels = widths[i]}));
    int64_t array = 2 * pixels * wide * widths[i] / 256, beside = pixels * wide * 9 / 64;
    CHECK(cost_without(g, NULL).cycles < array + beside / 3);
    CHECK(cost_without(g, "chain").cycles > array + beside);
    graph_destroy(g);
  }
}

TEST(a_first_layer_fills_the_array) {
  graph *g = net_create();
  net_product stem = {.channels = 64, .window = {.kernel = {7, 7}, .stride = {2, 2}, .pad_before = {3, 3}}};
  net_finish(g, net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 68, 68, 3)), stem));
  int64_t pass = 33 * 33 * 4, cycles = cost_without(g, NULL).cycles;
  CHECK_THAT(cycles < 11 * pass, "%d cycles for 10 passes of %d", (int)cycles, (int)pass);
  graph_destroy(g);
}

TEST(narrow_depthwise_layers_fill_the_lanes) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 48, 48, 8));
  net_finish(g, depthwise(g, x, (net_product){.window = same_3x3, .per_channel = true}));
  CHECK(cost_without(g, NULL).cycles < 48 * 48 * 8 * 9 / 64 * 3 / 2);
  graph_destroy(g);
}

TEST(a_pad_of_channels_folds_into_an_add) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 16, 16, 24));
  int y = net_conv(g, x, (net_product){.channels = 42, .window.stride = {2, 2}});
  x = net_pool(g, GRAPH_MAX_POOL, GRAPH_RULE_TFLITE, x, (graph_window){.kernel = {2, 2}, .stride = {2, 2}});
  net_finish(g, net_add(g, GRAPH_ADD, GRAPH_RULE_TFLITE, pad_channels(g, x, 5, 13, 7), y));
  CHECK_EQUAL(cost_without(g, NULL).bytes_stored, 8 * 8 * (24 + 42));
  graph_destroy(g);
}

TEST(a_pad_of_channels_folds_into_a_convolution) {
  for (int channels_last = 0; channels_last < 2; channels_last++) {
    graph *g = net_create();
    int x = net_pad(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 6, 6, 5)), (int64_t[]){0, 0, 1, 0, 0, 2, 2, 4}, -3);
    net_finish(g, net_conv(g, x, (net_product){9, .window.kernel = {2, 3}, .channels_last = channels_last}));
    *(int32_t *)net_last_node(g)->input_quant[0].zeros = -3;
    CHECK_EQUAL(cost_without(g, "keep-on-chip").bytes_stored, 6 * 6 * 9);
    graph_destroy(g);
  }
}

// ---- Seeded chains

static graph_window any_window(const graph *g, int x, bool keeps_size) {
  graph_window w;
  for (int axis = 0; axis < 2; axis++) {
    w.kernel[axis] = one_in(2) ? 3 : (int32_t)test_between(1, 5);
    w.dilation[axis] = 1 + one_in(8);
    w.stride[axis] = keeps_size || !one_in(4) ? 1 : (int32_t)test_between(2, 3);
    int32_t reach = (w.kernel[axis] - 1) * w.dilation[axis];
    bool pads = keeps_size || !one_in(4) || reach >= g->tensors[x].type.shape[1 + axis];
    w.pad_before[axis] = pads ? (int32_t)test_between(0, reach) : 0;
    w.pad_after[axis] = pads ? reach - w.pad_before[axis] : 0;
  }
  return w;
}

static int any_layer(graph *g, int x, int64_t channels, bool keeps_size) {
  net_product p = {channels,
                   any_window(g, x, keeps_size),
                   .rule = (graph_rule)one_in(2),
                   .output_dtype = g->tensors[x].type.dtype,
                   .channels_last = one_in(3),
                   .no_bias = one_in(6),
                   .per_channel = !one_in(4),
                   .weight_zeros = one_in(6)};
  if (channels == channels_of(g, x)) {
    return one_in(4) ? net_pool(g, GRAPH_MAX_POOL, p.rule, x, p.window) : depthwise(g, x, p);
  }
  if (channels_of(g, x) > 3 && !one_in(5)) p.window = (graph_window){0};
  return net_conv(g, x, p);
}

// Some blocks have a shortcut, which may need more channels.
static int any_block(graph *g, int x, int64_t widest) {
  bool shortcut = one_in(3);
  int y = one_in(2) ? x : any_layer(g, x, test_between(4, widest), shortcut);
  y = any_layer(g, y, channels_of(g, y), shortcut);
  int64_t more = test_between(0, 1) * test_between(1, 9), before = test_between(0, more);
  y = any_layer(g, y, shortcut ? channels_of(g, x) + more : test_between(2, widest), shortcut);
  if (!shortcut) return y;
  return net_add(g, GRAPH_ADD, GRAPH_RULE_TFLITE, y, more ? pad_channels(g, x, before, more - before, 9) : x);
}

static graph *any_chain(void) {
  graph *g = net_create();
  int64_t side = one_in(3) ? 5 : 24, widest = side == 5 ? 100 : 20;
  weft_type image = NET_TYPE(one_in(3) ? WEFT_UINT8 : WEFT_INT8, 1, test_between(2, 2 * side), test_between(1, side),
                             test_between(1, 3));
  int x = any_layer(g, net_input(g, image), test_between(4, widest), false);
  for (int64_t blocks = test_between(1, 2); blocks > 0; blocks--) {
    if (one_in(6)) CHECK_OK(graph_add_output(g, x));
    x = any_block(g, x, widest);
  }
  return net_finish(g, x);
}

TEST(seeded_chains_in_any_configuration) {
  text_buffer explained = {0};
  FOR_SEEDS(random_seeds(80)) {
    compile_options options = {random_config(), .keep_layers = one_in(8), .explain = collect_line,
                               .context = &explained};
    if (!one_in(3)) {
      options.config = weft_config_reference();
      options.config.array_size = 4 << test_between(0, 2);
      options.config.act_kib = (uint32_t)test_between(4, 24);
      options.config.acc_kib = 4 << test_between(0, 3);
    }
    graph *g = any_chain();
    graph_run(g, (graph_trial){.device.backend = "func", .compile = options});
    graph_destroy(g);
  }
  static const char *const features[] = {"of rows, through", "of channels, through", "unfold:", "in the loads",
                                         "folded)",          "in stripes, in region"};
  for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
    CHECK_THAT(strstr(text_string(&explained), features[i]), "no chain had \"%s\"", features[i]);
  }
  text_free(&explained);
}
