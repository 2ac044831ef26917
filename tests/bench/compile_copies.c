// Usage: compile-copies MODEL COUNT. Compiles one graph that holds COUNT copies of a model, each with its own weights,
// and prints the CPU seconds that the back end took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "compiler/compile.h"
#include "compiler/import/import.h"
#include "driver/base/hosted/file.h"

static weft_status append_nodes(graph *g, const graph *part, int first_tensor, int first_layer) {
  for (int n = 0; n < part->node_count; n++) {
    WEFT_TRY(graph_add_node(g, &part->nodes[n]));
    graph_node *node = &g->nodes[g->node_count - 1];
    node->layer += first_layer;
    node->output += first_tensor;
    for (int i = 0; i < node->input_count; i++) node->inputs[i] += node->inputs[i] == GRAPH_NONE ? 0 : first_tensor;
  }
  return WEFT_OK;
}

static weft_status append(graph *g, const graph *part) {
  int first_tensor = g->tensor_count, first_layer = g->layer_count, index;
  for (int t = 0; t < part->tensor_count; t++) {
    WEFT_TRY(graph_add_tensor(g, part->tensors[t].name, &part->tensors[t].type, part->tensors[t].data, &index));
  }
  for (int i = 0; i < part->layer_count; i++) {
    WEFT_TRY(graph_add_layer(g, part->layers[i].name, part->layers[i].op, &index));
  }
  for (int i = 0; i < part->input_count; i++) WEFT_TRY(graph_add_input(g, first_tensor + part->inputs[i]));
  for (int i = 0; i < part->output_count; i++) WEFT_TRY(graph_add_output(g, first_tensor + part->outputs[i]));
  return append_nodes(g, part, first_tensor, first_layer);
}

static weft_status time_compile(const graph *g) {
  program *p;
  clock_t start = clock();
  WEFT_TRY(compile(g, &(compile_options){.config = weft_config_reference()}, &p));
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  program_destroy(p);
  return WEFT_OK;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: compile-copies MODEL COUNT\n", stderr);
    return 2;
  }
  uint8_t *bytes = NULL;
  size_t size;
  graph *model = NULL, *copies = NULL;
  weft_status status = file_read(argv[1], INT32_MAX, &bytes, &size);
  if (status == WEFT_OK) status = import_model(bytes, size, NULL, &model);
  if (status == WEFT_OK) status = graph_create(&copies);
  for (long i = strtol(argv[2], NULL, 10); i > 0 && status == WEFT_OK; i--) status = append(copies, model);
  free(bytes);
  graph_destroy(model);
  if (status == WEFT_OK) status = time_compile(copies);
  if (status != WEFT_OK) fprintf(stderr, "%s\n", weft_last_error());
  graph_destroy(copies);
  return status != WEFT_OK;
}
