// What the matrix and depthwise units share: weft_feeder.sv. A walk takes a step in each cycle in which it is not held,
// so its timing is a closed form of `moves`, the count of those cycles.
#ifndef SIM_CYCLE_FEEDER_H
#define SIM_CYCLE_FEEDER_H

#include "sim/cycle/window.h"

namespace weft_cycle {

class Feeder : public Unit, public Engine, protected Wiring {
 public:
  void clear() override {
    Unit::clear();
    walks.clear();
    held = false;
    since = moves_before = ready = 0;
    retired_macs = held_before = 0;
  }

  void start(const Instruction &instr, Cycle busy) override {
    Walk &walk = walks.push();
    walk.begin(data.config, instr);
    walk.fits = data.fits(instr);
    walk.busy = busy;
    walk.first = walk.last_add = NEVER;
    wake(busy);
  }

  // The counter in this cycle.
  uint64_t macs(Cycle cycle) {
    uint64_t sum = retired_macs;
    for (Walk &walk : walks) sum += walk.macs_before(moves(cycle) - 1 - walk.first);
    return sum;
  }

  // Every port that the instructions in flight may use.
  Ports reach() {
    Ports ports = 0;
    for (Walk &walk : walks) ports |= walk.reach;
    return ports;
  }

  // The bank, if it is among `wanted`, for which sums reach the adder in a cycle at most two before the present.
  Ports sums_for(Ports wanted, Cycle cycle) {
    for (unsigned number = walks.popped - std::min(walks.popped, 2u); number != walks.pushed; number++) {
      Walk &walk = walks[number];
      if (!(walk.reach & wanted) || walk.first == NEVER || walk.last_add <= cycle) continue;
      if (Ports bank = walk_sums(walk, cycle)) return bank & wanted;
    }
    return 0;
  }

 protected:
  // A step asks the SRAMs in this stage, and can be held there.
  static constexpr Cycle READ_STAGE = 2;

  struct Walk : Window {
    bool fits;
    Cycle busy, last_add;
    Cycle first;  // the move that takes its first step; NEVER before `busy`
  };

  // Sums reach the accumulators `latency` cycles after their last step, and an instruction's first step comes at least
  // `pause` moves after the end of the one before.
  Feeder(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue, Cycle latency, Cycle pause)
      : Unit(name, shared.clock), Wiring(shared), latency(latency), pause(pause), queue(queue) {}

  // For a cycle from the latest step to the next.
  Cycle moves(Cycle now) const { return held ? moves_before : moves_before + now - since; }

  // The walk whose step asks the SRAMs in this cycle, and that step. NULL if there is none.
  std::pair<Walk *, int64_t> reading(Cycle now) {
    for (Walk &walk : walks) {
      int64_t step = moves(now) - READ_STAGE - walk.first;
      if (step >= 0 && step < walk.steps) return {&walk, step};
    }
    return {nullptr, 0};
  }

  // One cycle. Returns the next in which anything changes, if `holds` stays as it is.
  Cycle advance(Cycle now, bool holds) {
    Cycle passed = std::min<Cycle>(now - since, 63);
    held_before = held_before << passed | (held ? (uint64_t{1} << passed) - 1 : 0);
    moves_before = moves(now);
    since = now;
    held = holds;
    if (!walks.empty() && walks.front().last_add == now) retire(now);
    Cycle next = NEVER;
    bool runs = false;
    for (Walk &walk : walks) {
      if (walk.busy == now) begin(walk);
      if (!held && walk.first != NEVER) next = std::min(next, move(walk, now, runs));
      next = std::min(next, first_after(now, walk.busy, walk.last_add));
    }
    bool idle = queue.engine_idle(now) && !held;
    int state = held ? WEFT_STATE_CONFLICT : runs ? WEFT_STATE_RUN : idle ? WEFT_STATE_IDLE : WEFT_STATE_PIPELINE;
    counters.unit_is(queue.number, state, idle);
    return std::min(next, queue.engine_changes(now));
  }

  const Cycle latency;
  Ring<Walk, 2 * WEFT_STARTED_DEPTH> walks;  // with room for those whose last sums are still being written

 private:
  // The move that was made in a recent cycle, or LONG_AGO if the unit was held.
  Cycle move_in(Cycle cycle) const {
    if (cycle >= since) return held ? LONG_AGO : moves(cycle);
    uint64_t later = held_before & ((uint64_t{1} << std::min<Cycle>(since - cycle, 63)) - 1);
    bool was_held = since - cycle < 64 && later >> (since - cycle - 1) & 1;
    return was_held ? LONG_AGO : moves_before - (since - cycle) + __builtin_popcountll(later);
  }

  // A step's rows leave one a cycle, and nothing holds them.
  Ports walk_sums(const Walk &walk, Cycle cycle) const {
    for (int row = 0; row < (walk.instr.header.opcode == WEFT_OP_GEMM ? 1 : WEFT_DEPTHWISE_BLOCKS); row++) {
      int64_t step = move_in(cycle - row - latency + READ_STAGE) - READ_STAGE - walk.first;
      if (step < 0 || step >= walk.steps) continue;
      auto [first, end] = walk.rows_closed(step);
      if (first + row < end) return bank_of(data.config, first + row);
    }
    return 0;
  }

  void begin(Walk &walk) {
    walk.first = std::max(moves_before, ready);
    ready = walk.first + walk.steps + pause;
  }

  Cycle move(Walk &walk, Cycle now, bool &runs) {
    int64_t step = moves_before - walk.first, reads = step - READ_STAGE;
    if (step == walk.steps - 1) queue.idle_from(now + 1);
    if (reads == walk.last_sums) walk.last_add = now - READ_STAGE + latency + walk.last_rows();
    auto [active, until] = walk.activity(step - 1);
    runs |= active;
    if (walk.fits || control.halted(now)) {
      return now + first_after(step, walk.steps - 1, walk.last_sums + READ_STAGE, until + 1) - step;
    }

    // An instruction that will fault is followed step by step, to find the cycle.
    if (reads >= 0 && reads < walk.steps && walk.overruns(reads)) {
      control.fault(now + 1, source_of(queue.number), WEFT_FAULT_SRAM, walk.instr.index);
    }
    return now + 1;
  }

  // The data is worked out this late so that a cycle limit can stop a runaway instruction first.
  void retire(Cycle now) {
    const Walk &walk = walks.front();
    if (walk.fits && !control.halted(now)) data.compute(walk.instr);
    retired_macs += walk.macs_before(walk.steps);
    queue.finish(now + WEFT_ACC_CYCLES - 2);
    walks.pop();
  }

  const Cycle pause;
  Queue &queue;

  bool held = false;
  Cycle since = 0, moves_before = 0;  // the latest step, and the moves before it
  uint64_t held_before = 0;           // bit i is for the cycle i + 1 before the latest step
  Cycle ready = 0;
  uint64_t retired_macs = 0;
};

}  // namespace weft_cycle

#endif
