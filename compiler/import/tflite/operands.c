// Reads an operator's constant inputs, scales and fused activation.
#include <math.h>

#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/numerics.h"

weft_status tflite_spend(tflite_session *session, int64_t bytes) {
  session->budget -= bytes;
  OP_SUPPORTS(session->budget >= 0, "the model unpacks to more than 64 MiB plus 16 times its file's size");
  return WEFT_OK;
}

weft_status tflite_integers(const tflite_op *op, int i, int most, int64_t *values, int *count) {
  const tflite_value *list = &op->inputs[i];
  OP_REQUIRE(array_is_signed(list->type.dtype), "input %d: expected integers, got %s", i,
             weft_dtype_name(list->type.dtype));
  int64_t elements = weft_type_elements(&list->type);
  OP_SUPPORTS(list->data || elements == 0, "input %d must be a constant", i);
  OP_SUPPORTS(elements <= most, "input %d has more than %d values", i, most);
  for (int k = 0; k < elements; k++)
    values[k] = numerics_clamp(array_load(list->type.dtype, list->data, k).whole, INT32_MIN, INT32_MAX);
  *count = (int)elements;
  return WEFT_OK;
}

weft_status tflite_exact_integers(const tflite_op *op, int i, int count, int64_t *values) {
  int64_t elements = weft_type_elements(&op->inputs[i].type);
  OP_REQUIRE(elements == count, "input %d: expected %d values, got %lld", i, count, (long long)elements);
  return tflite_integers(op, i, count, values, &count);
}

weft_status tflite_integer_pairs(const tflite_op *op, int i, int count, int64_t *values) {
  const weft_type *type = &op->inputs[i].type;
  OP_REQUIRE(type->rank == 2 && type->shape[1] == 2, "input %d: expected shape (%d, 2)", i, count);
  return tflite_exact_integers(op, i, 2 * count, values);
}

weft_status tflite_axis_set(const tflite_op *op, unsigned *axes) {
  int64_t given[2 * WEFT_MAX_RANK];
  int count, axis, rank = op->inputs[0].type.rank;
  WEFT_TRY(tflite_integers(op, 1, 2 * WEFT_MAX_RANK, given, &count));
  *axes = 0;
  for (int i = 0; i < count && rank > 0; i++) {
    WEFT_TRY(op_axis(given[i], rank, &axis));
    *axes |= 1U << axis;
  }
  return WEFT_OK;
}

bool tflite_is_power_of_2(float scale, int *exponent) {
  float exact = log2f(scale);
  *exponent = isfinite(exact) ? (int)roundf(exact) : 0;
  return fabsf(exact - (float)*exponent) < 1e-3F;
}

weft_status tflite_need_quantized(const tflite_op *op, const tflite_value *value) {
  weft_dtype dtype = value->type.dtype;
  OP_SUPPORTS(op_is_8bit(dtype) || (op->is_int16 && dtype == WEFT_INT16), "works on %s, not int8 or uint8",
              weft_dtype_name(dtype));
  OP_SUPPORTS(value->quant.count == 1, "needs one scale for each activation tensor");
  OP_REQUIRE(value->quant.scales[0] > 0, "the scale of '%s' is %g", value->name, value->quant.scales[0]);
  if (dtype == WEFT_INT16) OP_REQUIRE(value->quant.zeros[0] == 0, "the zero point of int16 must be 0");
  return op_check_quant(&value->quant, dtype, 1, value->name);
}

const tflite_range tflite_ranges[] = {[FUSED_NONE] = {-INFINITY, INFINITY},
                                      [FUSED_RELU] = {0, INFINITY},
                                      [FUSED_RELU_N1_TO_1] = {-1, 1},
                                      [FUSED_RELU6] = {0, 6},
                                      [UNFUSED_RELU_0_TO_1] = {0, 1}};

weft_status tflite_fused_range(const tflite_op *op, int field, tflite_range *range) {
  int fused = field == GRAPH_NONE ? FUSED_NONE : tflite_byte_option(op, field);
  OP_SUPPORTS(fused >= FUSED_NONE && fused <= FUSED_RELU6, "has fused activation %d, which is not a ReLU", fused);
  *range = tflite_ranges[fused];
  return WEFT_OK;
}

int tflite_clamp_to_range(builder *b, int x, tflite_range range) {
  if (isinf(range.low) && isinf(range.high)) return x;
  weft_dtype dtype = builder_dtype(b, x);
  if (dtype != WEFT_FLOAT32 && dtype != WEFT_INT32 && dtype != WEFT_INT64)
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "an activation on %s", weft_dtype_name(dtype));
  return builder_clamp(b, x, range.low, range.high);
}

int tflite_add_bias(builder *b, int sums, int bias) {
  if (bias == GRAPH_NONE) return sums;
  weft_type type = builder_type(b, sums);
  if (type.rank && builder_elements(b, bias) == type.shape[type.rank - 1])
    return builder_binary(b, ARRAY_ADD, sums, bias);
  return BUILDER_FAIL(b, WEFT_BAD_INPUT, "the bias must have one value for each channel");
}

int32_t tflite_stored_bound(const tflite_op *op, float bound) {
  const tflite_value *y = op->declared;
  return numerics_quantize(GRAPH_RULE_TFLITE, bound, graph_scale(&y->quant, 0), graph_zero(&y->quant, 0),
                           op_lowest(y->type.dtype), op_highest(y->type.dtype));
}

weft_status tflite_quantize_node(const tflite_op *op, int fused_field, graph_node *node) {
  WEFT_TRY(tflite_need_quantized(op, &op->inputs[0]));
  WEFT_TRY(tflite_need_quantized(op, op->declared));
  tflite_range range;
  WEFT_TRY(tflite_fused_range(op, fused_field, &range));
  OP_REQUIRE(isinf(range.high) || range.high / op->declared->quant.scales[0] <= 0x1p31F,
             "the output's scale is too small for its activation");
  node->input_quant[0] = op->inputs[0].quant;
  node->output_quant = op->declared->quant;
  node->low = tflite_stored_bound(op, range.low);
  node->high = tflite_stored_bound(op, range.high);
  return WEFT_OK;
}

static bool is_single(const tflite_value *x) { return x->data && weft_type_elements(&x->type) == 1; }

// lazy_map would reshape one of two arrays that differ in rank, and take a clamp from 0 to 0 for none.
lazy tflite_map(const tflite_op *op, graph_node node) {
  const tflite_value *x = op->inputs;
  bool may_be_table = is_single(&x[0]) || is_single(&x[1]) || x[0].type.rank == x[1].type.rank;
  node.inputs = (int[]){x[0].index, x[1].index}, node.input_count = 2;
  if (node.op == GRAPH_MULTIPLY && op->session->is_litert) node.rule = GRAPH_RULE_LITERT;
  if (!may_be_table || (node.output_quant.count && !node.low && !node.high))
    return lazy_of(op->b, builder_infer(op->b, node, op->declared->type.dtype));
  return lazy_map(op->b, node, op->declared->type.dtype,
                  (lazy[]){lazy_of(op->b, x[0].index), lazy_of(op->b, x[1].index)}, 2);
}
