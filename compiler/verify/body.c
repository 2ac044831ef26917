#include "compiler/verify/body.h"

#include <string.h>

#include "compiler/verify/footprint.h"

void body_sram_load(body_sram *sram, const program *p, const weft_load_fields *load) {
  for (int64_t row = 0; load->sram == WEFT_SRAM_BODY && row < load->planes * load->rows; row++) {
    uint64_t source = load_source(load, row), target = load_target(load, row);
    if (target + load->bytes > sizeof sram->bytes) continue;
    bool known = load->region == PROGRAM_CONSTANT_REGION && source + load->bytes <= p->region_bytes[load->region];
    if (known) memcpy(sram->bytes + target, p->constants + source, load->bytes);
    memset(sram->known + target, known, load->bytes);
  }
}

static weft_status decode_step(const body_sram *sram, decoded_body *body, int index) {
  size_t at = (size_t)(body->vector.body + index) * WEFT_STEP_BYTES;
  decoded_step *step = &body->steps[index];
  const weft_step_fields *f = &step->fields;
  if (memchr(sram->known + at, false, WEFT_STEP_BYTES)) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "it was not loaded from the constants, so it can be anything");
  }
  WEFT_TRY(weft_step_decode(sram->bytes + at, &step->fields));
  int open = index && !step[-1].fields.closes ? step[-1].loop_start : -1;
  if (f->opens && open >= 0) return WEFT_FAIL(WEFT_BAD_INPUT, "it opens a loop inside another");
  step->loop_start = f->opens ? index : open;
  step->reads = weft_step_reads(f);
  if (f->closes && step->loop_start < 0) return WEFT_FAIL(WEFT_BAD_INPUT, "it closes a loop that no step opened");
  bool left_open = index + 1 == body->vector.steps && step->loop_start >= 0 && !f->closes;
  return left_open ? WEFT_FAIL(WEFT_BAD_INPUT, "the body ends inside a loop") : WEFT_OK;
}

weft_status body_decode(const body_sram *sram, const weft_config *config, const weft_vector_fields *vector,
                        decoded_body *body) {
  body->vector = *vector;
  body->window = vector->acc * config->array_size;
  for (int i = 0; i < vector->steps; i++) WEFT_TRY(weft_error_at(decode_step(sram, body, i), "step %d", i));
  return WEFT_OK;
}

bool body_looks_up(const decoded_body *body) {
  bool found = false;
  for (int i = 0; i < body->vector.steps; i++) found |= body->steps[i].fields.function == WEFT_FUNCTION_LOOKUP;
  return found;
}

static body_turn turn_of(const decoded_body *body, const decoded_step *step, int64_t row, int64_t iteration) {
  if (step == body->steps + body->vector.steps) return (body_turn){0};
  const weft_step_fields *f = &step->fields;
  bool is_last = step->loop_start >= 0 && iteration == body->vector.iterations - 1;
  return (body_turn){step, row, iteration, body->window + f->offset + row * f->row_step + iteration * f->loop_step,
                     (int)(is_last ? body->vector.last_lanes : body->vector.lanes)};
}

body_turn body_first_turn(const decoded_body *body, int64_t row) { return turn_of(body, body->steps, row, 0); }

void body_next_turn(const decoded_body *body, body_turn *at) {
  bool closes = at->step->fields.closes;
  *at = closes && at->iteration + 1 < body->vector.iterations
            ? turn_of(body, &body->steps[at->step->loop_start], at->row, at->iteration + 1)
            : turn_of(body, at->step + 1, at->row, closes ? 0 : at->iteration);
}
