// One instruction queue and its tokens: weft_queue.sv.
#ifndef SIM_CYCLE_QUEUE_H
#define SIM_CYCLE_QUEUE_H

#include "sim/cycle/control.h"
#include "sim/cycle/counters.h"

namespace weft_cycle {

// What every unit is wired to.
struct Wiring {
  Datapath &data;
  Control &control;
  Counters &counters;
};

struct Shared : Wiring {
  Clock &clock;
};

struct Instruction : weft_instr {
  uint32_t index;
};

// What runs a queue's instructions.
class Engine {
 public:
  virtual ~Engine() = default;

  // The engine is busy from this cycle on, until it calls Queue::idle_from.
  virtual void start(const Instruction &instr, Cycle busy) = 0;

  // An engine that is held counts as busy. It is so in each cycle from `now` to before the result.
  virtual Cycle held_until(Cycle now) { return now; }
};

class Queue : public Unit {
 public:
  const int number;

  // Set once, before the first run.
  Engine *engine = nullptr;
  Unit *dispatch = nullptr;
  Queue *peers[WEFT_QUEUE_COUNT] = {};

  Queue(const sc_core::sc_module_name &name, const Shared &shared, int number)
      : Unit(name, shared.clock), number(number), control(shared.control), counters(shared.counters) {}

  void clear() override {
    Unit::clear();
    waiting.clear();
    started.clear();
    for (auto &from_peer : tokens) from_peer.clear();
    finished = 0;
    last_start = LONG_AGO;
    busy = idle = 0;
  }

  bool has_room(Cycle now) const { return waiting.size() + (last_start == now) < WEFT_QUEUE_DEPTH; }

  void push(const Instruction &instr, Cycle now) {
    waiting.push() = {instr, now + FIFO_CYCLES};
    wake(now + FIFO_CYCLES);
  }

  // ---- For the engine

  bool engine_idle(Cycle now) const { return now < busy || now >= idle; }
  Cycle engine_changes(Cycle now) const { return first_after(now, busy, idle); }

  void idle_from(Cycle cycle) {
    idle = cycle;
    wake(cycle);
  }

  // The oldest instruction that had not finished lands its last effect in this cycle.
  void finish(Cycle cycle) {
    started[finished++].retires = cycle;
    wake(cycle);
  }

 private:
  // From the decision to start until the engine is busy, and from a retirement until its tokens can be taken.
  static constexpr Cycle START_CYCLES = 2, TOKEN_CYCLES = 2;

  struct Waiting {
    Instruction instr;
    Cycle shows;
  };

  struct Started {
    uint32_t index;
    int64_t give;
    Cycle retires;
  };

  Cycle token_arrives(int peer) {
    if (!(waiting.front().instr.header.take >> peer & 1)) return LONG_AGO;
    return tokens[peer].empty() ? NEVER : tokens[peer].front();
  }

  // The first queue whose token the head lacks, or WEFT_QUEUE_COUNT.
  int awaited_peer(Cycle now) {
    int peer = 0;
    while (peer < WEFT_QUEUE_COUNT && token_arrives(peer) <= now) peer++;
    return peer;
  }

  Cycle step(Cycle now) override {
    bool has_head = !waiting.empty() && waiting.front().shows <= now;
    int peer = has_head ? awaited_peer(now) : WEFT_QUEUE_COUNT;
    bool lacks_token = peer < WEFT_QUEUE_COUNT;
    int without_tokens = has_head || !started.empty() ? WEFT_STATE_PIPELINE : WEFT_STATE_IDLE;
    counters.queue_is(number, lacks_token ? weft_wait_states[peer] : without_tokens);

    Cycle next_retirement = started.empty() ? NEVER : started.front().retires;
    bool may_start = has_head && !lacks_token && now >= idle && !started.full() && !control.halted(now);
    Cycle free = may_start ? engine->held_until(now) : idle;
    bool starts = may_start && free == now;
    bool retires = next_retirement == now && !control.halted(now);
    if (starts) start(now);
    if (retires) retire(now);
    if (starts || retires) return now + 1;
    if (waiting.empty()) return first_after(now, next_retirement);
    return first_after(now, next_retirement, waiting.front().shows, lacks_token ? token_arrives(peer) : free);
  }

  void start(Cycle now) {
    const Instruction &instr = waiting.front().instr;
    for (int peer = 0; peer < WEFT_QUEUE_COUNT; peer++) {
      if (instr.header.take >> peer & 1) tokens[peer].pop();
    }
    started.push() = {instr.index, instr.header.give, NEVER};
    counters.starts(number, instr.index);
    last_start = now;
    busy = now + START_CYCLES;
    idle = NEVER;
    engine->start(instr, busy);
    if (waiting.full()) dispatch->wake(now + 1);
    waiting.pop();
  }

  void retire(Cycle now) {
    for (int peer = 0; peer < WEFT_QUEUE_COUNT; peer++) {
      if (!(started.front().give >> peer & 1)) continue;
      peers[peer]->tokens[number].push() = now + TOKEN_CYCLES;
      peers[peer]->wake(now + TOKEN_CYCLES);
    }
    counters.retires(number, started.front().index);
    control.retire(now);
    started.pop();
  }

  Control &control;
  Counters &counters;

  Ring<Waiting, WEFT_QUEUE_DEPTH> waiting;
  Ring<Started, WEFT_STARTED_DEPTH> started;
  // The cycle from which each token can be taken. Dispatch has counted the takes that still wait here.
  Ring<Cycle, 2 * (WEFT_TOKEN_LIMIT + 1)> tokens[WEFT_QUEUE_COUNT];
  unsigned finished = 0;
  Cycle last_start = LONG_AGO, busy = 0, idle = 0;
};

}  // namespace weft_cycle

#endif
