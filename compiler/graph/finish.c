// Turns a builder's draft into a graph: only what is needed, in order, with a layer for each node. The graph takes the
// draft's place and its memory, so constants are not copied.
#include "compiler/graph/builder.h"

enum { UNSEEN = -2, NEEDED = -1 };

typedef struct {
  const builder *b;
  graph draft, *g;
  int *copies;  // each draft tensor's index in g, once it has one
  int *stack, *next_input;
  bool *shown;  // it is an output of g already
} copier;

static int copy_of(const copier *c, int t) {
  return t == GRAPH_NONE || c->copies[builder_resolve(c->b, t)] < 0 ? GRAPH_NONE : c->copies[builder_resolve(c->b, t)];
}

static weft_status add_tensor(graph *g, graph_tensor tensor, const char *name, int *index) {
  if (!name) return WEFT_NO_MEMORY;
  WEFT_TRY(graph_add_tensor(g, NULL, &tensor.type, NULL, index));
  tensor.name = name;
  g->tensors[*index] = tensor;
  return WEFT_OK;
}

static weft_status add_node(graph *g, graph_node node, const char *source, graph_tensor tensor, int *output) {
  bool alone = node.layer == GRAPH_NONE, is_product = node.op == GRAPH_CONV || node.op == GRAPH_MATMUL;
  const char *name = *tensor.name ? tensor.name
                     : alone      ? pool_format(&g->memory, "%.80s.%d", source, g->layer_count)
                                  : pool_format(&g->memory, "%.200s/%d", g->layers[node.layer].name, g->tensor_count);
  WEFT_TRY(add_tensor(g, tensor, name, output));
  node.output = *output;
  if (alone) WEFT_TRY(graph_add_layer(g, name, is_product ? source : graph_op_name(node.op), &node.layer));
  if (alone) g->layers[node.layer].output = *output;
  return graph_add_node(g, &node);
}

static weft_status copy_tensor(copier *c, int t) {
  graph_tensor tensor = c->draft.tensors[t];
  if (c->b->notes[t].producer == GRAPH_NONE) {
    bool named = *tensor.name || !tensor.data;
    const char *name = named ? tensor.name : pool_format(&c->g->memory, "constant.%d", c->g->tensor_count);
    return add_tensor(c->g, tensor, name, &c->copies[t]);
  }
  graph_node node = c->draft.nodes[c->b->notes[t].producer];
  for (int i = 0; i < node.input_count; i++) node.inputs[i] = copy_of(c, node.inputs[i]);
  return add_node(c->g, node, c->b->notes[t].source, tensor, &c->copies[t]);
}

// Marks or copies a tensor after all that it needs. It has a stack of its own: an unrolled loop is as deep as it is
// long.
static weft_status visit(copier *c, int wanted, bool copies) {
  int depth = 0, done = copies ? 0 : NEEDED;
  if (wanted != GRAPH_NONE && c->copies[wanted] < done) c->stack[depth++] = wanted;
  while (depth > 0) {
    int t = c->stack[depth - 1], producer = c->b->notes[t].producer;
    if (producer != GRAPH_NONE && c->next_input[t] < c->draft.nodes[producer].input_count) {
      int input = builder_resolve(c->b, c->draft.nodes[producer].inputs[c->next_input[t]++]);
      if (input != GRAPH_NONE && c->copies[input] < done) c->stack[depth++] = input;
    } else {
      depth--, c->next_input[t] = 0, c->copies[t] = NEEDED;
      if (copies) WEFT_TRY(copy_tensor(c, t));
    }
  }
  return WEFT_OK;
}

// What a layer shows is kept, unless a whole operator has absorbed it.
static weft_status visit_layers(copier *c, bool copies) {
  for (int i = 0; i < c->draft.layer_count; i++) {
    int t = builder_resolve(c->b, c->draft.layers[i].output);
    if (t != GRAPH_NONE && c->b->notes[t].absorber == GRAPH_NONE) WEFT_TRY(visit(c, t, copies));
  }
  return WEFT_OK;
}

static weft_status copy_layered_nodes(copier *c) {
  WEFT_TRY(visit_layers(c, false));
  for (int i = 0; i < c->draft.output_count; i++) WEFT_TRY(visit(c, builder_resolve(c->b, c->draft.outputs[i]), false));
  for (int n = 0; n < c->draft.node_count; n++) {
    int t = builder_resolve(c->b, c->draft.nodes[n].output);
    if (c->draft.nodes[n].layer != GRAPH_NONE && c->copies[t] == NEEDED) WEFT_TRY(visit(c, t, true));
  }
  return visit_layers(c, true);
}

static void point_layers(const copier *c) {
  for (int i = 0; i < c->draft.layer_count; i++) {
    graph_layer *layer = &c->g->layers[i];
    int t = builder_resolve(c->b, layer->output);
    layer->output = copy_of(c, t);
    if (t != GRAPH_NONE && layer->output == GRAPH_NONE) layer->merged_into = c->b->notes[t].absorber;
  }
}

// In a draft without layers, each output gets a tensor of its own that a node writes.
static weft_status copy_output(copier *c, int t) {
  WEFT_TRY(visit(c, t, true));
  int output = c->copies[t];
  if (c->draft.layer_count == 0 && (c->b->notes[t].producer == GRAPH_NONE || c->shown[t])) {
    graph_node copy = {.op = GRAPH_RESHAPE, .layer = GRAPH_NONE, GRAPH_INPUTS(c->copies[t])};
    WEFT_TRY(add_node(c->g, copy, "result", (graph_tensor){.name = "", .type = c->draft.tensors[t].type}, &output));
  }
  c->shown[t] = true;
  return graph_add_output(c->g, output);
}

static weft_status keep_needed(const builder *b) {
  graph *g = b->g;
  int count = g->tensor_count, *indices = pool_alloc(&g->memory, 3 * count, sizeof *indices);
  bool *shown = pool_alloc(&g->memory, count, sizeof *shown);
  if (!indices || !shown) return WEFT_NO_MEMORY;
  copier c = {b, *g, g, indices, indices + count, indices + 2 * count, shown};
  *g = (graph){.memory = g->memory, .layer_count = g->layer_count, .layers = g->layers};
  for (int t = 0; t < count; t++) c.copies[t] = UNSEEN;
  for (int i = 0; i < c.draft.input_count; i++) {
    WEFT_TRY(copy_tensor(&c, c.draft.inputs[i]));
    WEFT_TRY(graph_add_input(g, c.copies[c.draft.inputs[i]]));
  }
  for (int t = 0; t < count; t++)
    if (b->notes[t].bound) WEFT_TRY(visit(&c, t, true));
  WEFT_TRY(copy_layered_nodes(&c));
  for (int i = 0; i < c.draft.output_count; i++) WEFT_TRY(copy_output(&c, builder_resolve(b, c.draft.outputs[i])));
  point_layers(&c);
  g->input_aliases = c.draft.input_aliases, g->output_aliases = c.draft.output_aliases;
  g->state_count = c.draft.state_count;
  return graph_check(g);
}

weft_status builder_finish(builder *b, graph **built) {
  *built = b->status == WEFT_OK && builder_try(b, keep_needed(b)) ? b->g : NULL;
  if (!*built) graph_destroy(b->g);
  b->g = NULL;
  return b->status;
}
