// The netlist in $WEFT_CIRCUIT as a core for the rtl back end. As it closes it writes two sets of counts to
// $WEFT_SWITCHING: those of its runs, from start to interrupt, and those of some cycles at rest.
#include <stdlib.h>

#include "core_config.h"
#include "sim/rtl/core.h"
#include "tests/energy/switching.h"

enum { CYCLES_TO_REST = 16, CYCLES_AT_REST = 64, MOST_WIRES = 96 };

// Some pins, and the member of the bench's structs that is their value.
typedef struct {
  circuit_pins pins;
  uint8_t *bits;
  bool driven;
} wire;

struct core {
  circuit *circuit;
  core_inputs in;
  core_outputs out;
  uint8_t out_of_reset, all_strobes;
  wire wires[MOST_WIRES];
  int wire_count;
  bool running;
};

static void connect(core *self, const char *port, void *bits, uint32_t first, uint32_t width, bool driven) {
  self->wires[self->wire_count++] = (wire){circuit_find(self->circuit, port, first, width), bits, driven};
}

#define DRIVE(port, member) connect(self, port, &self->member, 0, 8 * sizeof self->member, true)
#define WATCH(port, member) connect(self, port, &self->out.member, 0, 8 * sizeof self->out.member, false)
#define CONTROL_IN(name) DRIVE("s_axil_" #name, in.control.name)
#define CONTROL_OUT(name) WATCH("s_axil_" #name, control.name)
#define MEMORY_IN(name) DRIVE("m_axi_" #name, in.memory.name)
#define MEMORY_OUT(name) WATCH("m_axi_" #name, memory.name)
#define ADDRESS_OUT(name) WATCH("m_axi_ar" #name, memory.ar.name), WATCH("m_axi_aw" #name, memory.aw.name)

static void connect_control(core *self) {
  DRIVE("rst_ni", out_of_reset), DRIVE("s_axil_wstrb", all_strobes), WATCH("irq_o", interrupt);
  CONTROL_IN(awvalid), CONTROL_IN(awaddr), CONTROL_IN(wvalid), CONTROL_IN(wdata), CONTROL_IN(bready);
  CONTROL_IN(arvalid), CONTROL_IN(araddr), CONTROL_IN(rready);
  CONTROL_OUT(awready), CONTROL_OUT(wready), CONTROL_OUT(bvalid), CONTROL_OUT(bresp);
  CONTROL_OUT(arready), CONTROL_OUT(rvalid), CONTROL_OUT(rresp), CONTROL_OUT(rdata);
}

static void connect_memory(core *self) {
  MEMORY_IN(arready), MEMORY_IN(rvalid), MEMORY_IN(rlast), MEMORY_IN(rresp), MEMORY_IN(rid), MEMORY_IN(rdata);
  MEMORY_IN(awready), MEMORY_IN(wready), MEMORY_IN(bvalid), MEMORY_IN(bresp), MEMORY_IN(bid);
  MEMORY_OUT(arvalid), MEMORY_OUT(rready), MEMORY_OUT(awvalid), MEMORY_OUT(bready);
  MEMORY_OUT(wvalid), MEMORY_OUT(wlast), MEMORY_OUT(wstrb), MEMORY_OUT(wdata);
  ADDRESS_OUT(addr), ADDRESS_OUT(len), ADDRESS_OUT(size), ADDRESS_OUT(burst);
  ADDRESS_OUT(id), ADDRESS_OUT(cache), ADDRESS_OUT(prot);
}

static void connect_trace(core *self) {
  core_trace *trace = &self->out.trace;
  WATCH("trace_start_o", trace.start), WATCH("trace_retire_o", trace.retire);
  for (int q = 0; q < WEFT_QUEUE_COUNT; q++) {
    connect(self, "trace_state_o", &trace->state[q], q * WEFT_STATE_BITS, WEFT_STATE_BITS, false);
    connect(self, "trace_start_index_o", &trace->start_index[q], q * WEFT_INDEX_BITS, WEFT_INDEX_BITS, false);
    connect(self, "trace_retire_index_o", &trace->retire_index[q], q * WEFT_INDEX_BITS, WEFT_INDEX_BITS, false);
  }
}

static core *create(uint64_t power_on_seed, const char *plusargs) {
  (void)power_on_seed, (void)plusargs;
  const char *path = getenv("WEFT_CIRCUIT");
  core *self = calloc(1, sizeof *self);
  if (!self || !path || !(self->circuit = circuit_load(path))) {
    free(self);
    return NULL;
  }
  self->all_strobes = UINT8_MAX;
  connect_control(self), connect_memory(self), connect_trace(self);
  return self;
}

static bool starts(const core *self) {
  return self->in.control.awvalid && self->out.control.awready && self->in.control.awaddr == WEFT_REG_CONTROL &&
         self->in.control.wdata >> WEFT_CONTROL_START & 1;
}

static const char *clock_once(core *self, const core_inputs *in, core_outputs *out) {
  self->in = *in;
  self->out_of_reset = !in->reset;
  self->running |= starts(self);
  for (const wire *w = self->wires; w < self->wires + self->wire_count; w++) {
    if (w->driven) circuit_drive(self->circuit, w->pins, w->bits);
  }
  circuit_clock(self->circuit, self->running);
  for (const wire *w = self->wires; w < self->wires + self->wire_count; w++) {
    if (!w->driven) circuit_observe(self->circuit, w->pins, w->bits);
  }
  self->running &= !self->out.interrupt;
  *out = self->out;
  return NULL;
}

// A failure leaves the file short, which its reader refuses.
static void write_counts(core *self, FILE *file) {
  if (!circuit_write_counts(self->circuit, file)) return;
  for (int i = 0; i < CYCLES_TO_REST + CYCLES_AT_REST; i++) circuit_clock(self->circuit, i >= CYCLES_TO_REST);
  circuit_write_counts(self->circuit, file);
}

static void destroy(core *self) {
  const char *path = getenv("WEFT_SWITCHING");
  FILE *file = path ? fopen(path, "wb") : NULL;
  if (file) write_counts(self, file), fclose(file);
  circuit_destroy(self->circuit);
  free(self);
}

const core_interface verilated_core = {CORE_INTERFACE_VERSION, CORE_CONFIG, CORE_HASH, create, destroy, clock_once,
                                       .find_memory = NULL};
