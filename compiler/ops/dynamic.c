#include "compiler/ops/dynamic.h"

#include "compiler/ops/array.h"
#include "driver/base/arithmetic.h"
#include "weft_spec.h"

enum { LONGEST_ROW = 400 };

static int reduce_rows(builder *b, array_binary function, int x) {
  graph_node node = {.op = GRAPH_REDUCE, GRAPH_INPUTS(x), .reduce = {function, 1U << (builder_type(b, x).rank - 1)}};
  return builder_infer(b, node, WEFT_FLOAT32);
}

// Short rows first, so that the vector unit has many to work on, and each fits it.
static int extreme(builder *b, array_binary function, int x) {
  int64_t elements = builder_elements(b, x), length = most(1, least(LONGEST_ROW, elements / WEFT_VECTOR_ROWS));
  while (elements % length) length--;
  if (length == 1 || elements <= LONGEST_ROW)
    return reduce_rows(b, function, builder_reshape(b, x, (weft_type){.rank = 1, .shape = {elements}}));
  x = builder_reshape(b, x, (weft_type){.rank = 2, .shape = {elements / length, length}});
  return extreme(b, function, reduce_rows(b, function, x));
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
