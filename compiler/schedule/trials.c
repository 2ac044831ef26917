// The second half of choosing a tiling. Candidates are emitted into a copy of the stream, to see which ends first given
// what the queues are still doing for the previous task. The best are then refined by small changes.
#include <math.h>

#include "compiler/schedule/search.h"
#include "compiler/schedule/tile.h"
#include "driver/base/arithmetic.h"

// A job's trials may emit TRIAL_BUDGET instructions in all, which keeps compile time in line with the model's size.
// Starting one costs about as much as TRIAL_START of them.
enum { TRIAL_BUDGET = 24000, TRIAL_START = 8, REFINED = 4, MAX_TAPER = 3 };

typedef struct {
  const emitter *e;
  const job *j;
  int64_t budget;
  emitter copy;
} trials;

static double try_out(trials *s, const tiling *t) {
  candidate estimate = {.tiling = *t};
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    if (!cut_is_valid(&t->cuts[axis], s->j->shape.extent[axis])) return INFINITY;
  }
  if (!cost_estimate(s->e, s->j, &estimate) || estimate.instructions > (double)s->budget) return INFINITY;
  s->copy = *s->e;
  s->copy.stream.code = s->copy.stream.records = NULL;
  job_emit(&s->copy, s->j, t);
  s->budget -= s->copy.stream.total - s->e->stream.total + TRIAL_START;
  return emitter_score(&s->copy);
}

static bool improve(trials *s, candidate *best, const tiling *t) {
  double score = try_out(s, t);
  if (score >= best->score) return false;
  *best = (candidate){*t, .score = score};
  return true;
}

static bool improve_cut(trials *s, candidate *best, int axis, cut changed) {
  tiling t = best->tiling;
  t.cuts[axis] = changed;
  return improve(s, best, &t);
}

// Gives an end piece other lengths, in steps of one array pass: in place of an even piece, or as an extra one.
static bool refine_end(trials *s, candidate *best, int axis, int end) {
  const cut now = best->tiling.cuts[axis];
  int64_t step = axis == AXIS_X ? divide_up(s->e->stream.machine.config.array_size, now.granule) : 1;
  int64_t length = now.ends[end] ? now.ends[end] : divide_up(s->j->shape.extent[axis], now.granule * now.pieces);
  const int64_t lengths[] = {length - step, length + step, length / 2 / step * step, step};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    if (lengths[i] <= 0 || (i > 1 && lengths[i] >= lengths[0]) || (i == 3 && lengths[3] == lengths[2])) continue;
    cut changed = now;
    changed.ends[end] = lengths[i];
    if (improve_cut(s, best, axis, changed)) return true;
    changed.pieces++;
    if (i != 1 && improve_cut(s, best, axis, changed)) return true;
  }
  return false;
}

static bool refine_axis(trials *s, candidate *best, int axis) {
  bool improved = false;
  for (int change = -1; change <= 1; change += 2) {
    const cut *now = &best->tiling.cuts[axis];
    improved |= improve_cut(s, best, axis, (cut){now->pieces + change, now->granule, {0, 0}, now->backwards});
  }
  for (int end = 0; end < 2; end++) improved |= refine_end(s, best, axis, end);
  cut turned = best->tiling.cuts[axis];
  turned.backwards = !turned.backwards;
  return (axis == AXIS_CHANNEL && turned.pieces > 1 && improve_cut(s, best, axis, turned)) || improved;
}

static bool refine_order(trials *s, candidate *best) {
  tiling t = best->tiling;
  bool improved = false;
  for (t.taper++; t.taper <= MAX_TAPER && improve(s, best, &t); t.taper++) improved = true;
  if (t.cuts[AXIS_DEPTH].pieces == 1) return improved;
  t = best->tiling;
  t.interleaved = !t.interleaved;
  improved |= improve(s, best, &t);
  // Interleaving pays only with a second tile, and a second tile may pay only with interleaving.
  t = best->tiling;
  t.interleaved = true;
  t.cuts[AXIS_CHANNEL].pieces++;
  return improve(s, best, &t) || improved;
}

// Packed rows need the whole depth and folded pixels need every channel, so those stay uncut.
static void refine(trials *s, candidate *best) {
  int algorithm = best->tiling.algorithm;
  for (bool improved = true; improved && s->budget > 0;) {
    improved = refine_order(s, best);
    if (!algorithm_packs_rows(algorithm)) improved |= refine_axis(s, best, AXIS_DEPTH);
    if (algorithm != ALGORITHM_DEPTHWISE_FOLDED) improved |= refine_axis(s, best, AXIS_CHANNEL);
    improved |= refine_axis(s, best, AXIS_X);
    improved |= refine_axis(s, best, AXIS_Y);
  }
}

static tiling try_shortlist(trials *s, const shortlist *list) {
  shortlist tried = {0};
  // The rest of the budget is for refining.
  for (const candidate *c = list->best; c < list->best + list->count && s->budget > TRIAL_BUDGET / 3; c++) {
    shortlist_insert(&tried, &(candidate){c->tiling, .score = try_out(s, &c->tiling)});
  }
  const candidate *best = tried.best;
  for (candidate *c = tried.best; c < tried.best + least(tried.count, REFINED) && c->score < INFINITY; c++) {
    refine(s, c);
    if (c->score < best->score) best = c;
  }
  return best->tiling;
}

weft_status job_choose_tiling(const emitter *e, const job *j, algorithm_set allowed, bool thorough, tiling *chosen) {
  shortlist list;
  search_grid(e, j, allowed, &list);
  if (list.count == 0) return WEFT_FAIL(WEFT_UNSUPPORTED, "no tiling of the allowed algorithms fits the SRAMs");
  WEFT_TRY(stream_check_room(&e->stream, list.best[0].instructions));
  *chosen = thorough ? try_shortlist(&(trials){e, j, .budget = TRIAL_BUDGET}, &list) : list.best[0].tiling;
  return WEFT_OK;
}
