// Operators that read or write elements at places that the model computes.
#include "compiler/import/tflite/convert.h"
#include "compiler/ops/pick.h"

enum { GATHER_AXIS, GATHER_BATCH_AXES };

static int checked_indices(const tflite_op *op, int i) {
  weft_dtype dtype = op->inputs[i].type.dtype;
  if (dtype != WEFT_INT16 && dtype != WEFT_INT32 && dtype != WEFT_INT64)
    return BUILDER_FAIL(op->b, WEFT_BAD_INPUT, "indices cannot be %s", weft_dtype_name(dtype));
  int indices = builder_convert(op->b, op->inputs[i].index, dtype == WEFT_INT16 ? WEFT_INT32 : dtype);
  return tflite_guard(op->b, ARRAY_INDEX, indices, 0);
}

weft_status tflite_gather(const tflite_op *op) {
  int axis, batch_axes = tflite_int_option(op, GATHER_BATCH_AXES, 0);
  WEFT_TRY(op_axis(tflite_int_option(op, GATHER_AXIS, 0), op->inputs[0].type.rank, &axis));
  if (batch_axes < 0) batch_axes += op->inputs[1].type.rank;
  return tflite_result(op,
                       builder_gather_batched(op->b, op->inputs[0].index, axis, checked_indices(op, 1), batch_axes));
}

weft_status tflite_gather_nd(const tflite_op *op) {
  return tflite_result(op, builder_gather_rows(op->b, op->inputs[0].index, checked_indices(op, 1)));
}

// An int8 table may give floats, and then may have a scale for each row.
weft_status tflite_embedding_lookup(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *table = &op->inputs[1];
  bool gives_floats = op_is_8bit(table->type.dtype) && op->declared->type.dtype == WEFT_FLOAT32;
  int count = table->quant.count;
  OP_REQUIRE(op->inputs[0].type.rank == 1 && table->type.rank >= 2, "expected a list of indices and a table of rows");
  OP_REQUIRE(count <= 1 || (gives_floats && table->quant_axis == 0 && count == table->type.shape[0]),
             "the table may have a scale for each row only if it gives floats");
  OP_REQUIRE(!gives_floats || (count > 0 && table->type.dtype == WEFT_INT8),
             "only a table of scaled int8 gives floats");
  if (gives_floats) WEFT_TRY(tflite_need_no_zero_point(table));
  WEFT_TRY(tflite_spend(op->session, count * INT64_C(4)));
  int indices = checked_indices(op, 0), rows = builder_gather(b, table->index, 0, indices);
  if (!gives_floats) return tflite_result(op, rows);
  int scales = builder_constant(b, (weft_type){WEFT_FLOAT32, table->type.rank, {count, 1, 1, 1, 1, 1, 1, 1}},
                                table->quant.scales);
  if (count > 1) scales = builder_gather(b, scales, 0, indices);
  return tflite_result(op, builder_binary(b, ARRAY_MULTIPLY, builder_convert(b, rows, WEFT_FLOAT32), scales));
}

weft_status tflite_update_slice(const tflite_op *op) {
  builder *b = op->b;
  const tflite_value *x = &op->inputs[0], *update = &op->inputs[1], *place = &op->inputs[2];
  OP_REQUIRE(update->type.rank == x->type.rank && array_is_integer(place->type.dtype) && place->type.rank == 1 &&
                 place->type.shape[0] == x->type.rank,
             "expected an update of rank %d, and an integer start for each axis", x->type.rank);
  int starts[WEFT_MAX_RANK] = {0};
  for (int i = 0; i < x->type.rank; i++)
    starts[i] = builder_reshape(b, builder_slice_axis(b, place->index, 0, i, 1, 1), (weft_type){0});
  return tflite_result(op, builder_update_slice(b, x->index, update->index, starts));
}

weft_status tflite_top_k(const tflite_op *op) {
  const tflite_value *x = &op->inputs[0];
  int64_t count;
  int last = x->type.rank - 1;
  OP_REQUIRE(op->output_count == 2 && last >= 0, "expected an input with an axis, and two outputs");
  weft_dtype dtype = op->declared[1].type.dtype;
  OP_REQUIRE(dtype == WEFT_INT32 || (dtype == WEFT_INT16 && x->type.shape[last] <= INT16_MAX + 1),
             "the indices cannot be %s", weft_dtype_name(dtype));
  WEFT_TRY(tflite_exact_integers(op, 1, 1, &count));
  int indices = builder_top_k(op->b, x->index, count, false);
  op->outputs[1] = builder_convert(op->b, indices, dtype);
  return tflite_result(op, builder_gather_batched(op->b, x->index, last, indices, last));
}
