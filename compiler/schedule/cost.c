#include <math.h>

#include "compiler/schedule/search.h"
#include "compiler/schedule/tile.h"
#include "driver/base/arithmetic.h"

enum { MAX_COUNT = UINT16_MAX, MAX_OFFSET = (1 << 22) - 1 };

// The largest tile, clear of the padding, stands for all of them.
typedef struct {
  tile part;
  tile_input input;
  box weights;
  int64_t input_bytes, weight_bytes;  // 0 if nothing is staged
  double fill[AXIS_COUNT];            // the mean piece's length over this tile's
} sample;

static sample take_sample(const job *j, const tiling *t) {
  sample s = {.part = tile_largest(j, t)};
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    s.fill[axis] = (double)j->shape.extent[axis] / (double)(s.part.count[axis] * t->cuts[axis].pieces);
  }
  s.input = tile_unpadded_input(j, t, &s.part);
  if (j->input.at.space != SPACE_ACT) s.input_bytes = box_bytes(&s.input.bytes);
  if (job_has_weights(j)) {
    s.weights = tile_weights(j, t, &s.part);
    s.weight_bytes = box_bytes(&s.weights);
  }
  return s;
}

static double pixel_fill(const sample *s) { return s->fill[AXIS_Y] * s->fill[AXIS_X]; }
static double result_fill(const sample *s) { return pixel_fill(s) * s->fill[AXIS_CHANNEL]; }

static bool fits(const emitter *e, const job *j, const tiling *t, const sample *s) {
  const weft_config *config = &e->stream.machine.config;
  const int64_t *count = s->part.count;
  int64_t channels = count[AXIS_CHANNEL], pixels = count[AXIS_Y] * count[AXIS_X];
  int64_t fold = tiling_fold(t);
  if (s->input_bytes > ring_capacity(&e->act) || s->weight_bytes > ring_capacity(&e->weight)) return false;
  int64_t acc_rows = bank_rows(config) * emitter_banks(e);
  if ((t->interleaved ? WEFT_ACC_BANKS : 2) * tile_acc_rows(config, j, t, &s->part) > acc_rows) return false;
  if (e->share.banks && t->interleaved) return false;
  if (e->share.most_rows && j->opcode == WEFT_OP_GEMM && pixels > e->share.most_rows) return false;
  if ((j->drain.biased || j->drain.per_channel) &&
      channels * tiling_drain_fold(config, j, t) > ring_capacity(&e->params))
    return false;
  int64_t side = round_up(pixels * channels, j->side_pad.channels ? JOB_FILLER_BYTES : 1);
  if (j->drain.output == WEFT_OUTPUT_ADD && side > ring_capacity(&e->side)) return false;
  for (int axis = 0; axis < 2; axis++) {
    if (count[AXIS_KY + axis] > JOB_MAX_TAPS) return false;
    if (tile_reach(j, &s->part, axis) - 1 > MAX_OFFSET / most(s->input.pitch[axis], 1)) return false;
  }
  // These read neighbouring pixels as one run of bytes.
  bool packed = algorithm_packs_rows(t->algorithm) && count[AXIS_KX] > 1;
  if (packed && s->input.pitch[1] != count[AXIS_DEPTH]) return false;
  if (j->unfolds) fold = count[AXIS_KX];
  if (fold > 1 && s->input.pitch[1] != channels) return false;
  return channels * fold <= MAX_COUNT && count[AXIS_DEPTH] * (packed ? count[AXIS_KX] : 1) <= MAX_COUNT;
}

static bool stays(const ring *r, double boxes, int64_t bytes) {
  return boxes <= 1 || (boxes < RING_ENTRIES && (boxes + 1) * (double)bytes <= (double)ring_capacity(r));
}

// How many times each box of an operand is loaded. It differs along one loop and is shared along the other.
static double load_count(const ring *r, int64_t bytes, double per_tile, double own_tiles, double other_tiles,
                         bool own_loop_outer) {
  return stays(r, per_tile * (own_loop_outer ? 1 : own_tiles), bytes) ? 1 : other_tiles;
}

// The share of a tile's array passes that the mean tile along `axis` has.
static double pass_fill(const job *j, const tiling *t, const sample *s, int axis, int64_t lanes) {
  double passes = (double)(t->cuts[axis].pieces * divide_up(s->part.count[axis], lanes));
  return t->cuts[axis].granule < lanes ? 1 : (double)divide_up(j->shape.extent[axis], lanes) / passes;
}

static double compute_fill(const weft_config *config, const job *j, const tiling *t, const sample *s) {
  int64_t n = config->array_size;
  double pixels = pixel_fill(s), taps = s->fill[AXIS_KY] * s->fill[AXIS_KX];
  if (j->opcode != WEFT_OP_GEMM) return pixels * taps * pass_fill(j, t, s, AXIS_CHANNEL, WEFT_DEPTHWISE_BLOCKS * n);
  pixels = fmax(pixels, fmin(1, (double)n / (double)(s->part.count[AXIS_Y] * s->part.count[AXIS_X])));
  return pixels * taps * pass_fill(j, t, s, AXIS_CHANNEL, n) * pass_fill(j, t, s, AXIS_DEPTH, n);
}

// How often each loop of a tiling turns.
typedef struct {
  double pixel_tiles, channel_tiles, tiles;
  double kernel_parts, parts;  // of one tile's sum
} loop_counts;

static loop_counts count_loops(const tiling *t) {
  return (loop_counts){.pixel_tiles = (double)(t->cuts[AXIS_Y].pieces * t->cuts[AXIS_X].pieces),
                       .channel_tiles = (double)t->cuts[AXIS_CHANNEL].pieces,
                       .tiles = (double)tiling_tiles(t),
                       .kernel_parts = (double)(t->cuts[AXIS_KY].pieces * t->cuts[AXIS_KX].pieces),
                       .parts = (double)tiling_parts(t)};
}

// The load queue's work.
typedef struct {
  double instructions;  // of all queues, since their fetches share the read port
  double cycles, first_tile, bytes;
  double exposed;  // cycles that no computing hides, for want of room to buffer twice
} traffic;

static void add_loads(traffic *total, const ring *r, int64_t bytes, double loads, double one, double all) {
  if (2 * bytes > ring_capacity(r)) total->exposed += all - one;
  total->instructions += loads;
  total->bytes += (double)bytes * all / one;
  total->cycles += all;
  total->first_tile += one;
}

static double compute_passes(const job *j) { return j->corrected ? 2 : 1; }

static traffic estimate_traffic(const emitter *e, const job *j, const tiling *t, const sample *s, loop_counts n) {
  const machine *m = &e->stream.machine;
  bool pixels_outer = algorithm_pixels_outer(t->algorithm);
  traffic total = {.instructions = n.tiles * (n.parts * compute_passes(j) + j->output_count)};
  total.cycles = total.instructions * (double)timing_fetch_beats(m);
  if (s->input_bytes) {
    double per_tile = t->whole_pixels ? n.kernel_parts : n.parts, one = (double)box_load_cycles(m, &s->input.bytes);
    double loads = n.pixel_tiles * per_tile * n.channel_tiles;
    if (j->opcode == WEFT_OP_GEMM || t->whole_pixels) {
      loads *=
          load_count(&e->act, s->input_bytes, per_tile, n.pixel_tiles, n.channel_tiles, pixels_outer) / n.channel_tiles;
    }
    double all = loads * one * pixel_fill(s) * (t->whole_pixels ? 1 : s->fill[job_input_axis(j)]);
    add_loads(&total, &e->act, s->input_bytes, loads, one, all);
  }
  if (s->weight_bytes) {
    double loads = n.channel_tiles * n.parts, one = (double)box_load_cycles(m, &s->weights);
    loads *= load_count(&e->weight, s->weight_bytes, n.parts, n.channel_tiles, n.pixel_tiles, !pixels_outer);
    double all = loads * one * s->fill[AXIS_CHANNEL] * s->fill[AXIS_DEPTH];
    add_loads(&total, &e->weight, s->weight_bytes, loads, one, all);
  }
  if (j->drain.output == WEFT_OUTPUT_ADD) {
    box side = tile_side(j, &s->part);
    total.cycles += n.tiles * result_fill(s) * (double)box_load_cycles(m, &side);
    total.instructions += n.tiles;
  }
  return total;
}

bool cost_fits(const emitter *e, const job *j, const tiling *t) {
  sample s = take_sample(j, t);
  return fits(e, j, t, &s);
}

bool cost_estimate(const emitter *e, const job *j, candidate *c) {
  const tiling *t = &c->tiling;
  const machine *m = &e->stream.machine;
  sample s = take_sample(j, t);
  if (!fits(e, j, t, &s)) return false;
  loop_counts n = count_loops(t);
  traffic load = estimate_traffic(e, j, t, &s, n);

  weft_instr instr = tile_compute(j, t, &s.part, &s.input);
  double one_compute = compute_passes(j) * (double)timing_busy(m, &instr), one_drain = 0;
  double compute = n.tiles * n.parts * one_compute * compute_fill(&m->config, j, t, &s) + fmax(load.exposed, 0);
  double round_trip = (double)timing_tail(m, &instr);
  for (int output = 0; output < j->output_count; output++) {
    instr = tile_drain(&m->config, j, t, &s.part, output);
    one_drain += (double)timing_busy(m, &instr);
  }
  round_trip += n.parts * one_compute + one_drain + (double)timing_tail(m, &instr);
  double drain = fmax(n.tiles * result_fill(&s) * one_drain, (n.tiles - WEFT_ACC_BANKS) * round_trip / WEFT_ACC_BANKS);

  // Whichever queue is busiest, the others add their work on the first and last tiles. Prefetching and tapering hide
  // some.
  double load_bound = load.cycles + one_compute + one_drain / 2;
  double compute_bound = load.first_tile / 2 + compute + one_drain / 2;
  double drain_bound = (load.first_tile + n.parts * one_compute) / 2 + drain;
  c->instructions = load.instructions;
  c->score = fmax(load_bound, fmax(compute_bound, drain_bound)) + emitter_price(e, 0, load.bytes);
  c->work = compute + n.tiles * result_fill(&s) * one_drain + load.cycles + emitter_price(e, 0, load.bytes);
  return true;
}
