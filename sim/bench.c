#include "sim/bench.h"

#include <inttypes.h>

enum { RESET_CYCLES = 4, CONTROL_PATIENCE = 100 };

static void report(sim_bench *bench) {
  const core_trace *trace = &bench->out.trace;
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
    if (trace->start >> queue & 1) sim_report_start(bench->device, queue, trace->start_index[queue], bench->cycle);
    if (trace->retire >> queue & 1) sim_report_retire(bench->device, queue, trace->retire_index[queue], bench->cycle);
    if (trace->state[queue] != bench->state[queue]) {
      bench->state[queue] = trace->state[queue];
      sim_report_state(bench->device, queue, trace->state[queue], bench->cycle);
    }
  }
}

static weft_status end_run(sim_bench *bench) {
  bench->running = false;
  if (axi_idle(bench->axi)) return WEFT_OK;
  return WEFT_FAIL(WEFT_FAULT, "the core raised its interrupt with bursts still in flight");
}

static weft_status clock_core(sim_bench *bench) {
  bench->cycle += bench->running;
  bench->total += bench_counts(bench);
  bench->failed_before_edge = false;
  return bench->clock(bench->simulator, &bench->in, &bench->out);
}

// `ended` is the cycle before the edge.
static weft_status at_cycle(const sim_bench *bench, weft_status status, uint64_t ended) {
  if (status == WEFT_OK) return status;
  return weft_error_at(status, "cycle %" PRIu64, bench->failed_before_edge ? ended : bench_cycle(bench));
}

// One rising edge, for both sides. The memory goes second, and must see what the core drove before the edge.
static weft_status step(sim_bench *bench) {
  axi_master_pins master = bench->out.memory;
  uint64_t ended = bench_cycle(bench);
  weft_status status = clock_core(bench);
  weft_status bus = axi_clock(bench->axi, &master, &bench->in.memory);
  if (status == WEFT_OK) status = bus;
  if (!bench->running && bench->linger) bench->linger--;
  if (bench->running) {
    report(bench);
    if (status == WEFT_OK && bench->out.interrupt) status = end_run(bench);
  }
  return at_cycle(bench, status, ended);
}

weft_status bench_reset(sim_device *device) {
  sim_bench *bench = device->state;
  bench->running = false;
  bench->in = (core_inputs){.reset = true, .control = {.bready = true, .rready = true}};
  axi_reset(bench->axi, &bench->in.memory);
  for (int i = 0; i < RESET_CYCLES; i++) {
    uint64_t ended = bench_cycle(bench);
    WEFT_TRY(at_cycle(bench, clock_core(bench), ended));
  }
  bench->in.reset = false;
  return step(bench);
}

weft_status bench_open(sim_bench *bench, uint32_t bus_bytes) {
  bench->device->state = bench;
  WEFT_TRY(axi_create(&bench->device->memory, bus_bytes, &bench->axi));
  return bench_reset(bench->device);
}

void bench_close(sim_bench *bench) {
  axi_destroy(bench->axi);
  bench->axi = NULL;
}

static weft_status check_answer(uint8_t response, uint32_t offset) {
  return response == AXI_OKAY ? WEFT_OK : WEFT_FAIL(WEFT_FAULT, "the core refused an access to register 0x%x", offset);
}

static weft_status unanswered(uint32_t offset) {
  return WEFT_FAIL(WEFT_FAULT, "the core did not answer an access to register 0x%x in %d cycles", offset,
                   CONTROL_PATIENCE);
}

weft_status bench_read(sim_device *device, uint32_t offset, uint32_t *value) {
  sim_bench *bench = device->state;
  bench->in.control.arvalid = true;
  bench->in.control.araddr = offset;
  for (int i = 0; i < CONTROL_PATIENCE; i++) {
    bool taken = bench->out.control.arready, answered = bench->out.control.rvalid && !bench->in.control.arvalid;
    uint8_t response = bench->out.control.rresp;
    *value = bench->out.control.rdata;
    WEFT_TRY(step(bench));
    if (answered) return check_answer(response, offset);
    if (taken) bench->in.control.arvalid = false;
  }
  return unanswered(offset);
}

// Follows a command from the edge at which the core takes it.
static void note_command(sim_bench *bench, uint32_t command) {
  if (command >> WEFT_CONTROL_RESET & 1) {
    bench->running = false;
  } else if ((command >> WEFT_CONTROL_START & 1) && !bench->running) {
    bench->running = true;
    bench->cycle = bench->told = 0;
    bench->linger = bench->device->linger;
    for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++) bench->state[queue] = WEFT_STATE_IDLE;
    axi_reseed(bench->axi);
  }
}

weft_status bench_write(sim_device *device, uint32_t offset, uint32_t value) {
  sim_bench *bench = device->state;
  core_inputs *in = &bench->in;
  in->control.awvalid = in->control.wvalid = true;
  in->control.awaddr = offset;
  in->control.wdata = value;
  for (int i = 0; i < CONTROL_PATIENCE; i++) {
    bool offered = in->control.awvalid || in->control.wvalid, answered = bench->out.control.bvalid && !offered;
    bool address_taken = bench->out.control.awready, data_taken = bench->out.control.wready;
    uint8_t response = bench->out.control.bresp;
    WEFT_TRY(step(bench));
    if (answered) return check_answer(response, offset);
    if (address_taken) in->control.awvalid = false;
    if (data_taken) in->control.wvalid = false;
    if (!offered || in->control.awvalid || in->control.wvalid) continue;
    if (offset == WEFT_REG_CONTROL) note_command(bench, value);
    if (offset == WEFT_REG_BUS_ATTRIBUTES && !bench->running) axi_expect_attributes(bench->axi, value);
  }
  return unanswered(offset);
}

weft_status bench_wait(sim_device *device, uint64_t *cycles, bool *interrupt) {
  sim_bench *bench = device->state;
  // The run has gone on during register accesses too.
  uint64_t most = *cycles < bench->slice ? *cycles : bench->slice, passed = bench->cycle - bench->told;
  weft_status status = WEFT_OK;
  for (; status == WEFT_OK && passed < most && !bench->out.interrupt; passed++) status = step(bench);
  bench->told = bench->cycle;
  *cycles = passed;
  *interrupt = bench->out.interrupt;
  return status;
}
