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
class Unit;

struct Clock {
  using Ticks = sc_core::sc_time::value_type;

  Ticks period = 1, origin = 0;
  Cycle now = 0;  // of the latest step
  Cycle end = 0;  // the units are held clear from this cycle on
  std::vector<Part *> parts;
  std::vector<Unit *> units;

  sc_core::sc_event alarm;  // for the next step of any unit
  Unit *stepping = nullptr;
  Cycle next_process = 0;  // while a unit steps: the cycle in which any other process of the simulation next runs
  Cycle horizon = 0;       // the same, or the next step of another unit if that comes first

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
    next_process = std::min(next_process, cycle);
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

// A module that steps in cycles of its own choosing.
class Unit : public Part {
 public:
  Unit(const sc_core::sc_module_name &name, Clock &clock) : Part(name, clock) { clock.units.push_back(this); }

  // Asks for a step no later than this cycle, which lies ahead. A unit that steps earlier must find the cycle again.
  void wake(Cycle cycle) {
    if (cycle >= due) return;
    due = std::min(cycle, clock.now + LONGEST_SLEEP);
    if (clock.stepping == this) return;
    clock.horizon = std::min(clock.horizon, due);
    if (!clock.stepping) clock.notify(clock.alarm, due);
  }

  void clear() override { due = NEVER; }

 protected:
  // Does the work of one cycle, and returns the next in which there may be any. A needless step does no harm.
  virtual Cycle step(Cycle now) = 0;

  // Steps up to the horizon. A unit that steps in most cycles overrides it with the same line, to inline its step.
  virtual void run() {
    run_steps([this](Cycle now) { return step(now); });
  }

  template <typename Step>
  [[gnu::flatten]] void run_steps(Step step_in) {
    do {
      clock.now = std::exchange(due, NEVER);
      wake(step_in(clock.now));
    } while (due <= clock.horizon && due < clock.end);
  }

 private:
  friend class Stepper;

  // Keeps times from overflowing.
  static constexpr Cycle LONGEST_SLEEP = 1 << 24;

  Cycle due = NEVER;
};

// The one process of all the units. Steps that come no later than anything else in the simulation need no trip through
// the kernel, which would cost as much as they do.
class Stepper : public Part {
 public:
  SC_HAS_PROCESS(Stepper);
  Stepper(const sc_core::sc_module_name &name, Clock &clock) : Part(name, clock) {
    SC_METHOD(run);
    sensitive << clock.alarm;
    dont_initialize();
  }

  void clear() override { clock.alarm.cancel(); }

 private:
  // Bounds the lead over the kernel when nothing else is scheduled.
  static constexpr Cycle LONGEST_LEAD = 1 << 10;

  void run() {
    Clock::Ticks quiet = std::min(sc_core::sc_time_to_pending_activity().value(), LONGEST_LEAD * clock.period);
    clock.next_process = clock.cycle_at(clock.stamp() + quiet);
    Cycle due;
    while ((due = choose_unit()) < clock.end && due <= clock.next_process) clock.stepping->run();
    clock.stepping = nullptr;
    if (due < clock.end) clock.notify(clock.alarm, due);
  }

  // Sets `stepping` to the unit that is due first, and the horizon for it. Returns its cycle.
  Cycle choose_unit() {
    Cycle first = NEVER, horizon = clock.next_process;
    Unit *chosen = nullptr;
    for (Unit *unit : clock.units) {
      horizon = std::min(horizon, std::max(first, unit->due));
      chosen = unit->due < first ? unit : chosen;
      first = std::min(first, unit->due);
    }
    clock.stepping = chosen;
    clock.horizon = horizon;
    return first;
  }
};

}  // namespace weft_cycle

#endif
