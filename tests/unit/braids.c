// Vector work beside the array's. Every run here is also compared with the interpreter, and verified.
#include <string.h>

#include "tests/unit/graph_run.h"
#include "tests/unit/random_graph.h"
#include "tests/unit/test.h"

static int heads_of(graph *g, int x, int64_t heads, int64_t width, const int64_t *order) {
  int y = net_dense(g, x, (net_product){.channels = heads * width, .per_channel = true});
  return net_transpose(g, net_reshape(g, y, NET_TYPE(WEFT_INT8, g->tensors[x].type.shape[0], heads, width)), order);
}

// With a squared difference where the softmax would be.
static graph *attention(int64_t tokens, int64_t heads, int64_t width) {
  static const int64_t heads_first[] = {1, 0, 2}, tokens_last[] = {1, 2, 0};
  const net_product product = {.channels_last = true, .no_bias = true};
  graph *g = net_create();
  int x = net_input(g, NET_TYPE(WEFT_INT8, tokens, heads * width));
  int queries = heads_of(g, x, heads, width, heads_first), keys = heads_of(g, x, heads, width, tokens_last);
  int scores = net_matmul(g, queries, keys, product);
  scores =
      net_add(g, GRAPH_SQUARED_DIFFERENCE, GRAPH_RULE_TFLITE, scores, net_constant(g, NET_TYPE(WEFT_INT8, tokens)));
  return net_finish(g, net_matmul(g, scores, heads_of(g, x, heads, width, heads_first), product));
}

TEST(vector_work_hides_behind_products) {
  graph *g = attention(96, 6, 32);
  graph_trial trial = {.device.backend = "cycle", .compile.config = weft_config_reference()};
  weft_cost braided = graph_run(g, trial).cost;
  trial.compile.disabled_passes = (const char *[]){"chain"};
  trial.compile.disabled_pass_count = 1;
  int64_t saved = graph_run(g, trial).cost.cycles - braided.cycles;
  int64_t vector = braided.state_cycles[WEFT_QUEUE_VECTOR][WEFT_STATE_RUN];
  CHECK_THAT(2 * saved > vector, "%d of the vector unit's %d cycles are hidden", (int)saved, (int)vector);
  graph_destroy(g);
}

static void count_braids(void *count, const char *line) { *(int *)count += strstr(line, "are braided") != NULL; }

TEST(seeded_braids_in_any_configuration) {
  int braids = 0;
  FOR_SEEDS(random_seeds(20)) {
    compile_options options = {random_config(), .explain = count_braids, .context = &braids};
    graph *g = attention(test_between(1, 40), test_between(1, 3), test_between(1, 20));
    graph_run(g, (graph_trial){.device.backend = "func", .compile = options});
    graph_destroy(g);
  }
  CHECK(braids > 0);
}
