// The array operators' contracts, and what only other importers ask of them. The JAX tests hold their arithmetic.
#include <string.h>

#include "compiler/graph/interpret.h"
#include "driver/base/kernels/choices.h"
#include "tests/unit/test.h"

static const int8_t matrix[2][3] = {{5, -7, 5}, {-128, 0, 127}};

static weft_type int8s(int64_t rows, int64_t columns) { return (weft_type){WEFT_INT8, 2, {rows, columns}}; }

// Runs a node whose inputs are the matrix and then scalars of 9, and compares its output if `expected` is given.
static weft_status run(graph_node node, weft_type type, const void *expected) {
  graph *g;
  int inputs[3];
  CHECK_OK(graph_create(&g));
  CHECK_OK(graph_add_tensor(g, "x", &(weft_type){WEFT_INT8, 2, {2, 3}}, matrix, &inputs[0]));
  CHECK_OK(graph_add_tensor(g, "nine", &(weft_type){.dtype = WEFT_INT8}, "\x09", &inputs[1]));
  CHECK_OK(graph_add_tensor(g, "y", &type, NULL, &node.output));
  inputs[2] = inputs[1];
  node.inputs = inputs;
  node.input_count += 1;
  weft_status status = interpret_fold(g, &node);
  bool equal =
      status != WEFT_OK || !expected || !memcmp(g->tensors[node.output].data, expected, weft_type_bytes(&type));
  graph_destroy(g);
  CHECK_THAT(equal, "%s gave another result", graph_op_name(node.op));
  return status;
}

TEST(a_reduction_without_a_start_begins_at_the_identity) {
  CHECK_OK(
      run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_MAXIMUM, 1 << 0}}, int8s(1, 3), (int8_t[]){5, 0, 127}));
  CHECK_OK(
      run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_MINIMUM, 1 << 0}}, int8s(1, 3), (int8_t[]){-128, -7, 5}));
  CHECK_OK(run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_MULTIPLY, 1 << 1}}, int8s(2, 1), (int8_t[]){81, 0}));
  CHECK_OK(run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_AND, 1 << 1}}, int8s(2, 1), (int8_t[]){1, 0}));
  CHECK_OK(run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_ADD, 1 << 1 | 1 << 0}},
               (weft_type){.dtype = WEFT_INT8}, (int8_t[]){2}));
}

TEST(argmax_takes_the_first_or_the_last_of_equals) {
  weft_type indices = {WEFT_INT64, 1, {2}};
  CHECK_OK(run((graph_node){.op = GRAPH_ARGMAX, .argmax = {1, 0, 0}}, indices, (int64_t[]){0, 2}));
  CHECK_OK(run((graph_node){.op = GRAPH_ARGMAX, .argmax = {1, 0, 1}}, indices, (int64_t[]){2, 2}));
  CHECK_OK(run((graph_node){.op = GRAPH_ARGMAX, .argmax = {1, 1, 0}}, indices, (int64_t[]){1, 0}));
}

TEST(a_broadcast_may_place_its_axes) {
  CHECK_OK(run((graph_node){.op = GRAPH_BROADCAST, .broadcast = {true, {2, 0}}}, (weft_type){WEFT_INT8, 3, {3, 2, 2}},
               (int8_t[]){5, -128, 5, -128, -7, 0, -7, 0, 5, 127, 5, 127}));
}

TEST(attributes_that_would_reach_outside_a_tensor_are_refused) {
  CHECK_FAILS(run((graph_node){.op = GRAPH_TRANSPOSE, .transpose = {{1, 1}}}, int8s(3, 3), NULL), WEFT_BAD_INPUT,
              "named twice");
  CHECK_FAILS(run((graph_node){.op = GRAPH_SLICE, .slice = {{0, 1}, {1, 1}}}, int8s(2, 3), NULL), WEFT_BAD_INPUT,
              "axis 1 ends");
  CHECK_FAILS(run((graph_node){.op = GRAPH_SLICE, .slice = {{0, 0}, {-1, 1}}}, int8s(2, 3), NULL), WEFT_BAD_INPUT,
              "axis 0 ends");
  CHECK_FAILS(run((graph_node){.op = GRAPH_SLICE, .slice = {{0, 0}, {INT64_MAX, 1}}}, int8s(2, 3), NULL),
              WEFT_BAD_INPUT, "axis 0");
  CHECK_FAILS(run((graph_node){.op = GRAPH_BROADCAST}, int8s(4, 3), NULL), WEFT_BAD_INPUT, "from 2 to 4");
  CHECK_FAILS(run((graph_node){.op = GRAPH_SPREAD, .input_count = 1, .spread.between = {0, -1}}, int8s(2, 1), NULL),
              WEFT_BAD_INPUT, "padding of axis 1");
  CHECK_FAILS(run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_ADD, 1 << 2}}, int8s(2, 3), NULL), WEFT_BAD_INPUT,
              "axis 2");
  CHECK_FAILS(run((graph_node){.op = GRAPH_REDUCE, .reduce = {ARRAY_DIVIDE, 1 << 0}}, int8s(1, 3), NULL),
              WEFT_BAD_INPUT, "reduce int8");
  CHECK_FAILS(run((graph_node){.op = GRAPH_UNARY, .unary = {ARRAY_EXP}}, int8s(2, 3), NULL), WEFT_BAD_INPUT,
              "not defined");
  CHECK_FAILS(run((graph_node){.op = GRAPH_SELECT, .input_count = 2}, int8s(2, 3), NULL), WEFT_BAD_INPUT, "not bool");
  CHECK_FAILS(run((graph_node){.op = GRAPH_REINTERPRET}, int8s(2, 4), NULL), WEFT_BAD_INPUT, "6 bytes");
  graph_node endless = {
      .op = GRAPH_REDUCE_WINDOW,
      .input_count = 1,
      .reduce_window = {
          .size = {1 << 30, 1 << 30}, .stride = {1, 1}, .dilation = {1, 1}, .before = {1 << 30, 1 << 30}}};
  CHECK_FAILS(run(endless, int8s(3, 4), NULL), WEFT_UNSUPPORTED, "limit");
}
