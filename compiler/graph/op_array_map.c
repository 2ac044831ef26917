// The array operators that work element by element.
#include <math.h>

#include "compiler/graph/array_cell.h"
#include "compiler/graph/array_walk.h"
#include "compiler/graph/operator.h"

// There are `count` inputs that broadcast to the output, and those from `first_value` on have this dtype.
static weft_status check_operands(const graph *g, const graph_node *node, int count, int first_value, weft_dtype dtype,
                                  weft_dtype result_dtype) {
  WEFT_TRY(op_check_inputs(node, count, 0));
  weft_type expected = {.dtype = result_dtype};
  for (int i = 0; i < count; i++) {
    const weft_type *x = op_input(g, node, i), so_far = expected;
    OP_REQUIRE(i < first_value || x->dtype == dtype, "input %d is %s, expected %s", i, weft_dtype_name(x->dtype),
               weft_dtype_name(dtype));
    WEFT_TRY(op_broadcast(&so_far, x, &expected));
  }
  return op_check_output(g, node, &expected);
}

static weft_status check_same_dtype(const graph *g, const graph_node *node, int count, int first_value) {
  return check_operands(g, node, count, first_value, op_output(g, node)->dtype, op_output(g, node)->dtype);
}

// `dtype` is that of the last input.
static array_cell evaluate(const graph_node *node, weft_dtype dtype, weft_dtype result_dtype, const array_cell *x) {
  switch (node->op) {
    case GRAPH_CONVERT: return array_convert(dtype, result_dtype, x[0]);
    case GRAPH_UNARY: return array_apply(node->ints[0], dtype, x[0]);
    case GRAPH_BINARY: return array_combine(node->ints[0], dtype, x[0], x[1]);
    case GRAPH_COMPARE: return (array_cell){array_compare(node->ints[0], dtype, x[0], x[1])};
    case GRAPH_SELECT: return x[0].whole ? x[1] : x[2];
    case GRAPH_CLAMP: return array_combine(ARRAY_MINIMUM, dtype, array_combine(ARRAY_MAXIMUM, dtype, x[0], x[1]), x[2]);
    default:
      if (dtype == WEFT_FLOAT64) return (array_cell){.real = fma(x[0].real, x[1].real, x[2].real)};
      return (array_cell){.real = fmaf((float)x[0].real, (float)x[1].real, (float)x[2].real)};
  }
}

static weft_status run_map(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  const weft_type *y = op_output(g, node);
  array_walk walk = array_walk_over(y);
  weft_dtype dtypes[ARRAY_WALK_VIEWS], last = op_input(g, node, node->input_count - 1)->dtype;
  for (int i = 0; i < node->input_count; i++) {
    dtypes[i] = op_input(g, node, i)->dtype;
    array_walk_broadcast(&walk, i, op_input(g, node, i));
  }
  array_cell x[ARRAY_WALK_VIEWS] = {0};
  for (int64_t at = 0, end = weft_type_elements(y); at < end; at++, array_walk_next(&walk)) {
    for (int i = 0; i < node->input_count; i++) x[i] = array_load(dtypes[i], inputs[i], walk.at[i]);
    array_store(y->dtype, output, at, evaluate(node, last, y->dtype, x));
  }
  return WEFT_OK;
}

#define RUN_AS_MAP(stem)                                                                                       \
  weft_status op_run_##stem(const graph *g, const graph_node *node, const void *const *inputs, void *output) { \
    return run_map(g, node, inputs, output);                                                                   \
  }
RUN_AS_MAP(convert)
RUN_AS_MAP(unary)
RUN_AS_MAP(binary)
RUN_AS_MAP(compare)
RUN_AS_MAP(select)
RUN_AS_MAP(clip)
RUN_AS_MAP(fma)

weft_status op_check_convert(const graph *g, const graph_node *node) { return check_same_dtype(g, node, 1, 1); }

weft_status op_check_unary(const graph *g, const graph_node *node) {
  weft_dtype dtype = op_output(g, node)->dtype;
  WEFT_TRY(check_same_dtype(g, node, 1, 0));
  OP_REQUIRE(node->int_count == 1 && array_unary_takes(node->ints[0], dtype), "the function is not defined for %s",
             weft_dtype_name(dtype));
  return WEFT_OK;
}

weft_status op_check_binary(const graph *g, const graph_node *node) {
  weft_dtype dtype = op_output(g, node)->dtype;
  WEFT_TRY(check_same_dtype(g, node, 2, 0));
  OP_REQUIRE(node->int_count == 1 && array_binary_takes(node->ints[0], dtype), "the function is not defined for %s",
             weft_dtype_name(dtype));
  return WEFT_OK;
}

weft_status op_check_compare(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 2, 0));
  OP_REQUIRE(node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < ARRAY_COMPARISON_COUNT,
             "the comparison is unknown");
  return check_operands(g, node, 2, 0, op_input(g, node, 0)->dtype, WEFT_BOOL);
}

weft_status op_check_select(const graph *g, const graph_node *node) {
  WEFT_TRY(check_same_dtype(g, node, 3, 1));
  OP_REQUIRE(op_input(g, node, 0)->dtype == WEFT_BOOL, "the condition is not bool");
  return WEFT_OK;
}

weft_status op_check_clip(const graph *g, const graph_node *node) { return check_same_dtype(g, node, 3, 0); }

weft_status op_check_fma(const graph *g, const graph_node *node) {
  OP_REQUIRE(array_is_float(op_output(g, node)->dtype), "the output is not a float");
  return check_same_dtype(g, node, 3, 0);
}

weft_status op_check_iota(const graph *g, const graph_node *node) {
  WEFT_TRY(op_check_inputs(node, 0, 0));
  OP_REQUIRE(node->int_count == 1 && node->ints[0] >= 0 && node->ints[0] < op_output(g, node)->rank,
             "the axis is outside the output");
  return WEFT_OK;
}

weft_status op_run_iota(const graph *g, const graph_node *node, const void *const *inputs, void *output) {
  (void)inputs;
  const weft_type *y = op_output(g, node);
  array_walk walk = array_walk_over(y);
  for (int64_t at = 0, end = weft_type_elements(y); at < end; at++, array_walk_next(&walk))
    array_store(y->dtype, output, at, array_convert(WEFT_INT64, y->dtype, (array_cell){walk.index[node->ints[0]]}));
  return WEFT_OK;
}
