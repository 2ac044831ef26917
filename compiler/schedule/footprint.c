#include "compiler/schedule/footprint.h"

#include "driver/base/arithmetic.h"

// Runs of `width` places that start at `base` plus multiples of `period`, and lie between `begin` and `end`.
typedef struct {
  int64_t begin, end, base, period, width;
} pattern;

static pattern run(int64_t base, int64_t width) { return (pattern){base, base + width, base, 0, width}; }

static pattern repeat(pattern p, int64_t count, int64_t stride) {
  p.end += (count - 1) * stride;
  if (count > 1) p.period = common_divisor(p.period, stride);
  return p;
}

static void add(footprint *f, const weft_config *config, int space, bool written, pattern p) {
  if (p.begin >= p.end) return;
  int64_t word = space >= SPACE_SRAM && space != SPACE_ACC ? weft_word_bytes(config) : 1;
  footprint_range range = {space, written, p.begin / word * word, round_up(p.end, word), 1, 0, 1};
  if (p.period && p.period > p.width && p.period % word == 0) {
    int64_t phase = (p.base % p.period + p.period) % p.period;
    range.period = p.period;
    range.phase = phase / word * word;
    range.width = round_up(phase + p.width, word) - range.phase;
  }
  f->ranges[f->count++] = range;
  f->spaces |= 1U << space;
  if (written) f->written_spaces |= 1U << space;
}

void footprint_add(footprint *f, const weft_config *config, int space, bool written, int64_t first, int64_t count) {
  add(f, config, space, written, run(first, count));
}

static void add_load(footprint *f, const weft_config *config, const weft_load_fields *load) {
  pattern from = repeat(run(load->offset, load->bytes), load->rows, load->row_stride);
  pattern to = repeat(run(load->address, load->bytes), load->rows, load->row_pitch);
  add(f, config, (int)load->region, false, repeat(from, load->planes, load->plane_stride));
  to = repeat(to, load->planes, load->plane_pitch);
  int64_t row = config->array_size * (int64_t)sizeof(int32_t);
  if (load->sram == WEFT_SRAM_ACC) to = run(to.begin / row, divide_up(to.end, row) - to.begin / row);
  add(f, config, SPACE_SRAM + (int)load->sram, true, to);
}

static pattern window_pattern(const weft_compute_fields *c, int64_t width) {
  pattern rows = repeat(repeat(run(c->y_start, 1), c->height, c->y_step), c->kernel_height, c->ky_step);
  pattern columns = repeat(repeat(run(c->x_start, width), c->width, c->x_step), c->kernel_width, c->kx_step);
  int64_t top = most(rows.begin, 0), bottom = least(rows.end, c->y_limit);
  int64_t left = most(columns.begin, 0), right = least(columns.end, c->x_limit);
  if (top >= bottom || left >= right) return run(0, 0);
  return (pattern){c->act + top + left, c->act + bottom - 1 + right, c->act + c->y_start + c->x_start,
                   common_divisor(rows.period, columns.period), width};
}

static pattern accumulators(const weft_config *config, int64_t first, int64_t pixels, int64_t channels) {
  return run(first, pixels * divide_up(channels, config->array_size));
}

static void add_compute(footprint *f, const weft_config *config, int64_t opcode, const weft_compute_fields *c) {
  pattern window = window_pattern(c, opcode == WEFT_OP_GEMM ? c->depth : c->channels);
  int64_t half = weft_sram_bytes(config, WEFT_SRAM_ACT) / WEFT_ACT_HALVES;
  if (window.begin < window.end) f->act_halves = (window.begin < half) | (window.end > half) << 1;
  add(f, config, SPACE_ACT, false, window);
  add(f, config, SPACE_ACC, true, accumulators(config, c->acc, c->height * c->width, c->channels));
  if (opcode != WEFT_OP_GEMM && opcode != WEFT_OP_DEPTHWISE) return;
  pattern tap = run(c->weight, c->channels);
  if (opcode == WEFT_OP_GEMM) {
    tap = c->by_row ? repeat(tap, c->depth, c->weight_pitch)
                    : repeat(run(c->weight, c->depth), c->channels, c->weight_pitch);
  }
  add(f, config, SPACE_SRAM + WEFT_SRAM_WEIGHT, false, repeat(tap, c->kernel_height * c->kernel_width, c->tap_pitch));
}

static void add_drain(footprint *f, const weft_config *config, const weft_drain_fields *d) {
  bool raw = d->output == WEFT_OUTPUT_INT32;
  pattern row = repeat(run(d->offset, d->channels * weft_output_bits(d->output) / 8), d->width, d->x_stride);
  add(f, config, d->target == WEFT_TARGET_ACT ? SPACE_ACT : (int)d->region, true, repeat(row, d->height, d->y_stride));
  add(f, config, SPACE_ACC, false, accumulators(config, d->acc, d->height * d->width, d->channels));
  if (d->biased) add(f, config, SPACE_SRAM + WEFT_SRAM_BIAS, false, run(4 * d->param, 4 * d->channels));
  if (raw) return;
  if (d->per_channel) {
    add(f, config, SPACE_SRAM + WEFT_SRAM_MULTIPLIER, false, run(4 * d->param, 4 * d->channels));
    add(f, config, SPACE_SRAM + WEFT_SRAM_SHIFT, false, run(d->param, d->channels));
  }
  if (d->output != WEFT_OUTPUT_BYTE) add(f, config, SPACE_SRAM + WEFT_SRAM_TABLE, false, run(0, WEFT_TABLE_BYTES));
  if (d->output == WEFT_OUTPUT_ADD) {
    add(f, config, SPACE_SRAM + WEFT_SRAM_SIDE, false,
        repeat(run(d->side, d->channels), d->height * d->width, d->side_pitch));
  }
}

void footprint_of(const weft_config *config, const weft_instr *instr, footprint *result) {
  result->spaces = result->written_spaces = result->act_halves = 0;
  result->count = 0;
  switch ((weft_opcode)instr->header.opcode) {
    case WEFT_OP_LOAD: add_load(result, config, &instr->load); break;
    case WEFT_OP_DRAIN: add_drain(result, config, &instr->drain); break;
    case WEFT_OP_VECTOR: break;
    case WEFT_OP_GEMM:
    case WEFT_OP_DEPTHWISE:
    case WEFT_OP_SUM:
    case WEFT_OP_MAX: add_compute(result, config, instr->header.opcode, &instr->compute);
  }
}

static bool ranges_meet(const footprint_range *a, const footprint_range *b) {
  if (a->space != b->space || a->begin >= b->end || b->begin >= a->end) return false;
  int64_t period = common_divisor(a->period, b->period);
  int64_t distance = (((int64_t)b->phase - a->phase) % period + period) % period;
  return distance < a->width || distance + b->width > period;
}

bool footprints_conflict(const footprint *a, const footprint *b) {
  if (!(a->written_spaces & b->spaces) && !(b->written_spaces & a->spaces)) return false;
  for (int i = 0; i < a->count; i++) {
    for (int j = 0; j < b->count; j++) {
      if ((a->ranges[i].written || b->ranges[j].written) && ranges_meet(&a->ranges[i], &b->ranges[j])) return true;
    }
  }
  return false;
}
