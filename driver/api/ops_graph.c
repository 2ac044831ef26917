#include "driver/api/ops_graph.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/rewrites.h"
#include "driver/api/arguments.h"

static const char *argument_name(const ops_call *call, int argument) {
  static const char *const names[2][OPS_ARGUMENTS] = {{"a", "b", "c", "bias", "result"},
                                                      {"input", "kernel", "side_input", "bias", "result"}};
  return names[call->is_conv][argument];
}

static weft_status take_gemm_options(const weft_gemm_options *given, weft_gemm_options *options) {
  *options = weft_gemm_defaults();
  return given ? arguments_take_struct(options, sizeof *options, given, "weft_gemm_options") : WEFT_OK;
}

static weft_status take_conv_options(const weft_conv_options *given, weft_conv_options *options) {
  *options = weft_conv_defaults();
  return given ? arguments_take_struct(options, sizeof *options, given, "weft_conv_options") : WEFT_OK;
}

static weft_status read_dimensions(const weft_dot_dimensions *d, product_axes *axes) {
  OP_REQUIRE((unsigned)d->batch_count <= WEFT_MAX_RANK && (unsigned)d->contracting_count <= WEFT_MAX_RANK,
             "dimensions: expected 0 to %d batch and contracting axes, got %d and %d", WEFT_MAX_RANK, d->batch_count,
             d->contracting_count);
  axes->batch_count = d->batch_count;
  axes->contracting_count = d->contracting_count;
  for (int i = 0; i < d->batch_count; i++) {
    axes->batch[0][i] = d->a_batch[i];
    axes->batch[1][i] = d->b_batch[i];
  }
  for (int i = 0; i < d->contracting_count; i++) {
    axes->contracting[0][i] = d->a_contracting[i];
    axes->contracting[1][i] = d->b_contracting[i];
  }
  return WEFT_OK;
}

static weft_status read_layout(const char layout[8], const char *letters, const char *name, int64_t *order) {
  for (int i = 0; i < 4; i++) {
    const char *found = strnlen(layout, 8) == 4 ? strchr(layout, letters[i]) : NULL;
    OP_REQUIRE(found, "%s: expected an order of the letters %s, got \"%.8s\"", name, letters, layout);
    order[i] = found - layout;
  }
  return WEFT_OK;
}

static weft_status read_convolution(const weft_conv_options *o, product_convolution *conv) {
  WEFT_TRY(read_layout(o->input_layout, "NHWC", "input_layout", conv->input_order));
  WEFT_TRY(read_layout(o->kernel_layout, "OHWI", "kernel_layout", conv->kernel_order));
  WEFT_TRY(read_layout(o->result_layout, "NHWC", "result_layout", conv->result_order));
  conv->spatial_count = 2;
  conv->feature_groups = o->groups;
  conv->batch_groups = 1;
  for (int i = 0; i < 2; i++) {
    product_window *w = &conv->windows[i];
    w->stride = o->stride[i];
    w->before = o->pad_before[i];
    w->after = o->pad_after[i];
    w->input_dilation = 1;
    w->kernel_dilation = o->dilation[i];
  }
  return WEFT_OK;
}

static weft_status result_type(const ops_call *call, const weft_type *left, const weft_type *right, weft_type *result) {
  WEFT_TRY(weft_error_at(weft_type_check(left), "%s", argument_name(call, OPS_LEFT)));
  WEFT_TRY(weft_error_at(weft_type_check(right), "%s", argument_name(call, OPS_RIGHT)));
  weft_status status = call->is_conv ? product_conv_type(&call->conv, left, right, result)
                                     : product_dot_type(&call->axes, left, right, result);
  if (status == WEFT_OK) return WEFT_OK;
  char left_text[WEFT_TYPE_TEXT_BYTES], right_text[WEFT_TYPE_TEXT_BYTES];
  return weft_error_at(status, "%s is %s and %s is %s", argument_name(call, OPS_LEFT), weft_type_text(left, left_text),
                       argument_name(call, OPS_RIGHT), weft_type_text(right, right_text));
}

weft_status weft_gemm_result_type(const weft_gemm_options *options, const weft_type *a, const weft_type *b,
                                  weft_type *result) {
  REQUIRE(a);
  REQUIRE(b);
  REQUIRE(result);
  weft_gemm_options o;
  WEFT_TRY(take_gemm_options(options, &o));
  ops_call call = {0};
  WEFT_TRY(read_dimensions(&o.dimensions, &call.axes));
  return result_type(&call, a, b, result);
}

weft_status weft_conv_result_type(const weft_conv_options *options, const weft_type *input, const weft_type *kernel,
                                  weft_type *result) {
  REQUIRE(input);
  REQUIRE(kernel);
  REQUIRE(result);
  weft_conv_options o;
  WEFT_TRY(take_conv_options(options, &o));
  ops_call call = {.is_conv = true};
  WEFT_TRY(read_convolution(&o, &call.conv));
  return result_type(&call, input, kernel, result);
}

static weft_status read_argument(ops_call *call, int i, const weft_argument *argument) {
  const char *name = argument_name(call, i);
  OP_REQUIRE(argument || i == OPS_SIDE || i == OPS_BIAS, "%s: expected a tensor, got none", name);
  if (!argument) return WEFT_OK;
  const weft_type *type = &argument->tensor.type;
  WEFT_TRY(weft_error_at(weft_type_check(type), "%s", name));
  bool may_be_wide = i > OPS_RIGHT;
  OP_REQUIRE(op_is_8bit(type->dtype) || (may_be_wide && (type->dtype == WEFT_INT32 || type->dtype == WEFT_FLOAT32)),
             "%s: expected %s, got %s; %s", name, may_be_wide ? "int32, int8, uint8 or float32" : "int8 or uint8",
             weft_dtype_name(type->dtype), may_be_wide ? "make it int32" : "quantise or convert it to int8");
  call->has[i] = true;
  call->types[i].dtype = type->dtype;
  call->types[i].rank = type->rank;
  memcpy(call->types[i].shape, type->shape, type->rank * sizeof *type->shape);
  return WEFT_OK;
}

static weft_status check_shape(const ops_call *call, int i, weft_type expected) {
  char wanted[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  expected.dtype = call->types[i].dtype;
  OP_REQUIRE(!call->has[i] || weft_type_equal(&expected, &call->types[i]), "%s: expected %s, got %s",
             argument_name(call, i), weft_type_text(&expected, wanted), weft_type_text(&call->types[i], got));
  return WEFT_OK;
}

// The result's axis that a bias runs along, or -1 if it has none.
static int bias_axis(const ops_call *call) {
  return call->is_conv ? (int)call->conv.result_order[3] : call->types[OPS_RESULT].rank - 1;
}

static weft_status read_arguments(const weft_argument *const arguments[OPS_ARGUMENTS], ops_call *call) {
  const char *scale = call->is_conv ? "result_scale" : "alpha",
             *side_scale = call->is_conv ? "side_input_scale" : "beta";
  OP_REQUIRE(isfinite(call->scale), "%s: expected a finite number, got %g", scale, call->scale);
  OP_REQUIRE(isfinite(call->side_scale), "%s: expected a finite number, got %g", side_scale, call->side_scale);
  OP_REQUIRE(call->side_scale == 0 || arguments[OPS_SIDE],
             "%s is %g, but there is no %s; pass one, or make the scale 0", side_scale, call->side_scale,
             argument_name(call, OPS_SIDE));
  OP_REQUIRE((unsigned)call->activation <= WEFT_ACTIVATION_RELU6, "activation: %d is unknown", (int)call->activation);
  OP_REQUIRE(call->algorithm >= 0, "algorithm: expected 0 or an algorithm's id, got %d", call->algorithm);
  for (int i = 0; i < OPS_ARGUMENTS; i++) WEFT_TRY(read_argument(call, i, arguments[i]));
  weft_type expected;
  WEFT_TRY(result_type(call, &call->types[OPS_LEFT], &call->types[OPS_RIGHT], &expected));
  WEFT_TRY(check_shape(call, OPS_RESULT, expected));
  WEFT_TRY(check_shape(call, OPS_SIDE, expected));
  int axis = bias_axis(call);
  WEFT_TRY(check_shape(call, OPS_BIAS, (weft_type){.rank = 1, .shape = {axis < 0 ? 1 : expected.shape[axis]}}));
  if (call->side_scale == 0) call->has[OPS_SIDE] = false;
  return WEFT_OK;
}

weft_status ops_describe_gemm(const weft_gemm_options *options, const weft_argument *const arguments[OPS_ARGUMENTS],
                              ops_call *call) {
  weft_gemm_options o;
  WEFT_TRY(take_gemm_options(options, &o));
  if (o.alpha_imag != 0)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "alpha_imag is %g, but the array has no complex numbers; make alpha real",
                     o.alpha_imag);
  OP_REQUIRE((unsigned)o.precision <= WEFT_PRECISION_HIGHEST, "precision: %d is unknown", (int)o.precision);
  memset(call, 0, sizeof *call);
  call->scale = o.alpha;
  call->side_scale = o.beta;
  call->activation = o.activation;
  call->algorithm = o.algorithm;
  WEFT_TRY(read_dimensions(&o.dimensions, &call->axes));
  return read_arguments(arguments, call);
}

weft_status ops_describe_conv(const weft_conv_options *options, const weft_argument *const arguments[OPS_ARGUMENTS],
                              ops_call *call) {
  weft_conv_options o;
  WEFT_TRY(take_conv_options(options, &o));
  memset(call, 0, sizeof *call);
  call->is_conv = true;
  call->scale = o.result_scale;
  call->side_scale = o.side_input_scale;
  call->activation = o.activation;
  call->algorithm = o.algorithm;
  WEFT_TRY(read_convolution(&o, &call->conv));
  return read_arguments(arguments, call);
}

static bool is_int32(double value) { return value == rint(value) && value >= INT32_MIN && value <= INT32_MAX; }

static weft_dtype working_dtype(const ops_call *call) {
  bool whole = is_int32(call->scale) && is_int32(call->side_scale);
  for (int i = OPS_SIDE; i < OPS_ARGUMENTS; i++) whole &= !call->has[i] || call->types[i].dtype != WEFT_FLOAT32;
  return whole ? WEFT_INT32 : call->types[OPS_RESULT].dtype == WEFT_INT32 ? WEFT_FLOAT64 : WEFT_FLOAT32;
}

static int scaled(builder *b, int x, weft_dtype dtype, double scale) {
  x = builder_convert(b, x, dtype);
  return scale == 1 ? x : builder_binary_with(b, ARRAY_MULTIPLY, x, scale);
}

static int add_bias(builder *b, const ops_call *call, int x, int bias) {
  weft_type shape = call->types[OPS_RESULT];
  for (int axis = 0; axis < shape.rank; axis++)
    if (axis != bias_axis(call)) shape.shape[axis] = 1;
  return builder_binary(b, ARRAY_ADD, x, builder_convert(b, builder_reshape(b, bias, shape), builder_dtype(b, x)));
}

static int saturate(builder *b, int x, weft_dtype dtype) {
  if (array_is_float(builder_dtype(b, x)) && dtype != WEFT_FLOAT32)
    x = builder_unary(b, ARRAY_ROUND_EVEN, x);
  else if (op_is_8bit(dtype))
    x = builder_binary_with(b, ARRAY_MINIMUM, builder_binary_with(b, ARRAY_MAXIMUM, x, op_lowest(dtype)),
                            op_highest(dtype));
  return builder_convert(b, x, dtype);
}

weft_status ops_build_graph(const ops_call *call, graph **built) {
  builder b;
  WEFT_TRY(builder_start(&b));
  b.source = call->is_conv ? "conv" : "gemm";
  int inputs[OPS_RESULT] = {0};
  for (int i = 0; i < OPS_RESULT; i++)
    if (call->has[i]) inputs[i] = builder_input(&b, argument_name(call, i), call->types[i]);
  int x = call->is_conv ? product_conv(&b, &call->conv, inputs[OPS_LEFT], inputs[OPS_RIGHT], WEFT_INT32)
                        : product_dot(&b, &call->axes, inputs[OPS_LEFT], inputs[OPS_RIGHT], WEFT_INT32);
  weft_dtype dtype = working_dtype(call);
  x = scaled(&b, x, dtype, call->scale);
  // Integer sums may be reordered, and the core adds a bias that comes first.
  if (call->has[OPS_BIAS] && dtype == WEFT_INT32) x = add_bias(&b, call, x, inputs[OPS_BIAS]);
  if (call->has[OPS_SIDE]) x = builder_binary(&b, ARRAY_ADD, x, scaled(&b, inputs[OPS_SIDE], dtype, call->side_scale));
  if (call->has[OPS_BIAS] && dtype != WEFT_INT32) x = add_bias(&b, call, x, inputs[OPS_BIAS]);
  if (call->activation != WEFT_ACTIVATION_NONE) x = builder_binary_with(&b, ARRAY_MAXIMUM, x, 0);
  if (call->activation == WEFT_ACTIVATION_RELU6) x = builder_binary_with(&b, ARRAY_MINIMUM, x, 6);
  builder_output(&b, saturate(&b, x, call->types[OPS_RESULT].dtype));
  fuse_epilogues(&b);
  return builder_finish(&b, built);
}
