#include "driver/tools/check/case.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "compiler/graph/interpret.h"
#include "compiler/graph/text.h"
#include "driver/base/hosted/file.h"
#include "driver/tools/npy.h"

// ---- Cutting

typedef struct {
  int copy;  // its index in the part, plus one
  bool read_inside, needed_outside;
} cut_tensor;

typedef struct {
  const graph *whole;
  const void *const *values;
  cut_tensor *tensors;
  int *layers;  // as `copy`
  graph_case *part;
  pool memory;
} cut;

static weft_status copy_tensor(cut *c, int tensor, int *copy) {
  const graph_tensor *source = &c->whole->tensors[tensor];
  graph *g = c->part->graph;
  WEFT_TRY(graph_add_tensor(g, source->name, &source->type, source->data, copy));
  c->tensors[tensor].copy = *copy + 1;
  return graph_copy_quant(g, &source->quant, &g->tensors[*copy].quant);
}

static weft_status copy_operand(cut *c, int tensor, int *copy) {
  *copy = tensor == GRAPH_NONE ? GRAPH_NONE : c->tensors[tensor].copy - 1;
  if (tensor == GRAPH_NONE || *copy >= 0) return WEFT_OK;
  WEFT_TRY(copy_tensor(c, tensor, copy));
  if (c->whole->tensors[tensor].data) return WEFT_OK;
  graph *g = c->part->graph;
  const void **inputs = c->part->inputs = pool_grow(&g->memory, c->part->inputs, g->input_count, sizeof *inputs);
  const void *value = pool_copy(&g->memory, c->values[tensor], weft_type_bytes(&g->tensors[*copy].type));
  if (!inputs || !value) return WEFT_NO_MEMORY;
  inputs[g->input_count] = value;
  return graph_add_input(g, *copy);
}

static weft_status copy_node(cut *c, const graph_node *source) {
  graph *g = c->part->graph;
  graph_node node = *source;
  if (!(node.inputs = pool_alloc(&c->memory, node.input_count, sizeof *node.inputs))) return WEFT_NO_MEMORY;
  for (int i = 0; i < node.input_count; i++) WEFT_TRY(copy_operand(c, source->inputs[i], &node.inputs[i]));
  WEFT_TRY(copy_tensor(c, source->output, &node.output));
  const graph_layer *layer = &c->whole->layers[source->layer];
  node.layer = c->layers[source->layer] - 1;
  if (node.layer < 0) WEFT_TRY(graph_add_layer(g, layer->name, layer->op, &node.layer));
  c->layers[source->layer] = node.layer + 1;
  g->layers[node.layer].output = node.output;
  const cut_tensor *result = &c->tensors[source->output];
  if (result->needed_outside || !result->read_inside) WEFT_TRY(graph_add_output(g, node.output));
  return graph_add_node(g, &node);
}

static weft_status make_cut(cut *c, const void *const *inputs, const bool *keep) {
  const graph *g = c->whole;
  c->tensors = pool_alloc(&c->memory, g->tensor_count, sizeof *c->tensors);
  c->layers = pool_alloc(&c->memory, g->layer_count, sizeof *c->layers);
  if (!c->tensors || !c->layers) return WEFT_NO_MEMORY;
  graph needed = *g;
  while (needed.node_count && !keep[needed.node_count - 1]) needed.node_count--;
  WEFT_TRY(interpret_graph(&needed, inputs, &c->memory, &c->values));
  for (int i = 0; i < g->output_count; i++) c->tensors[g->outputs[i]].needed_outside = true;
  for (int n = 0; n < g->node_count; n++) {
    for (int i = 0; i < g->nodes[n].input_count; i++) {
      int tensor = g->nodes[n].inputs[i];
      if (tensor != GRAPH_NONE)
        *(keep[n] ? &c->tensors[tensor].read_inside : &c->tensors[tensor].needed_outside) = true;
    }
  }
  WEFT_TRY(graph_create(&c->part->graph));
  for (int n = 0; n < g->node_count; n++) {
    if (keep[n]) WEFT_TRY(copy_node(c, &g->nodes[n]));
  }
  return graph_check(c->part->graph);
}

weft_status case_cut(const graph *g, const void *const *inputs, const bool *keep, graph_case *part) {
  *part = (graph_case){0};
  cut c = {.whole = g, .part = part};
  weft_status status = make_cut(&c, inputs, keep);
  pool_free(&c.memory);
  if (status != WEFT_OK) {
    graph_destroy(part->graph);
    *part = (graph_case){0};
  }
  return status;
}

static weft_status refuse_empty_layer(const graph_layer *layer, int index) {
  weft_set_error("layer %d (%s \"%s\")", index, layer->op, layer->name);
  if (layer->merged_into == GRAPH_NONE) return WEFT_FAIL(WEFT_BAD_INPUT, "%s has nothing to run", weft_last_error());
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s is merged into layer %d: extract that", weft_last_error(), layer->merged_into);
}

weft_status case_of_layer(const graph *g, const void *const *inputs, int layer, graph_case *part) {
  if (layer >= g->layer_count) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "there is no layer %d: the model has %d, counted from 0", layer, g->layer_count);
  }
  pool memory = {0};
  bool *keep = pool_alloc(&memory, g->node_count, sizeof *keep), any = false;
  if (!keep) return WEFT_NO_MEMORY;
  for (int n = 0; n < g->node_count; n++) any |= keep[n] = g->nodes[n].layer == layer;
  weft_status status = any ? case_cut(g, inputs, keep, part) : refuse_empty_layer(&g->layers[layer], layer);
  pool_free(&memory);
  return status;
}

// ---- Writing

static weft_status write_arrays(const graph *g, const void *const *values, const int *tensors, int count,
                                const char *path, pool *memory) {
  npz_entry *entries = pool_alloc(memory, count, sizeof *entries);
  if (!entries) return WEFT_NO_MEMORY;
  for (int i = 0; i < count; i++) {
    const graph_tensor *tensor = &g->tensors[tensors[i]];
    entries[i] = (npz_entry){tensor->name, {tensor->type, (void *)values[tensors[i]]}};
  }
  return count == 1 ? npy_write(path, &entries->tensor) : npz_write(path, entries, count);
}

static weft_status claim_arrays(const char *folder, const char *stem, int count, pool *memory, const char **path) {
  const char *other = pool_format(memory, "%s/%s.%s", folder, stem, count == 1 ? "npz" : "npy");
  *path = pool_format(memory, "%s/%s.%s", folder, stem, count == 1 ? "npy" : "npz");
  if (!other || !*path) return WEFT_NO_MEMORY;
  if (access(other, F_OK) != 0) return file_check_writable(*path);
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s is of an earlier case: remove it, or name another folder", other);
}

static weft_status write_files(const graph_case *c, const char *folder, pool *memory) {
  const graph *g = c->graph;
  const void *const *values;
  WEFT_TRY(interpret_graph(g, c->inputs, memory, &values));
  const char *model = pool_format(memory, "%s/model.graph", folder);
  const char *input, *expected;
  if (!model) return WEFT_NO_MEMORY;
  WEFT_TRY(file_make_folder(folder));
  WEFT_TRY(file_check_writable(model));
  WEFT_TRY(claim_arrays(folder, "input", graph_inputs(g).count, memory, &input));
  WEFT_TRY(claim_arrays(folder, "expected", graph_outputs(g).count, memory, &expected));
  WEFT_TRY(write_arrays(g, values, g->inputs, graph_inputs(g).count, input, memory));
  WEFT_TRY(write_arrays(g, values, g->outputs, graph_outputs(g).count, expected, memory));
  file_writer writer;
  WEFT_TRY(file_begin(model, &writer));
  graph_print(g, true, writer.stream);
  return file_finish(&writer, WEFT_OK);
}

weft_status case_write(const graph_case *c, const char *folder) {
  pool memory = {0};
  weft_status status = write_files(c, folder, &memory);
  pool_free(&memory);
  return status;
}
