// Element-wise arithmetic and reductions.
#include "compiler/import/tflite/convert.h"
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics.h"

enum { BINARY_FUSED = 0, REDUCE_KEEP_AXES = 0 };

static array_binary binary_function(tflite_code code) {
  switch (code) {
    case TFLITE_SUB:
    case TFLITE_SQUARED_DIFFERENCE: return ARRAY_SUBTRACT;
    case TFLITE_MUL:
    case TFLITE_REDUCE_PROD: return ARRAY_MULTIPLY;
    case TFLITE_DIV: return ARRAY_DIVIDE;
    case TFLITE_POW: return ARRAY_POWER;
    case TFLITE_MAXIMUM:
    case TFLITE_REDUCE_MAX: return ARRAY_MAXIMUM;
    case TFLITE_MINIMUM:
    case TFLITE_REDUCE_MIN: return ARRAY_MINIMUM;
    default: return ARRAY_ADD;
  }
}

// Only these commute with quantisation, and so work on stored values.
static bool only_compares(array_binary function) { return function == ARRAY_MAXIMUM || function == ARRAY_MINIMUM; }

static weft_status need_plain(const tflite_value *x) {
  bool quantized = op_is_8bit(x->type.dtype) || (x->type.dtype == WEFT_INT16 && x->quant.count);
  OP_SUPPORTS(!quantized, "has no kernel for quantised %s", weft_dtype_name(x->type.dtype));
  return WEFT_OK;
}

static weft_status quantized_binary(const tflite_op *op, graph_op kind) {
  const tflite_value *a = &op->inputs[0], *b = &op->inputs[1];
  graph_node node = {.op = kind, GRAPH_INPUTS(a->index, b->index), .input_quant[1] = b->quant};
  WEFT_TRY(tflite_quantize_node(op, BINARY_FUSED, &node));
  WEFT_TRY(tflite_need_quantized(op, b));
  OP_REQUIRE(kind == GRAPH_MULTIPLY || numerics_tflite_add_scale(&node).shift <= 0, "the output's scale is too small");
  weft_type type;
  WEFT_TRY(op_broadcast(&a->type, &b->type, &type));
  return tflite_emit(op, node, type, op->outputs);
}

static weft_status convert_binary(const tflite_op *op) {
  tflite_value x = op->inputs[0], other = op->inputs[1];
  if (op_is_8bit(x.type.dtype)) {
    if (op->code == TFLITE_ADD) return quantized_binary(op, GRAPH_ADD);
    if (op->code == TFLITE_SUB) return quantized_binary(op, GRAPH_SUBTRACT);
    if (op->code == TFLITE_MUL) return quantized_binary(op, GRAPH_MULTIPLY);
    if (op->code == TFLITE_SQUARED_DIFFERENCE) return quantized_binary(op, GRAPH_SQUARED_DIFFERENCE);
  }
  array_binary function = binary_function(op->code);
  if (!only_compares(function)) WEFT_TRY(need_plain(&x));
  float low, high;
  WEFT_TRY(tflite_fused_range(op, BINARY_FUSED, &low, &high));
  if (array_is_integer(other.type.dtype) && (function == ARRAY_DIVIDE || function == ARRAY_POWER))
    WEFT_TRY(tflite_guard(op, function == ARRAY_DIVIDE ? ARRAY_DIVISOR : ARRAY_EXPONENT, &other));
  WEFT_TRY(tflite_combine(op, function, &x, &other));
  if (op->code == TFLITE_SQUARED_DIFFERENCE) WEFT_TRY(tflite_combine(op, ARRAY_MULTIPLY, &x, &x));
  WEFT_TRY(tflite_clamp_float(op, &x, low, high));
  return tflite_finish(op, x, x.type);
}

weft_status tflite_binary(const tflite_op *op) { return tflite_prefer_table(op, convert_binary); }

// The kernel rounds the root to float32 before it divides.
static weft_status reciprocal_root(const tflite_op *op, tflite_value x) {
  OP_SUPPORTS(x.type.dtype == WEFT_FLOAT32, "has no kernel for %s", weft_dtype_name(x.type.dtype));
  WEFT_TRY(tflite_emit(op, (graph_node){.op = GRAPH_UNARY, GRAPH_INPUTS(x.index), .unary = {ARRAY_SQRT}}, x.type, &x));
  WEFT_TRY(tflite_constant(op, (weft_type){.dtype = WEFT_FLOAT32}, &(float){1}, op->outputs));
  return tflite_combine(op, ARRAY_DIVIDE, op->outputs, &x);
}

weft_status tflite_unary(const tflite_op *op) {
  static const struct {
    tflite_code code;
    array_unary function;
  } functions[] = {
      {TFLITE_NEG, ARRAY_NEGATE}, {TFLITE_ABS, ARRAY_ABS},           {TFLITE_FLOOR, ARRAY_FLOOR},
      {TFLITE_CEIL, ARRAY_CEIL},  {TFLITE_SQRT, ARRAY_SQRT},         {TFLITE_ROUND, ARRAY_ROUND_EVEN},
      {TFLITE_EXP, ARRAY_EXP},    {TFLITE_LOG, ARRAY_LOG},           {TFLITE_TANH, ARRAY_TANH},
      {TFLITE_SIN, ARRAY_SIN},    {TFLITE_LOGISTIC, ARRAY_LOGISTIC}, {TFLITE_COS, ARRAY_COS},
  };
  tflite_value x = op->inputs[0];
  WEFT_TRY(need_plain(&x));
  if (op->code == TFLITE_RSQRT) return reciprocal_root(op, x);
  if (op->code == TFLITE_SQUARE) {
    WEFT_TRY(tflite_combine(op, ARRAY_MULTIPLY, &x, &op->inputs[0]));
    return tflite_finish(op, x, x.type);
  }
  for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
    if (functions[i].code != op->code) continue;
    graph_node node = {.op = GRAPH_UNARY, GRAPH_INPUTS(x.index), .unary = {functions[i].function}};
    return tflite_emit(op, node, x.type, op->outputs);
  }
  // What is left has only a quantised kernel.
  return tflite_need_quantized(op, &x);
}

weft_status tflite_cast(const tflite_op *op) {
  op->outputs[0] = op->inputs[0];
  return tflite_convert(op, op->outputs, op->declared->type.dtype);
}

static weft_type without_axes(weft_type type, unsigned axes, bool keep) {
  int rank = 0;
  for (int i = 0; i < type.rank; i++) {
    bool reduced = axes >> i & 1;
    if (keep || !reduced) type.shape[rank++] = reduced ? 1 : type.shape[i];
  }
  type.rank = rank;
  return type;
}

// Brings x to [N, H, W, C], where H and W are the axes to reduce.
static weft_status arrange_as_image(const tflite_op *op, tflite_value *x, unsigned axes) {
  int rank = x->type.rank, count = __builtin_popcount(axes), first = axes ? __builtin_ctz(axes) : 0;
  if (axes >> first != (1U << count) - 1) {
    int64_t order[WEFT_MAX_RANK];
    for (int i = 0, reduced = 0, kept = count; i < rank; i++) order[axes >> i & 1 ? reduced++ : kept++] = i;
    WEFT_TRY(tflite_transpose(op, x, order));
    first = 0;
  }
  int end = first + count, last = count ? end - 1 : end;
  weft_type image = {.rank = 4,
                     .shape = {op_volume(&x->type, 0, first), op_volume(&x->type, first, last),
                               op_volume(&x->type, last, end), op_volume(&x->type, end, rank)}};
  return tflite_reshape(op, x, image);
}

static weft_status reduce_as_pool(const tflite_op *op, unsigned axes, weft_type result) {
  graph_node node = {.op = op->code == TFLITE_REDUCE_MAX ? GRAPH_MAX_POOL : GRAPH_MEAN};
  node.mean.sum = op->code == TFLITE_SUM;
  WEFT_TRY(tflite_quantize_node(op, GRAPH_NONE, &node));
  tflite_value x = op->inputs[0];
  WEFT_TRY(arrange_as_image(op, &x, axes));
  int input = x.index;
  node.inputs = &input;
  node.input_count = 1;
  if (node.op == GRAPH_MEAN) return tflite_emit(op, node, result, op->outputs);
  const int64_t *image = x.type.shape;
  node.window = (graph_window){.kernel = {(int32_t)image[1], (int32_t)image[2]}, .stride = {1, 1}, .dilation = {1, 1}};
  WEFT_TRY(tflite_emit(op, node, (weft_type){result.dtype, 4, {image[0], 1, 1, image[3]}}, &x));
  return tflite_finish(op, x, result);
}

static weft_status reduce_on_host(const tflite_op *op, unsigned axes, weft_type result) {
  tflite_value x = op->inputs[0], divisor;
  array_binary function = binary_function(op->code);
  if (!only_compares(function)) WEFT_TRY(need_plain(&x));
  int64_t cells = 1;
  graph_node node = {.op = GRAPH_REDUCE, GRAPH_INPUTS(x.index), .reduce = {function, axes}};
  for (int i = 0; i < x.type.rank; i++) {
    if (!(axes >> i & 1)) continue;

    cells *= x.type.shape[i];
  }
  WEFT_TRY(tflite_emit(op, node, result, &x));
  if (op->code == TFLITE_MEAN) {
    OP_SUPPORTS(result.dtype == WEFT_FLOAT32, "has no kernel for %s", weft_dtype_name(result.dtype));
    WEFT_TRY(tflite_constant(op, (weft_type){.dtype = WEFT_FLOAT32}, &(float){(float)cells}, &divisor));
    WEFT_TRY(tflite_combine(op, ARRAY_DIVIDE, &x, &divisor));
  }
  return tflite_finish(op, x, result);
}

weft_status tflite_reduce(const tflite_op *op) {
  const weft_type *x = &op->inputs[0].type;
  unsigned axes;
  WEFT_TRY(tflite_axis_set(op, &axes));
  weft_type result = without_axes(*x, axes, tflite_byte_option(op, REDUCE_KEEP_AXES));
  bool pools = op->code == TFLITE_MEAN || op->code == TFLITE_SUM || op->code == TFLITE_REDUCE_MAX;
  bool as_pool = pools && op_is_8bit(x->dtype) && op->inputs[0].quant.count;
  return (as_pool ? reduce_as_pool : reduce_on_host)(op, axes, result);
}

weft_status tflite_arg_max(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  int64_t given;
  int axis;
  WEFT_TRY(tflite_need_index_type(op));
  WEFT_TRY(tflite_exact_integers(op, 1, 1, &given));
  WEFT_TRY(op_axis(given, x->type.rank, &axis));
  weft_type type = without_axes(x->type, 1U << axis, false);
  type.dtype = op->declared->type.dtype;
  graph_node node = {.op = GRAPH_ARGMAX, GRAPH_INPUTS(x->index), .argmax = {axis, op->code == TFLITE_ARG_MIN, 0}};
  return tflite_emit(op, node, type, op->outputs);
}
