// The trace port and the counters of states: weft_counters.sv, and the last lines of weft_queue.sv.
#ifndef SIM_CYCLE_COUNTERS_H
#define SIM_CYCLE_COUNTERS_H

#include "sim/cycle/datapath.h"

namespace weft_cycle {

// Each report is about the cycle of the present step. The port is registered, so it shows them a cycle later.
class Counters : public Part {
 public:
  Counters(const sc_core::sc_module_name &name, Clock &clock, Datapath &data, const weft::CoreOptions &options)
      : Part(name, clock), totals(data.registers.counters), observer(options.observer) {}

  void clear() override {
    queues = {};
    open = NEVER;
  }

  // These two hold until they are reported again. `waiting` is the state that the queue has if its unit is idle.
  void unit_is(int queue, int state, bool idle) {
    Signals &q = queues[queue];
    if (state == q.unit_state && idle == q.unit_idle) return;
    reopen();
    q.unit_state = state;
    q.unit_idle = idle;
  }

  void queue_is(int queue, int waiting) {
    reopen();
    queues[queue].waiting = waiting;
  }

  void starts(int queue, uint32_t index) {
    reopen();
    queues[queue].started = index;
  }

  void retires(int queue, uint32_t index) {
    reopen();
    queues[queue].retired = index;
  }

  // Brings the registers and the observer up to this cycle.
  void settle(Cycle cycle) {
    if (open < cycle) close();
    totals.cycles = cycle;
    for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) count(queue, cycle);
  }

 private:
  static constexpr int64_t NONE = -1;

  struct Signals {
    int unit_state = WEFT_STATE_IDLE, waiting = WEFT_STATE_IDLE, shown = WEFT_STATE_IDLE;
    bool unit_idle = true;
    int64_t started = NONE, retired = NONE;
    Cycle counted = 0;

    int state() const {
      if (unit_state == WEFT_STATE_RUN || !unit_idle) return unit_state;
      bool lacks_token = waiting != WEFT_STATE_IDLE && waiting != WEFT_STATE_PIPELINE;
      return lacks_token || unit_state == WEFT_STATE_IDLE ? waiting : unit_state;
    }
  };

  void reopen() {
    if (open < clock.now) close();
    open = clock.now;
  }

  // Every unit has had its say about the open cycle.
  void close() {
    for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
      Signals &q = queues[queue];
      if (q.started != NONE) show(WEFT_EVENT_START, queue, 0, std::exchange(q.started, NONE));
      if (q.retired != NONE) show(WEFT_EVENT_RETIRE, queue, 0, std::exchange(q.retired, NONE));
      if (q.state() == q.shown) continue;
      count(queue, open + 1);
      q.shown = q.state();
      show(WEFT_EVENT_STATE, queue, q.shown, 0);
    }
    open = NEVER;
  }

  void count(int queue, Cycle until) {
    Signals &q = queues[queue];
    totals.state_cycles[queue][q.shown] += until - std::exchange(q.counted, until);
  }

  void show(weft_event_kind kind, int queue, int state, int64_t index) const {
    if (observer) observer({kind, queue, state, 0, static_cast<uint32_t>(index), static_cast<uint64_t>(open + 1)});
  }

  func_counters &totals;
  decltype(weft::CoreOptions::observer) observer;
  std::array<Signals, WEFT_QUEUE_COUNT> queues;
  Cycle open = NEVER;
};

}  // namespace weft_cycle

#endif
