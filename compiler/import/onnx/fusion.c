// Mirrors the rewrites by which ONNX Runtime decides which float nodes run as integer kernels. They change the
// rounding, so the answer is only the same if the groups are.
#include <float.h>
#include <math.h>

#include "compiler/import/onnx/quantize.h"

// Bounds the search, so that a long chain of nodes is not walked once for each of them.
enum { MAX_NODES_BEFORE_QUANTIZER = 64 };

static bool has_constant_parameters(const onnx_importer *im, const onnx_node *node) {
  for (size_t i = 1; i < node->proto->n_input; i++) {
    const onnx_name *name = node->inputs[i];
    if (name && !(name->defined && onnx_is_constant(im, &name->value))) return false;
  }
  return true;
}

// Leaves the count 0 unless the node is `op`, with one constant scale and an 8-bit type. A fault in the node is
// reported when its own turn comes.
static weft_status read_simple(onnx_importer *im, const onnx_node *node, const char *op, onnx_quant *quant) {
  *quant = (onnx_quant){0};
  if (!onnx_is(node, op) || !has_constant_parameters(im, node)) return WEFT_OK;
  weft_status status = onnx_read_quant(im, node, 1, WEFT_UINT8, quant);
  if (status != WEFT_OK || quant->values.count != 1 || !op_is_8bit(quant->dtype)) *quant = (onnx_quant){0};
  return status == WEFT_NO_MEMORY ? status : WEFT_OK;
}

static bool same_quant(const onnx_quant *a, const onnx_quant *b) {
  return a->values.count && b->values.count && a->dtype == b->dtype && a->values.scales[0] == b->values.scales[0] &&
         a->values.zeros[0] == b->values.zeros[0];
}

static float real_end(const onnx_quant *quant, bool upper) {
  int32_t end = upper ? op_highest(quant->dtype) : op_lowest(quant->dtype);
  return quant->values.scales[0] * (float)(end - quant->values.zeros[0]);
}

weft_status onnx_clip_bounds(onnx_importer *im, const onnx_node *node, float bounds[2]) {
  bounds[0] = onnx_float(node, "min", -INFINITY);
  bounds[1] = onnx_float(node, "max", INFINITY);
  for (size_t i = 0; i < 2; i++) {
    if (!onnx_input(node, i + 1)) continue;
    weft_tensor bound;
    WEFT_TRY(onnx_constant_input(im, node, i + 1, &bound));
    OP_REQUIRE(bound.type.dtype == WEFT_FLOAT32 && weft_type_elements(&bound.type) == 1,
               "the bound '%s' is not one float32", node->inputs[i + 1]->text);
    bounds[i] = *(const float *)bound.data;
  }
  return WEFT_OK;
}

// The runtime drops a Relu or Clip only if the quantiser's own saturation does the same.
static bool is_redundant(onnx_importer *im, const onnx_node *activation, const onnx_quant *quant) {
  if (onnx_is(activation, "Relu")) return quant->values.zeros[0] == op_lowest(quant->dtype);
  float bounds[2];
  return has_constant_parameters(im, activation) && onnx_clip_bounds(im, activation, bounds) == WEFT_OK &&
         bounds[0] - real_end(quant, false) <= FLT_EPSILON && real_end(quant, true) - bounds[1] <= FLT_EPSILON;
}

static bool input_is(onnx_importer *im, const onnx_node *node, size_t i, double number) {
  weft_tensor constant;
  const onnx_value *value = onnx_input(node, i);
  if (!value || value->dequantize.values.count || value->type.rank > 0) return false;
  return onnx_constant_input(im, node, i, &constant) == WEFT_OK && constant.type.dtype == WEFT_FLOAT32 &&
         *(const float *)constant.data == number;
}

bool onnx_is_dropped(onnx_importer *im, const onnx_node *node) {
  if (onnx_is(node, "Add") || onnx_is(node, "Sub")) return input_is(im, node, 1, 0);
  if (onnx_is(node, "Mul") || onnx_is(node, "Div")) return input_is(im, node, 1, 1);
  if (onnx_is(node, "Cast")) return onnx_int(node, "to", 0) == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
  return onnx_is(node, "Identity") || onnx_is(node, "Dropout");
}

// The node that alone reads a value, once the runtime has dropped those that do nothing.
static onnx_node *next_kept(onnx_importer *im, const onnx_name *name) {
  onnx_node *next = onnx_sole_consumer(name);
  while (next && onnx_is_dropped(im, next)) next = onnx_sole_consumer(next->outputs[0]);
  return next;
}

// Equal quantisers of one value count as one.
static weft_status read_consumers(onnx_importer *im, const onnx_name *name, onnx_quant *quant) {
  for (int i = 0; name && !name->is_output && i < name->consumer_count; i++) {
    onnx_quant next;
    WEFT_TRY(read_simple(im, name->consumers[i], "QuantizeLinear", &next));
    bool agrees = name->consumers[i]->inputs[0] == name && same_quant(&next, i ? quant : &next);
    *quant = agrees ? next : (onnx_quant){0};
    if (!agrees) break;
  }
  return WEFT_OK;
}

weft_status onnx_find_quantizer(onnx_importer *im, onnx_quant *quant) {
  *quant = (onnx_quant){0};
  const onnx_name *name = im->node->outputs[0];
  const onnx_node *activation = NULL, *next;
  bool moved = false;
  for (int i = 0; i < MAX_NODES_BEFORE_QUANTIZER && (next = onnx_sole_consumer(name)) && next->op; i++) {
    if ((onnx_is(next, "Relu") || onnx_is(next, "Clip")) && !activation && !moved) {
      activation = next;
    } else if (next->op->traits & ONNX_PROPAGATES) {
      moved = true;
    } else if (!onnx_is_dropped(im, next)) {
      break;
    }
    name = next->outputs[0];
  }
  WEFT_TRY(read_consumers(im, name, quant));
  if (quant->values.count && activation && !is_redundant(im, activation, quant)) *quant = (onnx_quant){0};
  return WEFT_OK;
}

// Leaves the count 0 unless `node` quantises, and all that read it dequantise with the same parameters.
static weft_status read_pair(onnx_importer *im, const onnx_node *node, onnx_quant *quant) {
  WEFT_TRY(read_simple(im, node, "QuantizeLinear", quant));
  if (!quant->values.count) return WEFT_OK;
  const onnx_name *bytes = node->outputs[0];
  bool paired = bytes && !bytes->is_output && bytes->consumer_count > 0 && onnx_input(node, 2);
  for (int i = 0; paired && i < bytes->consumer_count; i++) {
    onnx_quant back;
    WEFT_TRY(read_simple(im, bytes->consumers[i], "DequantizeLinear", &back));
    paired = same_quant(quant, &back);
  }
  if (!paired) *quant = (onnx_quant){0};
  return WEFT_OK;
}

static weft_status intersect(onnx_importer *im, const onnx_quant *a, const onnx_quant *b, onnx_quant *both) {
  float low = fmaxf(real_end(a, false), real_end(b, false)), high = fminf(real_end(a, true), real_end(b, true));
  float scale = (high - low) / UINT8_MAX, zero = roundf((float)op_lowest(a->dtype) - low / scale);
  OP_REQUIRE(scale > 0 && isfinite(zero), "two QuantizeLinear nodes in a row have no range in common");
  *both = (onnx_quant){.values = {1, pool_copy(&im->memory, &scale, sizeof scale),
                                  pool_copy(&im->memory, &(int32_t){(int32_t)zero}, sizeof(int32_t))},
                       .dtype = a->dtype};
  return both->values.scales && both->values.zeros ? WEFT_OK : WEFT_NO_MEMORY;
}

static void share_parameters(onnx_node *quantizer, onnx_quant *merged) {
  quantizer->merged = merged;
  for (int i = 0; i < quantizer->outputs[0]->consumer_count; i++) quantizer->outputs[0]->consumers[i]->merged = merged;
}

// The inner two nodes stay, but with the same parameters they cancel.
static weft_status merge_pairs_from(onnx_importer *im, onnx_node *first) {
  const onnx_node *between = onnx_sole_consumer(first->outputs[0]);
  onnx_node *second = between ? next_kept(im, between->outputs[0]) : NULL;
  if (!second || !onnx_is(second, "QuantizeLinear")) return WEFT_OK;
  onnx_quant a, b;
  WEFT_TRY(read_pair(im, first, &a));
  WEFT_TRY(read_pair(im, second, &b));
  if (!a.values.count || !b.values.count || a.dtype != b.dtype) return WEFT_OK;
  onnx_quant *merged = first->merged ? first->merged : pool_copy(&im->memory, &a, sizeof a);
  if (!merged) return WEFT_NO_MEMORY;
  if (!same_quant(&a, &b)) WEFT_TRY(intersect(im, &a, &b, merged));
  share_parameters(first, merged);
  share_parameters(second, merged);
  return WEFT_OK;
}

weft_status onnx_merge_double_pairs(onnx_importer *im) {
  for (int i = 0; i < im->node_count; i++) {
    onnx_node *node = im->order[i];
    if (onnx_is(node, "QuantizeLinear") && node->outputs[0] && node->outputs[0]->varies)
      WEFT_TRY(weft_error_at(merge_pairs_from(im, node), "node '%s'", onnx_node_name(node)));
  }
  return WEFT_OK;
}
