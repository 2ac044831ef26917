// Interprets a recipe on the host. It keeps no row, so a value that two passes need is computed in both.
#include "driver/base/kernels/cell.h"
#include "driver/base/kernels/recipe.h"
#include "driver/base/kernels/shapes.h"

enum { WIDTH = WEFT_VECTOR_WIDTH, MAX_INPUTS = 3, MAX_HOST_STEPS = 128 };

typedef struct {
  recipe r;
  const weft_tensor *x;
  int64_t length, starts[MAX_INPUTS];  // of a row, and where each input has the present one
  bool varies[MAX_HOST_STEPS];         // along the row
  uint32_t values[MAX_HOST_STEPS][WIDTH];
} interpreter;

static bool input_varies(const weft_tensor *x) { return x->type.rank && x->type.shape[x->type.rank - 1] != 1; }

static uint32_t word_of(const weft_tensor *x, int64_t at) {
  if (weft_dtype_bytes(x->type.dtype) == sizeof(uint32_t)) return ((const uint32_t *)x->data)[at];
  return (uint32_t)array_load(x->type.dtype, x->data, at).whole;
}

static void evaluate(interpreter *in, int n, int64_t column, int count) {
  const recipe_step *step = &in->r.steps[n];
  const uint32_t *operands[3];
  for (int i = 0; i < 3; i++) operands[i] = step->operands[i] == RECIPE_NONE ? NULL : in->values[step->operands[i]];
  if (operands[0]) recipe_evaluate(&in->r, step, operands, in->values[n], count);
  for (int lane = 0; lane < count && !operands[0]; lane++) {
    int64_t at = in->varies[n] ? column + lane : 0;
    in->values[n][lane] = step->kind == RECIPE_CONSTANT  ? step->bits
                          : step->kind == RECIPE_COLUMNS ? recipe_column_word(in->r.arrays[step->bits], at)
                                                         : word_of(&in->x[step->bits], in->starts[step->bits] + at);
  }
}

// Brings the steps up to `last` to the elements from this column, and returns how many those are.
static int advance(interpreter *in, int last, int64_t column) {
  int count = in->length - column < WIDTH ? (int)(in->length - column) : WIDTH;
  for (int n = 0; n <= last; n++)
    if (in->varies[n]) evaluate(in, n, column, count);
  return count;
}

static void reduce(interpreter *in, int n) {
  const recipe_step *step = &in->r.steps[n], combine = recipe_combine(step->function, 0, 0);
  uint32_t *partial = in->values[n], *element = in->values[step->operands[0]], swapped[WIDTH];
  for (int lane = 0; lane < WIDTH; lane++) partial[lane] = step->bits;
  for (int64_t column = 0; column < in->length; column += WIDTH) {
    int count = advance(in, step->operands[0], column);
    int together = recipe_reduces_in_order(step) ? 1 : count;
    for (const uint32_t *next = element; next < element + count; next += together)
      recipe_evaluate(&in->r, &combine, (const uint32_t *[]){partial, next, next}, partial, together);
  }
  for (int distance = WIDTH / 2; distance > 0; distance /= 2) {
    for (int lane = 0; lane < WIDTH; lane++) swapped[lane] = partial[lane ^ distance];
    recipe_evaluate(&in->r, &combine, (const uint32_t *[]){partial, swapped, swapped}, partial, WIDTH);
  }
}

static void run_row(interpreter *in, int result, const weft_tensor *y, int64_t first, int64_t stored_length) {
  for (int n = 0; n <= result; n++) {
    if (in->r.steps[n].kind == RECIPE_REDUCE) {
      reduce(in, n);
    } else if (!in->varies[n]) {
      evaluate(in, n, 0, WIDTH);
    }
  }
  weft_dtype stored = y->type.dtype == WEFT_FLOAT32 ? WEFT_INT32 : y->type.dtype;
  for (int64_t column = 0; column < stored_length; column += WIDTH) {
    advance(in, result, column);
    for (int lane = 0; lane < WIDTH && column + lane < stored_length; lane++)
      array_store(stored, y->data, first + column + lane, (array_cell){(int32_t)in->values[result][lane]});
  }
}

static void find_varying(interpreter *in) {
  for (int n = 0; n < in->r.count; n++) {
    const recipe_step *step = &in->r.steps[n];
    in->varies[n] = step->kind == RECIPE_COLUMNS || (step->kind == RECIPE_INPUT && input_varies(&in->x[step->bits]));
    for (int i = 0; i < 3 && step->kind != RECIPE_REDUCE; i++)
      in->varies[n] |= step->operands[i] != RECIPE_NONE && in->varies[step->operands[i]];
  }
}

weft_status recipe_run(op_recipe *write, const graph_node *node, const weft_tensor *x, const weft_tensor *y) {
  interpreter in;
  int result = recipe_write(write, &in.r, node, x, &y->type);
  if (result == RECIPE_NONE || in.r.count > MAX_HOST_STEPS || node->input_count > MAX_INPUTS)
    return WEFT_FAIL(WEFT_INTERNAL, "the operator's recipe does not fit the interpreter");
  const weft_type *domain = node->op == GRAPH_REDUCE ? &x->type : &y->type;
  in.x = x, in.length = domain->rank ? domain->shape[domain->rank - 1] : 1;
  int64_t stored_length = node->op == GRAPH_REDUCE ? 1 : in.length;
  find_varying(&in);
  for (int64_t row = 0, end = weft_type_elements(&y->type); row * stored_length < end; row++) {
    for (int i = 0; i < node->input_count; i++)
      in.starts[i] = op_has_input(node, i) && in.length ? op_broadcast_index(&x[i].type, domain, row * in.length) : 0;
    run_row(&in, result, y, row * stored_length, stored_length);
  }
  return WEFT_OK;
}
