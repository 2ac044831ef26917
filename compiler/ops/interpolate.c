// The work has the shape [planes, groups, members, line]. A group is new positions on the outermost resized axis that
// have the same neighbours. Those are gathered once and broadcast, so that only the result has the full size.
#include "compiler/ops/interpolate.h"

#include "compiler/ops/array.h"
#include "compiler/ops/move.h"
#include "driver/base/kernels/shapes.h"

// Members are the vector unit's rows, and a line is its columns. Gathering for a group costs about as much as two
// members.
enum { FEWEST_MEMBERS = 4, MOST_MEMBERS = 64, SHORTEST_LINE = 32, GROUP_COST = 2, MOST_SIDES = 4 };

typedef struct {
  const interpolation *how;
  weft_type result;
  int outer;  // which of the axes has groups, or GRAPH_NONE
  int64_t planes, groups, members, line;
  int32_t *slots, *owners;  // each new position's place among all members, and the other way round
  int corners[INTERPOLATE_MAX_CORNERS], weights[INTERPOLATE_MAX_AXES][MOST_SIDES];
} grid;

// The context of a resampling that reads another's function at `owners[at x times]`, or else at `at / times`.
typedef struct {
  resampling axis;
  position_function *function;
  const int32_t *owners;
  int64_t times;
} relay;

static double relayed(const resampling *r, int64_t at) {
  const relay *to = r->context;
  return to->function(&to->axis, to->owners ? to->owners[at * to->times] : at / to->times % to->axis.new_size);
}

static double slot_of(const resampling *r, int64_t at) { return ((const int32_t *)r->context)[at]; }

static bool follows_alike(const grid *g, int64_t at) {
  resampling r = g->how->axes[g->outer];
  for (r.side = 0; r.side < g->how->sides; r.side++)
    if (g->how->neighbour(&r, at) != g->how->neighbour(&r, at - 1)) return false;
  return true;
}

// Fills `slots`, and returns the number of groups.
static int64_t form_groups(const grid *g, int64_t members) {
  int64_t slot = g->slots[0] = 0;
  for (int64_t at = 1; at < g->how->axes[g->outer].new_size; at++) {
    slot = follows_alike(g, at) ? slot + 1 : (slot / members + 1) * members;
    g->slots[at] = (int32_t)slot;
  }
  return slot / members + 1;
}

static int64_t choose_members(const grid *g) {
  const resampling *r = &g->how->axes[g->outer];
  int64_t best = 1, least_cost = r->new_size * (1 + GROUP_COST), ratio = r->new_size / r->size;
  for (int64_t members = FEWEST_MEMBERS; members <= MOST_MEMBERS && members <= 2 * ratio; members++) {
    int64_t cost = form_groups(g, members) * (members + GROUP_COST);
    if (cost < least_cost && ratio >= FEWEST_MEMBERS - 1) best = members, least_cost = cost;
  }
  return best;
}

// A spare member repeats the one before it.
static bool group_positions(grid *g, pool *memory) {
  int64_t positions = g->how->axes[g->outer].new_size;
  if (!(g->slots = pool_alloc(memory, positions, sizeof *g->slots))) return false;
  g->members = choose_members(g), g->groups = form_groups(g, g->members);
  if (!(g->owners = pool_alloc(memory, g->groups * g->members, sizeof *g->owners))) return false;
  for (int64_t slot = 0, at = 0; slot < g->groups * g->members; slot++) {
    at += at + 1 < positions && g->slots[at + 1] == slot;
    g->owners[slot] = (int32_t)at;
  }
  return true;
}

static weft_status lay_out(const builder *b, grid *g, pool *memory) {
  const resampling *axes = g->how->axes;
  for (int i = 0; i < g->how->count; i++) {
    OP_REQUIRE(axes[i].size > 0 && axes[i].new_size > 0, "axis %d is empty", axes[i].axis);
    OP_SUPPORTS(axes[i].new_size <= b->fold_bytes / MOST_MEMBERS, "axis %d becomes too long", axes[i].axis);
    g->result.shape[axes[i].axis] = axes[i].new_size;
    if (axes[i].axis < axes[g->outer].axis) g->outer = i;
  }
  WEFT_TRY(weft_type_check(&g->result));
  int axis = axes[g->outer].axis;
  g->planes = op_volume(&g->result, 0, axis), g->line = op_volume(&g->result, axis + 1, g->result.rank);
  if (g->line >= SHORTEST_LINE) return group_positions(g, memory) ? WEFT_OK : WEFT_NO_MEMORY;
  g->line *= axes[g->outer].new_size, g->groups = g->members = 1, g->outer = GRAPH_NONE;
  return WEFT_OK;
}

static int neighbours(builder *b, const grid *g, int x, int i, int side) {
  resampling r = g->how->axes[i];
  r.side = side;
  if (i != g->outer) return builder_resample(b, x, &r, g->how->neighbour);
  relay firsts = {r, g->how->neighbour, g->owners, g->members};
  return builder_resample(b, x, &(resampling){r.axis, r.size, g->groups, .context = &firsts}, relayed);
}

// A corner's number has a digit for each axis, the first highest. Inner axes go first, while the tensor is small.
static int gather_corners(builder *b, grid *g, int x) {
  int count = 1;
  g->corners[0] = x;
  for (int i = g->how->count - 1; i >= 0; count *= g->how->sides, i--) {
    for (int corner = count * g->how->sides - 1; corner >= 0; corner--)
      g->corners[corner] = neighbours(b, g, g->corners[corner % count], i, corner / count);
  }
  for (int *corner = g->corners; corner < g->corners + count; corner++)
    *corner = g->how->widen(b, g->how, builder_reshape(b, *corner, BUILDER_SHAPE(g->planes, g->groups, 1, g->line)));
  return count;
}

static int weights_of(builder *b, const grid *g, int i, int side) {
  relay own = {g->how->axes[i], g->how->weight, i == g->outer ? g->owners : NULL, 1};
  own.axis.side = side;
  if (i != g->outer) own.times = op_volume(&g->result, own.axis.axis + 1, g->result.rank);
  weft_type shape = i == g->outer ? BUILDER_SHAPE(1, g->groups, g->members, 1) : BUILDER_SHAPE(1, 1, 1, g->line);
  resampling all = {.size = 1, .new_size = weft_type_elements(&shape), .context = &own};
  return builder_reshape(b, builder_positions(b, &all, relayed, g->how->dtype), shape);
}

static int add_term(builder *b, int sum, int x, int weight) {
  int term = builder_binary(b, ARRAY_MULTIPLY, x, weight);
  return sum == GRAPH_NONE ? term : builder_binary(b, ARRAY_ADD, sum, term);
}

// Over the axes from i on, for the corners whose earlier digits are `prefix`.
static int sum_by_axes(builder *b, const grid *g, int i, int prefix) {
  if (i == g->how->count) return g->corners[prefix];
  int sum = GRAPH_NONE;
  for (int side = 0; side < g->how->sides; side++)
    sum = add_term(b, sum, sum_by_axes(b, g, i + 1, prefix * g->how->sides + side), g->weights[i][side]);
  return sum;
}

static int add_corner(builder *b, const grid *g, int sum, int turn, int turns) {
  bool in_turn = g->how->order == INTERPOLATE_TFLITE;
  int sides = g->how->sides, corner = 0, factors[INTERPOLATE_MAX_AXES] = {0};
  for (int i = 0, place = in_turn ? 1 : turns / sides; i < g->how->count;
       i++, place = in_turn ? place * sides : place / sides) {
    corner = corner * sides + turn / place % sides;
    factors[i] = g->weights[i][turn / place % sides];
  }
  int x = g->corners[corner], weight = factors[0];
  for (int i = 1; i < g->how->count; i++) {
    if (in_turn) x = builder_binary(b, ARRAY_MULTIPLY, x, weight);
    weight = in_turn ? factors[i] : builder_binary(b, ARRAY_MULTIPLY, weight, factors[i]);
  }
  return add_term(b, sum, x, weight);
}

static int drop_spare_members(builder *b, const grid *g, int y) {
  if (g->outer == GRAPH_NONE) return y;
  resampling kept = {1, g->groups * g->members, g->how->axes[g->outer].new_size, .context = g->slots};
  if (kept.size == kept.new_size) return y;
  return builder_resample(b, builder_reshape(b, y, BUILDER_SHAPE(g->planes, kept.size, g->line)), &kept, slot_of);
}

static int interpolate(builder *b, grid *g, int x) {
  int corners = gather_corners(b, g, x), sum = GRAPH_NONE;
  for (int i = 0; i < g->how->count; i++)
    for (int side = 0; side < g->how->sides; side++) g->weights[i][side] = weights_of(b, g, i, side);
  if (g->how->order == INTERPOLATE_EXACT) sum = sum_by_axes(b, g, 0, 0);
  for (int turn = 0; turn < corners && g->how->order != INTERPOLATE_EXACT; turn++)
    sum = add_corner(b, g, sum, turn, corners);
  return builder_reshape(b, drop_spare_members(b, g, g->how->finish(b, g->how, sum)), g->result);
}

int builder_interpolate(builder *b, int x, const interpolation *how) {
  pool memory = {0};
  grid g = {how, .result = builder_type(b, x)};
  int y = b->status == WEFT_OK && builder_try(b, lay_out(b, &g, &memory)) ? interpolate(b, &g, x) : BUILDER_FAILED;
  pool_free(&memory);
  return y;
}
