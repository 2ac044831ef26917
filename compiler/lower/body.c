// Gives each value a register or an array. A value that a later run reads goes to an array, where a step can read it at
// no cost unless it needs a second address or a second constant. Then the value is copied first, or hoisted if the loop
// has a register to spare. If registers run out, the value that is needed last goes to an array, and all starts again.
#include "compiler/lower/body.h"

#include <string.h>

#include "compiler/lower/body_order.h"

enum { FREE = -1, PASSING = -2 };

typedef struct {
  const recipe *r;
  const body_results *results;
  body_order order;
  uint32_t hoisted[RECIPE_MAX_STEPS], tried[RECIPE_MAX_STEPS];  // a bit for each loop
  bool spilled[ORDER_MAX_VALUES];
  // The rest is for one attempt.
  body *b;
  bool failed;
  int victim, wish, wish_loop;  // a value to spill after a failure, and one to hoist
  int registers[WEFT_VECTOR_REGISTERS], holders[BODY_MAX_ARRAYS], homes[ORDER_MAX_VALUES];
} allocator;

static bool is_constant(const allocator *a, int v) { return v < a->r->count && a->r->steps[v].kind == RECIPE_CONSTANT; }

static int register_of(const allocator *a, int v) {
  for (int i = 0; i < WEFT_VECTOR_REGISTERS; i++)
    if (a->registers[i] == v) return i;
  return FREE;
}

static void choose_victim(allocator *a) {
  for (const int *v = a->registers; v < a->registers + WEFT_VECTOR_REGISTERS; v++) {
    if (*v < 0 || a->order.values[*v].carried) continue;
    if (a->victim == FREE || a->order.values[*v].last_use > a->order.values[a->victim].last_use) a->victim = *v;
  }
}

static int take_register(allocator *a, int v) {
  int i = register_of(a, FREE);
  if (i == FREE && !a->failed) choose_victim(a);
  a->failed |= i == FREE;
  if (i != FREE) a->registers[i] = v;
  return i == FREE ? 0 : i;
}

// An array that has just been read for the last time is the best, since one step can then read and store.
static int take_array(allocator *a, int v, int preferred) {
  body *b = a->b;
  body_spread spread = a->order.values[v].varies ? SPREAD_ELEMENTS : SPREAD_LANES;
  int array = 0;
  if (preferred != BODY_NO_ARRAY && a->holders[preferred] == FREE && b->arrays[preferred] == spread) array = preferred;
  while (array < b->array_count && (a->holders[array] != FREE || b->arrays[array] != spread)) array++;
  if ((a->failed |= array == BODY_MAX_ARRAYS)) return 0;
  if (array == b->array_count) b->arrays[b->array_count++] = spread;
  a->holders[array] = v;
  return a->homes[v] = array;
}

static body_step copy_of(int operand) { return (body_step){{WEFT_FUNCTION_COPY, .a = operand}, BODY_NO_ARRAY}; }

static void append(allocator *a, body_step step) {
  body *b = a->b;
  if (!(a->failed |= b->step_count == WEFT_BODY_STEPS)) b->steps[b->step_count++] = step;
}

// Points the step at a value that is in no register, and returns the operand; or FREE if the step has no room for it.
static int reach(const allocator *a, int v, body_step *step, bool *has_constant) {
  if (is_constant(a, v)) {
    if (*has_constant && step->fields.constant != a->r->steps[v].bits) return FREE;
    *has_constant = true, step->fields.constant = a->r->steps[v].bits;
    return WEFT_OPERAND_CONSTANT;
  }
  if (step->array != BODY_NO_ARRAY && step->array != a->homes[v]) return FREE;
  step->array = a->homes[v];
  return WEFT_OPERAND_MEMORY;
}

static void wish_hoisted(allocator *a, int v, int run) {
  bool may = run % 2 && v < a->r->count && !a->order.values[v].varies && !(a->tried[v] >> run & 1);
  if (may && a->wish == FREE) a->wish = v, a->wish_loop = run;
}

static int fetch(allocator *a, int v, int run) {
  body_step copy = copy_of(0);
  copy.fields.a = reach(a, v, &copy, &(bool){false});
  copy.fields.writes = 1, copy.fields.result = take_register(a, PASSING);
  append(a, copy);
  wish_hoisted(a, v, run);
  return (int)copy.fields.result;
}

// Operands that vary come first, so that those which are left to copy can be hoisted. Returns one that was read in
// place.
static int take_operands(allocator *a, const operation *op, body_step *step) {
  int64_t *fields[] = {&step->fields.a, &step->fields.b, &step->fields.c};
  int in_place = FREE;
  bool has_constant = op->step.function == WEFT_FUNCTION_SWAP;
  if (op->step.operands[0] == RECIPE_NONE) step->fields.a = WEFT_OPERAND_CONSTANT;
  for (int turn = 0; turn < 6; turn++) {
    int i = turn % 3, v = op->step.operands[i];
    if (v == RECIPE_NONE || a->order.values[v].varies != (turn < 3)) continue;
    int operand = register_of(a, v);
    if (operand == FREE && op->step.function != WEFT_FUNCTION_SWAP) operand = reach(a, v, step, &has_constant);
    *fields[i] = operand == FREE ? fetch(a, v, op->run) : operand;
    if (operand == WEFT_OPERAND_MEMORY) in_place = v;
  }
  return in_place;
}

static bool is_read_later_in_run(const allocator *a, int v, int index) {
  const operation *all = a->order.operations, *end = all + a->order.operation_count;
  for (const operation *op = all + index + 1; op < end && op->run == all[index].run; op++)
    if (op->step.operands[0] == v || op->step.operands[1] == v || op->step.operands[2] == v) return true;
  return false;
}

static void release(allocator *a, int index) {
  for (int *v = a->registers; v < a->registers + WEFT_VECTOR_REGISTERS; v++) {
    if (*v == PASSING) *v = FREE;
    if (*v == FREE) continue;
    // A hoisted value is needed again in the next iteration, even after the loop's last operation has read it.
    int last = a->order.values[*v].last_use + (a->order.operations[index].run % 2 != 0);
    if (a->order.values[*v].carried ? last <= index : !is_read_later_in_run(a, *v, index)) *v = FREE;
  }
  for (int *v = a->holders; v < a->holders + a->b->array_count; v++)
    if (*v != FREE && !a->order.values[*v].is_result && a->order.values[*v].last_use <= index) *v = FREE;
}

static void allocate(allocator *a, int index) {
  const operation *op = &a->order.operations[index];
  body_step step = {{op->step.function, .constant = op->step.bits}, BODY_NO_ARRAY};
  step.fields.negate_product = (op->step.negations & RECIPE_NEGATE_PRODUCT) != 0;
  step.fields.negate_addend = (op->step.negations & RECIPE_NEGATE_ADDEND) != 0;
  int v = op->value, in_place = take_operands(a, op, &step);
  release(a, index);
  bool carried = a->order.values[v].carried;
  bool stored = !carried && (a->order.values[v].is_result || a->order.values[v].leaves_run || a->spilled[v]);
  bool kept = carried || (!a->spilled[v] && is_read_later_in_run(a, v, index));
  int home = stored ? take_array(a, v, step.array) : BODY_NO_ARRAY;
  bool apart = stored && step.array != BODY_NO_ARRAY && step.array != home;
  step.fields.writes = kept || apart;
  if (step.fields.writes)
    step.fields.result = register_of(a, v) != FREE ? register_of(a, v) : take_register(a, kept ? v : PASSING);
  body_step store = apart ? copy_of((int)step.fields.result) : step;
  if (apart) append(a, step), wish_hoisted(a, in_place, op->run);
  if (stored) store.fields.stores = 1, store.array = home;
  // A value is often hoisted into the register that it has just left.
  bool is_idle = op->step.function == WEFT_FUNCTION_COPY && !stored && step.fields.a == step.fields.result;
  if (!is_idle) append(a, store);
  if (apart && !kept) a->registers[step.fields.result] = FREE;
}

static void allocate_run(allocator *a, int first, int end) {
  body *b = a->b;
  int opening = b->step_count;
  for (int index = first; index < end && !a->failed; index++) allocate(a, index);
  if (a->failed || a->order.operations[first].run % 2 == 0) return;
  b->steps[opening].fields.opens = b->steps[b->step_count - 1].fields.closes = 1;
  for (int *v = a->registers; v < a->registers + WEFT_VECTOR_REGISTERS; v++)
    if (*v >= 0 && a->order.values[*v].last_use < end) *v = FREE;
}

static bool attempt(allocator *a, int inputs) {
  body *b = a->b;
  b->step_count = 0, b->array_count = inputs, a->victim = a->wish = FREE;
  a->failed = !body_order_make(a->r, a->results, b->arrays, a->hoisted, &a->order);
  memset(a->registers, FREE, sizeof a->registers);
  memset(a->holders, FREE, sizeof a->holders);
  for (int n = 0; n < a->r->count; n++)
    if (a->r->steps[n].kind == RECIPE_INPUT) a->holders[a->homes[n] = (int)a->r->steps[n].bits] = n;
  for (int first = 0, end = 0; first < a->order.operation_count && !a->failed; first = end) {
    while (end < a->order.operation_count && a->order.operations[end].run == a->order.operations[first].run) end++;
    allocate_run(a, first, end);
  }
  for (int i = 0; i < a->results->count && !a->failed; i++) b->outputs[i] = a->homes[a->order.results[i]];
  return !a->failed;
}

bool body_compile(const recipe *r, const body_results *results, body *b) {
  allocator a = {r, results, .b = b};
  int inputs = b->array_count;
  while (!attempt(&a, inputs)) {
    if (a.victim == FREE || a.spilled[a.victim]) return false;
    a.spilled[a.victim] = true;
  }
  while (a.wish != FREE) {
    int v = a.wish, loop = a.wish_loop;
    a.tried[v] |= 1U << loop, a.hoisted[v] |= 1U << loop;
    if (attempt(&a, inputs)) continue;
    a.hoisted[v] &= ~(1U << loop);
    attempt(&a, inputs);
  }
  return true;
}
