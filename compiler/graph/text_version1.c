#include "compiler/graph/text_version1.h"

#include <string.h>

#include "compiler/graph/attribute.h"
#include "driver/base/kernels/registry.h"

const version1_operator version1_operators[] = {
    {"conv", .op = GRAPH_CONV},
    {"matmul", .op = GRAPH_MATMUL},
    {"add", .op = GRAPH_ADD},
    {"subtract", .op = GRAPH_SUBTRACT},
    {"multiply", .op = GRAPH_MULTIPLY},
    {"squared_difference", .op = GRAPH_SQUARED_DIFFERENCE},
    {"max_pool", .op = GRAPH_MAX_POOL},
    {"average_pool", GRAPH_AVERAGE_POOL, {"counts_padding"}, .ints_optional = true},
    {"mean", GRAPH_MEAN, {"sum"}, .ints_optional = true},
    {"pad", GRAPH_PAD, {"before", "after"}, .by_axis = true},
    {"concat", GRAPH_CONCAT, .ints = {"axis"}},
    {"table", .op = GRAPH_TABLE},
    {"reshape", .op = GRAPH_RESHAPE},
    {"transpose", GRAPH_TRANSPOSE, .ints = {"order"}},
    {"slice", GRAPH_SLICE, .ints = {"first", "step"}},
    {"broadcast", GRAPH_BROADCAST, {"places"}, .ints_optional = true},
    {"spread", GRAPH_SPREAD, .ints = {"before", "after", "between"}},
    {"iota", GRAPH_IOTA, .ints = {"axis"}},
    {"convert", .op = GRAPH_CONVERT},
    {"unary", GRAPH_UNARY, .ints = {"function"}},
    {"binary", GRAPH_BINARY, .ints = {"function"}},
    {"compare", GRAPH_COMPARE, .ints = {"function"}},
    {"select", .op = GRAPH_SELECT},
    {"clamp", .op = GRAPH_CLAMP},
    {"fma", .op = GRAPH_FMA},
    {"reduce", GRAPH_REDUCE, .ints = {"function", "axes"}},
    {"argmax", GRAPH_ARGMAX, .ints = {"axis", "least", "last_of_equals"}},
    {"reduce_window",
     GRAPH_REDUCE_WINDOW,
     {"function", "size", "stride", "dilation", "before", "after"},
     .by_axis = true},
    {"gather", GRAPH_GATHER, .ints = {"axis"}},
    {"gather_slices", GRAPH_GATHER_SLICES, .ints = {"axes", "shape"}},
    {"reinterpret", .op = GRAPH_REINTERPRET},
    {"quantize", GRAPH_QUANTIZE, {"axis"}, .ints_optional = true},
    {"dequantize", GRAPH_DEQUANTIZE, {"axis"}, .ints_optional = true},
    {"softmax", .op = GRAPH_SOFTMAX},
    {"l2_normalize", .op = GRAPH_L2_NORMALIZE},
    {"onnx_softmax", .op = GRAPH_SOFTMAX},
    {"onnx_float_softmax", .op = GRAPH_SOFTMAX},
    {"onnx_log_softmax", .op = GRAPH_LOG_SOFTMAX},
    {"onnx_sigmoid", GRAPH_UNARY, .function = ARRAY_LOGISTIC_ONNX},
    {"onnx_tanh", GRAPH_UNARY, .function = ARRAY_TANH_ONNX},
    {"onnx_row_sum", GRAPH_ONNX_ROW_SUM, {"apart"}, .ints_optional = true},
    {0},
};

static const op_attribute *find_attribute(graph_op op, const char *name) {
  const op_attribute *attribute = op_descriptors[op]->attributes;
  while (strcmp(attribute->name, name) != 0) attribute++;
  return attribute;
}

// Lists called `axes` were as long as the others left room for.
static int length_of(const op_attribute *attribute, int rank, int count) {
  if (attribute->kind == OP_IS_SET) return count - 1;
  return strcmp(attribute->name, "axes") == 0 ? count - rank : attribute->count > 1 ? rank : 1;
}

static weft_status take_ints(const version1_operator *op, int rank, const int64_t *ints, int count, graph_node *node) {
  int names = 0, taken = 0, scalars = 0;
  while (names < (int)(sizeof op->ints / sizeof *op->ints) && op->ints[names]) names++;
  for (int n = 0; n < names; n++) {
    const op_attribute *attribute = find_attribute(op->op, op->ints[n]);
    int length = length_of(attribute, rank, count);
    bool woven = op->by_axis && attribute->count > 1;
    scalars += !woven;
    int64_t values[WEFT_MAX_RANK];
    OP_REQUIRE(length >= 0 && length <= WEFT_MAX_RANK, "%s cannot have %d ints", op->name, count);
    for (int i = 0; i < length; i++, taken++) {
      int at = woven ? n + i * (names - scalars) : taken;
      OP_REQUIRE(at < count, "%s needs more than %d ints", op->name, count);
      values[i] = attribute->kind == OP_IS_FLAG ? ints[at] != 0 : ints[at];
    }
    WEFT_TRY(attribute_set_integers(node, attribute, values, length));
  }
  OP_REQUIRE(taken == count || !names || op->ints_optional, "%s needs %d ints, not %d", op->name, taken, count);
  return WEFT_OK;
}

weft_status version1_migrate(const version1_operator *op, int rank, const int64_t *ints, int count, const double *real,
                             graph_node *node) {
  bool named_onnx = strncmp(op->name, "onnx_", strlen("onnx_")) == 0;
  if (op->op == GRAPH_SOFTMAX || op->op == GRAPH_LOG_SOFTMAX)
    node->rule = named_onnx ? GRAPH_RULE_ONNX : GRAPH_RULE_TFLITE;
  if (op->op == GRAPH_SOFTMAX && real && !named_onnx) node->softmax.beta = *real;
  if (op->op == GRAPH_UNARY) node->unary.function = op->function;
  if (op->op == GRAPH_BROADCAST) node->broadcast.placed = count > 0;
  return count == 0 && op->ints_optional ? WEFT_OK : take_ints(op, rank, ints, count, node);
}
