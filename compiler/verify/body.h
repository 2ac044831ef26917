// The steps of a vector instruction, and the order in which a row runs them, as docs/reference/isa.md defines them.
#ifndef COMPILER_VERIFY_BODY_H
#define COMPILER_VERIFY_BODY_H

#include "compiler/verify/verify.h"

// What is known of the body SRAM: only the bytes that came from the constants. It starts zeroed.
typedef struct {
  uint8_t bytes[WEFT_BODY_STEPS * WEFT_STEP_BYTES];
  bool known[WEFT_BODY_STEPS * WEFT_STEP_BYTES];
} body_sram;

// Takes any load, and leaves out the rows that are out of range.
void body_sram_load(body_sram *sram, const program *p, const weft_load_fields *load);

typedef struct {
  weft_step_fields fields;
  int loop_start;  // or -1 outside loops
  bool reads;      // the accumulators
} decoded_step;

typedef struct {
  weft_vector_fields vector;
  int64_t window;  // its first word
  decoded_step steps[WEFT_BODY_STEPS];
} decoded_body;

// The instruction's steps lie within the SRAM. Fails if one is not known, or the core would call it illegal.
WEFT_CHECKED weft_status body_decode(const body_sram *sram, const weft_config *config, const weft_vector_fields *vector,
                                     decoded_body *body);

bool body_looks_up(const decoded_body *body);

// One run of one step:  for (body_turn at = body_first_turn(body, row); at.step; body_next_turn(body, &at))
typedef struct {
  const decoded_step *step;
  int64_t row, iteration, address;
  int active;  // lanes
} body_turn;

body_turn body_first_turn(const decoded_body *body, int64_t row);
void body_next_turn(const decoded_body *body, body_turn *at);

#endif
