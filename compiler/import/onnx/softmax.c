// Softmax, in float and on bytes.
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
  node.rule = GRAPH_RULE_ONNX, node.softmax.beta = 1;
  WEFT_TRY(onnx_move(im, node, x->type, x));
  return onnx_reshape(im, x, whole);
}

weft_status onnx_import_softmax(onnx_importer *im) {
  onnx_value x;
  onnx_quant quant;
  WEFT_TRY(onnx_unary_operand(im, &x, &quant));
  graph_op in_float = onnx_is(im->node, "LogSoftmax") ? GRAPH_LOG_SOFTMAX : GRAPH_SOFTMAX;
  if (in_float == GRAPH_LOG_SOFTMAX || !quant.values.count || !onnx_is_dequantized(&x, quant.dtype)) {
    WEFT_TRY(softmax_along(im, (graph_node){.op = in_float}, &x));
    return onnx_define_real(im, x, &quant);
  }
  graph_node node = {.op = GRAPH_SOFTMAX, .input_quant = {x.dequantize.values}, .output_quant = quant.values};
  x = onnx_stored(im, x);
  WEFT_TRY(softmax_along(im, node, &x));
  return onnx_define_quantized(im, x, &quant);
}
