// Changes one field of one instruction or vector step, or one constant byte, of a program. Encodings stay legal.
#ifndef TESTS_VALIDATION_MUTATION_H
#define TESTS_VALIDATION_MUTATION_H

#include "compiler/program/program.h"

typedef enum {
  MUTATE_TOKENS,
  MUTATE_ADDRESSES,
  MUTATE_STRIDES,
  MUTATE_COUNTS,
  MUTATE_SETTINGS,  // the opcode, flags, zero points and rescales
  MUTATE_CONSTANTS,
  MUTATE_STEPS,  // of vector bodies
  MUTATION_GROUPS,
} mutation_group;

enum { MUTATION_NAME_BYTES = 64 };

typedef struct {
  char name[MUTATION_NAME_BYTES];  // such as "gemm.x_step"
  uint64_t place;                  // the instruction's index or an offset in the constants
  uint8_t *bytes, saved[WEFT_INSTR_BYTES];
  size_t size;
} mutation;

// Whether the program has anything of the group to change.
bool mutation_applies(const program *p, mutation_group group);

// The group must apply. `state` is that of the random choices, and starts as a seed.
mutation mutation_make(program *p, mutation_group group, uint64_t *state);
void mutation_undo(const mutation *m);

#endif
