// Chooses a job's tiling. A closed-form estimate (cost.c) ranks thousands (search.c), and the best are tried out
// (trials.c).
#ifndef COMPILER_SCHEDULE_SEARCH_H
#define COMPILER_SCHEDULE_SEARCH_H

#include "compiler/schedule/emit.h"

enum { SHORTLIST_LENGTH = 24 };

typedef struct {
  tiling tiling;
  double cycles, instructions;
} candidate;

typedef struct {
  int count;
  candidate best[SHORTLIST_LENGTH];  // cheapest first
} shortlist;

// Sets the candidate's cost. Returns false if a tile would not fit the SRAMs or an instruction's fields.
bool cost_estimate(const emitter *e, const job *j, candidate *c);

// A full list must have a dearer one to drop.
void shortlist_insert(shortlist *list, const candidate *c);
void search_grid(const emitter *e, const job *j, algorithm_set allowed, shortlist *list);

// Picks the tiling that is expected to end first, were the job emitted next. Unless `thorough`, it tries none out.
WEFT_CHECKED weft_status job_choose_tiling(const emitter *e, const job *j, algorithm_set allowed, bool thorough,
                                           tiling *chosen);

#endif
