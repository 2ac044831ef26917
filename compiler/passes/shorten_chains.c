// Each step takes a node whose inputs are final, and returns a better tensor for its result, or GRAPH_NONE.
#include <math.h>
#include <string.h>

#include "compiler/ops/array.h"
#include "compiler/passes/match.h"
#include "compiler/passes/rewrites.h"

enum { MAX_INPUTS = 3, RECENT_NODES = 128 };

static bool is_wide(const builder *b, int t) { return !op_is_8bit(builder_dtype(b, t)); }

static bool works_by_row(const graph_node *node) {
  return node->op == GRAPH_SOFTMAX || node->op == GRAPH_LOG_SOFTMAX || node->op == GRAPH_LAYER_NORM ||
         node->op == GRAPH_RMS_NORM;
}

static bool works_by_element(const builder *b, const graph_node *node) {
  bool converts = node->op == GRAPH_QUANTIZE || node->op == GRAPH_DEQUANTIZE;
  if (converts && op_has_input(node, 1)) return builder_elements(b, node->inputs[1]) == 1;
  if (converts) return node->input_quant[0].count <= 1 && node->output_quant.count <= 1;
  return node->op == GRAPH_DYNAMIC_QUANTIZE || op_descriptors[node->op]->by_element;
}

static bool same_shape(const builder *b, int t, int u) {
  weft_type type = builder_type(b, t), other = builder_type(b, u);
  type.dtype = other.dtype;
  return weft_type_equal(&type, &other);
}

static int unreshaped(const builder *b, int t) {
  for (const graph_node *node; (node = builder_made_by(b, t, GRAPH_RESHAPE));) t = builder_resolve(b, node->inputs[0]);
  return t;
}

// The operand as it is for a node that works in the shape of `source`, or GRAPH_NONE.
static int operand_before(const builder *b, int t, int like, int source) {
  weft_type type = builder_type(b, t);
  if (same_shape(b, t, like) && same_shape(b, unreshaped(b, t), source)) return unreshaped(b, t);
  if (type.rank == 0) return t;
  return type.rank == 1 && match_row_length(b, like) == match_row_length(b, source) && builder_type(b, source).rank > 0
             ? t
             : GRAPH_NONE;
}

static bool same_value(const builder *b, int t, int u) {
  if (t == u || t == GRAPH_NONE || u == GRAPH_NONE) return t == u;
  weft_type type = builder_type(b, t), other = builder_type(b, u);
  return builder_data(b, t) && builder_data(b, u) && weft_type_equal(&type, &other) && type.rank == 0 &&
         memcmp(builder_data(b, t), builder_data(b, u), weft_type_bytes(&type)) == 0;
}

// The result of a node shortly before `end` that does the same, or GRAPH_NONE.
static int find_equal(const builder *b, const graph_node *node, weft_dtype dtype, int end) {
  for (int n = end - 1; n >= 0 && n >= end - RECENT_NODES; n--) {
    const graph_node *other = &b->g->nodes[n];
    bool same =
        other->op == node->op && other->input_count == node->input_count && builder_dtype(b, other->output) == dtype;
    for (int i = 0; same && i < node->input_count; i++)
      same = same_value(b, builder_resolve(b, other->inputs[i]), node->inputs[i]);
    if (same && graph_same_operation(node, other)) return builder_resolve(b, other->output);
  }
  return GRAPH_NONE;
}

static int add_shared(builder *b, graph_node node, weft_dtype dtype) {
  int equal = find_equal(b, &node, dtype, b->g->node_count);
  return equal == GRAPH_NONE ? builder_infer(b, node, dtype) : equal;
}

static int move_before_reshape(builder *b, graph_node node) {
  int inputs[MAX_INPUTS], like = node.inputs[0];
  for (int i = 1; i < node.input_count; i++)
    if (op_has_input(&node, i) && builder_elements(b, node.inputs[i]) > builder_elements(b, like))
      like = node.inputs[i];
  int source = unreshaped(b, like);
  if (source == like || !is_wide(b, source) || !builder_producer(b, source)) return GRAPH_NONE;
  if (works_by_row(&node) &&
      (match_row_length(b, like) != match_row_length(b, source) || !builder_type(b, source).rank))
    return GRAPH_NONE;
  for (int i = 0; i < node.input_count; i++) {
    inputs[i] = op_has_input(&node, i) ? operand_before(b, node.inputs[i], like, source) : GRAPH_NONE;
    if (op_has_input(&node, i) && inputs[i] == GRAPH_NONE) return GRAPH_NONE;
  }
  node.inputs = inputs;
  return builder_reshape(b, add_shared(b, node, builder_dtype(b, node.output)), builder_type(b, node.output));
}

static bool is_product(const builder *b, const graph_node *node) { return node && graph_node_macs(b->g, node) > 0; }

// Whether the node multiplies a product's sums, in the product's own layer, by constant scales.
static bool scales_sums(const builder *b, const graph_node *node) {
  if (!node || node->op != GRAPH_BINARY || node->binary.function != ARRAY_MULTIPLY || !builder_data(b, node->inputs[1]))
    return false;
  const graph_node *before = node;
  while (before && before->layer == node->layer && !is_product(b, before))
    before = before->input_count ? builder_producer(b, builder_resolve(b, before->inputs[0])) : NULL;
  return before && before->layer == node->layer;
}

// The frameworks do the same to a product that they run in float. It rounds no more often than what is written.
static int join_scalar(builder *b, graph_node node) {
  double number;
  bool divides = node.op == GRAPH_BINARY && node.binary.function == ARRAY_DIVIDE;
  if (!divides && !(node.op == GRAPH_BINARY && node.binary.function == ARRAY_MULTIPLY)) return GRAPH_NONE;
  int x = node.inputs[0], scalar = node.inputs[1];
  if (builder_dtype(b, x) != WEFT_FLOAT32 || builder_type(b, scalar).rank || !builder_is_scalar(b, scalar, &number))
    return GRAPH_NONE;
  const graph_node *maker = builder_producer(b, x);
  if (!maker || !(number > 0x1p-20 && number < 0x1p20)) return GRAPH_NONE;
  if (divides && is_product(b, maker)) return builder_binary_with(b, ARRAY_MULTIPLY, x, 1 / number);
  graph_node before = *maker;
  int source = before.input_count ? builder_resolve(b, before.inputs[0]) : GRAPH_NONE;
  if (before.op == GRAPH_DEQUANTIZE && before.input_quant[0].count == 1 && op_is_16bit(builder_dtype(b, source))) {
    float scale = before.input_quant[0].scales[0];
    scale = divides ? scale / (float)number : scale * (float)number;
    before.input_quant[0].scales = &scale;
    b->notes[x].absorber = b->layer;
    return isfinite(scale) ? builder_infer(b, before, WEFT_FLOAT32) : GRAPH_NONE;
  }
  if (!scales_sums(b, maker)) return GRAPH_NONE;
  b->notes[x].absorber = b->layer;
  return builder_binary(b, ARRAY_MULTIPLY, source, builder_binary(b, node.binary.function, before.inputs[1], scalar));
}

static int share(builder *b, const graph_node *node, int n) {
  int equal = find_equal(b, node, builder_dtype(b, node->output), n);
  if (equal == GRAPH_NONE || !same_shape(b, equal, node->output)) return GRAPH_NONE;
  const graph_node *maker = builder_producer(b, equal);
  if (maker && node->layer != GRAPH_NONE && maker->layer != node->layer)
    b->g->layers[node->layer].merged_into = maker->layer;
  return equal;
}

static int improve(builder *b, int n) {
  graph_node node = b->g->nodes[n];
  if (!node.input_count || node.input_count > MAX_INPUTS) return GRAPH_NONE;
  b->layer = node.layer, b->source = b->notes[node.output].source;
  if (node.op == GRAPH_RESHAPE || node.op == GRAPH_TRANSPOSE) return share(b, &node, n);
  if (!is_wide(b, node.inputs[0]) || !(works_by_row(&node) || works_by_element(b, &node))) return GRAPH_NONE;
  int better = share(b, &node, n);
  if (better == GRAPH_NONE) better = join_scalar(b, node);
  return better == GRAPH_NONE ? move_before_reshape(b, node) : better;
}

// Finishing a node's inputs first lets a whole chain move, one node after the other. A node that an earlier pass added
// comes after its readers, so it is taken in the place of the one that it replaces.
void shorten_chains(builder *b) {
  bool *settled = b->status == WEFT_OK ? pool_alloc(&b->g->memory, b->g->tensor_count, sizeof *settled) : NULL;
  if (!builder_try(b, settled ? WEFT_OK : WEFT_NO_MEMORY) || !settled) return;
  for (int i = 0; i < b->g->output_count; i++) settled[builder_resolve(b, b->g->outputs[i])] = true;
  for (int n = 0, end = b->g->node_count, tensors = b->g->tensor_count; n < end && b->status == WEFT_OK; n++) {
    int t = builder_resolve(b, b->g->nodes[n].output);
    if (t >= tensors || settled[t] || b->notes[t].absorber != GRAPH_NONE || !builder_producer(b, t)) continue;
    settled[t] = true;
    graph_node *node = &b->g->nodes[b->notes[t].producer];
    for (int i = 0; i < node->input_count; i++) node->inputs[i] = builder_resolve(b, node->inputs[i]);
    int better = improve(b, b->notes[t].producer);
    if (better != GRAPH_NONE && better != t) builder_replace(b, t, better);
  }
}
