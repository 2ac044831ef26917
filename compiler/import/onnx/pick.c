// Operators that choose elements by their place or their rank.
#include "compiler/import/onnx/operators.h"
#include "compiler/ops/lazy/move.h"

static int64_t one_int(builder *b, const onnx_node *node, const char *name, size_t input, int64_t otherwise) {
  onnx_list list = onnx_ints(b, node, name, input);
  if (list.given && list.count != 1) (void)BUILDER_FAIL(b, WEFT_BAD_INPUT, "%s must be one integer", name);
  return list.count ? list.items[0] : otherwise;
}

// Each index times `stride`. Looking that up checks the index too, and counts a negative one from the end.
static lazy offsets_of(builder *b, lazy indices, int64_t size, int64_t stride) {
  lazy table;
  int64_t *offsets = lazy_blank(b, (weft_type){WEFT_INT64, 1, {size}}, &table);
  for (int64_t i = 0; offsets && i < size; i++) offsets[i] = i * stride;
  return lazy_gather(b, table, 0, indices);
}

static lazy gather_elements(builder *b, lazy x, int axis, lazy indices) {
  const weft_type *from = &x.type, *picks = &indices.type;
  LAZY_REQUIRE(b, picks->rank == from->rank, "the data and the indices differ in rank");
  for (int i = 0; i < from->rank; i++)
    LAZY_REQUIRE(b, i == axis || picks->shape[i] <= from->shape[i], "the indices are longer than the data on axis %d",
                 i);
  lazy places;
  weft_type shape = *picks;
  shape.dtype = WEFT_INT64, shape.shape[axis] = 1;
  int64_t *starts = lazy_blank(b, shape, &places);
  for (int64_t at = 0; starts && at < weft_type_elements(&shape); at++)
    for (int i = 0; i < from->rank; i++)
      starts[at] += at / op_volume(&shape, i + 1, shape.rank) % shape.shape[i] * op_volume(from, i + 1, from->rank);
  places = lazy_binary(b, ARRAY_ADD, offsets_of(b, indices, from->shape[axis], op_volume(from, axis + 1, from->rank)),
                       places);
  return lazy_gather(b, lazy_reshape(b, lazy_as_float(x), BUILDER_SHAPE(weft_type_elements(from))), 0, places);
}

lazy onnx_import_gather_elements(builder *b, const onnx_node *node, lazy x) {
  return gather_elements(b, x, onnx_axis(b, onnx_int(node, "axis", 0), x.type.rank), node->operands[1]);
}

// Each row of the indices has a place on the axes of x that follow those of the batch.
lazy onnx_import_gather_nd(builder *b, const onnx_node *node, lazy x) {
  lazy indices = node->operands[1], places;
  int64_t batch = onnx_int(node, "batch_dims", 0);
  int last = indices.type.rank - 1;
  LAZY_REQUIRE(b, batch >= 0 && batch <= last && batch + indices.type.shape[last] <= x.type.rank,
               "the indices do not fit the data");
  int end = (int)(batch + indices.type.shape[last]);
  weft_type shape = {WEFT_INT64, last, {1, 1, 1, 1, 1, 1, 1, 1}}, rows = BUILDER_SHAPE(op_volume(&x.type, 0, end));
  for (int i = 0; i < batch; i++) shape.shape[i] = x.type.shape[i];
  int64_t *starts = lazy_blank(b, shape, &places);
  for (int64_t at = 0; starts && at < weft_type_elements(&shape); at++)
    starts[at] = at * op_volume(&x.type, (int)batch, end);
  for (int i = (int)batch; i < end; i++) {
    lazy index = lazy_gather(b, indices, last, lazy_scalar(b, WEFT_INT32, (double)(i - batch)));
    places = lazy_binary(b, ARRAY_ADD, offsets_of(b, index, x.type.shape[i], op_volume(&x.type, i + 1, end)), places);
  }
  LAZY_REQUIRE(b, end > batch, "the indices are empty");
  for (int i = end; i < x.type.rank; i++) rows.shape[rows.rank++] = x.type.shape[i];
  return lazy_gather(b, lazy_reshape(b, lazy_as_float(x), rows), 0, places);
}

lazy onnx_import_top_k(builder *b, const onnx_node *node, lazy x) {
  int axis = onnx_axis(b, onnx_int(node, "axis", -1), x.type.rank), last = x.type.rank - 1;
  graph_node best = {.op = GRAPH_TOP_K,
                     .top_k = {.count = one_int(b, node, "k", 1, 0), .least = !onnx_int(node, "largest", 1)}};
  LAZY_STOP_IF_FAILED(b);
  best.inputs = (int[]){lazy_dense(b, lazy_move_axis(b, x, axis, last))}, best.input_count = 1;
  lazy indices = lazy_move_axis(b, lazy_of(b, builder_infer(b, best, WEFT_INT64)), last, axis);
  onnx_define(node, 1, indices);
  return gather_elements(b, x, axis, indices);
}

lazy onnx_import_trilu(builder *b, const onnx_node *node, lazy x) {
  int64_t k = one_int(b, node, "k", 1, 0);
  bool upper = onnx_int(node, "upper", 1);
  LAZY_REQUIRE(b, x.type.rank >= 2, "the input is no matrix");
  int64_t rows = x.type.shape[x.type.rank - 2], columns = x.type.shape[x.type.rank - 1];
  lazy kept;
  bool *keeps = lazy_blank(b, (weft_type){WEFT_BOOL, 2, {rows, columns}}, &kept);
  for (int64_t at = 0; keeps && at < rows * columns; at++)
    keeps[at] = upper ? at % columns - at / columns >= k : at % columns - at / columns <= k;
  return lazy_select(b, kept, x, lazy_scalar(b, x.type.dtype, 0));
}

lazy onnx_import_cumulative_sum(builder *b, const onnx_node *node, lazy x) {
  int axis = onnx_axis(b, one_int(b, node, "axis", 1, 0), x.type.rank);
  x = lazy_evaluate(b, lazy_settle(b, x));
  graph_node sum = {.op = GRAPH_CUMULATIVE_SUM,
                    GRAPH_INPUTS(x.tensor),
                    .cumulative_sum = {.axis = lazy_stored_axis(&x, axis),
                                       .exclusive = onnx_int(node, "exclusive", 0),
                                       .backwards = onnx_int(node, "reverse", 0)}};
  return lazy_with(b, x, builder_infer(b, sum, x.type.dtype));
}
