// Operators that work element by element on plain arrays of any type. Operands broadcast as in NumPy. Integers wrap.
#include <math.h>
#include <string.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/recipe_cell.h"
#include "driver/base/kernels/recipe_math.h"
#include "driver/base/kernels/shapes.h"
#include "driver/base/kernels/walk.h"

// Broadcasts the inputs, of which those from `first_value` on must have one dtype. y gets that dtype.
static weft_status broadcast_inputs(const graph_node *node, const weft_tensor *x, int first_value, weft_type *y) {
  *y = (weft_type){.dtype = x[first_value].type.dtype};
  for (int i = 0; i < node->input_count; i++) {
    OP_REQUIRE(i < first_value || x[i].type.dtype == y->dtype, "input %d is %s, expected %s", i,
               weft_dtype_name(x[i].type.dtype), weft_dtype_name(y->dtype));
    WEFT_TRY(op_broadcast(y, &x[i].type, y));
  }
  return WEFT_OK;
}

// `dtype` is that of the last input.
typedef array_cell cell_function(const graph_node *node, weft_dtype dtype, weft_dtype result, const array_cell *x);

static weft_status run_map(cell_function *function, const graph_node *node, const weft_tensor *x,
                           const weft_tensor *y) {
  array_walk walk = array_walk_over(&y->type);
  for (int i = 0; i < node->input_count; i++) array_walk_broadcast(&walk, i, &x[i].type);
  weft_dtype last = x[node->input_count - 1].type.dtype;
  array_cell cells[ARRAY_WALK_VIEWS] = {0};
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++, array_walk_next(&walk)) {
    for (int i = 0; i < node->input_count; i++) cells[i] = array_load(x[i].type.dtype, x[i].data, walk.at[i]);
    array_store(y->type.dtype, y->data, at, function(node, last, y->type.dtype, cells));
  }
  return WEFT_OK;
}

// Defines run_NAME, which stores `value` for each element, and the recipe that computes `word` in its place. `value`
// may use the arguments of a cell_function, and `word` the same with x[i] as a value of the recipe r.
#define MAP(name, value, word)                                                                                      \
  static int write_##name(recipe *r, const graph_node *node, const weft_tensor *inputs, const weft_type *y) {       \
    weft_dtype dtype = inputs[node->input_count - 1].type.dtype, result = y->dtype;                                 \
    int x[ARRAY_WALK_VIEWS] = {0};                                                                                  \
    for (int i = 0; i < node->input_count; i++) x[i] = cell_input(r, inputs, i);                                    \
    (void)dtype;                                                                                                    \
    return cell_result(r, result, word);                                                                            \
  }                                                                                                                 \
  static array_cell name##_cell(const graph_node *node, weft_dtype dtype, weft_dtype result, const array_cell *x) { \
    (void)node, (void)dtype, (void)result;                                                                          \
    return value;                                                                                                   \
  }                                                                                                                 \
  static weft_status run_##name(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {               \
    return run_map(name##_cell, node, x, y);                                                                        \
  }

static weft_status infer_convert(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  op_take_shape(y, &x->type);
  return WEFT_OK;
}

MAP(convert, array_convert(dtype, result, x[0]), cell_convert(r, dtype, result, x[0]))
// inputs: x. Float to integer truncates and saturates, and NaN gives 0. Anything but 0 is true.
OPERATOR(convert, OP_BY_ELEMENT(1, 1), infer_convert, run_convert);
RECIPE(convert, write_convert);

static weft_status infer_unary(const graph_node *node, const weft_tensor *x, weft_type *y) {
  *y = x->type;
  OP_REQUIRE(array_unary_takes(node->unary.function, y->dtype), "the function is not defined for %s",
             weft_dtype_name(y->dtype));
  return WEFT_OK;
}

MAP(unary, array_apply(node->unary.function, dtype, x[0]), cell_apply(r, node->unary.function, dtype, x[0]))
// inputs: x, of any dtype that the function takes.
OPERATOR(unary, OP_BY_ELEMENT(1, 1), infer_unary, run_unary, CHOICE(function, array_unary));
RECIPE(unary, write_unary);

static weft_status infer_binary(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(broadcast_inputs(node, x, 0, y));
  OP_REQUIRE(array_binary_takes(node->binary.function, y->dtype), "the function is not defined for %s",
             weft_dtype_name(y->dtype));
  return WEFT_OK;
}

MAP(binary, array_combine(node->binary.function, dtype, x[0], x[1]),
    cell_combine(r, node->binary.function, dtype, x[0], x[1]))
// inputs: two tensors of one dtype, which broadcast.
OPERATOR(binary, OP_BY_ELEMENT(2, 2), infer_binary, run_binary, CHOICE(function, array_binary));
RECIPE(binary, write_binary);

static weft_status infer_compare(const graph_node *node, const weft_tensor *x, weft_type *y) {
  WEFT_TRY(broadcast_inputs(node, x, 0, y));
  y->dtype = WEFT_BOOL;
  return WEFT_OK;
}

MAP(compare, (array_cell){array_compare(node->compare.function, dtype, x[0], x[1])},
    cell_compare(r, node->compare.function, dtype, x[0], x[1]))
// inputs: two tensors of one dtype, which broadcast. The output is bool.
OPERATOR(compare, OP_BY_ELEMENT(2, 2), infer_compare, run_compare, CHOICE(function, array_comparison));
RECIPE(compare, write_compare);

static weft_status infer_select(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(x->type.dtype == WEFT_BOOL, "the condition is not bool");
  return broadcast_inputs(node, x, 1, y);
}

MAP(select, x[0].whole ? x[1] : x[2], cell_convert(r, dtype, dtype, recipe_select(r, x[0], x[1], x[2])))
// inputs: a bool condition; the values where it holds; the values elsewhere.
OPERATOR(select, OP_BY_ELEMENT(3, 3), infer_select, run_select);
RECIPE(select, write_select);

static weft_status infer_clamp(const graph_node *node, const weft_tensor *x, weft_type *y) {
  return broadcast_inputs(node, x, 0, y);
}

MAP(clamp, array_combine(ARRAY_MINIMUM, dtype, array_combine(ARRAY_MAXIMUM, dtype, x[0], x[1]), x[2]),
    cell_combine(r, ARRAY_MINIMUM, dtype, cell_combine(r, ARRAY_MAXIMUM, dtype, x[0], x[1]), x[2]))
// inputs: x; least; greatest.
OPERATOR(clamp, OP_BY_ELEMENT(3, 3), infer_clamp, run_clamp);
RECIPE(clamp, write_clamp);

static weft_status infer_fma(const graph_node *node, const weft_tensor *x, weft_type *y) {
  OP_REQUIRE(array_is_float(x->type.dtype), "the inputs are not floats");
  return broadcast_inputs(node, x, 0, y);
}

MAP(fma,
    (array_cell){.real = dtype == WEFT_FLOAT64 ? fma(x[0].real, x[1].real, x[2].real)
                                               : fmaf((float)x[0].real, (float)x[1].real, (float)x[2].real)},
    recipe_fma(r, x[0], x[1], x[2], 0))
// inputs: three floats. a x b + c, rounded once.
OPERATOR(fma, OP_BY_ELEMENT(3, 3), infer_fma, run_fma);
RECIPE(fma, write_fma);

static weft_status infer_gelu(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  *y = x->type;
  return op_check_dtype(y, WEFT_FLOAT32, "input");
}

// max(x, 0) - |x| x share, where the share below -|x| is 2 to a polynomial: a minimax fit, weighted so that the share
// is within 1e-8, or 4e-8 for the form by tanh. At the bound on |x| that power is 0.
static int write_gelu(recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  (void)y;
  int v = recipe_input(r, x, 0), size = WITH_FLOAT(MINIMUM, recipe_abs(r, v), node->gelu.by_tanh ? 7.461F : 9.956F);
  int exponent = node->gelu.by_tanh
                     ? POLYNOMIAL_OF(size, -7.95894084e-06F, 8.16644024e-05F, -0.000165783378F, -0.000619839586F,
                                     0.000610602903F, 0.00700128777F, -0.0511530712F, -0.459291995F, -1.15109944F, -1)
                     : POLYNOMIAL_OF(size, -2.83490976e-06F, 3.93776572e-05F, -0.000186180085F, -0.000136936724F,
                                     0.00706342049F, -0.0524961799F, -0.45920819F, -1.15110517F, -1);
  recipe_power share = recipe_exp2(r, exponent);
  return recipe_fma(r, share.fraction, OF(MULTIPLY, size, share.whole), WITH_FLOAT(MAXIMUM, v, 0),
                    RECIPE_NEGATE_PRODUCT);
}

static weft_status run_gelu(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  return recipe_run(write_gelu, node, x, y);
}

// inputs: x float32. x times the normal distribution's share below x, or the approximation of that by tanh.
OPERATOR(gelu, OP_BY_ELEMENT(1, 1), infer_gelu, run_gelu, FLAG(by_tanh));
RECIPE(gelu, write_gelu);

static weft_status infer_iota(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)x;
  return op_check_axis(node->iota.axis, y->rank);
}

static weft_status run_iota(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  (void)x;
  array_walk walk = array_walk_over(&y->type);
  for (int64_t at = 0, end = weft_type_elements(&y->type); at < end; at++, array_walk_next(&walk)) {
    array_cell index = {walk.index[node->iota.axis]};
    array_store(y->type.dtype, y->data, at, array_convert(WEFT_INT64, y->type.dtype, index));
  }
  return WEFT_OK;
}

// No inputs. Each element is its index on the axis.
OPERATOR(iota, OP_INPUTS(0, 0), infer_iota, run_iota, INT(axis));

static weft_status infer_guard(const graph_node *node, const weft_tensor *x, weft_type *y) {
  (void)node;
  *y = x->type;
  return WEFT_OK;
}

static weft_status run_guard(const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  static const char *const faults[] = {[ARRAY_DIVISOR] = "the divisor is 0",
                                       [ARRAY_INDEX] = "the index is negative",
                                       [ARRAY_EXPONENT] = "the integer exponent is negative",
                                       [ARRAY_RADICAND] = "the number under the root is negative"};
  double zero = graph_zero(&node->input_quant[0], 0);
  for (int64_t at = 0, end = weft_type_elements(&x->type); at < end; at++) {
    double value = array_convert(x->type.dtype, WEFT_FLOAT64, array_load(x->type.dtype, x->data, at)).real;
    OP_REQUIRE(node->guard.role == ARRAY_DIVISOR ? value != zero : value >= zero, "%s at element %lld",
               faults[node->guard.role], (long long)at);
  }
  memcpy(y->data, x->data, weft_type_bytes(&y->type));
  return WEFT_OK;
}

// inputs: x. The output is x, or the run fails if an element less its zero point does not suit the role.
OPERATOR(guard, OP_INPUTS(1, 1), infer_guard, run_guard, QUANT_A, CHOICE(role, array_role));
