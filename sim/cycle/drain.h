// Issues a chunk a cycle, and lets each leave when it has passed the output pipeline: weft_drain.sv and weft_output.sv.
#ifndef SIM_CYCLE_DRAIN_H
#define SIM_CYCLE_DRAIN_H

#include "sim/cycle/read_port.h"
#include "sim/cycle/write_port.h"

namespace weft_cycle {

class Drain : public Unit, public Engine, Wiring {
 public:
  Drain(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue, Matrix &matrix, Depthwise &depthwise,
        Vector &vector, ReadPort &read_port, WritePort &write_port)
      : Unit(name, shared.clock),
        Wiring(shared),
        queue(queue),
        matrix(matrix),
        depthwise(depthwise),
        vector(vector),
        read_port(read_port),
        write_port(write_port) {}

  void clear() override {
    Unit::clear();
    in_flight.clear();
    runs_from = NEVER;
    empty_from = 0;
    second_pass = LONG_AGO;
    to_memory = faulted = false;
  }

  void start(const Instruction &instr, Cycle busy) override {
    f = instr.drain;
    index = instr.index;
    fits = data.fits(instr);
    results = fits ? data.drain(instr) : nullptr;
    chunk_channels = weft_drain_chunk(&data.config, &f);
    stages = weft_drain_stages(f.output);
    x = y = channel = 0;
    acc_row = f.acc;
    runs_from = busy;
    wake(busy);
  }

 private:
  // From a chunk's issue to its fault, and to the look-up of its rescaled bytes.
  static constexpr Cycle FAULT_STAGES = 3, TABLE_STAGE = WEFT_DRAIN_READ_CYCLES + 1 + WEFT_RESCALE_CYCLES;

  struct Issued : Chunk {
    bool to_act;
    Cycle shows;  // at the head of the FIFO
  };

  void run() override {
    run_steps([this](Cycle now) { return step(now); });
  }

  Cycle step(Cycle now) final {
    bool running = now >= runs_from, has_room = !in_flight.full(), idle = queue.engine_idle(now);
    bool issues = running && has_room && has_lanes(now) && !must_yield(now), pending = write_port.pending();
    bool runs = issues || (running && now == second_pass);
    int unable = has_room ? WEFT_STATE_CONFLICT : WEFT_STATE_MEMORY;
    int after = !idle || now < empty_from ? WEFT_STATE_PIPELINE : pending ? WEFT_STATE_MEMORY : WEFT_STATE_IDLE;
    counters.unit_is(queue.number, runs ? WEFT_STATE_RUN : running ? unable : after, idle);

    // Drains retire in order, so one for the activation SRAM ends only after the memory writes before it.
    const Issued &head = in_flight.front();
    bool stores = to_memory && write_port.ready();
    bool leaves = !in_flight.empty() && head.shows <= now && to_memory == stores &&
                  !(head.to_act && head.last && (to_memory || pending));
    Cycle port_moves = write_port.advance(stores ? &output : nullptr, now, *this);
    if (stores) data.registers.counters.bytes_stored += output.bytes;
    to_memory &= !stores;
    if (leaves) leave(now);
    if (issues) issue(now);

    if (leaves || (running && has_room)) return now + 1;
    return first_after(now, port_moves, in_flight.empty() ? NEVER : head.shows, queue.engine_changes(now), empty_from,
                       second_pass + 1);
  }

  // An add passes through the rescale lanes twice, so it has them only in every other cycle.
  bool has_lanes(Cycle now) const { return f.output != WEFT_OUTPUT_ADD || (now - runs_from) % 2 == 0; }

  bool must_yield(Cycle now) {
    Ports bank = bank_of(data.config, acc_row);
    return matrix.adds_to(bank, now) || depthwise.adds_to(bank, now) || vector.reads(now) == bank;
  }

  void leave(Cycle now) {
    const Issued &head = in_flight.front();
    if (head.to_act) {
      read_port.take_act(now + 1);
      if (head.last) queue.finish(now + 2);
    } else {
      output = head;
      to_memory = true;
    }
    in_flight.pop();
  }

  void issue(Cycle now) {
    int64_t size = func_result_bytes(&f), end = std::min(channel + chunk_channels, f.channels);
    uint32_t offset = func_drain_target(&f, y, x) + channel * size;
    Issued &chunk = in_flight.push();
    chunk.address = data.address(f.region, offset);
    chunk.bytes = (end - channel) * size;
    chunk.index = index;
    chunk.to_act = f.target == WEFT_TARGET_ACT;
    chunk.has_data = results != nullptr;
    if (results) std::memcpy(chunk.data, std::exchange(results, results + chunk.bytes), chunk.bytes);

    // From the first fault on, no chunk leaves.
    int cause = fits ? WEFT_FAULT_NONE : fault_of(int64_t{offset} + chunk.bytes, end);
    if (cause != WEFT_FAULT_NONE) control.fault(now + FAULT_STAGES, source_of(queue.number), cause, index);
    faulted |= cause != WEFT_FAULT_NONE;
    empty_from = now + stages + 1;
    chunk.shows = faulted ? NEVER : empty_from + FIFO_CYCLES;
    if (f.output == WEFT_OUTPUT_ADD) second_pass = now + 1;
    if (f.output >= WEFT_OUTPUT_TABLE) vector.take_tables(now + TABLE_STAGE);
    if (f.output == WEFT_OUTPUT_ADD) vector.take_tables(now + TABLE_STAGE - 1);

    acc_row += end == f.channels || (end & (data.config.array_size - 1)) == 0;
    channel = end == f.channels ? 0 : end;
    if (channel == 0 && ++x == f.width) x = 0, y++;
    chunk.last = y == f.height;
    if (!chunk.last) return;
    runs_from = NEVER;
    // Plain sums take all that they need of their instruction along, so the next one need not wait for them.
    queue.idle_from(f.output == WEFT_OUTPUT_INT32 ? now + 1 : empty_from);
  }

  // Of the chunk that ends at this byte of its target and at this channel.
  int fault_of(int64_t target_end, int64_t end) const {
    const func_regions &regions = data.registers.regions;
    const weft_config &config = data.config;
    bool to_act = f.target == WEFT_TARGET_ACT, scales = f.per_channel && f.output != WEFT_OUTPUT_INT32;
    if (!to_act && (!(regions.writable >> f.region & 1) || target_end > regions.size[f.region])) {
      return WEFT_FAULT_REGION;
    }
    int64_t side_end = f.output == WEFT_OUTPUT_ADD ? f.side + (y * f.width + x) * f.side_pitch + end : 0;
    bool overruns = (to_act && target_end > weft_sram_bytes(&config, WEFT_SRAM_ACT)) ||
                    acc_row >= weft_acc_rows(&config) || side_end > weft_sram_bytes(&config, WEFT_SRAM_SIDE) ||
                    ((f.biased || scales) && f.param + end > config.param_channels);
    return overruns ? WEFT_FAULT_SRAM : WEFT_FAULT_NONE;
  }

  Queue &queue;
  Matrix &matrix;
  Depthwise &depthwise;
  Vector &vector;
  ReadPort &read_port;
  WritePort &write_port;

  weft_drain_fields f = {};
  uint32_t index = 0;
  bool fits = false, faulted = false;
  const uint8_t *results = nullptr;
  int64_t chunk_channels = 0, x = 0, y = 0, channel = 0, acc_row = 0;
  Cycle stages = 0, runs_from = NEVER, empty_from = 0, second_pass = LONG_AGO;

  Ring<Issued, WEFT_DRAIN_DEPTH> in_flight;
  bool to_memory = false;  // `output` waits for the write port
  Chunk output = {};
};

}  // namespace weft_cycle

#endif
