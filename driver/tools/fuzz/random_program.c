// A program works in one small arena of each SRAM, often at the SRAM's very end, so that its instructions meet.
#include "driver/tools/fuzz/random_program.h"

#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"
#include "driver/tools/fuzz/random_body.h"
#include "driver/tools/fuzz/trial_edit.h"

enum { SPACE_ACC = WEFT_SRAM_ACC, SPACE_OUTPUT = WEFT_SRAM_COUNT, SPACE_COUNT, MOST_TOUCHES = 8 };
enum { DATA_BYTES = 6000, OUTPUT_BYTES = 48 * 1024, PARAM_CHANNELS = 192, MOST_ACC_ROWS = 160 };

// The constant region holds data that suits each SRAM, one kind after the other.
enum {
  BIAS_AT = DATA_BYTES,
  MULTIPLIER_AT = BIAS_AT + 4 * PARAM_CHANNELS,
  SHIFT_AT = MULTIPLIER_AT + 4 * PARAM_CHANNELS,
  TABLE_AT = SHIFT_AT + PARAM_CHANNELS,
  BODIES_AT = TABLE_AT + WEFT_TABLE_BYTES + 64,
  CONSTANT_BYTES = BODIES_AT + 16 * 1024,
};

typedef struct {
  int64_t start, size;
} span;

typedef struct {
  int space;
  bool writes;
  int64_t first, last;  // in the units in which two queues race
} touch;

typedef struct {
  int queue, touch_count;
  touch touches[MOST_TOUCHES];
  int after[WEFT_QUEUE_COUNT];  // the last instruction of each queue that has retired before this one does
} history;

typedef struct {
  trial *t;
  uint64_t random;
  int64_t n, bus_bytes;
  int constant_region, output_region, dump_region;
  span arena[SPACE_COUNT];
  int64_t output_used, bodies_used;
  const weft_vector_fields *vector;     // the latest, or NULL
  int64_t vector_rows;                  // of its window
  const weft_compute_fields *previous;  // the latest window, or NULL
  bool acc_written[MOST_ACC_ROWS];
  history past[TRIAL_INSTRUCTIONS];
  int known[WEFT_QUEUE_COUNT][WEFT_QUEUE_COUNT];  // [q][p]: the last instruction of p that q has waited for
} generator;

// ---- Choices

static int64_t between(generator *g, int64_t least, int64_t most) {
  return least + (int64_t)(random_next(&g->random) % (uint64_t)(most - least + 1));
}

static bool one_in(generator *g, int64_t odds) { return between(g, 1, odds) == 1; }

// From 1 to `most`, favouring small values and the neighbours of multiples of `grain`.
static int64_t pick_count(generator *g, int64_t most, int64_t grain) {
  if (one_in(g, 3)) return least(grain * between(g, 1, 1 + most / grain) + between(g, -1, 1), most);
  return between(g, 1, one_in(g, 2) ? least(most, 4) : most);
}

// A start for `size` units within a span, often at either end of it.
static int64_t place(generator *g, span within, int64_t size) {
  int64_t slack = within.size - size;
  return within.start + (one_in(g, 4) ? slack * between(g, 0, 1) : between(g, 0, slack));
}

static int64_t pick_word(generator *g) {
  return (int32_t)random_next(&g->random) >> (one_in(g, 8) ? between(g, 0, 31) : 16);
}

// Powers of two and short significands make ties.
static int64_t pick_multiplier(generator *g) {
  if (one_in(g, 8)) return between(g, 0, INT32_MAX) >> between(g, 0, 31);
  int64_t spare_bits = one_in(g, 3) ? between(g, 26, 30) : 7 * between(g, 0, 1);
  return between(g, 1 << 30, INT32_MAX) >> spare_bits << spare_bits;
}

static int64_t pick_shift(generator *g) { return one_in(g, 6) ? between(g, -32, 31) : between(g, -11, -1); }

static int64_t pick_nine_bits(generator *g) { return one_in(g, 3) ? 0 : between(g, -256, 255); }

static void pick_clamp(generator *g, int64_t *zero, int64_t *low, int64_t *high) {
  bool wild = one_in(g, 8);
  *zero = wild ? pick_nine_bits(g) : between(g, -30, 30);
  *low = wild ? pick_nine_bits(g) : one_in(g, 2) ? -128 : between(g, -256, 0);
  *high = wild ? pick_nine_bits(g) : one_in(g, 2) ? 127 : between(g, 60, 255);
}

// ---- Tokens

static void touches(generator *g, int space, bool writes, int64_t start, int64_t size) {
  int64_t unit = space != SPACE_ACC && space != SPACE_OUTPUT ? weft_word_bytes(&g->t->config) : 1;
  history *next = &g->past[g->t->count];
  next->touches[next->touch_count++] = (touch){space, writes, start / unit, (start + size - 1) / unit};
}

static bool conflict(const history *a, const history *b) {
  for (const touch *x = a->touches; x < a->touches + a->touch_count; x++) {
    for (const touch *y = b->touches; y < b->touches + b->touch_count; y++) {
      if (x->space == y->space && (x->writes || y->writes) && x->first <= y->last && y->first <= x->last) return true;
    }
  }
  return false;
}

// A loop that runs once never takes its step, which may then be anything.
static void scramble_step(generator *g, int64_t count, int64_t *step, int bits) {
  if (count <= 1 && one_in(g, 2)) *step = between(g, 0, (INT64_C(1) << bits) - 1);
}

static void scramble_load(generator *g, weft_load_fields *f) {
  scramble_step(g, f->rows, &f->row_stride, WEFT_LOAD_ROW_STRIDE_BITS);
  scramble_step(g, f->rows, &f->row_pitch, WEFT_LOAD_ROW_PITCH_BITS);
  scramble_step(g, f->planes, &f->plane_stride, WEFT_LOAD_PLANE_STRIDE_BITS);
  scramble_step(g, f->planes, &f->plane_pitch, WEFT_LOAD_PLANE_PITCH_BITS);
}

static void scramble_window(generator *g, bool is_gemm, weft_compute_fields *f) {
  scramble_step(g, f->height, &f->y_step, WEFT_COMPUTE_Y_STEP_BITS);
  scramble_step(g, f->width, &f->x_step, WEFT_COMPUTE_X_STEP_BITS);
  scramble_step(g, f->kernel_height, &f->ky_step, WEFT_COMPUTE_KY_STEP_BITS);
  scramble_step(g, f->kernel_width, &f->kx_step, WEFT_COMPUTE_KX_STEP_BITS);
  scramble_step(g, f->kernel_height * f->kernel_width, &f->tap_pitch, WEFT_COMPUTE_TAP_PITCH_BITS);
  if (!is_gemm) scramble_step(g, 1, &f->weight_pitch, WEFT_COMPUTE_WEIGHT_PITCH_BITS);
  if (!is_gemm && one_in(g, 2)) f->depth = between(g, 1, UINT16_MAX);
}

static void scramble_drain(generator *g, weft_drain_fields *f) {
  scramble_step(g, f->height, &f->y_stride, WEFT_DRAIN_Y_STRIDE_BITS);
  scramble_step(g, f->width, &f->x_stride, WEFT_DRAIN_X_STRIDE_BITS);
  scramble_step(g, f->output == WEFT_OUTPUT_ADD ? f->height * f->width : 1, &f->side_pitch, WEFT_DRAIN_SIDE_PITCH_BITS);
}

static void scramble_unused_steps(generator *g, weft_instr *instr) {
  switch (weft_opcode_find(instr->header.opcode)->unit) {
    case WEFT_UNIT_LOAD: scramble_load(g, &instr->load); break;
    case WEFT_UNIT_MATRIX: scramble_window(g, true, &instr->compute); break;
    case WEFT_UNIT_DEPTHWISE: scramble_window(g, false, &instr->compute); break;
    case WEFT_UNIT_DRAIN: scramble_drain(g, &instr->drain); break;
    case WEFT_UNIT_VECTOR: break;
  }
}

// Appends the instruction whose touches have been noted, after the latest of each other queue that it must follow.
static void emit(generator *g, int opcode, weft_instr fields) {
  int index = (int)g->t->count, queue = weft_opcode_find(opcode)->queue, *known = g->known[queue];
  weft_instr *instr = trial_add(g->t, opcode, fields);
  scramble_unused_steps(g, instr);
  instr->header.layer = between(g, 0, UINT16_MAX);
  history *self = &g->past[index];
  self->queue = queue;
  for (int i = index - 1; i >= 0; i--) {
    const history *other = &g->past[i];
    if (other->queue == queue || i <= known[other->queue] || !(conflict(self, other) || one_in(g, 100))) continue;
    g->t->instrs[i].header.give |= 1 << queue;
    instr->header.take |= 1 << other->queue;
    for (int q = 0; q < WEFT_QUEUE_COUNT; q++) known[q] = other->after[q] > known[q] ? other->after[q] : known[q];
  }
  known[queue] = index;
  memcpy(self->after, known, sizeof self->after);
}

// ---- Loads

static span source_of(const generator *g, int sram) {
  switch (sram) {
    case WEFT_SRAM_BIAS: return (span){BIAS_AT, 4 * PARAM_CHANNELS};
    case WEFT_SRAM_MULTIPLIER: return (span){MULTIPLIER_AT, 4 * PARAM_CHANNELS};
    case WEFT_SRAM_SHIFT: return (span){SHIFT_AT, PARAM_CHANNELS};
    case WEFT_SRAM_TABLE:
      return (span){TABLE_AT + (-(g->t->regions[g->constant_region].base + TABLE_AT) & 63), WEFT_TABLE_BYTES};
    default: return (span){0, DATA_BYTES};
  }
}

static void fill_arena(generator *g, int sram) {
  span arena = g->arena[sram];
  touches(g, sram, true, arena.start, arena.size);
  weft_load_fields f = {.sram = sram, .address = arena.start, .region = g->constant_region, .bytes = arena.size};
  f.offset = place(g, source_of(g, sram), arena.size);
  emit(g, WEFT_OP_LOAD, (weft_instr){.load = f});
}

// Steps for `outer` x `inner` items of `size` within a span: dense, apart or overlapping, and backwards if
// `may_reverse`. Returns the first item's start and the extent of all.
typedef struct {
  int64_t first, inner_step, outer_step;
  span extent;
} walk;

static walk pick_walk(generator *g, span within, int64_t outer, int64_t inner, int64_t size, bool may_reverse) {
  walk w;
  int64_t room = within.size - size, most = least(room / (inner * outer), size + 300);
  w.inner_step = one_in(g, 2) ? least(size, most) : between(g, one_in(g, 8) ? 0 : least(size, most), most);
  int64_t inner_reach = (inner - 1) * w.inner_step;
  most = least((room - inner_reach) / outer, inner_reach + size + 300);
  w.outer_step = one_in(g, 2) ? least(inner * w.inner_step, most) : between(g, one_in(g, 8) ? 0 : most / 2, most);
  int64_t outer_reach = (outer - 1) * w.outer_step;
  w.extent.size = outer_reach + inner_reach + size;
  w.first = w.extent.start = place(g, within, w.extent.size);
  if (may_reverse && one_in(g, 8)) w.first += inner_reach, w.inner_step = (uint32_t)-w.inner_step;
  if (may_reverse && one_in(g, 8)) w.first += outer_reach, w.outer_step = (uint32_t)-w.outer_step;
  return w;
}

static bool has_vector(const generator *g) { return g->t->config.vector_lanes != 0; }

// Whole rows count, whichever of their words are written.
static void touches_acc_bytes(generator *g, int64_t start, int64_t size) {
  int64_t first = start / (4 * g->n);
  touches(g, SPACE_ACC, true, first, (start + size - 1) / (4 * g->n) - first + 1);
}

static span arena_bytes(const generator *g, int sram) {
  int64_t unit = sram == WEFT_SRAM_ACC ? 4 * g->n : 1;
  return (span){g->arena[sram].start * unit, g->arena[sram].size * unit};
}

static void add_load(generator *g) {
  int sram = (int)between(g, 0, one_in(g, 3) ? WEFT_SRAM_TABLE : WEFT_SRAM_WEIGHT);
  if (has_vector(g) && one_in(g, 4)) sram = WEFT_SRAM_ACC;
  bool reads_output = sram <= WEFT_SRAM_SIDE && one_in(g, 4);
  span source = reads_output ? (span){g->output_used > 1000 ? g->output_used - 1000 : 0, 1000} : source_of(g, sram);
  // The walks are drawn in units of the alignment that the SRAM needs, or in which its data makes sense.
  int64_t unit = most(weft_load_alignment(&g->t->config, sram), sram >= WEFT_SRAM_BIAS && one_in(g, 2) ? 4 : 1);
  span arena = arena_bytes(g, sram), from = {0, source.size / unit}, to = {0, arena.size / unit};

  weft_load_fields f = {.sram = sram, .region = reads_output ? g->output_region : g->constant_region};
  int64_t size = pick_count(g, least(least(from.size, to.size), one_in(g, 4) ? 700 : 70), g->bus_bytes);
  f.rows = pick_count(g, 1 + least(24, 600 / (size * unit)), 16);
  f.planes = one_in(g, 3) ? between(g, 1, 3) : 1;
  walk read = pick_walk(g, from, f.planes, f.rows, size, true), write = pick_walk(g, to, f.planes, f.rows, size, false);
  f.bytes = size * unit;
  f.offset = source.start + read.first * unit;
  f.row_stride = (uint32_t)(read.inner_step * unit);
  f.plane_stride = (uint32_t)(read.outer_step * unit);
  f.address = arena.start + write.first * unit;
  f.row_pitch = write.inner_step * unit;
  f.plane_pitch = write.outer_step * unit;
  if (sram == WEFT_SRAM_ACC) {
    touches_acc_bytes(g, f.address, write.extent.size * unit);
  } else {
    touches(g, sram, true, f.address, write.extent.size * unit);
  }
  if (reads_output) touches(g, SPACE_OUTPUT, false, source.start + read.extent.start, read.extent.size);
  emit(g, WEFT_OP_LOAD, (weft_instr){.load = f});
}

// ---- Compute

static int64_t blocks_of(const generator *g, int64_t channels) { return (channels + g->n - 1) / g->n; }

static void pick_tile(generator *g, int64_t rows, int64_t most_channels, int64_t *height, int64_t *width,
                      int64_t *channels) {
  *channels = pick_count(g, least(most_channels, rows * g->n), g->n);
  int64_t pixels = least(rows / blocks_of(g, *channels), 2 * g->n + 8);
  *width = pick_count(g, pixels, g->n);
  *height = pick_count(g, least(pixels / *width, 6), 2);
}

static void pick_window(generator *g, weft_compute_fields *f, int64_t tap_bytes) {
  span arena = g->arena[WEFT_SRAM_ACT];
  f->x_step = one_in(g, 3) ? between(g, 0, tap_bytes + 3) : tap_bytes * between(g, 1, 2);
  f->kx_step = one_in(g, 3) ? between(g, 0, tap_bytes + 3) : tap_bytes * between(g, 1, 2);
  f->x_start = one_in(g, 2) ? 0 : between(g, -2 * tap_bytes, 3);
  int64_t reach = (f->width - 1) * f->x_step + (f->kernel_width - 1) * f->kx_step + tap_bytes;
  f->x_limit = least(one_in(g, 2) ? reach : between(g, 1, reach), arena.size / 2);

  int64_t pitch = one_in(g, 2) ? f->x_limit : between(g, 1, f->x_limit + 20);
  int64_t rows = least(between(g, f->height, 2 * f->height + 2), 1 + (arena.size - f->x_limit) / pitch);
  f->y_step = pitch * between(g, 1, 2);
  f->ky_step = pitch * between(g, one_in(g, 8) ? 0 : 1, 2);
  f->y_start = one_in(g, 2) ? 0 : -pitch * between(g, 0, 2);
  f->y_limit = one_in(g, 2) ? rows * pitch : (rows - 1) * pitch + 1;
  if (one_in(g, 40)) f->x_step = (1 << 22) - 1;
  if (one_in(g, 60)) f->y_limit = 0;
  f->act = place(g, arena, (rows - 1) * pitch + f->x_limit);
  touches(g, WEFT_SRAM_ACT, false, f->act, (rows - 1) * pitch + f->x_limit);
}

static void pick_weights(generator *g, int opcode, weft_compute_fields *f) {
  bool is_gemm = opcode == WEFT_OP_GEMM;
  int64_t lines = !is_gemm    ? 1
                  : f->by_row ? f->depth
                              : f->channels,
          size = is_gemm && !f->by_row ? f->depth : f->channels;
  int64_t taps = f->kernel_height * f->kernel_width;
  bool taps_inside = one_in(g, 2);
  walk w =
      pick_walk(g, g->arena[WEFT_SRAM_WEIGHT], taps_inside ? lines : taps, taps_inside ? taps : lines, size, false);
  f->weight = w.first;
  f->weight_pitch = taps_inside ? w.outer_step : w.inner_step;
  f->tap_pitch = taps_inside ? w.inner_step : w.outer_step;
  if (is_gemm || opcode == WEFT_OP_DEPTHWISE) {
    touches(g, WEFT_SRAM_WEIGHT, false, w.extent.start, w.extent.size);
  } else {
    f->weight = between(g, 0, (1 << 22) - 1);
  }
}

static void add_compute(generator *g, int opcode) {
  span arena = g->arena[SPACE_ACC];
  weft_compute_fields f = {0};
  // The same rows again, at once, is what tries the forwarding of sums.
  if (g->previous && one_in(g, 4)) {
    f = *g->previous;
  } else {
    pick_tile(g, arena.size / 2, (opcode == WEFT_OP_GEMM ? 3 : 9) * g->n, &f.height, &f.width, &f.channels);
    f.acc = place(g, arena, f.height * f.width * blocks_of(g, f.channels));
  }
  f.kernel_height = one_in(g, 2) ? 1 : between(g, 1, 3);
  f.kernel_width = one_in(g, 2) ? 1 : between(g, 1, 3);
  f.depth = pick_count(g, f.kernel_height * f.kernel_width > 2 ? g->n + 2 : 3 * g->n, g->n);
  f.by_row = between(g, 0, 1);
  f.act_unsigned = between(g, 0, 1);
  f.weight_unsigned = between(g, 0, 1);
  f.act_zero = pick_nine_bits(g);
  f.weight_zero = pick_nine_bits(g);
  f.pad = one_in(g, 4) ? -256 : pick_nine_bits(g);
  pick_window(g, &f, opcode == WEFT_OP_GEMM ? f.depth : f.channels);
  pick_weights(g, opcode, &f);

  int64_t rows = f.height * f.width * blocks_of(g, f.channels);
  bool *written = g->acc_written + (f.acc - arena.start);
  f.accumulate = !memchr(written, false, rows) && !one_in(g, 3);
  memset(written, true, rows);
  touches(g, SPACE_ACC, true, f.acc, rows);
  emit(g, opcode, (weft_instr){.compute = f});
  g->previous = &g->t->instrs[g->t->count - 1].compute;
}

// ---- Drains

// The rows from `first` on that hold sums.
static span written_rows(const generator *g, int64_t first) {
  span rows = {g->arena[SPACE_ACC].start + first, 0};
  while (first + rows.size < g->arena[SPACE_ACC].size && g->acc_written[first + rows.size]) rows.size++;
  return rows;
}

static void pick_pipeline(generator *g, weft_drain_fields *f) {
  f->biased = between(g, 0, 1);
  f->per_channel = between(g, 0, 1);
  f->rule = between(g, 0, WEFT_RULE_COUNT - 1);
  f->add_rule = between(g, 0, WEFT_RULE_COUNT - 1);
  f->multiplier = pick_multiplier(g);
  f->add_multiplier = pick_multiplier(g);
  f->shift = pick_shift(g);
  f->add_shift = pick_shift(g);
  pick_clamp(g, &f->zero, &f->low, &f->high);
  pick_clamp(g, &f->add_zero, &f->add_low, &f->add_high);

  // A field that the drain does not use may point anywhere.
  bool scaled = f->per_channel && f->output != WEFT_OUTPUT_INT32, adds = f->output == WEFT_OUTPUT_ADD;
  f->param = f->biased || scaled ? place(g, g->arena[WEFT_SRAM_SHIFT], f->channels) : between(g, 0, 32767);
  int64_t aligned = f->param & -(int64_t)(weft_word_bytes(&g->t->config) / 4);
  if (aligned >= g->arena[WEFT_SRAM_SHIFT].start && one_in(g, 2)) f->param = aligned;
  if (f->biased) touches(g, WEFT_SRAM_BIAS, false, 4 * f->param, 4 * f->channels);
  if (scaled) touches(g, WEFT_SRAM_MULTIPLIER, false, 4 * f->param, 4 * f->channels);
  if (scaled) touches(g, WEFT_SRAM_SHIFT, false, f->param, f->channels);
  if (f->output >= WEFT_OUTPUT_TABLE) touches(g, WEFT_SRAM_TABLE, false, 0, WEFT_TABLE_BYTES / (adds ? 1 : 2));
  walk side = pick_walk(g, g->arena[WEFT_SRAM_SIDE], 1, f->height * f->width, f->channels, false);
  f->side = adds ? side.first : between(g, 0, (1 << 22) - 1);
  f->side_pitch = side.inner_step;
  if (adds) touches(g, WEFT_SRAM_SIDE, false, side.extent.start, side.extent.size);
}

static void pick_target(generator *g, weft_drain_fields *f) {
  int64_t bytes = f->channels * (f->output == WEFT_OUTPUT_INT32 ? 4 : 1);
  f->target = one_in(g, 4) ? WEFT_TARGET_ACT : WEFT_TARGET_MEMORY;
  f->region = f->target == WEFT_TARGET_MEMORY ? g->output_region : between(g, 0, WEFT_REGIONS - 1);
  span within = g->arena[WEFT_SRAM_ACT];
  if (f->target == WEFT_TARGET_MEMORY) {
    // Mostly fresh bytes, so that one result does not hide another.
    within.size = least((f->height * f->width + 1) * (bytes + between(g, 0, 20)), OUTPUT_BYTES);
    within.start = g->output_used - (one_in(g, 6) ? least(g->output_used, 200) : 0);
    within.start = least(one_in(g, 12) ? OUTPUT_BYTES : within.start, OUTPUT_BYTES - within.size);
    if (within.start <= g->output_used) g->output_used = (within.start + within.size) % OUTPUT_BYTES;
  }
  walk w = pick_walk(g, within, f->height, f->width, bytes, true);
  f->offset = w.first;
  f->x_stride = w.inner_step;
  f->y_stride = w.outer_step;
  touches(g, f->target == WEFT_TARGET_MEMORY ? SPACE_OUTPUT : WEFT_SRAM_ACT, true, w.extent.start, w.extent.size);
}

static void add_drain(generator *g, const weft_compute_fields *previous) {
  weft_drain_fields f = {
      .acc = previous->acc, .height = previous->height, .width = previous->width, .channels = previous->channels};
  span rows = written_rows(g, between(g, 0, g->arena[SPACE_ACC].size - 1));
  if (f.channels > PARAM_CHANNELS && rows.size == 0) rows = written_rows(g, f.acc - g->arena[SPACE_ACC].start);
  if (rows.size > 0 && (f.channels > PARAM_CHANNELS || !one_in(g, 3))) {
    pick_tile(g, rows.size, least(5 * g->n, PARAM_CHANNELS), &f.height, &f.width, &f.channels);
    f.acc = rows.start;
  }
  f.output = between(g, 0, WEFT_OUTPUT_COUNT - 1);
  touches(g, SPACE_ACC, false, f.acc, f.height * f.width * blocks_of(g, f.channels));
  pick_pipeline(g, &f);
  pick_target(g, &f);
  emit(g, WEFT_OP_DRAIN, (weft_instr){.drain = f});
}

// ---- Vectors

static void fill_rows(generator *g, span rows) {
  weft_load_fields f = {.sram = WEFT_SRAM_ACC, .region = g->constant_region, .bytes = 4 * g->n, .rows = rows.size};
  f.address = rows.start * f.bytes;
  f.row_pitch = f.bytes;
  f.row_stride = between(g, 0, least(f.bytes, (DATA_BYTES - f.bytes) / rows.size));
  f.offset = place(g, (span){0, DATA_BYTES}, (rows.size - 1) * f.row_stride + f.bytes);
  memset(g->acc_written + (rows.start - g->arena[SPACE_ACC].start), true, rows.size);
  touches(g, SPACE_ACC, true, rows.start, rows.size);
  emit(g, WEFT_OP_LOAD, (weft_instr){.load = f});
}

// Returns the body's first step, or -1 if the constants have no more room.
static int64_t load_body(generator *g, const random_body *body) {
  const weft_region *region = &g->t->regions[g->constant_region];
  int64_t first = place(g, (span){0, WEFT_BODY_STEPS}, body->vector.steps), at = first * WEFT_STEP_BYTES;
  weft_load_fields f = {.sram = WEFT_SRAM_BODY, .region = g->constant_region, .address = at & -g->bus_bytes};
  f.bytes = divide_up(at + body->vector.steps * WEFT_STEP_BYTES - f.address, g->bus_bytes) * g->bus_bytes;
  f.offset = BODIES_AT + (-(region->base + BODIES_AT) & 63) + g->bodies_used;
  if (f.offset + f.bytes > CONSTANT_BYTES) return -1;
  g->bodies_used += f.bytes;
  memcpy(g->t->image + region->base + f.offset + at - f.address, body->bytes, body->vector.steps * WEFT_STEP_BYTES);
  touches(g, WEFT_SRAM_BODY, true, f.address, f.bytes);
  emit(g, WEFT_OP_LOAD, (weft_instr){.load = f});
  return first;
}

// With a new body or, often, the one before in another window. Every word of a window is written first.
static void add_vector(generator *g) {
  span arena = g->arena[SPACE_ACC];
  random_body body = {.vector.body = -1};
  if (!g->vector || one_in(g, 2)) {
    random_body_make(&body, &g->t->config, random_next(&g->random),
                     between(g, 2 * WEFT_VECTOR_WIDTH, arena.size / 2 * g->n));
    body.vector.body = load_body(g, &body);
  }
  bool is_new = body.vector.body >= 0;
  weft_vector_fields f = is_new ? body.vector : *g->vector;
  if (is_new) g->vector_rows = divide_up(body.words, g->n);
  f.acc = place(g, arena, g->vector_rows);
  if (memchr(g->acc_written + (f.acc - arena.start), false, g->vector_rows))
    fill_rows(g, (span){f.acc, g->vector_rows});
  touches(g, SPACE_ACC, true, f.acc, g->vector_rows);
  touches(g, WEFT_SRAM_BODY, false, f.body * WEFT_STEP_BYTES, f.steps * WEFT_STEP_BYTES);
  touches(g, WEFT_SRAM_TABLE, false, 0, WEFT_TABLE_BYTES);
  emit(g, WEFT_OP_VECTOR, (weft_instr){.vector = f});
  g->vector = &g->t->instrs[g->t->count - 1].vector;
}

// ---- The whole program

static void add_instruction(generator *g, weft_unit_code unit) {
  switch (unit) {
    case WEFT_UNIT_LOAD: add_load(g); break;
    case WEFT_UNIT_MATRIX: add_compute(g, WEFT_OP_GEMM); break;
    case WEFT_UNIT_DEPTHWISE: add_compute(g, (int)between(g, WEFT_OP_DEPTHWISE, WEFT_OP_MAX)); break;
    case WEFT_UNIT_DRAIN: add_drain(g, g->previous); break;
    case WEFT_UNIT_VECTOR: has_vector(g) ? add_vector(g) : add_load(g); break;
  }
}

static void dump_rows(generator *g, span rows, int output, int64_t *offset) {
  int64_t row_bytes = g->n * (output == WEFT_OUTPUT_INT32 ? 4 : 1);
  weft_drain_fields f = {.acc = rows.start,
                         .width = rows.size,
                         .channels = g->n,
                         .region = g->dump_region,
                         .offset = *offset,
                         .x_stride = row_bytes,
                         .output = output,
                         TRIAL_UNSCALED};
  *offset += rows.size * row_bytes;
  touches(g, SPACE_ACC, false, rows.start, rows.size);
  emit(g, WEFT_OP_DRAIN, (weft_instr){.drain = f});
}

// Brings out the accumulators, and then through them the activations.
static void dump(generator *g) {
  span acc = g->arena[SPACE_ACC], act = g->arena[WEFT_SRAM_ACT];
  int64_t offset = 0;
  for (int64_t first = 0; first < acc.size; first++) {
    span rows = written_rows(g, first);
    if (rows.size) dump_rows(g, rows, WEFT_OUTPUT_INT32, &offset);
    first += rows.size;
  }
  for (int64_t done = 0; done < act.size; done += acc.size * g->n) {
    span rows = {acc.start, least(acc.size, blocks_of(g, act.size - done))};
    weft_compute_fields f = {.act = act.start + done,
                             .acc = acc.start,
                             .width = rows.size,
                             .channels = g->n,
                             .x_step = g->n,
                             .x_limit = act.size - done,
                             .y_limit = 1};
    touches(g, WEFT_SRAM_ACT, false, act.start, act.size);
    touches(g, SPACE_ACC, true, rows.start, rows.size);
    emit(g, WEFT_OP_SUM, (weft_instr){.compute = f});
    dump_rows(g, rows, WEFT_OUTPUT_BYTE, &offset);
  }
}

static span pick_arena(generator *g, int64_t capacity, int64_t size) {
  size = least(size, capacity);
  return (span){one_in(g, 3) ? capacity - size : place(g, (span){0, capacity}, size), size};
}

static void pick_arenas(generator *g) {
  const weft_config *config = &g->t->config;
  for (int sram = WEFT_SRAM_ACT; sram <= WEFT_SRAM_SIDE; sram++) {
    g->arena[sram] =
        pick_arena(g, weft_sram_bytes(config, sram), sram == WEFT_SRAM_SIDE ? 600 : between(g, 1200, 200 * g->n + 600));
    g->arena[sram].size = least(g->arena[sram].size, DATA_BYTES);
  }
  span *acts = &g->arena[WEFT_SRAM_ACT];
  if (one_in(g, 2)) acts->start = (weft_sram_bytes(config, WEFT_SRAM_ACT) - acts->size) / WEFT_ACT_HALVES;
  span params = g->arena[WEFT_SRAM_SHIFT] = pick_arena(g, config->param_channels, PARAM_CHANNELS);
  g->arena[WEFT_SRAM_BIAS] = g->arena[WEFT_SRAM_MULTIPLIER] = (span){4 * params.start, 4 * params.size};
  g->arena[WEFT_SRAM_TABLE] = (span){0, WEFT_TABLE_BYTES};
  int64_t rows = weft_acc_rows(config);
  span *acc = &g->arena[SPACE_ACC];
  *acc = pick_arena(g, rows, between(g, 32, MOST_ACC_ROWS));
  int64_t across_banks = rows / WEFT_ACC_BANKS * between(g, 1, WEFT_ACC_BANKS - 1) - acc->size / 2;
  if (one_in(g, 2) && across_banks >= 0) acc->start = least(across_banks, rows - acc->size);
}

static void store_word(uint8_t *bytes, int64_t value) { memcpy(bytes, &(uint32_t){(uint32_t)value}, sizeof(uint32_t)); }

static void make_regions(generator *g) {
  g->constant_region = (int)between(g, 0, WEFT_REGIONS - 1);
  g->output_region = (g->constant_region + (int)between(g, 1, 7)) % WEFT_REGIONS;
  g->dump_region = (g->output_region + (int)between(g, 1, 7)) % WEFT_REGIONS;
  uint8_t *constants = trial_region(g->t, g->constant_region, between(g, 0, 4095), CONSTANT_BYTES, false);
  random_fill(&g->random, constants, CONSTANT_BYTES);
  if (one_in(g, 10)) memset(constants, one_in(g, 2) ? 0x80 : 0xff, DATA_BYTES / 2);
  for (int64_t c = 0; c < PARAM_CHANNELS; c++) {
    store_word(constants + BIAS_AT + 4 * c, pick_word(g));
    int64_t multiplier = pick_multiplier(g), shift = pick_shift(g) & 63;
    store_word(constants + MULTIPLIER_AT + 4 * c, multiplier | between(g, 0, 1) << 31);
    constants[SHIFT_AT + c] = (uint8_t)(shift | between(g, 0, 3) << 6);
  }
  int64_t table = source_of(g, WEFT_SRAM_TABLE).start;
  for (int64_t at = 0; at < WEFT_TABLE_BYTES; at += 4) store_word(constants + table + at, pick_word(g));
  random_fill(&g->random, trial_region(g->t, g->output_region, between(g, 0, 4095), OUTPUT_BYTES, true), OUTPUT_BYTES);
  trial_region(g->t, g->dump_region, between(g, 0, 4095), 4 * g->n * (MOST_ACC_ROWS + 1) + DATA_BYTES, true);
}

void random_program(trial *t, const weft_config *config, uint64_t seed, int length) {
  generator g = {.t = t, .random = seed, .n = config->array_size, .bus_bytes = config->bus_bytes};
  memset(g.known, -1, sizeof g.known);
  trial_begin(t, config);
  pick_arenas(&g);
  make_regions(&g);
  for (int sram = 0; sram <= WEFT_SRAM_TABLE; sram++) fill_arena(&g, sram);

  // Some programs have long runs for one queue, which fill it.
  int64_t persistence = one_in(&g, 4) ? 20 : 2, unit = between(&g, WEFT_UNIT_MATRIX, WEFT_UNIT_DEPTHWISE);
  for (int64_t end = t->count + least(length, RANDOM_PROGRAM_LENGTH_LIMIT); t->count < end;) {
    add_instruction(&g, (weft_unit_code)unit);
    if (one_in(&g, persistence)) unit = between(&g, 0, WEFT_UNIT_COUNT - 1);
  }
  dump(&g);
  if (one_in(&g, 4)) t->instrs[t->count - 1].header.give |= LOAD | COMPUTE | DEPTHWISE;
}

void random_placement(trial *t, uint64_t seed, bool far_offsets) {
  generator g = {.t = t, .random = seed ^ UINT32_MAX};
  t->lead = (uint32_t)between(&g, 0, UINT32_MAX - 2 * TRIAL_BYTES);
  t->reach = far_offsets && one_in(&g, 2) ? (uint32_t)between(&g, 0, t->lead) : 0;
  int64_t *region, *offset;
  for (weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    if (trial_memory_fields(instr, &region, &offset)) *offset += t->reach;
  }
}

static bool damage_body(generator *g, const weft_load_fields *load) {
  int64_t bit = between(g, 0, 8 * load->bytes - 1);
  g->t->image[g->t->regions[load->region].base + load->offset + bit / 8] ^= 1 << bit % 8;
  return true;
}

// Faults and timing depend on bodies, so no damage may let one be read while it is undefined.
static bool unsettles_bodies(const weft_instr *old, const weft_instr *damaged) {
  int64_t tokens = (old->header.take ^ damaged->header.take) | (old->header.give ^ damaged->header.give);
  int queue = weft_opcode_find(old->header.opcode)->queue;
  if (tokens) return (old->header.take > damaged->header.take || old->header.give < damaged->header.give);
  if (queue == WEFT_QUEUE_VECTOR)
    return old->vector.body != damaged->vector.body || old->vector.steps < damaged->vector.steps;
  return trial_loads_body(damaged);
}

static bool damage(trial *t, uint64_t seed, bool *settled) {
  generator g = {.t = t, .random = ~seed};
  int64_t index = between(&g, 0, t->count - 1);
  weft_instr *instr = &t->instrs[index], damaged;
  uint8_t bytes[WEFT_INSTR_BYTES];
  *settled = true;
  if (one_in(&g, 8)) {
    t->error_in_code = one_in(&g, 3);
    t->error_offset = t->error_in_code ? index * WEFT_INSTR_BYTES : between(&g, 0, t->image_bytes / 4);
    t->error_bytes = t->error_in_code ? 1 : between(&g, 1, 2000);
    return t->error_in_code;
  }
  if (trial_loads_body(instr)) return damage_body(&g, &instr->load);
  if (one_in(&g, 4)) {
    // A changed header can break the tokens of a later instruction, as well as the addresses of this one.
    enum { LAYER_AT = WEFT_HEADER_BITS - WEFT_HEADER_LAYER_BITS };
    bool in_header = one_in(&g, 2);
    int64_t bit = in_header ? between(&g, 0, LAYER_AT - 1) : between(&g, LAYER_AT, 8 * WEFT_INSTR_BYTES - 1);
    t->flipped_bit = 1 + 8 * WEFT_INSTR_BYTES * index + bit;
    bool is_legal = trial_encode(t, index, bytes) == WEFT_OK && weft_decode(bytes, &damaged) == WEFT_OK;
    *settled = !is_legal || !t->config.vector_lanes || !unsettles_bodies(instr, &damaged);
    if (!*settled) t->flipped_bit = 0;
    return bit >= WEFT_HEADER_OPCODE_BITS;
  }
  const weft_field_info *format = weft_opcode_find(instr->header.opcode)->format;
  int64_t fields = 1;
  while (format[fields].name) fields++;
  const weft_field_info *field = &format[between(&g, 0, one_in(&g, 2) ? fields - 1 : least(8, fields - 1))];
  do {
    damaged = *instr;
    int64_t value = weft_field_get(instr, field);
    int64_t step = INT64_C(1) << (one_in(&g, 3) ? 0 : between(&g, 0, field->bits - 1));
    weft_field_set(&damaged, field, one_in(&g, 4) ? value - step : value + step);
  } while (weft_encode(&damaged, bytes) != WEFT_OK);
  *settled = !t->config.vector_lanes || !unsettles_bodies(instr, &damaged);
  if (*settled) *instr = damaged;
  return true;
}

bool random_damage(trial *t, uint64_t seed) {
  for (bool settled;; seed++) {
    bool same_fault = damage(t, seed, &settled);
    if (settled) return same_fault;
  }
}
