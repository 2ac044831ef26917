// Chooses a job's tiling. A closed-form estimate (cost.c) ranks thousands (search.c), and the best are tried out
// (trials.c).
#ifndef COMPILER_SCHEDULE_SEARCH_H
#define COMPILER_SCHEDULE_SEARCH_H

#include "compiler/schedule/emit.h"

enum { SHORTLIST_LENGTH = 24 };

typedef struct {
  tiling tiling;
  double instructions, score;
  double work;  // as the score, but with the cycles of all queues added up, for when other jobs share them
} candidate;

typedef struct {
  int count;
  candidate best[SHORTLIST_LENGTH];  // cheapest first
} shortlist;

// Whether each tile fits the SRAMs and an instruction's fields.
bool cost_fits(const emitter *e, const job *j, const tiling *t);

// Sets the candidate's cost. Returns false if it does not fit.
bool cost_estimate(const emitter *e, const job *j, candidate *c);

// A full list must have a dearer one to drop.
void shortlist_insert(shortlist *list, const candidate *c);

// 1, 2, 3, 4, 6, 8, 12, ...
int64_t search_next_size(int64_t size);
void search_grid(const emitter *e, const job *j, algorithm_set allowed, shortlist *list);

// Picks the tiling that is expected to end first, were the job emitted next. Unless `thorough`, it tries none out.
WEFT_CHECKED weft_status job_choose_tiling(const emitter *e, const job *j, algorithm_set allowed, bool thorough,
                                           tiling *chosen);

#endif
