// Cuts a load into bursts: weft_load.sv. One cycle checks a row, then one cycle asks for each of its bursts.
#ifndef SIM_CYCLE_LOAD_H
#define SIM_CYCLE_LOAD_H

#include "sim/cycle/queue.h"

namespace weft_cycle {

class Load : public Part, public Engine {
 public:
  struct Request {
    uint64_t address;
    uint32_t bytes, index;
    uint8_t *destination;
    int64_t sram;
    bool last;
  };

  Unit *read_port = nullptr;  // set once, before the first run
  Cycle requests = NEVER;     // from this cycle on, until it is granted

  Load(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue)
      : Part(name, shared.clock), data(shared.data), control(shared.control), queue(queue) {}

  void clear() override { requests = NEVER; }

  void start(const Instruction &instr, Cycle busy) override {
    f = instr.load;
    index = instr.index;
    capacity = weft_sram_bytes(&data.config, static_cast<int>(f.sram));
    plane = row = 0;
    check_row(busy);
    read_port->wake(busy);
  }

  Request grant(Cycle now) {
    uint32_t burst_bytes = WEFT_BURST_BEATS * data.config.bus_bytes;
    uint32_t bytes = std::min(left, burst_bytes - uint32_t(address & (burst_bytes - 1)));
    Request request = {address, bytes, index, data.sram(f.sram) + target, f.sram, false};
    address = func_on_bus(&data.config, address + bytes);
    target += bytes;
    left -= bytes;
    requests = left ? now + 1 : NEVER;
    if (left) return request;

    if (++row == f.rows) row = 0, plane++;
    request.last = plane == f.planes;
    request.last ? queue.idle_from(now + 1) : check_row(now + 1);
    return request;
  }

 private:
  void check_row(Cycle cycle) {
    const func_regions &regions = data.registers.regions;
    uint32_t offset = func_load_source(&f, plane, row);
    address = data.address(f.region, offset);
    target = func_load_target(&f, plane, row);
    left = f.bytes;
    bool misaligned = func_load_misaligned(&data.config, &f, address, target);
    if (offset + f.bytes > regions.size[f.region]) {
      control.fault(cycle + 1, source_of(queue.number), WEFT_FAULT_REGION, index);
    } else if (target + f.bytes > capacity || misaligned) {
      control.fault(cycle + 1, source_of(queue.number), WEFT_FAULT_SRAM, index);
    } else {
      requests = cycle + 1;
    }
  }

  Datapath &data;
  Control &control;
  Queue &queue;

  weft_load_fields f = {};
  int64_t plane = 0, row = 0;
  uint32_t index = 0, capacity = 0, target = 0, left = 0;
  uint64_t address = 0;
};

}  // namespace weft_cycle

#endif
