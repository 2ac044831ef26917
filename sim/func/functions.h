// What a step computes. Floats are the processor's own, so it must round to nearest and keep subnormals.
#ifndef SIM_FUNC_FUNCTIONS_H
#define SIM_FUNC_FUNCTIONS_H

#include "weft_isa.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef union {
  uint32_t bits;
  int32_t integer;
  float real;
} func_word;

typedef struct {
  func_word lane[WEFT_VECTOR_WIDTH];
} func_value;

// Of the operands a, b and c, whose signs have been flipped already.
func_value func_function(const weft_step_fields *f, const func_value *x, const func_value *y, const func_value *z,
                         const uint8_t *table);

#ifdef __cplusplus
}
#endif
#endif
