// Carries out the probes that look at memory.
#ifndef SIM_RTL_INSPECTOR_H
#define SIM_RTL_INSPECTOR_H

#include "sim/rtl/probes.h"
#include "sim/rtl/writes.h"

typedef struct {
  probe_options *options;
  const sim_device *device;
  const write_monitor *monitor;
} inspector;

// `cycle` is that of the writes.
void inspector_report(const inspector *self, const core_write *writes, int count, uint64_t cycle);

// Leaves the value of a cell that lies nowhere in this run.
void inspector_read_cells(const inspector *self, uint32_t *values);

// Does nothing if no dump is wanted, or after the first.
void inspector_dump(const inspector *self, uint64_t cycle);

#endif
