// The first half of choosing a tiling: a few candidates out of thousands.
#ifndef COMPILER_SCHEDULE_SEARCH_H
#define COMPILER_SCHEDULE_SEARCH_H

#include "compiler/schedule/cost.h"

enum { SHORTLIST_LENGTH = 24 };

typedef struct {
  int count;  // 0 if nothing fits
  struct {
    tiling tiling;
    cost cost;
  } best[SHORTLIST_LENGTH];  // cheapest first
} shortlist;

void search_grid(const emitter *e, const job *j, algorithm_set allowed, shortlist *list);

#endif
