// Operators that copy or look up runs of elements of any type.
#include <string.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/recipe.h"
#include "driver/base/kernels/shapes.h"

static weft_status run_copy(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  (void)node;
  memcpy(y->data, x->data, weft_type_bytes(&y->type));
  return WEFT_OK;
}

static weft_status infer_reshape(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  char from[WEFT_TYPE_TEXT_BYTES], to[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(x->type.dtype == y->dtype && weft_type_elements(&x->type) == weft_type_elements(y),
             "cannot reshape %s to %s", weft_type_text(&x->type, from), weft_type_text(y, to));
  return WEFT_OK;
}

// inputs: x. The same bytes under another shape.
OPERATOR(reshape, OP_INPUTS(1, 1), infer_reshape, run_copy);

static weft_status infer_reinterpret(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  OP_REQUIRE(x->type.dtype != WEFT_BOOL && y->dtype != WEFT_BOOL, "the bytes of bool cannot be reinterpreted");
  OP_REQUIRE(weft_type_bytes(&x->type) == weft_type_bytes(y), "the input has %zu bytes and the output %zu",
             weft_type_bytes(&x->type), weft_type_bytes(y));
  return WEFT_OK;
}

// inputs: x. The same bytes under another dtype and shape. Neither dtype is bool.
OPERATOR(reinterpret, OP_INPUTS(1, 1), infer_reinterpret, run_copy);

static weft_status infer_concat(const graph_node *node, const weft_tensor *x, weft_type *y) {
  int64_t axis = node->concat.axis;
  *y = x->type;
  WEFT_TRY(op_check_axis(axis, y->rank));
  for (int i = 1; i < node->input_count; i++) {
    weft_type part = x[i].type;
    part.shape[axis] = y->shape[axis];
    char first[WEFT_TYPE_TEXT_BYTES], other[WEFT_TYPE_TEXT_BYTES];
    OP_REQUIRE(weft_type_equal(&part, y), "cannot join %s and %s on axis %d", weft_type_text(&x->type, first),
               weft_type_text(&x[i].type, other), (int)axis);
    y->shape[axis] += x[i].type.shape[axis];
  }
  return WEFT_OK;
}

static weft_status run_concat(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  size_t rows = op_volume(&y->type, 0, (int)node->concat.axis), pitch = weft_type_bytes(&y->type) / rows, offset = 0;
  for (int i = 0; i < node->input_count; i++) {
    size_t bytes = weft_type_bytes(&x[i].type) / rows;
    for (size_t row = 0; row < rows && bytes; row++)
      memcpy((char *)y->data + row * pitch + offset, (const char *)x[i].data + row * bytes, bytes);
    offset += bytes;
  }
  return WEFT_OK;
}

// inputs: tensors of one type but for their extents on the axis, copied unchanged.
OPERATOR(concat, OP_INPUTS(1, OP_ANY_NUMBER), infer_concat, run_concat, INT(axis));

static weft_status infer_lookup(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  const weft_type *table = &x[1].type;
  WEFT_TRY(op_check_8bit(&x->type, "input"));
  OP_REQUIRE(x[1].data && table->rank == 1 && table->shape[0] == 256, "the table must be a constant of 256 values");
  *y = x->type;
  y->dtype = table->dtype;
  return WEFT_OK;
}

static weft_status run_lookup(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  (void)node;
  const uint8_t *bytes = x->data, *table = x[1].data;
  size_t size = weft_dtype_bytes(y->type.dtype);
  for (size_t i = 0, end = weft_type_bytes(&x->type); i < end; i++)
    memcpy((char *)y->data + i * size, table + bytes[i] * size, size);
  return WEFT_OK;
}

// The unit's table holds the entries twice, so a negative byte finds its own.
static int write_lookup(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  (void)node;
  bool is_word = weft_dtype_bytes(y->dtype) == sizeof *r->table;
  if (!is_word && y->dtype != WEFT_BOOL) return RECIPE_NONE;
  r->has_table = true;
  for (int i = 0; i < RECIPE_TABLE_ENTRIES; i++)
    r->table[i] = is_word ? ((const int32_t *)x[1].data)[i] : ((const uint8_t *)x[1].data)[i];
  int entry = recipe_unary(r, WEFT_FUNCTION_LOOKUP, recipe_input(r, x, 0));
  return is_word ? entry : recipe_narrow(r, entry, 0, 0, UINT8_MAX);
}

// inputs: x 8-bit; a constant [256] of the output's type, indexed by x's byte read as unsigned.
OPERATOR(lookup, OP_INPUTS(2, 2), infer_lookup, run_lookup);
RECIPE(lookup, write_lookup);

static weft_status infer_table(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(op_is_8bit(x[1].type.dtype), "the table must be a constant of 256 8-bit values");
  return infer_lookup(node, x, y);
}

static weft_status run_table(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  (void)node;
  const uint8_t *bytes = x->data, *table = x[1].data;
  for (size_t i = 0, end = weft_type_bytes(&y->type); i < end; i++) ((uint8_t *)y->data)[i] = table[bytes[i]];
  return WEFT_OK;
}

// inputs: as `lookup`, with an 8-bit table, which the drains can apply.
// Every unary 8-bit function is one of these: the ReLU family, sigmoid, tanh, hard-swish, requantisation.
OPERATOR(table, OP_INPUTS(2, 2), infer_table, run_table);

static weft_status infer_gather(const graph_node *node, const weft_tensor *x, weft_type *y) {
  const weft_type *from = &x->type, *indices = &x[1].type;
  WEFT_TRY(op_check_axis(node->gather.axis, from->rank));
  OP_REQUIRE(op_is_8bit(indices->dtype) || indices->dtype == WEFT_INT32 || indices->dtype == WEFT_INT64,
             "indices cannot be %s", weft_dtype_name(indices->dtype));
  OP_REQUIRE(from->rank - 1 + indices->rank <= WEFT_MAX_RANK, "the output has more than %d axes", WEFT_MAX_RANK);
  *y = *from;
  y->rank = (int)node->gather.axis;
  for (int i = 0; i < indices->rank; i++) y->shape[y->rank++] = indices->shape[i];
  for (int i = (int)node->gather.axis + 1; i < from->rank; i++) y->shape[y->rank++] = from->shape[i];
  return WEFT_OK;
}

static weft_status run_gather(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  const weft_type *from = &x->type, *indices = &x[1].type;
  int axis = (int)node->gather.axis;
  int64_t blocks = op_volume(from, 0, axis), size = from->shape[axis], count = weft_type_elements(indices);
  size_t run = op_volume(from, axis + 1, from->rank) * weft_dtype_bytes(from->dtype);
  char *to = y->data;
  for (int64_t block = 0; block < blocks; block++) {
    for (int64_t i = 0; i < count; i++, to += run) {
      int64_t index = array_load(indices->dtype, x[1].data, i).whole;
      OP_REQUIRE(index >= -size && index < size, "index %lld is outside an axis of %lld", (long long)index,
                 (long long)size);
      memcpy(to, (const char *)x->data + (block * size + (index < 0 ? index + size : index)) * run, run);
    }
  }
  return WEFT_OK;
}

// inputs: x; integer indices, where a negative one counts from the end. The indices' axes replace the axis.
OPERATOR(gather, OP_INPUTS(2, 2), infer_gather, run_gather, INT(axis));
