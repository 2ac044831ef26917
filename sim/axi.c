#include "sim/axi.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "driver/base/random.h"

enum { SLOTS = WEFT_BURSTS_IN_FLIGHT, PAGE_BYTES = 4096, STALL_PHASE_CYCLES = 128, CHANNELS = 5 };
enum { WRITE_ANY_ORDER, WRITE_ADDRESS_FIRST, WRITE_DATA_FIRST, WRITE_ORDERS };

typedef struct {
  axi_address address;
  uint64_t due;
} read_burst;

typedef struct {
  axi_address address;
  uint64_t due;
  unsigned beats;
  uint64_t strobes[WEFT_BURST_BEATS];
  uint8_t data[WEFT_BURST_BEATS][AXI_MOST_BYTES];
} write_burst;

struct axi_slave {
  sim_memory *memory;
  uint32_t bus_bytes, attributes;
  uint64_t now;

  // Running counts of bursts; a burst's slot is its number modulo SLOTS.
  unsigned reads_asked, reads_done, read_beat;
  unsigned write_addresses, write_data, writes_done, write_beat;

  bool ar_waits, aw_waits, w_waits;
  axi_master_pins waiting;  // what the master offered, while any of those three is set

  uint64_t noise, stall_cycle;

  read_burst reads[SLOTS];
  write_burst writes[SLOTS];
};

#define BROKEN(...) WEFT_FAIL(WEFT_FAULT, "the core broke an AXI rule: " __VA_ARGS__)

weft_status axi_create(sim_memory *memory, uint32_t bus_bytes, axi_slave **created) {
  axi_slave *slave = calloc(1, sizeof *slave);
  if (!slave) return WEFT_OUT_OF_MEMORY();
  slave->memory = memory;
  slave->bus_bytes = bus_bytes;
  slave->attributes = WEFT_BUS_ATTRIBUTES_AT_RESET;
  *created = slave;
  return WEFT_OK;
}

void axi_destroy(axi_slave *slave) { free(slave); }

void axi_reset(axi_slave *slave, axi_slave_pins *pins) {
  *slave =
      (axi_slave){.memory = slave->memory, .bus_bytes = slave->bus_bytes, .attributes = WEFT_BUS_ATTRIBUTES_AT_RESET};
  *pins = (axi_slave_pins){0};
}

void axi_reseed(axi_slave *slave) {
  slave->noise = slave->memory->stall_seed;
  slave->stall_cycle = 0;
}

void axi_expect_attributes(axi_slave *slave, uint32_t bus_attributes) { slave->attributes = bus_attributes; }

bool axi_idle(const axi_slave *slave) {
  return slave->reads_asked == slave->reads_done && slave->write_addresses == slave->writes_done &&
         slave->write_data == slave->writes_done && slave->write_beat == 0;
}

// ---- Rules

static bool same_address(const axi_address *a, const axi_address *b) {
  return a->addr == b->addr && a->len == b->len && a->size == b->size && a->burst == b->burst && a->id == b->id &&
         a->cache == b->cache && a->prot == b->prot;
}

static weft_status check_held(const axi_slave *slave, const axi_master_pins *now) {
  const axi_master_pins *before = &slave->waiting;
  if (slave->ar_waits && !(now->arvalid && same_address(&now->ar, &before->ar))) {
    return BROKEN("the read address 0x%" PRIx64 " changed before it was taken", before->ar.addr);
  }
  if (slave->aw_waits && !(now->awvalid && same_address(&now->aw, &before->aw))) {
    return BROKEN("the write address 0x%" PRIx64 " changed before it was taken", before->aw.addr);
  }
  if (slave->w_waits && !(now->wvalid && now->wlast == before->wlast && now->wstrb == before->wstrb &&
                          memcmp(now->wdata, before->wdata, slave->bus_bytes) == 0)) {
    return BROKEN("a write beat changed before it was taken");
  }
  return WEFT_OK;
}

static uint64_t beat_address(const axi_slave *slave, const axi_address *burst, unsigned beat) {
  return (burst->addr & ~(uint64_t)(slave->bus_bytes - 1)) + beat * slave->bus_bytes;
}

static weft_status check_burst(const axi_slave *slave, const axi_address *burst, const char *kind) {
  if (burst->burst != AXI_INCR || 1u << (burst->size & 7) != slave->bus_bytes) {
    return BROKEN("the %s at 0x%" PRIx64 " is not an incrementing burst of whole beats", kind, burst->addr);
  }
  if (beat_address(slave, burst, 0) / PAGE_BYTES != beat_address(slave, burst, burst->len) / PAGE_BYTES) {
    return BROKEN("the %s of %u beats at 0x%" PRIx64 " crosses a 4 KiB boundary", kind, burst->len + 1u, burst->addr);
  }
  if (burst->len < WEFT_BURST_BEATS) return WEFT_OK;
  return BROKEN("the %s at 0x%" PRIx64 " has over %d beats, which AXI3 does not take", kind, burst->addr,
                WEFT_BURST_BEATS);
}

// `cache` and `prot` are the places of this channel's bits in `bus_attributes`.
static weft_status check_attributes(const axi_slave *slave, const axi_address *burst, int cache, int prot) {
  if (burst->cache == (slave->attributes >> cache & 15) && burst->prot == (slave->attributes >> prot & 7))
    return WEFT_OK;
  return BROKEN("the burst at 0x%" PRIx64 " has cache %u and prot %u, but bus_attributes is 0x%x", burst->addr,
                burst->cache, burst->prot, slave->attributes);
}

// ---- What the edge takes

// Called when the later of a write's address and its last beat arrives.
static weft_status complete_write(axi_slave *slave, write_burst *write) {
  if (write->beats != write->address.len + 1u) {
    return BROKEN("the write at 0x%" PRIx64 " announced %u beats and sent %u", write->address.addr,
                  write->address.len + 1u, write->beats);
  }
  write->due = slave->now + slave->memory->latency;
  return WEFT_OK;
}

static weft_status take_write_address(axi_slave *slave, const axi_address *address) {
  WEFT_TRY(check_burst(slave, address, "write"));
  WEFT_TRY(check_attributes(slave, address, WEFT_BUS_ATTRIBUTES_WRITE_CACHE, WEFT_BUS_ATTRIBUTES_WRITE_PROT));
  write_burst *write = &slave->writes[slave->write_addresses++ % SLOTS];
  write->address = *address;
  return (int)(slave->write_data - slave->write_addresses) >= 0 ? complete_write(slave, write) : WEFT_OK;
}

static weft_status take_write_beat(axi_slave *slave, const axi_master_pins *master) {
  if (slave->write_beat == WEFT_BURST_BEATS) return BROKEN("a write has over %d beats", WEFT_BURST_BEATS);
  write_burst *write = &slave->writes[slave->write_data % SLOTS];
  write->strobes[slave->write_beat] = master->wstrb;
  memcpy(write->data[slave->write_beat++], master->wdata, AXI_MOST_BYTES);
  if (!master->wlast) return WEFT_OK;
  write->beats = slave->write_beat;
  slave->write_beat = 0;
  slave->write_data++;
  return (int)(slave->write_addresses - slave->write_data) >= 0 ? complete_write(slave, write) : WEFT_OK;
}

static weft_status take(axi_slave *slave, const axi_master_pins *master, axi_slave_pins *pins) {
  if (master->arvalid && pins->arready) {
    WEFT_TRY(check_burst(slave, &master->ar, "read"));
    WEFT_TRY(check_attributes(slave, &master->ar, WEFT_BUS_ATTRIBUTES_READ_CACHE, WEFT_BUS_ATTRIBUTES_READ_PROT));
    slave->reads[slave->reads_asked++ % SLOTS] = (read_burst){master->ar, slave->now + slave->memory->latency};
  }
  if (master->awvalid && pins->awready) WEFT_TRY(take_write_address(slave, &master->aw));
  if (master->wvalid && pins->wready) WEFT_TRY(take_write_beat(slave, master));
  if (pins->rvalid && master->rready) {
    pins->rvalid = false;
    slave->reads_done += pins->rlast;
    slave->read_beat = pins->rlast ? 0 : slave->read_beat + 1;
  }
  if (pins->bvalid && master->bready) {
    pins->bvalid = false;
    slave->writes_done++;
  }
  return WEFT_OK;
}

// ---- What the next cycle offers

static uint8_t response(const axi_slave *slave, uint64_t address) {
  if (!sim_memory_fails(slave->memory, address, slave->bus_bytes)) return AXI_OKAY;
  return address - slave->memory->origin >= slave->memory->size ? AXI_DECERR : AXI_SLVERR;
}

static void offer_read_beat(axi_slave *slave, axi_slave_pins *pins) {
  const read_burst *read = &slave->reads[slave->reads_done % SLOTS];
  if (slave->reads_done == slave->reads_asked || read->due > slave->now) return;
  uint64_t address = beat_address(slave, &read->address, slave->read_beat);
  pins->rvalid = true;
  pins->rlast = slave->read_beat == read->address.len;
  pins->rid = read->address.id;
  pins->rresp = response(slave, address);
  if (pins->rresp == AXI_OKAY) memcpy(pins->rdata, sim_memory_at(slave->memory, address), slave->bus_bytes);
}

static void offer_response(axi_slave *slave, axi_slave_pins *pins) {
  const write_burst *write = &slave->writes[slave->writes_done % SLOTS];
  if (slave->writes_done == slave->write_addresses || slave->writes_done == slave->write_data) return;
  if (write->due > slave->now) return;
  pins->bvalid = true;
  pins->bid = write->address.id;
  pins->bresp = AXI_OKAY;
  for (unsigned beat = 0; beat < write->beats; beat++) {
    uint64_t address = beat_address(slave, &write->address, beat);
    uint8_t answer = response(slave, address);
    if (answer != AXI_OKAY) {
      pins->bresp = answer;
      continue;
    }
    for (uint64_t lanes = write->strobes[beat]; lanes; lanes &= lanes - 1) {
      int lane = __builtin_ctzll(lanes);
      sim_memory_at(slave->memory, address)[lane] = write->data[beat][lane];
    }
  }
}

unsigned axi_random_stalls(uint64_t seed, uint64_t cycle) {
  static const uint8_t odds[8] = {0, 0, 0, 32, 64, 128, 192, 250};  // in 256
  // Each phase draws its channels' odds, and then one number a cycle.
  uint64_t phase = (cycle - 1) / STALL_PHASE_CYCLES, slot = (cycle - 1) % STALL_PHASE_CYCLES;
  uint64_t for_odds = seed + phase * (CHANNELS + STALL_PHASE_CYCLES) * RANDOM_STEP;
  uint64_t for_cycle = for_odds + (CHANNELS + slot) * RANDOM_STEP, bits = random_next(&for_cycle);
  unsigned stalls = 0;
  for (int channel = 0; channel < CHANNELS; channel++, bits >>= 8) {
    stalls |= (unsigned)((uint8_t)bits < odds[random_next(&for_odds) % 8]) << channel;
  }
  return stalls;
}

unsigned axi_order_stalls(uint64_t seed, int addresses_ahead, bool data_begun) {
  bool data_seen = addresses_ahead < 0 || (addresses_ahead == 0 && data_begun);
  if (seed % WRITE_ORDERS == WRITE_ADDRESS_FIRST && addresses_ahead <= 0) return AXI_STALLS_W;
  return seed % WRITE_ORDERS == WRITE_DATA_FIRST && !data_seen ? AXI_STALLS_AW : 0;
}

weft_status axi_clock(axi_slave *slave, const axi_master_pins *master, axi_slave_pins *pins) {
  if (slave->ar_waits || slave->aw_waits || slave->w_waits) WEFT_TRY(check_held(slave, master));
  slave->ar_waits = master->arvalid && !pins->arready;
  slave->aw_waits = master->awvalid && !pins->awready;
  slave->w_waits = master->wvalid && !pins->wready;
  if (slave->ar_waits || slave->aw_waits || slave->w_waits) slave->waiting = *master;
  WEFT_TRY(take(slave, master, pins));

  slave->now++;
  unsigned stalls = 0;
  uint64_t seed = slave->memory->stall_seed;
  if (seed) {
    int addresses_ahead = (int)(slave->write_addresses - slave->write_data);
    stalls = axi_random_stalls(seed, ++slave->stall_cycle) |
             axi_order_stalls(seed, addresses_ahead, master->wvalid || slave->write_beat > 0);
    // A core that reads a payload without its valid gets noise.
    if (!pins->rvalid) memset(pins->rdata, (uint8_t)random_next(&slave->noise), sizeof pins->rdata);
  }
  pins->arready = slave->reads_asked - slave->reads_done < SLOTS && !(stalls & AXI_STALLS_AR);
  pins->awready = slave->write_addresses - slave->writes_done < SLOTS && !(stalls & AXI_STALLS_AW);
  pins->wready = slave->write_data - slave->writes_done < SLOTS && !(stalls & AXI_STALLS_W);
  if (!pins->rvalid && !(stalls & AXI_STALLS_R)) offer_read_beat(slave, pins);
  if (!pins->bvalid && !(stalls & AXI_STALLS_B)) offer_response(slave, pins);
  return WEFT_OK;
}
