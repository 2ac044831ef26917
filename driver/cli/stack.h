// Stacks of samples, and how a user's array becomes one. They live in cli_memory.
#ifndef DRIVER_CLI_STACK_H
#define DRIVER_CLI_STACK_H

#include "driver/cli/cli.h"
#include "weft_tensor.h"

// Samples of one tensor, one after the other.
typedef struct {
  weft_type type;  // of one sample
  int64_t samples;
  uint8_t *data;
} stack;

WEFT_CHECKED weft_status stack_allocate(const weft_type *type, int64_t samples, stack *s);

// A stack of one sample serves for every sample.
void *stack_sample(const stack *s, int64_t sample);

// The whole stack, joined on axis 0.
weft_tensor stack_tensor(const stack *s);

// Reads `array` as samples of `type`. Axes of length 1 may be missing or extra, and float64 serves for float32.
// Anything else is refused, with the likely fix.
WEFT_CHECKED weft_status stack_from_array(const weft_type *type, const weft_tensor *array, stack *s);

// An element of any dtype.
double element_as_real(const weft_tensor *array, int64_t index);

#endif
