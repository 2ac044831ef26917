// Operators that make constants.
#include <math.h>
#include <stdlib.h>

#include "compiler/import/onnx/operators.h"

static lazy tensor_attribute(builder *b, const onnx_node *node, const Onnx__AttributeProto *attribute) {
  LAZY_REQUIRE(b, attribute->t, "its value is not a tensor");
  weft_dtype dtype;
  weft_tensor tensor;
  LAZY_TRY(b, onnx_dtype(attribute->t->data_type, &dtype));
  LAZY_TRY(b, onnx_read_tensor(attribute->t, node->context->path, &tensor));
  lazy constant = lazy_constant(b, tensor.type, tensor.data);
  free(tensor.data);
  return constant;
}

lazy onnx_import_constant(builder *b, const onnx_node *node, lazy x) {
  (void)x;
  const Onnx__AttributeProto *found = onnx_attribute(node, "value");
  if (found) return tensor_attribute(b, node, found);
  found = onnx_attribute(node, "value_float");
  if (found) return lazy_constant(b, (weft_type){.dtype = WEFT_FLOAT32}, &found->f);
  found = onnx_attribute(node, "value_int");
  if (found) return lazy_constant(b, (weft_type){.dtype = WEFT_INT64}, &found->i);
  found = onnx_attribute(node, "value_floats");
  if (found) return lazy_constant(b, (weft_type){WEFT_FLOAT32, 1, {(int64_t)found->n_floats}}, found->floats);
  found = onnx_attribute(node, "value_ints");
  LAZY_SUPPORTS(b, found, "strings and sparse tensors are not supported");
  return lazy_constant(b, (weft_type){WEFT_INT64, 1, {(int64_t)found->n_ints}}, found->ints);
}

lazy onnx_import_constant_of_shape(builder *b, const onnx_node *node, lazy x) {
  const Onnx__AttributeProto *fill = onnx_attribute(node, "value");
  x = fill ? tensor_attribute(b, node, fill) : lazy_scalar(b, WEFT_FLOAT32, 0);
  return onnx_import_expand(b, node, lazy_reshape(b, x, (weft_type){0}));
}

lazy onnx_import_range(builder *b, const onnx_node *node, lazy x) {
  enum { START, LIMIT, STEP, BOUNDS };
  weft_dtype dtype = x.type.dtype;
  array_cell cells[BOUNDS];
  double reals[BOUNDS];
  for (size_t i = 0; i < BOUNDS; i++) {
    weft_tensor bound;
    LAZY_TRY(b, onnx_constant_input(b, node, i, &bound));
    LAZY_REQUIRE(b, bound.type.dtype == dtype && weft_type_elements(&bound.type) == 1,
                 "expected three scalars of one type");
    cells[i] = array_load(dtype, bound.data, 0);
    reals[i] = array_convert(dtype, WEFT_FLOAT64, cells[i]).real;
  }
  LAZY_REQUIRE(b, reals[STEP] != 0, "the step is 0");
  int64_t count = (int64_t)fmin(fmax(ceil((reals[LIMIT] - reals[START]) / reals[STEP]), 0), INT32_MAX);
  void *values = lazy_blank(b, (weft_type){dtype, 1, {count}}, &x);
  for (int64_t at = 0; values && at < count; at++) {
    array_store(dtype, values, at, cells[START]);
    cells[START] = array_combine(ARRAY_ADD, dtype, cells[START], cells[STEP]);
  }
  return x;
}

static int64_t clamp_axis(int64_t axis, int rank) {
  if (axis < 0) axis += rank;
  return axis < 0 ? 0 : axis > rank ? rank : axis;
}

lazy onnx_import_shape(builder *b, const onnx_node *node, lazy x) {
  int64_t start = clamp_axis(onnx_int(node, "start", 0), x.type.rank);
  int64_t end = clamp_axis(onnx_int(node, "end", x.type.rank), x.type.rank);
  return lazy_constant(b, (weft_type){WEFT_INT64, 1, {end > start ? end - start : 0}}, x.type.shape + start);
}
