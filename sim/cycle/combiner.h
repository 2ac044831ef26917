// Packs chunks at any byte into bus beats, and says which beat ends a burst: weft_combiner.sv.
#ifndef SIM_CYCLE_COMBINER_H
#define SIM_CYCLE_COMBINER_H

#include <cstring>

#include "sim/cycle/channel.h"

namespace weft_cycle {

struct Chunk {
  uint64_t address;
  uint32_t bytes, index;
  bool last;      // of its instruction
  bool has_data;  // not in a run for timing only, nor from an instruction that will fault
  uint8_t data[AXI_MOST_BYTES];
};

struct Beat {
  uint64_t address, strobes;
  uint32_t index;
  bool last, closes, has_data;
  uint8_t data[AXI_MOST_BYTES];
};

class Combiner : public Part {
 public:
  bool has_output = false;
  Beat output = {};

  Combiner(const sc_core::sc_module_name &name, const Shared &shared)
      : Part(name, shared.clock), config(shared.data.config), bus_bytes(config.bus_bytes) {}

  void clear() override { has_chunk = has_held = has_output = false; }

  bool empty() const { return !has_chunk && !has_held && !has_output; }

  // `has_room` says that the output would be taken in this cycle.
  bool ready(bool has_room) const { return !has_chunk || ((!has_output || has_room) && !(evicts() && straddles())); }

  // One edge, at which `input`, unless it is NULL, is taken. Returns whether anything changed.
  bool advance(const Chunk *input, bool has_room) {
    bool changes = (!has_output || has_room) && (has_output || has_chunk || evicts());
    if (changes) move();
    if (input) chunk = *input;
    has_chunk |= input != nullptr;
    return changes || input;
  }

 private:
  uint32_t lane() const { return chunk.address & (bus_bytes - 1); }
  bool straddles() const { return lane() + chunk.bytes > bus_bytes; }
  bool evicts() const { return has_held && (held.last || (has_chunk && chunk.address - lane() != held.address)); }

  void move() {
    bool evicting = evicts();
    has_output = false;
    if (evicting) emit(held.last || chunk.address - lane() != held.address + bus_bytes);
    if (!has_chunk) return;

    uint32_t low_bytes = std::min(chunk.bytes, bus_bytes - lane());
    hold(0, low_bytes);
    if (straddles()) {
      if (evicting) return;  // the output is taken, so the chunk stays for another cycle
      emit(false);
      hold(low_bytes, chunk.bytes - low_bytes);
    }
    held.last = chunk.last;
    has_chunk = false;
  }

  void emit(bool jumps) {
    output = held;
    output.closes = jumps || ((held.address + bus_bytes) & (WEFT_BURST_BEATS * bus_bytes - 1)) == 0;
    has_output = true;
    has_held = false;
  }

  // Lays some of the chunk's bytes over the held beat, or over a new one.
  void hold(uint32_t first, uint32_t bytes) {
    uint64_t address = func_on_bus(&config, chunk.address + first), at = address & (bus_bytes - 1);
    held.address = address - at;
    held.strobes = (has_held ? held.strobes : 0) | UINT64_MAX >> (64 - bytes) << at;
    held.index = chunk.index;
    held.has_data = chunk.has_data;
    held.last = false;
    if (chunk.has_data) std::memcpy(held.data + at, chunk.data + first, bytes);
    has_held = true;
  }

  const weft_config &config;
  const uint32_t bus_bytes;
  bool has_chunk = false, has_held = false;
  Chunk chunk = {};
  Beat held = {};
};

}  // namespace weft_cycle

#endif
