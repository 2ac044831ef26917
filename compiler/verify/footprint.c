#include "compiler/verify/footprint.h"

static int64_t limited(int64_t value, int64_t most) { return value < 0 ? 0 : value > most ? most : value; }

window_tap window_tap_at(const weft_compute_fields *c, uint32_t pixel, uint32_t tap, uint32_t operands) {
  uint32_t width = c->width, kernel_width = c->kernel_width;
  int64_t row = (int32_t)(c->y_start + pixel / width * c->y_step + tap / kernel_width * c->ky_step);
  int64_t column = (int32_t)(c->x_start + pixel % width * c->x_step + tap % kernel_width * c->kx_step);
  if (row < 0 || row >= c->y_limit) return (window_tap){0};
  return (window_tap){c->act + row + column, limited(-column, operands), limited(c->x_limit - column, operands)};
}

uint32_t load_source(const weft_load_fields *load, uint32_t row) {
  return load->offset + row / load->rows * load->plane_stride + row % load->rows * load->row_stride;
}

uint32_t load_target(const weft_load_fields *load, uint32_t row) {
  return load->address + row / load->rows * load->plane_pitch + row % load->rows * load->row_pitch;
}

uint32_t drain_address(const weft_drain_fields *drain, uint32_t pixel) {
  return drain->offset + pixel / drain->width * drain->y_stride + pixel % drain->width * drain->x_stride;
}

int drain_space(const weft_drain_fields *drain) {
  return drain->target == WEFT_TARGET_ACT ? WEFT_SRAM_ACT : VERIFY_REGION + (int)drain->region;
}

uint32_t drain_result_bytes(const weft_drain_fields *drain) { return weft_output_bits(drain->output) / 8; }

typedef struct {
  const weft_config *config;
  footprint_visitor *visit;
  void *context;
} walk;

static void reads(const walk *w, int space, uint32_t first, uint64_t count) {
  w->visit(w->context, space, false, first, count);
}

static void writes(const walk *w, int space, uint32_t first, uint64_t count) {
  w->visit(w->context, space, true, first, count);
}

static void walk_load(const walk *w, const weft_load_fields *load) {
  for (int64_t row = 0; row < load->planes * load->rows; row++) {
    reads(w, VERIFY_REGION + (int)load->region, load_source(load, row), load->bytes);
    writes(w, (int)load->sram, load_target(load, row), load->bytes);
  }
}

static void walk_weights(const walk *w, const weft_compute_fields *c, bool gemm) {
  int64_t runs = !gemm ? 1 : c->by_row ? c->depth : c->channels;
  int64_t length = gemm && !c->by_row ? c->depth : c->channels;
  for (int64_t tap = 0; tap < c->kernel_height * c->kernel_width; tap++) {
    for (int64_t run = 0; run < runs; run++) {
      reads(w, WEFT_SRAM_WEIGHT, c->weight + tap * c->tap_pitch + run * c->weight_pitch, length);
    }
  }
}

// If an instruction's accumulator rows do not exist, its pixels may be too many to walk, and are left out.
static bool rows_exist(const weft_config *config, int64_t acc, int64_t pixels, int64_t channels) {
  return acc + pixels * acc_blocks(config, channels) <= weft_acc_rows(config);
}

static bool walk_accumulators(const walk *w, int64_t acc, int64_t pixels, int64_t channels, bool read, bool write) {
  int64_t first = acc * acc_row_bytes(w->config);
  int64_t pitch = (int64_t)acc_blocks(w->config, channels) * acc_row_bytes(w->config);
  bool exist = rows_exist(w->config, acc, pixels, channels);
  if (!read || !exist) w->visit(w->context, WEFT_SRAM_ACC, write, first, pixels * pitch);
  // Spare lanes are only ever cleared, so what reads does not need them written, and does not make them so.
  for (int64_t pixel = 0; read && exist && pixel < pixels; pixel++) {
    reads(w, WEFT_SRAM_ACC, first + pixel * pitch, channels * sizeof(uint32_t));
    if (write) writes(w, WEFT_SRAM_ACC, first + pixel * pitch, channels * sizeof(uint32_t));
  }
  return exist;
}

static void walk_compute(const walk *w, const weft_compute_fields *c, bool gemm, bool weighted) {
  if (!walk_accumulators(w, c->acc, c->height * c->width, c->channels, c->accumulate, true)) return;
  if (weighted) walk_weights(w, c, gemm);
  for (int64_t pixel = 0; pixel < c->height * c->width; pixel++) {
    for (int64_t tap = 0; tap < c->kernel_height * c->kernel_width; tap++) {
      window_tap at = window_tap_at(c, pixel, tap, gemm ? c->depth : c->channels);
      if (at.first < at.end) reads(w, WEFT_SRAM_ACT, at.address + at.first, at.end - at.first);
    }
  }
}

static void walk_drain(const walk *w, const weft_drain_fields *d) {
  if (!walk_accumulators(w, d->acc, d->height * d->width, d->channels, true, false)) return;
  bool adds = d->output == WEFT_OUTPUT_ADD;
  if (d->biased) reads(w, WEFT_SRAM_BIAS, 4 * d->param, 4 * d->channels);
  if (d->per_channel && d->output != WEFT_OUTPUT_INT32) {
    reads(w, WEFT_SRAM_MULTIPLIER, 4 * d->param, 4 * d->channels);
    reads(w, WEFT_SRAM_SHIFT, d->param, d->channels);
  }
  if (adds || d->output == WEFT_OUTPUT_TABLE) reads(w, WEFT_SRAM_TABLE, 0, adds ? WEFT_TABLE_BYTES : ONE_TABLE_BYTES);
  for (int64_t pixel = 0; pixel < d->height * d->width; pixel++) {
    if (adds) reads(w, WEFT_SRAM_SIDE, d->side + pixel * d->side_pitch, d->channels);
    writes(w, drain_space(d), drain_address(d, pixel), d->channels * drain_result_bytes(d));
  }
}

void footprint_walk(const weft_config *config, const weft_instr *instr, footprint_visitor *visit, void *context) {
  walk w = {config, visit, context};
  switch ((weft_opcode)instr->header.opcode) {
    case WEFT_OP_LOAD: walk_load(&w, &instr->load); break;
    case WEFT_OP_GEMM: walk_compute(&w, &instr->compute, true, true); break;
    case WEFT_OP_DEPTHWISE: walk_compute(&w, &instr->compute, false, true); break;
    case WEFT_OP_SUM:
    case WEFT_OP_MAX: walk_compute(&w, &instr->compute, false, false); break;
    case WEFT_OP_DRAIN: walk_drain(&w, &instr->drain); break;
    case WEFT_OP_VECTOR:
      reads(&w, WEFT_SRAM_BODY, instr->vector.body * WEFT_STEP_BYTES, instr->vector.steps * WEFT_STEP_BYTES);
      break;
  }
}

static double tap_count(const weft_config *config, const weft_compute_fields *c) {
  if (!rows_exist(config, c->acc, c->height * c->width, c->channels)) return 0;
  return (double)(c->height * c->width * c->kernel_height * c->kernel_width);
}

static double result_count(const weft_config *config, const weft_drain_fields *d) {
  return rows_exist(config, d->acc, d->height * d->width, d->channels) ? (double)(d->height * d->width * d->channels)
                                                                       : 0;
}

double footprint_work(const weft_config *config, const weft_instr *instr) {
  const weft_load_fields *load = &instr->load;
  const weft_compute_fields *c = &instr->compute;
  switch ((weft_opcode)instr->header.opcode) {
    case WEFT_OP_LOAD: return (double)(load->planes * load->rows) * (double)(200 + load->bytes);
    case WEFT_OP_GEMM: return tap_count(config, c) * (20 + c->depth * (5 + c->channels / 4.0));
    case WEFT_OP_DEPTHWISE:
    case WEFT_OP_SUM:
    case WEFT_OP_MAX: return tap_count(config, c) * (double)(20 + 10 * c->channels);
    case WEFT_OP_DRAIN: return 100 * result_count(config, &instr->drain);
    case WEFT_OP_VECTOR: return 100 * (double)(instr->vector.rows * instr->vector.iterations * instr->vector.steps);
  }
  return 0;
}
