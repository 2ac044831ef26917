// Convolutions. Inside, images are [batch, spatial..., features] and kernels [outputs, spatial..., inputs].
#include "compiler/ops/move.h"
#include "compiler/ops/operands.h"
#include "compiler/ops/products.h"

static weft_status check_order(const int64_t *order, int rank, const char *name) {
  for (int axis = 0, seen = 0; axis < rank; seen |= 1 << order[axis++])
    OP_REQUIRE(order[axis] >= 0 && order[axis] < rank && !(seen >> order[axis] & 1),
               "the %s's layout does not name each axis once", name);
  return WEFT_OK;
}

static int64_t window_outputs(const product_window *w, int64_t input, int64_t kernel) {
  int64_t padded = (input ? (input - 1) * w->input_dilation + 1 : 0) + w->before + w->after;
  int64_t span = kernel ? (kernel - 1) * w->kernel_dilation + 1 : 0;
  return padded <= 0 || padded < span ? 0 : (padded - span) / w->stride + 1;
}

weft_status product_conv_type(const product_convolution *conv, const weft_type *input, const weft_type *kernel,
                              weft_type *result) {
  int rank = conv->spatial_count + 2;
  OP_REQUIRE(input->rank == rank && kernel->rank == rank, "the input and kernel have ranks %d and %d, expected %d",
             input->rank, kernel->rank, rank);
  WEFT_TRY(check_order(conv->input_order, rank, "input"));
  WEFT_TRY(check_order(conv->kernel_order, rank, "kernel"));
  WEFT_TRY(check_order(conv->result_order, rank, "result"));
  long long batch = input->shape[conv->input_order[0]], features = input->shape[conv->input_order[rank - 1]];
  long long outputs = kernel->shape[conv->kernel_order[0]], depth = kernel->shape[conv->kernel_order[rank - 1]];
  long long groups = conv->feature_groups, batch_groups = conv->batch_groups;
  OP_REQUIRE(groups > 0 && batch_groups > 0 && (groups == 1 || batch_groups == 1), "the group counts are out of range");
  OP_REQUIRE(depth * groups == features,
             "the input has %lld channels, but the kernel takes %lld in each of %lld groups", features, depth, groups);
  OP_REQUIRE(outputs % (groups * batch_groups) == 0 && batch % batch_groups == 0,
             "%lld output channels and a batch of %lld do not divide into %lld groups", outputs, batch,
             groups * batch_groups);
  *result = (weft_type){.dtype = WEFT_INT32, .rank = rank};
  result->shape[conv->result_order[0]] = batch / batch_groups;
  result->shape[conv->result_order[rank - 1]] = outputs;
  for (int axis = 1; axis < rank - 1; axis++) {
    const product_window *w = &conv->windows[axis - 1];
    OP_REQUIRE(w->stride > 0 && w->input_dilation > 0 && w->kernel_dilation > 0, "a stride or dilation is under 1");
    result->shape[conv->result_order[axis]] =
        window_outputs(w, input->shape[conv->input_order[axis]], kernel->shape[conv->kernel_order[axis]]);
  }
  return weft_type_check(result);
}

static int pad_axis(builder *b, narrow_operand image, int axis, int64_t before, int64_t after, int64_t between) {
  int fill = builder_scalar(b, builder_dtype(b, image.tensor), image.zero);
  return builder_spread_axis(b, image.tensor, fill, axis, before, after, between);
}

static int convolve(builder *b, const narrow_operand operands[2], const product_window *windows, int64_t groups);

static int convolve_planes(builder *b, const narrow_operand given[2], const product_window *windows, int64_t groups) {
  narrow_operand operands[] = {given[0], given[1]};
  weft_type type = builder_type(b, operands[0].tensor), kernel = builder_type(b, operands[1].tensor);
  graph_node node = {.op = GRAPH_CONV, .groups = (int32_t)groups};
  for (int i = 0; i < 2; i++) {
    const product_window *w = &windows[i];
    type.shape[i + 1] = window_outputs(w, type.shape[i + 1], kernel.shape[i + 1]);
    // The core pads. It neither crops nor spreads its input, so the host does.
    bool on_host = w->before < 0 || w->after < 0 || w->input_dilation > 1;
    if (on_host) operands[0].tensor = pad_axis(b, operands[0], i + 1, w->before, w->after, w->input_dilation - 1);
    node.window.kernel[i] = (int32_t)kernel.shape[i + 1];
    node.window.stride[i] = (int32_t)w->stride, node.window.dilation[i] = (int32_t)w->kernel_dilation;
    if (!on_host) node.window.pad_before[i] = (int32_t)w->before, node.window.pad_after[i] = (int32_t)w->after;
  }
  type.shape[3] = kernel.shape[0];
  node.channels_last = builder_made_by(b, operands[1].tensor, GRAPH_TRANSPOSE) != NULL;
  if (node.channels_last) operands[1].tensor = builder_transpose(b, operands[1].tensor, (int64_t[]){1, 2, 3, 0});
  return operands_multiply(b, node, operands, type);
}

// Each tap of the first spatial axis is a convolution over the others, with that axis in the batch.
static int convolve_by_taps(builder *b, const narrow_operand given[2], const product_window *w, int64_t groups) {
  weft_type image = builder_type(b, given[0].tensor), kernel = builder_type(b, given[1].tensor);
  int64_t outputs = window_outputs(w, image.shape[1], kernel.shape[1]), batch = image.shape[0];
  int padded = pad_axis(b, given[0], 1, w->before, w->after, w->input_dilation - 1), sums = BUILDER_FAILED;
  image = builder_without_axes(image, 1 << 1, false);
  image.shape[0] *= outputs;
  weft_type tap_kernel = builder_without_axes(kernel, 1 << 1, false);
  for (int64_t tap = 0; tap < kernel.shape[1] && b->status == WEFT_OK; tap++) {
    int planes = builder_slice_axis(b, padded, 1, tap * w->kernel_dilation, w->stride, outputs);
    int weights = builder_slice_axis(b, given[1].tensor, 1, tap, 1, 1);
    narrow_operand operands[] = {{builder_reshape(b, planes, image), given[0].zero},
                                 {builder_reshape(b, weights, tap_kernel), given[1].zero}};
    int term = convolve(b, operands, w + 1, groups);
    sums = tap ? builder_binary(b, ARRAY_ADD, sums, term) : term;
  }
  weft_type type = builder_type(b, sums);
  for (int axis = type.rank++; axis > 1; axis--) type.shape[axis] = type.shape[axis - 1];
  type.shape[0] = batch, type.shape[1] = outputs;
  return builder_reshape(b, sums, type);
}

static int convolve(builder *b, const narrow_operand given[2], const product_window *windows, int64_t groups) {
  if (b->status != WEFT_OK) return BUILDER_FAILED;
  int spatial = builder_type(b, given[0].tensor).rank - 2;
  if (spatial == 2) return convolve_planes(b, given, windows, groups);
  if (spatial > 2) return convolve_by_taps(b, given, windows, groups);
  narrow_operand operands[] = {given[0], given[1]};
  for (int i = 0; i < 2; i++) operands[i].tensor = builder_insert_axis(b, given[i].tensor, 1);
  product_window raised[] = {{.stride = 1, .input_dilation = 1, .kernel_dilation = 1}, windows[0]};
  int sums = convolve(b, operands, raised, groups);
  return builder_reshape(b, sums, builder_without_axes(builder_type(b, sums), 1 << 1, false));
}

// Groups of the batch become groups of the features.
static int regroup_batch(builder *b, int image, int64_t groups) {
  weft_type type = builder_type(b, image);
  int64_t features = type.shape[type.rank - 1];
  image = builder_reshape(
      b, image, (weft_type){.rank = 3, .shape = {groups, weft_type_elements(&type) / groups / features, features}});
  type.shape[0] /= groups, type.shape[type.rank - 1] *= groups;
  return builder_reshape(b, builder_transpose(b, image, (int64_t[]){1, 0, 2}), type);
}

// Whether the input (side 0) has a zero point for each image, or the kernel one for each output. If so, gives the
// corrected sums.
static bool conv_less_zero(builder *b, const product_convolution *conv, const int given[2], int side, int *sums) {
  int operands[] = {given[0], given[1]}, zero;
  if (conv->batch_groups > 1 || !operands_split_zero(b, given[side], &operands[side], &zero)) return false;
  int64_t axis = side ? conv->kernel_order[0] : conv->input_order[0], count = builder_elements(b, zero);
  if (builder_type(b, zero).shape[axis] != count) return false;
  weft_type ones = builder_type(b, given[side]), placed = {.rank = ones.rank};
  if (side == 0 || conv->feature_groups == 1) ones.shape[axis] = 1;
  for (int i = 0; i < placed.rank; i++) placed.shape[i] = 1;
  placed.shape[conv->result_order[side ? placed.rank - 1 : 0]] = count;
  zero = builder_reshape(b, zero, placed);
  *sums = product_conv(b, conv, operands[0], operands[1], WEFT_INT32);
  operands[side] = operands_ones(b, ones);
  *sums = operands_correct(b, *sums, zero, product_conv(b, conv, operands[0], operands[1], WEFT_INT32));
  return true;
}

int product_conv(builder *b, const product_convolution *conv, int input, int kernel, weft_dtype dtype) {
  weft_type input_type = builder_type(b, input), kernel_type = builder_type(b, kernel), type = {0};
  narrow_operand operands[2];
  if (b->status != WEFT_OK || !builder_try(b, product_conv_type(conv, &input_type, &kernel_type, &type)))
    return BUILDER_FAILED;
  if (!builder_elements(b, input) || !builder_elements(b, kernel) || !weft_type_elements(&type))
    return builder_broadcast(b, builder_scalar(b, dtype, 0), type);
  for (int side = 0, corrected; side < 2 && dtype == WEFT_INT32; side++)
    if (conv_less_zero(b, conv, (int[]){input, kernel}, side, &corrected)) return corrected;
  int64_t depth = builder_elements(b, kernel) / kernel_type.shape[conv->kernel_order[0]], order[WEFT_MAX_RANK] = {0};
  if (!operands_narrow(b, (int[]){input, kernel}, depth, dtype, operands)) return BUILDER_FAILED;
  for (int i = 0; i < conv->spatial_count; i++) {
    int axis = (int)conv->kernel_order[i + 1];
    int64_t taps = kernel_type.shape[axis];
    if (conv->windows[i].reversed)
      operands[1].tensor = builder_slice_axis(b, operands[1].tensor, axis, taps - 1, -1, taps);
  }
  operands[0].tensor = builder_transpose(b, operands[0].tensor, conv->input_order);
  operands[1].tensor = builder_transpose(b, operands[1].tensor, conv->kernel_order);
  if (conv->batch_groups > 1 && b->status == WEFT_OK)
    operands[0].tensor = regroup_batch(b, operands[0].tensor, conv->batch_groups);
  int sums = convolve(b, operands, conv->windows, conv->feature_groups * conv->batch_groups);
  for (int axis = 0; axis < type.rank; axis++) order[conv->result_order[axis]] = axis;
  return builder_convert(b, builder_transpose(b, sums, order), dtype);
}
