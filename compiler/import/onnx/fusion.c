#include "compiler/import/onnx/fusion.h"

#include <float.h>
#include <math.h>

#include "compiler/import/onnx/quant.h"

// Bounds the search, so that a long chain of nodes is not walked once for each of them.
enum { MAX_NODES_BEFORE_QUANTIZER = 64 };

// The node that alone reads a value, as its first input, or NULL. An output of the graph has none.
static onnx_node *sole_consumer(const onnx_name *name) {
  if (!name || name->is_output || name->consumer_count != 1) return NULL;
  return name->consumers[0]->inputs[0] == name ? name->consumers[0] : NULL;
}

// An input that is one constant float32, `otherwise` if it is left out, and NaN for anything else.
static float float_input(const builder *b, const onnx_node *node, size_t i, float otherwise) {
  const lazy *x = onnx_input(node, i);
  if (!x) return otherwise;
  bool fits = node->inputs[i]->defined && builder_dtype(b, x->tensor) == WEFT_FLOAT32 && lazy_is_constant(b, x);
  return fits && weft_type_elements(&x->type) == 1 ? *(const float *)builder_data(b, x->tensor) : NAN;
}

bool onnx_is_dropped(const builder *b, const onnx_node *node) {
  bool adds = onnx_is(node, "Add") || onnx_is(node, "Sub"), scales = onnx_is(node, "Mul") || onnx_is(node, "Div");
  if (adds || scales) return float_input(b, node, 1, NAN) == (float)scales && onnx_input(node, 1)->type.rank == 0;
  if (onnx_is(node, "Cast")) return onnx_int(node, "to", 0) == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
  return onnx_is(node, "Identity") || onnx_is(node, "Dropout");
}

// Has a count of 0 unless the node is `op`, with one constant scale and an 8-bit type. A fault in the node is reported
// when its own turn comes.
static lazy_quant simple_quant(builder *b, const onnx_node *node, const char *op) {
  lazy_quant quant;
  if (b->status != WEFT_OK || !onnx_is(node, op)) return (lazy_quant){0};
  weft_status status = onnx_read_quant(b, node, 1, 2, WEFT_UINT8, &quant);
  if (status == WEFT_NO_MEMORY) builder_try(b, status);
  return status == WEFT_OK && quant.values.count == 1 && op_is_8bit(quant.dtype) ? quant : (lazy_quant){0};
}

// The quantisation that all who read the value share, if they are all `op`.
static lazy_quant shared_quant(builder *b, const onnx_name *name, const char *op) {
  lazy_quant shared = {0};
  for (int i = 0; name && !name->is_output && i < name->consumer_count; i++) {
    lazy_quant next = simple_quant(b, name->consumers[i], op);
    if (name->consumers[i]->inputs[0] != name || !lazy_same_quant(&next, i ? &shared : &next)) return (lazy_quant){0};
    shared = next;
  }
  return shared;
}

static float real_end(const lazy_quant *quant, bool upper) {
  int32_t end = upper ? op_highest(quant->dtype) : op_lowest(quant->dtype);
  return quant->values.scales[0] * (float)(end - quant->values.zeros[0]);
}

// The runtime drops a Relu or Clip only if the quantiser's own saturation does the same.
static bool is_redundant(const builder *b, const onnx_node *activation, const lazy_quant *quant) {
  if (onnx_is(activation, "Relu")) return quant->values.zeros[0] == op_lowest(quant->dtype);
  float low = float_input(b, activation, 1, onnx_float(activation, "min", -INFINITY));
  float high = float_input(b, activation, 2, onnx_float(activation, "max", INFINITY));
  return low - real_end(quant, false) <= FLT_EPSILON && real_end(quant, true) - high <= FLT_EPSILON;
}

lazy_quant onnx_find_quantizer(builder *b, const onnx_node *node) {
  const onnx_name *name = node->outputs[0];
  const onnx_node *activation = NULL, *next;
  bool moved = false;
  for (int i = 0; i < MAX_NODES_BEFORE_QUANTIZER && (next = sole_consumer(name)); i++) {
    if ((onnx_is(next, "Relu") || onnx_is(next, "Clip")) && !activation && !moved) {
      activation = next;
    } else if (onnx_has_trait(next, ONNX_PROPAGATES)) {
      moved = true;
    } else if (!onnx_is_dropped(b, next)) {
      break;
    }
    name = next->outputs[0];
  }
  lazy_quant quant = shared_quant(b, name, "QuantizeLinear");
  return quant.values.count && activation && !is_redundant(b, activation, &quant) ? (lazy_quant){0} : quant;
}

// Has a count of 0 unless `node` quantises, and all that read it dequantise with the same parameters.
static lazy_quant pair_quant(builder *b, const onnx_node *node) {
  lazy_quant quant = simple_quant(b, node, "QuantizeLinear");
  lazy_quant back = shared_quant(b, node->outputs[0], "DequantizeLinear");
  return lazy_same_quant(&quant, &back) && onnx_input(node, 2) ? quant : (lazy_quant){0};
}

static weft_status intersect(pool *memory, const lazy_quant *a, const lazy_quant *b, lazy_quant *both) {
  float low = fmaxf(real_end(a, false), real_end(b, false)), high = fminf(real_end(a, true), real_end(b, true));
  float scale = (high - low) / UINT8_MAX, zero = roundf((float)op_lowest(a->dtype) - low / scale);
  OP_REQUIRE(scale > 0 && isfinite(zero), "two QuantizeLinear nodes in a row have no range in common");
  both->values.scales = pool_copy(memory, &scale, sizeof scale);
  both->values.zeros = pool_copy(memory, &(int32_t){(int32_t)zero}, sizeof(int32_t));
  return both->values.scales && both->values.zeros ? WEFT_OK : WEFT_NO_MEMORY;
}

static void share_parameters(onnx_node *quantizer, lazy_quant *merged) {
  quantizer->merged = merged;
  for (int i = 0; i < quantizer->outputs[0]->consumer_count; i++) quantizer->outputs[0]->consumers[i]->merged = merged;
}

// The inner two nodes stay, but with the same parameters they cancel.
weft_status onnx_merge_pairs(builder *b, onnx_node *first) {
  const onnx_node *between = sole_consumer(first->outputs[0]);
  onnx_node *second = between ? sole_consumer(between->outputs[0]) : NULL;
  while (second && onnx_is_dropped(b, second)) second = sole_consumer(second->outputs[0]);
  if (!second || !onnx_is(second, "QuantizeLinear")) return WEFT_OK;
  lazy_quant outer = pair_quant(b, first), inner = pair_quant(b, second);
  if (!outer.values.count || !inner.values.count || outer.dtype != inner.dtype) return b->status;
  lazy_quant *merged = first->merged ? first->merged : pool_copy(&first->context->memory, &outer, sizeof outer);
  if (!merged) return WEFT_NO_MEMORY;
  if (!lazy_same_quant(&outer, &inner)) WEFT_TRY(intersect(&first->context->memory, &outer, &inner, merged));
  share_parameters(first, merged);
  share_parameters(second, merged);
  return WEFT_OK;
}
