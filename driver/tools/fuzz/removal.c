#include "driver/tools/fuzz/removal.h"

#include <string.h>

// For each queue, the last of its instructions that has retired when some instruction has; -1 for none.
typedef struct {
  int of[WEFT_QUEUE_COUNT];
} horizon;

typedef struct {
  int queue;       // -1 for an illegal instruction
  int unanswered;  // takes that have no give
  horizon after;
} ordering;

static void merge(horizon *into, const horizon *other) {
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) into->of[q] = other->of[q] > into->of[q] ? other->of[q] : into->of[q];
}

// The next give from one queue to another, from `*at` on and before `end`; -1 if there is none.
static int next_give(const trial *t, const ordering *order, int from, int to, int *at, int end) {
  while (*at < end && !(order[*at].queue == from && (t->instrs[*at].header.give >> to & 1))) ++*at;
  return *at < end ? (*at)++ : -1;
}

static void find_order(const trial *t, ordering *order) {
  horizon known[WEFT_QUEUE_COUNT];
  int searched[WEFT_QUEUE_COUNT][WEFT_QUEUE_COUNT] = {0};
  memset(known, -1, sizeof known);
  for (int i = 0; i < (int)t->count; i++) {
    const weft_opcode_info *info = weft_opcode_find(t->instrs[i].header.opcode);
    order[i] = (ordering){.queue = info ? info->queue : -1};
    if (!info) continue;
    for (int from = 0; from < WEFT_QUEUE_COUNT; from++) {
      if (!(t->instrs[i].header.take >> from & 1)) continue;
      int giver = next_give(t, order, from, info->queue, &searched[from][info->queue], i);
      if (giver < 0) order[i].unanswered |= 1 << from;
      if (giver >= 0) merge(&known[info->queue], &order[giver].after);
    }
    known[info->queue].of[info->queue] = i;
    order[i].after = known[info->queue];
  }
}

// Later givers go first, since each may make the tokens of earlier ones needless.
static void retie(trial *t, const ordering *order, int i, horizon *known, horizon *tied, const bool *cut) {
  weft_header_fields *header = &t->instrs[i].header;
  header->take = order[i].unanswered;
  for (int j = i - 1; j >= 0; j--) {
    int from = order[j].queue;
    if (cut[j] || from < 0 || from == order[i].queue || j > order[i].after.of[from] || j <= known->of[from]) continue;
    t->instrs[j].header.give |= 1 << order[i].queue;
    header->take |= 1 << from;
    merge(known, &tied[j]);
  }
  known->of[order[i].queue] = i;
  tied[i] = *known;
}

static void retie_all(trial *t, const bool *cut) {
  ordering order[TRIAL_INSTRUCTIONS];
  horizon known[WEFT_QUEUE_COUNT], tied[TRIAL_INSTRUCTIONS];
  memset(known, -1, sizeof known);
  find_order(t, order);
  for (int i = 0; i < (int)t->count; i++) {
    if (cut[i] || order[i].queue < 0) continue;
    if (i + 1 < (int)t->count) t->instrs[i].header.give = 0;
    retie(t, order, i, &known[order[i].queue], tied, cut);
  }
}

static uint32_t renumbered(uint32_t index, uint32_t first, uint32_t count) {
  return index <= first ? index : index >= first + count ? index - count : first;
}

void removal_cut(trial *t, uint32_t first, uint32_t count) {
  bool cut[TRIAL_INSTRUCTIONS] = {0};
  memset(cut + first, true, count);
  // What is left when the end goes has its tokens as it is, spare gives among them.
  if (first + count < t->count) retie_all(t, cut);
  memmove(t->instrs + first, t->instrs + first + count, (t->count - first - count) * sizeof *t->instrs);
  t->count -= count;
  t->again = renumbered(t->again, first, count);
  if (t->error_in_code)
    t->error_offset = renumbered(t->error_offset / WEFT_INSTR_BYTES, first, count) * WEFT_INSTR_BYTES;
}
