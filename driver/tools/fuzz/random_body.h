// Random bodies for the vector unit, with no race and no read of an undefined register.
#ifndef DRIVER_TOOLS_FUZZ_RANDOM_BODY_H
#define DRIVER_TOOLS_FUZZ_RANDOM_BODY_H

#include "weft_isa.h"

enum { RANDOM_BODY_STEPS = 24 };

typedef struct {
  weft_vector_fields vector;  // but for `acc` and `body`
  int64_t words;              // of its window
  uint8_t bytes[RANDOM_BODY_STEPS][WEFT_STEP_BYTES];
} random_body;

// The window takes at most `room` words, which are 2 x WEFT_VECTOR_WIDTH or more.
void random_body_make(random_body *body, const weft_config *config, uint64_t seed, int64_t room);

#endif
