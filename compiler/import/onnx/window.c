#include "compiler/import/onnx/window.h"

// Keeps all arithmetic on a window within int32.
enum { MAX_EXTENT = 1 << 28 };
enum { MAX_AXES = 3 };
enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };

static int auto_pad(const onnx_node *node) {
  return ONNX_CHOICE(node, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
}

bool onnx_pads_itself(const onnx_node *node) { return auto_pad(node) >= SAME_UPPER; }

// `extents` holds the defaults.
static weft_status read_extents(const onnx_node *node, const char *name, int count, int64_t least, int64_t *extents) {
  const Onnx__AttributeProto *list = onnx_attribute(node, name);
  size_t given = list ? list->n_ints : 0;
  OP_REQUIRE(given == 0 || given == (size_t)count, "%s: expected %d values, got %zu", name, count, given);
  for (int i = 0; i < count; i++) {
    if (given) extents[i] = list->ints[i];
    OP_REQUIRE(extents[i] >= least && extents[i] <= MAX_EXTENT, "%s: %lld is out of range", name,
               (long long)extents[i]);
  }
  return WEFT_OK;
}

static weft_status pad_axis(int mode, int64_t size, int64_t span, int64_t stride, int64_t *before, int64_t *after) {
  OP_REQUIRE(mode >= 0, "auto_pad has an unknown value");
  if (mode == NOTSET) return WEFT_OK;
  int64_t needed = mode == VALID ? 0 : ((size + stride - 1) / stride - 1) * stride + span - size;
  *before = (needed + (mode == SAME_LOWER)) / 2;
  *after = needed > 0 ? needed - *before : 0;
  OP_SUPPORTS(*before >= 0, "auto_pad with a stride this far past the kernel crops the image; give explicit pads");
  return WEFT_OK;
}

// A transposed convolution's padding is what it cuts from `whole` cells, so that `wanted` are left if that is given.
static weft_status cut_axis(const onnx_node *node, int count, int axis, int64_t whole, int64_t wanted, int64_t *before,
                            int64_t *after) {
  int64_t extra[MAX_AXES] = {0}, sizes[MAX_AXES] = {0};
  int mode = auto_pad(node);
  OP_REQUIRE(mode >= 0, "auto_pad has an unknown value");
  WEFT_TRY(read_extents(node, "output_padding", count, 0, extra));
  WEFT_TRY(read_extents(node, "output_shape", count, 0, sizes));
  if (sizes[axis]) wanted = sizes[axis];
  if (!sizes[axis] && mode < SAME_UPPER) {
    *after -= extra[axis];
    return WEFT_OK;
  }
  int64_t total = whole + extra[axis] - wanted;
  OP_REQUIRE(total <= MAX_EXTENT && total >= -MAX_EXTENT, "the output's size is out of range");
  *before = total < 0 ? 0 : (total + (mode != SAME_UPPER)) / 2;
  *after = whole - wanted - *before;
  return WEFT_OK;
}

weft_status onnx_read_window(const onnx_node *node, const weft_type *x, const int64_t *kernel, graph_window *window,
                             graph_window *depth) {
  int count = x->rank - 2;
  OP_SUPPORTS(count >= 1 && count <= MAX_AXES, "only 1 to %d spatial axes are supported, not %d", MAX_AXES, count);
  int64_t sizes[] = {kernel[0], kernel[1], kernel[2]}, strides[] = {1, 1, 1}, dilations[] = {1, 1, 1},
          pads[2 * MAX_AXES] = {0};
  WEFT_TRY(read_extents(node, "kernel_shape", count, 1, sizes));
  WEFT_TRY(read_extents(node, "strides", count, 1, strides));
  WEFT_TRY(read_extents(node, "dilations", count, 1, dilations));
  WEFT_TRY(read_extents(node, "pads", 2 * count, 0, pads));
  *window = (graph_window){.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
  *depth = *window;
  for (int i = 0; i < count; i++) {
    OP_REQUIRE(sizes[i] <= MAX_EXTENT / dilations[i], "a kernel of %lld is out of range", (long long)sizes[i]);
    int64_t span = (sizes[i] - 1) * dilations[i] + 1, size = x->shape[2 + i], *before = &pads[i],
            *after = &pads[count + i];
    WEFT_TRY(onnx_is(node, "ConvTranspose")
                 ? cut_axis(node, count, i, (size - 1) * strides[i] + span, size * strides[i], before, after)
                 : pad_axis(auto_pad(node), size, span, strides[i], before, after));
    graph_window *w = i + 2 < count ? depth : window;
    int axis = i + 2 < count ? 0 : i + 2 - count;
    w->kernel[axis] = (int32_t)sizes[i], w->stride[axis] = (int32_t)strides[i],
    w->dilation[axis] = (int32_t)dilations[i];
    w->pad_before[axis] = (int32_t)*before, w->pad_after[axis] = (int32_t)*after;
  }
  return WEFT_OK;
}
