#include "compiler/tune/workload.h"

#include <inttypes.h>

static weft_status add_input(graph *g, const char *name, weft_type type, int *tensor) {
  WEFT_TRY(graph_add_tensor(g, name, &type, NULL, tensor));
  return graph_add_input(g, *tensor);
}

static weft_status fill_gemm(graph *g, int64_t m, int64_t n, int64_t k, bool biased) {
  int inputs[3] = {0, 0, GRAPH_NONE};
  graph_node node = {.op = GRAPH_MATMUL, .input_count = 3, .inputs = inputs};
  const char *name = pool_format(&g->memory, "gemm %" PRId64 "x%" PRId64 "x%" PRId64, m, n, k);
  if (!name) return WEFT_NO_MEMORY;
  WEFT_TRY(add_input(g, "a", (weft_type){WEFT_INT8, 2, {m, k}}, &inputs[0]));
  WEFT_TRY(add_input(g, "b", (weft_type){WEFT_INT8, 2, {n, k}}, &inputs[1]));
  if (biased) WEFT_TRY(add_input(g, "bias", (weft_type){WEFT_INT32, 1, {n}}, &inputs[2]));
  WEFT_TRY(graph_add_tensor(g, "y", &(weft_type){WEFT_INT32, 2, {m, n}}, NULL, &node.output));
  WEFT_TRY(graph_add_output(g, node.output));
  WEFT_TRY(graph_add_layer(g, name, "GEMM", &node.layer));
  g->layers[node.layer].output = node.output;
  WEFT_TRY(graph_add_node(g, &node));
  return graph_check(g);
}

weft_status workload_gemm(int64_t m, int64_t n, int64_t k, bool biased, graph **built) {
  WEFT_TRY(graph_create(built));
  weft_status status = fill_gemm(*built, m, n, k, biased);
  if (status != WEFT_OK) graph_destroy(*built);
  return status;
}
