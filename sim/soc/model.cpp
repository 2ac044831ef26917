#include "sim/soc/model.h"

#include <memory>

#include "Vsoc.h"
#include "core_config.h"
#include "sim/rtl/pins.hpp"

const weft_config soc_config = CORE_CONFIG;
const char soc_rtl_hash[] = CORE_HASH;

struct soc_model {
  VerilatedContext context;
  std::unique_ptr<Vsoc> top;
  SinkFile file;
  std::unique_ptr<VerilatedVcdC> trace;
};

soc_model *soc_model_create(uint64_t power_on_seed) try {
  auto self = std::make_unique<soc_model>();
  prepare_context(self->context, power_on_seed);
  self->top = std::make_unique<Vsoc>(&self->context, "TOP");
  return self.release();
} catch (const std::bad_alloc &) {
  return nullptr;
}

void soc_model_destroy(soc_model *self) { delete self; }

static void drive(Vsoc &top, const soc_inputs &in) {
  top.rst_ni = !in.reset;
  top.memory_ack_i = in.ack;
  top.memory_rdata_i = in.rdata;
  drive_memory_port(top, in.axi);
}

static void observe(const Vsoc &top, soc_outputs &out) {
  out.uart = top.uart_tx_o;
  out.weft_ack = top.weft_ack_o;
  out.interrupt = top.irq_o;
  out.access = {top.memory_stb_o != 0, top.memory_we_o != 0, top.memory_more_o != 0,
                top.memory_sel_o,      top.memory_address_o, top.memory_wdata_o};
  observe_memory_port(top, out.axi);
  observe_trace(top, out.trace);
  static_assert(WEFT_HEADER_LAYER_BITS == 16, "a layer must be copied whole");
  std::memcpy(out.start_layer, static_cast<const void *>(&top.trace_start_layer_o), sizeof out.start_layer);
  std::memcpy(out.retire_layer, static_cast<const void *>(&top.trace_retire_layer_o), sizeof out.retire_layer);
}

void soc_model_clock(soc_model *self, const soc_inputs *in, soc_outputs *out) {
  drive(*self->top, *in);
  clock_edge(*self->top);
  observe(*self->top, *out);
}

void soc_model_start_trace(soc_model *self, core_sink *sink, void *context) {
  self->trace = open_trace(*self->top, self->file, sink, context);
}

void soc_model_sample(soc_model *self, const soc_inputs *in, uint64_t time, uint64_t half_cycle) {
  drive(*self->top, *in);
  dump_cycle(*self->top, *self->trace, time, half_cycle);
}
