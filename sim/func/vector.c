// Runs a body on each row in turn.
#include <fenv.h>
#include <string.h>

#include "sim/func/body.h"
#include "sim/func/functions.h"
#include "sim/func/units.h"

enum { WIDTH = WEFT_VECTOR_WIDTH };

static inline func_value filled(uint32_t bits) {
  func_value v;
  for (int i = 0; i < WIDTH; i++) v.lane[i].bits = bits;
  return v;
}

static inline func_value negated(func_value v, bool flips) {
  for (int i = 0; i < WIDTH; i++) v.lane[i].bits ^= (uint32_t)flips << 31;
  return v;
}

static inline void copy_lanes(void *to, const void *from, int active) {
  active == WIDTH ? memcpy(to, from, sizeof(func_value)) : memcpy(to, from, active * sizeof(func_word));
}

static void run_step(func_machine *machine, const func_step *step, int64_t address, int active, func_value *operands) {
  const weft_step_fields *f = &step->fields;
  if (step->reads && f->broadcast) operands[WEFT_OPERAND_MEMORY] = filled(machine->acc[address]);
  if (step->reads && !f->broadcast) copy_lanes(&operands[WEFT_OPERAND_MEMORY], machine->acc + address, active);
  operands[WEFT_OPERAND_CONSTANT] = filled((uint32_t)f->constant);
  bool takes_floats = f->function <= WEFT_FUNCTION_TRUNCATE;
  func_value a = negated(operands[f->a], takes_floats && f->negate_product);
  func_value c = negated(operands[f->c], takes_floats && f->negate_addend);
  func_value v = func_function(f, &a, &operands[f->b], &c, machine->sram[WEFT_SRAM_TABLE]);
  if (f->writes) copy_lanes(&operands[f->result], &v, active);
  if (f->stores) copy_lanes(machine->acc + address, &v, active);
}

void func_vector(func_machine *machine, const weft_vector_fields *vector) {
  func_body body;
  func_read_body(machine, vector, &body);
  // A framework's thread may have told the processor to flush subnormals.
  fenv_t callers;
  fegetenv(&callers);
  fesetenv(FE_DFL_ENV);
  for (int64_t row = 0; row < vector->rows; row++) {
    // No program may rely on what the registers hold at first, so it is nothing useful.
    func_value operands[WEFT_OPERAND_COUNT];
    memset(operands, 0xa5, sizeof operands);
    for (func_cursor at = {0}; at.step < body.count; func_advance(&body, &at)) {
      int64_t address = func_step_address(&machine->config, &body, at, row);
      run_step(machine, &body.steps[at.step], address, func_active_lanes(&body, at), operands);
    }
  }
  fesetenv(&callers);
}
