// A closed-form estimate of a tiling, quick enough to rank thousands of them.
#ifndef COMPILER_SCHEDULE_COST_H
#define COMPILER_SCHEDULE_COST_H

#include "compiler/schedule/job.h"

typedef struct {
  double cycles, instructions;
} cost;

// Returns false if a tile would not fit the SRAMs or an instruction's fields.
bool cost_estimate(const emitter *e, const job *j, const tiling *t, cost *estimate);

#endif
