// Builds a dense layer and a softmax in memory, says where each would run, and saves the program.
#include <stdio.h>
#include <weft.h>

static weft_status add(weft_graph *graph, weft_node node, weft_value *output) {
  const char *reason;
  node.size = sizeof node;
  WEFT_TRY(weft_graph_add(graph, &node, output));
  WEFT_TRY(weft_graph_why_not(graph, *output, NULL, &reason));
  printf("%s runs on the %s%s\n", node.op, reason ? "host, because " : "device", reason ? reason : "");
  return WEFT_OK;
}

static weft_status build(weft_graph *graph) {
  int8_t weights[2][4] = {{1, 2, 3, 4}, {4, 3, 2, 1}};
  weft_value operands[2], scores, shares;
  WEFT_TRY(weft_graph_input(graph, "x", &(weft_type){WEFT_INT8, 2, {1, 4}}, &operands[0]));
  WEFT_TRY(weft_graph_constant(graph, &(weft_tensor){{WEFT_INT8, 2, {2, 4}}, weights}, &operands[1]));
  weft_attribute scales[] = {WEFT_QUANT("quant_a", 0.5F, 0), WEFT_QUANT("quant_b", 0.25F, 0),
                             WEFT_QUANT("quant_out", 0.5F, 0)};
  weft_node dense = {.op = "matmul", .inputs = operands, .input_count = 2, .attributes = scales, .attribute_count = 3};
  WEFT_TRY(add(graph, dense, &scores));
  weft_node softmax = {
      .op = "softmax", .inputs = &scores, .input_count = 1, .attributes = scales, .attribute_count = 1};
  WEFT_TRY(add(graph, softmax, &shares));
  return weft_graph_output(graph, shares);
}

int main(int argc, char **argv) {
  weft_graph *graph = NULL;
  weft_program *program = NULL;
  weft_status status = weft_graph_create(&graph);
  if (status == WEFT_OK) status = build(graph);
  if (status == WEFT_OK) status = weft_graph_compile(graph, NULL, &program);
  if (status == WEFT_OK && argc > 1) status = weft_program_save(program, argv[1]);
  if (status != WEFT_OK) fprintf(stderr, "%s\n", weft_last_error());
  weft_program_destroy(program);
  weft_graph_destroy(graph);
  return status != WEFT_OK;
}
