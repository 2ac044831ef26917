#include "sim/func/body.h"

#include "driver/base/arithmetic.h"
#include "sim/func/units.h"

static int read_step(const func_machine *machine, func_body *body) {
  int64_t place = body->vector.body + body->count;
  func_step *step = &body->steps[body->count];
  const weft_step_fields *f = &step->fields;
  if (place >= WEFT_BODY_STEPS) return WEFT_FAULT_SRAM;
  if (weft_step_decode(machine->sram[WEFT_SRAM_BODY] + place * WEFT_STEP_BYTES, &step->fields) != WEFT_OK) {
    return WEFT_FAULT_ILLEGAL;
  }
  bool was_open = body->count && step[-1].in_loop && !step[-1].fields.closes;
  step->reads = weft_step_reads(f);
  step->in_loop = was_open || f->opens;
  step->loop_start = was_open ? step[-1].loop_start : body->count;
  bool left_open = body->count + 1 == body->vector.steps && step->in_loop && !f->closes;
  return (was_open && f->opens) || (f->closes && !step->in_loop) || left_open ? WEFT_FAULT_ILLEGAL : WEFT_FAULT_NONE;
}

void func_read_body(const func_machine *machine, const weft_vector_fields *vector, func_body *body) {
  body->vector = *vector;
  for (body->count = 0; body->count < vector->steps; body->count++) {
    if ((body->fault = read_step(machine, body)) != WEFT_FAULT_NONE) return;
  }
}

bool func_step_overruns(const weft_config *config, const func_body *body, func_cursor at, int64_t row) {
  const func_step *step = &body->steps[at.step];
  if (!step->reads && !step->fields.stores) return false;
  int64_t address = func_step_address(config, body, at, row), words = config->acc_kib * 1024 / 4;
  if (step->fields.broadcast && !step->fields.stores) return address >= words;
  return (address & (weft_vector_alignment(config) - 1)) || address + func_active_lanes(body, at) > words;
}

// Addresses grow evenly, so the first two rows and iterations show any misalignment. The last row reaches furthest, in
// the last iteration or, with more lanes, in the one before.
static bool ever_overruns(const weft_config *config, const func_body *body, int step, int64_t rows,
                          int64_t iterations) {
  const int64_t some_rows[] = {0, least(1, rows - 1), rows - 1};
  const int64_t some_iterations[] = {0, least(1, iterations - 1), most(iterations - 2, 0), iterations - 1};
  for (int i = 0; i < 3 * 4; i++) {
    if (func_step_overruns(config, body, (func_cursor){step, some_iterations[i % 4]}, some_rows[i / 4])) return true;
  }
  return false;
}

// The first group of rows stops at a malformed step, and only what it does before that can fault sooner.
int func_check_vector(const func_machine *machine, const weft_vector_fields *vector) {
  func_body body;
  func_read_body(machine, vector, &body);
  int64_t rows = body.fault == WEFT_FAULT_NONE ? vector->rows : least(vector->rows, WEFT_VECTOR_ROWS);
  bool closed = false;
  for (int i = body.count - 1; i >= 0; i--) {
    closed |= body.steps[i].fields.closes;
    int64_t iterations = closed && body.steps[i].in_loop ? vector->iterations : 1;
    if (ever_overruns(&machine->config, &body, i, rows, iterations)) return WEFT_FAULT_SRAM;
  }
  return body.fault;
}

uint64_t func_steps_run(const func_machine *machine, const weft_vector_fields *vector) {
  func_body body;
  func_read_body(machine, vector, &body);
  uint64_t steps = 0;
  for (int i = 0; i < body.count; i++) steps += body.steps[i].in_loop ? vector->iterations : 1;
  return steps;
}
