// The verifier, the checker and the shrinker on random compiled networks.
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/text.h"
#include "compiler/verify/verify.h"
#include "driver/base/hosted/file.h"
#include "driver/tools/check/case.h"
#include "driver/tools/check/check.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"
#include "tests/validation/mutation.h"

enum { SAMPLES = 3 };

static weft_status open_func(const weft_config *config, weft_device **device) {
  weft_device_options options = {.size = sizeof options, .backend = "func", .config = config, .power_on_seed = 1};
  options.memory_bytes = 1 << 24;
  return weft_device_open(&options, device);
}

static const void **seeded_inputs(graph *g, int samples) {
  const void **inputs = pool_alloc(&g->memory, (size_t)samples * g->input_count, sizeof *inputs);
  CHECK(inputs);
  for (int i = 0; i < samples; i++) CHECK_OK(case_random_inputs(g, i, &g->memory, &inputs[i * g->input_count]));
  return inputs;
}

// Takes the groups of mutations in turn from `first`, and counts the mutants by whether they verify.
static void try_mutants(graph *g, int count, mutation_group first, uint64_t state, int verdicts[2]) {
  program *p;
  CHECK_OK(compile(g, &(compile_options){.config = random_config()}, &p));
  CHECK_OK(verify_verdict(p));
  const void **inputs = seeded_inputs(g, SAMPLES);
  for (int i = 0; i < count; i++) {
    mutation_group group = first + i % (MUTATION_GROUPS - first);
    if (!mutation_applies(p, group)) continue;
    mutation m = mutation_make(p, group, &state);
    bool verifies = verify_verdict(p) == WEFT_OK;
    CHECK_THAT(!verifies || check_program(p, inputs, SAMPLES, &(check_setup){.open_device = open_func}) == WEFT_OK,
               "accepted a change of %s at %d: %s", m.name, (int)m.place, weft_last_error());
    verdicts[verifies]++;
    mutation_undo(&m);
  }
  program_destroy(p);
}

// The campaign on `rtl` has only a few models. This one has every operator and configuration.
TEST(accepted_mutants_compute_the_graph) {
  int verdicts[2] = {0};
  FOR_SEEDS(60) {
    graph *g = random_graph(3, 6);
    try_mutants(g, 3 * MUTATION_GROUPS, 0, seed, verdicts);
    graph_destroy(g);
  }
  CHECK_THAT(verdicts[1] > 0 && verdicts[0] > verdicts[1], "%d accepted and %d rejected", verdicts[1], verdicts[0]);
}

TEST(accepted_mutants_of_vector_work_compute_the_graph) {
  int verdicts[2] = {0};
  uint8_t *text;
  size_t size;
  graph *g;
  CHECK_OK(file_read("tests/validation/vector.graph", FILE_TEXT_LIMIT, &text, &size));
  CHECK_OK(graph_parse(&(const char *){(char *)text}, (char *)text + size, &(int){1}, &g));
  FOR_SEEDS(random_seeds(60)) try_mutants(g, 2 * MUTATION_GROUPS, seed % 2 ? MUTATE_STEPS : 0, seed, verdicts);
  graph_destroy(g);
  free(text);
  CHECK_THAT(verdicts[1] > 0 && verdicts[0] > verdicts[1], "%d accepted and %d rejected", verdicts[1], verdicts[0]);
}

TEST(the_passes_keep_the_meaning_of_random_networks) {
  int rewritten = 0;
  FOR_SEEDS(150) {
    graph *g = random_graph(8, 5);
    program *p;
    CHECK_OK(compile(g, &(compile_options){.config = weft_config_reference()}, &p));
    CHECK_OK(verify_rewrite(g, p->graph, seed));
    rewritten += p->graph->node_count != g->node_count || p->graph->tensor_count != g->tensor_count;
    program_destroy(p);
    graph_destroy(g);
  }
  CHECK(rewritten > 0);
}

TEST(a_rewrite_that_is_wrong_for_one_byte_is_found) {
  graph *g = net_create(), *changed;
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, 2, 2, 1));
  net_finish(g, net_transpose(g, net_table(g, x), (int64_t[]){0, 2, 1, 3}));
  CHECK_OK(graph_clone(g, &changed));
  CHECK_OK(verify_rewrite(g, changed, 0));
  ((uint8_t *)changed->tensors[changed->nodes[0].inputs[1]].data)[200]++;
  CHECK_FAILS(verify_rewrite(g, changed, 0), WEFT_MISMATCH, "for the byte 0xc8");
  ((uint8_t *)changed->tensors[changed->nodes[0].inputs[1]].data)[200]--;
  for (int axis = 0; axis < 4; axis++) changed->nodes[1].transpose.order[axis] = axis;
  CHECK_FAILS(verify_rewrite(g, changed, 0), WEFT_MISMATCH, "[0, 0, 1, 0] is not the same function");
  graph_destroy(changed);
  graph_destroy(g);
}

enum {
  CHAIN_SIDE = 128,
  CHAIN_CHANNELS = 16,
  CHAIN_ELEMENTS = CHAIN_SIDE * CHAIN_SIDE * CHAIN_CHANNELS,
  CHAIN_LENGTH = 8
};

static int conv_chain(graph *g, int x) {
  for (int i = 0; i < CHAIN_LENGTH; i++) x = net_table(g, net_conv(g, x, (net_product){.channels = CHAIN_CHANNELS}));
  return x;
}

TEST(a_deep_network_is_proven_a_few_layers_at_a_time) {
  graph *g = net_create();
  net_finish(g, conv_chain(g, net_input(g, NET_TYPE(WEFT_INT8, 1, CHAIN_SIDE, CHAIN_SIDE, CHAIN_CHANNELS))));
  program *p;
  verify_report report;
  // The layers of a chain are all in hand at once.
  compile_options unchained = {weft_config_reference(), .disabled_pass_count = 1,
                               .disabled_passes = (const char *[]){"chain"}};
  CHECK_OK(compile(g, &unchained, &p));
  CHECK_OK(verify_program(p, g, 0, &report));
  CHECK_THAT(report.most_terms < CHAIN_LENGTH * CHAIN_ELEMENTS, "held %d terms", (int)report.most_terms);
  verify_report_free(&report);
  ((uint8_t *)p->graph->tensors[p->graph->nodes[0].inputs[1]].data)[0]++;
  CHECK_FAILS(verify_verdict(p), WEFT_MISMATCH, "layer 0");
  program_destroy(p);
  graph_destroy(g);
}

static int add_float_node(graph *g, graph_node node) {
  weft_type type = g->tensors[node.inputs[0]].type;
  CHECK_OK(graph_add_tensor(g, "float", &type, NULL, &node.output));
  CHECK_OK(graph_add_layer(g, "float", "FLOAT", &node.layer));
  CHECK_OK(graph_add_node(g, &node));
  return node.output;
}

// Each product is fused away, so the program never arrives at it.
TEST(fused_results_are_forgotten_too) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_FLOAT32, CHAIN_ELEMENTS / CHAIN_SIDE, CHAIN_SIDE));
  for (int i = 0; i < CHAIN_LENGTH; i++) {
    int square = add_float_node(g, (graph_node){.op = GRAPH_BINARY, GRAPH_INPUTS(x, x), .binary = {ARRAY_MULTIPLY}});
    x = add_float_node(g, (graph_node){.op = GRAPH_BINARY, GRAPH_INPUTS(square, x), .binary = {ARRAY_ADD}});
    CHECK_OK(graph_add_output(g, x));
  }
  program *p;
  verify_report report;
  CHECK_OK(compile(g, &(compile_options){.config = weft_config_reference()}, &p));
  CHECK_OK(verify_program(p, NULL, 0, &report));
  CHECK_EQUAL(report.proven_bytes, sizeof(float) * CHAIN_LENGTH * CHAIN_ELEMENTS);
  CHECK_THAT(report.most_terms < 7 * CHAIN_LENGTH * CHAIN_ELEMENTS / 4, "held %d terms", (int)report.most_terms);
  verify_report_free(&report);
  program_destroy(p);
  graph_destroy(g);
}

TEST(a_result_that_is_computed_again_much_later_still_verifies) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 1, CHAIN_SIDE, CHAIN_SIDE, CHAIN_CHANNELS));
  int first = net_conv(g, x, (net_product){.channels = CHAIN_CHANNELS});
  graph_node again = *net_last_node(g);
  int last = conv_chain(g, first);
  weft_type type = g->tensors[first].type;
  CHECK_OK(graph_add_tensor(g, "again", &type, NULL, &again.output));
  CHECK_OK(graph_add_layer(g, "again", "CONV", &again.layer));
  CHECK_OK(graph_add_node(g, &again));
  CHECK_OK(graph_add_output(g, first));
  net_finish(g, net_concat(g, (int[]){last, again.output}, 2, 3));
  program *p;
  CHECK_OK(compile(g, &(compile_options){.config = weft_config_reference()}, &p));
  // The graph now has both at its start, and the program still has one at its end.
  graph_node *nodes = p->graph->nodes, *late = &nodes[p->graph->node_count - 2], moved = *late;
  CHECK(moved.output == again.output);
  memmove(nodes + 1, nodes, (size_t)(late - nodes) * sizeof *nodes);
  nodes[0] = moved;
  CHECK_OK(verify_verdict(p));
  program_destroy(p);
  graph_destroy(g);
}

TEST(check_finds_a_wrong_constant) {
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, 4, 9));
  net_finish(g, net_dense(g, x, (net_product){.channels = 5, .output_dtype = WEFT_INT32}));
  program *p;
  CHECK_OK(compile(g, &(compile_options){.config = weft_config_reference()}, &p));
  const void **inputs = seeded_inputs(g, SAMPLES);
  check_setup setup = {.open_device = open_func};
  CHECK_OK(check_program(p, inputs, SAMPLES, &setup));
  for (uint32_t i = 0; i < p->region_bytes[PROGRAM_CONSTANT_REGION]; i++) p->constants[i]++;
  CHECK_FAILS(check_program(p, inputs, SAMPLES, &setup), WEFT_MISMATCH, "the program on func is wrong: layer 0");
  program_destroy(p);
  graph_destroy(g);
}

// A fault that needs a strided convolution with at least 3 channels in, 5 out and 2 output rows.
static weft_status has_planted_fault(void *context, const graph_case *c, bool *fails) {
  (void)context;
  const graph *g = c->graph;
  *fails = false;
  for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    *fails |= node->op == GRAPH_CONV && node->window.stride[0] == 2 && op_input(g, node, 0)->shape[3] >= 3 &&
              op_output(g, node)->shape[3] >= 5 && op_output(g, node)->shape[1] >= 2;
  }
  return WEFT_OK;
}

static graph_case whole_case(graph *g) {
  bool *all = pool_alloc(&g->memory, g->node_count, sizeof *all);
  CHECK(all);
  graph_case c;
  CHECK_OK(case_cut(g, seeded_inputs(g, 1), memset(all, true, g->node_count), &c));
  graph_destroy(g);
  return c;
}

TEST(shrinks_to_the_least_case_that_fails) {
  graph *g = net_create();
  int x = net_table(g, net_input(g, NET_TYPE(WEFT_INT8, 2, 13, 11, 7)));
  x = net_conv(g, x, (net_product){.channels = 12});
  x = net_conv(g, x, (net_product){.channels = 19, .window = {{3, 3}, {2, 2}}, .per_channel = true});
  graph_case c = whole_case(net_finish(g, net_mean(g, GRAPH_RULE_TFLITE, net_table(g, x))));
  CHECK_OK(case_shrink(&c, has_planted_fault, NULL));
  CHECK_EQUAL(c.graph->node_count, 1);
  CHECK(weft_type_equal(op_input(c.graph, c.graph->nodes, 0), &NET_TYPE(WEFT_INT8, 1, 5, 3, 3)));
  CHECK(weft_type_equal(op_output(c.graph, c.graph->nodes), &NET_TYPE(WEFT_INT8, 1, 2, 1, 5)));
  graph_destroy(c.graph);
}

// Keeps every node, so that each operator's shapes must follow.
static weft_status keeps_nodes(void *context, const graph_case *c, bool *fails) {
  *fails = c->graph->node_count == *(int *)context;
  return WEFT_OK;
}

TEST(shrunk_networks_still_run) {
  FOR_SEEDS(25) {
    graph_case c = whole_case(random_graph(5, 8));
    int nodes = c.graph->node_count;
    CHECK_OK(case_shrink(&c, keeps_nodes, &nodes));
    program *p;
    CHECK_OK(compile(c.graph, &(compile_options){.config = weft_config_reference()}, &p));
    CHECK_OK(check_program(p, c.inputs, 1, &(check_setup){.open_device = open_func}));
    program_destroy(p);
    graph_destroy(c.graph);
  }
}
