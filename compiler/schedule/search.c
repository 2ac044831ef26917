// Ranks a grid of tilings by the closed-form estimate, then emits the best few into a copy of the stream to see which
// really ends first, given what the queues are still doing for the previous operator.
#include <stdlib.h>
#include <string.h>

#include "compiler/schedule/arithmetic.h"
#include "compiler/schedule/cost.h"
#include "compiler/schedule/tile.h"

// Trials of one job stop once they have emitted TRIAL_BUDGET instructions, which keeps compile time in line with size.
enum { SHORTLIST = 32, TRIAL_BUDGET = 30000, MAX_TAPER = 3 };

typedef struct {
  const emitter *e;
  const job *j;
  algorithm_set allowed;
  tiling tiling;  // the one being put together
  int count;
  struct {
    tiling tiling;
    cost cost;
  } best[SHORTLIST + 1];
} search;

static void shortlist(search *s) {
  cost estimate;
  if (!cost_estimate(s->e, s->j, &s->tiling, &estimate)) return;
  if (s->count == SHORTLIST && estimate.cycles >= s->best[SHORTLIST - 1].cost.cycles) return;
  for (int i = 0; i < s->count; i++) {
    const tiling *t = &s->best[i].tiling;
    if (t->algorithm == s->tiling.algorithm && t->whole_pixels == s->tiling.whole_pixels &&
        memcmp(t->cuts, s->tiling.cuts, sizeof t->cuts) == 0) {
      return;
    }
  }
  int at = s->count;
  for (; at > 0 && s->best[at - 1].cost.cycles > estimate.cycles; at--) s->best[at] = s->best[at - 1];
  s->best[at].tiling = s->tiling;
  s->best[at].cost = estimate;
  s->count = (int)least(s->count + 1, SHORTLIST);
}

static void try_staging(search *s) {
  const job *j = s->j;
  int axis = j->opcode == WEFT_OP_GEMM ? AXIS_DEPTH : AXIS_CHANNEL;
  s->tiling.whole_pixels = false;
  shortlist(s);
  if (j->input.at.space == SPACE_ACT) return;
  s->tiling.whole_pixels = true;
  if (j->pixel_bytes > cut_longest(s->tiling.cuts[axis], j->shape.extent[axis])) shortlist(s);
}

// Cuts an axis into pieces of at most `granules`, and returns the length of the longest.
static int64_t set_cut(search *s, int axis, int64_t granule, int64_t granules) {
  int64_t extent = s->j->shape.extent[axis];
  s->tiling.cuts[axis] = (cut){divide_up(divide_up(extent, granule), granules), granule};
  return cut_longest(s->tiling.cuts[axis], extent);
}

static void try_pixel_shapes(search *s, int64_t pixels, int64_t granule) {
  const int64_t *extent = s->j->shape.extent;
  for (int64_t granules = least(pixels / granule, divide_up(extent[AXIS_X], granule)); granules > 0; granules /= 2) {
    int64_t width = set_cut(s, AXIS_X, granule, granules);
    int64_t height = set_cut(s, AXIS_Y, 1, pixels / width);
    bool one_loop =
        s->tiling.cuts[AXIS_CHANNEL].pieces == 1 || s->tiling.cuts[AXIS_Y].pieces * s->tiling.cuts[AXIS_X].pieces == 1;
    // Each pixels-outer algorithm follows its channels-outer twin, and with a single loop they are the same.
    int algorithm = s->tiling.algorithm;
    if (!one_loop || !algorithm_pixels_outer(algorithm) || !(s->allowed >> (algorithm - 1) & 1)) try_staging(s);
    if (height == extent[AXIS_Y] || height >= width) break;
  }
}

static void try_pixels(search *s, int64_t channels) {
  const weft_config *config = &s->e->stream.machine.config;
  const int64_t *extent = s->j->shape.extent;
  int64_t granule = s->tiling.algorithm == ALGORITHM_VECTOR_FOLDED ? fold_factor(config, channels) : 1;
  int64_t all = extent[AXIS_Y] * round_up(extent[AXIS_X], granule);
  for (int64_t pixels = weft_acc_rows(config) / 2 / divide_up(channels, config->array_size); pixels > 0; pixels /= 2) {
    if (pixels / 2 >= all) continue;
    try_pixel_shapes(s, most(pixels, granule), granule);
    // Yet smaller tiles would leave the array idle, so they are only for want of any other.
    if (s->count && s->j->opcode == WEFT_OP_GEMM && pixels <= config->array_size) break;
  }
}

// 1, 2, 3, 4, 6, 8, 12, ...
static int64_t next_size(int64_t size) { return size < 4 ? size + 1 : size & (size - 1) ? size / 3 * 4 : size / 2 * 3; }

static void try_channels(search *s) {
  const weft_config *config = &s->e->stream.machine.config;
  int64_t n = config->array_size, extent = s->j->shape.extent[AXIS_CHANNEL], previous = 0;
  if (s->tiling.algorithm == ALGORITHM_VECTOR_FOLDED) {
    try_pixels(s, set_cut(s, AXIS_CHANNEL, 1, extent));
    return;
  }
  // A maximum cannot be taken in parts, so a large window has to make room by taking few channels.
  for (int64_t size = 1; s->j->opcode == WEFT_OP_MAX && size < least(n, extent); size *= 2) {
    try_pixels(s, set_cut(s, AXIS_CHANNEL, 1, size));
  }
  for (int64_t blocks = 1; previous < extent && blocks <= weft_acc_rows(config) / 2; blocks = next_size(blocks)) {
    int64_t group = s->j->opcode != WEFT_OP_GEMM && blocks >= WEFT_VECTOR_BLOCKS ? WEFT_VECTOR_BLOCKS : 1;
    int64_t channels = set_cut(s, AXIS_CHANNEL, group * n, blocks / group);
    if (channels != previous) try_pixels(s, channels);
    previous = channels;
  }
}

static void try_depths(search *s, bool only_extremes) {
  int64_t n = s->e->stream.machine.config.array_size, blocks = divide_up(s->j->shape.extent[AXIS_DEPTH], n);
  bool packed = ALGORITHMS_PACKED >> s->tiling.algorithm & 1;
  for (int64_t size = blocks;; size = only_extremes ? 1 : divide_up(size, 2)) {
    if (set_cut(s, AXIS_DEPTH, n, size) <= s->e->weight.end) try_channels(s);
    if (size == 1 || packed) return;
  }
}

// Rows of taps are cut first, and single rows only if that is not enough.
static void try_kernels(search *s) {
  int64_t rows = s->j->shape.extent[AXIS_KY], columns = s->j->shape.extent[AXIS_KX];
  for (bool whole = true;; whole = false) {
    set_cut(s, AXIS_KY, 1, rows);
    set_cut(s, AXIS_KX, 1, columns);
    try_depths(s, !whole);
    if (rows * columns == 1 || s->j->opcode == WEFT_OP_MAX) return;
    if (rows > 1) {
      rows = divide_up(rows, 2);
    } else {
      columns = divide_up(columns, 2);
    }
  }
}

// A hair is added for each instruction, so that of two equally fast schedules the shorter wins.
static double try_out(const search *s, emitter *copy, const tiling *t, int64_t *budget) {
  *copy = *s->e;
  copy->stream.code = NULL;
  job_emit(copy, s->j, t);
  int64_t instructions = copy->stream.total - s->e->stream.total;
  *budget -= instructions;
  return (double)copy->stream.cycles + (double)instructions / 4;
}

static void run_trials(const search *s, emitter *copy, tiling *chosen) {
  int64_t budget = TRIAL_BUDGET;
  double best = try_out(s, copy, chosen, &budget);
  for (int i = 0; i < s->count; i++) {
    if (s->best[i].cost.instructions > (double)budget) continue;
    tiling t = s->best[i].tiling;
    for (t.taper = i == 0; t.taper <= MAX_TAPER && budget > 0; t.taper++) {
      double cycles = try_out(s, copy, &t, &budget);
      if (cycles < best) {
        best = cycles;
        *chosen = t;
      } else if (t.taper > 0) {
        break;
      }
    }
  }
}

weft_status job_choose_tiling(const emitter *e, const job *j, algorithm_set allowed, tiling *chosen) {
  search s = {.e = e, .j = j, .allowed = allowed};
  for (s.tiling.algorithm = 1; allowed >> s.tiling.algorithm; s.tiling.algorithm++) {
    if (allowed >> s.tiling.algorithm & 1) try_kernels(&s);
  }
  if (s.count == 0) return WEFT_FAIL(WEFT_UNSUPPORTED, "no tiling of the allowed algorithms fits the SRAMs");
  if (s.best[0].cost.instructions >= 1 << WEFT_INDEX_BITS) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "it needs about %.0f instructions, past the limit of %d",
                     s.best[0].cost.instructions, (1 << WEFT_INDEX_BITS) - 1);
  }
  *chosen = s.best[0].tiling;
  if (2 * s.best[0].cost.instructions > TRIAL_BUDGET) return WEFT_OK;
  emitter *copy = malloc(sizeof *copy);
  if (!copy) return WEFT_OUT_OF_MEMORY();
  run_trials(&s, copy, chosen);
  free(copy);
  return WEFT_OK;
}
