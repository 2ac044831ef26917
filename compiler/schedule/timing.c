#include "compiler/schedule/timing.h"

#include "driver/base/arithmetic.h"

// Cycles that the core's control adds to the depths of its pipelines.
enum {
  LOAD_GAP = 1,
  COMPUTE_GAP = 3,
  START_GAP = 2,
  // Beyond the memory's latency, before a burst's slot is free again. Reads also queue behind each other and fetches.
  READ_SLOT_OVERHEAD = 9,
  WRITE_SLOT_OVERHEAD = 3,
  PORT_DEPTH = 4,
  TOKEN_DELAY = 2,
  VECTOR_GAP = 14,
  COMPUTE_DEPTH = WEFT_OPERAND_STAGE + WEFT_ACC_CYCLES - START_GAP - COMPUTE_GAP,
};

// How many aligned units `runs` runs of `bytes` touch, when they start at `offset` plus multiples of `stride`.
static int64_t units_touched(int64_t runs, int64_t bytes, int64_t offset, int64_t stride, int64_t unit) {
  int64_t step = (stride | unit) & -(stride | unit);
  return runs * (offset % step + bytes - 1 + unit - (offset % step + bytes - 1) % step) / unit;
}

static int64_t transfer_cycles(const machine *m, int64_t runs, int64_t bytes, int64_t offset, int64_t stride,
                               int64_t overhead) {
  int64_t bus = m->config.bus_bytes;
  int64_t beats = units_touched(runs, bytes, offset, stride, bus);
  int64_t bursts = units_touched(runs, bytes, offset, stride, bus * WEFT_BURST_BEATS);
  return most(beats, (bursts * (m->latency + overhead) + beats) / WEFT_BURSTS_IN_FLIGHT);
}

static int64_t load_busy(const machine *m, const weft_load_fields *load) {
  int64_t stride = (load->rows > 1 ? load->row_stride : 0) | (load->planes > 1 ? load->plane_stride : 0);
  int64_t rows = load->rows * load->planes;
  // Each row takes a cycle for its range check and at least one to ask, which shows only at short latencies.
  return most(2 * rows, transfer_cycles(m, rows, load->bytes, load->offset, stride, READ_SLOT_OVERHEAD)) + LOAD_GAP;
}

static int64_t array_busy(const machine *m, const weft_compute_fields *c) {
  int64_t n = m->config.array_size, taps = c->kernel_height * c->kernel_width;
  return divide_up(c->channels, n) * taps * divide_up(c->depth, n) * most(c->height * c->width, n) + COMPUTE_GAP;
}

static int64_t depthwise_busy(const machine *m, const weft_compute_fields *c) {
  int64_t blocks = divide_up(c->channels, m->config.array_size), taps = c->kernel_height * c->kernel_width;
  int64_t rest = blocks % WEFT_DEPTHWISE_BLOCKS;
  int64_t per_pixel =
      blocks / WEFT_DEPTHWISE_BLOCKS * most(taps, WEFT_DEPTHWISE_BLOCKS) + (rest ? most(taps, rest) : 0);
  return c->height * c->width * per_pixel + COMPUTE_GAP;
}

// The next drain waits until this one's chunks have left the pipeline, unless they are plain sums.
static int64_t drain_gap(const weft_drain_fields *drain) {
  return drain->output == WEFT_OUTPUT_INT32 ? 0 : weft_drain_stages(drain->output);
}

static int64_t drain_busy(const machine *m, const weft_drain_fields *drain) {
  int64_t size = weft_output_bits(drain->output) / 8;
  int64_t runs = drain->height * drain->width, bytes = drain->channels * size;
  int64_t chunks = runs * divide_up(drain->channels, weft_drain_chunk(&m->config, drain));
  int64_t cycles = (drain->output == WEFT_OUTPUT_ADD ? 2 * chunks - 1 : chunks) + START_GAP + drain_gap(drain);
  if (drain->target == WEFT_TARGET_ACT) return cycles;
  int64_t stride = (drain->width > 1 ? drain->x_stride : 0) | (drain->height > 1 ? drain->y_stride : 0);
  if (drain->width == 1 || drain->x_stride == bytes) {
    bytes *= drain->width;
    runs = drain->height;
    stride = runs > 1 ? drain->y_stride : 0;
  }
  if (runs > 1 && drain->y_stride == bytes) {
    bytes *= runs;
    runs = 1;
    stride = 0;
  }
  return most(cycles, transfer_cycles(m, runs, bytes, drain->offset, stride, WRITE_SLOT_OVERHEAD));
}

int64_t timing_busy(const machine *m, const weft_instr *instr) {
  switch ((weft_opcode)instr->header.opcode) {
    case WEFT_OP_LOAD: return load_busy(m, &instr->load);
    case WEFT_OP_DRAIN: return drain_busy(m, &instr->drain);
    case WEFT_OP_GEMM: return array_busy(m, &instr->compute);
    case WEFT_OP_DEPTHWISE:
    case WEFT_OP_SUM:
    case WEFT_OP_MAX: return depthwise_busy(m, &instr->compute);
    case WEFT_OP_VECTOR: return VECTOR_GAP;
  }
  return 0;
}

int64_t timing_tail(const machine *m, const weft_instr *instr) {
  int64_t memory = m->latency + PORT_DEPTH;
  switch ((weft_opcode)instr->header.opcode) {
    case WEFT_OP_LOAD: return TOKEN_DELAY + memory;
    case WEFT_OP_DRAIN:
      return TOKEN_DELAY + weft_drain_stages(instr->drain.output) - drain_gap(&instr->drain) +
             (instr->drain.target == WEFT_TARGET_MEMORY ? memory + WEFT_BURST_BEATS : 0);
    case WEFT_OP_GEMM: return TOKEN_DELAY + COMPUTE_DEPTH + 2 * m->config.array_size + WEFT_ARRAY_EXTRA_CYCLES;
    case WEFT_OP_DEPTHWISE:
    case WEFT_OP_SUM:
    case WEFT_OP_MAX: return TOKEN_DELAY + COMPUTE_DEPTH + WEFT_DEPTHWISE_CYCLES;
    case WEFT_OP_VECTOR: return VECTOR_GAP;
  }
  return 0;
}

double timing_weight_share(const machine *m, const weft_instr *instr) {
  if (instr->header.opcode != WEFT_OP_GEMM) return instr->header.opcode == WEFT_OP_DEPTHWISE;
  return (double)m->config.array_size /
         (double)most(instr->compute.height * instr->compute.width, m->config.array_size);
}

int64_t timing_fetch_beats(const machine *m) { return WEFT_INSTR_BYTES / m->config.bus_bytes; }
