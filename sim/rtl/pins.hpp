// What the harnesses of the core and of the system around it share. `Model` is a Verilated top with the core's ports.
#ifndef SIM_RTL_PINS_HPP
#define SIM_RTL_PINS_HPP

#include <cstring>
#include <memory>

#include "sim/rtl/core.h"
#include "verilated_vcd_c.h"

inline void prepare_context(VerilatedContext &context, uint64_t power_on_seed) {
  Verilated::threadContextp(&context);
  context.threads(1);
  context.fatalOnError(false);
  context.traceEverOn(true);
  context.randReset(power_on_seed ? 2 : 0);
  context.randSeed(static_cast<int>(power_on_seed % INT32_MAX) + 1);
}

template <class Model>
void clock_edge(Model &model) {
  model.clk_i = 0;
  model.eval_step();
  model.clk_i = 1;
  model.eval_step();
}

// ---- Pins

template <class Model>
void drive_memory_port(Model &model, const axi_slave_pins &memory) {
  model.m_axi_arready = memory.arready;
  model.m_axi_rvalid = memory.rvalid;
  model.m_axi_rlast = memory.rlast;
  model.m_axi_rresp = memory.rresp;
  model.m_axi_rid = memory.rid;
  std::memcpy(static_cast<void *>(&model.m_axi_rdata), memory.rdata, sizeof model.m_axi_rdata);
  model.m_axi_awready = memory.awready;
  model.m_axi_wready = memory.wready;
  model.m_axi_bvalid = memory.bvalid;
  model.m_axi_bresp = memory.bresp;
  model.m_axi_bid = memory.bid;
}

template <class Model>
void observe_memory_port(const Model &model, axi_master_pins &out) {
  out.arvalid = model.m_axi_arvalid;
  out.awvalid = model.m_axi_awvalid;
  out.wvalid = model.m_axi_wvalid;
  out.rready = model.m_axi_rready;
  out.bready = model.m_axi_bready;
  if (out.arvalid)
    out.ar = {model.m_axi_araddr, model.m_axi_arlen,   model.m_axi_arsize, model.m_axi_arburst,
              model.m_axi_arid,   model.m_axi_arcache, model.m_axi_arprot};
  if (out.awvalid)
    out.aw = {model.m_axi_awaddr, model.m_axi_awlen,   model.m_axi_awsize, model.m_axi_awburst,
              model.m_axi_awid,   model.m_axi_awcache, model.m_axi_awprot};
  if (out.wvalid) {
    out.wlast = model.m_axi_wlast;
    out.wstrb = model.m_axi_wstrb;
    std::memcpy(out.wdata, static_cast<const void *>(&model.m_axi_wdata), sizeof model.m_axi_wdata);
  }
}

inline void unpack_indexes(const void *port, uint32_t *indexes) {
  constexpr size_t bytes = WEFT_INDEX_BITS / 8;
  for (size_t queue = 0; queue < WEFT_QUEUE_COUNT; queue++) {
    indexes[queue] = 0;
    std::memcpy(&indexes[queue], static_cast<const uint8_t *>(port) + queue * bytes, bytes);
  }
}

template <class Model>
void observe_trace(const Model &model, core_trace &trace) {
  for (int queue = 0; queue < WEFT_QUEUE_COUNT; queue++)
    trace.state[queue] = model.trace_state_o >> WEFT_STATE_BITS * queue & ((1 << WEFT_STATE_BITS) - 1);
  trace.start = model.trace_start_o;
  trace.retire = model.trace_retire_o;
  if (trace.start) unpack_indexes(&model.trace_start_index_o, trace.start_index);
  if (trace.retire) unpack_indexes(&model.trace_retire_index_o, trace.retire_index);
}

// ---- Tracing

class SinkFile final : public VerilatedVcdFile {
 public:
  core_sink *sink = nullptr;
  void *context = nullptr;

  bool open(const std::string &) override { return true; }
  void close() override {}
  ssize_t write(const char *bytes, ssize_t size) override {
    sink(context, bytes, static_cast<size_t>(size));
    return size;
  }
};

template <class Model>
std::unique_ptr<VerilatedVcdC> open_trace(Model &model, SinkFile &file, core_sink *sink, void *context) {
  file.sink = sink;
  file.context = context;
  auto trace = std::make_unique<VerilatedVcdC>(&file);
  model.trace(trace.get(), 0);
  trace->open("waves");
  trace->flush();
  return trace;
}

template <class Model>
void dump_cycle(Model &model, VerilatedVcdC &trace, uint64_t time, uint64_t half_cycle) {
  model.eval_step();
  trace.dump(time);
  model.clk_i = 0;
  model.eval_step();
  trace.dump(time + half_cycle);
  trace.flush();
}

#endif
