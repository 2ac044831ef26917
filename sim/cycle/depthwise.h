// The depthwise unit, which gives way to the matrix unit: weft_depthwise.sv.
#ifndef SIM_CYCLE_DEPTHWISE_H
#define SIM_CYCLE_DEPTHWISE_H

#include "sim/cycle/matrix.h"

namespace weft_cycle {

class Depthwise : public Feeder {
 public:
  Depthwise(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue, Matrix &matrix)
      : Feeder(name, shared, queue, WEFT_OPERAND_STAGE + WEFT_DEPTHWISE_CYCLES,
               WEFT_DEPTHWISE_BLOCKS + WEFT_ACC_CYCLES - 2),
        matrix(matrix) {}

  void clear() override {
    Feeder::clear();
    adds.fill({LONG_AGO, 0});
  }

  // Whether sums are being added to this accumulator bank.
  bool adds_to(Ports bank, Cycle now) const { return adds[now % adds.size()] == std::pair{now, bank}; }

  Cycle held_until(Cycle now) override {
    auto [holds, until] = verdict(now);
    return holds ? until : now;
  }

 private:
  // Whether the step that asks the SRAMs is held, and the first cycle in which that may be otherwise. Only units that
  // may meet in an activation half or a bank are followed cycle by cycle.
  std::pair<bool, Cycle> verdict(Cycle now) {
    Ports shared = reach() & matrix.reach();
    if (!shared) return {false, NEVER};
    auto [reads_weights, until] = matrix.reads_weights(now);
    if (shared == WEIGHT_PORT && !reads_weights) return {false, until};
    auto [walk, step] = reading(now);
    Ports wanted = walk ? walk->ports(step) & shared : 0;
    if (reads_weights && (wanted & WEIGHT_PORT)) return {true, until};
    return {wanted && (wanted & matrix.claims(now)), now + 1};
  }

  Cycle step(Cycle now) override {
    auto [holds, until] = verdict(now);
    Cycle next = std::min(advance(now, holds), until);
    if (holds) return next;
    if (auto [walk, step] = reading(now); walk && walk->instr.compute.accumulate) note_adds(*walk, step, now);
    for (Walk &walk : walks) next = walk.instr.compute.accumulate ? now + 1 : next;
    return next;
  }

  // A group's rows leave one a cycle, and nothing holds them.
  void note_adds(const Walk &walk, int64_t step, Cycle now) {
    auto [first, end] = walk.rows_closed(step);
    for (Cycle cycle = now - READ_STAGE + latency; first < end; cycle++) {
      adds[cycle % adds.size()] = {cycle, bank_of(data.config, first++)};
    }
  }

  Matrix &matrix;
  std::array<std::pair<Cycle, Ports>, WEFT_OPERAND_STAGE + WEFT_DEPTHWISE_CYCLES + WEFT_DEPTHWISE_BLOCKS> adds;
};

}  // namespace weft_cycle

#endif
