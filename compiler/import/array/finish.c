// Turns a builder's draft into a graph: only what the outputs need, in order, with a layer for each node.
#include <stdio.h>

#include "compiler/import/array/builder.h"
#include "compiler/import/array/fuse.h"

enum { NAME_BYTES = 96 };

typedef struct {
  const builder *b;
  graph *g;
  int *copies;  // each draft tensor's index in g, or GRAPH_NONE
  int *stack, *next_input;
} copier;

static int resolve(const builder *b, int t) {
  while (t != GRAPH_NONE && b->notes[t].replacement != GRAPH_NONE) t = b->notes[t].replacement;
  return t;
}

static weft_status add_layer_node(graph *g, graph_node node, const char *source, const weft_type *type, int *output) {
  char name[NAME_BYTES];
  snprintf(name, sizeof name, "%s.%d", source, g->layer_count);
  WEFT_TRY(graph_add_tensor(g, name, type, NULL, &node.output));
  WEFT_TRY(graph_add_layer(g, name, node.op == GRAPH_CONV || node.op == GRAPH_MATMUL ? source : graph_op_name(node.op),
                           &node.layer));
  g->layers[node.layer].output = *output = node.output;
  return graph_add_node(g, &node);
}

static weft_status copy_tensor(copier *c, int t) {
  const graph_tensor *tensor = &c->b->g->tensors[t];
  const builder_note *note = &c->b->notes[t];
  if (note->producer == GRAPH_NONE) {
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "constant.%d", c->g->tensor_count);
    return graph_add_tensor(c->g, tensor->data ? name : tensor->name, &tensor->type, tensor->data, &c->copies[t]);
  }
  graph_node node = c->b->g->nodes[note->producer];
  for (int i = 0; i < node.input_count; i++) node.inputs[i] = c->copies[resolve(c->b, node.inputs[i])];
  return add_layer_node(c->g, node, note->source, &tensor->type, &c->copies[t]);
}

// Depth first, on a stack of its own: an unrolled loop is as deep as it is long.
static weft_status copy_needed(copier *c, int wanted) {
  int depth = 0;
  if (c->copies[wanted] == GRAPH_NONE) c->stack[depth++] = wanted;
  while (depth > 0) {
    int t = c->stack[depth - 1], producer = c->b->notes[t].producer;
    if (producer != GRAPH_NONE && c->next_input[t] < c->b->g->nodes[producer].input_count) {
      int input = resolve(c->b, c->b->g->nodes[producer].inputs[c->next_input[t]++]);
      if (c->copies[input] == GRAPH_NONE) c->stack[depth++] = input;
    } else {
      WEFT_TRY(copy_tensor(c, c->stack[--depth]));
    }
  }
  return WEFT_OK;
}

// Each output gets a tensor of its own that a node writes.
static weft_status copy_outputs(copier *c, bool *taken) {
  const graph *draft = c->b->g;
  for (int i = 0; i < draft->output_count; i++) {
    int t = resolve(c->b, draft->outputs[i]);
    WEFT_TRY(copy_needed(c, t));
    int output = c->copies[t];
    if (c->b->notes[t].producer == GRAPH_NONE || taken[t]) {
      graph_node copy = {GRAPH_RESHAPE, GRAPH_INPUTS(c->copies[t])};
      WEFT_TRY(add_layer_node(c->g, copy, "result", &draft->tensors[t].type, &output));
    }
    taken[t] = true;
    WEFT_TRY(graph_add_output(c->g, output));
  }
  return WEFT_OK;
}

static weft_status copy_graph(const builder *b, graph *g) {
  graph *draft = b->g;
  int count = draft->tensor_count, *indices = pool_alloc(&draft->memory, 3 * count, sizeof *indices);
  bool *taken = pool_alloc(&draft->memory, count, sizeof *taken);
  if (!indices || !taken) return WEFT_NO_MEMORY;
  copier c = {b, g, indices, indices + count, indices + 2 * count};
  for (int t = 0; t < count; t++) c.copies[t] = GRAPH_NONE;
  for (int i = 0; i < draft->input_count; i++) {
    WEFT_TRY(copy_tensor(&c, draft->inputs[i]));
    WEFT_TRY(graph_add_input(g, c.copies[draft->inputs[i]]));
  }
  WEFT_TRY(copy_outputs(&c, taken));
  return graph_check(g);
}

weft_status builder_finish(builder *b, graph **built) {
  *built = NULL;
  if (b->status == WEFT_OK) fuse_epilogues(b);
  if (b->status == WEFT_OK && builder_try(b, graph_create(built)) && !builder_try(b, copy_graph(b, *built))) {
    graph_destroy(*built);
    *built = NULL;
  }
  graph_destroy(b->g);
  b->g = NULL;
  return b->status;
}
