// Pad, in all its modes.
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/value.h"

static int64_t padded_source(const onnx_resampling *r, int64_t at) {
  at -= r->before;
  int64_t period = onnx_string_is(r->node, "mode", "", "wrap") ? r->size : 2 * (r->size - 1);
  if (onnx_string_is(r->node, "mode", "", "edge") || period == 0) return at;
  at = (at % period + period) % period;
  return at < r->size ? at : period - at;
}

// Pads the bytes if one of them stands for the filler, as the zero point does for 0. Otherwise pads the values.
static weft_status store_filler(onnx_importer *im, onnx_value *x, onnx_value *filler) {
  int lookup;
  WEFT_TRY(onnx_lookup(im, x, &lookup));
  const float *values = lookup == GRAPH_NONE ? NULL : im->g->tensors[lookup].data;
  const float *wanted = im->g->tensors[filler->tensor].data;
  bool floats = x->type.dtype == WEFT_FLOAT32 && filler->type.dtype == WEFT_FLOAT32;
  for (int i = 0; floats && values && wanted && i <= UINT8_MAX; i++) {
    if (values[i] != *wanted) continue;
    // The runtime folds zero padding into a convolution or pool that follows, which can then still be fused.
    if (*wanted != 0) WEFT_TRY(onnx_hide_dequantize(im, x));
    return onnx_constant(im, &(weft_type){.dtype = onnx_tensor_type(im, x->tensor).dtype}, &(uint8_t){i}, filler);
  }
  return onnx_evaluate(im, x);
}

static weft_status pad_constant(onnx_importer *im, onnx_value *x, const int64_t *cells) {
  onnx_value filler;
  WEFT_TRY(onnx_scalar(im, x->type.dtype, onnx_float(im->node, "value", 0), &filler));
  if (onnx_input(im->node, 2)) filler = *onnx_input(im->node, 2);
  WEFT_TRY(onnx_reshape(im, &filler, (weft_type){0}));
  WEFT_TRY(onnx_evaluate(im, &filler));
  WEFT_TRY(store_filler(im, x, &filler));
  int rank = x->type.rank;

  weft_type type = x->type;
  bool simple = onnx_is_constant(im, &filler);
  for (int i = 0; i < 2 * rank; i++) simple = simple && cells[i] >= 0;
  graph_node node = {.op = simple ? GRAPH_PAD : GRAPH_SPREAD, GRAPH_INPUTS(x->tensor, filler.tensor)};
  for (int i = 0; i < rank; i++) {
    int axis = x->axes[i];
    (simple ? node.pad.before : node.spread.before)[i] = cells[axis];
    (simple ? node.pad.after : node.spread.after)[i] = cells[rank + axis];
    type.shape[axis] += cells[axis] + cells[rank + axis];
  }

  return onnx_move(im, node, type, x);
}

// The cells before each axis, then those after each.
static weft_status read_pads(onnx_importer *im, int rank, int64_t *cells) {
  onnx_list pads, axes;
  WEFT_TRY(onnx_ints(im, "pads", 1, &pads));
  WEFT_TRY(onnx_ints(im, "axes", 3, &axes));
  size_t count = axes.given ? axes.count : (size_t)rank;
  OP_REQUIRE(pads.count == 2 * count, "expected %zu pads, got %zu", 2 * count, pads.count);
  for (size_t i = 0; i < pads.count; i++)
    OP_REQUIRE(pads.items[i] > INT32_MIN && pads.items[i] < INT32_MAX, "a pad is out of range");
  for (size_t i = 0; i < count; i++) {
    int axis;
    WEFT_TRY(op_axis(axes.given ? axes.items[i] : (int64_t)i, rank, &axis));
    cells[axis] = pads.items[i];
    cells[rank + axis] = pads.items[count + i];
  }
  return WEFT_OK;
}

static bool mode_is(const onnx_node *node, const char *mode) { return onnx_string_is(node, "mode", "constant", mode); }

weft_status onnx_import_pad(onnx_importer *im) {
  onnx_value x = *onnx_input(im->node, 0);
  int64_t cells[2 * WEFT_MAX_RANK] = {0};
  int rank = x.type.rank;
  WEFT_TRY(onnx_settle(im, &x));
  WEFT_TRY(read_pads(im, rank, cells));
  if (mode_is(im->node, "constant")) {
    WEFT_TRY(pad_constant(im, &x, cells));
    return onnx_define(im, 0, x);
  }
  OP_REQUIRE(mode_is(im->node, "edge") || mode_is(im->node, "reflect") || mode_is(im->node, "wrap"), "unknown mode");
  WEFT_TRY(onnx_hide_dequantize(im, &x));
  for (int i = 0; i < rank; i++) {
    OP_SUPPORTS(cells[i] >= 0 && cells[rank + i] >= 0, "negative pads need the mode \"constant\"");
    int64_t size = x.type.shape[i];
    onnx_resampling r = {im->node, i, size, cells[i] + size + cells[rank + i], .before = cells[i]};
    WEFT_TRY(onnx_resample(im, &x, &r, padded_source));
  }
  return onnx_define(im, 0, x);
}
