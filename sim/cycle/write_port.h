// The AXI write channels: weft_write_port.sv. It moves in the drain's steps, since its `ready` reaches the drain within
// a cycle.
#ifndef SIM_CYCLE_WRITE_PORT_H
#define SIM_CYCLE_WRITE_PORT_H

#include "sim/cycle/combiner.h"

namespace weft_cycle {

class WritePort : public Part {
 public:
  WritePort(const sc_core::sc_module_name &name, const Shared &shared, Channel &channel, Queue &queue)
      : Part(name, shared.clock),
        control(shared.control),
        channel(channel),
        queue(queue),
        bus_bytes(shared.data.config.bus_bytes),
        combiner("combiner", shared) {}

  void clear() override { count = {}; }

  bool ready() const { return combiner.ready(has_room()); }

  // Whether some chunk is not yet answered for.
  bool pending() const { return !combiner.empty() || count.buffered_beats || count.launched != count.answered; }

  // One edge, at which `input`, unless it is NULL, is taken. Returns the next cycle in which anything may change.
  Cycle advance(const Chunk *input, Cycle now, Unit &drain) {
    if (!input && !pending()) return NEVER;
    const Counts before = count;
    bool room = has_room();
    if (combiner.has_output && room) buffer(combiner.output, now);
    bool moved = combiner.advance(input, room);

    unsigned stalls = stalls_in(now);
    count.offered_data = before.sent != before.launched;
    if (before.addressed != before.launched && !(stalls & AXI_STALLS_AW)) count.addressed++;
    if (count.offered_data && !(stalls & AXI_STALLS_W)) send_beat();
    if (count.complete() != before.complete()) transfer(bursts[before.complete()], now, drain);
    if (next_response() <= now && !(stalls & AXI_STALLS_B)) take_response(now);
    if (next_launch(before) <= now && count.addressed == count.launched && !control.halted(now)) {
      count.launched++;
      control.writes_idle = NEVER;
    }

    if (moved || count.offered_data || count.complete() != count.launched || count.answered != before.answered ||
        count.addressed != before.addressed || next_response() <= now) {
      return now + 1;
    }
    return first_after(now, next_launch(count), next_response());
  }

 private:
  static constexpr unsigned BUFFER_BEATS = 2 * WEFT_BURST_BEATS, BURST_BYTES = WEFT_BURST_BEATS * AXI_MOST_BYTES;

  struct Burst : Transfer {
    Cycle shows;
    unsigned beats;
    uint64_t first_beat;
    uint32_t index;
    bool last, has_data;
    uint64_t strobes[WEFT_BURST_BEATS];
    uint8_t contents[BURST_BYTES];
    uint8_t byte_enables[BURST_BYTES];
  };

  // Bursts that have reached each stage. A burst is launched only when all its beats are buffered.
  struct Counts {
    unsigned closed, launched, addressed, sent, answered;
    unsigned open_beats, buffered_beats, sent_beats;
    bool offered_data;  // WVALID in the latest step

    unsigned complete() const { return static_cast<int>(addressed - sent) < 0 ? addressed : sent; }
  };

  bool has_room() const {
    return count.buffered_beats < BUFFER_BEATS && count.closed - count.launched < WEFT_BURSTS_IN_FLIGHT;
  }

  Cycle next_launch(const Counts &c) {
    return c.launched == c.closed || c.launched - c.answered == WEFT_BURSTS_IN_FLIGHT ? NEVER
                                                                                      : bursts[c.launched].shows;
  }

  Cycle next_response() { return count.answered == count.complete() ? NEVER : bursts[count.answered].due; }

  unsigned stalls_in(Cycle now) const {
    if (!channel.stall_seed) return 0;
    int addresses_ahead = static_cast<int>(count.addressed - count.sent);
    return channel.stalls(now) |
           axi_order_stalls(channel.stall_seed, addresses_ahead, count.offered_data || count.sent_beats);
  }

  void buffer(const Beat &beat, Cycle now) {
    Burst &burst = bursts[count.closed];
    if (count.open_beats == 0) burst.first_beat = beat.address;
    if (beat.has_data) std::memcpy(burst.contents + count.open_beats * bus_bytes, beat.data, bus_bytes);
    burst.strobes[count.open_beats++] = beat.strobes;
    count.buffered_beats++;
    if (!beat.closes) return;
    burst.beats = std::exchange(count.open_beats, 0);
    std::tie(burst.index, burst.last, burst.has_data) = std::tie(beat.index, beat.last, beat.has_data);
    burst.shows = now + FIFO_CYCLES;
    count.closed++;
  }

  void send_beat() {
    count.buffered_beats--;
    if (++count.sent_beats < bursts[count.sent].beats) return;
    count.sent_beats = 0;
    count.sent++;
  }

  // The transaction runs from the first byte that is written to the last, with byte enables only if there are gaps.
  void transfer(Burst &burst, Cycle now, Unit &drain) {
    uint32_t first = __builtin_ctzll(burst.strobes[0]), written = 0;
    uint32_t end = (burst.beats - 1) * bus_bytes + 64 - __builtin_clzll(burst.strobes[burst.beats - 1]);
    for (unsigned beat = 0; beat < burst.beats; beat++) written += __builtin_popcountll(burst.strobes[beat]);
    burst.command = burst.has_data ? tlm::TLM_WRITE_COMMAND : tlm::TLM_IGNORE_COMMAND;
    burst.address = burst.first_beat + first;
    burst.bytes = end - first;
    burst.data = burst.contents + first;
    burst.enables = burst.has_data && written < burst.bytes ? burst.byte_enables + first : nullptr;
    for (unsigned beat = 0; burst.enables && beat < burst.beats; beat++) {
      for (unsigned lane = 0; lane < bus_bytes; lane++) {
        bool strobe = burst.strobes[beat] >> lane & 1;
        burst.byte_enables[beat * bus_bytes + lane] = strobe ? TLM_BYTE_ENABLED : TLM_BYTE_DISABLED;
      }
    }
    burst.begins = now;
    channel.send(burst, drain);
  }

  void take_response(Cycle now) {
    const Burst &burst = bursts[count.answered++];
    if (burst.good_bytes < burst.bytes) {
      control.fault(now + 1, Source::WRITE_PORT, WEFT_FAULT_WRITE_ERROR, burst.index);
    } else if (burst.last) {
      queue.finish(now + 1);
    }
    if (count.answered == count.launched) control.writes_idle = now + 1;
  }

  Control &control;
  Channel &channel;
  Queue &queue;
  const uint32_t bus_bytes;

  Combiner combiner;
  Ring<Burst, 2 * WEFT_BURSTS_IN_FLIGHT> bursts;  // closed or launched; none is open while both are full
  Counts count = {};
};

}  // namespace weft_cycle

#endif
