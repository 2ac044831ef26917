// The matrix unit: weft_matrix.sv. Nothing holds it, so the units that give way to it can work out what it uses.
#ifndef SIM_CYCLE_MATRIX_H
#define SIM_CYCLE_MATRIX_H

#include "sim/cycle/feeder.h"

namespace weft_cycle {

class Matrix : public Feeder {
 public:
  Unit *follower = nullptr;  // set once, before the first run; woken as each instruction first asks the SRAMs

  Matrix(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue)
      : Feeder(name, shared, queue, WEFT_OPERAND_STAGE + crossings(shared.data) + WEFT_ARRAY_EXTRA_CYCLES, 0) {}

  void clear() override {
    Feeder::clear();
    claimed.fill(LONG_AGO);
    claims_known = 0;
  }

  // Whether sums are being added to this accumulator bank.
  bool adds_to(Ports bank, Cycle now) {
    for (Walk &walk : walks) {
      Ports read = walk.reach & bank ? walk.bank_read(now - walk.first - latency) : 0;
      if (read) return read == bank;
    }
    return false;
  }

  // Whether it reads the weight SRAM, and the first cycle in which that may be otherwise.
  std::pair<bool, Cycle> reads_weights(Cycle now) {
    Cycle next = NEVER;
    for (Walk &walk : walks) {
      int64_t step = now - READ_STAGE - walk.first;
      auto [reads, until] = walk.weight_activity(step);
      if (reads) return {true, now + until - step};
      if (walk.first != NEVER) next = std::min(next, now + until - step);
    }
    return {false, next};
  }

  // The halves of the activation SRAM that it reads, and the banks in which new sums could meet the array's.
  Ports claims(Cycle now) {
    for (Cycle cycle = std::max(claims_known, now - crossings(data)); cycle < now; cycle++) {
      Ports ports = ports_in(cycle);
      for (int bank = 0; bank < WEFT_ACC_BANKS; bank++) claimed[bank] = ports >> bank & 1 ? cycle : claimed[bank];
    }
    claims_known = now;
    Ports ports = ports_in(now) & ACT_PORTS;
    for (int bank = 0; bank < WEFT_ACC_BANKS; bank++) ports |= Ports{now - claimed[bank] <= crossings(data)} << bank;
    return ports;
  }

 private:
  // Activations cross the array one way, and sums the other.
  static Cycle crossings(const Datapath &data) { return 2 * Cycle{data.config.array_size}; }

  Ports ports_in(Cycle cycle) {
    auto [walk, step] = reading(cycle);
    return walk ? walk->ports(step) : 0;
  }

  Cycle step(Cycle now) override {
    for (Walk &walk : walks) {
      if (walk.busy == now) follower->wake(now + READ_STAGE);
    }
    return advance(now, false);
  }

  std::array<Cycle, WEFT_ACC_BANKS> claimed = {};  // the latest cycle before `claims_known` with a step for each bank
  Cycle claims_known = 0;
};

}  // namespace weft_cycle

#endif
