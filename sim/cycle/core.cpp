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
  uint64_t stall_seed = 0;

  CoreUnits(Core &core, const CoreOptions &options)
      : data(options),
        counters("counters", clock, data, options),
        reads("reads", shared, core.memory, options.memory_never_waits),
        writes("writes", shared, core.memory, options.memory_never_waits),
        registers("register_file", shared, compute, core.interrupt) {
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

CoreUnits *weft_systemc_create(Core *core, const CoreOptions *options) {
  if (weft_config_check(&options->config) != WEFT_OK) SC_REPORT_ERROR("weft", weft_last_error());
  if (options->period == sc_core::SC_ZERO_TIME) SC_REPORT_ERROR("weft", "the clock's period is 0");
  auto units = std::make_unique<CoreUnits>(*core, *options);
  core->registers.bind(units->registers);
  core->memory.bind(units->initiator);
  return units.release();
}

void weft_systemc_destroy(CoreUnits *units) { delete units; }

void weft_systemc_set_stall_seed(CoreUnits *units, uint64_t seed) { units->stall_seed = seed; }

}  // namespace weft
