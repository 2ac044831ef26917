#include "compiler/lower/body_order.h"

#include <string.h>

#include "driver/base/arithmetic.h"

enum { UNNEEDED = ORDER_MAX_RUNS };

typedef struct {
  const recipe *r;
  body_order *o;
  bool full;
  int names[RECIPE_MAX_STEPS];     // the value that stands for each step in the present run
  int partials[RECIPE_MAX_STEPS];  // of each reduction
  int elements[RECIPE_MAX_STEPS];  // of each that is in order
} orderer;

// What happens once a row happens as early as it can. A reduction ends in the run after its loop.
static void find_earliest(const recipe *r, const body_spread *inputs, body_order *o) {
  for (int n = 0; n < r->count; n++) {
    const recipe_step *step = &r->steps[n];
    bool varies = step->kind == RECIPE_INPUT && inputs[step->bits] & SPREAD_COLUMNS;
    int run = 0;
    for (int i = 0; i < 3; i++) {
      if (step->operands[i] == RECIPE_NONE) continue;
      varies |= o->values[step->operands[i]].varies;
      run = (int)most(run, o->values[step->operands[i]].run);
    }
    o->values[n].varies = varies && step->kind != RECIPE_REDUCE;
    o->values[n].run = step->kind == RECIPE_REDUCE ? run + 2 : run;
  }
}

// What varies waits for the first loop that needs it, so that less has to be stored.
static void find_loops(const recipe *r, const body_results *results, const int *result_runs, body_order *o) {
  int needed[RECIPE_MAX_STEPS];
  for (int n = 0; n < RECIPE_MAX_STEPS; n++) needed[n] = UNNEEDED;
  for (int i = 0; i < results->count; i++)
    needed[results->values[i]] = (int)least(needed[results->values[i]], result_runs[i]);
  for (int n = r->count - 1; n >= 0; n--) {
    if (o->values[n].varies || needed[n] == UNNEEDED) o->values[n].run = needed[n];
    int run = o->values[n].run - (r->steps[n].kind == RECIPE_REDUCE && needed[n] != UNNEEDED);
    for (const int16_t *x = r->steps[n].operands; x < r->steps[n].operands + 3; x++)
      if (*x != RECIPE_NONE) needed[*x] = (int)least(needed[*x], run);
  }
}

static int append(orderer *w, int run, int value, recipe_step step) {
  body_order *o = w->o;
  if ((w->full |= o->operation_count == WEFT_BODY_STEPS || o->value_count == ORDER_MAX_VALUES)) return 0;
  if (value == RECIPE_NONE) value = o->value_count++, o->values[value].run = run, o->values[value].varies = run % 2;
  for (const int16_t *x = step.operands; x < step.operands + 3; x++) {
    if (*x == RECIPE_NONE) continue;
    o->values[*x].last_use = o->operation_count;
    o->values[*x].leaves_run |= o->values[*x].run != run;
  }
  o->operations[o->operation_count++] = (operation){value, run, step};
  return value;
}

static recipe_step of_one(weft_function_code function, int x, uint32_t bits) {
  return (recipe_step){RECIPE_APPLY, function, 0, {(int16_t)x, RECIPE_NONE, RECIPE_NONE}, bits};
}

static int carry(orderer *w, int run, int x, uint32_t bits) {
  int value = append(w, run, RECIPE_NONE, of_one(WEFT_FUNCTION_COPY, x, bits));
  w->o->values[value].carried = true;
  return value;
}

static void join_lanes(orderer *w, int run, int n) {
  int partial = w->partials[n];
  for (int distance = WEFT_VECTOR_WIDTH / 2; distance > 0; distance /= 2) {
    int other = append(w, run, RECIPE_NONE, of_one(WEFT_FUNCTION_SWAP, partial, distance));
    partial = append(w, run, distance == 1 ? n : RECIPE_NONE, recipe_combine(w->r->steps[n].function, partial, other));
  }
}

// Lane 0 takes in each lane's element. Those go back to the identity, since the last iteration may leave some lanes
// out.
static void combine_in_order(orderer *w, int run, int n, const recipe_step *step) {
  int partial = w->partials[n], elements = w->elements[n];
  append(w, run, elements, of_one(WEFT_FUNCTION_COPY, step->operands[0], 0));
  for (int lane = 0; lane < WEFT_VECTOR_WIDTH; lane++) {
    int element = lane ? append(w, run, RECIPE_NONE, of_one(WEFT_FUNCTION_SWAP, elements, lane)) : elements;
    append(w, run, partial, recipe_combine(step->function, partial, element));
  }
  append(w, run, elements, of_one(WEFT_FUNCTION_COPY, RECIPE_NONE, step->bits));
  append(w, run, partial,
         (recipe_step){RECIPE_APPLY, WEFT_FUNCTION_SELECT,
                       .operands = {step->operands[1], step->operands[2], (int16_t)partial}});
}

static void append_run(orderer *w, int run) {
  for (int n = 0; n < w->r->count; n++) {
    recipe_step step = w->r->steps[n];
    int own = w->o->values[n].run;
    for (int16_t *x = step.operands; x < step.operands + 3; x++) *x = (int16_t)(*x == RECIPE_NONE ? *x : w->names[*x]);
    if (step.kind == RECIPE_APPLY && own == run) append(w, run, n, step);
    if (step.kind != RECIPE_REDUCE || own != run + 1) continue;
    if (recipe_reduces_in_order(&step)) {
      combine_in_order(w, run, n, &step);
    } else {
      append(w, run, w->partials[n], recipe_combine(step.function, w->partials[n], step.operands[0]));
    }
  }
}

// A copy of nothing is of the constant in its `bits`.
static void prepare_loop(orderer *w, int loop, const uint32_t *hoisted) {
  for (int n = 0; n < w->r->count; n++) {
    const recipe_step *step = &w->r->steps[n];
    if (step->kind == RECIPE_REDUCE && w->o->values[n].run == loop + 1)
      w->partials[n] = carry(w, loop - 1, RECIPE_NONE, step->bits);
    if (recipe_reduces_in_order(step) && w->o->values[n].run == loop + 1)
      w->elements[n] = carry(w, loop - 1, RECIPE_NONE, step->bits);
    if (hoisted[n] >> loop & 1) w->names[n] = carry(w, loop - 1, n, 0);
  }
}

static void leave_loop(orderer *w, int loop) {
  for (int n = 0; n < w->r->count; n++) {
    if (w->names[n] != n) w->o->values[w->names[n]].last_use = w->o->operation_count - 1;
    if (recipe_reduces_in_order(&w->r->steps[n]) && w->o->values[n].run == loop + 1)
      w->o->values[w->elements[n]].last_use = w->o->operation_count - 1;
    w->names[n] = n;
    if (w->r->steps[n].kind == RECIPE_REDUCE && w->o->values[n].run == loop + 1) join_lanes(w, loop + 1, n);
  }
}

// A result that this run does not compute is copied.
static int finish_result(orderer *w, int run, int value) {
  recipe_kind kind = w->r->steps[value].kind;
  if ((kind != RECIPE_APPLY && kind != RECIPE_REDUCE) || w->o->values[value].run != run)
    value = append(w, run, RECIPE_NONE, of_one(WEFT_FUNCTION_COPY, w->names[value], 0));
  w->o->values[value].is_result = true;
  return value;
}

bool body_order_make(const recipe *r, const body_results *results, const body_spread *inputs, const uint32_t *hoisted,
                     body_order *o) {
  orderer w = {r, o, .full = false};
  memset(o->values, 0, sizeof o->values);
  o->operation_count = 0, o->value_count = r->count;
  find_earliest(r, inputs, o);
  int result_runs[BODY_MAX_RESULTS], last_run = 0;
  for (int i = 0; i < results->count; i++) {
    result_runs[i] = o->values[results->values[i]].run + results->varies[i];
    last_run = (int)most(last_run, result_runs[i]);
  }
  if (last_run >= ORDER_MAX_RUNS - 1) return false;
  find_loops(r, results, result_runs, o);
  for (int n = 0; n < r->count; n++) w.names[n] = n;
  for (int run = 0; run <= last_run; run++) {
    if (run % 2) prepare_loop(&w, run, hoisted);
    append_run(&w, run);
    for (int i = 0; i < results->count; i++)
      if (result_runs[i] == run) o->results[i] = finish_result(&w, run, results->values[i]);
    if (run % 2) leave_loop(&w, run);
  }
  return !w.full;
}
