// The test bench around any simulator of the Verilog: reset, an AXI4-Lite master, the memory, and events from the trace
// port. A simulator supplies one function, which clocks the core once. No output of the core depends on an input within
// a cycle, so that is enough.
#ifndef SIM_BENCH_H
#define SIM_BENCH_H

#include "sim/axi.h"
#include "sim/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  bool reset;  // true while the core is held in reset, whatever the pin's polarity
  struct {
    bool awvalid, wvalid, bready, arvalid, rready;  // all write strobes are always set
    uint32_t awaddr, wdata, araddr;
  } control;
  axi_slave_pins memory;
} core_inputs;

// The trace port. Bit q of `start` and `retire` is for queue q, whose index counts only while that bit is set.
typedef struct {
  uint16_t start, retire;
  uint8_t state[WEFT_QUEUE_COUNT];
  uint32_t start_index[WEFT_QUEUE_COUNT], retire_index[WEFT_QUEUE_COUNT];
} core_trace;

typedef struct {
  bool interrupt;
  struct {
    bool awready, wready, bvalid, arready, rvalid;
    uint8_t bresp, rresp;
    uint32_t rdata;
  } control;
  axi_master_pins memory;
  core_trace trace;
} core_outputs;

// Drives `in` while the clock is low, raises the clock, and stores the outputs that follow. `out` holds the previous
// outputs, and a payload whose valid is low may be left as it is.
typedef weft_status bench_clock(void *simulator, const core_inputs *in, core_outputs *out);

// Make this the first member of the back end's state, and the bench_* functions below serve as the back end's own.
typedef struct {
  sim_device *device;
  bench_clock *clock;
  void *simulator;
  uint64_t slice;  // the most cycles in one bench_wait
  axi_slave *axi;
  core_inputs in;
  core_outputs out;
  bool running;    // from the write of `start` to the interrupt or a reset
  uint64_t cycle;  // of this run, as the core's counter has it
  uint64_t told;   // how many of them bench_wait has reported
  uint8_t state[WEFT_QUEUE_COUNT];
  uint32_t linger;          // what is left of the device's
  uint64_t total;           // cycles through all runs, as waves count them
  bool failed_before_edge;  // a failing `clock` sets this if the fault lies in the cycle that the edge ends
} sim_bench;

// Whether the next edge ends a cycle of the waves.
static inline bool bench_counts(const sim_bench *bench) { return bench->running || bench->linger; }

// The present cycle, as messages give it.
static inline uint64_t bench_cycle(const sim_bench *bench) {
  return bench->device->linger ? bench->total : bench->cycle;
}

// Set `device`, `clock`, `simulator` and `slice`, and zero the rest, first. Resets the core.
WEFT_CHECKED weft_status bench_open(sim_bench *bench, uint32_t bus_bytes);
void bench_close(sim_bench *bench);

weft_status bench_read(sim_device *device, uint32_t offset, uint32_t *value);
weft_status bench_write(sim_device *device, uint32_t offset, uint32_t value);
weft_status bench_wait(sim_device *device, uint64_t *cycles, bool *interrupt);
weft_status bench_reset(sim_device *device);

#ifdef __cplusplus
}
#endif
#endif
