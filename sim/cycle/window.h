// The loop nest of a compute instruction, in closed form: what weft_window.sv does in its k-th step.
#ifndef SIM_CYCLE_WINDOW_H
#define SIM_CYCLE_WINDOW_H

#include "sim/cycle/queue.h"

namespace weft_cycle {

// A set of the SRAM ports that units compete for. Bit b is accumulator bank b.
using Ports = unsigned;
constexpr Ports LOWER_ACTS = 1 << WEFT_ACC_BANKS, UPPER_ACTS = 2 * LOWER_ACTS, ACT_PORTS = LOWER_ACTS | UPPER_ACTS;
constexpr Ports WEIGHT_PORT = 2 * UPPER_ACTS;
static_assert(WEFT_ACT_HALVES == 2);

inline Ports bank_of(const weft_config &config, int64_t row) {
  int bank_shift = __builtin_ctz(config.acc_kib * (1024 / 4 / WEFT_ACC_BANKS)) - __builtin_ctz(config.array_size);
  return Ports{1} << (row >> bank_shift) % WEFT_ACC_BANKS;
}

class Window {
 public:
  Instruction instr;
  int64_t steps;
  int64_t last_sums;  // the step that makes them
  Ports reach;        // has every port that a step uses

  void begin(const weft_config &of_core, const Instruction &given) {
    config = &of_core;
    const weft_compute_fields &f = given.compute;
    instr = given;
    is_gemm = instr.header.opcode == WEFT_OP_GEMM;
    n = config->array_size;
    pixels = f.height * f.width;
    taps = f.kernel_height * f.kernel_width;
    blocks = func_blocks(config, f.channels);
    if (is_gemm) {
      depth_tiles = func_blocks(config, f.depth);
      span = last_span = std::max(pixels, n);
      steps = bounded_product(blocks * taps * depth_tiles, span);
    } else {
      int64_t full_groups = (blocks - 1) / WEFT_DEPTHWISE_BLOCKS;
      span = std::max<int64_t>(taps, WEFT_DEPTHWISE_BLOCKS);
      last_span = std::max(taps, last_rows());
      pixel_steps = full_groups * span + last_span;
      steps = bounded_product(pixels, pixel_steps);
    }
    last_sums = steps - last_span + active_slots() - 1;
    reach = all_ports();
  }

  // Accumulator rows that the last sums fill.
  int64_t last_rows() const { return is_gemm ? 1 : (blocks - 1) % WEFT_DEPTHWISE_BLOCKS + 1; }

  // Whether a step carries activations, and the next step of which that may be otherwise.
  std::pair<bool, int64_t> activity(int64_t step) const {
    if (step < 0 || step >= steps) return {false, step < 0 ? 0 : NEVER};
    if (span == active_slots()) return {true, steps};
    Place p = place(step);
    return {p.active, step - p.slot + (p.active ? active_slots() : p.span)};
  }

  // Of all the steps before this one.
  uint64_t macs_before(int64_t step) const {
    const weft_compute_fields &f = instr.compute;
    if (step <= 0 || (!is_gemm && instr.header.opcode != WEFT_OP_DEPTHWISE)) return 0;
    Place p = place(std::min(step, steps) - 1);
    uint64_t slots = std::min(p.slot + 1, active_slots());
    if (!is_gemm) return uint64_t(p.pixel * f.channels + p.channel) * taps + slots * p.channel_lanes;
    uint64_t before_tile = uint64_t(p.channel * taps * f.depth + (p.tap * f.depth + p.depth) * p.channel_lanes);
    return before_tile * pixels + slots * p.depth_lanes * p.channel_lanes;
  }

  // As `activity`, for whether a step of the array reads weights.
  std::pair<bool, int64_t> weight_activity(int64_t step) const {
    if (step < 0 || step >= steps) return {false, step < 0 ? 0 : NEVER};
    Place p = place(step);
    int64_t lines = instr.compute.by_row ? p.depth_lanes : p.channel_lanes;
    return {p.slot < lines, step - p.slot + (p.slot < lines ? lines : p.span)};
  }

  // The bank that is read for the array's sums of a step to be added to, or 0.
  Ports bank_read(int64_t step) const {
    if (step < 0 || step >= steps) return 0;
    Place p = place(step);
    return p.active && (instr.compute.accumulate || p.tap || p.depth) ? bank_of(*config, first_row(p)) : 0;
  }

  // The first accumulator row whose sums a step completes, and the one after the last.
  std::pair<int64_t, int64_t> rows_closed(int64_t step) const {
    Place p = place(step);
    return {first_row(p), first_row(p) + (closes(p) ? rows(p) : 0)};
  }

  // The halves that a step reads, the banks that its sums reach and, for `depthwise`, the weight SRAM.
  Ports ports(int64_t step) const {
    Place p = place(step);
    if (!p.active) return 0;
    Ports banks = closes(p) ? bank_of(*config, first_row(p)) | bank_of(*config, first_row(p) + rows(p) - 1) : 0;
    return banks | halves_under(activations(p)) | (instr.header.opcode == WEFT_OP_DEPTHWISE ? WEIGHT_PORT : 0);
  }

  // Whether a step reaches outside an SRAM.
  bool overruns(int64_t step) const {
    Place p = place(step);
    return weights_end(p) > weft_sram_bytes(config, WEFT_SRAM_WEIGHT) ||
           (p.active && (activations(p).end > weft_sram_bytes(config, WEFT_SRAM_ACT) ||
                         first_row(p) + rows(p) > weft_acc_rows(config)));
  }

 private:
  // A step is a slot of a tile or a group. `channel` and `depth` are its first lane's.
  struct Place {
    int64_t slot, span, pixel, tap, channel, depth, channel_lanes, depth_lanes;
    bool active;
  };

  struct Bytes {
    int64_t first, end;  // both 0 for none
  };

  // An instruction that would take longer faults on its accumulator rows long before.
  static int64_t bounded_product(int64_t a, int64_t b) { return a > NEVER / 4 / b ? NEVER / 4 : a * b; }

  int64_t active_slots() const { return is_gemm ? pixels : taps; }
  bool closes(const Place &p) const { return p.active && (is_gemm || p.tap == taps - 1); }
  int64_t first_row(const Place &p) const { return instr.compute.acc + p.pixel * blocks + p.channel / n; }
  int64_t rows(const Place &p) const { return (p.channel_lanes + n - 1) / n; }

  Place place(int64_t step) const {
    const weft_compute_fields &f = instr.compute;
    int64_t width = is_gemm ? n : WEFT_DEPTHWISE_BLOCKS * n;
    Place p = {};
    if (is_gemm) {
      int64_t tile = step / span;
      p.slot = p.pixel = step % span;
      p.depth = tile % depth_tiles * n;
      p.tap = tile / depth_tiles % taps;
      p.channel = tile / depth_tiles / taps * width;
      p.depth_lanes = std::min(f.depth - p.depth, n);
    } else {
      p.pixel = step / pixel_steps;
      p.slot = p.tap = step % pixel_steps % span;
      p.channel = step % pixel_steps / span * width;
    }
    p.channel_lanes = std::min(f.channels - p.channel, width);
    p.span = p.channel + width < f.channels ? span : last_span;
    p.active = p.slot < active_slots();
    return p;
  }

  Bytes activations(const Place &p) const {
    const weft_compute_fields &f = instr.compute;
    uint32_t row = f.y_start + p.pixel / f.width * f.y_step + p.tap / f.kernel_width * f.ky_step;
    int64_t column = int32_t(f.x_start + p.pixel % f.width * f.x_step + p.tap % f.kernel_width * f.kx_step +
                             (is_gemm ? p.depth : p.channel));
    int64_t first = std::max<int64_t>(column, 0);
    int64_t end = std::min(column + (is_gemm ? p.depth_lanes : p.channel_lanes), f.x_limit);
    return row < f.y_limit && first < end ? Bytes{f.act + row + first, f.act + row + end} : Bytes{0, 0};
  }

  Ports halves_under(Bytes bytes) const {
    int64_t half = weft_sram_bytes(config, WEFT_SRAM_ACT) / WEFT_ACT_HALVES;
    return bytes.end ? (bytes.first < half ? LOWER_ACTS : 0) | (bytes.end > half ? UPPER_ACTS : 0) : 0;
  }

  Ports all_ports() const {
    const weft_compute_fields &f = instr.compute;
    int64_t last_row = f.y_start + (f.height - 1) * f.y_step + (f.kernel_height - 1) * f.ky_step;
    int64_t end = f.act + std::clamp<int64_t>(last_row, 0, f.y_limit) + f.x_limit;
    Ports ports = halves_under({f.act, end}) | (is_gemm || instr.header.opcode == WEFT_OP_DEPTHWISE ? WEIGHT_PORT : 0);
    int64_t bank_rows = weft_acc_rows(config) / WEFT_ACC_BANKS;
    for (int i = 0; i <= WEFT_ACC_BANKS; i++) {
      ports |= bank_of(*config, f.acc + std::min(i * bank_rows, pixels * blocks - 1));
    }
    return ports;
  }

  // The address after the last byte that is read, or 0 if none is.
  uint32_t weights_end(const Place &p) const {
    const weft_compute_fields &f = instr.compute;
    int64_t tap = f.weight + p.tap * f.tap_pitch;
    int64_t channels_end = p.channel + p.channel_lanes, depth_end = p.depth + p.depth_lanes;
    if (!is_gemm) return p.active && instr.header.opcode == WEFT_OP_DEPTHWISE ? tap + channels_end : 0;
    if (f.by_row) return p.slot < p.depth_lanes ? tap + (p.depth + p.slot) * f.weight_pitch + channels_end : 0;
    return p.slot < p.channel_lanes ? tap + (p.channel + p.slot) * f.weight_pitch + depth_end : 0;
  }

  const weft_config *config;
  bool is_gemm;
  int64_t n, pixels, taps, blocks;
  int64_t span, last_span;  // steps of a tile or a full group, and of a pixel's last group
  int64_t depth_tiles;      // of the array
  int64_t pixel_steps;      // of the depthwise unit
};

}  // namespace weft_cycle

#endif
