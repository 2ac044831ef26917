// A recipe states an operator once, as a list of the vector unit's functions on 32-bit words. The host's kernel
// interprets it, the compiler turns it into a body, and the verifier runs it on symbols, so all agree on every bit.
//
// It describes one element of its domain, which is the shape that its inputs broadcast to. A row is the domain's last
// axis. A value is the index of the step that makes it. Floats are their bits, and narrower integers are extended.
#ifndef DRIVER_BASE_KERNELS_RECIPE_H
#define DRIVER_BASE_KERNELS_RECIPE_H

#include "driver/base/kernels/operator.h"
#include "weft_spec.h"

enum { RECIPE_MAX_STEPS = 240, RECIPE_TABLE_ENTRIES = 256, RECIPE_NONE = -1 };

typedef enum {
  RECIPE_INPUT,     // the node's input number `bits`
  RECIPE_COLUMNS,   // the element's column indexes the recipe's array number `bits`
  RECIPE_CONSTANT,  // `bits`
  RECIPE_APPLY,     // function(a, b, c), as the instruction set defines it
  // Combines operand 0 along the row by `function`. Element j joins partial result j % WEFT_VECTOR_WIDTH, in order,
  // from the identity `bits`, as recipe_combine says. Then each partial result joins the one 8, 4, 2 and 1 lanes away.
  // If it has operands 1 and 2, which recipe_sum_in_order supplies, every element joins partial result 0 instead, and
  // identities after them fill the last WEFT_VECTOR_WIDTH.
  RECIPE_REDUCE,
  // Operand 0 plus the constant `bits`, clamped to operands 1 and 2, which are constants. Nothing wraps.
  RECIPE_NARROW,
} recipe_kind;

enum { RECIPE_NEGATE_PRODUCT = 1, RECIPE_NEGATE_ADDEND = 2 };

typedef struct {
  uint8_t kind, function, negations;
  int16_t operands[3];  // a, b and c; RECIPE_NONE for one that is not read
  uint32_t bits;
} recipe_step;

struct recipe {
  int count;
  bool failed;  // too long, or nothing that the unit can do
  recipe_step steps[RECIPE_MAX_STEPS];
  int array_count;
  const void *arrays[2];  // of 32-bit words; they belong to the node. NULL gives the column itself.
  bool has_table;
  int32_t table[RECIPE_TABLE_ENTRIES];  // what `lookup` reads
};

// Writes the node's recipe, and returns its result or RECIPE_NONE. x[i].data is read only if it is set. A result of
// fewer than 32 bits is a RECIPE_NARROW to within its dtype. One that does not vary along the row may have an output
// with one element for each row.
int recipe_write(op_recipe *write, recipe *r, const graph_node *node, const weft_tensor *x, const weft_type *y);

// A kernel for a node that has a recipe.
WEFT_CHECKED weft_status recipe_run(op_recipe *write, const graph_node *node, const weft_tensor *x,
                                    const weft_tensor *y);

// y[i] = the step on a[i], b[i] and c[i], for a RECIPE_APPLY or a RECIPE_NARROW. An operand that is not read may be
// NULL.
void recipe_evaluate(const recipe *r, const recipe_step *step, const uint32_t *const operands[3], uint32_t *y,
                     int count);

// The step by which a reduction takes in an element: the partial result is operand a.
recipe_step recipe_combine(weft_function_code function, int partial, int element);

// For those who write recipes. Equal steps are shared, and steps on constants are worked out. RECIPE_NONE passes
// through.

int recipe_add_step(recipe *r, recipe_step step);
int recipe_input(recipe *r, const weft_tensor *x, int i);  // a constant, if it is one element with data
int recipe_columns(recipe *r, const void *words);
int recipe_int(recipe *r, int32_t value);
int recipe_float(recipe *r, float value);
int recipe_unary(recipe *r, weft_function_code function, int x);
int recipe_binary(recipe *r, weft_function_code function, int x, int y);
int recipe_fma(recipe *r, int a, int b, int c, int negations);
int recipe_subtract(recipe *r, int x, int y);  // of floats
int recipe_select(recipe *r, int condition, int where_true, int where_false);
int recipe_reduce(recipe *r, weft_function_code function, int x);
int recipe_sum_in_order(recipe *r, int x);  // of floats, at two steps for each element
int recipe_narrow(recipe *r, int x, int32_t zero, int32_t low, int32_t high);

// What a RECIPE_NARROW comes to in the unit's functions, where no drain does it.
int recipe_narrow_by_steps(recipe *r, int x, int32_t zero, int32_t low, int32_t high);

// Whether the value is a constant, and if so which.
bool recipe_is_constant(const recipe *r, int x, uint32_t *bits);

static inline bool recipe_reduces_in_order(const recipe_step *step) {
  return step->kind == RECIPE_REDUCE && step->operands[1] != RECIPE_NONE;
}

static inline uint32_t recipe_column_word(const void *words, int64_t column) {
  return words ? ((const uint32_t *)words)[column] : (uint32_t)column;
}

static inline uint32_t recipe_bits(float value) {
  return ((union {
           float real;
           uint32_t bits;
         }){value})
      .bits;
}
static inline float recipe_real(uint32_t bits) {
  return ((union {
           uint32_t bits;
           float real;
         }){bits})
      .real;
}

// Short forms, for a recipe that is called `r`: OF(INT_ADD, x, y), and the same with a constant y.
#define OF(function, x, y) recipe_binary(r, WEFT_FUNCTION_##function, x, y)
#define WITH_INT(function, x, value) OF(function, x, recipe_int(r, value))
#define WITH_FLOAT(function, x, value) OF(function, x, recipe_float(r, value))

#endif
