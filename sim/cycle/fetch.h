// Reads the program ahead, and deals it to the queues: weft_fetch.sv and weft_dispatch.sv.
#ifndef SIM_CYCLE_FETCH_H
#define SIM_CYCLE_FETCH_H

#include <cstring>

#include "sim/cycle/queue.h"

namespace weft_cycle {

class Fetch : public Part {
 public:
  struct Fetched {
    uint8_t bytes[WEFT_INSTR_BYTES];
    bool error;
    Cycle shows;
  };

  Unit *read_port = nullptr, *dispatch = nullptr;  // set once, before the first run
  Cycle requests = NEVER;                          // from this cycle on, until it is granted
  Ring<Fetched, WEFT_FETCH_DEPTH> fifo;

  Fetch(const sc_core::sc_module_name &name, const Shared &shared)
      : Part(name, shared.clock),
        config(shared.data.config),
        registers(shared.data.registers),
        longest_burst(std::min<uint32_t>(WEFT_FETCH_BURST, WEFT_BURST_BEATS * config.bus_bytes / WEFT_INSTR_BYTES)) {}

  void clear() override {
    fifo.clear();
    asked = 0;
    requests = NEVER;
    consider(0);
  }

  uint64_t address() const { return func_on_bus(&config, registers.program_base + asked * WEFT_INSTR_BYTES); }

  uint32_t burst_instructions() const {
    uint32_t to_boundary = longest_burst - address() / WEFT_INSTR_BYTES % longest_burst;
    return std::min(registers.program_count - asked, to_boundary);
  }

  void grant(Cycle now) {
    asked += burst_instructions();
    requests = NEVER;
    consider(now + 1);
  }

  // The port takes an instruction's last beat. That is registered there, and again here, before the push.
  void deliver(const uint8_t *bytes, bool error, Cycle now) {
    Fetched &fetched = fifo.push();
    std::memcpy(fetched.bytes, bytes, WEFT_INSTR_BYTES);
    fetched.error = error;
    fetched.shows = now + 2 + FIFO_CYCLES;
    dispatch->wake(fetched.shows);
  }

  void pop(Cycle now) {
    fifo.pop();
    consider(now + 1);
  }

 private:
  // The room is as it will be in this cycle.
  void consider(Cycle cycle) {
    uint32_t burst = burst_instructions();
    if (requests != NEVER || burst == 0 || asked + burst - fifo.popped > WEFT_FETCH_DEPTH) return;
    requests = cycle + 1;
    read_port->wake(requests);
  }

  const weft_config &config;
  const func_registers &registers;
  const uint32_t longest_burst;
  uint32_t asked = 0;
};

// One cycle checks an instruction, and the next in which its queue has room pushes it.
class Dispatch : public Unit {
 public:
  Queue *queues[WEFT_QUEUE_COUNT] = {};  // set once, before the first run

  Dispatch(const sc_core::sc_module_name &name, const Shared &shared, Fetch &fetch)
      : Unit(name, shared.clock), config(shared.data.config), control(shared.control), fetch(fetch) {}

  void clear() override {
    Unit::clear();
    tokens = {};
    target = nullptr;
    faulted = false;
  }

 private:
  Cycle step(Cycle now) override {
    if (faulted || fetch.fifo.empty()) return NEVER;
    if (now < fetch.fifo.front().shows) return fetch.fifo.front().shows;
    if (!target) {
      check(fetch.fifo.front(), now);
    } else if (target->has_room(now)) {
      std::exchange(target, nullptr)->push(instr, now);
      fetch.pop(now);
    } else if (!target->has_room(now + 1)) {
      return NEVER;
    }
    return now + 1;
  }

  void check(Fetch::Fetched &fetched, Cycle now) {
    sim_memory line = {fetched.bytes, WEFT_INSTR_BYTES, 0, 0, 0, 0, 0};
    int cause = fetched.error ? WEFT_FAULT_FETCH_ERROR : func_dispatch(&config, &line, 0, &tokens, &instr);
    instr.index = fetch.fifo.popped;
    faulted = cause != WEFT_FAULT_NONE;
    if (faulted) {
      control.fault(now + 1, Source::DISPATCH, cause, instr.index);
    } else {
      target = queues[weft_opcode_find(instr.header.opcode)->queue];
    }
  }

  const weft_config &config;
  Control &control;
  Fetch &fetch;
  func_tokens tokens = {};
  Instruction instr = {};
  Queue *target = nullptr;  // once `instr` has passed
  bool faulted = false;
};

}  // namespace weft_cycle

#endif
