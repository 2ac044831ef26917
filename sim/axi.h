// External memory as an AXI4 slave, cycle by cycle, with checks of the master's behaviour.
//
// A read whose address is taken in cycle t offers its first beat in cycle t + latency. A write whose last beat is taken
// in cycle t offers its response in cycle t + latency, and its bytes land only then. Bursts are
// answered in order. With no stall seed the slave is ready whenever fewer than 16 bursts are in flight that way.
#ifndef SIM_AXI_H
#define SIM_AXI_H

#include "sim/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { AXI_MOST_BYTES = 64, AXI_INCR = 1, AXI_OKAY = 0, AXI_SLVERR = 2, AXI_DECERR = 3 };

typedef struct {
  uint64_t addr;
  uint8_t len, size, burst, id, cache, prot;
} axi_address;

typedef struct {
  bool arvalid, rready, awvalid, wvalid, wlast, bready;
  axi_address ar, aw;
  uint64_t wstrb;
  uint8_t wdata[AXI_MOST_BYTES];
} axi_master_pins;

typedef struct {
  bool arready, rvalid, rlast, awready, wready, bvalid;
  uint8_t rresp, rid, bresp, bid;
  uint8_t rdata[AXI_MOST_BYTES];
} axi_slave_pins;

typedef struct axi_slave axi_slave;

WEFT_CHECKED weft_status axi_create(sim_memory *memory, uint32_t bus_bytes, axi_slave **created);
void axi_destroy(axi_slave *slave);

// Forgets all bursts, as the reset pin does.
void axi_reset(axi_slave *slave, axi_slave_pins *pins);

// Restarts the stalls from the memory's seed, so that a run's timing does not depend on the runs before it.
void axi_reseed(axi_slave *slave);

// From now on each burst must have the AxCACHE and AxPROT of this value of `bus_attributes`.
void axi_expect_attributes(axi_slave *slave, uint32_t bus_attributes);

bool axi_idle(const axi_slave *slave);

// The channels that a seed stalls in a cycle of a run, from 1. Each channel's odds change now and then, from never to
// nearly always, so that every FIFO of the core meets both full and empty.
enum { AXI_STALLS_AR = 1, AXI_STALLS_R = 2, AXI_STALLS_AW = 4, AXI_STALLS_W = 8, AXI_STALLS_B = 16 };
unsigned axi_random_stalls(uint64_t seed, uint64_t cycle);

// AXI lets a slave hold back either write channel until it has seen the other, so some seeds do. `addresses_ahead` is
// the write addresses taken less the last beats, and `data_begun` whether a beat of the next burst has been offered.
unsigned axi_order_stalls(uint64_t seed, int addresses_ahead, bool data_begun);

// One rising edge. `master` and `pins` are what the two sides drove before it, and `pins` becomes what the slave drives
// after it. Fails with WEFT_FAULT if the master broke a rule.
WEFT_CHECKED weft_status axi_clock(axi_slave *slave, const axi_master_pins *master, axi_slave_pins *pins);

#ifdef __cplusplus
}
#endif
#endif
