// The graph's operators that the vector unit runs, on words: recipes, and the product of floats.
#include <stdlib.h>

#include "compiler/verify/symbolic.h"
#include "driver/base/kernels/recipe.h"
#include "driver/base/kernels/registry.h"
#include "driver/base/kernels/shapes.h"

enum { WIDTH = WEFT_VECTOR_WIDTH };

static word element_word(const symbolic_graph *s, int tensor, int64_t element) {
  weft_dtype dtype = s->graph->tensors[tensor].type.dtype;
  int count = (int)weft_dtype_bytes(dtype);
  term bytes[sizeof(uint32_t)] = {0};
  for (int i = 0; i < count; i++) bytes[i] = symbolic_byte(s, tensor, element * count + i);
  return term_word(s->terms, bytes, count, dtype != WEFT_INT8 && dtype != WEFT_INT16);
}

// ---- Recipes

typedef struct {
  const symbolic_graph *s;
  const graph_node *node;
  uint64_t seed;
  recipe recipe;
  int result;
  word_table table;
  weft_type domain;
  int64_t length, row;
  bool varies[RECIPE_MAX_STEPS];     // along the row
  int64_t starts[RECIPE_MAX_STEPS];  // where an input has the present row
  word values[RECIPE_MAX_STEPS];
} recipe_walk;

static const weft_type *input_type(const recipe_walk *w, const recipe_step *step) {
  return op_input(w->s->graph, w->node, (int)step->bits);
}

static word operand(const recipe_walk *w, const recipe_step *step, int i) {
  return step->operands[i] == RECIPE_NONE ? word_constant(0) : w->values[step->operands[i]];
}

static word applied(const recipe_walk *w, const recipe_step *step) {
  word a = word_negated(operand(w, step, 0), step->negations & RECIPE_NEGATE_PRODUCT);
  word c = word_negated(operand(w, step, 2), step->negations & RECIPE_NEGATE_ADDEND);
  if (step->function == WEFT_FUNCTION_LOOKUP) return word_look_up(&w->table, a);
  return word_apply(w->seed, step->function, a, operand(w, step, 1), c);
}

static int32_t bound(const recipe_walk *w, const recipe_step *narrow, int i) {
  return (int32_t)w->recipe.steps[narrow->operands[i]].bits;
}

static word evaluate(const recipe_walk *w, int n, int64_t column) {
  const recipe_step *step = &w->recipe.steps[n];
  switch ((recipe_kind)step->kind) {
    case RECIPE_INPUT: return element_word(w->s, w->node->inputs[step->bits], w->starts[n] + column);
    case RECIPE_COLUMNS: return word_constant(recipe_column_word(w->recipe.arrays[step->bits], column));
    case RECIPE_APPLY: return applied(w, step);
    case RECIPE_NARROW:
      return word_narrow(w->seed, operand(w, step, 0), (int32_t)step->bits, bound(w, step, 1), bound(w, step, 2));
    case RECIPE_CONSTANT:
    case RECIPE_REDUCE: break;
  }
  return word_constant(step->bits);
}

static word value_at(recipe_walk *w, int last, int64_t column) {
  for (int n = 0; n <= last; n++) {
    if (w->varies[n]) w->values[n] = evaluate(w, n, column);
  }
  return w->values[last];
}

// The functions that reduce all commute, so every lane ends with lane 0's word.
static word reduce(recipe_walk *w, const recipe_step *step) {
  word partials[WIDTH];
  for (int lane = 0; lane < WIDTH; lane++) partials[lane] = word_constant(step->bits);
  bool in_order = recipe_reduces_in_order(step);
  for (int64_t column = 0; column < w->length || (in_order && column % WIDTH); column++) {
    word element = column < w->length ? value_at(w, step->operands[0], column) : word_constant(step->bits);
    word *partial = &partials[in_order ? 0 : column % WIDTH];
    *partial = word_apply(w->seed, step->function, *partial, element, element);
  }
  for (int distance = WIDTH / 2; distance > 0; distance /= 2) {
    for (word *p = partials; p < partials + distance; p++) {
      *p = word_apply(w->seed, step->function, *p, p[distance], p[distance]);
    }
  }
  return partials[0];
}

static void start_row(recipe_walk *w) {
  for (int n = 0; n <= w->result; n++) {
    const recipe_step *step = &w->recipe.steps[n];
    if (step->kind == RECIPE_INPUT && weft_type_elements(input_type(w, step)) > 1) {
      w->starts[n] = op_broadcast_index(input_type(w, step), &w->domain, w->row * w->length);
    }
    if (!w->varies[n]) w->values[n] = step->kind == RECIPE_REDUCE ? reduce(w, step) : evaluate(w, n, 0);
  }
}

static int64_t row_length(const weft_type *type) { return type->rank ? type->shape[type->rank - 1] : 1; }

static void prepare(recipe_walk *w) {
  w->domain = *op_output(w->s->graph, w->node);
  for (int n = 0; n <= w->result; n++) {
    const recipe_step *step = &w->recipe.steps[n];
    if (step->kind == RECIPE_REDUCE) w->domain = *op_input(w->s->graph, w->node, 0);
    w->varies[n] = step->kind == RECIPE_COLUMNS || (step->kind == RECIPE_INPUT && row_length(input_type(w, step)) != 1);
    for (int i = 0; i < 3 && step->kind != RECIPE_REDUCE; i++) {
      w->varies[n] |= step->operands[i] != RECIPE_NONE && w->varies[step->operands[i]];
    }
  }
  w->length = row_length(&w->domain);
  for (int i = 0; w->recipe.has_table && i < WORD_TABLE_ENTRIES; i++) {
    w->table.entries[i] = word_constant((uint32_t)w->recipe.table[i % RECIPE_TABLE_ENTRIES]);
  }
  word_table_seal(w->seed, &w->table);
}

static void run_rows(recipe_walk *w, term *output) {
  const weft_type *y = op_output(w->s->graph, w->node);
  const recipe_step *last = &w->recipe.steps[w->result];
  interval range = last->kind == RECIPE_NARROW ? (interval){bound(w, last, 1), bound(w, last, 2)} : ANY_INT32;
  int count = (int)weft_dtype_bytes(y->dtype);
  int64_t rows = op_volume(&w->domain, 0, w->domain.rank - 1), results = weft_type_elements(y) / rows;
  for (; w->row < rows && w->s->terms->status == WEFT_OK; w->row++) {
    start_row(w);
    for (int64_t column = 0; column < results; column++, output += count) {
      term_bytes_of_word(w->s->terms, value_at(w, w->result, column), range, count, output);
    }
  }
}

weft_status symbolic_recipe(const symbolic_graph *s, const graph_node *node, pool *memory) {
  recipe_walk *w = pool_alloc(memory, 1, sizeof *w);
  weft_tensor *x = w ? graph_operands(s->graph, node) : NULL;
  if (!x) return WEFT_OUT_OF_MEMORY();
  w->s = s, w->node = node, w->seed = s->terms->seed;
  w->result = recipe_write(op_find_recipe(node->op), &w->recipe, node, x, op_output(s->graph, node));
  free(x);
  if (w->result == RECIPE_NONE) return WEFT_FAIL(WEFT_UNSUPPORTED, "the verifier cannot follow this operator");
  prepare(w);
  run_rows(w, s->bytes[node->output]);
  return WEFT_OK;
}

// ---- Products of floats

typedef struct {
  const symbolic_graph *s;
  const graph_node *node;
  int64_t rows, depth, columns;
  word *a, *column;  // one whole matrix of a, and one column of b
} float_product;

static void multiply_column(const float_product *p, term *output) {
  for (int64_t row = 0; row < p->rows; row++, output += p->columns * sizeof(float)) {
    word total = word_constant(0);
    for (int64_t k = 0; k < p->depth; k++) {
      total = word_apply(p->s->terms->seed, WEFT_FUNCTION_FMA, p->a[row * p->depth + k], p->column[k], total);
    }
    term_bytes_of_word(p->s->terms, total, ANY_INT32, sizeof(float), output);
  }
}

// The matrices are counted through their batches.
static void multiply_matrices(const float_product *p, int64_t a, int64_t b, int64_t result) {
  const graph_node *node = p->node;
  for (int64_t i = 0, end = p->rows * p->depth; i < end; i++)
    p->a[i] = element_word(p->s, node->inputs[0], a * end + i);
  for (int64_t c = 0; c < p->columns && p->s->terms->status == WEFT_OK; c++) {
    for (int64_t k = 0; k < p->depth; k++) {
      int64_t at = node->channels_last ? k * p->columns + c : c * p->depth + k;
      p->column[k] = element_word(p->s, node->inputs[1], b * p->depth * p->columns + at);
    }
    multiply_column(p, p->s->bytes[node->output] + (result * p->rows * p->columns + c) * sizeof(float));
  }
}

weft_status symbolic_float_matmul(const symbolic_graph *s, const graph_node *node, pool *memory) {
  weft_type a = *op_input(s->graph, node, 0), b = *op_input(s->graph, node, 1), y = *op_output(s->graph, node);
  float_product p = {s, node, y.shape[y.rank - 2], row_length(&a), .columns = row_length(&y)};
  p.a = pool_alloc(memory, p.rows * p.depth, sizeof *p.a);
  p.column = pool_alloc(memory, p.depth, sizeof *p.column);
  if (!p.a || !p.column) return WEFT_NO_MEMORY;
  a.rank -= 2, b.rank -= 2, y.rank -= 2;
  for (int64_t i = 0; i < weft_type_elements(&y); i++) {
    multiply_matrices(&p, op_broadcast_index(&a, &y, i), op_broadcast_index(&b, &y, i), i);
  }
  return WEFT_OK;
}
