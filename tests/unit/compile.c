// The compiler's options and decisions.
#include "compiler/compile.h"

#include <math.h>
#include <string.h>

#include "compiler/lower/fit.h"
#include "driver/base/hosted/text.h"
#include "driver/base/kernels/numerics_onnx.h"
#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

// pad -> conv -> conv -> add, over a skip from the input.
static graph *residual_block(void) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 8, 8, 24));
  int y = net_pad(g, x, (int64_t[]){0, 0, 1, 1, 1, 1, 0, 0}, -3);
  y = net_conv(g, y, (net_product){.channels = 24, .window.kernel = {3, 3}});
  *(int32_t *)net_last_node(g)->input_quant[0].zeros = -3;
  y = net_conv(g, y, (net_product){.channels = 24});
  return net_finish(g, net_add(g, GRAPH_ADD, GRAPH_RULE_TFLITE, x, y));
}

static int64_t bytes_stored(const graph *g, compile_options options) {
  return graph_run(g, (graph_trial){.device.backend = "func", .compile = options}).cost.bytes_stored;
}

static compile_options without(const char *const *pass) {
  return (compile_options){.disabled_pass_count = 1, .disabled_passes = pass};
}

TEST(each_pass_saves_its_write_to_memory) {
  graph *g = residual_block();
  const int64_t image = 8 * 8 * 24, padded = 10 * 10 * 24;
  CHECK_EQUAL(bytes_stored(g, (compile_options){0}), image);
  const char *passes[] = {"keep-on-chip", "fuse", "fold-pads"};
  compile_options options = without(passes);
  CHECK_EQUAL(bytes_stored(g, options), 2 * image);
  options.disabled_pass_count++;
  CHECK_EQUAL(bytes_stored(g, options), 3 * image);
  options.disabled_pass_count++;
  CHECK_EQUAL(bytes_stored(g, options), 3 * image + padded);
  graph_destroy(g);
}

TEST(keeping_layers_says_whether_it_changed_the_schedule) {
  bool changed = false;
  compile_options options = {.keep_layers = true, .keeping_changed_schedule = &changed};
  graph *g = residual_block();
  CHECK_EQUAL(bytes_stored(g, options), 3 * 8 * 8 * 24 + 10 * 10 * 24);
  CHECK(changed);
  graph_destroy(g);
  g = net_create();
  bytes_stored(net_finish(g, net_table(g, net_input(g, NET_TYPE(WEFT_INT8, 9)))), options);
  CHECK(!changed);
  graph_destroy(g);
}

TEST(host_work_on_a_branch_does_not_split_the_device_step) {
  graph *g = net_create();
  int x = net_table(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 2, 3, 4)));
  CHECK_OK(graph_add_output(g, net_reverse(g, x)));
  net_finish(g, net_table(g, net_reshape(g, x, NET_TYPE(g->tensors[x].type.dtype, 24))));
  graph_trial trial = {.device.backend = "func"};
  CHECK_EQUAL(graph_run(g, trial).steps, 2);
  trial.compile = without((const char *[]){"group-steps"});
  CHECK_EQUAL(graph_run(g, trial).steps, 3);
  graph_destroy(g);
}

TEST(an_added_constant_becomes_a_table) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_UINT8, 4096)), one = net_constant(g, NET_TYPE(WEFT_UINT8, 1));
  net_finish(g, net_add(g, GRAPH_SUBTRACT, GRAPH_RULE_TFLITE, one, x));
  CHECK_EQUAL(graph_run(g, (graph_trial){.device.backend = "func"}).cost.bytes_loaded, 4096 + WEFT_TABLE_BYTES / 2);
  graph_destroy(g);
}

TEST(an_output_that_only_reshapes_gets_a_region_of_its_own) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 6)), y = net_table(g, x);
  CHECK_OK(graph_add_output(g, y));
  CHECK_OK(graph_add_output(g, net_reshape(g, y, NET_TYPE(g->tensors[y].type.dtype, 2, 3))));
  net_finish(g, net_reshape(g, x, NET_TYPE(WEFT_INT8, 3, 2)));
  CHECK_EQUAL(bytes_stored(g, (compile_options){0}), 3 * 6);
  graph_destroy(g);
}

TEST(the_same_graph_gives_the_same_bytes) {
  FOR_SEEDS(10) {
    graph *g = random_graph(8, 16);
    compile_options options = {.config = random_config()};
    program *first = NULL, *second = NULL;
    CHECK_OK(compile(g, &options, &first));
    CHECK_OK(compile(g, &options, &second));
    CHECK_EQUAL(first->instr_count, second->instr_count);
    CHECK(memcmp(first->code, second->code, (size_t)first->instr_count * WEFT_INSTR_BYTES) == 0);
    CHECK(memcmp(first->region_bytes, second->region_bytes, sizeof first->region_bytes) == 0);
    CHECK(memcmp(first->constants, second->constants, first->region_bytes[PROGRAM_CONSTANT_REGION]) == 0);
    program_destroy(first);
    program_destroy(second);
    graph_destroy(g);
  }
}

// Pins the id that `context` points to, or for 0 bars all.
static weft_status pin(void *context, const graph *g, int node, int ids[COMPILE_MAX_ALGORITHMS], int *count) {
  (void)g, (void)node;
  ids[0] = *(const int *)context;
  *count = ids[0] != 0;
  return WEFT_OK;
}

static uint32_t run_each_candidate(weft_type input, net_product product) {
  graph *g = net_create();
  net_finish(g, net_conv(g, net_input(g, input), product));
  compile_options options = {.config = weft_config_built(), .choose = pin};
  int ids[COMPILE_MAX_ALGORITHMS], count = compile_candidates(g, 0, &options.config, ids);
  uint32_t seen = 0;
  for (int i = 0; i < count; i++) {
    options.context = &ids[i];
    program *p = NULL;
    CHECK_OK(compile(g, &options, &p));
    CHECK_EQUAL(p->choice_count, 1);
    CHECK_EQUAL(p->choices[0].algorithm, ids[i]);
    program_destroy(p);
    graph_trial trial = {.compile = options};
    for (int b = 0; (trial.device.backend = graph_backend(b)); b++) graph_run(g, trial);
    seen |= 1U << ids[i];
  }
  graph_destroy(g);
  return seen;
}

TEST(every_algorithm_can_be_pinned) {
  int n = (int)weft_config_built().array_size;
  net_product product = {.channels = n, .window.kernel = {3, 3}, .per_channel = true, .weight_zeros = true};
  uint32_t seen = run_each_candidate(NET_TYPE(WEFT_INT8, 1, 9, 9, 3), product);
  product.groups = n;
  seen |= run_each_candidate(NET_TYPE(WEFT_INT8, 1, 5, 11, n), product);
  for (const compile_algorithm *a = compile_algorithms; a->id; a++) CHECK_THAT(seen >> a->id & 1, "%s", a->name);
}

TEST(bad_options_are_refused) {
  graph *g = residual_block();
  program *p = NULL;
  compile_options options = {.config = weft_config_reference(), .choose = pin, .context = &(int){0}};
  CHECK_FAILS(compile(g, &options, &p), WEFT_UNSUPPORTED, "are barred");
  options.context = &(int){5};
  CHECK_FAILS(compile(g, &options, &p), WEFT_BAD_INPUT, "algorithm 5 cannot schedule it");
  options = without((const char *[]){"fusion"});
  CHECK_FAILS(compile(g, &options, &p), WEFT_BAD_INPUT, "array_size");
  options.config = weft_config_reference();
  CHECK_FAILS(compile(g, &options, &p), WEFT_BAD_INPUT, "no pass \"fusion\"; the passes are fold-pads, ");
  graph_destroy(g);
}

TEST(too_long_a_program_is_refused_at_once) {
  net_product product = {.channels = 2, .runtime_weights = true, .no_bias = true};
  for (int many_jobs = 0; many_jobs < 2; many_jobs++) {
    graph *g = net_create();
    product.window = (graph_window){.kernel = {2, 2}, .pad_after = {1, 1}};
    product.channels = many_jobs ? 2 : 4000;
    weft_config config = weft_config_reference();
    config.weight_kib = config.act_kib = 2;
    weft_type input = many_jobs ? NET_TYPE(WEFT_INT8, 1 << 24, 2, 2, 1) : NET_TYPE(WEFT_INT8, 1, 256, 256, 1024);
    net_finish(g, net_conv(g, net_input(g, input), product));
    program *p = NULL;
    CHECK_FAILS(compile(g, &(compile_options){.config = config}, &p), WEFT_UNSUPPORTED, "instructions");
    graph_destroy(g);
  }
}

static void check_too_long(graph *g, int output, uint32_t array_size, const char *limit) {
  compile_options options = {.config = weft_config_reference()};
  options.config.array_size = array_size;
  program *p = NULL;
  CHECK_FAILS(compile(net_finish(g, output), &options, &p), WEFT_UNSUPPORTED, limit);
  graph_destroy(g);
}

TEST(huge_shapes_with_few_multiply_adds_are_refused) {
  static const char reference[] = "past the limit of 1048576 instructions";
  net_product product = {.channels = 1, .runtime_weights = true, .no_bias = true};
  graph *g = net_create();
  check_too_long(g, net_dense(g, net_input(g, NET_TYPE(WEFT_INT8, 1 << 28, 1)), product), 16, reference);
  product.window = (graph_window){.kernel = {3, 3}};
  g = net_create();
  check_too_long(g, net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 20000, 20000, 1)), product), 16, reference);
  g = net_create();
  check_too_long(g, net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1 << 22, 4, 4, 1)), product), 4, "limit of 4194304");
  product.channels = product.groups = 1 << 20;
  g = net_create();
  check_too_long(g, net_conv(g, net_input(g, NET_TYPE(WEFT_INT8, 1, 3, 3, 1 << 21)), product), 16, reference);
  g = net_create();
  int row = net_input(g, NET_TYPE(WEFT_INT8, 1, 1, 2000000000, 1));
  check_too_long(g, net_pool(g, GRAPH_AVERAGE_POOL, GRAPH_RULE_TFLITE, row, (graph_window){.kernel = {1, 3}}), 16,
                 reference);
}

TEST(a_fingerprint_names_the_shape) {
  graph *g = residual_block();
  char text[COMPILE_FINGERPRINT_BYTES];
  compile_fingerprint(g, 1, text);
  CHECK_THAT(strcmp(text, "conv-int8_1x10x10x24-const_int8_24x3x3x24-bias-int8-s1x1-d1x1-p0.0.0.0-g1") == 0, "%s",
             text);
  graph_destroy(g);
}

static void check_explains(graph *g, const char *const *phrases) {
  text_buffer text = {0};
  bytes_stored(g, (compile_options){.explain = collect_line, .context = &text});
  for (; *phrases; phrases++) CHECK_THAT(strstr(text_string(&text), *phrases), "no %s in\n%s", *phrases, text.bytes);
  text_free(&text);
  graph_destroy(g);
}

TEST(explains_fusion_tiling_and_homes) {
  check_explains(residual_block(), (const char *[]){"fused:  layer 3", "tiling: gemm, algorithm", "on chip in stripes",
                                                    "sram:   ", "layer 0 \"t2\": folded", NULL});
}

TEST(what_cannot_be_exact_goes_to_the_host_with_its_reason) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 500, 500, 1));
  x = net_pool(g, GRAPH_MAX_POOL, GRAPH_RULE_ONNX, x, (graph_window){.kernel = {2, 2}, .dilation = {497, 497}});
  x = net_pool(g, GRAPH_AVERAGE_POOL, GRAPH_RULE_ONNX, x, (graph_window){.kernel = {2, 2}});
  net_last_node(g)->output_quant = net_last_node(g)->input_quant[0];
  check_explains(net_finish(g, x), (const char *[]){"because one window is too large", "because near a tie", NULL});
}

// Scales with short significands put many sums on or beside a tie.
static float awkward_scale(void) {
  float scale = (float)test_between(1, test_between(0, 1) ? 12 : 1 << 24);
  int exponent;
  return ldexpf(frexpf(scale, &exponent), (int)test_between(-7, -4)) / (test_between(0, 3) ? 1 : 3);
}

TEST(onnx_add_tables_are_exact_on_every_pair) {
  FOR_SEEDS(150) {
    graph *g = net_create();
    int x = net_input(g, NET_TYPE(WEFT_UINT8, 1));
    net_add(g, GRAPH_ADD, GRAPH_RULE_ONNX, x, x);
    graph_node *node = net_last_node(g);
    graph_quant *quants[] = {&node->input_quant[0], &node->input_quant[1], &node->output_quant};
    float scales[3];
    for (int i = 0; i < 3; i++) {
      scales[i] = awkward_scale();
      quants[i]->scales = &scales[i];
    }
    onnx_add_terms terms = onnx_add_prepare(scales[0], quants[0]->zeros[0], scales[1], quants[1]->zeros[0], scales[2],
                                            quants[2]->zeros[0]);
    fit_add fit;
    CHECK(fit_add_tables(g, node, &fit));
    int wrong = 0;
    for (int pair = 0; pair < 1 << 16; pair++) {
      int32_t sum = fit.terms[0][pair >> 8] + fit.terms[1][pair & 255];
      wrong += numerics_requantize(sum, fit.rescale.scale, fit.rescale.zero, node->low, node->high) !=
               numerics_clamp(onnx_add(&terms, pair >> 8, pair & 255), node->low, node->high);
    }
    CHECK_EQUAL(wrong, 0);
    graph_destroy(g);
  }
}

TEST(tflite_averages_are_exact_on_every_sum) {
  static const int divisors[] = {1, 2, 3, 4, 6, 9, 49, 64, 125, 196, 1024, 3136, 12544};
  for (size_t i = 0; i < 2 * sizeof divisors / sizeof *divisors; i++) {
    graph *g = net_create();
    int divisor = divisors[i / 2], lowest = i % 2 ? 0 : -128, wrong = 0;
    int x = net_input(g, NET_TYPE(i % 2 ? WEFT_UINT8 : WEFT_INT8, 1, 1, divisor, 1));
    net_pool(g, GRAPH_AVERAGE_POOL, GRAPH_RULE_TFLITE, x, (graph_window){.kernel = {1, divisor}});
    const graph_node *node = net_last_node(g);
    fit_rescale fit;
    CHECK_THAT(fit_average(g, node, divisor, &fit), "no rescale divides by %d", divisor);
    for (int sum = lowest * divisor; sum <= (lowest + 255) * divisor; sum++) {
      wrong += numerics_requantize(sum, fit.scale, fit.zero, node->low, node->high) !=
               numerics_clamp(lround((double)sum / divisor), node->low, node->high);
    }
    CHECK_EQUAL(wrong, 0);
    graph_destroy(g);
  }
}
