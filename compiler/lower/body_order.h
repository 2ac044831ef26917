// Lays a recipe out as runs of operations. Even runs happen once a row, and odd runs are loops along the row: one for
// each round of reductions, and the last for what follows them all.
#ifndef COMPILER_LOWER_BODY_ORDER_H
#define COMPILER_LOWER_BODY_ORDER_H

#include "compiler/lower/body.h"

enum { ORDER_MAX_VALUES = 2 * RECIPE_MAX_STEPS, ORDER_MAX_RUNS = 32 };

typedef struct {
  int value;  // that it sets
  int run;
  recipe_step step;  // a RECIPE_APPLY, whose `bits` are a swap's distance
} operation;

// Values below the recipe's count are its steps.
typedef struct {
  int operation_count, value_count;
  int results[BODY_MAX_RESULTS];
  operation operations[WEFT_BODY_STEPS];
  struct {
    bool varies, carried;  // along the row; it stays in its register from one run into the next
    int run, last_use;     // the run that makes it, and the last operation that reads it
    bool is_result;
    bool leaves_run;  // a later run reads it
  } values[ORDER_MAX_VALUES];
} body_order;

// Bit `run` of hoisted[v] keeps v in a register throughout that loop. Returns false if there are too many operations.
bool body_order_make(const recipe *r, const body_results *results, const body_spread *inputs, const uint32_t *hoisted,
                     body_order *o);

#endif
