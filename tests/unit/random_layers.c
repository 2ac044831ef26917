// Seeded random layers and networks, on every back end and in any configuration.
#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

static void run_and_destroy(graph *g, graph_trial trial) {
  graph_run(g, trial);
  graph_destroy(g);
}

static weft_status pin_any(void *context, const graph *g, int node, int ids[COMPILE_MAX_ALGORITHMS], int *count) {
  (void)context, (void)g, (void)node;
  ids[0] = ids[test_between(0, *count - 1)];
  *count = 1;
  return WEFT_OK;
}

TEST(layers_in_any_configuration) {
  FOR_SEEDS(random_seeds(200)) {
    weft_config config = random_config();
    run_and_destroy(random_graph(1, 40), (graph_trial){.device.backend = "func", .compile.config = config});
  }
}

TEST(networks_in_any_configuration) {
  FOR_SEEDS(random_seeds(120)) {
    weft_config config = random_config();
    run_and_destroy(random_graph(8, 20), (graph_trial){.device.backend = "func", .compile.config = config});
  }
}

TEST(networks_with_any_algorithm_pinned) {
  FOR_SEEDS(random_seeds(80)) {
    compile_options options = {.config = random_config(), .choose = pin_any};
    run_and_destroy(random_graph(4, 24), (graph_trial){.device.backend = "func", .compile = options});
  }
}

TEST(networks_with_passes_disabled_or_layers_kept) {
  FOR_SEEDS(random_seeds(40)) {
    const char *disabled[16];
    compile_options options = {.keep_layers = test_between(0, 1), .disabled_passes = disabled};
    for (const compile_pass_info *pass = compile_passes(); pass->name; pass++) {
      if (test_between(0, 2) == 0) disabled[options.disabled_pass_count++] = pass->name;
    }
    run_and_destroy(random_graph(8, 16), (graph_trial){.device.backend = "func", .compile = options});
  }
}

TEST(networks_on_every_back_end_under_stalls) {
  FOR_SEEDS(random_seeds(24)) {
    graph *g = random_graph(6, 20);
    weft_device_options device = {.stall_seed = seed % 3 ? seed : 0, .power_on_seed = seed};
    device.memory_latency = (uint32_t)test_between(1, 200);
    for (int i = 0; (device.backend = graph_backend(i)); i++) graph_run(g, (graph_trial){.device = device});
    graph_destroy(g);
  }
}
