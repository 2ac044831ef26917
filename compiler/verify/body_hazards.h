// What can go wrong inside one vector instruction: its steps, their alignment, its registers, and races between its
// rows.
#ifndef COMPILER_VERIFY_BODY_HAZARDS_H
#define COMPILER_VERIFY_BODY_HAZARDS_H

#include "compiler/verify/body.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/footprint.h"

// The first row that used an accumulator word in the latest instruction that did.
typedef struct {
  uint32_t instr_plus_one;
  uint16_t row;
  bool stored;  // by any row of that instruction
} word_use;

// Set all but `sram`, which starts zeroed. `uses` has a zeroed entry for each accumulator word.
typedef struct {
  verifier *v;
  word_use *uses;
  footprint_visitor *visit;
  void *context;
  body_sram sram;
} body_checker;

// Reports those, and visits the accumulators and the table that the steps use. The steps lie within the body SRAM.
void check_body(const body_checker *checker, int64_t instr, const weft_vector_fields *vector);

#endif
