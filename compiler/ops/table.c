#include "compiler/ops/table.h"

#include "compiler/ops/array.h"

enum { BYTE_VALUES = 256, MAX_STEPS = 256, MAX_OPERANDS = 3 };

static int table_of(builder *b, int x, int entries) {
  return builder_infer(b, (graph_node){.op = GRAPH_TABLE, GRAPH_INPUTS(x, entries)}, builder_dtype(b, entries));
}

int builder_table(builder *b, int x, weft_dtype dtype, const uint8_t entries[256]) {
  return table_of(b, x, builder_constant(b, (weft_type){dtype, 1, {BYTE_VALUES}}, entries));
}

// The node that makes t, if the search may look through it.
static const graph_node *passable(const builder *b, int t) {
  const graph_node *node = builder_producer(b, t);
  if (!node || node->op == GRAPH_TABLE) return node;
  if (node->layer != b->layer && op_is_8bit(builder_dtype(b, t))) return NULL;
  bool by_channel = node->input_quant[0].count > 1 || node->output_quant.count > 1;
  return op_descriptors[node->op]->by_element && !by_channel && node->input_count <= MAX_OPERANDS ? node : NULL;
}

static int operand_count(const graph_node *node) { return node->op == GRAPH_TABLE ? 1 : node->input_count; }

static bool find_source(const builder *b, int t, int *source, int *steps) {
  if (t == GRAPH_NONE || ++*steps > MAX_STEPS) return false;
  if (builder_data(b, t)) return builder_elements(b, t) == 1;
  const graph_node *node = passable(b, t);
  if (!node && *source == GRAPH_NONE) *source = t;
  if (!node) return t == *source && op_is_8bit(builder_dtype(b, t));
  for (int i = 0; i < operand_count(node); i++) {
    if (!find_source(b, node->inputs[i], source, steps)) return false;
  }
  return true;
}

// Makes t again with `bytes` in place of the source, so that every node folds.
static int replay(builder *b, int t, int bytes) {
  if (builder_data(b, t)) return builder_reshape(b, t, (weft_type){0});
  if (!passable(b, t)) return bytes;
  graph_node node = *passable(b, t);
  int inputs[MAX_OPERANDS];
  for (int i = 0; i < node.input_count; i++)
    inputs[i] = i < operand_count(&node) ? replay(b, node.inputs[i], bytes) : node.inputs[i];
  if (node.layer != b->layer && node.layer != GRAPH_NONE) b->g->layers[node.layer].merged_into = b->layer;
  node.inputs = inputs;
  return builder_infer(b, node, builder_dtype(b, t));
}

int builder_tabulate(builder *b, int y) {
  int source = GRAPH_NONE, steps = 0;
  if (b->status != WEFT_OK || !op_is_8bit(builder_dtype(b, y))) return y;
  if (!find_source(b, y, &source, &steps) || source == GRAPH_NONE || source == y) return y;
  uint8_t all[BYTE_VALUES];
  for (int i = 0; i < BYTE_VALUES; i++) all[i] = (uint8_t)i;
  int entries = replay(b, y, builder_constant(b, (weft_type){builder_dtype(b, source), 1, {BYTE_VALUES}}, all));
  return builder_data(b, entries) ? builder_reshape(b, table_of(b, source, entries), builder_type(b, y)) : y;
}
