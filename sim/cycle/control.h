// Decides when a run ends, and how: weft_control.sv.
#ifndef SIM_CYCLE_CONTROL_H
#define SIM_CYCLE_CONTROL_H

#include <tuple>

#include "sim/cycle/datapath.h"

namespace weft_cycle {

// Of faults in one cycle, the first of these is reported.
enum class Source { READ_PORT, WRITE_PORT, UNITS, DISPATCH = UNITS + WEFT_QUEUE_COUNT };
constexpr Source source_of(int queue) { return Source(int(Source::UNITS) + queue); }

class Control : public Unit {
 public:
  sc_core::sc_event ended;  // in the first cycle that is not busy

  // From these cycles on, a port has no burst in flight.
  Cycle reads_idle = 0, writes_idle = 0;

  Control(const sc_core::sc_module_name &name, Clock &clock, Datapath &data)
      : Unit(name, clock), registers(data.registers) {}

  void clear() override {
    Unit::clear();
    reads_idle = writes_idle = 0;
    stop = {};
    abandoned = false;
    unretired = registers.program_count;
    if (unretired == 0) end(1);
  }

  bool halted(Cycle now) const { return now > stop.cycle; }

  // A unit's fault output rises in this cycle, which may lie well ahead.
  void fault(Cycle cycle, Source source, int cause, uint32_t index) {
    if (abandoned || std::tie(cycle, source) >= std::tie(stop.cycle, stop.source)) return;
    stop = {cycle, source, cause, index};
    wake(cycle + 1);
  }

  void abandon(Cycle now) {
    abandoned = true;
    stop.cycle = std::min(stop.cycle, now);
    wake(now + 1);
  }

  // The queue's pulse follows in a cycle, the count in another, and `done` in a third.
  void retire(Cycle now) {
    if (--unretired == 0) end(now + 3);
  }

  // Sets the status, once the run has ended.
  void finish() {
    if (abandoned) {
      registers.busy = false;
    } else {
      func_finish(&registers, stop.cause, stop.index);
    }
  }

 private:
  struct Stop {
    Cycle cycle = NEVER;
    Source source = Source::DISPATCH;
    int cause = WEFT_FAULT_NONE;
    uint32_t index = 0;
  };

  Cycle step(Cycle now) override {
    if (!halted(now)) return stop.cycle + 1;
    if (now < reads_idle || now < writes_idle) return now + 1;
    end(now + 1);
    return NEVER;
  }

  void end(Cycle cycle) {
    clock.end = cycle;
    clock.notify(ended, cycle);
  }

  func_registers &registers;
  Stop stop;
  bool abandoned = false;
  uint32_t unretired = 0;
};

}  // namespace weft_cycle

#endif
