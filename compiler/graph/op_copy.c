// Operators that move or look up elements without arithmetic.
#include <string.h>

#include "compiler/graph/operator.h"

weft_status op_check_pad(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  weft_type expected = *op_input(g, node, 0);
  const graph_tensor *fill = &g->tensors[node->inputs[1]];
  OP_REQUIRE(fill->data && fill->type.dtype == expected.dtype && weft_type_elements(&fill->type) == 1,
             "the pad value must be one constant %s", weft_dtype_name(expected.dtype));
  OP_REQUIRE(node->int_count == 2 * expected.rank, "expected %d pad sizes, got %d", 2 * expected.rank, node->int_count);
  for (int i = 0; i < node->int_count; i++) {
    OP_REQUIRE(node->ints[i] >= 0 && node->ints[i] <= INT32_MAX, "cannot pad by %lld", (long long)node->ints[i]);
    expected.shape[i / 2] += node->ints[i];
  }
  return op_check_output(g, node, &expected);
}

weft_status op_run_pad(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  size_t size = weft_dtype_bytes(x->dtype);
  int64_t padded = weft_type_elements(y), elements = weft_type_elements(x);
  for (int64_t i = 0; i < padded; i++) memcpy((char *)output + i * size, inputs[1], size);
  int64_t run = x->rank ? x->shape[x->rank - 1] : 1;
  for (int64_t from = 0; from < elements; from += run) {
    int64_t to = 0, stride = 1, rest = from;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
      to += (rest % x->shape[axis] + node->ints[2 * axis]) * stride;
      rest /= x->shape[axis];
      stride *= y->shape[axis];
    }
    memcpy((char *)output + to * size, (const char *)inputs[0] + from * size, run * size);
  }
  return WEFT_OK;
}

weft_status op_check_concat(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, node->input_count ? node->input_count : 1, 0));
  weft_type expected = *op_input(g, node, 0);
  OP_REQUIRE(node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < expected.rank, "the axis is out of range");
  int64_t axis = node->ints[0];
  for (int i = 1; i < node->input_count; i++) {
    weft_type part = *op_input(g, node, i);
    int64_t extent = part.shape[axis];
    part.shape[axis] = expected.shape[axis];
    char first[WEFT_TYPE_TEXT_BYTES], other[WEFT_TYPE_TEXT_BYTES];
    OP_REQUIRE(weft_type_equal(&part, &expected), "cannot join %s and %s on axis %d",
               weft_type_text(op_input(g, node, 0), first), weft_type_text(op_input(g, node, i), other), (int)axis);
    expected.shape[axis] += extent;
  }
  return op_check_output(g, node, &expected);
}

weft_status op_run_concat(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  int64_t rows = op_volume(op_output(g, node), 0, (int)node->ints[0]);
  size_t pitch = weft_type_bytes(op_output(g, node)) / rows, offset = 0;
  for (int i = 0; i < node->input_count; i++) {
    size_t bytes = weft_type_bytes(op_input(g, node, i)) / rows;
    for (int64_t row = 0; row < rows && bytes; row++) {
      memcpy((char *)output + row * pitch + offset, (const char *)inputs[i] + row * bytes, bytes);
    }
    offset += bytes;
  }
  return WEFT_OK;
}

weft_status op_check_table(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  weft_type expected = *op_input(g, node, 0);
  WEFT_TRY(op_check_8bit(&expected, "input"));
  const graph_tensor *table = &g->tensors[node->inputs[1]];
  OP_REQUIRE(table->data && op_is_8bit(table->type.dtype) && table->type.rank == 1 && table->type.shape[0] == 256,
             "the table must be a constant of 256 8-bit values");
  expected.dtype = table->type.dtype;
  return op_check_output(g, node, &expected);
}

weft_status op_run_table(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const uint8_t *x = inputs[0], *table = inputs[1];
  int64_t elements = weft_type_elements(op_output(g, node));
  for (int64_t i = 0; i < elements; i++) ((uint8_t *)output)[i] = table[x[i]];
  return WEFT_OK;
}

weft_status op_check_reshape(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 1, 0));
  const weft_type *x = op_input(g, node, 0), *y = op_output(g, node);
  char from[WEFT_TYPE_TEXT_BYTES], to[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(x->dtype == y->dtype && weft_type_elements(x) == weft_type_elements(y), "cannot reshape %s to %s",
             weft_type_text(x, from), weft_type_text(y, to));
  return WEFT_OK;
}

weft_status op_run_reshape(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  memcpy(output, inputs[0], weft_type_bytes(op_output(g, node)));
  return WEFT_OK;
}
