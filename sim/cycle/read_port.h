// The AXI read channels, shared by fetch, which goes first, and load: weft_read_port.sv.
//
// While a load's beats stream, one a cycle, the port sleeps to the end of the burst. Whenever it wakes, it first
// accounts for the beats that have passed.
#ifndef SIM_CYCLE_READ_PORT_H
#define SIM_CYCLE_READ_PORT_H

#include "sim/cycle/channel.h"
#include "sim/cycle/fetch.h"
#include "sim/cycle/load.h"
#include "sim/cycle/vector.h"

namespace weft_cycle {

class ReadPort : public Unit, Wiring {
 public:
  ReadPort(const sc_core::sc_module_name &name, const Shared &shared, Channel &channel, Fetch &fetch, Load &load,
           Queue &queue, Vector &vector)
      : Unit(name, shared.clock),
        Wiring(shared),
        channel(channel),
        fetch(fetch),
        load(load),
        queue(queue),
        vector(vector),
        bus_bytes(data.config.bus_bytes) {}

  void clear() override {
    Unit::clear();
    bursts.clear();
    held = {};
    loads = taken_bytes = 0;
    offered = false;
    address_free = 0;
    streams_from = NEVER;
    act_taken[0] = act_taken[1] = LONG_AGO;
  }

  // A drain writes the activation SRAM in this cycle, the next.
  void take_act(Cycle cycle) {
    act_taken[cycle % 2] = cycle;
    if (held.valid && held.to_act) wake(cycle);
  }

 private:
  struct Burst : Transfer {
    bool is_load, last;
    int64_t sram;
    uint32_t index;
    uint8_t instructions[WEFT_FETCH_BURST * WEFT_INSTR_BYTES];
  };

  // A load's beat, between the bus and its SRAM.
  struct Beat {
    bool valid, to_act, last, error;
    uint32_t bytes, index;
    uint32_t word, end_word;  // of the accumulators: those that the beat completes and has yet to write
  };

  void run() override {
    run_steps([this](Cycle now) { return step(now); });
  }

  Cycle step(Cycle now) final {
    if (now > streams_from) catch_up(now);
    bool blocked = held.valid && (held.to_act ? act_taken[now % 2] == now : fills_acc(now));
    bool writes = held.valid && !blocked;
    bool idle = queue.engine_idle(now), can_ask = now >= address_free && !bursts.full() && !control.halted(now);
    int without_beat = loads || load.requests <= now ? WEFT_STATE_MEMORY : idle ? WEFT_STATE_IDLE : WEFT_STATE_PIPELINE;
    counters.unit_is(queue.number, writes ? WEFT_STATE_RUN : blocked ? WEFT_STATE_CONFLICT : without_beat, idle);

    if (writes) write_beat(now);
    bool is_due = !bursts.empty() && bursts.front().due <= now;
    offered = offered || (is_due && !(channel.stalls(now) & AXI_STALLS_R));
    if (offered && !blocked) accept_beat(now);
    if (can_ask && next_request() <= now) ask(now);

    streams_from = writes && streams() ? now + 1 : NEVER;
    Cycle asks = bursts.full() || control.halted(now) ? NEVER : std::max({next_request(), address_free, now + 1});
    if (streams_from != NEVER) {
      // Only Control could notice the last beat in its own cycle, and only if that leaves the port idle.
      Cycle wakes = now + beats_left() + (bursts.size() > 1);
      return held.to_act && act_taken[(now + 1) % 2] > now ? now + 1 : std::min(wakes, asks);
    }
    if (writes || is_due || held.valid) return now + 1;
    return first_after(now, asks, bursts.empty() ? NEVER : bursts.front().due, load.requests,
                       queue.engine_changes(now));
  }

  Cycle next_request() const { return std::min(fetch.requests, load.requests); }

  // A beat writes one row of the accumulators a cycle, as their other writers allow. Returns whether more is to come.
  bool fills_acc(Cycle now) {
    if (held.word >= held.end_word) return false;
    uint32_t row = held.word / data.config.array_size;
    Ports bank = bank_of(data.config, row);
    if (!(vector.stores(now) & bank) && !vector.added(now + 1, bank)) held.word = (row + 1) * data.config.array_size;
    return held.word < held.end_word;
  }

  // Whether the held beat's burst goes on, with nothing but a drain to hold it up.
  bool streams() {
    return held.valid && taken_bytes && !channel.stall_seed && bursts.front().good_bytes == bursts.front().bytes &&
           bursts.front().sram != WEFT_SRAM_ACC;
  }

  Cycle beats_left() { return (bursts.front().bytes - taken_bytes + bus_bytes - 1) >> __builtin_ctz(bus_bytes); }

  // Each cycle since `streams_from` wrote the held beat and took the next. All but the latest took a full one.
  void catch_up(Cycle now) {
    uint32_t full_bytes = (now - 1 - streams_from) * bus_bytes;
    data.registers.counters.bytes_loaded += held.bytes + full_bytes;
    taken_bytes += full_bytes;
    accept_beat(now - 1);
  }

  void write_beat(Cycle now) {
    held.valid = false;
    data.registers.counters.bytes_loaded += held.bytes;
    if (held.error) {
      control.fault(now + 1, Source::READ_PORT, WEFT_FAULT_READ_ERROR, held.index);
    } else if (held.last) {
      queue.finish(now + 1);
    }
  }

  void accept_beat(Cycle now) {
    const Burst &burst = bursts.front();
    uint32_t bytes =
        std::min(bus_bytes - uint32_t((burst.address + taken_bytes) & (bus_bytes - 1)), burst.bytes - taken_bytes);
    taken_bytes += bytes;
    offered = false;
    bool ends = taken_bytes == burst.bytes, error = taken_bytes > burst.good_bytes;
    if (burst.is_load) {
      held = {true, burst.sram == WEFT_SRAM_ACT, ends && burst.last, error, bytes, burst.index, 0, 0};
      if (burst.sram == WEFT_SRAM_ACC) {
        uint32_t end = uint32_t(burst.data - data.sram(WEFT_SRAM_ACC)) + taken_bytes;
        std::tie(held.word, held.end_word) = std::pair{(end - bytes) / 4, end / 4};
      }
    } else if (taken_bytes % WEFT_INSTR_BYTES == 0) {
      fetch.deliver(burst.instructions + taken_bytes - WEFT_INSTR_BYTES, error, now);
    }
    if (!ends) return;
    taken_bytes = 0;
    loads -= burst.is_load;
    bursts.pop();
    if (bursts.empty()) control.reads_idle = now + 1;
  }

  void ask(Cycle now) {
    Burst &burst = bursts.push();
    burst.is_load = fetch.requests > now;
    burst.command = tlm::TLM_READ_COMMAND;
    burst.enables = nullptr;
    if (burst.is_load) {
      Load::Request request = load.grant(now);
      std::tie(burst.address, burst.bytes, burst.data) = std::tie(request.address, request.bytes, request.destination);
      std::tie(burst.index, burst.sram, burst.last) = std::tie(request.index, request.sram, request.last);
      // Bodies are the only data on which timing depends.
      if (data.timing_only && burst.sram != WEFT_SRAM_BODY) burst.command = tlm::TLM_IGNORE_COMMAND;
      loads++;
    } else {
      burst.address = fetch.address();
      burst.bytes = fetch.burst_instructions() * WEFT_INSTR_BYTES;
      burst.data = burst.instructions;
      fetch.grant(now);
    }
    address_free = now + 1;
    while (channel.stalls(address_free) & AXI_STALLS_AR) address_free++;
    burst.begins = address_free;
    control.reads_idle = NEVER;
    channel.send(burst, *this);
  }

  Channel &channel;
  Fetch &fetch;
  Load &load;
  Queue &queue;
  Vector &vector;
  const uint32_t bus_bytes;

  Ring<Burst, WEFT_BURSTS_IN_FLIGHT> bursts;
  Beat held = {};
  uint32_t loads = 0;        // of `bursts`
  uint32_t taken_bytes = 0;  // of the oldest
  bool offered = false;      // RVALID
  Cycle address_free = 0, streams_from = NEVER, act_taken[2] = {};
};

}  // namespace weft_cycle

#endif
