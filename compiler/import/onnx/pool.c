// Windows, and the max and average pools.
#include <math.h>

#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quantize.h"

// Keeps all arithmetic on a window within int32.
enum { MAX_EXTENT = 1 << 28 };

static weft_status read_extents(onnx_importer *im, const char *name, int count, int64_t least, int64_t *extents) {
  onnx_list list;
  WEFT_TRY(onnx_ints(im, name, SIZE_MAX, &list));
  OP_REQUIRE(list.count == 0 || list.count == (size_t)count, "%s: expected %d values, got %zu", name, count,
             list.count);
  for (int i = 0; i < count; i++) {
    extents[i] = list.count ? list.items[i] : least;
    OP_REQUIRE(extents[i] >= least && extents[i] <= MAX_EXTENT, "%s: %lld is out of range", name,
               (long long)extents[i]);
  }
  return WEFT_OK;
}

static weft_status pad_axis(const onnx_node *node, int64_t size, int64_t span, int64_t stride, int64_t *before,
                            int64_t *after) {
  bool lower = onnx_string_is(node, "auto_pad", "NOTSET", "SAME_LOWER");
  if (lower || onnx_string_is(node, "auto_pad", "NOTSET", "SAME_UPPER")) {
    int64_t needed = ((size + stride - 1) / stride - 1) * stride + span - size;
    *before = (needed + lower) / 2;
    *after = needed > 0 ? needed - *before : 0;
    OP_SUPPORTS(*before >= 0, "auto_pad with a stride this far past the kernel crops the image; give explicit pads");
  } else if (onnx_string_is(node, "auto_pad", "NOTSET", "VALID")) {
    *before = *after = 0;
  } else {
    OP_REQUIRE(onnx_string_is(node, "auto_pad", "NOTSET", "NOTSET"), "auto_pad has an unknown value");
  }
  return WEFT_OK;
}

weft_status onnx_read_window(onnx_importer *im, const weft_type *x, const int64_t *kernel, graph_window *window) {
  int count = x->rank == 3 ? 1 : 2;
  int64_t strides[2], dilations[2], pads[4];
  WEFT_TRY(read_extents(im, "strides", count, 1, strides));
  WEFT_TRY(read_extents(im, "dilations", count, 1, dilations));
  WEFT_TRY(read_extents(im, "pads", 2 * count, 0, pads));
  *window = (graph_window){.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
  for (int i = 0; i < count; i++) {
    OP_REQUIRE(kernel[i] > 0 && kernel[i] <= MAX_EXTENT / dilations[i], "a kernel of %lld is out of range",
               (long long)kernel[i]);
    int64_t span = (kernel[i] - 1) * dilations[i] + 1;
    WEFT_TRY(pad_axis(im->node, x->shape[2 + i], span, strides[i], &pads[i], &pads[count + i]));
    int axis = i + 2 - count;
    window->kernel[axis] = (int32_t)kernel[i];
    window->stride[axis] = (int32_t)strides[i];
    window->dilation[axis] = (int32_t)dilations[i];
    window->pad_before[axis] = (int32_t)pads[i];
    window->pad_after[axis] = (int32_t)pads[count + i];
  }
  return WEFT_OK;
}

typedef struct {
  int image;
  graph_window window;
  bool counts_padding;
  weft_type result;
} pooling;

// The cells that ceil_mode adds after an axis: one more window is taken if cells are left over, unless it would start
// in the padding after the image.
static int32_t overhang(const graph_window *w, int axis, int64_t size) {
  int64_t stride = w->stride[axis], span = (w->kernel[axis] - 1) * w->dilation[axis] + 1;
  int64_t slack = size + w->pad_before[axis] + w->pad_after[axis] - span, last = (slack + stride - 1) / stride * stride;
  return last < size + w->pad_before[axis] && last > slack ? (int32_t)(last - slack) : 0;
}

// Makes the padding part of the image.
static weft_status store_padding(onnx_importer *im, pooling *p, int32_t filler) {
  graph_window *w = &p->window;
  weft_type type = onnx_tensor_type(im, p->image);
  int64_t cells[8] = {0, 0, w->pad_before[0], w->pad_after[0], w->pad_before[1], w->pad_after[1]};
  if (!(cells[2] | cells[3] | cells[4] | cells[5])) return WEFT_OK;
  for (int axis = 0; axis < 2; axis++) {
    type.shape[1 + axis] += w->pad_before[axis] + w->pad_after[axis];
    w->pad_before[axis] = w->pad_after[axis] = 0;
  }
  onnx_value scalar;
  WEFT_TRY(onnx_scalar(im, type.dtype, filler, &scalar));
  graph_node node = {.op = GRAPH_PAD,
                     GRAPH_INPUTS(p->image, scalar.tensor),
                     .pad = {{0, cells[2], cells[4]}, {0, cells[3], cells[5]}}};
  return onnx_emit(im, node, &type, &p->image);
}

// An overhang never counts towards an average. Padding that does count is therefore stored, as `zero`.
static weft_status round_up(onnx_importer *im, pooling *p, int32_t zero) {
  weft_type image = onnx_tensor_type(im, p->image);
  int32_t extra[] = {overhang(&p->window, 0, image.shape[1]), overhang(&p->window, 1, image.shape[2])};
  if (p->counts_padding && (extra[0] || extra[1])) {
    WEFT_TRY(store_padding(im, p, zero));
    p->counts_padding = false;
  }
  for (int axis = 0; axis < 2; axis++) p->window.pad_after[axis] += extra[axis];
  return WEFT_OK;
}

static weft_status start_pool(onnx_importer *im, const onnx_value *x, int32_t zero, pooling *p) {
  WEFT_TRY(onnx_to_image(im, *x, &p->image));
  int64_t kernel[2] = {x->type.shape[2], x->type.shape[3]};
  if (im->node->op->variant == ONNX_WINDOWED) {
    OP_REQUIRE(onnx_attribute(im->node, "kernel_shape"), "kernel_shape is missing");
    WEFT_TRY(read_extents(im, "kernel_shape", x->type.rank - 2, 1, kernel));
  }
  WEFT_TRY(onnx_read_window(im, &x->type, kernel, &p->window));
  bool pads_itself = !onnx_string_is(im->node, "auto_pad", "NOTSET", "NOTSET") &&
                     !onnx_string_is(im->node, "auto_pad", "NOTSET", "VALID");
  OP_SUPPORTS(!pads_itself || (p->window.dilation[0] == 1 && p->window.dilation[1] == 1),
              "ONNX Runtime departs from the standard for auto_pad with dilations; give explicit pads");
  p->counts_padding = onnx_int(im->node, "count_include_pad", 0);
  if (onnx_int(im->node, "ceil_mode", 0)) WEFT_TRY(round_up(im, p, zero));
  return op_window_output(&p->window, &im->g->tensors[p->image].type, &p->result);
}

static weft_status reduce_windows(onnx_importer *im, const pooling *p, array_binary function, double start,
                                  int *image) {
  int64_t ints[1 + 4 * 5] = {function};
  for (int axis = 0; axis < 4; axis++) {
    int64_t *own = &ints[1 + axis * 5];
    own[0] = own[1] = own[2] = 1;
    if (axis == 0 || axis == 3) continue;
    own[0] = p->window.kernel[axis - 1];
    own[1] = p->window.stride[axis - 1];
    own[2] = p->window.dilation[axis - 1];
    own[3] = p->window.pad_before[axis - 1];
    own[4] = p->window.pad_after[axis - 1];
  }
  onnx_value first;
  WEFT_TRY(onnx_scalar(im, p->result.dtype, start, &first));
  graph_node node = {
      .op = GRAPH_REDUCE_WINDOW, GRAPH_INPUTS(p->image, first.tensor), .reduce_window.function = ints[0]};
  for (int axis = 0; axis < 4; axis++) {
    const int64_t *own = &ints[1 + 5 * axis];
    node.reduce_window.size[axis] = own[0], node.reduce_window.stride[axis] = own[1],
    node.reduce_window.dilation[axis] = own[2];
    node.reduce_window.before[axis] = own[3], node.reduce_window.after[axis] = own[4];
  }
  return onnx_emit(im, node, &p->result, image);
}

weft_status onnx_rises_with_bytes(onnx_importer *im, const onnx_value *x, bool *rises) {
  int lookup;
  WEFT_TRY(onnx_lookup(im, x, &lookup));
  weft_dtype bytes = onnx_tensor_type(im, x->tensor).dtype;
  const float *values = lookup != GRAPH_NONE && x->type.dtype == WEFT_FLOAT32 ? im->g->tensors[lookup].data : NULL;
  *rises = values != NULL;
  for (int i = op_lowest(bytes); *rises && i < op_highest(bytes); i++)
    *rises = values[(uint8_t)i] <= values[(uint8_t)(i + 1)];
  return WEFT_OK;
}

weft_status onnx_import_max_pool(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  bool rises;
  WEFT_TRY(onnx_rises_with_bytes(im, &x, &rises));
  if (!rises) WEFT_TRY(onnx_evaluate(im, &x));
  if (im->node->op->variant == ONNX_GLOBAL) WEFT_TRY(onnx_hide_dequantize(im, &x));
  pooling p;
  int image;
  WEFT_TRY(start_pool(im, &x, 0, &p));
  if (op_is_8bit(p.result.dtype)) {
    graph_node node = {.op = GRAPH_MAX_POOL, GRAPH_INPUTS(p.image), .window = p.window};
    WEFT_TRY(onnx_emit(im, node, &p.result, &image));
  } else {
    WEFT_TRY(reduce_windows(im, &p, ARRAY_MAXIMUM, -INFINITY, &image));
  }
  WEFT_TRY(onnx_from_image(im, image, &x));
  return onnx_define(im, 0, x);
}

static bool covers_image(const onnx_importer *im, const pooling *p) {
  const graph_window *w = &p->window;
  weft_type image = onnx_tensor_type(im, p->image);
  return w->kernel[0] == image.shape[1] && w->kernel[1] == image.shape[2] &&
         !(w->pad_before[0] | w->pad_before[1] | w->pad_after[0] | w->pad_after[1]);
}

static weft_status average_bytes(onnx_importer *im, onnx_value *x, const onnx_quant *quant) {
  graph_quant input = x->dequantize.values;
  *x = onnx_stored(im, *x);
  pooling p;
  WEFT_TRY(start_pool(im, x, input.zeros[0], &p));
  OP_SUPPORTS(p.window.dilation[0] == 1 && p.window.dilation[1] == 1, "dilations are not supported");
  graph_node node = {.op = GRAPH_MEAN, GRAPH_INPUTS(p.image), .input_quant = {input}, .output_quant = quant->values};
  int64_t counts_padding = p.counts_padding;
  if (!covers_image(im, &p)) {
    node.op = GRAPH_AVERAGE_POOL;
    node.window = p.window;
    node.average_pool.counts_padding = counts_padding;
  }
  int image;
  WEFT_TRY(onnx_emit(im, node, &p.result, &image));
  return onnx_from_image(im, image, x);
}

// The cells of each window along one axis that count towards its average.
static int64_t cells_counted(const pooling *p, int64_t size, int axis, int64_t at) {
  int64_t start = at * p->window.stride[axis] - p->window.pad_before[axis], end = start + p->window.kernel[axis];
  return p->counts_padding ? end - start : (end < size ? end : size) - (start > 0 ? start : 0);
}

static weft_status average_floats(onnx_importer *im, onnx_value *x) {
  WEFT_TRY(onnx_evaluate(im, x));
  pooling p;
  WEFT_TRY(start_pool(im, x, 0, &p));
  OP_SUPPORTS(p.window.dilation[0] == 1 && p.window.dilation[1] == 1, "dilations are not supported");
  weft_type image = onnx_tensor_type(im, p.image), grid = {WEFT_FLOAT32, 3, {p.result.shape[1], p.result.shape[2], 1}};
  OP_SUPPORTS(grid.shape[0] * grid.shape[1] <= im->fold_budget / 8, "the image is too large to average in float");
  im->fold_budget -= grid.shape[0] * grid.shape[1] * 8;
  float *counts = pool_alloc(&im->memory, grid.shape[0] * grid.shape[1], sizeof *counts);
  if (!counts) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < grid.shape[0] * grid.shape[1]; i++)
    counts[i] = (float)(cells_counted(&p, image.shape[1], 0, i / grid.shape[1]) *
                        cells_counted(&p, image.shape[2], 1, i % grid.shape[1]));
  int total;
  WEFT_TRY(reduce_windows(im, &p, ARRAY_ADD, 0, &total));
  onnx_value sums = onnx_plain(im, total), divisors;
  WEFT_TRY(onnx_constant(im, &grid, counts, &divisors));
  WEFT_TRY(onnx_binary(im, &sums, ARRAY_DIVIDE, divisors));
  return onnx_from_image(im, sums.tensor, x);
}

// Moves the channels from the last axis to the second, or back.
static weft_status move_channels(onnx_importer *im, onnx_value *x, bool to_second) {
  if (!onnx_int(im->node, "channels_last", 0) || x->type.rank < 3) return WEFT_OK;
  int order[WEFT_MAX_RANK] = {0}, last = x->type.rank - 1;
  for (int i = 1; i <= last; i++) order[i] = to_second ? i - 1 : i + 1;
  order[to_second ? 1 : last] = to_second ? last : 1;
  return onnx_transpose(im, x, order);
}

weft_status onnx_import_average_pool(onnx_importer *im) {
  onnx_value x;
  onnx_quant quant;
  WEFT_TRY(onnx_unary_operand(im, &x, &quant));
  bool fused = quant.values.count && onnx_is_dequantized(&x, quant.dtype);
  WEFT_TRY(move_channels(im, &x, true));
  WEFT_TRY(fused ? average_bytes(im, &x, &quant) : average_floats(im, &x));
  WEFT_TRY(move_channels(im, &x, false));
  return fused ? onnx_define_quantized(im, x, &quant) : onnx_define_real(im, x, &quant);
}
