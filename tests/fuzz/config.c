// Any bytes as a configuration, a denylist, a topology and an operator log, each through to the compiler.
#include "compiler/tune/log.h"
#include "compiler/tune/selection.h"
#include "compiler/tune/topology.h"
#include "tests/fuzz/exercise.h"

enum { MOST_BYTES = 1 << 14, MOST_WORKLOADS = 3 };

static void compile_workload(const workload *w, const tune_selection *selection) {
  graph *g;
  for (int i = 0; i < w->operand_count; i++) {
    if (weft_type_bytes(&w->operands[i]) > MOST_BYTES) return;
  }
  if (weft_type_bytes(&w->result) > MOST_BYTES || workload_build(w, "layer", &g) != WEFT_OK) return;
  program *p = NULL;
  if (is_small(g)) require(tune_compile(g, selection, NULL, &p) != WEFT_INTERNAL, "the compiler failed");
  program_destroy(p);
  graph_destroy(g);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  const tune_selection usual = {.target = {{weft_config_reference(), CONFIG_REFERENCE_LATENCY}, "0123456789abcdef"}};
  const workload product = workload_gemm(5, 19, 7, true);
  pool memory = {0};
  tune_selection configured = usual, denying = usual;
  if (config_file_parse("input", bytes, size, &configured.target.config) == WEFT_OK)
    compile_workload(&product, &configured);
  if (tune_entries_parse("input", bytes, size, &usual.target, &memory, &denying.denied) == WEFT_OK) {
    compile_workload(&product, &denying);
  }
  topology_layer *layers;
  log_operator *logged;
  int count;
  if (topology_parse("input", bytes, size, &memory, &layers, &count) != WEFT_OK) count = 0;
  for (int i = 0; i < count && i < MOST_WORKLOADS; i++) compile_workload(&layers[i].workload, &usual);
  if (!log_recognize(bytes, size) || log_parse("input", bytes, size, &memory, &logged, &count) != WEFT_OK) count = 0;
  for (int i = 0; i < count && i < MOST_WORKLOADS; i++) compile_workload(&logged[i].workload, &usual);
  pool_free(&memory);
  return 0;
}
