// The tiles of a chain's stages. Stripes differ in length, so a stage keeps only limits, and each stripe is cut to
// those.
#include <math.h>

#include "compiler/schedule/chain.h"
#include "compiler/schedule/search.h"
#include "driver/base/arithmetic.h"

// A tile's weights leave room for those of the next ones.
enum { WEIGHT_TILES_IN_FLIGHT = 3 };
enum { MAX_OPTIONS = 96 };

static cut cut_to(int64_t extent, int64_t granule, int64_t longest) {
  return (cut){.pieces = divide_up(divide_up(extent, granule), most(longest / granule, 1)), .granule = granule};
}

tiling stage_tiling(const weft_config *config, const stage_tiles *tiles, const job *stripe) {
  const int64_t *extent = stripe->shape.extent;
  bool folds = tiles->algorithm == ALGORITHM_DEPTHWISE_FOLDED;
  int64_t n = config->array_size, fold = folds ? fold_factor(config, extent[AXIS_CHANNEL], extent[AXIS_X]) : 1;
  int64_t group = stripe->opcode != WEFT_OP_GEMM && tiles->channels % (WEFT_DEPTHWISE_BLOCKS * n) == 0
                      ? WEFT_DEPTHWISE_BLOCKS * n
                      : n;
  tiling t = {.algorithm = tiles->algorithm};
  for (int axis = 0; axis < AXIS_COUNT; axis++) t.cuts[axis] = (cut){.pieces = 1, .granule = axis == AXIS_X ? fold : 1};
  t.cuts[AXIS_CHANNEL] = cut_to(extent[AXIS_CHANNEL], group, tiles->channels);
  t.cuts[AXIS_DEPTH] = cut_to(extent[AXIS_DEPTH], n, tiles->depth);
  tile granule = tile_largest(stripe, &t);
  granule.count[AXIS_Y] = 1;
  granule.count[AXIS_X] = fold;
  int64_t pixels = tiles->acc_rows / tile_acc_rows(config, stripe, &t, &granule) * fold;
  t.cuts[AXIS_X] = cut_to(extent[AXIS_X], fold, pixels);
  t.cuts[AXIS_Y] = cut_to(extent[AXIS_Y], 1, pixels / cut_longest(&t.cuts[AXIS_X], extent[AXIS_X]));
  return t;
}

static bool fits(const emitter *e, const job *stripe, const tiling *t) {
  const weft_config *config = &e->stream.machine.config;
  tile largest = tile_largest(stripe, t);
  return tile_acc_rows(config, stripe, t, &largest) <= bank_rows(config) && cost_fits(e, stripe, t);
}

int stage_typical_stripe(const stage *s) {
  int stripe = (s->stripe_count - 1) / 2;
  for (int tries = 0; tries < s->stripe_count && s->begin[stripe] == s->end[stripe]; tries++)
    stripe = (stripe + 1) % s->stripe_count;
  return stripe;
}

// A product that follows stripes of channels starts on the first half of them.
static int64_t longest_depth(const chain *c, int index, const emitter *e, const job *j, const stage_tiles *tiles) {
  int64_t n = e->stream.machine.config.array_size, depth = round_up(j->shape.extent[AXIS_DEPTH], n);
  if (algorithm_packs_rows(tiles->algorithm)) return depth;
  if (index > 0 && !chain_keeps_step(c, index) && c->stages[index - 1].stripe_count > 1) depth = round_up(depth / 2, n);
  int64_t weights = j->shape.extent[AXIS_KY] * j->shape.extent[AXIS_KX] * tiles->channels;
  return least(depth, e->weight.end / WEIGHT_TILES_IN_FLIGHT / weights);
}

// Depthwise work stops while the array reads weights, so short passes count against a tiling.
static double work_of(const chain *c, const emitter *e, const job *j, const stage_tiles *tiles) {
  const weft_config *config = &e->stream.machine.config;
  candidate tried = {.tiling = stage_tiling(config, tiles, j)};
  if (!fits(e, j, &tried.tiling) || !cost_estimate(e, j, &tried)) return INFINITY;
  if (j->opcode != WEFT_OP_GEMM || !chain_uses_both_units(c)) return tried.work;
  const int64_t *extent = j->shape.extent;
  int64_t weights = extent[AXIS_CHANNEL] * extent[AXIS_KY] * extent[AXIS_KX] * extent[AXIS_DEPTH];
  return tried.work + (double)(tried.tiling.cuts[AXIS_Y].pieces * tried.tiling.cuts[AXIS_X].pieces * weights) /
                          config->array_size / 2;
}

typedef struct {
  int count;
  struct option {
    stage_tiles tiles;
    double work;
  } all[MAX_OPTIONS];
} options;

// Each width of tile takes as many pixels as fit.
static void add_options(const chain *c, int index, const emitter *e, const job *j, int algorithm, options *found) {
  const weft_config *config = &e->stream.machine.config;
  int64_t n = config->array_size, blocks = divide_up(j->shape.extent[AXIS_CHANNEL], n);
  bool whole = algorithm == ALGORITHM_DEPTHWISE_FOLDED || j->unfolds;
  for (int64_t size = whole ? blocks : 1; size <= bank_rows(config) && found->count < MAX_OPTIONS;
       size = search_next_size(size)) {
    stage_tiles tiles = {algorithm, least(size, blocks) * n, 0, bank_rows(config)};
    tiles.depth = longest_depth(c, index, e, j, &tiles);
    double work = work_of(c, e, j, &tiles);
    while (work == INFINITY && (tiles.acc_rows /= 2) >= n) work = work_of(c, e, j, &tiles);
    if (work < INFINITY) found->all[found->count++] = (struct option){tiles, work};
    if (size >= blocks) break;
  }
}

static bool fits_every_stripe(const chain *c, int index, const emitter *e) {
  const stage *s = &c->stages[index];
  for (int n = 0; n < s->stripe_count; n++) {
    if (s->begin[n] == s->end[n]) continue;
    job j = chain_stripe(c, index, n);
    tiling t = stage_tiling(&e->stream.machine.config, &s->tiles, &j);
    if (!fits(e, &j, &t)) return false;
  }
  return true;
}

// Addresses may change which is best, but not whether there is one. So a chain that fitted in a trial still fits.
bool stage_choose_tiles(chain *c, int index, const emitter *e) {
  stage *s = &c->stages[index];
  job j = chain_stripe(c, index, stage_typical_stripe(s));
  options found = {0};
  for (int algorithm = 1; s->allowed >> algorithm; algorithm++) {
    if (s->allowed >> algorithm & 1) add_options(c, index, e, &j, algorithm, &found);
  }
  while (found.count) {
    struct option *best = found.all;
    for (struct option *o = found.all; o < found.all + found.count; o++) best = o->work < best->work ? o : best;
    s->tiles = best->tiles;
    if (fits_every_stripe(c, index, e)) return true;
    *best = found.all[--found.count];
  }
  return false;
}
