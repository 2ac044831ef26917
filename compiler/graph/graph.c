#include "compiler/graph/graph.h"

#include <stdlib.h>
#include <string.h>

weft_status graph_create(graph **created) {
  *created = calloc(1, sizeof **created);
  return *created ? WEFT_OK : WEFT_OUT_OF_MEMORY();
}

void graph_destroy(graph *g) {
  if (!g) return;
  pool_free(&g->memory);
  free(g);
}

static const char *copy_text(graph *g, const char *text) {
  return text ? pool_copy(&g->memory, text, strlen(text) + 1) : "";
}

// An empty array becomes NULL, so that nothing points at the caller's memory.
static void *copy_array(graph *g, const void *items, int count, size_t size, bool *failed) {
  if (count <= 0) return NULL;
  void *copy = pool_copy(&g->memory, items, (size_t)count * size);
  if (!copy) *failed = true;
  return copy;
}

static weft_status check_room(int count, const char *what) {
  if (count < GRAPH_MAX_ITEMS) return WEFT_OK;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "the graph is past the limit of %d %s", GRAPH_MAX_ITEMS, what);
}

weft_status graph_copy_quant(graph *g, const graph_quant *source, graph_quant *copy) {
  bool failed = false;
  *copy = (graph_quant){source->count, copy_array(g, source->scales, source->count, sizeof(float), &failed),
                        copy_array(g, source->zeros, source->count, sizeof(int32_t), &failed)};
  return failed ? WEFT_NO_MEMORY : WEFT_OK;
}

weft_status graph_add_tensor(graph *g, const char *name, const weft_type *type, const void *data, int *index) {
  WEFT_TRY(check_room(g->tensor_count, "tensors"));
  WEFT_TRY(weft_error_at(weft_type_check(type), "tensor '%s'", name ? name : ""));
  graph_tensor tensor = {.name = copy_text(g, name), .type = {type->dtype, type->rank}};
  memcpy(tensor.type.shape, type->shape, type->rank * sizeof type->shape[0]);
  if (data) tensor.data = pool_copy(&g->memory, data, weft_type_bytes(type));
  graph_tensor *tensors = pool_grow(&g->memory, g->tensors, g->tensor_count, sizeof tensor);
  if (!tensors || !tensor.name || (data && !tensor.data)) return WEFT_NO_MEMORY;
  g->tensors = tensors;
  tensors[g->tensor_count] = tensor;
  *index = g->tensor_count++;
  return WEFT_OK;
}

static weft_status copy_attribute(graph *g, const graph_node *node, const op_attribute *attribute, graph_node *copy) {
  if (attribute->kind == OP_IS_QUANT)
    return graph_copy_quant(g, op_member(node, attribute), op_member(copy, attribute));
  memcpy(op_member(copy, attribute), op_member(node, attribute), attribute->count * attribute->bytes);
  return WEFT_OK;
}

weft_status graph_add_node(graph *g, const graph_node *node) {
  WEFT_TRY(check_room(g->node_count, "nodes"));
  OP_REQUIRE((unsigned)node->op < GRAPH_OP_COUNT, "unknown operator %d", (int)node->op);
  graph_node copy = graph_blank_node(node->op);
  bool failed = false;
  copy.layer = node->layer, copy.input_count = node->input_count, copy.output = node->output;
  copy.inputs = copy_array(g, node->inputs, node->input_count, sizeof *node->inputs, &failed);
  for (const op_attribute *attribute = op_descriptors[node->op]->attributes; attribute->name; attribute++)
    WEFT_TRY(copy_attribute(g, node, attribute, &copy));
  graph_node *nodes = pool_grow(&g->memory, g->nodes, g->node_count, sizeof copy);
  if (!nodes || failed) return WEFT_NO_MEMORY;
  g->nodes = nodes;
  nodes[g->node_count++] = copy;
  return WEFT_OK;
}

weft_status graph_add_layer(graph *g, const char *name, const char *op, int *index) {
  WEFT_TRY(check_room(g->layer_count, "layers"));
  graph_layer layer = {
      .name = copy_text(g, name), .op = copy_text(g, op), .output = GRAPH_NONE, .merged_into = GRAPH_NONE};
  graph_layer *layers = pool_grow(&g->memory, g->layers, g->layer_count, sizeof layer);
  if (!layers || !layer.name || !layer.op) return WEFT_NO_MEMORY;
  g->layers = layers;
  layers[g->layer_count] = layer;
  *index = g->layer_count++;
  return WEFT_OK;
}

static weft_status append_port(graph *g, int **tensors, const char ***aliases, int *count, int tensor) {
  WEFT_TRY(check_room(*count, "inputs or outputs"));
  int *more_tensors = pool_grow(&g->memory, *tensors, *count, sizeof *more_tensors);
  if (!more_tensors) return WEFT_NO_MEMORY;
  *tensors = more_tensors;
  const char **more_aliases = pool_grow(&g->memory, *aliases, *count, sizeof *more_aliases);
  if (!more_aliases) return WEFT_NO_MEMORY;
  *aliases = more_aliases;
  more_aliases[*count] = NULL;
  more_tensors[(*count)++] = tensor;
  return WEFT_OK;
}

weft_status graph_add_input(graph *g, int tensor) {
  return append_port(g, &g->inputs, &g->input_aliases, &g->input_count, tensor);
}

weft_status graph_add_output(graph *g, int tensor) {
  return append_port(g, &g->outputs, &g->output_aliases, &g->output_count, tensor);
}

weft_status graph_set_alias(graph *g, graph_ports ports, int port, const char *alias) {
  ports.aliases[port] = alias ? copy_text(g, alias) : NULL;
  return alias && !ports.aliases[port] ? WEFT_NO_MEMORY : WEFT_OK;
}

int graph_find_port(const graph *g, graph_ports ports, const char *name) {
  for (int i = 0; i < ports.count; i++) {
    if (strcmp(g->tensors[ports.tensors[i]].name, name) == 0) return i;
  }
  for (int i = 0; i < ports.count; i++) {
    if (ports.aliases[i] && strcmp(ports.aliases[i], name) == 0) return i;
  }
  return GRAPH_NONE;
}

static weft_status copy_contents(const graph *source, graph *g) {
  int index;
  for (int i = 0; i < source->tensor_count; i++) {
    const graph_tensor *tensor = &source->tensors[i];
    WEFT_TRY(graph_add_tensor(g, tensor->name, &tensor->type, tensor->data, &index));
    WEFT_TRY(graph_copy_quant(g, &tensor->quant, &g->tensors[index].quant));
  }
  for (int i = 0; i < source->layer_count; i++) {
    WEFT_TRY(graph_add_layer(g, source->layers[i].name, source->layers[i].op, &index));
    g->layers[index].output = source->layers[i].output;
    g->layers[index].channels_first = source->layers[i].channels_first;
    g->layers[index].merged_into = source->layers[i].merged_into;
  }
  for (int i = 0; i < source->node_count; i++) WEFT_TRY(graph_add_node(g, &source->nodes[i]));
  for (int i = 0; i < source->input_count; i++) {
    WEFT_TRY(graph_add_input(g, source->inputs[i]));
    WEFT_TRY(graph_set_alias(g, graph_inputs(g), i, source->input_aliases[i]));
  }
  for (int i = 0; i < source->output_count; i++) {
    WEFT_TRY(graph_add_output(g, source->outputs[i]));
    WEFT_TRY(graph_set_alias(g, graph_outputs(g), i, source->output_aliases[i]));
  }
  g->state_count = source->state_count;
  return WEFT_OK;
}

weft_status graph_clone(const graph *source, graph **clone) {
  WEFT_TRY(graph_create(clone));
  weft_status status = copy_contents(source, *clone);
  if (status != WEFT_OK) {
    graph_destroy(*clone);
    *clone = NULL;
  }
  return status;
}

const char *graph_op_name(graph_op op) { return (unsigned)op < GRAPH_OP_COUNT ? op_descriptors[op]->name : "unknown"; }

graph_node graph_blank_node(graph_op op) {
  graph_node node = {.op = op};
  for (const op_attribute *attribute = op_descriptors[op]->attributes; attribute->name; attribute++) {
    if (attribute->kind == OP_IS_REAL) *(double *)op_member(&node, attribute) = attribute->initial;
    for (int i = 0; i < attribute->count && attribute->kind == OP_IS_INTEGER; i++)
      op_set(&node, attribute, i, attribute->initial);
  }
  return node;
}

bool graph_same_quant(const graph_quant *a, const graph_quant *b) {
  if (a->count != b->count || a->count == 0) return a->count == b->count;
  return memcmp(a->scales, b->scales, a->count * sizeof *a->scales) == 0 &&
         memcmp(a->zeros, b->zeros, a->count * sizeof *a->zeros) == 0;
}

bool graph_same_operation(const graph_node *a, const graph_node *b) {
  if (a->op != b->op) return false;
  for (const op_attribute *attribute = op_descriptors[a->op]->attributes; attribute->name; attribute++) {
    const void *left = op_member(a, attribute), *right = op_member(b, attribute);
    if (attribute->kind == OP_IS_QUANT ? !graph_same_quant(left, right)
                                       : memcmp(left, right, attribute->count * attribute->bytes) != 0)
      return false;
  }
  return true;
}

int64_t graph_node_macs(const graph *g, const graph_node *node) {
  bool convolves = node->op == GRAPH_CONV || node->op == GRAPH_FLOAT_CONV;
  if (!convolves && node->op != GRAPH_MATMUL && node->op != GRAPH_FLOAT_MATMUL) return 0;
  const weft_type *x = &g->tensors[node->inputs[0]].type;
  int64_t volume = x->shape[x->rank - 1];
  if (convolves) volume = volume / node->groups * node->window.kernel[0] * node->window.kernel[1];
  return weft_type_elements(&g->tensors[node->output].type) * volume;
}
