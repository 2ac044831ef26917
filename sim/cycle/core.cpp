// Wires the units together, as weft_core.sv does. They are headers so that SystemC's own are compiled only once here,
// and so that a step's calls to its neighbours are inlined.
#include <memory>
#include <string>

#include "sim/cycle/drain.h"
#include "sim/cycle/registers.h"

using namespace weft_cycle;

namespace weft {

struct CoreUnits {
  Clock clock;
  Stepper stepper{"stepper", clock};
  Datapath data;
  Control control{"control", clock, data};
  Counters counters;
  Shared shared{{data, control, counters}, clock};

  std::array<std::unique_ptr<Queue>, WEFT_QUEUE_COUNT> queues = make_queues();
  Channel reads, writes;
  Fetch fetch{"fetch", shared};
  Dispatch dispatch{"dispatch", shared, fetch};
  Load load{"load", shared, *queues[WEFT_QUEUE_LOAD]};
  Matrix matrix{"matrix", shared, *queues[WEFT_QUEUE_COMPUTE]};
  Depthwise depthwise{"depthwise", shared, *queues[WEFT_QUEUE_DEPTHWISE], matrix};
  Vector vector{"vector", shared, *queues[WEFT_QUEUE_VECTOR], matrix, depthwise};
  ReadPort read_port{"read_port", shared, reads, fetch, load, *queues[WEFT_QUEUE_LOAD], vector};
  WritePort write_port{"write_port", shared, writes, *queues[WEFT_QUEUE_DRAIN]};
  Drain drain{"drain", shared, *queues[WEFT_QUEUE_DRAIN], matrix, depthwise, vector, read_port, write_port};
  Registers registers;
  Initiator initiator;
  Nowhere nowhere;
  uint64_t stall_seed = 0;

  CoreUnits(const CorePorts &ports, const CoreOptions &options)
      : data(options),
        counters("counters", clock, data, options),
        reads("reads", shared, ports, options),
        writes("writes", shared, ports, options),
        registers("register_file", shared, ports.interrupt) {
    clock.period = options.period.value();
    fetch.read_port = load.read_port = &read_port;
    fetch.dispatch = &dispatch;
    matrix.follower = &depthwise;
    for (const weft_opcode_info *info = weft_opcodes; info->name; info++)
      queues[info->queue]->engine = engine(info->unit);
    for (auto &queue : queues) {
      dispatch.queues[queue->number] = queue.get();
      queue->dispatch = &dispatch;
      for (auto &peer : queues) queue->peers[peer->number] = peer.get();
    }
    registers.count_macs = [this](Cycle cycle) { return matrix.macs(cycle) + depthwise.macs(cycle); };
    registers.on_start = [this] { start(); };
  }

  decltype(queues) make_queues() const {
    decltype(queues) made;
    for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
      made[q] = std::make_unique<Queue>((weft_queue_values[q].name + std::string("_queue")).c_str(), shared, q);
    }
    return made;
  }

  Engine *engine(weft_unit_code unit) {
    switch (unit) {
      case WEFT_UNIT_LOAD: return &load;
      case WEFT_UNIT_MATRIX: return &matrix;
      case WEFT_UNIT_DEPTHWISE: return &depthwise;
      case WEFT_UNIT_DRAIN: return &drain;
      case WEFT_UNIT_VECTOR: return &vector;
    }
    return nullptr;
  }

  void start() {
    reads.stall_seed = writes.stall_seed = stall_seed;
    for (Part *part : clock.parts) part->clear();
    read_port.wake(0);
  }
};

static weft_status check(const CorePorts &ports, const CoreOptions &options) {
  WEFT_TRY(weft_config_check(&options.config));
  if (options.period == sc_core::SC_ZERO_TIME) return WEFT_FAIL(WEFT_BAD_INPUT, "the clock's period is 0");
  if (ports.memory_bits == 32 || ports.memory_bits == 8 * options.config.bus_bytes) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "the memory socket has %u bits, but bus_bytes is %u", ports.memory_bits,
                   options.config.bus_bytes);
}

CoreUnits *weft_systemc_create(const CorePorts *ports, const CoreOptions *options) {
  if (check(*ports, *options) != WEFT_OK) SC_REPORT_ERROR("weft", weft_last_error());
  auto units = std::make_unique<CoreUnits>(*ports, *options);
  ports->registers.bind(units->registers);
  ports->from_memory.bind(units->initiator);
  if (options->direct_memory) ports->to_memory.bind(units->nowhere);
  return units.release();
}

void weft_systemc_destroy(CoreUnits *units) { delete units; }

void weft_systemc_set_stall_seed(CoreUnits *units, uint64_t seed) { units->stall_seed = seed; }

}  // namespace weft
