// The steps of a `vector`, decoded, and the order in which they run.
#ifndef SIM_FUNC_BODY_H
#define SIM_FUNC_BODY_H

#include "sim/func/machine.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  weft_step_fields fields;
  bool reads, in_loop;
  int loop_start;
} func_step;

typedef struct {
  weft_vector_fields vector;
  int count;  // of the steps before the first that is malformed or lies outside the body SRAM
  int fault;  // of that step, or WEFT_FAULT_NONE if there is none
  func_step steps[WEFT_BODY_STEPS];
} func_body;

void func_read_body(const func_machine *machine, const weft_vector_fields *vector, func_body *body);

// A row starts at {0, 0}, and ends when `step` is the body's count.
typedef struct {
  int step;
  int64_t iteration;
} func_cursor;

static inline void func_advance(const func_body *body, func_cursor *at) {
  const func_step *step = &body->steps[at->step];
  if (step->fields.closes && ++at->iteration < body->vector.iterations) {
    at->step = step->loop_start;
  } else {
    at->step++;
    if (step->fields.closes) at->iteration = 0;
  }
}

static inline int func_active_lanes(const func_body *body, func_cursor at) {
  bool is_last = body->steps[at.step].in_loop && at.iteration == body->vector.iterations - 1;
  return (int)(is_last ? body->vector.last_lanes : body->vector.lanes);
}

// In words.
static inline int64_t func_step_address(const weft_config *config, const func_body *body, func_cursor at, int64_t row) {
  const weft_step_fields *f = &body->steps[at.step].fields;
  return body->vector.acc * config->array_size + f->offset + row * f->row_step + at.iteration * f->loop_step;
}

// Whether the step uses an address in this row that is misaligned or outside the accumulators.
bool func_step_overruns(const weft_config *config, const func_body *body, func_cursor at, int64_t row);

#ifdef __cplusplus
}
#endif
#endif
