#include "driver/base/kernels/recipe.h"

#include <math.h>
#include <string.h>

#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/numerics.h"

static bool same_step(const recipe_step *a, const recipe_step *b) {
  return a->kind == b->kind && a->function == b->function && a->negations == b->negations && a->bits == b->bits &&
         memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static recipe_step leaf(recipe_kind kind, uint32_t bits) {
  return (recipe_step){kind, .operands = {RECIPE_NONE, RECIPE_NONE, RECIPE_NONE}, .bits = bits};
}

bool recipe_is_constant(const recipe *r, int x, uint32_t *bits) {
  if (x == RECIPE_NONE || r->steps[x].kind != RECIPE_CONSTANT) return false;
  *bits = r->steps[x].bits;
  return true;
}

static recipe_step folded(const recipe *r, recipe_step step) {
  uint32_t bits[3] = {0}, result;
  if (step.kind != RECIPE_APPLY) return step;
  for (int i = 0; i < 3; i++)
    if (step.operands[i] != RECIPE_NONE && !recipe_is_constant(r, step.operands[i], &bits[i])) return step;
  recipe_evaluate(r, &step, (const uint32_t *[]){&bits[0], &bits[1], &bits[2]}, &result, 1);
  return leaf(RECIPE_CONSTANT, result);
}

// What the step adds to its first operand, if that is all it does.
static bool is_offset(const recipe *r, const recipe_step *step, uint32_t *offset) {
  bool adds = step->function == WEFT_FUNCTION_INT_ADD, subtracts = step->function == WEFT_FUNCTION_INT_SUBTRACT;
  if (step->kind != RECIPE_APPLY || !(adds || subtracts) || !recipe_is_constant(r, step->operands[1], offset))
    return false;
  if (subtracts) *offset = -*offset;
  return true;
}

int recipe_add_step(recipe *r, recipe_step step) {
  if (r->failed) return RECIPE_NONE;
  step = folded(r, step);
  // One node often takes off the zero point that another has added.
  uint32_t first, second;
  if (is_offset(r, &step, &second) && is_offset(r, &r->steps[step.operands[0]], &first)) {
    int x = r->steps[step.operands[0]].operands[0];
    return first + second ? WITH_INT(INT_ADD, x, (int32_t)(first + second)) : x;
  }
  for (int i = 0; i < r->count; i++)
    if (same_step(&r->steps[i], &step)) return i;
  if ((r->failed = r->count == RECIPE_MAX_STEPS)) return RECIPE_NONE;
  r->steps[r->count] = step;
  return r->count++;
}

int recipe_input(recipe *r, const weft_tensor *x, int i) {
  weft_dtype dtype = x[i].type.dtype;
  r->failed |= weft_dtype_bytes(dtype) > sizeof(uint32_t) || dtype == WEFT_UINT32;
  if (r->failed || !x[i].data || weft_type_elements(&x[i].type) != 1) return recipe_add_step(r, leaf(RECIPE_INPUT, i));
  return recipe_int(
      r, dtype == WEFT_FLOAT32 ? *(const int32_t *)x[i].data : (int32_t)array_load(dtype, x[i].data, 0).whole);
}

int recipe_columns(recipe *r, const void *words) {
  if ((r->failed |= r->array_count == sizeof r->arrays / sizeof *r->arrays)) return RECIPE_NONE;
  r->arrays[r->array_count] = words;
  return recipe_add_step(r, leaf(RECIPE_COLUMNS, r->array_count++));
}

int recipe_int(recipe *r, int32_t value) { return recipe_add_step(r, leaf(RECIPE_CONSTANT, (uint32_t)value)); }

int recipe_float(recipe *r, float value) { return recipe_add_step(r, leaf(RECIPE_CONSTANT, recipe_bits(value))); }

static recipe_step applied(weft_function_code function, int a, int b, int c, int negations) {
  return (recipe_step){RECIPE_APPLY, function, negations, {a, b, c}, 0};
}

// The unit's adder takes its second operand from c.
recipe_step recipe_combine(weft_function_code function, int partial, int element) {
  bool adds = function == WEFT_FUNCTION_ADD;
  return applied(function, partial, adds ? RECIPE_NONE : element, adds ? element : RECIPE_NONE, 0);
}

int recipe_unary(recipe *r, weft_function_code function, int x) {
  return recipe_add_step(r, applied(function, x, RECIPE_NONE, RECIPE_NONE, 0));
}

int recipe_binary(recipe *r, weft_function_code function, int x, int y) {
  return recipe_add_step(r, recipe_combine(function, x, y));
}

int recipe_fma(recipe *r, int a, int b, int c, int negations) {
  return recipe_add_step(r, applied(WEFT_FUNCTION_FMA, a, b, c, negations));
}

int recipe_subtract(recipe *r, int x, int y) {
  return recipe_add_step(r, applied(WEFT_FUNCTION_ADD, x, RECIPE_NONE, y, RECIPE_NEGATE_ADDEND));
}

int recipe_select(recipe *r, int condition, int where_true, int where_false) {
  uint32_t holds;
  if (recipe_is_constant(r, condition, &holds)) return holds ? where_true : where_false;
  return recipe_add_step(r, applied(WEFT_FUNCTION_SELECT, condition, where_true, where_false, 0));
}

static uint32_t identity(weft_function_code function) {
  if (function == WEFT_FUNCTION_MAXIMUM || function == WEFT_FUNCTION_MINIMUM)
    return recipe_bits(function == WEFT_FUNCTION_MAXIMUM ? -INFINITY : INFINITY);
  if (function == WEFT_FUNCTION_INT_MAXIMUM) return (uint32_t)INT32_MIN;
  if (function == WEFT_FUNCTION_INT_MINIMUM) return INT32_MAX;
  return function == WEFT_FUNCTION_AND ? UINT32_MAX : function == WEFT_FUNCTION_INT_MULTIPLY;
}

int recipe_reduce(recipe *r, weft_function_code function, int x) {
  return recipe_add_step(r,
                         (recipe_step){RECIPE_REDUCE, function, 0, {x, RECIPE_NONE, RECIPE_NONE}, identity(function)});
}

// Operand 1 tells lane 0 from the others, which go back to operand 2.
int recipe_sum_in_order(recipe *r, int x) {
  int lane = WITH_INT(AND, recipe_columns(r, NULL), WEFT_VECTOR_WIDTH - 1), zero = recipe_float(r, 0);
  return recipe_add_step(r, (recipe_step){RECIPE_REDUCE, WEFT_FUNCTION_ADD, .operands = {x, lane, zero}});
}

int recipe_narrow(recipe *r, int x, int32_t zero, int32_t low, int32_t high) {
  int least = recipe_int(r, low), greatest = recipe_int(r, high);
  return recipe_add_step(r, (recipe_step){RECIPE_NARROW, .operands = {x, least, greatest}, .bits = (uint32_t)zero});
}

int recipe_narrow_by_steps(recipe *r, int x, int32_t zero, int32_t low, int32_t high) {
  x = WITH_INT(INT_MAXIMUM, x, numerics_clamp((int64_t)low - zero, INT32_MIN, INT32_MAX));
  x = WITH_INT(INT_MINIMUM, x, numerics_clamp((int64_t)high - zero, INT32_MIN, INT32_MAX));
  return zero ? WITH_INT(INT_ADD, x, zero) : x;
}

// Writers leave constants and steps that nothing reads, and their order may be the C compiler's choice. This keeps only
// what the result needs, each step after its operands, so that every build makes the same list.
static int keep_needed(recipe *r, const recipe_step *written, int16_t *places, int x) {
  if (x == RECIPE_NONE || places[x] != RECIPE_NONE) return x == RECIPE_NONE ? x : places[x];
  recipe_step step = written[x];
  for (int i = 0; i < 3; i++) step.operands[i] = (int16_t)keep_needed(r, written, places, step.operands[i]);
  r->steps[r->count] = step;
  return places[x] = (int16_t)r->count++;
}

int recipe_write(op_recipe *write, recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y) {
  r->count = r->array_count = 0, r->failed = r->has_table = false;
  int result = write ? write(r, node, x, y) : RECIPE_NONE;
  if (r->failed || result == RECIPE_NONE) return RECIPE_NONE;
  recipe_step written[RECIPE_MAX_STEPS];
  int16_t places[RECIPE_MAX_STEPS];
  memcpy(written, r->steps, r->count * sizeof *written);
  memset(places, RECIPE_NONE, sizeof places);
  r->count = 0;
  return keep_needed(r, written, places, result);
}
