// The compute pipeline and the accumulators' ports: weft_compute.sv and weft_accumulators.sv. Nothing stalls it, so all
// of an instruction's timing is known when it starts.
#ifndef SIM_CYCLE_COMPUTE_H
#define SIM_CYCLE_COMPUTE_H

#include "sim/cycle/window.h"

namespace weft_cycle {

class Compute : public Unit, public Engine, Wiring {
 public:
  Compute(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue)
      : Unit(name, shared.clock),
        Wiring(shared),
        queue(queue),
        n(data.config.array_size),
        bank_shift(__builtin_ctz(weft_acc_rows(&data.config) / WEFT_ACC_BANKS)) {}

  void clear() override {
    Unit::clear();
    walks.clear();
    vector_ready = 0;
    retired_macs = 0;
  }

  void start(const Instruction &instr, Cycle busy) override {
    Walk &walk = walks.push();
    walk.begin(data.config, instr);
    walk.fits = data.fits(instr);
    walk.first = walk.is_gemm ? busy : std::max(busy, vector_ready);
    walk.to_accumulators = OPERAND_STAGES + (walk.is_gemm ? 2 * n + 3 : VECTOR_STAGES);
    walk.last_add = walk.first + walk.last_sums + walk.to_accumulators + walk.last_rows();
    walk.banks = 0;
    auto [first_row, last_row] = walk.row_range();
    for (int i = 0; i < WEFT_ACC_BANKS && (first_row >> bank_shift) + i <= last_row >> bank_shift; i++) {
      walk.banks |= 1u << bank_of(first_row + (int64_t{i} << bank_shift));
    }

    Cycle idle = walk.first + walk.steps;
    vector_ready = idle + (walk.is_gemm ? 2 * n + 2 : WEFT_VECTOR_BLOCKS + 1);
    queue.idle_from(idle);
    wake(busy);
  }

  // Whether sums are being added to the bank that holds this row.
  bool reads_bank_of(int64_t row, Cycle now) {
    for (unsigned i = walks.popped; i != walks.pushed; i++) {
      const Walk &walk = walks[i];
      if (!(walk.banks >> bank_of(row) & 1)) continue;
      int64_t read = walk.row_read(now - walk.first - walk.to_accumulators);
      if (read >= 0) return bank_of(read) == bank_of(row);
    }
    return false;
  }

  // The counter in this cycle.
  uint64_t macs(Cycle cycle) {
    uint64_t sum = retired_macs;
    for (unsigned i = walks.popped; i != walks.pushed; i++) sum += walks[i].macs_before(cycle - 1 - walks[i].first);
    return sum;
  }

 private:
  // Cycles from a step to its operands, from there to the vector unit's first row, and from a step to its SRAM reads.
  static constexpr Cycle OPERAND_STAGES = 6, VECTOR_STAGES = 3, READ_STAGES = 2;

  struct Walk : Window {
    bool fits;
    unsigned banks;  // a bit for each that it may touch
    Cycle first, to_accumulators, last_add;
  };

  int bank_of(int64_t row) const { return row >> bank_shift & (WEFT_ACC_BANKS - 1); }

  Cycle step(Cycle now) override {
    if (!walks.empty() && walks.front().last_add == now) retire(now);
    Cycle next = first_after(now, queue.engine_changes(now), walks.empty() ? NEVER : walks.front().last_add);
    bool runs = false, idle = queue.engine_idle(now);
    for (unsigned i = walks.popped; i != walks.pushed; i++) {
      const Walk &walk = walks[i];
      auto [active, until] = walk.activity(now - 1 - walk.first);
      runs |= active;
      next = std::min(next, walk.first + 1 + until);
      if (!walk.fits && !control.halted(now)) next = std::min(next, watch(walk, now));
    }
    counters.unit_is(WEFT_QUEUE_COMPUTE, runs ? WEFT_STATE_RUN : idle ? WEFT_STATE_IDLE : WEFT_STATE_PIPELINE, idle);
    return next;
  }

  // An instruction that will fault is followed step by step, to find the cycle.
  Cycle watch(const Walk &walk, Cycle now) {
    int64_t reading = now - READ_STAGES - walk.first;
    if (reading >= 0 && reading < walk.steps && walk.overruns(data.config, reading)) {
      control.fault(now + 1, Source::COMPUTE, WEFT_FAULT_SRAM, walk.instr.index);
    }
    return now + 1;
  }

  // The data is worked out this late so that a cycle limit can stop a runaway instruction first.
  void retire(Cycle now) {
    const Walk &walk = walks.front();
    if (walk.fits && !control.halted(now)) data.compute(walk.instr);
    retired_macs += walk.macs_before(walk.steps);
    queue.finish(now + 1);
    walks.pop();
  }

  Queue &queue;
  const int64_t n;
  const int bank_shift;

  Ring<Walk, WEFT_STARTED_DEPTH> walks;
  Cycle vector_ready = 0;  // a vector instruction waits until the results before it are far enough ahead
  uint64_t retired_macs = 0;
};

}  // namespace weft_cycle

#endif
