#include "compiler/ops/dynamic.h"

#include "compiler/ops/move.h"
#include "driver/base/arithmetic.h"
#include "weft_spec.h"

enum { LONGEST_ROW = 400 };

// Short rows first, so that the vector unit has many to work on, and each fits it.
static int extreme(builder *b, array_binary function, int x) {
  int64_t elements = builder_elements(b, x), length = most(1, least(LONGEST_ROW, elements / WEFT_VECTOR_ROWS));
  while (elements % length) length--;
  if (length == 1 || elements <= LONGEST_ROW)
    return builder_reduce(b, function, builder_reshape(b, x, BUILDER_SHAPE(elements)), 1 << 0, false);
  x = builder_reshape(b, x, BUILDER_SHAPE(elements / length, length));
  return extreme(b, function, builder_reduce(b, function, x, 1 << 1, false));
}

dynamic_tensors builder_dynamic_quantize(builder *b, int x) {
  int least = extreme(b, ARRAY_MINIMUM, x), greatest = extreme(b, ARRAY_MAXIMUM, x);
  graph_node node = {.op = GRAPH_DYNAMIC_QUANTIZE, GRAPH_INPUTS(least, greatest), .dynamic_quantize = {DYNAMIC_SCALE}};
  dynamic_tensors made = {.scale = builder_infer(b, node, WEFT_FLOAT32)};
  node.dynamic_quantize.result = DYNAMIC_ZERO;
  made.zero = builder_infer(b, node, WEFT_UINT8);
  node = (graph_node){.op = GRAPH_QUANTIZE, GRAPH_INPUTS(x, made.scale, made.zero), .rule = GRAPH_RULE_ONNX};
  made.bytes = builder_infer(b, node, WEFT_UINT8);
  return made;
}
