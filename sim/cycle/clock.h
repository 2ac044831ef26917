// Time, and the frame of every module. Cycle 0 follows the write of `start`, as in the core's own counter.
//
// There is no clock signal. A unit steps only in the cycles in which something changes, and tells the others what will
// hold from a later cycle on. So the order of the steps within one cycle never matters.
#ifndef SIM_CYCLE_CLOCK_H
#define SIM_CYCLE_CLOCK_H

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "weft_systemc.hpp"

namespace weft_cycle {

using Cycle = int64_t;
constexpr Cycle NEVER = INT64_MAX / 2, LONG_AGO = -NEVER;

// The first of some cycles that lies after `now`.
template <typename... Cycles>
Cycle first_after(Cycle now, Cycles... cycles) {
  return std::min({NEVER, (cycles > now ? cycles : NEVER)...});
}

// A FIFO whose entries are numbered from the start of the run. SIZE is a power of two.
template <typename Entry, unsigned SIZE>
struct Ring {
  std::array<Entry, SIZE> entries;
  unsigned pushed = 0, popped = 0;

  Entry &operator[](unsigned number) { return entries[number % SIZE]; }
  Entry &front() { return (*this)[popped]; }
  Entry &push() { return (*this)[pushed++]; }
  void pop() { popped++; }
  void clear() { pushed = popped = 0; }
  unsigned size() const { return pushed - popped; }
  bool empty() const { return pushed == popped; }
  bool full() const { return size() == SIZE; }

  struct Cursor {
    Ring &ring;
    unsigned number;
    Entry &operator*() { return ring[number]; }
    void operator++() { number++; }
    bool operator!=(const Cursor &other) const { return number != other.number; }
  };
  Cursor begin() { return {*this, popped}; }
  Cursor end() { return {*this, pushed}; }
};

// An entry shows at the head of a weft_fifo this long after its push.
constexpr Cycle FIFO_CYCLES = 2;

class Part;

struct Clock {
  using Ticks = sc_core::sc_time::value_type;

  Ticks period = 1, origin = 0;
  Cycle horizon = 0;  // while a unit steps: the cycle of the next thing that any other process will do
  Cycle now = 0;      // of the latest step
  Cycle end = 0;      // the units are held clear from this cycle on
  std::vector<Part *> parts;

  Ticks time_of(Cycle cycle) const { return origin + static_cast<Ticks>(cycle) * period; }

  // The cycle that holds a time. Units may be ahead of the kernel, and what they have done cannot be undone.
  Cycle cycle_at(Ticks time) const { return std::max(now, time < origin ? 0 : Cycle((time - origin) / period)); }
  Cycle present() const { return cycle_at(stamp()); }

  // As sc_time_stamp(), but inline.
  static Ticks stamp() { return sc_core::sc_get_curr_simcontext()->time_stamp().value(); }

  sc_core::sc_time delay_until(Cycle cycle) const {
    return sc_core::sc_time::from_value(std::max(time_of(cycle), stamp()) - stamp());
  }

  void notify(sc_core::sc_event &event, Cycle cycle) {
    horizon = std::min(horizon, cycle);
    event.notify(delay_until(cycle));
  }
};

// A module of the core. One that is no Unit moves when its neighbour does.
class Part : public sc_core::sc_module {
 public:
  Part(const sc_core::sc_module_name &name, Clock &clock) : sc_module(name), clock(clock) {
    clock.parts.push_back(this);
  }

  // A run starts.
  virtual void clear() = 0;

 protected:
  Clock &clock;
};

// A module with a process of its own.
class Unit : public Part {
 public:
  SC_HAS_PROCESS(Unit);
  Unit(const sc_core::sc_module_name &name, Clock &clock) : Part(name, clock) {
    SC_METHOD(run);
    sensitive << alarm;
    dont_initialize();
  }

  // Asks for a step no later than this cycle, which lies ahead. A unit that steps earlier must find the cycle again.
  void wake(Cycle cycle) {
    if (cycle >= due) return;
    due = std::min(cycle, clock.now + LONGEST_SLEEP);
    if (!stepping) clock.notify(alarm, due);
  }

  void clear() override {
    alarm.cancel();
    due = NEVER;
  }

 protected:
  // Does the work of one cycle, and returns the next in which there may be any. A needless step does no harm.
  virtual Cycle step(Cycle now) = 0;

  // The process. A unit that steps in most cycles overrides it with the same line, so that its step is inlined.
  virtual void run() {
    run_steps([this](Cycle now) { return step(now); });
  }

  // Steps that come no later than anything else in the simulation need no trip through the kernel.
  template <typename Step>
  [[gnu::flatten]] void run_steps(Step step_in) {
    Clock::Ticks quiet = sc_core::sc_time_to_pending_activity().value();
    clock.horizon = due + Cycle(std::min(quiet, LONGEST_LEAD * clock.period) / clock.period);
    stepping = true;
    while (due < clock.end) {
      clock.now = std::exchange(due, NEVER);
      wake(step_in(clock.now));
      if (due > clock.horizon) break;
    }
    stepping = false;
    if (due < clock.end) clock.notify(alarm, due);
  }

 private:
  // The first keeps times from overflowing. The second bounds the lead over the kernel when nothing else is scheduled.
  static constexpr Cycle LONGEST_SLEEP = 1 << 24, LONGEST_LEAD = 1 << 10;

  sc_core::sc_event alarm;
  Cycle due = NEVER;
  bool stepping = false;
};

}  // namespace weft_cycle

#endif
