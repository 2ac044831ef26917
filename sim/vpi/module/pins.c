#include "sim/vpi/module/pins.h"

#include <stdio.h>
#include <string.h>

enum { MOST_WORDS = AXI_MOST_BYTES / 4, BUS = 0, ADDRESS = -1, NONE = -1 };

// A port is `fields` equal parts, each stored in `size` bytes of core_inputs or core_outputs. BUS stands for the bus's
// width in bytes, and ADDRESS for that of its addresses. An output counts only while the flag at `valid` is set, and a
// field only while its bit at `mask` is.
typedef struct {
  const char *name;
  int offset, size, fields, bits, valid, mask;
  vpiHandle handle;
} pin;

#define PLACE(type, member) offsetof(type, member), sizeof((type *)0)->member
#define INPUT(name, member, bits) \
  { name, PLACE(core_inputs, member), 1, bits, NONE, NONE, NULL }
#define AT(member) offsetof(core_outputs, member)
#define PAYLOAD(name, member, bits, valid) \
  { name, PLACE(core_outputs, member), 1, bits, valid, NONE, NULL }
#define OUTPUT(name, member, bits) PAYLOAD(name, member, bits, NONE)
#define BY_QUEUE(name, member, bits, mask) \
  { name, PLACE(core_outputs, member), WEFT_QUEUE_COUNT, bits, NONE, mask, NULL }

static pin clock_pin = {.name = "clk_i", .fields = 1, .bits = 1};
static pin reset_pin = {.name = "rst_ni", .fields = 1, .bits = 1};
static pin test_pin = {.name = "test_enable_i", .fields = 1, .bits = 1};
static pin strobe_pin = {.name = "s_axil_wstrb", .fields = 1, .bits = 4};

static pin inputs[] = {
    INPUT("s_axil_awvalid", control.awvalid, 1),
    INPUT("s_axil_awaddr", control.awaddr, 12),
    INPUT("s_axil_wvalid", control.wvalid, 1),
    INPUT("s_axil_wdata", control.wdata, 32),
    INPUT("s_axil_bready", control.bready, 1),
    INPUT("s_axil_arvalid", control.arvalid, 1),
    INPUT("s_axil_araddr", control.araddr, 12),
    INPUT("s_axil_rready", control.rready, 1),
    INPUT("m_axi_arready", memory.arready, 1),
    INPUT("m_axi_rvalid", memory.rvalid, 1),
    INPUT("m_axi_rlast", memory.rlast, 1),
    INPUT("m_axi_rresp", memory.rresp, 2),
    INPUT("m_axi_rid", memory.rid, 1),
    INPUT("m_axi_awready", memory.awready, 1),
    INPUT("m_axi_wready", memory.wready, 1),
    INPUT("m_axi_bvalid", memory.bvalid, 1),
    INPUT("m_axi_bresp", memory.bresp, 2),
    INPUT("m_axi_bid", memory.bid, 1),
    {"m_axi_rdata", PLACE(core_inputs, memory.rdata[0]), BUS, 8, NONE, NONE, NULL},
};

// Each flag and mask comes before the ports that it governs.
static pin outputs[] = {
    OUTPUT("irq_o", interrupt, 1),
    OUTPUT("s_axil_awready", control.awready, 1),
    OUTPUT("s_axil_wready", control.wready, 1),
    OUTPUT("s_axil_arready", control.arready, 1),
    OUTPUT("s_axil_bvalid", control.bvalid, 1),
    PAYLOAD("s_axil_bresp", control.bresp, 2, AT(control.bvalid)),
    OUTPUT("s_axil_rvalid", control.rvalid, 1),
    PAYLOAD("s_axil_rresp", control.rresp, 2, AT(control.rvalid)),
    PAYLOAD("s_axil_rdata", control.rdata, 32, AT(control.rvalid)),
    OUTPUT("m_axi_rready", memory.rready, 1),
    OUTPUT("m_axi_bready", memory.bready, 1),
    OUTPUT("m_axi_arvalid", memory.arvalid, 1),
    PAYLOAD("m_axi_araddr", memory.ar.addr, ADDRESS, AT(memory.arvalid)),
    PAYLOAD("m_axi_arlen", memory.ar.len, 8, AT(memory.arvalid)),
    PAYLOAD("m_axi_arsize", memory.ar.size, 3, AT(memory.arvalid)),
    PAYLOAD("m_axi_arburst", memory.ar.burst, 2, AT(memory.arvalid)),
    PAYLOAD("m_axi_arid", memory.ar.id, 1, AT(memory.arvalid)),
    PAYLOAD("m_axi_arcache", memory.ar.cache, 4, AT(memory.arvalid)),
    PAYLOAD("m_axi_arprot", memory.ar.prot, 3, AT(memory.arvalid)),
    OUTPUT("m_axi_awvalid", memory.awvalid, 1),
    PAYLOAD("m_axi_awaddr", memory.aw.addr, ADDRESS, AT(memory.awvalid)),
    PAYLOAD("m_axi_awlen", memory.aw.len, 8, AT(memory.awvalid)),
    PAYLOAD("m_axi_awsize", memory.aw.size, 3, AT(memory.awvalid)),
    PAYLOAD("m_axi_awburst", memory.aw.burst, 2, AT(memory.awvalid)),
    PAYLOAD("m_axi_awid", memory.aw.id, 1, AT(memory.awvalid)),
    PAYLOAD("m_axi_awcache", memory.aw.cache, 4, AT(memory.awvalid)),
    PAYLOAD("m_axi_awprot", memory.aw.prot, 3, AT(memory.awvalid)),
    OUTPUT("m_axi_wvalid", memory.wvalid, 1),
    PAYLOAD("m_axi_wlast", memory.wlast, 1, AT(memory.wvalid)),
    PAYLOAD("m_axi_wstrb", memory.wstrb, BUS, AT(memory.wvalid)),
    {"m_axi_wdata", PLACE(core_outputs, memory.wdata[0]), BUS, 8, AT(memory.wvalid), AT(memory.wstrb), NULL},
    BY_QUEUE("trace_state_o", trace.state[0], WEFT_STATE_BITS, NONE),
    OUTPUT("trace_start_o", trace.start, WEFT_QUEUE_COUNT),
    BY_QUEUE("trace_start_index_o", trace.start_index[0], WEFT_INDEX_BITS, AT(trace.start)),
    OUTPUT("trace_retire_o", trace.retire, WEFT_QUEUE_COUNT),
    BY_QUEUE("trace_retire_index_o", trace.retire_index[0], WEFT_INDEX_BITS, AT(trace.retire)),
};

#define FOR_PINS(p, table) for (pin * (p) = (table); (p) < (table) + sizeof(table) / sizeof(pin); (p)++)

static weft_status find(vpiHandle core, pin *p, int bus_bytes) {
  if (p->fields == BUS) p->fields = bus_bytes;
  if (p->bits == BUS) p->bits = bus_bytes;
  p->handle = vpi_handle_by_name(p->name, core);
  if (p->bits == ADDRESS) p->bits = p->handle && vpi_get(vpiSize, p->handle) <= 64 ? vpi_get(vpiSize, p->handle) : 32;
  if (p->handle && vpi_get(vpiSize, p->handle) == p->fields * p->bits) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "weft_core has no port %s of %d bits", p->name, p->fields * p->bits);
}

weft_status pins_find(vpiHandle core, uint32_t *bus_bytes) {
  vpiHandle strobes = vpi_handle_by_name("m_axi_wstrb", core);
  int bytes = strobes ? vpi_get(vpiSize, strobes) : 0;
  if (bytes < 8 || bytes > AXI_MOST_BYTES || (bytes & (bytes - 1))) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "weft_core has no port m_axi_wstrb of 8, 16, 32 or 64 bits");
  }
  *bus_bytes = (uint32_t)bytes;
  WEFT_TRY(find(core, &clock_pin, bytes));
  WEFT_TRY(find(core, &reset_pin, bytes));
  WEFT_TRY(find(core, &strobe_pin, bytes));
  WEFT_TRY(find(core, &test_pin, bytes));
  FOR_PINS(p, inputs) WEFT_TRY(find(core, p, bytes));
  FOR_PINS(p, outputs) WEFT_TRY(find(core, p, bytes));
  return WEFT_OK;
}

// The host is little-endian, so a number and an array of bytes are both in the port's own order.
static void put(const pin *p, const void *bytes, int size) {
  uint32_t words[MOST_WORDS] = {0};
  s_vpi_vecval vector[MOST_WORDS];
  memcpy(words, bytes, (size_t)size);
  for (int i = 0; i < MOST_WORDS; i++) vector[i] = (s_vpi_vecval){.aval = (PLI_INT32)words[i]};
  vpi_put_value(p->handle, &(s_vpi_value){.format = vpiVectorVal, .value.vector = vector}, NULL, vpiNoDelay);
}

void pins_set_clock(bool high) { put(&clock_pin, &high, 1); }

void pins_drive(const core_inputs *in) {
  static core_inputs driven;
  static bool started;
  put(&reset_pin, &(bool){!in->reset}, 1);
  if (!started) put(&strobe_pin, &(uint8_t){0xf}, 1);
  if (!started) put(&test_pin, &(bool){false}, 1);
  FOR_PINS(p, inputs) {
    const char *value = (const char *)in + p->offset;
    int size = p->size * p->fields;
    if (!started || memcmp(value, (const char *)&driven + p->offset, (size_t)size) != 0) put(p, value, size);
  }
  driven = *in;
  started = true;
}

static bool bit_of(const uint8_t *bytes, int bit) { return bytes[bit / 8] >> bit % 8 & 1; }

static weft_status get(const pin *p, uint8_t *out) {
  if (p->valid != NONE && !out[p->valid]) return WEFT_OK;
  s_vpi_value value = {.format = vpiBinStrVal};
  vpi_get_value(p->handle, &value);
  int width = p->fields * p->bits, unknown = NONE;
  for (int bit = width - 1; bit >= 0; bit--) {
    int field = bit / p->bits, place = 8 * p->size * field + bit % p->bits;
    char level = value.value.str[width - 1 - bit];
    if (p->mask != NONE && !bit_of(out + p->mask, field)) continue;
    if (level == '1') out[p->offset + place / 8] |= 1 << place % 8;
    if (level != '1' && level != '0') unknown = bit;
  }
  if (unknown == NONE) return WEFT_OK;
  char index[16] = "";
  if (width > 1) snprintf(index, sizeof index, "[%d]", unknown);
  return WEFT_FAIL(WEFT_FAULT, "the core drives %c on %s%s", value.value.str[width - 1 - unknown] == 'z' ? 'Z' : 'X',
                   p->name, index);
}

weft_status pins_read(core_outputs *out) {
  memset(out, 0, sizeof *out);
  FOR_PINS(p, outputs) WEFT_TRY(get(p, (uint8_t *)out));
  return WEFT_OK;
}
