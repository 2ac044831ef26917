// What a fuzz target does with a graph that it has imported: the graph must survive the text form, run in the
// interpreter, and compile or be refused.
#ifndef TESTS_FUZZ_EXERCISE_H
#define TESTS_FUZZ_EXERCISE_H

#include <stdlib.h>
#include <string.h>

#include "compiler/compile.h"
#include "compiler/graph/interpret.h"
#include "compiler/graph/text.h"
#include "compiler/import/import.h"

// Larger graphs are only imported: under the sanitisers they would be slow, not wrong.
enum { MOST_WORK = 100000 };

static void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", what, weft_last_error());
  abort();
}

static bool is_small(const graph *g) {
  double work = 0;
  for (int t = 0; t < g->tensor_count; t++) work += (double)weft_type_bytes(&g->tensors[t].type);
  for (int i = 0; i < g->node_count; i++) {
    const graph_node *node = &g->nodes[i];
    double outputs = (double)weft_type_elements(&g->tensors[node->output].type);
    double window = 1;
    for (int axis = 0; node->op == GRAPH_REDUCE_WINDOW && axis < op_output(g, node)->rank; axis++)
      window *= (double)node->reduce_window.size[axis];
    work += outputs * window + (double)graph_node_macs(g, node) / 8 +
            outputs * node->window.kernel[0] * node->window.kernel[1];
  }
  return work <= MOST_WORK;
}

static void reparse(const graph *g) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  graph_print(g, true, out);
  fclose(out);
  graph *again;
  require(import_model(text, size, NULL, &again) == WEFT_OK, "the printed graph does not parse");
  graph_destroy(again);
  free(text);
}

static void interpret(const graph *g) {
  pool memory = {0};
  const void **inputs = pool_alloc(&memory, g->input_count, sizeof *inputs);
  for (int i = 0; i < g->input_count; i++) {
    inputs[i] = pool_alloc(&memory, weft_type_bytes(&g->tensors[g->inputs[i]].type), 1);
  }
  const void *const *values;
  weft_status status = interpret_graph(g, inputs, &memory, &values);
  // Only a run can find a bad index, divisor or box.
  const char *cause = status == WEFT_BAD_INPUT ? weft_last_error() : "";
  require(status == WEFT_OK || strstr(cause, "(gather)") || strstr(cause, "(guard)") || strstr(cause, "(quotient)") ||
              strstr(cause, "(suppress)"),
          "a checked graph does not run");
  pool_free(&memory);
}

// Destroys the graph.
static void exercise(graph *g) {
  if (is_small(g)) {
    reparse(g);
    interpret(g);
    program *compiled;
    weft_status status = compile(g, &(compile_options){.config = weft_config_reference()}, &compiled);
    require(status != WEFT_INTERNAL, "the compiler failed");
    if (status == WEFT_OK) program_destroy(compiled);
  }
  graph_destroy(g);
}

#endif
