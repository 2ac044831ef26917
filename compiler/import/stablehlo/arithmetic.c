// Constants, element-wise operators and the two products.
#include <math.h>
#include <string.h>

#include "compiler/import/stablehlo/cpu_rounding.h"
#include "compiler/import/stablehlo/translate.h"
#include "compiler/ops/products.h"

static int constant(const operation *o) {
  vhlo_literal literal;
  if (!builder_try(o->b, vhlo_tensor(o->module, o->op, 0, &literal))) return BUILDER_FAILED;
  weft_type stored = literal.splat ? (weft_type){.dtype = literal.type.dtype} : literal.type;
  return builder_broadcast(o->b, builder_constant(o->b, stored, literal.data), literal.type);
}

static int convert(const operation *o) { return builder_convert(o->b, operand(o, 0), o->type.dtype); }

static int unary(const operation *o) { return builder_unary(o->b, o->function, operand(o, 0)); }

int translate_binary(const operation *o) { return cpu_binary(o->b, o->function, operand(o, 0), operand(o, 1)); }

// Where the sign is set, a greater magnitude must give a lesser integer.
int total_order(builder *b, int x) {
  weft_type type = builder_type(b, x);
  if (!array_is_float(type.dtype)) return x;
  type.dtype = type.dtype == WEFT_FLOAT32 ? WEFT_INT32 : WEFT_INT64;
  int bits = builder_node(b, (graph_node){.op = GRAPH_REINTERPRET, GRAPH_INPUTS(x)}, type);
  int signs = builder_binary_with(b, ARRAY_SHIFT_RIGHT_ARITHMETIC, bits, type.dtype == WEFT_INT32 ? 31 : 63);
  return builder_binary(b, ARRAY_XOR, bits, builder_binary_with(b, ARRAY_SHIFT_RIGHT_LOGICAL, signs, 1));
}

int comparable(const operation *comparison, int x) {
  enum { TYPE = 0, TOTAL_ORDER = 2 };
  return attribute_int(comparison, TYPE) == TOTAL_ORDER ? total_order(comparison->b, x) : x;
}

// array_comparison has StableHLO's order.
static int compare(const operation *o) {
  enum { DIRECTION = 1 };
  int left = comparable(o, operand(o, 0));
  return builder_compare(o->b, attribute_int(o, DIRECTION), left, comparable(o, operand(o, 1)));
}

// The vector unit has a square root and a division, but not the C library's reciprocal root.
static int reciprocal_root(const operation *o) {
  if (o->type.dtype != WEFT_FLOAT32) return builder_unary(o->b, ARRAY_RSQRT, operand(o, 0));
  int root = builder_unary(o->b, ARRAY_SQRT, operand(o, 0));
  return builder_binary(o->b, ARRAY_DIVIDE, builder_scalar(o->b, WEFT_FLOAT32, 1), root);
}

static int is_finite(const operation *o) {
  return builder_compare(o->b, ARRAY_LESS, builder_unary(o->b, ARRAY_ABS, operand(o, 0)),
                         builder_scalar(o->b, builder_dtype(o->b, operand(o, 0)), INFINITY));
}

static int select_values(const operation *o) {
  double holds;
  if (builder_is_scalar(o->b, operand(o, 0), &holds)) return operand(o, holds != 0 ? 1 : 2);
  return builder_select(o->b, operand(o, 0), operand(o, 1), operand(o, 2));
}

static int clamp(const operation *o) {
  return builder_map(o->b, (graph_node){.op = GRAPH_CLAMP, GRAPH_INPUTS(operand(o, 1), operand(o, 0), operand(o, 2))},
                     o->type.dtype);
}

// A product that the array refuses runs in floats only if it asks to, so that none is slow by oversight.
static int float_dot(const operation *o, const product_axes *axes, bool is_asked) {
  int sums = product_dot(o->b, axes, operand(o, 0), operand(o, 1), WEFT_FLOAT32);
  if (o->b->status != WEFT_UNSUPPORTED) return sums;
  if (!is_asked) {
    weft_set_error("%s. With precision=\"highest\" it runs in float32 on the vector unit", weft_last_error());
    return BUILDER_FAILED;
  }
  o->b->status = WEFT_OK;
  return product_float_dot(o->b, axes, operand(o, 0), builder_convert(o->b, operand(o, 1), WEFT_FLOAT32));
}

static int dot_general(const operation *o) {
  enum { LEFT_BATCH, LEFT_CONTRACTING, PRECISION, RIGHT_BATCH, RIGHT_CONTRACTING };
  vhlo_ints batch[2] = {attribute_list(o, LEFT_BATCH, -1)}, contracting[2] = {attribute_list(o, LEFT_CONTRACTING, -1)};
  batch[1] = attribute_list(o, RIGHT_BATCH, batch[0].count);
  contracting[1] = attribute_list(o, RIGHT_CONTRACTING, contracting[0].count);
  product_axes axes = {.batch_count = batch[0].count, .contracting_count = contracting[0].count};
  for (int side = 0; side < 2; side++) {
    memcpy(axes.batch[side], batch[side].at, sizeof axes.batch[side]);
    memcpy(axes.contracting[side], contracting[side].at, sizeof axes.contracting[side]);
  }
  bool is_float = builder_dtype(o->b, operand(o, 0)) == WEFT_FLOAT32 && o->type.dtype == WEFT_FLOAT32;
  if (is_float && o->b->status == WEFT_OK)
    return float_dot(o, &axes, vhlo_is_highest_precision(o->module, o->op, PRECISION));
  return product_dot(o->b, &axes, operand(o, 0), operand(o, 1), o->type.dtype);
}

static void read_order(const operation *o, int first, int spatial, int last, int spatial_count, int64_t *order) {
  order[0] = attribute_int(o, first);
  memcpy(order + 1, attribute_list(o, spatial, spatial_count).at, spatial_count * sizeof *order);
  order[spatial_count + 1] = attribute_int(o, last);
}

static int convolution(const operation *o) {
  enum { BATCH_GROUPS, FEATURE_GROUPS, INPUT_BATCH, INPUT_FEATURE, INPUT_SPATIAL, KERNEL_INPUT, KERNEL_OUTPUT };
  enum { KERNEL_SPATIAL = KERNEL_OUTPUT + 1, INPUT_DILATION, RESULT_BATCH, RESULT_FEATURE, RESULT_SPATIAL, PADDING };
  enum { PRECISION = PADDING + 1, KERNEL_DILATION, REVERSAL, STRIDES };
  int count = attribute_list(o, INPUT_SPATIAL, -1).count;
  if (count > PRODUCT_MAX_SPATIAL)
    return BUILDER_FAIL(o->b, WEFT_UNSUPPORTED, "it has more spatial axes than the limit of %d", PRODUCT_MAX_SPATIAL);
  product_convolution conv = {count, .feature_groups = attribute_int(o, FEATURE_GROUPS)};
  conv.batch_groups = attribute_int(o, BATCH_GROUPS);
  read_order(o, INPUT_BATCH, INPUT_SPATIAL, INPUT_FEATURE, count, conv.input_order);
  read_order(o, KERNEL_OUTPUT, KERNEL_SPATIAL, KERNEL_INPUT, count, conv.kernel_order);
  read_order(o, RESULT_BATCH, RESULT_SPATIAL, RESULT_FEATURE, count, conv.result_order);
  vhlo_ints strides = attribute_list(o, STRIDES, count), padding = attribute_list(o, PADDING, 2 * count);
  vhlo_ints input = attribute_list(o, INPUT_DILATION, count), kernel = attribute_list(o, KERNEL_DILATION, count);
  vhlo_ints reversal = attribute_list(o, REVERSAL, count);
  for (int i = 0; i < count; i++)
    conv.windows[i] = (product_window){strides.at[i], padding.at[2 * i], padding.at[2 * i + 1],
                                       input.at[i],   kernel.at[i],      reversal.at[i]};
  return product_conv(o->b, &conv, operand(o, 0), operand(o, 1), o->type.dtype);
}

#define UNARY(name, function) \
  { name, 1, unary, ARRAY_##function }
#define BINARY(name, function) \
  { name, 2, translate_binary, ARRAY_##function }

const translation arithmetic_translations[] = {
    {"constant", 0, constant, 0},
    {"convert", 1, convert, 0},
    {"compare", 2, compare, 0},
    {"is_finite", 1, is_finite, 0},
    {"select", 3, select_values, 0},
    {"clamp", 3, clamp, 0},
    {"dot_general", 2, dot_general, 0},
    {"convolution", 2, convolution, 0},
    UNARY("negate", NEGATE),
    UNARY("abs", ABS),
    UNARY("sign", SIGN),
    UNARY("not", NOT),
    UNARY("floor", FLOOR),
    UNARY("ceil", CEIL),
    UNARY("round_nearest_even", ROUND_EVEN),
    UNARY("round_nearest_afz", ROUND_AWAY),
    UNARY("sqrt", SQRT),
    {"rsqrt", 1, reciprocal_root, 0},
    UNARY("exponential", EXP_XLA),
    UNARY("exponential_minus_one", EXPM1),
    UNARY("log", LOG),
    UNARY("log_plus_one", LOG1P),
    UNARY("tanh", TANH_XLA),
    UNARY("logistic", LOGISTIC),
    UNARY("sine", SIN),
    UNARY("cosine", COS),
    BINARY("add", ADD),
    BINARY("subtract", SUBTRACT),
    BINARY("multiply", MULTIPLY),
    BINARY("divide", DIVIDE),
    BINARY("remainder", REMAINDER),
    BINARY("power", POWER),
    BINARY("maximum", MAXIMUM),
    BINARY("minimum", MINIMUM),
    BINARY("and", AND),
    BINARY("or", OR),
    BINARY("xor", XOR),
    BINARY("shift_left", SHIFT_LEFT),
    BINARY("shift_right_arithmetic", SHIFT_RIGHT_ARITHMETIC),
    BINARY("shift_right_logical", SHIFT_RIGHT_LOGICAL),
    {0},
};
