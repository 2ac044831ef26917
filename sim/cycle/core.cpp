// Wires the units together, as weft_core.sv does. They are headers so that SystemC's own are compiled only once here,
// and so that a step's calls to its neighbours are inlined.
#include <memory>

#include "sim/cycle/drain.h"
#include "sim/cycle/registers.h"

using namespace weft_cycle;

namespace weft {

struct CoreUnits {
  Clock clock;
  Datapath data;
  Control control{"control", clock, data};
  Counters counters;
  Shared shared{{data, control, counters}, clock};

  Queue load_queue{"load_queue", shared, WEFT_QUEUE_LOAD};
  Queue compute_queue{"compute_queue", shared, WEFT_QUEUE_COMPUTE};
  Queue drain_queue{"drain_queue", shared, WEFT_QUEUE_DRAIN};
  Channel reads, writes;
  Fetch fetch{"fetch", shared};
  Dispatch dispatch{"dispatch", shared, fetch};
  Load load{"load", shared, load_queue};
  ReadPort read_port{"read_port", shared, reads, fetch, load, load_queue};
  Compute compute{"compute", shared, compute_queue};
  WritePort write_port{"write_port", shared, writes, drain_queue};
  Drain drain{"drain", shared, drain_queue, compute, read_port, write_port};
  Registers registers;
  Initiator initiator;
  Nowhere nowhere;
  uint64_t stall_seed = 0;

  CoreUnits(const CorePorts &ports, const CoreOptions &options)
      : data(options),
        counters("counters", clock, data, options),
        reads("reads", shared, ports, options),
        writes("writes", shared, ports, options),
        registers("register_file", shared, compute, ports.interrupt) {
    clock.period = options.period.value();
    fetch.read_port = load.read_port = &read_port;
    fetch.dispatch = &dispatch;
    Queue *queues[] = {&load_queue, &compute_queue, &drain_queue};
    Engine *engines[] = {&load, &compute, &drain};
    for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
      dispatch.queues[q] = queues[q];
      queues[q]->engine = engines[q];
      queues[q]->dispatch = &dispatch;
      std::copy_n(queues, WEFT_QUEUE_COUNT, queues[q]->peers);
    }
    registers.on_start = [this] { start(); };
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
