// gemm, depthwise, sum and max. The inner loops run over 16-bit operands, in shapes that the compiler vectorises.
#include <string.h>

#include "driver/base/arithmetic.h"
#include "sim/func/units.h"

enum { DEPTH_GRAIN = 16, CHANNEL_PAIR = 2 };

// ---- Addresses

static int32_t row_offset(const weft_compute_fields *f, int64_t y, int64_t ky) {
  return (int32_t)(uint32_t)(f->y_start + y * f->y_step + ky * f->ky_step);
}

static int32_t column_offset(const weft_compute_fields *f, int64_t x, int64_t kx) {
  return (int32_t)(uint32_t)(f->x_start + x * f->x_step + kx * f->kx_step);
}

// Rows and columns are independent, so the last activation read lies at the last row's last column. -1 if none is read.
static int64_t last_activation(const weft_compute_fields *f, int64_t tap_bytes) {
  int64_t last_row = -1, last_column = -1;
  for (int64_t y = 0; y < f->height; y++) {
    for (int64_t ky = 0; ky < f->kernel_height; ky++) {
      int64_t row = row_offset(f, y, ky);
      if (row < f->y_limit) last_row = most(last_row, row);
    }
  }
  for (int64_t x = 0; x < f->width; x++) {
    for (int64_t kx = 0; kx < f->kernel_width; kx++) {
      int64_t column = column_offset(f, x, kx);
      if (column < f->x_limit) last_column = most(last_column, least(column + tap_bytes, f->x_limit) - 1);
    }
  }
  return last_row < 0 || last_column < 0 ? -1 : f->act + last_row + last_column;
}

// No pitch is larger than an SRAM can be, so a weight address leaves the SRAM before it can wrap.
static int64_t last_weight(weft_opcode opcode, const weft_compute_fields *f) {
  int64_t last_tap = f->weight + (f->kernel_height * f->kernel_width - 1) * f->tap_pitch;
  int64_t lines = f->by_row ? f->depth : f->channels, line_bytes = f->by_row ? f->channels : f->depth;
  switch (opcode) {
    case WEFT_OP_GEMM: return last_tap + (lines - 1) * f->weight_pitch + line_bytes - 1;
    case WEFT_OP_DEPTHWISE: return last_tap + f->channels - 1;
    case WEFT_OP_SUM:
    case WEFT_OP_MAX:
    case WEFT_OP_LOAD:
    case WEFT_OP_VECTOR:
    case WEFT_OP_DRAIN: break;
  }
  return -1;
}

int func_check_window(const func_machine *machine, weft_opcode opcode, const weft_compute_fields *f) {
  const weft_config *config = &machine->config;
  bool fits =
      f->acc + f->height * f->width * func_blocks(config, f->channels) <= weft_acc_rows(config) &&
      last_weight(opcode, f) < weft_sram_bytes(config, WEFT_SRAM_WEIGHT) &&
      last_activation(f, opcode == WEFT_OP_GEMM ? f->depth : f->channels) < weft_sram_bytes(config, WEFT_SRAM_ACT);
  return fits ? WEFT_FAULT_NONE : WEFT_FAULT_SRAM;
}

// ---- Operands

static inline int16_t operand(uint8_t byte, int16_t sign, int16_t zero) {
  int16_t difference = (int16_t)((byte ^ sign) - sign - zero);
  return (int16_t)(((difference + 256) & 511) - 256);
}

static inline void unpack(int16_t *restrict to, const uint8_t *restrict from, int64_t count, int64_t stride,
                          bool is_unsigned, int64_t zero) {
  int16_t sign = is_unsigned ? 0 : 128;
  for (int64_t i = 0; i < count; i++) to[i] = operand(from[i * stride], sign, (int16_t)zero);
}

// `count` operands of one tap, from these byte offsets in the image.
static void unpack_activations(const func_machine *machine, const weft_compute_fields *f, int64_t row, int64_t column,
                               int64_t count, int16_t *to) {
  int64_t begin = most(-column, 0), end = least(f->x_limit - column, count);
  if (row < 0 || row >= f->y_limit || begin >= end) begin = end = 0;
  for (int64_t i = 0; i < begin; i++) to[i] = (int16_t)f->pad;
  if (begin < end) {
    const uint8_t *from = machine->sram[WEFT_SRAM_ACT] + (f->act + row + column + begin);
    unpack(to + begin, from, end - begin, 1, f->act_unsigned, f->act_zero);
  }
  for (int64_t i = end; i < count; i++) to[i] = (int16_t)f->pad;
}

static const uint8_t *tap_weights(const func_machine *machine, const weft_compute_fields *f, int64_t tap) {
  return machine->sram[WEFT_SRAM_WEIGHT] + f->weight + tap * f->tap_pitch;
}

static uint32_t *pixel_sums(const func_machine *machine, const weft_compute_fields *f, int64_t pixel) {
  return machine->acc + (f->acc + pixel * func_blocks(&machine->config, f->channels)) * machine->config.array_size;
}

static void begin_sums(func_machine *machine, const weft_compute_fields *f) {
  uint32_t *first = pixel_sums(machine, f, 0), *end = pixel_sums(machine, f, f->height * f->width);
  if (!f->accumulate) memset(first, 0, (end - first) * sizeof *first);
}

// ---- gemm

// A run of steps of depth within one tap, and where it lies in a slab.
typedef struct {
  int32_t ky, kx, first, count, at;
} piece;

// Up to SLAB_DEPTH consecutive steps of the sum over taps and depth.
typedef struct {
  int piece_count, depth;
  piece pieces[SLAB_DEPTH];
} slab;

static void cut_slab(const weft_compute_fields *f, int64_t first_step, int64_t steps, slab *cut) {
  cut->piece_count = cut->depth = 0;
  while (cut->depth < steps) {
    int64_t tap = (first_step + cut->depth) / f->depth, first = (first_step + cut->depth) % f->depth;
    int32_t count = (int32_t)least(f->depth - first, steps - cut->depth);
    cut->pieces[cut->piece_count++] = (piece){tap / f->kernel_width, tap % f->kernel_width, first, count, cut->depth};
    cut->depth += count;
  }
}

// Each channel's row is filled out with zeros to `pitch`, which cancel whatever lies beyond the activations.
static void unpack_slab_weights(const func_machine *machine, const weft_compute_fields *f, const slab *cut,
                                int64_t first_channel, int64_t channels, int pitch, int16_t *to) {
  for (int64_t c = first_channel; c < first_channel + channels; c++, to += pitch) {
    for (const piece *p = cut->pieces; p < cut->pieces + cut->piece_count; p++) {
      const uint8_t *tap = tap_weights(machine, f, p->ky * f->kernel_width + p->kx);
      if (f->by_row) {
        unpack(to + p->at, tap + p->first * f->weight_pitch + c, p->count, f->weight_pitch, f->weight_unsigned,
               f->weight_zero);
      } else {
        unpack(to + p->at, tap + c * f->weight_pitch + p->first, p->count, 1, f->weight_unsigned, f->weight_zero);
      }
    }
    memset(to + cut->depth, 0, (pitch - cut->depth) * sizeof *to);
  }
}

static void unpack_slab_pixel(const func_machine *machine, const weft_compute_fields *f, const slab *cut, int64_t pixel,
                              int16_t *to) {
  int64_t y = (uint32_t)pixel / (uint32_t)f->width, x = pixel - y * f->width;
  for (const piece *p = cut->pieces; p < cut->pieces + cut->piece_count; p++) {
    unpack_activations(machine, f, row_offset(f, y, p->ky), (int64_t)column_offset(f, x, p->kx) + p->first, p->count,
                       to + p->at);
  }
}

// Four pixels by two channels, which fills the vector registers. A slab is too short for these sums to overflow.
static inline void multiply_tile(const int16_t *pixels, const int16_t *weights, int pitch,
                                 int32_t sums[SLAB_PIXELS][CHANNEL_PAIR]) {
  for (int k = 0; k < (pitch & -DEPTH_GRAIN); k++) {
    for (int p = 0; p < SLAB_PIXELS; p++) {
      for (int c = 0; c < CHANNEL_PAIR; c++) sums[p][c] += pixels[p * SLAB_DEPTH + k] * weights[c * pitch + k];
    }
  }
}

static void multiply_slab(func_machine *machine, const weft_compute_fields *f, const slab *cut, int64_t first_channel) {
  int64_t channels = least(f->channels - first_channel, SLAB_CHANNELS), pixel_count = f->height * f->width;
  int pitch = (cut->depth + DEPTH_GRAIN - 1) / DEPTH_GRAIN * DEPTH_GRAIN;
  int16_t *pixels = machine->scratch, *weights = pixels + SLAB_PIXELS * SLAB_DEPTH;
  unpack_slab_weights(machine, f, cut, first_channel, channels, pitch, weights);
  // An odd channel's partner is a spare lane, which must gain 0.
  if (channels % CHANNEL_PAIR) memset(weights + channels * pitch, 0, pitch * sizeof *weights);

  int64_t lanes = pixel_sums(machine, f, 1) - pixel_sums(machine, f, 0);
  for (int64_t first = 0; first < pixel_count; first += SLAB_PIXELS) {
    int64_t count = least(pixel_count - first, SLAB_PIXELS);
    for (int64_t p = 0; p < count; p++) unpack_slab_pixel(machine, f, cut, first + p, pixels + p * SLAB_DEPTH);
    uint32_t *acc = pixel_sums(machine, f, first) + first_channel;
    for (int64_t c = 0; c < channels; c += CHANNEL_PAIR) {
      int32_t sums[SLAB_PIXELS][CHANNEL_PAIR] = {{0}};
      multiply_tile(pixels, weights + c * pitch, pitch, sums);
      for (int64_t p = 0; p < count; p++) {
        for (int i = 0; i < CHANNEL_PAIR; i++) acc[p * lanes + c + i] += (uint32_t)sums[p][i];
      }
    }
  }
}

void func_gemm(func_machine *machine, const weft_compute_fields *f) {
  begin_sums(machine, f);
  int64_t steps = f->kernel_height * f->kernel_width * f->depth;
  slab cut;
  for (int64_t first = 0; first < steps; first += SLAB_DEPTH) {
    cut_slab(f, first, least(steps - first, SLAB_DEPTH), &cut);
    for (int64_t c = 0; c < f->channels; c += SLAB_CHANNELS) multiply_slab(machine, f, &cut, c);
  }
}

// ---- The depthwise unit

static void reduce_window(func_machine *machine, weft_opcode opcode, const weft_compute_fields *f, int64_t y, int64_t x,
                          int64_t first_channel) {
  int64_t count = least(f->channels - first_channel, SLAB_DEPTH);
  uint32_t *restrict acc = pixel_sums(machine, f, y * f->width + x) + first_channel;
  int16_t a[SLAB_DEPTH], w[SLAB_DEPTH], greatest[SLAB_DEPTH];
  for (int64_t c = 0; opcode == WEFT_OP_MAX && c < count; c++) greatest[c] = INT16_MIN;
  for (int64_t ky = 0; ky < f->kernel_height; ky++) {
    for (int64_t kx = 0; kx < f->kernel_width; kx++) {
      unpack_activations(machine, f, row_offset(f, y, ky), column_offset(f, x, kx) + first_channel, count, a);
      switch (opcode) {
        case WEFT_OP_DEPTHWISE:
          unpack(w, tap_weights(machine, f, ky * f->kernel_width + kx) + first_channel, count, 1, f->weight_unsigned,
                 f->weight_zero);
          for (int64_t c = 0; c < count; c++) acc[c] += (uint32_t)(a[c] * w[c]);
          break;
        case WEFT_OP_SUM:
          for (int64_t c = 0; c < count; c++) acc[c] += (uint32_t)a[c];
          break;
        case WEFT_OP_MAX:
          for (int64_t c = 0; c < count; c++) greatest[c] = a[c] > greatest[c] ? a[c] : greatest[c];
          break;
        case WEFT_OP_LOAD:
        case WEFT_OP_GEMM:
        case WEFT_OP_VECTOR:
        case WEFT_OP_DRAIN: break;
      }
    }
  }
  for (int64_t c = 0; opcode == WEFT_OP_MAX && c < count; c++) acc[c] += (uint32_t)greatest[c];
}

void func_depthwise(func_machine *machine, weft_opcode opcode, const weft_compute_fields *f) {
  begin_sums(machine, f);
  for (int64_t y = 0; y < f->height; y++) {
    for (int64_t x = 0; x < f->width; x++) {
      for (int64_t c = 0; c < f->channels; c += SLAB_DEPTH) reduce_window(machine, opcode, f, y, x, c);
    }
  }
}
