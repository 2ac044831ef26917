// Reductions, the position of an extreme, and normalisations.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"
#include "driver/base/kernels/numerics.h"
#include "driver/base/kernels/numerics_onnx.h"

enum { MAX_POOLED_CELLS = 1 << 20 };

weft_status onnx_reduce(onnx_importer *im, onnx_value *value, array_binary function, unsigned set) {
  WEFT_TRY(onnx_settle(im, value));
  WEFT_TRY(onnx_evaluate(im, value));

  graph_node node = {.op = GRAPH_REDUCE, GRAPH_INPUTS(value->tensor), .reduce.function = function};
  weft_type type = value->type;
  for (int i = 0; i < type.rank; i++) {
    if (!(set >> value->axes[i] & 1)) continue;
    node.reduce.axes |= 1U << i;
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

static weft_type reduced_type(weft_type type, unsigned set) {
  for (int i = 0; i < type.rank; i++)
    if (set >> i & 1) type.shape[i] = 1;
  return type;
}

// A settled value as an image [N, H, W, C] whose H and W are the axes to reduce. False unless they lie side by side.
static bool view_as_image(const onnx_importer *im, const onnx_value *x, unsigned set, weft_type *image) {
  weft_type stored = onnx_tensor_type(im, x->tensor);
  int first = stored.rank, last = -1;
  for (int i = 0; i < stored.rank; i++) {
    if (!(set >> x->axes[i] & 1) || stored.shape[i] == 1) continue;
    if (last < 0) first = i;
    last = i;
  }
  if (last < 0 || weft_type_elements(&stored) == 0) return false;
  *image = (weft_type){stored.dtype,
                       4,
                       {op_volume(&stored, 0, first), op_volume(&stored, first, last), stored.shape[last],
                        op_volume(&stored, last + 1, stored.rank)}};
  weft_type result = reduced_type(x->type, set);
  return weft_type_elements(&result) == image->shape[0] * image->shape[3];
}

// Reduces the value by one node, which sees it as `from` and gives `to`.
static weft_status reduce_as(onnx_importer *im, onnx_value *x, unsigned set, graph_node node, weft_type from,
                             weft_type to) {
  int tensor;
  WEFT_TRY(onnx_emit(im, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(x->tensor)}, &from, &tensor));
  node.inputs = (int[]){tensor};
  node.input_count = 1;
  WEFT_TRY(onnx_emit(im, node, &to, &tensor));
  return onnx_move(im, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(tensor)}, reduced_type(x->type, set), x);
}

static weft_status pool_image(onnx_importer *im, onnx_value *x, unsigned set, graph_node node, weft_type image) {
  return reduce_as(im, x, set, node, image, reduced_type(image, 1 << 1 | 1 << 2));
}

// The runtime averages dequantised floats and quantises the result. A MEAN can stand for that only if every sum of
// the bytes gives its result, however the floats were rounded on the way.
static bool mean_is_exact(onnx_importer *im, const graph_node *mean, weft_dtype dtype, int64_t cells) {
  if (cells * UINT8_MAX > im->fold_budget) return false;
  float scale = graph_scale(&mean->input_quant[0], 0), output = graph_scale(&mean->output_quant, 0);
  int32_t zero = graph_zero(&mean->output_quant, 0), low = op_lowest(dtype), high = op_highest(dtype);
  int32_t below = graph_zero(&mean->input_quant[0], 0) - low, above = UINT8_MAX - below;
  numerics_scale rescale = numerics_mean_scale(mean, cells);
  if (!(scale > 0x1p-90F && scale < 0x1p90F) || rescale.shift > NUMERICS_MAX_SHIFT) return false;
  double drift = onnx_sum_drift(scale, below > above ? below : above, cells);
  for (int64_t sum = -below * cells; sum <= above * cells; sum++, im->fold_budget--) {
    for (int side = -1; side <= 1; side += 2) {
      float real = (float)(((double)sum + side * drift) * scale) / (float)cells;
      if (numerics_quantize(GRAPH_RULE_ONNX, real, output, zero, low, high) !=
          numerics_requantize((int32_t)sum, rescale, zero, low, high))
        return false;
    }
  }
  return true;
}

// Leaves the value alone, and `done` false, unless a pool on its bytes gives exactly the runtime's result.
static weft_status reduce_bytes(onnx_importer *im, onnx_value *x, unsigned set, bool *done) {
  weft_type image;
  *done = false;
  if (!view_as_image(im, x, set, &image) || !op_is_8bit(image.dtype)) return WEFT_OK;
  int64_t cells = op_volume(&image, 1, 3);
  if (cells > MAX_POOLED_CELLS) return WEFT_OK;
  if (onnx_is(im->node, "ReduceMax")) {
    *done = op_is_8bit(x->type.dtype);
    if (!*done) WEFT_TRY(onnx_rises_with_bytes(im, x, done));
    if (!*done) return WEFT_OK;
    WEFT_TRY(onnx_hide_dequantize(im, x));
    graph_window whole = {{(int32_t)image.shape[1], (int32_t)image.shape[2]}, .stride = {1, 1}, .dilation = {1, 1}};
    return pool_image(im, x, set, (graph_node){.op = GRAPH_MAX_POOL, .window = whole}, image);
  }
  onnx_quant quant;
  WEFT_TRY(onnx_find_quantizer(im, &quant));
  if (!onnx_is(im->node, "ReduceMean") || !quant.values.count || !onnx_is_dequantized(x, quant.dtype)) return WEFT_OK;
  graph_node mean = {
      .op = GRAPH_MEAN, .rule = GRAPH_RULE_ONNX, .input_quant = {x->dequantize.values}, .output_quant = quant.values};
  *done = mean_is_exact(im, &mean, quant.dtype, cells);
  if (!*done) return WEFT_OK;
  *x = onnx_stored(im, *x);
  WEFT_TRY(pool_image(im, x, set, mean, image));
  return onnx_dequantize(im, x, &quant);
}

// The order of a float sum follows the runtime's layout, which is NHWC between two convolutions and else the model's.
static weft_status sum_floats(onnx_importer *im, onnx_value *x, unsigned set) {
  const onnx_name *result = im->node->outputs[0];
  bool between =
      im->node->inputs[0]->channels_last && onnx_int(im->node, "keepdims", 1) && result && result->meets_transpose;
  if (!between) WEFT_TRY(onnx_arrange(im, x, NULL));
  weft_type image;
  if (!view_as_image(im, x, set, &image) || (image.shape[0] == 1 && image.shape[3] > 1))
    return onnx_reduce(im, x, ARRAY_ADD, set);
  WEFT_TRY(onnx_evaluate(im, x));
  weft_type columns = {WEFT_FLOAT32, 3, {image.shape[0], op_volume(&image, 1, 3), image.shape[3]}};
  if (image.shape[3] > 1)
    return reduce_as(im, x, set, (graph_node){.op = GRAPH_ONNX_COLUMN_SUM}, columns,
                     (weft_type){columns.dtype, 2, {image.shape[0], image.shape[3]}});
  weft_type rows = {WEFT_FLOAT32, 2, {image.shape[0], op_volume(&image, 1, 3)}};
  return reduce_as(im, x, set, (graph_node){.op = GRAPH_ONNX_ROW_SUM}, rows,
                   (weft_type){rows.dtype, 1, {rows.shape[0]}});
}

static weft_status divide_by_cells(onnx_importer *im, onnx_value *sums, const weft_type *summed, unsigned set) {
  double count = 1;
  for (int i = 0; i < summed->rank; i++) count *= set >> i & 1 ? (double)summed->shape[i] : 1;
  return onnx_binary_with(im, sums, ARRAY_DIVIDE, count);
}

static weft_status euclidean_length(onnx_importer *im, onnx_value *x, unsigned set) {
  WEFT_TRY(onnx_arrange(im, x, NULL));
  WEFT_TRY(onnx_binary(im, x, ARRAY_MULTIPLY, *x));
  WEFT_TRY(onnx_reduce(im, x, ARRAY_ADD, set));
  return onnx_unary(im, x, ARRAY_SQRT);
}

weft_status onnx_import_reduce(onnx_importer *im) {
  const onnx_value *given = onnx_input(im->node, 0);
  onnx_value x = *given;
  onnx_list axes;
  unsigned set;
  bool done;
  WEFT_TRY(onnx_ints(im, "axes", 1, &axes));
  WEFT_TRY(onnx_axis_set(&axes, x.type.rank, &set));
  if (!set && !onnx_int(im->node, "noop_with_empty_axes", 0)) set = (1U << x.type.rank) - 1;
  WEFT_TRY(onnx_settle(im, &x));
  done = onnx_is(im->node, "ReduceL2");
  WEFT_TRY(done ? euclidean_length(im, &x, set) : reduce_bytes(im, &x, set, &done));
  if (done) return define_reduced(im, x, set);
  array_binary function = im->node->op->variant;
  bool sums_floats = function == ARRAY_ADD && x.type.dtype == WEFT_FLOAT32;
  WEFT_TRY(sums_floats ? sum_floats(im, &x, set) : onnx_reduce(im, &x, function, set));
  if (onnx_is(im->node, "ReduceMean")) WEFT_TRY(divide_by_cells(im, &x, &given->type, set));
  return define_reduced(im, x, set);
}

// A gain or offset that is the same for every row, as one row.
static weft_status as_row(onnx_importer *im, onnx_value value, const weft_type *x, int axis, int *tensor) {
  weft_type tail = {.dtype = x->dtype, .rank = x->rank - axis};
  for (int i = 0; i < tail.rank; i++) tail.shape[i] = x->shape[axis + i];
  WEFT_TRY(onnx_dense(im, value, tensor));
  if (!weft_type_equal(&value.type, &tail))
    WEFT_TRY(onnx_emit(im, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(*tensor)}, &tail, tensor));
  value = onnx_plain(im, *tensor);
  WEFT_TRY(onnx_reshape(im, &value, (weft_type){.rank = 1, {weft_type_elements(&tail)}}));
  return onnx_dense(im, value, tensor);
}

weft_status onnx_import_layer_normalization(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0), one;
  const onnx_value *gain = onnx_input(im->node, 1), *offset = onnx_input(im->node, 2);
  weft_type whole = x.type, rows = whole;
  int axis, inputs[] = {0, 0, GRAPH_NONE};
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", -1), whole.rank, &axis));
  rows.rank = axis + 1;
  rows.shape[axis] = op_volume(&whole, axis, whole.rank);
  WEFT_TRY(onnx_reshape(im, &x, rows));
  WEFT_TRY(onnx_dense(im, x, &inputs[0]));
  bool apart = gain->type.rank > whole.rank - axis || (offset && offset->type.rank > whole.rank - axis);
  WEFT_TRY(onnx_scalar(im, whole.dtype, 1, &one));
  WEFT_TRY(as_row(im, apart ? one : *gain, &whole, axis, &inputs[1]));
  if (offset && !apart) WEFT_TRY(as_row(im, *offset, &whole, axis, &inputs[2]));
  double epsilon = onnx_float(im->node, "epsilon", 1e-5F);
  graph_node node = {.op = GRAPH_LAYER_NORM, .inputs = inputs, .input_count = 3, .layer_norm = {epsilon, NORM_ONNX}};
  WEFT_TRY(onnx_emit(im, node, &rows, &x.tensor));
  x = onnx_plain(im, x.tensor);
  WEFT_TRY(onnx_reshape(im, &x, whole));
  if (apart) WEFT_TRY(onnx_binary(im, &x, ARRAY_MULTIPLY, *gain));
  if (apart && offset) WEFT_TRY(onnx_binary(im, &x, ARRAY_ADD, *offset));
  return onnx_define(im, 0, x);
}

// The mean of each row of a matrix. `computed` says that the runtime does not store the rows that it sums.
static weft_status row_means(onnx_importer *im, onnx_value *x, bool computed) {
  weft_type rows = x->type;
  WEFT_TRY(onnx_evaluate(im, x));
  graph_node sum = {.op = GRAPH_ONNX_ROW_SUM, .onnx_row_sum = {computed}};
  WEFT_TRY(reduce_as(im, x, 1 << 1, sum, rows, (weft_type){rows.dtype, 1, {rows.shape[0]}}));
  return divide_by_cells(im, x, &rows, 1 << 1);
}

// An input with a value for each channel, as a column with one for each channel of each image.
static weft_status channel_column(onnx_importer *im, size_t input, const weft_type *x, onnx_value *column) {
  int tensor;
  WEFT_TRY(onnx_dense(im, *onnx_input(im->node, input), &tensor));
  weft_type each = {WEFT_FLOAT32, 2, {x->shape[0], x->shape[1]}};
  WEFT_TRY(onnx_emit(im, (graph_node){.op = GRAPH_BROADCAST, GRAPH_INPUTS(tensor)}, &each, &tensor));
  *column = onnx_plain(im, tensor);
  return onnx_reshape(im, column, (weft_type){.rank = 2, {x->shape[0] * x->shape[1], 1}});
}

weft_status onnx_import_instance_normalization(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0), gain, offset, factor;
  const weft_type whole = x.type;
  OP_REQUIRE(whole.rank >= 3 && whole.dtype == WEFT_FLOAT32, "expected float32 of rank 3 or more");
  WEFT_TRY(channel_column(im, 1, &whole, &gain));
  WEFT_TRY(channel_column(im, 2, &whole, &offset));
  WEFT_TRY(onnx_reshape(im, &x, (weft_type){.rank = 2, {op_volume(&whole, 0, 2), op_volume(&whole, 2, whole.rank)}}));
  WEFT_TRY(onnx_arrange(im, &x, NULL));
  WEFT_TRY(onnx_evaluate(im, &x));
  onnx_value mean = x, spread = x;
  WEFT_TRY(row_means(im, &mean, false));
  WEFT_TRY(onnx_binary(im, &spread, ARRAY_SUBTRACT, mean));
  WEFT_TRY(onnx_binary(im, &spread, ARRAY_MULTIPLY, spread));
  WEFT_TRY(row_means(im, &spread, true));
  WEFT_TRY(onnx_binary_with(im, &spread, ARRAY_ADD, onnx_float(im->node, "epsilon", 1e-5F)));
  WEFT_TRY(onnx_unary(im, &spread, ARRAY_SQRT));
  WEFT_TRY(onnx_scalar(im, WEFT_FLOAT32, 1, &factor));
  WEFT_TRY(onnx_binary(im, &factor, ARRAY_DIVIDE, spread));
  WEFT_TRY(onnx_binary(im, &factor, ARRAY_MULTIPLY, gain));
  WEFT_TRY(onnx_binary(im, &mean, ARRAY_MULTIPLY, factor));
  WEFT_TRY(onnx_binary(im, &offset, ARRAY_SUBTRACT, mean));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_MULTIPLY, factor));
  WEFT_TRY(onnx_binary(im, &x, ARRAY_ADD, offset));
  WEFT_TRY(onnx_reshape(im, &x, whole));
  return onnx_define(im, 0, x);
}

weft_status onnx_import_argmax(onnx_importer *im) {
  int axis, tensor;
  WEFT_TRY(onnx_dense(im, *onnx_input(im->node, 0), &tensor));
  weft_type type = onnx_tensor_type(im, tensor);
  WEFT_TRY(op_axis(onnx_int(im->node, "axis", 0), type.rank, &axis));
  type.dtype = WEFT_INT64;
  type.shape[axis] = 1;

  graph_node node = {.op = GRAPH_ARGMAX,
                     GRAPH_INPUTS(tensor),
                     .argmax = {axis, im->node->op->variant, onnx_int(im->node, "select_last_index", 0) != 0}};
  WEFT_TRY(onnx_emit(im, node, &type, &tensor));
  return define_reduced(im, onnx_plain(im, tensor), 1U << axis);
}
