// Ranks a grid of tilings by the closed-form estimate.
#include "compiler/schedule/search.h"

#include "compiler/schedule/tile.h"
#include "driver/base/arithmetic.h"

typedef struct {
  const emitter *e;
  const job *j;
  algorithm_set allowed;
  tiling tiling;  // the one being put together
  shortlist *list;
} search;

static bool same_grid_point(const tiling *a, const tiling *b) {
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    if (a->cuts[axis].pieces != b->cuts[axis].pieces || a->cuts[axis].granule != b->cuts[axis].granule) return false;
  }
  return a->algorithm == b->algorithm && a->whole_pixels == b->whole_pixels;
}

void shortlist_insert(shortlist *list, const candidate *c) {
  list->count = (int)least(list->count + 1, SHORTLIST_LENGTH);
  int at = list->count - 1;
  for (; at > 0 && list->best[at - 1].score > c->score; at--) list->best[at] = list->best[at - 1];
  list->best[at] = *c;
}

static void consider(search *s) {
  shortlist *list = s->list;
  candidate c = {.tiling = s->tiling};
  if (!cost_estimate(s->e, s->j, &c)) return;
  if (list->count == SHORTLIST_LENGTH && c.score >= list->best[list->count - 1].score) return;
  for (int i = 0; i < list->count; i++) {
    if (same_grid_point(&list->best[i].tiling, &s->tiling)) return;
  }
  shortlist_insert(list, &c);
}

static void try_staging(search *s) {
  const job *j = s->j;
  int axis = job_input_axis(j);
  s->tiling.whole_pixels = false;
  consider(s);
  if (j->input.at.space == SPACE_ACT) return;
  s->tiling.whole_pixels = true;
  if (j->pixel_bytes > cut_longest(&s->tiling.cuts[axis], j->shape.extent[axis])) consider(s);
}

// Cuts an axis into pieces of at most `granules`, and returns the length of the longest.
static int64_t set_cut(search *s, int axis, int64_t granule, int64_t granules) {
  int64_t extent = s->j->shape.extent[axis];
  s->tiling.cuts[axis] = (cut){.pieces = divide_up(divide_up(extent, granule), granules), .granule = granule};
  return cut_longest(&s->tiling.cuts[axis], extent);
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
  int64_t granule =
      s->tiling.algorithm == ALGORITHM_DEPTHWISE_FOLDED ? fold_factor(config, channels, extent[AXIS_X]) : 1;
  int64_t all = extent[AXIS_Y] * round_up(extent[AXIS_X], granule);
  for (int64_t pixels = weft_acc_rows(config) / 2 / divide_up(channels, config->array_size); pixels > 0; pixels /= 2) {
    if (pixels / 2 >= all) continue;
    try_pixel_shapes(s, most(pixels, granule), granule);
    // Yet smaller tiles would leave the array idle, so they are only for want of any other.
    if (s->list->count && s->j->opcode == WEFT_OP_GEMM && pixels <= config->array_size) break;
  }
}

int64_t search_next_size(int64_t size) { return size < 4 ? size + 1 : size & (size - 1) ? size / 3 * 4 : size / 2 * 3; }

static void try_channels(search *s) {
  const weft_config *config = &s->e->stream.machine.config;
  int64_t n = config->array_size, extent = s->j->shape.extent[AXIS_CHANNEL], previous = 0;
  if (s->tiling.algorithm == ALGORITHM_DEPTHWISE_FOLDED) {
    try_pixels(s, set_cut(s, AXIS_CHANNEL, 1, extent));
    return;
  }
  // A maximum cannot be taken in parts, so a large window has to make room by taking few channels.
  for (int64_t size = 1; s->j->opcode == WEFT_OP_MAX && size < least(n, extent); size *= 2) {
    try_pixels(s, set_cut(s, AXIS_CHANNEL, 1, size));
  }
  for (int64_t blocks = 1; previous < extent && blocks <= weft_acc_rows(config) / 2;
       blocks = search_next_size(blocks)) {
    int64_t group = s->j->opcode != WEFT_OP_GEMM && blocks >= WEFT_DEPTHWISE_BLOCKS ? WEFT_DEPTHWISE_BLOCKS : 1;
    int64_t channels = set_cut(s, AXIS_CHANNEL, group * n, blocks / group);
    if (channels != previous) try_pixels(s, channels);
    previous = channels;
  }
}

static void try_depths(search *s, bool only_extremes) {
  int64_t n = s->e->stream.machine.config.array_size, blocks = divide_up(s->j->shape.extent[AXIS_DEPTH], n);
  bool packed = algorithm_packs_rows(s->tiling.algorithm);
  for (int64_t size = blocks;; size = only_extremes ? 1 : divide_up(size, 2)) {
    if (set_cut(s, AXIS_DEPTH, n, size) <= ring_capacity(&s->e->weight)) try_channels(s);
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

void search_grid(const emitter *e, const job *j, algorithm_set allowed, shortlist *list) {
  search s = {.e = e, .j = j, .allowed = allowed, .list = list};
  list->count = 0;
  for (s.tiling.algorithm = 1; allowed >> s.tiling.algorithm; s.tiling.algorithm++) {
    if (allowed >> s.tiling.algorithm & 1) try_kernels(&s);
  }
}
