// Connects nodes through their values' names, and puts them in an order in which they can run.
#include <stdlib.h>
#include <string.h>

#include "compiler/import/onnx/importer.h"
#include "compiler/import/onnx/operators.h"

// Attributes are searched one by one.
enum { MAX_ATTRIBUTES = 64 };

// An entry of the graph that defines a name.
typedef struct {
  const char *text;
  const Onnx__TensorProto *initializer;
  const Onnx__ValueInfoProto *input;
  onnx_node *producer;
} definition;

onnx_name *onnx_find_name(const onnx_importer *im, const char *text) {
  return bsearch(&text, im->names, im->name_count, sizeof *im->names, import_compare_names);
}

// An initialiser may also be listed as an input, as old files must. It is then a constant.
static weft_status add_definition(onnx_importer *im, const definition *entry) {
  if (im->name_count == 0 || strcmp(im->names[im->name_count - 1].text, entry->text) != 0)
    im->names[im->name_count++].text = entry->text;
  onnx_name *name = &im->names[im->name_count - 1];
  bool taken = name->producer || (name->input && !entry->initializer) || (name->initializer && !entry->input);
  OP_REQUIRE(!taken, "the value '%s' is defined twice", entry->text);
  if (entry->initializer) name->initializer = entry->initializer;
  if (entry->input) name->input = entry->input;
  name->producer = entry->producer;
  return WEFT_OK;
}

static weft_status collect_names(onnx_importer *im, const Onnx__GraphProto *proto) {
  size_t most = proto->n_initializer + proto->n_input, count = 0;
  for (size_t i = 0; i < proto->n_node; i++) most += proto->node[i]->n_output;
  OP_SUPPORTS(most <= GRAPH_MAX_ITEMS, "the graph is past the limit of %d values", GRAPH_MAX_ITEMS);
  definition *entries = pool_alloc(&im->context.memory, most, sizeof *entries);
  im->names = pool_alloc(&im->context.memory, most, sizeof *im->names);
  if (!entries || !im->names) return WEFT_NO_MEMORY;
  for (size_t i = 0; i < proto->n_initializer; i++)
    entries[count++] = (definition){onnx_text(proto->initializer[i]->name), .initializer = proto->initializer[i]};
  for (size_t i = 0; i < proto->n_input; i++)
    entries[count++] = (definition){onnx_text(proto->input[i]->name), .input = proto->input[i]};
  for (size_t i = 0; i < proto->n_node; i++) {
    for (size_t k = 0; k < proto->node[i]->n_output; k++)
      if (*proto->node[i]->output[k])
        entries[count++] = (definition){proto->node[i]->output[k], .producer = &im->nodes[i]};
  }
  qsort(entries, count, sizeof *entries, import_compare_names);
  for (size_t i = 0; i < count; i++) WEFT_TRY(add_definition(im, &entries[i]));
  return WEFT_OK;
}

static weft_status connect(onnx_importer *im, onnx_node *node) {
  const Onnx__NodeProto *proto = node->proto;
  OP_SUPPORTS(!node->op || proto->n_attribute <= MAX_ATTRIBUTES, "node '%s' has more than %d attributes",
              onnx_node_name(node), MAX_ATTRIBUTES);
  node->inputs = pool_alloc(&im->context.memory, proto->n_input + 1, sizeof(onnx_name *));
  node->outputs = pool_alloc(&im->context.memory, proto->n_output + 1, sizeof(onnx_name *));
  if (!node->inputs || !node->outputs) return WEFT_NO_MEMORY;
  for (size_t i = 0; i < proto->n_output; i++)
    if (*proto->output[i]) node->outputs[i] = onnx_find_name(im, proto->output[i]);
  for (size_t i = 0; i < proto->n_input; i++) {
    if (!*proto->input[i]) continue;
    onnx_name *name = node->inputs[i] = onnx_find_name(im, proto->input[i]);
    OP_REQUIRE(name, "node '%s' reads '%s', which nothing defines", onnx_node_name(node), proto->input[i]);
    if (onnx_needs_constant(node, i)) name->is_parameter = true;
    if (onnx_is(node, "Shape")) continue;
    name->consumers = pool_grow(&im->context.memory, name->consumers, name->consumer_count, sizeof(onnx_node *));
    if (!name->consumers) return WEFT_NO_MEMORY;
    name->consumers[name->consumer_count++] = node;
  }
  return WEFT_OK;
}

// Depth first without recursion. A file that is already in order keeps its order.
static weft_status sort_nodes(onnx_importer *im) {
  struct visit {
    size_t next_input;
    bool started, placed;
  } *visits = pool_alloc(&im->context.memory, im->node_count, sizeof *visits);
  int *stack = pool_alloc(&im->context.memory, im->node_count, sizeof *stack), placed = 0;
  if (!visits || !stack) return WEFT_NO_MEMORY;
  for (int root = 0; root < im->node_count; root++) {
    int depth = 0;
    if (!visits[root].placed) stack[depth++] = root;
    while (depth > 0) {
      onnx_node *node = &im->nodes[stack[depth - 1]];
      struct visit *visit = &visits[node->layer];
      visit->started = true;
      if (visit->next_input == node->proto->n_input) {
        visit->placed = true;
        im->order[placed++] = node;
        depth--;
        continue;
      }
      const onnx_name *name = node->inputs[visit->next_input++];
      if (!name || !name->producer || visits[name->producer->layer].placed) continue;
      OP_REQUIRE(!visits[name->producer->layer].started, "the graph has a cycle through '%s'", name->text);
      stack[depth++] = name->producer->layer;
    }
  }
  return WEFT_OK;
}

weft_status onnx_link(onnx_importer *im, const Onnx__GraphProto *proto) {
  OP_SUPPORTS(proto->n_node <= GRAPH_MAX_ITEMS, "the graph is past the limit of %d nodes", GRAPH_MAX_ITEMS);
  OP_SUPPORTS(proto->n_sparse_initializer == 0, "sparse initialisers are not supported");
  im->node_count = (int)proto->n_node;
  im->nodes = pool_alloc(&im->context.memory, proto->n_node, sizeof *im->nodes);
  im->order = pool_alloc(&im->context.memory, proto->n_node, sizeof(onnx_node *));
  if (!im->nodes || !im->order) return WEFT_NO_MEMORY;
  WEFT_TRY(collect_names(im, proto));
  for (int i = 0; i < im->node_count; i++) {
    onnx_node *node = &im->nodes[i];
    *node = (onnx_node){.proto = proto->node[i], .op = onnx_find_operator(proto->node[i]), .context = &im->context};
    node->layer = builder_layer(im->b, onnx_node_name(node), onnx_text(node->proto->op_type));
    WEFT_TRY(im->b->status);
    WEFT_TRY(connect(im, node));
  }
  for (size_t i = 0; i < proto->n_value_info; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->value_info[i]->name));
    if (name) name->declared = proto->value_info[i];
  }
  OP_REQUIRE(proto->n_output > 0, "the graph has no outputs");
  for (size_t i = 0; i < proto->n_output; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->output[i]->name));
    OP_REQUIRE(name, "nothing defines the output '%s'", onnx_text(proto->output[i]->name));
    OP_REQUIRE(!name->is_output, "the output '%s' is listed twice", name->text);
    name->is_output = true;
  }
  return sort_nodes(im);
}
