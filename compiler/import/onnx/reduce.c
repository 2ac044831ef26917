// Operators that work along axes: softmax, reductions and the position of an extreme.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"

// Runs a softmax node over one axis, or before opset 13 over that axis and all after it.
static weft_status softmax_along(onnx_importer *im, graph_node node, onnx_value *x) {
  bool one_axis = (onnx_is_qlinear(im) ? onnx_int(im->node, "opset", 1) : im->opset) >= 13;
  weft_type whole = x->type;
  int axis, order[WEFT_MAX_RANK];
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", one_axis ? -1 : 1), whole.rank, &axis));
  if (!one_axis) {
    weft_type rows = {.rank = 2, {op_volume(&whole, 0, axis), op_volume(&whole, axis, whole.rank)}};
    WEFT_TRY(onnx_reshape(im, x, rows));
    axis = 1;
  }
  WEFT_TRY(onnx_settle(im, x));
  int count = 0;
  for (int i = 0; i < x->type.rank; i++)
    if (x->axes[i] != axis) order[count++] = x->axes[i];
  order[count] = axis;
  WEFT_TRY(onnx_arrange(im, x, order));
  WEFT_TRY(onnx_evaluate(im, x));
  node.inputs = (int[]){x->tensor};
  node.input_count = 1;
  WEFT_TRY(onnx_move(im, node, x->type, x));
  return onnx_reshape(im, x, whole);
}

weft_status onnx_import_softmax(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  onnx_quant quant;
  WEFT_TRY(onnx_result_quant(im, 3, x.type.dtype, &quant));
  if (onnx_is_qlinear(im)) WEFT_TRY(onnx_quantized_input(im, 0, 1, &x));
  if (!quant.values.count || !onnx_is_dequantized(&x, quant.dtype)) {
    WEFT_TRY(softmax_along(im, (graph_node){.op = GRAPH_ONNX_FLOAT_SOFTMAX}, &x));
    return onnx_define_real(im, x, &quant);
  }
  graph_node node = {.op = GRAPH_ONNX_SOFTMAX, .input_quant = {x.dequantize.values}, .output_quant = quant.values};
  x = onnx_stored(im, x);
  WEFT_TRY(softmax_along(im, node, &x));
  return onnx_define_quantized(im, x, &quant);
}

weft_status onnx_reduce(onnx_importer *im, onnx_value *value, array_binary function, unsigned set) {
  WEFT_TRY(onnx_settle(im, value));
  WEFT_TRY(onnx_evaluate(im, value));
  int64_t ints[1 + WEFT_MAX_RANK] = {function};
  graph_node node = {.op = GRAPH_REDUCE, GRAPH_INPUTS(value->tensor), .ints = ints, .int_count = 1};
  weft_type type = value->type;
  for (int i = 0; i < type.rank; i++) {
    if (!(set >> value->axes[i] & 1)) continue;
    ints[node.int_count++] = i;
    type.shape[value->axes[i]] = 1;
  }
  return onnx_move(im, node, type, value);
}

static weft_status define_reduced(onnx_importer *im, onnx_value value, unsigned set) {
  weft_type type = {0};
  for (int i = 0; i < value.type.rank; i++)
    if (!(set >> i & 1) || onnx_int(im->node, "keepdims", 1)) type.shape[type.rank++] = value.type.shape[i];
  WEFT_TRY(onnx_reshape(im, &value, type));
  return onnx_define(im, 0, value);
}

weft_status onnx_import_reduce(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  onnx_list axes;
  unsigned set;
  WEFT_TRY(onnx_ints(im, "axes", 1, &axes));
  WEFT_TRY(onnx_axis_set(&axes, x.type.rank, &set));
  if (!set && !onnx_int(im->node, "noop_with_empty_axes", 0)) set = (1U << x.type.rank) - 1;
  double count = 1;
  for (int i = 0; i < x.type.rank; i++) count *= set >> i & 1 ? (double)x.type.shape[i] : 1;
  WEFT_TRY(onnx_reduce(im, &x, im->node->op->variant, set));
  if (onnx_is(im->node, "ReduceMean")) WEFT_TRY(onnx_binary_with(im, &x, ARRAY_DIVIDE, count));
  return define_reduced(im, x, set);
}

weft_status onnx_import_argmax(onnx_importer *im) {
  int axis, tensor;
  WEFT_TRY(onnx_dense(im, *onnx_input(im->node, 0), &tensor));
  weft_type type = onnx_tensor_type(im, tensor);
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), type.rank, &axis));
  type.dtype = WEFT_INT64;
  type.shape[axis] = 1;
  int64_t ints[] = {axis, im->node->op->variant, onnx_int(im->node, "select_last_index", 0) != 0};
  graph_node node = {.op = GRAPH_ARGMAX, GRAPH_INPUTS(tensor), .ints = ints, .int_count = 3};
  WEFT_TRY(onnx_emit(im, node, &type, &tensor));
  return define_reduced(im, onnx_plain(im, tensor), 1U << axis);
}
