// Sees each write of a Verilated core, at its SRAMs' ports and on the bus, and finds the instruction that it belongs
// to.
#ifndef SIM_RTL_WRITES_H
#define SIM_RTL_WRITES_H

#include "sim/rtl/srams.h"
#include "sim/rtl/write_set.h"

enum { WRITE_STRAY = -1 };

typedef struct {
  int space, bank;
  uint64_t address;
  uint32_t bytes;
  int32_t index;  // the core's, of a running instruction that may write these bytes, or WRITE_STRAY
  const uint8_t *data;
} core_write;

typedef struct write_monitor write_monitor;

// Destroy `*created` even if this fails.
WEFT_CHECKED weft_status writes_create(const sim_device *device, const core_interface *interface, core *instance,
                                       write_monitor **created);
void writes_destroy(write_monitor *monitor);

const core_srams *writes_srams(const write_monitor *monitor);
const func_regions *writes_regions(const write_monitor *monitor);

// Call before each write to a register. Returns whether it starts a run.
bool writes_register_written(write_monitor *monitor, bool running, uint32_t offset, uint32_t value);

// Call around every edge. The second gives the writes of the cycle that the edge ended, valid until the next edge.
// There are none from a pull of the reset pin to the next start.
void writes_before_edge(write_monitor *monitor, const core_inputs *in, const core_outputs *out);
int writes_after_edge(write_monitor *monitor, const core_write **writes);

// Call after edges that the monitor was not told of.
void writes_forget(write_monitor *monitor);

// For a stray write of the latest edge: the running instructions that may have made it, at most one of each queue.
int writes_suspects(const write_monitor *monitor, const core_write *stray, uint32_t suspects[WEFT_QUEUE_COUNT]);

#endif
