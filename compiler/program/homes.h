// Where the host holds each tensor between steps. Those in its arena share it by lifetime.
#ifndef COMPILER_PROGRAM_HOMES_H
#define COMPILER_PROGRAM_HOMES_H

#include "compiler/program/program.h"
#include "driver/base/image.h"

typedef struct {
  uint32_t home;  // a region, or IMAGE_HOME_*
  uint64_t offset;
} tensor_home;

typedef struct {
  tensor_home *tensors;
  uint32_t operand_count;
  uint64_t host_bytes;
} home_plan;

// A constant is IMAGE_HOME_IMAGE, with no offset yet, if the host reads it. A tensor that is read before any step
// leaves it has no home, which the runtime refuses.
WEFT_CHECKED weft_status homes_plan(const program *p, bool share, pool *memory, home_plan *plan);

// Fails unless these homes keep every tensor intact for as long as the steps need it. Any such plan passes.
WEFT_CHECKED weft_status homes_check(const program *p, const tensor_home *homes);

#endif
